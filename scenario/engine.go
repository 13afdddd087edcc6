package scenario

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/schema"
)

// The engines that can be simulated.
const (
	VLLM   = "vllm"
	SGLang = "sglang"
	TRTLLM = "trtllm"
)

// Engine holds the settings that decide how requests are scheduled. Those that all engines have carry vLLM's names.
type Engine struct {
	Kind             string  `yaml:"kind" default:"vllm" enum:"vllm,sglang,trtllm" short:"true" flag:"engine" help:"The serving engine: vLLM, SGLang or TensorRT-LLM. It decides the scheduler, the defaults and the kernels."`
	Version          string  `yaml:"version" default:"latest" flag:"vllm-version" help:"The vLLM release whose rules and defaults apply, such as 0.10.2."`
	MaxSeqs          int     `yaml:"max_num_seqs" min:"1" max:"1000000" flag:"max-num-seqs" help:"Most requests in one batch, on each data-parallel rank: SGLang's max_running_requests, TensorRT-LLM's max_batch_size. By default as the engine chooses."`
	MaxBatchedTokens int     `yaml:"max_num_batched_tokens" min:"1" max:"100000000" flag:"max-num-batched-tokens" help:"Most tokens computed in one step, on each data-parallel rank: SGLang's chunked_prefill_size, TensorRT-LLM's max_num_tokens. By default as the engine chooses for the GPU."`
	MaxModelLen      int     `yaml:"max_model_len" min:"0" max:"100000000" flag:"max-model-len" help:"Longest prompt plus reply. By default the limit of the model, or what the KV cache holds if that is less."`
	BlockSize        int     `yaml:"block_size" min:"1" max:"65536" help:"Tokens in a KV block, which SGLang calls a page. By default as the engine chooses: for vLLM 16, or 64 for a model with latent attention."`
	KVBlocks         int     `yaml:"kv_blocks" min:"0" max:"1000000000" flag:"kv-blocks" help:"Usable KV blocks on each replica. By default what fits beside the weights."`
	MemoryShare      float64 `yaml:"gpu_memory_utilization" min:"0" max:"1" flag:"gpu-memory-utilization" help:"Share of GPU memory that vLLM may use. By default as the vLLM release has it."`
	Async            *bool   `yaml:"async_scheduling" help:"Schedule each step while the previous one is still running on the GPU. SGLang and TensorRT-LLM call it overlap. By default as the engine has it."`

	Policy               string `yaml:"scheduling_policy" default:"fcfs" enum:"fcfs,priority,shortest-first,lpm" help:"The order in which waiting requests are admitted: by arrival (fcfs); for vLLM also by lowest priority number or by shortest prompt; for SGLang also by longest cached prefix (lpm)."`
	Preemption           string `yaml:"preemption_policy" enum:"newest,priority" help:"Which running request gives up its KV blocks when they run out: the one admitted last, or the one with the highest priority number. By default priority under that scheduling_policy and newest under the others, as in vLLM."`
	PrefixCaching        bool   `yaml:"enable_prefix_caching" default:"true" help:"Reuse the cached KV blocks of a prompt prefix that an earlier request shared."`
	ChunkedPrefill       bool   `yaml:"enable_chunked_prefill" default:"true" help:"Split a prompt over several steps when it exceeds what is left of the token budget. TensorRT-LLM does so only with trtllm.enable_chunked_prefill."`
	LongPrefillThreshold int    `yaml:"long_prefill_token_threshold" min:"0" max:"100000000" help:"Most prompt tokens of one request that one step computes. By default only max_num_batched_tokens limits them."`
	Lookahead            int    `yaml:"lookahead" min:"0" max:"1000000" help:"Most waiting requests that the scheduler considers in one step while others are running. By default there is no limit."`
	ReservePrompt        *bool  `yaml:"scheduler_reserve_full_isl" help:"Admit a request only if its whole prompt fits in free KV blocks, not just its first chunk. By default as the vLLM release has it."`

	APIServers     int `yaml:"api_servers" min:"0" max:"1024" flag:"api-server-count" help:"API server processes of a replica, which tokenize prompts and stream replies. By default as many as the engine starts."`
	StreamInterval int `yaml:"stream_interval" default:"1" min:"1" max:"1024" flag:"stream-interval" help:"Steps whose tokens are sent to the client in one chunk. The first token is sent at once."`

	MaxLoRAs    int  `yaml:"max_loras" min:"1" max:"100000" flag:"max-loras" help:"GPU slots for LoRA adapters, and so the most adapters in one step: SGLang's max_loras_per_batch. By default 1 for vLLM, 8 for SGLang and 4 for TensorRT-LLM."`
	MaxCPULoRAs int  `yaml:"max_cpu_loras" min:"1" max:"1000000" flag:"max-cpu-loras" help:"Adapters kept in CPU memory; the others are read from disk. SGLang's max_loaded_loras. By default max_loras, and for SGLang all."`
	MaxLoRARank int  `yaml:"max_lora_rank" min:"1" max:"512" flag:"max-lora-rank" help:"The rank for which the slots are made. By default the smallest that holds every adapter."`
	LoRA        LoRA `yaml:"lora" help:"The size of adapters, and the time to load one."`

	Speculative Speculative `yaml:"speculative" help:"Speculative decoding: a draft proposes tokens, and one step checks them all."`

	SGLang SGLangEngine `yaml:"sglang" help:"Settings that only SGLang has."`
	TRTLLM TRTLLMEngine `yaml:"trtllm" help:"Settings that only TensorRT-LLM has."`
}

