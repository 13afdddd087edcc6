package engine

import "github.com/loadline/loadline/internal/core/clock"

// Counters are an engine's totals since it began.
type Counters struct {
	Steps    int64
	BatchSum int64 // requests in a step, summed over steps
	// Decodes and Drafts are those of latency.Batch, summed over steps.
	Decodes, Drafts int64
	PrefillTokens   int64
	OutputTokens    int64
	Preemptions     int64
	Busy            clock.Time
	// RunningSeconds and KVSeconds are the batch's size and KVUse, integrated over time.
	RunningSeconds, KVSeconds float64
	// Tokenized counts the requests that have passed the API servers.
	Tokenized int64
	// TokenizingSeconds and StreamingSeconds are the work of the API servers, divided by their number.
	TokenizingSeconds, StreamingSeconds float64
}

// Counters returns the totals up to now.
func (e *Engine) Counters() Counters {
	e.syncToNow()
	now := e.loop.Now()
	counters, m := e.counters, e.meter
	m.set(now, 0, 0)
	counters.RunningSeconds = m.runningNs / 1e9
	counters.KVSeconds = m.blockNs / 1e9 / float64(e.replica.KVBlocks)
	counters.TokenizingSeconds, counters.StreamingSeconds = e.api.busySeconds(now)
	if e.stepping {
		counters.Busy += now - e.stepStart
	}
	return counters
}

// countSteps adds steps like the one under way to the totals.
func (e *Engine) countSteps(steps int64, busy clock.Time) {
	c := &e.counters
	c.Steps += steps
	c.Busy += busy
	c.BatchSum += steps * int64(e.batch.Decodes+e.batch.Prefills)
	c.Decodes += steps * int64(e.batch.Decodes)
	c.Drafts += steps * int64(e.batch.Drafts)
}

// A meter integrates the gauges that hold still between one step's start and the next.
type meter struct {
	since              clock.Time
	running, blocks    int
	runningNs, blockNs float64
}

func (m *meter) set(now clock.Time, running, blocks int) {
	elapsed := float64(now - m.since)
	m.runningNs += elapsed * float64(m.running)
	m.blockNs += elapsed * float64(m.blocks)
	m.since = now
	m.running, m.blocks = running, blocks
}

// setMeter notes the gauges that hold from now on.
func (e *Engine) setMeter(running int) {
	e.meter.set(e.loop.Now(), running, e.replica.KVBlocks-e.countFreeBlocks())
	e.meterIsCurrent = true
}
