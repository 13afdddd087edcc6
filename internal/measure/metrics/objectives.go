package metrics

import (
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/modelname"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// tailSamples is how many samples should lie beyond a percentile for it to mean something.
const tailSamples = 5

// A goal is an objective with the client or class under which it was written.
type goal struct {
	scenario.Objective
	client, class string
}

func goalsOf(s *scenario.Scenario) []goal {
	var goals []goal
	add := func(objectives []scenario.Objective, client, class string) {
		for _, o := range objectives {
			goals = append(goals, goal{o, client, class})
		}
	}
	add(s.SLO, "", "")
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		add(s.Clients[name].SLO, name, "")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Classes)) {
		add(s.Classes[name].SLO, "", name)
	}
	return goals
}

func (g goal) covers(l result.Labels) bool {
	return (g.client == "" || g.client == l.Client) && (g.class == "" || g.class == l.Class) && InScope(g.Scope, l)
}

// InScope reports whether an objective's scope takes in the requests with these labels.
func InScope(scope string, l result.Labels) bool {
	return scope == "" || scope == l.Client || scope == l.Class || scope == l.Tenant || scope == l.Stage || modelname.Same(scope, l.Model)
}

// StatisticMs is the mean, percentile or maximum that an objective names.
func (h *Histogram) StatisticMs(o scenario.Objective) float64 {
	if q, isPercentile := o.Quantile(); isPercentile {
		return h.QuantileMs(q)
	}
	if o.Statistic == "max" {
		return h.QuantileMs(1)
	}
	return h.MeanMs()
}

func (g goal) title() string {
	if owner := g.client + g.class; owner != "" {
		return g.String() + " of " + owner
	}
	return g.String()
}

// A bound is a limit on each request's own latency.
type bound struct {
	scenario.Objective
	latency Latency
}

// goodputBounds are what makes a request good: the .good objectives that cover
// it or, if there are none, the bounds of its percentile and max objectives.
func goodputBounds(goals []goal, labels result.Labels) []bound {
	var stated, implied []bound
	for _, g := range goals {
		switch l, timed := LatencyNamed(g.Metric); {
		case !timed || !g.covers(labels) || l == Session || g.Statistic == "mean":
		case g.Statistic == "good":
			stated = append(stated, bound{g.Objective, l})
		default:
			implied = append(implied, bound{g.Objective, l})
		}
	}
	if stated != nil {
		return stated
	}
	return implied
}

func within(bounds []bound, r *result.Record) bool {
	for i := range bounds {
		if d, ok := bounds[i].latency.Of(r); ok && !bounds[i].Holds(Ms(d)) {
			return false
		}
	}
	return true
}

func (c *Collector) judge(summary *result.Summary) (notices notice.List) {
	summary.SLOs = nil
	for name, model := range summary.Models {
		model.SLOs = nil
		summary.Models[name] = model
	}
	for _, g := range c.goals {
		totals := c.Totals(g.covers)
		if totals.requests().Total == 0 {
			notices.Warnf(notice.About("objective-covers-nothing", g.title()), "The objective %s covers no request.", g.title())
		}
		if g.Statistic == "good" {
			continue
		}
		slo := c.verdict(&notices, g, summary, totals)
		summary.SLOs = append(summary.SLOs, slo)
		c.judgeModels(&notices, g, slo, summary)
	}
	return notices
}

func (c *Collector) verdict(notices *notice.List, g goal, summary *result.Summary, totals *Totals) result.SLO {
	slo := result.SLO{Expr: g.String(), Client: g.client, Class: g.class, Unit: g.Unit}
	if l, timed := LatencyNamed(g.Metric); timed {
		slo.Value, slo.Met = c.judgeLatency(notices, g, l, totals)
	} else {
		slo.Value, slo.Met = judgeNumber(g, summary, totals)
	}
	return slo
}

// judgeLatency counts a request that did not succeed as infinitely slow.
func (c *Collector) judgeLatency(notices *notice.List, g goal, l Latency, totals *Totals) (value *float64, met bool) {
	h := &totals.Latencies[l]
	judged, lost := totals.judged()
	if l == Session {
		judged, lost = int(h.Count())+totals.FailedSessions, totals.FailedSessions
	}
	if h.Count() == 0 {
		if judged > lost {
			notices.Warnf(notice.About("objective-has-no-samples", g.title()), "The objective %s counts as missed, because no request has that metric.", g.title())
		}
		return nil, false
	}
	q, isPercentile := g.Quantile()
	if !isPercentile {
		value = new(h.StatisticMs(g.Objective))
		if lost > 0 && !c.allowsErrors(g) {
			notices.Warnf(notice.About("objective-missed-by-failures", g.title()), "The objective %s counts as missed, because %d of %d did not succeed; add an error_rate objective to allow some.", g.title(), lost, judged)
			return value, false
		}
		return value, g.Holds(*value)
	}
	if needed := int64(math.Round(tailSamples / (1 - q))); h.Count() < needed {
		notices.Warnf(notice.About("objective-has-few-samples", g.title()), "The objective %s rests on only %d samples; %s needs at least %d.", g.title(), h.Count(), g.Statistic, needed)
	}
	q *= float64(judged) / float64(judged-lost)
	if q > 1+1e-12 {
		notices.Warnf(notice.About("objective-missed-by-failures", g.title()), "The objective %s is missed whatever the latency, because %d of %d did not succeed.", g.title(), lost, judged)
		return nil, false
	}
	value = new(h.QuantileMs(q))
	return value, g.Holds(*value)
}

// allowsErrors reports whether an error_rate objective speaks for g's requests.
func (c *Collector) allowsErrors(g goal) bool {
	return slices.ContainsFunc(c.goals, func(other goal) bool {
		everywhere := other.client+other.class+other.Scope == ""
		return other.Metric == metric.ErrorRate && (everywhere || other.client == g.client && other.class == g.class && other.Scope == g.Scope)
	})
}

// MetricOf returns the row of the table of metrics that an objective bounds.
func MetricOf(o scenario.Objective) metric.Metric {
	name := o.Metric
	if name == metric.Goodput && o.Unit == metric.Share {
		name = metric.GoodputShare
	}
	row, _ := metric.Row(name)
	return row
}

// judgeNumber judges an objective on a metric that is one number.
func judgeNumber(g goal, summary *result.Summary, totals *Totals) (value *float64, met bool) {
	row := MetricOf(g.Objective)
	if !row.WholeRun || g.client+g.class != "" {
		summary = &result.Summary{Figures: totals.Figures()}
	}
	if number, known := row.Of(summary); known {
		return &number, g.Holds(number)
	}
	return nil, false
}

// JudgeWholeRun judges the objectives on metrics such as cost, once the target has added them to a summary that Report filled.
func (c *Collector) JudgeWholeRun(summary *result.Summary) {
	judged := slices.DeleteFunc(slices.Clone(c.goals), func(g goal) bool { return g.Statistic == "good" })
	var notices notice.List
	for i, g := range judged {
		if !MetricOf(g.Objective).WholeRun {
			continue
		}
		slo := &summary.SLOs[i]
		slo.Value, slo.Met = judgeNumber(g, summary, new(Totals))
		if slo.Value == nil {
			notices.Warnf(notice.About("objective-has-no-samples", g.title()), "The objective %s counts as missed: %s is known only for a whole cluster, and this run has no value for it.", g.title(), g.Metric)
		}
	}
	notice.Attach(summary, notices...)
}
