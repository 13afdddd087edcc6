package blis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

const scalingPolicy = `
admission: {policy: tier-shed, tier_shed_threshold: 40, slo_priorities: {batch: 3}}
routing: {policy: weighted, scorers: [{name: load-aware, weight: 3}]}
tenant_budgets: {acme: 0.5}
autoscaler: {interval_us: 2000000, analyzer: {kv_cache_threshold: 0.5}}
node_pools: [{name: n, gpu_type: H100, gpus_per_node: 8, max_nodes: 2, cost_per_hour: 16, provisioning_delay: {mean: 20, stddev: 3}}]
instance_lifecycle: {loading_delay: {mean: 10, stddev: 4}}`

// Each line's flags must give the native settings beside them, and no warning.
func TestFlagsBecomeNativeSettings(t *testing.T) {
	inScratch(t)
	write(t, "policy.yaml", scalingPolicy)
	write(t, "tiers.yaml", "kv_offload: {cpu_bytes_to_use: 1000000000, blocks_per_chunk: 4, offload_prompt_only: false, secondary_tiers: [{type: fs, root_dir: x, device_class: s3, locality: REMOTE}]}")
	write(t, "gpus.json", `{"Mine": {"TFlopsPeak": 500, "BwPeakTBs": 2, "MemoryGiB": 64, "mfuPrefill": 0.4}}`)
	write(t, "mine.yaml", "defaults: {qwen/qwen3-14b: {GPU: L40S, tensor_parallelism: 2}}\nworkloads: {tiny: {prompt_tokens: 9}}")
	spec := "aggregate_rate: 5\nnum_requests: 9\nclients:\n"
	for _, class := range classes {
		spec += fmt.Sprintf("- {id: %s, slo_class: %[1]s, rate_fraction: 1, input_distribution: %s, output_distribution: %[2]s}\n", class, "{type: constant, params: {value: 9}}")
	}
	write(t, "spec.yaml", spec)
	const classed = " --workload-spec spec.yaml"
	const split = "--num-instances 3 --prefill-instances 1 --decode-instances 2 "
	for flags, want := range map[string]string{
		"": "seed=42 requests=100 .timeout=5m .process=constant .max_num_seqs=256 .max_num_batched_tokens=2048 .input.mean=512",
		"--workload multidoc --timeout 7 --horizon 3000000 --num-requests 0 --seed 0": ".input.mean=10240 .timeout=7s duration=3s seed=0",
		"--prompt-tokens 90 --output-tokens-max 600 --prefix-tokens 8":                ".input.mean=90 .output.max=600 .prefix.tokens=8",
		"--tp 2 --hardware A100-SXM --total-kv-blocks 99 --scheduler sjf":             ".tp=2 .gpu=A100-SXM .kv_blocks=99 .scheduling_policy=shortest-first",
		"--hardware Mine --hardware-config gpus.json --latency-model roofline":        ".bf16_tflops=500 .compute_efficiency=0.4 .timing.model=roofline",
		"--defaults-filepath mine.yaml --workload tiny":                               ".gpu=L40S .tp=2 .input.mean=9",
		"--num-instances 2 --routing-policy weighted":                                 ".best_prefix=2 .score.queue=1 .score.kv=1 .refresh=50ms .cache.delay=50ms",
		"--num-instances 2 --routing-policy least-loaded --routing-latency 9":         ".score.load=1 .gateway.latency=9µs",
		"--routing-policy weighted --routing-scorers prefix-affinity:3,vllm-dp:1":     ".sent_prefix=3 .vllm_dp=1 .remember=160000",
		"--admission-policy token-bucket --token-bucket-capacity 5000":                ".bucket.size=5000 .bucket.rate=1000/s",
		"--admission-policy gaie-legacy" + classed:                                    ".batch.waiting=5 .background.kv=0.8",
		"--scheduler sjf --preemption-policy priority" + classed:                      ".scheduling_policy=shortest-first .preemption_policy=priority",
		"--scheduler priority-fcfs" + classed:                                         ".scheduling_policy=priority .preemption_policy=newest",
		"--scheduler reverse-priority" + classed:                                      ".critical.priority=1 .batch.priority=-4",
		"--policy-config policy.yaml" + classed:                                       ".sheddable.busiest=40 .batch.priority=0 .protect=3 .queue_room=3 .acme.share=0.5 .max=16 .target=0.4 .startup=30s .startup_stddev=5s .usd_per_hour=2",
		"--policy-config policy.yaml --routing-scorers no-hit-lru:1":                  ".cold_rotation=1",
		"--kv-cpu-blocks 1000 --kv-transfer-base-latency 5":                           ".cpu.chunk_tokens=16 .cpu.latency=5µs",
		"--kv-offload-config tiers.yaml":                                              ".cpu.size=1GB .disk1.chunk_tokens=64 .disk1.latency=30ms .disk1.shared=true .replies=true",
		split + "--pd-decider always --decode-tp 2":                                   ".prefill.role=prefill .decode.replicas=2 .decode.tp=2 .link=transfer",
		split + "--pd-decider prefix-threshold --pd-transfer-contention":              ".above=16 .link=cluster",
		split + "--pd-decider always --decode-routing-scorers active-requests:1":      ".router.score.in_flight=1 .prefill.policy=round-robin",
		"--flow-control --saturation-detector utilization --request-ttl 2000":         ".queue.waiting=5 .queue.timeout=2ms .poll=1ms",
		"--flow-control --saturation-detector concurrency --max-concurrency 4 --dispatch-order slo-deadline --slo-targets batch=5000 --fairness-policy round-robin " +
			"--max-gateway-queue-depth 9 --queue-shedding --in-flight-eviction": ".in_flight=4 .order=deadline .deadlines.batch=5ms .fair=requests .limit=9 .displace=true .evict=true",
	} {
		stdout, stderr, err := try(t, "run --print"+qwen+flags)
		var s *scenario.Scenario
		if err == nil {
			s, err = scenario.Parse("printed", []byte(stdout))
		}
		if err != nil {
			t.Errorf("%s: %v", flags, err)
			continue
		}
		if warnings, _ := s.Validate(); len(warnings) > 0 || stderr != "" {
			t.Errorf("%s: warned %v %s", flags, warnings, stderr)
		}
		settings := ""
		for _, setting := range s.Settings() {
			settings += fmt.Sprintf("%s=%s\n", setting.Path, setting.Value)
		}
		for setting := range strings.FieldsSeq(want) {
			if !strings.Contains(settings, setting+"\n") {
				t.Errorf("%s: no %s in\n%s", flags, setting, stdout)
			}
		}
	}
}

