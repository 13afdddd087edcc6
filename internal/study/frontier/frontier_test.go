package frontier

import (
	"math"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/studytest"
)

func TestEachPointHoldsInAPlainRun(t *testing.T) {
	const yaml = "{model: qwen3-30b-a3b, input: 400..600, output: 40..60, slo: [ttft.mean<1s], cluster: {gpu: h100, engine: {max_num_seqs: 32}}}"
	answer, err := Request{Scenario: studytest.Parse(t, yaml), Engines: "vllm,sglang", MaxGPUs: 2}.Run(t.Context(), study.Env{Target: study.Simulator})
	studytest.Must(t, err)
	curves := answer.(*Result).Curves()
	if len(curves) != 2 {
		t.Fatalf("got %d curves", len(curves))
	}
	for _, points := range curves {
		if len(points) < 5 || points[0].TokensPerSPerGPU < 5*points[len(points)-1].TokensPerSPerGPU {
			t.Fatalf("%v has %d points, which span too little", points[0].Curve, len(points))
		}
		for i, p := range points {
			if i > 0 && (p.TokensPerSPerUser < points[i-1].TokensPerSPerUser || p.TokensPerSPerGPU >= points[i-1].TokensPerSPerGPU) {
				t.Errorf("%v: point %d is not on the frontier", p.Curve, i)
			}
			s := studytest.Parse(t, yaml)
			for _, setting := range p.Set {
				path, value, _ := strings.Cut(setting, "=")
				studytest.Must(t, s.Set(path, value))
			}
			s.Seed, s.Requests = 9, max(500, 50*p.Concurrency)
			trial, err := study.TryAsIs(t.Context(), study.Simulator, s)
			studytest.Must(t, err)
			perGPU, perUser := trial.Summary.Throughput.OutputTokensPerS/trial.Summary.Cluster.Cost.MeanGPUs, 1e3/trial.Summary.TPOT.Mean
			if math.Abs(perGPU/p.TokensPerSPerGPU-1) > 0.05 || math.Abs(perUser/p.TokensPerSPerUser-1) > 0.05 || !trial.Passed() {
				t.Errorf("%q gives %.4g and %.4g, not %g and %g", p.Set, perGPU, perUser, p.TokensPerSPerGPU, p.TokensPerSPerUser)
			}
		}
	}
}

func TestTheFastestPointIsALoneSession(t *testing.T) {
	const yaml = "{model: llama-3.1-8b, input: 512, output: 20, slo: [ttft.p99<1s], cluster: {gpu: h100, engine: {max_num_seqs: 8}}}"
	answer, err := Request{Scenario: studytest.Parse(t, yaml), MaxGPUs: 1}.Run(t.Context(), study.Env{Target: study.Simulator})
	studytest.Must(t, err)
	r := answer.(*Result)
	if fastest := r.Points[len(r.Points)-1]; fastest.Concurrency != 1 || len(r.Warnings) > 0 {
		t.Errorf("the fastest point has %d sessions, and the warnings are %q", fastest.Concurrency, r.Warnings)
	}
}
