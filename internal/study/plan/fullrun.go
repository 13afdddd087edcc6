package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// The designs of a gpuSearch are its candidates for a full search, with the demand that they were estimated for.
type designs struct {
	demand  *design.Demand
	all     []*design.Candidate
	whyNone string
}

func (gs *gpuSearch) designs(ctx context.Context) (*designs, error) {
	if gs.known != nil {
		return gs.known, nil
	}
	demand, err := gs.traffic.sample(ctx, gs.target(), gs.load)
	if err != nil {
		return nil, err
	}
	template := gs.template.Clone()
	gs.configure(template, replicaConfig{})
	p := gs.plan
	space := design.Space{Template: template, Demand: demand, Given: p.Given, PrefillGPUs: p.PrefillGPUs, MaxGPUs: p.MaxGPUs, UpTo: design.SeparatePools}
	space.Given.Layout = !p.Layouts
	space.Given.Router = p.Given.Router || p.target.OwnPolicies
	all, whyNone, err := space.Candidates(ctx)
	if err != nil {
		return nil, err
	}
	gs.known = &designs{demand, all, whyNone}
	return gs.known, nil
}

// isSteady reports whether the load is the same all the time, and leaves the length of a run to the search.
func (gs *gpuSearch) isSteady() bool {
	return !gs.load.Shaped && len(gs.load.Fixed) == 0 && !study.Limited(gs.template)
}

// A span is how long a run of steady traffic measures.
type span struct {
	// It measures this many requests, or for this many lifetimes of a request if that is longer.
	requests, lifetimes float64
	// It also measures for at least this many lifetimes of a session.
	sessions float64
	// It warms up until the sessions send this share of their steady flow of tokens.
	rampShare float64
	// rounds, if set, shortens a closed loop of sessions with several turns. Their mix settles within one round.
	rounds float64
}

var (
	poolSpan  = span{requests: 3000, lifetimes: 2.5, sessions: 0.3, rampShare: 0.98, rounds: 3}
	fleetSpan = span{requests: 12_000, lifetimes: 2.5, sessions: 0.3, rampShare: 0.98}
	// longSpan is for the confirming run in which a slow overload shows.
	longSpan = span{requests: 60_000, lifetimes: 10, sessions: 0.6, rampShare: 0.995}
)

// seconds returns the warm-up and the measured time of a run at a rate of requests.
func (sp span) seconds(d *design.Demand, requestsPerS float64) (warmup, measured float64) {
	const (
		warmupLifetimes   = 2
		shortest, longest = 30, 30 * 24 * 3600
	)
	measured = min(longest, max(shortest, sp.requests/requestsPerS, sp.lifetimes*d.RequestS, sp.sessions*d.SessionS))
	return min(longest, max(measured/10, warmupLifetimes*d.RequestS, d.RampS(sp.rampShare))), measured
}

// A fleetRun names one simulation of a whole fleet. Its zero value is the first seed, at the planned load.
type fleetRun struct {
	seed     int
	long     bool
	level    float64
	slowdown study.Slowdown
}

// scenarioAt has the traffic at a level, on the search's GPU, with the length of its run.
func (fs *fullSearch) scenarioAt(level float64, d *design.Demand, sp span) *scenario.Scenario {
	s := fs.load.At(level)
	fs.configure(s, replicaConfig{})
	growth := level / fs.load.Level
	switch {
	case fs.load.Knob != study.ByRate || fs.load.Shaped:
	case study.Limited(s):
		keepSpan(s, growth)
	default:
		warmup, measured := sp.seconds(d, growth*d.RequestsPerS)
		wholeSeconds := func(s float64) scenario.Duration { return scenario.Duration(time.Duration(math.Ceil(s)) * time.Second) }
		s.Warmup = cmp.Or(s.Warmup, wholeSeconds(warmup))
		s.Duration = s.Warmup + wholeSeconds(measured)
		// Sessions that outlast the run would finish on a cluster that is emptying, which flatters it.
		if d.Turns > 1 && !slices.ContainsFunc(study.Objectives(s), func(o scenario.Objective) bool { return o.Metric == "session" }) {
			s.Finish = "requests"
		}
	}
	return s
}

// simulate runs a scenario, or recalls its run, and counts it towards the search's effort.
func (fs *fullSearch) simulate(ctx context.Context, name string, level float64, by study.Slowdown, sp span, build func() *scenario.Scenario) (*study.Trial, error) {
	trial, err := fs.cachedRun(runKey{design: name, slowdown: by}, func() (*study.Trial, error) {
		return fs.measure(ctx, fs.target().SlowedBy(by), build(), level, sp)
	})
	if err != nil {
		return nil, err
	}
	name = fmt.Sprint(name, by)
	if !fs.seen[name] {
		const setupCost = 500 // Starting a run takes as long as this many requests.
		fs.seen[name] = true
		requests := float64(trial.Summary.Requests.Total + trial.Summary.WarmupRequests)
		fs.spent.requests += setupCost + requests
		fs.spent.runs += max(1, math.Sqrt(requests/fleetSpan.requests))
	}
	return trial, nil
}

