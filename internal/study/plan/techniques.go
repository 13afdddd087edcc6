package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
)

// compareTechniques finds the cheapest fleet with each technique that comes before the answer's, on one seed.
// If one of them is confirmed and costs no more than the answer, it takes the answer's place in results.
func (p *Plan) compareTechniques(ctx context.Context, results []searchResult) ([]Step, error) {
	var searches []*fullSearch
	for _, job := range rank(results) {
		gs := p.searches[job]
		if err := gs.begin(); err != nil {
			return nil, err
		}
		fs, err := gs.newFullSearch(ctx)
		if err != nil {
			return nil, err
		}
		searches = append(searches, fs)
	}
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
		fs, fleet, err := cheapestOfAll(ctx, searches, upTo, below)
		if err == nil && fleet != nil {
			below = fs.cost(fleet)
			best, err = fs.describeRival(ctx, fleet)
		}
		if err != nil {
			return nil, err
		}
		if fleet != nil && best.Fleet.USDPerHour <= winner.Fleet.USDPerHour {
			simpler, err := fs.overtake(ctx, fleet, winner.Fleet)
			if err != nil {
				return nil, err
			}
			if simpler != nil {
				results[fs.job] = *simpler
				return append(steps, stepOf(upTo, simpler)), nil
			}
			best, below = winner, winner.Fleet.USDPerHour // It passed only its first seed, so it is no rival.
			continue
		}
		if best != winner {
			steps = append(steps, stepOf(upTo, best))
		}
	}
	return append(steps, stepOf(winner.technique, winner)), nil
}

// cheapestOfAll goes through the searches from the most promising, and stops at one that is not expected to do better.
func cheapestOfAll(ctx context.Context, searches []*fullSearch, upTo design.Technique, below float64) (owner *fullSearch, best design.Fleet, err error) {
	const maxSearched = 2
	g := goal{from: upTo, upTo: upTo, below: below, effort: minorEffort}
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

// checkRival judges a fleet that the answer is compared with. It has one pool, and if it is large, the run by which that was sized must do.
func (fs *fullSearch) checkRival(ctx context.Context, f design.Fleet) (*study.Trial, error) {
	if fs.isLarge() {
		return fs.checkSample(ctx, f)
	}
	return fs.checkWhole(ctx, f)
}

// describeRival reports a fleet that checkRival has passed.
func (fs *fullSearch) describeRival(ctx context.Context, f design.Fleet) (*searchResult, error) {
	if fs.isLarge() {
		return fs.describeSample(ctx, f)
	}
	return fs.describe(ctx, f, []fleetRun{{}})
}

// describeSample reports a fleet that checkSample has passed.
func (fs *fullSearch) describeSample(ctx context.Context, f design.Fleet) (*searchResult, error) {
	trial, err := fs.tryByItself(ctx, f[0], 0)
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

// overtake confirms a fleet, and returns it as the answer unless it then costs more than the present one.
func (fs *fullSearch) overtake(ctx context.Context, f design.Fleet, present *Fleet) (*searchResult, error) {
	confirmed, err := fs.grow(ctx, f, &goal{below: math.Inf(1), check: fs.checkFully})
	if err != nil || confirmed == nil || confirmed.USDPerHour(fs.template) > present.USDPerHour {
		return nil, err
	}
	return fs.answer(ctx, confirmed)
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
	if err := gs.begin(); err != nil {
		return 0, err
	}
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
