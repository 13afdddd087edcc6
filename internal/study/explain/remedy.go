package explain

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// minGain is the smallest fall in the figure that counts as help.
const minGain = 0.05

// A Remedy is a change to the scenario, and what the same traffic then does.
type Remedy struct {
	Title string   `json:"title"`
	Set   []string `json:"set"` // each as --set takes it
	Outcome
	Change float64 `json:"change"` // of the figure: -0.5 is half
	// MoreLost counts further requests that do not succeed, and so leave the figure.
	MoreLost int `json:"more_lost,omitempty"`
	// Saved counts those that now succeed, if over 1% were lost and it saves half of them or more.
	Saved int  `json:"saved,omitempty"`
	Helps bool `json:"helps"`

	// proves is the cause that it shows by helping a lot. Such causes hide behind
	// others: slow loads hold KV blocks, and a herd fills one replica's batch.
	proves Cause
	// fault is the bug that kept it from being simulated, if one did.
	fault error
}

// An Outcome is what a remedy is judged by.
type Outcome struct {
	ValueMs    *float64 `json:"value_ms,omitempty"`
	TTFTP99Ms  *float64 `json:"ttft_p99_ms,omitempty"`
	TPOTP99Ms  *float64 `json:"tpot_p99_ms,omitempty"`
	USDPerHour float64  `json:"usd_per_hour,omitempty"`
	GPUs       float64  `json:"gpus"`
	MeetsSLOs  *bool    `json:"meets_slos,omitempty"` // absent if there are none
	Overloaded bool     `json:"overloaded,omitempty"`

	lost int
}

func (t figure) outcome(summary *result.Summary, counts *metrics.Collector) Outcome {
	r, cost := summary.Requests, summary.Cluster.Cost
	o := Outcome{
		ValueMs: t.value(counts), USDPerHour: cost.USDPerHour, GPUs: cost.MeanGPUs,
		Overloaded: summary.Overloaded, lost: metric.Failures(r),
	}
	if summary.TTFT != nil {
		o.TTFTP99Ms = &summary.TTFT.P99
	}
	if summary.TPOT != nil {
		o.TPOTP99Ms = &summary.TPOT.P99
	}
	if len(summary.SLOs) > 0 {
		o.MeetsSLOs = new(summary.Met())
	}
	return o
}

func (r *Result) tryRemedies(ctx context.Context, env study.Env, s *scenario.Scenario, summary *result.Summary, t figure, base Outcome) ([]Remedy, error) {
	remedies, err := candidates(s, summary, t)
	if err != nil {
		return nil, err
	}
	err = study.Each(ctx, len(remedies), env.Target.Workers(), func(i int) error {
		env.Reportf("Trying %s", remedies[i].Title)
		return remedies[i].try(ctx, env.Target, s, t, base)
	})
	for _, remedy := range remedies {
		if remedy.fault != nil {
			r.Warnf(notice.About(notice.InternalError, remedy.Title), "The remedy %q is left out: %v.", remedy.Title, remedy.fault)
		}
	}
	remedies = slices.DeleteFunc(remedies, func(remedy Remedy) bool { return remedy.ValueMs == nil })
	slices.SortStableFunc(remedies, func(a, b Remedy) int { return slices.Compare(a.rank(base), b.rank(base)) })
	return remedies, err
}

// try leaves the remedy without a value if the scenario cannot take it, as when a layout does not fit.
func (r *Remedy) try(ctx context.Context, simulator study.Target, s *scenario.Scenario, t figure, base Outcome) error {
	changed, err := r.applyTo(s)
	var counts *metrics.Collector
	var summary *result.Summary
	if err == nil {
		summary, err = simulator.Run(ctx, changed, runner.Options{OnCounts: func(c *metrics.Collector) { counts = c }})
	}
	switch {
	case bug.Is(err):
		r.fault = err
		return nil
	case badinput.Is(err):
		return nil
	case err != nil:
		return err
	}
	r.Outcome = t.outcome(summary, counts)
	r.MoreLost = max(0, r.lost-base.lost)
	if r.ValueMs != nil && *base.ValueMs > 0 {
		r.Change = *r.ValueMs / *base.ValueMs - 1
	}
	if float64(base.lost) > study.ToleratedErrors*float64(summary.Requests.Total) && 2*r.lost <= base.lost {
		r.Saved = base.lost - r.lost
	}
	r.Helps = r.Saved > 0 || r.Change <= -minGain && r.MoreLost == 0
	return nil
}

// rank sorts the remedies that help first: those that meet the objectives, by cost;
// then those that save the most requests; then those that stop an overload; then by the figure times the cost.
func (r *Remedy) rank(base Outcome) []float64 {
	cost := cmp.Or(r.USDPerHour, r.GPUs) / cmp.Or(base.USDPerHour, base.GPUs, 1)
	cost = math.Round(cost*100) / 100 // equal fleets differ in the last digits
	switch {
	case !r.Helps:
		return []float64{3, *r.ValueMs}
	case r.MeetsSLOs != nil && *r.MeetsSLOs && !r.Overloaded:
		return []float64{0, cost, *r.ValueMs}
	case !r.Overloaded:
		return []float64{1, -float64(r.Saved), cost * *r.ValueMs}
	}
	return []float64{2, -float64(r.Saved), cost * *r.ValueMs}
}
