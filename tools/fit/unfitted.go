package main

import (
	"context"
	"fmt"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// simulateText runs a scenario with a profile.
func simulateText(ctx context.Context, p *profile.Profile, text string) (*result.Summary, error) {
	s, err := scenario.Parse("scenario.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return runner.Run(ctx, s, runner.Options{Adjust: func(r *latency.Replica) { r.UseProfile(p) }})
}

// LMSYS measured each side of its deployment with the other side's resources unlimited.
// A pool with tiny fixed steps stands for that side here.
const (
	lmsysPool    = "gpu: h100, expert_parallel: true, redundant_experts: 32, dual_batch_overlap: true"
	lmsysPrefill = `
{model: deepseek-v3, concurrency: 4096, requests: 4096, input: 2000, output: 1, cluster: {` + lmsysPool + `, dp: 32,
  engine: {kind: sglang, version: 0.4.6, max_num_batched_tokens: 16384, api_servers: 32, enable_prefix_caching: false, sglang: {mem_fraction_static: 0.85}}}}`
	lmsysDecode = `
{model: deepseek-v3, concurrency: 18432, requests: 18432, input: 2000, output: 100, cluster: {transfer: {link: transfer}, pools: {
  prefill: {role: prefill, replicas: 8, gpu: h200, tp: 8, step_time: 10us, engine: {kv_blocks: 1000000}},
  decode: {role: decode, ` + lmsysPool + `, dp: 72,
    engine: {kind: sglang, version: 0.4.6, max_num_seqs: 256, kv_blocks: 9000, block_size: 64, api_servers: 72, enable_prefix_caching: false}}}}}`
)

// lmsysTable sets LMSYS's DeepSeek-V3 on 96 H100s beside its simulation.
func lmsysTable(ctx context.Context, p *profile.Profile) (table, error) {
	prefill, err := simulateText(ctx, p, lmsysPrefill)
	if err != nil {
		return nil, err
	}
	s, err := scenario.Parse("scenario.yaml", []byte(lmsysDecode))
	if err != nil {
		return nil, err
	}
	decode, err := runner.Run(ctx, s, runner.Options{Adjust: func(r *latency.Replica) {
		if r.Machine.Role == poolrole.Decode {
			r.UseProfile(p)
		}
	}})
	if err != nil {
		return nil, err
	}
	t := table{{"Side", "Real tokens/s a node", "Simulated", "Error"}}
	add := func(side string, real, simulated float64) {
		t.add(side, fmt.Sprintf("%.0f", real), fmt.Sprintf("%.0f", simulated), signedError(simulated, real))
	}
	add("Prefill on 4 nodes, input tokens", 52300, float64(prefill.Tokens.Input)/prefill.DurationS/4)
	add("Decode on 9 nodes, output tokens", 22300, 18432/(decode.ITL.P50/1000)/9)
	return t, nil
}

func signedError(predicted, measured float64) string {
	return fmt.Sprintf("%+.0f%%", 100*(predicted/measured-1))
}
