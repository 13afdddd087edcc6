package scenario

import (
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/schema"
)

// SGLangEngine holds the settings that only SGLang has, under its own names.
type SGLangEngine struct {
	MemoryShare      float64 `yaml:"mem_fraction_static" min:"0" max:"1" help:"Share of GPU memory for the weights and the KV cache together. By default as SGLang works it out, about 0.83 on one H100."`
	StateRatio       float64 `yaml:"mamba_full_memory_ratio" default:"0.9" above:"0" max:"100" help:"For a model with Mamba or linear-attention layers: the memory for their states, over that for the KV cache."`
	MixedChunk       bool    `yaml:"enable_mixed_chunk" help:"Let running requests decode in the steps that compute prompts. Otherwise they wait until those steps are over."`
	MaxPrefillTokens int     `yaml:"max_prefill_tokens" default:"16384" min:"1" max:"100000000" help:"A prefill batch takes no more requests once it has this many prompt tokens."`
	Conservativeness float64 `yaml:"schedule_conservativeness" default:"1" above:"0" max:"100" help:"Scales the KV that is reserved for the future output of running requests. A lower value admits more requests, and risks retracting some."`
	RecvInterval     int     `yaml:"scheduler_recv_interval" default:"1" min:"1" max:"1000" help:"While it decodes, the scheduler takes in new requests only once in this many steps. A higher value batches more prompts together, and delays them."`
	LoadBalance      string  `yaml:"load_balance_method" default:"round_robin" enum:"round_robin,total_requests,total_tokens" help:"Which data-parallel rank gets a request: each in turn, the one with the fewest requests, or the one with the fewest tokens."`
}

// TRTLLMEngine holds the settings that only TensorRT-LLM has, under its own names.
type TRTLLMEngine struct {
	MemoryShare       float64 `yaml:"free_gpu_memory_fraction" default:"0.9" above:"0" max:"1" help:"Share of the GPU memory left free by the weights and working memory that goes to the KV cache."`
	Policy            string  `yaml:"capacity_scheduler_policy" default:"guaranteed_no_evict" enum:"guaranteed_no_evict,max_utilization,static_batch" help:"guaranteed_no_evict admits a request only if KV for its prompt and its whole max_tokens can be reserved. max_utilization reserves for one step, and pauses requests when KV runs out. static_batch admits only into an empty batch."`
	ChunkedPrefill    bool    `yaml:"enable_chunked_prefill" help:"Split long prompts over several steps. Without it, a prompt longer than max_num_batched_tokens is rejected."`
	Balance           bool    `yaml:"enable_balance" help:"With data-parallel attention, hold prompts back until every rank has one, so that the ranks prefill in the same step."`
	TimeoutSteps      int     `yaml:"timeout_iters" default:"50" min:"0" max:"100000" help:"With enable_balance: the most steps that a prompt waits for the other ranks to get one."`
	BatchingWaitSteps int     `yaml:"batching_wait_iters" default:"10" min:"0" max:"100000" help:"With enable_balance: once every rank has a prompt, wait this many more steps to collect others."`
}

// checkEngineKind names the settings that belong to another engine than the pool's.
func (p *Pool) checkEngineKind(ck *schema.Checker) {
	e := &p.Engine
	if e.Kind != VLLM {
		for _, field := range []any{&e.LongPrefillThreshold, &e.Lookahead, &e.Preemption, &e.ReservePrompt} {
			ck.Unused(field, "it is a setting of vLLM, and the engine is %s", e.Title())
		}
	}
	switch {
	case e.Policy == "lpm" && e.Kind != SGLang:
		ck.Unused(&e.Policy, "only SGLang has lpm, and the engine is %s", e.Title())
	case e.Policy == "lpm" && !e.PrefixCaching:
		ck.Unused(&e.Policy, "enable_prefix_caching is false")
	case e.Policy != "lpm" && e.Kind != VLLM:
		ck.Unused(&e.Policy, "%s is simulated only for vLLM, and the engine is %s", e.Policy, e.Title())
	}
	if e.Kind == SGLang {
		p.checkSGLang(ck)
	} else {
		ck.Unused(&e.SGLang, "the engine is %s", e.Title())
	}
	if e.Kind == TRTLLM {
		p.checkTRTLLM(ck)
	} else {
		ck.Unused(&e.TRTLLM, "the engine is %s", e.Title())
	}
}

func (p *Pool) checkSGLang(ck *schema.Checker) {
	e := &p.Engine
	ck.Unused(&e.MemoryShare, "it is a setting of vLLM; SGLang has sglang.mem_fraction_static")
	if !e.ChunkedPrefill {
		ck.Unused(&e.SGLang.MixedChunk, "enable_chunked_prefill is false")
		ck.Unused(&e.MaxBatchedTokens, "enable_chunked_prefill is false, so sglang.max_prefill_tokens limits a batch")
	}
	if e.Speculative.Tokens > 0 {
		ck.Unused(&e.SGLang.MixedChunk, "SGLang turns it off for speculative decoding")
	}
	if p.DP == 1 {
		ck.Unused(&e.SGLang.LoadBalance, "dp is 1")
	}
	checkWholeBlocks(ck, e)
}

func (p *Pool) checkTRTLLM(ck *schema.Checker) {
	e, t := &p.Engine, &p.Engine.TRTLLM
	ck.Unused(&e.MemoryShare, "it is a setting of vLLM; TensorRT-LLM has trtllm.free_gpu_memory_fraction")
	if !e.ChunkedPrefill {
		ck.Unused(&t.ChunkedPrefill, "enable_chunked_prefill is false")
	}
	if p.DP == 1 {
		ck.Unused(&t.Balance, "dp is 1")
	}
	if p.DP == 1 || !t.Balance {
		ck.Unused(&t.TimeoutSteps, "it needs enable_balance, and a dp above 1")
		ck.Unused(&t.BatchingWaitSteps, "it needs enable_balance, and a dp above 1")
	}
	checkWholeBlocks(ck, e)
}

// checkWholeBlocks refuses a token budget that holds no block, for an engine that cuts prompts at the ends of blocks.
func checkWholeBlocks(ck *schema.Checker, e *Engine) {
	if e.Chunks() && e.MaxBatchedTokens > 0 && e.MaxBatchedTokens < e.BlockSize {
		ck.Errorf(&e.MaxBatchedTokens, "%s cuts prompts into whole blocks, so write at least block_size, which is %d", e.Title(), e.BlockSize)
	}
}

// unusedChunking warns where enable_chunked_prefill was turned on for TensorRT-LLM under the key that all engines
// share. That key is on by default, so only its origin shows that somebody asked for it.
func (s *Scenario) unusedChunking() (warnings notice.List) {
	for _, name := range s.Cluster.poolNames() {
		pool, path := s.Cluster.Pools[name], schema.Join("cluster.pools", name)+".engine.enable_chunked_prefill"
		if at := s.origins[path]; pool != nil && at.Source != "" && pool.Engine.ChunkedPrefill && !pool.Engine.Chunks() {
			warnings.Warnf(notice.About(notice.NoEffect, path), "%s (%s) has no effect: for TensorRT-LLM write trtllm.enable_chunked_prefill.", path, at)
		}
	}
	return warnings
}
