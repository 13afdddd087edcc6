package vllm

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/release"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A plainEngine is the scheduler written the obvious way, with an object for
// each token and block and a pass over every request in every step.
type plainEngine struct {
	caseConfig
	release.VLLMRules
	lookahead int

	requests                  []*plainRequest
	skipped, waiting, running []*plainRequest
	free                      []*plainBlock
	index                     map[int][]*plainBlock
	prefixes                  map[[3]int]int // a prefix and a token, to the longer prefix

	steps   []caseStep
	batches map[int]latency.Batch
	step    *caseStep
	now     clock.Time
	budget  int
	batch   []*plainGrant
	// inFlight is the previous batch under async scheduling.
	inFlight []*plainGrant
}

type plainBlock struct{ key, refCount int } // Key 0 is none.

type plainRequest struct {
	caseRequest
	id       int
	prefixes []int // by the position of their last token
	// total counts the tokens that the scheduler knows of, and pending those in flight.
	total, pending, computed int
	drafts, draftSteps       int
	blocks, state            []*plainBlock
	left, lacksSlot          bool

	// The rest is what the client sees.
	record    result.Record
	gaps      gapSum
	lastChunk clock.Time
	unsent    int
}

// A plainGrant is one request's part of a batch.
type plainGrant struct {
	*plainRequest
	tokens, drafts, accepted int
	padded, samples          bool
}

func runPlain(c *testCase) *plainEngine {
	e := &plainEngine{
		caseConfig: c.Config, VLLMRules: release.Of(scenario.VLLM, c.Version).VLLM,
		index: map[int][]*plainBlock{}, prefixes: map[[3]int]int{}, batches: map[int]latency.Batch{},
	}
	if e.Speculative.Method == "eagle" {
		e.lookahead = e.Speculative.Tokens
	}
	for range e.Blocks {
		e.free = append(e.free, &plainBlock{})
	}
	for id, cl := range caseCalls(c) {
		r := &plainRequest{caseRequest: c.Requests[id], id: id, total: cl.Record.Input, record: cl.Record}
		r.MaxTokens = cl.MaxOutput
		r.Output = min(r.Output, e.MaxModelLen-r.total)
		prefix := -r.LoRA
		for _, s := range append(slices.Clone(cl.Prompt), cl.Reply) {
			for i := range int(s.Len) {
				token := [3]int{prefix, int(s.ID), i}
				if e.prefixes[token] == 0 {
					e.prefixes[token] = len(e.prefixes) + 1
				}
				prefix = e.prefixes[token]
				r.prefixes = append(r.prefixes, prefix)
			}
		}
		e.requests = append(e.requests, r)
	}
	for last := c.Requests[len(c.Requests)-1].Arrival; len(e.steps) <= last || len(e.skipped)+len(e.waiting)+len(e.running) > 0; {
		e.runStep()
	}
	return e
}

func (e *plainEngine) runStep() {
	e.step, e.now = &caseStep{Step: len(e.steps)}, clock.Time(len(e.steps))*tick
	e.budget, e.batch = e.MaxBatchedTokens, nil
	e.takeEvents()
	e.scheduleRunning()
	stall := engine.OnKV
	if len(e.step.Preempted) == 0 {
		stall = e.scheduleWaiting()
	}
	slices.Sort(e.step.Preempted)
	e.step.FreeDuring = len(e.free)
	e.execute()
	outputs := e.batch
	if e.Async {
		outputs, e.inFlight = e.inFlight, e.batch
	}
	for _, g := range outputs {
		e.updateFromOutput(g)
	}
	e.countWaits(stall)
	e.step.FreeAfter = len(e.free)
	e.steps = append(e.steps, *e.step)
}

func (e *plainEngine) takeEvents() {
	for _, r := range e.requests {
		if r.Arrival == e.step.Step {
			e.waiting = append(e.waiting, r)
		}
	}
	for _, r := range e.requests {
		if r.Abort != nil && *r.Abort == e.step.Step && !r.left && e.leave(r) {
			r.record.Done = e.now
			e.step.Aborted = append(e.step.Aborted, r.id)
		}
	}
}

