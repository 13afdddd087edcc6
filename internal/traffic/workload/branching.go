package workload

import (
	"slices"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/scenario"
)

// branching draws a session as a random graph in layers.
type branching struct {
	layers, width, fanOut, fanIn, reach *Sampler
	manyRoots                           bool
	starts                              []int // each layer's first node, and then the number of nodes
}

func (g *Generator) newBranching(b *scenario.Branching) *branching {
	return &branching{
		layers: g.counts(b.Layers, 1, 1, maxParts), width: g.counts(b.Width, 1, 1, maxParts),
		fanOut: g.counts(b.FanOut, 1, 0, maxParts), fanIn: g.counts(b.FanIn, 1, 1, maxParts),
		reach: g.counts(b.Reach, 1, 1, maxParts), manyRoots: b.ManyRoots,
	}
}

func (g *Generator) drawBranches() {
	g.drawLayers()
	starts := g.branching.starts
	for layer := range len(starts) - 1 {
		for i := starts[layer]; i < starts[layer+1] && !g.tooLarge(); i++ {
			n, key, r := &g.session.Nodes[i], g.nodeKeys.Index(uint64(i)), &g.first
			g.stream.Reset(key.Index(fieldLinks))
			if layer > 0 {
				g.linkBack(n, key, starts[layer-1], starts[layer])
				n.Think = g.think.Time(key, fieldThink)
				r = &g.later
			}
			if layer < len(starts)-2 {
				g.linkOn(i, key, layer)
			}
			g.fill(n, key, r, i)
		}
	}
}

func (g *Generator) drawLayers() {
	b := g.branching
	b.starts = append(b.starts[:0], 0)
	for layer := range b.layers.Int(g.key, fieldLayers) {
		width := 1
		if layer > 0 || b.manyRoots {
			width = b.width.Int(g.key.Index(fieldWidth), uint64(layer))
		}
		for range width {
			g.addNode()
		}
		b.starts = append(b.starts, len(g.session.Nodes))
		if g.tooLarge() {
			return
		}
	}
}

// linkOn makes node i a parent of some nodes of later layers.
func (g *Generator) linkOn(i int, key rng.Key, layer int) {
	b := g.branching
	for edge := range b.fanOut.Int(key, fieldFanOut) {
		to := min(layer+b.reach.Int(key.Index(fieldReach), uint64(edge)), len(b.starts)-2)
		g.link(&g.session.Nodes[b.starts[to]+g.stream.IntN(b.starts[to+1]-b.starts[to])], i)
	}
}

// linkBack tops up n's parents from the layer before, and picks its history among them.
func (g *Generator) linkBack(n *Node, key rng.Key, from, to int) {
	for wanted := min(g.branching.fanIn.Int(key, fieldFanIn), to-from); len(n.After) < wanted; {
		g.link(n, from+g.stream.IntN(to-from))
	}
	if parent := n.After[g.stream.IntN(len(n.After))]; g.client.History != "none" {
		g.inherit(n, parent)
	}
}

func (g *Generator) link(n *Node, parent int) {
	if at, linked := slices.BinarySearch(n.After, parent); !linked {
		n.After = slices.Insert(n.After, at, parent)
		g.links++
	}
}