// measure runs a scenario from scenarioAt. If the search chose its length, the objectives must also hold without
// the last arrivals, which finish on a cluster that is emptying. In so short a run they would flatter it.
func (fs *fullSearch) measure(ctx context.Context, target study.Target, s *scenario.Scenario, level float64, sp span) (*study.Trial, error) {
	if study.Limited(fs.template) || s.Duration == 0 {
		length := study.Length{Sessions: min(sp.requests, fleetLength.Sessions) / fs.demand.Turns}
		if fs.demand.Turns > 1 {
			length.Rounds = sp.rounds
		}
		return fs.load.Try(ctx, target, s, level, length)
	}
	const maxShare = 0.4 // of the measured time
	cooldown := min(time.Duration(fs.demand.RequestS*float64(time.Second)), time.Duration(maxShare*float64(s.Duration-s.Warmup)))
	steady, end := metrics.NewCollector(s), time.Duration(s.Duration)-cooldown
	target = target.With(func(options *runner.Options) {
		options.OnRecord = func(r *result.Record) {
			if r.Due < end {
				steady.Group(r.Labels).Add(r)
			}
		}
	})
	trial, err := fs.load.Try(ctx, target, s, level, study.Length{})
	if err != nil {
		return nil, err
	}
	var judged result.Summary
	steady.Report(&judged)
	for i, whole := range trial.Summary.SLOs {
		at := slices.IndexFunc(judged.SLOs, func(slo result.SLO) bool {
			return slo.Expr == whole.Expr && slo.Client == whole.Client && slo.Class == whole.Class && slo.Unit == "ms" && slo.Value != nil
		})
		if at >= 0 && whole.Met && study.Strain(judged.SLOs[at]) > study.Strain(whole) {
			trial.Summary.SLOs[i] = judged.SLOs[at]
		}
	}
	trial.Short = false // The long run looks for a slow overload.
	return trial, nil
}

func (fs *fullSearch) noteFailure(trial *study.Trial) {
	if fs.closest == nil || missRatio(trial) < missRatio(fs.closest) {
		fs.closest = trial
	}
}

// tryFleet simulates a whole fleet.
func (fs *fullSearch) tryFleet(ctx context.Context, f design.Fleet, run fleetRun) (*study.Trial, error) {
	level, sp := cmp.Or(run.level, fs.load.Level), fleetSpan
	if run.long {
		sp = longSpan
	}
	fs.reportf("simulating %s", fleetTitle(f))
	return fs.simulate(ctx, fmt.Sprint(f.Key(), run), level, run.slowdown, sp, func() *scenario.Scenario {
		s := fs.scenarioAt(level, fs.demand, sp)
		f.Install(s)
		return study.Reseeded(s, run.seed)
	})
}

// firstFailure makes the runs in turn, and returns the first that the fleet fails, or nil.
func (fs *fullSearch) firstFailure(ctx context.Context, f design.Fleet, runs []fleetRun) (*study.Trial, error) {
	for _, run := range runs {
		trial, err := fs.tryFleet(ctx, f, run)
		if err != nil {
			return nil, err
		}
		if !trial.Passed() {
			fs.noteFailure(trial)
			return trial, nil
		}
	}
	return nil, nil
}

// checkOnce judges a fleet on the first seed, and reports one that passes as found.
func (fs *fullSearch) checkOnce(ctx context.Context, f design.Fleet) (*study.Trial, error) {
	check := fs.checkWhole
	if fs.ranksBySample(f) {
		check = fs.checkSample
	}
	failure, err := check(ctx, f)
	if failure != nil || err != nil {
		return failure, err
	}
	found, err := fs.describeOnce(ctx, f)
	if err == nil {
		fs.plan.offer(fs.gpuSearch, found)
	}
	return nil, err
}

// ranksBySample reports whether a few of a fleet's replicas stand for it until it is the answer.
func (fs *fullSearch) ranksBySample(f design.Fleet) bool { return fs.isHuge() && len(f) == 1 }

func (fs *fullSearch) checkWhole(ctx context.Context, f design.Fleet) (*study.Trial, error) {
	return fs.firstFailure(ctx, f, []fleetRun{{}})
}

// checkSample judges a fleet of one pool by the run that sized the pool.
func (fs *fullSearch) checkSample(ctx context.Context, f design.Fleet) (*study.Trial, error) {
	trial, err := fs.tryByItself(ctx, f[0], study.Slowdown{})
	if err != nil || trial.Copes() {
		return nil, err
	}
	return trial, nil
}

