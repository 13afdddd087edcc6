package study_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/scenario"
)

func TestEachReturnsTheLowestErrorOnAnyNumberOfWorkers(t *testing.T) {
	for _, workers := range []int{1, 2, 16} {
		err := study.Each(t.Context(), 1000, workers, func(i int) error {
			if i == 40 {
				time.Sleep(10 * time.Millisecond) // so that later ones fail first
			}
			if i >= 40 {
				return fmt.Errorf("%d", i)
			}
			return nil
		})
		if err == nil || err.Error() != "40" {
			t.Errorf("%d workers: got %v", workers, err)
		}
	}
}

func TestIntervalsHoldTheTruth95TimesIn100(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const rounds = 2000
	means, changes := 0, 0
	for range rounds {
		var samples, baseline, changed []float64
		for range 3 {
			luck := math.Exp(random.NormFloat64()) // what a seed does to both
			samples = append(samples, 10+random.NormFloat64())
			baseline, changed = append(baseline, luck), append(changed, 1.2*luck*math.Exp(0.01*random.NormFloat64()))
		}
		if !study.Estimate(samples).Excludes(10) {
			means++
		}
		if change, _ := study.PairedChange(changed, baseline); !change.Excludes(0.2) && change.Excludes(0) {
			changes++
		}
	}
	for _, hits := range []int{means, changes} {
		if share := float64(hits) / rounds; share < 0.935 || share > 0.965 {
			t.Errorf("the intervals held the truth in %.3f of the rounds", share)
		}
	}
}

func TestAxes(t *testing.T) {
	for text, want := range map[string]string{
		"rate=10..30:10,45":                       "10 20 30 45",
		"rate=0.1..0.3:0.1":                       "0.1 0.2 0.3",
		"replicas=1..3":                           "1 2 3",
		"max-num-seqs=16..100:x2":                 "16 32 64",
		"step-time=10ms..30ms:10":                 "10ms 20ms 30ms",
		"input=100..900,512":                      "100..900 512",
		"tp+replicas=2+8,4+4":                     "2+8 4+4",
		"layout=colocated,pd":                     "colocated 1p2d 2p1d",
		"arrival=poisson,{process: gamma, cv: 2}": "poisson {process: gamma, cv: 2}",

		"rate":                 "error: write an option and its values",
		"rate=1,1":             "error: listed twice",
		"rate=1,,2":            "error: is empty",
		"rate=9..1:1":          "error: does not rise",
		"rate=0..9:x2":         "error: does not rise",
		"step-time=5ms..1s:1s": "error: mixes units",
		"replica=1,2":          "error: did you mean",
		"replicas=many":        "error: --vary replicas",
		"tp+replicas=2":        "error: needs 2 parts",
		"layout=3p":            "error: not a layout",
	} {
		axes, err := study.ParseAxes(scenario.New(), []string{text}, study.Splits(3))
		if part, fails := strings.CutPrefix(want, "error: "); fails || err != nil {
			if !fails || !badinput.Is(err) || !strings.Contains(err.Error(), part) {
				t.Errorf("%s: got %v, want %s", text, err, want)
			}
			continue
		}
		var labels []string
		for _, v := range axes[0].Values {
			labels = append(labels, string(v.Label))
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func FuzzAxis(f *testing.F) {
	for _, seed := range []string{"rate=10..30:10,45", "tp+replicas=2+8", "layout=pd,1p1d", "input={dist: normal, mean: 5}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		axes, err := study.ParseAxes(scenario.New(), []string{text}, study.Splits(2))
		if err != nil {
			return
		}
		if last := axes.Points() - 1; !axes.WellFormed() || len(axes.Labels(last)) != 1 {
			t.Errorf("%q gave %+v", text, axes)
		}
	})
}

func TestALoadKeepsItsClientsInProportion(t *testing.T) {
	load, err := study.LoadOf(studytest.Parse(t, `
clients:
  a: {rate: 6, windows: [{to: 1m, rate: 12}]}
  b: {users: 4, user_rate: 0.5}
  c: {concurrency: 3}`), "")
	studytest.Must(t, err)
	c := load.At(16).Clients
	if load.Level != 8 || c["a"].Rate != 12 || c["a"].Windows[0].Rate != 24 || c["b"].UserRate != 1 || c["c"].Concurrency != 3 || fmt.Sprint(load.Fixed) != "[c]" {
		t.Errorf("level %g, fixed %v, and at twice that:\n%s", load.Level, load.Fixed, load.At(16).YAML())
	}
}

// With no cap on the batch nothing ever queues, and an overload shows only in steps that keep slowing.
func TestATrialSeesAnOverloadThatNeverQueues(t *testing.T) {
	s := studytest.Parse(t, `
model: llama-3.1-8b
input: 16
output: 64
cluster:
  timing: roofline
  gpu_spec: {bf16_tflops: 20}
  engine: {max_num_seqs: 16384, max_num_batched_tokens: 65536, kv_blocks: 1000000}`)
	load, err := study.LoadOf(s, "")
	studytest.Must(t, err)
	saturated := load.At(1000)
	saturated.Requests = 2000
	summary, err := study.Simulator.Run(t.Context(), saturated, runner.Options{})
	studytest.Must(t, err)
	for share, growing := range map[float64]bool{0.85: false, 1.04: true} {
		rate := share * summary.Throughput.RequestsPerS
		trial, err := load.Try(t.Context(), study.Simulator, load.At(rate), rate, study.Length{Sessions: 10_000, MaxSessions: 1e5, Seconds: 120, Extensions: 2})
		studytest.Must(t, err)
		if trial.Growing != growing || trial.Summary.WaitMs["slot"] > 0 {
			t.Errorf("at %.2f of saturation: growing is %t, after %v with waits %v", share, trial.Growing, trial.Scenario.Duration, trial.Summary.WaitMs)
		}
	}
}

func TestALimitNamesTheFailureThatMadeASessionsLaterRequestsFail(t *testing.T) {
	s := studytest.Parse(t, "{rate: 1, sessions: 20, turns: 10, input: 100, output: 100, cluster: {step_time: 1ms, engine: {max_model_len: 500}}}")
	trial, err := study.TryAsIs(t.Context(), study.Simulator, s)
	studytest.Must(t, err)
	if limit := trial.Limit(); limit.Reason != engine.TooLong || limit.Errors != 0.8 {
		t.Errorf("got %+v, want 8 of each session's 10 requests to fail for their length", limit)
	}
}
