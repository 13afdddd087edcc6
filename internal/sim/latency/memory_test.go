package latency

import (
	"cmp"
	"math"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/internal/testkit/shareddata"
	"github.com/loadline/loadline/scenario"
)

// resolveYAML resolves a pool whose keys are given in YAML's flow style.
func resolveYAML(modelName, pool string) (*Replica, error) {
	s, err := scenario.Parse("test.yaml", []byte("cluster: {"+pool+"}"))
	if err != nil {
		return nil, err
	}
	s.Model = modelName
	return Resolve(s, s.Cluster.Pools["default"])
}

func resolved(t testing.TB, modelName, pool string) *Replica {
	t.Helper()
	r, err := resolveYAML(modelName, pool)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// loggedAs maps the checkpoints in kv_capacity.csv to a model of the catalogue and a weight format.
var loggedAs = map[string][2]string{
	"RedHatAI/Llama-3.3-70B-Instruct-fp8-dynamic":         {"llama-3.3-70b", "fp8"},
	"redhatai/Llama-3.3-70B-Instruct-quantized.w8a8":      {"llama-3.3-70b", "int8"},
	"RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w4a16": {"llama-3.1-8b", "int4"},
	"RedHatAI/Meta-Llama-3.1-8B-Instruct-quantized.w8a8":  {"llama-3.1-8b", "int8"},
	"RedHatAI/Qwen2.5-7B-Instruct-fp8-dynamic":            {"qwen2.5-7b", "fp8"},
	"RedHatAI/Qwen2.5-7B-Instruct-quantized.w8a8":         {"qwen2.5-7b", "int8"},
}

func TestKVCapacityMatchesWhatVLLMLogs(t *testing.T) {
	table, err := textfile.OpenTable(shareddata.Path(t, "measurements/kv_capacity.csv"), "model")
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	cell := func(name string) string { return table.Text(table.Require(name)) }
	rows, worstMemory, worstTokens := 0, 0.0, 0.0
	for table.Next() {
		name := cmp.Or(loggedAs[cell("model")][0], cell("model"))
		if _, listed := model.Find(name); !listed {
			continue
		}
		weights := cmp.Or(loggedAs[cell("model")][1], map[string]string{"float32": "fp32"}[cell("dtype")], map[string]string{"fp8": "fp8"}[cell("quantization")], "auto")
		pool := strings.Join([]string{"tp: " + cell("tp"), "pp: " + cell("pp"), "weight_dtype: " + weights, "kv_dtype: " + cell("kv_cache_dtype"),
			"engine: {version: 0.19.0, gpu_memory_utilization: " + cell("gpu_memory_utilization") + "}"}, ", ")
		r := resolved(t, name, pool)
		memory := math.Abs(r.Machine.Memory().KV()/gib/table.Float(table.Require("kv_cache_memory_gib")) - 1)
		tokens := math.Abs(float64(r.KVBlocks*r.BlockSize)/table.Float(table.Require("kv_cache_tokens")) - 1)
		if r.Machine.Model.Attention.WindowLayers > 0 { // vLLM's figure for these counts every layer as full
			tokens = 0
		}
		if memory > 0.05 || tokens > 0.05 {
			t.Errorf("%s, %s: KV memory is off by %.1f%%, tokens by %.1f%%", name, pool, 100*memory, 100*tokens)
		}
		rows++
		worstMemory = max(worstMemory, memory)
		worstTokens = max(worstTokens, tokens)
	}
	t.Logf("%d rows; worst errors: memory %.1f%%, tokens %.1f%%", rows, 100*worstMemory, 100*worstTokens)
	if rows < 35 || table.Err() != nil {
		t.Errorf("compared %d rows; error %v", rows, table.Err())
	}
}
