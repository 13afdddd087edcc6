package e2e

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// sameRecords runs a scenario twice, the second time with a setting that changes nothing but rules a shortcut out.
func sameRecords(t *testing.T, text string, ruleOut func(*scenario.Scenario, *runner.Options)) {
	t.Helper()
	var runs [2][]result.Record
	for i := range runs {
		s, err := scenario.Parse("test.yaml", []byte(text))
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		options := runner.Options{OnRecord: func(r *result.Record) { runs[i] = append(runs[i], *r) }}
		if i == 1 {
			ruleOut(s, &options)
		}
		if _, err := runAndAudit(t.Context(), s, options); err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
	}
	if len(runs[0]) == 0 || len(runs[0]) != len(runs[1]) {
		t.Fatalf("%d records with the shortcut, and %d without\n%s", len(runs[0]), len(runs[1]), text)
	}
	for i, got := range runs[0] {
		if want := runs[1][i]; got != want {
			t.Fatalf("record %d is\n%+v\nand without the shortcut\n%+v\n%s", i, got, want, text)
		}
	}
}

func picker(seed int) func(...string) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	return func(choices ...string) string { return choices[random.IntN(len(choices))] }
}

func TestShelvingQueuedCallsChangesNoRecord(t *testing.T) {
	for seed := range 40 {
		pick := picker(seed)
		text := fmt.Sprintf(`{seed: %d, %s, %s, clients: {a: {rate: 300, input: 50..900, output: 5..60, %s}, b: {rate: 60, class: batch, output: 9, %s}},
			cluster: {%s, %s, engine: {max_num_seqs: 8, %s}}}`, seed,
			pick("model: llama-3.1-8b", "model: qwen3-30b-a3b"),
			pick("requests: 1500", "requests: 1500, warmup: 2s", "duration: 4s, grace: 1s", "requests: 2000, max_in_flight: 700",
				"stages: [{duration: 3s, grace: 1s}, {duration: 2s}]"),
			pick("users: 7, prefix: {tokens: 300, pool: 3}", "distinct: 40", "turns: 1..2", "cancel: {share: 0.3, after: 3s}", "concurrency: 500",
				"network: {rtt: 5ms}", "reasoning: 0.5", "prefill_concurrency: 400"),
			pick("turns: 3", "input: {dist: stair, values: [100, 400]}", "input: 30"),
			pick("replicas: 1", "replicas: 2", "replicas: 2, failures: [{at: 3s, replica: 0, for: 1s}]", "pools: {p: {role: prefill}, d: {role: decode}}"),
			pick("gateway: {latency: 1ms}", "gateway: {queue: {in_flight: 300}}", "retry: 2", "tiers: {cpu: {size: 1GiB, bandwidth: 20GB/s}}"),
			pick("kind: vllm", "scheduling_policy: priority", "kv_blocks: 200", "speculative: {tokens: 2}", "kind: sglang", "kind: sglang, scheduling_policy: lpm", "kind: trtllm"))
		sameRecords(t, text, func(s *scenario.Scenario, _ *runner.Options) {
			for _, c := range s.Clients {
				c.Timeout = scenario.Duration(1e17)
			}
		})
	}
}

