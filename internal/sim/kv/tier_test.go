package kv

import (
	"context"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/result"
)

var anyText = rapid.Custom(func(t *rapid.T) []call.Segment {
	text := make([]call.Segment, rapid.IntRange(1, 4).Draw(t, "segments"))
	for i := range text {
		text[i] = call.Segment{ID: uint64(rng.Root(rapid.Int64Range(0, 2).Draw(t, "name"))), Len: rapid.SampledFrom([]int32{3, 8, 21}).Draw(t, "tokens")}
	}
	return text
})

func newTestTier(loop *clock.Loop, bytes int64, chunk int32, expiry clock.Time) *Tier {
	link := NewLink(loop, 0, 1e4, 0)
	return NewTier(loop, TierConfig{Bytes: bytes, ChunkTokens: chunk, Expiry: expiry, Reads: link, Writes: link, Figures: &result.Tier{}})
}

// A tier that never evicts must agree with a set of whole chunks, each named by all the tokens up to its end.
func TestTierAgainstASetOfChunks(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		loop, chunk := clock.NewVirtual(), rapid.IntRange(1, 12).Draw(t, "chunk")
		tier, stack := newTestTier(loop, 1e9, int32(chunk), 0), &Stack{BytesPerToken: 1, WriteBuffer: 1e9}
		stack.Push(tier, true)
		stored := map[rng.Key]bool{}
		for _, text := range rapid.SliceOfN(anyText, 1, 30).Draw(t, "texts") {
			var prefix rng.Key
			tokens, want := 0, 0
			for _, segment := range text {
				for i := range uint64(segment.Len) {
					prefix, tokens = prefix.Index(segment.ID+i), tokens+1
					if tokens%chunk == 0 {
						if stored[prefix] {
							want = tokens
						}
						stored[prefix] = true
					}
				}
			}
			spans := AppendSpans(nil, 0, text, 1)
			got := stack.Reach(spans, 0, clock.Never)
			stack.Store(spans, 0, tokens)
			_ = loop.Run(context.Background())
			if got != want || tier.used != int64(len(stored)*chunk) {
				t.Fatalf("reached %d tokens, want %d; holds %d bytes in %d chunks", got, want, tier.used, len(stored))
			}
		}
	})
}

func TestTiersConserveBytesAndPins(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		loop, stack := clock.NewVirtual(), &Stack{BytesPerToken: 1, WriteBuffer: 200}
		for i := range 3 {
			expiry := rapid.SampledFrom([]clock.Time{0, 20 * time.Millisecond}).Draw(t, "expiry")
			stack.Push(newTestTier(loop, rapid.Int64Range(8, 150).Draw(t, "size"), 2<<i, expiry), i == 0 || rapid.Bool().Draw(t, "through"))
		}
		for _, text := range rapid.SliceOfN(anyText, 1, 60).Draw(t, "texts") {
			spans, tokens := AppendSpans(nil, 0, text, 1), call.Tokens(text)+rapid.IntRange(0, 9).Draw(t, "private")
			at := time.Duration(rapid.IntRange(0, 200).Draw(t, "at")) * time.Millisecond
			fetch := &Fetch{Done: func() {}}
			loop.At(at, func() {
				stack.Plan(fetch, spans, 0, tokens-1)
				if fetch.End() > 0 {
					fetch.Start(spans)
				}
				stack.Store(spans, 0, tokens)
			})
			loop.At(at+time.Duration(rapid.IntRange(0, 20).Draw(t, "patience"))*time.Millisecond, fetch.Cancel)
		}
		_ = loop.Run(context.Background())
		for _, l := range stack.levels {
			var listed int64
			for e := l.idle.Front(); e != nil; e = e.place.Next() {
				listed += e.bytes
			}
			f := l.Figures
			sums := []int64{l.used, listed, f.WrittenBytes - f.EvictedBytes - f.ExpiredBytes}
			if slices.Min(sums) != slices.Max(sums) || f.PeakBytes > l.Bytes || l.pins != 0 || l.backlog != 0 {
				t.Fatalf("bytes %v, %d pins, a backlog of %d, %+v", sums, l.pins, l.backlog, *f)
			}
		}
	})
}
