package engine

import (
	"github.com/loadline/loadline/internal/core/list"
)

type cacheEntry struct {
	place list.Link[adapter]
	held  bool
}

// An adapterCache evicts the least recently used adapter that the batch does not need.
type adapterCache struct {
	order      list.List[adapter] // least recently used first
	used, size int
	entry      func(*adapter) *cacheEntry
}

// touch makes an adapter the most recently used, and reports whether the cache had it.
func (c *adapterCache) touch(a *adapter) bool {
	e := c.entry(a)
	had := e.held
	if had {
		c.order.Remove(&e.place)
	} else {
		e.held = true
		e.place.Item = a
		c.used += a.size
	}
	c.order.PushBack(&e.place)
	return had
}

// evict removes and returns an adapter if the cache is over its size, and otherwise returns nil.
func (c *adapterCache) evict() *adapter {
	if c.used <= c.size {
		return nil
	}
	a := c.order.Front()
	c.remove(a)
	return a
}

func (c *adapterCache) remove(a *adapter) {
	e := c.entry(a)
	c.order.Remove(&e.place)
	e.held = false
	c.used -= a.size
}
