package kv

import "github.com/loadline/loadline/internal/core/list"

// A Cache is vLLM's pool of paged KV blocks with its prefix index. It decides
// exactly as vLLM does, but keeps runs of blocks where vLLM keeps single ones.
//
// Every block is either held by a request or in the free queue, so free is
// always uncachedHead plus the lengths of the extents in queue.
type Cache struct {
	*Config
	free int
	// uncachedHead counts the blocks at the head of the free queue that nobody can hit.
	uncachedHead int
	queue        list.List[extent] // the rest of the free queue, next to be evicted first
	nodes        Index[node]

	listener Listener
}

// A Config describes caches. Those that share one must run on one loop, since they share spare memory.
type Config struct {
	Blocks, BlockSize int
	PrefixCaching     bool
	// UnhashedFirst reuses blocks that were never filled before it evicts any other.
	UnhashedFirst bool
	Checkpoints   Checkpoints

	spareNodes   list.Spares[node]
	spareExtents list.Spares[extent]
	found        []*extent // scratch space
}

// A node lists the cached copies of one trie node's blocks.
type node struct {
	// Span is the blocks of which there is a copy. It has no holes, because
	// a request's blocks join the free queue from last to first.
	Span
	copies list.List[extent] // in order of registration: a hit takes the first
	// checkpointBlocks is the size of the checkpoint that the node stands for, or 0 for a node of text.
	checkpointBlocks int32
}

// An extent is a run of blocks with one reference count. One without a node
// stands in the free queue for blocks that nobody can hit.
type extent struct {
	node     *node
	from, to int32
	refCount int32
	// below is the part last split off the low end, by which a holder of the whole finds it.
	below           *extent
	inNode, inQueue list.Link[extent]
}

// NewCache returns a cache whose blocks are all free.
func NewCache(config *Config) Cache {
	return Cache{Config: config, free: config.Blocks, uncachedHead: config.Blocks}
}

// Listen tells l of every later change in what is cached.
func (c *Cache) Listen(l Listener) { c.listener = l }

// Free counts the blocks that no request holds, cached or not.
func (c *Cache) Free() int { return c.free }

// FreeUncached is a number of blocks that Take can hand out without evicting any that could be hit.
func (c *Cache) FreeUncached() int {
	if e := c.queue.Front(); e != nil && e.node == nil {
		return c.uncachedHead + int(e.to-e.from)
	}
	return c.uncachedHead
}

// Cached counts the leading blocks of a text that are in the cache. A block is evicted only after
// all that follow it, so the cached nodes of a text are its first ones, and a binary search finds the last.
func (c *Cache) Cached(spans []Span) int {
	blocks := int32(0)
	// It begins at the first node, which most of the replicas that a router asks do not have.
	for middle := 0; len(spans) > 0; middle = (len(spans) - 1) / 2 {
		span := spans[middle]
		switch n := c.nodes.Get(span.Key); {
		case n == nil:
			spans = spans[:middle]
		case n.To < span.To:
			return int(n.To)
		default:
			blocks, spans = span.To, spans[middle+1:]
		}
	}
	return int(blocks)
}

// Take hands out blocks from the head of the free queue, which must have them.
func (c *Cache) Take(blocks int) {
	c.free -= blocks
	c.uncachedHead -= blocks
	if c.uncachedHead < 0 {
		c.evict()
	}
}

// ReportLoss tells the listener that every block is gone. The cache is not used again.
func (c *Cache) ReportLoss() {
	for n := range c.nodes.All {
		c.resize(n, n.From)
	}
}

// evict makes up for the uncached blocks that Take lacked.
func (c *Cache) evict() {
	for c.uncachedHead < 0 {
		e := c.queue.Front()
		oldTo := e.to
		e.to = max(e.from, e.to+int32(c.uncachedHead))
		c.uncachedHead += int(oldTo - e.to)
		n := e.node
		if e.to == e.from {
			c.queue.Remove(&e.inQueue)
			if n != nil {
				n.copies.Remove(&e.inNode)
			}
			c.spareExtents.Put(e)
		}
		if n != nil && n.To == oldTo {
			c.shrink(n)
		}
	}
}

// shrink follows the eviction of a copy of the node's last block.
func (c *Cache) shrink(n *node) {
	to := n.From
	for e := n.copies.Back(); e != nil && to < n.To; e = e.inNode.Prev() {
		to = max(to, e.to)
	}
	c.resize(n, to)
	if n.copies.Len() == 0 {
		c.nodes.Remove(n.Key)
		c.spareNodes.Put(n)
	}
}

func (c *Cache) resize(n *node, to int32) {
	if to == n.To {
		return
	}
	n.To = to
	if c.listener != nil && n.checkpointBlocks == 0 {
		c.listener.Holds(n.Span)
	}
}

// freeUncached puts blocks that nobody can hit at the tail of the free queue.
func (c *Cache) freeUncached(blocks int) {
	c.free += blocks
	switch last := c.queue.Back(); {
	case last == nil:
		c.uncachedHead += blocks
	case last.node == nil:
		last.to += int32(blocks)
	case blocks > 0:
		c.queue.PushBack(&c.newExtent(nil, 0, int32(blocks), 0).inQueue)
	}
}

// unqueue takes a free extent out of the free queue, for a request that hit it.
func (c *Cache) unqueue(e *extent) {
	ahead, behind := e.inQueue.Prev(), e.inQueue.Next()
	c.queue.Remove(&e.inQueue)
	c.free -= int(e.to - e.from)
	// Merging neighbours keeps the queue from growing with each hit on one prefix.
	if ahead != nil && behind != nil && ahead.node == nil && behind.node == nil {
		ahead.to += behind.to
		c.queue.Remove(&behind.inQueue)
		c.spareExtents.Put(behind)
	}
}

func (c *Cache) newExtent(n *node, from, to, refCount int32) *extent {
	e := c.spareExtents.Get()
	e.node = n
	e.from = from
	e.to = to
	e.refCount = refCount
	e.below = nil
	e.inNode.Item, e.inQueue.Item = e, e
	return e
}

// split cuts the blocks below at off e, and returns them. Those above are evicted first.
func (c *Cache) split(e *extent, at int32) *extent {
	lower := c.newExtent(e.node, e.from, at, e.refCount)
	lower.below = e.below
	e.below = lower
	e.from = at
	e.node.copies.InsertBefore(&lower.inNode, &e.inNode)
	if e.refCount == 0 {
		c.queue.InsertAfter(&lower.inQueue, &e.inQueue)
	}
	return lower
}

// firstCopy returns the earliest registered copy of a cached block, and how
// far, up to limit, that extent remains the earliest.
func (n *node) firstCopy(block, limit int32) (*extent, int32) {
	for e := n.copies.Front(); ; e = e.inNode.Next() {
		if e.from > block {
			limit = min(limit, e.from)
		} else if e.to > block {
			return e, min(limit, e.to)
		}
	}
}
