package compat

import (
	"math"
	"slices"
)

// Samples are values in rising order. The other tools report exact percentiles, so no histogram stands in for them.
type Samples []float64

// Sorted makes samples of values, which it reorders.
func Sorted(values []float64) Samples {
	slices.Sort(values)
	return values
}

// Quantile is that of the package's function.
func (s Samples) Quantile(q float64) float64 {
	return Quantile(len(s), q, func(rank int) float64 { return s[rank] })
}

// Quantile interpolates between the two of n values around rank q × (n − 1), as NumPy does. It is 0 of none.
func Quantile(n int, q float64, sorted func(rank int) float64) float64 {
	if n == 0 {
		return 0
	}
	rank, share := math.Modf(q * float64(n-1))
	below := sorted(int(rank))
	return below + share*(sorted(min(int(rank)+1, n-1))-below)
}

// Sum adds them up.
func (s Samples) Sum() (sum float64) {
	for _, v := range s {
		sum += v
	}
	return sum
}

// Mean is 0 of none.
func (s Samples) Mean() float64 { return Ratio(s.Sum(), len(s)) }

// StdDev is the population's.
func (s Samples) StdDev() float64 {
	mean, squares := s.Mean(), 0.0
	for _, v := range s {
		squares += (v - mean) * (v - mean)
	}
	return math.Sqrt(Ratio(squares, len(s)))
}

// Ratio is 0 where there is nothing to divide by, as in the other tools' files.
func Ratio[A, B Number](a A, b B) float64 {
	if b <= 0 {
		return 0
	}
	return float64(a) / float64(b)
}
