package engine

import (
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
)

// A Kind is one inference engine's way of scheduling, with the settings of one pool.
type Kind interface {
	// NewScheduler returns a scheduler with no requests and an empty cache.
	NewScheduler(*Rank) Scheduler
	// NewBalancer is called for a replica with several data-parallel ranks.
	NewBalancer([]*Rank) Balancer
}

// A Scheduler chooses the batches of one rank. It owns the rank's queue, its running
// requests and its KV cache, and reports what it decides through the methods of Request.
// It keeps no time: the engine calls Schedule when a step may start, and Update when that step ends.
type Scheduler interface {
	// Refusal says why a request of these lengths could never finish, or is empty.
	// maxOutput is the cap that it declares, which is at least output.
	Refusal(input, output, maxOutput int) string
	// Add queues a request. The scheduler holds it until it calls Drop.
	Add(*Request)
	// Abort says that nobody wants a request any more: its call was aborted, or it was pinned and its
	// KV has moved. Any load has been canceled. The scheduler calls Drop, at once or in a later step.
	Abort(*Request)
	// Loaded says that the KV which Fetch or Pull asked for has arrived.
	Loaded(*Request)

	// Schedule adds the work of the next step to an empty batch.
	Schedule(*latency.Batch) Turn
	// Update ends a step for which Schedule returned Run. The engine has already given the steady
	// decodes their tokens, except those in due. These have left the set, and the scheduler emits theirs.
	Update(due []Departure)

	// SteadySteps is asked while a step is under way. It is the number of further steps that will hold the steady
	// decodes and nothing else, with memory for all of them, unless one falls due or another method is called.
	// Update must have nothing to do in the step under way either. A scheduler may always answer 0.
	SteadySteps() int
	// QuietSteps is a number of those steps, from now on, in which the prefix cache surely stays as it is.
	QuietSteps() int
	// Skipped tells the scheduler how many of those steps the engine has started without
	// calling Schedule or Update, and how many blocks they took.
	Skipped(steps, blocks int)

	// FreeBlocks counts the blocks that no request holds, cached or not.
	FreeBlocks() int
	// CachedBlocks counts the leading blocks of a text that are in the prefix cache.
	CachedBlocks([]kv.Span) int
	// Listen tells the listener of every later change in the prefix cache.
	Listen(kv.Listener)
	// Shutdown tells the listener that the cache is lost, and returns every request that the
	// scheduler holds, the running ones first. The scheduler is not used again.
	Shutdown() []*Request
}

// A Turn is the outcome of one call of Schedule.
type Turn uint8

// Among several ranks, the greatest turn decides what the replica does.
const (
	Idle  Turn = iota // Nothing can run until an Add, an Abort or a Loaded.
	Again             // Nothing runs, but the state has changed. The scheduler is asked again at once.
	Run               // The batch runs.
)

// A Balancer dispatches requests to the data-parallel ranks of one replica.
type Balancer interface {
	// Dispatch runs before the ranks schedule a step, except in steps that the engine skips. It removes requests
	// from the queue and passes each to a rank's Add. It may leave some there while any rank has work.
	Dispatch(arrived *Queue)
}