// Title returns the engine's name as its makers write it.
func (e *Engine) Title() string {
	switch e.Kind {
	case SGLang:
		return "SGLang"
	case TRTLLM:
		return "TensorRT-LLM"
	}
	return "vLLM"
}

// Chunks reports whether the engine may split a prompt over several steps.
func (e *Engine) Chunks() bool {
	return e.ChunkedPrefill && (e.Kind != TRTLLM || e.TRTLLM.ChunkedPrefill)
}

// Speculative describes speculative decoding.
type Speculative struct {
	Tokens     int     `yaml:"tokens" min:"0" max:"64" short:"true" help:"Draft tokens for each request in each step: vLLM's num_speculative_tokens. 0 turns speculation off."`
	Method     string  `yaml:"method" default:"draft" enum:"draft,ngram,eagle,mtp" help:"What proposes the tokens: a separate draft model, n-gram lookup, an EAGLE head, or the model's own multi-token prediction (MTP) head."`
	Acceptance float64 `yaml:"acceptance" default:"0.6" min:"0" max:"1" help:"Share of all draft tokens that are accepted: the draft acceptance rate in vLLM's log."`
	DraftCost  float64 `yaml:"draft_cost" default:"0.05" min:"0" max:"10" help:"Time to draft one token for the batch, as a share of a plain decode step. Write 0 for n-gram lookup."`
}

var releasePattern = regexp.MustCompile(`^[vV]?(\d{1,4})\.(\d{1,4})([.+a-zA-Z-][\w.+-]*)?$`)

// release returns the first two numbers of the version. It reports false for "latest", and for another engine than vLLM.
func (e *Engine) release() (major, minor int, ok bool) {
	match := releasePattern.FindStringSubmatch(e.Version)
	if match == nil || e.Kind == SGLang || e.Kind == TRTLLM {
		return 0, 0, false
	}
	major, _ = strconv.Atoi(match[1])
	minor, _ = strconv.Atoi(match[2])
	return major, minor, true
}

// AtLeast reports whether the vLLM release is major.minor or a later one.
func (e *Engine) AtLeast(major, minor int) bool {
	hasMajor, hasMinor, ok := e.release()
	return !ok || hasMajor > major || hasMajor == major && hasMinor >= minor
}

func (e *Engine) check(ck *schema.Checker) {
	if _, _, ok := e.release(); !ok && e.Kind == VLLM && !strings.EqualFold(e.Version, "latest") {
		ck.Errorf(&e.Version, "%q is not a vLLM release; write latest, or a number such as 0.10.2", e.Version)
	}
	if e.Speculative.Tokens == 0 {
		ck.Unused(&e.Speculative, "speculative.tokens is 0")
	}
	if e.MaxBatchedTokens > 0 && e.LongPrefillThreshold >= e.MaxBatchedTokens {
		ck.Unused(&e.LongPrefillThreshold, "it is not below max_num_batched_tokens")
	}
}
