// Package frontier finds, for each GPU and engine, the most output that a GPU gives at each speed for a user.
package frontier

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

// Kind names the study.
const Kind = "frontier"

// DefaultMaxGPUs is one NVLink rack.
const DefaultMaxGPUs = 72

// A Request asks for the frontier of a scenario's model and lengths. The scenario's GPU may be a list like h100=2.49,b200, or all.
type Request struct {
	Scenario *scenario.Scenario
	// Search is full, which is the default, or simple. Engines and PrefillGPUs are lists, as for a plan.
	Search, Engines, PrefillGPUs string
	// MaxGPUs bounds the fleet behind a point.
	MaxGPUs int
	// Command is the loadline run line that gives the scenario, without its GPU and its load. It may be empty.
	Command string
	// TimeBudget, if set, ends the study with the points so far.
	TimeBudget time.Duration
}

// Run implements study.Request. The answer is a *Result.
func (r Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	answer := &Result{Header: study.NewHeader(Kind, r.Scenario.ReadWarnings()...), Model: r.Scenario.Model, Points: []Point{}}
	curves, err := r.curves(answer, env)
	if err != nil {
		return nil, err
	}
	return study.Keep(env, Kind, func() (*Result, error) {
		ctx, stop := study.WithBudget(ctx, r.TimeBudget)
		defer stop()
		err := study.Each(ctx, len(curves), env.Target.Workers(), func(i int) error { return curves[i].trace(ctx) })
		if err != nil && ctx.Err() == nil {
			return nil, study.Unplaced(err)
		}
		for _, c := range curves {
			answer.add(c)
		}
		answer.attachNotices()
		answer.Interrupted = err != nil
		if study.OutOfTime(ctx) && err != nil {
			answer.OutOfTime = true
			if len(answer.Points) == 0 {
				answer.Invalidf("out-of-time", "The time budget ran out before any point was found; raise --time-budget.")
			}
			return answer, nil
		}
		return answer, err
	})
}

// curves checks the request, and returns a curve for each GPU and engine, with nothing simulated yet.
func (r Request) curves(answer *Result, env study.Env) (curves []*curve, err error) {
	s := r.Scenario.Clone()
	space, err := r.space(s)
	if err != nil {
		return nil, err
	}
	pool, gpus := study.OnlyPool(s), []design.GPU{{}}
	if design.ListsGPUs(pool) {
		gpus, err = design.ParseGPUs(&pool.GPU)
		if err != nil {
			return nil, s.Locate(err)
		}
		pool.GPU = gpus[0].Name
	}
	engines, err := design.ParseEngines(r.Engines)
	if err != nil {
		return nil, err
	}
	if engines == nil {
		engines = []string{pool.Engine.Kind}
	}
	if _, err := s.Validate(); err != nil {
		return nil, err
	}
	if _, err := latency.Layouts(s, pool); err != nil {
		return nil, s.Locate(err)
	}
	base := s.Clone()
	if closeLoop(s) || design.IsGiven(base, "replicas") {
		answer.Warnf("load-ignored", "The scenario's load, length and replicas have no effect: frontier chooses them for each point.")
	}
	load, err := study.LoadOf(s, study.ByConcurrency)
	if err != nil {
		return nil, err
	}
	if load.Shaped {
		return nil, badinput.Errorf("a frontier needs steady traffic; remove the stages, windows, waves and limits of the clients")
	}
	shared := &shared{env: env, base: base, load: load, command: r.Command, curves: len(gpus) * len(engines)}
	for _, gpu := range gpus {
		for _, engine := range engines {
			c := &curve{shared: shared, space: space, gpu: gpu, engine: engine}
			c.space.Template = c.scenario(load.Level)
			curves = append(curves, c)
		}
	}
	return curves, nil
}

func (r Request) space(s *scenario.Scenario) (space design.Space, err error) {
	const gpuLimit = 4096
	if err := study.CheckOneModel(s, "frontier"); err != nil {
		return space, err
	}
	space = design.Space{Given: design.GivenIn(s, nil), MaxGPUs: cmp.Or(r.MaxGPUs, DefaultMaxGPUs), UpTo: design.SeparatePools}
	switch pool := study.OnlyPool(s); {
	case s.Model == "":
		return space, badinput.Errorf("a frontier is drawn for a model; add --model")
	case pool == nil || pool.Scaling != nil || len(s.Cluster.Failures)+len(s.Cluster.Nodes) > 0:
		return space, badinput.Errorf("frontier makes its own fixed pools; give a cluster with one pool, and without scaling, nodes or failures")
	case space.MaxGPUs < 1 || space.MaxGPUs > gpuLimit:
		return space, badinput.At("--max-gpus", 0, "", "write a number from 1 to %d", gpuLimit)
	}
	full, prefillGPUs, err := design.ParseSearch(cmp.Or(r.Search, design.FullSearch), r.PrefillGPUs)
	space.PrefillGPUs = prefillGPUs
	if !full {
		space.UpTo = design.Simple
	}
	return space, err
}

// closeLoop gives the clients concurrencies in the proportions of their loads, and reports whether the scenario had a load or a length.
func closeLoop(s *scenario.Scenario) (hadLoad bool) {
	const sessions = 100
	hadLoad = study.Limited(s) || s.Warmup > 0 || s.WarmupRequests > 0
	limits := scenario.Default[scenario.Limits]()
	limits.Stages, limits.Classes = s.Stages, s.Classes
	s.Limits = *limits
	if len(s.Clients) == 0 {
		s.Clients = map[string]*scenario.Client{"default": scenario.Default[scenario.Client]()}
	}
	weight := func(c *scenario.Client) float64 { return cmp.Or(float64(c.TotalRate()), float64(c.Concurrency), 1) }
	total := 0.0
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		total += weight(s.Clients[name])
	}
	for _, c := range s.Clients {
		hadLoad = hadLoad || c.TotalRate() > 0 || c.Concurrency > 0
		c.Concurrency = max(1, int(math.Round(sessions*weight(c)/total)))
		c.Rate, c.UserRate = 0, 0
		c.Arrival = *scenario.Default[scenario.Arrival]()
		if c.Trace != nil {
			c.Trace.IgnoreTimes, c.Trace.Wrap = true, true
		}
	}
	return hadLoad
}

// shared is what the curves of one study have in common.
type shared struct {
	env     study.Env
	base    *scenario.Scenario // It is the user's, with one GPU.
	load    *study.Load
	command string
	curves  int
	done    atomic.Int64
}
