package design

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"
	"slices"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// A Space is the set of configurations to choose from, for one scenario with one pool and a model.
type Space struct {
	Template *scenario.Scenario
	Demand   *Demand
	Given    Given
	// PrefillGPUs may stand in the prefill pool, besides the template's own GPU.
	PrefillGPUs []GPU
	// MaxGPUs bounds a replica.
	MaxGPUs int
	// UpTo is the last technique that may be used.
	UpTo Technique
}

const (
	maxDraftTokens = 3
	maxBatch       = 4096 // It bounds the requests of one rank.
	gpusPerServer  = 8
	// widestOverNetwork bounds a replica whose GPUs are not all in one NVLink domain.
	widestOverNetwork = 64
)

// Candidates lists the configurations that can run. If none can, whyNone says why.
func (sp *Space) Candidates(ctx context.Context) (candidates []*Candidate, whyNone string, err error) {
	for _, config := range sp.configs() {
		if err := ctx.Err(); err != nil {
			return nil, "", err
		}
		variants, err := sp.tuned(config)
		if bad, ok := errors.AsType[*badinput.Error](err); ok { // The model does not fit, for example.
			whyNone = cmp.Or(whyNone, bad.Message)
			continue
		}
		if err != nil {
			return nil, "", err
		}
		candidates = append(candidates, variants...)
	}
	if len(candidates) > 0 {
		whyNone = ""
	}
	return candidates, whyNone, nil
}

// configs lists every combination of role, GPU, layout and draft length, before its limits are chosen.
func (sp *Space) configs() (configs []*Candidate) {
	pool := study.OnlyPool(sp.Template)
	shape, _ := latency.LoadModel(sp.Template) // A model that cannot be read gives its error when a replica is resolved.
	drafts := []int{0}
	if sp.speculates(&shape) {
		for tokens := range maxDraftTokens {
			drafts = append(drafts, tokens+1)
		}
	}
	simple := SimpleLayouts(sp.Template, pool)
	for _, layout := range sp.layouts(&shape, pool) {
		technique := WideLayouts
		if layout.TP == 0 || slices.Contains(simple, layout) {
			technique = Simple
		}
		for _, tokens := range drafts {
			if tokens > 0 {
				technique = Speculation
			}
			configs = append(configs,
				&Candidate{Config: Config{Role: Both, Layout: layout, DraftTokens: tokens}, Technique: technique},
				&Candidate{Config: Config{Role: Decode, Layout: layout, DraftTokens: tokens}, Technique: SeparatePools})
		}
	}
	for _, g := range append([]GPU{{}}, sp.PrefillGPUs...) {
		other := schema.Clone(pool)
		(&Config{GPU: g}).applyTo(other)
		if g.Name != "" && other.GPU == pool.GPU {
			continue
		}
		for _, layout := range sp.layouts(&shape, other) {
			configs = append(configs, &Candidate{Config: Config{Role: Prefill, GPU: g, Layout: layout}, Technique: SeparatePools})
		}
	}
	return slices.DeleteFunc(configs, func(c *Candidate) bool { return c.Technique > sp.UpTo })
}

// barelyFits reports whether the KV cache gets less of a GPU than the estimate of its memory may be off by. Such a replica might not start.
func barelyFits(c *Candidate) bool {
	const memoryError, gib = 0.05, 1 << 30
	m := c.Replica.Machine
	return m.Memory().KV() < memoryError*m.GPU.MemoryGiB*gib
}

func (sp *Space) speculates(shape *model.Shape) bool {
	return shape.MTPHeads > 0 && !sp.Given.Speculation && sp.UpTo >= Speculation
}

