package cluster

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/result"
)

// A served counts the requests that went through a replica.
type served struct {
	routed, finished int
	input, cached    int64
	ttftSeconds      float64
}

func (s *served) addReply(r *result.Record) {
	s.finished++
	s.ttftSeconds += (r.First - r.Sent).Seconds()
}

func (s *served) addPrompt(r *result.Record) {
	s.input += int64(r.Input)
	s.cached += int64(r.Cached)
}

// A usage holds the running totals of one replica or several.
type usage struct {
	served
	engine                   engine.Counters
	paidSeconds, busySeconds float64
}

func (r *replica) usage(now clock.Time) usage {
	counters := r.engine.Counters()
	return usage{r.served, counters, (now - r.ordered).Seconds(), counters.Busy.Seconds()}
}

func (p *pool) usage(now clock.Time) usage {
	sum := p.retired
	for _, r := range p.replicas {
		sum.add(r.usage(now))
	}
	return sum
}

func (u *usage) add(o usage) {
	u.routed += o.routed
	u.finished += o.finished
	u.input += o.input
	u.cached += o.cached
	u.ttftSeconds += o.ttftSeconds
	u.paidSeconds += o.paidSeconds
	u.busySeconds += o.busySeconds
	u.engine.Steps += o.engine.Steps
	u.engine.BatchSum += o.engine.BatchSum
	u.engine.PrefillTokens += o.engine.PrefillTokens
	u.engine.OutputTokens += o.engine.OutputTokens
	u.engine.Preemptions += o.engine.Preemptions
	u.engine.RunningSeconds += o.engine.RunningSeconds
	u.engine.KVSeconds += o.engine.KVSeconds
	u.engine.Tokenized += o.engine.Tokenized
	u.engine.TokenizingSeconds += o.engine.TokenizingSeconds
	u.engine.StreamingSeconds += o.engine.StreamingSeconds
}

func (u *usage) work(p *pool) result.Work {
	hours := u.paidSeconds / 3600
	w := result.Work{
		Requests: u.routed, PrefillTokens: u.engine.PrefillTokens, OutputTokens: u.engine.OutputTokens,
		Busy:        over(u.busySeconds, u.paidSeconds),
		MeanBatch:   over(float64(u.engine.BatchSum), float64(u.engine.Steps)),
		MeanKVUse:   over(u.engine.KVSeconds, u.paidSeconds),
		Preemptions: u.engine.Preemptions,
		GPUHours:    hours * float64(p.spec.GPUs), USD: hours * p.spec.USDPerHour,
	}
	if u.input > 0 {
		w.HitRate = new(float64(u.cached) / float64(u.input))
	}
	if u.finished > 0 {
		w.MeanTTFTMs = new(1000 * u.ttftSeconds / float64(u.finished))
	}
	return w
}

// MaxListed bounds the replicas and the events that a summary lists.
const MaxListed = 1000

// A history keeps the changes in the fleet that the summary lists.
type history struct {
	events  []result.Event
	retired []result.Replica
	struck  []int // for each failure, the replicas that it found running; -1 until it happens
}

func (h *history) note(r *replica, what string) {
	if len(h.events) < MaxListed {
		h.events = append(h.events, result.Event{TimeS: r.cluster.loop.Now().Seconds(), Replica: r.id, Pool: r.pool.name, What: what})
	}
}

func (h *history) retire(r *replica, event string) {
	h.note(r, event)
	if r.id < MaxListed {
		h.retired = append(h.retired, r.figures())
	}
}

func (r *replica) figures() result.Replica {
	now := r.cluster.loop.Now()
	u := r.usage(now)
	return result.Replica{ID: r.id, Pool: r.pool.name, StartS: r.ordered.Seconds(), EndS: now.Seconds(), Work: u.work(r.pool)}
}

// Live is the state of one model's pools at one moment, for a server's /metrics.
type Live struct {
	Queued   int // in the gateway
	Replicas []LiveReplica
}

// A LiveReplica has a replica's current gauges, and its totals so far.
type LiveReplica struct {
	ID               int
	Pool             string
	Ready            bool
	Waiting, Running int
	KVUse            float64
	engine.Counters
	// Finished counts successful requests. InputTokens and CachedTokens are theirs.
	Finished                  int
	InputTokens, CachedTokens int64
}

// Live lists a model's replicas that are not gone, pool by pool.
func (c *Cluster) Live(model string) Live {
	own := c.serviceOf(model)
	live := Live{Queued: own.gateway.queue.size}
	for _, p := range own.pools {
		for _, r := range p.replicas {
			g := r.liveGauges()
			live.Replicas = append(live.Replicas, LiveReplica{
				ID: r.id, Pool: p.name, Ready: r.state == ready, Waiting: g.waiting, Running: g.running, KVUse: g.kvUse,
				Counters: r.engine.Counters(), Finished: r.served.finished, InputTokens: r.served.input, CachedTokens: r.served.cached,
			})
		}
	}
	return live
}
