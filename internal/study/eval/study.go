package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/eval/task"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Options say what to ask, and under which loads.
type Options struct {
	// Either there are Tasks, or Command asks its own.
	Tasks   []*task.Task
	Command *Command

	// Loads are the levels of the scenario's traffic: by default none, and then its own.
	Loads []float64
	Knob  string
	// Parallel is how many questions are open at once.
	Parallel int
	// DefaultWarmup is how long a load runs before the questions, where the scenario has no warm-up.
	DefaultWarmup scenario.Duration
}

// A Request asks for the scores of a scenario's server. One with a Command needs a folder for its results.
type Request struct {
	Scenario *scenario.Scenario
	Options
}

// Run implements study.Request. The answer is a *Result.
func (q Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	if err := study.CheckOneModel(q.Scenario, "eval"); err != nil {
		return nil, err
	}
	return study.Keep(env, Kind, func() (*Result, error) { return scoreLevels(ctx, q.Scenario, env, q.Options) })
}

// A Result is the scores at each level of load.
type Result struct {
	study.Header
	Model  string  `json:"model,omitempty"`
	Knob   string  `json:"by,omitempty"` // rate or concurrency
	Levels []Level `json:"levels"`

	Interrupted bool `json:"interrupted,omitempty"`

	attached notice.List // as the levels gave them, before their loads were added
}

// A Level is what was measured under one load.
type Level struct {
	Load   float64 `json:"load"`
	Scores []Score `json:"scores"`
	// Questions describes the tasks' own requests, and Others those of each client that made the load.
	Questions *result.Figures           `json:"questions,omitempty"`
	Others    map[string]result.Figures `json:"others,omitempty"`
	SLOs      []result.SLO              `json:"slos,omitempty"`
	// Folder is within the results folder.
	Folder string `json:"folder,omitempty"`
}

// Met reports whether every objective held at every level.
func (r *Result) Met() bool {
	return !slices.ContainsFunc(r.Levels, func(l Level) bool { return !(&result.Summary{SLOs: l.SLOs}).Met() })
}

// UnderLoad puts a level of load into words.
func (r *Result) UnderLoad(load float64) string {
	switch {
	case load == 0:
		return "with no other load"
	case r.Knob == study.ByConcurrency:
		return fmt.Sprintf("at a concurrency of %v", load)
	}
	return fmt.Sprintf("at %v sessions/s", load)
}

// Complete implements study.Answer.
func (r *Result) Complete() bool { return len(r.Levels) > 0 }

// Verdict implements study.Answer.
func (r *Result) Verdict() study.Verdict { return r.VerdictIf(r.Met()) }

// Kind names this study.
const Kind study.Kind = "eval"

// scoreLevels scores the server at each load in turn. With an error it also returns the levels that were measured, if any.
func scoreLevels(ctx context.Context, s *scenario.Scenario, env study.Env, options Options) (*Result, error) {
	r := &Result{Header: study.NewHeader(Kind)}
	p, err := prepare(ctx, s, env, &options, r)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(p.loads) && err == nil; i++ {
		env.Reportf("Asking %s", r.UnderLoad(p.loads[i]))
		run := &levelRun{Level: Level{Load: p.loads[i]}, plan: p, env: env, options: &options, result: r}
		err = run.measure(ctx)
	}
	r.Interrupted = ctx.Err() != nil
	if len(r.Levels) == 0 {
		return nil, err
	}
	r.compare()
	return r, err
}

func folderOf(load float64) string { return "load-" + strconv.FormatFloat(load, 'f', -1, 64) }

// prepare finds what it can of the faults that would otherwise end the study halfway.
func prepare(ctx context.Context, s *scenario.Scenario, env study.Env, options *Options, r *Result) (*plan, error) {
	if _, err := s.Validate(); err != nil {
		return nil, err
	}
	p, err := newPlan(s, options, r)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, load := range p.loads {
		names = append(names, folderOf(load))
		if load > 0 {
			if _, err := p.at(load).Validate(); err != nil {
				return nil, err
			}
		}
	}
	if env.Out != "" {
		for _, name := range names {
			if err := atomicfile.Ready(filepath.Join(env.Out, name)); err != nil {
				return nil, err
			}
		}
	}
	for _, t := range options.Tasks {
		r.Attach(t.Notices...)
	}
	return p, NewSource(options.Tasks, &s.Server, Limits{}).CheckServer(ctx, s, env.Target)
}