func TestAShortlistRoutesAsScoringEveryReplicaDoes(t *testing.T) {
	scores := []string{
		"prefix: 2, balance: 4, kv: 1", "best_prefix: 2, queue: 1, kv: 1", "prefix: 1, load: 3, queue_room: 1", "kv: 1",
		"in_flight: 1, running: 1", "best_prefix: 1, vllm_dp: 2, kv: 5",
	}
	for seed := range 30 {
		pick := picker(seed)
		text := fmt.Sprintf(`{seed: %d, requests: 1500, input: 50..400, output: 5..200, %s, %s,
			%s, router: {score: {%s}, %s}, engine: {%s}}}`, seed,
			pick("rate: 400", "rate: 40", "concurrency: 150"),
			pick("prefix: 600", "prefix: {tokens: 600, pool: 50}", "prefix: {tokens: 100, pool: 4}, turns: 4, think: 100ms..1s", "distinct: 60, timeout: 1s"),
			pick("model: llama-3.1-8b, cluster: {replicas: 70", "model: llama-3.1-8b, cluster: {replicas: 34, failures: [{at: 1s, replica: 3, for: 1s}]",
				"model: qwen3-30b-a3b, cluster: {replicas: 33, dp: 2", "model: llama-3.1-8b, cluster: {pools: {p: {role: prefill, replicas: 33}, d: {role: decode, replicas: 35}}"),
			scores[seed%len(scores)], pick("ties: first", "ties: random"),
			pick("kv_blocks: 400", "kv_blocks: 400, async_scheduling: false", "kv_blocks: 400, speculative: {tokens: 2}", "kind: sglang, kv_blocks: 6400", "kind: trtllm, kv_blocks: 200"))
		sameRecords(t, text, func(s *scenario.Scenario, _ *runner.Options) { s.Cluster.Router.Cache.Tiers = 0.5 }) // There are no tiers for it to count.
	}
}

func TestSGLangEvictsPrivateTextAsItDoesAnyOther(t *testing.T) {
	for seed := range 60 {
		pick := picker(seed)
		text := fmt.Sprintf(`{seed: %d, model: llama-3.1-8b, requests: 400, concurrency: 30, input: 1..900, output: 1..400, %s, %s,
			cluster: {%s, engine: {kind: sglang, max_num_batched_tokens: 512, sglang: {schedule_conservativeness: 0.1}, %s, %s}}}`, seed,
			pick("prefix: {tokens: 500, pool: 12}", "prefix: {tokens: 70, pool: 3}, turns: 1..3, think: 1s", "distinct: 25"),
			pick("timeout: 1h", "timeout: 6s", "cancel: {share: 0.3, after: 1s}"),
			pick("replicas: 1", "replicas: 2, router: prefix", "replicas: 2, router: {policy: prefix, cache: {delay: 50ms}}"),
			pick("block_size: 1, kv_blocks: 9000", "block_size: 16, kv_blocks: 800"),
			pick("async_scheduling: true", "async_scheduling: false", "scheduling_policy: lpm", "speculative: {tokens: 2}"))
		sameRecords(t, text, func(_ *scenario.Scenario, options *runner.Options) {
			options.Driver.OnSession = func(s *workload.Session) {
				for i := range s.Nodes {
					n := &s.Nodes[i]
					n.Reply.Private = false
					for j := range n.New {
						n.New[j].Private = false
					}
				}
			}
		})
	}
}

func TestCachingAnAwaitedReplyLateChangesNoRecord(t *testing.T) {
	for seed := range 60 {
		pick := picker(seed)
		text := fmt.Sprintf(`{seed: %d, model: llama-3.1-8b, requests: 400, concurrency: 20, turns: 2..6, input: 1..100, output: 1..120, on_failure: continue, %s, %s,
			cluster: {%s, engine: {%s, %s, %s}}}`, seed,
			pick("think: 0s", "think: 0s, distinct: 9", "think: 0s..50ms, prefix: {tokens: 70, pool: 3}"),
			pick("timeout: 1h", "timeout: 500ms", "cancel: {share: 0.5, after: 10ms..600ms}"),
			pick("replicas: 1", "replicas: 3, router: prefix", "replicas: 3, router: {score: {prefix: 9, in_flight: 1}}",
				"replicas: 2, retry: 2, failures: [{at: 3s, replica: 0, for: 1s}]", "pools: {p: {role: prefill}, d: {role: decode, replicas: 2}}"),
			pick("block_size: 1, kv_blocks: 4000", "block_size: 4, kv_blocks: 700", "block_size: 16, kv_blocks: 5000"),
			pick("async_scheduling: true", "async_scheduling: false"),
			pick("scheduling_policy: fcfs", "scheduling_policy: priority", "speculative: {tokens: 2}"))
		sameRecords(t, text, func(_ *scenario.Scenario, options *runner.Options) {
			options.Driver.OnSession = func(s *workload.Session) {
				for i := range s.Nodes {
					s.Nodes[i].ReplyAwaited = false
				}
			}
		})
	}
}
