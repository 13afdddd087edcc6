package plan

import (
	"slices"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Result is what plan --json prints.
type Result struct {
	study.Header
	Model string `json:"model,omitempty"`
	// Search is simple or full. It is absent from the answers of the first release, which were simple.
	Search string `json:"search,omitempty"`
	// Knob and Load are the traffic planned for: sessions a second, or sessions open at once.
	Knob string  `json:"knob"`
	Load float64 `json:"load"`
	// Axes are the keys of each choice's values.
	Axes []string `json:"axes,omitempty"`

	// Fleets has the cheapest of each GPU, or of each layout if there is one GPU. The first is the answer.
	Fleets []Fleet `json:"fleets"`
	// RuledOut has the choices with which no fleet meets the objectives.
	RuledOut []RuledOut `json:"ruled_out,omitempty"`

	// Techniques has, after a full search, the cheapest simple fleet, and then the cheapest with each further technique. The last is the answer.
	Techniques []Step `json:"techniques,omitempty"`
	// Safer is the cheapest fleet found whose step times rest on the firmest evidence at hand. It is absent unless that is firmer than the answer's.
	Safer *Fleet `json:"safer,omitempty"`
	// FullSearchSaving is set after a simple search if a full one is likely to save much. It is a rough share of the cost,
	// from step times alone, and is 1 if no simple fleet was found.
	FullSearchSaving float64 `json:"full_search_saving,omitempty"`
	// BreakEven is set if the prices of an API were given.
	BreakEven *BreakEven `json:"break_even,omitempty"`

	// Interrupted says that the search was stopped, so its fleets are the best so far. OutOfTime says that its time budget stopped it.
	Interrupted bool `json:"interrupted,omitempty"`
	OutOfTime   bool `json:"out_of_time,omitempty"`

	// scenario is the first fleet's, as YAML. It is empty in an answer that was read from a file.
	scenario string
}

// Scenario returns the run that the first fleet passed.
func (r *Result) Scenario() (*scenario.Scenario, error) {
	return scenario.Parse("the plan's answer", []byte(r.scenario))
}

// A Step is the cheapest fleet that uses no technique beyond one.
type Step struct {
	// Technique is simple, prefix_routing, wide_layouts, speculation or separate_pools.
	Technique string `json:"technique"`
	// Fleet is absent if none was found.
	Fleet *Fleet `json:"fleet,omitempty"`
}

// BreakEven compares the first fleet with buying the same tokens from an API.
type BreakEven struct {
	APIPrices      design.TokenPrices `json:"api_usd_per_million"`
	APIUSDPerMonth float64            `json:"api_usd_per_month"`
	// Load is the mean load at which the API costs as much as the fleet. Reached says that the fleet can carry that much.
	Load    float64 `json:"load"`
	Reached bool    `json:"reached"`
}

// Verdict is Missed if no fleet meets the objectives.
func (r *Result) Verdict() study.Verdict { return r.VerdictIf(len(r.Fleets) > 0) }

// Complete implements study.Answer.
func (r *Result) Complete() bool {
	lacking := func(f Fleet) bool { return f.Trust == nil || r.Search == Full && len(f.Design) == 0 }
	return !slices.ContainsFunc(r.Fleets, lacking) && (r.Safer == nil || !lacking(*r.Safer))
}

// A Choice is a GPU, layout and set of varied values. Each has its own cheapest fleet.
type Choice struct {
	GPU    string                 `json:"gpu"`
	Values map[string]study.Label `json:"values,omitempty"`
	// With several pools, the layout is the first one's.
	TP int `json:"tp,omitempty"`
	PP int `json:"pp,omitempty"`
	DP int `json:"dp,omitempty"`
}

// A Fleet meets every objective on each of its seeds.
type Fleet struct {
	Choice
	Replicas int `json:"replicas"`
	// Pools divides the replicas, if there are several pools.
	Pools map[string]int `json:"pools,omitempty"`
	GPUs  int            `json:"gpus"`
	// Design describes each pool. Engine is that of the first one by name, and Router the router's policy.
	Design []design.PoolDescription `json:"design,omitempty"`
	Engine string                   `json:"engine,omitempty"`
	Router string                   `json:"router,omitempty"`
	// Technique is the last one that a fleet of a full search uses.
	Technique string `json:"technique,omitempty"`
	// The engine's limits. Tuned says that the search changed one from its default.
	MaxNumSeqs          int  `json:"max_num_seqs"`
	MaxNumBatchedTokens int  `json:"max_num_batched_tokens"`
	Tuned               bool `json:"tuned,omitempty"`

	USDPerHour          float64 `json:"usd_per_hour"`
	USDPerMillionTokens float64 `json:"usd_per_million_tokens,omitempty"`
	// Money is absent if the fleet has no price.
	Money *design.Money `json:"money,omitempty"`
	// Energy is absent if the run does not predict it.
	Energy *result.Energy `json:"energy,omitempty"`
	// RoughPrice says that the GPU's price is the catalogue's, and not the user's.
	RoughPrice bool `json:"rough_price,omitempty"`

	Seeds int         `json:"seeds"`
	SLOs  []Objective `json:"slos"`
	// Sampled says that only some of its replicas were simulated, with their share of the load. A confirmed answer never is.
	Sampled bool `json:"sampled,omitempty"`
	// Short says that its runs were too short to show a slow overload, so more replicas may be needed.
	Short bool `json:"short,omitempty"`
	// Headroom is the share by which the load can rise and still pass. Limit is what then
	// ends it, and is absent if nothing did within the range tried. A full search finds them only for the answer.
	Headroom float64       `json:"headroom"`
	Limit    *study.Limit  `json:"limit,omitempty"`
	Trust    *result.Trust `json:"trust,omitempty"`

	// Run simulates this fleet as it was confirmed, or for longer if one replica fewer is on the edge.
	// Serve launches the first node of a replica of each pool, by name.
	Run   string            `json:"run"`
	Serve map[string]string `json:"serve,omitempty"`
	// Launch has a line for every node, and says what the lines cannot give.
	Launch *deploy.Launch `json:"launch,omitempty"`
	// Set turns the scenario that was planned for into this fleet. Each item is written as --set takes it.
	Set []string `json:"set,omitempty"`

	// Only the answer has the rest. OneFewer is absent if no replica can be spared.
	OneFewer    *OneFewer       `json:"one_fewer,omitempty"`
	Sensitivity *Sensitivity    `json:"sensitivity,omitempty"`
	Summary     *result.Summary `json:"summary,omitempty"`
}

// Unmeasured reports whether the fleet's step times were fitted only to other models or GPUs.
func (f *Fleet) Unmeasured() bool {
	return f.Trust != nil && (f.Trust.Level == result.Near || f.Trust.Level == result.Extrapolated)
}

// An Objective is a verdict on the first seed, with the value over all.
type Objective struct {
	result.SLO
	Interval study.Interval `json:"interval"`
}

// OneFewer is how the fleet does without one of its replicas.
type OneFewer struct {
	Replicas int `json:"replicas"`
	// Pool is the one that lost a replica, if a full search made several.
	Pool string `json:"pool,omitempty"`
	// Passed of its Runs met the objectives. Limit is from the longest that did not.
	Runs   int          `json:"runs"`
	Passed int          `json:"passed"`
	Limit  *study.Limit `json:"limit,omitempty"`
	// LongRunPassed is the verdict of the run that is five times as long, if one was made.
	LongRunPassed *bool `json:"long_run_passed,omitempty"`
}

// Sensitivity is how many replicas are needed if every step is faster, or slower, by ErrorPct.
type Sensitivity struct {
	ErrorPct float64 `json:"error_pct"`
	// StepRange, where the step times have one, is their 80% range, and is used in place of ErrorPct.
	StepRange result.Range `json:"step_range,omitzero"`
	// PrefillStepRange is the wider range of a prefill pool's steps. It is absent if StepRange holds for all pools.
	PrefillStepRange result.Range `json:"prefill_step_range,omitzero"`
	Faster           int          `json:"replicas_if_faster"`
	// Slower is absent if even four times the replicas would then not do.
	Slower int `json:"replicas_if_slower,omitempty"`
	// The same counts in GPUs.
	GPUsIfFaster int `json:"gpus_if_faster,omitempty"`
	GPUsIfSlower int `json:"gpus_if_slower,omitempty"`
}

// RuledOut says why a choice has no fleet, for its most promising layout.
type RuledOut struct {
	Choice
	Reason string `json:"reason"`
	// Limit is what went wrong in the largest fleet that was simulated, if any was.
	Limit *study.Limit `json:"limit,omitempty"`
}
