package engine

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/core/list"
)

// An Order says which request leaves a Queue first. Ties go to the earlier arrival.
type Order uint8

// The orders of a queue.
const (
	FCFS          Order = iota // The order in which requests were pushed.
	ByPriority                 // The lowest priority number.
	ShortestFirst              // The shortest prompt.
)

// A Queue holds waiting requests, and allocates nothing for them. A request is in at
// most one queue at a time. The zero value is an empty FCFS queue.
type Queue struct {
	Order  Order
	fifo   list.List[Request]
	sorted requestHeap
}

// Len counts the requests.
func (q *Queue) Len() int { return q.fifo.Len() + len(q.sorted) }

// Front returns the request that is to leave first, or nil.
func (q *Queue) Front() *Request {
	if len(q.sorted) > 0 {
		return q.sorted[0].request
	}
	return q.fifo.Front()
}

// Behind returns the request behind r in an FCFS queue, or nil.
func (q *Queue) Behind(r *Request) *Request { return r.place.Next() }

// PushBack adds a request at the back of an FCFS queue, or at its place in a sorted one.
func (q *Queue) PushBack(r *Request) {
	if q.Order == FCFS {
		q.fifo.PushBack(&r.place)
	} else {
		q.sorted.push(r.placeIn(q.Order))
	}
}

// PushFront adds a request at the front of an FCFS queue, or at its place in a sorted one.
func (q *Queue) PushFront(r *Request) {
	if q.Order == FCFS {
		q.fifo.PushFront(&r.place)
	} else {
		q.PushBack(r)
	}
}

// Remove takes out a request that is in the queue.
func (q *Queue) Remove(r *Request) {
	if q.Order == FCFS {
		q.fifo.Remove(&r.place)
	} else {
		q.sorted.remove(int(r.slot))
	}
}

// AppendTo appends the requests to a slice, in order if the queue is FCFS.
func (q *Queue) AppendTo(requests []*Request) []*Request {
	for r := q.fifo.Front(); r != nil; r = r.place.Next() {
		requests = append(requests, r)
	}
	for _, entry := range q.sorted {
		requests = append(requests, entry.request)
	}
	return requests
}

// placeIn says where a request stands in a queue of that order. Under FCFS, one that has no turn stands behind all that have.
func (r *Request) placeIn(order Order) heapEntry {
	switch order {
	case ByPriority:
		return heapEntry{int64(r.Priority), r.Arrival, r}
	case ShortestFirst:
		return heapEntry{int64(r.Input), r.Arrival, r}
	default:
		return heapEntry{cmp.Or(r.Adapter.turn, math.MaxInt64), 0, r}
	}
}
