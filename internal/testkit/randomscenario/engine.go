package randomscenario

import "slices"

// Each of these models fits one GPU, and together they have every kind of layer and cache.
var (
	expertModels = []string{"qwen3-30b-a3b", "gpt-oss-20b"}
	models       = append([]string{"llama-3.1-8b", "qwen3-8b", "qwen3.5-4b"}, expertModels...)
)

func drawHardware(s section) {
	if s.model == "" {
		s.set("step_time", "1ms", "10ms", "40ms")
		return
	}
	s.maybe(0.5, "gpu", "h200", "b200")
	s.maybe(0.3, "tp", "2", "4")
	s.maybe(0.1, "pp", "2")
	if slices.Contains(expertModels, s.model) {
		s.maybe(0.5, "dp", "2", "4", "8")
		s.maybe(0.5, "expert_parallel", "true")
		s.maybe(0.2, "redundant_experts", "2")
		s.maybe(0.2, "expert_kernels", "low_latency", "throughput")
		s.maybe(0.2, "expert_traffic", "all_gather")
		s.maybe(0.2, "dual_batch_overlap", "true")
	}
	s.maybe(0.1, "cuda_graph_tokens", "0", "64")
	s.maybe(0.1, "network", "10GB/s")
	s.maybe(0.15, "weight_dtype", "fp8", "int4")
	s.maybe(0.2, "kv_dtype", "fp8")
	s.maybe(0.1, "timing.kernels", choices("cluster.pools.NAME.timing.kernels")...)
	switch s.maybe(0.15, "timing.model", "roofline", "ab") {
	case "roofline":
		s.maybe(0.5, "timing.compute_efficiency", "0.3")
		s.maybe(0.5, "timing.memory_efficiency", "0.5")
	case "ab":
		s.maybe(0.5, "timing.a", "4")
		s.maybe(0.5, "timing.b", "24")
	}
	s.maybe(0.05, "gpu_spec.bandwidth", "1TB/s")
	s.maybe(0.1, "engine.gpu_memory_utilization", "0.95")
}

func drawEngine(s section) {
	kind := drawEngineKind(s)
	s.maybe(0.1, "api_servers", "1", "4")
	s.maybe(0.15, "stream_interval", "2", "10")
	s.maybe(0.25, "version", "0.10.2")
	s.maybe(0.5, "max_num_seqs", "1", "4", "32")
	s.maybe(0.5, "max_num_batched_tokens", "64", "512", "4096")
	s.maybe(0.1, "max_model_len", "600", "4000")
	s.maybe(0.3, "block_size", "1", "32", "64")
	switch {
	case s.thrashing:
		s.set("max_num_seqs", "32", "256")
		s.set("block_size", "16")
		s.set("kv_blocks", "300", "1000")
		s.maybe(0.5, "max_num_batched_tokens", "256", "512")
		s.maybe(0.3, "long_prefill_token_threshold", "16", "256")
	case s.scarceKV && s.steady:
		s.set("block_size", "16")
		s.set("kv_blocks", "1500", "3000")
	case s.scarceKV:
		s.set("kv_blocks", "40", "150", "400")
	}
	s.maybe(0.3, "async_scheduling", "true", "false")
	s.maybe(0.3, "scheduling_policy", "priority", "shortest-first", "lpm")
	s.maybe(0.2, "preemption_policy", "newest", "priority")
	s.maybe(0.1, "enable_prefix_caching", "false")
	if s.maybe(0.1, "enable_chunked_prefill", "false") != "" && kind == "sglang" {
		s.set("sglang.mem_fraction_static", "0.9") // By default SGLang then keeps so much back that a large model does not fit.
	}
	s.maybe(0.15, "long_prefill_token_threshold", "32", "200")
	s.maybe(0.1, "lookahead", "1", "4")
	s.maybe(0.2, "scheduler_reserve_full_isl", "true", "false")
	s.with(0.2, "speculative", func(s section) {
		s.set("tokens", "1", "3")
		s.maybe(0.3, "method", "ngram", "eagle")
		s.maybe(0.6, "acceptance", "0", "0.5", "1")
		s.maybe(0.3, "draft_cost", "0.2")
	})
}
