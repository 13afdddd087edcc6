package scenario

import "github.com/loadline/loadline/internal/schema"

// Engine holds the settings of vLLM that decide how requests are scheduled.
type Engine struct {
	Version          string  `yaml:"version" default:"latest" flag:"vllm-version" help:"The vLLM release whose rules and defaults apply, such as 0.10.2."`
	MaxSeqs          int     `yaml:"max_num_seqs" min:"0" flag:"max-num-seqs" help:"Most requests in one batch. By default as vLLM chooses for the GPU."`
	MaxBatchedTokens int     `yaml:"max_num_batched_tokens" min:"0" flag:"max-num-batched-tokens" help:"Most tokens computed in one step. By default as vLLM chooses for the GPU."`
	MaxModelLen      int     `yaml:"max_model_len" min:"0" flag:"max-model-len" help:"Longest prompt plus reply. By default the limit of the model, or what the KV cache holds if that is less."`
	BlockSize        int     `yaml:"block_size" min:"0" help:"Tokens in a KV block. By default 16, or 64 for a model with latent attention."`
	KVBlocks         int     `yaml:"kv_blocks" min:"0" flag:"kv-blocks" help:"Usable KV blocks on each replica. By default what fits beside the weights."`
	MemoryShare      float64 `yaml:"gpu_memory_utilization" min:"0" max:"1" flag:"gpu-memory-utilization" help:"Share of GPU memory that the engine may use. By default as the vLLM release has it."`
	Async            *bool   `yaml:"async_scheduling" help:"Plan each step while the one before runs. By default as the vLLM release has it."`
}

func (e *Engine) check(ck *schema.Checker) {}
