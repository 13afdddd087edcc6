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
      command: vllm serve two --enforce-eager --made-up=s3cret
`))
	if err != nil {
		t.Fatal(err)
	}
	if a := s.Cluster.Pools["a"]; s.Model != "one" || a.TP != 2 || a.Engine.MaxSeqs != 16 || a.Engine.BlockSize != 32 || a.Engine.Version != "0.10.2" {
		t.Errorf("got model %s and %+v", s.Model, a)
	}
	warnings, err := s.Validate()
	want := []string{
		"fleet.yaml:10: --enforce-eager is not simulated.", "fleet.yaml:10: --made-up is not simulated.",
		"fleet.yaml:10: the model is one, not the command's two.",
	}
	if err != nil || !slices.Equal(warnings, want) {
		t.Errorf("got %q and %v", warnings, err)
	}
	if strings.Contains(string(s.YAML()), "s3cret") {
		t.Error("the API key is in the saved scenario")
	}
}

func TestBadCommands(t *testing.T) {
	for command, want := range map[string]string{
		"sglang serve m":                             "does not start vLLM",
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
