package cluster

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/sim/engine"
)

var _ engine.ParkingOwner = (*replica)(nil)

// Park parks a call of which the cluster needs to know nothing but its replica. It still counts as in flight.
func (r *replica) Park(cl *call.Call, holder call.Holder) call.Ticket {
	f := cl.Held.(*routedRequest)
	sender, parks := cl.Watcher.(call.Parker)
	if !parks || f.prefiller != nil || f.handedOn || f.lostOn != nil || f.budget != nil || f.evictable {
		return nil
	}
	ticket := sender.Park(cl, holder)
	if ticket != nil {
		f.call, f.replica = nil, nil
		f.onEngine = nil
		r.cluster.spare.Put(f)
	}
	return ticket
}

// Unparked makes again what Park gave up.
func (r *replica) Unparked(cl *call.Call, onEngine *engine.Request) {
	f := r.cluster.hold(cl)
	f.service, f.stage = r.pool.service, placed
	f.replica, f.onEngine = r, onEngine
}
