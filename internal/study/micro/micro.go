// Package micro measures one thing at a time, on a server or the simulator:
// the first token, the decode step, and the trade between throughput and speed.
package micro

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Kind names this study.
const Kind = "micro"

// A Request asks for one microbenchmark of a scenario's cluster, or of its server.
type Request struct {
	Scenario *scenario.Scenario
	// Benchmark is a PrefillOptions, a DecodeOptions or a StressOptions.
	Benchmark Benchmark
}

// A Benchmark is the options of one microbenchmark.
type Benchmark interface {
	// Measure makes the runs, and saves nothing. With an error it also returns the points that were measured, if any.
	Measure(ctx context.Context, s *scenario.Scenario, env study.Env) (*Result, error)
}

// Run implements study.Request. The answer is a *Result.
func (r Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	env.Target = env.Target.SavingRunsIn(env.Out)
	return study.Keep(env, Kind, func() (*Result, error) { return r.Benchmark.Measure(ctx, r.Scenario, env) })
}

// Common holds the options of every kind.
type Common struct {
	// Timeout is each request's. 0 is none.
	Timeout scenario.Duration
	// BeforeRun, if set, is told the setting of the run that comes next.
	BeforeRun func(Setting)
}

// The limits on options.
const (
	maxValues  = 1000
	maxTokens  = 10_000_000
	maxBatch   = 50_000
	maxSamples = 100_000
)

// A series makes the runs of one microbenchmark, and gathers its result.
type series struct {
	Common
	env    study.Env
	base   *scenario.Scenario
	result *Result
	runs   int64
	// tried are the points in the order of their runs, and warnings those of the runs.
	tried    []Setting
	warnings notice.Tally
	// reasons counts why requests of the last run failed. Those that its end cut off did not fail.
	reasons map[string]int
}

func newSeries(subject Subject, s *scenario.Scenario, env study.Env, common Common) (*series, error) {
	if err := study.CheckOneModel(s, "micro"); err != nil {
		return nil, err
	}
	m := &series{Common: common, env: env, base: study.WithoutWorkload(s)}
	m.result = &Result{Header: study.NewHeader(Kind), Subject: subject, Points: []Point{}}
	target := env.Target
	if len(s.Clients) > 0 {
		m.result.Notef("traffic-not-sent", "The scenario's own traffic is not sent: a microbenchmark makes its own.")
	}
	switch server := &s.Server; {
	case target.Real && !server.Generates():
		return nil, s.Locate(badinput.Field(&server.Endpoint, "a microbenchmark times tokens; write chat or completions"))
	case target.Real && !server.Stream:
		return nil, s.Locate(badinput.Field(&server.Stream, "a microbenchmark times tokens as they come, so it must stream"))
	case subject == Stress:
		return m, nil
	case target.Real && len(server.URLs) > 1:
		return nil, s.Locate(badinput.Field(&server.URLs, "micro %s measures one replica; give one address", subject))
	case target.Real:
		return m, nil
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(s.Cluster.Pools)), func(p *scenario.Pool) bool { return p.Replicas > 1 }) {
		m.result.Notef("one-replica", "One replica is simulated, without the rest of the cluster.")
	}
	_, err := study.OneReplica(m.base)
	return m, err
}

// scenarioAt has one client with the setting's lengths. Each has a new seed, so that no prompt is found in a server's cache.
func (m *series) scenarioAt(at Setting) (*scenario.Scenario, *scenario.Client) {
	s, client := study.Reseeded(m.base, int(m.runs)), scenario.Default[scenario.Client]()
	m.runs++
	client.Input, client.Output = scenario.Constant(float64(at.Input)), scenario.Constant(float64(at.Output))
	client.Timeout = m.Timeout
	s.Clients = map[string]*scenario.Client{"micro": client}
	return s, client
}

// run returns a point with what every kind reports.
func (m *series) run(ctx context.Context, at Setting, s *scenario.Scenario, options runner.Options) (Point, *result.Summary, error) {
	m.env.Reportf("Measuring at %s", at)
	if m.BeforeRun != nil {
		m.BeforeRun(at)
	}
	m.reasons = map[string]int{}
	onRecord := options.OnRecord
	options.OnRecord = func(r *result.Record) {
		if r.Status != result.OK && r.Status != result.Unfinished && !r.Warmup {
			m.reasons[r.Reason]++
		}
		if onRecord != nil {
			onRecord(r)
		}
	}
	summary, err := m.env.Target.Run(ctx, s, options)
	if err != nil {
		m.result.Interrupted = ctx.Err() != nil
		return Point{}, nil, err
	}
	r, n := m.result, summary.Requests
	r.Mode = summary.Mode
	r.Model = summary.Model
	r.Trust = latency.Weaker(r.Trust, summary.Trust)
	if len(m.tried) == len(r.Points) { // a point may take several runs
		m.tried = append(m.tried, at)
	}
	point := Point{Setting: at, Requests: n.OK, Failed: n.Total - n.OK - n.Unfinished}
	// Each microbenchmark judges failures itself, and stress cuts its runs short on purpose.
	notices := notice.Of(summary).Without(notice.RequestsFailed)
	m.warnings.Add(len(m.tried)-1, notices.At(notice.Warning)...)
	for _, cause := range notices.At(notice.Invalid) {
		m.invalidate(at, cause.Code, "%s", cause.Text)
	}
	if tokens := summary.Tokens; tokens.Cached > max(tokens.Input/4, templateTokens*int64(n.OK)) {
		m.invalidate(at, "prompts-cached", "the server had %d of %d prompt tokens in its cache; remove server.salt, or change it", tokens.Cached, tokens.Input)
	}
	return point, summary, nil
}

// templateTokens is the most of each prompt that a chat template is taken to explain being cached.
const templateTokens = 64

func (m *series) add(point Point) { m.result.Points = append(m.result.Points, point) }

// survive turns a bug in the run of one point into a point with no figures. It passes any other error on.
func (m *series) survive(at Setting, err error) error {
	if !bug.Is(err) {
		return err
	}
	m.invalidate(at, notice.InternalError, "%v", err)
	m.tried = append(m.tried[:len(m.result.Points)], at)
	m.add(Point{Setting: at})
	return nil
}

// finish keeps the points that were measured before an error.
func (m *series) finish(err error) (*Result, error) {
	if err != nil && len(m.result.Points) == 0 {
		return nil, err
	}
	ofRuns := study.MergeNotices(&m.warnings, func(point int) string { return m.tried[point].String() }, len(m.tried))
	m.result.Header = study.NewHeader(Kind, slices.Concat(ofRuns, m.result.AllNotices())...)
	return m.result, err
}

func (m *series) invalidate(at Setting, code, format string, args ...any) {
	m.result.Invalidf(code, "At %s: %s", at, fmt.Sprintf(format, args...))
}

func (m *series) warn(at Setting, code, format string, args ...any) {
	m.result.Warnf(code, "At %s: %s", at, fmt.Sprintf(format, args...))
}

// commonestReason says why requests of the last run failed.
func (m *series) commonestReason() string {
	return cmp.Or(metrics.CommonestFailure(m.reasons), "no reason was given")
}

func checkCounts(flag string, most int, values ...int) error {
	if len(values) == 0 || len(values) > maxValues {
		return badinput.At(flag, 0, "", "give from 1 to %d values", maxValues)
	}
	for _, v := range values {
		if v < 1 || v > most {
			return badinput.At(flag, 0, "", "%d is out of range; write a number from 1 to %d", v, most)
		}
	}
	return nil
}
