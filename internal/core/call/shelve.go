package call

// A call in flight takes well over a kilobyte, in its sender and its target together, and an overloaded run
// has hundreds of thousands. So a target may shelve a call that waits far back in a queue: it gives the
// call up for a small ticket, and gets an equal one back when it needs it. Shelving changes no result.

// A Shelver is a Watcher whose calls may be shelved.
type Shelver interface {
	// Shelve takes back a call on which no work has been done, or returns nil if it could not make the call again.
	// Held is not kept.
	Shelve(*Call, Holder) Ticket
}

// A Ticket stands for a shelved call.
type Ticket interface {
	// Redeem returns the call as it was shelved, and ends the ticket.
	Redeem() *Call
}

// A Holder is the target's end of a shelved call.
type Holder interface {
	// Unshelve has the target redeem its ticket, so that the sender can cancel the call.
	Unshelve()
}
