package blis

import (
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/compat"
)

func value(name, help string) compat.Flag { return compat.Flag{Names: []string{name}, Help: help} }

func toggle(name, help string) compat.Flag {
	return compat.Flag{Names: []string{name}, Help: help, Switch: true}
}

// unlisted flags are described by the help of a flag before them.
func unlisted(names string) []compat.Flag { return each(names, compat.Flag{}) }

func each(names string, like compat.Flag) (flags []compat.Flag) {
	for name := range strings.FieldsSeq(names) {
		like.Names = []string{name}
		flags = append(flags, like)
	}
	return flags
}

var (
	logFlag      = value("--log", "")
	defaultsFlag = value("--defaults-filepath", "BLIS's defaults.yaml, for its presets and each model's GPU and TP. None is needed.")
	traceFlags   = []compat.Flag{value("--trace-header", "The YAML half of a TraceV2."), value("--trace-data", "The CSV half of a TraceV2.")}
)

var targetFlags = []compat.Flag{
	value("--slo-ttft", "Goodput targets by class, such as critical=100ms,standard=1s."),
	value("--slo-itl", "The same for a request's mean time between tokens."),
	value("--slo-e2e", "The same for its whole time."),
}

var commonFlags = slices.Concat([]compat.Flag{
	value("--model", "The model (required)."),
	value("--seed", "Names every random draw. By default the spec's, or 42 with no spec."),
	value("--horizon", "End after this many microseconds."),
	value("--think-time-ms", "The pause between a reply and the same user's next request."),
	toggle("--lazy-generation", ""), logFlag, defaultsFlag,
}, targetFlags,
	each("--detectors --saturation-config --saturation-final-window", compat.Flag{Ignored: "loadline warns of an overloaded run by itself"}),
	each("--saturation-report", compat.Flag{Refused: "it has no saturation detectors; `loadline run --json` says whether a run is overloaded"}),
)

var loadFlags = slices.Concat([]compat.Flag{
	value("--workload-spec", "A workload spec, version 1 or 2."),
	value("--workload", "A preset: chatbot, contentgen, summarization or multidoc."),
	value("--rate", "Evenly spaced requests a second (1), unless the spec has a rate."),
	value("--concurrency", "Users who each wait for their reply, in place of a rate."),
	value("--num-requests", "How many to send. By default as the spec says, or 100."),
	value("--prompt-tokens", "The mean prompt (512). Also with -stdev (256), -min (2) and -max (7000)."),
	value("--output-tokens", "The mean reply, likewise."),
	value("--prefix-tokens", "Shared tokens in front of each prompt."),
	value("--timeout", "Seconds after which a request is given up (300), or -1."),
}, unlisted("--prompt-tokens-stdev --prompt-tokens-min --prompt-tokens-max --output-tokens-stdev --output-tokens-min --output-tokens-max"))

