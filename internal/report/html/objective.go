package html

import (
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// objectiveOf reads a verdict's objective back, with its client or class as its scope.
func objectiveOf(slo result.SLO) (o scenario.Objective, ok bool) {
	err := o.UnmarshalText([]byte(slo.Expr))
	if o.Scope == "" {
		o.Scope = slo.Client + slo.Class
	}
	return o, err == nil
}

// bounds marks the objectives on a latency that have the given scope.
func bounds(slos []result.SLO, l metrics.Latency, scope string) (rules []chart.Rule) {
	for _, slo := range slos {
		if o, ok := objectiveOf(slo); ok && o.Metric == l.String() && o.Scope == scope {
			rules = append(rules, chart.Rule{At: o.Bound, Label: report.ObjectiveTitle(slo), Color: toneIf(slo.Met)})
		}
	}
	return rules
}

// boundRule marks the bound on a chart of the figure that an objective bounds.
func boundRule(at float64) []chart.Rule {
	return []chart.Rule{{At: at, Label: "bound", Color: chart.Bad}}
}
