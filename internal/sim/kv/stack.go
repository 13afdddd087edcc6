package kv

import (
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
)

// A Stack is the tiers of one replica, nearest first. Its spans count tokens.
type Stack struct {
	levels []*level
	// BytesPerToken sizes the replica's KV. StateBytes comes on top, once for each text stored or loaded.
	BytesPerToken, StateBytes int64
	// WriteBuffer is the most bytes on their way to one tier. Further writes are skipped.
	WriteBuffer int64
	// Salt keeps one model's KV apart from another's in a shared tier. Set it before Push.
	Salt Key

	pieces []piece
	spare  list.Spares[write]
}

// A level is one replica's use of a tier.
type level struct {
	*Tier
	salt    Key
	through bool
	backlog int64
	evicted evictions
}

// A write pins the entries that it fills, and those before them in the text.
type write struct {
	transfer   Transfer
	level      *level
	generation int
	bytes      int64
	targets    []target
}

type target struct {
	entry *tierEntry
	ready int32 // how far it can be loaded afterwards; 0 if this write adds nothing to it
}

// Push adds a tier below the others. It gets every text if through is set, and else what the one above evicts.
func (s *Stack) Push(t *Tier, through bool) {
	s.levels = append(s.levels, &level{Tier: t, salt: s.Salt, through: through})
}

// Reach is how many leading tokens of a text a reader who has those before
// from could get, from what had been written by asOf.
func (s *Stack) Reach(text []Span, from int, asOf clock.Time) int {
	at := int32(from)
	for l, to := s.nearest(text, at, asOf); l != nil; l, to = s.nearest(text, at, asOf) {
		at = to
	}
	return int(at)
}

// nearest finds the first tier that has the tokens after a position, and how far they go there.
func (s *Stack) nearest(text []Span, from int32, asOf clock.Time) (*level, int32) {
	if len(text) == 0 || from >= text[len(text)-1].To {
		return nil, from
	}
	for _, l := range s.levels {
		if to := l.reach(text, l.salt, from, asOf); to > from {
			return l, to
		}
	}
	return nil, from
}

// Store writes a text's first tokens to the tiers that take everything, which
// also promotes what was loaded from below. Tokens beyond the spans are private,
// and those of them before stored were written by an earlier call.
func (s *Stack) Store(text []Span, stored, tokens int) {
	s.pieces = s.pieces[:0]
	shared := int32(0)
	for _, span := range text {
		span.Key ^= s.Salt
		span.To = min(span.To, int32(tokens))
		if span.To > span.From {
			s.pieces = append(s.pieces, piece{span, s.BytesPerToken})
			shared = span.To
		}
	}
	for i, l := range s.levels {
		if l.through {
			private := l.floor(int32(tokens)) - l.floor(max(shared, int32(stored)))
			s.write(i, s.pieces, int64(private)*s.BytesPerToken+s.StateBytes)
		}
	}
}

// write sends a tier what it lacks of some pieces, and demotes what that evicts.
func (s *Stack) write(depth int, pieces []piece, privateBytes int64) {
	l := s.levels[depth]
	l.Expire()
	l.evicted = evictions{pieces: l.evicted.pieces[:0]}
	w := s.newWrite(l)
	if l.backlog >= s.WriteBuffer {
		w.skip(pieces, privateBytes)
	} else if w.reserve(pieces) {
		w.bytes += l.addPrivate(privateBytes, &l.evicted)
	}
	if w.bytes > 0 {
		l.backlog += w.bytes
		l.Writes.Start(&w.transfer, w.bytes)
	} else {
		s.endWrite(w)
	}
	if below := depth + 1; below < len(s.levels) && !s.levels[below].through && int64(len(l.evicted.pieces))+l.evicted.privateBytes > 0 {
		slices.Reverse(l.evicted.pieces) // into the order of a text
		s.write(below, l.evicted.pieces, l.evicted.privateBytes)
	}
}

func (s *Stack) newWrite(l *level) *write {
	w := s.spare.Get()
	if w.transfer.Done == nil {
		w.transfer.Done = func() { s.endWrite(w) }
	}
	w.level = l
	w.generation = l.generation
	w.bytes = 0
	w.targets = w.targets[:0]
	return w
}

// reserve makes room for the pieces in order, and reports whether all of them fit.
func (w *write) reserve(pieces []piece) bool {
	l := w.level
	for _, p := range pieces {
		p.From, p.To = l.floor(p.From), l.floor(p.To)
		if p.From == p.To {
			continue
		}
		e, added := l.reserve(l.entries[p.Key], p, &l.evicted)
		if e == nil {
			return false
		}
		filled := target{entry: e}
		if added > 0 {
			filled.ready = e.To
		}
		w.targets = append(w.targets, filled)
		w.bytes += added
		if e.To < p.To {
			return false
		}
	}
	return true
}

// skip counts what the tier lacks, and only marks the rest as used.
func (w *write) skip(pieces []piece, privateBytes int64) {
	l := w.level
	l.Figures.SkippedBytes += privateBytes
	for _, p := range pieces {
		has := l.floor(p.From)
		if e := l.entries[p.Key]; e != nil {
			l.pin(e)
			w.targets = append(w.targets, target{entry: e})
			has = e.To
		}
		l.Figures.SkippedBytes += int64(max(0, l.floor(p.To)-has)) * p.bytesPerToken
	}
}

// endWrite unpins from last to first, so that a text is evicted from its end.
func (s *Stack) endWrite(w *write) {
	l := w.level
	l.backlog -= w.bytes
	if w.generation == l.generation {
		l.Figures.WrittenBytes += w.bytes
		for _, t := range slices.Backward(w.targets) {
			if e := t.entry; t.ready > e.ready {
				e.earlier = e.ready
				e.ready = t.ready
				e.readyAt = l.loop.Now()
			}
			l.unpin(t.entry)
		}
	}
	s.spare.Put(w)
}
