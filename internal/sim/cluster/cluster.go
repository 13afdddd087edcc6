// Package cluster is the simulated serving fleet: a gateway and a router in
// front of pools of engines, which may scale, fail, and hand KV to each other.
package cluster

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/tiers"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Options are a program's own policies. Each may be nil.
type Options struct {
	Router   policy.Router   // replaces router.policy
	Admitter policy.Admitter // is asked after the gateway's own rules
	Scaler   policy.Scaler   // replaces the signal of each pool that has scaling
}

// A Cluster answers calls. All its methods run on the loop.
type Cluster struct {
	loop *clock.Loop
	cfg  *scenario.Cluster
	key  rng.Key

	pools    []*pool // in order of name
	services []*service
	byModel  map[string]*service
	nextID   int

	admission *admission
	view      cacheView
	reports   loadReporter
	handoff   handoff
	tiers     *tiers.Set // nil if there are none
	allocator *allocator // nil if there are no nodes
	draining  []*replica

	meter   meter
	warmup  warmup
	history history
	spare   list.Spares[routedRequest]
	err     error
}

var _ call.Target = (*Cluster)(nil)

// New builds the cluster of a valid scenario. replicas has an entry for each pool.
func New(loop *clock.Loop, s *scenario.Scenario, replicas map[string]*latency.Replica, opts Options) (*Cluster, error) {
	c := &Cluster{loop: loop, cfg: &s.Cluster, key: rng.Root(s.Seed).Name("cluster"), byModel: map[string]*service{}}
	tierSet, err := tiers.New(loop, c.cfg, replicas)
	if err != nil {
		return nil, err
	}
	c.tiers = tierSet
	for _, name := range slices.Sorted(maps.Keys(c.cfg.Pools)) {
		c.pools = append(c.pools, c.newPool(name, replicas[name], c.serviceFor(s.ModelOf(c.cfg.Pools[name]), opts.Router)))
	}
	c.admission = newAdmission(&c.cfg.Gateway, opts.Admitter)
	c.reports.init(loop, clock.Time(c.cfg.Router.Refresh))
	c.handoff.init(loop, &c.cfg.Transfer)
	c.meter.init(c)
	c.warmup.bill.at = loop.Now()
	c.view.init(loop, &c.cfg.Router.Cache)
	c.addShortlists()
	if err := c.addScalers(opts.Scaler); err != nil {
		return nil, err
	}
	if err := c.addFirstReplicas(); err != nil {
		return nil, err
	}
	c.scheduleFailures()
	return c, nil
}

func (c *Cluster) addFirstReplicas() (err error) {
	c.allocator, err = newAllocator(c)
	if err != nil {
		return err
	}
	if c.allocator == nil {
		for _, p := range c.pools {
			for range p.initialSize() {
				p.add().list()
			}
		}
		return nil
	}
	placed, err := c.allocator.placeFirst()
	for _, p := range c.pools {
		for _, at := range placed[p] {
			r := p.add()
			r.occupy(at)
			r.list()
		}
	}
	return err
}

// Send takes a call through admission and the gateway's queue to a replica.
func (c *Cluster) Send(cl *call.Call) {
	if !c.warmup.over {
		c.followWarmup(&cl.Record)
	}
	f := c.newRequest(cl)
	switch latency := clock.Time(c.cfg.Gateway.Latency); {
	case f.service == nil:
		c.endSoon(f, result.Rejected, unservedModel(cl.Record.Model))
	case latency > 0:
		f.waitAs(arriving, latency)
	default:
		c.admit(f)
	}
}

func (c *Cluster) admit(f *routedRequest) {
	if c.admission != nil {
		if reason := c.admission.refuse(f, c.loop.Now()); reason != "" {
			c.endSoon(f, result.Rejected, reason)
			return
		}
	}
	f.service.gateway.accept(f)
}

// Cancel ends a call wherever it is.
func (c *Cluster) Cancel(cl *call.Call) {
	f, ok := cl.Held.(*routedRequest)
	if !ok {
		return
	}
	switch f.stage {
	case queued:
		f.service.gateway.drop(f, result.Canceled, "")
	case placed:
		c.abort(f, result.Canceled, "")
	case arriving, retrying:
		f.endWait()
		c.endSoon(f, result.Canceled, "")
	case ending:
	}
}

// Err returns the error with which a custom policy stopped the loop, or nil.
func (c *Cluster) Err() error { return c.err }

func (c *Cluster) abandon(err error) {
	if c.err == nil {
		c.err = err
	}
	c.loop.Stop()
}

// route sends f to a replica. There must be one that serves.
func (c *Cluster) route(f *routedRequest) {
	c.view.begin(f.call)
	r := f.service.serving.router.pick(f)
	f.stage, f.replica = placed, r
	f.call.Record.Replica = r.id
	r.count(+1)
	if r.pool.decodes && r.state != dead && c.wantsPrefill(f) {
		f.prefiller = f.service.prefill.router.pick(f)
		f.prefiller.count(+1)
	}
	if !c.canTake(r, f) || f.prefiller != nil && !c.canTake(f.prefiller, f) {
		return
	}
	if p := f.prefiller; p != nil {
		c.beginHandoff(f)
		p.took()
	} else {
		f.onEngine = r.engine.Submit(f.call)
	}
	r.took()
}

// canTake reports whether r can run f, and otherwise rejects, fails or retries f.
func (c *Cluster) canTake(r *replica, f *routedRequest) bool {
	if r.state == dead {
		c.lose(f, r)
		return false
	}
	reason := r.engine.Refusal(f.call)
	if reason != "" {
		r.pool.noteRefusal(f)
		c.unroute(f)
		f.call.Record.Refused = true
		c.endSoon(f, result.Rejected, reason)
	}
	return reason == ""
}
