package launchline

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const (
	gib           = 1 << 30
	vllmAllGather = "allgather_reducescatter"
	vllmKernels   = "--moe-backend"
)

var vllm = dialect{
	kind:    "vllm",
	program: "vllm serve",
	kernels: vllmKernels,
	flags: []flag{
		{name: "model", read: readModel},
		revisionFlag,
		{name: "config", read: refuseFile},
		{name: "tensor-parallel-size", aliases: []string{"-tp"}, path: "tp"},
		{name: "pipeline-parallel-size", aliases: []string{"-pp"}, path: "pp"},
		{name: "data-parallel-size", aliases: []string{"-dp"}, path: "dp"},
		{name: "enable-expert-parallel", aliases: []string{"-ep"}, path: expertsPath, form: toggle},
		{name: "all2all-backend", path: ".all2all"},
		kernelsFlag(vllmKernels),
		{name: "enable-eplb", path: ".balances", form: toggle},
		{name: "eplb-config", path: ".balancing", read: readBalancing},
		{name: "enable-dbo", path: "dual_batch_overlap", form: toggle},
		{name: "enforce-eager", path: ".eager", form: toggle},
		{name: "max-cudagraph-capture-size", path: graphPath},
		{name: "dtype", path: "weight_dtype", values: dtypes},
		quantizationFlag(quantizations, "-q"),
		{name: "kv-cache-dtype", path: "kv_dtype", values: spellings{
			{"auto", ""}, {"bfloat16", "bf16"}, {"float16", "fp16"}, {"fp8", "fp8"}, {"fp8_e4m3", "fp8"}, {"fp8_e5m2", "fp8"}, {"fp8_ds_mla", "fp8"},
		}},
		{name: "max-num-seqs", path: seqsPath},
		{name: "max-num-batched-tokens", path: budgetPath, read: readTokens},
		{name: "max-model-len", path: "engine.max_model_len", read: readTokens},
		{name: "block-size", path: blockSizePath},
		{name: "num-gpu-blocks-override", path: blocksPath, read: readBlocks, write: writeBlocks},
		{name: "gpu-memory-utilization", aliases: []string{"device-memory-utilization"}, path: "engine.gpu_memory_utilization"},
		{name: "enable-prefix-caching", path: "engine.enable_prefix_caching", form: toggle},
		{name: "enable-chunked-prefill", path: chunkedPath, form: toggle},
		{name: "long-prefill-token-threshold", path: "engine.long_prefill_token_threshold"},
		{name: "async-scheduling", path: "engine.async_scheduling", form: toggle},
		{name: "scheduler-reserve-full-isl", path: "engine.scheduler_reserve_full_isl", form: toggle},
		{name: "scheduling-policy", path: "engine.scheduling_policy", values: spellings{{"fcfs", "fcfs"}, {"priority", "priority"}}},
		{name: "api-server-count", aliases: []string{"-asc"}, path: "engine.api_servers"},
		{name: "stream-interval", path: "engine.stream_interval"},
		{name: "speculative-config", aliases: []string{"-sc"}, path: ".speculation", read: readSpeculation},
		{name: "enable-lora", path: loraPath, form: toggle},
		{name: "max-loras", path: SlotsPath},
		{name: "max-cpu-loras", path: HostSlotsPath},
		{name: "max-lora-rank", path: SlotRankPath},
		{name: "lora-target-modules", path: loraTargetsPath, form: many},
		{name: "lora-modules", path: Adapters, form: many, read: readAdapters, write: writeAdapters},
		{name: "kv-offloading-size", path: ".offload_gib"},
		{name: "kv-transfer-config", path: ".connector", read: readConnector},
	},
	harmless: strings.Fields(`host port uds api-key served-model-name trust-remote-code code-revision
		download-dir load-format config-format hf-token seed root-path middleware response-role max-logprobs
		max-log-len enable-auto-tool-choice reasoning-parser enable-prompt-tokens-details enable-force-include-usage
		enable-request-id-headers enable-server-load-tracking enable-sleep-mode disable-fastapi-docs generation-config
		override-generation-config otlp-traces-endpoint distributed-executor-backend model-loader-extra-config
		safetensors-load-strategy swap-space kv-events-config prefix-caching-hash-algo kv-offloading-backend
		nnodes node-rank master-addr master-port headless data-parallel-size-local data-parallel-start-rank
		data-parallel-address data-parallel-rpc-port data-parallel-backend data-parallel-hybrid-lb
		tokenizer* chat-template* tool-* ssl-* allow* uvicorn-* log-* disable-log-* enable-log-* disable-uvicorn-* disable-access-log*`),
	toEngine:   toVLLM,
	fromEngine: fromVLLM,
	spread:     spreadVLLM,
}

