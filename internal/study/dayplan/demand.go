package dayplan

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/scenario"
)

// A demand is what one model is asked for over the day.
type demand struct {
	clients                 map[string]bool
	requests, input, output [windows]float64
	// share is each window's tokens as a share of those of the busiest stretch, which is peakWindows long from peak.
	share             [windows]float64
	peak, peakWindows int
}

func (d *demand) add(window, input, output int, clients []string) {
	d.requests[window]++
	d.input[window] += float64(input)
	d.output[window] += float64(output)
	for _, name := range clients {
		d.clients[name] = true
	}
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

// findPeak weighs input and output tokens equally. Where requests are few it joins windows, so that chance does not make the peak.
func (d *demand) findPeak() {
	const enoughRequests = 200
	d.peakWindows = 1
	for busiest := slices.Max(d.requests[:]); float64(d.peakWindows)*busiest < enoughRequests && windows%(2*d.peakWindows) == 0; {
		d.peakWindows *= 2
	}
	allInput, allOutput := cmp.Or(sum(d.input[:]), 1), cmp.Or(sum(d.output[:]), 1)
	for w := range windows {
		from := w - w%d.peakWindows
		if to := from + d.peakWindows; d.requests[w] > 0 {
			d.share[w] = sum(d.input[from:to])/allInput + sum(d.output[from:to])/allOutput
		}
	}
	highest := slices.Max(d.share[:])
	d.peak = slices.Index(d.share[:], highest)
	d.peak -= d.peak % d.peakWindows
	for w := range windows {
		d.share[w] /= highest
	}
}

// atPeak returns the model alone, with each of its clients sending for ever at the rate that it has at the model's peak.
func (m *model) atPeak() *scenario.Scenario {
	s, day, d := m.alone(), &m.planner.day, &m.demand
	classes := s.Classes
	s.Limits = *scenario.Default[scenario.Limits]()
	s.Classes = classes
	s.Cluster.Failures = nil
	for name, c := range s.Clients {
		c.Rate = scenario.Rate(sum(day.sessions[name][d.peak:d.peak+d.peakWindows]) / day.startOf(d.peakWindows).Seconds())
		if c.Rate == 0 || !d.clients[name] {
			delete(s.Clients, name)
			continue
		}
		c.Curve, c.Ramp = scenario.Curve{}, nil
		c.UserRate, c.OneSession = 0, false
		c.MaxRequests, c.MaxSessions = 0, 0
		c.Arrival.Counts = scenario.Default[scenario.Arrival]().Counts
		if t := c.Trace; t != nil {
			t.IgnoreTimes, t.Wrap = true, true
			t.Order = "shuffle"
			t.Replay = scenario.Default[scenario.Trace]().Replay
		}
	}
	return s
}
