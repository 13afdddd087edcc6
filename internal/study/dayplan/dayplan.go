// Package dayplan plans a platform for a day: several models, pools that scale, or a budget of nodes.
//
// It first counts the day's traffic (day.go). Each model is then planned alone. Short steady runs choose its layout
// (layout.go and capacity.go), and runs of the whole day find its fixed size and its scaling (size.go).
// Last, all models run together on the nodes, on several seeds (confirm.go). A day passes only if each of its periods does (judge.go).
package dayplan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// Kind names this study. The verb plan asks for it where Suits says so.
const Kind study.Kind = "dayplan"

// Suits reports whether planning s is this study's job: it has scaling, nodes, or models that its pools or clients name.
func Suits(s *scenario.Scenario) bool {
	return s.NamesModels() || len(s.Cluster.Nodes) > 0 || study.Autoscales(s)
}

// A Request asks for the pools that carry a scenario's day. Its scaling sections may leave out max and target.
type Request struct {
	Scenario *scenario.Scenario
	// Seeds is how many the whole platform must pass on. By default 3.
	Seeds int
	// MaxGPUs bounds each model. By default 1,024.
	MaxGPUs int
}

const defaultSeeds, defaultMaxGPUs, gpuLimit = 3, 1024, 4096

// Run implements study.Request.
func (r Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	r.Seeds = cmp.Or(r.Seeds, defaultSeeds)
	r.MaxGPUs = cmp.Or(r.MaxGPUs, defaultMaxGPUs)
	switch {
	case r.Seeds < 1 || r.Seeds > study.MaxSeeds:
		return nil, badinput.At("--seeds", 0, "", "write a number from 1 to %d", study.MaxSeeds)
	case r.MaxGPUs < 1 || r.MaxGPUs > gpuLimit:
		return nil, badinput.At("--max-gpus", 0, "", "write a number from 1 to %d", gpuLimit)
	}
	p := &planner{Request: r, env: env, base: r.Scenario.Clone()}
	if err := p.readModels(); err != nil {
		return nil, p.base.Locate(err)
	}
	return study.Keep(env, Kind, func() (*Result, error) {
		err := p.plan(ctx)
		if err != nil && !errors.Is(err, context.Canceled) {
			return nil, err
		}
		answer := p.answer()
		answer.Interrupted = err != nil
		answer.OutOfTime = err != nil && study.OutOfTime(ctx)
		if answer.OutOfTime {
			err = nil
		}
		return answer, err
	})
}

// A planner holds one plan as it is worked out.
type planner struct {
	Request
	env study.Env
	// base is the scenario with a length, and with placeholders for what is yet to be chosen, so that it is valid.
	base   *scenario.Scenario
	day    day
	models []*model
	final  *confirmation

	sized   atomic.Int64 // models
	notices notice.List
}

func (p *planner) plan(ctx context.Context) error {
	if err := p.countTraffic(ctx); err != nil {
		return err
	}
	eachModel := func(do func(*model, context.Context) error) error {
		return study.Each(ctx, len(p.models), p.env.Target.Workers(), func(i int) error { return do(p.models[i], ctx) })
	}
	if err := eachModel((*model).rankLayouts); err != nil {
		return err
	}
	p.chooseLayouts()
	if err := eachModel((*model).size); err != nil {
		return err
	}
	for _, m := range p.models {
		if m.layout == nil {
			return nil
		}
	}
	return p.confirm(ctx)
}

// target runs scenarios, and says meanwhile what they are for.
func (p *planner) target(format string, args ...any) study.Target {
	tell := func() {
		text := fmt.Sprintf("%d of %d models sized; %s", p.sized.Load(), len(p.models), fmt.Sprintf(format, args...))
		p.env.Report(study.Progress{Text: text, Logged: true})
	}
	tell()
	return p.env.Target.With(func(options *runner.Options) { options.OnProgress = func(runner.Progress) { tell() } })
}
