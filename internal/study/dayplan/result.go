package dayplan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Result is what plan --json prints for a scenario with scaling, nodes or several models.
type Result struct {
	study.Header
	// DurationS is the length of the day, and WindowS that of each value in a model's GPUs.
	DurationS float64 `json:"duration_s"`
	WindowS   float64 `json:"window_s"`
	// Seeds is how many the models ran on together. It is 0 if they did not get that far.
	Seeds int `json:"seeds"`
	// Met says that every model met its objectives in every period, on each of those seeds.
	Met    bool    `json:"met"`
	Models []Model `json:"models"`
	Costs
	// Budget has an entry for each kind of GPU that the nodes have.
	Budget []Budget `json:"budget,omitempty"`

	// Interrupted says that the search was stopped, so the models are as far as it got. OutOfTime says that its time budget stopped it.
	Interrupted bool `json:"interrupted,omitempty"`
	OutOfTime   bool `json:"out_of_time,omitempty"`

	// Scenario is the plan as YAML, and Summary its run on the first seed.
	Scenario string          `json:"scenario,omitempty"`
	Summary  *result.Summary `json:"summary,omitempty"`
}

// Costs set the plan against two others with the same layouts. They pay for replicas, starting ones too, and not for idle nodes.
type Costs struct {
	GPUHours float64 `json:"gpu_hours"`
	USD      float64 `json:"usd,omitempty"`
	// The fixed fleet keeps, all day, the fewest replicas that carry each model's peak.
	FixedGPUHours float64 `json:"fixed_gpu_hours"`
	FixedUSD      float64 `json:"fixed_usd,omitempty"`
	// ForesightGPUHours is an estimate from steady runs: in each window just the replicas that its load needs, started at no cost.
	ForesightGPUHours float64 `json:"foresight_gpu_hours"`
}

// A Model is one model's part of the answer. It has no pools if it was not sized.
type Model struct {
	Name  string `json:"name"`
	Pools []Pool `json:"pools,omitempty"`
	Met   bool   `json:"met"`
	Costs
	FixedGPUs int `json:"fixed_gpus,omitempty"`
	// GPUs and ForesightGPUs have a value for each window of the day.
	GPUs          []float64 `json:"gpus,omitempty"`
	ForesightGPUs []float64 `json:"foresight_gpus,omitempty"`

	// Tightest is over all seeds, and Miss the earliest on any.
	Tightest *Tightest `json:"tightest,omitempty"`
	Miss     *Miss     `json:"miss,omitempty"`
	// Reason says why no fleet meets the model's objectives, whatever the budget. Limit is what went wrong, where it has no Miss.
	Reason string        `json:"reason,omitempty"`
	Limit  *study.Limit  `json:"limit,omitempty"`
	Trust  *result.Trust `json:"trust,omitempty"`
}

// A Pool is what the plan chose for one. One that does not scale has equal bounds, and no signal.
type Pool struct {
	Name           string  `json:"name"`
	GPU            string  `json:"gpu,omitempty"`
	TP             int     `json:"tp"`
	PP             int     `json:"pp"`
	DP             int     `json:"dp"`
	ExpertParallel bool    `json:"expert_parallel,omitempty"`
	Min            int     `json:"min"`
	Max            int     `json:"max"`
	Signal         string  `json:"signal,omitempty"`
	Target         float64 `json:"target,omitempty"`
}

// A Period is a stretch of the day.
type Period struct {
	FromS float64 `json:"from_s"`
	ToS   float64 `json:"to_s"`
}

// Tightest is the latency objective that came nearest to its bound in any period, or went furthest past it.
type Tightest struct {
	Period
	SLO result.SLO `json:"slo"`
}

// A Miss is the first period in which a model did not meet its objectives.
type Miss struct {
	Period
	Limit *study.Limit `json:"limit"`
	// ShortOfGPUs says that the model passes alone, and that the nodes had too little room for it.
	ShortOfGPUs bool `json:"short_of_gpus,omitempty"`
}

// A Budget is the nodes' GPUs of one kind.
type Budget struct {
	GPU  string `json:"gpu"`
	GPUs int    `json:"gpus"`
	// PeakGPUs is the most that replicas held at once, on any seed.
	PeakGPUs int `json:"peak_gpus"`
	// NeededGPUs is the most that they would hold without the budget. It is absent unless a model missed for want of GPUs.
	NeededGPUs int `json:"needed_gpus,omitempty"`
}

// Verdict is Missed unless the whole platform was confirmed.
func (r *Result) Verdict() study.Verdict { return r.VerdictIf(r.Met) }

// Complete implements study.Answer.
func (r *Result) Complete() bool {
	return len(r.Models) > 0 && !slices.ContainsFunc(r.Models, func(m Model) bool { return m.Miss != nil && m.Miss.Limit == nil })
}

// Misses lists the models that missed, the earliest first.
func (r *Result) Misses() []Model {
	missed := slices.DeleteFunc(slices.Clone(r.Models), func(m Model) bool { return m.Miss == nil })
	slices.SortStableFunc(missed, func(a, b Model) int { return cmp.Compare(a.Miss.FromS, b.Miss.FromS) })
	return missed
}

// Planned returns the scenario with all that the plan chose.
func (r *Result) Planned() (*scenario.Scenario, error) {
	return scenario.Parse("the plan's answer", []byte(r.Scenario))
}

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
	r.Seeds, r.Scenario = p.Seeds, string(c.scenario.YAML())
	r.Summary, r.Budget = c.days[0].summary, c.budget()
	r.Met = len(r.Misses()) == 0 && !slices.ContainsFunc(c.days, func(day jointDay) bool { return !day.summary.Met() })
	// The periods have judged overload, and a pool that reaches the max that the plan chose is no surprise.
	kept := notice.Of(r.Summary).Without(notice.ScalingCapped).Without(notice.Overloaded)
	r.Attach(slices.DeleteFunc(kept, func(n notice.Notice) bool { return n.Code == "" })...)
	if c.squeezed {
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
		s, outcomes, own.Miss = c.scenario, nil, nil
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
	m.addRivals(&own)
	return own
}

// addRivals adds the fixed fleet and foresight. Foresight never needs more than a fleet that passed had.
func (m *model) addRivals(own *Model) {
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
