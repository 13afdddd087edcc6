package scenario_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/scenario"
)

func withCommand(t *testing.T, command string) *scenario.Scenario {
	t.Helper()
	s := scenario.New()
	if err := s.Set("cluster.command", command); err != nil {
		t.Fatal(err)
	}
	return s
}

func commandOf(s *scenario.Scenario) string { return s.Cluster.Pools["default"].ServeCommand(s.Model) }

func TestCommandsAsPeopleWriteThem(t *testing.T) {
	for command, want := range map[string]string{
		"vllm serve Qwen/Qwen3-32B -tp 2 --max_num_seqs=64 --port 8000":                         "Qwen/Qwen3-32B --tensor-parallel-size 2 --max-num-seqs 64",
		"CUDA_VISIBLE_DEVICES=0 /opt/bin/vllm serve m \\\r\n  --max-model-len 32K > log 2>&1 &": "m --max-model-len 32768",
		"vllm serve m \\ --max-num-batched-tokens 1.5k \\ --max-model-len auto":                 "m --max-num-batched-tokens 1500",
		"python3 -m vllm.entrypoints.openai.api_server --model m -q awq --dtype half":           "m --quantization awq",
		"docker run --gpus all -p 8000:8000 vllm/vllm-openai:v0.10.2 --model m -pp 2":           "m --pipeline-parallel-size 2",
		"vllm serve --no-enable-prefix-caching m --kv-cache-dtype fp8_e4m3":                     "m --kv-cache-dtype fp8 --no-enable-prefix-caching",
		"vllm serve -tp 4 'my model' -tp 1":                                                     "'my model'",
		"vllm serve m --speculative-config.num_speculative_tokens 3":                            `m --speculative-config '{"model": "DRAFT_MODEL", "num_speculative_tokens": 3}'`,
	} {
		if got := commandOf(withCommand(t, command)); got != "vllm serve "+want {
			t.Errorf("%s\n got %s\nwant vllm serve %s", command, got, want)
		}
	}
}

func TestEveryFlagSurvivesARoundTrip(t *testing.T) {
	const command = `vllm serve org/model --tensor-parallel-size 2 --pipeline-parallel-size 2 --data-parallel-size 4 --enable-expert-parallel` +
		` --quantization fp8 --kv-cache-dtype fp8 --max-num-seqs 64 --max-num-batched-tokens 4096 --max-model-len 8192 --block-size 32` +
		` --num-gpu-blocks-override 1001 --gpu-memory-utilization 0.85 --no-enable-prefix-caching --no-enable-chunked-prefill` +
		` --long-prefill-token-threshold 512 --no-async-scheduling --scheduler-reserve-full-isl --scheduling-policy priority` +
		` --speculative-config '{"model": "DRAFT_MODEL", "num_speculative_tokens": 3}'` +
		` --kv-transfer-config '{"kv_connector": "NixlConnector", "kv_role": "kv_producer"}'`
	s := withCommand(t, command)
	if got := commandOf(s); got != command {
		t.Errorf("got %s", got)
	}
	if p := s.Cluster.Pools["default"]; p.Engine.KVBlocks != 1000 || p.Role != "prefill" || p.DP != 4 {
		t.Errorf("got %+v", p)
	}
}

func TestKeysBesideACommandBeatIt(t *testing.T) {
	s, err := scenario.Parse("fleet.yaml", []byte(`
rate: 1
cluster:
  pools:
    a:
      command: docker run vllm/vllm-openai:v0.10.2 --model one -tp 4 --max-num-seqs 8 --block-size 32 --api-key s3cret
      tp: 2
      engine: {max_num_seqs: 16}
    b:
      command: vllm serve org/One --disable-cascade-attn --made-up=s3cret
`))
	if err != nil {
		t.Fatal(err)
	}
	if a := s.Cluster.Pools["a"]; s.Model != "one" || a.TP != 2 || a.Engine.MaxSeqs != 16 || a.Engine.BlockSize != 32 || a.Engine.Version != "0.10.2" {
		t.Errorf("got model %s and %+v", s.Model, a)
	}
	warnings, err := s.Validate()
	want := []string{
		"fleet.yaml:10: --disable-cascade-attn is not simulated.", "fleet.yaml:10: --made-up is not simulated.",
	}
	if err != nil || !slices.Equal(warnings, want) {
		t.Errorf("got %q and %v", warnings, err)
	}
	if strings.Contains(string(s.YAML()), "s3cret") {
		t.Error("the API key is in the saved scenario")
	}
}

