package sglang

import (
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A radixTree is SGLang's prefix cache. It holds each text once, and counts in pages.
// Locking a node locks its ancestors, so the nodes that can be evicted are whole subtrees.
type radixTree struct {
	root *node
	// children finds a node by its first page. A page's key names all the text before it too, so one index serves every parent.
	children  kv.Index[node]
	leaves    leafHeap // the unlocked leaves
	remnants  remnantQueue
	evictable int // pages in unlocked nodes
	clock     int64
	listener  kv.Listener
	states    list.List[node] // the nodes that have a recurrent state, the least recently used first
	spare     *list.Spares[node]
}

// A node is a run of pages, from one position of a text up to another. Nodes are split, but never joined.
type node struct {
	parent   *node
	from, to int32
	// spans name its pages. The first and the last may reach beyond the node.
	spans    []kv.Span
	fewSpans [2]kv.Span

	children, locks int32
	stamp           int64 // when a match last entered it
	// hidden says that it is not among the tree's children, since only the request that added it has its text.
	hidden bool
	slot   int             // its place among the leaves, or notEvictable
	state  list.Link[node] // Its Item is nil if no recurrent state was saved at its end.
}

const notEvictable = -1

func newRadixTree(spare *list.Spares[node]) radixTree {
	return radixTree{root: &node{slot: notEvictable}, spare: spare}
}

// pageKey names one page of one text.
func pageKey(key kv.Key, page int32) kv.Key { return key + kv.Key(page)*0x9e3779b97f4a7c15 }

func (n *node) key() kv.Key { return pageKey(n.spans[0].Key, n.from) }

// spansFrom drops the spans that end before a page.
func spansFrom(spans []kv.Span, page int32) []kv.Span {
	for len(spans) > 0 && spans[0].To <= page {
		spans = spans[1:]
	}
	return spans
}

// descend finds the child with which a text goes on at a page, and the page at which the two part.
// The first of the text's spans must hold that page.
func (t *radixTree) descend(text []kv.Span, page int32) (child *node, end int32) {
	child = t.children.Get(pageKey(text[0].Key, page))
	if child == nil {
		return nil, page
	}
	for i, span := range child.spans {
		if i == len(text) || text[i].Key != span.Key {
			break
		}
		page = min(span.To, text[i].To)
		if span.To != text[i].To {
			break
		}
	}
	return child, min(page, child.to)
}

// match follows a text from the root for at most so many pages, and returns the node at whose end it stops.
// It stamps every node that it enters, and splits the one that it stops inside, even if the request is then refused.
func (t *radixTree) match(text []kv.Span, pages int32) *node {
	t.clock++
	n := t.root
	for n.to < pages {
		text = spansFrom(text, n.to)
		child, end := t.descend(text, n.to)
		if child == nil {
			break
		}
		child.stamp = t.clock
		if child.slot != notEvictable {
			t.leaves.replace(child, child)
		}
		end = min(end, pages)
		if end < child.to {
			return t.split(child, end)
		}
		n = child
	}
	return n
}

// peek counts the leading pages of a text that are in the tree.
func (t *radixTree) peek(text []kv.Span) int {
	var page int32
	for len(text) > 0 {
		child, end := t.descend(text, page)
		if child == nil || end < child.to {
			return int(end)
		}
		page = end
		text = spansFrom(text, page)
	}
	return int(page)
}

// split cuts the pages before a position off a node, and returns them as its new parent.
// The node keeps its end, so the locks that point at it stay right.
func (t *radixTree) split(n *node, at int32) *node {
	upper := t.newNode(n.parent, n.spans, n.from, at)
	t.children.Set(upper.key(), upper)
	upper.children, upper.locks = 1, n.locks
	upper.stamp = n.stamp
	n.parent, n.from = upper, at
	n.spans = spansFrom(n.spans, at)
	t.children.Set(n.key(), n)
	return upper
}

func (t *radixTree) newNode(parent *node, text []kv.Span, from, to int32) *node {
	n := t.spare.Get()
	*n = node{}
	n.parent, n.slot = parent, notEvictable
	n.from, n.to = from, to
	n.spans = n.fewSpans[:0]
	for _, span := range spansFrom(text, from) {
		if span.From >= to {
			break
		}
		n.spans = append(n.spans, span)
	}
	return n
}

// addLeaf adds a text's pages from the end of parent up to a position. The caller locks the new leaf at once.
func (t *radixTree) addLeaf(parent *node, text []kv.Span, to int32, hidden bool) *node {
	t.clock++
	n := t.newNode(parent, text, parent.to, to)
	n.stamp, n.hidden = t.clock, hidden
	parent.children++
	t.evictable += int(n.to - n.from)
	if !hidden {
		t.publish(n)
	}
	return n
}

// publish lets a match find a node, and tells the listener of it.
func (t *radixTree) publish(n *node) {
	n.hidden = false
	t.children.Set(n.key(), n)
	if t.listener != nil {
		for _, span := range n.spans {
			span.To = min(span.To, n.to)
			t.listener.Holds(span)
		}
	}
}

// reveal publishes the hidden nodes of a text that ends at n.
func (t *radixTree) reveal(n *node) {
	if n.hidden {
		t.reveal(n.parent)
		t.publish(n)
	}
}

// touch is match for a text of which the tree has just what ends at a locked node.
func (t *radixTree) touch(n *node) {
	t.clock++
	for ; n != t.root; n = n.parent {
		n.stamp = t.clock
	}
}

func (t *radixTree) lock(n *node) {
	for ; n != t.root; n = n.parent {
		if n.locks == 0 {
			t.evictable -= int(n.to - n.from)
		}
		if n.slot != notEvictable {
			t.leaves.remove(n)
		}
		n.locks++
	}
}

func (t *radixTree) unlock(n *node) {
	for ; n != t.root; n = n.parent {
		n.locks--
		if n.locks == 0 {
			t.evictable += int(n.to - n.from)
			if n.children == 0 {
				t.leaves.push(n)
			}
		}
	}
}

// evictOldest removes the unlocked leaf that was used least recently, whole, and returns its pages.
func (t *radixTree) evictOldest() int {
	if q := &t.remnants; !q.empty() && (len(t.leaves) == 0 || q.oldest().stamp < t.leaves[0].stamp) {
		return t.evictRemnant()
	}
	n := t.leaves.oldest()
	if !n.hidden {
		t.children.Remove(n.key())
	}
	t.dropState(n)
	if t.loseChild(n.parent) {
		t.leaves.replace(n, n.parent) // It is nearly always the next oldest, and so stays at the top.
	} else {
		t.leaves.remove(n)
	}
	if t.listener != nil && !n.hidden {
		for _, span := range n.spans {
			span.To = max(span.From, n.from)
			t.listener.Holds(span)
		}
	}
	t.evictable -= int(n.to - n.from)
	t.spare.Put(n)
	return int(n.to - n.from)
}

// loseChild reports whether that leaves a node which can be evicted.
func (t *radixTree) loseChild(n *node) bool {
	n.children--
	return n != t.root && n.children == 0 && n.locks == 0
}

// reportLoss tells the listener that nothing is cached any more. The order of the reports does not matter.
func (t *radixTree) reportLoss() {
	if t.listener == nil {
		return
	}
	for n := range t.children.All {
		for _, span := range n.spans {
			span.To = span.From
			t.listener.Holds(span)
		}
	}
}
