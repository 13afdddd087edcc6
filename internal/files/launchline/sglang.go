package launchline

import (
	"cmp"
	"strconv"
	"strings"
)

const sglangKernels = "--moe-runner-backend"

var sglang = dialect{
	kind:    "sglang",
	program: "python3 -m sglang.launch_server --model-path",
	kernels: sglangKernels,
	flags: []flag{
		{name: "model-path", aliases: []string{"model"}, read: readModel},
		revisionFlag,
		{name: "config", read: refuseFile},
		{name: "tp-size", aliases: []string{"tp", "tensor-parallel-size"}, path: "tp"},
		{name: "pp-size", aliases: []string{"pp", "pipeline-parallel-size"}, path: "pp"},
		{name: "dp-size", aliases: []string{"dp", "data-parallel-size"}, path: "dp"},
		{name: "enable-dp-attention", path: ".dp_attention", form: enables},
		{name: "ep-size", aliases: []string{"ep", "expert-parallel-size"}, path: ".expert_groups"},
		{name: "moe-a2a-backend", path: ".all2all"},
		kernelsFlag(sglangKernels),
		{name: "enable-eplb", path: ".balances", form: enables},
		{name: "ep-num-redundant-experts", path: "redundant_experts"},
		{name: "enable-two-batch-overlap", path: "dual_batch_overlap", form: enables},
		{name: "disable-cuda-graph", path: ".eager", form: enables}, // Newer releases have replaced it, so it is only read.
		{name: "dtype", path: "weight_dtype", values: dtypes},
		quantizationFlag(append(spellings{{"w8a8_int8", "int8"}}, quantizations...)),
		{name: "kv-cache-dtype", path: "kv_dtype", values: spellings{{"auto", ""}, {"bf16", "bf16"}, {"bfloat16", "bf16"}, {"fp8_e4m3", "fp8"}, {"fp8_e5m2", "fp8"}}},
		{name: "max-running-requests", path: seqsPath},
		{name: "chunked-prefill-size", path: budgetPath},
		{name: "max-prefill-tokens", path: "engine.sglang.max_prefill_tokens"},
		{name: "context-length", path: "engine.max_model_len", read: readTokens},
		{name: "page-size", path: blockSizePath},
		{name: "max-total-tokens", path: blocksPath},
		{name: "mem-fraction-static", path: "engine.sglang.mem_fraction_static"},
		{name: "disable-radix-cache", path: "engine.enable_prefix_caching", form: disables},
		{name: "disable-overlap-schedule", path: "engine.async_scheduling", form: disables},
		{name: "enable-mixed-chunk", path: "engine.sglang.enable_mixed_chunk", form: enables},
		{name: "schedule-policy", path: "engine.scheduling_policy", values: spellings{{"fcfs", "fcfs"}, {"lpm", "lpm"}}},
		{name: "schedule-conservativeness", path: "engine.sglang.schedule_conservativeness"},
		{name: "load-balance-method", path: "engine.sglang.load_balance_method", values: spellings{
			{"auto", ""}, {"round_robin", "round_robin"}, {"total_requests", "total_requests"}, {"total_tokens", "total_tokens"},
			{"follow_bootstrap_room", "round_robin"}, {"shortest_queue", "total_requests"}, {"minimum_tokens", "total_tokens"},
		}},
		{name: "mamba-full-memory-ratio", path: "engine.sglang.mamba_full_memory_ratio"},
		{name: "scheduler-recv-interval", path: "engine.sglang.scheduler_recv_interval"},
		{name: "tokenizer-worker-num", path: "engine.api_servers"},
		{name: "stream-interval", path: "engine.stream_interval"},
		{name: "speculative-algorithm", path: ".draft_method", values: spellings{
			{"NEXTN", "mtp"}, {"EAGLE3", "eagle"}, {"EAGLE", "eagle"}, {"STANDALONE", "draft"}, {"NGRAM", "ngram"},
		}},
		{name: "speculative-draft-model-path", aliases: []string{"speculative-draft-model"}, path: ".draft_model"},
		{name: "speculative-num-steps", path: ".draft_steps"},
		{name: "speculative-eagle-topk", path: ".draft_branches"},
		{name: "speculative-num-draft-tokens", path: ".checked_tokens"},
		{name: "enable-lora", path: loraPath, form: enables},
		{name: "max-loras-per-batch", path: SlotsPath},
		{name: "max-loaded-loras", path: HostSlotsPath},
		{name: "max-lora-rank", path: SlotRankPath},
		{name: "lora-target-modules", path: loraTargetsPath, form: many},
		{name: "lora-paths", path: Adapters, form: many, read: readAdapters, write: writeAdapters},
		{name: "enable-hierarchical-cache", path: ".offloads", form: enables},
		{name: "hicache-size", path: HostCache},
		{name: "disaggregation-mode", path: "role", values: spellings{{"null", ""}, {"prefill", "prefill"}, {"decode", "decode"}}},
		{name: "disaggregation-transfer-backend", path: ".transfer"},
		{name: "enable-metrics", path: ".metrics", form: enables},
	},
	harmless: strings.Fields(`host port api-key served-model-name trust-remote-code download-dir load-format
		random-seed reasoning-parser enable-cache-report watchdog-timeout dist-timeout skip-server-warmup
		nnodes node-rank dist-init-addr nccl-port base-gpu-id disaggregation-bootstrap-port disaggregation-ib-device
		model-loader-extra-config kv-events-config decode-log-interval tokenizer-path tokenizer-mode chat-template* tool-* log-*`),
	toEngine:   toSGLang,
	fromEngine: fromSGLang,
	spread: func(_ Options, at Placement) []string {
		return []string{"--nnodes", strconv.Itoa(at.Nodes), "--node-rank", at.Rank, "--dist-init-addr", at.Leader + ":20000"}
	},
}

