package dayplan

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

func (p *planner) answer() *Result {
	r := &Result{Header: study.NewHeader(Kind, p.notices...), DurationS: p.day.length.Seconds(), WindowS: p.day.startOf(1).Seconds()}
	for i, m := range p.models {
		own := m.answer(i)
		r.Models = append(r.Models, own)
		r.GPUHours += own.GPUHours
		r.USD += own.USD
		r.FixedGPUHours += own.FixedGPUHours
		r.FixedUSD += own.FixedUSD
		r.ForesightGPUHours += own.ForesightGPUHours
	}
	c := p.final
	if c == nil {
		return r
	}
	r.Seeds = p.Seeds
	r.Scenario = string(c.scenario.YAML())
	r.Summary = c.days[0].summary
	r.Budget = c.budget()
	r.Met = len(r.Misses()) == 0 && !slices.ContainsFunc(c.days, func(day jointDay) bool { return !day.summary.Met() })
	// The periods have judged overload, and a pool that reaches the max that the plan chose is no surprise.
	kept := notice.Of(r.Summary).Without(notice.ScalingCapped).Without(notice.Overloaded)
	// The user's own scenario has had its warnings, and those of the planned one would repeat them or be about the plan's choices.
	ofPlanned, _ := c.scenario.Diagnose()
	r.Attach(slices.DeleteFunc(kept, func(n notice.Notice) bool { return slices.Contains(ofPlanned, n) })...)
	if c.reduced {
		r.Warnf("floors-squeezed", "The fewest replicas that the models need do not fit the nodes together, so the least urgent pools keep fewer.")
	}
	return r
}

func (c *confirmation) budget() (all []Budget) {
	budget := budgetOf(c.scenario)
	peakIn := func(summary *result.Summary, gpu string) (gpus int) {
		for _, nodes := range summary.Cluster.Nodes {
			if nodes.GPU == gpu {
				gpus += nodes.PeakGPUs
			}
		}
		return gpus
	}
	for _, gpu := range slices.Sorted(maps.Keys(budget)) {
		b := Budget{GPU: gpu, GPUs: budget[gpu]}
		for _, day := range c.days {
			b.PeakGPUs = max(b.PeakGPUs, peakIn(day.summary, gpu))
		}
		if c.unbounded != nil {
			b.NeededGPUs = peakIn(c.unbounded, gpu)
		}
		all = append(all, b)
	}
	return all
}

// answer describes the i-th model by the days together, or else by its last day alone.
func (m *model) answer(i int) Model {
	own, p := Model{Name: m.title()}, m.planner
	if m.layout == nil && m.layouts == nil {
		own.Reason, own.Limit = m.reason, m.limit
	}
	if m.chosen == nil {
		return own
	}
	s, outcomes := p.base.Clone(), []outcome{m.chosen.outcome}
	m.applyTo(s, m.chosen.setting)
	own.Miss = m.chosen.miss
	if c := p.final; c != nil {
		s = c.scenario
		outcomes = nil
		own.Miss = nil
		for _, day := range c.days {
			outcomes = append(outcomes, day.outcomes[i])
		}
		if seed := c.firstMiss(i); seed >= 0 {
			own.Miss = outcomes[seed].miss
			own.Miss.ShortOfGPUs = c.missedForGPUs(i, m)
		}
		own.Met = own.Miss == nil
	}
	if !m.fixed.passed() && own.Miss != nil {
		own.Reason = "the most that it may have, " + m.fixed.describe() + " of " + m.layout.String() + ", is too few"
	}
	for j, pool := range m.pools {
		own.Pools = append(own.Pools, describePool(pool.name, s.Cluster.Pools[pool.name], m.layout.replicas[j]))
		own.Trust = latency.Weaker(own.Trust, &m.layout.replicas[j].Trust)
	}
	for _, o := range outcomes {
		gpuHours, usd := m.costIn(o.summary)
		own.GPUHours += gpuHours / float64(len(outcomes))
		own.USD += usd / float64(len(outcomes))
		if o.tightest != nil && (own.Tightest == nil || study.Strain(o.tightest.SLO) > study.Strain(own.Tightest.SLO)) {
			own.Tightest = o.tightest
		}
	}
	own.GPUs = m.gpusByWindow(outcomes[0].summary)
	m.addAlternatives(&own)
	return own
}

// addAlternatives adds the fixed fleet and foresight. Foresight never needs more than a fleet that passed had.
func (m *model) addAlternatives(own *Model) {
	own.FixedGPUHours, own.FixedUSD = m.fixed.gpuHours, m.fixed.usd
	own.FixedGPUs = int(m.layout.weigh(m.fixed.max, gpusOf))
	for w, share := range m.demand.share {
		gpus := m.layout.weigh(min(m.layout.needs(share), m.fixed.max), gpusOf)
		if own.Miss == nil {
			gpus = min(gpus, own.GPUs[w])
		}
		own.ForesightGPUs = append(own.ForesightGPUs, gpus)
		own.ForesightGPUHours += gpus * m.planner.day.startOf(1).Hours()
	}
}

func describePool(name string, cfg *scenario.Pool, replica *latency.Replica) Pool {
	p := Pool{Name: name, GPU: replica.GPU, TP: cfg.TP, PP: cfg.PP, DP: cfg.DP, ExpertParallel: cfg.ExpertParallel, Min: cfg.Replicas, Max: cfg.Replicas}
	if s := cfg.Scaling; s != nil {
		p.Min, p.Max = s.Min, s.Max
		p.Signal, p.Target = s.Signal, s.Target
	}
	return p
}
