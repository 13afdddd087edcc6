package latency

import (
	"cmp"

	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/scenario"
)

// This file has the defaults and the KV sizing of SGLang 0.5.18 and of TensorRT-LLM's PyTorch
// backend. They were read in each engine's source, and have not been compared with its logs.

const (
	trtllmMaxBatchSize   = 2048
	trtllmMaxNumTokens   = 8192
	trtllmTokensPerBlock = 32

	sglangMinRunning, sglangMaxRunning = 2048, 4096
	sglangSpeculativeRunning           = 48
	// sglangContextBytes is what a process holds on its GPU before it loads the weights.
	sglangContextBytes = 0.5 * gib
)

// useEngineDefaults replaces vLLM's defaults, if the pool runs another engine.
func (m *Machine) useEngineDefaults(pool *scenario.Pool) {
	e := &pool.Engine
	m.Engine = cmp.Or(e.Kind, scenario.VLLM)
	m.Kernels = kernelsOf(pool)
	switch m.Engine {
	case scenario.SGLang:
		chunk, _ := m.sglangSizes()
		m.TokenBudget = cmp.Or(e.MaxBatchedTokens, max(1, chunk/m.DP))
		if !e.ChunkedPrefill {
			m.TokenBudget = e.SGLang.MaxPrefillTokens
		}
		m.MaxSeqs = cmp.Or(e.MaxSeqs, sglangMaxRunning) // fitEngineLimits may lower it.
		if e.MaxSeqs == 0 && m.Drafts > 0 {
			m.MaxSeqs = max(1, sglangSpeculativeRunning/m.DP)
		}
		m.MemoryShare = e.SGLang.MemoryShare
	case scenario.TRTLLM:
		m.TokenBudget = cmp.Or(e.MaxBatchedTokens, trtllmMaxNumTokens)
		m.MaxSeqs = min(cmp.Or(e.MaxSeqs, trtllmMaxBatchSize), max(1, m.TokenBudget/(1+m.Drafts)))
		m.MemoryShare = e.TRTLLM.MemoryShare
	}
}

// kernelsOf names the engine whose fitted step times apply to the pool.
func kernelsOf(p *scenario.Pool) string {
	if p.Timing.Kernels == scenario.VLLM && p.Engine.Kind != "" {
		return p.Engine.Kind
	}
	return p.Timing.Kernels
}

// sglangSizes returns SGLang's chunked_prefill_size for the GPU, and the largest batch for which it captures a CUDA graph.
func (m *Machine) sglangSizes() (chunk, graphBatch int) {
	byWidth := func(narrow, wide int) int {
		if m.TP*m.DP < 4 {
			return narrow
		}
		return wide
	}
	switch memory := m.GPU.MemoryGiB; {
	case memory < 20:
		return 2048, 8
	case memory < 35:
		return 2048, byWidth(24, 80)
	case memory < 60:
		return 4096, byWidth(32, 160)
	case memory < 160:
		return 8192, byWidth(256, 512)
	}
	return 16384, 512
}

// sglangMemoryShare is the default of mem_fraction_static: all but what SGLang reserves for activations and CUDA graphs.
func (m *Machine) sglangMemoryShare() float64 {
	_, graphBatch := m.sglangSizes()
	prefillGraphsMiB := 460.0
	if m.Model.Attention.IsLatent() {
		prefillGraphsMiB = 1536
	}
	reservedMiB := 512 + 1.5*float64(max(m.TokenBudget, 2048)) + 128*float64(m.GPUs()) + 2*float64(graphBatch) + prefillGraphsMiB
	if m.GPU.MemoryGiB > 60 {
		reservedMiB = max(reservedMiB, 10240)
	}
	return max(0, 1-reservedMiB/(1024*m.GPU.MemoryGiB))
}

// engineMemory turns vLLM's budget into that of the machine's engine. Each engine's fraction is a share of something else.
func (m *Machine) engineMemory(memory Memory) Memory {
	total := m.GPU.MemoryGiB * gib
	switch m.Engine {
	case scenario.SGLang:
		// The weights and the cache get a share of what is free before loading. All else lives in the remainder.
		free := total - sglangContextBytes
		if m.TP*m.DP > 1 {
			free -= collectiveBytes
		}
		return Memory{Allowed: free * cmp.Or(m.MemoryShare, m.sglangMemoryShare()), Weights: memory.Weights}
	case scenario.TRTLLM:
		// The cache gets a share of what is free at the peak of a trial step.
		memory.Allowed = total
		memory.Allowed -= max(0, memory.KV()) * (1 - m.MemoryShare)
	}
	return memory
}

// blockSize returns the tokens of a KV block. The machine's model may be unset.
func (m *Machine) blockSize(e *scenario.Engine) int {
	a := &m.Model.Attention
	switch {
	case e.BlockSize > 0:
		return e.BlockSize
	case a.Compressed:
		return 256
	case a.SparseLayers > 0 && !a.IsLatent(): // It chooses whole blocks to attend to.
		return 128
	case m.Engine == scenario.TRTLLM:
		return trtllmTokensPerBlock
	case m.Engine == scenario.SGLang:
		// The page follows the attention kernel that SGLang chooses.
		if m.GPU.Generation == gpu.Blackwell || a.SparseLayers > 0 && m.GPU.Generation == gpu.Hopper {
			return 64
		}
		return 1
	case a.IsLatent():
		return 64
	}
	return 16
}

// fitEngineLimits settles the limits that depend on the size of the cache.
func (r *Replica) fitEngineLimits(m *Machine, e *scenario.Engine) {
	if m.Engine == scenario.VLLM {
		return
	}
	if e.KVBlocks > 0 && e.BlockSize == 0 { // The same count is another size under vLLM.
		r.Notices.Warnf("kv-blocks-size", "engine.kv_blocks counts %s's %d-token blocks, so each rank's KV cache holds %d tokens; set engine.block_size to say which size you mean.",
			e.Title(), r.BlockSize, e.KVBlocks*r.BlockSize)
	}
	if e.Chunks() && m.TokenBudget < r.BlockSize { // A prompt is cut into whole blocks.
		m.TokenBudget = r.BlockSize
		r.MaxBatchedTokens = m.TokenBudget * m.DP * m.PP
	}
	if m.Engine == scenario.SGLang && e.MaxSeqs == 0 && m.Drafts == 0 {
		tokens := r.KVBlocks / m.DP * r.BlockSize
		context := cmp.Or(e.MaxModelLen, m.Model.MaxLen, tokens)
		m.MaxSeqs = max(1, min(max(512*tokens/context, sglangMinRunning), m.MaxSeqs, tokens/2))
		r.MaxSeqs = m.MaxSeqs * m.DP
	}
}
