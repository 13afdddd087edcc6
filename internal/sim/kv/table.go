package kv

import "github.com/loadline/loadline/internal/core/call"

// A Table is one request's blocks in a Cache. The blocks that no other request
// could hit are only counted, and by the caller.
type Table struct {
	spans []Span // of the prompt and the reply
	// shared counts the blocks before the first private segment.
	shared      int32
	sharesReply bool
	// findable counts the spans that may be in the index: the shared ones, or all after a Suspend.
	findable int

	holds   []hold
	indexed int32 // leading blocks that the holds cover
	span    int   // none before this one holds block number indexed

	// Most texts are short enough for these, which saves a cache miss for each slice.
	fewSpans [3]Span
	fewHolds [1]hold
}

// A hold is a reference to the blocks from one number to the end of an extent,
// and so to whatever has since been split off below it.
type hold struct {
	top  *extent
	from int32
}

// Open readies an empty table for a text. Texts under different adapters share no block.
func (c *Cache) Open(t *Table, adapter uint64, prompt []call.Segment, reply call.Segment) {
	if t.spans == nil {
		t.spans, t.holds = t.fewSpans[:0], t.fewHolds[:0]
	}
	t.spans = t.spans[:0]
	t.shared = 0
	t.findable = 0
	t.sharesReply = false
	if !c.PrefixCaching {
		return
	}
	at := cursor{key: Key(adapter)}
	private := false
	for i := 0; i <= len(prompt); i++ {
		segment := &reply
		if i < len(prompt) {
			segment = &prompt[i]
		}
		t.spans = at.advance(t.spans, segment, int32(c.BlockSize))
		private = private || isPrivate(segment)
		if !private {
			t.shared = at.blocks
			t.findable = len(t.spans)
		}
	}
	t.sharesReply = !private
}

// SharesReply reports whether others could hit the reply's blocks, so that Register must hear of each as it fills.
func (t *Table) SharesReply() bool { return t.sharesReply }

// ShowsEachBlock reports whether registering a block does more than let a request hit it.
// If not, Register can wait until some request may look, and then gives the same cache.
func (c *Cache) ShowsEachBlock() bool { return c.listener != nil || c.Checkpoints.Blocks > 0 }

// Continues reports whether the table's text runs into the last node of another's.
func (t *Table) Continues(other *Table) bool {
	last := len(other.spans) - 1
	return last >= 0 && last < len(t.spans) && t.spans[last].Key == other.spans[last].Key
}

// Lookup counts the leading blocks of the table's text that are cached, up to limit.
func (c *Cache) Lookup(t *Table, limit int) int {
	return min(limit, c.Cached(t.spans[:t.findable]))
}

// Fits reports whether an empty table could take its hits, and grow to so many blocks.
func (c *Cache) Fits(t *Table, hits, blocks int) bool {
	if blocks <= c.free || blocks-hits > c.free {
		return blocks <= c.free
	}
	needed := blocks - hits
	for i, at := 0, int32(0); at < int32(hits); i++ {
		n, limit := c.nodes.Get(t.spans[i].Key), min(t.spans[i].To, int32(hits))
		for at < limit {
			e, to := n.firstCopy(at, limit)
			if e.refCount == 0 {
				needed += int(to - at)
			}
			at = to
		}
	}
	return needed <= c.free
}

// Attach gives an empty table the hits that Lookup has just found.
func (c *Cache) Attach(t *Table, hits int) {
	// A history has gone cold since its last turn. In a loop of their own, its cache misses overlap.
	c.found = c.found[:0]
	for i := 0; i < len(t.spans) && t.spans[i].From < int32(hits); i++ {
		c.found = append(c.found, c.nodes.Get(t.spans[i].Key).copies.Front())
	}
	for i, first := range c.found {
		n, limit := first.node, min(t.spans[i].To, int32(hits))
		for t.indexed < limit {
			e, to := n.firstCopy(t.indexed, limit)
			if to < e.to {
				e = c.split(e, to)
			}
			if e.from < t.indexed {
				c.split(e, t.indexed)
			}
			if e.refCount == 0 {
				c.unqueue(e)
			}
			e.refCount++
			t.holds = append(t.holds, hold{e, t.indexed})
			t.indexed = to
		}
		t.span = i
	}
	if c.Checkpoints.Blocks > 0 && hits > 0 {
		c.touchCheckpoint(t)
	}
}

// Register lets other requests hit the table's first full blocks.
func (c *Cache) Register(t *Table, full int) {
	if to := min(int32(full), t.shared); to > t.indexed {
		c.index(t, to, int32(full))
	}
}

// index caches the table's blocks up to a number, of so many that are full.
func (c *Cache) index(t *Table, to, full int32) {
	for t.indexed < to {
		for t.spans[t.span].To <= t.indexed {
			t.span++
		}
		span := t.spans[t.span]
		span.To = min(span.To, to)
		e := t.growable(span.Key)
		if e == nil {
			e = c.newExtent(c.node(span), t.indexed, span.To, 1)
			e.node.copies.PushBack(&e.inNode)
			t.holds = append(t.holds, hold{e, t.indexed})
		}
		from := t.indexed
		e.to = span.To
		t.indexed = span.To
		c.resize(e.node, max(e.node.To, span.To))
		if c.Checkpoints.Blocks > 0 {
			c.checkpointSpan(span, from, span.To == full)
		}
	}
}

// growable returns the table's last extent if more blocks of that node can
// join it: nobody else holds it, and no copy was registered after it.
func (t *Table) growable(key Key) *extent {
	if len(t.holds) == 0 {
		return nil
	}
	e := t.holds[len(t.holds)-1].top
	if e.node.Key != key || e.refCount > 1 || e.inNode.Next() != nil {
		return nil
	}
	return e
}

func (c *Cache) node(span Span) *node {
	n := c.nodes.Get(span.Key)
	if n == nil {
		n = c.spareNodes.Get()
		n.Span = Span{span.Key, span.From, span.From}
		n.checkpointBlocks = 0
		c.nodes.Set(n.Key, n)
	}
	return n
}

// Release empties a table that holds so many blocks, of which the first full
// are filled. They join the free queue from last to first.
func (c *Cache) Release(t *Table, blocks, full int) {
	if c.Checkpoints.Blocks > 0 {
		c.checkpointPrivate(full - int(t.indexed))
	}
	uncached := blocks - int(t.indexed)
	if c.UnhashedFirst {
		unhashed := blocks - max(full, int(t.indexed))
		c.free += unhashed
		c.uncachedHead += unhashed
		uncached -= unhashed
	}
	c.freeUncached(uncached)
	for i := len(t.holds) - 1; i >= 0; i-- {
		for e := t.holds[i].top; ; e = e.below {
			e.refCount--
			if e.refCount == 0 {
				c.queue.PushBack(&e.inQueue)
				c.free += int(e.to - e.from)
			}
			if e.from == t.holds[i].from {
				break
			}
		}
	}
	t.holds = t.holds[:0]
	t.indexed = 0
	t.span = 0
}

// Suspend is Release for a request that will come back, and may then hit its own private blocks.
func (c *Cache) Suspend(t *Table, blocks, full int) {
	if c.PrefixCaching {
		c.index(t, int32(full), int32(full))
		t.findable = len(t.spans)
	}
	c.Release(t, blocks, full)
}
