package study

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// An Interval is a mean over N independent runs, with its 95% confidence
// interval by Student's t. With one run nothing is known of the spread, and Low and High are absent.
type Interval struct {
	Mean float64  `json:"mean"`
	Low  *float64 `json:"low,omitempty"`
	High *float64 `json:"high,omitempty"`
	N    int      `json:"n"`
}

// Estimate needs at least one sample.
func Estimate(samples []float64) Interval {
	if slices.Min(samples) == slices.Max(samples) { // summing would blur an exact figure
		exact := Interval{Mean: samples[0], N: len(samples)}
		if len(samples) > 1 {
			exact.Low = new(exact.Mean)
			exact.High = new(exact.Mean)
		}
		return exact
	}
	n := float64(len(samples))
	mean, deviation := stat.MeanStdDev(samples, nil)
	half := studentsT(len(samples)) * deviation / math.Sqrt(n)
	return Interval{Mean: mean, Low: new(mean - half), High: new(mean + half), N: len(samples)}
}

// knownT holds studentsT by the number of samples. Working it out takes longer than all else that a sweep does for a figure.
var knownT sync.Map

// studentsT is how many standard errors a 95% interval reaches to each side.
func studentsT(samples int) float64 {
	t, known := knownT.Load(samples)
	if !known {
		t = distuv.StudentsT{Sigma: 1, Nu: float64(samples - 1)}.Quantile(0.975)
		knownT.Store(samples, t)
	}
	return t.(float64)
}

// PairedChange estimates samples/baseline - 1 from runs paired by seed, so that
// what a seed does to both cancels. It averages logarithms, which treats a
// doubling and a halving alike. It reports false unless every figure is above 0.
func PairedChange(samples, baseline []float64) (Interval, bool) {
	if len(samples) == 0 || len(samples) != len(baseline) || !(slices.Min(samples) > 0 && slices.Min(baseline) > 0) {
		return Interval{}, false
	}
	logs := make([]float64, len(samples))
	for i := range samples {
		logs[i] = math.Log(samples[i] / baseline[i])
	}
	change := Estimate(logs)
	for _, v := range []*float64{&change.Mean, change.Low, change.High} {
		if v != nil {
			*v = math.Expm1(*v)
		}
	}
	return change, true
}

// Excludes reports whether the interval is known, and lies wholly to one side of v.
func (i Interval) Excludes(v float64) bool { return i.Low != nil && (*i.Low > v || *i.High < v) }
