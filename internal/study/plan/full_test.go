package plan

import (
	"context"
	"errors"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/internal/study/studytest"
)

// everyFleet lists each design with each mix of counts that fits in the plan's GPUs, with no bound and no estimate.
func everyFleet(candidates []*design.Candidate, maxGPUs int) (fleets []design.Fleet) {
	var pools []design.Pool
	for _, c := range candidates {
		for n := 1; n*c.Replica.GPUs <= maxGPUs; n++ {
			pools = append(pools, design.Pool{Candidate: c, Replicas: n})
		}
	}
	for _, first := range pools {
		if first.Role == poolrole.Both {
			fleets = append(fleets, design.Fleet{first})
		}
		for _, second := range pools {
			if first.Role == poolrole.Prefill && second.Role == poolrole.Decode && first.Precedes(second.Candidate) && first.GPUs()+second.GPUs() <= maxGPUs {
				fleets = append(fleets, design.Fleet{first, second})
			}
		}
	}
	return fleets
}

func TestAFullSearchOfASmallSpaceEqualsTryingEverything(t *testing.T) {
	techniques := map[string]bool{}
	for name, yaml := range map[string]string{
		"long prompts and a tight gap": "{model: llama-3.1-8b, rate: 8, input: 6000, output: 30, duration: 30s, slo: [ttft.p90<2s, itl.p99<12ms], cluster: {gpu: h100}}",
		"experts":                      "{model: qwen3-30b-a3b, rate: 30, input: 1500, output: 30, duration: 12s, slo: [ttft.p90<1s, tpot.p90<25ms], cluster: {gpu: h100, engine: sglang}}",
		"shared text":                  "{model: llama-3.1-8b, rate: 4, turns: 4, think: 1s, input: 4000, next_input: 200, output: 20, duration: 30s, slo: [ttft.p50<150ms], cluster: {gpu: a100}}",
		"a closed loop":                "{model: llama-3.1-8b, concurrency: 24, input: 3000, output: 40, requests: 300, slo: [e2e.p90<1.2s], cluster: {gpu: h100, engine: trtllm}}",
	} {
		t.Run(name, func(t *testing.T) {
			const maxGPUs = 4
			p, err := New(studytest.Parse(t, yaml), study.Simulator, Options{Search: Full, Seeds: 2, MaxGPUs: maxGPUs})
			studytest.Must(t, err)
			studytest.Must(t, p.Run(t.Context(), study.Shard{}))
			r, err := p.Answer(t.Context())
			studytest.Must(t, err)

			fs, err := p.searches[0].newFullSearch(t.Context())
			studytest.Must(t, err)
			fleets := everyFleet(fs.known.all, maxGPUs)
			slices.SortStableFunc(fleets, func(a, b design.Fleet) int { return a.GPUs() - b.GPUs() })
			first := slices.IndexFunc(fleets, func(f design.Fleet) bool {
				failure, err := fs.checkFully(t.Context(), f)
				studytest.Must(t, err)
				return failure == nil
			})
			if first < 0 || fleets[first].GPUs() < 2 || len(r.Fleets) == 0 {
				t.Fatalf("of %d fleets, number %d is the first that passes, and the search found %d; the case must need several GPUs", len(fleets), first, len(r.Fleets))
			}
			got := r.Fleets[0]
			t.Logf("%d GPUs with %s, after %d of %d fleets", got.GPUs, got.Technique, first, len(fleets))
			if got.GPUs != fleets[first].GPUs() {
				t.Errorf("got %+v, but %s passes", got.Design, fleetTitle(fleets[first]))
			}
			techniques[got.Technique] = true
		})
	}
	if !techniques["separate_pools"] || !techniques["simple"] {
		t.Errorf("the answers use only %v, so the cases no longer cover the search", techniques)
	}
}