func toVLLM(o Options, at Placement) {
	if o.statesLoRA() {
		o[loraPath] = "true"
	}
	if method, tokens := o.takeDraft(); tokens != "" {
		config := map[string][]string{
			"draft": {"model", DraftModel},
			"eagle": {"method", "eagle3", "model", DraftModel},
			"ngram": {"method", "ngram", "prompt_lookup_max", "4"},
			"mtp":   {"method", "mtp"},
		}[method]
		o[".speculation"] = objectOf(append(config, "num_speculative_tokens", tokens)...).String()
	}
	role := o.take("role")
	switch allToAll, allGather := o.takeExpertTraffic(); {
	case allGather:
		o[".all2all"] = vllmAllGather
	case !allToAll || at.AllToAll == "":
	case at.AllToAll != "deepep":
		o[".all2all"] = at.AllToAll
	case role == "prefill":
		o[".all2all"] = "deepep_high_throughput"
	default:
		o[".all2all"] = "deepep_low_latency"
	}
	if o[graphPath] == "0" {
		delete(o, graphPath)
		o[".eager"] = "true"
	}
	if spare := o.take("redundant_experts"); spare != "" {
		o[".balances"] = "true"
		o[".balancing"] = objectOf("num_redundant_experts", spare).String()
	}
	if !at.Leads() {
		delete(o, "engine.api_servers") // A headless node has none.
	}
	o.scale(HostCache, 1, float64(o.count("dp", 1))) // Each data-parallel rank has its own.
	nixl := objectOf("kv_connector", "NixlConnector", "kv_role", vllmRoles.write(role))
	switch bytes := o.take(HostCache); {
	case role != "" && bytes != "":
		// --kv-offloading-size would replace the connector between the pools.
		offloading := objectOf("kv_connector", "OffloadingConnector", "kv_role", "kv_both", "kv_connector_extra_config.cpu_bytes_to_use", bytes)
		o[".connector"] = objectOf("kv_connector", "MultiConnector", "kv_role", vllmRoles.write(role),
			"kv_connector_extra_config.connectors", fmt.Sprintf("[%v, %v]", nixl, offloading)).String()
	case role != "":
		o[".connector"] = nixl.String()
	case bytes != "":
		size, _ := strconv.ParseFloat(bytes, 64)
		o[".offload_gib"] = strconv.FormatFloat(size/gib, 'f', 3, 64)
	}
}

func fromVLLM(l *Line) error {
	o := l.Options
	if backend := o.take(".all2all"); backend == vllmAllGather || backend == "naive" {
		o[trafficPath] = "all_gather"
	}
	if o.take(".eager") == "true" {
		o[graphPath] = "0"
	}
	l.settleLoRA(o[loraPath] == "true", "1", "16")
	if size := o.take(".offload_gib"); size != "" {
		o[HostCache] = size
		o.scale(HostCache, gib, 1)
	}
	o.scale(HostCache, float64(o.count("dp", 1)), 1)
	return nil
}

