package clock

import (
	"context"
	"sync"
	"time"
)

// A wallClock is what a loop needs to keep real time and to take work from other goroutines.
type wallClock struct {
	start time.Time
	wake  chan struct{}
	ready []post // taken from posts and not yet run

	mu    sync.Mutex
	posts []post
}

// A post is a function that another goroutine has handed to the loop, with the time at which it did.
type post struct {
	stamp Time
	run   func()
}

// NewWall returns a loop that sleeps until each timer is due. Its time 0 is
// start, which may lie ahead.
func NewWall(start time.Time) *Loop {
	return &Loop{wall: &wallClock{start: start, wake: make(chan struct{}, 1)}}
}

// SetStart moves time 0 of a wall loop that nothing has yet run on or posted to.
func (l *Loop) SetStart(start time.Time) { l.wall.start = start }

// Elapsed reads the real clock of a wall loop. Elapsed minus Now is how far the loop lags.
func (l *Loop) Elapsed() Time { return time.Since(l.wall.start) }

// Post runs f on a wall loop, with Now at the time of the call and after
// every timer due by then. It never blocks.
func (l *Loop) Post(f func()) {
	w := l.wall
	w.mu.Lock()
	w.posts = append(w.posts, post{stamp: l.Elapsed(), run: f})
	w.mu.Unlock()
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (l *Loop) runWall(ctx context.Context) error {
	alarm := time.NewTimer(Never)
	defer alarm.Stop()
	nudge := newNudge()
	defer nudge.close()
	for {
		l.runDue(ctx)
		if l.stopped {
			return nil
		}
		sleep := Never
		if len(l.timers) > 0 {
			sleep = l.timers[0].due - l.Elapsed()
		}
		alarm.Reset(sleep)
		nudge.after(sleep)
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-l.wall.wake:
		case <-alarm.C:
		}
	}
}

// runDue runs, in order of time, the posts and timers that are due.
func (l *Loop) runDue(ctx context.Context) {
	w := l.wall
	w.mu.Lock()
	present := l.Elapsed() // read under the lock, so that every later post has a later stamp
	w.ready = append(w.ready, w.posts...)
	clear(w.posts)
	w.posts = w.posts[:0]
	w.mu.Unlock()

	for !l.stopped && ctx.Err() == nil {
		until := present
		if len(w.ready) > 0 {
			until = w.ready[0].stamp
		}
		switch {
		case len(l.timers) > 0 && l.timers[0].due <= until:
			l.fireNext()
		case len(w.ready) > 0:
			next := w.ready[0]
			w.ready[0] = post{}
			w.ready = w.ready[1:]
			l.now = max(l.now, next.stamp)
			next.run()
		default:
			return
		}
	}
}

// Sleep waits in real time, on a goroutine other than a loop's. It reports whether the time passed before ctx ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
