package plan

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
)

// maxSlowerGrowth is how many times its replicas a fleet may get to make up for slower steps.
const maxSlowerGrowth = 4

// newSensitivity returns the factors by which the real steps of a fleet's pools may be faster and slower than the simulated ones.
func newSensitivity(trust *result.Trust, pools map[string]*latency.Replica) (s *Sensitivity, faster, slower study.Slowdown) {
	const unknownErrorPct = 20 // It stands in where the step times come with no error of their own.
	s = &Sensitivity{ErrorPct: math.Ceil(cmp.Or(trust.TPOTErrorPct, unknownErrorPct)), StepRange: trust.StepRange}
	steps := s.StepRange
	if steps.Low == 0 {
		steps = result.Range{Low: 1 / (1 + s.ErrorPct/100), High: 1 + s.ErrorPct/100}
	}
	prefill := steps
	if s.StepRange.Low > 0 {
		prefill = study.PrefillStepRange(steps, pools)
	}
	if prefill != steps {
		s.PrefillStepRange = prefill
	}
	return s, study.Slowdown{Prefill: prefill.Low, Others: steps.Low}, study.Slowdown{Prefill: prefill.High, Others: steps.High}
}

// addSensitivity completes the answer of a simple search. A confirmed fleet that is then overtaken is reported without one.
func (r *searchResult) addSensitivity(ctx context.Context) (err error) {
	if r.candidate != nil {
		r.Fleet.Sensitivity, err = r.candidate.sensitivity(ctx, r.Fleet)
	}
	return err
}

// sensitivity sizes the same configuration again, on one seed, with faster and with slower steps.
func (c *candidate) sensitivity(ctx context.Context, f *Fleet) (*Sensitivity, error) {
	s, faster, slower := newSensitivity(f.Trust, c.replicas)
	resized := func(by study.Slowdown) (int, error) {
		// The search is for the highest count that fails.
		n := float64(f.Replicas)
		r := capacity.Range{Start: n * by.Others, Min: float64(len(c.replicas)), Max: min(maxSlowerGrowth*n, float64(c.maxReplicas(nil))), Factor: 1.05, Step: 1}
		bracket, err := r.Search(func(replicas float64) (bool, error) {
			trial, err := c.try(ctx, runKey{replicas: int(replicas), slowdown: by})
			return err == nil && !trial.Passed(), err
		})
		return int(bracket.Fail), err
	}
	fewest, err := resized(faster)
	if err != nil {
		return nil, err
	}
	most, err := resized(slower)
	if err != nil {
		return nil, err
	}
	// One seed can be kinder, or harsher, than those on which the answer was confirmed.
	s.Faster = min(cmp.Or(fewest, f.Replicas), f.Replicas)
	s.GPUsIfFaster = c.gpus(s.Faster)
	if most > 0 {
		s.Slower = max(most, f.Replicas)
		s.GPUsIfSlower = c.gpus(s.Slower)
	}
	return s, nil
}

// sensitivity sizes each pool again by itself, with faster and with slower steps.
func (fs *fullSearch) sensitivity(ctx context.Context, f design.Fleet, fleet *Fleet) (*Sensitivity, error) {
	pools := map[string]*latency.Replica{}
	for _, p := range f {
		pools[p.Role] = p.Replica
	}
	s, faster, slower := newSensitivity(fleet.Trust, pools)
	fewest, err := fs.resize(ctx, f, faster)
	if err != nil {
		return nil, err
	}
	if fewest == nil || fewest.GPUs() > f.GPUs() { // Faster steps never need more than the answer has.
		fewest = f
	}
	most, err := fs.resize(ctx, f, slower)
	s.Faster, s.GPUsIfFaster = fewest.Replicas(), fewest.GPUs()
	s.Slower, s.GPUsIfSlower = most.Replicas(), most.GPUs()
	return s, err
}

// resize returns the fleet with the replicas that it needs at other step times, or nil if no count within reach will do.
func (fs *fullSearch) resize(ctx context.Context, f design.Fleet, by study.Slowdown) (design.Fleet, error) {
	resized := slices.Clone(f)
	for i, p := range f {
		factor := by.Of(p.Role)
		counts := capacity.Range{Start: float64(p.Replicas) * factor, Min: 1, Max: float64(p.Replicas)}
		if factor > 1 {
			counts.Min, counts.Max = float64(p.Replicas), float64(maxSlowerGrowth*p.Replicas)
		}
		count, err := fs.size(ctx, p.Candidate, counts, by)
		if err != nil || count == 0 && factor > 1 {
			return nil, err
		}
		resized[i].Replicas = cmp.Or(count, p.Replicas)
	}
	if len(f) == 1 || fs.load.Knob != study.ByConcurrency {
		return resized, nil
	}
	// In a closed loop each pool's speed sets the other's load, which sizing them apart misses.
	return fs.grow(ctx, resized, &goal{below: math.Inf(1), check: func(ctx context.Context, f design.Fleet) (*study.Trial, error) {
		return fs.firstFailure(ctx, f, []fleetRun{{slowdown: by}})
	}})
}
