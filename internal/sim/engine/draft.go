package engine

import (
	"math"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/latency"
)

// A drafter decides how many of a step's draft tokens are accepted. The outcome is a function of the request and the
// number of its step, so it does not depend on the order in which requests are visited.
type drafter struct {
	// outcomes holds each number of accepted drafts in proportion to its chance.
	outcomes *[1 << outcomeBits]uint8
	script   func(draw uint64) uint8 // nil unless a replay has set it
	// mostTokens is what a step yields if all its drafts are accepted.
	mostTokens int32
}

const outcomeBits = 12

// newDrafter returns a drafter that accepts that share of all drafted tokens.
func newDrafter(tokens int, acceptance float64) drafter {
	if tokens == 0 {
		return drafter{}
	}
	d := drafter{outcomes: new([1 << outcomeBits]uint8), mostTokens: int32(1 + tokens)}
	chance, reached := chanceFor(acceptance, tokens), 1.0
	for range tokens {
		reached *= chance
		for i := range int(math.Round(reached * float64(len(d.outcomes)))) {
			d.outcomes[i]++
		}
	}
	return d
}

// chanceFor finds the chance of a draft being accepted, given that all before it were, at which that share of all drafts is.
func chanceFor(share float64, tokens int) float64 {
	if share == 1 {
		return 1
	}
	low, high := 0.0, 1.0
	for range 50 {
		chance := (low + high) / 2
		if accepted := chance * (1 - math.Pow(chance, float64(tokens))) / (1 - chance); accepted < share*float64(tokens) {
			low = chance
		} else {
			high = chance
		}
	}
	return low
}

// accepted counts the drafts that come before the first wrong one, at a position in a stream.
func (d *drafter) accepted(draw uint64) uint8 {
	if d.script != nil {
		return d.script(draw)
	}
	return d.outcomes[outcomeOf(draw)]
}

func outcomeOf(draw uint64) uint64 {
	z := draw * 0x9e3779b97f4a7c15
	z = (z ^ z>>32) * 0xbf58476d1ce4e5b9
	return z >> (64 - outcomeBits)
}

// SetSeed names the stream that decides which draft tokens are accepted.
func (e *Engine) SetSeed(key rng.Key) { e.seed = key }

func (e *Engine) firstDraw(r *Request) uint64 {
	if e.drafter.script != nil {
		return uint64(r.call.Record.Session) << 32
	}
	return uint64(e.seed.Index(uint64(r.Arrival)))
}

// Accept draws how many of the drafts that a step checked for the request are accepted.
func (r *Request) Accept(drafts int) int {
	if drafts == 0 {
		return 0
	}
	accepted := int(r.engine.drafter.accepted(r.draws))
	r.draws++
	return min(accepted, drafts)
}

// draftsCostExtra reports whether the step drafts, and the step model leaves the time of that out.
func (e *Engine) draftsCostExtra() bool { return e.batch.Drafts > 0 && e.replica.DraftCost > 0 }

// draftBatch is the step's decodes alone, without their drafts.
func (e *Engine) draftBatch() *latency.Batch {
	b := &e.batch
	e.scratch = latency.Batch{Decodes: b.Decodes, DecodeContext: b.DecodeContext, DecodeWindowed: b.DecodeWindowed, BusiestDecodes: b.BusiestDecodes}
	return &e.scratch
}

// draftTime is the time of the draft model's passes, one for each draft position, given that of a plain decode step.
func (e *Engine) draftTime(decodeStep clock.Time) clock.Time {
	return clock.Seconds(decodeStep.Seconds() * e.replica.DraftCost * float64(e.limits.Drafts))
}