func (r *Result) compare() {
	for _, level := range r.Levels[1:] {
		for i := range level.Scores {
			if base := level.Scores[i].Within(r.Levels[0].Scores); base != nil {
				level.Scores[i].compare(base)
			}
		}
	}
}

// run runs a scenario, whose client Client asks the source, until the last answer.
func (e *Source) run(ctx context.Context, s *scenario.Scenario, target study.Target, options runner.Options) (*result.Summary, error) {
	options.Enough = func() bool { return e.ended == len(e.questions) || e.refusal != nil }
	options.Driver.Sources, options.Driver.OnDone = map[string]workload.Source{Client: e}, e.OnDone(Client)
	return target.Run(ctx, s, options)
}

// A levelRun is a Level being measured.
type levelRun struct {
	Level
	plan    *plan
	env     study.Env
	options *Options
	result  *Result
}

func (l *levelRun) dir() string { return filepath.Join(l.env.Out, l.Folder) }

func (l *levelRun) measure(ctx context.Context) (err error) {
	var bench runner.Options
	if l.env.Out != "" {
		l.Folder = folderOf(l.Load)
		bench.Out = filepath.Join(l.dir(), "run")
	}
	if l.options.Command != nil {
		err = l.runCommand(ctx, bench)
	} else {
		err = l.ask(ctx, bench)
	}
	if len(l.Scores) > 0 {
		l.result.Levels = append(l.result.Levels, l.Level)
	}
	return err
}

func (l *levelRun) ask(ctx context.Context, bench runner.Options) error {
	s := l.plan.at(l.Load)
	source := NewSource(l.options.Tasks, &s.Server, Limits{})
	l.plan.addAsker(s, source.Len())
	summary, runErr := source.run(ctx, s, l.env.Target, bench)
	if summary == nil {
		return runErr
	}
	sheet, err := source.Grade()
	if err != nil {
		return err
	}
	if runErr == nil && len(l.result.Levels) == 0 && l.Load == 0 && summary.Requests.OK == 0 && len(summary.Invalid) > 0 {
		return errors.New(summary.Invalid[0]) // not a score of 0, but a server that is not there
	}
	l.Scores = sheet.Scores
	l.takeSummary(s, summary)
	if sheet.Unasked > 0 {
		l.attach(notice.Notice{Code: "questions-unasked", Level: notice.Invalid,
			Text: fmt.Sprintf("The run ended with %d of %d questions open or not yet asked, and the scores cover only the others.", sheet.Unasked, source.Len())})
	}
	l.warnOfTruncation()
	if l.env.Out != "" {
		err = sheet.save(l.dir(), summary.Model)
	}
	return errors.Join(runErr, err)
}

// attach adds the notices that no earlier level gave, and says at which load they arose.
func (l *levelRun) attach(notices ...notice.Notice) {
	for _, n := range notices {
		if slices.Contains(l.result.attached, n) {
			continue
		}
		l.result.attached.Add(n)
		if len(l.plan.loads) > 1 && n.Level != notice.Note {
			n.Text = fmt.Sprintf("At load %v: %s", l.Load, n.Text)
		}
		l.result.Attach(n)
	}
}

func (l *levelRun) takeSummary(s *scenario.Scenario, summary *result.Summary) {
	r := l.result
	r.Model = cmp.Or(summary.Model, r.Model)
	l.SLOs = summary.SLOs
	l.Others = maps.Clone(summary.Clients)
	if len(s.Clients) == 1 {
		l.Others = map[string]result.Figures{slices.Collect(maps.Keys(s.Clients))[0]: summary.Figures}
	}
	if figures, ok := l.Others[Client]; ok {
		l.Questions = &figures
		delete(l.Others, Client)
	}
	l.attach(notice.Of(summary)...)
}

func (l *levelRun) warnOfTruncation() {
	const tolerated = 0.05
	for _, s := range l.Scores {
		if c := s.Counts; s.Group == "" && float64(c.Truncated) > tolerated*float64(c.Questions) {
			l.attach(notice.Notice{Code: notice.About("answers-truncated", s.Task), Level: notice.Warning,
				Text: fmt.Sprintf("%d of the %d answers to %s were cut off at their cap; --max-tokens raises it.", c.Truncated, c.Questions, s.Task)})
		}
	}
}
