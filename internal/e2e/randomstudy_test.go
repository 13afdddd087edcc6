package e2e

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/cli"
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/internal/study/sweep"
	"github.com/loadline/loadline/internal/testkit/randomscenario"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

var (
	studyCount  = flag.Uint64("studies", 6, "how many random studies to run")
	firstStudy  = flag.Uint64("first-study", 1, "the seed of the first random study")
	fullStudies = flag.Bool("full-studies", false, "give the random studies runs of the usual length and their own reply lengths, which is far slower")
)

// errNoAnswer marks a study that found no load or fleet, where a plain run does not show one either, or that warns that it has no single answer.
var errNoAnswer = errors.New("no answer")

// TestRandomStudies holds what capacity, plan and sweep print against plain runs on seeds that they did not use.
//
// To save time, a study first makes far shorter runs than it does for a user, on fewer seeds. Noise can
// mislead those. So a study that seems wrong is made again with the usual settings, and that one is judged.
func TestRandomStudies(t *testing.T) {
	checks := []func(ctx context.Context, s *scenario.Scenario, brief bool) error{checkCapacity, checkPlan, checkSweep}
	t.Chdir(t.TempDir())
	answered := uint64(0)
	for seed := *firstStudy; seed < *firstStudy+*studyCount; seed++ {
		s, start := randomscenario.Steady(seed), time.Now()
		for _, c := range s.Clients {
			c.Distinct = 0 // With only a few prompts, a fresh seed is another workload.
		}
		if !*fullStudies {
			shortenReplies(s)
		}
		err := addObjective(t.Context(), s, seed)
		if err == nil {
			err = checks[seed%3](t.Context(), s.Clone(), !*fullStudies)
		}
		if isFailure(err) && !*fullStudies {
			t.Logf("study %d is made again, since with brief runs %v", seed, err)
			err = checks[seed%3](t.Context(), s.Clone(), false)
		}
		t.Logf("study %d (%s) in %.1f s: %v", seed, []string{"capacity", "plan", "sweep"}[seed%3], time.Since(start).Seconds(), err)
		switch {
		case err == nil:
			answered++
		case isFailure(err):
			t.Errorf("study %d: %v\n%s", seed, err, s.YAML())
		}
	}
	if *studyCount >= 6 && answered < *studyCount/2 {
		t.Errorf("only %d of %d studies had an answer to check", answered, *studyCount)
	}
}

func isFailure(err error) bool {
	return err != nil && !errors.Is(err, errNoAnswer) && !badinput.Is(err)
}

// shortenReplies saves most of the time of a simulation.
func shortenReplies(s *scenario.Scenario) {
	for _, c := range s.Clients {
		c.Output, c.Pairs = scenario.Uniform(2.0, 20.0), nil
	}
}

// addObjective bounds a latency at twice what it is under a light load.
func addObjective(ctx context.Context, s *scenario.Scenario, seed uint64) error {
	load, err := study.LoadOf(s, "")
	if err != nil {
		return err
	}
	light := load.At(lightLevel(load))
	light.Sessions = 200
	summary, err := runner.Run(ctx, light, runner.Options{})
	if err != nil {
		return err
	}
	if summary.TTFT == nil {
		return fmt.Errorf("%w: no request succeeds", errNoAnswer)
	}
	objectives := []string{
		fmt.Sprintf("ttft.p90<%.0fms", 2*summary.TTFT.P95+1), fmt.Sprintf("e2e.p90<%.0fms", 2*summary.E2E.P95+1), fmt.Sprintf("e2e.p50<%.0fms", 2*summary.E2E.P90+1),
	}
	return s.Set("slo", objectives[seed/3%3])
}

// briefSessions is the length of a brief run.
const briefSessions = 1000

// Noise can put a run at an answer on either side of it, so the checks keep this far away.
const safeShare, clearlyMore = 0.85, 1.4

