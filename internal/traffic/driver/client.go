package driver

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// A client starts one scenario client's sessions, and holds their requests.
type client struct {
	*scenario.Client
	driver *Driver
	name   string
	model  string // the label of its requests, unless their source names another
	key    rng.Key
	feed   feed
	quota  quota

	pace      *pace // nil while the current stage leaves this client out
	timer     clock.Timer
	origin    clock.Time    // the time 0 of its schedule, windows or trace
	traceTime clock.Time    // how much of its trace's time earlier stages have used
	arrival   clock.Time    // of the schedule's next session, from origin
	user      int           // whose session that is
	next      *session      // the source's next session
	notBefore clock.Time    // a closed loop's pause after a failure
	lastWake  eventPosition // when a slot last came free, or a replayed session was deferred

	exhausted     bool // the source has ended
	scheduleEnded bool // the schedule or the windows have ended, for this stage
	blocked       bool // a session is due, and waits for a slot

	slots, prefills semaphore
	started, open   int // sessions
	dropped         int
	// skipped is how much of its schedule it did not send for want of a slot, besides the dropped arrivals.
	skipped     clock.Time
	scheduleEnd clock.Time // It is when its last session started, or when time ran out.

	waiting, queued, flying list.List[flight] // requests: not yet due, wanting a prefill slot, and sent
	shelved                 list.List[ticket] // sent, and shelved by the target
	unexpired               *flight           // the oldest flying request that has not timed out
	expiry                  clock.Timer
	rest, cancelAfter       *workload.Sampler
	network                 *scenario.Network // nil where it has no effect
	adapters                *adapterChoice

	spareSessions list.Spares[session]
	spareFlights  list.Spares[flight]
	spareTickets  list.List[ticket]
	freshTickets  list.Spares[ticket]
}

func newClient(d *Driver, name string, config *scenario.Client) (*client, error) {
	c := &client{
		Client: config, driver: d, name: name, key: d.root.Name("clients").Name(name),
		quota: newQuota(config.MaxRequests, config.MaxSessions), rest: workload.Delays(config.Rest), network: config.Network,
	}
	if d.models != nil {
		c.model = d.models.of(d.scenario.ModelAskedBy(config))
	}
	if c.OneSession {
		c.quota.sessions = min(c.quota.sessions, max(c.Users, 1))
	}
	c.adapters = newAdapterChoice(d.scenario.Adapters, c.Adapter, c.key.Name("adapter"))
	if c.Cancel != nil {
		c.cancelAfter = workload.Delays(c.Cancel.After)
	}
	if c.network != nil && d.loop.IsWall() {
		c.network = nil
		c.warnNoEffect("network", "The network of %s has no effect: a real server is reached over the real one.")
	}
	c.timer.Init(d.loop, c.startDue)
	c.expiry.Init(d.loop, c.expire)
	c.slots.init(c)
	c.prefills.init(c)
	return c, c.connectFeed()
}

// String names the client in a message.
func (c *client) String() string {
	if c.name == "default" && len(c.driver.scenario.Clients) <= 1 {
		return "the client"
	}
	return "client " + c.name
}

// code narrows a notice's code to this client.
func (c *client) code(code string) string { return notice.About(code, c.name) }

// warnNoEffect warns about one of the client's options. The sentence has a %s for the client.
func (c *client) warnNoEffect(option, sentence string) {
	c.driver.notices.Warnf(notice.About(notice.NoEffect, "clients."+c.name+"."+option), sentence, c)
}

func (c *client) begin(p *pace) {
	now := c.driver.loop.Now()
	c.pace = p
	c.origin = now
	c.scheduleEnded = false
	c.blocked = false
	if p.timed {
		c.origin -= c.traceTime
	}
	if p.schedule != nil {
		c.arrival, c.user = p.schedule.Next()
	}
	c.slots.set(p.concurrency, p.ramp.From, clock.Time(cmp.Or(p.ramp.Concurrency, p.ramp.Over)))
	c.prefills.set(p.prefills, p.ramp.From, clock.Time(cmp.Or(p.ramp.Prefill, p.ramp.Over)))
	c.timer.Reset(now)
}

// leave ends the client's part in a stage. Its open sessions go on.
func (c *client) leave() {
	if c.pace.timed {
		c.traceTime = c.driver.loop.Now() - c.origin
		if c.next != nil {
			c.traceTime = min(c.traceTime, c.next.Start)
		}
	}
	c.pace, c.blocked = nil, false
}

func (c *client) stopTimers() {
	c.timer.Stop()
	c.expiry.Stop()
	c.slots.timer.Stop()
	c.prefills.timer.Stop()
}

func (c *client) mayStart() bool {
	return c.pace != nil && !c.exhausted && !c.scheduleEnded && !c.driver.finished &&
		!c.quota.spent() && !c.pace.stage.quota.spent() && !c.driver.quota.spent()
}

// wake makes the client use a slot that has come free. It does so from a timer,
// so that a target is never sent a call from inside one of its own callbacks.
func (c *client) wake() {
	if (c.blocked || c.queued.Len() > 0 || c.followsCompletion()) && !c.driver.finished {
		c.lastWake = c.driver.position()
		c.timer.Reset(c.driver.loop.Now())
	}
}

// startDue starts every session that is due and has a slot.
func (c *client) startDue() {
	now := c.driver.loop.Now()
	for c.queued.Len() > 0 && c.prefills.free() {
		c.queued.Front().send()
	}
	for c.peek(); c.mayStart(); c.peek() {
		due := c.due(now)
		switch {
		case due >= workload.Horizon:
			c.endSchedule()
		case due > now:
			c.blocked = false
			c.timer.Reset(due)
			return
		case c.deferBehindCompletions(due):
			return
		case !c.slots.free() || !c.prefills.free():
			c.blocked = true
			return
		case due < now && c.pace.arrival.WhenFull == "drop":
			c.dropUntil(now)
		case due < now && c.pace.arrival.WhenFull == "pause":
			c.origin += now - due
			c.skipped += now - due
		default:
			c.start(due)
		}
	}
	c.blocked = false
	c.driver.advance()
}

