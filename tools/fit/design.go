package main

import (
	"math"

	"github.com/loadline/loadline/internal/sim/latency/fit"
	p "github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study/validate"
)

// priors are where every fit starts. Over PCIe an all-reduce passes through the host, so that
// each byte crosses a link twice, and the wait is several times NVLink's. SGLang and TensorRT-LLM
// turn tokens into text outside the API server.
func priors() *p.Profile {
	// vLLM 0.11 gives whole experts with block scales to DeepGEMM, and pads each of a GPU's to a tile, even one without tokens.
	const deepGEMMRows = 128
	return &p.Profile{Terms: p.Priors(), Adjustments: []p.Adjustment{
		{When: "pcie", Term: p.LinkEfficiency, Factor: 0.25},
		{When: "pcie", Term: p.AllReduceUs, Factor: 3},
		{When: "sglang", Term: p.StreamChunkUs, Factor: 0.2},
		{When: "trtllm", Term: p.StreamChunkUs, Factor: 0.2},
		{When: "vllm11+blocks+ep+hopper", Term: p.IdleExpertTokens, Factor: deepGEMMRows / p.Specs[p.IdleExpertTokens].Prior},
		{When: "vllm11+blocks+ep+throughput", Term: p.IdleExpertTokens, Factor: deepGEMMRows / p.Specs[p.IdleExpertTokens].Prior},
	}}
}

// A design says which terms a fit may change, on which machines, and by how much as a log.
// The condition "" is every machine. Narrow spreads let a machine with few runs, or none, borrow from the others.
type design []struct {
	when    []string
	spreads p.Terms
	// families have one factor each, for all their terms.
	families familySpreads
}

// A family is terms that tend to be high or low together, so that runs which show one of them tell of the others.
const (
	fixedTimes = iota
	launchTimes
	attentionRates
	memoryPasses
	draftTimes
	numFamilies
)

var families = [numFamilies][]p.Term{
	fixedTimes:     {p.LayerUs, p.ExpertLayerUs, p.LatentLayerUs, p.SharedExpertUs, p.QuantizeUs, p.SparseLayerUs, p.RecurrentLayerUs, p.KeyNormUs},
	launchTimes:    {p.LaunchUs, p.ExpertLaunchUs, p.MixerLaunchUs},
	attentionRates: {p.KVReadEfficiency, p.LatentReadEfficiency, p.LatentDecodeEfficiency, p.AttentionEfficiency, p.LatentPrefillEfficiency},
	memoryPasses:   {p.ActivationPasses, p.InnerPasses, p.RoutedPasses, p.LatentPasses, p.GatherPasses},
	draftTimes:     {p.DraftUs, p.DraftRequestUs, p.DraftLayers},
}

type familySpreads [numFamilies]float64

func parameters(d design) (all []fit.Parameter) {
	for _, entry := range d {
		for _, when := range entry.when {
			for family, spread := range entry.families {
				if terms := families[family]; spread > 0 {
					all = append(all, fit.Parameter{Term: terms[0], With: terms[1:], When: when, Spread: spread})
				}
			}
			for t := range p.NumTerms {
				if entry.spreads[t] > 0 {
					all = append(all, fit.Parameter{Term: t, When: when, Spread: entry.spreads[t]})
				}
			}
		}
	}
	return all
}

