// Package graph orders things that wait for each other.
package graph

import (
	"cmp"
	"maps"
	"slices"
)

// Order lists the nodes' keys with parents before their children, and otherwise sorted.
// If there is no such order it returns a cycle, which begins and ends with the same key.
// A parent that is not among the nodes is passed over.
func Order[K cmp.Ordered, N any](nodes map[K]N, parents func(N) []K) (order, cycle []K) {
	placed := make(map[K]bool, len(nodes)) // false while on the path
	var path []K
	var visit func(K) bool
	visit = func(key K) bool {
		node, exists := nodes[key]
		done, seen := placed[key]
		if !exists || done {
			return true
		}
		if seen {
			cycle = append(path[slices.Index(path, key):], key)
			return false
		}
		placed[key] = false
		path = append(path, key)
		for _, parent := range parents(node) {
			if !visit(parent) {
				return false
			}
		}
		placed[key] = true
		path = path[:len(path)-1]
		order = append(order, key)
		return true
	}
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		if !visit(key) {
			return nil, cycle
		}
	}
	return order, nil
}
