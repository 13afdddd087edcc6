package dayplan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A setting is a model's bounds, in replicas of all its pools, and the index of its target in targetFactors.
type setting struct{ min, max, targetIndex int }

// targetFactors holds the targets that are tried, as multiples of a full replica's signal. Some are above 1
// because a scaler keeps the size that its highest recent reading asked for, and readings scatter.
var targetFactors = []float64{0.4, 0.55, 0.7, 0.85, 1, 1.2, 1.45}

const firstTarget = 4

// searchMargin is the share of each latency bound that a day must leave over on one seed, so that it is likely to pass on others.
const searchMargin = 0.05

// An attempt is a setting with the day that the model had on it, alone.
type attempt struct {
	setting
	outcome
	gpuHours, usd float64
}

func (t *attempt) passed() bool { return t.miss == nil }

// applyTo gives the model's pools their layout and a setting, within what the scenario itself states.
func (m *model) applyTo(s *scenario.Scenario, at setting) {
	m.layout.applyTo(s)
	// The day begins with a spare replica, as one that follows another would.
	start := m.layout.needs(m.demand.share[0])
	start += min(start, 1)
	fewest, most, first := m.divide(at.min), m.divide(at.max), m.divide(start)
	for i, p := range m.pools {
		cfg := s.Cluster.Pools[p.name]
		if !p.scales {
			cfg.Replicas = max(most[i], replicasForFailures(s, p.name))
			continue
		}
		if p.role == poolrole.Prefill {
			fewest[i] = max(fewest[i], 1)
		}
		scaling := cfg.Scaling
		scaling.Max = min(max(most[i], p.min), cmp.Or(p.max, math.MaxInt))
		scaling.Min = min(max(fewest[i], p.min), scaling.Max)
		scaling.Target = cmp.Or(p.target, m.targetFor(p, scaling, at.targetIndex))
		cfg.Replicas = min(max(first[i], scaling.Min), scaling.Max)
	}
}

// replicasForFailures is how many replicas a pool must have for the scenario's failures to find theirs.
func replicasForFailures(s *scenario.Scenario, pool string) (replicas int) {
	for _, f := range s.Cluster.Failures {
		if f.Pool == pool || f.Pool == "" {
			replicas = max(replicas, f.Replica+f.Count)
		}
	}
	return replicas
}

func (m *model) targetFor(p *pool, scaling *scenario.Scaling, targetIndex int) float64 {
	const digits, lowestKV, highestKV = 2, 0.01, 0.95
	target := sigfig.Round(targetFactors[targetIndex]*m.layout.fullAt(p, scaling.Signal), digits)
	if scaling.Signal == "kv" {
		return max(min(target, highestKV), lowestKV, scaling.DownTarget)
	}
	return max(target, 1, scaling.DownTarget)
}

// choosesTarget reports whether any pool leaves its target to the plan.
func (m *model) choosesTarget() bool {
	return slices.ContainsFunc(m.pools, func(p *pool) bool { return p.scales && p.target == 0 })
}

