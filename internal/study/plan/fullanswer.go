package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/design"
)

// runFull is gpuSearch.run for a full search.
func (gs *gpuSearch) runFull(ctx context.Context, final bool) (*searchResult, error) {
	fs, err := gs.newFullSearch(ctx)
	if err != nil {
		return nil, err
	}
	best, err := fs.cheapestOfAnyDesign(ctx)
	if err == nil && best != nil && final {
		best, err = fs.confirm(ctx, best)
	}
	switch {
	case err != nil:
		return nil, err
	case best == nil:
		return &searchResult{RuledOut: fs.ruledOut()}, nil
	case final:
		return fs.answer(ctx, best)
	}
	return fs.describeOnce(ctx, best)
}

// describeOnce reports a fleet that checkOnce has passed.
func (fs *fullSearch) describeOnce(ctx context.Context, f design.Fleet) (*searchResult, error) {
	if fs.ranksBySample(f) {
		return fs.describeSample(ctx, f)
	}
	return fs.describe(ctx, f, []fleetRun{{}})
}

// cheapestOfAnyDesign falls back on fewer techniques if the most promising designs all fail, so that its effort is never spent with no fleet to show.
func (fs *fullSearch) cheapestOfAnyDesign(ctx context.Context) (design.Fleet, error) {
	g := goal{below: math.Inf(1), check: fs.checkOnce, effort: mainEffort}
	if fs.demand.Turns > 1 {
		g.effort = sessionEffort
	}
	for _, g.upTo = range []design.Technique{design.SeparatePools, design.Speculation, design.Simple} {
		if best, err := fs.cheapest(ctx, g); best != nil || err != nil {
			return best, err
		}
		g.effort = minorEffort
	}
	return nil, nil
}

// confirm returns the cheapest fleet that passes every confirming run, given the cheapest on the first seed.
func (fs *fullSearch) confirm(ctx context.Context, first design.Fleet) (design.Fleet, error) {
	first, err := fs.trimLarge(ctx, first)
	if err != nil {
		return nil, err
	}
	g := goal{upTo: design.SeparatePools, below: math.Inf(1), check: fs.checkFully, effort: minorEffort}
	confirmed, err := fs.grow(ctx, first, &g)
	// The other designs passed runs as short as this one's, and would grow likewise. For a large fleet it takes too long to make sure.
	if err != nil || confirmed.Replicas() == first.Replicas() || confirmed != nil && fs.isLarge() {
		return confirmed, err
	}
	g.below = fs.cost(confirmed) // It has grown, so another design may now be cheaper.
	other, err := fs.cheapest(ctx, g)
	if other != nil {
		return other, err
	}
	return confirmed, err
}

// trimLarge takes from a large fleet the replicas that its long run can spare, so that the other seeds are run for one size only.
func (fs *fullSearch) trimLarge(ctx context.Context, f design.Fleet) (design.Fleet, error) {
	if !fs.isLarge() {
		return f, nil
	}
	for i := fs.poolsToTrim(f)[0]; f[i].Replicas > 1; {
		smaller := f.With(i, f[i].Replicas-1)
		failure, err := fs.firstFailure(ctx, smaller, fs.confirmingRuns()[:1])
		if failure != nil || err != nil {
			return f, err
		}
		f = smaller
	}
	return f, nil
}

func (fs *fullSearch) ruledOut() *RuledOut {
	why := &RuledOut{Choice: Choice{GPU: fs.choice(replicaConfig{}).GPU, Values: fs.plan.Axes.Labels(fs.point)}}
	switch {
	case fs.whyNone != "":
		why.Reason = fs.whyNone
	case len(fs.whole)+len(fs.decode) == 0:
		why.Reason = "in every layout even a lone request is too slow, or does not fit"
	default:
		why.Reason = fmt.Sprintf("no fleet of up to %d GPUs was found", fs.plan.MaxGPUs)
	}
	if fs.closest != nil {
		why.Limit = fs.closest.Limit()
	}
	return why
}

