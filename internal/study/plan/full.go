package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
)

// A fullSearch finds the cheapest fleet among all the designs of one GPU and engine.
//
// It is a best-first search. Every configuration of a pool has a lower bound on its replicas, at first from
// its step times alone. The design that is expected to cost least has its pools sized, each by itself beside an
// ideal partner, which raises their bounds. If it is still the cheapest, its whole fleet is simulated. A design
// is dropped once its bounds cost as much as the best fleet so far.
//
// Its choices never depend on which simulations are cached, so any process that repeats it gets the same fleet.
type fullSearch struct {
	*gpuSearch
	demand *design.Demand
	// whole holds the configurations that serve whole requests.
	whole, prefill, decode []*poolSizing
	// whyNone is set if no configuration can run.
	whyNone string

	// excess is how many times its estimate a pool turned out to need, for the kinds of pool that have been sized.
	excess map[poolKind]float64
	// sizedKinds has the wider groups of which some pool has passed. Until then, a group's excess comes from its failures.
	sizedKinds map[poolKind]bool
	// spent is the effort of the distinct simulations so far, which seen names.
	spent effort
	seen  map[string]bool
	// closest is the failure that missed the objectives by the least.
	closest *study.Trial
}

// A poolSizing is what is known about the replicas that one configuration needs.
type poolSizing struct {
	*design.Candidate
	// estimated is the count, not rounded, that its step times suggest. unit is the cost of one replica.
	estimated, unit float64
	// atLeast is the lowest count that has not been ruled out. If sized is set, the pool has passed with it.
	atLeast int
	sized   bool
}

// A poolKind groups the configurations whose estimates err alike. With no layout, it is the wider group.
type poolKind struct {
	config       design.Config
	dataParallel bool
}

func (p *poolSizing) kinds() (narrow, wide poolKind) {
	wide = poolKind{design.Config{Role: p.Role, Router: p.Router, BalanceRanks: p.BalanceRanks, RoutesRanks: p.RoutesRanks}, p.Replica.Machine.DP > 1}
	narrow = wide
	narrow.config.Layout, narrow.config.GPU = p.Layout, p.GPU
	return narrow, wide
}

// An effort bounds a search by counts, so that its answer does not depend on the machine.
type effort struct {
	// requests may be simulated for sizing pools, and as many again for whole fleets.
	requests float64
	// runs are allowed even if they take more than that. A long one counts as the root of how many usual ones it is worth.
	runs float64
}

var (
	mainEffort = effort{requests: 140_000, runs: 30}
	// sessionEffort is for sessions of several turns. Their estimates are rougher, so more designs fail before the best is tried.
	sessionEffort = effort{requests: 140_000, runs: 80}
	// minorEffort is for the fleets that the answer is compared with.
	minorEffort = effort{requests: 40_000, runs: 8}
)

// boundSlack allows for the estimate's use of mean lengths, and for a seed that sends less.
const boundSlack = 0.85

func (gs *gpuSearch) newFullSearch(ctx context.Context) (*fullSearch, error) {
	if err := gs.begin(); err != nil {
		return nil, err
	}
	fs := &fullSearch{gpuSearch: gs, excess: map[poolKind]float64{}, sizedKinds: map[poolKind]bool{}, seen: map[string]bool{}}
	candidates, err := gs.designs(ctx)
	if err != nil {
		return nil, err
	}
	fs.demand, fs.whyNone = candidates.demand, candidates.whyNone
	// Otherwise a fleet may pass without serving the measured rate.
	bounded := gs.load.Knob == study.ByRate && gs.isSteady() && !mayShed(gs.template) && !gs.plan.target.OwnPolicies
	for _, c := range candidates.all {
		if c.RequestsPerS == 0 {
			continue
		}
		p := &poolSizing{Candidate: c, atLeast: 1}
		p.estimated = min(fs.demand.RequestsPerS/c.LikelyAt(fs.demand, fs.demand.TPOT).RequestsPerS, gpuLimit)
		p.unit = fs.cost(design.Fleet{{Candidate: c, Replicas: 1}}) - fs.cost(design.Fleet{{Candidate: c}})
		if bounded {
			p.atLeast = max(1, int(math.Ceil(min(boundSlack*fs.demand.RequestsPerS/c.RequestsPerS, gpuLimit))))
		}
		switch c.Role {
		case poolrole.Both:
			fs.whole = append(fs.whole, p)
		case poolrole.Prefill:
			fs.prefill = append(fs.prefill, p)
		case poolrole.Decode:
			fs.decode = append(fs.decode, p)
		}
	}
	return fs, nil
}

