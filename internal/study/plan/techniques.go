package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
)

// rankedSearches begins anew each full search that has a fleet, the cheapest first.
func (p *Plan) rankedSearches(ctx context.Context, results []searchResult) (searches []*fullSearch, err error) {
	for _, job := range rank(results) {
		fs, err := p.searches[job].newFullSearch(ctx)
		if err != nil {
			return nil, err
		}
		searches = append(searches, fs)
	}
	return searches, nil
}

// compareTechniques finds the cheapest fleet with each technique that comes before the answer's, on one seed.
// If one of them is confirmed and then ranks before the answer, it takes the answer's place in results.
func compareTechniques(ctx context.Context, searches []*fullSearch, results []searchResult) ([]Step, error) {
	winner := &results[rank(results)[0]]
	var steps []Step
	var best *searchResult
	below := math.Inf(1)
	for upTo := design.Simple; upTo < winner.technique; upTo++ {
		uses := func(fs *fullSearch) bool {
			return slices.ContainsFunc(fs.whole, func(p *poolSizing) bool { return p.Technique == upTo })
		}
		if upTo > design.Simple && !slices.ContainsFunc(searches, uses) {
			continue
		}
		fs, fleet, err := cheapestOfAll(ctx, searches, goal{from: upTo, upTo: upTo, below: below, effort: minorEffort})
		if err == nil && fleet != nil {
			below = fs.cost(fleet)
			best, err = fs.describeRival(ctx, fleet)
		}
		if err != nil {
			return nil, err
		}
		if fleet != nil && best.Fleet.USDPerHour <= winner.Fleet.USDPerHour {
			_, simpler, err := fs.overtake(ctx, fleet, winner)
			if err != nil {
				return nil, err
			}
			if simpler != nil {
				results[fs.job] = *simpler
				return append(steps, stepOf(upTo, simpler)), nil
			}
			best, below = winner, winner.Fleet.USDPerHour // It did not beat the answer after all, so it is no rival.
			continue
		}
		if best != winner {
			steps = append(steps, stepOf(upTo, best))
		}
	}
	return append(steps, stepOf(winner.technique, winner)), nil
}

// cheapestOfAll goes through the searches from the most promising, and stops at one that is not expected to do better.
func cheapestOfAll(ctx context.Context, searches []*fullSearch, g goal) (owner *fullSearch, best design.Fleet, err error) {
	const maxSearched = 2
	promise := func(fs *fullSearch) float64 {
		_, cost := fs.mostPromising(&g, func(poolPair) bool { return true })
		return cost
	}
	searches = slices.Clone(searches)
	slices.SortStableFunc(searches, func(a, b *fullSearch) int { return cmp.Compare(promise(a), promise(b)) })
	for _, fs := range searches[:min(len(searches), maxSearched)] {
		if best != nil && promise(fs) >= g.below {
			break
		}
		g.check = fs.checkRival
		fleet, err := fs.cheapest(ctx, g)
		if err != nil {
			return nil, nil, err
		}
		if fleet != nil {
			owner, best = fs, fleet
			g.below = fs.cost(fleet)
		}
	}
	return owner, best, nil
}

// checkRival judges a fleet that the answer is compared with. If it is large and has one pool, the run by which that was sized must do.
func (fs *fullSearch) checkRival(ctx context.Context, f design.Fleet) (*study.Trial, error) {
	if fs.isLarge() && len(f) == 1 {
		return fs.checkSample(ctx, f)
	}
	return fs.checkWhole(ctx, f)
}

// describeRival reports a fleet that checkRival has passed.
func (fs *fullSearch) describeRival(ctx context.Context, f design.Fleet) (*searchResult, error) {
	if fs.isLarge() && len(f) == 1 {
		return fs.describeSample(ctx, f)
	}
	return fs.describe(ctx, f, []fleetRun{{}})
}

// describeSample reports a fleet that checkSample has passed.
func (fs *fullSearch) describeSample(ctx context.Context, f design.Fleet) (*searchResult, error) {
	trial, err := fs.tryByItself(ctx, f[0], study.Slowdown{})
	if err != nil {
		return nil, err
	}
	trial.Scenario = fs.scenarioAt(fs.load.Level, fs.demand, fleetSpan)
	f.Install(trial.Scenario)
	found, err := fs.resultFor(f, []*study.Trial{trial}, trial)
	if err != nil {
		return nil, err
	}
	found.Fleet.Sampled = true
	found.Fleet.Money, found.Fleet.Energy = nil, nil
	return found, nil
}

// overtake confirms a fleet, which may grow by it. winner describes it in full if it then ranks before the present answer.
func (fs *fullSearch) overtake(ctx context.Context, f design.Fleet, present *searchResult) (confirmed design.Fleet, winner *searchResult, err error) {
	confirmed, err = fs.grow(ctx, f, &goal{below: math.Inf(1), check: fs.checkFully})
	if err != nil || confirmed == nil || confirmed.USDPerHour(fs.template) > present.Fleet.USDPerHour {
		return confirmed, nil, err
	}
	winner, err = fs.answer(ctx, confirmed)
	if err != nil || compareResults(winner, present, true) >= 0 {
		return confirmed, nil, err
	}
	return confirmed, winner, nil
}

// stepOf describes a technique's fleet, which is nil if none was found.
func stepOf(technique design.Technique, found *searchResult) Step {
	step := Step{Technique: technique.String()}
	if found != nil {
		fleet := found.Fleet.brief()
		step.Fleet = &fleet
	}
	return step
}

// fullSearchOutlook compares what the step times alone suggest for the cheapest simple fleet and the cheapest of any design.
// It returns the share of the cost that a full search may save, which is 1 if only a full search is expected to find a fleet.
func (gs *gpuSearch) fullSearchOutlook(ctx context.Context) (float64, error) {
	fs, err := gs.newFullSearch(ctx)
	if err != nil {
		return 0, err
	}
	expected := func(upTo design.Technique) float64 {
		_, cost := fs.mostPromising(&goal{upTo: upTo, below: math.Inf(1)}, func(poolPair) bool { return true })
		return cost
	}
	full := expected(design.SeparatePools)
	if math.IsInf(full, 1) {
		return 0, nil
	}
	return 1 - full/expected(design.Simple), nil
}
