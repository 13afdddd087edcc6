package blis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/compat"
)

// A comparison sets one latency as simulated against the same as recorded.
type comparison struct {
	Workload map[string]float64 `json:"workload_level"`
	Requests struct {
		MAPE    float64 `json:"mape"`
		Pearson float64 `json:"pearson_r"`
		Bias    string  `json:"bias_direction"`
		Quality string  `json:"quality"`
	} `json:"request_level"`
	Count int `json:"count"`
}

func compareLatencies(pairs []pair) map[string]comparison {
	comparisons := map[string]comparison{}
	for i, name := range dimensions {
		var realUs, simUs []float64
		for _, p := range pairs {
			if p.real[i] > 0 {
				realUs, simUs = append(realUs, 1e3*p.real[i]), append(simUs, 1e3*p.sim[i])
			}
		}
		if len(realUs) > 0 {
			comparisons[name] = compare(realUs, simUs)
		}
	}
	return comparisons
}

func compare(recorded, simulated []float64) comparison {
	c := comparison{Workload: map[string]float64{}, Count: len(recorded)}
	r := &c.Requests
	for i := range recorded {
		r.MAPE += math.Abs(simulated[i]-recorded[i]) / recorded[i] / float64(c.Count)
	}
	if correlation := stat.Correlation(recorded, simulated, nil); c.Count >= 3 && !math.IsNaN(correlation) && !math.IsInf(correlation, 0) {
		r.Pearson = correlation
	}
	add := func(name string, recorded, simulated float64) {
		c.Workload["real_"+name], c.Workload["sim_"+name] = recorded, simulated
		c.Workload[name+"_error"], c.Workload[name+"_percent_error"] = simulated-recorded, (simulated-recorded)/recorded
	}
	add("mean", stat.Mean(recorded, nil), stat.Mean(simulated, nil))
	realSorted, simSorted := compat.Sorted(recorded), compat.Sorted(simulated)
	for name, p := range map[string]float64{"median": 50, "p50": 50, "p90": 90, "p95": 95, "p99": 99} {
		add(name, realSorted.Quantile(p/100), simSorted.Quantile(p/100))
	}
	r.Bias, r.Quality = bias(c.Workload["mean_error"]), quality(r.MAPE, r.Pearson)
	return c
}

func bias(meanErrorUs float64) string {
	switch {
	case math.Abs(meanErrorUs) < 1: // a trace holds whole microseconds
		return "neutral"
	case meanErrorUs > 0:
		return "over-predict"
	}
	return "under-predict"
}

func quality(mape, pearson float64) string {
	switch {
	case mape < 0.10 && pearson > 0.95:
		return "excellent"
	case mape < 0.20 && pearson > 0.85:
		return "good"
	case mape < 0.35 && pearson > 0.70:
		return "fair"
	}
	return "poor"
}

type goodputComparison struct {
	Targets    map[string]targets         `json:"targets"`
	PerClass   map[string]classComparison `json:"per_class"`
	SkippedITL bool                       `json:"skipped_itl,omitempty"`
}

type classComparison struct {
	Count           int                `json:"count"`
	RealAttainment  float64            `json:"real_slo_attainment"`
	SimAttainment   float64            `json:"sim_slo_attainment"`
	RealGoodputPerS float64            `json:"real_goodput_rps"`
	SimGoodputPerS  float64            `json:"sim_goodput_rps"`
	RealByDimension map[string]float64 `json:"real_attainment_by_dim,omitempty"`
	SimByDimension  map[string]float64 `json:"sim_attainment_by_dim,omitempty"`
}

func compareGoodput(pairs []pair, byClass map[string]targets, spanS float64) *goodputComparison {
	if len(byClass) == 0 {
		return nil
	}
	g := &goodputComparison{Targets: byClass, PerClass: map[string]classComparison{}}
	knowsITL := slices.ContainsFunc(pairs, func(p pair) bool { return p.real[itlAt] > 0 })
	for name, t := range byClass {
		if t.ITLMs > 0 && !knowsITL {
			t.ITLMs, g.SkippedITL = 0, true
		}
		var recorded, simulated attainment
		for _, p := range pairs {
			if class, _ := targetedAs(p.class, byClass); class == name {
				recorded.add(t, &p.real)
				simulated.add(t, &p.sim)
			}
		}
		g.PerClass[name] = classComparison{
			recorded.arrived, recorded.share(), simulated.share(), compat.Ratio(recorded.good, spanS), compat.Ratio(simulated.good, spanS),
			recorded.byDimension(t), simulated.byDimension(t),
		}
	}
	return g
}
