package kv

import (
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
)

// A Fetch loads a stretch of text from a Stack, one leg after another. It can be used again once it has ended.
type Fetch struct {
	// Done runs on the loop when the last leg has arrived.
	Done func()

	legs     []leg
	kept     int // legs that are to be loaded
	next     int
	pins     []pin
	transfer Transfer
}

// A leg is the tokens that come from one tier.
type leg struct {
	*level
	from, to int32
	bytes    int64
}

type pin struct {
	tier  *Tier
	entry *tierEntry
}

// Plan finds the tokens from one position up to a limit, each in the nearest tier that has it.
// The limit leaves out one known token, the last, which has to be computed.
func (s *Stack) Plan(f *Fetch, text []Span, from, limit int) {
	f.legs = f.legs[:0]
	for at := int32(from); at < int32(limit); {
		l, to := s.nearest(text, at, clock.Never)
		if l == nil {
			break
		}
		// The text goes on into a reply that is not yet written, and a chunk that reaches into it cannot be looked up.
		to = min(to, l.floor(int32(limit)+1))
		if to <= at {
			break
		}
		bytes := int64(to-l.floor(at)) * s.BytesPerToken
		if len(f.legs) == 0 {
			bytes += s.StateBytes
		}
		f.legs = append(f.legs, leg{l, at, min(to, int32(limit)), bytes})
		at = to
	}
	f.kept = len(f.legs)
}

// End is how many leading tokens the reader will have, or 0 if nothing is to be loaded.
func (f *Fetch) End() int {
	if f.kept == 0 {
		return 0
	}
	return int(f.legs[f.kept-1].to)
}

// KeepFastest drops the last legs if computing their tokens would be quicker.
// remaining is the time to compute all that follows a position.
func (f *Fetch) KeepFastest(remaining func(position int) clock.Time) {
	f.kept = 0
	loading, best := clock.Time(0), remaining(int(f.legs[0].from))
	for i, l := range f.legs {
		loading = min(loading+l.Reads.Estimate(l.bytes), clock.Never)
		if total := loading + remaining(int(l.to)); total < best {
			f.kept = i + 1
			best = total
		}
	}
}

// Count adds the plan to each tier's hits, and forgets it.
func (f *Fetch) Count() {
	for i, l := range f.legs {
		if tokens := int64(l.to - l.from); i < f.kept {
			l.Figures.HitTokens += tokens
		} else {
			l.Figures.DeclinedTokens += tokens
		}
	}
	f.Forget()
}

// Forget drops the plan.
func (f *Fetch) Forget() { f.legs, f.kept = f.legs[:0], 0 }

// Start pins what the plan found in the text, and begins to load it.
func (f *Fetch) Start(text []Span) {
	for _, l := range f.legs[:f.kept] {
		for _, span := range text {
			if from, to := l.floor(span.From), l.floor(span.To); from < to && to > l.from && from < l.to {
				e := l.entries[span.Key^l.salt]
				l.pin(e)
				f.pins = append(f.pins, pin{l.Tier, e})
			}
		}
	}
	if f.transfer.Done == nil {
		f.transfer.Done = f.endLeg
	}
	f.next = 0
	f.legs[0].Reads.Start(&f.transfer, f.legs[0].bytes)
}

func (f *Fetch) endLeg() {
	l := &f.legs[f.next]
	l.Figures.Loads++
	l.Figures.LoadedBytes += l.bytes
	f.next++
	if f.next < f.kept {
		f.legs[f.next].Reads.Start(&f.transfer, f.legs[f.next].bytes)
		return
	}
	f.Cancel()
	f.Done()
}

// Cancel ends a fetch without its Done. It does nothing to one that is not under way.
func (f *Fetch) Cancel() {
	f.transfer.Cancel()
	for _, p := range slices.Backward(f.pins) {
		p.tier.unpin(p.entry)
	}
	f.pins = f.pins[:0]
}

// Common is how far two texts are the same, in the unit of their spans.
func Common(a, b []Span) int {
	at := int32(0)
	for i := 0; i < min(len(a), len(b)) && a[i].Key == b[i].Key; i++ {
		at = min(a[i].To, b[i].To)
	}
	return int(at)
}
