package driver

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
)

// A session is a workload.Session that has started. It holds one of its client's slots until all its nodes have ended.
type session struct {
	workload.Session
	client     *client
	pace       *pace
	ordinal    int  // how many requests the run had planned before its first
	relabelled bool // its source gave it labels

	nodes    []node
	text     []call.Segment // the prompts of the nodes that have or are a history
	children []int32        // of all nodes, one after another
	left     int            // nodes that have not ended

	failed  bool // some request did not succeed
	refused bool // and was rejected, or met an error
	cut     bool // time ran out before some were sent
	lent    bool // a target may still read its prompts, so its memory must not be reused
	resting clock.Timer

	// Most sessions are one request. Storing it inline spares the garbage collector several small objects.
	inline struct {
		node     [1]node
		planned  [1]workload.Node
		segments [2]call.Segment
	}
}

// A node is the state of one workload.Node while its session runs.
type node struct {
	phase    phase
	inherits bool         // another takes it as history
	parents  int32        // that have not ended
	children span         // its children, in the session's list of them
	flight   *flight      // from when its parents have ended until it does
	prompt   span         // in the session's text; empty until it is built
	reply    call.Segment // as it goes into a history
}

// A span is a range of indices.
type span struct{ from, to int32 }

type phase uint8

const (
	blocked   phase = iota // its parents have not all ended
	waiting                // it is not yet due
	queued                 // it is due, and has no prefill slot
	flying                 // the target has it
	returning              // its reply is crossing the network
	ended
)

func (c *client) newSession() *session {
	s := c.spareSessions.Get()
	if s.client == nil {
		s.client = c
		s.nodes = s.inline.node[:0]
		s.Nodes = s.inline.planned[:0]
		s.inline.planned[0].New = s.inline.segments[:0]
	}
	return s
}

// reset readies a session that has been drawn, and settles its labels.
func (s *session) reset(p *pace) {
	c, d := s.client, s.client.driver
	s.pace = p
	s.left = len(s.Nodes)
	s.text = s.text[:0]
	s.failed = false
	s.refused = false
	s.cut = false
	if c.adapters != nil {
		s.assignAdapters()
	}
	s.relabelled = s.Client != "" || s.Class != "" || s.Tenant != ""
	if s.relabelled {
		s.Client = cmp.Or(s.Client, c.name)
		s.Class = cmp.Or(s.Class, c.Class)
		s.Tenant = cmp.Or(s.Tenant, c.Tenant)
	} else {
		s.Client = c.name
		s.Class = c.Class
		s.Tenant = c.Tenant
	}
	if d.models != nil || c.feed.source != nil {
		s.assignModels()
	}
}

func (s *session) begin(p *pace) {
	c, d := s.client, s.client.driver
	s.reset(p)
	c.slots.used++
	c.open++
	d.open++
	d.openNodes += len(s.Nodes)
	if d.options.OnSession != nil {
		d.options.OnSession(&s.Session)
	}
	s.link()
	for i := range s.nodes {
		if n := &s.nodes[i]; n.parents == 0 && n.phase == blocked {
			s.release(i, s.Start)
		}
	}
	if !d.finished {
		d.checkBacklog()
	}
}

// link resets the state of every node, and counts its parents and children.
func (s *session) link() {
	s.nodes = slices.Grow(s.nodes[:0], len(s.Nodes))[:len(s.Nodes)]
	for i := range s.Nodes {
		planned, n := &s.Nodes[i], &s.nodes[i]
		n.phase = blocked
		n.inherits = false
		n.parents = int32(len(planned.After))
		n.children = span{}
		n.prompt = span{}
		for _, parent := range planned.After {
			s.nodes[parent].children.to++
		}
		if h := planned.History; h != workload.NoHistory {
			s.nodes[h].inherits = true
			s.nodes[h].reply = s.asHistory(s.Nodes[h].Reply, s.Nodes[h].Reasoning)
		}
	}
	if len(s.nodes) > 1 {
		s.listChildren()
	}
}

