package kv

import (
	"container/heap"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
)

// A Link moves KV. A transfer waits in order for a free slot, then for the
// latency, and then shares the bandwidth equally with the others that are moving.
type Link struct {
	loop           *clock.Loop
	latency        clock.Time
	bytesPerSecond float64
	concurrency    int
	uncontended    bool

	queued  list.List[Transfer]
	delayed list.List[Transfer]
	moving  byFinish
	timer   clock.Timer

	// progress is the bytes that a transfer would have moved by the time updated,
	// had it been moving since the link was last idle. It spares a pass over all of them.
	progress float64
	updated  clock.Time
	started  uint64
	use      LinkUse
}

// LinkUse is what a link has done.
type LinkUse struct {
	Transfers, Bytes int64      // of the transfers that completed
	Busy             clock.Time // in which bytes were moving
}

// A Transfer is one use of a Link. It can be a field of its owner, and be used again once it has ended.
type Transfer struct {
	// Done runs on the loop when the last byte has arrived.
	Done func()

	link   *Link // nil unless under way
	stage  *list.List[Transfer]
	place  list.Link[Transfer]
	bytes  int64
	order  uint64
	moves  clock.Time // when its latency is over
	finish float64    // the progress at which it ends
	slot   int        // in moving, if it has no stage
}

// NewLink returns an idle link. A bandwidth or concurrency of 0 sets no limit.
func NewLink(loop *clock.Loop, latency clock.Time, bytesPerSecond float64, concurrency int) *Link {
	l := &Link{loop: loop, latency: latency, bytesPerSecond: bytesPerSecond, concurrency: concurrency}
	l.timer.Init(loop, l.onTimer)
	return l
}

// Uncontended gives each transfer the whole bandwidth. Call it before the first starts.
func (l *Link) Uncontended() { l.uncontended = true }

// sharers is what the bandwidth is divided by.
func (l *Link) sharers() float64 {
	if l.uncontended {
		return 1
	}
	return float64(len(l.moving))
}

// Use is the link's work up to now.
func (l *Link) Use() LinkUse {
	use := l.use
	if len(l.moving) > 0 {
		use.Busy += l.loop.Now() - l.updated
	}
	return use
}

// Pending counts the transfers that have started and not ended.
func (l *Link) Pending() int { return l.queued.Len() + l.delayed.Len() + len(l.moving) }

// Estimate is how long a transfer would take if the link stayed as busy as it is.
func (l *Link) Estimate(bytes int64) clock.Time {
	sharers := float64(l.Pending() + 1)
	rounds := 1.0
	if l.concurrency > 0 {
		rounds = max(1, sharers/float64(l.concurrency))
	}
	return clock.Seconds(l.latency.Seconds()*rounds + l.seconds(float64(bytes)*sharers))
}

func (l *Link) seconds(bytes float64) float64 {
	if l.bytesPerSecond == 0 {
		return 0
	}
	return bytes / l.bytesPerSecond
}

// Start begins a transfer. Its Done never runs from inside Start.
func (l *Link) Start(t *Transfer, bytes int64) {
	l.started++
	t.link = l
	t.bytes = bytes
	t.order = l.started
	t.place.Item = t
	t.stage = &l.queued
	l.queued.PushBack(&t.place)
	l.update()
	l.arm()
}

// Cancel ends a transfer without its Done. It does nothing to one that is not under way.
func (t *Transfer) Cancel() {
	if l := t.link; l != nil {
		l.update()
		l.remove(t)
		l.update()
		l.arm()
	}
}

func (l *Link) remove(t *Transfer) {
	if t.stage != nil {
		t.stage.Remove(&t.place)
	} else {
		heap.Remove(&l.moving, t.slot)
	}
	t.link = nil
}

// update brings progress up to now, and moves transfers on to the stages that they have reached.
func (l *Link) update() {
	now := l.loop.Now()
	if len(l.moving) == 0 {
		l.progress = 0
	} else {
		l.use.Busy += now - l.updated
		l.progress += float64(now-l.updated) / 1e9 * l.bytesPerSecond / l.sharers()
	}
	l.updated = now
	for l.queued.Len() > 0 && (l.concurrency == 0 || l.delayed.Len()+len(l.moving) < l.concurrency) {
		t := l.queued.Front()
		l.queued.Remove(&t.place)
		t.stage = &l.delayed
		t.moves = min(now+l.latency, clock.Never)
		l.delayed.PushBack(&t.place)
	}
	for t := l.delayed.Front(); t != nil && t.moves <= now; t = l.delayed.Front() {
		l.delayed.Remove(&t.place)
		t.stage = nil
		t.finish = l.progress + float64(t.bytes)
		heap.Push(&l.moving, t)
	}
}

// nextFinish is when the first of the moving transfers ends, if nothing changes.
func (l *Link) nextFinish() clock.Time {
	left := max(0, l.moving[0].finish-l.progress) * l.sharers()
	return min(l.updated+clock.Seconds(l.seconds(left)), clock.Never)
}

func (l *Link) arm() {
	switch t := l.delayed.Front(); {
	case t != nil && len(l.moving) > 0:
		l.timer.Reset(min(t.moves, l.nextFinish()))
	case t != nil:
		l.timer.Reset(t.moves)
	case len(l.moving) > 0:
		l.timer.Reset(l.nextFinish())
	default:
		l.timer.Stop()
	}
}

func (l *Link) onTimer() {
	if len(l.moving) == 0 || l.nextFinish() > l.loop.Now() {
		l.update()
		l.arm()
		return
	}
	t := l.moving[0]
	l.use.Transfers++
	l.use.Bytes += t.bytes
	t.Cancel()
	t.Done()
}

// byFinish is a heap of transfers.
type byFinish []*Transfer

func (h byFinish) Len() int { return len(h) }

func (h byFinish) Less(i, j int) bool {
	return h[i].finish < h[j].finish || h[i].finish == h[j].finish && h[i].order < h[j].order
}

func (h byFinish) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].slot, h[j].slot = i, j
}

func (h *byFinish) Push(x any) {
	t := x.(*Transfer)
	t.slot = len(*h)
	*h = append(*h, t)
}

func (h *byFinish) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	*h = (*h)[:last]
	return t
}