func checkCapacity(ctx context.Context, s *scenario.Scenario, brief bool) error {
	var options capacity.Options
	if brief {
		options.Seeds = 1
		options.Range = capacity.Range{Start: 16, Tolerance: 0.04} // A stated start saves the pilot runs.
		options.Length = study.Length{Sessions: briefSessions, MaxSessions: 2 * briefSessions, Seconds: 20, Extensions: 1}
	}
	r, err := capacity.Find(ctx, s, study.Env{Target: study.Simulator}, options)
	if err != nil {
		return err
	}
	load, err := study.LoadOf(s, "")
	if err != nil {
		return err
	}
	if r.Level() == 0 {
		if light := lightLevel(load); carries(ctx, load.At(light), brief) == nil {
			return fmt.Errorf("there is no capacity (%+v), but %g is carried", *r.Limit, light)
		}
		return fmt.Errorf("%w: %+v", errNoAnswer, *r.Limit)
	}
	if r.AllNotices().Has(capacity.SeedsDisagree) {
		return fmt.Errorf("%w: the seeds gave %v, and the answer says so", errNoAnswer, r.BySeed)
	}
	if err := carries(ctx, load.At(safeShare*r.Level()), brief); err != nil {
		return fmt.Errorf("the capacity is %g, but a little below it %w", r.Level(), err)
	}
	higher := clearlyMore * r.Level()
	if r.Concurrency > 0 { // Each client's share is rounded to a whole number.
		higher += float64(len(s.Clients))
	}
	if r.Limit != nil && carries(ctx, load.At(higher), brief) == nil {
		return fmt.Errorf("the capacity is %g, but %g is carried too", r.Level(), higher)
	}
	return nil
}

// maxPlannedGPUs keeps the fleets small enough to simulate quickly.
const maxPlannedGPUs = 24

func checkPlan(ctx context.Context, s *scenario.Scenario, brief bool) error {
	// One replica would carry most of the drawn loads, and this kind of plan sizes a fixed fleet.
	for _, c := range s.Clients {
		c.Rate, c.Concurrency = 3*c.Rate, 3*c.Concurrency
	}
	for _, pool := range s.Cluster.Pools {
		pool.Scaling = nil
	}
	options := plan.Options{MaxGPUs: maxPlannedGPUs, Command: "loadline run planned.yaml"}
	if brief {
		s.Sessions, options.Seeds = briefSessions, 2
	}
	if err := os.WriteFile("planned.yaml", s.YAML(), 0o666); err != nil {
		return err
	}
	answer, err := plan.Request{Scenario: s, Options: options}.Run(ctx, study.Env{Target: study.Simulator})
	if err != nil {
		return err
	}
	r := answer.(*plan.Result)
	if len(r.Fleets) == 0 {
		// The scenario's own fleet is one of those that the plan ruled out, if it is small enough.
		s.Sessions = 0
		if gpusOf(s) <= maxPlannedGPUs && carriesLevel(ctx, s, r.Load/safeShare, brief) == nil {
			return fmt.Errorf("there is no plan (%s), but the scenario's own fleet carries even more", r.RuledOut[0].Reason)
		}
		return fmt.Errorf("%w: %s", errNoAnswer, r.RuledOut[0].Reason)
	}
	fleet, err := scenarioOf(ctx, r.Fleets[0].Run)
	if err != nil {
		return err
	}
	if err := carriesLevel(ctx, fleet, safeShare*r.Load, brief); err != nil {
		return fmt.Errorf("the plan has %d replicas, but %w", r.Fleets[0].Replicas, err)
	}
	// A plan keeps the pools in the scenario's proportions, and so does the smaller fleet.
	unit, divisor := 0, 0
	for _, pool := range s.Cluster.Pools {
		unit += pool.Replicas
		divisor = min(cmp.Or(divisor, pool.Replicas), pool.Replicas) // The drawn counts are powers of two.
	}
	units := int(float64(r.Fleets[0].Replicas)/clearlyMore) / (unit / divisor)
	for name, pool := range fleet.Cluster.Pools {
		pool.Replicas = units * s.Cluster.Pools[name].Replicas / divisor
	}
	if units > 0 && carriesLevel(ctx, fleet, r.Load/safeShare, brief) == nil {
		return fmt.Errorf("the plan has %d replicas, but %d carry even more", r.Fleets[0].Replicas, units*unit/divisor)
	}
	return nil
}

func gpusOf(s *scenario.Scenario) (gpus int) {
	for _, pool := range s.Cluster.Pools {
		gpus += pool.Replicas * max(1, pool.TP) * max(1, pool.PP) * max(1, pool.DP)
	}
	return gpus
}

func lightLevel(load *study.Load) float64 { return max(load.Level/20, load.Min) }

var shellWord = regexp.MustCompile(`(?:'[^']*'|[^\s'])+`)

