package main

import p "github.com/loadline/loadline/internal/sim/latency/profile"

// everyTimeTerm gives a wide spread to each term of time that has none. No run states its spare experts, so none bears on their effect.
func everyTimeTerm(spreads p.Terms) p.Terms {
	const wide = 0.6
	for t := range p.IdlePower {
		if spreads[t] == 0 && t != p.RebalancedShare && t != p.IdleExpertTokens {
			spreads[t] = wide
		}
	}
	return spreads
}

// runDesign is fitted to whole runs. It sets the level, and what no lone kernel shows.
var runDesign = design{
	// The kernel tables fix the rates on NVIDIA's GPUs. They overstate fixed times, since engines fuse and overlap kernels.
	{when: []string{""}, families: familySpreads{fixedTimes: 0.4, memoryPasses: 0.4, launchTimes: 0.3}, spreads: everyTimeTerm(p.Terms{
		p.MatmulEfficiency: 0.4, p.MatmulPicojoules: 0.3, p.WeightReadEfficiency: 0.25, p.KVReadEfficiency: 0.25, p.ExpertReadEfficiency: 0.25,
		p.ExpertSkew: 0.35, p.ExpertImbalance: 0.3, p.LatentPasses: 0.4, p.GatherPasses: 0.5, p.SamplerPasses: 0.35, p.HostRequestUs: 0.35,
		p.LayerUs: 0.4, p.ExpertLayerUs: 0.4, p.LatentLayerUs: 0.4, p.SharedExpertUs: 0.4, p.QuantizeUs: 0.5, p.NetworkHopUs: 1,
		p.NetworkReduceEfficiency: 1.2,
	})},
	// No kernel table covers AMD's GPUs.
	{when: []string{"amd"}, families: familySpreads{fixedTimes: 0.2, attentionRates: 0.8, memoryPasses: 0.3, launchTimes: 0.3}, spreads: p.Terms{
		p.MatmulEfficiency: 0.7, p.WeightReadEfficiency: 0.6, p.ExpertEfficiency: 0.4, p.ExpertReadEfficiency: 0.4, p.AttentionEfficiency: 0.5,
		p.KVReadEfficiency: 0.7, p.NarrowKVSpeedup: 0.7, p.LatentReadEfficiency: 0.4, p.LatentDecodeEfficiency: 0.5,
		p.LatentPrefillEfficiency: 0.5, p.LayerUs: 0.1, p.ExpertLayerUs: 0.2, p.LatentLayerUs: 0.25, p.AllReduceUs: 0.3, p.LinkEfficiency: 0.5,
		p.DispatchUs: 1, p.DispatchEfficiency: 0.7, p.LaunchUs: 0.3, p.ExpertLaunchUs: 0.3, p.MixerLaunchUs: 0.4, p.FrontEndUs: 0.5,
		p.FrontEndTokenUs: 0.5, p.ColdStartMs: 1,
	}},
	{when: []string{"ampere", "gddr", "hopper", "blackwell", "cdna3", "cdna4"}, families: familySpreads{fixedTimes: 0.12, launchTimes: 0.25}, spreads: p.Terms{
		p.MatmulEfficiency: 0.3, p.WeightReadEfficiency: 0.25, p.ExpertEfficiency: 0.25, p.ExpertReadEfficiency: 0.12,
		p.AttentionEfficiency: 0.3, p.KVReadEfficiency: 0.3, p.NarrowKVSpeedup: 0.7, p.LatentReadEfficiency: 0.3, p.LatentLayerUs: 0.3,
		p.MatmulRampTokens: 0.3, p.ActivationPasses: 0.2, p.LayerUs: 0.08, p.ExpertLayerUs: 0.12, p.LinkEfficiency: 0.4,
	}},
	{when: []string{"cdna3"}, families: familySpreads{fixedTimes: 0.22}},
	{when: []string{"ultra"}, families: familySpreads{attentionRates: 0.5, fixedTimes: 0.04}},
	{when: []string{"gb300"}, families: familySpreads{fixedTimes: 0.04, attentionRates: 0.3}, spreads: p.Terms{p.MatmulEfficiency: 0.2}},
	{when: []string{"pcie"}, spreads: p.Terms{p.AllReduceUs: 0.7, p.LinkEfficiency: 1.2}},
	{when: []string{"rack"}, families: familySpreads{fixedTimes: 0.08, attentionRates: 0.3, memoryPasses: 0.2, launchTimes: 0.2}, spreads: p.Terms{p.AllReduceUs: 0.2, p.DispatchEfficiency: 0.4}},
	// The kernel tables show that dense weights are read about as fast in any 8-bit format.
	{when: []string{"fp4", "widened", "blackwell+fp4", "amd+fp4"}, spreads: p.Terms{p.WeightReadEfficiency: 0.25}},
	{when: []string{"fp4", "widened"}, spreads: p.Terms{
		p.NarrowSpeedup: 0.4, p.ExpertEfficiency: 0.3, p.ExpertReadEfficiency: 0.4, p.ExpertLayerUs: 0.1, p.QuantizeUs: 0.2,
	}},
	{when: []string{"8bit", "blocks"}, spreads: p.Terms{
		p.NarrowSpeedup: 0.4, p.MatmulEfficiency: 0.25, p.ExpertEfficiency: 0.25, p.ExpertReadEfficiency: 0.4, p.ExpertRampTokens: 0.7,
		p.RoutedPasses: 0.5, p.ExpertLayerUs: 0.2, p.QuantizeUs: 0.3,
	}},
	{when: []string{"hopper+8bit", "hopper+widened", "amd+8bit", "amd+widened", "amd+fp4"}, spreads: p.Terms{p.ExpertEfficiency: 0.2, p.ExpertLayerUs: 0.2, p.QuantizeUs: 0.3}},
	{when: []string{"blackwell+8bit", "blackwell+fp4"}, spreads: p.Terms{p.ExpertEfficiency: 0.2, p.ExpertLayerUs: 0.1, p.QuantizeUs: 0.3}},
	{when: []string{"vllm", "sglang", "trtllm"}, families: familySpreads{fixedTimes: 0.15, launchTimes: 0.4, memoryPasses: 0.25, draftTimes: 0.5}, spreads: p.Terms{
		p.MatmulEfficiency: 0.2, p.ExpertEfficiency: 0.2, p.KVReadEfficiency: 0.15, p.ActivationPasses: 0.2, p.LatentPasses: 0.3,
		p.RoutedPasses: 0.2, p.LayerUs: 0.1, p.ExpertLayerUs: 0.15, p.LatentLayerUs: 0.2, p.AllReduceUs: 0.3, p.AllReduceKnee: 0.3,
		p.QuantizeUs: 0.5, p.LaunchUs: 0.2, p.ExpertLaunchUs: 0.2, p.MixerLaunchUs: 0.4, p.FrontEndUs: 0.7, p.FrontEndTokenUs: 0.5,
		p.DraftUs: 0.5, p.DraftRequestUs: 0.5, p.RankSyncUs: 0.7,
	}},
	{when: []string{"sglang", "trtllm"}, spreads: p.Terms{p.HostRequestUs: 0.7, p.SamplerPasses: 0.9}},
	// An engine calls other libraries on each vendor and generation, and has its own kernels for FP8 with block scales.
	{when: []string{"vllm+blackwell"}, families: familySpreads{launchTimes: 0.25, memoryPasses: 0.15}},
	{when: []string{"vllm+blackwell+8bit"}, spreads: p.Terms{p.NarrowSpeedup: 0.6}},
	{when: []string{"nvidia+vllm"}, spreads: p.Terms{p.LatentLayerUs: 0.3, p.LatentPasses: 0.3}},
	{when: []string{"amd+vllm"}, spreads: p.Terms{p.ExpertEfficiency: 0.5, p.ExpertRampTokens: 0.5}},
	{when: []string{"amd+sglang"}, families: familySpreads{fixedTimes: 0.2, launchTimes: 0.3}, spreads: p.Terms{p.LatentLayerUs: 0.6, p.ExpertEfficiency: 0.9}},
	{when: []string{"vllm+blocks", "sglang+blocks", "trtllm+blocks"}, spreads: p.Terms{p.ExpertEfficiency: 0.2, p.ExpertRampTokens: 0.4, p.ExpertLayerUs: 0.15, p.QuantizeUs: 0.2}},
	// Releases differ most in latent attention, and on AMD's GPUs.
	{when: []string{"early", "recent"}, spreads: p.Terms{p.LatentLayerUs: 0.4}},
	{when: []string{"early+vllm", "recent+vllm"}, families: familySpreads{fixedTimes: 0.05, launchTimes: 0.2}, spreads: p.Terms{p.ExpertLayerUs: 0.08, p.LatentLayerUs: 0.3, p.QuantizeUs: 0.2, p.ExpertEfficiency: 0.15}},
	{when: []string{"early+vllm"}, spreads: p.Terms{p.StepUs: 0.4}},
	{when: []string{"early+vllm+hopper", "early+vllm+blackwell", "early+vllm+amd"}, spreads: p.Terms{p.LayerUs: 0.1, p.ExpertLayerUs: 0.2}},
	{when: []string{"early+sglang", "recent+sglang+low_latency", "early+trtllm"}, families: familySpreads{fixedTimes: 0.1, memoryPasses: 0.2, launchTimes: 0.25}, spreads: p.Terms{
		p.MatmulEfficiency: 0.3, p.ExpertLayerUs: 0.15, p.LatentLayerUs: 0.3, p.QuantizeUs: 0.3, p.ExpertEfficiency: 0.15,
	}},
	// SGLang's recent releases were measured on NVIDIA's GPUs with one set of kernels, whose gains need not carry over to others.
	{when: []string{"recent+sglang"}, families: familySpreads{fixedTimes: 0.05, memoryPasses: 0.08, launchTimes: 0.2}, spreads: p.Terms{
		p.MatmulEfficiency: 0.1, p.ExpertLayerUs: 0.08, p.LatentLayerUs: 0.15, p.QuantizeUs: 0.15, p.ExpertEfficiency: 0.08,
	}},
	{when: []string{"amd+early+sglang", "amd+recent"}, families: familySpreads{fixedTimes: 0.2, launchTimes: 0.3, memoryPasses: 0.2}, spreads: p.Terms{p.LatentLayerUs: 0.4, p.ExpertEfficiency: 0.3}},
	{when: []string{"cdna3+early+sglang", "cdna3+middle+sglang", "cdna3+recent+sglang"}, spreads: p.Terms{p.LatentLayerUs: 0.8}},
	{when: []string{"recent+sglang", "dp", "blocks"}, families: familySpreads{draftTimes: 0.35}},
	// The models measured on vLLM 0.11 had real text. Their 16-bit experts ran on Triton's kernels, untuned, and are slower than any others.
	{when: []string{"vllm11"}, families: familySpreads{fixedTimes: 0.15, memoryPasses: 0.3}, spreads: p.Terms{p.MatmulEfficiency: 0.3, p.ExpertLayerUs: 0.2, p.ExpertSkew: 0.4}},
	{when: []string{"vllm11+16bit", "vllm11+16bit+ep"}, spreads: p.Terms{p.ExpertLayerUs: 0.3, p.ExpertReadEfficiency: 0.6, p.ExpertEfficiency: 0.4}},
	// They also sample their tokens, where the benchmarks take the likeliest.
	{when: []string{"vllm11", "vllm11+blackwell"}, spreads: p.Terms{p.SamplerPasses: 1.2, p.HostRequestUs: 1, p.HostStepUs: 0.8, p.LayerUs: 0.15}},
	{when: []string{"ep", "vllm+ep"}, spreads: p.Terms{
		p.ExpertLayerUs: 0.12, p.ExpertReadEfficiency: 0.3, p.ExpertEfficiency: 0.3, p.ExpertDoublingUs: 0.5,
	}},
	// On Blackwell the kernels for low latency are slow on long prompts, above all in FP8, and so is TensorRT-LLM's use of DeepGEMM.
	{when: []string{"throughput", "throughput+blocks", "low_latency", "vllm+low_latency"}, spreads: p.Terms{p.ExpertLayerUs: 0.18, p.ExpertEfficiency: 0.28, p.ExpertRampTokens: 0.3, p.RoutedPasses: 0.22}},
	{when: []string{"low_latency"}, spreads: p.Terms{p.ExpertImbalance: 1}},
	{when: []string{"low_latency+blocks"}, spreads: p.Terms{p.ExpertLayerUs: 0.3, p.ExpertEfficiency: 0.6, p.ExpertRampTokens: 0.5, p.RoutedPasses: 0.4}},
	{when: []string{"trtllm+throughput+blocks"}, spreads: p.Terms{
		p.ExpertLayerUs: 0.4, p.ExpertEfficiency: 1.3, p.ExpertRampTokens: 0.5, p.RoutedPasses: 0.8,
	}},
	// Wide deployments often balance their experts, and tune their traffic.
	{when: []string{"dp", "ep"}, spreads: p.Terms{p.MatmulEfficiency: 0.4}},
	{when: []string{"dp", "wide", "gather"}, spreads: p.Terms{
		p.ExpertLayerUs: 0.3, p.ExpertEfficiency: 0.15, p.ExpertImbalance: 0.15, p.DispatchEfficiency: 0.5, p.DispatchUs: 0.5,
		p.LinkEfficiency: 0.5,
	}},
	{when: []string{"gather", "sglang+gather"}, spreads: p.Terms{p.GatherPasses: 0.7}},
	{when: []string{"dp+sglang", "dp+trtllm", "dp+amd"}, spreads: p.Terms{
		p.ExpertLayerUs: 0.2, p.ExpertEfficiency: 0.15, p.DispatchEfficiency: 0.3, p.DispatchUs: 0.4, p.RankSyncUs: 0.5,
		p.LatentDecodeEfficiency: 0.4,
	}},
	// The speed of the fleets' networks is not recorded.
	{when: []string{"nodes"}, spreads: p.Terms{p.AllReduceKnee: 1.2, p.RankSyncUs: 1}},
	{when: []string{"gather+nodes"}, spreads: p.Terms{p.NetworkReduceEfficiency: 1, p.NetworkHopUs: 0.7}},
	// A prefill pool's kernels are chosen for long prompts, and a decode pool's for small batches on each expert.
	{when: []string{"prefill", "prefill+gather", "decode"}, families: familySpreads{launchTimes: 0.1}, spreads: p.Terms{p.RoutedPasses: 0.4, p.ExpertEfficiency: 0.3, p.ExpertImbalance: 0.15, p.ActivationPasses: 0.3}},
	{when: []string{"prefill+low_latency+blocks"}, spreads: p.Terms{p.ExpertEfficiency: 0.5}},
	{when: []string{"decode"}, families: familySpreads{fixedTimes: 0.08}},
	{when: []string{"sglang+prefill"}, families: familySpreads{launchTimes: 0.2}},
	{when: []string{"sglang+decode"}, spreads: p.Terms{p.AllReduceKnee: 0.4}},
	// A router, and the handshake of a KV transfer, lie between the pools.
	{when: []string{"pools", "pools+sglang", "pools+trtllm"}, spreads: p.Terms{p.FrontEndUs: 0.7, p.FrontEndTokenUs: 0.4}},
	{when: []string{"vllm", "sglang", "trtllm"}, spreads: p.Terms{p.HandoffUs: 0.7}},
	// Some kernels come built, and others are compiled when first called, which takes seconds.
	{when: []string{"amd+fp4", "amd+widened", "sglang", "blackwell+sglang", "trtllm"}, spreads: p.Terms{p.ColdStartMs: 1.5}},
	{when: []string{"sglang", "early+sglang", "amd+sglang", "amd+early+sglang", "trtllm", "blocks", "amd+sglang+blocks"}, spreads: p.Terms{p.BurstStallMs: 1.4}},
}
