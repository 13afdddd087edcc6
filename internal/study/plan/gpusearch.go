package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

// A gpuSearch finds the cheapest fleet of one GPU, at one point of the --vary axes.
type gpuSearch struct {
	plan    *Plan
	traffic *traffic
	gpu     design.GPU
	job     int
	title   string // It names the search in a line of progress.
	point   int
	layouts []latency.Layout

	load     *study.Load
	template *scenario.Scenario // the point's scenario, before a GPU and layout are set
	demand   demand
	known    *designs // They are nil until a full search needs them.

	mu     sync.Mutex
	trials map[runKey]*study.Trial
}

// A runKey identifies one simulation of a search, so that none is made twice.
type runKey struct {
	// design names a simulation of a full search, which sets no other field but slowdown.
	design string
	replicaConfig
	replicas int
	seed     int
	long     bool
	alone    bool
	// level is 0 for the load that is planned for.
	level    float64
	slowdown study.Slowdown
}

const (
	// rankingSeeds are enough to rank a fleet. More could only raise its price, so the answer does not depend on them.
	rankingSeeds = 2
	// The answer must also pass a run this many times as long, in which a slow overload shows.
	longFactor = 5
)

var fleetLength = study.Length{Sessions: 10_000, MaxSessions: 200_000, Seconds: 120, Extensions: 2}

func (gs *gpuSearch) cachedRun(key runKey, run func() (*study.Trial, error)) (*study.Trial, error) {
	gs.mu.Lock()
	trial := gs.trials[key]
	gs.mu.Unlock()
	if trial != nil {
		return trial, nil
	}
	trial, err := run()
	if err != nil {
		return nil, err
	}
	trial.Summary.Series = nil
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.trials == nil {
		gs.trials = map[runKey]*study.Trial{}
	}
	gs.trials[key] = trial
	return trial, nil
}

// try simulates the whole fleet.
func (c *candidate) try(ctx context.Context, key runKey) (*study.Trial, error) {
	gs := c.search
	key.replicaConfig = c.replicaConfig
	return gs.cachedRun(key, func() (*study.Trial, error) {
		level, length := gs.load.Level, fleetLength
		if key.level > 0 {
			level = key.level
		}
		if key.long {
			length = length.Times(longFactor)
		}
		gs.reportf("simulating a fleet of %d", key.replicas)
		s := study.Reseeded(c.scenario(level, key.replicas), key.seed)
		if gs.load.Knob == study.ByRate && !gs.load.Shaped {
			keepSpan(s, level/gs.load.Level)
		}
		return gs.load.Try(ctx, gs.target().SlowedBy(key.slowdown), s, level, length)
	})
}

// keepSpan sends more sessions at a higher rate. The same count would be over so soon that an overload passed.
func keepSpan(s *scenario.Scenario, growth float64) {
	if count := max(s.Requests, s.Sessions); count > 0 {
		growth = max(1, min(growth, fleetLength.MaxSessions/float64(count)))
		for _, n := range []*int{&s.Requests, &s.Sessions, &s.WarmupRequests} {
			*n = int(float64(*n) * growth)
		}
	}
}

// confirmations lists the runs that a fleet must pass.
func (gs *gpuSearch) confirmations(replicas int, final bool) (keys []runKey) {
	seeds := gs.plan.Seeds
	if !final {
		seeds = min(seeds, rankingSeeds)
	}
	for seed := range seeds {
		keys = append(keys, runKey{replicas: replicas, seed: seed})
	}
	if final && gs.load.Knob == study.ByRate && !gs.load.Shaped && !study.Limited(gs.template) {
		keys = append(keys, runKey{replicas: replicas, seed: seeds, long: true})
	}
	return keys
}

// tryAll runs side by side only once the searches are done, since they already keep every core busy.
func (c *candidate) tryAll(ctx context.Context, keys []runKey, final bool) ([]*study.Trial, error) {
	workers := 1
	if final {
		workers = c.search.plan.target.Workers()
	}
	return study.Map(ctx, len(keys), workers, func(i int) (*study.Trial, error) { return c.try(ctx, keys[i]) })
}

func (gs *gpuSearch) begin() (err error) {
	gs.load, err = gs.traffic.load()
	if err == nil {
		gs.template = gs.load.At(gs.load.Level)
	}
	return err
}

// run gives the same result whichever simulations are already cached. The final search uses every seed.
func (gs *gpuSearch) run(ctx context.Context, final bool) (o *searchResult, err error) {
	if err := gs.begin(); err != nil {
		return nil, err
	}
	gs.reportf("measuring the traffic")
	if gs.plan.Full {
		return gs.runFull(ctx, final)
	}
	gs.demand, err = gs.traffic.measure(ctx, gs.target(), gs.load)
	if err != nil {
		return nil, err
	}
	candidates, unfitReason, err := gs.sizeAll(ctx)
	if err != nil {
		return nil, err
	}
	best, err := cheapest(ctx, candidates, final)
	switch {
	case err != nil:
		return nil, err
	case best != nil:
		return best.describe(ctx, final)
	case len(candidates) == 0:
		return &searchResult{RuledOut: &RuledOut{Choice: gs.choice(replicaConfig{layout: gs.layouts[0]}), Reason: unfitReason}}, nil
	}
	closest := slices.MinFunc(candidates, func(a, b *candidate) int { return cmp.Compare(missRatio(a.failure), missRatio(b.failure)) })
	return &searchResult{RuledOut: closest.ruledOut()}, nil
}

