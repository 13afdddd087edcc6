package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
)

// An offloadStage is a row of kv_offload.csv.
type offloadStage struct {
	engine                   string
	kvTokens, cpuGiB         int
	rate, e2eMs, totalTokens float64
}

func (s offloadStage) requests() int {
	const seconds = 60
	return int(s.rate * seconds)
}

// offloadScenario is llm-d's benchmark of a CPU tier. The stages run in order from cold caches, each draining before the next.
// The link to the host is not published, and is taken to be PCIe 5 to each of a replica's two GPUs.
const offloadScenario = `
model: qwen3-32b
rate: 1
trace: {file: %q, block_tokens: %d}
cluster:
  gpu: h100
  tp: 2
  replicas: 8
  engine: {kind: %s, block_size: 16, kv_blocks: %d}
  tiers: {cpu: {size: %dGiB, bandwidth: 50GB/s}}
  router: {refresh: 50ms, score: {queue: 1, kv: 1, prefix: 1, sent_prefix: 1, cold_rotation: 1}, cache: {remember: %d}}
stages:
`

// tokensAGiB is how many tokens of Qwen3-32B's KV a GiB holds. The router's second prefix scorer remembers what the CPU tier can hold.
const tokensAGiB = 4096

// offloadHashTokens divides both a prefix and a question.
const offloadHashTokens = 128

// offloadPrompts lists the prompts as inference-perf sends them. It shuffles each group's questions once, and starts
// every stage from the top of that list. Drawing groups at random would repeat a prefix sooner, and so hit the cache more often.
func offloadPrompts(stages []offloadStage, seed uint64) (rows []byte) {
	const groups, questions, prefixTokens, questionTokens, outputTokens = 250, 5, 16000, 256, 256
	hashes := func(id, tokens int) string { return strings.Repeat(fmt.Sprint(",", id), tokens/offloadHashTokens) }
	order := rand.New(rand.NewPCG(seed, 1)).Perm(groups * questions)
	for _, stage := range stages {
		for i := range stage.requests() {
			prompt := order[i%len(order)]
			ids := hashes(prompt%groups, prefixTokens) + hashes(groups+prompt, questionTokens)
			rows = fmt.Appendf(rows, `{"input_length": %d, "output_length": %d, "hash_ids": [%s]}`+"\n", prefixTokens+questionTokens, outputTokens, ids[1:])
		}
	}
	return rows
}

func readOffloadStages(dir string) (stages []offloadStage, err error) {
	err = eachRow(filepath.Join(dir, "fleets", "kv_offload.csv"), "experiment", func(r row) {
		if r.text("config") == "Qwen--Qwen3-32B" {
			stages = append(stages, offloadStage{
				r.text("engine"), r.count("kv_tokens_per_replica"), r.count("cpu_gib_per_replica"),
				r.number("rate"), r.number("e2e_mean_ms"), r.number("total_tok_s"),
			})
		}
	})
	return stages, err
}

// offloadSeeds is how often each run is simulated. Where a router happens to put the prefixes changes a stage by a tenth.
const offloadSeeds = 5

// simulateOffload returns a summary of the stages for each seed.
func (s *study) simulateOffload(ctx context.Context, p *profile.Profile, run []offloadStage) (summaries []*result.Summary, err error) {
	prompts := filepath.Join(string(s.cache), "offload.jsonl")
	first := run[0]
	text := fmt.Sprintf(offloadScenario, prompts, offloadHashTokens, first.engine, first.kvTokens/16, first.cpuGiB, max(first.kvTokens, first.cpuGiB*tokensAGiB))
	for _, stage := range run {
		text += fmt.Sprintf("  - {name: at%g, rate: %[1]g, requests: %d}\n", stage.rate, stage.requests())
	}
	for seed := range uint64(offloadSeeds) {
		if err := os.WriteFile(prompts, offloadPrompts(run, seed+1), 0o600); err != nil {
			return nil, err
		}
		summary, err := simulateText(ctx, p, fmt.Sprintf("%sseed: %d\n", text, seed+1))
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, summary)
	}
	return summaries, nil
}

// offloadTable sets each stage beside the median of its simulations.
func (s *study) offloadTable(ctx context.Context, p *profile.Profile) (table, error) {
	stages, err := readOffloadStages(s.dir)
	if err != nil {
		return nil, err
	}
	t := table{{"Engine", "CPU tier", "Requests/s", "Real tokens/s", "Error", "Real mean E2E", "Error"}}
	for _, run := range partition(stages, func(s offloadStage) string { return fmt.Sprint(s.engine, s.cpuGiB) }) {
		summaries, err := s.simulateOffload(ctx, p, run)
		if err != nil {
			return nil, err
		}
		for _, stage := range run {
			var tokens, e2e []float64
			for _, summary := range summaries {
				f := summary.Stages[fmt.Sprint("at", stage.rate)]
				tokens = append(tokens, float64(f.Tokens.Input+f.Tokens.Output)/f.DurationS)
				e2e = append(e2e, f.E2E.Mean)
			}
			t.add(stage.engine, fmt.Sprintf("%d GiB", stage.cpuGiB), fmt.Sprint(stage.rate),
				fmt.Sprintf("%.0f", stage.totalTokens), signedError(median(tokens), stage.totalTokens),
				fmt.Sprintf("%.1f s", stage.e2eMs/1000), signedError(median(e2e), stage.e2eMs))
		}
	}
	return t, nil
}
