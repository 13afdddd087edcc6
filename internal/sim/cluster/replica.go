package cluster

import (
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/result"
)

// A replica is an engine, and what the cluster knows about it.
type replica struct {
	engine    *engine.Engine
	inFlight  int
	stale     bool   // the router reads reported, not the engine
	changed   bool   // since it last reported
	reported  gauges // its last report
	lastCold  uint64 // the number of the last uncached prompt that was routed here
	cacheView replicaCacheView
	indexed   *indexEntry // nil unless its router has a shortlist

	cluster *Cluster
	pool    *pool
	id      int
	serial  int // its number among its model's replicas, which names its random draws
	ordinal int // its number within its pool

	state    state
	listed   bool        // the router may choose it; a dead one stays so until that is noticed
	arrival  clock.Timer // armed while it starts, or is dead and will come back
	slowdown []float64   // the factors of the failures now on it
	deaths   int
	link     *kv.Link

	placement placement // empty if the cluster has no nodes
	loaded    bool      // it has been ready, so it has weights to keep
	leaving   bool      // it has been told to drain

	ordered clock.Time
	served  served
}

// A state is where a replica is in its life.
type state uint8

const (
	starting state = iota
	ready
	draining
	dead
	gone
)

// A gauges value is a replica's load at one moment.
type gauges struct {
	waiting, running int
	kvUse            float64
}

// gauges returns the replica's load as the router, the gateway and the autoscaler know it.
func (r *replica) gauges() gauges {
	if r.stale {
		r.cluster.reports.read = true
		return r.reported
	}
	return r.liveGauges()
}

func (r *replica) liveGauges() gauges {
	return gauges{r.engine.Waiting(), r.engine.Running(), r.engine.KVUse()}
}

// load counts a request twice once a report shows it, and once before that.
func (r *replica) load() int {
	g := r.gauges()
	return g.waiting + g.running + r.inFlight
}

// count changes the number of requests in flight.
func (r *replica) count(change int) {
	r.inFlight += change
	r.indexed.Invalidate()
	if r.listed {
		r.pool.group.inFlight += change
	}
	r.noteChange()
}

func (r *replica) noteChange() {
	if r.stale && !r.changed {
		r.cluster.reports.add(r)
	}
}

// took notes that the prompt being routed went to r.
func (r *replica) took() {
	r.served.routed++
	if r.cacheView.sent != nil {
		r.cluster.view.remember(r)
	}
}

// Done is called by the engine when a request has succeeded.
func (r *replica) Done(cl *call.Call) {
	c, f := r.cluster, cl.Held.(*routedRequest)
	cl.Record.Status = result.OK
	r.served.addReply(&cl.Record)
	if !f.handedOn {
		r.served.addPrompt(&cl.Record)
	}
	c.unroute(f)
	c.retireDrained()
	c.finish(f)
}

// Changed is called by the engine when its gauges have moved.
func (r *replica) Changed() {
	r.noteChange()
	r.cluster.retireDrained()
}

// arrive ends a start-up or a restart.
func (r *replica) arrive() {
	event := "ready"
	if r.state == dead {
		event = "recovered"
	}
	r.cluster.history.note(r, event)
	r.list()
}

// list makes r ready, and lets the router choose it.
func (r *replica) list() {
	r.state, r.loaded = ready, true
	if r.listed {
		return
	}
	p := r.pool
	r.cluster.meter.noteReady(+1)
	r.listed = true
	r.indexed.Invalidate()
	p.ready = p.ready.with(r)
	p.group.members = p.group.members.with(r)
	p.group.inFlight += r.inFlight
	p.group.slots += p.spec.MaxSeqs
	p.service.gateway.dispatchSoon()
}

func (r *replica) unlist() {
	if !r.listed {
		return
	}
	p := r.pool
	r.cluster.meter.noteReady(-1)
	r.listed = false
	r.indexed.Invalidate()
	p.ready = p.ready.without(r)
	p.group.members = p.group.members.without(r)
	p.group.inFlight -= r.inFlight
	p.group.slots -= p.spec.MaxSeqs
	p.service.gateway.dispatchSoon()
}

// drain removes r once its requests have ended.
func (r *replica) drain() {
	c := r.cluster
	c.history.note(r, "draining")
	r.unlist()
	r.arrival.Stop()
	r.markLeaving()
	if r.state == dead {
		r.retire()
		return
	}
	r.state = draining
	c.draining = append(c.draining, r)
	c.retireDrained()
}

func (c *Cluster) retireDrained() {
	if len(c.draining) == 0 {
		return
	}
	c.draining = slices.DeleteFunc(c.draining, func(r *replica) bool {
		if r.inFlight > 0 {
			return false
		}
		if !r.engine.Empty() { // a decode replica has yet to fetch KV from it
			r.engine.Watch()
			return false
		}
		r.retire()
		return true
	})
}

// retire stops paying for r.
func (r *replica) retire() {
	c, p := r.cluster, r.pool
	c.meter.readIfIdle()
	r.unlist()
	event := "gone"
	if r.fallAsleep() {
		event = "asleep"
	}
	r.vacate()
	r.state = gone
	p.replicas = p.replicas.without(r)
	p.retired.add(r.usage(c.loop.Now()))
	c.handoff.retire(r)
	c.history.retire(r, event)
}

// A loadReporter gives the router fresh gauges at each multiple of an interval. Only
// replicas that have changed report, so an idle cluster costs nothing.
type loadReporter struct {
	loop    *clock.Loop
	every   clock.Time // 0 when gauges are always current
	timer   clock.Timer
	pending []*replica
	read    bool // some decision has depended on one
}

func (rs *loadReporter) init(loop *clock.Loop, every clock.Time) {
	rs.loop, rs.every = loop, every
	rs.timer.Init(loop, rs.publish)
}

func (rs *loadReporter) add(r *replica) {
	r.changed = true
	rs.pending = append(rs.pending, r)
	if !rs.timer.Armed() {
		rs.timer.Reset(nextMultiple(rs.loop.Now(), rs.every))
	}
}

func (rs *loadReporter) publish() {
	for _, r := range rs.pending {
		r.reported = r.liveGauges()
		r.changed = false
		r.engine.Watch()
	}
	rs.pending = rs.pending[:0]
}

// nextMultiple is the first multiple of interval after t.
func nextMultiple(t, interval clock.Time) clock.Time { return t - t%interval + interval }
