package cluster

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A gateway holds one model's admitted requests while its replicas are saturated, or while there is none.
type gateway struct {
	cluster       *Cluster
	service       *service
	cfg           *scenario.Gateway
	queue         queue
	dispatchTimer clock.Timer // dispatches the requests that the replicas have room for

	gated bool // dispatch is limited, by the replicas' saturation or by a batch size
	polls bool // saturation can fall while no request ends, so the gateway has to poll

	batched  int // requests sent in the batch that ends at batchEnd
	batchEnd clock.Time
}

func (g *gateway) init(c *Cluster, s *service) {
	cfg := &c.cfg.Gateway
	g.cluster, g.service = c, s
	g.cfg = cfg
	g.queue.cfg = cfg
	g.gated = cfg.Queue.Saturation != scenario.Saturation{} || cfg.Queue.Batch > 0
	g.polls = cfg.Queue.Waiting > 0 || cfg.Queue.KV > 0
	g.dispatchTimer.Init(c.loop, g.release)
}

// accept routes f now if it can, and else queues it.
func (g *gateway) accept(f *routedRequest) {
	c := g.cluster
	if !g.gated && g.queue.size == 0 && len(g.service.serving.members) > 0 {
		c.route(f)
		return
	}
	f.band = g.queue.bandOf(f.call.Priority)
	switch {
	case g.queue.size == 0 && g.hasRoomFor(f.band) && !g.batchIsFull():
		g.send(f)
	case g.service.isLost():
		c.endSoon(f, result.Failed, reasonNoReplica)
	case !g.makePlaceFor(f):
		c.endSoon(f, result.Rejected, QueueFull)
	default:
		g.hold(f)
	}
}

func (g *gateway) hasRoomFor(b *band) bool {
	serving := &g.service.serving
	return len(serving.members) > 0 && serving.saturation(&g.cfg.Queue.Saturation) < g.queue.ceilingOf(b)
}

func (g *gateway) batchIsFull() bool {
	return g.batched == g.cfg.Queue.Batch && g.cluster.loop.Now() < g.batchEnd
}

func (g *gateway) send(f *routedRequest) {
	if g.cfg.Queue.Batch > 0 {
		if now := g.cluster.loop.Now(); now >= g.batchEnd {
			g.batched = 0
			g.batchEnd = now + clock.Time(g.cfg.Queue.Poll)
		}
		g.batched++
	}
	if g.cfg.Queue.Evict {
		f.band.running.PushBack(&f.link)
		f.evictable = true
	}
	g.cluster.route(f)
}

// makePlaceFor reports whether the queue can take f, displacing another request if it may.
func (g *gateway) makePlaceFor(f *routedRequest) bool {
	cfg := &g.cfg.Queue
	if cfg.BandLimit > 0 && f.band.waiting.Len() >= cfg.BandLimit {
		return false
	}
	if cfg.Limit == 0 || g.queue.size < cfg.Limit {
		return true
	}
	if !cfg.Displace {
		return false
	}
	victim := g.victimFor(f, func(b *band) *routedRequest { return b.waiting.Back() })
	if victim != nil {
		g.drop(victim, result.Rejected, Displaced)
	}
	return victim != nil
}

// victimFor returns a request of the least urgent band that has one, if it is less urgent than f and not protected.
func (g *gateway) victimFor(f *routedRequest, newest func(*band) *routedRequest) *routedRequest {
	for i := len(g.queue.bands) - 1; i >= 0; i-- {
		b := g.queue.bands[i]
		if b.priority <= f.band.priority || isProtected(g.cfg, b.priority) {
			break
		}
		if victim := newest(b); victim != nil {
			return victim
		}
	}
	return nil
}

func (g *gateway) hold(f *routedRequest) {
	c := g.cluster
	now := c.loop.Now()
	c.meter.queued.add(now, +1)
	f.stage, f.since = queued, now
	g.queue.push(f)
	c.meter.peakQueued = max(c.meter.peakQueued, c.meter.queued.count)
	if timeout := clock.Time(g.cfg.Queue.Timeout); timeout > 0 {
		f.expireAt(now + timeout)
	}
	if g.cfg.Queue.Evict && !g.hasRoomFor(f.band) {
		if victim := g.victimFor(f, func(b *band) *routedRequest { return b.running.Back() }); victim != nil {
			c.abort(victim, result.Rejected, Evicted)
		}
	}
	g.dispatchSoon()
}

// take removes f from the queue.
func (g *gateway) take(f *routedRequest) {
	g.cluster.meter.queued.add(g.cluster.loop.Now(), -1)
	g.queue.remove(f)
	f.timer.Stop()
	f.endWait()
}

func (g *gateway) drop(f *routedRequest, status result.Status, reason string) {
	g.take(f)
	g.cluster.endSoon(f, status, reason)
}

// failAll fails every request in the queue.
func (g *gateway) failAll(reason string) {
	for g.queue.size > 0 {
		g.drop(g.queue.nextBand().waiting.Front(), result.Failed, reason)
	}
}

// left notes that f is no longer on any replica.
func (g *gateway) left(f *routedRequest) {
	if f.evictable {
		f.band.running.Remove(&f.link)
		f.evictable = false
	}
	g.dispatchSoon()
}

// dispatchSoon schedules a dispatch for this instant. It cannot dispatch at once, since an engine may be calling.
func (g *gateway) dispatchSoon() {
	if g.queue.size > 0 {
		g.dispatchTimer.Reset(g.cluster.loop.Now())
	}
}

func (g *gateway) release() {
	c := g.cluster
	for g.queue.size > 0 {
		b := g.queue.nextBand()
		switch {
		case g.batchIsFull():
			g.dispatchTimer.Reset(g.batchEnd)
			return
		case g.hasRoomFor(b):
			f := g.queue.serve(b)
			g.take(f)
			g.send(f)
		case g.service.isLost():
			g.drop(b.waiting.Front(), result.Failed, reasonNoReplica)
		default:
			if g.polls && len(g.service.serving.members) > 0 {
				g.dispatchTimer.Reset(c.loop.Now() + clock.Time(g.cfg.Queue.Poll))
			}
			return
		}
	}
}
