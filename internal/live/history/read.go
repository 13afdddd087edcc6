package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/prom"
)

const (
	// usualWindows is a day in windows of five minutes.
	usualWindows, usualWindow = 288, 5 * time.Minute
	minWindows, maxWindows    = 12, 50_000
	// minScrapes in a window let Prometheus work out a counter's increase.
	minScrapes = 3
	// minCoverage is the share of its scrapes that some replica must have, for a window to be complete.
	minCoverage = 0.75

	// replicaLabels tell replicas apart.
	replicaLabels = "instance, pod"
)

// duplicateLabels are those under which one figure is exported or scraped several times.
var duplicateLabels = strings.Join(prom.RankLabels, ", ") + ", job, service, endpoint, prometheus, prometheus_replica"

// A reader builds a History. It keeps its first error, and reads nothing after it.
type reader struct {
	*client
	history  *History
	matchers []string
	names    map[string]string // the metrics that exist, by folded name
	// serving and prefilling are matchers for the replicas that answer requests, and those that read prompts. They are nil for all.
	serving, prefilling []string
	err                 error
}

// Read asks Prometheus for a fleet's history.
func Read(ctx context.Context, q Query) (*History, error) {
	matchers, err := parseSelector(q.Selector)
	if err != nil {
		return nil, err
	}
	c, err := newClient(q)
	if err != nil {
		return nil, err
	}
	r := &reader{client: c, history: &History{}, matchers: matchers, names: map[string]string{}}
	for _, step := range []func(context.Context) error{r.discover, r.readReplicas, r.readWindows, r.readConfig} {
		if err := cmp.Or(step(ctx), r.err); err != nil {
			return nil, cmp.Or(r.err, err)
		}
	}
	r.trim()
	r.history.Notices = r.notices
	return r.history, nil
}

// query applies a function such as increase to each window of a metric, and then an aggregation such as "sum by (le)".
// The series come in a fixed order, so that their sums do not vary.
func (r *reader) query(ctx context.Context, aggregation, function, name string, matchers []string) []series {
	if name == "" || r.err != nil {
		return nil
	}
	selector := r.matching(append([]string{"__name__=" + strconv.Quote(name)}, matchers...)...)
	var found map[model.Fingerprint]series
	found, r.err = r.evaluate(ctx, fmt.Sprintf("%s (max without (%s) (%s({%s}[%dms])))", aggregation, duplicateLabels, function, selector, r.Window.Milliseconds()))
	var all []series
	for _, key := range slices.Sorted(maps.Keys(found)) {
		all = append(all, found[key])
	}
	return all
}

// single is query for an aggregation that leaves one series.
func (r *reader) single(ctx context.Context, aggregation, function, name string, matchers []string) []float64 {
	if all := r.query(ctx, aggregation, function, name, matchers); len(all) > 0 {
		return all[0].values
	}
	return unknowns(r.windows)
}

// increase is the rise of a counter in each window, over all replicas and across their restarts.
func (r *reader) increase(ctx context.Context, name string, matchers []string) []float64 {
	values := r.single(ctx, "sum", "increase", name, matchers)
	for i, v := range values {
		values[i] = orZero(v)
	}
	return values
}

func orZero(v float64) float64 {
	if math.IsNaN(v) {
		return 0
	}
	return v
}

