package cluster

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/scenario"
)

// A shortlist makes the weighted router's choice on a large fleet without scoring every replica.
//
// Replicas with the same load and the same cached prefix form a cell, and differ only in their use of KV. So the
// usual scorers rate one proxy for each cell, and only the cells that could win are searched for the lowest use.
type shortlist struct {
	*fleetIndex
	// scorer has the router's weights but for that of KV, and a group of the proxies.
	scorer   *router
	kvWeight float64
	blocks   *promptBlocks

	cells   []cell
	proxies []*replica
	tied    []uint32
}

// A cell is the replicas that are in both sets.
type cell struct{ hit, class replicaSet }

// minShortlisted is the smallest group for which keeping a fleet index costs less than it saves.
const minShortlisted = 33

func (c *Cluster) addShortlists() {
	for _, s := range c.services {
		if name, score := c.cfg.Router.Choice(); name == "weighted" && s.serving.router.custom == nil {
			c.addShortlist(&s.serving, score)
		}
		if name, score := c.cfg.Router.PrefillChoice(); name == "weighted" {
			c.addShortlist(&s.prefill, score)
		}
	}
}

// addShortlist gives a weighted router a shortlist, if its group is large and of a fixed size, and it sees the replicas as they are.
func (c *Cluster) addShortlist(g *group, s scenario.Score) {
	pools := slices.DeleteFunc(slices.Clone(c.pools), func(p *pool) bool { return p.group != g })
	replicas := 0
	for _, p := range pools {
		replicas += p.initialSize()
		// With a fixed step time, many replicas end their steps at one instant, in an order that depends on when each was last read.
		if p.cfg.Scaling != nil || p.cfg.StepTime > 0 || p.spec.BlockSize != pools[0].spec.BlockSize {
			return
		}
	}
	cfg := &c.cfg.Router
	sees := cfg.Refresh == 0 && cfg.Cache.View != "estimated" && cfg.Cache.Delay+cfg.Cache.Period == 0 && cfg.Cache.Tiers == 0
	if replicas < minShortlisted || !sees || !dependsOnCellAndKV(s) {
		return
	}
	var counts load
	if s.Queue+s.VLLMDP+s.Load+s.QueueRoom > 0 {
		counts.waiting = 1
	}
	if s.Running+s.VLLMDP+s.Load > 0 {
		counts.running = 1
	}
	if s.Balance+s.InFlight+s.Load > 0 {
		counts.inFlight = 1
	}
	l := &shortlist{
		fleetIndex: newFleetIndex(c.loop, replicas, counts, g.router.readsCache),
		scorer:     &router{group: &group{}, view: &c.view}, kvWeight: s.KV, blocks: c.view.blocksOf(pools[0].spec.BlockSize),
	}
	s.KV = 0
	l.scorer.setWeights(s)
	g.router.shortlist = l
}

// dependsOnCellAndKV reports whether a score is a cell's, with that of KV added last. Another order would round otherwise.
func dependsOnCellAndKV(s scenario.Score) bool {
	ofCell := scenario.Score{
		Prefix: s.Prefix, BestPrefix: s.BestPrefix, Balance: s.Balance, InFlight: s.InFlight,
		Queue: s.Queue, Running: s.Running, VLLMDP: s.VLLMDP, KV: s.KV,
	}
	if s.KV == 0 {
		ofCell.Load, ofCell.QueueRoom = s.Load, s.QueueRoom
	}
	return s == ofCell
}

// best returns the replicas that share the highest score, in order.
func (l *shortlist) best(f *routedRequest) []uint32 {
	l.update()
	l.listCells(f.cluster)
	scores := l.scorer.weigh(f)
	top := slices.Index(scores, slices.Max(scores))
	// Most replicas fall short of this one even with the use of KV that they had when last read.
	highest := l.score(scores[top], l.trueKVUse(l.leastUsed(l.cells[top])))
	l.tied = l.tied[:0]
	for i, c := range l.cells {
		if l.score(scores[i], 0) < highest {
			continue
		}
		for replica := range c.hit.alsoIn(c.class) {
			if l.score(scores[i], l.kvUse[replica]) < highest {
				continue
			}
			score := l.score(scores[i], l.trueKVUse(replica))
			if score > highest {
				highest = score
				l.tied = l.tied[:0]
			}
			if score == highest {
				l.tied = append(l.tied, replica)
			}
		}
	}
	slices.Sort(l.tied)
	return l.tied
}

func (l *shortlist) score(ofCell, kvUse float64) float64 { return ofCell + l.kvWeight*(1-kvUse) }

func (l *shortlist) leastUsed(c cell) (least uint32) {
	lowest := math.Inf(1)
	for replica := range c.hit.alsoIn(c.class) {
		if use := l.kvUse[replica]; use < lowest {
			least, lowest = replica, use
		}
	}
	return least
}

// listCells finds the cells that have replicas, and gives the scorer a proxy for each.
func (l *shortlist) listCells(c *Cluster) {
	var spans []kv.Span
	if l.readsCache {
		spans = c.view.spans(l.blocks)
	}
	l.cells = l.cells[:0]
	for _, h := range l.holders.match(spans, l.listed) {
		for _, class := range l.classes {
			if !h.replicas.meets(class.replicas) {
				continue
			}
			if len(l.cells) == len(l.proxies) {
				l.proxies = append(l.proxies, &replica{cluster: c, stale: true})
			}
			proxy := l.proxies[len(l.cells)]
			proxy.inFlight = int(class.inFlight)
			proxy.reported = gauges{waiting: int(class.waiting), running: int(class.running)}
			proxy.cacheView.turn = c.view.turn
			proxy.cacheView.tokens = int(h.blocks) * l.blocks.blockSize
			l.cells = append(l.cells, cell{h.replicas, class.replicas})
		}
	}
	l.scorer.group.members = l.proxies[:len(l.cells)]
}

// chooseShortlisted is weighted for a router that has a shortlist.
func (r *router) chooseShortlisted(f *routedRequest) int {
	tied := r.shortlist.best(f)
	chosen := tied[0]
	if len(tied) > 1 && !r.firstTie {
		chosen = tied[r.random.IntN(len(tied))]
	}
	if members := r.group.members; len(members) < len(r.shortlist.entries) {
		return members.position(r.shortlist.entries[chosen].replica)
	}
	return int(chosen)
}
