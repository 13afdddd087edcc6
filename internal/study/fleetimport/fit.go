package fleetimport

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/calibrate"
	"github.com/loadline/loadline/internal/study/validate"
	"github.com/loadline/loadline/scenario"
)

const (
	maxFittedWindows, maxTestedWindows = 8, 16
	// minWindowRequests keeps a window's means from being mostly chance.
	minWindowRequests = 20
)

// isSteady reports whether a window can be simulated as a constant load. A queue that lasts depends on all that came before.
func (im *importer) isSteady(i int) bool {
	const maxChange = 0.25
	w, before := &im.history.Windows[i], im.Rates[max(0, i-1)]
	f := figuresOf(im.observed(i))
	hasTraffic := w.Finished >= minWindowRequests && min(w.Input.Mean(), w.Output.Mean(), im.Rates[i]) > 0
	hasLatencies := f.TPOT+f.E2E > 0
	rateHolds := math.Abs(im.Rates[i]-before) <= maxChange*before+3*math.Sqrt(before/im.WindowS)
	queueLasts := w.Waiting > w.Replicas+w.Running/2
	return im.hasSteadyReplicas(i) && hasTraffic && hasLatencies && rateHolds && !queueLasts
}

// chooseWindows gives the steady windows to the fit and to its test by turns, in order of load, so that both span all loads.
func (im *importer) chooseWindows() (fitted, tested []int) {
	var steady []int
	for i := range im.history.Windows {
		if im.isSteady(i) {
			steady = append(steady, i)
		}
	}
	load := func(i int) float64 { return im.Rates[i] / im.history.Windows[i].Replicas }
	slices.SortStableFunc(steady, func(a, b int) int { return cmp.Compare(load(b), load(a)) })
	if im.history.Split || im.pool().StepTime > 0 || im.pool().Timing.Model != scenario.Default[scenario.Timing]().Model || len(steady) < 2 {
		return nil, evenly(steady, maxTestedWindows)
	}
	for rank, i := range steady {
		if rank%2 == 0 {
			fitted = append(fitted, i)
		} else {
			tested = append(tested, i)
		}
	}
	return evenly(fitted, maxFittedWindows), evenly(tested, maxTestedWindows)
}

// evenly picks at most n items, the first and the last among them, and returns them in order of time.
func evenly(items []int, n int) []int {
	picked := slices.Clone(items)
	if len(items) > n {
		picked = picked[:n]
		for i := range picked {
			picked[i] = items[i*(len(items)-1)/(n-1)]
		}
	}
	slices.Sort(picked)
	return picked
}

func (im *importer) calibrateAndTest(ctx context.Context) error {
	if im.limits == nil {
		return nil
	}
	fitted, tested := im.chooseWindows()
	if len(tested) == 0 {
		im.Warnf("no-backtest", "No window has latencies, %d requests, a steady load and a short queue, so there is no profile and no backtest. "+
			"A longer --window or a longer time may have some.", minWindowRequests)
		return nil
	}
	im.env.Reportf("Replaying the windows")
	before, err := im.backtest(ctx, im.env.Target, tested)
	if err != nil {
		return err
	}
	im.Backtest = before
	if len(fitted) > 0 {
		im.env.Reportf("Fitting the step times")
		if err := im.calibrate(ctx, fitted, tested); err != nil {
			return err
		}
	}
	if im.profile != nil {
		im.env.Reportf("Testing the fit")
		im.Backtest, err = im.backtest(ctx, im.env.Target.Adjusted(func(r *latency.Replica) { r.UseProfile(im.profile) }), tested)
		if err != nil {
			return err
		}
		im.Backtest.FittedWindows = len(fitted)
		im.Backtest.BeforePct = before.ErrorPct
	}
	im.warnOfErrors()
	return nil
}

func (im *importer) calibrate(ctx context.Context, fitted, tested []int) error {
	replica := im.withRealCache()
	if _, err := study.OneReplica(replica); err != nil {
		return err
	}
	var data calibrate.Data
	for _, i := range slices.Concat(fitted, tested) {
		w, f := &im.history.Windows[i], figuresOf(im.observed(i))
		traffic := im.trafficLike(w)
		data.Runs = append(data.Runs, calibrate.Observation{
			Name: im.start(i).Format(time.RFC3339), Replica: replica, HeldOut: slices.Contains(tested, i),
			Load:     validate.Load{Requests: int(w.Finished), Input: rangeOf(traffic.Input, w.Input), Output: rangeOf(traffic.Output, w.Output)},
			Measured: validate.Figures{TTFT: f.TTFT, TPOT: f.TPOT, E2E: f.E2E},
			Simulate: func(ctx context.Context, target study.Target) (fit.Means, error) {
				simulated, err := im.simulate(ctx, target, i, fitRequests)
				if err != nil {
					return fit.Means{}, err
				}
				f := figuresOf(simulated)
				return fit.Means{fit.TTFT: f.TTFT, fit.TPOT: f.TPOT, fit.E2E: f.E2E}, nil
			},
		}.Run())
	}
	found, err := calibrate.Fit(ctx, replica, &data, calibrate.Options{})
	switch {
	case badinput.Is(err):
		im.Warnf("no-profile", "No profile could be fitted: %v.", err)
	case err != nil:
		return err
	case found.Verdict() == study.Invalid:
		im.Warnf("no-profile", "No step times explain the fleet's latencies, so no profile is written. Check --model, --gpu, --tp and the engine's limits.")
	default:
		im.profile = found.Profile
	}
	return nil
}

func rangeOf(d *scenario.Numbers, h history.Histogram) validate.Lengths {
	if len(d.Values) == 0 {
		return validate.Lengths{Min: 1, Mean: h.Mean(), Max: max(h.Mean(), d.Max)}
	}
	return validate.Lengths{Min: slices.Min(d.Values), Mean: h.Mean(), Max: slices.Max(d.Values)}
}