// sizeAll sizes each replica configuration on the first seed, but only as far as shows that it is no cheaper than the best so far.
func (gs *gpuSearch) sizeAll(ctx context.Context) (candidates []*candidate, unfitReason string, err error) {
	var likeliest *candidate // the cheapest by the bounds alone
	add := func(b replicaConfig) error {
		c, err := gs.newCandidate(b)
		if bad, ok := errors.AsType[*badinput.Error](err); ok { // such as a model that does not fit
			unfitReason = bad.Message
			return nil
		} else if err != nil {
			return err
		}
		candidates = append(candidates, c)
		c.pruneByPhysics()
		err = c.pruneAlone(ctx, c.maxReplicas(likeliest))
		if c.passedAlone {
			likeliest = c
		}
		return err
	}
	for _, layout := range gs.layouts {
		if err := add(replicaConfig{layout: layout}); err != nil {
			return nil, "", err
		}
	}
	if gs.demand.divisible { // the bounds are then close, so the lowest is the likeliest to win
		slices.SortStableFunc(candidates, func(a, b *candidate) int { return compare(a, a.minReplicas, b, b.minReplicas) })
	}
	var best *candidate
	for i := 0; i < len(candidates); i++ { //nolint:intrange // the list grows during the loop
		found, err := candidates[i].size(ctx, best)
		if err != nil {
			return nil, "", err
		}
		if found {
			best = candidates[i]
		}
		for _, config := range candidates[i].limitsToTry() {
			if err := add(config); err != nil {
				return nil, "", err
			}
		}
	}
	return candidates, unfitReason, nil
}

// size raises c.minReplicas to the first count that passes, and reports false if that is no cheaper than best.
func (c *candidate) size(ctx context.Context, best *candidate) (found bool, err error) {
	if c.reason != "" {
		return false, nil
	}
	maxReplicas := c.maxReplicas(best)
	if err := c.pruneAlone(ctx, maxReplicas); err != nil {
		return false, err
	}
	var plateau plateau
	minReplicas, err := firstPassing(c.minReplicas, maxReplicas, best != nil && !c.search.demand.divisible, func(n int) (bool, error) {
		trial, err := c.try(ctx, runKey{replicas: n})
		if err != nil {
			return false, err
		}
		if trial.Passed() {
			plateau.crossed = true
			return true, c.offer(n, trial)
		}
		c.failure = trial
		return false, plateau.note(n, trial)
	})
	if stuck, ok := errors.AsType[*stuckError](err); ok {
		c.reason = stuck.Error()
		return false, nil
	}
	c.minReplicas = minReplicas
	if minReplicas <= maxReplicas {
		c.sized = minReplicas
	}
	return minReplicas <= maxReplicas, err
}

// offer reports a count that has passed on the first seed, in case the plan is stopped before it has a better fleet.
func (c *candidate) offer(replicas int, trial *study.Trial) error {
	found, err := c.search.resultOf([]*study.Trial{trial}, trial)
	if err == nil {
		found.Fleet.USDPerHour = c.usdPerHour(replicas)
		c.search.plan.offer(c.search, found)
	}
	return err
}

// cheapest confirms the candidate whose fewest replicas cost least. If it fails it needs one more, and may then lose its place.
func cheapest(ctx context.Context, candidates []*candidate, final bool) (*candidate, error) {
	for {
		open := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.reason != "" || c.maxReplicas(nil) < c.minReplicas })
		if len(open) == 0 {
			return nil, nil
		}
		c := slices.MinFunc(open, func(a, b *candidate) int {
			if order := compare(a, a.minReplicas, b, b.minReplicas); order != 0 {
				return order
			}
			return b.passedBefore() - a.passedBefore()
		})
		if passed, err := c.confirm(ctx, final); passed || err != nil {
			return c, err
		}
	}
}

// passedBefore is 1 if the first seed has been seen to pass at c.minReplicas, in this search.
func (c *candidate) passedBefore() int {
	if c.sized == c.minReplicas {
		return 1
	}
	return 0
}

// maxRetries ends the search for a configuration that fails on some seed however many replicas it has.
const maxRetries = 12

func (c *candidate) confirm(ctx context.Context, final bool) (bool, error) {
	keys := c.search.confirmations(c.minReplicas, final)
	for _, turn := range [][]runKey{keys[:1], keys[1:]} {
		trials, err := c.tryAll(ctx, turn, final)
		if err != nil {
			return false, err
		}
		if i := slices.IndexFunc(trials, func(t *study.Trial) bool { return !t.Passed() }); i >= 0 {
			c.addReplica(trials[i])
			return false, nil
		}
	}
	return true, nil
}

// addReplica adds a replica, or after several tries a tenth more.
func (c *candidate) addReplica(failure *study.Trial) {
	c.failure, c.retries = failure, c.retries+1
	switch {
	case c.retries == maxRetries:
		c.reason = fmt.Sprintf("even %d replicas fail on some seeds", c.minReplicas)
	case c.retries > maxRetries/2:
		c.minReplicas += max(1, c.minReplicas/10)
	default:
		c.minReplicas++
	}
}
