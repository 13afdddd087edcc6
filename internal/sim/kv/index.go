package kv

// An Index finds items by key. Keys are already well mixed, so it probes a flat
// table: one cache miss, where Go's map takes four on a large fleet. The zero value is empty.
type Index[T any] struct {
	slots []indexSlot[T] // a power of two, at most half full
	count int
}

type indexSlot[T any] struct {
	key  Key
	item *T
}

// find returns the slot that has the key, or else the empty one where it belongs.
func (x *Index[T]) find(key Key) int {
	mask := len(x.slots) - 1
	i := int(key) & mask
	for x.slots[i].item != nil && x.slots[i].key != key {
		i = (i + 1) & mask
	}
	return i
}

// Get returns the item that has the key, or nil.
func (x *Index[T]) Get(key Key) *T {
	if x.count == 0 {
		return nil
	}
	return x.slots[x.find(key)].item
}

// Set gives a key an item, in place of any that it had.
func (x *Index[T]) Set(key Key, item *T) {
	if x.count >= x.room() {
		x.grow()
	}
	slot := &x.slots[x.find(key)]
	if slot.item == nil {
		x.count++
	}
	*slot = indexSlot[T]{key, item}
}

// room is how many items the table may hold. Short probes pay in a large one, while a large fleet's many small ones must stay small.
func (x *Index[T]) room() int {
	const smallTable = 256
	if len(x.slots) <= smallTable {
		return len(x.slots) / 2
	}
	return len(x.slots) / 4
}

func (x *Index[T]) grow() {
	old := x.slots
	x.slots = make([]indexSlot[T], max(16, 2*len(old)))
	for _, slot := range old {
		if slot.item != nil {
			x.slots[x.find(slot.key)] = slot
		}
	}
}

// Remove takes out a key that is in the index. It closes the hole with any later entry whose probe passed through it.
func (x *Index[T]) Remove(key Key) {
	x.count--
	hole, mask := x.find(key), len(x.slots)-1
	for i := (hole + 1) & mask; x.slots[i].item != nil; i = (i + 1) & mask {
		if home := int(x.slots[i].key) & mask; (i-home)&mask >= (i-hole)&mask {
			x.slots[hole] = x.slots[i]
			hole = i
		}
	}
	x.slots[hole] = indexSlot[T]{}
}

// All yields the items, in no useful order. The index must not change meanwhile.
func (x *Index[T]) All(yield func(*T) bool) {
	for _, slot := range x.slots {
		if slot.item != nil && !yield(slot.item) {
			return
		}
	}
}