// cost orders fleets by price and, since a GPU may have none, by size. No fleet at all costs the most.
func (fs *fullSearch) cost(f design.Fleet) float64 {
	const perGPU = 1e-6
	if f == nil {
		return math.Inf(1)
	}
	return f.USDPerHour(fs.template) + perGPU*float64(f.GPUs())
}

// tie is less than any real difference between two costs.
const tie = 1e-7

// A poolPair is a design: one pool that serves whole requests and nil, or a prefill pool and a decode pool.
type poolPair [2]*poolSizing

func (d poolPair) pools() []*poolSizing {
	if d[1] == nil {
		return d[:1]
	}
	return d[:]
}

// smallest is the design's fleet at its lower bounds.
func (d poolPair) smallest() (f design.Fleet) {
	for _, p := range d.pools() {
		f = append(f, design.Pool{Candidate: p.Candidate, Replicas: p.atLeast})
	}
	return f
}

func (d poolPair) isSized() bool { return d[0].sized && (d[1] == nil || d[1].sized) }

// expected is the best guess at the replicas that a pool needs. It is not rounded until the pool is sized.
func (fs *fullSearch) expected(p *poolSizing) float64 {
	const usualExcess = 1.1
	if p.sized {
		return float64(p.atLeast)
	}
	narrow, wide := p.kinds()
	needed := p.estimated * cmp.Or(fs.excess[narrow], fs.excess[wide], usualExcess)
	// Among equal counts, the one with the most room to spare is the likeliest to pass.
	const spareWeight = 1e-3
	count := max(float64(p.atLeast), math.Ceil(needed))
	return count * (1 + spareWeight*needed/count)
}

// A goal says which fleets are sought.
type goal struct {
	// The last technique that a fleet uses must lie in this range.
	from, upTo design.Technique
	// evidence, if set, is the weakest trust level that a pool may have.
	evidence result.TrustLevel
	// below is the cost that a fleet must beat.
	below float64
	// check returns the run that a fleet fails, or nil.
	check func(context.Context, design.Fleet) (*study.Trial, error)
	effort
}

// mostPromising returns the design that is expected to cost least, of those that could beat the goal and that accept allows.
func (fs *fullSearch) mostPromising(g *goal, accept func(poolPair) bool) (best poolPair, expectedCost float64) {
	expectedCost = math.Inf(1)
	shared := fs.sharedCost()
	consider := func(d poolPair, expected float64) {
		if expected >= expectedCost {
			return
		}
		least, gpus := shared, 0
		for _, p := range d.pools() {
			if g.evidence != "" && latency.CompareLevels(p.Replica.Trust.Level, g.evidence) > 0 {
				return
			}
			least += p.unit * float64(p.atLeast)
			gpus += p.Replica.GPUs * p.atLeast
		}
		if least < g.below-tie && gpus <= fs.plan.MaxGPUs && accept(d) {
			best, expectedCost = d, expected
		}
	}
	for _, p := range fs.whole {
		if g.from <= p.Technique && p.Technique <= g.upTo {
			consider(poolPair{p}, shared+p.unit*fs.expected(p))
		}
	}
	if g.upTo < design.SeparatePools {
		return best, expectedCost
	}
	decodeCosts := make([]float64, len(fs.decode))
	for i, d := range fs.decode {
		decodeCosts[i] = d.unit * fs.expected(d)
	}
	for _, p := range fs.prefill {
		prefillCost := shared + p.unit*fs.expected(p)
		for i, d := range fs.decode {
			if p.Precedes(d.Candidate) {
				consider(poolPair{p, d}, prefillCost+decodeCosts[i])
			}
		}
	}
	return best, expectedCost
}

