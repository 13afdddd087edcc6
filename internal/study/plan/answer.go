package plan

import (
	"cmp"
	"context"
	"math"
	"path/filepath"
	"slices"

	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// Answer ranks the finished searches, and confirms the cheapest fleet on every seed. If that makes it cost
// more than another, that one is confirmed in turn. If ctx ends, it returns the ranking so far with the error.
func (p *Plan) Answer(ctx context.Context) (*Result, error) {
	if cause := p.CheckCurrent(); cause != nil {
		return p.storedAnswer(ctx, cause)
	}
	return p.answer(ctx)
}

// storedAnswer is for a plan that this process cannot add to. It is the saved answer, or else the ranking with no fleet confirmed.
func (p *Plan) storedAnswer(ctx context.Context, cause error) (*Result, error) {
	saved := &Result{Header: study.NewHeader(Kind)}
	if store.ReadJSON(filepath.Join(p.Dir(), study.Kind(Kind).File()), saved, study.Format) == nil && saved.Complete() {
		return saved, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	r, err := p.answer(ctx)
	if r == nil {
		return nil, cmp.Or(cause, err)
	}
	r.Warnf("not-confirmed", "No fleet is confirmed, since the plan's build of loadline, or one of its input files, has changed.")
	return r, nil
}

func (p *Plan) answer(ctx context.Context) (*Result, error) {
	results := slices.Clone(p.progress.found) // They stand for the searches that did not finish.
	for job := range results {
		if p.Has(job) {
			results[job] = searchResult{}
		}
		if _, err := p.Read(job, &results[job]); err != nil {
			return nil, err
		}
	}
	p.progress.found = slices.Clone(results)
	p.progress.done = len(results)
	load, err := p.searches[0].traffic.load()
	if err != nil {
		return nil, err
	}
	var compared comparisons
	err = p.confirmCheapest(ctx, results)
	confirmed := err == nil
	switch {
	case err != nil:
	case p.Full && len(rank(results)) > 0:
		compared, err = p.compareFullAnswer(ctx, results)
	case !p.Full:
		compared.fullSearchSaving, err = p.fullSearchSaving(ctx, results)
	}
	if err != nil && ctx.Err() == nil {
		return nil, study.Unplaced(err)
	}
	r := p.report(load, results, compared.rivals, !confirmed)
	r.Techniques = compared.techniques
	r.FullSearchSaving = compared.fullSearchSaving
	r.OutOfTime = err != nil && study.OutOfTime(ctx)
	if r.OutOfTime && len(r.Fleets) == 0 {
		r.Invalidf("out-of-time", "The time budget ran out before any fleet had passed; raise --time-budget.")
	}
	return r, err
}

// comparisons set the answer against fleets that its own search did not end with.
type comparisons struct {
	techniques       []Step
	rivals           []Fleet
	fullSearchSaving float64
}

func (p *Plan) compareFullAnswer(ctx context.Context, results []searchResult) (c comparisons, err error) {
	searches, err := p.rankedSearches(ctx, results)
	if err != nil {
		return c, err
	}
	safer, err := searchSafer(ctx, searches, results)
	if err != nil {
		return c, err
	}
	c.techniques, err = compareTechniques(ctx, searches, results)
	for _, step := range c.techniques {
		if step.Fleet != nil {
			c.rivals = append(c.rivals, *step.Fleet)
		}
	}
	if safer != nil {
		c.rivals = append(c.rivals, *safer)
	}
	return c, err
}

// confirmCheapest replaces results by confirmed ones, until the cheapest is confirmed.
func (p *Plan) confirmCheapest(ctx context.Context, results []searchResult) error {
	confirmed := map[int]bool{}
	for ctx.Err() == nil {
		ranking := rank(results)
		if len(ranking) == 0 {
			return nil
		}
		if confirmed[ranking[0]] {
			return results[ranking[0]].addSensitivity(ctx)
		}
		found, err := p.searches[ranking[0]].run(ctx, true)
		if err != nil {
			return err
		}
		results[ranking[0]], confirmed[ranking[0]] = *found, true
	}
	return ctx.Err()
}

// fullSearchSaving estimates what a full search would save on the cheapest GPU, and returns 0 unless that is much.
func (p *Plan) fullSearchSaving(ctx context.Context, results []searchResult) (float64, error) {
	const much, fewestGPUs = 0.25, 4
	if p.base.Model == "" || study.OnlyPool(p.base) == nil || p.Axes.Varies(study.LayoutPath) {
		return 0, nil
	}
	ranking := rank(results)
	if len(ranking) > 0 {
		if results[ranking[0]].Fleet.GPUs < fewestGPUs {
			return 0, nil
		}
		saving, err := p.searches[ranking[0]].fullSearchOutlook(ctx)
		if saving < much {
			return 0, err
		}
		return min(0.9, math.Round(10*saving)/10), err
	}
	for _, gs := range p.searches {
		if saving, err := gs.fullSearchOutlook(ctx); err != nil || saving >= much {
			return 1, err
		}
	}
	return 0, nil
}

// rank lists the searches that have a fleet, cheapest first.
func rank(results []searchResult) (searches []int) {
	for i, o := range results {
		if o.Fleet != nil {
			searches = append(searches, i)
		}
	}
	// A simple search of one engine keeps its released order, in which evidence plays no part.
	severalEngines := slices.ContainsFunc(searches, func(i int) bool { return results[i].Fleet.Engine != results[searches[0]].Fleet.Engine })
	slices.SortStableFunc(searches, func(i, j int) int { return compareResults(&results[i], &results[j], severalEngines) })
	return searches
}

// compareResults puts the cheaper fleet first. Among equals of a full search it prefers one that has been confirmed,
// then the firmer evidence, and then the simpler design. Among those of a simple search, evidence counts only if byEvidence is set.
func compareResults(x, y *searchResult, byEvidence bool) int {
	a, b := x.Fleet, y.Fleet
	order := cmp.Or(cmp.Compare(a.USDPerHour, b.USDPerHour), a.GPUs-b.GPUs)
	switch {
	case a.Technique != "":
		order = cmp.Or(order, b.Seeds-a.Seeds, latency.CompareLevels(a.Trust.Level, b.Trust.Level), cmp.Compare(x.technique, y.technique))
	case byEvidence:
		order = cmp.Or(order, latency.CompareLevels(a.Trust.Level, b.Trust.Level))
	}
	return cmp.Or(order, cmp.Compare(b.Headroom, a.Headroom))
}

// report ranks the results. rivals are further fleets, among which there may be a safer one.
func (p *Plan) report(load *study.Load, results []searchResult, rivals []Fleet, interrupted bool) *Result {
	r := &Result{
		Header: study.NewHeader(Kind), Model: p.base.Model, Knob: load.Knob, Load: load.Level, Interrupted: interrupted,
		Search: Simple, Fleets: []Fleet{},
	}
	if p.Full {
		r.Search = Full
	}
	for _, text := range p.Warnings {
		r.Warnf("flag-ignored", "%s", text)
	}
	for _, axis := range p.Axes {
		r.Axes = append(r.Axes, axis.Name)
	}
	for place, i := range rank(results) {
		fleet := *results[i].Fleet
		if place == 0 {
			p.addAnswer(r, &results[i])
		} else {
			fleet = fleet.brief()
		}
		// Two ratios of prefill to decode replicas can lead to one fleet.
		if !slices.ContainsFunc(r.Fleets, func(f Fleet) bool { return p.Axes.Varies(study.LayoutPath) && slices.Equal(f.Set, fleet.Set) }) {
			r.Fleets = append(r.Fleets, fleet)
		}
	}
	for _, o := range results {
		if o.RuledOut != nil {
			r.RuledOut = append(r.RuledOut, *o.RuledOut)
		}
	}
	if len(study.Objectives(p.base)) == 0 && !p.Axes.Varies("slo", "include") {
		r.Warnf("no-objective", "There is no objective, so a fleet only has to keep up, however slowly it answers; add --slo.")
	}
	if spec := firstPool(p.base).GPUSpec; len(p.GPUs) > 1 && spec != (scenario.GPUSpec{USDPerHour: spec.USDPerHour}) {
		r.Warnf("gpu-spec-shared", "gpu_spec replaces the figures of every GPU that was compared; to compare the catalogue's, add --set cluster.gpu_spec=null.")
	}
	if len(p.base.Cluster.Pools) > 1 && !p.Full && !p.Axes.Varies(study.LayoutPath) {
		r.Notef("pool-proportions", "The pools kept the proportions of the scenario's replicas. Other proportions may be cheaper; change them, or use --search full.")
	}
	r.Safer = saferAmong(slices.Concat(r.Fleets, rivals))
	r.Attach(priceCaveats(r.Fleets)...)
	r.Attach(evidenceCaveats(r.Fleets, r.Safer)...)
	r.Attach(engineCaveats(r.Fleets)...)
	return r
}

// addAnswer adds what is said only of the cheapest fleet.
func (p *Plan) addAnswer(r *Result, found *searchResult) {
	r.scenario = found.Scenario
	if summary := found.Fleet.Summary; summary != nil {
		r.Attach(p.Given.RunNotices(summary)...)
		r.Attach(found.notices...)
	}
	if g, listed := gpu.Find(found.Fleet.GPU); listed && g.PriceScaled && found.Fleet.RoughPrice {
		r.Warnf("scaled-price", "The catalogue has no rental price for %s, so its price is scaled from other GPUs'; give your own, like --gpu %s=2.49.", g.Name, g.Name)
	}
	if p.APIPrices != nil {
		r.BreakEven = breakEven(found.Fleet, r.Load, *p.APIPrices)
		if r.BreakEven == nil {
			r.Warnf("no-price", "--api-price has no effect, since the fleet has no price to compare; add --gpu-price.")
		}
	}
}
