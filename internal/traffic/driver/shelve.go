package driver

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/result"
)

// A ticket stands for a shelved call, its flight and its session, which is a generated one of a single
// request. It holds little more than the session's index, from which the generator draws it again.
type ticket struct {
	link   list.Link[ticket] // in its client's shelved, or among the spare ones
	holder call.Holder       // nil once the request has been abandoned
	pace   *pace
	group  *group

	index, number int
	user, replica int32
	due, sent     clock.Time
	// These are its waits so far.
	gateway, frontEnd, step clock.Time
}

// Shelve implements call.Shelver. A request that a timer may end is not shelved, and so neither is
// that of a client with a timeout, which itself bounds the queue.
func (r *flight) Shelve(_ *call.Call, holder call.Holder) call.Ticket {
	c, s, record := r.client, r.session, &r.call.Record
	wait := result.Wait{Gateway: record.Wait.Gateway, FrontEnd: record.Wait.FrontEnd, Step: record.Wait.Step}
	switch {
	case s == nil || len(s.Nodes) > 1 || s.Start != r.due || c.feed.source != nil || !c.feed.generator.Repeatable():
		return nil
	case c.Timeout > 0 || r.timer.Armed() || r.prefills || r.stoppedAs != result.OK:
		return nil
	case record.Wait != wait || record.Retries > 0 || record.Scheduled != result.Unknown:
		return nil
	}
	t := c.newTicket()
	t.holder = holder
	t.pace, t.group = s.pace, r.group
	t.index, t.number = s.Index, r.number
	t.user = int32(s.User)
	t.replica = int32(record.Replica)
	t.due, t.sent = r.due, r.sent
	t.gateway, t.frontEnd = wait.Gateway, wait.FrontEnd
	t.step = wait.Step
	c.shelved.PushBack(&t.link)

	r.leave()
	c.spareFlights.Put(r)
	c.spareSessions.Put(s)
	return t
}

// newTicket keeps the spare tickets in a list, which unlike a slice takes no memory of its own.
func (c *client) newTicket() *ticket {
	t := c.spareTickets.Back()
	if t != nil {
		c.spareTickets.Remove(&t.link)
		return t
	}
	t = c.freshTickets.Get()
	t.link.Item = t
	return t
}

// Redeem implements call.Ticket.
func (t *ticket) Redeem() *call.Call {
	c, r := t.pace.client, t.rebuild()
	if t.holder == nil {
		r.leave()
		r.session = nil
		return &r.call
	}
	c.shelved.Remove(&t.link)
	c.spareTickets.PushBack(&t.link)
	return &r.call
}

// rebuild returns the flight as it was shelved, but at the end of its client's list.
func (t *ticket) rebuild() *flight {
	c := t.pace.client
	s := c.newSession()
	_ = c.feed.generator.Draw(&s.Session, t.index, int(t.user)) // It succeeded the first time.
	s.Nodes, s.Start = s.Nodes[:1], t.due
	s.reset(t.pace)
	s.link()

	r := c.newFlight(s, 0, t.due)
	r.enter(flying, &c.flying)
	r.group, r.number = t.group, t.number
	r.sent, r.prefills = t.sent, false
	r.call = call.Call{}
	record := &r.call.Record
	r.identify(record)
	r.compose()
	record.Replica = int(t.replica)
	record.Wait = result.Wait{Gateway: t.gateway, FrontEnd: t.frontEnd, Step: t.step}
	return r
}

// abandon is flight.abandon for a shelved request.
func (t *ticket) abandon() {
	c := t.pace.client
	if !c.driver.finished {
		t.holder.Unshelve()
		c.flying.Back().abandon()
		return
	}
	// The target keeps its ticket and never sees this flight, so one flight can serve for them all.
	r := t.rebuild()
	s := r.session
	c.shelved.Remove(&t.link)
	t.holder = nil
	r.abandon()
	c.spareFlights.Put(r)
	if !s.resting.Armed() {
		s.lent = false
		c.spareSessions.Put(s)
	}
}

// abandonFlying abandons the requests in flight, shelved or not, in the order in which they were sent.
func (c *client) abandonFlying() {
	type sent struct {
		number  int
		request interface{ abandon() }
	}
	all := make([]sent, 0, c.flying.Len()+c.shelved.Len())
	for r := c.flying.Front(); r != nil; r = r.link.Next() {
		all = append(all, sent{r.number, r})
	}
	for t := c.shelved.Front(); t != nil; t = t.link.Next() {
		all = append(all, sent{t.number, t})
	}
	slices.SortFunc(all, func(a, b sent) int { return cmp.Compare(a.number, b.number) })
	for _, s := range all {
		s.request.abandon()
	}
}
