package blis

import (
	"cmp"
	"math"
	"slices"
)

// endless is the end of a client that is always on.
const endless = math.MaxInt64

// A phase is a stretch in which a client sends at one rate.
type phase struct {
	window
	weight, rate float64
}

func (p *phase) overlaps(other *phase) bool {
	return p.StartUs < other.EndUs && other.StartUs < p.EndUs
}

// hasWindows reports whether the client's phases are windows, which get exact counts.
func (c *client) hasWindows() bool { return c.Spike != nil || len(c.Lifecycle.Windows) > 0 }

func (w *window) changesContent() bool { return w.Arrival != nil || w.Input != nil || w.Output != nil }

// phases lists them in order, without their rates. Plain windows that overlap are joined.
func (c *client) phases() (phases []phase) {
	windows := slices.Clone(c.Lifecycle.Windows)
	switch {
	case c.Spike != nil:
		windows = []window{{StartUs: c.Spike.StartUs, EndUs: c.Spike.StartUs + c.Spike.DurationUs, TraceRate: c.Spike.TraceRate}}
	case c.Drain != nil:
		windows = []window{{EndUs: c.Drain.StartUs + c.Drain.RampUs}}
	case len(windows) == 0:
		windows = []window{{EndUs: endless}}
	}
	slices.SortStableFunc(windows, func(a, b window) int { return cmp.Compare(a.StartUs, b.StartUs) })
	plain := func(w *window) bool { return w.TraceRate == nil && !w.changesContent() }
	for _, w := range windows {
		if n := len(phases); n > 0 && plain(&w) && plain(&phases[n-1].window) && w.StartUs < phases[n-1].EndUs {
			phases[n-1].EndUs = max(phases[n-1].EndUs, w.EndUs)
			continue
		}
		phases = append(phases, phase{window: w, weight: *cmp.Or(w.TraceRate, &c.RateFraction)})
	}
	return phases
}

// schedule gives each of all's clients its phases. A phase shares the aggregate rate
// with every client that overlaps it; with no aggregate, its weight is its rate.
func (w *spec) schedule() [][]phase {
	all := w.all()
	phases := make([][]phase, len(all))
	for i, c := range all {
		phases[i] = c.phases()
	}
	perWindow := slices.ContainsFunc(slices.Concat(phases...), func(p phase) bool { return p.TraceRate != nil || p.changesContent() })
	for i, c := range all {
		for j := range phases[i] {
			p := &phases[i][j]
			switch {
			case c.Concurrency > 0:
			case c.Arrival.ownRate() > 0 && !perWindow:
				p.rate = c.Arrival.ownRate() * float64(max(c.Population, 1))
			case w.AggregateRate == 0 || p.weight == 0:
				p.rate = p.weight
			default:
				p.rate = w.AggregateRate * p.weight / (p.weight + rivalWeight(p, phases[:i]) + rivalWeight(p, phases[i+1:]))
			}
		}
	}
	return phases
}

func rivalWeight(p *phase, others [][]phase) (sum float64) {
	for _, phases := range others {
		for i := range phases {
			if phases[i].overlaps(p) {
				sum += phases[i].weight
				break
			}
		}
	}
	return sum
}

// needsAggregate reports whether some client has only a share of a rate.
func (w *spec) needsAggregate() bool {
	return slices.ContainsFunc(w.all(), func(c *client) bool {
		return c.Concurrency == 0 && slices.ContainsFunc(c.phases(), func(p phase) bool { return p.TraceRate == nil })
	})
}

// endsByItself reports whether the traffic stops with no count or horizon.
func (w *spec) endsByItself() bool {
	return !slices.ContainsFunc(w.all(), func(c *client) bool {
		single := c.multiTurn() != nil && c.multiTurn().SingleSession
		return !single && c.phases()[0].EndUs == endless
	})
}