// sharedCost is that of the tiers which all replicas share.
func (fs *fullSearch) sharedCost() float64 { return design.Fleet{}.USDPerHour(fs.template) }

// cheapest returns the cheapest fleet that meets the goal, as far as its effort finds, or nil.
func (fs *fullSearch) cheapest(ctx context.Context, g goal) (best design.Fleet, err error) {
	const (
		// Until any fleet has passed, the search may take this many times its effort.
		persistence = 2
		// A pool is not sized beyond what would cost this much more than a design that is sized already.
		margin = 1.02
	)
	before := fs.spent
	within := func(share float64) bool {
		if math.IsInf(g.below, 1) {
			share *= persistence
		}
		return fs.spent.requests-before.requests < share*g.requests || fs.spent.runs-before.runs < share*g.runs
	}
	closed := map[poolPair]bool{}
	for {
		ready, readyCost := fs.mostPromising(&g, func(d poolPair) bool { return !closed[d] && d.isSized() })
		next, nextCost := fs.mostPromising(&g, func(d poolPair) bool { return !closed[d] && !d.isSized() })
		// The second half of the effort is only for designs that are expected to win, and comes after a fleet has been tried.
		exhausted := !within(1) || !within(0.5) && (nextCost > margin*g.below || ready[0] != nil && best == nil)
		switch {
		case next[0] != nil && nextCost < readyCost && !exhausted:
			if err := fs.sizeOneOf(ctx, next, min(g.below, margin*readyCost)); err != nil {
				return nil, err
			}
		case ready[0] != nil && (within(2) || best == nil && len(closed) == 0):
			closed[ready] = true
			fleet, err := fs.fit(ctx, ready, &g, func() bool { return within(1) })
			if err != nil {
				return nil, err
			}
			if fleet != nil {
				best, g.below = fleet, fs.cost(fleet)
			}
		default:
			return best, nil
		}
	}
}

// affordable is the most replicas that pool i of a fleet may have, if the fleet is to cost less than the limit.
func (fs *fullSearch) affordable(f design.Fleet, i int, unit, limit float64) int {
	others := f.With(i, 0)
	bySize := (fs.plan.MaxGPUs - others.GPUs()) / f[i].Replica.GPUs
	return int(min(float64(bySize), math.Ceil((limit-tie-fs.cost(others))/unit)-1))
}

// sizeOneOf sizes a pool of the design that is not sized yet, or shows that the design cannot cost less than the limit.
func (fs *fullSearch) sizeOneOf(ctx context.Context, d poolPair, limit float64) error {
	i := slices.IndexFunc(d.pools(), func(p *poolSizing) bool { return !p.sized })
	p := d[i]
	// A pool that needs far more than expected is better put back, so that other designs get their turn.
	const farMore, fewReplicas = 2, 8
	highest := max(p.atLeast, min(fs.affordable(d.smallest(), i, p.unit, limit), max(fewReplicas, int(farMore*fs.expected(p)))))
	count, err := fs.size(ctx, p.Candidate, capacity.Range{Start: math.Floor(fs.expected(p)), Min: float64(p.atLeast), Max: float64(highest)}, study.Slowdown{})
	if err != nil {
		return err
	}
	p.sized = count > 0
	p.atLeast = cmp.Or(count, highest+1)
	// The true need lies somewhere between this count and the one below.
	excess := max(1, (float64(p.atLeast)-0.5)/p.estimated)
	narrow, wide := p.kinds()
	if !p.sized {
		const beyond = 1.1
		excess = max(beyond*excess, fs.excess[narrow])
	}
	fs.excess[narrow] = excess
	switch {
	case p.sized:
		fs.excess[wide] = min(excess, cmp.Or(fs.excess[wide], excess))
		fs.sizedKinds[wide] = true
	case !fs.sizedKinds[wide]:
		fs.excess[wide] = max(excess, fs.excess[wide])
	}
	return nil
}