// listChildren fills in each node's children, which link has counted.
func (s *session) listChildren() {
	var links int32
	for i := range s.nodes {
		n := &s.nodes[i]
		n.children, links = span{links, links}, links+n.children.to
	}
	s.children = slices.Grow(s.children[:0], int(links))[:links]
	for i := range s.Nodes {
		for _, parent := range s.Nodes[i].After {
			own := &s.nodes[parent].children
			s.children[own.to] = int32(i)
			own.to++
		}
	}
}

func (s *session) childrenOf(i int) []int32 {
	return s.children[s.nodes[i].children.from:s.nodes[i].children.to]
}

// release schedules a node whose last parent ended at that time.
func (s *session) release(i int, at clock.Time) {
	planned, d := &s.Nodes[i], s.client.driver
	due := max(at+min(planned.Think, workload.Horizon), s.Start+min(planned.NotBefore, workload.Horizon))
	if due >= workload.Horizon {
		d.notices.Warnf(s.client.code("beyond-horizon"), "Some requests of %s were not sent, because they lie more than 50 years ahead.", s.client)
		due = workload.Horizon
	}
	r := s.client.newFlight(s, i, due)
	// A child goes through its timer even if it is due, since its parent's target is still on the stack.
	if now := d.loop.Now(); due > now || len(planned.After) > 0 {
		r.enter(waiting, &s.client.waiting)
		r.wakeAt(max(due, now))
	} else {
		r.offer()
	}
}

// prompt is the history's prompt and reply, and then the node's own text. A chain of turns
// grows one run of the session's text in place, so it is never copied.
func (s *session) prompt(i int) []call.Segment {
	planned, n := &s.Nodes[i], &s.nodes[i]
	if planned.History == workload.NoHistory && !n.inherits {
		return planned.New
	}
	if n.prompt.to == 0 {
		n.prompt.from = int32(len(s.text))
		if planned.History != workload.NoHistory {
			earlier, h := s.prompt(planned.History), &s.nodes[planned.History]
			n.prompt.from = h.prompt.from
			if int(h.prompt.to) != len(s.text) {
				n.prompt.from = int32(len(s.text))
				s.text = append(s.text, earlier...)
			}
			if h.reply.Len > 0 {
				s.text = append(s.text, h.reply)
			}
		}
		s.text = append(s.text, planned.New...)
		n.prompt.to = int32(len(s.text))
	}
	return s.text[n.prompt.from:n.prompt.to:n.prompt.to]
}

// asHistory returns a reply as it appears in later prompts.
func (s *session) asHistory(reply call.Segment, reasoning int) call.Segment {
	if reasoning > 0 && s.client.History == "answers" {
		// The answer alone is not a prefix of what the model wrote, so it is other text to a cache.
		reply.ID = uint64(rng.Key(reply.ID).Name("answer"))
		reply.Len = max(reply.Len-int32(reasoning), 0)
	}
	return reply
}

// end accounts for a node's call, and lets the session go on from it.
func (s *session) end(i int, c *call.Call, g *group) {
	n, status := &s.nodes[i], c.Record.Status
	if n.inherits {
		reply := c.Reply
		reply.Len = int32(min(int(reply.Len), c.Record.Output))
		n.reply = s.asHistory(reply, c.Record.Reasoning)
	}
	s.refused = s.refused || status == result.Rejected || status == result.Failed
	s.account(i, c, g)
	switch policy := s.client.OnFailure; {
	case s.left == 0:
	case status == result.OK || policy == "continue":
		s.releaseChildren(i)
	case policy == "end":
		s.skipUnsent(skipReason(status))
	default:
		s.skipDescendants(i, skipReason(status))
	}
	s.closeIfDone()
}

func (s *session) account(i int, c *call.Call, g *group) {
	d, record := s.client.driver, &c.Record
	s.nodes[i].phase, s.nodes[i].flight = ended, nil
	s.left--
	d.progress.Done++
	if record.Status != result.OK {
		s.failed = true
		d.progress.Failed++
	}
	// A session that was cut short while all went well has no outcome to report.
	if s.left == 0 && (!s.cut || s.failed) {
		record.EndsSession, record.SessionOK = true, !s.failed
	}
	if g.tally != nil {
		g.tally.Add(record)
	}
	if d.options.OnDone != nil {
		d.options.OnDone(c)
	}
}

