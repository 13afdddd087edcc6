package capacity

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// brief keeps the probes of these tests short.
var brief = Options{Seeds: 1, Length: study.Length{Sessions: 4000, MaxSessions: 20_000, Seconds: 60, Extensions: 1}}

func near(got, want, share float64) bool { return math.Abs(got/want-1) <= share }

// Two slots that are each held for 100 ms serve at most 20 a second, and evenly spaced arrivals reach that.
const twoSlots = "rate: 500\nconcurrency: 2\ninput: 1\noutput: 1\nslo: [ttft.p99<300ms]\ncluster: {replicas: 2, step_time: 100ms}\n"

func TestArrivalsThatAreNeverSentAreNotCarried(t *testing.T) {
	for _, whenFull := range []string{"queue", "pause", "drop"} {
		yaml := twoSlots + "arrival: {process: constant, when_full: " + whenFull + "}\n"
		r := find(t, yaml, study.Simulator, brief)
		if !near(r.RatePerS, 20, 0.02) || r.Limit.Resource != study.ClientSlots {
			t.Errorf("%s: got %g with %+v, want 20", whenFull, r.RatePerS, r.Limit)
		}
	}
}

func TestArrivalsThatAreNeverSentToAServerAreNotCarried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, url := serve(t, "cluster: {replicas: 2, step_time: 1s}")
		r := find(t, "rate: 16\nconcurrency: 2\ninput: 8\noutput: 1\narrival: {process: constant, when_full: drop}\n"+url, server, Options{})
		if !near(r.RatePerS, 2, 0.03) || r.Limit.Resource != study.ClientSlots {
			t.Errorf("got %g with %+v, want 2", r.RatePerS, r.Limit)
		}
	})
}

// Nine in ten requests leave at once, so a server of 10 a second carries ten times as many.
func TestTheWarmUpCancelsAsTheMeasuredTrafficDoes(t *testing.T) {
	yaml := "input: 1\noutput: 10\ncancel: {share: 0.9}\nslo: [e2e.mean<300ms]\ncluster: {step_time: 10ms, engine: {max_num_seqs: 1}}\n"
	r := find(t, yaml, study.Simulator, brief)
	if r.RatePerS < 60 || r.RatePerS > 95 {
		t.Errorf("got %g, want about ten times the 8 a second of M/D/1", r.RatePerS)
	}
}

const autoscaled = "input: 1\noutput: 1\nslo: [e2e.mean<1s]\ncluster: {step_time: 100ms, engine: {max_num_seqs: 1}, scaling: {max: 4, %s}}\n"

func TestAnAutoscaledClusterHasTheCapacityOfItsSettledFleet(t *testing.T) {
	r := find(t, fmt.Sprintf(autoscaled, "target: 0.5"), study.Simulator, brief)
	if !near(r.RatePerS, 39.4, 0.03) || !r.AllNotices().Has("autoscaler-settled") || r.AllNotices().Has("lighter-load-fails") {
		t.Errorf("got %g, want that of four replicas; %v", r.RatePerS, r.Notices)
	}
	// This autoscaler adds a replica only once hundreds wait, so one replica is all that meets the objective.
	r = find(t, fmt.Sprintf(autoscaled, "target: 300"), study.Simulator, brief)
	if !near(r.RatePerS, 9.47, 0.05) {
		t.Errorf("got %g, want that of one replica", r.RatePerS)
	}
}

// Below a few requests a second the pool is often empty, and a request waits 2 s for a replica to start.
func TestACapacityAboveLoadsThatFailIsFound(t *testing.T) {
	yaml := "rate: 0.25\n" + fmt.Sprintf(autoscaled, "min: 0, target: 0.5, interval: 1s, down_window: 4s, startup: 2s")
	options := Options{Seeds: 1, Range: Range{Min: 0.1}, Length: brief.Length}
	if r := find(t, yaml, study.Simulator, options); !near(r.RatePerS, 39.4, 0.04) {
		t.Errorf("got %g, want that of four replicas", r.RatePerS)
	}
}

