package fleetimport

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/scenario"
)

// assumedCV is the spread of lengths of which only the mean is known.
const assumedCV = 0.75

// lengthsLike returns a distribution with a histogram's share in each bucket, and with its mean.
// Within a bucket, the lengths follow the lognormal curve through its two ends, tilted until the mean agrees.
func lengthsLike(h history.Histogram, longest int) *scenario.Numbers {
	mean := max(1, h.Mean())
	if len(h.Bounds) == 0 {
		return &scenario.Numbers{Kind: "lognormal", Mean: sigfig.Round(mean, 4), StdDev: sigfig.Round(assumedCV*mean, 4), Max: max(mean, float64(longest))}
	}
	points := pointsOf(h, float64(longest))
	low, high := -8.0, 8.0
	for range 50 {
		if tilt := (low + high) / 2; meanOf(points, tilt) > mean {
			low = tilt
		} else {
			high = tilt
		}
	}
	d := &scenario.Numbers{Kind: "empirical"}
	for _, p := range points {
		value, last := math.Round(p.length(low)), len(d.Values)-1
		if last >= 0 && d.Values[last] == value {
			d.Weights[last] += p.share
		} else {
			d.Values = append(d.Values, value)
			d.Weights = append(d.Weights, p.share)
		}
	}
	for i, share := range d.Weights {
		d.Weights[i] = sigfig.Round(100*share, 4)
	}
	return d
}

// A point stands for a share of the samples in the bucket of lengths from shortest to longest.
type point struct {
	shortest, longest float64
	position          float64 // within the bucket, from 0 to 1
	share             float64
}

func (p point) length(tilt float64) float64 {
	return p.shortest + (p.longest-p.shortest)*math.Pow(p.position, math.Exp(tilt))
}

func meanOf(points []point, tilt float64) float64 {
	var sum, shares float64
	for _, p := range points {
		sum += p.share * p.length(tilt)
		shares += p.share
	}
	return sum / shares
}

func pointsOf(h history.Histogram, longest float64) (points []point) {
	const perBucket, leastShare = 4, 1e-6
	score := func(share float64) float64 {
		return distuv.UnitNormal.Quantile(min(max(share, leastShare/10), 1-leastShare/10))
	}
	var lower, below float64
	for i := range len(h.Bounds) + 1 {
		upper, upTo := 2.5*lower, 1.0 // The last bucket has no bound.
		if i < len(h.Bounds) {
			upper, upTo = math.Floor(h.Bounds[i]), h.Below[i]/h.Count
		} else if open := 1 - below; open > leastShare {
			upper = max(upper, 2*(h.Mean()-meanBelow(points))/open)
		}
		shortest, top := lower+1, max(lower+1, min(upper, longest))
		for j := 0; j < perBucket && upTo-below > leastShare; j++ {
			share := (upTo - below) / perBucket
			along := (score(below+(float64(j)+0.5)*share) - score(below)) / (score(upTo) - score(below))
			position := (shortest*math.Pow(top/shortest, along) - shortest) / max(1, top-shortest)
			points = append(points, point{shortest, top, min(max(position, 0.01), 0.99), share})
		}
		lower, below = upper, upTo
	}
	return points
}

// meanBelow is what some points add to the mean.
func meanBelow(points []point) (sum float64) {
	for _, p := range points {
		sum += p.share * p.length(0)
	}
	return sum
}
