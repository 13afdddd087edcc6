package fleetimport

import (
	"context"
	"math"
	"time"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/internal/study"
)

// A Backtest compares predictions with windows that the fit did not see.
type Backtest struct {
	// FittedWindows is 0 if no profile was fitted, and the predictions are those of the built-in step times.
	FittedWindows int     `json:"fitted_windows"`
	Windows       []Check `json:"windows"`
	// Observed and Predicted are the means over those windows.
	Observed  Figures `json:"observed"`
	Predicted Figures `json:"predicted"`
	// ErrorPct is the mean size of the windows' errors, in percent. BeforePct is the same without the profile.
	ErrorPct  Errors   `json:"error_pct"`
	BeforePct Errors   `json:"before_error_pct,omitzero"`
	Shares    []Shares `json:"bucket_shares"`
}

// Errors has a percentage for each of the Figures. One that is not known is absent.
type Errors struct {
	TTFT  *float64 `json:"ttft,omitempty"`
	TPOT  *float64 `json:"tpot,omitempty"`
	E2E   *float64 `json:"e2e,omitempty"`
	Batch *float64 `json:"batch,omitempty"`
	KVUse *float64 `json:"kv_use,omitempty"`
}

// All lists the fields in the order of FigureNames.
func (e Errors) All() [len(FigureNames)]*float64 {
	return [...]*float64{e.TTFT, e.TPOT, e.E2E, e.Batch, e.KVUse}
}

// A Check is one window of a backtest.
type Check struct {
	From      time.Time `json:"from"`
	RatePerS  float64   `json:"rate_per_s"`
	Replicas  int       `json:"replicas"`
	Observed  Figures   `json:"observed"`
	Predicted Figures   `json:"predicted"`
}

// Shares are the shares of requests at or under each bound of a histogram. Unlike a percentile, they need no interpolation.
type Shares struct {
	Metric    string    `json:"metric"`
	BoundsMs  []float64 `json:"bounds_ms"`
	Observed  []float64 `json:"observed"`
	Predicted []float64 `json:"predicted"`
}

func (im *importer) start(i int) time.Time { return im.From.Add(time.Duration(i) * im.history.Window) }

func (im *importer) backtest(ctx context.Context, target study.Target, windows []int) (*Backtest, error) {
	simulated, err := study.Map(ctx, len(windows), target.Workers(), func(n int) (*history.Window, error) {
		return im.simulate(ctx, target, windows[n], testRequests)
	})
	if err != nil {
		return nil, err
	}
	b := &Backtest{Shares: []Shares{}}
	var seen []*history.Window
	for n, i := range windows {
		seen = append(seen, im.observed(i))
		check := Check{im.start(i), im.Rates[i], int(math.Round(seen[n].Replicas)), figuresOf(seen[n]), figuresOf(simulated[n])}
		for k, observed := range check.Observed.All() {
			if *observed == 0 {
				*check.Predicted.All()[k] = 0
			}
		}
		b.Windows = append(b.Windows, check)
	}
	b.summarize()
	b.addShares("TTFT", seen, simulated, func(w *history.Window) history.Histogram { return w.TTFT })
	b.addShares("TPOT", seen, simulated, func(w *history.Window) history.Histogram { return w.TPOT })
	b.addShares("E2E", seen, simulated, func(w *history.Window) history.Histogram { return w.E2E })
	return b, nil
}

func (b *Backtest) summarize() {
	var sizes [len(FigureNames)]*float64
	for k := range FigureNames {
		var observed, predicted, missed, windows float64
		for _, check := range b.Windows {
			if seen, got := *check.Observed.All()[k], *check.Predicted.All()[k]; seen > 0 {
				observed += seen
				predicted += got
				missed += math.Abs(got/seen - 1)
				windows++
			}
		}
		if windows > 0 {
			*b.Observed.All()[k] = observed / windows
			*b.Predicted.All()[k] = predicted / windows
			sizes[k] = new(100 * missed / windows)
		}
	}
	b.ErrorPct = Errors{sizes[0], sizes[1], sizes[2], sizes[3], sizes[4]}
}

// addShares weighs each window by its real requests, and keeps the bounds at which either share is still changing.
func (b *Backtest) addShares(metric string, seen, simulated []*history.Window, of func(*history.Window) history.Histogram) {
	const negligible = 0.001
	shares := Shares{Metric: metric}
	for k, bound := range of(seen[0]).Bounds {
		var requests, observed, predicted float64
		for n := range seen {
			actual, got := of(seen[n]), of(simulated[n])
			requests += actual.Count
			observed += actual.Below[k]
			predicted += actual.Count * got.Below[k] / max(1, got.Count)
		}
		if requests == 0 || max(observed, predicted) < negligible*requests {
			continue
		}
		shares.BoundsMs = append(shares.BoundsMs, sigfig.Round(1000*bound, 6))
		shares.Observed = append(shares.Observed, observed/requests)
		shares.Predicted = append(shares.Predicted, predicted/requests)
		if min(observed, predicted) > (1-negligible)*requests {
			break
		}
	}
	if len(shares.BoundsMs) > 0 {
		b.Shares = append(b.Shares, shares)
	}
}

// A backtest that is off by more than these percentages gets a warning.
const doubtfulTPOT, doubtfulTTFT, doubtfulKVUse = 10, 25, 25

func (im *importer) warnOfErrors() {
	over := func(err *float64, limit float64) bool { return err != nil && *err > limit }
	switch e := im.Backtest.ErrorPct; {
	case over(e.TPOT, doubtfulTPOT):
		im.Warnf("backtest-doubtful", "The simulation is %.0f%% off in TPOT. Check --model, --gpu, --tp, the formats, and speculative decoding.", *e.TPOT)
	case over(e.TTFT, doubtfulTTFT):
		im.Warnf("backtest-doubtful", "The simulation is %.0f%% off in TTFT. The usual causes are bursts (--arrival gamma --arrival-cv 2), the router and the engine's limits.", *e.TTFT)
	}
	im.warnOfTails()
	if b := im.Backtest; over(b.ErrorPct.KVUse, doubtfulKVUse) {
		im.Warnf("backtest-kv-use", "The simulation uses %.1f%% of the KV cache where the fleet used %.1f%%, so a capacity that the cache limits will be wrong.",
			100*b.Predicted.KVUse, 100*b.Observed.KVUse)
	}
}

// warnOfTails warns where the means agree, and yet far more real requests are slow than simulated ones. Objectives are on those.
func (im *importer) warnOfTails() {
	const leastShare, mostShare, doubtfulRatio, leastRequests = 0.01, 0.2, 2, 50
	var requests float64
	for _, w := range im.Backtest.Windows {
		requests += w.RatePerS * im.WindowS
	}
	for _, s := range im.Backtest.Shares {
		for i, bound := range s.BoundsMs {
			observed, predicted := 1-s.Observed[i], 1-s.Predicted[i]
			if observed >= max(leastShare, leastRequests/requests, doubtfulRatio*predicted) && observed <= mostShare {
				im.Warnf(notice.About("backtest-tail", s.Metric), "%s is over %g ms for %.1f%% of the fleet's requests, but for %.1f%% in the simulation, so its high percentiles are too low. "+
					"The usual causes are a shared text of fixed length (--prefix), bursts (--arrival gamma --arrival-cv 2) and the router.", s.Metric, bound, 100*observed, 100*predicted)
				break
			}
		}
	}
}
