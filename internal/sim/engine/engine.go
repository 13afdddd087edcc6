package engine

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/tiers"
	"github.com/loadline/loadline/scenario"
)

// An Owner receives an engine's callbacks. They run on the loop, and never while the owner is calling the engine.
type Owner interface {
	// Done hands back a call that finished. Its Request is no longer valid.
	Done(*call.Call)
	// Prefilled says that a request from SubmitPrefill has its KV, which stays
	// pinned until the request is passed to SubmitDecode or aborted.
	Prefilled(*call.Call)
	// Changed is called once after each Watch. It must not submit, abort or kill.
	Changed()
}

// A poolConfig is what the engines of one pool have in common. On a large fleet
// a request's cost is mostly CPU cache misses, so they share all that they can.
type poolConfig struct {
	loop           *clock.Loop
	limits         Limits
	model          latency.StepModel
	curved         latency.Curved // the model, if it has curves
	streamInterval int
	drafter        drafter
	replay         *Replay
	kind           Kind
	replica        latency.Replica
	adapterLog     *AdapterLog

	spare list.Spares[Request]
	// The rest is scratch space.
	due       []Departure
	rankBatch latency.Batch
	scratch   latency.Batch
	durations [32]clock.Time
}

// An Engine is one replica.
type Engine struct {
	// A router reads these fields of every replica for each request, so they are adjacent in memory.
	*poolConfig
	first            Scheduler // that of the first rank
	waiting, running int
	stepEnd          clock.Time
	// meterIsCurrent says that no block has been taken or freed since the meter was set.
	meterIsCurrent bool

	awake            bool // in a step, or about to schedule one
	stepping         bool
	watched          bool
	hasCacheListener bool // It must hear of each change at once.
	snapshotIsValid  bool // The follower has a snapshot that is still true.

	meter       meter
	fastForward fastForward
	timer       clock.Timer
	stepStart   clock.Time
	// cutoff is the latest time at which a request can leave the API server and still join the next step.
	cutoff   clock.Time
	wakeTime clock.Time // when a sleeping engine's timer is due
	slowdown float64
	// loadStall is the time for which the step under way waits for adapters to load.
	loadStall clock.Time

	pinned   int
	arrivals int64
	ranks    []*Rank
	events   []event
	loaded   []*Request // their KV arrived during the step under way
	owner    Owner
	follower Follower

	api      apiServers
	batch    latency.Batch // of all the ranks, in the step under way
	counters Counters

	// inline holds the first backing arrays of the engine's slices, so that they lie beside it in memory.
	inline struct {
		ranks     [1]*Rank
		events    [1]event
		rank      Rank
		groups    [1]streamGroup
		ends      [1]clock.Time
		needBlock [16]int32
		dueHeap   [16]heapEntry
	}

	arrived   Queue    // requests that have passed the API server, and have no rank yet
	balancer  Balancer // nil with one rank
	listeners []kv.Listener
	tiers     *tiers.Stack // nil without tiers
	seed      rng.Key
}

// New returns an idle engine with empty caches.
func New(loop *clock.Loop, replica *latency.Replica, settings *scenario.Engine, kind Kind, owner Owner) *Engine {
	p := &poolConfig{
		loop: loop, kind: kind, replica: *replica, adapterLog: new(AdapterLog),
		limits:         limitsOf(replica, settings.Speculative.Tokens),
		model:          replica.WithAdapters(),
		streamInterval: max(1, replica.StreamInterval),
		drafter:        newDrafter(settings.Speculative.Tokens, cmp.Or(replica.Acceptance, settings.Speculative.Acceptance)),
	}
	p.curved, _ = p.model.(latency.Curved)
	return p.newEngine(owner)
}

// Sibling is New for another replica of the same pool.
func (e *Engine) Sibling(owner Owner) *Engine { return e.newEngine(owner) }

