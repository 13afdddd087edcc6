package study

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// ToleratedErrors is the share of requests that may fail, or go unsent, in a load that counts as carried.
const ToleratedErrors = 0.01

func clientsOf(s *scenario.Scenario) (clients []*scenario.Client) {
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		clients = append(clients, s.Clients[name])
	}
	return clients
}

// Objectives lists those of the scenario, its clients and its classes, except those that only define goodput.
func Objectives(s *scenario.Scenario) []scenario.Objective {
	all := slices.Clone(s.SLO)
	for _, c := range clientsOf(s) {
		all = append(all, c.SLO...)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Classes)) {
		all = append(all, s.Classes[name].SLO...)
	}
	return slices.DeleteFunc(all, func(o scenario.Objective) bool { return o.Statistic == "good" })
}

// ObjectiveOf reads back the objective that a verdict is on.
func ObjectiveOf(slo result.SLO) (o scenario.Objective) {
	_ = o.UnmarshalText([]byte(slo.Expr)) // it was written by Objective.String
	return o
}

// Strain is an objective's value over its bound, turned so that above 1 is a miss.
func Strain(slo result.SLO) float64 {
	switch o := ObjectiveOf(slo); {
	case slo.Value == nil:
		return math.Inf(1)
	case *slo.Value == o.Bound:
		return 1
	case o.Operator == ">" || o.Operator == ">=":
		return o.Bound / *slo.Value
	default:
		return *slo.Value / o.Bound
	}
}

// NeedsLoad reports whether too little load misses an objective, as it does a floor on throughput.
func NeedsLoad(slo result.SLO) bool {
	o := ObjectiveOf(slo)
	row := metrics.MetricOf(o)
	return row.ImprovesWithLoad && row.HigherIsBetter == strings.HasPrefix(o.Operator, ">")
}

// Passed reports whether the run kept up and met every objective.
func (t *Trial) Passed() bool { return t.Copes() && t.Summary.Met() }

// Copes is Passed without the objectives that a lighter load would miss by more.
func (t *Trial) Copes() bool {
	s := t.Summary
	return !t.Growing && !t.Starved && len(s.Invalid) == 0 && s.Requests.OK > 0 &&
		!slices.ContainsFunc(s.SLOs, func(slo result.SLO) bool { return !slo.Met && !NeedsLoad(slo) }) &&
		s.UnsentShare <= ToleratedErrors && !losesTooMany(s)
}

// AllowsErrors reports whether a run has an objective, such as error_rate<5%, that says how many requests may fail.
// One on a latency does not: ttft.p50 would let half of the load be rejected, and a client's own says nothing of the others.
func AllowsErrors(s *result.Summary) bool {
	return slices.ContainsFunc(s.SLOs, func(slo result.SLO) bool {
		row := metrics.MetricOf(ObjectiveOf(slo))
		return row.CountsFailures && !row.IsLatency()
	})
}

func losesTooMany(s *result.Summary) bool { return ErrorShare(s) > ToleratedErrors && !AllowsErrors(s) }

// ErrorShare is the share of requests that did not succeed, of those not canceled on purpose.
func ErrorShare(s *result.Summary) float64 { return metric.ErrorShare(s.Requests) }
