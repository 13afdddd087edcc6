package launchline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/files/textfile"
)

// configFlag names the YAML file that holds the settings for which trtllm-serve has no flag.
const configFlag = "extra_llm_api_options"

const (
	trtllmBlockSize = 32
	trtllmKernels   = "moe_config.backend"
)

var trtllm = dialect{
	kind:    "trtllm",
	program: "trtllm-serve",
	kernels: trtllmKernels,
	flags: []flag{
		revisionFlag,
		{name: configFlag, aliases: []string{"config"}, path: ".file"},
		{name: "set", path: ".overrides", read: appendOverride},
		{name: "tp_size", aliases: []string{"tensor_parallel_size"}, path: "tp"},
		{name: "pp_size", aliases: []string{"pipeline_parallel_size"}, path: "pp"},
		{name: "ep_size", aliases: []string{"moe_expert_parallel_size"}, path: ".expert_groups"},
		kernelsFlag(trtllmKernels),
		{name: "max_batch_size", path: seqsPath},
		{name: "max_num_tokens", path: budgetPath},
		{name: "max_seq_len", path: "engine.max_model_len"},
		{
			name: "kv_cache_free_gpu_memory_fraction", path: "engine.trtllm.free_gpu_memory_fraction",
			aliases: []string{"free_gpu_memory_fraction", "kv_cache_config.free_gpu_memory_fraction"},
		},
		{name: "num_serve_frontends", path: "engine.api_servers"},
		{name: "server_role", path: "role", values: spellings{{"CONTEXT", "prefill"}, {"GENERATION", "decode"}}},
		// Older releases have no flag for the next three, so they are written to the file.
		{name: "enable_attention_dp", path: ".dp_attention", form: enables, inFile: true},
		{name: "enable_chunked_prefill", path: "engine.trtllm.enable_chunked_prefill", form: enables, inFile: true},
		{name: "kv_cache_config.dtype", aliases: []string{"kv_cache_dtype"}, path: "kv_dtype", inFile: true, values: spellings{{"auto", ""}, {"fp8", "fp8"}}},
		{name: "kv_cache_config.tokens_per_block", path: blockSizePath, inFile: true},
		{name: "kv_cache_config.max_tokens", path: blocksPath, inFile: true},
		{name: "kv_cache_config.enable_block_reuse", path: "engine.enable_prefix_caching", inFile: true},
		{name: "kv_cache_config.host_cache_size", path: HostCache, inFile: true},
		{name: "disable_overlap_scheduler", path: "engine.async_scheduling", form: disables, inFile: true},
		{name: "scheduler_config.capacity_scheduler_policy", path: "engine.trtllm.capacity_scheduler_policy", inFile: true, values: spellings{
			{"GUARANTEED_NO_EVICT", "guaranteed_no_evict"}, {"MAX_UTILIZATION", "max_utilization"}, {"STATIC_BATCH", "static_batch"},
		}},
		{name: "attention_dp_config.enable_balance", path: "engine.trtllm.enable_balance", inFile: true},
		{name: "attention_dp_config.timeout_iters", path: "engine.trtllm.timeout_iters", inFile: true},
		{name: "attention_dp_config.batching_wait_iters", path: "engine.trtllm.batching_wait_iters", inFile: true},
		{name: "cuda_graph_config.max_batch_size", path: ".graph_batch", inFile: true},
		{name: "cuda_graph_config.enable_padding", path: ".graph_padding", inFile: true},
		{name: "stream_interval", path: "engine.stream_interval", inFile: true},
		{name: "speculative_config.decoding_type", path: ".draft_method", inFile: true, values: spellings{
			{"MTP", "mtp"}, {"Eagle3", "eagle"}, {"Eagle", "eagle"}, {"DraftTarget", "draft"}, {"NGram", "ngram"},
		}},
		{name: "speculative_config.num_nextn_predict_layers", path: ".draft_layers", inFile: true},
		{name: "speculative_config.max_draft_len", path: ".draft_tokens", inFile: true},
		{name: "speculative_config.speculative_model", aliases: []string{"speculative_config.speculative_model_dir"}, path: ".draft_model", inFile: true},
		{name: "lora_config.max_loras", path: SlotsPath, inFile: true},
		{name: "lora_config.max_cpu_loras", path: HostSlotsPath, inFile: true},
		{name: "lora_config.max_lora_rank", path: SlotRankPath, inFile: true},
		{name: "cache_transceiver_config.backend", path: ".transfer", inFile: true},
		{name: "return_perf_metrics", path: ".metrics", inFile: true},
		{name: "enable_iter_perf_stats", path: ".step_metrics", inFile: true},
	},
	harmless: strings.Fields(`host port backend log_level trust_remote_code served_model_name gpus_per_node
		reasoning_parser tool_parser chat_template tokenizer num_postprocess_workers print_iter_log
		cuda_graph_config.* cache_transceiver_config.* lora_config.lora_dir lora_config.lora_ckpt_source`),
	toEngine:   toTRTLLM,
	fromEngine: fromTRTLLM,
	spread: func(o Options, at Placement) []string {
		return []string{"mpirun", "--allow-run-as-root", "-n", strconv.Itoa(o.GPUs()), "--host", at.Hosts, "trtllm-llmapi-launch"}
	},
}

