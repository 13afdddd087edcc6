package randomscenario

// drawEngineKind chooses the engine, and the settings that only it has.
func drawEngineKind(s section) string {
	kind := s.maybe(0.5, "kind", "sglang", "trtllm")
	switch kind {
	case "sglang":
		s.maybe(0.1, "sglang.mem_fraction_static", "0.95")
		s.maybe(0.4, "sglang.enable_mixed_chunk", "true")
		s.maybe(0.2, "sglang.max_prefill_tokens", "100", "1000")
		s.maybe(0.4, "sglang.schedule_conservativeness", "0.05", "2")
		s.maybe(0.1, "sglang.mamba_full_memory_ratio", "0.05", "3")
		s.maybe(0.2, "sglang.scheduler_recv_interval", "3", "10")
		s.maybe(0.4, "sglang.load_balance_method", "total_requests", "total_tokens")
	case "trtllm":
		s.maybe(0.1, "trtllm.free_gpu_memory_fraction", "0.5")
		s.maybe(0.5, "trtllm.capacity_scheduler_policy", "max_utilization", "static_batch")
		if s.steady { // Studies need a scenario whose prompts can run.
			s.set("trtllm.enable_chunked_prefill", "true")
		} else {
			s.maybe(0.7, "trtllm.enable_chunked_prefill", "true")
		}
		s.maybe(0.5, "trtllm.enable_balance", "true")
		s.maybe(0.3, "trtllm.timeout_iters", "0", "5")
		s.maybe(0.3, "trtllm.batching_wait_iters", "0", "2")
	}
	return kind
}
