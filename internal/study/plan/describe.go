package plan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

func (gs *gpuSearch) choice(b replicaConfig) Choice {
	s := gs.template.Clone()
	gs.configure(s, b)
	pool := firstPool(s)
	choice := Choice{GPU: pool.GPU, Values: gs.plan.Axes.Labels(gs.point)}
	if b.layout.TP > 0 || !gs.plan.Layouts {
		choice.TP = pool.TP
		choice.PP = pool.PP
		choice.DP = pool.DP
	}
	return choice
}

// missRatio is by how much a run missed its objectives.
func missRatio(failure *study.Trial) float64 {
	if failure == nil || failure.Limit().Missed == nil {
		return math.Inf(1)
	}
	return study.Strain(*failure.Limit().Missed)
}

func (c *candidate) ruledOut() *RuledOut {
	why := &RuledOut{Choice: c.search.choice(c.replicaConfig), Reason: cmp.Or(c.reason, fmt.Sprintf("no fleet of up to %d GPUs will do", c.search.plan.MaxGPUs))}
	if c.failure != nil {
		why.Limit = c.failure.Limit()
	}
	return why
}

// describe reports the candidate at c.minReplicas, which is confirmed.
func (c *candidate) describe(ctx context.Context, final bool) (*searchResult, error) {
	gs, n := c.search, c.minReplicas
	keys := gs.confirmations(n, final)
	trials, err := c.tryAll(ctx, keys, final)
	if err != nil {
		return nil, err
	}
	checked := trials[0]
	if last := len(keys) - 1; keys[last].long { // which best tells this count from one fewer
		checked, trials = trials[last], trials[:last]
	}
	found, err := gs.resultOf(trials, checked)
	if err != nil {
		return nil, err
	}
	f := found.Fleet
	f.USDPerHour = c.usdPerHour(n)
	f.Tuned = c.maxSeqs+c.maxTokens > 0
	// One replica fewer failed, so the limit is expected within about one replica's worth.
	levels := capacity.Range{Factor: 1 + max(0.05, 0.5/float64(n)), Tolerance: 0.06}
	if final {
		levels.Tolerance = 0.02
	}
	err = gs.findHeadroom(f, levels, func(level float64) (*study.Trial, error) { return c.try(ctx, runKey{replicas: n, level: level}) })
	if err != nil || !final {
		return found, err
	}
	f.Summary = found.summary
	f.OneFewer, err = c.oneFewer(ctx)
	if err != nil {
		return nil, err
	}
	if fewer := f.OneFewer; fewer != nil && fewer.LongRunPassed != nil {
		f.Run = design.RunLine(gs.plan.Command, gs.plan.base, gs.lengthened(checked))
	}
	found.notices = caveats(f)
	found.candidate = c
	return found, nil
}

// lengthened is a trial's scenario on the user's seed, measured for longFactor times as long. Where one
// replica fewer is on the edge, it takes that to tell the two apart on any seed, and only who checks pays for it.
func (gs *gpuSearch) lengthened(t *study.Trial) *scenario.Scenario {
	const maxSessions = 5e6 // about a minute of CPU
	s := t.Scenario.Clone()
	measured := s.Duration - s.Warmup
	factor := min(longFactor, int(maxSessions/(gs.load.Level*time.Duration(measured).Seconds())), int(longestCheck/measured))
	s.Seed, s.Duration = gs.template.Seed, s.Warmup+measured*scenario.Duration(max(1, factor))
	return s
}

// longestCheck is well within the longest duration that a scenario takes.
const longestCheck = scenario.Duration(10 * 365 * 24 * time.Hour)

func objectives(trials []*study.Trial) []Objective {
	all := []Objective{}
	for i, slo := range trials[0].Summary.SLOs {
		var values []float64
		for _, t := range trials {
			values = append(values, *t.Summary.SLOs[i].Value) // an objective that is met has one
		}
		all = append(all, Objective{slo, study.Estimate(values)})
	}
	return all
}

// findHeadroom raises the load on a fleet until it fails. r gives the stride and the tolerance.
func (gs *gpuSearch) findHeadroom(f *Fleet, r capacity.Range, try func(level float64) (*study.Trial, error)) error {
	const maxGrowth = 100
	load := gs.load
	r.Start, r.Min = load.Level, load.Level
	r.Max = min(maxGrowth*load.Level, load.Max)
	if load.Knob == study.ByConcurrency {
		r.Step = 1
	}
	start := true
	bracket, err := r.Search(func(level float64) (bool, error) {
		if start { // which has been confirmed
			start = false
			return true, nil
		}
		trial, err := try(level)
		if err != nil || trial.Copes() {
			return err == nil, err
		}
		f.Limit = trial.Limit()
		return false, nil
	})
	f.Headroom = sigfig.Round(max(0, bracket.Pass/load.Level-1), 3)
	return err
}

func (c *candidate) oneFewer(ctx context.Context) (*OneFewer, error) {
	if c.minReplicas == len(c.replicas) {
		return nil, nil
	}
	fewer := &OneFewer{Replicas: c.minReplicas - 1}
	keys := c.search.confirmations(fewer.Replicas, true)
	for _, long := range []bool{false, true} {
		trials, err := c.tryAll(ctx, slices.DeleteFunc(slices.Clone(keys), func(key runKey) bool { return key.long != long }), true)
		if err != nil {
			return nil, err
		}
		for _, t := range trials {
			fewer.Runs++
			if t.Passed() {
				fewer.Passed++
			} else if fewer.Limit == nil || long {
				fewer.Limit = t.Limit()
			}
			if long {
				fewer.LongRunPassed = new(t.Passed())
			}
		}
		if fewer.Passed == 0 {
			break
		}
	}
	return fewer, nil
}
