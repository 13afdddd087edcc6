// Package capacity finds the highest load that a cluster carries within its objectives.
package capacity

import (
	"cmp"
	"context"
	"slices"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Kind names this study.
const Kind = "capacity"

// A Request asks for the capacity of a scenario's cluster, or of its server.
type Request struct {
	Scenario *scenario.Scenario
	Options
}

// Run implements study.Request. The answer is a *Result.
func (r Request) Run(ctx context.Context, env study.Env) (study.Answer, error) {
	env.Target = env.Target.SavingRunsIn(env.Out).WithFreshPrompts()
	r.RealRange = true
	return study.Keep(env, Kind, func() (*Result, error) { return Find(ctx, r.Scenario, env, r.Options) })
}

// Options may all be left out.
type Options struct {
	// Knob is study.ByRate or study.ByConcurrency. By default the scenario decides.
	Knob string
	// Seeds is how many searches are made. By default 3, or 1 on a real server.
	Seeds int
	// Range has defaults for whatever is 0. With no Start, short simulations find one.
	Range Range
	// Length replaces the usual length of a run that has no limits.
	Length study.Length
	// RealRange also finds the range of a real cluster's capacity, in two more searches. A Request always does.
	RealRange bool
}

const defaultSeeds = 3

var (
	simulatedLength = study.Length{Sessions: 20_000, MaxSessions: 200_000, Seconds: 120, Extensions: 2}
	pilotLength     = study.Length{Sessions: 1000, MaxSessions: 20_000, Seconds: 60, Rough: true}
)

// Find searches, and saves nothing. If ctx ends, it returns what it has found so far together with the error.
func Find(ctx context.Context, s *scenario.Scenario, env study.Env, options Options) (*Result, error) {
	if _, err := s.Validate(); err != nil {
		return nil, err
	}
	load, err := study.LoadOf(s, options.Knob)
	if err != nil {
		return nil, err
	}
	f := &finder{load: load, env: env, Options: options}
	if err := f.applyDefaults(); err != nil {
		return nil, err
	}
	searches, err := f.searchAll(ctx)
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	usable := slices.DeleteFunc(slices.Clone(searches), func(s *search) bool { return s.trials[cmp.Or(s.Pass, s.Fail)] == nil })
	if len(usable) == 0 {
		return nil, cmp.Or(err, searches[0].fault)
	}
	r, pass := f.report(usable, err != nil)
	for _, s := range searches {
		if s.fault != nil {
			r.Warnf(notice.InternalError, "A run of the search gave no result: %v.", s.fault)
		}
	}
	if err != nil {
		return r, err
	}
	r, err = f.check(ctx, r, pass)
	if err != nil || !f.RealRange {
		return r, err
	}
	return r, f.findRealRange(ctx, r)
}

// check refuses an answer that means nothing, and makes the further runs that may qualify one. pass is nil if no load passed.
func (f *finder) check(ctx context.Context, r *Result, pass *study.Trial) (_ *Result, err error) {
	const manyTies = 0.1
	switch {
	case pass != nil && r.Knob == study.ByRate && r.Limit == nil && pass.Burst():
		return nil, badinput.Errorf("no load fails: at %g a second all %d requests arrive before the first have finished, so they are one burst and show no rate that lasts; "+
			"send more (remove --requests, or repeat a trace with trace.wrap), or tighten the objectives", r.Level(), pass.Summary.Requests.Total)
	case pass != nil && f.settlesAutoscaler(pass):
		err = f.checkLighterLoads(ctx, r)
	case f.load.TiedShare >= manyTies && r.Knob == study.ByRate && !f.env.Target.Real:
		err = f.checkTies(ctx, r)
	}
	return r, err
}

type finder struct {
	Options
	load   *study.Load
	env    study.Env
	pilots bool
}

// A search is that of one seed.
type search struct {
	Bracket
	seed   int // It counts from the scenario's own.
	probes []Probe
	trials map[float64]*study.Trial // The pilots are not among them.
	// fault is the last bug that cost the search a run, if any did.
	fault error
}

func (f *finder) applyDefaults() error {
	r, own := &f.Range, f.load.At(cmp.Or(f.load.Level, 1))
	if f.load.Knob == study.ByConcurrency {
		r.Step = max(r.Step, 1)
		if len(study.Objectives(own)) == 0 {
			return badinput.Errorf("any concurrency can be carried, only more slowly; add an objective, like --slo 'ttft.p99<500ms'")
		}
	}
	seeds, tolerance, length := defaultSeeds, 0.01, simulatedLength
	if f.env.Target.Real {
		seeds = 1
		tolerance = 0.02
		length = study.RealLength
	}
	f.pilots = r.Start == 0 && !f.env.Target.Real && !f.load.Shaped && !study.Limited(own)
	f.Seeds, f.Length = cmp.Or(f.Seeds, seeds), cmp.Or(f.Length, length)
	r.Start = cmp.Or(r.Start, f.load.Level, 1)
	r.Factor = cmp.Or(r.Factor, 2)
	r.Tolerance = cmp.Or(r.Tolerance, tolerance)
	r.Max = min(cmp.Or(r.Max, f.load.Max), f.load.Max)
	if r.Min == 0 { // far enough down that requests no longer meet
		const floor, realFloor = 1000, 32
		r.Min = min(r.Start, r.Max, 1) / floor
		if f.env.Target.Real {
			r.Min = min(r.Start, r.Max, 1) / realFloor
		}
	}
	r.Min = max(r.Min, f.load.Min)
	switch {
	case f.Seeds < 1 || f.Seeds > study.MaxSeeds:
		return badinput.At("--seeds", 0, "", "write a number from 1 to %d", study.MaxSeeds)
	case !(r.Tolerance >= 0 && r.Tolerance < 1):
		return badinput.At("--precision", 0, "", "write a share below 1, like 0.02")
	case !(r.Min <= r.Max):
		return badinput.Errorf("the search would go from %g up to %g; lower --min or raise --max", r.Min, r.Max)
	}
	return nil
}

// searchAll starts the other seeds from the first one's answer.
func (f *finder) searchAll(ctx context.Context) ([]*search, error) {
	searches, r := []*search{{}}, f.Range
	if f.pilots {
		rough := r
		rough.Tolerance = 0.05
		b, err := f.bracket(rough, func(level float64) (bool, error) { return f.probe(ctx, searches[0], 0, level, true) })
		if err != nil {
			return searches, err
		}
		r.Start = cmp.Or(b.Pass, b.Fail)
		r.Factor = 1.04
	}
	if err := f.search(ctx, searches[0], 0, r); err != nil || searches[0].Pass == 0 && f.env.Target.Real {
		return searches, err
	}
	r.Start = cmp.Or(searches[0].Pass, searches[0].Fail)
	r.Factor = 1 + max(0.9*r.Tolerance, 0.005)
	others, err := study.Map(ctx, f.Seeds-1, f.env.Target.Workers(), func(i int) (*search, error) {
		s := new(search)
		return s, f.search(ctx, s, i+1, r)
	})
	if err != nil {
		return searches, err
	}
	return append(searches, others...), nil
}

func (f *finder) search(ctx context.Context, s *search, seed int, r Range) (err error) {
	s.seed = seed
	s.trials = map[float64]*study.Trial{}
	s.Bracket, err = f.bracket(r, func(level float64) (bool, error) { return f.probe(ctx, s, seed, level, false) })
	return err
}

// bracket is Range.Search, but looks above the start if nothing at or below it passes. A light load can
// fail where a heavier one does not, as when a pool scales to zero between requests.
func (f *finder) bracket(r Range, passes func(level float64) (bool, error)) (Bracket, error) {
	const stride, strides = 4, 3
	b, err := r.Search(passes)
	if err != nil || b.Pass > 0 || f.env.Target.Real || !f.mayFailWhenLight() || r.Start != f.Range.Start {
		return b, err
	}
	for range strides {
		r.Start = r.clamp(r.snap(stride * r.Start))
		r.UpOnly = true
		if above, err := r.Search(passes); err != nil || above.Pass > 0 {
			return above, err
		}
	}
	return b, nil
}

// mayFailWhenLight reports whether less load can be worse: an autoscaler then keeps too few replicas, or a cache stays cold.
func (f *finder) mayFailWhenLight() bool {
	s := f.load.At(f.Range.Start)
	return study.Autoscales(s) || slices.ContainsFunc(study.Objectives(s), func(o scenario.Objective) bool { return o.Metric == metric.HitRate })
}

func (f *finder) probe(ctx context.Context, s *search, seed int, level float64, pilot bool) (bool, error) {
	length := f.Length
	if pilot {
		length = pilotLength
	}
	t, err := f.load.Try(ctx, f.env.Target, study.Reseeded(f.load.At(level), seed), level, length)
	if bug.Is(err) { // Most bugs depend on the very requests, so a seed that no search uses may get past this one.
		s.fault = err
		t, err = f.load.Try(ctx, f.env.Target, study.Reseeded(f.load.At(level), seed+study.MaxSeeds), level, length)
	}
	if bug.Is(err) { // The level is not known to pass, so the answer becomes a lower bound.
		return false, nil
	}
	if err != nil {
		return false, err
	}
	passed := t.Copes()
	p := Probe{
		Load: level, Seed: f.load.Seed() + int64(seed), Pilot: pilot, Passed: passed, Growing: t.Growing, Unsent: t.Summary.UnsentShare,
		Figures: t.Summary.Figures, SLOs: t.Summary.SLOs,
	}
	s.probes = append(s.probes, p)
	if !pilot {
		s.trials[level] = t
	}
	f.env.Reportf("Load %g: %s", level, p.Outcome())
	return passed, nil
}

// report draws the answer from the median search. It also returns the run at the answer, if there is one.
func (f *finder) report(searches []*search, interrupted bool) (*Result, *study.Trial) {
	r := &Result{Header: study.NewHeader(Kind), CountsRequests: f.load.CountsRequests, Knob: f.load.Knob, Interrupted: interrupted}
	for _, s := range searches {
		r.BySeed = append(r.BySeed, s.Pass)
		r.Probes = append(r.Probes, s.probes...)
	}
	slices.SortStableFunc(searches, func(a, b *search) int { return cmp.Compare(a.Pass, b.Pass) })
	median := searches[(len(searches)-1)/2]
	pass, fail := median.trials[median.Pass], median.trials[median.Fail]
	shown := cmp.Or(pass, fail)
	r.Summary = shown.Summary
	r.Mode = shown.Summary.Mode
	r.Model = shown.Summary.Model
	r.Seed = f.load.Seed() + int64(median.seed)
	r.Attach(notice.Of(shown.Summary).At(notice.Warning)...)
	if fail != nil {
		r.FailsAt, r.Limit = median.Fail, fail.Limit()
		// If the run that ended the search cannot be trusted, the true capacity may be higher.
		r.Attach(notice.Of(fail.Summary).At(notice.Invalid)...)
	}
	if pass == nil {
		return r, nil
	}
	if i := slices.IndexFunc(pass.Summary.SLOs, func(slo result.SLO) bool { return !slo.Met }); i >= 0 {
		r.Limit, r.FailsAt = &study.Limit{Missed: &pass.Summary.SLOs[i]}, median.Pass
		r.Warnf("needs-more-load", "%s needs more load than can be carried, which is %g.", r.Limit.Missed.Expr, median.Pass)
		clear(r.BySeed)
		return r, nil
	}
	r.RatePerS = median.Pass
	if r.Knob == study.ByConcurrency {
		r.RatePerS = 0
		r.Concurrency = int(median.Pass)
	}
	r.Interval = new(study.Estimate(r.BySeed))
	if f.load.Level > 0 {
		r.Scale = median.Pass / f.load.Level
	}
	f.addNotices(r, pass, median.Fail == 0)
	return r, pass
}
