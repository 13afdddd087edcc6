// Package sweep runs a scenario over a grid of values, and compares the points.
package sweep

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Kind names this study.
const Kind = "sweep"

// A Request asks for a sweep of a scenario.
type Request struct {
	Scenario *scenario.Scenario
	Options
	View View
}

// Run implements study.Request. The answer is a *Result.
func (r Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	return study.RunDivisible(ctx, r, env)
}

// Prepare implements study.Divisible.
func (r Request) Prepare(env study.Env) (*study.Batch, error) {
	w, err := New(r.Scenario, env.Target.SavingRunsIn(env.Out).WithFreshPrompts(), r.Options)
	if err != nil {
		return nil, err
	}
	return w.Batch, w.setView(r.View)
}

func (w *Sweep) answer(context.Context, study.Env) (study.Answer, error) {
	r, err := w.Compare(w.view)
	if err == nil && r.Best != nil && !w.Definition.Real {
		r.Launch, err = w.launch(*r.Best)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (w *Sweep) launch(point int) (*deploy.Launch, error) {
	s, err := w.Axes.Apply(w.base, point)
	if err != nil {
		return nil, err
	}
	return deploy.Describe(s)
}

// Options say what to run.
type Options struct {
	// Vary holds the axes, each like router=prefix,random.
	Vary []string
	// Seeds is how often each point is run. By default 3, or 1 on a real server.
	Seeds int
	// Capacity searches for each point's capacity, in place of running it at its own load.
	Capacity bool
}

// saved is what a definition keeps besides the scenario.
type saved struct {
	Axes     study.Axes `json:"axes"`
	Seeds    int        `json:"seeds"`
	Capacity bool       `json:"capacity,omitempty"`
	// Numbered says that a job is named by its number. The first release named it by its scenario as
	// YAML, in which points that differ only in a header look the same.
	Numbered bool `json:"numbered,omitempty"`
}

const (
	defaultSeeds = 3
	maxRuns      = 20_000_000
)

// A Sweep has a job for each point on each seed. Run its batch, and then call Compare.
type Sweep struct {
	*study.Batch
	saved
	base   *scenario.Scenario
	target study.Target
	view   View
	digest [sha256.Size]byte // It covers the scenario and the options.
}

// A jobResult is the result of one job.
type jobResult struct {
	Error    string          `json:"error,omitempty"`
	Bug      bool            `json:"bug,omitempty"` // The error is a fault in loadline itself.
	Summary  *result.Summary `json:"summary,omitempty"`
	Capacity *float64        `json:"capacity,omitempty"`
	Knob     string          `json:"knob,omitempty"`
	Limit    *study.Limit    `json:"limit,omitempty"`
}

// New prepares a sweep of s.
func New(s *scenario.Scenario, target study.Target, options Options) (*Sweep, error) {
	var splits []string
	if pool := study.OnlyPool(s); pool != nil {
		splits = study.Splits(pool.Replicas)
	}
	axes, err := study.ParseAxes(s, options.Vary, splits)
	if err != nil {
		return nil, err
	}
	config := saved{Axes: axes, Seeds: cmp.Or(options.Seeds, defaultSeeds), Capacity: options.Capacity, Numbered: true}
	if target.Real || axes.Varies("seed") { // neighbouring points would share most of their seeds
		config.Seeds = cmp.Or(options.Seeds, 1)
	}
	if err := checkAxes(axes, target); err != nil {
		return nil, err
	}
	if err := config.check(); err != nil {
		return nil, err
	}
	if err := checkSomePoint(s, axes); err != nil {
		return nil, err
	}
	d, err := study.Define(Kind, s, config, axes.Files(s))
	if err != nil {
		return nil, err
	}
	if target.Real {
		d.LoadsServer(s, axes)
	}
	w, err := Open(d, target)
	if err == nil && target.Real {
		w.base, w.Axes = s, axes // The saved ones have no secrets.
	}
	return w, err
}

// Open returns the sweep that a definition describes. Every process starts from
// the definition, the first one too, so that all give the same bytes.
func Open(d *study.Definition, target study.Target) (*Sweep, error) {
	w := &Sweep{target: target, digest: sha256.Sum256(append([]byte(d.Scenario), d.Options...))}
	var err error
	w.base, err = d.Decode(Kind, &w.saved)
	if err != nil {
		return nil, err
	}
	if err := w.check(); err != nil {
		return nil, err
	}
	w.Batch = study.NewBatch(d, study.Jobs{Count: w.Axes.Points() * w.Seeds, Name: w.name, Do: w.do, Answer: w.answer, Check: w.checkRunnable}, target.Workers())
	return w, nil
}

func (w *Sweep) scenarioOf(job int) (*scenario.Scenario, error) {
	s, err := w.Axes.Apply(w.base, job/w.Seeds)
	if err == nil {
		s.Seed += int64(job % w.Seeds)
	}
	return s, err
}

func (w *Sweep) name(job int) []byte {
	if w.Numbered {
		return fmt.Appendf(nil, "%x job %d", w.digest, job)
	}
	s, err := w.scenarioOf(job)
	if err != nil {
		return []byte(err.Error())
	}
	return fmt.Appendf(s.YAML(), "# capacity: %t", w.Capacity)
}

// do keeps a point's bad input, such as a model that does not fit, as its result. A bug also costs only its own point.
func (w *Sweep) do(ctx context.Context, job int) (any, error) {
	o, err := w.measure(ctx, job)
	switch {
	case badinput.Is(err):
		return &jobResult{Error: study.Unplaced(err).Error()}, nil
	case bug.Is(err):
		return &jobResult{Error: err.Error(), Bug: true}, nil
	case err != nil:
		return nil, err
	case w.target.Real && o.Summary.Requests.OK == 0 && len(o.Summary.Invalid) > 0:
		// The server is most likely down, and the point should be tried again when the sweep resumes.
		return nil, fmt.Errorf("no request succeeded at %s: %s", w.Axes.Title(job/w.Seeds), o.Summary.Invalid[0])
	}
	return o, nil
}

// capacityLength is shorter than that of a lone search, since paired seeds cancel much of the noise.
var capacityLength = study.Length{Sessions: 5000, MaxSessions: 100_000, Seconds: 120, Extensions: 2}

func (w *Sweep) measure(ctx context.Context, job int) (*jobResult, error) {
	s, err := w.scenarioOf(job)
	if err != nil {
		return nil, err
	}
	if !w.Capacity {
		summary, err := w.target.Run(ctx, s, runner.Options{})
		return &jobResult{Summary: summary}, err
	}
	options := capacity.Options{Seeds: 1}
	if !w.target.Real {
		options.Length = capacityLength
	}
	found, err := capacity.Find(ctx, s, study.Env{Target: w.target}, options)
	if err != nil {
		return nil, err
	}
	notice.Attach(found.Summary, slices.Concat(found.AllNotices().At(notice.Warning), found.AllNotices().At(notice.Invalid))...)
	return &jobResult{Summary: found.Summary, Capacity: new(found.Level()), Knob: found.Knob, Limit: found.Limit}, nil
}
