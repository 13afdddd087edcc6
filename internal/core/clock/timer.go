package clock

import (
	"fmt"
	"math/bits"
)

// A Timer calls a function on the loop. It can be armed any number of times,
// and can be a field of its owner, so that arming allocates nothing.
// Timers due at one instant fire in the order in which they were armed.
type Timer struct {
	loop      *Loop
	fire      func()
	heapIndex int // position in the heap plus one; 0 when not armed
}

// lastClass sorts a timer after every ordinary one of its instant.
const lastClass = 1 << 63

// Init readies an unarmed timer, which must not be copied afterwards.
func (t *Timer) Init(l *Loop, fire func()) { *t = Timer{loop: l, fire: fire} }

// Ready reports whether Init has been called. An owner that seldom arms its timer
// can put that off, and so the allocation of its function. Stop is safe before it.
func (t *Timer) Ready() bool { return t.loop != nil }

// At arms a new timer.
func (l *Loop) At(due Time, fire func()) *Timer {
	t := &Timer{loop: l, fire: fire}
	t.Reset(due)
	return t
}

// Reset arms the timer, or moves it if it is armed. due must not be in the past.
func (t *Timer) Reset(due Time) { t.arm(due, 0) }

// ResetLast is Reset for a timer that fires after the ordinary ones of its
// instant. An engine step starts this way, to see all that arrives at that instant.
func (t *Timer) ResetLast(due Time) { t.arm(due, lastClass) }

// Armed reports whether the timer is waiting to fire.
func (t *Timer) Armed() bool { return t.heapIndex != 0 }

// Stop disarms the timer. It does nothing to one that is not armed.
func (t *Timer) Stop() {
	if t.heapIndex != 0 {
		t.loop.timers.remove(t.heapIndex - 1)
	}
}

func (t *Timer) arm(due Time, class uint64) {
	l := t.loop
	if due < l.now {
		panic(fmt.Sprintf("clock: timer armed for %v at %v", due, l.now))
	}
	t.Stop()
	l.armings++
	l.timers.push(heapItem{due: due, order: class | l.armings, timer: t})
}

// A heapItem is an armed timer in the heap, with its sort key copied beside it for speed.
type heapItem struct {
	due   Time
	order uint64
	timer *Timer
}

func (e *heapItem) before(o *heapItem) bool {
	return e.due < o.due || e.due == o.due && e.order < o.order
}

// oneIfBefore is before without a branch, which between siblings could not be predicted. No due time is negative.
func (e *heapItem) oneIfBefore(o *heapItem) int {
	_, borrow := bits.Sub64(e.order, o.order, 0)
	_, borrow = bits.Sub64(uint64(e.due), uint64(o.due), borrow)
	return int(borrow)
}

// timerHeap is written out because container/heap's interface calls would
// double the cost of an event.
type timerHeap []heapItem

func (h *timerHeap) push(e heapItem) {
	*h = append(*h, e)
	h.siftUp(len(*h)-1, e)
}

func (h *timerHeap) remove(i int) {
	s := *h
	s[i].timer.heapIndex = 0
	n := len(s) - 1
	last := s[n]
	s[n].timer = nil
	s = s[:n]
	*h = s
	if i == n {
		return
	}
	// The last entry is nearly always a late one, so the hole goes all the way down first.
	for child := 2*i + 1; child < n; child = 2*i + 1 {
		if child+1 < n {
			child += s[child+1].oneIfBefore(&s[child])
		}
		s.place(i, s[child])
		i = child
	}
	s.siftUp(i, last)
}

func (h timerHeap) siftUp(i int, e heapItem) {
	for i > 0 {
		parent := (i - 1) / 2
		if !e.before(&h[parent]) {
			break
		}
		h.place(i, h[parent])
		i = parent
	}
	h.place(i, e)
}

func (h timerHeap) place(i int, e heapItem) {
	h[i] = e
	e.timer.heapIndex = i + 1
}