// toTRTLLM counts GPUs as TensorRT-LLM does. With attention DP, each GPU is a rank.
func toTRTLLM(o Options, at Placement) {
	gpus := o.count("tp", 1) * o.count("dp", 1)
	o.scale(HostCache, 1, float64(o.GPUs()))
	if o.count("dp", 1) > 1 {
		if o.count("tp", 1) == 1 {
			delete(o, "dp")
		}
		o.setCount("tp", gpus)
		o[".dp_attention"] = "true"
	}
	if o.take(expertsPath) == "true" {
		o.setCount(".expert_groups", gpus)
	}
	if seqs := o[seqsPath]; seqs != "" && o["role"] != "prefill" { // The simulation assumes CUDA graphs for every batch.
		o[".graph_batch"] = seqs
		o[".graph_padding"] = "true"
	}
	o.scale(blocksPath, float64(o.count(blockSizePath, trtllmBlockSize)), 1)
	if o["role"] != "" {
		o[".transfer"] = "DEFAULT"
	}
	if at.Metrics {
		o[".metrics"] = "true"
		o[".step_metrics"] = "true"
	}
	method, tokens := o.takeDraft()
	if tokens == "" {
		return
	}
	o[".draft_method"] = method
	o[".draft_tokens"] = tokens
	switch method {
	case "mtp": // Older releases take the length only from this key.
		o[".draft_layers"] = tokens
	case "draft", "eagle":
		o[".draft_model"] = DraftModel
	}
}

func fromTRTLLM(l *Line) error {
	if err := l.readConfiguration(); err != nil {
		return err
	}
	o := l.Options
	if o.take(".dp_attention") == "true" {
		if err := l.divideTensorParallel(o.count("tp", 1)); err != nil {
			return err
		}
	}
	l.readExpertGroups("--ep_size", o.count(".expert_groups", 1))
	o.scale(blocksPath, 1, float64(o.count(blockSizePath, trtllmBlockSize)))
	o.scale(HostCache, float64(o.GPUs()), 1)
	if method := o.take(".draft_method"); method != "" {
		l.setDraft("speculative_config", method, cmp.Or(o[".draft_tokens"], o[".draft_layers"], "1"))
	}
	if o.statesLoRA() && o[SlotsPath] == "" {
		l.warnf("slots-assumed", "lora_config has no max_loras, so TensorRT-LLM sizes its cache of adapters from free memory; 4 slots are simulated")
	}
	l.settleLoRA(o.statesLoRA(), "4", "64")
	return nil
}

func appendOverride(l *Line, path, value string) error {
	key, text, found := strings.Cut(value, "=")
	if !found {
		return errors.New("write it as PATH=VALUE")
	}
	l.Options[path] += key + ": " + text + "\n"
	return nil
}

// readConfiguration reads the file, which the flags override, and then --set, which overrides both.
func (l *Line) readConfiguration() error {
	flags := maps.Clone(l.Options)
	if name := flags[".file"]; name != "" {
		text, written := l.script.files[name]
		if !written && l.dir == "" {
			return fmt.Errorf("--%s names %s, which no ConfigMap here holds; add that ConfigMap", configFlag, name)
		}
		if !written {
			if !filepath.IsAbs(name) {
				name = filepath.Join(l.dir, name)
			}
			content, err := textfile.Read(name)
			if err != nil {
				return fmt.Errorf("--%s: %w", configFlag, err)
			}
			text = string(content)
		}
		if err := l.readSettings(name, text); err != nil {
			return err
		}
	}
	maps.Copy(l.Options, flags)
	return l.readSettings("--set", flags[".overrides"])
}

func (l *Line) readSettings(source, text string) error {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	const unknown = "__unknown__"
	root, err := schema.ParseYAML(source, []byte(strings.ReplaceAll(text, Unknown, unknown)))
	if err != nil {
		return err
	}
	var visit func(key string, n *schema.Node) error
	visit = func(key string, n *schema.Node) error {
		f := l.dialect.find(dashed(key))
		switch {
		case n.Kind == schema.Mapping:
			for _, child := range n.Children {
				if err := visit(strings.TrimPrefix(key+"."+child.Key, "."), child); err != nil {
					return err
				}
			}
		case n.Kind == schema.Null || f == nil && l.dialect.isHarmless(dashed(key)):
		case f == nil:
			l.warnf(NotSimulated(key), "%s of %s is not simulated", key, filepath.Base(source))
		case strings.Contains(n.Text, unknown):
			return fmt.Errorf("%s has a shell variable in it; write its value", key)
		default:
			if err := f.apply(l, strings.ToLower(n.Text)); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
		return nil
	}
	return visit("", root)
}
