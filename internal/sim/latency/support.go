package latency

import (
	"fmt"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// CannotRun is the code of the warning that a real engine would not start as simulated.
const CannotRun = "cannot-run"

// NVIDIA's compute capabilities at which kernels appear or go.
const (
	hopperCapability    = 9
	blackwellCapability = 10
)

// WhyNotRun is a sentence that says why a real engine would not start on the machine, and what would. It is empty if one would.
func (m *Machine) WhyNotRun() string {
	s, g := &m.Model, &m.GPU
	switch {
	case m.Engine == scenario.TRTLLM && g.Generation.Vendor() != "nvidia":
		return fmt.Sprintf("%v cannot run: TensorRT-LLM runs only on NVIDIA's GPUs. Use vLLM or SGLang.", m)
	case m.MTP && s.MTPHeads == 0:
		return fmt.Sprintf("%v cannot run with speculative.method mtp: the model has no multi-token head. Use eagle, draft or ngram.", m)
	case s.Multiplies(model.INT8) && g.Capability >= blackwellCapability:
		return fmt.Sprintf("%v cannot run: the engines have no INT8 kernels for Blackwell GPUs. Use FP8 weights.", m)
	case s.Stores(model.NVFP4) && g.Generation.Vendor() == "amd":
		return fmt.Sprintf("%v cannot run: AMD GPUs have no NVFP4 kernels. Use an MXFP4 or FP8 checkpoint.", m)
	case s.Attention.IsLatent() && s.Attention.SparseLayers > 0 && g.Capability > 0 && g.Capability < hopperCapability:
		return fmt.Sprintf("%v cannot run: the kernels of its sparse attention need a Hopper GPU or a later one.", m)
	}
	return m.whySplitTooFinely()
}

// whySplitTooFinely checks that each GPU's slice of a quantized matrix holds whole blocks of its scales.
func (m *Machine) whySplitTooFinely() string {
	s := &m.Model
	p := &s.Precision
	cuts := func(width, pieces int) bool {
		return !m.converted && p.ScaleBlock > 0 && pieces > 1 && width%(pieces*p.ScaleBlock) != 0
	}
	// vLLM shrinks the groups of INT4 experts to fit, and cannot do that for FP8 blocks.
	if pieces := m.TP * m.DP; p.Experts == model.FP8 && !m.ExpertParallel && cuts(s.Experts.Width, pieces) {
		return fmt.Sprintf("%v cannot run with %v: its experts are %d wide, and a share of 1/%d is not whole FP8 blocks of %d. Add expert_parallel, or use fewer GPUs a replica.",
			m, m.Layout, s.Experts.Width, pieces, p.ScaleBlock)
	}
	for _, width := range []int{s.MLP.Width, s.Experts.SharedWidth} {
		if p.MLP.Quantized() && cuts(width, m.TP) {
			return fmt.Sprintf("%v cannot run with %v: it has MLPs %d wide, and a share of 1/%d is not whole %s blocks of %d. Use a smaller tp.",
				m, m.Layout, width, m.TP, p.MLP, p.ScaleBlock)
		}
	}
	return ""
}

// describeModel passes on what is doubtful about the model on this machine.
func (r *Replica) describeModel(s *scenario.Scenario, e *scenario.Engine) {
	m := r.Machine
	r.Notices.Add(m.Model.Notices...)
	if why := m.WhyNotRun(); why != "" {
		r.Notices.Warnf(CannotRun, "%s", why)
	}
	if m.Engine == scenario.SGLang && m.Model.Recurrent.Layers == 0 && e.SGLang.StateRatio != scenario.Default[scenario.SGLangEngine]().StateRatio {
		const path = "engine.sglang.mamba_full_memory_ratio"
		r.Notices.Warnf(notice.About(notice.NoEffect, path), "%s has no effect, since %s has no recurrent layers.", path, m.modelName())
	}
	if s.ModelFamily != "" && s.ModelFamily != model.NearestFamily && m.Model.UnknownType == "" {
		r.Notices.Warnf(notice.About(notice.NoEffect, "model_family"), "model_family has no effect, since %s is of the known family %s.", m.modelName(), m.Model.Family)
	}
}

// doubtUnknownType lowers the trust in step times that rest on a guess at the model's layers.
func (r *Replica) doubtUnknownType() {
	if _, fixed := r.Step.(fixedStep); fixed || r.Machine.Model.UnknownType == "" || r.Trust.Level == result.Calibrated {
		return
	}
	s := &r.Machine.Model
	r.Trust = assumed("The model's type, %s, is unknown, and its layers are taken to be those of %s. No error can be stated.", s.UnknownType, s.Family)
}
