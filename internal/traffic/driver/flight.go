package driver

import (
	"cmp"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
)

// A flight is the driver's state for one request, from the moment its parents have ended until it ends itself.
// It is the Watcher of its own call, and is on at most one of its client's lists.
type flight struct {
	call    call.Call
	client  *client
	session *session // nil once abandoned
	node    int
	group   *group

	number    int // how many requests the run had sent before it
	due, sent clock.Time
	timer     clock.Timer // until it is due, until the user hangs up, or until the reply has crossed the network
	prefills  bool        // it holds a prefill slot

	// Why and when the driver canceled it; OK if it has not.
	stoppedAs result.Status
	stoppedAt clock.Time

	list *list.List[flight]
	link list.Link[flight]
}

// bytesPerToken is the size of a token on a simulated network.
const bytesPerToken = 4

func (c *client) newFlight(s *session, node int, due clock.Time) *flight {
	r := c.spareFlights.Get()
	r.client, r.link.Item = c, r
	r.session = s
	r.node = node
	r.due = due
	r.stoppedAs = result.OK
	s.nodes[node].flight = r
	return r
}

// enter moves the request to the end of the client's list for a phase.
func (r *flight) enter(p phase, l *list.List[flight]) {
	r.leave()
	r.session.nodes[r.node].phase = p
	r.list = l
	l.PushBack(&r.link)
}

// leave takes the request off its list, if it is on one, and stops its timer.
func (r *flight) leave() {
	if r.list == nil {
		return
	}
	r.timer.Stop()
	if r.client.unexpired == r {
		r.client.unexpired = r.link.Next()
	}
	r.list.Remove(&r.link)
	r.list = nil
}

func (r *flight) wakeAt(t clock.Time) {
	waits := &r.client.driver.waits
	if !r.timer.Ready() {
		waits.Adopt(&r.timer, r.fire)
	}
	waits.Reset(&r.timer, t)
}

func (r *flight) phase() phase { return r.session.nodes[r.node].phase }

func (r *flight) fire() {
	switch d := r.client.driver; {
	case r.phase() == flying:
		r.stop(result.Canceled)
	case r.phase() == returning:
		r.finish()
	case r.due >= workload.Horizon:
		r.session.cutShort()
		d.advance()
	default:
		r.offer()
	}
}

// offer sends a request that is due, or queues it for a prefill slot.
func (r *flight) offer() {
	if c := r.client; c.queued.Len() == 0 && c.prefills.free() {
		r.send()
	} else {
		r.enter(queued, &c.queued)
	}
}

// prepare clears the call, and fills in its labels and indices.
func (r *flight) prepare() {
	s, limits := r.session, &r.client.driver.scenario.Limits
	r.group = s.group(s.Nodes[r.node].Model, s.pace.stage.Warmup || r.due < clock.Time(limits.Warmup) || s.ordinal+r.node < limits.WarmupRequests)
	r.call = call.Call{}
	r.identify(&r.call.Record)
}

func (r *flight) identify(record *result.Record) {
	record.Labels = r.group.labels
	record.Session = r.session.Index
	record.Node = r.node
	record.Adapter = r.session.Nodes[r.node].Adapter
	record.Due = r.due
	record.SessionStart = r.session.Start
	record.Replica = -1
	record.Sent = result.Unknown
	record.Scheduled = result.Unknown
	record.First = result.Unknown
	record.Answer, record.Done = result.Unknown, result.Unknown
}

func (r *flight) send() {
	c, d := r.client, r.client.driver
	r.enter(flying, &c.flying)
	r.prepare()
	r.sent = d.loop.Now()
	r.number = d.progress.Sent
	r.compose()
	// A simulated cluster takes a request at once, so one that waits only for headers holds no slot.
	r.prefills = c.prefills.capped() && (c.PrefillUntil != "headers" || d.loop.IsWall())
	if r.prefills {
		c.prefills.used++
		r.call.WantFirst, r.call.FirstAtHeaders = c.PrefillUntil != "end", c.PrefillUntil == "headers"
	}
	if c.Timeout > 0 && c.unexpired == nil {
		c.unexpired = r
		if !c.expiry.Armed() {
			c.expiry.Reset(r.sent + clock.Time(c.Timeout))
		}
	}
	if c.Cancel != nil && (c.Cancel.InWarmup || !r.group.labels.Warmup) {
		r.planCancel()
	}
	d.progress.Sent++
	d.progress.InFlight++
	d.target.Send(&r.call)
	if d.progress.InFlight > d.scenario.MaxInFlight {
		d.checkBacklog()
	}
}

func (r *flight) compose() {
	s, c, g := r.session, &r.call, r.group
	planned := &s.Nodes[r.node]
	c.Prompt = s.prompt(r.node)
	c.Reply = planned.Reply
	c.Reasoning = planned.Reasoning
	c.Extra = planned.Extra
	if planned.Adapter != "" {
		c.UseAdapter(planned.Adapter)
	}
	c.MaxOutput = planned.MaxOutput
	if c.MaxOutput == 0 {
		c.MaxOutput = int(planned.Reply.Len)
	}
	c.KeepReply = planned.KeepReply || s.nodes[r.node].inherits
	c.ReplyAwaited = planned.ReplyAwaited
	c.SessionKey = uint64(g.sessions.Index(uint64(s.Index)))
	c.User = s.User
	c.Priority = g.priority
	if r.client.Priority != nil {
		c.Priority = *r.client.Priority
	}
	c.Deadline = min(r.sent+cmp.Or(clock.Time(r.client.Deadline), g.ttft), clock.Never)
	c.Watcher, c.WantToken = r, r.client.driver.options.OnToken != nil
	if g.tally != nil {
		c.Gaps = g.tally
	}
	c.Record.Sent, c.Record.Input = r.sent, call.Tokens(c.Prompt)
}