// leave takes a request out for good, and reports whether it was there.
func (e *plainEngine) leave(r *plainRequest) bool {
	r.left = remove(&e.skipped, r) || remove(&e.waiting, r) || remove(&e.running, r)
	e.release(r)
	return r.left
}

func remove[T comparable](items *[]T, item T) bool {
	i := slices.Index(*items, item)
	if i >= 0 {
		*items = slices.Delete(*items, i, i+1)
	}
	return i >= 0
}

func (e *plainEngine) capped(tokens int) int {
	if e.Threshold > 0 {
		return min(tokens, e.Threshold)
	}
	return tokens
}

func byUrgency(a, b *plainRequest) int { return cmp.Or(a.Priority-b.Priority, a.id-b.id) }

func byLength(a, b *plainRequest) int { return cmp.Or(a.record.Input-b.record.Input, a.id-b.id) }

func (e *plainEngine) scheduleRunning() {
	for _, r := range slices.Clone(e.running) {
		if !slices.Contains(e.running, r) {
			continue
		}
		if e.SkipsAtMaxTokens && r.pending > 0 && r.computed+2-r.pending >= r.record.Input+r.MaxTokens {
			continue
		}
		tokens := min(e.capped(r.total+r.pending+r.drafts-r.computed), e.budget, e.MaxModelLen-1-r.computed)
		if tokens <= 0 {
			continue
		}
		for !e.allocate(r, tokens, e.lookahead, nil) {
			victim := e.running[len(e.running)-1]
			if cmp.Or(e.Preemption, e.Policy) == "priority" {
				victim = slices.MaxFunc(e.running, byUrgency)
			}
			e.preempt(victim)
			if victim == r {
				return
			}
		}
		e.grant(r, tokens)
	}
}

func (e *plainEngine) preempt(r *plainRequest) {
	remove(&e.running, r)
	if i := slices.IndexFunc(e.batch, func(g *plainGrant) bool { return g.plainRequest == r }); i >= 0 {
		e.budget += e.batch[i].tokens
		e.batch = slices.Delete(e.batch, i, i+1)
	}
	e.release(r)
	r.computed, r.pending = 0, 0
	r.drafts = 0
	if r.record.Output < r.Output {
		r.record.Preemptions++
	}
	e.waiting = slices.Insert(e.waiting, 0, r)
	e.step.Preempted = append(e.step.Preempted, r.id)
}

func (e *plainEngine) grant(r *plainRequest, tokens int) *plainGrant {
	g := &plainGrant{plainRequest: r, tokens: tokens, drafts: max(0, r.computed+tokens-r.total-r.pending)}
	e.budget -= tokens
	e.batch = append(e.batch, g)
	return g
}

