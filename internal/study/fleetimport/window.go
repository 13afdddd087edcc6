package fleetimport

import (
	"context"
	"math"
	"slices"
	"sort"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	// A window is simulated with about this many requests, whatever its own length. The fit simulates each
	// some fifty times, and the chance in its windows averages out, so it takes fewer than the backtest.
	fitRequests, testRequests, maxSimulatedRequests = 500, 3000, 20_000
	// maxSimulatedReplicas stand for a larger fleet, with their share of its load.
	maxSimulatedReplicas = 8
)

// Figures are the means of one window. One that is not known is absent.
type Figures struct {
	TTFT  float64 `json:"ttft_ms,omitempty"`
	TPOT  float64 `json:"tpot_ms,omitempty"`
	E2E   float64 `json:"e2e_ms,omitempty"`
	Batch float64 `json:"batch,omitempty"` // running requests for each replica
	KVUse float64 `json:"kv_use,omitempty"`
}

// FigureNames are the titles of the fields that All lists.
var FigureNames = [...]string{"TTFT", "TPOT", "E2E", "Batch", "KV use"}

// All lists the fields in order.
func (f *Figures) All() [len(FigureNames)]*float64 {
	return [...]*float64{&f.TTFT, &f.TPOT, &f.E2E, &f.Batch, &f.KVUse}
}

// figuresOf reads a window that was observed, or one that was simulated in the same form.
// An engine that has no TPOT for each request gives the mean gap between tokens.
func figuresOf(w *history.Window) Figures {
	f := Figures{TTFT: 1000 * w.TTFT.Mean(), TPOT: 1000 * w.TPOT.Mean(), E2E: 1000 * w.E2E.Mean(), Batch: w.Running / w.Replicas, KVUse: w.KVUse}
	if w.TPOT.Count == 0 {
		f.TPOT = 1000 * w.ITL.Mean()
	}
	for _, v := range f.All() {
		if math.IsNaN(*v) {
			*v = 0
		}
	}
	return f
}

// observed is a window without what cannot be compared. With separate pools, no one server times a whole request.
func (im *importer) observed(i int) *history.Window {
	w := im.history.Windows[i]
	if im.history.Split {
		w = history.Window{Replicas: w.Replicas, TPOT: w.TPOT, ITL: w.ITL}
	}
	return &w
}

// scenarioOf is a window's load, held steady on as many replicas as it had.
func (im *importer) scenarioOf(i int, requests float64) *scenario.Scenario {
	w := &im.history.Windows[i]
	s, client := im.withRealCache(), im.trafficLike(w)
	share := 1.0
	if !im.history.Split {
		share = min(1, maxSimulatedReplicas/math.Round(w.Replicas))
	}
	for name, pool := range s.Cluster.Pools {
		pool.Replicas = int(math.Round(share * math.Round(w.Replicas)))
		pool.Scaling = nil
		if im.history.Split && name == "prefill" {
			pool.Replicas = max(1, int(math.Round(w.PrefillReplicas)))
		}
	}
	rate, lifetime := share*im.Rates[i], max(w.E2E.Mean(), 1)
	warmup := min(3*lifetime, maxSimulatedRequests/rate)
	measured := min(max(requests/rate, 5*lifetime), maxSimulatedRequests/rate)
	client.Input = stratified(client.Input, rate*measured, s.Seed+int64(2*i))
	client.Output = stratified(client.Output, rate*measured, s.Seed+int64(2*i+1))
	client.Rate = scenario.Rate(rate)
	client.Exact = true
	s.Clients = map[string]*scenario.Client{"default": client}
	s.Seed += int64(i)
	s.Warmup = scenario.Duration(warmup * float64(time.Second))
	s.Duration = scenario.Duration((warmup + measured) * float64(time.Second))
	return s
}

// stratified turns an empirical distribution into n lengths in a shuffled order. A short simulation
// then has the window's mean, where random draws would miss it by some percent.
func stratified(d *scenario.Numbers, n float64, seed int64) *scenario.Numbers {
	if d.Kind != "empirical" || len(d.Weights) != len(d.Values) {
		return d
	}
	sample := &scenario.Numbers{Kind: "stair"}
	total, remainder := floats.Sum(d.Weights), 0.5
	for i, value := range d.Values {
		for remainder += max(n, 1) * d.Weights[i] / total; remainder >= 1; remainder-- {
			sample.Values = append(sample.Values, value)
		}
	}
	rng.New(rng.Root(seed)).Shuffle(len(sample.Values), func(i, j int) { sample.Values[i], sample.Values[j] = sample.Values[j], sample.Values[i] })
	return sample
}

// simulate predicts a window's metrics, counted in the buckets of the observed ones.
func (im *importer) simulate(ctx context.Context, target study.Target, i int, requests float64) (*history.Window, error) {
	s, seen := im.scenarioOf(i, requests), im.observed(i)
	like := func(h history.Histogram) history.Histogram {
		return history.Histogram{Bounds: h.Bounds, Below: make([]float64, len(h.Bounds))}
	}
	w := &history.Window{TTFT: like(seen.TTFT), TPOT: like(seen.TPOT), E2E: like(seen.E2E)}
	summary, err := target.Run(ctx, s, runner.Options{OnRecord: func(r *result.Record) {
		if r.Warmup || r.Status != result.OK {
			return
		}
		count(&w.TTFT, (r.First - r.Sent).Seconds())
		count(&w.E2E, (r.Done - r.Sent).Seconds())
		decoding, gaps := (r.Done - r.First).Seconds(), float64(r.Output-1)
		w.ITL.Sum += decoding
		w.ITL.Count += gaps
		if seen.TPOT.Count > 0 && gaps > 0 {
			count(&w.TPOT, decoding/gaps)
		}
	}})
	if err != nil {
		return nil, err
	}
	for _, pool := range s.Cluster.Pools {
		w.Replicas += float64(pool.Replicas)
	}
	w.Running = steadyMean(summary, "running", s)
	w.KVUse = steadyMean(summary, "kv_use", s)
	return w, nil
}

func count(h *history.Histogram, value float64) {
	h.Count++
	h.Sum += value
	for i := sort.SearchFloat64s(h.Bounds, value); i < len(h.Bounds); i++ {
		h.Below[i]++
	}
}

// steadyMean averages a series of the summary between the end of the warm-up and the last arrival.
func steadyMean(summary *result.Summary, name string, s *scenario.Scenario) float64 {
	at := slices.IndexFunc(summary.Series, func(series result.Series) bool { return series.Name == name })
	if at < 0 {
		return math.NaN()
	}
	var sum, windows float64
	for i, value := range summary.Series[at].Values {
		from, width := float64(i)*summary.Series[at].WindowS, summary.Series[at].WindowS
		if value != nil && from >= time.Duration(s.Warmup).Seconds() && from+width <= time.Duration(s.Duration).Seconds() {
			sum += *value
			windows++
		}
	}
	return sum / windows
}