func TestNoFlagIsDroppedInSilence(t *testing.T) {
	inScratch(t)
	for flags, want := range map[string]string{
		"--beta-coeffs 1,2": "calibrate", "--encode-instances 1": "encoders", "--timeout 0": "-1", "--workload traces": "replay",
		"--workload chatbto": "chatbot", "--rate 2 --concurrency 2": "remove one",
		"--routing-policy weighted --routing-scorers queue:1": "queue-depth", "--slo-ttft standard=5": "unit", "--prefill-instances 2": "more than 1",
		"--model-autoscaler-interval-us 5000": "node_pools", "--fitness-weights speed:1": "throughput", "--metrics-path .": "plain file",
	} {
		if _, _, err := try(t, "run"+qwen+flags); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %q", flags, err, want)
		}
	}
	for _, flags := range []string{
		"--prompt-tokens 9 --workload chatbot", "--token-bucket-capacity 5", "--detectors all", "--routing-scorers vllm-dp:1", "--request-ttl 5",
		"--snapshot-refresh-interval 5", "--cache-signal-delay 5 --routing-policy least-loaded", "--trace-level decisions",
	} {
		if _, stderr, err := try(t, "run --print"+qwen+flags); err != nil || !strings.Contains(stderr, strings.Fields(flags)[0]+" has no effect") {
			t.Errorf("%s: got %v and %q, want a warning", flags, err, stderr)
		}
	}
}

func TestOnlyAModelThatDoesNotFitGetsMoreGPUs(t *testing.T) {
	inScratch(t)
	if _, stderr, err := try(t, "run --print --model llama-3.3-70b"); err != nil || !strings.Contains(stderr, "does not fit one h100") {
		t.Errorf("a large model: %v, %q", err, stderr)
	}
	if _, stderr, err := try(t, "run --dp 2"+qwen); !badinput.Is(err) || stderr != "" {
		t.Errorf("a small model with another fault: %v, %q", err, stderr)
	}
}

func TestRequestsAreAccountedFor(t *testing.T) {
	inScratch(t)
	stdout := blis(t, "run --rate 100 --num-instances 2 --num-requests 0 --horizon 3000000 --timeout 2 --max-model-len 1200 --max-num-seqs 8 --admission-policy token-bucket "+
		"--token-bucket-refill-rate 30000 --output-tokens 100 --metrics-path m.json --trace-output trace --trace-level decisions --summarize-trace"+qwen)
	b, arrivals := clusterOf(t, stdout), len(readRows(t, "trace.csv"))
	if min(b.Completed, b.Queued, b.Running, b.Unservable, b.TimedOut) == 0 {
		t.Errorf("some fate befell no request: %+v", b)
	}
	near(t, "injected", b.Injected, b.Completed+b.Queued+b.Running+b.Unservable+b.TimedOut, 0)
	near(t, "listed requests", len(clusterOf(t, read(t, "m.json")).Requests), b.Injected, 0)
	near(t, "duration", b.DurationS, 3, 0)
	for _, want := range []string{fmt.Sprintf("(Admission): %d\n", arrivals-b.Injected), fmt.Sprintf("Admitted: %d\n", b.Injected), `"instance_1"`} {
		if !strings.Contains(stdout, want) {
			t.Errorf("no %q in %s", want, stdout)
		}
	}
}

