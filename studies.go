package loadline

import (
	"context"
	"strings"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/internal/study/sweep"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Policies replace those of the simulated cluster, as in Options. A study makes many runs at once,
// so it calls each of these functions for a new policy at the start of each run. Any of them may be nil.
type Policies struct {
	NewRouter   func() policy.Router
	NewAdmitter func() policy.Admitter
	NewScaler   func() policy.Scaler
}

func (p Policies) env() study.Env {
	simulator := study.Simulator.With(func(options *runner.Options) {
		if p.NewRouter != nil {
			options.Policies.Router = p.NewRouter()
		}
		if p.NewAdmitter != nil {
			options.Policies.Admitter = p.NewAdmitter()
		}
		if p.NewScaler != nil {
			options.Policies.Scaler = p.NewScaler()
		}
	})
	simulator.OwnPolicies = p.NewRouter != nil || p.NewAdmitter != nil
	return study.Env{Target: simulator}
}

// CapacityOptions may all be left out; name the fields that you set.
type CapacityOptions struct {
	// Seeds is how many searches are made, of which the median is the answer. The default is 3.
	Seeds    int
	Policies Policies
}

// A CapacityResult is the highest load that a cluster carries within its objectives.
type CapacityResult struct {
	// RatePerS is the answer for a scenario with a rate, and Concurrency for one that has only a
	// concurrency. Both are 0 if no load met the objectives.
	RatePerS    float64
	Concurrency int
	// Summary is that of the run at the answer or, if there is none, at the lightest load.
	Summary *result.Summary
	Notices []result.Notice
}

// Capacity does what loadline capacity does on the simulator. It does not change s. Bad input is
// a *scenario.Error. If ctx ends, it may return the answer so far together with ctx's error.
func Capacity(ctx context.Context, s *scenario.Scenario, options CapacityOptions) (*CapacityResult, error) {
	answer, err := capacity.Request{Scenario: s, Options: capacity.Options{Seeds: options.Seeds}}.Run(ctx, options.Policies.env())
	r, found := answer.(*capacity.Result)
	if !found {
		return nil, err
	}
	return &CapacityResult{RatePerS: r.RatePerS, Concurrency: r.Concurrency, Summary: r.Summary, Notices: r.Notices}, err
}

// PlanOptions may all be left out; name the fields that you set.
type PlanOptions struct {
	// Search is "simple", which is the default, or "full".
	Search string
	// Engines lists those to choose among, such as scenario.VLLM and scenario.SGLang. By default the scenario's is kept.
	Engines []string
	// Vary lists further options to choose among, each as --vary takes it, like "weight-dtype=bf16,fp8".
	Vary []string
	// Seeds is how many seeds the answer must pass on. The default is 5, or 3 in a full search.
	Seeds int
	// MaxGPUs bounds a fleet. The default is 1,024.
	MaxGPUs  int
	Policies Policies
}

// A PlanResult lists the fleets that meet the objectives, cheapest first. It has none if no fleet does.
type PlanResult struct {
	Fleets  []Fleet
	Notices []result.Notice
}

// A Fleet is the smallest number of replicas of one kind that meets the objectives.
type Fleet struct {
	GPU string
	// TP, PP and DP are a replica's tensor, pipeline and data parallelism.
	TP, PP, DP int
	// Values holds the fleet's value of each option in Vary.
	Values map[string]string
	// Replicas and GPUs count those of all pools.
	Replicas, GPUs int
	USDPerHour     float64
	// Set turns the scenario that was planned for into this fleet. Each item is a path and a value, joined by "=", for Scenario.Set.
	Set []string
	// Headroom is the share by which the load can rise and still meet the objectives.
	Headroom float64
	// Summary is that of a run of the cheapest fleet. The others have none.
	Summary *result.Summary
}

// Plan does what loadline plan does. The scenario's GPU may be a list like "h100=2.49,a100". It does not
// change s. Bad input is a *scenario.Error. If ctx ends, it may return the fleets so far together with ctx's error.
func Plan(ctx context.Context, s *scenario.Scenario, options PlanOptions) (*PlanResult, error) {
	request := plan.Request{Scenario: s, Options: plan.Options{
		Search: options.Search, Engines: strings.Join(options.Engines, ","), Vary: options.Vary, Seeds: options.Seeds, MaxGPUs: options.MaxGPUs,
	}}
	answer, err := request.Run(ctx, options.Policies.env())
	r, found := answer.(*plan.Result)
	if !found {
		return nil, err
	}
	planned := &PlanResult{Notices: r.Notices}
	for _, f := range r.Fleets {
		planned.Fleets = append(planned.Fleets, Fleet{
			GPU: f.GPU, TP: f.TP, PP: f.PP, DP: f.DP, Values: valuesOf(f.Values),
			Replicas: f.Replicas, GPUs: f.GPUs, USDPerHour: f.USDPerHour, Set: f.Set, Headroom: f.Headroom, Summary: f.Summary,
		})
	}
	return planned, err
}

// SweepOptions say what to vary; name the fields that you set.
type SweepOptions struct {
	// Vary lists the axes of the grid, each as --vary takes it, like "rate=10..50:10".
	Vary []string
	// Seeds is how often each point is run. The default is 3.
	Seeds int
	// Capacity searches for each point's capacity, in place of running it at its own load.
	Capacity bool
	Policies Policies
}

// A SweepResult holds the points of the grid, in which the last axis changes fastest.
type SweepResult struct {
	Points  []Point
	Notices []result.Notice
}

// A Point is one combination of the varied values.
type Point struct {
	Values map[string]string
	// Error says why the point could not be run. It then has no figures.
	Error string
	// Metrics are means over the seeds, under names like "ttft.p99", "throughput" and "capacity".
	Metrics map[string]float64
	// Met says that the point kept up with its load and met every objective, on every seed.
	Met bool
	// Summary is that of the first seed's run.
	Summary *result.Summary
}

// Sweep does what loadline sweep does on the simulator. It does not change s. Bad input is
// a *scenario.Error. If ctx ends, it may return the points so far together with ctx's error.
func Sweep(ctx context.Context, s *scenario.Scenario, options SweepOptions) (*SweepResult, error) {
	request := sweep.Request{Scenario: s, Options: sweep.Options{Vary: options.Vary, Seeds: options.Seeds, Capacity: options.Capacity}}
	answer, err := request.Run(ctx, options.Policies.env())
	r, found := answer.(*sweep.Result)
	if !found {
		return nil, err
	}
	swept := &SweepResult{Notices: r.Notices}
	readErr := r.EachPoint(func(p *sweep.Point) error {
		means := map[string]float64{}
		for name, interval := range p.Metrics {
			means[name] = interval.Mean
		}
		swept.Points = append(swept.Points, Point{Values: valuesOf(p.Values), Error: p.Error, Metrics: means, Met: p.Sound(r.Seeds), Summary: p.Summary})
		return nil
	})
	if readErr != nil {
		return nil, readErr
	}
	return swept, err
}

func valuesOf(labels map[string]study.Label) map[string]string {
	values := make(map[string]string, len(labels))
	for axis, label := range labels {
		values[axis] = string(label)
	}
	return values
}
