package list

import "slices"

// Spares is a free list: it keeps items for reuse. The zero value is empty.
type Spares[T any] struct {
	used []*T
	// New items come in slabs, since an overloaded run makes one for each request that queues.
	slab []T
	made int
}

const largestSlab = 1024

// Get returns an item as it was put back, or else a new one.
func (s *Spares[T]) Get() *T {
	last := len(s.used) - 1
	if last < 0 {
		return s.fresh()
	}
	item := s.used[last]
	s.used = s.used[:last]
	return item
}

// Put keeps an item to which nothing refers any more.
func (s *Spares[T]) Put(item *T) {
	if len(s.used) == cap(s.used) {
		s.makeRoom()
	}
	s.used = append(s.used, item)
}

// makeRoom makes room for every item at once. As a long queue drains, growing by steps would leave several times that as garbage.
func (s *Spares[T]) makeRoom() { s.used = slices.Grow(s.used, s.made-len(s.used)) }

func (s *Spares[T]) fresh() *T {
	if len(s.slab) == 0 {
		s.slab = make([]T, max(1, min(s.made/2, largestSlab)))
		clear(s.slab) // a new page that is read before it is written faults twice
		s.made += len(s.slab)
	}
	item := &s.slab[0]
	s.slab = s.slab[1:]
	return item
}