// tryDay runs the model alone on a setting. With stopEarly, the run ends at the first period that misses.
func (m *model) tryDay(ctx context.Context, at setting, seed int, stopEarly bool) (*attempt, error) {
	s := study.Reseeded(m.alone(), seed)
	m.applyTo(s, at)
	if slices.ContainsFunc(m.pools, func(p *pool) bool { return p.scales && s.Cluster.Pools[p.name].Scaling.Sleep != nil }) {
		withAmpleNodes(s)
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	judge := m.newJudge(searchMargin)
	// The loop notices a cancellation at no fixed moment, so what follows the decision to stop is not counted.
	stopped := false
	summary, err := m.target("a day on %s", at.describe()).Run(running, s, runner.Options{OnRecord: func(r *result.Record) {
		if stopped || r.Model != m.label {
			return
		}
		judge.add(r)
		if stopEarly && judge.hasMissed(r.Done) {
			stopped = true
			stop()
		}
	}})
	if err != nil && (!stopped || summary == nil || ctx.Err() != nil) {
		return nil, err
	}
	t := &attempt{setting: at, outcome: judge.outcome(summary)}
	t.gpuHours, t.usd = m.costIn(summary)
	return t, nil
}

func (at setting) describe() string {
	if at.min == at.max {
		return fmt.Sprint(at.max, " replicas")
	}
	return fmt.Sprintf("%d to %d replicas", at.min, at.max)
}

// costIn is what the model's pools cost over the day. The moments after its end, in which the last requests finish, are left out.
func (m *model) costIn(summary *result.Summary) (gpuHours, usd float64) {
	for i, p := range m.pools {
		hours := summary.Cluster.Pools[p.name].MeanReplicas * m.planner.day.length.Hours()
		gpuHours += hours * gpusOf(m.layout.replicas[i])
		usd += hours * priceOf(m.layout.replicas[i])
	}
	return gpuHours, usd
}

// size finds the model's fixed fleet, and then the scaling that costs least.
func (m *model) size(ctx context.Context) error {
	if m.layout == nil {
		return nil
	}
	if err := m.layout.measureFleet(ctx); err != nil {
		return err
	}
	if err := m.sizeFixed(ctx); err != nil {
		return err
	}
	if m.scales() && m.fixed.passed() {
		if err := m.sizeScaling(ctx); err != nil {
			return err
		}
	}
	m.planner.sized.Add(1)
	return nil
}

// sizeFixed moves from the steady runs' estimate in growing strides until it has a count that passes and one that does not, and then bisects.
func (m *model) sizeFixed(ctx context.Context) error {
	lowest := max(m.minReplicas(), len(m.pools))
	n := max(lowest, min(m.layout.needs(1), m.layout.limit()))
	// A spike that is shorter than a window may need far more than the estimate.
	highest := max(lowest, min(m.layout.limit(), 16*n))
	failed, passed := lowest-1, highest+1
	for stride := 1; passed-failed > 1; stride *= 2 {
		t, err := m.tryDay(ctx, setting{n, n, firstTarget}, 0, n < highest)
		if err != nil {
			return err
		}
		if t.passed() || n == highest {
			m.fixed, m.chosen = t, t
		}
		if t.passed() {
			passed, n = n, n-stride
		} else {
			failed, n = n, n+stride
		}
		if failed >= lowest && passed <= highest {
			n = (failed + passed) / 2
		}
		n = min(max(n, failed+1), passed-1)
	}
	return nil
}

// sizeScaling keeps the fixed fleet's size as the max. It raises the min only if no target will do without that.
func (m *model) sizeScaling(ctx context.Context) error {
	most, failedMin := m.fixed.max, m.minReplicas()-1
	for fewest := m.minReplicas(); fewest < most; fewest = m.raised(fewest, most) {
		found, err := m.findTarget(ctx, setting{fewest, most, firstTarget})
		if err != nil {
			return err
		}
		if found {
			break
		}
		failedMin = fewest
	}
	// The strides may have gone further than was needed.
	for at := m.chosen.setting; at.min-failedMin > 1 && failedMin > 0; at = m.chosen.setting {
		at.min = (failedMin + at.min) / 2
		better, err := m.offer(ctx, at)
		if err != nil {
			return err
		}
		if !better {
			failedMin = at.min
		}
	}
	return nil
}

// raised is the next min to try.
func (m *model) raised(fewest, most int) int {
	if fewest == 0 {
		return len(m.pools)
	}
	return (fewest + most + 1) / 2
}

// offer tries a setting, and keeps it if it passes for no more GPU-hours than the best so far.
func (m *model) offer(ctx context.Context, at setting) (better bool, err error) {
	t, err := m.tryDay(ctx, at, 0, true)
	if err != nil || !t.passed() || t.gpuHours > m.chosen.gpuHours {
		return false, err
	}
	m.chosen = t
	return true, nil
}

// findTarget raises the target while that passes and saves, or else lowers it until it passes.
func (m *model) findTarget(ctx context.Context, at setting) (found bool, err error) {
	const worthARun = 0.98
	found, err = m.offer(ctx, at)
	if err != nil || !m.choosesTarget() || at.max == len(m.pools) {
		return found, err
	}
	if !found {
		for !found && err == nil && at.targetIndex > 0 {
			at.targetIndex--
			found, err = m.offer(ctx, at)
		}
		return found, err
	}
	for saves := true; saves && err == nil && at.targetIndex < len(targetFactors)-1; {
		before := m.chosen.gpuHours
		at.targetIndex++
		_, err = m.offer(ctx, at)
		saves = m.chosen.gpuHours < worthARun*before
	}
	return true, err
}

// safer returns the next setting to try after a miss, or false if there is none.
func (m *model) safer(at setting, o outcome) (setting, bool) {
	wasFull := at.min == at.max || m.meanGPUsIn(o.summary, o.miss.Period) > 0.97*m.layout.weigh(at.max, gpusOf)
	switch {
	case wasFull && at.max >= m.layout.limit():
		return at, false
	case wasFull && !m.scales():
		return setting{at.max + 1, at.max + 1, at.targetIndex}, true
	case wasFull:
		at.max++
	case at.min > 0 && at.targetIndex > 0 && m.choosesTarget():
		at.targetIndex--
	default:
		at.min = max(at.min+1, len(m.pools))
	}
	return at, true
}

// gpusByWindow is the mean number of GPUs that the model held in each window.
func (m *model) gpusByWindow(summary *result.Summary) []float64 {
	named := func(name string) int {
		return slices.IndexFunc(summary.Series, func(s result.Series) bool { return s.Name == name })
	}
	i, each := named(cluster.GPUSeries(m.label)), 1.0
	if i < 0 { // A lone model without nodes has only a count of replicas.
		i = named("replicas")
		replicas := 0.0
		for _, p := range m.pools {
			replicas += summary.Cluster.Pools[p.name].MeanReplicas
		}
		gpuHours, _ := m.costIn(summary)
		each = gpuHours / m.planner.day.length.Hours() / cmp.Or(replicas, 1)
	}
	series, width := summary.Series[i], m.planner.day.startOf(1).Seconds()
	gpus := make([]float64, windows)
	for w := range gpus {
		from, to, covered := float64(w)*width, float64(w+1)*width, 0.0
		for k := int(from / series.WindowS); k < len(series.Values) && float64(k)*series.WindowS < to; k++ {
			if value := series.Values[k]; value != nil {
				overlap := min(to, float64(k+1)*series.WindowS) - max(from, float64(k)*series.WindowS)
				gpus[w] += each * *value * overlap
				covered += overlap
			}
		}
		gpus[w] = sigfig.Round(gpus[w]/cmp.Or(covered, 1), 4)
	}
	return gpus
}

func (m *model) meanGPUsIn(summary *result.Summary, when Period) float64 {
	width := m.planner.day.startOf(1).Seconds()
	gpus := m.gpusByWindow(summary)[int(when.FromS/width+0.5):int(when.ToS/width+0.5)]
	return sum(gpus) / float64(len(gpus))
}
