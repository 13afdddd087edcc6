package cluster

import (
	"cmp"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/scenario"
)

// A scaler sizes one pool. Like Kubernetes' horizontal autoscaler, it reads a
// signal at intervals and acts on the most cautious reading of a window.
type scaler struct {
	pool   *pool
	cfg    *scenario.Scaling
	custom policy.Scaler
	random *rng.Stream
	tick   clock.Timer

	lowest, highest window
	pending         int // decisions not yet acted on
	decided         bool
	capped          bool // at the pool's max, it has wanted more
}

var usualTargets = map[string]string{"concurrency": "64", "busiest": "64", "queue": "5", "kv": "0.7"}

func (c *Cluster) addScalers(custom policy.Scaler) error {
	for _, p := range c.pools {
		cfg := p.cfg.Scaling
		if cfg == nil {
			continue
		}
		if cfg.Target == 0 && custom == nil {
			return badinput.Field(&cfg.Target, "scaling needs a target; write the %s signal's value at which a replica is full, such as %s, or let 'loadline plan' choose one", cfg.Signal, usualTargets[cfg.Signal])
		}
		s := &scaler{pool: p, cfg: cfg, custom: custom, random: rng.New(c.key.Name("startup").Name(p.name))}
		s.lowest = window{length: clock.Time(cfg.UpWindow), sign: -1}
		s.highest = window{length: clock.Time(cfg.DownWindow), sign: +1}
		s.tick.Init(c.loop, s.decide)
		s.resumeAt(p.initialSize())
		p.scaler = s
		p.service.scalers = append(p.service.scalers, s)
	}
	if custom != nil && len(c.scalers()) == 0 {
		return badinput.Errorf("a scaler was given, but no pool has a scaling section to set its bounds")
	}
	return nil
}

// scalers lists those of every model.
func (c *Cluster) scalers() (all []*scaler) {
	for _, s := range c.services {
		all = append(all, s.scalers...)
	}
	return all
}

// wakeScalers restarts the scalers that stopped because nothing could change.
func (s *service) wakeScalers() {
	for _, scaler := range s.scalers {
		if !scaler.tick.Armed() {
			scaler.resumeAt(scaler.cfg.Min)
		}
	}
}

// resumeAt arms the next reading, as if the last one had wanted this size.
func (s *scaler) resumeAt(size int) {
	interval := clock.Time(s.cfg.Interval)
	next := nextMultiple(s.pool.cluster.loop.Now(), interval)
	s.lowest.add(next-interval, size)
	s.highest.add(next-interval, size)
	s.tick.Reset(next)
}

func (s *scaler) decide() {
	c := s.pool.cluster
	now, size := c.loop.Now(), s.size()
	wanted := s.wanted(size)
	s.decided = true
	s.failIfStarved()
	s.capped = s.capped || wanted > s.cfg.Max && size >= s.cfg.Max
	wanted = min(max(wanted, s.cfg.Min), s.cfg.Max)
	growTo := max(s.lowest.add(now, wanted), s.cfg.Min)
	shrinkTo := s.highest.add(now, wanted)
	if !s.cfg.Down {
		shrinkTo = s.cfg.Max
	}
	switch {
	case growTo <= size && size <= shrinkTo:
		smallest := wanted <= size && (size == s.cfg.Min || !s.cfg.Down)
		if smallest && s.pool.service.inFlight == 0 && s.custom == nil && s.pending == 0 {
			return // nothing changes until a request arrives or a replica dies
		}
	case s.cfg.Delay == 0:
		s.resize(growTo, shrinkTo)
	default:
		s.pending++
		c.loop.At(now+clock.Time(s.cfg.Delay), func() {
			s.pending--
			s.resize(growTo, shrinkTo)
		})
	}
	s.tick.Reset(now + clock.Time(s.cfg.Interval))
}

// failIfStarved fails the requests that wait for a model's first replica, if the nodes will never have room for it.
func (s *scaler) failIfStarved() {
	own := s.pool.service
	if s.pool.short.count == 0 || slices.ContainsFunc(own.pools, func(p *pool) bool {
		return p.group == &own.serving && (p.held() > 0 || p.scaler != nil && p.short.count == 0)
	}) {
		return
	}
	if s.pool.cluster.allocator.isStuck() {
		own.gateway.failAll(reasonNoGPUs)
	}
}

// size counts starting and pending replicas too, or the pool would overshoot for the whole of their start-up.
func (s *scaler) size() int { return s.pool.held() + s.pool.pending }