// Chance alone makes latency rise by a fifth in some short runs, well below the limit.
func TestAShortRunIsNotFailedByChance(t *testing.T) {
	const yaml = "model: llama-3.1-8b\ninput: 512\noutput: 128\nslo: [ttft.p99<300ms]\n"
	want := find(t, yaml, study.Simulator, Options{Seeds: 1}).RatePerS
	if r := find(t, yaml+"requests: 3000", study.Simulator, Options{}); !near(r.RatePerS, want, 0.1) {
		t.Errorf("got %g, and %g with long runs", r.RatePerS, want)
	}
}

func TestAScheduledFailureIsWithinEveryProbe(t *testing.T) {
	yaml := "input: 1\noutput: 1\ncluster: {replicas: 2, step_time: 100ms, engine: {max_num_seqs: 1}, failures: [{at: 20m}], retry: 2}\nslo: [e2e.p99<5s]"
	if r := find(t, yaml, study.Simulator, brief); r.RatePerS > 10.5 || r.RatePerS < 9 {
		t.Errorf("got %g, want that of the replica that is left", r.RatePerS)
	}
}

func TestTheGatewaysLimitsAreNamed(t *testing.T) {
	const fast = "input: 1\noutput: 1\ntenant: t\narrival: constant\ncluster: {step_time: 1ms, gateway: %s}\nslo: [%s]\n"
	for gateway, want := range map[string]string{
		"{bucket: {size: 5, rate: 50, cost: request}}":                 study.TokenBucket,
		"{tenants: {t: {bucket: {size: 5, rate: 50, cost: request}}}}": study.TenantBudget,
	} {
		// An objective on the median must not let half of the load be rejected.
		for _, slo := range []string{"ttft.p99<1s", "ttft.p50<1s", "ttft.mean<1s", "error_rate<0.5%"} {
			r := find(t, fmt.Sprintf(fast, gateway, slo), study.Simulator, brief)
			if !near(r.RatePerS, 50, 0.015) || r.Limit.Resource != want {
				t.Errorf("%s, %s: got %g with %+v", gateway, slo, r.RatePerS, r.Limit)
			}
		}
	}
}

// Each rejection also skips the later turns of its session, which then outnumber it.
func TestTheBucketIsNamedWhenSessionsHaveManyTurns(t *testing.T) {
	r := find(t, "input: 1\noutput: 1\nturns: 6\nthink: 1s\nslo: [ttft.p99<1s]\ncluster: {step_time: 1ms, gateway: {bucket: {size: 20, rate: 60, cost: request}}}", study.Simulator, brief)
	if r.RatePerS > 10.1 || r.RatePerS < 7 || r.Limit.Resource != study.TokenBucket {
		t.Errorf("got %g with %+v", r.RatePerS, r.Limit)
	}
}

func TestACancellationIsNeverTheReasonOfFailures(t *testing.T) {
	r := find(t, md1+"timeout: 1s\ncancel: {share: 0.5}", study.Simulator, brief)
	if !strings.Contains(r.Limit.Reason, "timeout") {
		t.Errorf("got %+v", r.Limit)
	}
}

func TestOneBurstIsRefusedAsARate(t *testing.T) {
	_, err := Find(t.Context(), studytest.Parse(t, "requests: 20\nslo: [e2e.p99<1m]\ncluster: {step_time: 10ms}"), study.Env{Target: study.Simulator}, brief)
	if !badinput.Is(err) || !strings.Contains(err.Error(), "one burst") {
		t.Errorf("got %v", err)
	}
}

