package cluster

import (
	"slices"

	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A holderIndex says which replicas of a fleet index have each node of the trie of prompts in their caches.
type holderIndex struct {
	byKey kv.Index[[]holder]
	spare list.Spares[[]holder]

	// hits are those of the last prompt. The first has the replicas with none of it.
	hits []hit
}

// A holder has a node's blocks up to end.
type holder struct {
	replica uint32
	end     int32
}

// A hit is the replicas that have the same number of a prompt's first blocks.
type hit struct {
	blocks   int32
	replicas replicaSet
}

// set notes which blocks of a node a replica now has.
func (x *holderIndex) set(replica uint32, span kv.Span) {
	holders := x.byKey.Get(span.Key)
	if holders == nil {
		holders = x.spare.Get()
		x.byKey.Set(span.Key, holders)
	}
	i, found := slices.BinarySearchFunc(*holders, replica, func(h holder, replica uint32) int { return int(h.replica) - int(replica) })
	switch holds := span.To > span.From; {
	case holds && found:
		(*holders)[i].end = span.To
	case holds:
		*holders = slices.Insert(*holders, i, holder{replica, span.To})
	case found:
		*holders = slices.Delete(*holders, i, i+1)
	}
	if len(*holders) == 0 {
		x.byKey.Remove(span.Key)
		x.spare.Put(holders)
	}
}

// match divides some replicas by how much of a prompt they have. A cache that has
// a node has all that come before it, so a replica's last node tells.
func (x *holderIndex) match(spans []kv.Span, replicas replicaSet) []hit {
	x.hits = x.hits[:0]
	rest := x.hitOf(0, len(replicas)).replicas
	copy(rest, replicas)
	for _, span := range slices.Backward(spans) {
		holders := x.byKey.Get(span.Key)
		if holders == nil {
			continue
		}
		var last hit
		for _, h := range *holders {
			if !rest.has(h.replica) {
				continue
			}
			if blocks := min(h.end, span.To); blocks != last.blocks {
				last = x.hitOf(blocks, len(replicas))
			}
			rest.remove(h.replica)
			last.replicas.add(h.replica)
		}
	}
	return x.hits
}

// hitOf finds the hit of so many blocks, or adds an empty one whose set has so many words.
func (x *holderIndex) hitOf(blocks int32, words int) hit {
	if i := slices.IndexFunc(x.hits, func(h hit) bool { return h.blocks == blocks }); i >= 0 {
		return x.hits[i]
	}
	x.hits = slices.Grow(x.hits, 1)[:len(x.hits)+1]
	h := &x.hits[len(x.hits)-1]
	h.blocks = blocks
	h.replicas = slices.Grow(h.replicas[:0], words)[:words]
	clear(h.replicas)
	return *h
}