// SimpleLayouts lists the usual layouts in which the model fits: those of up to 8 GPUs, or of up to twice the fewest that hold it.
func SimpleLayouts(s *scenario.Scenario, pool *scenario.Pool) []latency.Layout {
	layouts, err := latency.Layouts(s, pool)
	if err != nil || len(layouts) == 0 {
		return nil
	}
	trial := schema.Clone(pool)
	for i, layout := range layouts { // Some experts cannot be sliced so finely, but can be dealt out whole.
		layout.ApplyTo(trial)
		if r, err := latency.Resolve(s, trial); err != nil || Runnable(r) == nil {
			continue
		}
		trial.ExpertParallel = true
		if r, err := latency.Resolve(s, trial); err == nil && Runnable(r) == nil {
			layouts[i].ExpertParallel = true
		}
	}
	widest := max(gpusPerServer, 2*layouts[0].GPUs())
	return slices.DeleteFunc(layouts, func(layout latency.Layout) bool { return layout.GPUs() > widest })
}

// layouts lists those worth trying on a pool's GPU. Some may not fit, or may not divide the model.
func (sp *Space) layouts(shape *model.Shape, pool *scenario.Pool) []latency.Layout {
	if sp.Given.Layout {
		return []latency.Layout{{}}
	}
	listed, _ := gpu.Find(cmp.Or(pool.GPUSpec.Like, pool.GPU))
	domain := cmp.Or(pool.GPUSpec.PerNode, listed.PerNode, gpusPerServer)
	experts := shape.Experts.Count
	layouts := SimpleLayouts(sp.Template, pool)
	add := func(layout latency.Layout) {
		if !slices.Contains(layouts, layout) {
			layouts = append(layouts, layout)
		}
	}
	for tp := 1; tp <= min(domain, 2*gpusPerServer); tp *= 2 {
		for pp := 1; pp <= 4; pp *= 2 {
			add(latency.Layout{TP: tp, PP: pp, DP: 1})
		}
		if tp > 1 && experts > 0 && experts%tp == 0 {
			add(latency.Layout{TP: tp, PP: 1, DP: 1, ExpertParallel: true})
		}
	}
	widestRank := 4
	if pool.Engine.Kind == scenario.TRTLLM { // It makes each GPU a data-parallel rank.
		widestRank = 1
	}
	for gpus := 2; gpus <= min(experts, max(domain, widestOverNetwork)); gpus++ {
		// The engines deal the experts out evenly, and whole servers are rented.
		if experts%gpus != 0 || gpus%gpusPerServer != 0 && gpusPerServer%gpus != 0 {
			continue
		}
		for tp := 1; tp <= widestRank && tp < gpus; tp *= 2 {
			add(latency.Layout{TP: tp, PP: 1, DP: gpus / tp, ExpertParallel: true})
		}
		if gpus <= gpusPerServer {
			add(latency.Layout{TP: 1, PP: 1, DP: gpus})
		}
	}
	slices.SortStableFunc(layouts, func(a, b latency.Layout) int { return a.GPUs() - b.GPUs() })
	if fitting := slices.DeleteFunc(slices.Clone(layouts), func(l latency.Layout) bool { return l.GPUs() > sp.MaxGPUs }); len(fitting) > 0 {
		return fitting
	}
	return layouts[:1]
}

// tuned returns a configuration once for each token budget and router that is worth trying, with limits that suit the demand.
func (sp *Space) tuned(base *Candidate) (variants []*Candidate, err error) {
	if err := sp.resolve(base); err != nil {
		return nil, err
	}
	if base.Replica.Machine.Drafts > 0 && !base.canLoadHead() && (base.DraftTokens > 0 || !sp.Given.Layout) {
		return nil, nil
	}
	for _, budget := range sp.budgets(base) {
		c := *base
		c.MaxTokens = budget
		err := sp.chooseLimits(&c)
		tightest := &c
		if err == nil && c.Role == Prefill && c.canLoadHead() && sp.speculates(&c.Replica.Machine.Model) {
			withHead := c // Its decode pool may speculate, and it must then load the head too.
			withHead.DraftTokens = maxDraftTokens
			err = sp.resolve(&withHead)
			tightest = &withHead
		}
		if badinput.Is(err) || err == nil && c.Technique > Simple && !sp.Given.Layout && barelyFits(tightest) { // A larger budget needs more memory.
			continue
		}
		if err != nil {
			return nil, err
		}
		variants = append(variants, sp.routed(c)...)
		if m := c.Replica.Machine; c.Role == Both && m.Engine == scenario.TRTLLM && m.DP > 1 && sp.UpTo >= WideLayouts {
			c.BalanceRanks = true
			c.Technique = max(c.Technique, WideLayouts)
			variants = append(variants, sp.routed(c)...)
		}
	}
	return variants, nil
}

