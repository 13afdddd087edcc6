package cluster

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A kvEventQueue carries the replicas' KV events (blocks stored or evicted) to the router. Every event
// takes equally long, so they arrive in order, and need no timer.
type kvEventQueue struct {
	loop          *clock.Loop
	delay, period clock.Time
	underway      []kvEvent
	delivered     int // of those
}

// A kvEvent says which blocks of one node a replica's cache now holds.
type kvEvent struct {
	due  clock.Time
	to   *kvEventIndex
	span kv.Span
}

// A kvEventIndex is one replica's cache as the events that have arrived describe it: where each node's blocks end.
type kvEventIndex struct {
	queue *kvEventQueue
	ends  map[kv.Key]int32
}

func (q *kvEventQueue) newIndex() *kvEventIndex {
	return &kvEventIndex{queue: q, ends: map[kv.Key]int32{}}
}

// Holds queues an event.
func (x *kvEventIndex) Holds(span kv.Span) {
	q := x.queue
	q.deliver()
	sent := q.loop.Now()
	if q.period > 0 {
		sent = nextMultiple(sent, q.period)
	}
	q.underway = append(q.underway, kvEvent{sent + q.delay, x, span})
}

// deliveredUpTo is the latest time whose events have arrived.
func (q *kvEventQueue) deliveredUpTo() clock.Time {
	sent := q.loop.Now() - q.delay
	if q.period > 0 && sent > 0 {
		sent -= sent % q.period
	}
	return sent
}

func (q *kvEventQueue) deliver() {
	now := q.loop.Now()
	for ; q.delivered < len(q.underway) && q.underway[q.delivered].due <= now; q.delivered++ {
		if event := &q.underway[q.delivered]; event.span.To > event.span.From {
			event.to.ends[event.span.Key] = event.span.To
		} else {
			delete(event.to.ends, event.span.Key)
		}
	}
	if q.delivered > len(q.underway)/2 {
		q.underway = append(q.underway[:0], q.underway[q.delivered:]...)
		q.delivered = 0
	}
}

func (x *kvEventIndex) match(spans []kv.Span) int {
	return matchBlocks(spans, func(key kv.Key) int32 { return x.ends[key] })
}
