package engine

import "math/bits"

type heapEntry struct {
	key, tie int64
	request  *Request
}

func (e *heapEntry) before(o *heapEntry) bool {
	return e.key < o.key || e.key == o.key && e.tie < o.tie
}

// oneIfBefore is before without a branch, which between siblings could not be predicted.
func (e *heapEntry) oneIfBefore(o *heapEntry) int {
	const signBit = 1 << 63 // Flipping it orders signed numbers as unsigned ones.
	_, borrow := bits.Sub64(uint64(e.tie)^signBit, uint64(o.tie)^signBit, 0)
	_, borrow = bits.Sub64(uint64(e.key)^signBit, uint64(o.key)^signBit, borrow)
	return int(borrow)
}

// A requestHeap is a min-heap by key and then by tie. It is written out because container/heap would allocate for each entry.
type requestHeap []heapEntry

func (h *requestHeap) push(e heapEntry) {
	*h = append(*h, e)
	h.rise(len(*h)-1, e)
}

// remove sinks the hole at i to a leaf, and fills it with the last entry.
func (h *requestHeap) remove(i int) {
	n := len(*h) - 1
	rest, last := (*h)[:n], (*h)[n]
	*h = rest
	if i == n {
		return
	}
	for child := 2*i + 1; child < n; i, child = child, 2*child+1 {
		if child+1 < n {
			child += rest[child+1].oneIfBefore(&rest[child])
		}
		rest.set(i, rest[child])
	}
	rest.rise(i, last)
}

func (h requestHeap) rise(i int, e heapEntry) {
	for ; i > 0 && e.before(&h[(i-1)/2]); i = (i - 1) / 2 {
		h.set(i, h[(i-1)/2])
	}
	h.set(i, e)
}

func (h requestHeap) set(i int, e heapEntry) {
	h[i] = e
	e.request.slot = int32(i)
}
