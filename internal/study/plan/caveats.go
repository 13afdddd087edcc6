package plan

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/study"
)

// caveats says where the answer is less firm than it looks.
func caveats(f *Fleet) (warnings notice.List) {
	if f.Short {
		warnings.Warnf("short-runs", "The runs were short compared with the time that a session takes, so a slow overload may have passed; run for longer, or leave the length to plan.")
	}
	for _, o := range f.SLOs {
		// One more run varies by the root of n+1 times as much as the mean of n does.
		if i := o.Interval; i.Low != nil {
			reach, objective := (*i.High-i.Mean)*math.Sqrt(float64(i.N+1)), study.ObjectiveOf(o.SLO)
			if !objective.Holds(i.Mean+reach) || !objective.Holds(max(0, i.Mean-reach)) {
				warnings.Warnf("narrow-pass", "%s was met on every seed, but by less than it varies between seeds, so another may miss it; add a replica, or --seeds.", o.Expr)
			}
		}
	}
	if f.OneFewer != nil && f.OneFewer.Limit == nil {
		warnings.Warnf("one-fewer-passed", "One replica fewer passed too, though the search had ruled it out, so a cheaper fleet may exist; try counts with 'loadline sweep'.")
	}
	return warnings
}

// engineCaveats warns if another engine on the answer's GPU needs no more than the answer would with slower steps.
func engineCaveats(fleets []Fleet) (warnings notice.List) {
	if len(fleets) == 0 || fleets[0].Sensitivity == nil {
		return nil
	}
	first := &fleets[0]
	slower := first.Sensitivity.GPUsIfSlower
	rival := slices.IndexFunc(fleets, func(f Fleet) bool {
		return f.GPU == first.GPU && f.Engine != first.Engine && (slower == 0 || f.GPUs <= slower)
	})
	if rival > 0 {
		warnings.Warnf("engines-close", "The difference between %s and %s is within the model's error, so benchmark a replica of each before you choose.", first.Engine, fleets[rival].Engine)
	}
	return warnings
}

// priceCaveats warns if the choice of the first fleet's GPU over the others rests on rough prices.
func priceCaveats(fleets []Fleet) (warnings notice.List) {
	next := slices.IndexFunc(fleets, func(f Fleet) bool { return f.GPU != fleets[0].GPU })
	if next < 0 {
		return nil
	}
	first, runnerUp := &fleets[0], &fleets[next]
	if slices.ContainsFunc(fleets, func(f Fleet) bool { return f.RoughPrice }) && first.USDPerHour > 0 {
		warnings.Warnf("rough-prices", "The ranking rests on the catalogue's rough prices, which come from a cost model. "+
			"%s loses its place to %s if it costs %.0f%% more. Give your own, for the GPUs that you can get, like --gpu h100=2.49,a100=1.29.",
			first.GPU, runnerUp.GPU, math.Ceil(100*(runnerUp.USDPerHour/first.USDPerHour-1)))
	}
	return warnings
}
