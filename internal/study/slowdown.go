package study

import (
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
)

// A Slowdown multiplies the step times of a prefill pool, and those of any other. Its zero value changes nothing.
type Slowdown struct{ Prefill, Others float64 }

// Of returns the factor for a pool's role.
func (s Slowdown) Of(role string) float64 {
	if role == poolrole.Prefill {
		return s.Prefill
	}
	return s.Others
}

// SlowedBy returns a target whose steps take so many times as long.
func (t Target) SlowedBy(s Slowdown) Target {
	if s == (Slowdown{}) {
		return t
	}
	return t.Adjusted(func(r *latency.Replica) { r.Step = latency.Scaled(r.Step, s.Of(roleOf(r))) })
}

// roleOf is empty for a replica with no model, whose steps have no range of their own.
func roleOf(r *latency.Replica) string {
	if r.Machine == nil {
		return ""
	}
	return r.Machine.Role
}

// PrefillStepRange widens the 80% range of a cluster's real step times to that of its prefill pools.
func PrefillStepRange(steps result.Range, pools map[string]*latency.Replica) result.Range {
	const digits = 4
	for _, r := range pools {
		if own := r.PrefillStepRange(); roleOf(r) == poolrole.Prefill && own.Low > 0 {
			steps = result.Range{Low: min(steps.Low, sigfig.Round(own.Low, digits)), High: max(steps.High, sigfig.Round(own.High, digits))}
		}
	}
	return steps
}