func (r *reader) readWindows(ctx context.Context) error {
	var (
		finished = r.increase(ctx, r.name(prom.Finished, ""), r.serving)
		queries  = r.increase(ctx, r.name(prom.CacheQueries, ""), r.prefilling)
		hits     = r.increase(ctx, r.name(prom.CacheHits, ""), r.prefilling)
		input    = r.lengths(ctx, prom.InputLength, prom.PromptTokens, finished)
		output   = r.lengths(ctx, prom.OutputLength, prom.GeneratedTokens, finished)
		ttft     = r.histograms(ctx, prom.TTFT)
		tpot     = r.histograms(ctx, prom.TPOT)
		itl      = r.histograms(ctx, prom.ITL)
		e2e      = r.histograms(ctx, prom.E2E)
		running  = r.single(ctx, "sum", "avg_over_time", r.name(prom.Running, ""), r.serving)
		waiting  = r.single(ctx, "sum", "avg_over_time", r.name(prom.Waiting, ""), r.serving)
		kvUse    = r.single(ctx, "avg", "avg_over_time", r.name(prom.KVUsage, ""), r.serving)
		peak     = r.single(ctx, "max", "max_over_time", r.name(prom.Running, ""), r.serving)
	)
	h := r.history
	for i, w := range h.Windows {
		h.Windows[i] = Window{
			Complete: w.Complete, Replicas: w.Replicas, PrefillReplicas: w.PrefillReplicas,
			Finished: finished[i], CacheQueries: queries[i], CacheHits: hits[i], Input: input[i], Output: output[i],
			TTFT: ttft[i], TPOT: tpot[i], ITL: itl[i], E2E: e2e[i],
			Running: running[i], Waiting: waiting[i], KVUse: kvUse[i], PeakRunning: peak[i],
		}
	}
	if total := h.Total(); total.Finished < 1 || total.Input.Sum == 0 {
		return badinput.Errorf("these servers finished no request %s; choose a time in which they had traffic", r.timeRange())
	}
	if r.name(prom.CacheHits, "") == "" {
		r.notices.Notef("no-hit-rate", "The servers export no count of cached tokens, so prompts share nothing; --prefix supplies a shared beginning.")
	}
	return nil
}

// lengths reads a histogram of lengths or, failing that, their mean from a counter of tokens.
func (r *reader) lengths(ctx context.Context, histogram, counter prom.Quantity, finished []float64) []Histogram {
	if r.name(histogram, "_sum") != "" {
		return r.histograms(ctx, histogram)
	}
	all := make([]Histogram, r.windows)
	for i, tokens := range r.increase(ctx, r.name(counter, ""), r.serving) {
		all[i] = Histogram{Count: finished[i], Sum: tokens}
	}
	return all
}

func (r *reader) histograms(ctx context.Context, q prom.Quantity) []Histogram {
	sums, counts := r.increase(ctx, r.name(q, "_sum"), r.serving), r.increase(ctx, r.name(q, "_count"), r.serving)
	// Exporters spell one bound in several ways, such as 1 and 1.0.
	below := map[float64][]float64{}
	for _, s := range r.query(ctx, "sum by (le)", "increase", r.name(q, "_bucket"), r.serving) {
		bound, err := strconv.ParseFloat(string(s.labels["le"]), 64)
		if err != nil || math.IsInf(bound, 0) || !(bound > 0) {
			continue
		}
		if below[bound] == nil {
			below[bound] = make([]float64, r.windows)
		}
		for i, v := range s.values {
			below[bound][i] += orZero(v)
		}
	}
	all, bounds := make([]Histogram, r.windows), slices.Sorted(maps.Keys(below))
	for i := range all {
		all[i] = Histogram{Count: counts[i], Sum: sums[i], Bounds: bounds}
		level := 0.0
		for _, bound := range bounds {
			level = min(max(level, below[bound][i]), counts[i])
			all[i].Below = append(all[i].Below, level)
		}
	}
	return all
}

// trim drops the time before the first complete window and after the last, and says what is missing between them.
func (r *reader) trim() {
	h, asked := r.history, r.windows
	for !h.Windows[0].Complete {
		h.Windows = h.Windows[1:]
		h.From = h.From.Add(h.Window)
	}
	for !h.Windows[len(h.Windows)-1].Complete {
		h.Windows = h.Windows[:len(h.Windows)-1]
	}
	if kept := len(h.Windows); kept < asked-2 {
		r.notices.Notef("short-history", "The metrics cover only %v of the %v asked for.", time.Duration(kept)*h.Window, time.Duration(asked)*h.Window)
	}
	gaps := 0
	for _, w := range h.Windows {
		if !w.Complete {
			gaps++
		}
	}
	if gaps > 0 {
		r.notices.Warnf("history-gaps", "Scrapes are missing from %d of the %d windows, so the rate in those is interpolated.", gaps, len(h.Windows))
	}
}
