package survey

import (
	"maps"
	"math"
	"slices"
)

// Figures describe a quantity over a trace. Percentiles are values that occur.
type Figures struct {
	Total float64 `json:"total"`
	Mean  float64 `json:"mean"`
	Min   float64 `json:"min"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P99   float64 `json:"p99"`
	Max   float64 `json:"max"`
}

// counts holds how often each value occurs. Lengths repeat, so it stays small and is exact.
type counts map[float64]int

// addRounded keeps three significant digits of a quantity that seldom repeats.
func (c counts) addRounded(v float64) { c[rounded(v)]++ }

func rounded(v float64) float64 {
	if v <= 0 {
		return 0
	}
	exponent := int(math.Floor(math.Log10(v))) - 2
	if exponent < 0 {
		return math.Round(v*math.Pow10(-exponent)) / math.Pow10(-exponent)
	}
	return math.Round(v/math.Pow10(exponent)) * math.Pow10(exponent)
}

func (c counts) samples() (n int) {
	for _, count := range c {
		n += count
	}
	return n
}

// figures is nil if there are no samples.
func (c counts) figures() *Figures {
	if len(c) == 0 {
		return nil
	}
	values, n := slices.Sorted(maps.Keys(c)), float64(c.samples())
	f := &Figures{Min: values[0], Max: values[len(values)-1]}
	below := 0.0
	for _, v := range values {
		f.Total += v * float64(c[v])
		for share, percentile := range map[float64]*float64{0.5: &f.P50, 0.9: &f.P90, 0.99: &f.P99} {
			if below < share*n {
				*percentile = v
			}
		}
		below += float64(c[v])
	}
	f.Mean = f.Total / n
	return f
}

// binEdges cut a distribution into shares, in thousandths. They are finer in the tail, which sets the high percentiles.
var binEdges = []int{50, 100, 200, 300, 400, 500, 600, 700, 800, 850, 900, 940, 970, 985, 995, 1000}

// bins gives the mean of each share of the distribution, rounded, and its weight. So the mean is kept, and no single row shows.
func (c counts) bins(round func(float64) float64) (means, weights []float64) {
	values, perSample := slices.Sorted(maps.Keys(c)), 1000/float64(c.samples())
	next, left, from := 0, 0.0, 0 // left is the weight of values[next-1] that no bin has taken
	for _, edge := range binEdges {
		width, sum := float64(edge-from), 0.0
		for wanted := width; wanted > 1e-9; {
			if left <= 0 {
				next = min(next+1, len(values))
				left = float64(c[values[next-1]]) * perSample
			}
			taken := min(wanted, left)
			sum = sum + taken*values[next-1]
			wanted -= taken
			left -= taken
		}
		if mean := round(sum / width); len(means) > 0 && means[len(means)-1] == mean {
			weights[len(weights)-1] += width
		} else {
			means, weights = append(means, mean), append(weights, width)
		}
		from = edge
	}
	return means, weights
}
