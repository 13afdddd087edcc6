package dayplan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// alone returns the scenario without the budget, and with the other models' pools idle. Their clients are left out too, unless stages divide a rate among all.
func (m *model) alone() *scenario.Scenario {
	s := m.planner.base.Clone()
	isOthers := func(name string) bool {
		return name != "" && !slices.ContainsFunc(m.pools, func(p *pool) bool { return p.name == name })
	}
	for name, p := range s.Cluster.Pools {
		if isOthers(name) {
			idle(s, p)
		}
	}
	s.Cluster.Failures = slices.DeleteFunc(s.Cluster.Failures, func(f scenario.Failure) bool { return isOthers(f.Pool) })
	if len(s.Stages) == 0 {
		maps.DeleteFunc(s.Clients, func(name string, _ *scenario.Client) bool { return !m.demand.clients[name] })
	}
	s.Cluster.Nodes = nil
	return s
}

// idle makes a pool one replica that holds its model whatever its GPU, for runs in which it gets no request.
func idle(s *scenario.Scenario, p *scenario.Pool) {
	const ampleMemory = 1 << 44
	p.Replicas, p.Scaling = 1, nil
	if cmp.Or(p.Model, s.Model) != "" {
		p.GPUSpec.Memory = ampleMemory
	}
}

// withAmpleNodes replaces the budget by one that never runs out. A pool cannot sleep without one.
func withAmpleNodes(s *scenario.Scenario) *scenario.Scenario {
	s.Cluster.Nodes = map[string]*scenario.Nodes{}
	for _, p := range s.Cluster.Pools {
		nodes := scenario.Default[scenario.Nodes]()
		nodes.GPUsPerNode = gpuLimit
		nodes.Count = len(s.Cluster.Pools)
		s.Cluster.Nodes[cluster.GPUName(p.GPU)] = nodes
	}
	return s
}

// A modelAdmitter lets in the requests of one model, or none if it is nil.
type modelAdmitter struct{ model *model }

func (a modelAdmitter) Admit(r policy.Request, _ policy.Fleet) bool {
	return a.model != nil && r.Model == a.model.label
}

// target runs the model alone, and returns summaries of its requests only.
func (m *model) target(doing string, args ...any) study.Target {
	target := m.planner.target("%s: "+doing, append([]any{m.title()}, args...)...)
	run := target.Run
	target.Run = func(ctx context.Context, s *scenario.Scenario, options runner.Options) (*result.Summary, error) {
		if len(m.planner.models) > 1 {
			options.Policies.Admitter = modelAdmitter{m}
		}
		summary, err := run(ctx, s, options)
		if summary == nil {
			return nil, err
		}
		return m.ownPart(summary), err
	}
	return target
}

// ownPart returns a summary with the model's own figures and verdicts in place of those of the whole run.
func (m *model) ownPart(whole *result.Summary) *result.Summary {
	own := *whole
	if m.label != "" {
		own.Figures, own.SLOs = whole.Models[m.label].Figures, whole.Models[m.label].SLOs
	}
	own.SLOs = slices.DeleteFunc(slices.Clone(own.SLOs), func(slo result.SLO) bool { return metrics.MetricOf(study.ObjectiveOf(slo)).WholeRun })
	return &own
}
