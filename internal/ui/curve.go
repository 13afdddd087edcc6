package ui

import (
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// curveFactors are the multiples of the present load at which the curve is simulated, nearest first.
var curveFactors = []float64{0.7, 1.3, 0.4, 2, 0.1, 3, 5, 8}

// kneePoints is how many more points go between the last load that meets the objectives and the first that does not.
const kneePoints = 3

// A curvePoint is a run of the same set-up at one level of load.
type curvePoint struct {
	// Knob is "rate" or "concurrency".
	Knob  string  `json:"knob"`
	Level float64 `json:"level"`
	// Present marks the set-up's own load.
	Present    bool           `json:"present"`
	Met        bool           `json:"met"`
	Overloaded bool           `json:"overloaded"`
	Figures    result.Figures `json:"figures"`
}

// A loadCurve simulates one set-up at several loads. It tries none above the lowest that overloads the fleet.
type loadCurve struct {
	load *study.Load
	send func(event)

	tried       []float64
	met, missed float64 // They are the highest level that met the objectives, and the lowest that did not.
	overloaded  float64
}

func drawCurve(ctx context.Context, s *scenario.Scenario, present *result.Summary, send func(event)) error {
	load, err := study.LoadOf(s, "")
	if err != nil || load.Level == 0 {
		return nil //nolint:nilerr // Traffic with no load to scale has no curve, and its own run has been shown.
	}
	c := &loadCurve{load: load, send: send, missed: math.Inf(1), overloaded: math.Inf(1)}
	c.add(load.Level, present)
	for _, factor := range curveFactors {
		if err := c.try(ctx, factor*load.Level); err != nil {
			return err
		}
	}
	for range kneePoints {
		// While no load has passed, the search goes down to a quarter of the lowest.
		if err := c.try(ctx, math.Sqrt(max(c.met, c.missed/16)*c.missed)); err != nil {
			return err
		}
	}
	return nil
}

func (c *loadCurve) try(ctx context.Context, level float64) error {
	if level >= c.overloaded || level < c.load.Min || level > c.load.Max {
		return nil
	}
	level = sigfig.Round(level, 3)
	if c.load.Knob == study.ByConcurrency {
		level = math.Round(level)
	}
	if slices.Contains(c.tried, level) {
		return nil
	}
	summary, err := study.Simulator.Run(ctx, c.load.At(level), runner.Options{})
	if err == nil {
		c.add(level, summary)
	}
	return err
}

func (c *loadCurve) add(level float64, summary *result.Summary) {
	c.tried = append(c.tried, level)
	met := summary.Met() && !summary.Overloaded
	if met {
		c.met = max(c.met, level)
	} else {
		c.missed = min(c.missed, level)
	}
	if summary.Overloaded {
		c.overloaded = min(c.overloaded, level)
	}
	c.send(event{Point: &curvePoint{
		Knob: c.load.Knob, Level: level, Present: level == c.load.Level,
		Met: met, Overloaded: summary.Overloaded, Figures: summary.Figures,
	}})
}
