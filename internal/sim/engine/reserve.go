package engine

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/sim/kv"
)

// This file is the hand-off in SGLang's order: the decode replica sets memory aside first, and the
// prompt is computed only then. So a full decode replica holds requests back, and pins no KV elsewhere.

// A Reserver is told when a decode replica has set memory aside for a call.
type Reserver interface {
	// Reserved comes from inside a step's scheduling, so it must not call any engine.
	Reserved(*call.Call)
}

// SubmitReserve queues a call whose prompt another replica is yet to compute. Once the reserver has been told, the owner calls Reservation.
func (e *Engine) SubmitReserve(c *call.Call, reserver Reserver) *Request {
	r := e.Submit(c)
	r.ensureLoad().reserver = reserver
	return r
}

// A Reservation is a slot and the blocks that a decode replica keeps for a call while another replica has that call.
// It ends with Fill or Release, or when the replica is killed. The zero value reserves nothing.
type Reservation struct{ request *Request }

// Reservation takes the call back from a request that has its memory, so that it can go to SubmitPrefill.
func (r *Request) Reservation() Reservation {
	r.call = nil
	return Reservation{r}
}

// Holds reports whether the memory is still set aside.
func (v Reservation) Holds() bool { return v.request != nil && v.request.phase == loading }

// Fill is SubmitDecode for a call that holds a reservation. Its KV starts to move at once.
func (v Reservation) Fill(prefilled *Request, link *kv.Link) *Request {
	r := v.request
	r.call = prefilled.call
	r.since = r.engine.loop.Now()
	r.load.reserver = nil
	r.takeOver(prefilled, link)
	link.Start(&r.load.transfer, r.load.bytes)
	return r
}

// Release gives the memory back, if it is still set aside.
func (v Reservation) Release() {
	if !v.Holds() {
		return
	}
	r, e := v.request, v.request.engine
	e.stopFastForward()
	r.rank.loading.Remove(&r.load.place)
	r.setPhase(queued)
	r.rank.scheduler.Abort(r)
	e.wakeAt(e.loop.Now())
}