// routed returns a configuration behind each router that is worth trying. A simple fleet keeps the scenario's.
func (sp *Space) routed(c Candidate) []*Candidate {
	policy, _ := sp.Template.Cluster.Router.Choice()
	c.FollowsCache = slices.Contains([]string{Weighted, "prefix", "balanced", "session"}, policy)
	c.tiered = len(sp.Template.Cluster.TierNames()) > 0
	c.followsRanks = sp.Template.Cluster.RankRouting == "prefix"
	plain := c
	if sp.Demand.SharesText() && sp.UpTo >= PrefixRouting {
		if !sp.Given.Router {
			c.Router, c.FollowsCache = Weighted, true
		}
		if c.FollowsCache && c.Replica.Machine.DP > 1 && !sp.Given.RankRouting {
			c.RoutesRanks, c.followsRanks = true, true
		}
		c.Technique = max(c.Technique, PrefixRouting)
	} else if !sp.Given.Router && c.Technique > Simple {
		c.Router = LeastLoaded
	}
	switch {
	case c.Config == plain.Config:
		return []*Candidate{&plain}
	case plain.Technique == Simple:
		return []*Candidate{&plain, &c}
	}
	return []*Candidate{&c}
}

// budgets lists the token budgets to try. 0 stands for the scenario's own, or the engine's default.
func (sp *Space) budgets(c *Candidate) []int {
	const small, medium, large, longPrompt = 512, 2048, 16384, 512
	usual := c.Replica.Machine.TokenBudget
	budgets := []int{0}
	if c.Role == Decode || study.OnlyPool(sp.Template).Engine.MaxBatchedTokens > 0 || sp.Demand.Input < longPrompt {
		return budgets
	}
	if usual < large {
		budgets = append(budgets, large)
	}
	// Shorter chunks of prefill hold the decodes up for less time, and leave more memory to the cache.
	if usual > medium {
		budgets = append(budgets, max(medium, usual/4))
	}
	if c.Role == Both && sp.Demand.TPOT > 0 {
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
		if c.Role == Prefill { // A request keeps its slot until its KV has been sent.
			batch = 2 * float64(cmp.Or(c.MaxTokens, m.TokenBudget)) / sp.Demand.Computed()
		}
		seqs := min(maxBatch, 1<<bits.Len(uint(max(fewest, swing*batch)-1)))
		if c.Role != Both || seqs > m.MaxSeqs {
			c.MaxSeqs = seqs
		}
	}
	tokensEach := 1 + m.Drafts
	if c.Role == Prefill && sp.speculates(&m.Model) {
		tokensEach += maxDraftTokens
	}
	if c.Role == Decode && given.MaxBatchedTokens == 0 {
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
	if c.Role != Prefill {
		chunks := d.Output / c.estimator(d).tokensPerStep() / float64(max(1, r.StreamInterval))
		secondsEach += chunks * r.StreamPerChunk.Seconds()
	}
	needed := int(math.Ceil(min(c.RequestsPerS, d.RequestsPerS) * secondsEach / maxBusy))
	if needed <= max(1, c.Replica.APIServers) {
		return 0
	}
	return min(needed, maxServers)
}

func (sp *Space) resolve(c *Candidate) (err error) {
	pool := schema.Clone(study.OnlyPool(sp.Template))
	c.applyTo(pool)
	c.Replica, err = latency.Resolve(sp.Template, pool)
	if err != nil {
		return err
	}
	return Runnable(c.Replica)
}