func (s *scaler) wanted(size int) int {
	p := s.pool
	queued := s.shareOfQueue()
	if s.custom != nil {
		return s.custom.Want(policy.Pool{Now: p.cluster.loop.Now(), Name: p.name, Ready: p.ready, Starting: size - len(p.ready), Queued: queued})
	}
	wanted := s.wantedByBusiest(size)
	if s.cfg.Signal != "busiest" {
		demand := s.demand(queued)
		enough, plenty := replicasFor(demand, s.cfg.Target), replicasFor(demand, cmp.Or(s.cfg.DownTarget, s.cfg.Target))
		wanted = min(max(size, enough), plenty)
	}
	if queued > 0 || slices.ContainsFunc(p.ready, func(r *replica) bool { return r.inFlight > 0 }) {
		return max(wanted, 1)
	}
	return wanted
}

// shareOfQueue divides the gateway's queue among the pools that can grow to take it.
func (s *scaler) shareOfQueue() int {
	own := s.pool.service
	if s.pool.group != &own.serving {
		return 0
	}
	sharers := 0
	for _, other := range own.scalers {
		if other.pool.group == &own.serving {
			sharers++
		}
	}
	return (own.gateway.queue.size + sharers - 1) / sharers
}

// demand is the signal summed over the pool.
func (s *scaler) demand(queued int) float64 {
	inFlight, waiting, kvUse := queued, queued, 0.0
	for _, r := range s.pool.ready {
		g := r.gauges()
		inFlight += r.inFlight
		waiting += g.waiting
		kvUse += g.kvUse
	}
	switch spec := s.pool.spec; s.cfg.Signal {
	case "queue":
		return float64(waiting)
	case "kv":
		return kvUse + float64(waiting)*float64(s.cfg.WaitingTokens)/float64(spec.KVBlocks*spec.BlockSize)
	}
	return float64(inFlight)
}

func replicasFor(demand, each float64) int {
	const rounding = 1e-9
	return int(math.Ceil(min(demand/each-rounding, math.MaxInt32)))
}

func (s *scaler) wantedByBusiest(size int) int {
	busiest := 0.0
	for _, r := range s.pool.ready {
		busiest = max(busiest, float64(r.inFlight))
	}
	switch {
	case busiest > s.cfg.Target:
		return max(size, len(s.pool.ready)+1)
	case busiest > cmp.Or(s.cfg.DownTarget, s.cfg.Target/2):
		return size
	}
	return size - 1
}

func (s *scaler) resize(growTo, shrinkTo int) {
	size := s.size()
	adding, removing := growTo-size, size-shrinkTo
	if s.cfg.MaxStarting > 0 {
		adding = min(adding, s.cfg.MaxStarting-s.pool.coming()-s.pool.pending)
	}
	for range adding {
		s.order()
	}
	if withdrawn := min(removing, s.pool.pending); withdrawn > 0 {
		s.pool.cluster.allocator.ask(s.pool, -withdrawn)
		removing -= withdrawn
	}
	if removing > 0 {
		for _, r := range s.leastNeeded()[:min(removing, cmp.Or(s.cfg.MaxRemoved, removing))] {
			r.drain()
		}
	}
}

func (s *scaler) order() {
	if a := s.pool.cluster.allocator; a != nil {
		a.ask(s.pool, +1)
	} else {
		s.startCold()
	}
}

func (s *scaler) startCold() *replica {
	return s.pool.start("ordered", drawDelay(s.random, s.pool.spec.StartupTime(s.cfg), s.cfg.StartupStdDev))
}

// leastNeeded lists the replicas that count towards the pool's size: those that
// take no traffic yet first, then the least loaded, and of equals the newest.
func (s *scaler) leastNeeded() []*replica {
	counted := slices.DeleteFunc(slices.Clone(s.pool.replicas), func(r *replica) bool { return !r.listed && !r.arrival.Armed() })
	need := func(r *replica) int {
		if !r.listed {
			return -1
		}
		return r.inFlight
	}
	slices.SortFunc(counted, func(a, b *replica) int { return cmp.Or(cmp.Compare(need(a), need(b)), cmp.Compare(b.id, a.id)) })
	return counted
}

// A window keeps the highest (sign +1) or lowest (-1) of the readings of its length of time.
type window struct {
	length   clock.Time
	sign     int
	readings []reading // those that could yet be the extreme, the most extreme first
}

// A reading is the size that the scaler wanted at one moment.
type reading struct {
	at   clock.Time
	size int
}

// add takes a reading and returns the window's extreme.
func (w *window) add(now clock.Time, size int) int {
	kept := slices.DeleteFunc(w.readings, func(r reading) bool { return r.at+w.length <= now || r.size*w.sign <= size*w.sign })
	w.readings = append(kept, reading{now, size})
	return w.readings[0].size
}
