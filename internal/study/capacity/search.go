package capacity

import (
	"math"

	"github.com/loadline/loadline/internal/core/sigfig"
)

// A Range says where a search begins, and when it is done.
type Range struct {
	Start, Min, Max float64
	// Factor is the first stride. One below 2 is squared at each further stride, up to 2,
	// so that a good guess costs few probes and a bad one not many.
	Factor float64
	// Step, if set, makes every probe a multiple of it.
	Step float64
	// The search ends when the lowest failure is within Step of the highest pass, or within this share of it.
	Tolerance float64
	MaxProbes int // 0 for no limit
	// UpOnly gives up if the first probe fails.
	UpOnly bool
}

// A Bracket is the highest level that passed and the lowest that failed. Either is 0 if there is none.
type Bracket struct{ Pass, Fail float64 }

// probeDigits keeps the levels easy to type.
const probeDigits = 4

// Search strides up or down until the verdict changes, and then bisects.
// On an error it also returns what is known so far.
func (r Range) Search(passes func(level float64) (bool, error)) (b Bracket, err error) {
	level, factor := r.clamp(r.snap(r.Start)), r.Factor
	for probes := 1; ; probes++ {
		passed, err := passes(level)
		switch {
		case err != nil:
			return b, err
		case passed:
			b.Pass = level
		default:
			b.Fail = level
		}
		switch {
		case b.Fail == 0:
			level = r.clamp(r.snap(max(level*factor, level+r.Step)))
		case b.Pass == 0:
			level = r.clamp(r.snap(min(level/factor, level-r.Step)))
		default:
			level = r.snap((b.Pass + b.Fail) / 2)
		}
		closed := b.Pass > 0 && b.Fail > 0 && b.Fail <= b.Pass*(1+r.Tolerance)
		if closed || level == b.Pass || level == b.Fail || probes == r.MaxProbes || r.UpOnly && b.Pass == 0 {
			return b, nil
		}
		if factor < 2 {
			factor = min(2, factor*factor)
		}
	}
}

func (r Range) snap(level float64) float64 {
	if r.Step == 0 {
		return sigfig.Round(level, probeDigits)
	}
	const exactDigits = 12
	return sigfig.Round(math.Round(sigfig.Round(level/r.Step, exactDigits))*r.Step, exactDigits)
}

func (r Range) clamp(level float64) float64 { return min(max(level, r.Min, r.Step), r.Max) }
