package driver

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/scenario"
)

// An adapterChoice is the adapters that a client's sessions draw from.
type adapterChoice struct {
	key   rng.Key
	names []string
	// upTo sums the adapters' weights, each with those before it.
	upTo []float64
}

// newAdapterChoice returns nil for a client that names no adapter.
func newAdapterChoice(all scenario.Adapters, name string, key rng.Key) *adapterChoice {
	population := all[name]
	switch {
	case name == "":
		return nil
	case population == nil:
		return &adapterChoice{names: []string{name}, upTo: []float64{1}}
	}
	c, sum := &adapterChoice{key: key}, 0.0
	for i := range population.Count {
		sum += math.Pow(float64(i+1), -population.Skew)
		c.names = append(c.names, population.NameOf(name, i))
		c.upTo = append(c.upTo, sum)
	}
	return c
}

// draw returns the adapter of a session.
func (c *adapterChoice) draw(session int) string {
	uniform := c.key.Index(uint64(session)).Uniform()
	i, _ := slices.BinarySearch(c.upTo, uniform*c.upTo[len(c.upTo)-1])
	return c.names[i]
}

// assignAdapters gives the session's adapter to each request for which its source names none.
func (s *session) assignAdapters() {
	c := s.client
	drawn := c.adapters.draw(s.Index)
	for i := range s.Nodes {
		if n := &s.Nodes[i]; n.Adapter == "" || c.feed.source == nil {
			n.Adapter = drawn
		}
	}
}

// unusedAdapters warns of a scenario that has adapters, and sends every request to a base model.
func (d *Driver) unusedAdapters() (notices notice.List) {
	mayAsk := func(c *client) bool { return c.adapters != nil || c.feed.source != nil }
	if len(d.scenario.Adapters) > 0 && !slices.ContainsFunc(d.clients, mayAsk) {
		notices.Warnf("adapters-unused", "No client asks for an adapter, so every request goes to the base model; --adapter NAME names one, or a population.")
	}
	return notices
}