// size returns the lowest count in a range with which a pool passes by itself, or 0 if none does.
func (fs *fullSearch) size(ctx context.Context, c *design.Candidate, counts capacity.Range, by study.Slowdown) (int, error) {
	counts.Step = 1
	counts.Factor = 1.1
	counts.Tolerance = 0.04
	// A Range looks for the highest level that passes, which here is the highest count that fails.
	bracket, err := counts.Search(func(replicas float64) (bool, error) {
		trial, err := fs.tryByItself(ctx, design.Pool{Candidate: c, Replicas: int(replicas)}, by)
		return err == nil && !trial.Copes(), err
	})
	return int(bracket.Fail), err
}

// fit returns the cheapest whole fleet of a design that meets the goal, or nil. While thorough holds, it tries every mix of counts that could be cheaper.
func (fs *fullSearch) fit(ctx context.Context, d poolPair, g *goal, thorough func() bool) (design.Fleet, error) {
	smallest := d.smallest()
	best, err := fs.grow(ctx, smallest, g)
	if err != nil || best != nil && best.Replicas() == smallest.Replicas() {
		return best, err
	}
	last := len(smallest) - 1
	for f := smallest; thorough(); f = f.With(0, f[0].Replicas+1) {
		highest := fs.affordable(f, last, d[last].unit, min(g.below, fs.cost(best)))
		if highest < f[last].Replicas {
			break
		}
		count, err := firstPassing(f[last].Replicas, highest, true, func(n int) (bool, error) {
			failure, err := g.check(ctx, f.With(last, n))
			return failure == nil, err
		})
		if err != nil {
			return nil, err
		}
		if count <= highest {
			best = f.With(last, count)
		}
		if last == 0 {
			break
		}
	}
	return best, nil
}

// grow adds replicas to the pool that is to blame, until the fleet passes or cannot beat the goal.
func (fs *fullSearch) grow(ctx context.Context, f design.Fleet, g *goal) (design.Fleet, error) {
	const maxFailures, firstStride = 10, 0.03
	var strides [2]float64
	for range maxFailures {
		if f.GPUs() > fs.plan.MaxGPUs || fs.cost(f) >= g.below-tie {
			break
		}
		failure, err := g.check(ctx, f)
		if failure == nil || err != nil {
			return f, err
		}
		i := blame(f, failure)
		strides[i] = max(firstStride, 2*strides[i])
		f = f.With(i, f[i].Replicas+max(1, int(strides[i]*float64(f[i].Replicas))))
	}
	return nil, nil
}

// blame returns the pool that most likely made a fleet fail.
func blame(f design.Fleet, failure *study.Trial) int {
	if len(f) == 1 {
		return 0
	}
	const prefill, decode = 0, 1
	limit, metric := failure.Limit(), "ttft"
	if limit.Missed != nil {
		metric = study.ObjectiveOf(*limit.Missed).Metric
	}
	waits := failure.Summary.WaitMs
	// A request that waits for a decode replica holds its KV on the prefill replica, so a full decode pool stalls both.
	const full = 0.7
	decodeIsFull := failure.Summary.Cluster.Pools[poolrole.Decode].MeanKVUse > full || waits["slot"] > waits["budget"]+waits["step"]
	if (metric == "ttft" || metric == "queue") && !decodeIsFull {
		return prefill
	}
	return decode
}