// Ten requests share each timestamp, so the last of them waits for 900 ms at any speed.
func TestTheAnswerSaysWhenTiesDecideIt(t *testing.T) {
	var rows strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&rows, `{"timestamp": %d, "input_length": 1, "output_length": 1}`+"\n", i/10*10_000)
	}
	path := filepath.Join(t.TempDir(), "coarse.jsonl")
	studytest.Must(t, os.WriteFile(path, []byte(rows.String()), 0o666))
	const yaml = "trace: {file: '%s', time_unit: 1ms, spread: %t}\nslo: [ttft.p90<200ms]\ncluster: {step_time: 100ms, engine: {max_num_seqs: 1}}"
	tied, spread := find(t, fmt.Sprintf(yaml, path, false), study.Simulator, brief), find(t, fmt.Sprintf(yaml, path, true), study.Simulator, brief)
	if tied.RatePerS != 0 || !tied.AllNotices().Has("ties-decide") || !near(spread.RatePerS, 10, 0.02) || spread.AllNotices().Has("ties-decide") {
		t.Errorf("got %g with %v, and spread out %g with %v", tied.RatePerS, tied.Notices, spread.RatePerS, spread.Notices)
	}
}

func failingWhen(broken func(*scenario.Scenario) bool) study.Target {
	return study.Target{Run: func(ctx context.Context, s *scenario.Scenario, options runner.Options) (*result.Summary, error) {
		if broken(s) {
			return nil, &bug.Error{Cause: "a broken invariant"}
		}
		return runner.Run(ctx, s, options)
	}}
}

func TestABugCostsOnlyItsOwnRun(t *testing.T) {
	rate := func(s *scenario.Scenario) float64 { return float64(s.Clients["default"].Rate) }
	own := studytest.Parse(t, md1).Seed
	r := find(t, md1, failingWhen(func(s *scenario.Scenario) bool { return rate(s) == 4 && s.Seed == own }), brief)
	if !near(r.RatePerS, 10, 0.04) || !r.AllNotices().Has(notice.InternalError) {
		t.Errorf("one run failed, and the answer is %g with %v", r.RatePerS, r.Notices)
	}
	r = find(t, md1, failingWhen(func(s *scenario.Scenario) bool { return rate(s) > 5 }), brief)
	if !near(r.RatePerS, 5, 0.02) || r.Limit != nil || !r.AllNotices().Has(notice.InternalError) || r.AllNotices().Has("no-load-failed") {
		t.Errorf("every run above 5 failed, and the answer is %g with %+v and %v", r.RatePerS, r.Limit, r.Notices)
	}
	_, err := Find(t.Context(), studytest.Parse(t, md1), study.Env{Target: failingWhen(func(*scenario.Scenario) bool { return true })}, brief)
	if !bug.Is(err) {
		t.Errorf("every run failed, and the error is %v", err)
	}
}

// Where prefill is all that limits a cluster, its capacity is inversely proportional to the time of a prefill step.
func TestTheRealRangeFollowsAPrefillPoolsOwnError(t *testing.T) {
	const yaml = `{model: deepseek-r1, input: 8000, output: 2, arrival: constant, slo: [ttft.p99<10s], cluster: {pools: {
		p: {role: prefill, gpu: gb200, engine: sglang, dp: 8, expert_parallel: true},
		d: {role: decode, gpu: gb200, engine: sglang, dp: 8, expert_parallel: true}}}}`
	s := studytest.Parse(t, yaml)
	prefill, err := latency.Resolve(s, s.Cluster.Pools["p"])
	studytest.Must(t, err)
	r := find(t, yaml, study.Simulator, Options{Seeds: 1, Length: brief.Length, RealRange: true})
	own := prefill.PrefillStepRange()
	if own.High < 1.1*r.Summary.Trust.StepRange.High {
		t.Fatalf("the case needs a prefill range well beyond %+v, and got %+v", r.Summary.Trust.StepRange, own)
	}
	if want := r.RatePerS / own.High; !near(r.RealRange.Low, want, 0.06) {
		t.Errorf("got %+v around %g, want it to start at %g", r.RealRange, r.RatePerS, want)
	}
}
