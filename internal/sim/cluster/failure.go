package cluster

import (
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	reasonDied      = "replica died"
	reasonNoGPUs    = "the nodes have no room for a replica of its model"
	reasonNoReplica = "no replica left"
)

func (c *Cluster) scheduleFailures() {
	c.history.struck = slices.Repeat([]int{-1}, len(c.cfg.Failures))
	for i := range c.cfg.Failures {
		failure := &c.cfg.Failures[i]
		c.loop.At(max(c.loop.Now(), clock.Time(failure.At)), func() { c.history.struck[i] = c.strike(failure) })
	}
}

// strike applies a failure, and returns how many of its replicas were running.
func (c *Cluster) strike(failure *scenario.Failure) int {
	p := c.pools[slices.IndexFunc(c.pools, func(p *pool) bool { return p.name == failure.Pool || failure.Pool == "" })]
	victims := slices.DeleteFunc(slices.Clone(p.replicas), func(r *replica) bool {
		return r.ordinal < failure.Replica || r.ordinal >= failure.Replica+failure.Count || r.state != ready && r.state != draining
	})
	for _, r := range victims {
		if failure.Slow > 0 {
			r.slowDown(failure.Slow, clock.Time(failure.For))
		} else {
			r.die(clock.Time(failure.For), clock.Time(failure.Detect))
		}
	}
	c.retireDrained()
	return len(victims)
}

// slowDown multiplies r's step times for a duration, or for good if that is 0.
func (r *replica) slowDown(factor float64, duration clock.Time) {
	c := r.cluster
	c.history.note(r, "slowed")
	r.setSlowdown(append(r.slowdown, factor))
	if duration == 0 {
		return
	}
	c.loop.At(c.loop.Now()+duration, func() {
		i := slices.Index(r.slowdown, factor)
		r.setSlowdown(slices.Delete(r.slowdown, i, i+1))
		if r.state == ready {
			c.history.note(r, "recovered")
		}
	})
}

// setSlowdown applies the worst of the slowdowns that overlap.
func (r *replica) setSlowdown(factors []float64) {
	r.slowdown = factors
	worst := 1.0
	for _, factor := range factors {
		worst = max(worst, factor)
	}
	r.engine.Slow(worst)
}

// die ends all that r is doing. It comes back after downtime, unless that is 0,
// and the router goes on choosing it until detect has passed.
func (r *replica) die(downtime, detect clock.Time) {
	c, now := r.cluster, r.cluster.loop.Now()
	c.history.note(r, "died")
	if r.state == ready && downtime > 0 {
		r.arrival.Reset(now + downtime)
	}
	c.draining = slices.DeleteFunc(c.draining, func(other *replica) bool { return other == r })
	r.state = dead
	r.deaths++
	for _, cl := range r.engine.Kill() {
		c.lose(cl.Held.(*routedRequest), r)
	}
	r.noteChange()
	if detect == 0 || !r.listed {
		r.noticeDeath()
		return
	}
	death := r.deaths
	c.loop.At(now+detect, func() {
		if r.state == dead && r.deaths == death {
			r.noticeDeath()
		}
	})
}

func (r *replica) noticeDeath() {
	r.unlist()
	if r.cacheView.sent != nil {
		r.cacheView.sent.forgetDownTo(0)
	}
	if !r.arrival.Armed() {
		r.retire()
	}
	r.pool.service.wakeScalers()
}

// lose fails or retries a routed request whose replica has died.
func (c *Cluster) lose(f *routedRequest, on *replica) {
	f.lostOn = on
	c.unroute(f)
	cfg, record := &c.cfg.Retry, &f.call.Record
	// Tokens that have been streamed to a real client cannot be taken back.
	begun := record.First != result.Unknown
	if record.Retries >= cfg.Attempts || begun && (!cfg.Streaming || f.call.WantToken) {
		c.endSoon(f, result.Failed, reasonDied)
		return
	}
	f.waitAs(retrying, clock.Time(cfg.Backoff))
}

func (c *Cluster) retry(f *routedRequest) {
	record := &f.call.Record
	if record.First != result.Unknown {
		f.call.WantFirst = false // the watcher has been told once
	}
	record.Retries++
	record.Scheduled, record.Done = result.Unknown, result.Unknown
	record.First, record.Answer = result.Unknown, result.Unknown
	record.Output, record.Reasoning = 0, 0
	record.Cached = 0
	record.Replica = -1
	f.service.gateway.accept(f)
}
