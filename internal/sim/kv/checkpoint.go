package kv

import "github.com/loadline/loadline/internal/core/rng"

// Checkpoints describes what a hybrid model needs, besides the KV of its full-attention layers, to go on from
// a cached prefix: a recurrent state, or the KV of its sliding windows. The zero value is a model that needs nothing.
//
// A checkpoint is a node of its own in the prefix index, whose blocks wait in the free queue. So it competes
// with other cached blocks for room, and never takes any from a running request.
type Checkpoints struct {
	// Blocks is the size of a state, or of whole windows.
	Blocks int
	// WindowShare is how many blocks the windowed layers write for each block of the others. It is 0 for a
	// recurrent state, which is good only at the block where it was saved. A window is kept for each
	// segment of a text, and is taken to serve any hit that ends in that segment.
	WindowShare float64
}

func (c *Checkpoints) windowed() bool { return c.WindowShare > 0 }

// key names the checkpoint that lets a hit end at a block of a span.
func (c *Checkpoints) key(span Span, block int32) Key {
	if c.windowed() {
		block = 0
	}
	return Key(rng.Key(span.Key).Index(^uint64(block)))
}

// size is the blocks that are kept for so many of a text.
func (c *Checkpoints) size(blocks int32) int32 {
	if c.windowed() {
		return max(1, min(int32(c.Blocks), int32(float64(blocks)*c.WindowShare)))
	}
	return int32(c.Blocks)
}

// Resumable lowers a table's hits to the last block at which a checkpoint is kept.
func (c *Cache) Resumable(t *Table, hits int) int {
	if c.Checkpoints.Blocks == 0 {
		return hits
	}
	for i := t.findable - 1; i >= 0; i-- {
		span := t.spans[i]
		for block := min(span.To, int32(hits)); block > span.From; block-- {
			if c.wholeCheckpoint(c.Checkpoints.key(span, block)) != nil {
				return int(block)
			}
			if c.Checkpoints.windowed() {
				break
			}
		}
	}
	return 0
}

// wholeCheckpoint is nil if any of its blocks has been evicted.
func (c *Cache) wholeCheckpoint(key Key) *node {
	if n := c.nodes.Get(key); n != nil && n.To == n.checkpointBlocks {
		return n
	}
	return nil
}

// touchCheckpoint sends the checkpoint from which a table goes on to the back of the free queue.
func (c *Cache) touchCheckpoint(t *Table) {
	if n := c.wholeCheckpoint(c.Checkpoints.key(t.spans[t.span], t.indexed)); n != nil {
		c.saveCheckpoint(n.Key, n.checkpointBlocks)
	}
}

// checkpointSpan follows the caching of a span's blocks from one number on. stops says that the step's work on the text ends with them.
func (c *Cache) checkpointSpan(span Span, from int32, stops bool) {
	switch p := &c.Checkpoints; {
	case p.windowed():
		size := p.size(span.To - span.From)
		grown := size
		if from > span.From {
			grown -= p.size(from - span.From)
		}
		c.passThrough(int(float64(span.To-from)*p.WindowShare) - int(grown))
		c.saveCheckpoint(p.key(span, span.To), size)
	case stops:
		c.saveCheckpoint(p.key(span, span.To), int32(p.Blocks))
	}
}

// checkpointPrivate accounts for what a request left behind in so many blocks that nobody can hit.
func (c *Cache) checkpointPrivate(blocks int) {
	if p := &c.Checkpoints; p.windowed() {
		c.passThrough(int(float64(blocks) * p.WindowShare))
	} else if blocks > 0 {
		c.passThrough(p.Blocks)
	}
}

// passThrough uses free blocks and gives them back, which evicts what they held.
func (c *Cache) passThrough(blocks int) {
	blocks = min(blocks, c.free)
	if blocks > 0 {
		c.Take(blocks)
		c.freeUncached(blocks)
	}
}

// saveCheckpoint puts a checkpoint at the back of the free queue, in place of any older copy. It is lost if too few blocks are free.
func (c *Cache) saveCheckpoint(key Key, blocks int32) {
	if int(blocks) > c.free {
		return
	}
	if old := c.nodes.Get(key); old != nil {
		e := old.copies.Front()
		c.unqueue(e)
		c.free += int(old.To)
		c.uncachedHead += int(old.To)
		old.copies.Remove(&e.inNode)
		c.spareExtents.Put(e)
		c.nodes.Remove(key)
		c.spareNodes.Put(old)
	}
	c.Take(int(blocks))
	n := c.node(Span{Key: key})
	n.To, n.checkpointBlocks = blocks, blocks
	e := c.newExtent(n, 0, blocks, 0)
	n.copies.PushBack(&e.inNode)
	c.queue.PushBack(&e.inQueue)
	c.free += int(blocks)
}