func (e *plainEngine) scheduleWaiting() (cause engine.Stall) {
	switch e.Policy {
	case "priority":
		slices.SortFunc(e.waiting, byUrgency)
	case "shortest-first":
		slices.SortFunc(e.waiting, byLength)
	}
	adapters, pads := map[int]bool{}, e.PadsNewDecodes && e.Speculative.Tokens > 0 && len(e.batch) > 0
	for _, g := range e.batch {
		adapters[g.LoRA] = true
		pads = pads && g.plainRequest.drafts > 0
	}
	for _, r := range e.running {
		if r.record.Output < r.Output { // It may sit out this step, but will need its slot again.
			adapters[r.LoRA] = true
		}
	}
	var overBudget, withoutAdapter []*plainRequest
	defer func() {
		if len(overBudget) > 0 {
			e.waiting, cause = append(overBudget, e.waiting...), engine.OnBudget
		}
		if e.Policy == "fcfs" && e.SkippedQueue {
			e.skipped = append(withoutAdapter, e.skipped...)
		} else {
			e.waiting = append(withoutAdapter, e.waiting...)
		}
	}()
	for len(e.skipped)+len(e.waiting) > 0 {
		if len(e.running) == e.MaxSeqs {
			return engine.OnSlot
		}
		if e.budget == 0 {
			return engine.OnBudget
		}
		queue := &e.waiting
		if len(e.skipped) > 0 {
			queue = &e.skipped
		}
		r := (*queue)[0]
		delete(adapters, 0)
		r.lacksSlot = r.LoRA != 0 && !adapters[r.LoRA] && len(adapters) == e.MaxLoRAs
		if r.lacksSlot {
			withoutAdapter, *queue = append(withoutAdapter, r), (*queue)[1:]
			continue
		}
		hits := e.lookup(r)
		cached := len(hits) * e.BlockSize
		tokens := r.total - cached
		padded := pads && tokens == 1
		if padded {
			tokens += e.Speculative.Tokens
			if tokens > e.budget || cached+tokens > e.MaxModelLen {
				return engine.OnBudget
			}
		}
		tokens = e.capped(tokens)
		if !e.Chunking && tokens > e.budget {
			if !e.OvertakeLongPrompts {
				return engine.OnBudget
			}
			overBudget, *queue = slices.Insert(overBudget, 0, r), (*queue)[1:]
			continue
		}
		tokens = min(tokens, e.budget)
		lookahead := 0
		if e.LookaheadOnAdmission {
			lookahead = e.lookahead
		}
		if e.ReservePrompt && !e.fits(r, r.total, hits) || !e.allocate(r, tokens, lookahead, hits) {
			return engine.OnKV
		}
		*queue, e.running = (*queue)[1:], append(e.running, r)
		r.computed = cached
		e.grant(r, tokens).padded = padded
		adapters[r.LoRA] = true
		e.step.Admitted = append(e.step.Admitted, [2]int{r.id, cached})
		if r.record.Scheduled == result.Unknown {
			r.record.Scheduled, r.record.Cached = e.now, cached
		}
	}
	return engine.OnSlot // Only those without a slot for their adapter are left.
}

func (e *plainEngine) countWaits(cause engine.Stall) {
	for _, r := range slices.Concat(e.skipped, e.waiting) {
		wait := &r.record.Wait
		switch {
		case r.record.Preemptions > 0:
			wait.Preempted += tick
		case r.lacksSlot:
			wait.Adapter += tick
		default:
			*map[engine.Stall]*clock.Time{engine.OnSlot: &wait.Slot, engine.OnBudget: &wait.Budget, engine.OnKV: &wait.KV}[cause] += tick
		}
	}
}

// execute runs the batch, and sends the clients its tokens.
func (e *plainEngine) execute() {
	var batch latency.Batch
	charged := map[int]bool{0: true}
	for _, g := range e.batch {
		r := g.plainRequest
		if !charged[r.LoRA] {
			charged[r.LoRA] = true
			batch.Adapters.Share += stepCostOf(r.LoRA)
		}
		e.step.Scheduled = append(e.step.Scheduled, [2]int{r.id, g.tokens})
		if g.drafts > 0 {
			e.step.Drafts = append(e.step.Drafts, [2]int{r.id, g.drafts})
		}
		if context := r.record.Input + r.record.Output; r.total+r.pending-r.computed == 1 {
			batch.Decodes++
			batch.DecodeContext += context
			batch.DecodeWindowed += min(context, e.Window)
			batch.Drafts += g.drafts
		} else {
			batch.AddPrefill(r.computed, g.tokens, e.Window)
		}
		r.computed += g.tokens
		g.samples = r.computed >= r.total+r.pending
		if !g.samples {
			continue
		}
		if g.drafts > 0 && !g.padded {
			g.accepted = min(g.drafts, r.accepted(r.draftSteps))
			r.draftSteps++
		}
		r.pending += 1 + g.drafts
		r.drafts = e.Speculative.Tokens
		if abortedMeanwhile := e.Async && r.Abort != nil && *r.Abort == e.step.Step+1; !abortedMeanwhile && r.record.Output < r.Output {
			e.send(r, 1+g.accepted)
		}
	}
	if len(e.batch) > 0 {
		e.batches[e.step.Step] = batch
	}
}

