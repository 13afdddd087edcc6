package main

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study/validate"
)

// A fullServer is one of ML.ENERGY's servers, which was kept at a steady batch.
type fullServer struct {
	work  *latency.Work
	batch latency.Batch
	// promptsAStep is how many prompts the mean step also computes, and withPrompt the mean of the steps that have any.
	promptsAStep float64
	withPrompt   latency.Batch
	// chat says that it had chat prompts and at most 256 requests. Beyond that even its median step has a prompt in it.
	chat bool
	// What was measured: the median step, the tokens a second, and the draw of one GPU.
	stepS, tokensPerS, watts float64
}

func (s *fullServer) Traits() []profile.Traits { return []profile.Traits{s.work.Machine.Traits()} }

func (s *fullServer) Errors(terms []profile.Terms) fit.Means {
	model := s.work.Timed(&terms[0])
	return fit.Means{fit.TPOT: math.Log(model.Seconds(&s.batch) / s.stepS)}
}

// meanBatch is the mean step's work, prompts included.
func (s *fullServer) meanBatch() *latency.Batch {
	b := s.batch
	b.PrefillTokens = int(s.promptsAStep * assumedPrompt)
	return &b
}

// A powerReading is the draw of a full server, given the work that it was measured to do.
type powerReading struct{ *fullServer }

func (p powerReading) Errors(terms []profile.Terms) fit.Means {
	return fit.Means{fit.TPOT: math.Log(p.work.Watts(&terms[0], p.meanBatch(), float64(p.batch.Decodes)/p.tokensPerS) / p.watts)}
}

// joulesError is the log error in joules a token when both the step and the draw are predicted.
func (s *fullServer) joulesError(t *profile.Terms) float64 {
	model := s.work.Timed(t)
	seconds := model.Seconds(&s.batch)
	// Replies end at random, so the steps that have prompts are a Poisson share.
	seconds -= math.Expm1(-s.promptsAStep) * (model.Seconds(&s.withPrompt) - seconds)
	return math.Log(s.work.Watts(t, s.meanBatch(), seconds) * seconds / float64(s.batch.Decodes) / (s.watts / s.tokensPerS))
}

// assumedPrompt stands for the full servers' prompts, which were not published.
const assumedPrompt = 400

// readFullServers reads decode_batches.csv.
func readFullServers(dir string) (samples []sample, failures error) {
	const version = "0.11.1"
	err := eachRow(filepath.Join(dir, "decode_batches.csv"), "model", func(r row) {
		if r.text("config") == "" {
			return
		}
		point := &validate.Point{ID: fmt.Sprint("decode-batches-", r.table.Line()), Source: fullServers, Setup: validate.Setup{
			Engine: "vllm", Version: version, Model: filepath.Join(dir, "models", r.text("config")), GPU: r.text("gpu"), WeightDtype: r.text("weight_dtype"),
			Async: new(true),
			Pools: []validate.Pool{{
				Replicas: 1, TP: r.count("num_gpus"), PP: 1, DP: 1, EP: r.count("ep"), MaxSeqs: 256, MemoryShare: 1, Backend: fullServerBackend(r),
			}},
		}}
		replicas, err := resolve(point)
		if err != nil {
			failures = errors.Join(failures, err)
			return
		}
		mean, spread := r.number("output_mean"), r.number("output_stdev")
		decodes, context := int(math.Round(r.number("avg_batch"))), assumedPrompt+int((mean*mean+spread*spread)/(2*mean))
		server := &fullServer{
			work:  replicas[0].Machine.Work(),
			batch: latency.Batch{Decodes: decodes, DecodeContext: decodes * context, DecodeWindowed: decodes * min(context, replicas[0].Window)},
			chat:  r.text("task") == "lm-arena-chat" && r.count("max_num_seqs") <= 256,
			stepS: r.number("gap_p50_ms") / 1000, tokensPerS: r.number("output_tok_s"), watts: r.number("power_w") / r.number("num_gpus"),
			promptsAStep: float64(decodes) / mean,
		}
		server.withPrompt = server.batch
		prompts := server.promptsAStep / -math.Expm1(-server.promptsAStep)
		for left := int(prompts * assumedPrompt); left > 0; left -= assumedPrompt {
			server.withPrompt.AddPrefill(0, min(left, assumedPrompt), replicas[0].Window)
		}
		samples = append(samples, newSample(point, replicas, server))
	})
	return samples, errors.Join(err, failures)
}

// fullServerBackend names the expert kernels of ML.ENERGY's launch files, which its table has no column for.
// They choose FlashInfer's for DeepSeek, and leave the others at vLLM's default.
func fullServerBackend(r row) string {
	switch {
	case strings.HasPrefix(r.text("model"), "deepseek-ai/"):
		return "flashinfer_trtllm"
	case r.text("weight_dtype") == "fp8":
		return "deep_gemm"
	case r.text("weight_dtype") == "bf16":
		return "triton"
	}
	return ""
}

// fullServers is the source of the samples that come from decode_batches.csv.
const fullServers = "ml-energy"

// fitPower fits the terms of a GPU's draw, and leaves the others as they are.
func fitPower(start *profile.Profile, samples []sample) (*profile.Profile, error) {
	problem := fit.Problem{Start: start, Parameters: parameters(powerDesign), Noise: fit.Means{fit.TPOT: 0.08}}
	samples = slices.DeleteFunc(slices.Clone(samples), func(s sample) bool { return s.Source != fullServers })
	for _, own := range partition(samples, campaign) {
		group := fit.Group{Weight: worth(len(own))}
		for _, s := range own {
			group.Observations = append(group.Observations, powerReading{s.observation.(*fullServer)})
		}
		problem.Groups = append(problem.Groups, group)
	}
	solution, err := fit.Solve(problem)
	if err != nil {
		return nil, err
	}
	return solution.Profile, nil
}
