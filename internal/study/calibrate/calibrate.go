// Package calibrate fits a profile to one server, from the outside: it replays
// what the server was sent, and moves the step-time terms until the latencies agree.
package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// Data is what is known of a server.
type Data struct {
	Runs []*Run
	// Model is the name that the server gave, and Cache what its metrics said.
	Model string
	Cache Cache
	// Engine is the kind of engine that the server said it was, if that is one that can be simulated.
	Engine  string
	Notices notice.List
}

// otherEngine returns the kind of engine that the server said it was, if s describes another, and a warning of that.
func (d *Data) otherEngine(s *scenario.Scenario) (kind, warning string) {
	stated := &poolOf(s).Engine
	if d.Engine == "" || d.Engine == stated.Kind {
		return "", ""
	}
	return d.Engine, fmt.Sprintf("The server says that it is %s, but the fit uses %s's scheduler, so the profile may be far off under load. "+
		"Add --engine %s, here and wherever the profile is used.", latency.EngineTitle(d.Engine), stated.Title(), d.Engine)
}

// Cache is the size of a KV cache.
type Cache struct{ Blocks, BlockSize int }

// Options may all be left out. By default every third stretch of requests, or every third row, is held out.
type Options struct {
	// Start is the profile to improve on. By default the scenario's, or the built-in one.
	Start *profile.Profile
	// HoldOut keeps the runs whose names match out of the fit.
	HoldOut *regexp.Regexp
	// FitFirst fits so many requests of each run, and holds out the rest.
	FitFirst int

	env study.Env // It is told of each stage.
}

// A calibration is the state of one fit.
type calibration struct {
	Options
	data *Data
	// stated is the server as the user described it.
	stated *scenario.Scenario
	// replicas is how many of it the scenario has.
	replicas int
	windows  []window
}

// Fit calibrates the one replica that s describes. A table's rows describe their own.
func Fit(ctx context.Context, s *scenario.Scenario, data *Data, o Options) (*Result, error) {
	c := &calibration{Options: o, data: data}
	found, err := c.fit(ctx, s)
	if refused, ok := errors.AsType[*refusal](err); ok {
		return nil, badinput.Errorf("%v", refused)
	}
	return found, err
}

func (c *calibration) fit(ctx context.Context, s *scenario.Scenario) (_ *Result, err error) {
	c.stated, err = serverOf(s, c.data.Model)
	if err != nil {
		return nil, err
	}
	c.replicas = poolOf(s).Replicas
	if pool := poolOf(c.stated); pool.Profile != "" && c.Start == nil {
		c.Start, err = profile.Read(pool.Profile)
		if err != nil {
			return nil, err
		}
	}
	c.Start = cmp.Or(c.Start, profile.BuiltIn())
	poolOf(c.stated).Profile = ""
	c.spreadOverFleet(s)
	c.repeatLoads()
	c.windows, err = split(c.data.Runs, c.Options)
	if err != nil {
		return nil, err
	}
	first := &estimate{server: c.stated, profile: c.Start, noise: looseNoise}
	if c.infers() {
		if _, err := describe(c.stated); err != nil {
			return nil, err
		}
		first.takeCache(c.data.Cache)
	}
	best, err := c.refine(ctx, first, 2)
	if err == nil {
		best, err = c.tryOtherScheduling(ctx, best)
	}
	if err == nil {
		best, err = c.refine(ctx, best, 2)
	}
	if err != nil {
		return nil, err
	}
	c.env.Reportf("Testing the fit")
	return c.conclude(ctx, best)
}

// refine infers the limits and fits the terms by turns, since each depends on the other.
func (c *calibration) refine(ctx context.Context, e *estimate, rounds int) (_ *estimate, err error) {
	for range rounds {
		if c.infers() {
			c.env.Reportf("Inferring the engine's limits")
			e, err = c.inferLimits(ctx, e)
			if err != nil {
				return nil, err
			}
		}
		c.env.Reportf("Fitting the terms")
		e, err = c.fitTerms(ctx, e)
		if err != nil {
			return nil, err
		}
	}
	return e, nil
}

// infers reports whether any run is on the stated server, whose limits may then be open.
func (c *calibration) infers() bool {
	return slices.ContainsFunc(c.data.Runs, func(r *Run) bool { return r.setup == nil })
}

// serverOf returns the one replica of s, without its traffic.
func serverOf(s *scenario.Scenario, servedModel string) (*scenario.Scenario, error) {
	s = study.WithoutWorkload(s)
	s.Model = cmp.Or(s.Model, servedModel)
	pool, err := study.OneReplica(s)
	switch {
	case err != nil:
		return nil, err
	case pool.StepTime > 0:
		return nil, s.Locate(badinput.Field(&pool.StepTime, "a fixed step time leaves nothing to fit; remove it"))
	case pool.Timing.Model != scenario.Default[scenario.Timing]().Model:
		return nil, s.Locate(badinput.Field(&pool.Timing.Model, "only the fitted timing has terms to calibrate; remove it"))
	}
	_, err = s.Validate()
	return s, err
}

func poolOf(server *scenario.Scenario) (only *scenario.Pool) {
	for _, only = range server.Cluster.Pools {
		break
	}
	return only
}

// describe settles the defaults of a server.
func describe(server *scenario.Scenario) (*latency.Replica, error) {
	if server.Model == "" {
		return nil, badinput.Errorf("say what the server runs, like --model llama-3.1-8b --gpu h100 --tp 1")
	}
	replica, err := latency.Resolve(server, poolOf(server))
	return replica, server.Locate(err)
}

// simulatorWith returns the simulator with a profile's terms.
func simulatorWith(p *profile.Profile) study.Target {
	return study.Simulator.Adjusted(func(r *latency.Replica) { r.UseProfile(p) })
}

// each does the work for every item, on all cores.
func each[In, Out any](ctx context.Context, items []In, do func(In) (Out, error)) ([]Out, error) {
	return study.Map(ctx, len(items), runtime.GOMAXPROCS(0), func(i int) (Out, error) { return do(items[i]) })
}
