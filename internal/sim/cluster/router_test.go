package cluster

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/scenario"
)

func TestRoundRobinTakesTurns(t *testing.T) {
	newRig(t, "replicas: 3").send(times(7, req{})...).run().want(replicaOf, "0 1 2 0 1 2 0")
}

func TestLeastLoadedAvoidsLongRequests(t *testing.T) {
	newRig(t, "replicas: 3, router: {policy: least-loaded, ties: first}").
		send(req{out: 100}, req{}, req{out: 100}, req{at: time.Second}, req{at: time.Second}).
		run().want(replicaOf, "0 1 2 1 0")
}

func TestBusiestPacks(t *testing.T) {
	newRig(t, "replicas: 3, router: busiest").send(times(4, req{})...).run().want(replicaOf, "0 0 0 0")
}

// With n balls in n bins the fullest has about ln n / ln ln n by one choice, and ln ln n / ln 2 by two.
func TestPowerOfTwoBeatsRandom(t *testing.T) {
	fullest := func(router string) int {
		return slices.Max(newRig(t, "replicas: 1000, router: "+router).send(times(1000, req{})...).run().perReplica())
	}
	if one, two := fullest("random"), fullest("power-of-two"); one < 5 || one > 8 || two > 3 {
		t.Errorf("the fullest replica has %d by random and %d by power of two; want 5 to 8, and at most 3", one, two)
	}
}

func TestTiesAreBrokenEvenly(t *testing.T) {
	r := newRig(t, "replicas: 4, router: least-loaded")
	for i := range 2000 {
		r.send(req{at: time.Duration(i) * time.Second})
	}
	if counts := r.run().perReplica(); slices.Min(counts) < 440 || slices.Max(counts) > 560 {
		t.Errorf("requests a replica: %v, want about 500 each", counts)
	}
}

func TestADeathMovesOnlyItsOwnSessions(t *testing.T) {
	const sessions = 400
	r := newRig(t, "replicas: 4, router: session, failures: [{at: 5s, replica: 1}]")
	for i := range 2 * sessions {
		r.send(req{at: time.Duration(i/sessions) * 10 * time.Second, session: uint64(i % sessions)})
	}
	for i, before := range r.run().calls[:sessions] {
		if was, is := before.Record.Replica, r.calls[sessions+i].Record.Replica; (was == is) == (was == 1) {
			t.Fatalf("session %d went to %d and then to %d", i, was, is)
		}
	}
	if on1 := r.perReplica()[1]; on1 < 75 || on1 > 125 {
		t.Errorf("replica 1 had %d sessions, want about 100", on1)
	}
}

// warmSecond caches 1,600 tokens of "doc" on replica 1, by 100 ms, under a router that falls back on load.
func warmSecond(t *testing.T, router string) *rig {
	return newRig(t, "replicas: 2, engine: {kv_blocks: 200}, router: {ties: first, "+router+"}").send(req{}, req{prefix: "doc", shared: 1600})
}

func TestCacheViews(t *testing.T) {
	const score = "score: {prefix: 2, in_flight: 1}, "
	again := func(at time.Duration) req { return req{at: at, prefix: "doc", shared: 1600} }
	// The second of these goes to replica 1 and takes all of its 200 blocks.
	flood := []req{{at: time.Second}, {at: time.Second, in: 3190}}
	for name, test := range map[string]struct {
		cache    string
		requests []req
		want     string
	}{
		"exact":                    {"{}", []req{again(time.Second)}, "0 1 1"},
		"exact sees evictions":     {"{}", append(flood, again(2*time.Second)), "0 1 0 1 0"},
		"before the delay":         {"{delay: 5s}", []req{again(4900 * ms)}, "0 1 0"},
		"after the delay":          {"{delay: 5s}", []req{again(5100 * ms)}, "0 1 1"},
		"eviction on its way":      {"{delay: 5s}", append(flood, again(5500*ms)), "0 1 0 1 1"},
		"eviction heard":           {"{delay: 5s}", append(flood, again(6500*ms)), "0 1 0 1 0"},
		"before the period's end":  {"{period: 30s, delay: 1s}", []req{again(30900 * ms)}, "0 1 0"},
		"after the period's end":   {"{period: 30s, delay: 1s}", []req{again(31 * time.Second)}, "0 1 1"},
		"estimated at once":        {"estimated", []req{again(0)}, "0 1 1"},
		"estimate forgets":         {"{view: estimated, remember: 3184}", append(flood, again(2*time.Second)), "0 1 0 1 0"},
		"estimate misses eviction": {"{view: estimated, remember: 100000}", append(flood, again(2*time.Second)), "0 1 0 1 1"},
	} {
		t.Run(name, func(t *testing.T) {
			warmSecond(t, score+"cache: "+test.cache).send(test.requests...).run().want(replicaOf, test.want)
		})
	}
}

