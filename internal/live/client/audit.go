package client

import (
	"slices"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/result"
)

const (
	// noticeableLag is a delay in sending that changes how requests meet in a batch.
	noticeableLag = 20 * time.Millisecond
	// unresponsiveAfter is how long a run goes on against a server that has never answered.
	unresponsiveAfter = 10 * time.Second
	// So many chunks so close together were held back on the way, since no model writes that fast.
	burstChunks, burstGap = 8, 50 * time.Microsecond
)

// An audit compares what happened with what was planned, so that Report can say whether to trust the run.
type audit struct {
	sendLag sendLag
	end     clock.Time // of the last request

	begun, answered, failed, resends int
	unsent                           failureCount             // for faults of the load generator's own
	failures                         map[string]*failureCount // by reason
	// lost counts the requests that have found a server unreachable since its last success.
	lost        map[int]*failureCount
	gaveUp      bool
	prioritized bool // some call had a priority

	// The rest covers the successful requests outside the warm-up.
	ok                    int
	protocol              string
	input, output, cached result.Lengths
	sizedInput            result.Lengths // of generated prompts
	short, long           int            // replies below their planned length, and above their cap
	unstreamed, oneBurst  int
	countedBy             map[result.Counter]int
	chunks, chunkedTokens int64
	literal               int // prompts with text that no salt makes fresh
	shortDespiteIgnoreEOS bool
	capsLowered           int // requests that stated their planned length in place of their declared cap
	rerouted              int // requests whose own body belongs to another endpoint
	texts                 int // that were embedded or ranked
	structured            result.Structured
	history               seenPrefixes
}

// sendLag is how late the load generator itself has been. It is kept off the
// loop, so that it also covers the sends of a run that ends before their replies do.
type sendLag struct {
	maxLag, lateStart time.Duration
	stalled           time.Duration // for which the whole process stood still

	mu                              sync.Mutex
	sends, lagged, noticeablyLagged int
	worstLag                        time.Duration
}

func (p *sendLag) add(handed, sent clock.Time) {
	lag := sent - handed
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sends++
	p.worstLag = max(p.worstLag, lag)
	if lag > noticeableLag {
		p.noticeablyLagged++
	}
	// A closed loop opens with all its requests due at once, and has no schedule to fall behind.
	if lag > p.maxLag && handed > 0 {
		p.lagged++
	}
}

// A failureCount counts failures, and remembers the first.
type failureCount struct {
	count  int
	first  *failure
	reason string
	since  clock.Time
}

func (t *failureCount) add(r *result.Record, f *failure) {
	t.count++
	if t.count == 1 {
		t.first = f
		t.reason, t.since = r.Reason, r.Done
	}
}

func (a *audit) init(maxLag, lateStart time.Duration) {
	a.sendLag.maxLag, a.sendLag.lateStart = maxLag, lateStart
	a.failures = map[string]*failureCount{}
	a.lost = map[int]*failureCount{}
	a.countedBy = map[result.Counter]int{}
}

func (a *audit) add(c *call.Call, f *inFlight) {
	a.prioritized = a.prioritized || f.call.Priority != 0
	a.resends += f.reply.resends
	a.end = max(a.end, f.ended)
	reusable := a.history.add(f.call.Prompt, c.Reply)
	if f.failure != nil {
		a.addFailure(&c.Record, f)
		return
	}
	a.answered++
	if lost := a.lost[f.serverIndex]; lost != nil && f.sent >= lost.since {
		delete(a.lost, f.serverIndex)
	}
	if !c.Record.Warmup {
		a.addSuccess(&c.Record, f, reusable)
	}
}

func (a *audit) addFailure(r *result.Record, f *inFlight) {
	if f.failure.status == result.Canceled {
		return
	}
	if f.failure.status != result.Rejected {
		a.failed++
	}
	if a.failures[r.Reason] == nil {
		a.failures[r.Reason] = &failureCount{}
	}
	a.failures[r.Reason].add(r, f.failure)
	switch f.failure.blame {
	case loadGenerator:
		a.unsent.add(r, f.failure)
	case unreachable:
		if a.lost[f.serverIndex] == nil {
			a.lost[f.serverIndex] = &failureCount{}
		}
		a.lost[f.serverIndex].add(r, f.failure)
	}
}

