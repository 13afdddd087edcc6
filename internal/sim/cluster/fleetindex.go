package cluster

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A fleetIndex keeps the replicas of a large group in classes of equal load, and knows what their caches hold.
// It visits an engine only when that has changed. shortlist.go routes by it.
type fleetIndex struct {
	loop *clock.Loop
	// counts has a 1 for each count that the router reads. The others do not divide classes.
	counts     load
	readsCache bool

	entries  []indexEntry // in order of ID
	listed   replicaSet
	outdated []uint32 // the entries that are out of date
	// These copy the engines' snapshots. They are apart from the entries because they are scanned.
	kvUse               []float64
	kvUntil, cacheUntil []clock.Time
	firstCacheUntil     clock.Time // no cacheUntil is earlier

	classes      []*loadClass
	classOf      map[load]*loadClass
	spareClasses list.Spares[loadClass]
	holders      holderIndex
}

// A load is a replica's counts of requests.
type load struct{ waiting, running, inFlight int32 }

// A loadClass is the listed replicas that have one load.
type loadClass struct {
	load
	replicas replicaSet
	size     int
	position int // among the index's classes
}

// An indexEntry follows one replica's engine.
type indexEntry struct {
	fleetIndex *fleetIndex
	replica    *replica
	class      *loadClass // nil unless the replica is listed
	index      uint32
	outdated   bool
}

func newFleetIndex(loop *clock.Loop, replicas int, counts load, readsCache bool) *fleetIndex {
	return &fleetIndex{
		loop: loop, counts: counts, readsCache: readsCache,
		entries: make([]indexEntry, 0, replicas), listed: newReplicaSet(replicas), classOf: map[load]*loadClass{},
		kvUse: make([]float64, replicas), kvUntil: make([]clock.Time, replicas), cacheUntil: make([]clock.Time, replicas),
	}
}

// add takes a new replica, of the number for which the index was made.
func (x *fleetIndex) add(r *replica) {
	i := len(x.entries)
	x.entries = x.entries[:i+1]
	r.indexed = &x.entries[i]
	*r.indexed = indexEntry{fleetIndex: x, replica: r, index: uint32(i)}
	r.engine.Follow(r.indexed, x.readsCache)
	r.indexed.Invalidate()
}

// Invalidate says that the replica has changed. It does nothing for one that is in no index.
func (e *indexEntry) Invalidate() {
	if e != nil && !e.outdated {
		e.outdated = true
		e.fleetIndex.outdated = append(e.fleetIndex.outdated, e.index)
	}
}

// Holds implements kv.Listener.
func (e *indexEntry) Holds(span kv.Span) { e.fleetIndex.holders.set(e.index, span) }

// update makes the classes and the holders true. A replica's kvUse may still be too low.
func (x *fleetIndex) update() {
	if now := x.loop.Now(); x.firstCacheUntil <= now {
		x.firstCacheUntil = clock.Never
		for i, until := range x.cacheUntil[:len(x.entries)] {
			if until <= now {
				x.entries[i].Invalidate()
			} else {
				x.firstCacheUntil = min(x.firstCacheUntil, until)
			}
		}
	}
	for _, i := range x.outdated {
		e := &x.entries[i]
		e.outdated = false
		x.classify(e, x.read(i))
	}
	x.outdated = x.outdated[:0]
}

// trueKVUse follows update.
func (x *fleetIndex) trueKVUse(i uint32) float64 {
	if x.kvUntil[i] <= x.loop.Now() {
		x.read(i)
	}
	return x.kvUse[i]
}

func (x *fleetIndex) read(i uint32) engine.Snapshot {
	s := x.entries[i].replica.engine.Snapshot()
	x.kvUse[i] = s.KVUse
	x.kvUntil[i] = s.KVUntil
	x.cacheUntil[i] = s.CacheUntil
	x.firstCacheUntil = min(x.firstCacheUntil, s.CacheUntil)
	return s
}

func (x *fleetIndex) classify(e *indexEntry, s engine.Snapshot) {
	l := load{x.counts.waiting * int32(s.Waiting), x.counts.running * int32(s.Running), x.counts.inFlight * int32(e.replica.inFlight)}
	if e.class != nil && (e.class.load != l || !e.replica.listed) {
		x.leaveClass(e)
	}
	if e.class == nil && e.replica.listed {
		x.joinClass(e, l)
	}
}

func (x *fleetIndex) joinClass(e *indexEntry, l load) {
	class := x.classOf[l]
	if class == nil {
		class = x.spareClasses.Get()
		if class.replicas == nil {
			class.replicas = newReplicaSet(cap(x.entries))
		}
		class.load = l
		class.position = len(x.classes)
		x.classes = append(x.classes, class)
		x.classOf[l] = class
	}
	e.class = class
	class.size++
	class.replicas.add(e.index)
	x.listed.add(e.index)
}

func (x *fleetIndex) leaveClass(e *indexEntry) {
	class := e.class
	e.class = nil
	class.size--
	class.replicas.remove(e.index)
	x.listed.remove(e.index)
	if class.size > 0 {
		return
	}
	last := x.classes[len(x.classes)-1]
	x.classes[class.position] = last
	last.position = class.position
	x.classes = x.classes[:len(x.classes)-1]
	delete(x.classOf, class.load)
	x.spareClasses.Put(class)
}
