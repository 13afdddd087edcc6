package deploy

import (
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/scenario"
)

// explainExperts says what a mixture of experts needs besides its line, to start and to be as fast as it was simulated.
func (p *servedPool) explainExperts() {
	m := p.replica.Machine
	// vLLM was measured with the kernels that it chooses by itself, and the other engines with those that a recipe named.
	if m.Model.Experts.Layers > 0 && m.GPU.Generation == gpu.Blackwell && (p.Engine.Kind != scenario.VLLM || p.ExpertKernels != "auto") {
		kernels := "TensorRT-LLM's low-latency kernels"
		if m.ThroughputKernels {
			kernels = "DeepGEMM, CUTLASS or CuTe DSL"
		}
		p.gapf("The experts were simulated with %s. If the engine chooses others, set %s.", kernels, launchline.KernelsFlag(p.Engine.Kind))
	}
	const usualDispatch, largestDispatch = 128, 1024
	usesDeepEP := p.Engine.Kind == scenario.SGLang && m.DP > 1 && m.ExpertParallel && !m.AllGather && !p.isAMD()
	if tokens := (m.MaxSeqs*(1+m.Drafts) + m.TP - 1) / m.TP; usesDeepEP && p.Role != poolrole.Prefill && tokens > usualDispatch {
		p.gapf("A full batch has %d tokens on each GPU, and DeepEP takes %d. Raise SGLANG_DEEPEP_NUM_MAX_DISPATCH_TOKENS_PER_RANK, to at most %d, and keep the batch within it.",
			tokens, usualDispatch, largestDispatch)
	}
}
