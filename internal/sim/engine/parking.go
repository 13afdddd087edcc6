package engine

import (
	"cmp"
	"slices"
)

// A real scheduler passes over every request without a slot in every step, which under overload would make a run
// quadratic. Here such a request is parked with its adapter instead, and is recalled to the front of the
// queue when a pass would have reached it and found room. The decisions are the same.

// Parked counts the parked requests. s may be nil.
func (s *AdapterSlots) Parked() int {
	if s == nil {
		return 0
	}
	return s.parked
}

// Park keeps a request that has no slot, and that the scheduler has taken from the front of a queue of that order.
func (s *AdapterSlots) Park(r *Request, order Order) {
	if r.Adapter.turn == 0 {
		s.turns++
		r.Adapter.turn = s.turns
	}
	a := r.Adapter.adapter
	if len(a.parked) == 0 {
		a.wanted.Item = a
		s.wanted.PushBack(&a.wanted)
	}
	a.parked.push(r.placeIn(order))
	r.parked = true
	s.parked++
}

// Unpark takes a request out of the parked ones, and reports whether it was among them.
func (r *Request) Unpark() bool {
	if !r.parked {
		return false
	}
	s, a := r.rank.Adapters, r.Adapter.adapter
	a.parked.remove(int(r.slot))
	if len(a.parked) == 0 {
		s.wanted.Remove(&a.wanted)
	}
	r.parked = false
	s.parked--
	return true
}

// Recall unparks and returns the first request whose adapter the batch's set has room for, if that
// stands before next in a queue of that order. next may be nil.
func (s *AdapterSlots) Recall(order Order, next *Request) *Request {
	var first *heapEntry
	if next != nil {
		first = new(next.placeIn(order))
	}
	consider := func(a *adapter) {
		if len(a.parked) > 0 && s.hasRoom(a) && (first == nil || a.parked[0].before(first)) {
			first = &a.parked[0]
		}
	}
	if s.batchSize < s.gpu.size {
		for a := s.wanted.Front(); a != nil; a = a.wanted.Next() {
			consider(a)
		}
	} else {
		for _, a := range s.batch {
			consider(a)
		}
	}
	if first == nil || first.request == next {
		return nil
	}
	r := first.request
	r.Unpark()
	return r
}

// UnparkAll returns the parked requests in the order in which they were first parked. s may be nil.
func (s *AdapterSlots) UnparkAll() (all []*Request) {
	for s.Parked() > 0 {
		r := s.wanted.Front().parked[0].request
		r.Unpark()
		all = append(all, r)
	}
	slices.SortFunc(all, func(a, b *Request) int { return cmp.Compare(a.Adapter.turn, b.Adapter.turn) })
	return all
}

// PutFirst gives a request that goes to the front of an FCFS queue a turn before all the parked ones.
func (s *AdapterSlots) PutFirst(r *Request) {
	s.turns++
	r.Adapter.turn = -s.turns
}

// LoseTurn puts a request of an FCFS queue behind all the parked ones.
func (r *Request) LoseTurn() { r.Adapter.turn = 0 }
