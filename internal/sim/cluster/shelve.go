package cluster

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/sim/engine"
)

var _ engine.ShelvingOwner = (*replica)(nil)

// Shelve shelves a call of which the cluster needs to know nothing but its replica. It still counts as in flight.
func (r *replica) Shelve(cl *call.Call, holder call.Holder) call.Ticket {
	f := cl.Held.(*routedRequest)
	sender, shelves := cl.Watcher.(call.Shelver)
	if !shelves || f.prefiller != nil || f.handedOn || f.lostOn != nil || f.budget != nil || f.evictable {
		return nil
	}
	ticket := sender.Shelve(cl, holder)
	if ticket != nil {
		f.call, f.replica = nil, nil
		f.onEngine = nil
		r.cluster.spare.Put(f)
	}
	return ticket
}

// Unshelved makes again what Shelve gave up.
func (r *replica) Unshelved(cl *call.Call, onEngine *engine.Request) {
	f := r.cluster.hold(cl)
	f.service, f.stage = r.pool.service, placed
	f.replica, f.onEngine = r, onEngine
}
