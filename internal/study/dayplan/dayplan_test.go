package dayplan_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/dayplan"
	"github.com/loadline/loadline/internal/study/studytest"
)

// In twoModels a request takes a second and a replica runs eight at once, so it carries a little under 8 a second.
// Each model's rate peaks at 20, when the other's is 4. So each needs three replicas at its peak, and one at its low.
const twoModels = `
duration: 40m
slo: [ttft.p99<2s]
output: 50
clients:
  day: {model: day, rate: 12, diurnal: {period: 40m, peak: 10m, ratio: 5}}
  night: {model: night, rate: 12, diurnal: {period: 40m, peak: 30m, ratio: 5}}
cluster:
  step_time: 20ms
  router: least-loaded
  engine: {max_num_seqs: 8}
  scaling: {startup: 10s, interval: 5s, down_window: 30s}
  pools:
    day: {served_model_name: day}
    night: {served_model_name: night, scaling: {priority: 1}}
`

func request(t *testing.T, yaml string, sets ...string) dayplan.Request {
	t.Helper()
	s := studytest.Parse(t, yaml)
	for _, set := range sets {
		path, value, _ := strings.Cut(set, "=")
		studytest.Must(t, s.Set(path, value))
	}
	return dayplan.Request{Scenario: s, Seeds: 2}
}

func plan(t *testing.T, yaml string, sets ...string) *dayplan.Result {
	t.Helper()
	answer, err := request(t, yaml, sets...).Run(t.Context(), study.Env{Target: study.Simulator})
	studytest.Must(t, err)
	return answer.(*dayplan.Result)
}

func wantMet(t *testing.T, r *dayplan.Result) {
	t.Helper()
	if !r.Met {
		text, _ := json.Marshal(r.Models)
		t.Fatalf("not met: %s", text)
	}
}

func TestOppositePeaksShareFewerGPUsThanFixedFleetsTake(t *testing.T) {
	r := plan(t, twoModels, "cluster.nodes.h100={count: 1, gpus_per_node: 6}")
	wantMet(t, r)
	for _, m := range r.Models {
		if m.FixedGPUs != 3 || math.Abs(m.FixedGPUHours-2) > 0.01 || !(m.ForesightGPUHours > 1.2 && m.ForesightGPUHours < m.GPUHours && m.GPUHours < 0.95*m.FixedGPUHours) {
			t.Errorf("%s: a fixed fleet of %d, and %+v", m.Name, m.FixedGPUs, m.Costs)
		}
	}
	planned, err := r.Planned()
	studytest.Must(t, err)
	for planned.Seed = 100; planned.Seed < 103; planned.Seed++ {
		summary, err := runner.Run(t.Context(), planned, runner.Options{})
		studytest.Must(t, err)
		for name, m := range summary.Models {
			if !m.SLOs[0].Met {
				t.Errorf("%s misses on seed %d", name, planned.Seed)
			}
		}
		if hours := summary.Cluster.Cost.GPUHours; math.Abs(hours/r.GPUHours-1) > 0.05 {
			t.Errorf("seed %d took %g GPU-hours, and the plan says %g", planned.Seed, hours, r.GPUHours)
		}
	}
}

func TestTheLessUrgentModelMissesWhenTheNodesAreTooFew(t *testing.T) {
	r := plan(t, twoModels, "cluster.nodes.h100={count: 1, gpus_per_node: 4}", "clients.night.diurnal.peak=10m")
	missed := r.Misses()
	if r.Verdict() != study.Missed || len(missed) != 1 || missed[0].Name != "night" || !missed[0].Miss.ShortOfGPUs || missed[0].Miss.FromS > 600 {
		t.Fatalf("got %+v", missed)
	}
	if b := r.Budget[0]; b.PeakGPUs != 4 || b.NeededGPUs < 6 {
		t.Errorf("got the budget %+v", b)
	}
}

func TestMinimumsThatDoNotFitAreTakenFromTheLessUrgentModel(t *testing.T) {
	r := plan(t, twoModels, "cluster.nodes.h100={count: 1, gpus_per_node: 4}", "cluster.scaling.min=3", "duration=10m")
	if day, night := r.Models[0].Pools[0].Min, r.Models[1].Pools[0].Min; day != 3 || night != 1 || !r.AllNotices().Has("floors-squeezed") {
		t.Errorf("the pools keep %d and %d replicas, with %q", day, night, r.Warnings)
	}
}