func (e *plainEngine) send(r *plainRequest, tokens int) {
	record, now := &r.record, e.now+tick
	first := record.Output == 0
	record.Output = min(record.Output+tokens, r.Output)
	record.Reasoning = min(record.Output, r.Reasoning)
	if record.Output > r.Reasoning && record.Answer == result.Unknown {
		record.Answer = now
	}
	if record.Output == r.Output {
		record.Done = now
	}
	r.unsent++
	switch {
	case first:
		record.First = now
	case r.unsent >= e.StreamInterval || record.Output == r.Output:
		r.gaps.Gap(now-r.lastChunk, 1)
	default:
		return
	}
	r.lastChunk, r.unsent = now, 0
}

func (e *plainEngine) updateFromOutput(g *plainGrant) {
	r := g.plainRequest
	if !g.samples || r.left {
		return
	}
	added := min(1+g.accepted, r.record.Input+r.Output-r.total)
	r.total += added
	if r.pending > 0 { // It has not been preempted since.
		rejected := g.drafts - g.accepted
		r.computed -= rejected
		r.pending -= rejected + added
		if e.Async {
			e.register(r, r.computed-r.pending)
		}
	}
	if r.total == r.record.Input+r.Output {
		e.leave(r)
		e.step.Finished = append(e.step.Finished, r.id)
	}
}

func (e *plainEngine) key(r *plainRequest, block int) int { return r.prefixes[(block+1)*e.BlockSize-1] }

func (e *plainEngine) lookup(r *plainRequest) (hits []*plainBlock) {
	for i := range (r.total - 1) / e.BlockSize {
		copies := e.index[e.key(r, i)]
		if len(copies) == 0 {
			break
		}
		hits = append(hits, copies[0])
	}
	if e.lookahead > 0 && len(hits) > 0 {
		return hits[:len(hits)-1]
	}
	return hits
}

func (e *plainEngine) fits(r *plainRequest, end int, hits []*plainBlock) bool {
	needed := (end+e.BlockSize-1)/e.BlockSize - len(r.blocks) + e.StateBlocks - len(r.state)
	for _, b := range hits {
		if b.refCount > 0 {
			needed--
		}
	}
	return needed <= len(e.free)
}

func (e *plainEngine) allocate(r *plainRequest, tokens, lookahead int, hits []*plainBlock) bool {
	end := r.computed + len(hits)*e.BlockSize + tokens
	reach := min(end+lookahead, e.MaxModelLen)
	if !e.fits(r, reach, hits) {
		return false
	}
	for _, b := range hits {
		remove(&e.free, b)
		b.refCount++
		r.blocks = append(r.blocks, b)
	}
	for len(r.state) < e.StateBlocks {
		r.state = append(r.state, e.take())
	}
	for len(r.blocks)*e.BlockSize < reach {
		r.blocks = append(r.blocks, e.take())
	}
	e.register(r, min(end, r.total))
	return true
}

// register gives keys to the blocks that a request's first tokens fill.
func (e *plainEngine) register(r *plainRequest, tokens int) {
	for i, b := range r.blocks[:tokens/e.BlockSize] {
		if e.Caching && b.key == 0 {
			b.key = e.key(r, i)
			e.index[b.key] = append(e.index[b.key], b)
		}
	}
}

func (e *plainEngine) take() *plainBlock {
	b := e.free[0]
	e.free = e.free[1:]
	if copies := e.index[b.key]; remove(&copies, b) {
		e.index[b.key] = copies
	}
	b.key, b.refCount = 0, 1
	return b
}

func (e *plainEngine) release(r *plainRequest) {
	for _, b := range slices.Backward(append(r.blocks, r.state...)) {
		b.refCount--
		switch {
		case b.refCount > 0:
		case b.key == 0 && e.UnhashedFirst:
			e.free = slices.Insert(e.free, 0, b)
		default:
			e.free = append(e.free, b)
		}
	}
	r.blocks, r.state = nil, nil
}
