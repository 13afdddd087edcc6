package cluster

import (
	"cmp"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/scenario"
)

// A cacheView is what the router believes each replica holds of the prompt being routed.
type cacheView struct {
	cfg         *scenario.CacheView
	events      kvEventQueue
	call        *call.Call
	turn        uint64 // counts the prompts routed
	byBlockSize []*promptBlocks
	asked       bool // some decision has depended on it
}

// A promptBlocks is the prompt being routed, cut into blocks of one size. It is current while its turn is the view's.
type promptBlocks struct {
	blockSize int
	turn      uint64
	spans     []kv.Span
}

// A replicaCacheView is what the router knows of one replica's cache. It answers from the
// KV events that have arrived, or from what it sent there. If it keeps neither, it reads the engine's cache directly.
type replicaCacheView struct {
	turn   uint64
	tokens int // the answer for that turn

	engineBlocks, sentBlocks *promptBlocks
	events                   *kvEventIndex
	sent                     *sentIndex
}

func (v *cacheView) init(loop *clock.Loop, cfg *scenario.CacheView) {
	v.cfg = cfg
	v.events = kvEventQueue{loop: loop, delay: clock.Time(cfg.Delay), period: clock.Time(cfg.Period)}
}

// follow starts to track r's cache, but only in the ways that its router will ask about.
func (v *cacheView) follow(r *replica) {
	spec, router := r.pool.spec, r.pool.group.router
	readsCache := router.readsCache || r.pool.decodes && r.cluster.cfg.Router.Prefill.Above > 0
	v.asked = v.asked || readsCache || router.readsSent
	if router.shortlist != nil {
		router.shortlist.add(r)
	}
	estimated := v.cfg.View == "estimated"
	r.cacheView.engineBlocks = v.blocksOf(spec.BlockSize)
	if readsCache && !estimated && v.events.delay+v.events.period > 0 {
		r.cacheView.events = v.events.newIndex()
		r.engine.Listen(r.cacheView.events)
	}
	if readsCache && estimated || router.readsSent {
		r.cacheView.sentBlocks = v.blocksOf(cmp.Or(v.cfg.BlockSize, spec.BlockSize))
		r.cacheView.sent = newSentIndex(cmp.Or(v.cfg.Remember, spec.KVBlocks*spec.BlockSize) / r.cacheView.sentBlocks.blockSize)
	}
}

func (v *cacheView) blocksOf(blockSize int) *promptBlocks {
	for _, c := range v.byBlockSize {
		if c.blockSize == blockSize {
			return c
		}
	}
	v.byBlockSize = append(v.byBlockSize, &promptBlocks{blockSize: blockSize})
	return v.byBlockSize[len(v.byBlockSize)-1]
}

// begin turns to the next prompt. Nothing is worked out until it is asked for.
func (v *cacheView) begin(cl *call.Call) {
	v.call = cl
	v.turn++
}

func (v *cacheView) spans(c *promptBlocks) []kv.Span {
	if c.turn != v.turn {
		c.turn = v.turn
		c.spans = kv.AppendSpans(c.spans[:0], v.call.Adapter, v.call.Prompt, c.blockSize)
	}
	return c.spans
}

// cached is how many leading tokens of the prompt r is believed to hold.
func (v *cacheView) cached(r *replica) int {
	s := &r.cacheView
	if s.turn != v.turn {
		s.turn = v.turn
		s.tokens = v.lookup(r)
		if v.cfg.Tiers > 0 && v.cfg.View != "estimated" {
			reach := r.engine.CachedWithTiers(v.spans(v.blocksOf(1)), s.tokens, v.events.deliveredUpTo())
			s.tokens += int(v.cfg.Tiers * float64(reach-s.tokens))
		}
	}
	return s.tokens
}

func (v *cacheView) lookup(r *replica) int {
	s := &r.cacheView
	switch {
	case s.events != nil:
		v.events.deliver()
		return s.events.match(v.spans(s.engineBlocks)) * s.engineBlocks.blockSize
	case s.sent != nil && v.cfg.View == "estimated":
		return v.remembered(r)
	}
	return r.engine.Cached(v.spans(s.engineBlocks))
}

// remembered is how many leading tokens of the prompt the router recalls sending to r.
func (v *cacheView) remembered(r *replica) int {
	c := r.cacheView.sentBlocks
	return min(r.cacheView.sent.match(v.spans(c)), v.matchableBlocks(c)) * c.blockSize
}

func (v *cacheView) remember(r *replica) {
	c := r.cacheView.sentBlocks
	r.cacheView.sent.add(v.spans(c), v.matchableBlocks(c))
}

func (v *cacheView) matchableBlocks(c *promptBlocks) int { return v.matchable() / c.blockSize }

// matchable is how many leading tokens of the prompt an estimate looks at.
func (v *cacheView) matchable() int {
	input := v.call.Record.Input
	return min(input, cmp.Or(v.cfg.MaxMatch, input))
}

// visible is the most that cached can be.
func (v *cacheView) visible() int {
	if v.cfg.View == "estimated" {
		return v.matchable()
	}
	return v.call.Record.Input
}

// matchBlocks counts the leading blocks held, given where each node's blocks end, or 0 if it has none.
func matchBlocks(spans []kv.Span, end func(kv.Key) int32) int {
	var blocks int32
	for _, span := range spans {
		blocks = max(span.From, min(span.To, end(span.Key)))
		if blocks < span.To {
			break
		}
	}
	return int(blocks)
}