const oneModel = "{slo: [ttft.p99<2s], output: 50, cluster: {step_time: 20ms, router: least-loaded, engine: {max_num_seqs: 8}, scaling: {startup: 30s}}}"

func TestASpikeThatNoScalerCanFollowRaisesTheMin(t *testing.T) {
	r := plan(t, oneModel, "rate=3", "duration=30m", "spikes=[{at: 15m, for: 2m, times: 9}]")
	wantMet(t, r)
	if pool := r.Models[0].Pools[0]; pool.Min != 4 {
		t.Errorf("27 requests a second take four replicas at once, but the pool is %+v", pool)
	}
}

func TestAModelScalesToZeroOnlyIfItsObjectivesAllowAColdStart(t *testing.T) {
	for slo, want := range map[string]int{"ttft.p99<2m": 0, "ttft.p99<2s": 1} {
		r := plan(t, oneModel, "rate=2", "duration=1h", "windows=[{from: 20m, to: 30m}]", "cluster.scaling.min=0", "slo="+slo)
		wantMet(t, r)
		if got := r.Models[0].Pools[0].Min; got != want {
			t.Errorf("%s: the min is %d, want %d", slo, got, want)
		}
	}
}

func TestWhatTheScenarioStatesIsKept(t *testing.T) {
	pool := plan(t, oneModel, "rate=12", "duration=10m", "diurnal.period=10m", "cluster.scaling={min: 2, target: 5}").Models[0].Pools[0]
	if pool.Min < 2 || pool.Target != 5 {
		t.Errorf("got %+v", pool)
	}
	r := plan(t, oneModel, "rate=30", "duration=5m", "cluster.scaling.max=2")
	if m := r.Models[0]; r.Met || m.Pools[0].Max != 2 || m.Reason == "" {
		t.Errorf("two replicas cannot carry 30 a second, but got %+v", m)
	}
	r = plan(t, oneModel, "rate=1", "slo=tpot.p99<10ms")
	if m := r.Models[0]; r.Met || m.Pools != nil || m.Limit == nil {
		t.Errorf("a step of 20 ms cannot give 10 ms a token, but got %+v", m)
	}
}

func TestATraceOfTwoModelsWithSeparatePools(t *testing.T) {
	rows := []string{"arrival_s,input_tokens,output_tokens,model"}
	for i := range 6000 {
		rows = append(rows, fmt.Sprintf("%g,100,50,%s", float64(i)/20, []string{"a", "a", "a", "b"}[i%4]))
	}
	path := filepath.Join(t.TempDir(), "log.csv")
	studytest.Must(t, os.WriteFile(path, []byte(strings.Join(rows, "\n")), 0o666))
	r := plan(t, `{slo: [ttft.p99<2s], cluster: {step_time: 20ms, engine: {max_num_seqs: 8}, pools: {
		a: {served_model_name: a}, p: {served_model_name: b, role: prefill}, d: {served_model_name: b, role: decode}}}}`, "trace="+path)
	wantMet(t, r)
	// The rates are 15 and 5 a second.
	if a, b := r.Models[0].FixedGPUs, r.Models[1].FixedGPUs; a != 2 || b != 2 {
		t.Errorf("the models get %d and %d GPUs", a, b)
	}
}

func TestTheAnswerDoesNotDependOnTheNumberOfCores(t *testing.T) {
	var texts []string
	for _, cores := range []int{1, 4} {
		before := runtime.GOMAXPROCS(cores)
		text, err := json.Marshal(plan(t, twoModels, "duration=15m"))
		runtime.GOMAXPROCS(before)
		studytest.Must(t, err)
		texts = append(texts, string(text))
	}
	if texts[0] != texts[1] {
		t.Errorf("got\n%s\nand\n%s", texts[0], texts[1])
	}
}

func TestAnInterruptedPlanKeepsWhatWasSized(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	answer, err := request(t, twoModels, "duration=10m").Run(ctx, study.Env{Target: study.Simulator, OnProgress: func(p study.Progress) {
		if strings.HasPrefix(p.Text, "2 of 2") {
			cancel()
		}
	}})
	r, _ := answer.(*dayplan.Result)
	if !errors.Is(err, context.Canceled) || r == nil || !r.Interrupted || r.Met || r.Models[1].Pools == nil {
		t.Errorf("got %v and %+v", err, r)
	}
}
