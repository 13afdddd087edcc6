// Package policy lets a Go program decide how a simulated cluster admits,
// routes and scales, in place of the policies that a scenario can name.
//
// A policy sees only what a real gateway could: never how long a reply will
// turn out to be, and gauges and caches as stale as the scenario's router
// section makes them. It is called from one goroutine, and belongs to one run.
package policy

import "time"

// A Request is what the gateway knows of a request.
type Request struct {
	Now                   time.Duration // since the run began
	Client, Class, Tenant string
	Model                 string // empty unless the scenario's clients or pools name their own
	Session               uint64 // equal for the requests of one session
	Input                 int    // prompt tokens
	MaxOutput             int    // the cap that the request states
	Priority              int    // lower is more urgent
	Adapter               string // the LoRA adapter that it asks for, if any
}

// A Replica is the router's view of one replica.
type Replica struct {
	ID   int // as in result.Record.Replica; never given to another replica
	Pool string

	// InFlight counts the requests sent there that have not ended. It is always current.
	InFlight int

	// Waiting, Running and KVUse are as the replica last reported them.
	Waiting, Running int
	KVUse            float64 // share of the KV cache that requests hold, 0 to 1

	// Cached is how many leading tokens of the prompt the router believes to
	// be there. It is set for a Router only.
	Cached int
	// HasAdapter says that the request's LoRA adapter is in a GPU slot there. It is set for a Router only.
	HasAdapter bool
}

// A Fleet lists the replicas of one model that take traffic, in order of ID. It is valid
// only during the call that it is passed to.
type Fleet interface {
	Len() int
	At(i int) Replica
}

// A Router chooses a replica for each request.
type Router interface {
	// Pick returns a position in the fleet, which is never empty.
	Pick(Request, Fleet) int
}

// An Admitter refuses requests at the gateway, before they are queued.
type Admitter interface {
	// Admit reports whether to let the request in. The fleet may be empty.
	Admit(Request, Fleet) bool
}

// A Pool is what a Scaler knows of a pool.
type Pool struct {
	Now      time.Duration
	Name     string
	Ready    Fleet
	Starting int // replicas ordered that do not take traffic yet
	Queued   int // this pool's share of the requests in the gateway's queue
}

// A Scaler sizes each pool that has a scaling section. That section's bounds,
// interval, windows and start-up time still apply.
type Scaler interface {
	// Want returns how many replicas the pool should have, starting ones included.
	Want(Pool) int
}
