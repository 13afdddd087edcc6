package workload

import (
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/graph"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/scenario"
)

// A step is a scenario.Step with names turned into positions.
type step struct {
	template
	parents       []int
	history       int // a step, or NoHistory
	leaf          bool
	copies, think *Sampler

	first, count int // its nodes in the round being drawn
}

func (g *Generator) newSteps() []step {
	names, _ := graph.Order(g.client.Steps, (*scenario.Step).Parents)
	steps := make([]step, len(names))
	for i, name := range names {
		s := g.client.Steps[name]
		steps[i] = step{
			template: g.first.with(g, s.Input, s.Output, s.Reasoning, s.Text),
			history:  slices.Index(names, s.History), leaf: true,
			copies: g.counts(s.Copies, 1, 1, maxParts), think: g.keep(Delays(s.Think)),
		}
		for _, parent := range s.Parents() {
			p := slices.Index(names, parent)
			steps[i].parents = append(steps[i].parents, p)
			steps[p].leaf = false
		}
	}
	return steps
}

// drawSteps draws the steps once for each turn. A round opens when the one
// before has ended, and carries on from its last request.
func (g *Generator) drawSteps() {
	g.leaves = g.leaves[:0]
	for round := range g.turns.Int(g.key, fieldTurns) {
		key, think := g.key.Index(fieldCopies).Index(uint64(round)), clock.Time(0)
		if round > 0 {
			think = g.think.Time(key, fieldThink)
		}
		for i := range g.steps {
			g.drawStep(&g.steps[i], key.Index(uint64(i)), round, think)
			if g.tooLarge() {
				return
			}
		}
		g.leaves = g.leaves[:0]
		for i := range g.steps {
			if s := &g.steps[i]; s.leaf {
				g.leaves = s.appendNodes(g.leaves)
			}
		}
	}
}

func (g *Generator) drawStep(s *step, stepKey rng.Key, round int, think clock.Time) {
	s.first, s.count = len(g.session.Nodes), s.copies.Int(stepKey, fieldCopies)
	for j := range s.count {
		n, key := g.addNode()
		n.Think = s.think.Time(key, fieldThink)
		for _, parent := range s.parents {
			n.After = g.steps[parent].appendNodes(n.After)
		}
		if s.history != NoHistory {
			from := &g.steps[s.history]
			g.inherit(n, from.first+j%from.count)
		}
		if round > 0 && len(s.parents) == 0 {
			n.After = append(n.After, g.leaves...)
			n.Think, n.NotBefore = min(n.Think+think, Horizon), g.cadence(round)
			if g.client.History != "none" {
				g.inherit(n, g.leaves[len(g.leaves)-1])
			}
		}
		g.links += len(n.After)
		g.fill(n, key, &s.template, s.first+j)
	}
}

func (s *step) appendNodes(to []int) []int {
	for j := range s.count {
		to = append(to, s.first+j)
	}
	return to
}
