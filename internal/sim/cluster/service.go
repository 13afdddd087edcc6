package cluster

import (
	"slices"

	"github.com/loadline/loadline/policy"
)

// A service is all that serves one model: its pools, their routers, and its queue at the gateway. Services share
// only admission, the nodes, the tiers and the links, so without those each behaves as it would in a cluster of its own.
type service struct {
	model string // empty if the scenario's clients and pools name none

	pools   []*pool // in order of name
	serving group   // the replicas that decode
	prefill group
	gateway gateway
	scalers []*scaler

	added    int // replicas so far
	gpus     gpuSeries
	inFlight int // requests between Send and their end
}

// serviceFor returns the service of a model, adding it if need be.
func (c *Cluster) serviceFor(model string, custom policy.Router) *service {
	if s := c.byModel[model]; s != nil {
		return s
	}
	s := &service{model: model}
	s.gateway.init(c, s)
	cfg := &c.cfg.Router
	if custom != nil {
		s.serving.router = newCustomRouter(&s.serving, &c.view, custom, c.key.Name("router"))
	} else {
		name, score := cfg.Choice()
		s.serving.router = newRouter(&s.serving, &c.view, cfg, name, score, c.key.Name("router"))
	}
	name, score := cfg.PrefillChoice()
	s.prefill.router = newRouter(&s.prefill, &c.view, cfg, name, score, c.key.Name("prefill router"))
	c.services = append(c.services, s)
	c.byModel[model] = s
	return s
}

// serviceOf returns the service that answers requests with this label, or nil.
func (c *Cluster) serviceOf(model string) *service {
	if first := c.services[0]; first.model == model {
		return first
	}
	return c.byModel[model]
}

// isLost reports whether no replica serves, and none ever will.
func (s *service) isLost() bool {
	return len(s.serving.members) == 0 && !slices.ContainsFunc(s.pools, func(p *pool) bool {
		return p.group == &s.serving && (p.cfg.Scaling != nil || p.coming() > 0)
	})
}

// slots is the most requests that all models' replicas can run at once.
func (c *Cluster) slots() int {
	slots := 0
	for _, s := range c.services {
		slots += s.serving.slots
	}
	return slots
}
