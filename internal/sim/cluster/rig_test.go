package cluster

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	ms   = time.Millisecond
	step = 100 * ms
)

type tester interface {
	Helper()
	Errorf(string, ...any)
	Fatalf(string, ...any)
}

// A rig is a cluster whose sums can be done by hand: a step takes 100 ms, a block
// is 16 tokens, a token's KV is 1 MB, and a replica costs $3.60 an hour.
type rig struct {
	tester
	loop    *clock.Loop
	cluster *Cluster
	calls   []*call.Call
	ended   map[*call.Call]int
	sending bool
}

type fixedStep struct{}

func (fixedStep) Cost(*latency.Batch) clock.Time { return step }

func parse(t tester, clusterYAML string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte("{model: llama-3.1-8b, rate: 1, requests: 1, cluster: {"+clusterYAML+"}}"))
	if err != nil {
		t.Fatalf("%v", err)
	}
	return s
}

func newRig(t tester, clusterYAML string) *rig {
	t.Helper()
	return newRigWith(t, clusterYAML, Options{})
}

func newRigWith(t tester, clusterYAML string, opts Options) *rig {
	t.Helper()
	s := parse(t, clusterYAML)
	if _, err := s.Validate(); err != nil {
		t.Fatalf("%v", err)
	}
	r := &rig{tester: t, loop: clock.NewVirtual(), ended: map[*call.Call]int{}}
	var err error
	r.cluster, err = New(r.loop, s, rigReplicas(s), opts)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return r
}

func rigReplicas(s *scenario.Scenario) map[string]*latency.Replica {
	replicas := map[string]*latency.Replica{}
	for name, pool := range s.Cluster.Pools {
		blockSize, blocks := cmp.Or(pool.Engine.BlockSize, 16), cmp.Or(pool.Engine.KVBlocks, 1000)
		replicas[name] = &latency.Replica{
			Step: fixedStep{}, MaxSeqs: cmp.Or(pool.Engine.MaxSeqs, 64), MaxBatchedTokens: 8192, MaxModelLen: blocks * blockSize,
			BlockSize: blockSize, KVBlocks: blocks, KVBytesPerToken: 1e6, GPUs: pool.TP, USDPerHour: 3.6,
		}
	}
	return replicas
}

// A req is a request to send. Its prompt is the first shared tokens of the text named prefix, then in private ones.
type req struct {
	at            clock.Time
	prefix        string
	shared        int
	in, out       int // 16 and 1 if left out
	class, tenant string
	model         string
	priority      int
	deadline      clock.Time
	session       uint64
	cancel        clock.Time
}

func (r *rig) send(requests ...req) *rig {
	for _, q := range requests {
		c := r.newCall(q)
		r.loop.At(q.at, func() { r.guard(r.cluster.Send, c) })
		if q.cancel > 0 {
			r.loop.At(q.cancel, func() {
				if r.ended[c] == 0 {
					r.guard(r.cluster.Cancel, c)
				}
			})
		}
	}
	return r
}

func (r *rig) guard(method func(*call.Call), c *call.Call) {
	r.sending = true
	method(c)
	r.sending = false
}

func (r *rig) newCall(q req) *call.Call {
	own := rng.Root(0).Index(uint64(len(r.calls)))
	c := &call.Call{
		Reply:     call.Segment{ID: uint64(own.Index(1)), Len: int32(cmp.Or(q.out, 1)), Private: true},
		MaxOutput: cmp.Or(q.out, 1), Priority: q.priority, Deadline: clock.Never, SessionKey: q.session, Watcher: r,
	}
	if q.deadline > 0 {
		c.Deadline = q.deadline
	}
	if q.shared > 0 {
		c.Prompt = append(c.Prompt, call.Segment{ID: uint64(rng.Root(0).Name(q.prefix)), Len: int32(q.shared)})
	}
	c.Prompt = append(c.Prompt, call.Segment{ID: uint64(own), Len: int32(cmp.Or(q.in, 16)), Private: true})
	c.Record = result.Record{
		Labels: result.Labels{Class: q.class, Tenant: q.tenant, Model: q.model}, Due: q.at, Sent: q.at, Input: call.Tokens(c.Prompt),
		Scheduled: result.Unknown, First: result.Unknown, Answer: result.Unknown, Done: result.Unknown,
	}
	r.calls = append(r.calls, c)
	return c
}

func (r *rig) First(*call.Call) {}
func (r *rig) Token(*call.Call) {}

func (r *rig) Done(c *call.Call) {
	r.ended[c]++
	if r.ended[c] > 1 || r.sending {
		r.Errorf("call %d was handed back twice, or from inside Send or Cancel", slices.Index(r.calls, c))
	}
	if len(r.ended) == len(r.calls) {
		r.loop.Stop()
	}
}

// run goes on until every call has ended.
func (r *rig) run() *rig {
	r.Helper()
	r.runLoop()
	if len(r.ended) != len(r.calls) {
		r.Fatalf("%d of %d calls ended", len(r.ended), len(r.calls))
	}
	return r
}

// runUntil goes on to a time after the last call has ended.
func (r *rig) runUntil(t clock.Time) *rig {
	r.Helper()
	r.run()
	r.loop.At(t, r.loop.Stop)
	r.runLoop()
	return r
}

func (r *rig) runLoop() {
	if err := r.loop.Run(context.Background()); err != nil {
		r.Fatalf("%v", err)
	}
}

func (r *rig) report() *result.Summary {
	s := &result.Summary{}
	r.cluster.Report(s)
	return s
}

// A column is one fact of a record.
type column func(*result.Record) any

func replicaOf(r *result.Record) any { return r.Replica }
func cachedOf(r *result.Record) any  { return r.Cached }
func firstOf(r *result.Record) any   { return r.First }
func doneOf(r *result.Record) any    { return r.Done }
func statusOf(r *result.Record) any  { return r.Status }
func reasonOf(r *result.Record) any  { return "(" + r.Reason + ")" }

// want compares a column, over the calls in the order given to send.
func (r *rig) want(of column, want string) *rig {
	r.Helper()
	var got []string
	for _, c := range r.calls {
		got = append(got, fmt.Sprint(of(&c.Record)))
	}
	if got := strings.Join(got, " "); got != want {
		r.Errorf("\n got %s\nwant %s", got, want)
	}
	return r
}

func (r *rig) wantEvents(want string) {
	r.Helper()
	var got []string
	for _, e := range r.report().Cluster.Events {
		got = append(got, fmt.Sprintf("%gs %d %s", e.TimeS, e.Replica, e.What))
	}
	if got := strings.Join(got, ", "); got != want {
		r.Errorf("\n got %s\nwant %s", got, want)
	}
}

func (r *rig) perReplica() []int {
	counts := make([]int, r.cluster.nextID)
	for _, c := range r.calls {
		counts[c.Record.Replica]++
	}
	return counts
}

func times(n int, q req) []req { return slices.Repeat([]req{q}, n) }

func wantNear(t tester, name string, got, want float64) {
	t.Helper()
	if diff := got - want; diff*diff > 1e-6*want*want+1e-18 {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}
