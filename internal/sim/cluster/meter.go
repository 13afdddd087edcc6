package cluster

import (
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
		to.add(p.usage(to.at))
	}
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
	return []result.Series{
		s.queued.Levels("gateway_queue", "requests", end),
		s.waiting.Levels("waiting", "requests", end),
		s.running.Levels("running", "requests", end),
		s.kvUse.Levels("kv_use", "share", end),
		s.ready.Levels("ready_replicas", "replicas", end),
		s.paid.Levels("replicas", "replicas", end),
		s.prefill.Levels("prefill", "tokens/s", end),
		s.output.Levels("output", "tokens/s", end),
	}
}
