package cluster

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A census keeps the replicas of a large group in classes of equal load, and knows what their caches hold.
// It visits an engine only when that has changed. shortlist.go routes by it.
type census struct {
	loop *clock.Loop
	// counts has a 1 for each count that the router reads. The others do not divide classes.
	counts     load
	readsCache bool

	entries []censusEntry // in order of ID
	listed  replicaSet
	stirred []uint32 // the entries that are out of date
	// These copy the engines' outlooks. They are apart from the entries because they are scanned.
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
	position int // among the census's classes
}

// A censusEntry follows one replica's engine.
type censusEntry struct {
	census  *census
	replica *replica
	class   *loadClass // nil unless the replica is listed
	index   uint32
	stirred bool
}

func newCensus(loop *clock.Loop, replicas int, counts load, readsCache bool) *census {
	return &census{
		loop: loop, counts: counts, readsCache: readsCache,
		entries: make([]censusEntry, 0, replicas), listed: newReplicaSet(replicas), classOf: map[load]*loadClass{},
		kvUse: make([]float64, replicas), kvUntil: make([]clock.Time, replicas), cacheUntil: make([]clock.Time, replicas),
	}
}

// add takes a new replica, of the number for which the census was made.
func (c *census) add(r *replica) {
	i := len(c.entries)
	c.entries = c.entries[:i+1]
	r.counted = &c.entries[i]
	*r.counted = censusEntry{census: c, replica: r, index: uint32(i)}
	r.engine.Follow(r.counted, c.readsCache)
	r.counted.Stirred()
}

// Stirred says that the replica has changed. It does nothing for one that is in no census.
func (e *censusEntry) Stirred() {
	if e != nil && !e.stirred {
		e.stirred = true
		e.census.stirred = append(e.census.stirred, e.index)
	}
}

// Holds implements kv.Listener.
func (e *censusEntry) Holds(span kv.Span) { e.census.holders.set(e.index, span) }

// update makes the classes and the holders true. A replica's kvUse may still be too low.
func (c *census) update() {
	if now := c.loop.Now(); c.firstCacheUntil <= now {
		c.firstCacheUntil = clock.Never
		for i, until := range c.cacheUntil[:len(c.entries)] {
			if until <= now {
				c.entries[i].Stirred()
			} else {
				c.firstCacheUntil = min(c.firstCacheUntil, until)
			}
		}
	}
	for _, i := range c.stirred {
		e := &c.entries[i]
		e.stirred = false
		c.classify(e, c.read(i))
	}
	c.stirred = c.stirred[:0]
}

// trueKVUse follows update.
func (c *census) trueKVUse(i uint32) float64 {
	if c.kvUntil[i] <= c.loop.Now() {
		c.read(i)
	}
	return c.kvUse[i]
}

func (c *census) read(i uint32) engine.Outlook {
	o := c.entries[i].replica.engine.Outlook()
	c.kvUse[i] = o.KVUse
	c.kvUntil[i], c.cacheUntil[i] = o.KVUntil, o.CacheUntil
	c.firstCacheUntil = min(c.firstCacheUntil, o.CacheUntil)
	return o
}

func (c *census) classify(e *censusEntry, o engine.Outlook) {
	l := load{c.counts.waiting * int32(o.Waiting), c.counts.running * int32(o.Running), c.counts.inFlight * int32(e.replica.inFlight)}
	if e.class != nil && (e.class.load != l || !e.replica.listed) {
		c.leaveClass(e)
	}
	if e.class == nil && e.replica.listed {
		c.joinClass(e, l)
	}
}

func (c *census) joinClass(e *censusEntry, l load) {
	class := c.classOf[l]
	if class == nil {
		class = c.spareClasses.Get()
		if class.replicas == nil {
			class.replicas = newReplicaSet(cap(c.entries))
		}
		class.load, class.position = l, len(c.classes)
		c.classes, c.classOf[l] = append(c.classes, class), class
	}
	e.class = class
	class.size++
	class.replicas.add(e.index)
	c.listed.add(e.index)
}

func (c *census) leaveClass(e *censusEntry) {
	class := e.class
	e.class = nil
	class.size--
	class.replicas.remove(e.index)
	c.listed.remove(e.index)
	if class.size > 0 {
		return
	}
	last := c.classes[len(c.classes)-1]
	c.classes[class.position], last.position = last, class.position
	c.classes = c.classes[:len(c.classes)-1]
	delete(c.classOf, class.load)
	c.spareClasses.Put(class)
}
