package cluster

import (
	"cmp"
	"container/heap"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/scenario"
)

// A queue orders the gateway's requests: by band (priority), within a band by
// flow (tenant, if it is fair), and within a flow by deadline and then age.
type queue struct {
	cfg     *scenario.Gateway
	bands   []*band // most urgent first
	size    int
	lastSeq uint64
}

// maxIdleBands bounds the bands kept when a trace gives each request its own priority.
const maxIdleBands = 256

// A band holds the requests of one priority.
type band struct {
	priority int
	waiting  list.List[routedRequest] // oldest first
	running  list.List[routedRequest] // kept only where they may be evicted
	flows    map[string]*flow
	turns    indexedHeap[*flow] // the flows with requests waiting
	served   float64            // the virtual time: how much the flow that was served last had got before
}

// A flow holds one tenant's requests within a band. Its turn comes when no other has been served less.
// One that has been
// idle starts level with the rest, so it cannot save up turns.
type flow struct {
	heapSlot
	waiting        indexedHeap[*routedRequest]
	weight, served float64
	seq            uint64
}

func (f *flow) Before(o *flow) bool {
	return f.served < o.served || f.served == o.served && f.seq < o.seq
}

// A queuePosition is a request's position in the queue.
type queuePosition struct {
	heapSlot
	band      *band
	flow      *flow
	deadline  clock.Time
	seq       uint64
	link      list.Link[routedRequest] // in its band's waiting or running
	evictable bool                     // it is in running
}

func (f *routedRequest) Before(o *routedRequest) bool {
	return f.deadline < o.deadline || f.deadline == o.deadline && f.seq < o.seq
}

func (q *queue) position(priority int) (int, bool) {
	return slices.BinarySearchFunc(q.bands, priority, func(b *band, p int) int { return cmp.Compare(b.priority, p) })
}

func (q *queue) bandOf(priority int) *band {
	i, found := q.position(priority)
	if found {
		return q.bands[i]
	}
	if len(q.bands) >= maxIdleBands+q.size {
		q.bands = slices.DeleteFunc(q.bands, func(b *band) bool { return b.waiting.Len()+b.running.Len() == 0 })
		i, _ = q.position(priority)
	}
	q.bands = slices.Insert(q.bands, i, &band{priority: priority, flows: map[string]*flow{}})
	return q.bands[i]
}

// ceilingOf is the saturation at which b stops leaving the queue.
func (q *queue) ceilingOf(b *band) float64 {
	cfg := &q.cfg.Queue
	if cfg.Ceiling == 1 || cfg.Order == "fifo" || len(q.bands) == 1 {
		return 1
	}
	i, _ := q.position(b.priority)
	return 1 - (1-cfg.Ceiling)*float64(i)/float64(len(q.bands)-1)
}

// push adds f, whose band is set.
func (q *queue) push(f *routedRequest) {
	b := f.band
	q.size++
	q.lastSeq++
	f.seq = q.lastSeq
	f.deadline = q.deadlineOf(f)
	f.flow = q.flowOf(f)
	b.waiting.PushBack(&f.link)
	if len(f.flow.waiting) == 0 {
		f.flow.served = max(f.flow.served, b.served)
		f.flow.seq = f.seq
		heap.Push(&b.turns, f.flow)
	}
	heap.Push(&f.flow.waiting, f)
}

func (q *queue) deadlineOf(f *routedRequest) clock.Time {
	if q.cfg.Queue.Order != "deadline" {
		return 0
	}
	if within, ok := q.cfg.Queue.Deadlines[f.call.Record.Class]; ok && f.call.Deadline == clock.Never {
		return f.call.Record.Sent + clock.Time(within)
	}
	return f.call.Deadline
}

func (q *queue) flowOf(f *routedRequest) *flow {
	tenant := ""
	if q.cfg.Queue.Fair != "none" {
		tenant = f.call.Record.Tenant
	}
	fl := f.band.flows[tenant]
	if fl == nil {
		if len(f.band.flows) >= maxIdleTenants+2*len(f.band.turns) { // one that is forgotten gains a turn at most
			maps.DeleteFunc(f.band.flows, func(_ string, idle *flow) bool { return len(idle.waiting) == 0 })
		}
		fl = &flow{weight: 1}
		if _, cfg := entryFor(q.cfg.Tenants, tenant); cfg != nil {
			fl.weight = cfg.Weight
		}
		f.band.flows[tenant] = fl
	}
	return fl
}

func (q *queue) remove(f *routedRequest) {
	q.size--
	f.band.waiting.Remove(&f.link)
	heap.Remove(&f.flow.waiting, f.slot)
	if len(f.flow.waiting) == 0 {
		heap.Remove(&f.band.turns, f.flow.slot)
	}
}

// nextBand returns the band whose turn it is. The queue must not be empty.
func (q *queue) nextBand() *band {
	var next *band
	for _, b := range q.bands {
		switch {
		case b.waiting.Len() == 0:
		case q.cfg.Queue.Order != "fifo":
			return b
		case next == nil || b.waiting.Front().seq < next.waiting.Front().seq:
			next = b
		}
	}
	return next
}

// serve returns b's next request and counts it against its flow. It stays in the queue.
func (q *queue) serve(b *band) *routedRequest {
	fl := b.turns[0]
	f := fl.waiting[0]
	cost := 1.0
	if q.cfg.Queue.Fair == "tokens" {
		cost = float64(f.call.Record.Input)
	}
	q.lastSeq++
	b.served = fl.served
	fl.served, fl.seq = fl.served+cost/fl.weight, q.lastSeq
	heap.Fix(&b.turns, 0)
	return f
}

// A heapSlot lets an item of an indexedHeap be removed from its middle.
type heapSlot struct{ slot int }

func (s *heapSlot) MoveTo(slot int) { s.slot = slot }

// An indexedHeap is a container/heap whose items know their own positions.
type indexedHeap[T interface {
	Before(T) bool
	MoveTo(slot int)
}] []T

func (h indexedHeap[T]) Len() int           { return len(h) }
func (h indexedHeap[T]) Less(i, j int) bool { return h[i].Before(h[j]) }

func (h indexedHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].MoveTo(i)
	h[j].MoveTo(j)
}

func (h *indexedHeap[T]) Push(x any) {
	item := x.(T)
	item.MoveTo(len(*h))
	*h = append(*h, item)
}

func (h *indexedHeap[T]) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
