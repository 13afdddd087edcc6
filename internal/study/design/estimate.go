package design

import (
	"cmp"
	"math"
	"sort"
	"time"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/latency"
)

// An Estimate is what one replica carries if requests arrive evenly, all have the mean lengths, are
// spread evenly over its ranks, and never miss the cache. A real replica carries less.
type Estimate struct {
	// RequestsPerS is 0 if even a lone request is too slow, or does not fit.
	RequestsPerS float64
	// Batch counts the requests that each data-parallel rank is then decoding.
	Batch int
	// TPOT is then the mean time of an output token.
	TPOT time.Duration
}

// An estimator prices the typical batches of one replica under one demand.
type estimator struct {
	*Demand
	replica     *latency.Replica
	draftTokens int
	// uneven gives up the even spread of prompts over data-parallel ranks. The estimate is then closer, but no longer a bound.
	uneven bool
}

func (c *Candidate) estimator(d *Demand) estimator {
	return estimator{Demand: d, replica: c.Replica, draftTokens: c.Replica.Machine.Drafts}
}

// EstimateAt is what the candidate carries if an output token may take tpot. A tpot of 0 sets no bound.
func (c *Candidate) EstimateAt(d *Demand, tpot time.Duration) Estimate {
	return c.estimator(d).estimate(c.Role, tpot, c.Replica.Machine.MaxSeqs)
}

// FastestTPOT is the shortest time for an output token at which any of the candidates carries something, or 0 if none does.
func FastestTPOT(candidates []*Candidate, d *Demand) (fastest time.Duration) {
	for _, c := range candidates {
		if c.Role == poolrole.Prefill || c.RequestsPerS == 0 {
			continue
		}
		e := c.estimator(d)
		if tpot := time.Duration(e.loneStepS()/e.tokensPerStep()*float64(time.Second)) + 1; fastest == 0 || tpot < fastest {
			fastest = tpot
		}
	}
	return fastest
}

// PrefillStepS is how long a rank takes to compute one prompt.
func (c *Candidate) PrefillStepS(d *Demand) float64 {
	return c.estimator(d).prefillTokenS() * d.Computed()
}

// LikelyAt is a closer guess than EstimateAt, but no bound. Ranks get their prompts at different
// times, so that each prompt holds them all up, and a session's history is not always in the cache.
func (c *Candidate) LikelyAt(d *Demand, tpot time.Duration) Estimate {
	m := c.Replica.Machine
	estimate := func(d *Demand) Estimate {
		e := c.estimator(d)
		e.uneven = m.DP > 1 && !c.BalanceRanks
		return e.estimate(c.Role, tpot, m.MaxSeqs)
	}
	if d.Turns == 1 || c.Role == poolrole.Decode {
		return estimate(d)
	}
	if c.Role == poolrole.Prefill {
		d = d.withoutReplies()
	}
	lost := 0.0
	if !c.followsRanks {
		lost = 1 - 1/float64(m.DP)
	}
	if !c.FollowsCache {
		const usualLoss = 0.9
		lost = max(lost, usualLoss)
	}
	kept, evicted := estimate(d.forgetting(lost)), estimate(d.forgetting(1))
	// Each session's history must stay in the cache from one of its requests to the next.
	gapS := d.Output*cmp.Or(kept.TPOT, d.DecodeStep()).Seconds() + max(0, d.ThinkS())
	room := float64(c.Replica.KVBlocks*c.Replica.BlockSize) / (gapS * max(1, d.Context-d.SharedContext))
	if !c.tiered && room < kept.RequestsPerS {
		kept.RequestsPerS = max(room, evicted.RequestsPerS)
	}
	return kept
}

