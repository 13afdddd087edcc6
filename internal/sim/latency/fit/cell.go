package fit

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/loadline/loadline/internal/sim/latency/profile"
)

// staleChange is the change in the log of a term after which slopes are worked out afresh.
const staleChange, roughStaleChange = 0.2, 0.45

// slightSlope is a slope, in units of noise, that a rough fit does not work out a second time.
const slightSlope = 0.08

// A cell is the observations of one group whose machines have the same traits, and so the same terms.
// It differentiates by terms, so that more parameters on one term cost little.
// The first slots are the group's quirks in TTFT and TPOT. Each later one is one term of one machine.
type cell struct {
	noise   Means
	rough   bool
	start   []profile.Terms
	members []member
	// effects lists which parameter scales which slot.
	effects []effect
	// slopesAt holds the log of the factor on each slot when the members' slopes were last worked out.
	slopesAt []float64
}

const quirkSlots = TPOT + 1

type effect struct{ parameter, slot int }

// A setting is a cell's terms and quirks at some values of the unknowns.
type setting struct {
	terms []profile.Terms
	// logs has the log of the factor on each slot.
	logs []float64
}

// A member is an observation with the slopes of its errors in the slots that move them.
type member struct {
	Observation
	weight float64
	slots  []int
	slopes []Means
}

func newCell(p *Problem, traits []profile.Traits, quirks []effect) *cell {
	c := &cell{noise: p.Noise, rough: p.Rough, effects: slices.Clone(quirks)}
	for machine, own := range traits {
		c.start = append(c.start, p.Start.TermsFor(own))
		for i, parameter := range p.Parameters {
			if parameter.When != "" && !own.Match(parameter.When) {
				continue
			}
			for _, t := range parameter.terms() {
				c.effects = append(c.effects, effect{i, quirkSlots + machine*int(profile.NumTerms) + int(t)})
			}
		}
	}
	return c
}

func split(slot int) (machine int, term profile.Term) {
	slot -= quirkSlots
	return slot / int(profile.NumTerms), profile.Term(slot) % profile.NumTerms
}

func (c *cell) settingAt(x []float64) setting {
	at := setting{slices.Clone(c.start), make([]float64, quirkSlots+len(c.start)*int(profile.NumTerms))}
	for _, e := range c.effects {
		at.logs[e.slot] += x[e.parameter]
	}
	for slot := quirkSlots; slot < len(at.logs); slot++ {
		if machine, t := split(slot); at.logs[slot] != 0 {
			at.terms[machine][t] = t.Scale(at.terms[machine][t], math.Exp(at.logs[slot]))
		}
	}
	return at
}

// residuals are a member's errors in units of their noise.
func (c *cell) residuals(m *member, at setting) Means {
	var z Means
	for mean, err := range m.Errors(at.terms) {
		if c.noise[mean] > 0 && err != 0 {
			z[mean] = (err + at.logs[min(mean, TPOT)]) / c.noise[mean]
		}
	}
	return z
}

func (c *cell) loss(x []float64) (loss float64) {
	at := c.settingAt(x)
	for i := range c.members {
		for _, z := range c.residuals(&c.members[i], at) {
			loss += c.members[i].weight * (tails + 1) / 2 * math.Log1p(z*z/tails)
		}
	}
	return loss
}

// linearize adds the cell's share to a gradient, and to a Hessian that is stored row by row.
func (c *cell) linearize(x, hessian, gradient []float64) {
	at := c.settingAt(x)
	// Differentiating is most of a fit's work.
	limit := staleChange
	if c.rough {
		limit = roughStaleChange
	}
	stale := c.slopesAt == nil || floats.Distance(at.logs, c.slopesAt, math.Inf(1)) > limit
	n := len(at.logs)
	bySlots, bySlot := make([]float64, n*n), make([]float64, n)
	for i := range c.members {
		m := &c.members[i]
		residuals := c.residuals(m, at)
		if stale {
			c.differentiate(m, at, residuals)
		}
		for mean, z := range residuals {
			weight := m.weight * (tails + 1) / (tails + z*z)
			for j, row := range m.slots {
				slope := weight * m.slopes[j][mean]
				if slope == 0 {
					continue
				}
				bySlot[row] += slope * z
				for k, column := range m.slots {
					bySlots[row*n+column] += slope * m.slopes[k][mean]
				}
			}
		}
	}
	if stale {
		c.slopesAt = at.logs
	}
	for _, row := range c.effects {
		if bySlots[row.slot*n+row.slot] == 0 {
			continue
		}
		gradient[row.parameter] += bySlot[row.slot]
		for _, column := range c.effects {
			hessian[row.parameter*len(x)+column.parameter] += bySlots[row.slot*n+column.slot]
		}
	}
}

// differentiate works out a member's slopes in the log of a factor on each slot.
func (c *cell) differentiate(m *member, at setting, residuals Means) {
	const delta = 0.01
	first := m.slopes == nil
	if first {
		m.slots = c.slotsInUse(m, at, residuals)
		m.slopes = make([]Means, len(m.slots))
	}
	for i, slot := range m.slots {
		if size := floats.Norm(m.slopes[i][:], math.Inf(1)); c.rough && !first && size < slightSlope {
			continue
		}
		for mean, z := range c.nudged(m, at, slot, 1+delta) {
			m.slopes[i][mean] = (z - residuals[mean]) / math.Log1p(delta)
		}
	}
}

// slotsInUse scales each slot by much, so as to find the terms that a maximum hides at present too.
func (c *cell) slotsInUse(m *member, at setting, residuals Means) (slots []int) {
	for _, e := range c.effects {
		slots = append(slots, e.slot)
	}
	slices.Sort(slots)
	return slices.DeleteFunc(slices.Compact(slots), func(slot int) bool { return c.nudged(m, at, slot, 4) == residuals })
}

func (c *cell) nudged(m *member, at setting, slot int, factor float64) Means {
	value := &at.logs[slot]
	nudged := *value + math.Log(factor)
	if slot >= quirkSlots {
		machine, t := split(slot)
		value = &at.terms[machine][t]
		nudged = t.Scale(*value, factor)
	}
	before := *value
	*value = nudged
	residuals := c.residuals(m, at)
	*value = before
	return residuals
}
