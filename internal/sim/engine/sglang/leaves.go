package sglang

// A leafHeap holds the nodes that can be evicted, the oldest stamp first. Two leaves never have the same stamp.
// It is written out, with the stamps beside the nodes, because container/heap took an eighth of a run.
type leafHeap []leaf

type leaf struct {
	stamp int64
	node  *node
}

func (h leafHeap) oldest() *node { return h[0].node }

func (h *leafHeap) push(n *node) {
	*h = append(*h, leaf{})
	h.rise(len(*h)-1, leaf{n.stamp, n})
}

// remove sinks the node's hole to the bottom, and fills it with the last leaf.
func (h *leafHeap) remove(n *node) {
	i, size := n.slot, len(*h)-1
	rest, last := (*h)[:size], (*h)[size]
	*h = rest
	n.slot = notEvictable
	if i == size {
		return
	}
	for child := 2*i + 1; child < size; i, child = child, 2*child+1 {
		child = rest.older(child)
		rest.set(i, rest[child])
	}
	rest.rise(i, last)
}

// replace puts a node in the place of another, or of itself, whose stamp was no later.
func (h leafHeap) replace(old, n *node) {
	i := old.slot
	old.slot = notEvictable
	for child := 2*i + 1; child < len(h); i, child = child, 2*child+1 {
		child = h.older(child)
		if n.stamp < h[child].stamp {
			break
		}
		h.set(i, h[child])
	}
	h.set(i, leaf{n.stamp, n})
}

// older chooses between a left child and its sibling. It uses the sign bit, since a branch here could not be predicted.
func (h leafHeap) older(left int) int {
	if left+1 == len(h) {
		return left
	}
	return left + int(uint64(h[left+1].stamp-h[left].stamp)>>63)
}

func (h leafHeap) rise(i int, l leaf) {
	for ; i > 0 && l.stamp < h[(i-1)/2].stamp; i = (i - 1) / 2 {
		h.set(i, h[(i-1)/2])
	}
	h.set(i, l)
}

func (h leafHeap) set(i int, l leaf) {
	h[i] = l
	l.node.slot = i
}
