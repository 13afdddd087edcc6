// Package repeat runs one benchmark several times, and gives each figure an interval from the spread between the runs.
package repeat

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/compare"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Kind names this study.
const Kind = "repeat"

// Bounds on the number of runs.
const (
	// MinRuns is the fewest after which an interval may end the study, since two runs often agree by chance.
	MinRuns = 3
	MaxRuns = 1000
)

// A Request asks for a scenario to be run again and again. Run n has the scenario's seed plus n-1,
// so the runs differ in their traffic, and two studies of one scenario have the same seeds.
type Request struct {
	Scenario *scenario.Scenario
	// Runs is how many to make, or with Precision the most.
	Runs int
	// Precision ends the study once each figure's interval lies within its share of the mean.
	Precision []compare.Threshold
	// Cooldown is a pause between runs.
	Cooldown time.Duration
}

// A Result holds each run, and the mean of each figure over them.
type Result struct {
	study.Header
	Runs    []Run    `json:"runs"`
	Figures []Figure `json:"figures"`
	// Precise is absent unless a precision was asked for.
	Precise     *bool `json:"precise,omitempty"`
	Interrupted bool  `json:"interrupted,omitempty"`
}

// A Run is one of the repeats.
type Run struct {
	Folder  string          `json:"folder,omitempty"` // within the study's
	Seed    int64           `json:"seed"`
	Summary *result.Summary `json:"summary"`
}

// A Figure is the mean of a metric over the runs, with its 95% interval.
type Figure struct {
	Name string `json:"name"`
	Unit string `json:"unit"`
	study.Interval
}

// Run implements study.Request. The answer is a *Result.
func (q Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	switch {
	case q.Runs < 1 || q.Runs > MaxRuns:
		return nil, badinput.At("--repeat", 0, "", "write a number of runs from 1 to %d", MaxRuns)
	case len(q.Precision) > 0 && q.Runs < MinRuns:
		return nil, badinput.At("--repeat", 0, "", "--precision needs at least %d runs", MinRuns)
	case q.Scenario.Server.StartAt != "":
		return nil, q.Scenario.Locate(badinput.Field(&q.Scenario.Server.StartAt, "repeated runs cannot all start then; remove it"))
	}
	return study.Keep(env, Kind, func() (*Result, error) { return q.repeat(ctx, env) })
}

func (q Request) repeat(ctx context.Context, env study.Env) (*Result, error) {
	r := &Result{Header: study.NewHeader(Kind)}
	target := env.Target.WithFreshPrompts()
	var notices notice.Tally
	var err error
	for len(r.Runs) < q.Runs && err == nil && (r.Precise == nil || !*r.Precise) {
		var run Run
		run, err = q.runOnce(ctx, target, env, len(r.Runs))
		if run.Summary == nil || run.Summary.Interrupted {
			break
		}
		notices.Add(len(r.Runs), notice.Of(run.Summary)...)
		r.Runs = append(r.Runs, run)
		if len(run.Summary.Invalid) > 0 {
			break
		}
		err = errors.Join(err, q.estimate(r))
	}
	if len(r.Runs) == 0 {
		return nil, err
	}
	r.Interrupted = ctx.Err() != nil
	r.Attach(study.MergeNotices(&notices, func(run int) string { return fmt.Sprint("run ", run+1) }, len(r.Runs))...)
	if r.Precise != nil && !*r.Precise && len(r.Runs) == q.Runs {
		r.Warnf("not-precise", "After %d runs the intervals are still wider than --precision; raise --repeat, or make each run longer.", len(r.Runs))
	}
	return r, err
}

func (q Request) runOnce(ctx context.Context, target study.Target, env study.Env, index int) (run Run, err error) {
	if index > 0 && !clock.Sleep(ctx, q.Cooldown) {
		return run, ctx.Err()
	}
	env.Report(study.Progress{Done: index, Total: q.Runs, Text: fmt.Sprintf("Run %d of at most %d", index+1, q.Runs)})
	s := q.Scenario.Clone()
	s.Seed += int64(index)
	run.Seed = s.Seed
	var options runner.Options
	if env.Out != "" {
		run.Folder = fmt.Sprintf("run-%03d", index+1)
		options.Out = filepath.Join(env.Out, run.Folder)
	}
	run.Summary, err = target.Run(ctx, s, options)
	return run, err
}

// estimate works out the figures from the runs so far, and whether they are precise enough.
func (q Request) estimate(r *Result) error {
	r.Figures = nil
	precise := len(r.Runs) >= MinRuns
	for _, m := range compare.MetricsOf(q.Precision) {
		var values []float64
		for _, run := range r.Runs {
			if value, ok := m.Of(run.Summary); ok {
				values = append(values, value)
			}
		}
		wanted, isNamed := compare.ThresholdOf(q.Precision, m)
		if len(values) < len(r.Runs) {
			if isNamed {
				return badinput.At("--precision", 0, "", "a run has no %s", m.Name)
			}
			continue
		}
		f := Figure{Name: m.Name, Unit: m.Unit, Interval: study.Estimate(values)}
		if f.Mean != 0 || isNamed {
			r.Figures = append(r.Figures, f)
		}
		if wanted != nil && f.High != nil {
			precise = precise && *f.High-f.Mean <= *wanted*compare.ScaleOf(m, f.Mean)
		}
	}
	if len(q.Precision) > 0 {
		r.Precise = &precise
	}
	return nil
}

// Verdict implements study.Answer. Every run has to meet the objectives.
func (r *Result) Verdict() study.Verdict {
	return r.VerdictIf(!slices.ContainsFunc(r.Runs, func(run Run) bool { return !run.Summary.Met() }))
}

// Complete implements study.Answer.
func (r *Result) Complete() bool {
	return len(r.Runs) > 0 && !slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Summary == nil })
}
