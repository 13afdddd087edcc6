// Package prom knows the names under which inference servers export Prometheus metrics,
// and parses their /metrics pages.
package prom

import (
	"slices"
	"strings"
)

// A Quantity is something that each engine exports under a name of its own.
type Quantity int

// The gauges, then the counters, then the histograms. A histogram's series add _bucket, _sum or _count to its name.
const (
	Running     Quantity = iota // Requests in the batch.
	Waiting                     // Requests in the engine's queue.
	KVUsage                     // The share of the KV cache in use, from 0 to 1.
	CacheConfig                 // Always 1; its labels include block_size and num_gpu_blocks.
	KVTokens                    // The KV cache's capacity in tokens.

	Finished // Requests that have ended.
	PromptTokens
	GeneratedTokens
	CacheQueries // Prompt tokens looked up in the prefix cache.
	CacheHits    // Prompt tokens found there.
	Preemptions

	InputLength
	OutputLength
	TTFT // This and the rest are in seconds.
	ITL
	TPOT
	E2E
	QueueTime
	PrefillTime
	DecodeTime
	InferenceTime

	// These are dcgm-exporter's, with a series for each GPU.
	GPUWatts
	GPUMillijoules // A counter.
	GPUBusyPercent

	numQuantities
)

// Former names of two of vLLM's metrics, which older routers and autoscalers still read.
const (
	OldKVUsage = "vllm:gpu_cache_usage_perc"
	OldITL     = "vllm:time_per_output_token_seconds"
)

var names = [numQuantities][]string{
	Running:     {"vllm:num_requests_running", "sglang:num_running_reqs", "trtllm_num_requests_running", "llamacpp:requests_processing"},
	Waiting:     {"vllm:num_requests_waiting", "sglang:num_queue_reqs", "trtllm_num_requests_waiting", "llamacpp:requests_deferred"},
	KVUsage:     {"vllm:kv_cache_usage_perc", OldKVUsage, "sglang:token_usage", "trtllm_kv_cache_utilization", "llamacpp:kv_cache_usage_ratio"},
	CacheConfig: {"vllm:cache_config_info"},
	KVTokens:    {"sglang:max_total_num_tokens"},

	Finished:        {"vllm:request_success_total", "sglang:num_requests_total", "trtllm_request_success_total"},
	PromptTokens:    {"vllm:prompt_tokens_total", "sglang:prompt_tokens_total", "trtllm_prompt_tokens_total"},
	GeneratedTokens: {"vllm:generation_tokens_total", "sglang:generation_tokens_total", "trtllm_generation_tokens_total"},
	CacheQueries:    {"vllm:prefix_cache_queries_total", "vllm:gpu_prefix_cache_queries_total", "sglang:prompt_tokens_total", "trtllm_prompt_tokens_total"},
	CacheHits:       {"vllm:prefix_cache_hits_total", "vllm:gpu_prefix_cache_hits_total", "sglang:cached_tokens_total", "trtllm_prompt_cached_tokens_total"},
	Preemptions:     {"vllm:num_preemptions_total", "sglang:num_retracted_requests_total"},

	InputLength:   {"vllm:request_prompt_tokens", "sglang:prompt_tokens_histogram"},
	OutputLength:  {"vllm:request_generation_tokens", "sglang:generation_tokens_histogram"},
	TTFT:          {"vllm:time_to_first_token_seconds", "sglang:time_to_first_token_seconds", "trtllm_time_to_first_token_seconds"},
	ITL:           {"vllm:inter_token_latency_seconds", OldITL, "sglang:inter_token_latency_seconds"},
	TPOT:          {"vllm:request_time_per_output_token_seconds", "trtllm_time_per_output_token_seconds"},
	E2E:           {"vllm:e2e_request_latency_seconds", "sglang:e2e_request_latency_seconds", "trtllm_e2e_request_latency_seconds"},
	QueueTime:     {"vllm:request_queue_time_seconds", "sglang:queue_time_seconds", "trtllm_request_queue_time_seconds"},
	PrefillTime:   {"vllm:request_prefill_time_seconds"},
	DecodeTime:    {"vllm:request_decode_time_seconds"},
	InferenceTime: {"vllm:request_inference_time_seconds"},

	GPUWatts:       {"DCGM_FI_DEV_POWER_USAGE"},
	GPUMillijoules: {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"},
	GPUBusyPercent: {"DCGM_FI_DEV_GPU_UTIL"},
}

// Names lists the quantity's metric names. A reader uses the first that a server has.
func (q Quantity) Names() []string { return names[q] }

// Name is the first of the names, which is current vLLM's wherever vLLM has the quantity.
func (q Quantity) Name() string { return names[q][0] }

// NameWith returns the quantity's name in the engine whose names have this prefix, or else vLLM's.
func (q Quantity) NameWith(prefix string) string {
	return names[q][max(0, slices.IndexFunc(names[q], func(name string) bool { return strings.HasPrefix(name, prefix) }))]
}
