package workload

import (
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

// The lengths of a client that states none.
const (
	DefaultInput  = 512
	DefaultOutput = 128
)

const (
	maxTokens = 100_000_000
	maxNodes  = 100_000
	maxLinks  = 5_000_000
	maxParts  = 1000 // copies, documents, media, and the like
)

// The fields under a session's or a node's key. A field's number is part of what a seed means.
const (
	fieldNodes uint64 = iota
	fieldInput
	fieldOutput
	fieldInputText
	fieldReplyText
	fieldThink
	fieldTurns
	fieldPair
	fieldReasoning
	fieldPrefix
	fieldOwnPrefix
	fieldUserPrefix
	fieldUserText
	fieldDocuments
	fieldCount
	fieldTokens
	fieldWidth
	fieldHeight
	fieldSeconds
	fieldMedia
	fieldCopies
	fieldLayers
	fieldFanOut
	fieldFanIn
	fieldReach
	fieldLinks
)

// A Generator draws the sessions of a synthetic client.
type Generator struct {
	client   *scenario.Client
	sessions rng.Key
	users    rng.Key
	replies  rng.Key
	stream   *rng.Stream
	samplers []*Sampler
	count    func(text string) int
	literals bool
	inTurn   bool    // some sampler is
	defaults [2]bool // whether a default input, and output, has been used

	first, later template // the first turn, and the others
	turns, think *Sampler
	steps        []step
	branching    *branching
	prefix       *prefix
	tools        call.Segment // empty for none
	userPrefix   *Sampler
	corpus       *corpus
	media        []*media

	// The session being drawn.
	session       *Session
	key, nodeKeys rng.Key
	user, links   int
	leaves        []int // the nodes that the last round of steps ended with
	prompts       int   // literal prompts taken so far
	variant       int   // which of the distinct sessions it is
}

// NewGenerator takes the run's root key, since clients may share text by name.
// count gives the number of tokens in a literal text.
func NewGenerator(name string, c *scenario.Client, root rng.Key, count func(text string) int) *Generator {
	own := root.Name("clients").Name(name)
	g := &Generator{
		client: c, stream: rng.New(0), count: count,
		sessions: own.Name("sessions"), users: own.Name("users"), replies: own.Name("replies"),
	}
	g.first = g.newTemplate()
	g.later = g.first.with(g, c.NextInput, nil, nil, "")
	g.turns = g.counts(c.Turns, 1, 1, maxNodes)
	g.think = g.keep(Delays(c.Think))
	g.steps = g.newSteps()
	if c.Branching != nil {
		g.branching = g.newBranching(c.Branching)
	}
	g.newContext(name, root)
	return g
}

func (g *Generator) counts(d *scenario.Numbers, absent, least, most int) *Sampler {
	return g.keep(Counts(d, absent, least, most))
}

// keep registers a sampler, so that it restarts when distinct makes the prompts repeat.
func (g *Generator) keep(s *Sampler) *Sampler {
	g.samplers = append(g.samplers, s)
	g.inTurn = g.inTurn || s.inTurn
	return s
}

// Draw overwrites s with the session of that index, reusing its memory. Indices come in order, unless it is Repeatable.
func (g *Generator) Draw(s *Session, index, user int) error {
	g.variant = index
	if g.client.Distinct > 0 {
		g.variant %= g.client.Distinct
		if g.variant == 0 {
			g.rewind()
		}
	}
	*s = Session{Index: index, User: user, Nodes: s.Nodes[:0]}
	g.session = s
	g.user = user
	g.links = 0
	g.key = g.sessions.Index(uint64(g.variant))
	g.nodeKeys = g.key.Index(fieldNodes)
	switch {
	case g.branching != nil:
		g.drawBranches()
	case len(g.steps) > 0:
		g.drawSteps()
	default:
		g.drawTurns()
	}
	if g.tooLarge() {
		return badinput.Field(g.client, "a session has more than %d requests or %d links between them; lower its turns, copies or layers", maxNodes, maxLinks)
	}
	return nil
}

// Repeatable reports whether a session depends on its index and user alone, so that it can be drawn again.
func (g *Generator) Repeatable() bool { return !g.inTurn && !g.literals }

// Defaults reports which lengths have been drawn from the defaults.
func (g *Generator) Defaults() (input, output bool) { return g.defaults[0], g.defaults[1] }

// HasLiterals reports whether any text is literal, and so was counted.
func (g *Generator) HasLiterals() bool { return g.literals }

// Output draws the length of a reply that a trace leaves open.
func (g *Generator) Output(key rng.Key) int { return g.first.lengths[0].output.Int(key, fieldOutput) }

func (g *Generator) rewind() {
	g.prompts = 0
	for _, s := range g.samplers {
		s.drawn = 0
	}
}

func (g *Generator) tooLarge() bool { return len(g.session.Nodes) > maxNodes || g.links > maxLinks }

// addNode appends a blank node. The pointer holds until the next one is added.
func (g *Generator) addNode() (*Node, rng.Key) {
	nodes := g.session.Nodes
	i := len(nodes)
	if i < cap(nodes) {
		nodes = nodes[:i+1]
	} else {
		nodes = append(nodes, Node{})
	}
	g.session.Nodes = nodes
	n := &nodes[i]
	n.After, n.New = n.After[:0], n.New[:0]
	n.Think = 0
	n.NotBefore = 0
	n.History = NoHistory
	n.ReplyAwaited = false
	return n, g.nodeKeys.Index(uint64(i))
}

// inherit makes node i the history of n, so that its text is no longer private.
func (g *Generator) inherit(n *Node, i int) {
	n.History = i
	parent := &g.session.Nodes[i]
	parent.Reply.Private = false
	for j := range parent.New {
		parent.New[j].Private = false
	}
}

func (g *Generator) drawTurns() {
	c := g.client
	turns := g.turns.Int(g.key, fieldTurns)
	g.session.Nodes = slices.Grow(g.session.Nodes, turns)
	n, key := g.addNode()
	g.fill(n, key, &g.first, 0)
	for turn := range turns - 1 {
		n, key := g.addNode()
		n.NotBefore = g.cadence(turn + 1)
		think := g.think.Time(key, fieldThink)
		if before := &g.session.Nodes[turn]; c.OpenLoop {
			replying := min(clock.Seconds(clock.Time(c.AssumedTPOT).Seconds()*float64(before.Reply.Len)), Horizon)
			n.NotBefore = max(n.NotBefore, min(before.NotBefore+think+replying, Horizon))
		} else {
			n.After = append(n.After, turn)
			n.Think = think
			before.ReplyAwaited = true
		}
		if c.History != "none" {
			g.inherit(n, turn)
		}
		g.fill(n, key, &g.later, turn+1)
	}
}

// cadence is the earliest that a turn may be due.
func (g *Generator) cadence(turn int) clock.Time {
	if every := clock.Time(g.client.Cadence); every == 0 || clock.Time(turn) < Horizon/every {
		return every * clock.Time(turn)
	}
	return Horizon
}
