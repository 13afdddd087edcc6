package design

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/study"
)

// maxBatch bounds the requests of one rank.
const maxBatch = 4096

// budgets lists the token budgets to try. 0 stands for the scenario's own, or the engine's default.
func (sp *Space) budgets(c *Candidate) []int {
	const small, medium, large, longPrompt = 512, 2048, 16384, 512
	usual := c.Replica.Machine.TokenBudget
	budgets := []int{0}
	if c.Role == poolrole.Decode || study.OnlyPool(sp.Template).Engine.MaxBatchedTokens > 0 || sp.Demand.Input < longPrompt {
		return budgets
	}
	if usual < large {
		budgets = append(budgets, large)
	}
	// Shorter chunks of prefill hold the decodes up for less time, and leave more memory to the cache.
	if usual > medium {
		budgets = append(budgets, max(medium, usual/4))
	}
	if c.Role == poolrole.Both && sp.Demand.TPOT > 0 {
		budgets = append(budgets, small)
	}
	return budgets
}

// chooseLimits sets the batch cap, and all else that follows from the demand, unless the user has set it.
func (sp *Space) chooseLimits(c *Candidate) error {
	given, m := &study.OnlyPool(sp.Template).Engine, c.Replica.Machine
	before := c.Config
	before.MaxTokens = 0
	if given.MaxSeqs == 0 {
		// The batch swings about its mean, so the cap leaves room above it.
		const swing, fewest = 1.5, 32
		batch := float64(c.estimator(sp.Demand).estimate(c.Role, sp.Demand.TPOT, maxBatch).Batch)
		if c.Role == poolrole.Prefill { // A request keeps its slot until its KV has been sent.
			batch = 2 * float64(cmp.Or(c.MaxTokens, m.TokenBudget)) / sp.Demand.Computed()
		}
		seqs := min(maxBatch, 1<<bits.Len(uint(max(fewest, swing*batch)-1)))
		if c.Role != poolrole.Both || seqs > m.MaxSeqs {
			c.MaxSeqs = seqs
		}
	}
	tokensEach := 1 + m.Drafts
	if c.Role == poolrole.Prefill && sp.speculates(&m.Model) {
		tokensEach += maxDraftTokens
	}
	if c.Role == poolrole.Decode && given.MaxBatchedTokens == 0 {
		const fewest = 2048 // A preempted request is computed again in chunks of this size.
		c.MaxTokens = max(fewest, cmp.Or(c.MaxSeqs, m.MaxSeqs)*tokensEach)
	}
	budget := cmp.Or(c.MaxTokens, m.TokenBudget)
	if given.MaxSeqs == 0 && (c.MaxSeqs > 0 || c.MaxTokens > 0) && cmp.Or(c.MaxSeqs, m.MaxSeqs)*tokensEach > budget {
		c.MaxSeqs = max(1, budget/tokensEach)
	}
	if c.Config != before {
		if err := sp.resolve(c); err != nil {
			return err
		}
	}
	c.Estimate = c.EstimateAt(sp.Demand, sp.Demand.TPOT)
	if given.APIServers == 0 {
		c.APIServers = apiServersFor(c, sp.Demand)
	}
	return nil
}

// apiServersFor is how many API servers keep tokenizing and streaming from limiting a replica, or 0 if its default number does.
func apiServersFor(c *Candidate, d *Demand) int {
	const maxBusy, maxServers = 0.4, 64
	r := c.Replica
	secondsEach := d.Input * r.FrontEndPerToken.Seconds()
	if c.Role != poolrole.Prefill {
		chunks := d.Output / c.estimator(d).tokensPerStep() / float64(max(1, r.StreamInterval))
		secondsEach += chunks * r.StreamPerChunk.Seconds()
	}
	needed := int(math.Ceil(min(c.RequestsPerS, d.RequestsPerS) * secondsEach / maxBusy))
	if needed <= max(1, c.Replica.APIServers) {
		return 0
	}
	return min(needed, maxServers)
}