// The second request weighs a match of 160 tokens on the busy replica against an idle one.
func TestAMatchIsScoredAsAShareOfMaxMatch(t *testing.T) {
	long := req{prefix: "doc", shared: 160, in: 1600}
	for maxMatch, want := range map[string]string{"160": "0 0", "1600": "0 1"} {
		newRig(t, "replicas: 2, router: {ties: first, score: {prefix: 2, in_flight: 1}, cache: {view: estimated, max_match: "+maxMatch+"}}").
			send(long, long).run().want(replicaOf, want)
	}
}

func TestPrefixIgnoresLoadAndBalancedBoundsIt(t *testing.T) {
	clump := times(8, req{at: time.Second, prefix: "doc", shared: 1600})
	newRig(t, "replicas: 2, router: {policy: prefix, ties: first}").send(req{prefix: "doc", shared: 1600}).send(clump...).
		run().want(replicaOf, "0 0 0 0 0 0 0 0 0").want(cachedOf, "0 1600 1600 1600 1600 1600 1600 1600 1600")
	// The nth request may join fewer than ceil(1.5 n / 2): 1, 2, 3, 3, 4, 5, 6, 6.
	warmSecond(t, "policy: balanced").send(clump...).run().want(replicaOf, "0 1 1 1 1 0 1 1 1 0")
}

func TestDefaultWeightsDoNotHerd(t *testing.T) {
	for name, shared := range map[string]int{"cold": 0, "one block in common": 16, "all but a block cached": 8000} {
		t.Run(name, func(t *testing.T) {
			q := req{prefix: "doc", shared: shared, in: 8016 - shared}
			r := newRig(t, "replicas: 8, router: {policy: weighted, refresh: 50ms}").send(q)
			q.at = time.Second
			r.send(times(16, q)...).run()
			r.calls = r.calls[1:]
			if counts := r.perReplica(); slices.Max(counts) > 6 || slices.Min(counts) == 0 {
				t.Errorf("16 requests at once were spread %v", counts)
			}
		})
	}
}

func TestStaleGaugesHerdUntilTheNextReport(t *testing.T) {
	requests := []req{{out: 50}, {at: 500 * ms, out: 50}, {at: 1100 * ms, out: 50}}
	const router = "replicas: 2, router: {score: {running: 1}, ties: first"
	newRig(t, router+"}").send(requests...).run().want(replicaOf, "0 1 0")
	newRig(t, router+", refresh: 1s}").send(requests...).run().want(replicaOf, "0 0 1")
}

