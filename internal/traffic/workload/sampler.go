package workload

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/scenario"
)

// A Sampler draws from a distribution. A draw depends on its key alone, except
// that a stair counts its draws.
type Sampler struct {
	draw      func() float64 // nil for a constant, which is then low
	low, high float64
	stream    *rng.Stream
	drawn     int
	inTurn    bool // its values follow each other, and not from their keys
}

// z99 is the standard normal's 99th percentile.
const z99 = 2.3263478740408408

// Counts samples whole numbers within least..most. An absent distribution gives absent.
func Counts(d *scenario.Numbers, absent, least, most int) *Sampler {
	if d == nil {
		return &Sampler{low: float64(absent)}
	}
	return newSampler(d, float64(least), float64(most), true)
}

// Reals samples numbers within least..most. An absent distribution gives 0.
func Reals(d *scenario.Numbers, least, most float64) *Sampler {
	if d == nil {
		return &Sampler{}
	}
	return newSampler(d, least, most, false)
}

// Delays samples durations. An absent distribution gives 0.
func Delays(d *scenario.Delays) *Sampler {
	if d == nil {
		return &Sampler{}
	}
	return newSampler(d, 0, float64(Horizon), false)
}

// Float is the draw that the field of that number has under key.
func (s *Sampler) Float(key rng.Key, field uint64) float64 {
	if s.draw == nil {
		return s.low
	}
	return s.vary(key, field)
}

// Int is Float, rounded.
func (s *Sampler) Int(key rng.Key, field uint64) int { return int(s.Float(key, field) + 0.5) }

// Time is Float as a duration.
func (s *Sampler) Time(key rng.Key, field uint64) clock.Time {
	return clock.Time(s.Float(key, field) + 0.5)
}

func (s *Sampler) vary(key rng.Key, field uint64) float64 {
	s.stream.Reset(key.Index(field))
	return s.clamp(s.draw())
}

func (s *Sampler) clamp(v float64) float64 {
	switch {
	case v < s.low:
		return s.low
	case v <= s.high:
		return v
	}
	return s.high // also for NaN, which only an overflow gives
}

func newSampler[T float64 | scenario.Duration](d *scenario.Distribution[T], least, most float64, whole bool) *Sampler {
	s := &Sampler{low: max(least, float64(d.Min)), high: most, stream: rng.New(0)}
	if d.Max > 0 || d.Kind == "uniform" {
		s.high = min(most, float64(d.Max))
	}
	r := s.stream
	mean, stddev := float64(d.Mean), float64(d.StdDev)
	low, width := float64(d.Min), float64(d.Max-d.Min)
	switch d.Kind {
	case "constant":
		s.low = s.clamp(float64(d.Value))
	case "uniform":
		if whole { // so that the two ends round as often as any other value
			low, width = low-0.5, width+1
		}
		s.draw = func() float64 { return low + width*r.Float64() }
	case "normal":
		s.draw = func() float64 { return mean + stddev*r.NormFloat64() }
	case "lognormal":
		mu, sigma := logParameters(d)
		s.draw = func() float64 { return math.Exp(mu + sigma*r.NormFloat64()) }
	case "exponential":
		s.draw = func() float64 { return mean * r.ExpFloat64() }
	case "gamma":
		shape := mean * mean / (stddev * stddev)
		s.draw = func() float64 { return mean / shape * gamma(r, shape) }
	case "pareto-lognormal":
		s.draw = paretoLognormal(r, d)
	case "inverse-gaussian":
		s.draw = func() float64 { return inverseGaussian(r, mean, float64(d.Shape)) }
	case "zipf":
		ranks := popularity(int(width)+1, d.Skew, d.Scramble)
		s.draw = func() float64 { return low + float64(ranks.pick(r)) }
	case "empirical":
		values := weighted(len(d.Values), d.Weights)
		s.draw = func() float64 { return float64(d.Values[values.pick(r)]) }
	case "stair":
		s.draw = stair(d, &s.drawn)
		s.inTurn = true
	}
	return s
}

