package metrics

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/result"
)

const (
	maxReasons  = 32 // a real server can word every error differently
	otherReason = "other causes"
)

// Totals is all that is kept of a set of requests. Sets merge without loss.
type Totals struct {
	Latencies [LatencyCount]Histogram    `json:"latencies"`
	ByStatus  [result.Unfinished + 1]int `json:"by_status"`
	Reasons   map[string]int             `json:"reasons,omitempty"`
	Tokens    result.Tokens              `json:"tokens"`
	WaitMs    [len(WaitCauses)]float64   `json:"wait_ms"`

	Good           int `json:"good"`
	Preemptions    int `json:"preemptions"`
	Retries        int `json:"retries"`
	FailedSessions int `json:"failed_sessions"`
	FollowUps      int `json:"follow_ups"` // requests that are not the first of their session
	// CacheUnknown counts the successes of which a real server did not say how much was cached.
	CacheUnknown       int `json:"cache_unknown,omitempty"`
	SkippedAfterCancel int `json:"skipped_after_cancel,omitempty"`

	Sent     int        `json:"sent"`
	FirstDue clock.Time `json:"first_due_ns"`
	LastDue  clock.Time `json:"last_due_ns"`
	LastDone clock.Time `json:"last_done_ns"`
}

func (t *Totals) add(r *result.Record) {
	t.ByStatus[r.Status]++
	t.Preemptions += r.Preemptions
	t.Retries += r.Retries
	if r.Node > 0 {
		t.FollowUps++
	}
	if r.EndsSession && !r.SessionOK {
		t.FailedSessions++
	}
	if r.Sent != result.Unknown {
		t.cover(1, r.Due, r.Due, r.Done)
		t.addLatency(Lateness, r)
	}
	if r.Status != result.OK {
		if r.Reason == call.SkippedAfterCancel {
			t.SkippedAfterCancel++
		}
		t.addReason(r.Reason, 1)
		return
	}
	for _, l := range [...]Latency{TTFT, Answer, TPOT, E2E, Session, Queue} {
		t.addLatency(l, r)
	}
	if r.Observed != nil && r.Observed.CacheUnknown {
		t.CacheUnknown++
	}
	t.addTokens(result.Tokens{Input: int64(r.Input), Output: int64(r.Output), Cached: int64(r.Cached), Reasoning: int64(r.Reasoning)})
	for i, wait := range Waits(&r.Wait) {
		t.WaitMs[i] += float64(*wait) * 1e-6
	}
}

func (t *Totals) addLatency(l Latency, r *result.Record) {
	if d, ok := l.Of(r); ok {
		t.Latencies[l].Add(d, 1)
	}
}

func (t *Totals) addTokens(tokens result.Tokens) {
	t.Tokens.Input += tokens.Input
	t.Tokens.Output += tokens.Output
	t.Tokens.Cached += tokens.Cached
	t.Tokens.Reasoning += tokens.Reasoning
}

func (t *Totals) cover(sent int, firstDue, lastDue, lastDone clock.Time) {
	if sent == 0 {
		return
	}
	if t.Sent == 0 || firstDue < t.FirstDue {
		t.FirstDue = firstDue
	}
	t.Sent += sent
	t.LastDue = max(t.LastDue, lastDue)
	t.LastDone = max(t.LastDone, lastDone)
}

func (t *Totals) addReason(reason string, n int) {
	if reason == "" {
		return
	}
	if t.Reasons == nil {
		t.Reasons = map[string]int{}
	}
	if t.Reasons[reason] == 0 && len(t.Reasons) >= maxReasons {
		reason = otherReason
	}
	t.Reasons[reason] += n
}

// Merge adds another set of requests.
func (t *Totals) Merge(other *Totals) {
	for l := range t.Latencies {
		t.Latencies[l].Merge(&other.Latencies[l])
	}
	for status, n := range other.ByStatus {
		t.ByStatus[status] += n
	}
	for _, reason := range slices.Sorted(maps.Keys(other.Reasons)) {
		t.addReason(reason, other.Reasons[reason])
	}
	for i, ms := range other.WaitMs {
		t.WaitMs[i] += ms
	}
	t.addTokens(other.Tokens)
	t.Good += other.Good
	t.Preemptions += other.Preemptions
	t.Retries += other.Retries
	t.FailedSessions += other.FailedSessions
	t.FollowUps += other.FollowUps
	t.CacheUnknown += other.CacheUnknown
	t.SkippedAfterCancel += other.SkippedAfterCancel
	t.cover(other.Sent, other.FirstDue, other.LastDue, other.LastDone)
}

func (t *Totals) requests() result.Requests {
	n := &t.ByStatus
	r := result.Requests{
		OK: n[result.OK], Rejected: n[result.Rejected], TimedOut: n[result.TimedOut], Canceled: n[result.Canceled],
		Failed: n[result.Failed], Skipped: n[result.Skipped], Unfinished: n[result.Unfinished], SkippedAfterCancel: t.SkippedAfterCancel,
	}
	for _, count := range n {
		r.Total += count
	}
	return r
}

// judged counts the requests that objectives apply to: all but those canceled on purpose.
func (t *Totals) judged() (all, unsuccessful int) {
	r := t.requests()
	return metric.Judged(r), metric.Failures(r)
}

// Figures reports the set.
func (t *Totals) Figures() result.Figures {
	f := result.Figures{
		DurationS: max(0, t.LastDone-t.FirstDue).Seconds(), Requests: t.requests(), Tokens: t.Tokens,
		Preemptions: t.Preemptions, Retries: t.Retries, Reasons: maps.Clone(t.Reasons),
	}
	ok := float64(f.Requests.OK)
	for l := range LatencyCount {
		*l.In(&f) = t.Latencies[l].Distribution()
	}
	if t.FollowUps == 0 {
		f.Session = nil // it would repeat E2E
	}
	if f.DurationS > 0 {
		f.Throughput = &result.Throughput{
			RequestsPerS:     ok / f.DurationS,
			OutputTokensPerS: float64(t.Tokens.Output) / f.DurationS,
			GoodputPerS:      float64(t.Good) / f.DurationS,
		}
		if span := (t.LastDue - t.FirstDue).Seconds(); span > 0 {
			f.Throughput.ArrivalsPerS = float64(t.Sent-1) / span
		}
	}
	// Some servers leave out a count of 0, so one that ever gives a count is taken at its word.
	if t.Tokens.Input > 0 && t.CacheUnknown < f.Requests.OK {
		f.Cache = &result.Cache{HitRate: float64(t.Tokens.Cached) / float64(t.Tokens.Input)}
	}
	for i, ms := range t.WaitMs {
		if ms > 0 {
			if f.WaitMs == nil {
				f.WaitMs = map[string]float64{}
			}
			f.WaitMs[WaitCauses[i]] = ms / ok
		}
	}
	return f
}
