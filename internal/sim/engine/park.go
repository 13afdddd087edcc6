package engine

import "github.com/loadline/loadline/internal/core/call"

// longQueue is how many requests must wait on a rank for the calls of further ones to be parked.
const longQueue = 128

// A ParkingOwner is an Owner that lets the engine park calls. See call.Parker.
type ParkingOwner interface {
	// Park gives the call up, with the owner's own state for it, or returns nil.
	Park(*call.Call, call.Holder) call.Ticket
	// Unparked says that the request has its call again.
	Unparked(*call.Call, *Request)
}

// park follows Add. The request keeps its place in the scheduler, which cannot tell the difference.
func (r *Request) park() {
	owner, parks := r.engine.owner.(ParkingOwner)
	if !parks || r.PrefillOnly || r.NeedsPull() {
		return
	}
	r.ticket = owner.Park(r.call, r)
	if r.ticket != nil {
		r.call = nil
	}
}

// Unpark gives the request its call back, if that is parked. Whatever reads the call of a queued request calls it first.
func (r *Request) Unpark() {
	if r.ticket != nil {
		r.redeem()
	}
}

func (r *Request) redeem() {
	r.call, r.ticket = r.ticket.Redeem(), nil
	r.engine.owner.(ParkingOwner).Unparked(r.call, r)
}
