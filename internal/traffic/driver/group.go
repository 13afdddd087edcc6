package driver

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A group is what follows from a request's labels.
type group struct {
	labels result.Labels
	tally  call.Tally
	// sessions descends from the client's label and not from the client, so that a replay has the keys of its run.
	sessions rng.Key
	priority int
	ttft     clock.Time // the tightest objective on it, or clock.Never
}

func (s *session) group(model string, warmup bool) *group {
	if s.relabelled || model != s.client.model {
		return s.client.driver.group(s.labels(model, warmup))
	}
	own := &s.pace.groups[0]
	if warmup {
		own = &s.pace.groups[1]
	}
	if *own == nil {
		*own = s.client.driver.group(s.labels(model, warmup))
	}
	return *own
}

func (s *session) labels(model string, warmup bool) result.Labels {
	return result.Labels{Client: s.Client, Class: s.Class, Tenant: s.Tenant, Stage: s.pace.stage.name, Model: model, Warmup: warmup}
}

func (d *Driver) group(labels result.Labels) *group {
	if g := d.groups[labels]; g != nil {
		return g
	}
	g := &group{
		labels: labels, sessions: d.root.Name("affinity").Name(labels.Client),
		priority: classPriority(d.scenario, labels.Class), ttft: d.tightestTTFT(labels),
	}
	if d.options.Tally != nil {
		g.tally = d.options.Tally(labels)
	}
	d.groups[labels] = g
	return g
}

func (d *Driver) tightestTTFT(labels result.Labels) clock.Time {
	s := d.scenario
	client, class := cmp.Or(s.Clients[labels.Client], &scenario.Client{}), cmp.Or(s.Classes[labels.Class], &scenario.Class{})
	tightest := clock.Never
	for _, o := range slices.Concat(s.SLO, client.SLO, class.SLO) {
		if o.Metric == "ttft" && o.Operator[0] == '<' && metrics.InScope(o.Scope, labels) {
			tightest = min(tightest, clock.Seconds(o.Bound/1000))
		}
	}
	return tightest
}

var usualPriorities = map[string]int{"critical": -1, "standard": 0, "batch": 1, "sheddable": 2, "background": 3}

// classPriority is the priority of a class, whether or not the scenario lists it.
func classPriority(s *scenario.Scenario, name string) int {
	if class := s.Classes[name]; class != nil && class.Priority != nil {
		return *class.Priority
	}
	return usualPriorities[name]
}
