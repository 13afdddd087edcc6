// Package kv models where KV blocks are: a replica's paged prefix cache, the
// tiers below it, and the links between them. It works on runs of blocks, so
// nothing in it costs a step for each token or block.
package kv

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
)

// A Key names a node of the trie of segments: one segment, at one position,
// after one text. It is a hash of all three, so every cache agrees on it and
// the trie needs no edges.
type Key uint64

// A Span is blocks From to To-1 of a text. A block belongs to the node that
// holds its last token, so all the spans of one Key start at the same block.
type Span struct {
	Key      Key
	From, To int32
}

// A cursor walks down the trie.
type cursor struct {
	key    Key
	tokens int32
	blocks int32
}

// advance passes a segment, and appends its span if it fills any block.
func (c *cursor) advance(spans []Span, segment *call.Segment, blockSize int32) []Span {
	if segment.Len == 0 {
		return spans
	}
	// A sum lets the processor hash a history's segments side by side. Their positions keep their order in it.
	c.key += Key(rng.Key(segment.ID).Index(uint64(c.tokens)))
	c.tokens += segment.Len
	from := c.blocks
	c.blocks = c.tokens / blockSize
	if c.blocks == from {
		return spans
	}
	return append(spans, Span{c.key, from, c.blocks})
}

// AppendSpans appends the spans of the blocks that a prompt could share with
// another: the full ones before its first private segment. Prompts under different adapters share none.
func AppendSpans(spans []Span, adapter uint64, prompt []call.Segment, blockSize int) []Span {
	at := cursor{key: Key(adapter)}
	for i := range prompt {
		if isPrivate(&prompt[i]) {
			break
		}
		spans = at.advance(spans, &prompt[i], int32(blockSize))
	}
	return spans
}

// AppendTextSpans is AppendSpans for a prompt and its reply, in tokens, as tiers want them.
func AppendTextSpans(spans []Span, adapter uint64, prompt []call.Segment, reply call.Segment) []Span {
	at := cursor{key: Key(adapter)}
	for i := range prompt {
		if isPrivate(&prompt[i]) {
			return spans
		}
		spans = at.advance(spans, &prompt[i], 1)
	}
	if isPrivate(&reply) {
		return spans
	}
	return at.advance(spans, &reply, 1)
}

func isPrivate(s *call.Segment) bool { return s.Private && s.Len > 0 }

// A Listener follows what a cache holds.
type Listener interface {
	// Holds says that of the span's node, the cache now has exactly these blocks.
	// To rises with an insertion and falls with an eviction; at From none is left.
	// It must not call back into the cache or its engine.
	Holds(Span)
}