// logParameters gives the mean and standard deviation of a lognormal's logarithm.
func logParameters[T float64 | scenario.Duration](d *scenario.Distribution[T]) (mu, sigma float64) {
	switch {
	case d.Mean > 0:
		cv := float64(d.StdDev) / float64(d.Mean)
		variance := math.Log1p(cv * cv)
		return math.Log(float64(d.Mean)) - variance/2, math.Sqrt(variance)
	case d.P99 > 0:
		return math.Log(float64(d.Median)), math.Log(float64(d.P99)/float64(d.Median)) / z99
	}
	return math.Log(float64(d.Median)), d.Sigma
}

func paretoLognormal[T float64 | scenario.Duration](r *rng.Stream, d *scenario.Distribution[T]) func() float64 {
	mu, sigma := logParameters(d)
	return func() float64 {
		if r.Float64() < d.Tail {
			return float64(d.TailFrom) * math.Exp(r.ExpFloat64()/d.Alpha)
		}
		return math.Exp(mu + sigma*r.NormFloat64())
	}
}

func stair[T float64 | scenario.Duration](d *scenario.Distribution[T], drawn *int) func() float64 {
	return func() float64 {
		step := *drawn / max(d.Repeat, 1)
		*drawn++
		if d.Hold {
			step = min(step, len(d.Values)-1)
		}
		return float64(d.Values[step%len(d.Values)])
	}
}

// gamma draws with scale 1 by the method of Marsaglia and Tsang (2000).
func gamma(r *rng.Stream, shape float64) float64 {
	if shape < 1 {
		return gamma(r, shape+1) * math.Exp(-r.ExpFloat64()/shape)
	}
	if !(shape < 1e15) { // no spread is left, and the test below would lose its precision
		return shape
	}
	d := shape - 1.0/3
	c := 1 / math.Sqrt(9*d)
	for {
		z := r.NormFloat64()
		v := 1 + c*z
		if v <= 0 {
			continue
		}
		v = v * v * v
		if u := r.Float64(); u < 1-0.0331*z*z*z*z || math.Log(u) < z*z/2+d*(1-v+math.Log(v)) {
			return d * v
		}
	}
}

// inverseGaussian draws by the method of Michael, Schucany and Haas (1976).
func inverseGaussian(r *rng.Stream, mean, shape float64) float64 {
	z := r.NormFloat64()
	y := mean * z * z / (2 * shape)
	ratio := 1 + y + math.Sqrt(y*(y+2)) // the two roots are mean*ratio and mean/ratio
	if r.Float64()*(1+ratio) < ratio {
		return mean / ratio
	}
	return mean * ratio
}

// A choice picks one of n things.
type choice struct {
	n          int
	cumulative []float64 // nil when all are equally likely
}

// weighted takes no weights to mean equal ones.
func weighted(n int, weights []float64) choice {
	c := choice{n: n}
	if len(weights) > 0 {
		heaviest, sum := slices.Max(weights), 0.0
		c.cumulative = make([]float64, n)
		for i, weight := range weights {
			sum += weight / heaviest // so that the sum cannot overflow
			c.cumulative[i] = sum
		}
	}
	return c
}

// popularity follows Zipf's law: the k-th of n has weight 1/k^skew.
func popularity(n int, skew float64, scramble bool) choice {
	if skew == 0 {
		return choice{n: n}
	}
	weights := make([]float64, n)
	for k := range weights {
		weights[k] = math.Pow(float64(k+1), -skew)
	}
	if scramble {
		rng.New(0).Shuffle(n, func(i, j int) { weights[i], weights[j] = weights[j], weights[i] })
	}
	return weighted(n, weights)
}

func (c choice) pick(r *rng.Stream) int {
	if c.cumulative == nil {
		return r.IntN(c.n)
	}
	// The draw is above 0, so that a weight of 0 is never picked.
	i, _ := slices.BinarySearch(c.cumulative, (1-r.Float64())*c.cumulative[c.n-1])
	return i
}