func TestAHorizonKeepsTheDefaultCount(t *testing.T) {
	inScratch(t)
	near(t, "requests", clusterOf(t, blis(t, "run --rate 50 --horizon 5000000"+qwen)).Injected, 100, 0)
}

func TestGoodputAgreesWithTheRequests(t *testing.T) {
	inScratch(t)
	stdout := blis(t, "run --rate 5 --slo-e2e standard=7s --metrics-path m.json --fitness-weights throughput:2"+qwen)
	b, good := clusterOf(t, read(t, "m.json")), 0
	for _, r := range b.Requests {
		if r.E2EMs <= 7000 {
			good++
		}
	}
	near(t, "good requests", good, 50, 45)
	near(t, "attainment", b.PerClass["standard"].Attainment, float64(good)/100, 0)
	near(t, "goodput", b.GoodputPerS, float64(good)/b.DurationS, 1e-9)
	if want := fmt.Sprintf("Score: %f", 2*b.ResponsesPerS/(b.ResponsesPerS+100)); !strings.Contains(stdout, want) {
		t.Errorf("no %q in %s", want, stdout)
	}
}

func TestEarlierResultsMoveAside(t *testing.T) {
	inScratch(t)
	for requests := range 3 {
		blis(t, fmt.Sprint("run --metrics-path m.json --num-requests ", requests+1, qwen))
	}
	for path, want := range map[string]int{"m.1.json": 1, "m.2.json": 2, "m.json": 3} {
		near(t, path, clusterOf(t, read(t, path)).Completed, want, 0)
	}
}

// The advice for a short run names BLIS's flags, and no class is named that the user never wrote.
func TestWarningsAreInTheUsersTerms(t *testing.T) {
	inScratch(t)
	write(t, "spec.yaml", "aggregate_rate: 20\nnum_requests: 100\nclients: [{id: a, rate_fraction: 1, slo_class: critical}, {id: b, rate_fraction: 1, slo_class: batch}]")
	write(t, "policy.yaml", "admission: {policy: tier-shed, tier_shed_threshold: 9, slo_priorities: {critical: 9}}")
	for _, line := range []string{"run --workload-spec spec.yaml --trace-output t", "replay --trace-header t.yaml --trace-data t.csv"} {
		stdout, stderr, err := try(t, line+qwen+"--policy-config policy.yaml")
		if err != nil || !strings.Contains(stdout, "Shed (batch)") || strings.Contains(stderr, "no effect") || !strings.Contains(stderr, "--num-requests or --horizon") {
			t.Errorf("%s: %v\n%s%s", line, err, stdout, stderr)
		}
	}
}

func TestATracesHalvesMoveAsideTogether(t *testing.T) {
	inScratch(t)
	write(t, "t.1.csv", "taken")
	blis(t, "run --trace-output t --num-requests 3"+qwen)
	blis(t, "run --trace-output t --num-requests 5"+qwen)
	near(t, "earlier requests", clusterOf(t, blis(t, "run --workload-spec t.2.yaml"+qwen)).Completed, 3, 0)
}

func TestAClientsModel(t *testing.T) {
	inScratch(t)
	native := func(models ...string) (string, error) {
		write(t, "spec.yaml", fmt.Sprintf("clients: [{rate_fraction: 1, model: %q}, {rate_fraction: 1, model: %q}]", models[0], models[1]))
		d := compat.NewDraft(nil)
		translateFile(d, "", d.Open("spec.yaml").Node())
		return d.Scenario.Model, d.Done()
	}
	if model, err := native("", "qwen3-8b"); model != "qwen3-8b" || err != nil {
		t.Errorf("a native verb took the model for %q: %v", model, err)
	}
	if _, stderr, err := try(t, "run --workload-spec spec.yaml"+qwen); err != nil || !strings.Contains(stderr, "qwen3-8b, which BLIS would turn away") {
		t.Errorf("another model than --model: %v, %s", err, stderr)
	}
	if model, err := native("qwen3-8b", "qwen3-14b"); model != "qwen3-8b" || err != nil {
		t.Errorf("of two models, a native verb took %q for the usual one: %v", model, err)
	}

	write(t, "t.yaml", "trace_version: 3")
	write(t, "t.csv", "request_id,slo_class,vllm_priority,model,arrival_time_us,input_tokens,output_tokens,session_id,round_index,prefix_group\n0,batch,5,a,0,9,9,,0,\n1,batch,5,b,9,9,9,,0,\n")
	if _, stderr, err := try(t, "run --workload-spec t.yaml"+qwen); err != nil || !strings.Contains(stderr, "several models") || strings.Contains(stderr, "vllm_priority") {
		t.Errorf("a trace of two models: %v, %s", err, stderr)
	}
}