func TestScorers(t *testing.T) {
	for score, want := range map[string][]float64{
		"prefix":      {0, 0.2, 0.8},
		"best_prefix": {0, 0.25, 1},
		"sent_prefix": {0, 0.2, 0.8},
		"balance":     {1, 6.0 / 8, 6.0 / 12},
		"in_flight":   {0.75, 0.5, 0},
		"queue":       {1, 0.75, 0},
		"running":     {0.5, 0, 1},
		"vllm_dp":     {1, 1 - 65.0/255, 0},
		"kv":          {0.9, 0.5, 0},
		"load":        {1.0 / 5, 1.0 / 24, 1.0 / 74},
		"queue_room":  {0.5, 0.5 * 112 / 128, 0.25},
	} {
		t.Run(score, func(t *testing.T) {
			r := newRig(t, "replicas: 3, router: {refresh: 1s, cache: estimated, score: {"+score+": 1}}")
			c := r.cluster
			for i, m := range c.services[0].serving.members {
				m.inFlight, m.reported = []int{2, 4, 8}[i], []gauges{{0, 2, 0.1}, {16, 3, 0.5}, {64, 1, 1}}[i]
				if m.cacheView.sent != nil {
					c.view.begin(r.newCall(req{prefix: "doc", shared: []int{0, 32, 128}[i]}))
					m.took()
				}
			}
			f := c.newRequest(r.newCall(req{prefix: "doc", shared: 144}))
			c.view.begin(f.call)
			c.services[0].serving.router.pick(f)
			if got := c.services[0].serving.router.scores; !slices.EqualFunc(got, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-12 }) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestColdPromptsRotate(t *testing.T) {
	r := newRig(t, "replicas: 3, router: {score: {cold_rotation: 1, prefix: 1}}")
	for i, doc := range strings.Fields("a b a c d b e") {
		r.send(req{at: time.Duration(i) * time.Second, prefix: doc, shared: 160})
	}
	r.run().want(replicaOf, "0 1 0 2 0 1 1")
}

func TestSessionScorerYieldsToLoad(t *testing.T) {
	counts := newRig(t, "replicas: 2, router: {score: {session: 1, balance: 2.1}}").send(times(5, req{session: 7})...).run().perReplica()
	// Home wins while 1 + 2.1 x 4/(n+4) > 2.1, which holds for n up to 3.
	slices.Sort(counts)
	if !slices.Equal(counts, []int{1, 4}) {
		t.Errorf("spread %v, want 1 and 4", counts)
	}
}

func TestEstimateForgetsOldestPromptFromItsEnd(t *testing.T) {
	spansOf := func(ids ...uint64) []kv.Span {
		var prompt []call.Segment
		for _, id := range ids {
			prompt = append(prompt, call.Segment{ID: id, Len: 4})
		}
		return kv.AppendSpans(nil, 0, prompt, 1)
	}
	e := newSentIndex(13)
	e.add(spansOf(1, 2), 8)
	e.add(spansOf(1, 3), 8) // 12 blocks, as segment 1 is shared
	e.add(spansOf(4, 5), 3) // only 3 are matchable; 2 of segment 2 go
	got := []int{e.match(spansOf(1, 2)), e.match(spansOf(1, 3)), e.match(spansOf(4, 5)), e.match(spansOf(2))}
	if want := []int{6, 8, 3, 0}; !slices.Equal(got, want) {
		t.Errorf("matched %v, want %v", got, want)
	}
	e.add(nil, 13)
	if len(e.byKey) != 0 || e.blocks != 13 {
		t.Errorf("after a private prompt of its whole size it has %d nodes and %d blocks", len(e.byKey), e.blocks)
	}
}

func TestPoolsOfDifferentBlockSizesShareARouter(t *testing.T) {
	doc := req{prefix: "doc", shared: 120}
	r := newRig(t, "pools: {a: {engine: {block_size: 64}}, b: {}}, router: {score: {prefix: 1, in_flight: 1}, ties: first}").send(doc, doc)
	doc.at = time.Second
	r.send(doc).run().want(replicaOf, "0 1 1").want(cachedOf, "0 0 112")
}

type pickFunc func(policy.Request, policy.Fleet) int

func (f pickFunc) Pick(r policy.Request, fleet policy.Fleet) int { return f(r, fleet) }

func TestOwnRouterSeesTheRequestAndTheFleet(t *testing.T) {
	var request policy.Request
	var second policy.Replica
	spy := pickFunc(func(r policy.Request, fleet policy.Fleet) int {
		request, second = r, fleet.At(1)
		return 1
	})
	newRigWith(t, "replicas: 2, engine: {kv_blocks: 22}", Options{Router: spy}).
		send(req{prefix: "doc", shared: 160, in: 1, out: 9}, req{at: 450 * ms, prefix: "doc", shared: 320, out: 7, class: "c", tenant: "t", priority: 2, session: 5}).
		run().want(replicaOf, "1 1")
	if want := (policy.Request{Now: 450 * ms, Class: "c", Tenant: "t", Session: 5, Input: 336, MaxOutput: 7, Priority: 2}); request != want {
		t.Errorf("got %+v, want %+v", request, want)
	}
	if want := (policy.Replica{ID: 1, Pool: "default", InFlight: 1, Running: 1, KVUse: 0.5, Cached: 160}); second != want {
		t.Errorf("got %+v, want %+v", second, want)
	}
}

func TestOwnRouterOutOfRangeStopsTheRun(t *testing.T) {
	r := newRigWith(t, "replicas: 2", Options{Router: pickFunc(func(policy.Request, policy.Fleet) int { return 2 })}).send(req{})
	r.runLoop()
	if r.cluster.Err() == nil || r.loop.Now() != 0 {
		t.Errorf("the run went on to %v with error %v", r.loop.Now(), r.cluster.Err())
	}
}

func TestEveryPolicyOfTheScenarioExists(t *testing.T) {
	field, _ := reflect.TypeFor[scenario.Router]().FieldByName("Policy")
	names := strings.Split(field.Tag.Get("enum"), ",")
	slices.Sort(names)
	if !slices.Equal(names, slices.Sorted(maps.Keys(policies))) {
		t.Errorf("the scenario offers %v", names)
	}
}
