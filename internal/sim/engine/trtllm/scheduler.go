package trtllm

import (
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
)

// NeedsChunking is why a long prompt is refused by default.
const NeedsChunking = "the prompt exceeds max_num_batched_tokens, and trtllm.enable_chunked_prefill is off"

// A scheduler is one rank's TensorRT-LLM scheduler. Unless its policy is max_utilization,
// the cache always has at least reserved free blocks, so no running request ever lacks one.
type scheduler struct {
	*Kind
	rank  *engine.Rank
	seats int // max_batch_size
	cache kv.Cache

	held    list.List[request] // every request that has not ended, in order of arrival
	waiting engine.Queue
	running list.List[request] // those with a seat and blocks, in order of admission
	// These list running requests by what the next step does for them, each in order. The steady decodes are in none.
	contexts, decodes, finished []*request
	aborts                      []*request // for the next step

	reserved   int // blocks that running requests may yet take
	admissions int64
	// active counts the requests that are not pinned, and activeTokens sums their prompts. The balancer evens out both.
	active, activeTokens int

	holdContexts bool // the balancer lets no prompt run in this step
	settled      bool // scheduling again would admit nobody, as long as only the steady decodes run
	skipped      int  // steps that the engine has skipped since the balancer last looked

	firstUncached []blockName // the first uncached block of each context request of this step
}

// Schedule chooses the next batch.
func (s *scheduler) Schedule(b *latency.Batch) engine.Turn {
	s.processAborts()
	paused := s.pauseUntilDecodesFit()
	s.scheduleDecodes(b)
	s.settled = false
	switch {
	case paused: // Admitting now would take back the blocks just freed.
		s.rank.Stall(engine.OnKV)
	case s.holdContexts:
		s.rank.Stall(engine.OnBudget)
	default:
		s.scheduleContexts(b)
	}
	if s.rank.Adapters != nil {
		s.chargeAdapters(b)
	}
	switch {
	case b.Decodes+b.Prefills > 0:
		return engine.Run
	case paused || len(s.finished) > 0:
		s.releaseFinished()
		return engine.Again
	}
	return engine.Idle
}

func (s *scheduler) scheduleDecodes(b *latency.Batch) {
	if steady := &s.rank.Steady; steady.Len() > 0 {
		s.takeBlocks(steady.Demand())
		steady.Schedule(b)
	}
	for _, r := range s.decodes {
		s.grow(r, s.blocksToDecode(r))
		s.rank.AddDecode(b, r.total(), s.rank.Drafts)
	}
	for _, r := range s.finished {
		if r.Limit < r.MaxOutput { // Its end came unforeseen, so overlap has scheduled it once more.
			s.rank.AddDecode(b, r.total(), s.rank.Drafts)
		}
	}
}

// blocksToDecode is what a request must hold for its next decode step.
func (s *scheduler) blocksToDecode(r *request) int {
	reach := r.total() + s.rank.Drafts
	if s.rank.Overlap { // The step is planned before the last one's drafts are known to be rejected.
		reach += r.rejected
	}
	return max(r.blocks, s.rank.BlocksFor(reach))
}

// Update gives the requests of the step their tokens.
func (s *scheduler) Update(due []engine.Departure) {
	s.releaseFinished()
	for _, d := range due {
		s.resume(d)
	}
	s.decodes = slices.DeleteFunc(s.decodes, func(r *request) bool {
		accepted := 0
		if drafts := s.rank.Drafts; drafts > 0 {
			accepted = r.Accept(drafts)
			r.rejected = drafts - accepted
		}
		return !s.generate(r, 1+accepted)
	})
	s.contexts = slices.DeleteFunc(s.contexts, s.endChunk)
}

// endChunk reports whether a context request has computed its whole prompt. Only then can others hit its blocks.
func (s *scheduler) endChunk(r *request) bool {
	r.Computed(r.tokens)
	r.computed += r.tokens
	r.tokens = 0
	if r.computed < r.total() {
		return false
	}
	s.cache.Register(&r.table, s.rank.FullBlocks(r.computed))
	if r.Output == 0 {
		r.StorePrompt()
	}
	switch {
	case r.PrefillOnly && r.Call() == nil:
		s.end(r)
	case r.PrefillOnly:
		s.leaveRunning(r)
		s.deactivate(r)
		r.status = pinned
		r.Pin()
	default:
		r.status = generating
		if s.generate(r, 1) {
			s.decodes = insertInOrder(s.decodes, r)
		}
	}
	return true
}

// generate emits tokens. It reports whether the request's next step has to be handled on its own.
func (s *scheduler) generate(r *request, tokens int) bool {
	r.Emit(tokens)
	r.computed = r.total() - 1
	if !r.Finished() {
		r.steady = s.rank.Steady.Join(r.Request, engine.Membership{Order: r.order, Until: r.Limit, Blocks: r.blocks, Rejected: r.rejected})
		return !r.steady
	}
	r.StoreReply()
	if s.rank.Overlap {
		r.status = finished
		s.finished = append(s.finished, r)
	} else {
		s.end(r)
	}
	return false
}

