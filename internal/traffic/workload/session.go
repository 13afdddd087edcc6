// Package workload draws sessions lazily from a scenario's clients.
package workload

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
)

// A Source yields one client's sessions in order of Start.
type Source interface {
	// Next overwrites s with the next session, reusing the memory of its slices
	// if it likes, or returns io.EOF.
	Next(s *Session) error
}

// A Session is a graph of requests, drawn whole when it starts. A lone request
// is a session of one node.
type Session struct {
	Index int        // counts from 0 within the source
	User  int        // which of the client's users it belongs to
	Start clock.Time // 0 in a source that has no times of its own
	Nodes []Node     // parents come before their children

	// AfterEnds is set if it started at the instant when a slot came free: so many requests had ended by then.
	AfterEnds int

	// A trace may label its sessions itself. Empty labels take the client's.
	Client, Class, Tenant string
}

// NoHistory is the History of a node that begins a fresh context.
const NoHistory = -1

// A Node is one request of a session. It is due Think after the last of its
// parents ends (or after the session's start, if it has none), and no sooner
// than NotBefore after the session's start.
type Node struct {
	After     []int // the nodes that it waits for
	Think     clock.Time
	NotBefore clock.Time

	// History is the earlier node whose prompt and reply open this prompt, or
	// NoHistory. If that node has not ended, its planned reply is used.
	History int
	New     []call.Segment // the rest of the prompt

	Reply     call.Segment // the planned reply
	MaxOutput int          // the cap that the request states; 0 means Reply.Len
	Reasoning int          // tokens of the reply that are thinking
	Adapter   string       // the LoRA adapter that it asks for, if any
	KeepReply bool         // the reply's text is wanted even if no node takes it as history
	Extra     []byte       // see call.Call
	// ReplyAwaited is as in call.Call.
	ReplyAwaited bool
	// Model is the model that it asks for. A trace may name one, and the driver settles it.
	Model string
}