// due is when the next session should start. Overdue sessions are not generated ahead, so a backlog takes no memory.
func (c *client) due(now clock.Time) clock.Time {
	switch p := c.pace; {
	case p.schedule != nil:
		return c.origin + c.arrival
	case p.timed:
		return c.origin + min(c.next.Start, clock.Never)
	case len(c.Windows) > 0:
		return c.origin + workload.OpenAt(c.Windows, max(now, c.notBefore)-c.origin)
	}
	return max(now, c.notBefore)
}

func (c *client) endSchedule() {
	c.scheduleEnded = true
	if p := c.pace; p.timed || !p.finite && p.stage.Duration == 0 && c.driver.scenario.Duration == 0 {
		c.driver.notices.Warnf(c.code("beyond-horizon"), "The later sessions of %s were not sent, because they lie more than 50 years ahead.", c)
	}
}

// maxDropped bounds the arrivals that dropUntil drops one by one. Beyond it the schedule is shifted instead.
const maxDropped = 100_000

func (c *client) dropUntil(now clock.Time) {
	for range maxDropped {
		if !c.mayStart() || c.due(now) >= now {
			return
		}
		c.dropped++
		if c.pace.schedule != nil {
			c.arrival, c.user = c.pace.schedule.Next()
		} else {
			c.spareSessions.Put(c.next)
			c.next = nil
			c.peek()
		}
	}
	before := c.origin
	c.resume(now)
	c.skipped += c.origin - before
}

// unsentShare is the share of its scheduled arrivals that the client's own concurrency kept it from sending.
func (c *client) unsentShare() float64 {
	sent := 1 - float64(c.dropped)/float64(max(1, c.dropped+c.started))
	return 1 - sent*max(0, 1-float64(c.skipped)/float64(max(1, c.scheduleEnd)))
}

// resume moves the schedule on, so that a time in which it could not run is not made up for in a burst.
func (c *client) resume(now clock.Time) {
	if c.mayStart() && (c.next != nil || c.feed.source == nil) {
		c.origin += max(0, now-c.due(now))
	}
}

func (c *client) warnOfBacklog() {
	if !c.blocked || c.pace == nil || c.pace.closedLoop() {
		return
	}
	now := c.driver.loop.Now()
	c.skipped += max(0, now-c.due(now))
	c.scheduleEnd = now
	if c.pace.arrival.WhenFull != "queue" {
		return
	}
	c.driver.notices.Warnf(c.code("behind-schedule"), "The concurrency of %s held it %v behind its schedule when time ran out; "+
		"the sessions due in that time were never sent.", c, rounded(now-c.due(now)))
}

// start charges the next session to the limits, and opens it if it is this shard's.
func (c *client) start(due clock.Time) {
	d, p := c.driver, c.pace
	s := c.draw()
	if s == nil {
		return
	}
	requests := min(len(s.Nodes), d.quota.requests, p.stage.quota.requests, c.quota.requests)
	s.Nodes = s.Nodes[:requests]
	s.Start = due
	s.ordinal = d.planned
	s.AfterEnds = 0
	if c.lastWake.at == due {
		s.AfterEnds = c.lastWake.ends
	}
	d.planned += requests
	d.quota.take(requests)
	p.stage.quota.take(requests)
	c.quota.take(requests)
	c.moveSchedule(requests)

	mine := d.options.Shard.Count == 1 || p.shardOf(c.started) == d.options.Shard.Index
	c.started++
	c.scheduleEnd = d.loop.Now()
	if mine {
		s.begin(p)
	} else {
		c.spareSessions.Put(s)
	}
}

// shardOf divides sessions among shards in proportion to their concurrency slots. Otherwise a shard with one
// slot fewer would finish last, alone. If stages have durations, shards may disagree on a session's stage, and so
// on its concurrency. Sessions are then divided evenly.
func (p *pace) shardOf(session int) int {
	d, turn := p.client.driver, uint64(p.client.key)>>1+uint64(session)
	if p.concurrency > 0 && !slices.ContainsFunc(d.stages, func(st *stage) bool { return st.Duration > 0 }) {
		turn %= uint64(p.concurrency)
	}
	return int(turn % uint64(d.options.Shard.Count))
}

func (c *client) moveSchedule(requests int) {
	p := c.pace
	if p.schedule == nil {
		return
	}
	if requests > 1 && p.arrival.Counts == "requests" {
		for range requests - 1 {
			p.schedule.Next()
		}
	}
	c.arrival, c.user = p.schedule.Next()
}

// refund returns requests that were never sent to the quotas, so that others take their place. A sharded run
// makes no refunds: shards cannot see each other's failures, and would no longer agree on the sessions.
func (c *client) refund(st *stage, requests int) {
	d := c.driver
	if requests == 0 || d.options.Shard.Count > 1 {
		return
	}
	var stopped []*client
	if d.quota.spent() || st.quota.spent() || c.quota.spent() {
		for _, p := range d.stage.paces {
			if !p.client.mayStart() {
				stopped = append(stopped, p.client)
			}
		}
	}
	d.quota.requests += requests
	st.quota.requests += requests
	c.quota.requests += requests
	for _, other := range stopped {
		if other.mayStart() {
			other.resume(d.loop.Now())
			other.timer.Reset(d.loop.Now())
		}
	}
}