func TestQuantizationsByTheirPresentNames(t *testing.T) {
	for _, program := range []string{"vllm serve m", "sglang serve --model-path m"} {
		for name, want := range map[string]string{"modelopt": "auto", "modelopt_fp8": "fp8", "fp8_per_tensor": "fp8", "fp8_per_block": "fp8", "mxfp8": "fp8"} {
			s := withCommand(t, program+" --quantization "+name+" # a comment")
			warnings, _ := s.Validate()
			warned := slices.ContainsFunc(warnings, func(text string) bool { return strings.Contains(text, "leaves the format to the checkpoint") })
			if got := s.Cluster.Pools["default"].WeightDtype; got != want || warned != (want == "auto") {
				t.Errorf("%s with %s: got %s and %q, want %s", program, name, got, warnings, want)
			}
		}
	}
}

func TestWhatACommandLeavesOpenHasACode(t *testing.T) {
	for command, want := range map[string]string{
		"vllm serve m -q fp8 --port 1":                       "",
		"vllm serve m --revision v2":                         "not-simulated:--revision",
		"trtllm-serve m --hf_revision v2":                    "not-simulated:--revision",
		"vllm serve m --made-up 3":                           "not-simulated:--made-up",
		"vllm serve $MODEL":                                  "shell-variable",
		"sglang serve --model m --moe-runner-backend triton": "not-simulated:--moe-runner-backend",
		"vllm serve m --kv-offloading-size 10":               "bandwidth-assumed",
	} {
		var codes []string
		for _, warning := range withCommand(t, command).ReadWarnings() {
			codes = append(codes, warning.Code)
		}
		if got := strings.Join(codes, " "); got != want {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestBadCommands(t *testing.T) {
	for command, want := range map[string]string{
		"ollama serve m":                             "does not start vLLM",
		"vllm serve 'm":                              "check its quotes",
		"vllm serve m -tp":                           "-tp needs one value",
		"vllm serve m -tp $TP":                       "shell variable",
		"vllm serve m -tp two":                       "tp",
		"vllm serve m --config my.yaml":              "write its settings as flags",
		"vllm serve m -q gguf":                       "set the pool's weight_dtype",
		"vllm serve m --enable-prefix-caching false": "write --no-enable-prefix-caching",
		"vllm serve m --speculative-config 3":        "single quotes",
	} {
		if err := scenario.New().Set("cluster.command", command); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
	}
}

func FuzzCommand(f *testing.F) {
	f.Add(`vllm serve m -tp 2 --max-model-len=8k --no-async-scheduling -sc '{"method": "ngram"}'`)
	f.Add("docker run vllm/vllm-openai:v0.10.2 \\\n --model m")
	f.Add("python -m sglang.launch_server --model-path m --tp 8 --dp 4 --enable-dp-attention --max-running-requests 64")
	f.Add("echo {enable_attention_dp: true} > x && trtllm-serve m --tp_size 4 --config x")
	f.Fuzz(func(t *testing.T, command string) {
		s := scenario.New()
		if s.Set("cluster.command", command) != nil {
			return
		}
		s.Model = "m"
		written := commandOf(s)
		if again := commandOf(withCommand(t, written)); again != written {
			t.Errorf("%s\nread back as %s", written, again)
		}
	})
}

func TestCommandsThatNameDifferentModelsGiveThemToTheirPools(t *testing.T) {
	s, err := scenario.Parse("fleet.yaml", []byte("cluster:\n  pools:\n    a: {command: vllm serve one}\n    b: {command: trtllm-serve two}\n"))
	if err != nil {
		t.Fatal(err)
	}
	if got := [...]string{s.Model, s.Cluster.Pools["a"].Model, s.Cluster.Pools["b"].Model}; got != [...]string{"", "one", "two"} {
		t.Errorf("got the models %q", got)
	}
}

// hasSettings fails unless s has each path=value, where a path starts in the cluster.
func hasSettings(t *testing.T, s *scenario.Scenario, settings string) {
	t.Helper()
	var all []string
	for _, setting := range s.Settings() {
		path := strings.TrimPrefix(strings.TrimPrefix(setting.Path, "cluster."), "pools.")
		all = append(all, strings.TrimPrefix(path, "default.")+"="+setting.Value)
	}
	for want := range strings.FieldsSeq(settings) {
		if !slices.Contains(all, want) {
			t.Errorf("%s is missing from %q", want, all)
		}
	}
}

func TestTheCommandsOfEveryEngine(t *testing.T) {
	for command, want := range map[string]string{
		// SGLang counts GPUs and limits over all ranks, and takes EAGLE with no draft model to mean the model's own head.
		`python3 -m sglang.launch_server --model-path org/m --tp 16 --dp-size 8 --enable-dp-attention --moe-a2a-backend deepep \
			--max-running-requests 1024 --chunked-prefill-size 32768 --mem-fraction-static 0.8 --disable-radix-cache \
			--speculative-algorithm EAGLE --speculative-num-steps 2 --speculative-eagle-topk 1 --speculative-num-draft-tokens 3 \
			--disaggregation-mode decode --nnodes 2 --node-rank $RANK --dist-init-addr "$HEAD:20000"`: `model=org/m engine.kind=sglang tp=2 dp=8
			expert_parallel=true engine.max_num_seqs=128 engine.max_num_batched_tokens=4096 engine.sglang.mem_fraction_static=0.8
			engine.enable_prefix_caching=false engine.speculative.method=mtp engine.speculative.tokens=2 role=decode`,
		"sglang serve --model m --dp 4 --chunked-prefill-size -1 --page-size 64 --max-total-tokens 6400": `replicas=4 dp=1
			engine.enable_chunked_prefill=false engine.kv_blocks=100`,
		"vllm serve m -q=fp8 --moe-backend flashinfer_trtllm":                          "weight_dtype=fp8 expert_kernels=low_latency",
		"trtllm-serve m --set moe_config.backend=DEEPGEMM":                             "expert_kernels=throughput",
		"sglang serve --model m --tp 2 --enable-hierarchical-cache --hicache-size 100": "tiers.cpu.size=200GB",

		`TP=8; cat > extra.yml <<EOF
enable_attention_dp: true
kv_cache_config: {dtype: fp8, free_gpu_memory_fraction: 0.7, enable_block_reuse: False}
speculative_config:
  decoding_type: MTP
  num_nextn_predict_layers: ${MTP:-3}
max_batch_size: 16
EOF
mpirun -n 1 trtllm-serve m --tp_size=$TP --ep_size $TP --max_batch_size 64 --extra_llm_api_options extra.yml > log 2>&1 &`: `engine.kind=trtllm tp=1 dp=8
			expert_parallel=true kv_dtype=fp8 engine.trtllm.free_gpu_memory_fraction=0.7 engine.enable_prefix_caching=false
			engine.speculative.method=mtp engine.speculative.tokens=3 engine.max_num_seqs=64`,
		"trtllm-serve serve m --enable_chunked_prefill --max_num_tokens 4096 --set max_num_tokens=2048": `engine.trtllm.enable_chunked_prefill=true
			engine.max_num_batched_tokens=2048`,

		`bash -c 'vllm serve m -dp 2 --kv-offloading-size 100 -sc "{\"method\": \"deepseek_mtp\", \"num_speculative_tokens\": 1}"'`: `dp=2
			tiers.cpu.size=200GiB engine.speculative.method=mtp`,
	} {
		t.Run(strings.Fields(want)[0], func(t *testing.T) { hasSettings(t, withCommand(t, command), want) })
	}
}

func TestAShortSectionBesideACommandKeepsTheCommandsKeys(t *testing.T) {
	s, err := scenario.Parse("fleet.yaml", []byte("cluster: {engine: sglang, command: vllm serve m --max-num-seqs 8}"))
	if err != nil {
		t.Fatal(err)
	}
	hasSettings(t, s, "engine.kind=sglang engine.max_num_seqs=8")
}
