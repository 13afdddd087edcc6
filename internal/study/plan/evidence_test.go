package plan

import (
	"slices"
	"testing"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/result"
)

// SGLang's DeepEP kernels were measured on GB200. On B200 its runs gathered every token instead, which none did on MI355X.
func TestExpertTrafficIsPartOfTheEvidence(t *testing.T) {
	for pool, want := range map[string]result.TrustLevel{
		"gpu: gb200": result.Measured, "gpu: b200": result.Near, "gpu: b200, expert_traffic: all_gather": result.Measured,
		"gpu: mi355x, expert_traffic: all_gather": result.Extrapolated,
	} {
		s := studytest.Parse(t, "{model: deepseek-r1, cluster: {role: prefill, engine: sglang, dp: 8, expert_parallel: true, "+pool+"}}")
		r, err := latency.Resolve(s, study.OnlyPool(s))
		studytest.Must(t, err)
		if r.Trust.Level != want {
			t.Errorf("%s: got %s, want %s: %s", pool, r.Trust.Level, want, r.Trust.Basis)
		}
	}
}

func TestTheSaferFleetHasTheFirmestEvidenceAtHand(t *testing.T) {
	const far, near, measured = result.Extrapolated, result.Near, result.Measured
	for _, c := range []struct {
		levels []result.TrustLevel // of the fleets, from the cheapest
		want   int                 // 0 stands for none
	}{
		{[]result.TrustLevel{far, near, measured, measured}, 2},
		{[]result.TrustLevel{far, far, near, result.Assumed}, 2},
		{[]result.TrustLevel{near, near, far}, 0},
		{[]result.TrustLevel{measured, result.Calibrated}, 0},
		{[]result.TrustLevel{result.Assumed, measured}, 0},
	} {
		var fleets []Fleet
		for i, level := range c.levels {
			fleets = append(fleets, Fleet{GPUs: i, USDPerHour: float64(i), Trust: &result.Trust{Level: level}})
		}
		if got := saferAmong(fleets); (got == nil) != (c.want == 0) || got != nil && got.GPUs != c.want {
			t.Errorf("%v: got %+v, want number %d", c.levels, got, c.want)
		}
	}
}

func TestOfTwoEqualFleetsTheMeasuredOneWins(t *testing.T) {
	fleet := func(usd float64, level result.TrustLevel) searchResult {
		return searchResult{Fleet: &Fleet{USDPerHour: usd, Technique: "simple", Trust: &result.Trust{Level: level}}}
	}
	results := []searchResult{fleet(2, result.Near), fleet(2, result.Measured), fleet(1, result.Extrapolated)}
	if got, want := rank(results), []int{2, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestOfTwoEqualEnginesTheBetterMeasuredOneWins(t *testing.T) {
	fleet := func(engine string, headroom float64, level result.TrustLevel) searchResult {
		return searchResult{Fleet: &Fleet{USDPerHour: 24, Engine: engine, Headroom: headroom, Trust: &result.Trust{Level: level}}}
	}
	results := []searchResult{fleet("trtllm", 0.11, result.Extrapolated), fleet("vllm", 0.04, result.Near)}
	if got, want := rank(results), []int{1, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAnUnmeasuredAnswerComesWithASaferFleetAndAWiderRange(t *testing.T) {
	const yaml = `{model: deepseek-r1, rate: 24, duration: 30s, input: 8000, output: 100, slo: [ttft.mean<4s, tpot.mean<20ms],
		cluster: {gpu: b200, kv_dtype: fp8, engine: sglang}}`
	r := answer(t, studytest.Parse(t, yaml), Options{Search: Full, Seeds: 1})
	f, safer := &r.Fleets[0], r.Safer
	if !f.Unmeasured() || len(f.Design) != 2 {
		t.Fatalf("the case needs an answer of two pools that was not measured, and got %+v, which is %s", f.Design, f.Trust.Level)
	}
	if safer == nil || safer.Trust.Level != result.Measured || !r.Notices.Has("not-measured") {
		t.Fatalf("got the safer fleet %+v, and the warnings %q", safer, r.Warnings)
	}
	if trial := tryWith(t, yaml, safer.Set); !trial.Passed() || trial.Summary.Trust.Level != result.Measured {
		t.Errorf("%q gives %+v", safer.Set, trial.Summary.Trust)
	}

	// At the slow end each pool's steps take as long as its own range says, and the fleet that is stated is larger.
	s := f.Sensitivity
	if s.PrefillStepRange.High <= s.StepRange.High || s.GPUsIfSlower <= f.GPUs {
		t.Errorf("got %+v for %d GPUs", s, f.GPUs)
	}
	planned, err := r.Scenario()
	studytest.Must(t, err)
	var factors []float64
	watch := func(replica *latency.Replica) {
		plain, err := latency.Resolve(planned, planned.Cluster.Pools[replica.Machine.Role])
		studytest.Must(t, err)
		batch := latency.Batch{Prefills: 1, PrefillTokens: 1000}
		factors = append(factors, sigfig.Round(replica.Step.Cost(&batch).Seconds()/plain.Step.Cost(&batch).Seconds(), 3))
	}
	_, err = study.TryAsIs(t.Context(), study.Simulator.SlowedBy(study.Slowdown{Prefill: 1.5, Others: 1.2}).Adjusted(watch), planned)
	studytest.Must(t, err)
	if want := []float64{1.2, 1.5}; !slices.Equal(factors, want) {
		t.Errorf("the decode and prefill steps took %v times as long, want %v", factors, want)
	}
}
