package chart

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/report/page"
)

// An Axis says how values are spread out and written. The zero value is linear, and takes in 0.
type Axis struct {
	Title string
	// Unit follows a value on hover. The unit "share" writes 0.5 as 50%, and a long stretch of "s" has ticks in minutes or hours.
	Unit  string
	Scale Scale
	// Ticks, if given, replace the round numbers that would be chosen.
	Ticks []Tick
	// Name, if given, writes a value on hover.
	Name func(float64) string
}

// A Scale is a way to spread out values.
type Scale int

// The scales. A logarithmic one leaves out values that are not above 0.
const (
	Linear Scale = iota
	Log
	// Auto is logarithmic if the values are all above 0 and lie too far apart to be read otherwise.
	Auto
)

const autoLogRatio, longSeconds = 30, 300

// A Tick is a labelled place on an axis.
type Tick struct {
	At    float64
	Label string
}

func (a Axis) write(v float64) string {
	if a.Name != nil {
		return a.Name(v)
	}
	if a.Unit == "s" {
		return page.Seconds(v)
	}
	return strings.TrimSpace(page.Measure(v, a.Unit))
}

func (a Axis) holds(v float64) bool { return v-v == 0 && (a.Scale != Log || v > 0) }

// A pixelScale turns an axis's values into pixels.
type pixelScale struct {
	log       bool
	low, high float64
	from, to  float64
	ticks     []Tick
}

// pixelScale returns a scale that covers the values. Unless tight is set, both its ends are ticks.
func (a Axis) pixelScale(values []float64, tickCount float64, tight bool) *pixelScale {
	r := &pixelScale{low: slices.Min(values), high: slices.Max(values), ticks: a.Ticks}
	var marks []float64
	r.log = a.Scale == Log || a.Scale == Auto && r.low > 0 && r.high > autoLogRatio*r.low
	if r.log {
		r.low, r.high = r.low/1.15, r.high*1.15
		marks = logMarks(r.low, r.high, tickCount)
	} else {
		r.low = min(r.low, 0)
		r.high = max(r.high, 0)
		if r.low == r.high {
			r.high = 1
		}
		step := roundStep((r.high - r.low) / tickCount)
		if a.Unit == "s" && a.Ticks == nil && r.low == 0 && r.high > longSeconds {
			r.ticks = clockTicks(r.high, tickCount)
			return r
		}
		if !tight {
			r.low, r.high = step*math.Floor(r.low/step+1e-9), step*math.Ceil(r.high/step-1e-9)
		}
		marks = multiples(step, r.low, r.high)
	}
	if a.Ticks == nil {
		for _, v := range marks {
			r.ticks = append(r.ticks, Tick{v, tickLabel(v, a.Unit)})
		}
	}
	r.ticks = slices.DeleteFunc(slices.Clone(r.ticks), func(t Tick) bool { return r.share(t.At) < -1e-6 || r.share(t.At) > 1+1e-6 })
	return r
}

func (r *pixelScale) share(v float64) float64 {
	if r.log {
		return math.Log(max(v, 1e-300)/r.low) / math.Log(r.high/r.low)
	}
	return (v - r.low) / (r.high - r.low)
}

// at keeps a value beyond the ends, such as that of a wide interval, at the edge.
func (r *pixelScale) at(v float64) float64 { return r.from + min(max(r.share(v), 0), 1)*(r.to-r.from) }

// roundStep is the least of 1, 2 and 5 times a power of ten that is no less than step.
func roundStep(step float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(step)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= step*(1-1e-9) {
			return factor * power
		}
	}
	return 10 * power
}

func multiples(step, low, high float64) (marks []float64) {
	const most = 50
	for i := math.Ceil(low/step - 1e-9); i*step <= high+step*1e-9 && len(marks) < most; i++ {
		marks = append(marks, i*step)
	}
	return marks
}

func clockTicks(endS, count float64) (ticks []Tick) {
	unit, name := 60.0, " min"
	if endS > 3*3600 {
		unit, name = 3600, " h"
	}
	for _, v := range multiples(roundStep(endS/unit/count), 0, endS/unit) {
		ticks = append(ticks, Tick{v * unit, tickLabel(v, "") + name})
	}
	return ticks
}

func logMarks(low, high, count float64) (marks []float64) {
	decades := math.Log10(high / low)
	if decades < 1 {
		return multiples(roundStep((high-low)/count), low, high)
	}
	factors := []float64{1}
	if 3*decades <= count+3 {
		factors = []float64{1, 2, 5}
	}
	for e := math.Floor(math.Log10(low)); e <= math.Log10(high) && e < 308; e += math.Ceil(decades / (count + 2)) {
		for _, factor := range factors {
			marks = append(marks, factor*math.Pow(10, e))
		}
	}
	return marks
}

func tickLabel(v float64, unit string) string {
	suffix := ""
	switch size := math.Abs(v); {
	case v == 0:
		return "0"
	case unit == "s":
		suffix = " s"
	case unit == "share":
		v, suffix = 100*v, "%"
	case size >= 1e6:
		v, suffix = v/1e6, "M"
	case size >= 1e3:
		v, suffix = v/1e3, "k"
	}
	return strconv.FormatFloat(v, 'g', 6, 64) + suffix
}
