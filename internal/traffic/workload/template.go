package workload

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/scenario"
)

// A template holds the distributions from which one kind of request is drawn.
type template struct {
	lengths   []lengths // one for each pair
	pairs     choice
	literals  []call.Segment // in place of the input
	reasoning *Sampler
}

type lengths struct {
	input, output *Sampler
	defaults      [2]bool
}

func (g *Generator) newTemplate() template {
	c := g.client
	r := template{reasoning: g.keep(Reals(c.Reasoning, 0, 1))}
	pairs := c.Pairs
	if len(pairs) == 0 {
		pairs = []*scenario.Pair{{Weight: 1}}
	}
	var weights []float64
	for _, p := range pairs {
		input, output := cmp.Or(p.Input, c.Input), cmp.Or(p.Output, c.Output)
		r.lengths = append(r.lengths, lengths{g.inputs(input), g.outputs(output), [2]bool{input == nil, output == nil}})
		weights = append(weights, p.Weight)
	}
	r.pairs = weighted(len(pairs), weights)
	for _, text := range c.Prompts {
		r.literals = append(r.literals, g.literal(text, call.User))
	}
	return r
}

// inputs never draws 0 unless the distribution names it, as for a prompt that is only documents.
func (g *Generator) inputs(d *scenario.Numbers) *Sampler {
	least := 1
	if d != nil && (d.Kind == "constant" || d.Kind == "uniform" || len(d.Values) > 0) {
		least = 0
	}
	return g.counts(d, DefaultInput, least, maxTokens)
}

func (g *Generator) outputs(d *scenario.Numbers) *Sampler {
	return g.counts(d, DefaultOutput, 1, maxTokens)
}

// with returns a copy of r in which the given distributions replace its own.
func (r template) with(g *Generator, input, output, reasoning *scenario.Numbers, text string) template {
	r.lengths = slices.Clone(r.lengths)
	inputs, outputs := g.inputs(input), g.outputs(output)
	for i := range r.lengths {
		l := &r.lengths[i]
		if input != nil {
			l.input = inputs
			l.defaults[0] = false
			r.literals = nil
		}
		if output != nil {
			l.output = outputs
			l.defaults[1] = false
		}
	}
	if reasoning != nil {
		r.reasoning = g.keep(Reals(reasoning, 0, 1))
	}
	if text != "" {
		r.literals = []call.Segment{g.literal(text, call.User)}
	}
	return r
}

func (g *Generator) literal(text string, role call.Role) call.Segment {
	g.literals = true
	tokens := min(max(g.count(text), 1), maxTokens)
	return call.Segment{ID: uint64(rng.Key(0).Name(text)), Len: int32(tokens), Role: role, Body: &call.Body{Text: text}}
}

// fill gives the i-th node, whose history is settled, its prompt and its reply.
func (g *Generator) fill(n *Node, key rng.Key, r *template, i int) {
	l := &r.lengths[0]
	if len(r.lengths) > 1 {
		g.stream.Reset(key.Index(fieldPair))
		l = &r.lengths[r.pairs.pick(g.stream)]
	}
	input := 0
	if r.literals == nil {
		input = l.input.Int(key, fieldInput)
		g.defaults[0] = g.defaults[0] || l.defaults[0]
	}
	if n.History == NoHistory {
		input -= g.openContext(n, input)
	}
	if g.corpus != nil {
		g.retrieve(n, key)
	}
	for _, m := range g.media {
		g.attach(n, key, m)
	}
	switch {
	case r.literals != nil:
		n.New = append(n.New, r.literals[g.prompts%len(r.literals)])
		g.prompts++
	case input > 0 || len(n.New) == 0:
		n.New = append(n.New, g.ownText(key.Index(fieldInputText), max(input, 1), call.User))
	}
	g.planReply(n, key, r, l, i)
}

// ownText returns text that no other session holds, unless distinct makes the prompts repeat.
func (g *Generator) ownText(id rng.Key, tokens int, role call.Role) call.Segment {
	return call.Segment{ID: uint64(id), Len: int32(tokens), Role: role, Private: g.client.Distinct == 0}
}

func (g *Generator) planReply(n *Node, key rng.Key, r *template, l *lengths, i int) {
	output := l.output.Int(key, fieldOutput)
	g.defaults[1] = g.defaults[1] || l.defaults[1]
	n.MaxOutput = g.client.MaxOutput
	if n.MaxOutput > 0 {
		output = min(output, n.MaxOutput)
	}
	n.Reasoning = int(r.reasoning.Float(key, fieldReasoning)*float64(output) + 0.5)
	if g.variant != g.session.Index { // a repeated prompt gets a reply of its own
		key = g.replies.Index(uint64(g.session.Index)).Index(uint64(i))
	}
	n.Reply = call.Segment{ID: uint64(key.Index(fieldReplyText)), Len: int32(output), Role: call.Assistant, Private: true}
}