// The first designs that are tried for this traffic fail by far, and a simple fleet needs a fifth more GPUs than the best.
func TestLongSessionsGetEnoughEffortToBeatASimpleFleet(t *testing.T) {
	if os.Getenv("LOADLINE_SLOW") == "" {
		t.Skip("it runs under LOADLINE_SLOW")
	}
	const yaml = `{include: [coding-agent], model: deepseek-r1, rate: 300, arrival: {counts: requests}, slo: [ttft.p90<2s, tpot.p90<50ms],
		cluster: {gpu: b200, router: weighted, kv_dtype: fp8, engine: {speculative: {tokens: 2, acceptance: 0.7, draft_cost: 0.03}}}}`
	r := answer(t, studytest.Parse(t, yaml), Options{Search: Full})
	if f := r.Fleets[0]; f.Technique == "simple" {
		t.Errorf("got %d GPUs: %+v", f.GPUs, f.Design)
	}
}

const agents = "{model: llama-3.1-8b, rate: 6, turns: 3, think: 1s, prefix: 2000, input: 1000, output: 100, duration: 3m, slo: [ttft.p90<500ms], cluster: {gpu: a100}}"

func TestTheTokensPricesAddUpToTheFleets(t *testing.T) {
	r := answer(t, studytest.Parse(t, agents), Options{Seeds: 1, APIPrice: "input=2,cached=0.2,output=8"})
	f := r.Fleets[0]
	prices, traffic := f.Money.USDPerMillion, f.Money.TokensPerHour
	if total := traffic.USDPerHour(prices); math.Abs(total/f.USDPerHour-1) > 0.001 || math.Abs(f.Money.USDPerMonth/f.USDPerHour-730) > 0.001 {
		t.Errorf("the tokens cost $%g an hour and $%g a month, and the fleet $%g an hour", total, f.Money.USDPerMonth, f.USDPerHour)
	}
	if !(0 < prices.Cached && prices.Cached < prices.Input/4 && prices.Input < prices.Output) {
		t.Errorf("got %+v", prices)
	}
	// Each of 6 sessions a second has 3 replies of 100 tokens.
	if want := 6 * 3 * 100 * 3600.0; math.Abs(traffic.Output/want-1) > 0.08 {
		t.Errorf("got %g output tokens an hour, want about %g", traffic.Output, want)
	}
	apiPerHour := (2*traffic.Input + 0.2*traffic.Cached + 8*traffic.Output) / 1e6
	if b := r.BreakEven; math.Abs(b.Load/6*apiPerHour/f.USDPerHour-1) > 0.001 || !b.Reached {
		t.Errorf("got %+v for an API at $%g an hour", b, apiPerHour)
	}
}

// tryWith runs a scenario with a fleet's settings.
func tryWith(t *testing.T, yaml string, settings []string) *study.Trial {
	t.Helper()
	s := studytest.Parse(t, yaml)
	for _, setting := range settings {
		path, value, _ := strings.Cut(setting, "=")
		studytest.Must(t, s.Set(path, value))
	}
	trial, err := study.TryAsIs(t.Context(), study.Simulator, s)
	studytest.Must(t, err)
	return trial
}

func TestAStoppedSearchAnswersWithTheBestSoFar(t *testing.T) {
	for _, search := range []string{Simple, Full} {
		ctx, stop := context.WithCancel(t.Context())
		var last string
		env := study.Env{Target: study.Simulator, OnProgress: func(p study.Progress) {
			if p.SoFar != nil {
				last = p.Text
				stop()
			}
		}}
		a, err := Request{Scenario: studytest.Parse(t, agents), Options: Options{Search: search}}.Run(ctx, env)
		stop()
		r, _ := a.(*Result)
		if !errors.Is(err, context.Canceled) || r == nil || !r.Interrupted || len(r.Fleets) == 0 || !strings.Contains(last, "best so far") {
			t.Fatalf("%s: got %+v and %v, after %q", search, r, err, last)
		}
		// Its settings give a fleet that passes.
		trial := tryWith(t, agents, r.Fleets[0].Set)
		if !trial.Passed() || int(math.Round(trial.Summary.Cluster.Cost.MeanGPUs)) != r.Fleets[0].GPUs {
			t.Errorf("%s: %q gives %+v", search, r.Fleets[0].Set, trial)
		}
	}
}