func (e estimator) estimate(role string, tpot time.Duration, maxSeqs int) Estimate {
	if float64(e.replica.MaxModelLen) < e.Input+e.Output {
		return Estimate{}
	}
	prefillTokenS := e.prefillTokenS()
	ranks := float64(e.replica.Machine.DP)
	if role == poolrole.Prefill {
		return Estimate{RequestsPerS: ranks / (prefillTokenS * e.Computed())}
	}
	tokenS := func(batch int) float64 {
		stepS := e.decodeStepS(batch, 0)
		// Each step must compute the prompts of as many requests as it finishes.
		promptTokens := float64(batch) * e.tokensPerStep() / e.Output * e.Computed()
		chunk := min(e.Computed(), e.budget())
		switch {
		case role != poolrole.Both:
		case e.uneven && promptTokens < chunk:
			withPrompt := 1 - math.Exp(-ranks*promptTokens/chunk)
			stepS += withPrompt * (e.decodeStepS(batch, chunk) - stepS)
		case promptTokens <= e.budget():
			stepS = min(stepS+promptTokens*prefillTokenS, e.decodeStepS(batch, promptTokens))
		default:
			stepS += promptTokens * prefillTokenS
		}
		return stepS / e.tokensPerStep()
	}
	fitting := int(e.rankKVTokens() / (max(1, e.Context-e.SharedContext) + float64(e.replica.StateBlocks*e.replica.BlockSize)))
	largest := max(1, min(maxSeqs, fitting))
	if e.Output < 2 {
		tpot = 0 // A reply of one token has no time between tokens.
	}
	batch := sort.Search(largest, func(i int) bool { return tpot > 0 && tokenS(i+1) > tpot.Seconds() })
	if batch == 0 {
		// A replica that is often idle has no prompts in most of its steps.
		loneS := e.loneStepS() / e.tokensPerStep()
		if loneS > tpot.Seconds() {
			return Estimate{}
		}
		// Its requests then overlap only part of the time.
		share := (tpot.Seconds() - loneS) / (tokenS(1) - loneS)
		return Estimate{RequestsPerS: max(1/ranks, share) * ranks / (tpot.Seconds() * e.Output), Batch: 1, TPOT: tpot}
	}
	seconds := tokenS(batch)
	return Estimate{RequestsPerS: ranks * float64(batch) / (seconds * e.Output), Batch: batch, TPOT: time.Duration(seconds * float64(time.Second))}
}

// budget is the most prompt tokens that one rank computes in a step.
func (e estimator) budget() float64 {
	return float64(e.replica.Machine.TokenBudget * e.replica.Machine.PP)
}

func (e estimator) rankKVTokens() float64 {
	return float64(e.replica.KVBlocks*e.replica.BlockSize) / float64(e.replica.Machine.DP)
}

// tokensPerStep is what a step gives a request, with the drafts that are accepted.
func (e estimator) tokensPerStep() float64 { return 1 + float64(e.draftTokens)*e.replica.Acceptance }

// prefillTokenS is the time that a rank spends on a prompt token, in the best of its batches that hold only prompts.
func (e estimator) prefillTokenS() float64 {
	best := math.Inf(1)
	for _, share := range []float64{1, 0.5, 0.25} {
		tokens := math.Ceil(share * e.budget())
		var batch latency.Batch
		e.addPrompts(&batch, tokens)
		best = min(best, e.stepS(&batch)/tokens)
	}
	return best
}

// decodeStepS is the time of a step in which every rank decodes so many requests, and computes so many prompt tokens.
func (e estimator) decodeStepS(requests int, promptTokens float64) float64 {
	batch := e.decodes(requests)
	draftingS := 0.0
	if e.draftTokens > 0 && e.replica.DraftCost > 0 {
		draftingS = float64(e.draftTokens) * e.replica.DraftCost * e.stepS(&batch)
	}
	batch.Drafts = requests * e.draftTokens
	if promptTokens >= 1 {
		e.addPrompts(&batch, promptTokens)
	}
	return e.stepS(&batch) + draftingS
}

// loneStepS is the time of a step in which the whole replica has one request.
func (e estimator) loneStepS() float64 {
	batch := e.decodes(1)
	batch.Drafts = e.draftTokens
	return e.jointStepS(&batch, 1)
}

func (e estimator) decodes(requests int) latency.Batch {
	n := float64(requests)
	return latency.Batch{Decodes: requests, DecodeContext: int(n * e.Context), DecodeWindowed: int(n * min(e.Context, float64(e.replica.Window)))}
}

// addPrompts adds so many tokens of typical prompts.
func (e estimator) addPrompts(b *latency.Batch, tokens float64) {
	attended := e.PrefillPairs / e.Computed()
	prompts, chunk := math.Ceil(tokens/e.Computed()), min(tokens, e.Computed())
	b.Prefills = int(prompts)
	b.PrefillTokens = int(tokens)
	b.PrefillContext = int(prompts * min(e.Input, attended+chunk/2))
	b.PrefillPairs = int(tokens * attended)
	b.PrefillWindowedPairs = int(tokens * min(attended, float64(e.replica.Window)))
	b.LongestChunk = int(chunk)
	b.MostPairs = int(chunk * attended)
}

// stepS is the time of a step in which every rank has this batch.
func (e estimator) stepS(rank *latency.Batch) float64 {
	return e.jointStepS(rank, e.replica.Machine.DP)
}

// jointStepS is the time of a step in which so many ranks have this batch, and the others none.
func (e estimator) jointStepS(rank *latency.Batch, ranks int) float64 {
	var joint latency.Batch
	for range ranks {
		joint.Join(rank)
	}
	return e.replica.Step.Cost(&joint).Seconds()
}
