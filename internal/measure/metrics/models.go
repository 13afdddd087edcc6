package metrics

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
)

// reportModels fills in each model's figures, and keeps what else the summary says of it.
func (c *Collector) reportModels(summary *result.Summary) {
	for name, figures := range c.figuresBy(func(l result.Labels) string { return l.Model }) {
		if summary.Models == nil {
			summary.Models = map[string]result.Model{}
		}
		model := summary.Models[name]
		model.Figures = figures
		summary.Models[name] = model
	}
}

// judgeModels judges each model's requests alone by an objective, and warns where the verdict on all of them hides a miss.
// An objective on a total, such as throughput or cost, speaks for a model only if it covers no other.
func (c *Collector) judgeModels(notices *notice.List, g goal, overall result.SLO, summary *result.Summary) {
	row := MetricOf(g.Objective)
	if len(summary.Models) == 0 || row.WholeRun {
		return
	}
	covered := map[string]*Totals{}
	for name := range summary.Models {
		if totals := c.Totals(func(l result.Labels) bool { return l.Model == name && g.covers(l) }); totals.requests().Total > 0 {
			covered[name] = totals
		}
	}
	if len(covered) > 1 && !row.IsLatency() && g.Unit != metric.Share {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(covered)) {
		model, slo := summary.Models[name], c.verdict(new(notice.List), g, summary, covered[name])
		model.SLOs = append(model.SLOs, slo)
		summary.Models[name] = model
		if overall.Met && !slo.Met {
			notices.Warnf(notice.About("objective-missed-by-model", g.title()+" "+name),
				"The objective %s is met over all models together, but the requests for %s alone miss it.", g.title(), name)
		}
	}
}
