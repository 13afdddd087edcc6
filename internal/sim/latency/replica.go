// Package latency turns a model, a GPU and a parallel layout into what an
// engine needs to know: how long a step takes, and how much KV cache there is.
package latency

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
)

// A Batch is the work of one engine step, as sums, so that an engine can keep
// it up to date in constant time however many requests are decoding.
type Batch struct {
	Decodes       int // requests that compute one new token
	DecodeContext int // the tokens that they attend to, summed
	// DecodeWindowed is DecodeContext with each request capped at Replica.Window.
	// It is not kept for a model without a window.
	DecodeWindowed int

	Prefills       int // requests that compute a chunk of their prompt
	PrefillTokens  int
	PrefillContext int // each chunk's end position, summed
	// PrefillPairs counts the pairs of a new token and a token that it attends to.
	// PrefillWindowedPairs counts those within Replica.Window.
	PrefillPairs, PrefillWindowedPairs int
	// LongestChunk and MostPairs are the largest of any one chunk, which
	// data and pipeline parallelism cannot divide.
	LongestChunk, MostPairs int

	// Drafts are the speculative tokens checked in this step, beyond one a decode.
	Drafts int
	// BusiestDecodes is the most decodes on any one data-parallel rank. If it is 0, they are spread evenly.
	BusiestDecodes int
	// Adapters is what its LoRA adapters add. Only the model from Replica.WithAdapters charges it.
	Adapters AdapterCost
}

// Join adds the batch of one data-parallel rank to the step that all the ranks take together.
// A rank cannot share its prompts with the others, so they count as one chunk.
func (b *Batch) Join(rank *Batch) {
	b.Decodes += rank.Decodes
	b.DecodeContext += rank.DecodeContext
	b.DecodeWindowed += rank.DecodeWindowed
	b.Drafts += rank.Drafts
	b.Prefills += rank.Prefills
	b.PrefillTokens += rank.PrefillTokens
	b.PrefillContext += rank.PrefillContext
	b.PrefillPairs += rank.PrefillPairs
	b.PrefillWindowedPairs += rank.PrefillWindowedPairs
	b.BusiestDecodes = max(b.BusiestDecodes, rank.Decodes)
	b.LongestChunk = max(b.LongestChunk, rank.PrefillTokens)
	b.MostPairs = max(b.MostPairs, rank.PrefillPairs)
	b.Adapters = AdapterCost{max(b.Adapters.Share, rank.Adapters.Share), max(b.Adapters.Time, rank.Adapters.Time)}
}

// AddPrefill adds a chunk of tokens that follows computed earlier ones.
func (b *Batch) AddPrefill(computed, tokens, window int) {
	end := computed + tokens
	b.Prefills++
	b.PrefillTokens += tokens
	b.PrefillContext += end
	added := pairs(end, end) - pairs(computed, end)
	b.PrefillPairs += added
	b.LongestChunk, b.MostPairs = max(b.LongestChunk, tokens), max(b.MostPairs, added)
	if window > 0 {
		b.PrefillWindowedPairs += pairs(end, window) - pairs(computed, window)
	}
}

// pairs counts the attention pairs of a text's first n tokens, when each sees at most window.
func pairs(n, window int) int {
	ramp := min(n, window)
	return ramp*(ramp+1)/2 + (n-ramp)*window
}

// A StepModel says how long a step takes. It is safe for concurrent use.
// More context never makes a step shorter: an engine relies on that to set its timers.
type StepModel interface {
	Cost(*Batch) clock.Time
}

// A Replica describes each replica of one pool, with every default settled.
type Replica struct {
	Step StepModel
	// FrontEnd delays each request before the engine sees it. FrontEndPerToken
	// adds to that for each prompt token, and is served one request at a time.
	FrontEnd, FrontEndPerToken clock.Time
	// ColdStart is how long a fresh server stalls at its first requests. A simulated one is
	// warm, so this is only for comparing it with a benchmark that counted them.
	// BurstStall is the same for a server that was warmed up, and adds to it.
	ColdStart, BurstStall clock.Time
	// DraftCost is the time to draft one speculative token, as a share of a plain decode step.
	DraftCost float64
	// Acceptance is the share of draft tokens that are accepted.
	Acceptance float64
	// Async says that a step is planned while the one before it runs.
	Async bool
	// Version is the vLLM release that a profile supplies in place of the scenario's. It is mostly empty.
	Version string

	MaxSeqs, MaxBatchedTokens, MaxModelLen int
	Serving
	// LoRA is nil if it has no slots for adapters.
	LoRA *LoRA

	BlockSize int // tokens
	KVBlocks  int // usable blocks
	// StateBlocks is what a running request holds besides the blocks of its tokens:
	// a Mamba state, or the KV of layers that keep only a window.
	StateBlocks int
	Hybrid      Hybrid
	// Window is how many tokens the model's windowed or sparse layers attend to, or 0.
	Window int
	// KVBytesPerToken and StateBytes size a transfer of KV, over all of a replica's GPUs.
	KVBytesPerToken, StateBytes int64

	GPU        string // empty if the scenario names neither a model nor a GPU
	GPUs       int
	USDPerHour float64 // for all its GPUs

	// Trust says how far its step times can be relied on.
	Trust   result.Trust
	Notices notice.List
	// Machine is nil if the scenario names no model.
	Machine *Machine

	// server is nil unless the profile was calibrated on this model and GPU. nearErrors are those to expect outside its range.
	server     *profile.Server
	nearErrors profile.Errors
	// profileHasCache says that the profile holds the size of its server's KV cache.
	profileHasCache bool
	// errors are those that Trust states, with their ranges.
	errors profile.Errors
	// powerTerms give its GPUs' draw. They are nil if its steps are not worked out from a model.
	powerTerms *profile.Terms
}