// describe reports a fleet that has passed these runs.
func (fs *fullSearch) describe(ctx context.Context, f design.Fleet, runs []fleetRun) (*searchResult, error) {
	var trials []*study.Trial
	var checked *study.Trial
	for _, run := range runs {
		trial, err := fs.tryFleet(ctx, f, run)
		if err != nil {
			return nil, err
		}
		if run.long {
			checked = trial
		}
		if !run.long || fs.isHuge() { // The runs of a huge fleet are all of a similar length.
			trials = append(trials, trial)
		}
	}
	return fs.resultFor(f, trials, cmp.Or(checked, trials[0]))
}

func (fs *fullSearch) resultFor(f design.Fleet, trials []*study.Trial, checked *study.Trial) (*searchResult, error) {
	found, err := fs.resultOf(trials, checked)
	if err != nil {
		return nil, err
	}
	last := f.Last()
	found.Fleet.USDPerHour = f.USDPerHour(fs.template)
	found.Fleet.Tuned = last.MaxSeqs+last.MaxTokens > 0
	found.Fleet.Technique = last.Technique.String()
	found.technique = last.Technique
	return found, nil
}

// answer reports a confirmed fleet in full. It first drops any replica that the fleet turns out not to need,
// since a pool that was sized by a few of its replicas may have been given too many.
func (fs *fullSearch) answer(ctx context.Context, f design.Fleet) (*searchResult, error) {
	var oneFewer *OneFewer
	for _, i := range fs.poolsToTrim(f) {
		for f[i].Replicas > 1 {
			smaller := f.With(i, f[i].Replicas-1)
			fewer, err := fs.tryOneFewer(ctx, smaller, i)
			if err != nil {
				return nil, err
			}
			if fewer.Limit != nil {
				oneFewer = cmp.Or(oneFewer, fewer)
				break
			}
			f, oneFewer = smaller, nil
		}
	}
	found, err := fs.describe(ctx, f, fs.confirmingRuns())
	if err != nil {
		return nil, err
	}
	fleet := found.Fleet
	fleet.OneFewer = oneFewer
	fleet.Summary = found.summary
	if err := fs.addHeadroom(ctx, f, fleet); err != nil {
		return nil, err
	}
	fleet.Sensitivity, err = fs.sensitivity(ctx, f, fleet)
	found.notices = caveats(fleet)
	return found, err
}

// addHeadroom finds how much more load a confirmed fleet carries.
func (fs *fullSearch) addHeadroom(ctx context.Context, f design.Fleet, fleet *Fleet) error {
	const firstRise, maxProbes = 1.06, 6
	// If the pool fails without one of its many replicas, it also fails with that much more load on each.
	if replicas := float64(f[0].Replicas); fs.ranksBySample(f) && fleet.OneFewer != nil && replicas <= firstRise*(replicas-1) {
		fleet.Limit = fleet.OneFewer.Limit
		return nil
	}
	levels := capacity.Range{Factor: firstRise, Tolerance: 0.06, MaxProbes: maxProbes}
	if !fs.isLarge() {
		levels.Tolerance, levels.MaxProbes = 0.02, 0
	}
	return fs.findHeadroom(fleet, levels, func(level float64) (*study.Trial, error) { return fs.tryFleet(ctx, f, fleetRun{level: level}) })
}

// poolsToTrim lists the pools from which to try taking a replica. Of a large fleet it is only the pool that would miss one least.
func (fs *fullSearch) poolsToTrim(f design.Fleet) []int {
	switch {
	case len(f) == 1:
		return []int{0}
	case !fs.isLarge():
		return []int{0, 1}
	case f[0].Replicas >= f[1].Replicas:
		return []int{0}
	}
	return []int{1}
}

// tryOneFewer makes the confirming runs until the fleet fails one.
func (fs *fullSearch) tryOneFewer(ctx context.Context, f design.Fleet, pool int) (*OneFewer, error) {
	fewer := &OneFewer{Replicas: f.Replicas()}
	if len(f) > 1 {
		fewer.Pool = f[pool].Role
	}
	for _, run := range fs.confirmingRuns() {
		trial, err := fs.tryFleet(ctx, f, run)
		if err != nil {
			return nil, err
		}
		fewer.Runs++
		if run.long {
			fewer.LongRunPassed = new(trial.Passed())
		}
		if !trial.Passed() {
			fewer.Limit = trial.Limit()
			break
		}
		fewer.Passed++
	}
	return fewer, nil
}
