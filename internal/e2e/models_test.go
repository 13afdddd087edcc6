package e2e

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/testkit/randomscenario"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// checkModels reports a request that a replica of another model answered, or figures by model that do not add up.
func checkModels(summary *result.Summary, records []result.Record) error {
	modelOf := map[int]string{}
	for _, r := range summary.Cluster.Replicas {
		modelOf[r.ID] = summary.Cluster.Pools[r.Pool].Model
	}
	counted := map[string]int{}
	for _, r := range records {
		if model, listed := modelOf[r.Replica]; listed && model != r.Model {
			return fmt.Errorf("a replica of %q took %+v", model, r)
		}
		if !r.Warmup && r.Model != "" {
			counted[r.Model]++
		}
	}
	for name, count := range counted {
		if got := summary.Models[name].Requests.Total; got != count {
			return fmt.Errorf("the summary has %d requests for %s, and the records %d", got, name, count)
		}
	}
	return nil
}

// checkBudget adds up the replicas' own lifetimes, and reports a moment at which they held more GPUs than the nodes have.
func checkBudget(s *scenario.Scenario, summary *result.Summary) error {
	if len(s.Cluster.Nodes) == 0 {
		return nil
	}
	budget := map[string]int{}
	for name, nodes := range s.Cluster.Nodes {
		_, most := nodes.Bounds()
		budget[cluster.NodesGPU(name, nodes)] += most * nodes.GPUsPerNode
		if used := summary.Cluster.Nodes[name]; used.PeakNodes > most {
			return fmt.Errorf("%s had %d nodes, and may have %d", name, used.PeakNodes, most)
		}
	}
	for _, started := range summary.Cluster.Replicas {
		held := map[string]int{}
		for _, r := range summary.Cluster.Replicas {
			if r.StartS <= started.StartS && started.StartS < r.EndS {
				held[s.Cluster.Pools[r.Pool].GPU] += summary.Cluster.Pools[r.Pool].GPUsPerReplica
			}
		}
		for gpu, gpus := range held {
			if gpus > budget[gpu] {
				return fmt.Errorf("at %g s replicas held %d × %s, and the nodes have %d", started.StartS, gpus, gpu, budget[gpu])
			}
		}
	}
	return nil
}

// TestTwoModelsGiveTheRecordsOfTwoRuns joins pairs of random scenarios, each with its own model, into one cluster.
func TestTwoModelsGiveTheRecordsOfTwoRuns(t *testing.T) {
	compared := 0
	for seed := range uint64(60) {
		parts := []*scenario.Scenario{randomscenario.Steady(2 * seed), randomscenario.Steady(2*seed + 1)}
		for _, part := range parts {
			isolate(part, parts[0])
		}
		joined := parts[0].Clone()
		joined.Model, joined.Clients, joined.Cluster.Pools = "", map[string]*scenario.Client{}, map[string]*scenario.Pool{}
		var apart []result.Record
		for i, part := range parts {
			name := fmt.Sprint("model", i)
			part.Clients, part.Cluster.Pools = prefixed(name, part.Clients), prefixed(name, part.Cluster.Pools)
			apart = append(apart, comparableRecords(t, part)...)
			own := part.Clone()
			for key, c := range own.Clients {
				c.Model = name
				joined.Clients[key] = c
			}
			for key, p := range own.Cluster.Pools {
				p.Model, p.ServedName = own.Model, name
				joined.Cluster.Pools[key] = p
			}
		}
		together := comparableRecords(t, joined)
		if !reflect.DeepEqual(together, apart) {
			t.Fatalf("seed %d: %d records together and %d apart differ\n%s", seed, len(together), len(apart), joined.YAML())
		}
		compared += len(together)
	}
	if compared < 5000 {
		t.Errorf("only %d records were compared", compared)
	}
}

// isolate gives s the seed, router and queue of another scenario, and removes what models share: admission, tiers and a common link.
func isolate(s, like *scenario.Scenario) {
	s.Seed, s.Classes = like.Seed, like.Classes
	s.Limits = *scenario.Default[scenario.Limits]()
	s.Duration = scenario.Duration(3e9)
	s.Adapters = nil
	for _, c := range s.Clients {
		c.Adapter = ""
	}
	pools := s.Cluster.Pools
	s.Cluster = like.Cluster
	s.Cluster.Pools, s.Cluster.Tiers = pools, nil
	gateway := &s.Cluster.Gateway
	gateway.Bucket, gateway.Tenants = nil, nil
	if s.Cluster.Transfer.Link == "cluster" {
		s.Cluster.Transfer.Link = "decode"
	}
}

func prefixed[V any](prefix string, entries map[string]V) map[string]V {
	renamed := map[string]V{}
	for name, entry := range entries {
		renamed[prefix+name] = entry
	}
	return renamed
}

// comparableRecords runs s, and returns its records in order, without their model, and with replicas numbered within their pool.
func comparableRecords(t *testing.T, s *scenario.Scenario) []result.Record {
	t.Helper()
	summary, records, err := runWithRecords(t.Context(), s)
	if err != nil {
		t.Fatalf("%v\n%s", err, s.YAML())
	}
	ordinals, added := map[int]int{-1: -1}, map[string]int{}
	for _, r := range summary.Cluster.Replicas {
		ordinals[r.ID] = added[r.Pool]
		added[r.Pool]++
	}
	for i := range records {
		records[i].Model, records[i].Replica = "", ordinals[records[i].Replica]
	}
	slices.SortFunc(records, func(a, b result.Record) int {
		return cmp.Or(cmp.Compare(a.Client, b.Client), a.Session-b.Session, a.Node-b.Node)
	})
	return records
}
