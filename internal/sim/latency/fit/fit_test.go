package fit_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/scenario"
)

func simulation(workload string) fit.Simulation {
	return func(ctx context.Context, adjust latency.Adjust) (fit.Means, error) {
		s, err := scenario.Parse("test.yaml", []byte("{model: llama-3.1-8b, requests: 200, "+workload+"}"))
		if err != nil {
			return fit.Means{}, err
		}
		summary, err := runner.Run(ctx, s, runner.Options{Adjust: adjust})
		if err != nil {
			return fit.Means{}, err
		}
		return fit.Means{fit.TTFT: summary.TTFT.Mean, fit.TPOT: summary.TPOT.Mean, fit.E2E: summary.E2E.Mean}, nil
	}
}

func measure(t *testing.T, p *profile.Profile, workload string) fit.Means {
	t.Helper()
	means, err := simulation(workload)(t.Context(), func(r *latency.Replica) { r.UseProfile(p) })
	if err != nil {
		t.Fatal(err)
	}
	return means
}

// refit fits closed loops on a server with hidden terms, anchoring them at the best terms so far.
func refit(t *testing.T, start, best, hidden *profile.Profile) *fit.Solution {
	group := fit.Group{Weight: 100}
	for _, input := range []int{100, 1000, 4000} {
		for _, clients := range []int{1, 8, 32} {
			workload := fmt.Sprintf("concurrency: %d, input: %d..%d, output: 50..350", clients, input, 2*input)
			anchor, err := fit.NewAnchor(t.Context(), simulation(workload), measure(t, hidden, workload), best)
			if err != nil {
				t.Fatal(err)
			}
			group.Observations = append(group.Observations, anchor)
		}
	}
	problem := fit.Problem{Start: start, Groups: []fit.Group{group}, Noise: fit.Means{fit.TTFT: 0.05, fit.TPOT: 0.02}}
	for term := range profile.NumTerms {
		problem.Parameters = append(problem.Parameters, fit.Parameter{Term: term, Spread: 1})
	}
	solution, err := fit.Solve(problem)
	if err != nil {
		t.Fatal(err)
	}
	return solution
}

func TestFitRecoversHiddenTerms(t *testing.T) {
	start := &profile.Profile{Terms: profile.Priors()}
	hidden := *start
	for term, factor := range map[profile.Term]float64{
		profile.MatmulEfficiency: 0.3, profile.LayerUs: 2, profile.KVReadEfficiency: 0.3, profile.FrontEndUs: 3,
	} {
		hidden.Terms[term] = term.Scale(hidden.Terms[term], factor)
	}

	solution := refit(t, start, start, &hidden)
	solution = refit(t, start, solution.Profile, &hidden)

	const unseen = "rate: 6, input: 500..3000, output: 300"
	want, before, after := measure(t, &hidden, unseen), measure(t, start, unseen), measure(t, solution.Profile, unseen)
	for mean := range want {
		if math.Abs(after[mean]/want[mean]-1) > 0.03 || math.Abs(before[mean]/want[mean]-1) < 0.15 {
			t.Errorf("an unseen workload has means %.1f; predicted %.1f before the fit and %.1f after", want, before, after)
		}
	}
	if fixed, free := solution.Uncertainty[profile.FrontEndUs], solution.Uncertainty[profile.ExpertSkew]; fixed > 0.2 || free < 0.999 || solution.Factors[profile.ExpertSkew] != 1 {
		t.Errorf("doubt is %.2f in the front end, and %.2f in a term that a dense model never uses", fixed, free)
	}
}

// A layerTiming says that a dense layer's fixed time is so many times its prior.
type layerTiming float64

func (layerTiming) Traits() []profile.Traits { return []profile.Traits{{"vllm"}} }

func (l layerTiming) Errors(terms []profile.Terms) fit.Means {
	return fit.Means{fit.TPOT: math.Log(terms[0][profile.LayerUs] / profile.Specs[profile.LayerUs].Prior / float64(l))}
}

func TestAQuirkSharesAGroupsErrorWithTheTerms(t *testing.T) {
	// With equal spreads, the factor and the quirk each take half of the log of 1.44.
	for quirk, want := range map[float64]float64{0: 1.44, 0.5: 1.2} {
		solution, err := fit.Solve(fit.Problem{
			Start: &profile.Profile{Terms: profile.Priors()}, Noise: fit.Means{fit.TPOT: 0.05},
			Parameters: []fit.Parameter{{Term: profile.LayerUs, With: []profile.Term{profile.QuantizeUs}, When: "vllm", Spread: 0.5}},
			Groups:     []fit.Group{{Observations: []fit.Observation{layerTiming(1.44)}, Weight: 100, Quirk: fit.Means{fit.TPOT: quirk}}},
		})
		if err != nil {
			t.Fatal(err)
		}
		terms := solution.Profile.TermsFor(profile.Traits{"vllm"})
		for _, term := range []profile.Term{profile.LayerUs, profile.QuantizeUs} {
			if got := terms[term] / profile.Specs[term].Prior; math.Abs(got/want-1) > 0.01 {
				t.Errorf("with a quirk of %g, %v is %.3f times its prior, want %g", quirk, term, got, want)
			}
		}
	}
}
