// Package sglang is the scheduler of SGLang 0.5.18, checked step for step against recordings of the real one.
//
// A step is a prefill batch or a decode batch, and prefill wins. Admission reserves KV for the output that
// requests declare, so running out of memory is rare. When it happens, requests are retracted to the back of the queue.
//
// Start with Schedule in scheduler.go, which is one turn of SGLang's event loop. prefill.go is its PrefillAdder,
// decode.go its update_running_batch, results.go its process_batch_result and radix.go its RadixCache.
package sglang

import (
	"math"

	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/scenario"
)

// These constants are SGLang's.
const (
	// maxReservedOutput is the most output tokens that are reserved for one request.
	maxReservedOutput = 4096
	// The share of declared output that is reserved starts at initialRatio, and falls to
	// minRatioFactor times that over ratioDecaySteps decode steps.
	initialRatio    = 0.7
	minRatioFactor  = 0.14
	ratioDecaySteps = 600
	// retractHeadroom is the number of decode steps that a retraction makes room for.
	retractHeadroom = 20
	// dpConservativeness scales schedule_conservativeness under data-parallel attention.
	dpConservativeness = 0.3
)

// A Kind holds SGLang's settings for one pool.
type Kind struct {
	caching, chunking, mixed, lpm bool
	maxPrefillTokens              int
	recvInterval                  int
	loadBalance                   string
	firstRatio, minRatio          float64

	// ignoresEOS reports whether a request is known to write all the tokens that it declares.
	ignoresEOS func(*engine.Request) bool

	spareRequests list.Spares[request]
	spareNodes    list.Spares[node]
}

// New returns SGLang for replicas with so many data-parallel ranks.
func New(settings *scenario.Engine, ranks int) *Kind {
	own := &settings.SGLang
	conservativeness := own.Conservativeness
	if ranks > 1 {
		conservativeness *= dpConservativeness
	}
	first := min(initialRatio*conservativeness, 1)
	return &Kind{
		caching:          settings.PrefixCaching,
		chunking:         settings.ChunkedPrefill,
		mixed:            own.MixedChunk && settings.ChunkedPrefill && settings.Speculative.Tokens == 0,
		lpm:              settings.Policy == "lpm" && settings.PrefixCaching,
		maxPrefillTokens: own.MaxPrefillTokens,
		recvInterval:     max(1, own.RecvInterval),
		loadBalance:      own.LoadBalance,
		firstRatio:       first,
		minRatio:         minRatioFactor * first,
		// A benchmark gets replies of a set length by sending that length as the cap, with ignore_eos.
		ignoresEOS: func(r *engine.Request) bool { return r.Limit == r.MaxOutput },
	}
}

// NewScheduler returns a scheduler with no requests and an empty cache.
func (k *Kind) NewScheduler(rank *engine.Rank) engine.Scheduler {
	s := &scheduler{Kind: k, rank: rank, page: rank.BlockSize, ratio: k.firstRatio, chunkSize: math.MaxInt32}
	s.free = rank.Blocks * s.page
	s.tree = newRadixTree(&k.spareNodes)
	s.current = new(batch)
	s.previous = new(batch)
	if k.chunking {
		s.chunkSize = max(rank.MaxBatchedTokens, s.page)
	}
	return s
}