func (r *flight) planCancel() {
	key := rng.Key(r.call.SessionKey).Index(uint64(r.node))
	if uniform := key.Uniform(); uniform < r.client.Cancel.Share {
		r.wakeAt(r.sent + r.client.cancelAfter.Time(key, 0))
	}
}

// expire times out the overdue requests. A client's requests share one timeout and
// are listed in order of sending, so a single timer serves them all.
func (c *client) expire() {
	now := c.driver.loop.Now()
	for r := c.unexpired; r != nil; r = c.unexpired {
		if deadline := r.sent + clock.Time(c.Timeout); deadline > now {
			c.expiry.Reset(deadline)
			return
		}
		c.unexpired = r.link.Next()
		r.stop(result.TimedOut)
	}
}

func (r *flight) stop(as result.Status) {
	if r.stoppedAs != result.OK {
		return
	}
	d := r.client.driver
	r.stoppedAs, r.stoppedAt = as, d.loop.Now()
	if r.phase() == returning {
		r.finish()
	} else {
		d.target.Cancel(&r.call)
	}
}

// First frees the request's prefill slot.
func (r *flight) First(*call.Call) {
	if r.prefills {
		r.prefills = false
		r.client.prefills.release()
	}
}

// Token is called only if the options have OnToken.
func (r *flight) Token(c *call.Call) {
	d := r.client.driver
	d.options.OnToken(c, d.loop.Now())
}

// Done takes the call back from the target.
func (r *flight) Done(c *call.Call) {
	if r.session == nil {
		return
	}
	r.First(c)
	if r.client.network != nil && r.stoppedAs == result.OK {
		r.crossNetwork()
	} else {
		r.finish()
	}
}

// crossNetwork adds the whole of the network's delay on the way back, so that
// the cluster sees the same traffic with a network as without one.
func (r *flight) crossNetwork() {
	n, record := r.client.network, &r.call.Record
	transfer := func(tokens int) clock.Time {
		if n.Bandwidth == 0 {
			return 0
		}
		return min(clock.Seconds(float64(tokens)*bytesPerToken/float64(n.Bandwidth)), workload.Horizon/4)
	}
	toFirst := clock.Time(n.RTT) + transfer(record.Input)
	for _, moment := range []*clock.Time{&record.First, &record.Answer} {
		if *moment != result.Unknown {
			*moment += toFirst
		}
	}
	record.Done += toFirst + transfer(record.Output)
	r.session.nodes[r.node].phase = returning
	r.wakeAt(max(record.Done, r.client.driver.loop.Now()))
}

func (r *flight) finish() {
	c, d, record := r.client, r.client.driver, &r.call.Record
	// A call that ended before the driver stopped it keeps its own outcome.
	if r.stoppedAs != result.OK && (record.Status == result.Canceled || record.Done > r.stoppedAt) {
		endAt(record, max(r.stoppedAt, record.Sent), r.stoppedAs, stopReasons[r.stoppedAs])
	}
	r.leave()
	d.progress.InFlight--
	r.session.end(r.node, &r.call, r.group)
	c.spareFlights.Put(r)
	if c.open == 0 {
		d.advance()
	}
}

// abandon ends a request as Unfinished without waiting for the target, which may never answer.
func (r *flight) abandon() {
	d, s := r.client.driver, r.session
	left := &d.abandoned
	*left = call.Call{Prompt: s.prompt(r.node), Reply: s.Nodes[r.node].Reply, Reasoning: s.Nodes[r.node].Reasoning}
	if d.loop.IsWall() { // another goroutine may be writing the call
		r.identify(&left.Record)
		left.Record.Sent, left.Record.Input = r.sent, call.Tokens(left.Prompt)
	} else {
		left.Record = r.call.Record
	}
	if r.stoppedAs == result.OK {
		endAt(&left.Record, d.loop.Now(), result.Unfinished, "still in flight when the run or its stage ended")
		// A simulation that has ended need not take its queues apart.
		if r.phase() == flying && (d.loop.IsWall() || !d.finished) {
			d.target.Cancel(&r.call)
		}
	} else {
		endAt(&left.Record, r.stoppedAt, r.stoppedAs, stopReasons[r.stoppedAs])
	}
	r.leave()
	r.First(nil)
	r.session = nil
	s.lent = true
	d.progress.InFlight--
	s.end(r.node, left, r.group)
}

var stopReasons = map[result.Status]string{
	result.TimedOut: "the client's timeout passed",
	result.Canceled: call.HungUp,
}

// endAt closes a record at a moment, after which the client saw nothing.
func endAt(record *result.Record, at clock.Time, status result.Status, reason string) {
	record.Done = at
	record.Status = status
	record.Reason = reason
	for _, moment := range []*clock.Time{&record.Scheduled, &record.First, &record.Answer} {
		if *moment > at {
			*moment = result.Unknown
		}
	}
}
