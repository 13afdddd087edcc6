package capacity

import (
	"context"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// findRealRange searches again, on the answer's seed, with every step at each end of the 80% range of real step times.
func (f *finder) findRealRange(ctx context.Context, r *Result) error {
	const tolerance = 0.04
	trust := r.Summary.Trust
	if r.Level() == 0 || r.Limit == nil || trust == nil || trust.StepRange.High == 0 {
		return nil
	}
	pools, err := latency.ResolvePools(f.load.At(r.Level()))
	if err != nil {
		return err
	}
	steps := trust.StepRange
	prefill := study.PrefillStepRange(steps, pools)
	ends := []study.Slowdown{{Prefill: prefill.High, Others: steps.High}, {Prefill: prefill.Low, Others: steps.Low}}
	levels, err := study.Map(ctx, len(ends), f.env.Target.Workers(), func(i int) (float64, error) {
		scaled := *f
		scaled.env.Target = f.env.Target.SlowedBy(ends[i])
		bounds := f.Range
		bounds.Start = min(max(r.Level()/ends[i].Others, bounds.Min), bounds.Max)
		bounds.Factor = 1 + 2*tolerance
		bounds.Tolerance = max(tolerance, bounds.Tolerance)
		var s search
		err := scaled.search(ctx, &s, int(r.Seed-f.load.Seed()), bounds)
		return s.Pass, err
	})
	if err != nil {
		return err
	}
	r.RealRange = &result.Range{Low: min(levels[0], r.Level()), High: max(levels[1], r.Level())}
	return nil
}
