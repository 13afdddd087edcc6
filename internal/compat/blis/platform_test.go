package blis

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadline/loadline/scenario"
)

func printedScenario(t *testing.T, flags string) (*scenario.Scenario, string) {
	t.Helper()
	stdout, stderr, err := try(t, "run --print"+qwen+flags)
	if err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Parse("printed", []byte(stdout))
	if err != nil {
		t.Fatal(err)
	}
	return s, stderr
}

func TestClientsKeepTheirOwnModels(t *testing.T) {
	inScratch(t)
	spec := "aggregate_rate: 10\nnum_requests: 40\nclients:\n"
	for i, model := range []string{"Qwen/Qwen3-14B", "meta-llama/llama-3.1-70b"} {
		spec += fmt.Sprintf("- {id: c%d, model: %s, rate_fraction: 1, input_distribution: %s, output_distribution: %[3]s}\n", i, model, "{type: constant, params: {value: 9}}")
	}
	write(t, "spec.yaml", spec)
	s, stderr := printedScenario(t, "--num-instances 2 --workload-spec spec.yaml")
	added := s.Cluster.Pools["llama-3.1-70b"]
	if added == nil || added.Replicas != 2 || added.TP != 2 || s.Cluster.Pools[mainPool].TP != 1 || !strings.Contains(stderr, "instances of its own") {
		t.Fatalf("got %s\n%s", stderr, s.YAML())
	}
	stdout, _, err := try(t, "run"+qwen+"--workload-spec spec.yaml")
	if err != nil || !strings.Contains(stdout, "=== Per-Model Metrics ===\n  meta-llama/llama-3.1-70b:\n    TTFT: p50=") {
		t.Errorf("got %v\n%s", err, stdout)
	}
}

func TestSeveralNodePoolsBecomeABudget(t *testing.T) {
	inScratch(t)
	write(t, "policy.yaml", `
autoscaler: {interval_us: 2000000}
instance_lifecycle: {loading_delay: {mean: 10}}
node_pools:
- {name: owned, gpu_type: H100, gpus_per_node: 2, initial_nodes: 1, min_nodes: 1, max_nodes: 1, cost_per_hour: 4}
- {name: rented, gpu_type: A100-SXM, gpus_per_node: 4, initial_nodes: 1, max_nodes: 3, cost_per_hour: 4, provisioning_delay: {mean: 20, stddev: 3}}`)
	s, stderr := printedScenario(t, "--num-instances 3 --policy-config policy.yaml")
	var got []string
	for _, name := range []string{mainPool, mainPool + "-a100"} {
		p := s.Cluster.Pools[name]
		if p == nil {
			t.Fatalf("no pool %s in\n%s", name, s.YAML())
		}
		got = append(got, fmt.Sprint(p.GPU, " ", p.Replicas, p.Scaling.Max, p.GPUSpec.USDPerHour, p.Scaling.Startup))
	}
	got = append(got, s.Cluster.Nodes["rented"].Provisioning.String())
	if want := "H100 2 2 2 10s, A100-SXM 1 12 1 10s, 20s"; strings.Join(got, ", ") != want || stderr != "" {
		t.Errorf("got %q and %q, want %s", got, stderr, want)
	}
	if _, _, err := try(t, "run"+qwen+"--num-instances 3 --policy-config policy.yaml"); err != nil {
		t.Error(err)
	}
	if _, _, err := try(t, "run"+qwen+"--num-instances 15 --policy-config policy.yaml"); err == nil || !strings.Contains(err.Error(), "room for only 14") {
		t.Errorf("too many instances gave %v", err)
	}
}
