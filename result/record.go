// Package result holds what a run produces: a Record for each request, and a
// Summary of them. Simulated and real runs share both.
package result

import "time"

// Unknown stands for a moment that never came, or that a real server does not reveal.
const Unknown time.Duration = -1

// Labels name the group in which a request is counted.
type Labels struct {
	Client string `json:"client"`
	Class  string `json:"class,omitempty"`
	Tenant string `json:"tenant,omitempty"`
	Stage  string `json:"stage,omitempty"`
	// Model is the model that it asks for. It is empty unless the scenario's clients or pools name their own.
	Model  string `json:"model,omitempty"`
	Warmup bool   `json:"warmup,omitempty"` // left out of every figure
}

// A Record holds the facts of one request, from which its metrics are derived.
// Moments are times since the run began.
type Record struct {
	Labels
	Session int // index among its client's sessions
	Node    int // index within its session
	// Adapter names the LoRA adapter that it asked for. It is empty for the base model.
	Adapter string

	Due       time.Duration // when the workload wanted it sent
	Sent      time.Duration
	Scheduled time.Duration // when an engine first worked on it
	First     time.Duration // first token, reasoning included
	Answer    time.Duration // first token after the reasoning, where that was observed
	Done      time.Duration // last token, or the moment of failure

	Input     int // prompt tokens
	Output    int // tokens received, reasoning included
	Reasoning int
	Cached    int // prompt tokens found in a cache when first scheduled

	Replica     int // the one that finished it, or -1
	Preemptions int
	Retries     int
	Wait        Wait

	Status Status
	Reason string // why, when Status is not OK
	// Refused says that a simulated engine rejected the request as one that it could never run. It is not stored.
	Refused bool

	// Observed is nil unless the request went to a real server.
	Observed *Observed

	// The record that a session ends with says so, and how the session went.
	EndsSession  bool
	SessionOK    bool // every request in it succeeded
	SessionStart time.Duration
}

// Wait splits the time in which a simulated request was not being computed by what held it up.
type Wait struct {
	Gateway   time.Duration // in the gateway's queue
	FrontEnd  time.Duration // HTTP handling and tokenizing
	Step      time.Duration // for the step under way to end
	Slot      time.Duration // the batch was at its cap of sequences
	Budget    time.Duration // the step's token budget was spent
	KV        time.Duration // no KV blocks were free
	Preempted time.Duration // from being preempted to being admitted again
	Transfer  time.Duration // KV on its way from a tier or a prefill replica
	Adapter   time.Duration // other LoRA adapters had every slot
}

// Status is how a request ended.
type Status uint8

// Every request ends in exactly one of these.
const (
	OK         Status = iota
	Rejected          // refused: by admission control, or because it can never fit
	TimedOut          // the client's timeout passed
	Canceled          // the client hung up on purpose
	Failed            // an error, or a replica died
	Skipped           // never sent, because a request that it depends on did not succeed
	Unfinished        // still in flight when the run ended
)

var statusNames = [...]string{"ok", "rejected", "timed_out", "canceled", "failed", "skipped", "unfinished"}

func (s Status) String() string { return statusNames[s] }
