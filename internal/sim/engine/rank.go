package engine

import (
	"math/bits"

	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/latency"
)

// Limits are those of one rank.
type Limits struct {
	MaxSeqs, MaxBatchedTokens, MaxModelLen int
	// Blocks counts the usable KV blocks, of BlockSize tokens each.
	Blocks, BlockSize int
	// StateBlocks is what a running request holds besides the blocks of its tokens.
	StateBlocks int
	Hybrid      latency.Hybrid
	// Window is the argument for latency.Batch.AddPrefill.
	Window int
	// Drafts counts the speculative tokens of a decode.
	Drafts int
	// Overlap says that a step is scheduled before the results of the one before are read.
	Overlap bool
}

func limitsOf(replica *latency.Replica, drafts int) Limits {
	ranks := max(1, replica.Ranks)
	return Limits{
		MaxSeqs: replica.MaxSeqs / ranks, MaxBatchedTokens: replica.MaxBatchedTokens / ranks, MaxModelLen: replica.MaxModelLen,
		Blocks: replica.KVBlocks / ranks, BlockSize: replica.BlockSize, StateBlocks: replica.StateBlocks, Hybrid: replica.Hybrid,
		Window: replica.Window, Drafts: drafts, Overlap: replica.Async,
	}
}

// BlocksFor counts the blocks that a request holds once so many tokens have KV.
func (l *Limits) BlocksFor(tokens int) int {
	return l.FullBlocks(tokens+l.BlockSize-1) + l.StateBlocks
}

// FullBlocks counts the blocks that so many tokens fill.
func (l *Limits) FullBlocks(tokens int) int {
	size := uint32(l.BlockSize)
	if size&(size-1) == 0 { // Most sizes are powers of two, and a request would otherwise cost a dozen divisions.
		return tokens >> (bits.TrailingZeros32(size) & 31)
	}
	return int(uint32(tokens) / size)
}

// AddDecode adds to a batch one decode that attends to so many tokens and checks so many drafts.
func (l *Limits) AddDecode(b *latency.Batch, context, drafts int) {
	b.Decodes++
	b.DecodeContext += context
	b.DecodeWindowed += min(context, l.Window)
	b.Drafts += drafts
}

// A Rank is one scheduler's part of a replica. A replica has one rank, or one for each
// copy of the attention layers under data parallelism. A request never changes rank.
type Rank struct {
	*Limits
	engine    *Engine
	scheduler Scheduler
	turn      Turn // in the step under way

	waiting, running int
	fetching         int // requests that are loading from tiers, or have loaded and wait to run
	skippedBlocks    int // blocks taken in fast-forwarded steps that the scheduler has not been told of

	// Steady holds the requests that do nothing but decode.
	Steady SteadyDecodes
	// Adapters is nil if the replica serves none.
	Adapters *AdapterSlots

	stalls  stallClock
	loading list.List[load]
}

// Scheduler returns the rank's scheduler. A failure of the replica replaces it.
func (k *Rank) Scheduler() Scheduler { return k.scheduler }

// Waiting counts the rank's requests that are queued or loading KV.
func (k *Rank) Waiting() int { return k.waiting }

// Queued counts the waiting requests that are not loading KV.
func (k *Rank) Queued() int { return k.waiting - k.loading.Len() }

// Running counts the rank's requests that have been admitted, and not yet preempted, pinned or dropped.
func (k *Rank) Running() int { return k.running }

// Add gives the rank a request that has passed the API server.
func (k *Rank) Add(r *Request) {
	r.endWait()
	r.rank = k
	r.held = true
	if k.Adapters != nil {
		r.Adapter.adapter = k.Adapters.find(r.call)
	}
	r.setPhase(queued)
	r.beginWait()
	k.scheduler.Add(r)
	if k.waiting > longQueue {
		r.shelve()
	}
}
