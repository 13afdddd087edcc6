package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A call that wants every token never joins the steady decodes, so a run of such calls takes each scheduler's
// plain path, one request and one step at a time. The fast path must give the same records, gaps and counters.
func TestFastPathsEqualPlainOnes(t *testing.T) {
	for _, kind := range []string{scenario.SGLang, scenario.TRTLLM, scenario.VLLM} {
		t.Run(kind, func(t *testing.T) {
			for seed := int64(0); seed < 150 && !t.Failed(); seed++ {
				checkFastPath(t, kind, seed)
			}
		})
	}
}

func FuzzFastPaths(f *testing.F) {
	f.Add(int64(1107)) // An aborted request is retracted, and its prompt is in a tier.
	f.Add(int64(760))  // A tier changes while a request holds up the queue.
	f.Add(int64(942))  // The same, on a rank that is idle.
	f.Add(int64(2557)) // An idle rank admits a request in a step of the others.
	f.Add(int64(2933)) // A wait for the budget becomes one for KV.
	f.Fuzz(func(t *testing.T, seed int64) {
		checkFastPath(t, scenario.VLLM, seed)
		checkFastPath(t, scenario.SGLang, seed)
		checkFastPath(t, scenario.TRTLLM, seed)
	})
}

func checkFastPath(t *testing.T, kind string, seed int64) {
	w := drawEngineWorkload(kind, seed)
	defer func() {
		if t.Failed() {
			t.Logf("seed %d: %s", seed, w.cluster)
		}
	}()
	fast, plain := w.run(t, false), w.run(t, true)
	for i := range min(len(fast), len(plain)) {
		if fast[i] != plain[i] {
			t.Fatalf("line %d:\n fast %s\nplain %s", i, fast[i], plain[i])
		}
	}
}

// An engineWorkload is a small, crowded cluster with requests made from few texts, so that hits and preemptions are common.
type engineWorkload struct {
	cluster             string
	window, stateBlocks int
	hybrid              latency.Hybrid
	requests            []req
	extraCaps           []int // what each request declares beyond its length
}

func drawEngineWorkload(kind string, seed int64) *engineWorkload {
	random := rng.New(rng.Root(seed))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	pool := func(role string) string {
		block := []int{1, 4, 16}[random.IntN(3)]
		return fmt.Sprintf(`%s: {role: %[1]s, replicas: %s, dp: %s, engine: {kind: %s, block_size: %d, kv_blocks: %d, max_num_seqs: %d, max_num_batched_tokens: %d,
			async_scheduling: %s, stream_interval: %s, enable_prefix_caching: %s, enable_chunked_prefill: %s, scheduling_policy: %s, speculative: %s,
			sglang: {enable_mixed_chunk: %s, max_prefill_tokens: %s, schedule_conservativeness: %s, scheduler_recv_interval: %s, load_balance_method: %s},
			trtllm: {capacity_scheduler_policy: %s, enable_chunked_prefill: %s, enable_balance: %s, timeout_iters: %s, batching_wait_iters: %s}}}`,
			role, pick("1", "1", "2"), pick("1", "1", "2", "3"), kind, block, (220+random.IntN(600))/block, 1+random.IntN(10), 32+random.IntN(200),
			pick("true", "false"), pick("1", "1", "3"), pick("true", "true", "false"), pick("true", "true", "true", "false"), pick("fcfs", "lpm"), pick("0", "0", "1", "3"),
			pick("true", "false"), pick("40", "16384"), pick("0.01", "0.1", "1"), pick("1", "1", "4"), pick("round_robin", "total_requests", "total_tokens"),
			pick("guaranteed_no_evict", "max_utilization", "max_utilization", "static_batch"), pick("true", "true", "false"), pick("true", "false"), pick("0", "7"), pick("0", "2"))
	}
	roles := strings.Fields(pick("both", "both", "prefill decode"))
	var pools, failures []string
	for _, role := range roles {
		pools = append(pools, pool(role))
	}
	for range random.IntN(2) * random.IntN(3) {
		failures = append(failures, fmt.Sprintf("{at: %dus, pool: %s, for: 90ms, slow: %s}", random.IntN(900_000), pick(roles...), pick("0", "0", "2")))
	}
	w := &engineWorkload{window: random.IntN(2) * random.IntN(150), stateBlocks: random.IntN(2) * random.IntN(3)}
	w.cluster = fmt.Sprintf("pools: {%s}, failures: [%s], retry: {attempts: 1, streaming: false}, transfer: {bandwidth: 7GB/s}, router: {policy: %s, prefill: {above: %s}, cache: {delay: %s}}, %s",
		strings.Join(pools, ", "), strings.Join(failures, ", "), pick("round-robin", "weighted"), pick("0", "0", "40"), pick("0", "0", "0", "3ms"),
		pick("", "", "tiers: {cpu: {size: 900MB, bandwidth: 3GB/s, chunk_tokens: 6}}, offload: {max_pending: 2, replies: true}"))

	at, pace := clock.Time(0), 1+random.IntN(60_000_000)
	for range 10 + random.IntN(40) {
		at += clock.Time(1 + random.IntN(2)*random.IntN(pace))
		q := req{at: at, prefix: pick("a", "b", "c"), shared: random.IntN(2) * random.IntN(90), in: 1 + random.IntN(30), out: 1 + random.IntN(70)}
		if random.IntN(8) == 0 {
			q.cancel = at + clock.Time(1+random.IntN(200_000_000))
		}
		w.requests = append(w.requests, q)
		w.extraCaps = append(w.extraCaps, random.IntN(2)*random.IntN(20))
	}
	switch random.IntN(4) {
	case 0:
		w.hybrid = latency.Hybrid{Recurrent: true, CheckpointBlocks: 1 + random.IntN(4), StopsAtSharedPrefix: true, StateSlots: random.IntN(40)}
	case 1:
		w.hybrid = latency.Hybrid{CheckpointBlocks: 1 + random.IntN(8), WindowShare: 0.5 + float64(random.IntN(3))}
	}
	return w
}