func (s *session) releaseChildren(i int) {
	now := s.client.driver.loop.Now()
	for _, child := range s.childrenOf(i) {
		n := &s.nodes[child]
		n.parents--
		if n.parents == 0 && n.phase == blocked {
			s.release(int(child), now)
		}
	}
}

// skipReason says why the requests that follow one with this status are not sent.
func skipReason(status result.Status) string {
	if status == result.Canceled {
		return call.SkippedAfterCancel
	}
	return call.SkippedAfterFailure
}

func (s *session) skipDescendants(i int, reason string) {
	for _, child := range s.childrenOf(i) {
		if s.nodes[child].phase == blocked {
			s.skip(int(child), reason)
			s.skipDescendants(int(child), reason)
		}
	}
}

func (s *session) skipUnsent(reason string) {
	for i := range s.nodes {
		if s.withdraw(i) {
			s.skip(i, reason)
		}
	}
}

func (s *session) skip(i int, reason string) {
	now := s.client.driver.loop.Now()
	r := s.client.newFlight(s, i, now)
	r.prepare()
	record := &r.call.Record
	record.Done = now
	record.Status = result.Skipped
	record.Reason = reason
	s.account(i, &r.call, r.group)
	s.client.spareFlights.Put(r)
	s.client.refund(s.pace.stage, 1)
}

// withdraw takes back a node that has not been sent, and reports whether it was one.
func (s *session) withdraw(i int) bool {
	n := &s.nodes[i]
	if n.phase == waiting || n.phase == queued {
		n.flight.leave()
		s.client.spareFlights.Put(n.flight)
		n.phase, n.flight = blocked, nil
	}
	return n.phase == blocked
}

// cutShort drops the nodes that have not been sent. They leave no record, since time ran out before they were wanted.
func (s *session) cutShort() {
	before := s.left
	for i := range s.nodes {
		if s.withdraw(i) {
			s.nodes[i].phase = ended
			s.left--
		}
	}
	if s.left < before {
		s.cut = true
		s.client.driver.cutSessions++
		s.client.refund(s.pace.stage, before-s.left)
		s.closeIfDone()
	}
}

func (s *session) closeIfDone() {
	if s.left > 0 {
		return
	}
	c, d := s.client, s.client.driver
	c.open--
	d.open--
	d.openNodes -= len(s.Nodes)
	pause := s.pause()
	if pause == 0 {
		s.releaseSlot()
		return
	}
	if !s.resting.Ready() {
		d.waits.Adopt(&s.resting, s.releaseSlot)
	}
	d.waits.Reset(&s.resting, d.loop.Now()+pause)
}

// pause is how long the session's slot stays empty. A closed loop that is refused
// at once would otherwise spin, and in virtual time never leave that instant.
func (s *session) pause() clock.Time {
	c, now := s.client, s.client.driver.loop.Now()
	var backoff clock.Time
	if (s.refused || now == s.Start) && s.pace.closedLoop() {
		backoff = max(clock.Time(c.Backoff), 1)
	}
	if !c.slots.capped() {
		c.notBefore = max(c.notBefore, now+backoff)
		return 0
	}
	if c.Rest == nil {
		return backoff
	}
	return max(backoff, c.rest.Time(c.key.Name("rest"), uint64(s.Index)))
}

func (s *session) releaseSlot() {
	c := s.client
	if !s.lent {
		c.spareSessions.Put(s)
	}
	c.slots.release()
}

// cutAll sends no more requests of the open sessions.
func (d *Driver) cutAll() {
	for _, c := range d.clients {
		for _, l := range []*list.List[flight]{&c.waiting, &c.queued} {
			for l.Len() > 0 {
				l.Front().session.cutShort()
			}
		}
		for r := c.flying.Front(); r != nil; r = r.link.Next() {
			if !r.session.cut {
				r.session.cutShort()
			}
		}
	}
}

// abandonAll ends the open sessions, with what is in flight Unfinished.
func (d *Driver) abandonAll() {
	d.cutAll()
	for _, c := range d.clients {
		c.abandonFlying()
	}
}
