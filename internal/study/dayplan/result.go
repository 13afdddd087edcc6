package dayplan

import (
	"cmp"
	"slices"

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
