package sglang

// The hidden nodes of a request that has ended can never be hit. They only wait to be evicted, which in most runs
// is nearly all that the tree holds. So they are kept in a queue of their sizes, and not as nodes in the heap.

// A remnant stands for a hidden node that nobody has locked.
type remnant struct {
	stamp int64
	pages int
	// parent is set if it is not itself a remnant.
	parent *node
}

// A remnantQueue is in order of eviction.
type remnantQueue struct {
	all     []remnant
	evicted int // of those
}

func (q *remnantQueue) empty() bool { return q.evicted == len(q.all) }

func (q *remnantQueue) oldest() *remnant { return &q.all[q.evicted] }

func (q *remnantQueue) push(r remnant) {
	if len(q.all) == cap(q.all) && q.evicted >= len(q.all)/2 {
		q.all = append(q.all[:0], q.all[q.evicted:]...)
		q.evicted = 0
	}
	q.all = append(q.all, r)
}

// abandon is unlock for a request that leaves the batch. One that will come back has revealed its nodes.
func (t *radixTree) abandon(n *node) {
	q, stamp := &t.remnants, n.stamp
	// A hidden node's parent was stamped just before it, and so is evicted just after it.
	for inOrder := q.empty() || q.all[len(q.all)-1].stamp < stamp; inOrder && n.hidden; n = n.parent {
		r := remnant{stamp: stamp, pages: int(n.to - n.from)}
		if !n.parent.hidden {
			r.parent = n.parent
		}
		q.push(r)
		t.evictable += r.pages
		t.spare.Put(n)
	}
	t.unlock(n)
}

func (t *radixTree) evictRemnant() int {
	r := t.remnants.oldest()
	t.remnants.evicted++
	if r.parent != nil && t.loseChild(r.parent) {
		t.leaves.push(r.parent)
	}
	t.evictable -= r.pages
	return r.pages
}
