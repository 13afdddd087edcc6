// Package call is the interface between whoever sends requests (the driver, or
// serve's handler) and whoever answers them (the simulated cluster, or the HTTP client).
package call

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

// A Target answers calls. Both methods run on the loop.
type Target interface {
	// Send starts a call. The target owns it until it calls the Watcher's Done,
	// which it does exactly once, and never from inside Send or Cancel.
	Send(*Call)
	// Cancel ends a call early, with status Canceled unless it has just ended otherwise.
	Cancel(*Call)
}

// A Watcher follows a call's progress, on the loop.
type Watcher interface {
	// First is called after the first token, if the call has WantFirst.
	First(*Call)
	// Token is called each time Record.Output rises, if the call has WantToken.
	Token(*Call)
	// Done hands the call back with its record complete. The target must not
	// touch the call again, since the sender reuses it.
	Done(*Call)
}

// Gaps takes the gaps between tokens of a group of calls. An engine step gives
// all its decoding calls the same gap, so it reports once a group, not once a token.
// Implementations are pointers: equal values mean the same group.
type Gaps interface {
	Gap(gap clock.Time, count int)
}

// RisingGaps is Gaps that can take a stretch of steps at once, which is faster.
type RisingGaps interface {
	// RisingGaps is Gap for each of some gaps, none of which is shorter than the one before.
	RisingGaps(gaps []clock.Time, count int)
}

// A Call is one request in flight.
type Call struct {
	Prompt []Segment // Record.Input tokens in all; read-only
	// Reply is the text that the model will write unless it is cut short. A real
	// server's own words come back in its Body, and their count in its Len.
	Reply Segment
	// MaxOutput is the cap that the request states. Policies may see it, but not Reply.Len.
	MaxOutput int
	// Reasoning is how many of the reply's tokens are thinking, which comes first.
	Reasoning int
	Priority  int        // lower goes first
	Deadline  clock.Time // when the first token is wanted by; clock.Never if no objective says
	// SessionKey is equal for the calls of one session, for affinity.
	SessionKey uint64
	// User is which of its client's users sent it, from 0.
	User int
	// Adapter is the key of the LoRA adapter that Record names, or 0 for the base model. UseAdapter sets both.
	Adapter uint64
	// KeepReply says that the reply's text is needed, as history or to be scored.
	KeepReply bool
	// ReplyAwaited promises that every other call that holds the reply is sent after this one has ended, so
	// a cache need not show its blocks as they fill. Leaving it false is always correct.
	ReplyAwaited bool
	// Extra holds fields that this request adds to the body sent to a real
	// server, as a JSON object. It is nil for most.
	Extra []byte

	// Record arrives with its identity, Due, Sent and Input filled in, and its other
	// times Unknown. The target fills in the rest, and corrects what it knows better.
	Record result.Record
	// WaitAtFirst is Record.Wait as it stood at the first token of a simulated call.
	WaitAtFirst result.Wait

	Watcher              Watcher
	WantFirst, WantToken bool
	Gaps                 Gaps // nil when not measured
	// FirstAtHeaders makes a real server's response headers trigger Watcher.First. The measured TTFT does not change.
	FirstAtHeaders bool

	// Held is the target's own state for this call.
	Held any
}

// A Tally counts the calls that share one set of labels.
type Tally interface {
	Gaps
	// Add counts a request that has ended. It does not keep the pointer.
	Add(*result.Record)
}
