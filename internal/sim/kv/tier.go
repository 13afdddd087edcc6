package kv

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/result"
)

// A Tier holds chunks of KV outside the GPU, and evicts the least recently used.
//
// Tiers differ in chunk size, so the spans that they are given count tokens
// (a block size of 1). A chunk belongs to the node that holds its last token.
type Tier struct {
	TierConfig
	loop       *clock.Loop
	entries    map[Key]*tierEntry
	idle       list.List[tierEntry] // those without pins, least recently used first
	used       int64                // bytes that it holds, or has reserved for writes
	pins       int
	generation int // rises when it is cleared, which voids the writes under way
	spare      list.Spares[tierEntry]
}

// TierConfig describes a Tier.
type TierConfig struct {
	Bytes       int64
	ChunkTokens int32
	Expiry      clock.Time // 0 for never
	// Reads and Writes may be one link.
	Reads, Writes *Link
	// Figures takes its counts. The copies of one tier on several replicas share it.
	Figures *result.Tier
}

// A tierEntry is the first chunks of one node, or else bytes that nobody can hit.
type tierEntry struct {
	piece // To includes what is still being written
	// ready is where the chunks that can be loaded end. Before the time readyAt, they ended at earlier.
	ready, earlier int32
	readyAt        clock.Time

	bytes    int64
	pins     int32
	lastUsed clock.Time
	place    list.Link[tierEntry]
}

// A piece is tokens of one node, with their size.
type piece struct {
	Span
	bytesPerToken int64 // 0 in an entry that nobody can hit
}

// NewTier returns an empty tier.
func NewTier(loop *clock.Loop, config TierConfig) *Tier {
	return &Tier{TierConfig: config, loop: loop, entries: map[Key]*tierEntry{}}
}

// Clear loses all that the tier holds. No load from it may be under way.
func (t *Tier) Clear() {
	clear(t.entries)
	t.idle = list.List[tierEntry]{}
	t.used = 0
	t.pins = 0
	t.generation++
}

// Pins counts the references that loads and writes under way hold.
func (t *Tier) Pins() int { return t.pins }

// floor rounds a position down to the end of a chunk.
func (t *Tier) floor(tokens int32) int32 { return tokens - tokens%t.ChunkTokens }

// reach is how far into a text the tier could take a reader who has the
// tokens before from, counting only what had been written by asOf.
func (t *Tier) reach(text []Span, salt Key, from int32, asOf clock.Time) int32 {
	t.Expire()
	at := t.floor(from)
	for _, span := range text {
		if span.To-at < t.ChunkTokens {
			continue
		}
		e := t.entries[span.Key^salt]
		if e == nil {
			break
		}
		ready, end := e.ready, t.floor(span.To)
		if e.readyAt > asOf {
			ready = e.earlier
		}
		at = max(at, min(ready, end))
		if at < end {
			break
		}
	}
	return max(at, from)
}

// Expire drops what has been idle for too long. Every use of the tier does so first.
func (t *Tier) Expire() {
	if t.Expiry == 0 {
		return
	}
	for e := t.idle.Front(); e != nil && e.lastUsed+t.Expiry <= t.loop.Now(); e = t.idle.Front() {
		t.Figures.ExpiredBytes += e.bytes
		t.shrink(e, e.bytes)
	}
}

func (t *Tier) pin(e *tierEntry) {
	if e.pins == 0 {
		t.idle.Remove(&e.place)
	}
	e.pins++
	t.pins++
}

func (t *Tier) unpin(e *tierEntry) {
	t.pins--
	e.pins--
	if e.pins == 0 {
		t.markUsed(e)
	}
}

func (t *Tier) markUsed(e *tierEntry) {
	e.lastUsed = t.loop.Now()
	t.idle.PushBack(&e.place)
}

func (t *Tier) newEntry(p piece) *tierEntry {
	e := t.spare.Get()
	*e = tierEntry{piece: p}
	e.place.Item = e
	t.markUsed(e)
	return e
}

func (t *Tier) grow(e *tierEntry, bytes int64) {
	e.bytes += bytes
	t.used += bytes
	t.Figures.PeakBytes = max(t.Figures.PeakBytes, t.used)
}

func (t *Tier) shrink(e *tierEntry, bytes int64) {
	t.used -= bytes
	e.bytes -= bytes
	if e.bytes > 0 {
		return
	}
	t.idle.Remove(&e.place)
	if e.bytesPerToken > 0 {
		delete(t.entries, e.Key)
	}
	t.spare.Put(e)
}

// An evictions value is what a tier evicted during one write, in that order.
type evictions struct {
	pieces       []piece
	privateBytes int64
}

// makeRoom evicts until so many bytes are free, and returns how many of them it could free.
func (t *Tier) makeRoom(bytes int64, evicted *evictions) int64 {
	for t.Bytes-t.used < bytes && t.idle.Len() > 0 {
		e := t.idle.Front()
		cut := min(e.bytes, bytes-(t.Bytes-t.used))
		if e.bytesPerToken == 0 {
			evicted.privateBytes += cut
		} else {
			evicted.pieces = append(evicted.pieces, e.piece)
			chunkBytes := int64(t.ChunkTokens) * e.bytesPerToken
			chunks := (cut + chunkBytes - 1) / chunkBytes
			cut = chunks * chunkBytes
			e.To -= int32(chunks) * t.ChunkTokens
			e.ready = e.To
			e.earlier = min(e.earlier, e.To)
		}
		t.Figures.EvictedBytes += cut
		t.shrink(e, cut)
	}
	return min(bytes, t.Bytes-t.used)
}

// reserve pins a node's entry, and extends it over the piece as far as there
// is room. It returns nil if that leaves it empty, and also the bytes added.
func (t *Tier) reserve(e *tierEntry, p piece, evicted *evictions) (*tierEntry, int64) {
	if e == nil {
		e = t.newEntry(piece{Span{p.Key, p.From, p.From}, p.bytesPerToken})
		t.entries[p.Key] = e
	}
	t.pin(e)
	if p.To <= e.To {
		return e, 0
	}
	chunkBytes := int64(t.ChunkTokens) * e.bytesPerToken
	chunks := t.makeRoom(int64(p.To-e.To)*e.bytesPerToken, evicted) / chunkBytes
	e.To += int32(chunks) * t.ChunkTokens
	t.grow(e, chunks*chunkBytes)
	if e.bytes == 0 {
		t.unpin(e)
		t.shrink(e, 0)
		return nil, 0
	}
	return e, chunks * chunkBytes
}

// addPrivate stores bytes that nobody can hit, as many as there is room for.
func (t *Tier) addPrivate(bytes int64, evicted *evictions) int64 {
	bytes = t.makeRoom(bytes, evicted)
	if bytes == 0 {
		return 0
	}
	e := t.idle.Back()
	if e == nil || e.bytesPerToken > 0 || t.Expiry > 0 {
		e = t.newEntry(piece{})
	}
	t.grow(e, bytes)
	return bytes
}
