package scenario

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestFindingAnAdapterByName(t *testing.T) {
	all := Adapters{"x": {Count: 12, Rank: []int{8, 32}}, "sql-1": {Count: 1}}
	for name, rank := range map[string]int{"x-1": 8, "x-12": 32, "sql-1": 16, "x": 0, "x-0": 0, "x-13": 0, "x-01": 0, "x-+1": 0, "sql": 0, "sql-1-1": 0, "": 0} {
		got := 0
		if entry, i := all.Find(name); entry != nil {
			got = entry.RankOf(i)
		}
		if got != rank {
			t.Errorf("%q has rank %d, want %d", name, got, rank)
		}
	}
}

func TestLaunchLinesWithLoRA(t *testing.T) {
	for _, c := range []struct{ line, want, warning string }{
		{"vllm serve m --enable-lora", "1 0 16 []", ""},
		{"vllm serve m --enable-lora --max-loras 4 --max-cpu-loras 9 --max-lora-rank 64 --lora-modules a-1=/a a-2=/b sql=/c", "4 9 64 [a-1 a-2 sql]", "rank"},
		{`vllm serve m --lora-modules '{"name": "sql", "path": "/c"}' --enable-lora`, "1 0 16 [sql]", "rank"},
		{"vllm serve m --max-loras 4", "0 0 0 []", "without --enable-lora"},
		{"sglang serve m --lora-paths sql=/c --max-loaded-loras 20", "8 20 0 [sql]", "rank"},
		{"sglang serve m --enable-lora --max-loras-per-batch 2 --max-lora-rank 24 --lora-target-modules q_proj v_proj", "2 0 24 []", "bytes_per_rank"},
		{"trtllm-serve m --set lora_config.max_loras=3 --set lora_config.max_cpu_loras=5", "3 5 64 []", ""},
	} {
		describe := func(line string) (string, *Scenario) {
			s := New()
			if err := s.Set("cluster.command", line); err != nil {
				t.Fatalf("%s: %v", line, err)
			}
			e := &s.Cluster.Pools["default"].Engine
			return fmt.Sprint(e.MaxLoRAs, e.MaxCPULoRAs, e.MaxLoRARank), s
		}
		limits, s := describe(c.line)
		if got := fmt.Sprint(limits, " ", s.Adapters.List()); got != c.want {
			t.Errorf("%s gave %s, want %s", c.line, got, c.want)
		}
		if warned := strings.Join(s.readWarnings.Texts("warning"), " "); !strings.Contains(warned, c.warning) || c.warning == "" && warned != "" {
			t.Errorf("%s warned of %q, want %q", c.line, warned, c.warning)
		}
		written := s.Cluster.Pools["default"].ServeCommand("m")
		if again, _ := describe(written); again != limits {
			t.Errorf("%s was written as %s, which gives %s", c.line, written, again)
		}
	}
}

func TestNumberedAdaptersMakeAPopulation(t *testing.T) {
	names := []string{"a-2", "a-1", "a-3", "a-5", "b-1", "c", "c-1", "c-2"}
	all := Adapters{}
	for key, count := range populationsOf(names) {
		all[key] = &Adapter{Count: count}
	}
	if listed := all.List(); all["a"] == nil || all["a"].Count != 3 || !slices.Equal(listed, slices.Sorted(slices.Values(names))) {
		t.Errorf("got %v", listed)
	}
}