var clusterFlags = slices.Concat([]compat.Flag{
	value("--model-config-folder", "A folder with the model's config.json, in place of the catalogue."),
	value("--hardware", "The GPU (H100)."),
	value("--hardware-config", "A JSON file of GPUs' figures, in place of the catalogue."),
	value("--tp", "GPUs that share each layer. By default the fewest that hold the model."),
	value("--dp", "Data-parallel groups, for a mixture of experts."),
	toggle("--enable-expert-parallel", "Give each GPU whole experts."),
	value("--latency-model", "trained-physics, which is loadline's fitted model, or roofline."),
	value("--max-num-seqs", "Most requests in a batch (256)."),
	value("--max-num-batched-tokens", "Most tokens in a step (2048)."),
	value("--long-prefill-token-threshold", "Most prompt tokens of one request in a step."),
	value("--max-model-len", "The longest prompt plus reply."),
	value("--block-size-in-tokens", "Tokens in a KV block (16)."),
	value("--total-kv-blocks", "KV blocks on each instance. By default what fits."),
	value("--gpu-memory-utilization", "The share of GPU memory to use (0.9)."),
	value("--scheduler", "fcfs, priority-fcfs, sjf or reverse-priority."),
	value("--preemption-policy", "fcfs, or priority under priority-fcfs."),

	value("--num-instances", "Replicas (1)."),
	value("--policy-config", "A policy file. Flags win over it."),
	value("--routing-policy", "round-robin, least-loaded, weighted or always-busiest."),
	value("--routing-scorers", "Weights, such as precise-prefix-cache:2,queue-depth:1,kv-utilization:1."),
	value("--snapshot-refresh-interval", "Microseconds between the instances' reports of load (50000)."),
	value("--cache-signal-delay", "Microseconds until the router hears of a change to a cache (50000)."),
	value("--admission-policy", "always-admit, token-bucket, tier-shed, gaie-legacy or reject-all."),
	value("--token-bucket-capacity", "Input tokens (10000). It refills at --token-bucket-refill-rate (1000 a second)."),
	value("--admission-latency", "Microseconds before each request is admitted, with --routing-latency."),
	value("--model-autoscaler-interval-us", "Microseconds between the autoscaler's readings."),

	toggle("--flow-control", "Queue at the gateway while --saturation-detector says that the instances are full."),
	value("--saturation-detector", "utilization (--queue-depth-threshold, --kv-cache-util-threshold) or concurrency (--max-concurrency)."),
	value("--dispatch-order", "fifo, priority, or slo-deadline with --slo-targets class=microseconds."),
	value("--fairness-policy", "global-strict, or round-robin over tenants."),
	value("--max-gateway-queue-depth", "Most requests in the queue. --per-band-capacity limits one priority, and --request-ttl the wait."),
	toggle("--queue-shedding", "A full queue drops a sheddable request for a more urgent one."),
	toggle("--in-flight-eviction", "A sheddable request in flight gives way to a more urgent one."),

	value("--prefill-instances", "Instances that compute prompts. Also --decode-instances and --prefill-decode-instances."),
	value("--pd-decider", "never, always, or prefix-threshold with --pd-prefix-threshold (16 uncached tokens)."),
	value("--pd-transfer-bandwidth", "GB a second (25), after --pd-transfer-base-latency (0.05 ms)."),
	toggle("--pd-transfer-contention", "Transfers share that bandwidth."),
	value("--prefill-tp", "One pool's own; so are --{prefill,decode}-{tp,hardware,latency-model,max-model-len,routing-scorers}."),
	value("--kv-offload-config", "A file of KV tiers."),
	value("--kv-cpu-blocks", "KV blocks in CPU memory, moved at --kv-transfer-bandwidth blocks a microsecond (100)."),

	value("--metrics-path", "Write the cluster's metrics, with every request, to this file."),
	value("--trace-output", "Write the run as a TraceV2: this name with .yaml and .csv."),
	value("--fitness-weights", "Print a weighted score, such as of throughput:0.5,p99_ttft:0.5."),
	toggle("--summarize-trace", "With --trace-level decisions: print where requests went."),
},
	unlisted(`--token-bucket-refill-rate --routing-latency --queue-depth-threshold --kv-cache-util-threshold --max-concurrency
		--slo-targets --per-band-capacity --request-ttl --usage-limit-threshold --dispatch-tick-interval
		--decode-instances --prefill-decode-instances --pd-prefix-threshold --pd-transfer-base-latency --decode-tp
		--prefill-hardware --decode-hardware --prefill-latency-model --decode-latency-model --prefill-max-model-len --decode-max-model-len
		--prefill-routing-scorers --decode-routing-scorers --encode-instances --encode-decider
		--kv-offload-threshold --kv-transfer-bandwidth --kv-transfer-base-latency --trace-level`),
	each("--counterfactual-k", compat.Flag{Ignored: "loadline does not compute a router's regret"}),
	each("--moe-comm-backend", compat.Flag{Ignored: "the exchange between experts is timed from the GPUs' links"}),
	each("--alpha-coeffs --beta-coeffs", compat.Flag{Refused: "its step times have other terms; fit those to your GPUs with `loadline calibrate`"}),
	[]compat.Flag{value("--lora-config", "A file of LoRA adapters and their costs, which the other --lora flags override.")},
	unlisted("--lora-adapter-capacity --lora-footprint-bytes-per-rank --lora-load-bandwidth-bytes-us --lora-load-base-latency-us --lora-scorer-weight"),
)

var thinkFlag = value("--think-time-dist", "The pause as constant:value=500ms or lognormal:mu=2,sigma=0.6,min=3s,max=30s.")

var replayFlags = []compat.Flag{
	value("--results-path", "Write each completed request's latencies to this file, for calibrate."),
	value("--session-mode", "fixed keeps the recorded times; in closed-loop a round waits for the reply before it."),
	thinkFlag,
}

var observeFlags = []compat.Flag{
	value("--server-url", "The server (required)."),
	value("--api-format", "completions or chat."),
	value("--api-key", "A bearer token. By default OPENAI_API_KEY."),
	value("--server-type", "A note for the trace's header (vllm)."),
	value("--max-concurrency", "Most requests in flight under a rate (256)."),
	value("--warmup-requests", "Leave the first so many out of the trace."),
	value("--prewarm-duration", "Send small requests for this long first."),
	toggle("--no-streaming", "Ask for whole replies."),
	toggle("--unconstrained-output", "Let the model end its replies."),
	toggle("--record-itl", "Also write the time of each chunk, to --itl-output."),
	value("--rtt-ms", "The round trip to the server, for calibrate."),
	toggle("--scrape-kv-metrics", "Note the server's cache hit rate, from /metrics or --kv-metrics-url."),
	thinkFlag, value("--itl-output", ""), value("--kv-metrics-url", ""), value("--vllm-commit", ""),
}

var calibrateFlags = slices.Concat([]compat.Flag{
	value("--sim-results", "What `blis replay --results-path` wrote (required)."),
	value("--report", "The JSON file to write (required)."),
	value("--warmup-requests", "Skip ids below this. By default as the header says."),
	value("--network-rtt-us", "Added to each simulated time. By default as the header says."),
	value("--network-bandwidth-mbps", "Adds 32 bits a token at this speed."),
	value("--itl-data", "What `blis observe --record-itl` wrote."),
	value("--sim-metrics", "What `blis replay --metrics-path` wrote, to compare hit rates."),
	value("--hit-rate-tolerance-pp", "Percentage points by which hit rates may differ (5)."),
	value("--ttft-mape-threshold", "The mean error allowed in TTFT (0.15)."),
	logFlag,
}, each("--adapter-reference --adapter-mape-threshold --sim-metrics-blind", compat.Flag{Refused: "it has no reader for the reference files of BLIS's adapter study"}))
