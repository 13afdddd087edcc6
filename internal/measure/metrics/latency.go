package metrics

import (
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

// A Latency is one of the timed metrics.
type Latency int

// The timed metrics, in the order in which reports show them.
const (
	TTFT Latency = iota
	Answer
	TPOT
	ITL
	E2E
	Session
	Queue
	Lateness
	LatencyCount
)

var latencyNames = []string{"ttft", "answer", "tpot", "itl", "e2e", "session", "queue", "lateness"}

func (l Latency) String() string { return latencyNames[l] }

// LatencyNamed finds a metric by the name that objectives use.
func LatencyNamed(name string) (Latency, bool) {
	i := slices.Index(latencyNames, name)
	return Latency(i), i >= 0
}

// Of is a request's own value, if it has one. Its ITL is its mean gap, like its TPOT.
func (l Latency) Of(r *result.Record) (clock.Time, bool) {
	switch l {
	case TTFT:
		return between(r.Sent, r.First)
	case Answer:
		d, ok := between(r.Sent, r.Answer)
		return d, ok && r.Answer > r.First
	case TPOT, ITL:
		d, ok := between(r.First, r.Done)
		later := r.Output - 1
		if r.Observed != nil { // tokens that came with the first took none of this time
			later -= r.Observed.Bundled
		}
		return d / clock.Time(max(later, 1)), ok && later > 0
	case E2E:
		return between(r.Sent, r.Done)
	case Session:
		d, ok := between(r.SessionStart, r.Done)
		return d, ok && r.EndsSession && r.SessionOK
	case Queue:
		return between(r.Sent, r.Scheduled)
	default:
		return between(r.Due, r.Sent)
	}
}

// In points to the metric's place in a set of figures.
func (l Latency) In(f *result.Figures) **result.Distribution {
	return [...]**result.Distribution{&f.TTFT, &f.Answer, &f.TPOT, &f.ITL, &f.E2E, &f.Session, &f.Queue, &f.Lateness}[l]
}

func between(from, to clock.Time) (clock.Time, bool) {
	return to - from, from != result.Unknown && to != result.Unknown
}

// WaitCauses names the parts of a result.Wait, in the order of Waits.
var WaitCauses = [...]string{"gateway", "front_end", "step", "slot", "budget", "kv", "preempted", "transfer", "adapter"}

// Waits points to the parts of w.
func Waits(w *result.Wait) [len(WaitCauses)]*clock.Time {
	return [...]*clock.Time{&w.Gateway, &w.FrontEnd, &w.Step, &w.Slot, &w.Budget, &w.KV, &w.Preempted, &w.Transfer, &w.Adapter}
}