// confirmingRuns lists the runs that the answer must pass. The long one comes early, since it is the likeliest to fail.
// Of a large fleet it comes first, since no run is cheap.
func (fs *fullSearch) confirmingRuns() []fleetRun {
	runs := []fleetRun{{}}
	if fs.load.Knob == study.ByRate && !fs.load.Shaped && !study.Limited(fs.template) {
		runs = append(runs, fleetRun{seed: fs.plan.Seeds, long: true})
	}
	if fs.isLarge() {
		slices.Reverse(runs)
	}
	if fs.isHuge() && !fs.plan.SeedsGiven { // Such runs hardly differ by seed, and the long one has a seed of its own.
		return runs
	}
	for seed := 1; seed < fs.plan.Seeds; seed++ {
		runs = append(runs, fleetRun{seed: seed})
	}
	return runs
}

func (fs *fullSearch) checkFully(ctx context.Context, f design.Fleet) (*study.Trial, error) {
	return fs.firstFailure(ctx, f, fs.confirmingRuns())
}

// tryByItself simulates one pool beside an ideal partner. Of a large pool, a few replicas get their share of the load.
func (fs *fullSearch) tryByItself(ctx context.Context, p design.Pool, by study.Slowdown) (*study.Trial, error) {
	demand, decodeStep := *fs.demand, fs.demand.DecodeStep()
	if p.Role == poolrole.Prefill && fs.load.Knob == study.ByRate && demand.Turns == 1 {
		// No later request waits for a reply, so replies may as well be instant, and the run short.
		decodeStep = time.Microsecond
		demand.RequestS, demand.SessionS = 0, 0
	}
	fs.reportf("sizing %s", fleetTitle(design.Fleet{p}))
	name, level := "alone "+design.Fleet{p}.Key(), fs.load.Level
	if simulated := fs.standIns(p, &demand); simulated < p.Replicas {
		level = max(fs.load.Min, level*float64(simulated)/float64(p.Replicas))
		p.Replicas = simulated
	}
	trial, err := fs.simulate(ctx, name, level, by, poolSpan, func() *scenario.Scenario {
		s := fs.scenarioAt(level, &demand, poolSpan)
		p.InstallAlone(s, decodeStep)
		return s
	})
	if err != nil {
		return nil, err
	}
	// A prefill pool answers only for what happens before the first token.
	judged, summary := *trial, *trial.Summary
	summary.SLOs = slices.DeleteFunc(slices.Clone(summary.SLOs), func(slo result.SLO) bool {
		return p.Role == poolrole.Prefill && !slices.Contains([]string{"ttft", "queue", "error_rate"}, study.ObjectiveOf(slo).Metric)
	})
	judged.Summary = &summary
	if !judged.Copes() {
		fs.noteFailure(&judged)
	}
	return &judged, nil
}

// wholeRunRequests is the size of a run of the whole fleet, or 0 if the search does not choose it.
func (fs *fullSearch) wholeRunRequests() float64 {
	if fs.load.Knob != study.ByRate || !fs.isSteady() {
		return 0
	}
	warmup, measured := fleetSpan.seconds(fs.demand, fs.demand.RequestsPerS)
	return (warmup + measured) * fs.demand.RequestsPerS
}

// isLarge reports whether a run of a whole fleet is so slow that the search must be sparing with them.
func (fs *fullSearch) isLarge() bool { return fs.wholeRunRequests() > 1.25*fleetSpan.requests }

// isHuge reports whether the search can afford such runs only for its answer. Long sessions at a high rate need them.
func (fs *fullSearch) isHuge() bool { return fs.wholeRunRequests() > 8*fleetSpan.requests }

// standIns is how many of a pool's replicas are simulated when it is sized.
func (fs *fullSearch) standIns(p design.Pool, d *design.Demand) int {
	s := fs.template
	closed := fs.load.Knob == study.ByConcurrency
	divisible := (!closed || d.Turns > 1) && !fs.load.Shaped && len(fs.load.Fixed) == 0 && s.Requests+s.Sessions == 0 &&
		!mayShed(s) && !fs.plan.target.OwnPolicies && !slices.ContainsFunc(s.Cluster.TierNames(), func(name string) bool { return s.Cluster.Tiers[name].Shared })
	if !divisible {
		return p.Replicas
	}
	fewest := 1
	if d.SharesText() { // The router must have a choice to get wrong.
		fewest = 3
		if !p.FollowsCache {
			fewest = 6
		}
	}
	warmup, measured := poolSpan.seconds(d, d.RequestsPerS)
	requests := d.RequestsPerS * (warmup + measured)
	if closed {
		requests = (1 + poolSpan.rounds) * fs.load.Level * d.Turns
	}
	requestsEach := requests / float64(p.Replicas)
	return min(p.Replicas, max(fewest, int(2*poolSpan.requests/requestsEach)))
}

// fleetTitle names a fleet in a line of progress.
func fleetTitle(f design.Fleet) string {
	title := ""
	for i, p := range f {
		if i > 0 {
			title += " + "
		}
		title += fmt.Sprintf("%d × %v", p.Replicas, p.Replica.Machine.Layout)
		if p.Role != poolrole.Both {
			title += " for " + p.Role
		}
	}
	return title
}
