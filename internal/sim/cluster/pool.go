package cluster

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/engine/sglang"
	"github.com/loadline/loadline/internal/sim/engine/trtllm"
	"github.com/loadline/loadline/internal/sim/engine/vllm"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/scenario"
)

// A pool is a set of identical replicas.
type pool struct {
	cluster *Cluster
	name    string
	cfg     *scenario.Pool
	spec    *latency.Replica
	service *service
	group   *group
	decodes bool // its prompts may be computed by a prefill pool

	replicas   fleet // those not yet gone, in order of ID
	ready      fleet // those that the router may choose
	added      int
	peak       int
	retired    usage // of those that are gone
	adapterLog engine.AdapterLog

	scaler *scaler // nil if its size is fixed
	claim

	misrouted int // requests that it refused and another pool could have run
}

func (c *Cluster) newPool(name string, spec *latency.Replica, s *service) *pool {
	cfg := c.cfg.Pools[name]
	p := &pool{cluster: c, name: name, cfg: cfg, spec: spec, service: s, group: &s.serving, decodes: cfg.Role == poolrole.Decode}
	if cfg.Role == poolrole.Prefill {
		p.group = &s.prefill
	}
	s.pools = append(s.pools, p)
	return p
}

func (p *pool) initialSize() int {
	if p.cfg.Scaling != nil {
		return max(p.cfg.Replicas, p.cfg.Scaling.Min)
	}
	return p.cfg.Replicas
}

// add makes a replica, which is paid for from now and takes no traffic until it is listed.
func (p *pool) add() *replica {
	c := p.cluster
	c.meter.readIfIdle()
	r := &replica{cluster: c, pool: p, id: c.nextID, serial: p.service.added, ordinal: p.added, state: starting, ordered: c.loop.Now(), stale: c.reports.every > 0}
	c.nextID++
	p.service.added++
	p.added++
	r.arrival.Init(c.loop, r.arrive)
	if len(p.replicas) == 0 {
		r.engine = engine.New(c.loop, p.spec, &p.cfg.Engine, p.newKind(), r)
		r.engine.LogAdapters(&p.adapterLog)
	} else {
		r.engine = p.replicas[0].engine.Sibling(r)
	}
	r.engine.SetSeed(c.key.Name("replica").Index(uint64(r.serial)))
	r.engine.UseTiers(c.tiers.NewStack(p.name, p.service.model, p.spec))
	if c.cfg.RankRouting == "prefix" {
		r.engine.RouteByPrefix()
	}
	c.view.follow(r)
	p.replicas = append(p.replicas, r)
	p.peak = max(p.peak, len(p.replicas))
	return r
}

// start adds a replica that takes traffic after a delay.
func (p *pool) start(event string, delay clock.Time) *replica {
	r := p.add()
	p.cluster.history.note(r, event)
	r.arrival.Reset(r.ordered + delay)
	return r
}

// newKind returns the scheduling rules of the pool's engine.
func (p *pool) newKind() engine.Kind {
	switch settings := &p.cfg.Engine; settings.Kind {
	case scenario.SGLang:
		return sglang.New(settings, p.spec.Ranks)
	case scenario.TRTLLM:
		return trtllm.New(settings, p.decodes)
	default:
		return vllm.New(p.spec, settings)
	}
}

// coming counts the replicas that are not listed and will be.
func (p *pool) coming() int {
	n := 0
	for _, r := range p.replicas {
		if !r.listed && r.arrival.Armed() {
			n++
		}
	}
	return n
}

// noteRefusal counts a request that is too long for p alone. Like a real router, ours does not know the pools' limits.
func (p *pool) noteRefusal(f *routedRequest) {
	if slices.ContainsFunc(p.service.pools, func(other *pool) bool {
		return other.group == p.group && len(other.ready) > 0 && other.ready[0].engine.Refusal(f.call) == ""
	}) {
		p.misrouted++
	}
}

// A fleet is a list of replicas in order of ID.
type fleet []*replica

func (f fleet) Len() int { return len(f) }

func (f fleet) At(i int) policy.Replica {
	r := f[i]
	g := r.gauges()
	return policy.Replica{ID: r.id, Pool: r.pool.name, InFlight: r.inFlight, Waiting: g.waiting, Running: g.running, KVUse: g.kvUse}
}

func (f fleet) position(r *replica) int {
	i, _ := slices.BinarySearchFunc(f, r.id, func(m *replica, id int) int { return cmp.Compare(m.id, id) })
	return i
}

func (f fleet) with(r *replica) fleet { return slices.Insert(f, f.position(r), r) }

func (f fleet) without(r *replica) fleet {
	i := f.position(r)
	return slices.Delete(f, i, i+1)
}

// A group is the replicas that one router chooses from.
type group struct {
	members  fleet
	inFlight int // summed over members
	slots    int // likewise: the most requests that they can run at once
	router   *router
}

func (g *group) Len() int                { return len(g.members) }
func (g *group) At(i int) policy.Replica { return g.members.At(i) }

// saturation is 1 or more when the group is full, and 0 if no limit is set.
func (g *group) saturation(limits *scenario.Saturation) float64 {
	n := float64(len(g.members))
	switch {
	case *limits == scenario.Saturation{}:
		return 0
	case n == 0:
		return 1
	case limits.Waiting == 0 && limits.KV == 0:
		return float64(g.inFlight) / (n * limits.InFlight)
	}
	sum := 0.0
	for _, m := range g.members {
		gauges := m.gauges()
		// What was sent since the last report counts as waiting, or one stale
		// report would let the whole queue through.
		waiting := max(gauges.waiting, m.inFlight-gauges.running)
		sum += max(over(float64(m.inFlight), limits.InFlight), over(float64(waiting), limits.Waiting), over(gauges.kvUse, limits.KV))
	}
	return sum / n
}

// over is part / whole, and 0 if there is no whole.
func over(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

// A routingFleet also shows what each replica holds of the prompt being routed.
type routingFleet struct{ *group }

func (f routingFleet) At(i int) policy.Replica {
	r := f.members.At(i)
	r.Cached = f.router.view.cached(f.members[i])
	r.HasAdapter = f.members[i].holdsAdapter(f.router.view.call.Adapter)
	return r
}
