package engine

import "github.com/loadline/loadline/internal/core/call"

// longQueue is how many requests must wait on a rank for the calls of further ones to be shelved.
const longQueue = 128

// A ShelvingOwner is an Owner that lets the engine shelve calls. See call.Shelver.
type ShelvingOwner interface {
	// Shelve gives the call up, with the owner's own state for it, or returns nil.
	Shelve(*call.Call, call.Holder) call.Ticket
	// Unshelved says that the request has its call again.
	Unshelved(*call.Call, *Request)
}

// shelve follows Add. The request keeps its place in the scheduler, which cannot tell the difference.
func (r *Request) shelve() {
	owner, shelves := r.engine.owner.(ShelvingOwner)
	if !shelves || r.PrefillOnly || r.NeedsPull() {
		return
	}
	r.ticket = owner.Shelve(r.call, r)
	if r.ticket != nil {
		r.call = nil
	}
}

// Unshelve gives the request its call back, if that is shelved. Whatever reads the call of a queued request calls it first.
func (r *Request) Unshelve() {
	if r.ticket != nil {
		r.redeem()
	}
}

func (r *Request) redeem() {
	r.call = r.ticket.Redeem()
	r.ticket = nil
	r.engine.owner.(ShelvingOwner).Unshelved(r.call, r)
}