func (s *scheduler) releaseFinished() {
	for _, r := range s.finished {
		s.end(r)
	}
	s.finished = s.finished[:0]
}

// resume brings a request that has left the steady decodes up to date.
func (s *scheduler) resume(d engine.Departure) {
	r := stateOf(d.Request)
	r.steady = false
	r.computed = r.total() - 1
	r.blocks = d.Blocks
	if d.LastTokens > 0 {
		r.rejected = 1 + s.rank.Drafts - d.LastTokens
	}
	s.decodes = insertInOrder(s.decodes, r)
}

// unschedule takes a running request out of the lists of the next step.
func (s *scheduler) unschedule(r *request) {
	if r.steady {
		s.resume(s.rank.Steady.Leave(r.Request))
	}
	s.decodes = list.Without(s.decodes, r)
	s.contexts = list.Without(s.contexts, r)
}

func (s *scheduler) processAborts() {
	for _, r := range s.aborts {
		switch r.status {
		case waiting:
			s.waiting.Remove(r.Request)
			s.end(r)
		case loading, loaded, context, generating, pinned:
			s.unschedule(r)
			s.end(r)
		case finished, ended:
		}
	}
	s.aborts = s.aborts[:0]
}

// end forgets a request. Its full blocks, those of its reply too, stay cached.
func (s *scheduler) end(r *request) {
	if r.status != pinned {
		s.deactivate(r)
	}
	if r.status != pinned && r.status != waiting {
		s.leaveRunning(r)
	}
	full := s.rank.FullBlocks(r.computed)
	s.cache.Register(&r.table, full)
	s.cache.Release(&r.table, r.blocks, full)
	r.status = ended
	s.held.Remove(&r.inHeld)
	r.Drop()
	if len(s.aborts) == 0 { // An abort that is yet to be processed may point at it.
		s.spare.Put(r)
	}
}

func (s *scheduler) deactivate(r *request) {
	s.active--
	s.activeTokens -= r.Input
}

// Refusal turns down a request that the pool cannot hold, or whose prompt would never fit in a step.
func (s *scheduler) Refusal(input, output, _ int) string {
	switch {
	case s.rank.BlocksFor(input+output+2*s.rank.Drafts) > s.rank.Blocks:
		return engine.TooLarge
	case !s.chunking && !s.decodeOnly && input > s.rank.MaxBatchedTokens:
		return NeedsChunking
	}
	return ""
}

// Add queues a request.
func (s *scheduler) Add(arrived *engine.Request) {
	r := s.spare.Get()
	*r = request{}
	r.Request = arrived
	arrived.State = r
	r.inRunning.Item, r.inHeld.Item = r, r
	s.cache.Open(&r.table, r.Call().Adapter, r.Call().Prompt, r.Reply())
	if s.cache.PrefixCaching {
		r.prompt = kv.AppendAllSpans(r.fewSpans[:0], r.Call().Adapter, r.Call().Prompt, call.Segment{}, s.rank.BlockSize)
	}
	s.held.PushBack(&r.inHeld)
	s.waiting.PushBack(arrived)
	s.active++
	s.activeTokens += r.Input
	s.settled = false
}

// Abort takes effect when the next step is scheduled.
func (s *scheduler) Abort(r *engine.Request) {
	s.aborts = append(s.aborts, stateOf(r))
	s.settled = false
}

// SteadySteps counts the further steps for which the steady decodes surely have blocks.
func (s *scheduler) SteadySteps() int {
	if !s.settled || len(s.contexts)+len(s.decodes)+len(s.finished) > 0 {
		return 0
	}
	return s.rank.Steady.StepsWithin(s.cache.Free())
}

// QuietSteps counts the further steps in which nothing is evicted.
func (s *scheduler) QuietSteps() int { return s.rank.Steady.StepsWithin(s.cache.FreeUncached()) }

// Skipped takes the blocks of steps that the engine has skipped.
func (s *scheduler) Skipped(steps, blocks int) {
	s.takeBlocks(blocks)
	s.skipped += steps
}

// FreeBlocks counts the blocks that no request holds. Some of them may be reserved.
func (s *scheduler) FreeBlocks() int { return s.cache.Free() }

// CachedBlocks counts the leading blocks of a text that are cached.
func (s *scheduler) CachedBlocks(text []kv.Span) int { return s.cache.Cached(text) }

// Listen tells the listener of every later change in the cache.
func (s *scheduler) Listen(l kv.Listener) { s.cache.Listen(l) }

// Shutdown returns the requests in order of arrival.
func (s *scheduler) Shutdown() []*engine.Request {
	var requests []*engine.Request
	for r := s.held.Front(); r != nil; r = r.inHeld.Next() {
		requests = append(requests, r.Request)
	}
	s.cache.ReportLoss()
	return requests
}
