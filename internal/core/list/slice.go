package list

import "slices"

// InsertSorted adds an item to a sorted slice, behind those that do not follow it.
// It searches from the end, where a newcomer to a batch nearly always belongs.
func InsertSorted[T any](items []*T, item *T, follows func(other *T) bool) []*T {
	i := len(items)
	items = append(items, item)
	for ; i > 0 && follows(items[i-1]); i-- {
		items[i] = items[i-1]
	}
	items[i] = item
	return items
}

// Without removes an item from a slice, if it is there, and keeps the order of the rest.
func Without[T any](items []*T, item *T) []*T {
	i := slices.Index(items, item)
	switch {
	case i < 0:
		return items
	case i < len(items)-1:
		copy(items[i:], items[i+1:])
	}
	return items[:len(items)-1]
}
