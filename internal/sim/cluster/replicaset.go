package cluster

import (
	"iter"
	"math/bits"
)

// A replicaSet is a set of the replicas of one fleet index, with a bit for each.
type replicaSet []uint64

func newReplicaSet(replicas int) replicaSet { return make(replicaSet, (replicas+63)/64) }

func (s replicaSet) add(i uint32)      { s[i/64] |= 1 << (i % 64) }
func (s replicaSet) remove(i uint32)   { s[i/64] &^= 1 << (i % 64) }
func (s replicaSet) has(i uint32) bool { return s[i/64]&(1<<(i%64)) != 0 }

func (s replicaSet) meets(other replicaSet) bool {
	for i, word := range s {
		if word&other[i] != 0 {
			return true
		}
	}
	return false
}

// alsoIn yields the replicas that are in both sets, in order.
func (s replicaSet) alsoIn(other replicaSet) iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range s {
			for word &= other[i]; word != 0; word &= word - 1 {
				if !yield(uint32(64*i + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
