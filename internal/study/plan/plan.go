// Package plan finds the cheapest fleet that carries a scenario's traffic within its objectives.
//
// The work is divided into independent searches, such as one for each GPU, so that it can
// be sharded. Only the cheapest fleet that they find is then confirmed on every seed.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Kind names a plan in its definition.
const Kind = "plan"

// A Request asks for the cheapest fleet for a scenario.
type Request struct {
	Scenario *scenario.Scenario
	Options
	// TimeBudget, if set, ends the search with the best fleet so far.
	TimeBudget time.Duration
}

// Run implements study.Request. The answer is a *Result.
func (r Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	ctx, stop := study.WithBudget(ctx, r.TimeBudget)
	defer stop()
	return study.RunDivisible(ctx, r, env)
}

// Prepare implements study.Divisible.
func (r Request) Prepare(env study.Env) (*study.Batch, error) {
	p, err := New(r.Scenario, env.Target, r.Options)
	if err != nil {
		return nil, err
	}
	return p.Batch, nil
}

// Reopen returns the jobs of a saved plan.
func Reopen(d *study.Definition) (*study.Batch, error) {
	p, err := Open(d, study.Simulator)
	if err != nil {
		return nil, err
	}
	return p.Batch, nil
}

// A Plan has a job for each search. Run its batch, and then ask for its Answer.
type Plan struct {
	*study.Batch
	savedOptions
	base     *scenario.Scenario
	target   study.Target
	searches []*gpuSearch
	progress progress
}

// A searchResult is what one gpuSearch found. Either Fleet or RuledOut is set.
type searchResult struct {
	Fleet    *Fleet    `json:"fleet,omitempty"`
	RuledOut *RuledOut `json:"ruled_out,omitempty"`
	// Scenario is the run that the fleet passed, as YAML.
	Scenario string `json:"scenario,omitempty"`

	// Only the process that found the fleet knows the rest.
	summary   *result.Summary
	technique design.Technique
	notices   notice.List
	candidate *candidate // It is set once a simple search has confirmed the fleet.
}

// New prepares a plan for s, whose GPU may be a list like h100=2.49,a100, or all.
func New(s *scenario.Scenario, target study.Target, options Options) (*Plan, error) {
	s = s.Clone()
	config, err := readOptions(s, options)
	if err != nil {
		return nil, err
	}
	first, err := config.Axes.Apply(s, 0)
	if err == nil {
		err = checkPlannable(first)
	}
	if err != nil {
		return nil, err
	}
	d, err := study.Define(Kind, s, config, config.Axes.Files(s))
	if err != nil {
		return nil, err
	}
	return Open(d, target)
}

func checkPlannable(s *scenario.Scenario) error {
	if _, err := s.Validate(); err != nil {
		return err
	}
	if s.NamesModels() || len(s.Cluster.Nodes) > 0 {
		return badinput.Errorf("this search sizes a fixed fleet for one model; for nodes, or models that pools and clients name, run 'loadline plan' on the command line")
	}
	for _, name := range design.PoolNames(s) {
		pool := s.Cluster.Pools[name]
		if pool.Scaling != nil {
			return s.Locate(badinput.Field(pool.Scaling, "this search sizes a fixed fleet; remove this, or run 'loadline plan' on the command line, which then plans the scaling"))
		}
		if s.Model != "" {
			if _, err := latency.Layouts(s, pool); err != nil {
				return s.Locate(err)
			}
		} else if _, err := latency.Resolve(s, pool); err != nil {
			return s.Locate(err)
		}
	}
	return nil
}

// Open returns the plan that a definition describes.
func Open(d *study.Definition, target study.Target) (*Plan, error) {
	p := &Plan{target: target}
	var err error
	p.base, err = d.Decode(Kind, &p.savedOptions)
	if err != nil {
		return nil, err
	}
	if err := p.check(); err != nil {
		return nil, err
	}
	for point := range p.Axes.Points() {
		s, err := p.Axes.Apply(p.base, point)
		if err == nil {
			err = checkPlannable(s)
		}
		if err != nil {
			return nil, study.Unplaced(err)
		}
		p.addSearches(s, point)
	}
	p.Batch = study.NewBatch(d, study.Jobs{
		Count: len(p.searches),
		Name:  func(job int) []byte { return fmt.Appendf(nil, "%s\n%s\nline %d", d.Scenario, d.Options, job) },
		Do: func(ctx context.Context, job int) (any, error) {
			o, err := p.searches[job].run(ctx, false)
			p.finishJob()
			return o, study.Unplaced(err)
		},
		Answer: func(ctx context.Context, env study.Env) (study.Answer, error) {
			p.progress.report = env.Report
			r, err := p.Answer(ctx)
			if r == nil {
				return nil, err
			}
			return r, err
		},
	}, target.Workers())
	p.progress.report = p.Report
	p.progress.found = make([]searchResult, len(p.searches))
	return p, nil
}

// addSearches adds a search for each GPU at a point of the axes or, where that would be the only search, one for each layout.
func (p *Plan) addSearches(s *scenario.Scenario, point int) {
	traffic := &traffic{load: sync.OnceValues(func() (*study.Load, error) { return loadOf(s) })}
	for _, g := range p.GPUs {
		title := []string{cmp.Or(g.Name, firstPool(s).GPU)}
		for _, axis := range p.Axes {
			title = append(title, string(p.Axes.Labels(point)[axis.Name]))
		}
		add := func(layouts ...latency.Layout) {
			p.searches = append(p.searches, &gpuSearch{
				plan: p, traffic: traffic, gpu: g, point: point, layouts: layouts, job: len(p.searches), title: strings.Join(title, " "),
			})
		}
		layouts := (&gpuSearch{plan: p, gpu: g}).fittingLayouts(s)
		if p.Full || len(p.GPUs)*p.Axes.Points() > 1 {
			add(layouts...)
			continue
		}
		for _, layout := range slices.Backward(layouts) {
			add(layout)
		}
	}
}

func loadOf(s *scenario.Scenario) (*study.Load, error) {
	load, err := study.LoadOf(s, "")
	switch {
	case err != nil:
		return nil, err
	case load.Level == 0:
		return nil, badinput.Errorf("there is no load to plan for; add a rate (--rate 20), a concurrency (--concurrency 32) or a trace (--trace FILE)")
	case load.Knob == study.ByConcurrency && len(study.Objectives(s)) == 0:
		return nil, badinput.Errorf("one replica carries any concurrency, only more slowly; add an objective, like --slo 'ttft.p99<500ms'")
	}
	return load, nil
}