// scenarioOf returns what a printed run command would simulate, without its limits.
func scenarioOf(ctx context.Context, command string) (*scenario.Scenario, error) {
	argv := shellWord.FindAllString(command+" --print", -1)
	for i := range argv {
		argv[i] = strings.ReplaceAll(argv[i], "'", "")
	}
	argv[1] = "check"
	var yaml, problems bytes.Buffer
	if cli.Main(ctx, argv, &yaml, &problems) != 0 {
		return nil, fmt.Errorf("%s: %s", command, &problems)
	}
	s, err := scenario.Parse("printed.yaml", yaml.Bytes())
	if err == nil {
		s.Sessions, s.WarmupRequests = 0, 0
		s.Duration, s.Warmup = 0, 0
	}
	return s, err
}

// checkSweep sees that every point is exactly the run of its own values.
func checkSweep(ctx context.Context, s *scenario.Scenario, _ bool) error {
	s.Requests = 300
	axes := []string{"clients.a.output=3,30", "cluster.gateway.latency=1ms,1.001ms"}
	answer, err := sweep.Request{Scenario: s, Options: sweep.Options{Vary: axes, Seeds: 2}}.Run(ctx, study.Env{Target: study.Simulator})
	if err != nil {
		return err
	}
	for _, point := range answer.(*sweep.Result).Points {
		own := s.Clone()
		for path, value := range point.Values {
			err = errors.Join(err, own.Set(path, string(value)))
		}
		summary, runErr := runner.Run(ctx, own, runner.Options{})
		if err != nil || runErr != nil {
			return errors.Join(err, runErr)
		}
		if point.Summary == nil || point.Summary.Requests != summary.Requests || !reflect.DeepEqual(point.Summary.E2E, summary.E2E) {
			return fmt.Errorf("the point %v is not the run of its values (%s)", point.Values, point.Error)
		}
	}
	return nil
}

func carriesLevel(ctx context.Context, s *scenario.Scenario, level float64, brief bool) error {
	load, err := study.LoadOf(s, "")
	if err != nil {
		return err
	}
	return carries(ctx, load.At(level), brief)
}

// carries runs a steady scenario for long on a fresh seed, and says how it falls short. It counts what
// was served from the records, and shares no code with the studies but for the share of errors.
func carries(ctx context.Context, s *scenario.Scenario, brief bool) error {
	const maxSeconds = 1e6
	sessions := 30_000.0 // The run must be longer than the study's own.
	if brief {
		sessions = 3 * briefSessions
	}
	s = s.Clone()
	s.Seed += 5000
	rate, users := 0.0, 0
	for _, c := range s.Clients {
		rate += float64(c.Rate)
		users += c.Concurrency
		if c.Cancel != nil {
			c.Cancel.InWarmup = true
		}
	}
	for _, pool := range s.Cluster.Pools {
		if pool.Scaling != nil {
			pool.Replicas = pool.Scaling.Max
		}
	}
	seconds := math.Ceil(min(max(sessions/rate, min(120, 3*sessions/rate)), maxSeconds))
	if rate > 0 {
		s.Warmup = scenario.Duration(time.Duration(seconds) * time.Second / 4)
		s.Duration = 5 * s.Warmup
	} else {
		// All users start at once, and that burst takes some rounds to spread out.
		s.Sessions = max(int(sessions), 16*users)
		s.WarmupRequests = s.Sessions / 4
	}
	served := 0.0
	summary, err := runner.Run(ctx, s, runner.Options{OnRecord: func(r *result.Record) {
		counts := r.Node == 0 || s.Clients[r.Client].Arrival.Counts == "requests"
		if counts && !r.Warmup && (r.Status == result.OK || r.Status == result.Canceled || r.Reason == call.SkippedAfterCancel) {
			served++
		}
	}})
	switch {
	case err != nil:
		return err
	case !summary.Met() || summary.Overloaded:
		return fmt.Errorf("a plain run has %+v, and overloaded is %t", summary.E2E, summary.Overloaded)
	case study.ErrorShare(summary) > study.ToleratedErrors:
		return fmt.Errorf("a plain run loses %.1f%% of its requests", 100*study.ErrorShare(summary))
	case rate == 0 && summary.Queue != nil && summary.Queue.Max/1e3 > summary.DurationS/2:
		return fmt.Errorf("a plain run leaves a user waiting for %.3g of its %.3g s", summary.Queue.Max/1e3, summary.DurationS)
	case served < 0.9*rate*seconds:
		return fmt.Errorf("a plain run serves %.3g of %.3g a second", served/seconds, rate)
	}
	return nil
}
