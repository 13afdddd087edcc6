package design

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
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

const maxDraftTokens = 3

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
				&Candidate{Config: Config{Role: poolrole.Both, Layout: layout, DraftTokens: tokens}, Technique: technique},
				&Candidate{Config: Config{Role: poolrole.Decode, Layout: layout, DraftTokens: tokens}, Technique: SeparatePools})
		}
	}
	for _, g := range append([]GPU{{}}, sp.PrefillGPUs...) {
		other := schema.Clone(pool)
		(&Config{GPU: g}).applyTo(other)
		if g.Name != "" && other.GPU == pool.GPU {
			continue
		}
		for _, layout := range sp.layouts(&shape, other) {
			configs = append(configs, &Candidate{Config: Config{Role: poolrole.Prefill, GPU: g, Layout: layout}, Technique: SeparatePools})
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
		if err == nil && c.Role == poolrole.Prefill && c.canLoadHead() && sp.speculates(&c.Replica.Machine.Model) {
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
		if m := c.Replica.Machine; c.Role == poolrole.Both && m.Engine == scenario.TRTLLM && m.DP > 1 && sp.UpTo >= WideLayouts {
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

func (sp *Space) resolve(c *Candidate) (err error) {
	pool := schema.Clone(study.OnlyPool(sp.Template))
	c.applyTo(pool)
	c.Replica, err = latency.Resolve(sp.Template, pool)
	if err != nil {
		return err
	}
	return Runnable(c.Replica)
}
