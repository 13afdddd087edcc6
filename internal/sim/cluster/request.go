package cluster

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/result"
)

// A routedRequest is the cluster's state for one call, from Send until the call is handed back. It is then reused.
type routedRequest struct {
	cluster *Cluster
	call    *call.Call
	service *service // nil if no pool serves its model
	stage   stage

	replica   *replica // the one that decodes, while placed
	prefiller *replica // until its prompt is computed there
	handedOn  bool     // its prompt was computed on another replica
	onEngine  *engine.Request
	lostOn    *replica // where its last attempt failed
	budget    *budget
	// reservation is the memory that its decode replica keeps for it while its prompt is computed.
	reservation engine.Reservation

	since clock.Time  // when its wait in the gateway began
	timer clock.Timer // ends its stage; while it is placed, it follows a reservation
	queuePosition
}

// A stage says what a request is waiting for.
type stage uint8

const (
	placed   stage = iota // an engine has it
	queued                // it is in the gateway's queue
	arriving              // it waits out the gateway's latency
	retrying              // it waits for its next attempt
	ending                // it is about to be handed back
)

// hold gives a call its state.
func (c *Cluster) hold(cl *call.Call) *routedRequest {
	f := c.spare.Get()
	f.cluster = c
	f.link.Item = f
	f.call = cl
	cl.Held = f
	return f
}

func (c *Cluster) newRequest(cl *call.Call) *routedRequest {
	f := c.hold(cl)
	cl.Record.Replica = -1
	if c.meter.inFlight.count == 0 {
		c.meter.wake()
	}
	f.service = c.serviceOf(cl.Record.Model)
	if s := f.service; s != nil {
		if s.inFlight == 0 {
			s.wakeScalers()
		}
		s.inFlight++
	}
	c.meter.inFlight.add(c.loop.Now(), +1)
	return f
}

// waitAs puts f in a stage that its timer ends after a delay.
func (f *routedRequest) waitAs(stage stage, delay clock.Time) {
	f.stage = stage
	f.since = f.cluster.loop.Now()
	f.expireAt(f.since + delay)
}

func (f *routedRequest) expireAt(t clock.Time) {
	if !f.timer.Ready() {
		f.timer.Init(f.cluster.loop, f.expire)
	}
	f.timer.Reset(t)
}

func (f *routedRequest) endWait() { f.call.Record.Wait.Gateway += f.cluster.loop.Now() - f.since }

func (f *routedRequest) expire() {
	c := f.cluster
	switch f.stage {
	case queued:
		f.service.gateway.drop(f, result.Rejected, QueueTimedOut)
	case arriving:
		f.endWait()
		c.admit(f)
	case retrying:
		f.endWait()
		c.retry(f)
	case ending:
		c.finish(f)
	case placed:
		c.prefillReserved(f)
	}
}

// abort takes a placed request off its engine and ends it.
func (c *Cluster) abort(f *routedRequest, status result.Status, reason string) {
	f.onEngine.Abort()
	c.unroute(f)
	c.endSoon(f, status, reason)
	c.retireDrained()
}

// unroute takes a request that no engine has any longer off the router's counts.
func (c *Cluster) unroute(f *routedRequest) {
	if f.prefiller != nil {
		f.prefiller.count(-1)
	}
	f.reservation.Release()
	f.reservation = engine.Reservation{}
	f.replica.count(-1)
	f.replica, f.prefiller = nil, nil
	f.onEngine, f.handedOn = nil, false
	f.service.gateway.left(f)
}

// endSoon hands the call back at this instant. It uses a timer, since Done must not run inside Send or Cancel.
func (c *Cluster) endSoon(f *routedRequest, status result.Status, reason string) {
	now := c.loop.Now()
	record := &f.call.Record
	record.Status, record.Reason = status, reason
	record.Done = now
	f.stage = ending
	f.expireAt(now)
}

func (c *Cluster) finish(f *routedRequest) {
	cl := f.call
	if f.budget != nil {
		f.budget.inFlight--
	}
	if f.service != nil {
		f.service.inFlight--
	}
	f.call = nil
	cl.Held = nil
	f.budget, f.lostOn = nil, nil
	c.spare.Put(f)
	c.meter.inFlight.add(c.loop.Now(), -1)
	cl.Watcher.Done(cl)
}

// forPolicy returns what a custom policy may know of the request.
func (f *routedRequest) forPolicy() policy.Request {
	record := &f.call.Record
	return policy.Request{
		Now: f.cluster.loop.Now(), Client: record.Client, Class: record.Class, Tenant: record.Tenant, Model: record.Model,
		Session: f.call.SessionKey, Input: record.Input, MaxOutput: f.call.MaxOutput, Priority: f.call.Priority, Adapter: record.Adapter,
	}
}