// spreadVLLM divides the data-parallel ranks among the nodes where each rank fits in one, and otherwise the GPUs of a rank.
func spreadVLLM(o Options, at Placement) (words []string) {
	const rpcPort = "13345"
	if ranks := o.count("dp", 1); ranks%at.Nodes == 0 {
		local := ranks / at.Nodes
		words = []string{"--data-parallel-size-local", strconv.Itoa(local), "--data-parallel-address", at.Leader, "--data-parallel-rpc-port", rpcPort}
		first := fmt.Sprintf("$((%s * %d))", at.Rank, local)
		if rank, err := strconv.Atoi(at.Rank); err == nil {
			first = strconv.Itoa(rank * local)
		}
		if !at.Leads() {
			words = append(words, "--data-parallel-start-rank", first)
		}
	} else {
		words = []string{"--nnodes", strconv.Itoa(at.Nodes), "--node-rank", at.Rank, "--master-addr", at.Leader}
	}
	if !at.Leads() {
		words = append(words, "--headless")
	}
	return words
}

func refuseFile(*Line, string, string) error {
	return errors.New("the engine's own config file is not read; write its settings as flags")
}

// readTokens knows vLLM's suffixes: k and m are decimal, K and M binary.
func readTokens(l *Line, path, value string) error {
	if value == "auto" || value == "-1" {
		return nil
	}
	l.Options[path] = value
	for suffix, scale := range map[string]float64{"k": 1e3, "m": 1e6, "K": 1 << 10, "M": 1 << 20} {
		digits, found := strings.CutSuffix(value, suffix)
		if number, err := strconv.ParseFloat(digits, 64); found && err == nil {
			l.Options[path] = strconv.FormatFloat(number*scale, 'f', 0, 64)
		}
	}
	return nil
}

// readBlocks leaves out the block that vLLM keeps as a placeholder.
func readBlocks(l *Line, path, value string) error {
	blocks, err := strconv.Atoi(value)
	if err != nil || blocks < 2 {
		return fmt.Errorf("%q is not a count of 2 or more", value)
	}
	l.Options.setCount(path, blocks-1)
	return nil
}

func writeBlocks(value string) string {
	blocks, _ := strconv.Atoi(value)
	return strconv.Itoa(blocks + 1)
}

var errNotJSON = errors.New(`its value is not the JSON that vLLM takes; keep it in single quotes, like '{"key": 1}'`)

func readSpeculation(l *Line, _, value string) error {
	var config struct {
		Tokens json.Number `json:"num_speculative_tokens"`
		Method string      `json:"method"`
	}
	if json.Unmarshal([]byte(value), &config) != nil {
		return errNotJSON
	}
	method := ""
	switch {
	case strings.HasSuffix(config.Method, "mtp"): // Older releases name the family, as in deepseek_mtp.
		method = "mtp"
	case strings.HasPrefix(config.Method, "eagle"):
		method = "eagle"
	case strings.HasPrefix(config.Method, "ngram"):
		method = "ngram"
	}
	l.setDraft("--speculative-config", method, config.Tokens.String())
	return nil
}

func readBalancing(l *Line, _, value string) error {
	var config struct {
		Spare json.Number `json:"num_redundant_experts"`
	}
	if json.Unmarshal([]byte(value), &config) != nil {
		return errNotJSON
	}
	if config.Spare != "" {
		l.Options["redundant_experts"] = config.Spare.String()
	}
	return nil
}

var vllmRoles = spellings{{"kv_producer", "prefill"}, {"kv_consumer", "decode"}}

// A connector is the value of --kv-transfer-config.
type connector struct {
	Role  string `json:"kv_role"`
	Extra struct {
		Connectors []connector `json:"connectors"`
		CPUBytes   json.Number `json:"cpu_bytes_to_use"`
	} `json:"kv_connector_extra_config"`
}

func readConnector(l *Line, _, value string) error {
	var config connector
	if json.Unmarshal([]byte(value), &config) != nil {
		return errNotJSON
	}
	understood := false
	for _, c := range append(config.Extra.Connectors, config) {
		if c.Extra.CPUBytes != "" {
			l.Options[HostCache] = c.Extra.CPUBytes.String()
		}
		understood = vllmRoles.read(l, "role", c.Role) == nil || c.Extra.CPUBytes != "" || understood
	}
	if !understood {
		l.warnf(NotSimulated("--kv-transfer-config"), "--kv-transfer-config names no producer or consumer, so only the pool's role and the cluster's tiers say where KV goes")
	}
	return nil
}