// kernelDesign is fitted to the kernel tables. It sets the shapes of the curves, and the ratios between GPUs, formats and engines.
var kernelDesign = design{
	{when: []string{""}, spreads: p.Terms{
		p.MatmulEfficiency: 0.6, p.MatmulPicojoules: 0.6, p.NarrowSpeedup: 0.6, p.MatmulRampTokens: 0.6, p.OverlapLoss: 0.6, p.WeightReadEfficiency: 0.3,
		p.ExpertEfficiency: 0.6, p.ExpertReadEfficiency: 0.6, p.ExpertRampTokens: 0.6, p.ExpertSkew: 1, p.ExpertImbalance: 1, p.RebalancedShare: 1, p.RoutedPasses: 0.6,
		p.AttentionEfficiency: 0.6, p.KVReadEfficiency: 0.6, p.NarrowKVSpeedup: 0.6,
		p.LatentReadEfficiency: 0.6, p.LatentDecodeEfficiency: 0.6, p.LatentPrefillEfficiency: 0.6, p.LatentPasses: 0.6, p.LatentLayerUs: 0.6,
		p.AllReduceUs: 0.6, p.AllReduceKnee: 0.6, p.LinkEfficiency: 0.6,
		p.DispatchUs: 0.6, p.DispatchEfficiency: 0.6, p.NetworkUs: 0.6, p.NetworkEfficiency: 0.6,
	}},
	{when: []string{"ampere", "gddr", "hopper", "blackwell"}, spreads: p.Terms{
		p.MatmulEfficiency: 0.4, p.MatmulPicojoules: 1.2, p.MatmulRampTokens: 0.4, p.ExpertEfficiency: 0.4, p.ExpertReadEfficiency: 0.3, p.ExpertRampTokens: 0.4,
		p.AttentionEfficiency: 0.4, p.KVReadEfficiency: 0.4, p.NarrowKVSpeedup: 0.7,
		p.LatentReadEfficiency: 0.6, p.LatentDecodeEfficiency: 0.6, p.LatentPrefillEfficiency: 0.6, p.LatentPasses: 0.4,
		p.AllReduceUs: 0.3, p.LinkEfficiency: 0.4, p.DispatchUs: 0.3, p.DispatchEfficiency: 0.4,
	}},
	{when: []string{"h100", "h200", "b200", "b300", "gb200", "gb300"}, spreads: p.Terms{
		p.MatmulEfficiency: 0.3, p.WeightReadEfficiency: 0.1, p.ExpertReadEfficiency: 0.2, p.KVReadEfficiency: 0.1, p.LatentReadEfficiency: 0.1,
	}},
	// Blackwell Ultra has faster exponentials for attention, and more FP4 units than its kernels keep busy.
	{when: []string{"b300", "gb300"}, spreads: p.Terms{p.AttentionEfficiency: 0.1, p.LatentDecodeEfficiency: 0.1, p.LatentPrefillEfficiency: 0.3}},
	{when: []string{"b300+fp4", "gb300+fp4"}, spreads: p.Terms{p.NarrowSpeedup: 0.3, p.ExpertEfficiency: 0.2}},
	{when: []string{"pcie"}, spreads: p.Terms{p.AllReduceUs: 0.3, p.LinkEfficiency: 0.3}},
	{when: []string{"8bit", "fp4", "widened", "blocks"}, spreads: p.Terms{
		p.NarrowSpeedup: 0.5, p.ExpertEfficiency: 0.4, p.ExpertReadEfficiency: 0.4, p.ExpertRampTokens: 0.3,
	}},
	{when: []string{"nvidia+vllm", "vllm+kv8", "gddr"}, spreads: p.Terms{p.LatentLayerUs: 0.7}},
	{when: []string{"nvidia+vllm"}, spreads: p.Terms{p.LatentPasses: 0.3}},
	// The kernels that take sorted tokens from an all-to-all exchange were timed only on NVIDIA's GPUs.
	{when: []string{"nvidia+all_to_all", "nvidia+all_to_all+blocks"}, spreads: p.Terms{p.ExpertEfficiency: 0.7, p.ExpertRampTokens: 0.4, p.RoutedPasses: 0.7}},
	// With block scales SGLang's are DeepGEMM's, as vLLM's are, and twice as fast as TensorRT-LLM's own.
	{when: []string{"trtllm+all_to_all+blocks"}, spreads: p.Terms{p.ExpertEfficiency: 3, p.ExpertRampTokens: 0.6, p.RoutedPasses: 1.5}},
	{when: []string{"vllm+blackwell+8bit", "vllm+blocks"}, spreads: p.Terms{p.NarrowSpeedup: 0.8}},
	{when: []string{"kv8"}, spreads: p.Terms{p.AttentionEfficiency: 0.4, p.LatentReadEfficiency: 0.4, p.LatentDecodeEfficiency: 0.6, p.LatentPrefillEfficiency: 0.3}},
	{when: []string{"vllm", "sglang", "trtllm"}, spreads: p.Terms{
		p.ExpertEfficiency: 0.05, p.AttentionEfficiency: 0.03, p.KVReadEfficiency: 0.1, p.AllReduceUs: 0.1, p.DispatchUs: 0.2, p.DispatchEfficiency: 0.2,
	}},
}

// powerDesign leaves the idle draw alone, since no server was measured idle.
var powerDesign = design{
	{when: []string{""}, spreads: p.Terms{p.BusyPower: 0.7, p.ArithmeticPower: 0.4, p.MemoryPower: 0.5}},
	{when: []string{"hopper", "blackwell"}, spreads: p.Terms{p.BusyPower: 0.4, p.ArithmeticPower: 0.2, p.MemoryPower: 0.2}},
	{when: []string{"quantized"}, spreads: p.Terms{p.BusyPower: 0.2}},
}

// noise is the error that a well-fitted run still has.
var noise = fit.Means{fit.TTFT: 0.12, fit.TPOT: 0.05, fit.E2E: 0.07}

// quirk is how far all the runs of a campaign may be off for a cause that no table shows, such as its host or a flag.
// Without it the terms would explain that too, and predict other campaigns the worse for it.
var quirk = fit.Means{fit.TTFT: 0.06, fit.TPOT: 0.02}

// campaign is equal for runs of one checkpoint on one GPU with one build of one engine, pooled or not.
func campaign(s sample) string {
	return s.machine.Shape + s.machine.Weights + s.machine.GPU + s.Setup.Engine + s.Setup.Version + s.Setup.Pools[0].Role
}

// worth is how many independent runs a campaign counts as. Its runs share
// their errors, and a large campaign must not decide the terms of all.
func worth(runs int) float64 { return math.Pow(float64(min(runs, 20)), 0.7) }

// quality weighs a campaign by how well its settings are known: those of vLLM's runs come
// from their own files, a fleet's were matched afterwards, and a full server's prompts are unknown.
func quality(s sample) float64 {
	switch {
	case s.Source == fullServers:
		return 0.6
	case s.Set() == validate.MainSet:
		return 1.2
	}
	return 1
}

// runProblem has a group for each campaign among the samples.
func runProblem(start *p.Profile, samples []sample) fit.Problem {
	problem := fit.Problem{Start: start, Parameters: parameters(runDesign), Noise: noise, Rough: true}
	for _, runs := range partition(samples, campaign) {
		group := fit.Group{Quirk: quirk}
		for _, s := range runs {
			if server, ok := s.observation.(*fullServer); s.observation != nil && (!ok || server.chat) {
				group.Observations = append(group.Observations, s.observation)
			}
		}
		group.Weight = worth(len(group.Observations)) * quality(runs[0])
		problem.Groups = append(problem.Groups, group)
	}
	return problem
}

// fitRuns fits the terms of step times to some samples, from the profile that the kernel tables gave.
func fitRuns(start *p.Profile, samples []sample) (*p.Profile, error) {
	solution, err := fit.Solve(runProblem(start, samples))
	if err != nil {
		return nil, err
	}
	return fitPower(solution.Profile, samples)
}