func (p *poolConfig) newEngine(owner Owner) *Engine {
	e := &Engine{poolConfig: p, owner: owner, cutoff: clock.Never, slowdown: 1}
	e.events = e.inline.events[:0]
	e.ranks = append(e.inline.ranks[:0], &e.inline.rank)
	for len(e.ranks) < p.replica.Ranks {
		e.ranks = append(e.ranks, &Rank{})
	}
	for _, rank := range e.ranks {
		e.startRank(rank)
	}
	if len(e.ranks) > 1 {
		e.balancer = p.kind.NewBalancer(e.ranks)
	}
	e.api.init(e)
	e.timer.Init(p.loop, e.onTimer)
	return e
}

// startRank gives a rank a new scheduler and no requests.
func (e *Engine) startRank(k *Rank) {
	*k = Rank{Limits: &e.limits, engine: e, Adapters: newAdapterSlots(e)}
	s := &k.Steady
	s.rank = k
	if inline := &e.inline; k == &inline.rank {
		s.dueHeap = inline.dueHeap[:0]
		s.needBlock = inline.needBlock[:0]
		s.streams = streamGroups{groups: inline.groups[:0], ends: inline.ends[:0]}
	}
	s.needBlock = zeroed(s.needBlock, e.limits.BlockSize)
	s.streams.ends = zeroed(s.streams.ends, e.streamInterval)
	k.scheduler = e.kind.NewScheduler(k)
	e.first = e.inline.rank.scheduler
	if e.listeners != nil {
		k.scheduler.Listen(e.listeners[slices.Index(e.ranks, k)])
	}
}

// zeroed returns n zero values, in the array of s if that is large enough.
func zeroed[T any](s []T, n int) []T {
	s = slices.Grow(s, n)[:n]
	clear(s)
	return s
}

// Ranks returns the replica's ranks.
func (e *Engine) Ranks() []*Rank { return e.ranks }

// Waiting counts the requests that are not in a batch: in an API server, in a queue or loading KV.
func (e *Engine) Waiting() int { return e.waiting }

// Running counts the requests in the batches.
func (e *Engine) Running() int { return e.running }

// Empty reports whether the engine has no request, and holds no KV for another replica.
func (e *Engine) Empty() bool { return e.waiting+e.running+e.pinned == 0 }

// FreeBlocks counts the blocks that no request holds, cached or not.
func (e *Engine) FreeBlocks() int {
	e.syncToNow()
	if e.meterIsCurrent {
		return e.replica.KVBlocks - e.meter.blocks
	}
	return e.countFreeBlocks()
}

func (e *Engine) countFreeBlocks() int {
	free := e.first.FreeBlocks()
	for i := 1; i < e.replica.Ranks; i++ {
		free += e.ranks[i].scheduler.FreeBlocks()
	}
	return free
}

// KVUse is the share of blocks that requests hold, as the engines report it.
func (e *Engine) KVUse() float64 { return 1 - float64(e.FreeBlocks())/float64(e.replica.KVBlocks) }

// Cached counts the leading tokens of a text that are in the GPU's prefix cache, on the rank that has most of them.
func (e *Engine) Cached(spans []kv.Span) int {
	e.syncToNow()
	blocks := e.first.CachedBlocks(spans)
	for i := 1; i < e.replica.Ranks; i++ {
		blocks = max(blocks, e.ranks[i].scheduler.CachedBlocks(spans))
	}
	return blocks * e.limits.BlockSize
}

// Listen tells l of every later change in what Cached finds.
func (e *Engine) Listen(l kv.Listener) {
	e.stopFastForward()
	e.hasCacheListener = true
	e.setListener(l)
}

func (e *Engine) setListener(l kv.Listener) {
	e.listeners = kv.Union(l, len(e.ranks))
	for i, rank := range e.ranks {
		rank.scheduler.Listen(e.listeners[i])
	}
}

// Watch asks for one call of the owner's Changed, when the engine's own work next moves a gauge.
func (e *Engine) Watch() {
	e.stopFastForward()
	e.watched = true
}

func (e *Engine) tellChanged() {
	if e.watched {
		e.watched = false
		e.owner.Changed()
	}
}

// Slow makes later steps take factor times as long as the model says.
func (e *Engine) Slow(factor float64) {
	e.stopFastForward()
	e.slowdown = factor
}