// unevenStep depends on all of a batch, so that any difference in one shows in the times.
type unevenStep struct{}

func (unevenStep) Cost(b *latency.Batch) clock.Time {
	return 2*ms + clock.Time(1009*b.Decodes+101*b.DecodeContext+13*b.DecodeWindowed+10007*b.PrefillTokens+7*b.PrefillPairs+503*b.Drafts)
}

type gapTotals struct {
	count int
	sum   clock.Time
}

func (g *gapTotals) Gap(gap clock.Time, count int) {
	g.count += count
	g.sum += gap * clock.Time(count)
}

// run returns a line for each record and each replica, after checking that nothing has leaked.
func (w *engineWorkload) run(t *testing.T, wantTokens bool) (lines []string) {
	s := parse(t, w.cluster)
	replicas := rigReplicas(s)
	for name, replica := range replicas {
		pool := s.Cluster.Pools[name]
		e := &pool.Engine
		replica.Step, replica.Async = unevenStep{}, *e.Async
		replica.Window, replica.StateBlocks = w.window, w.stateBlocks
		replica.Hybrid = w.hybrid
		replica.Serving = latency.Serving{Ranks: pool.DP, StreamInterval: e.StreamInterval}
		replica.MaxSeqs, replica.MaxBatchedTokens = e.MaxSeqs*pool.DP, e.MaxBatchedTokens*pool.DP
		replica.KVBlocks = e.KVBlocks * pool.DP
	}
	r := &rig{tester: t, loop: clock.NewVirtual(), ended: map[*call.Call]int{}}
	cluster, err := New(r.loop, s, replicas, Options{})
	if err != nil {
		t.Fatal(err)
	}
	r.cluster = cluster
	r.send(w.requests...)
	var gaps gapTotals
	for i, c := range r.calls {
		c.MaxOutput += w.extraCaps[i]
		c.WantToken, c.Gaps = wantTokens, &gaps
	}
	r.loop.At(time.Minute, r.loop.Stop)
	r.run()
	r.runLoop()
	if err := cluster.Audit(); err != nil {
		t.Error(err)
	}
	for _, c := range r.calls {
		if record := &c.Record; record.Status == result.OK && (record.Output > int(c.Reply.Len) || record.First > record.Done) {
			t.Errorf("%+v", *record)
		}
		lines = append(lines, fmt.Sprintf("%+v", c.Record))
	}
	for _, replica := range cluster.Live("").Replicas {
		lines = append(lines, fmt.Sprint(replica.Steps, replica.Busy, replica.BatchSum, replica.PrefillTokens, replica.OutputTokens, replica.Preemptions))
	}
	return append(lines, fmt.Sprint(gaps))
}