func (a *audit) addSuccess(r *result.Record, f *inFlight, reusable int) {
	a.ok++
	if !f.request.sized && !slices.ContainsFunc(f.call.Prompt, isMedia) {
		a.literal++
	}
	a.protocol = f.reply.protocol
	if f.reply.usage.prompt > 0 {
		compare(&a.input, r.Observed.PlannedInput, r.Input)
		if f.request.sized {
			compare(&a.sizedInput, r.Observed.PlannedInput, r.Input)
		}
	}
	compare(&a.cached, reusable, r.Cached)
	if f.request.rerouted {
		a.rerouted++
	}
	if !f.request.endpoint.generates() {
		a.texts += f.reply.results
		return
	}
	a.countedBy[f.tokens.counter]++
	a.addShape(f)
	if f.call.MaxOutput > f.request.cap && f.request.cap == int(f.call.Reply.Len) {
		a.capsLowered++
	}
	compare(&a.output, r.Observed.PlannedOutput, r.Output)
	switch {
	case f.request.cap > 0 && r.Output > f.request.cap+1: // some count the end token as well
		a.long++
	case r.Output < r.Observed.PlannedOutput && !f.request.natural:
		a.short++
		a.shortDespiteIgnoreEOS = a.shortDespiteIgnoreEOS || f.request.ignoresEOS
	}
	if !f.reply.streamed {
		if f.request.streams {
			a.unstreamed++
		}
		return
	}
	chunks := len(f.reply.chunks)
	a.chunks += int64(chunks)
	a.chunkedTokens += int64(r.Output)
	if decode := r.Done - r.First; chunks >= burstChunks && decode < time.Duration(chunks)*burstGap && decode < (r.First-r.Sent)/10 {
		a.oneBurst++
	}
}

func (a *audit) addShape(f *inFlight) {
	if f.request.shape == (replyShape{}) {
		return
	}
	a.structured.Checked++
	if len(f.reply.toolCalls) > 0 {
		a.structured.ToolCalls++
	}
	if f.malformed {
		a.structured.Malformed++
	}
	if f.malformed && (f.reply.finish == "length" || f.request.cap > 0 && f.tokens.output >= f.request.cap) {
		a.structured.CutOff++
	}
}

func compare(l *result.Lengths, planned, observed int) {
	l.Requests++
	l.Planned += int64(planned)
	l.Observed += int64(observed)
	if planned != observed {
		l.Differing++
	}
}

// isUnresponsive reports, only once, that the server has answered nothing and has failed most requests.
func (a *audit) isUnresponsive(now clock.Time) bool {
	if a.gaveUp || a.answered > 0 || 2*a.failed < a.begun || now < unresponsiveAfter {
		return false
	}
	a.gaveUp = true
	return true
}

// maxSeenPrefixes bounds each of the two generations of seenPrefixes, at some 20 MB.
const maxSeenPrefixes = 1 << 19

// seenPrefixes remember how the texts that were sent begin, to tell how much of a prompt a cache could have held.
type seenPrefixes struct {
	recent, older map[rng.Key]int32 // how much of a segment has been seen after the same text
}

// add returns how many of the prompt's first tokens have been seen before.
func (o *seenPrefixes) add(prompt []call.Segment, reply call.Segment) (seen int) {
	if o.recent == nil || len(o.recent) > maxSeenPrefixes {
		o.older, o.recent = o.recent, map[rng.Key]int32{}
	}
	var before rng.Key
	for i := range len(prompt) + 1 {
		s := reply
		if i < len(prompt) {
			s = prompt[i]
		}
		if s.Private {
			break
		}
		key := before.Index(s.ID)
		known := max(o.recent[key], o.older[key])
		o.recent[key] = max(known, s.Len)
		if i < len(prompt) {
			seen += int(min(known, s.Len))
		}
		before = key.Index(uint64(s.Len))
	}
	return seen
}
