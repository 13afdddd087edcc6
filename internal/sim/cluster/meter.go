package cluster

import (
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
)

// finestReading is the shortest time between two readings. It must be one of the widths that a series' windows take as they double.
const finestReading = 250 * time.Millisecond

// A meter keeps the cluster's time series. It reads running totals once a
// window, so a window's means are exact and a request costs it almost nothing.
type meter struct {
	cluster *Cluster
	timer   clock.Timer // stops while the cluster is empty
	start   clock.Time
	last    usageAt

	inFlight, queued, ready level
	queuedSeconds           float64
	peakQueued              int
	nodeGPUs                gpuSeries
	series                  struct{ queued, waiting, running, kvUse, ready, paid, prefill, output metrics.Series }
}

// A level is a count together with its integral over time.
type level struct {
	count   int
	since   clock.Time
	seconds float64 // since the last reading
}

func (l *level) add(now clock.Time, change int) {
	l.seconds += float64(l.count) * float64(now-l.since) * 1e-9
	l.count, l.since = l.count+change, now
}

// take returns the integral since it was last taken.
func (l *level) take(now clock.Time) float64 {
	l.add(now, 0)
	seconds := l.seconds
	l.seconds = 0
	return seconds
}

// A usageAt is the usage of all pools up to one moment.
type usageAt struct {
	at clock.Time
	usage
}

func (m *meter) init(c *Cluster) {
	m.cluster = c
	m.start = c.loop.Now()
	m.last.at = m.start
	m.timer.Init(c.loop, func() {
		m.read()
		if m.inFlight.count > 0 {
			m.wake()
		}
	})
}

func (m *meter) wake() {
	if !m.timer.Armed() {
		m.read()
		m.timer.Reset(nextMultiple(m.last.at, max(m.series.ready.Width(), finestReading)))
	}
}

// readIfIdle takes a reading if the timer has stopped. It is called before the fleet changes,
// so that the idle time is recorded with the levels that it had.
func (m *meter) readIfIdle() {
	if !m.timer.Armed() {
		m.read()
	}
}

func (m *meter) noteReady(change int) {
	m.readIfIdle()
	m.ready.add(m.cluster.loop.Now(), change)
}

// read adds the stretch since the last reading to the series.
func (m *meter) read() {
	from, to := &m.last, usageAt{at: m.cluster.loop.Now()}
	if to.at == from.at {
		return
	}
	for _, p := range m.cluster.pools {
		u := p.usage(to.at)
		to.add(u)
		p.service.gpus.seconds += u.paidSeconds * float64(p.spec.GPUs)
	}
	m.readGPUs(from.at, to.at)
	seconds := (to.at - from.at).Seconds()
	spread := func(s *metrics.Series, total float64) { s.Spread(from.at, to.at, total/seconds) }
	queued, running := m.queued.take(to.at), to.engine.RunningSeconds-from.engine.RunningSeconds
	paid := to.paidSeconds - from.paidSeconds

	m.queuedSeconds += queued
	spread(&m.series.queued, queued)
	spread(&m.series.waiting, max(0, m.inFlight.take(to.at)-queued-running))
	spread(&m.series.running, running)
	spread(&m.series.kvUse, over(to.engine.KVSeconds-from.engine.KVSeconds, paid)*seconds)
	spread(&m.series.ready, m.ready.take(to.at))
	spread(&m.series.paid, paid)
	spread(&m.series.prefill, float64(to.engine.PrefillTokens-from.engine.PrefillTokens))
	spread(&m.series.output, float64(to.engine.OutputTokens-from.engine.OutputTokens))
	m.last = to
}

func (m *meter) report() []result.Series {
	m.read()
	s, end := &m.series, m.last.at
	all := []result.Series{
		s.queued.Levels("gateway_queue", "requests", end),
		s.waiting.Levels("waiting", "requests", end),
		s.running.Levels("running", "requests", end),
		s.kvUse.Levels("kv_use", "share", end),
		s.ready.Levels("ready_replicas", "replicas", end),
		s.paid.Levels("replicas", "replicas", end),
		s.prefill.Levels("prefill", "tokens/s", end),
		s.output.Levels("output", "tokens/s", end),
	}
	if c := m.cluster; len(c.services) > 1 || c.allocator != nil {
		for _, own := range c.services {
			all = append(all, own.gpus.Levels(GPUSeries(own.model), "GPUs", end))
		}
	}
	if m.cluster.allocator != nil {
		all = append(all, m.nodeGPUs.Levels(NodeGPUSeries, "GPUs", end))
	}
	return all
}

// NodeGPUSeries names the series of the GPUs in the nodes that are paid for.
const NodeGPUSeries = "node_gpus"

// GPUSeries names the series of the GPUs that a model's replicas hold. A run has one for each model if it has several, or has nodes.
func GPUSeries(model string) string { return strings.TrimSuffix("gpus:"+model, ":") }

// A gpuSeries follows a running total of GPU-seconds, which each reading adds up anew in seconds.
type gpuSeries struct {
	metrics.Series
	seconds, before float64
}

func (s *gpuSeries) spread(from, to clock.Time) {
	s.Spread(from, to, (s.seconds-s.before)/(to-from).Seconds())
	s.seconds, s.before = 0, s.seconds
}

func (m *meter) readGPUs(from, to clock.Time) {
	c := m.cluster
	if len(c.services) == 1 && c.allocator == nil {
		return
	}
	for _, own := range c.services {
		own.gpus.spread(from, to)
	}
	if c.allocator != nil {
		for _, g := range c.allocator.groups {
			m.nodeGPUs.seconds += g.gpuSeconds()
		}
		m.nodeGPUs.spread(from, to)
	}
}
