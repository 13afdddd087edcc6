package workload

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/scenario"
)

// A prefix is a pool of shared texts, one of which opens each context.
type prefix struct {
	*scenario.Prefix
	texts   rng.Key
	pool    choice
	literal call.Segment
}

// A corpus is a set of documents, from which each request retrieves some.
type corpus struct {
	*scenario.Documents
	texts              rng.Key
	popularity         choice
	tokens, perRequest *Sampler
	picked             []int
}

// media draws the images, the sounds or the videos of a request.
type media struct {
	*scenario.Media
	kind call.MediaKind
	// Each of the last four gives 0 where it is not stated.
	count, tokens, width, height, seconds *Sampler
}

const (
	maxSide         = 16384
	maxMediaSeconds = 36000
)

// newContext prepares what comes before a prompt's input: prefixes, documents and media.
func (g *Generator) newContext(name string, root rng.Key) {
	c := g.client
	if p := c.Prefix; p != nil && (p.Tokens > 0 || p.Text != "" || p.Fraction > 0) {
		g.prefix = &prefix{Prefix: p, texts: root.Name("prefixes").Name(cmp.Or(p.Name, name)), pool: popularity(max(p.Pool, 1), p.Skew, false)}
		if p.Text != "" {
			g.prefix.literal = g.literal(p.Text, call.System)
		}
	}
	if c.Tools != nil {
		g.tools = call.Segment{ID: uint64(root.Name("tools").Name(name)), Len: int32(c.Tools.Tokens), Role: call.ToolDefinitions}
	}
	if c.UserPrefix != nil {
		g.userPrefix = g.counts(c.UserPrefix, 0, 0, maxTokens)
	}
	if d := c.Documents; d != nil {
		g.corpus = &corpus{
			Documents: d, texts: root.Name("documents").Name(cmp.Or(d.Name, name)), popularity: popularity(d.Count, d.Skew, false),
			tokens: Counts(d.Tokens, 1, 1, maxTokens), perRequest: g.counts(d.PerRequest, 1, 0, min(d.Count, maxParts)),
		}
	}
	g.addMedia(c.Images, call.Image)
	g.addMedia(c.Audio, call.Audio)
	g.addMedia(c.Video, call.Video)
}

func (g *Generator) addMedia(m *scenario.Media, kind call.MediaKind) {
	if m != nil {
		g.media = append(g.media, &media{
			Media: m, kind: kind, count: g.counts(m.Count, 1, 0, maxParts), tokens: g.counts(m.Tokens, 0, 1, maxTokens),
			width: g.counts(m.Width, 0, 1, maxSide), height: g.counts(m.Height, 0, 1, maxSide),
			seconds: g.keep(Reals(m.Seconds, 0.001, maxMediaSeconds)),
		})
	}
}

// openContext begins a prompt that has no history, and returns how many tokens of the input that took.
func (g *Generator) openContext(n *Node, input int) (taken int) {
	if g.tools.Len > 0 {
		n.New = append(n.New, g.tools)
	}
	if g.prefix == nil && g.userPrefix == nil {
		return 0
	}
	owner, place := g.key, g.variant
	if g.client.Users > 0 {
		owner, place = g.users.Index(uint64(g.user)), g.user
	}
	if g.prefix != nil {
		taken = g.addPrefix(n, owner, input)
	}
	if g.userPrefix != nil {
		g.userPrefix.drawn = place // so that a stair gives one user one length
		if tokens := g.userPrefix.Int(owner, fieldUserPrefix); tokens > 0 {
			n.New = append(n.New, call.Segment{ID: uint64(owner.Index(fieldUserText)), Len: int32(tokens), Role: call.System})
		}
	}
	return taken
}

func (g *Generator) addPrefix(n *Node, owner rng.Key, input int) (taken int) {
	p := g.prefix
	if p.Text != "" {
		n.New = append(n.New, p.literal)
		return 0
	}
	text := call.Segment{ID: uint64(g.prefixText(owner)), Len: int32(p.Tokens), Role: call.System}
	if p.Within || p.Fraction > 0 {
		taken = min(cmp.Or(p.Tokens, int(p.Fraction*float64(input))), input)
		text.Len = int32(taken)
		text.Role = call.User
	}
	if text.Len > 0 {
		n.New = append(n.New, text)
	}
	return taken
}

func (g *Generator) prefixText(owner rng.Key) rng.Key {
	p := g.prefix
	if p.Share >= 1 && p.pool.n == 1 {
		return p.texts.Index(0)
	}
	g.stream.Reset(owner.Index(fieldPrefix))
	switch {
	case g.stream.Float64() >= p.Share:
		return owner.Index(fieldOwnPrefix)
	case g.client.Users > 0 && p.Skew == 0:
		return p.texts.Index(uint64(g.user % p.pool.n))
	}
	return p.texts.Index(uint64(p.pool.pick(g.stream)))
}

func (g *Generator) retrieve(n *Node, key rng.Key) {
	c := g.corpus
	wanted := c.perRequest.Int(key, fieldCount)
	g.stream.Reset(key.Index(fieldDocuments))
	for c.picked = c.picked[:0]; len(c.picked) < wanted; {
		c.picked = append(c.picked, c.pickAnother(g.stream))
	}
	if c.Order != "drawn" {
		slices.Sort(c.picked)
	}
	for _, document := range c.picked {
		id := c.texts.Index(uint64(document))
		c.tokens.drawn = document // so that a stair gives one document one length
		n.New = append(n.New, call.Segment{ID: uint64(id), Len: int32(c.tokens.Int(id, fieldTokens))})
	}
}

// pickAnother draws until it meets a new document. Under a steep skew that
// could take for ever, so in the end it takes the most popular one left.
func (c *corpus) pickAnother(r *rng.Stream) int {
	for range 64 {
		if document := c.popularity.pick(r); !slices.Contains(c.picked, document) {
			return document
		}
	}
	left := 0
	for _, document := range slices.Sorted(slices.Values(c.picked)) {
		if document == left {
			left++
		}
	}
	return left
}

func (g *Generator) attach(n *Node, key rng.Key, m *media) {
	key = key.Index(fieldMedia).Name(string(m.kind))
	for i := range m.count.Int(key, fieldCount) {
		id := key.Index(fieldMedia).Index(uint64(i))
		item, tokens := m.draw(id)
		text := g.ownText(id, tokens, call.User)
		text.Body = &call.Body{Media: item}
		n.New = append(n.New, text)
	}
}

// draw makes up whichever of size and tokens is not stated from the other.
func (m *media) draw(key rng.Key) (item *call.Media, tokens int) {
	item = &call.Media{Kind: m.kind, Format: m.Format, SampleRateHz: m.SampleRate}
	stated := m.tokens.Int(key, fieldTokens)
	if m.kind != call.Audio {
		side := call.UsualSide
		if m.kind == call.Image && stated > 0 {
			side = min(int(math.Sqrt(float64(stated))*call.PatchPixels), maxSide)
		}
		width, height := m.width.Int(key, fieldWidth), m.height.Int(key, fieldHeight)
		item.Width, item.Height = cmp.Or(width, height, side), cmp.Or(height, width, side)
	}
	if m.kind != call.Image {
		item.Seconds = 1
		needed := float64(stated) / float64(item.Tokens())
		item.Seconds = min(cmp.Or(m.seconds.Float(key, fieldSeconds), needed, call.UsualSeconds), maxMediaSeconds)
	}
	return item, min(cmp.Or(stated, item.Tokens()), maxTokens)
}