const gigabyte = 1e9

// toSGLang counts GPUs and limits over all data-parallel ranks, as SGLang's flags do.
func toSGLang(o Options, at Placement) {
	ranks, gpus := o.count("dp", 1), o.count("tp", 1)*o.count("dp", 1)
	o.scale(HostCache, 1, float64(o.GPUs())*gigabyte)
	if o[HostCache] != "" {
		o[".offloads"] = "true"
	}
	if ranks > 1 {
		o.setCount("tp", gpus)
		o[".dp_attention"] = "true"
	}
	if allToAll, _ := o.takeExpertTraffic(); allToAll {
		o[".all2all"] = cmp.Or(at.AllToAll, "deepep")
	}
	if o.take(expertsPath) == "true" {
		o.setCount(".expert_groups", gpus)
	}
	if o["redundant_experts"] != "" {
		o[".balances"] = "true"
	}
	if o.statesLoRA() {
		o[loraPath] = "true"
		if o[Adapters] == "" { // SGLang has no adapter to learn them from.
			o[loraTargetsPath] = "all"
		}
	}
	o.scale(seqsPath, float64(ranks), 1)
	o.scale(budgetPath, float64(ranks), 1)
	o.scale(blocksPath, float64(o.count(blockSizePath, 1)), 1)
	if o.take(chunkedPath) == "false" {
		o[budgetPath] = "-1"
	}
	if o["role"] != "" {
		o[".transfer"] = "nixl"
	}
	if at.Metrics {
		o[".metrics"] = "true"
	}
	method, tokens := o.takeDraft()
	if tokens == "" {
		return
	}
	steps, _ := strconv.Atoi(tokens)
	o[".draft_method"] = method
	o.setCount(".checked_tokens", steps+1)
	if method != "ngram" {
		o[".draft_steps"] = tokens
		o[".draft_branches"] = "1"
	}
	if method == "draft" || method == "eagle" {
		o[".draft_model"] = DraftModel
	}
}

func fromSGLang(l *Line) error {
	o := l.Options
	ranks := o.count("dp", 1)
	if o.take(".dp_attention") == "" && ranks > 1 { // Each rank is then a whole engine.
		o["replicas"] = o.take("dp")
		ranks = 1
	}
	if err := l.divideTensorParallel(ranks); err != nil {
		return err
	}
	groups := o.count(".expert_groups", 1)
	if backend := o.take(".all2all"); backend != "" && backend != "none" {
		groups = o.count("tp", 1) * ranks
	} else if groups > 1 && ranks > 1 {
		o[trafficPath] = "all_gather"
	}
	if o.take(".eager") == "true" {
		o[graphPath] = "0"
	}
	l.readExpertGroups("--ep-size", groups)
	if o[budgetPath] == "-1" {
		delete(o, budgetPath)
		o[chunkedPath] = "false"
	}
	o.scale(seqsPath, 1, float64(ranks))
	o.scale(budgetPath, 1, float64(ranks))
	if o[blocksPath] != "" {
		o.setCount(blockSizePath, o.count(blockSizePath, 1))
		o.scale(blocksPath, 1, float64(o.count(blockSizePath, 1)))
	}
	o.scale(HostCache, float64(o.GPUs())*gigabyte, 1)
	switch offloads := o.take(".offloads") != ""; {
	case !offloads:
		delete(o, HostCache)
	case o[HostCache] == "":
		l.warnf(NotSimulated("--enable-hierarchical-cache"), "--enable-hierarchical-cache has no --hicache-size, so only the cluster's tiers say where KV goes")
	}
	l.settleLoRA(o[loraPath] == "true" || o[Adapters] != "", "8", "")
	readSGLangDraft(l)
	return nil
}

func readSGLangDraft(l *Line) {
	const usualSteps = 3
	o := l.Options
	method := o.take(".draft_method")
	if method == "" {
		return
	}
	if method == "eagle" && o[".draft_model"] == "" { // With no draft model, SGLang uses the model's own head.
		method = "mtp"
	}
	if o.count(".draft_branches", 1) > 1 {
		l.warnf(NotSimulated("--speculative-eagle-topk"), "--speculative-eagle-topk drafts a tree, and one branch of it is simulated")
	}
	steps := o.count(".draft_steps", o.count(".checked_tokens", usualSteps+1)-1)
	l.setDraft("--speculative-algorithm", method, strconv.Itoa(steps))
}
