package cluster

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/scenario"
)

// A handoff owns the links between prefill and decode replicas.
type handoff struct {
	loop   *clock.Loop
	cfg    *scenario.Transfer
	common *kv.Link
	used   linkUsage // of the links of replicas that are gone
	local  int       // prompts that a decode replica computed itself
}

func (h *handoff) init(loop *clock.Loop, cfg *scenario.Transfer) { h.loop, h.cfg = loop, cfg }

// wantsPrefill decides whether a prefill replica computes the prompt of f, which a decode replica has taken.
func (c *Cluster) wantsPrefill(f *routedRequest) bool {
	above := c.cfg.Router.Prefill.Above
	remote := len(f.service.prefill.members) > 0 && (above == 0 || f.call.Record.Input-c.view.cached(f.replica) > above)
	if !remote {
		c.handoff.local++
	}
	return remote
}

// beginHandoff submits a request whose prompt a prefill replica is to compute. SGLang
// starts on the decode replica, which reserves memory. The other engines start on the prefill replica.
func (c *Cluster) beginHandoff(f *routedRequest) {
	if to := f.replica; to.pool.cfg.Engine.Kind == scenario.SGLang {
		f.onEngine = to.engine.SubmitReserve(f.call, to)
	} else {
		f.onEngine = f.prefiller.engine.SubmitPrefill(f.call)
	}
}

// Reserved is called by the engine while it schedules, so the request's timer takes it on from there.
func (r *replica) Reserved(cl *call.Call) {
	cl.Held.(*routedRequest).expireAt(r.cluster.loop.Now())
}

// prefillReserved sends a request whose decode replica has memory for it to its prefill replica.
func (c *Cluster) prefillReserved(f *routedRequest) {
	f.reservation = f.onEngine.Reservation()
	from := f.prefiller
	if from.state == dead || from.state == gone {
		c.lose(f, from)
		c.retireDrained()
		return
	}
	f.onEngine = from.engine.SubmitPrefill(f.call)
	from.noteChange()
}

// Prefilled is called by the engine when a prompt's KV is ready. It stays pinned
// there until the decode replica has room for it, which is the back-pressure.
func (r *replica) Prefilled(cl *call.Call) {
	c, f := r.cluster, cl.Held.(*routedRequest)
	r.served.addPrompt(&cl.Record)
	if to := f.replica; to.state == dead || to.state == gone {
		f.onEngine.Abort()
		c.lose(f, to)
	} else {
		r.count(-1)
		f.prefiller, f.handedOn = nil, true
		if link := c.handoff.link(r, to); f.reservation.Holds() {
			f.onEngine = f.reservation.Fill(f.onEngine, link)
		} else {
			f.onEngine = to.engine.SubmitDecode(f.onEngine, link)
		}
		f.reservation = engine.Reservation{}
		to.noteChange()
	}
	c.retireDrained()
}

func (h *handoff) link(from, to *replica) *kv.Link {
	link := &h.common
	switch h.cfg.Link {
	case "prefill":
		link = &from.link
	case "decode":
		link = &to.link
	}
	if *link == nil {
		*link = h.newLink()
	}
	return *link
}

func (h *handoff) newLink() *kv.Link {
	if h.cfg.Link != "transfer" {
		return kv.NewLink(h.loop, clock.Time(h.cfg.Latency), float64(h.cfg.Bandwidth), h.cfg.Concurrency)
	}
	link := kv.NewLink(h.loop, clock.Time(h.cfg.Latency), float64(h.cfg.Bandwidth), 0)
	link.Uncontended()
	return link
}

// retire keeps the figures of r's link.
func (h *handoff) retire(r *replica) { h.used.add(r.link, h.loop.Now()-r.ordered) }

// A linkUsage holds the totals of several links.
type linkUsage struct {
	transfers, bytes int64
	busiest          float64 // the highest share of its life that one was busy
}

func (u *linkUsage) add(link *kv.Link, life clock.Time) {
	if link == nil {
		return
	}
	use := link.Use()
	u.transfers += use.Transfers
	u.bytes += use.Bytes
	u.busiest = max(u.busiest, over(use.Busy.Seconds(), life.Seconds()))
}
