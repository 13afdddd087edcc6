package engine

import "github.com/loadline/loadline/internal/sim/kv"

// A rank takes requests for their cached prefix until it has more than maxRankImbalance times
// the mean, plus rankSlack. The slack keeps a session on its rank while the load is light.
const (
	maxRankImbalance = 1.5
	rankSlack        = 4
)

// RouteByPrefix has a router outside the engine choose each request's rank: the one with the longest cached
// prefix, among those that are not overloaded. It does nothing to a replica with one rank.
func (e *Engine) RouteByPrefix() {
	if e.balancer != nil {
		e.balancer = &prefixRouter{ranks: e.ranks, own: e.balancer}
	}
}

type prefixRouter struct {
	ranks []*Rank
	own   Balancer // It is given no requests, but may still align the ranks' prefills.
	spans []kv.Span
	next  int // the rank that wins a tie
}

func (p *prefixRouter) Dispatch(arrived *Queue) {
	for r := arrived.Front(); r != nil; r = arrived.Front() {
		arrived.Remove(r)
		p.choose(r).Add(r)
	}
	p.own.Dispatch(arrived)
}

func (p *prefixRouter) choose(r *Request) *Rank {
	total := 0
	for _, rank := range p.ranks {
		total += rank.waiting + rank.running
	}
	limit := int(maxRankImbalance*float64(total)/float64(len(p.ranks))) + rankSlack
	p.spans = kv.AppendSpans(p.spans[:0], r.call.Adapter, r.call.Prompt, p.ranks[0].BlockSize)

	best, bestBlocks, bestLoad := 0, -1, 0
	for i := range p.ranks {
		at := (p.next + i) % len(p.ranks)
		rank := p.ranks[at]
		load := rank.waiting + rank.running
		if load >= limit {
			continue
		}
		if blocks := rank.scheduler.CachedBlocks(p.spans); blocks > bestBlocks || blocks == bestBlocks && load < bestLoad {
			best = at
			bestBlocks, bestLoad = blocks, load
		}
	}
	p.next = best + 1
	return p.ranks[best]
}
