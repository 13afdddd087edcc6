package latency

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

const (
	// minCacheTokens is the fewest tokens of KV with which a model counts as fitting.
	minCacheTokens = 1024
	// MaxListedGPUs bounds the layouts that are offered.
	MaxListedGPUs = 64
)

// Layouts lists the usual layouts in which the scenario's model fits the pool's
// GPU, at the pool's precision and engine limits, by their number of GPUs.
// A replica spans nodes by pipeline stages or data-parallel attention.
func Layouts(s *scenario.Scenario, pool *scenario.Pool) ([]Layout, error) {
	m, err := newMachine(pool)
	if err == nil {
		err = m.setModel(s, pool)
	}
	if err != nil {
		return nil, err
	}
	return m.fittingLayouts(), nil
}

func (m *Machine) fittingLayouts() []Layout {
	var layouts []Layout
	widest := 1
	for tp := 1; tp <= min(m.GPU.PerNode, MaxListedGPUs); tp *= 2 {
		if m.Model.Splits(tp) {
			layouts, widest = append(layouts, Layout{TP: tp, PP: 1, DP: 1}), tp
		}
	}
	for pp := 2; widest*pp <= MaxListedGPUs && pp <= m.Model.Depth(); pp *= 2 {
		layouts = append(layouts, Layout{TP: widest, PP: pp, DP: 1})
	}
	for dp := 2; dp <= min(MaxListedGPUs, m.Model.Experts.Count); dp *= 2 {
		layouts = append(layouts, Layout{TP: 1, PP: 1, DP: dp, ExpertParallel: true})
	}
	layouts = slices.DeleteFunc(layouts, func(l Layout) bool {
		trial := *m
		trial.Layout = l
		return !trial.fits()
	})
	slices.SortStableFunc(layouts, func(a, b Layout) int { return a.GPUs() - b.GPUs() })
	return layouts
}

func (m *Machine) fits() bool {
	capacity, state := m.cacheTokens()
	if m.Model.Recurrent.Layers > 0 {
		switch m.Engine {
		case scenario.VLLM: // One block is set aside, and the state and the tokens are rounded up to whole ones.
			state += 3 * m.hybridBlockSize(16)
		case scenario.SGLang:
			state *= sglangSlotsPerRequest
		}
	}
	return capacity-state >= min(minCacheTokens, m.Model.MaxLen)
}

func (m *Machine) checkLayout(pool *scenario.Pool) error {
	s := &m.Model
	switch experts := s.Experts.Count; {
	case !m.Model.Splits(m.TP):
		var valid []int
		for tp := 1; tp <= s.Attention.Heads; tp++ {
			if m.Model.Splits(tp) {
				valid = append(valid, tp)
			}
		}
		return badinput.Field(&pool.TP, "%d GPUs cannot share the %d heads and %d KV heads of %s evenly; write one of %v",
			m.TP, s.Attention.Heads, s.Attention.KVHeads, m.modelName(), valid)
	case m.PP > s.Depth():
		return badinput.Field(&pool.PP, "%s has only %d layers to make stages of", m.modelName(), s.Depth())
	case experts == 0 && m.DP > 1:
		return badinput.Field(&pool.DP, "%s has no experts to share; write replicas: %d, and dp: 1", m.modelName(), m.DP)
	case experts == 0 && m.ExpertParallel:
		return badinput.Field(&pool.ExpertParallel, "%s has no experts; leave this out", m.modelName())
	case m.ExpertParallel && experts < m.TP*m.DP:
		return badinput.Field(&pool.ExpertParallel, "%s has %d experts, too few for %d GPUs", m.modelName(), experts, m.TP*m.DP)
	case !m.fits():
		return badinput.Field(&pool.TP, "%s", m.whyNoFit())
	}
	return nil
}

func (m *Machine) whyNoFit() string {
	memory := m.Memory()
	text := fmt.Sprintf("%v does not fit with %v: each GPU needs %.1f GiB for weights and %.1f GiB to work in, which leaves no room for a KV cache in the %.1f GiB that it may use",
		m, m.Layout, memory.Weights/gib, (memory.Activations+memory.Runtime)/gib, memory.Allowed/gib)
	if slots := m.SlotBytes(); slots > 0 {
		text += fmt.Sprintf("; %.1f GiB of the weights are slots for adapters, which a lower max_loras or max_lora_rank would shrink", slots/gib)
	}
	layouts := m.fittingLayouts()
	if len(layouts) == 0 {
		return text + fmt.Sprintf("; no layout of up to %d such GPUs would fit, so choose a larger GPU, a smaller weight_dtype or lower engine limits", MaxListedGPUs)
	}
	return text + fmt.Sprintf("; it fits with %v", layouts[0])
}
