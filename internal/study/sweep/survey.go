package sweep

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
)

// A surveyedPoint is what a survey takes from one point.
type surveyedPoint struct {
	*pointRuns
	notices notice.List
	ranked  rankedPoint
	digest  uint64
}

// surveyPoint returns nil for a point that is not finished. It changes nothing, so many calls may run at once.
func (w *Sweep) surveyPoint(index int, ranked *[rankedCount]string) (*surveyedPoint, error) {
	r, err := w.runsOf(index, outline)
	if r == nil {
		return nil, err
	}
	p, summary := &surveyedPoint{pointRuns: r}, r.seeds[0].Summary
	if summary == nil {
		p.notices.Add(notice.Notice{Code: r.seeds[0].failureCode(), Level: notice.Warning, Text: "Not run: " + r.error + "."})
		return p, nil
	}
	p.notices = notice.Of(summary).At(notice.Warning)
	for _, o := range r.seeds {
		p.notices.Add(notice.Of(o.Summary).At(notice.Invalid)...)
	}
	judged := Point{
		SeedsMet: r.met, SeedsOverloaded: r.overloaded, Summary: summary,
		Metrics: map[string]study.Interval{metric.ErrorRate: r.estimate(metric.ErrorRate)},
	}
	p.ranked = rankedPoint{index: index, sound: judged.Sound(w.Seeds), lossy: judged.Lossy()}
	p.digest = digestOf(r.figures)
	for i, name := range ranked {
		p.ranked.values[i] = math.NaN()
		if figure := r.estimate(name); figure.N > 0 {
			p.ranked.values[i] = figure.Mean
		}
	}
	return p, nil
}

// survey reads every finished point once. It counts them, collects their metrics and notices, and returns what ranking needs.
func (c *comparison) survey(view View) (rankedPoints []rankedPoint, err error) {
	var tally notice.Tally
	effects, ranked := newEffects(c.sweep.Axes), c.rankedMetrics(view)
	c.kept = make([]*figures, min(c.Total, maxKeptRuns/c.Seeds))
	var lastMetrics []Metric
	err = inOrder(c.Total, func(index int) (*surveyedPoint, error) { return c.sweep.surveyPoint(index, &ranked) }, func(p *surveyedPoint) error {
		c.Done++
		tally.Add(p.index, p.notices...)
		if p.index < len(c.kept) {
			c.kept[p.index] = p.figures
		}
		summary := p.seeds[0].Summary
		if summary == nil {
			c.Failed++
			return nil
		}
		if !slices.Equal(p.metrics, lastMetrics) { // Most points have the same metrics, and then share one list.
			lastMetrics = p.metrics
			c.noteMetrics(p.pointRuns)
		}
		p.metrics = lastMetrics
		c.Mode = summary.Mode
		c.Trust = latency.Weaker(c.Trust, summary.Trust)
		if p.met == c.Seeds {
			c.Met++
		}
		effects.digests[p.index] = p.digest
		rankedPoints = append(rankedPoints, p.ranked)
		return nil
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(c.Metrics, func(a, b Metric) int { return position(a) - position(b) })
	c.Attach(notice.Of(c.baseline.seeds[0].Summary).At(notice.Note)...)
	c.Attach(study.MergeNotices(&tally, c.sweep.Axes.Title, c.Done)...)
	c.Attach(effects.warnings()...)
	return rankedPoints, nil
}

func (c *comparison) noteMetrics(r *pointRuns) {
	for _, m := range r.metrics {
		if m.Name == Capacity && r.seeds[0].Knob == study.ByConcurrency {
			m.Unit = ""
		}
		if _, known := c.Metric(m.Name); !known {
			c.Metrics = append(c.Metrics, m)
		}
	}
}

func (o *jobResult) failureCode() string {
	if o.Bug {
		return notice.InternalError
	}
	return "point-not-run"
}
