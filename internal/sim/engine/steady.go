package engine

import (
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/latency"
)

// SteadyDecodes holds the running requests of a rank for which the next steps only add tokens. It
// keeps them as sums, so a step costs the same however many they are. The package comment has an example.
//
// A member's Output stands still at the value with which it joined. The member falls due, and leaves, in the
// first step in which more happens to it: it finishes, ends its reasoning or outgrows the attention window.
type SteadyDecodes struct {
	rank      *Rank
	scheduled bool  // the set takes part in the step under way
	steps     int64 // the steps in which it has taken part

	count    int
	context  int // the tokens that the members attend to in the next step
	windowed int // the same, with each member capped at the sliding attention window
	growing  int // the members whose context is shorter than the window

	// A member needs a new block once in every BlockSize steps. needBlock counts the members by the
	// number of that step modulo BlockSize, and phase is the number of the next step, modulo BlockSize.
	// Steps are numbered from 0 here.
	needBlock []int32
	phase     int
	// dueHeap orders the members by the step in which they fall due, and then by their order.
	dueHeap requestHeap

	// fillers lists the members that asked for WatchFills, by the phase in which they fill a block.
	fillers  [][]*Request
	watching int
	// OnFill is called in place of Schedule in a fast-forwarded step in which Filling is not empty,
	// so that the scheduler can add the full blocks to its prefix cache.
	OnFill func()

	// Lookahead is how many tokens beyond its drafts a member has blocks for, under speculation.
	Lookahead int
	// With speculation the members advance at different speeds, and drafting replaces needBlock, dueHeap and fillers.
	drafting draftingDecodes

	streams streamGroups
}

// A Membership is the terms on which a request joins the steady decodes.
type Membership struct {
	// Order is the request's place in the batch. It is unique in the rank.
	Order int64
	// Until is the output at which the scheduler wants the request back, at most its Limit.
	Until int
	// WatchFills lists the request in Filling.
	WatchFills bool
	// Blocks is what the request holds. Rejected counts the drafts that its last step threw away, which
	// still take up room in the next under Overlap. Both matter only with speculation.
	Blocks, Rejected int
}

// A Departure is a request that has left the steady decodes, with its Output up to date.
type Departure struct {
	*Request
	// Blocks is what it holds, with those for the step under way if the set takes part in one.
	Blocks int
	// LastTokens counts the tokens of its last step as a member, or is 0 if it had none.
	LastTokens int
}

// Len counts the members.
func (s *SteadyDecodes) Len() int { return s.count }

// Scheduled reports whether the set takes part in a step that is under way.
func (s *SteadyDecodes) Scheduled() bool { return s.scheduled }

// Steps counts the steps that have ended in which the set took part.
func (s *SteadyDecodes) Steps() int64 { return s.steps }

// Context is the prompt and output tokens of the members, summed.
func (s *SteadyDecodes) Context() int { return s.context }

// Demand counts the new blocks that the members need for the next step.
func (s *SteadyDecodes) Demand() int {
	if s.rank.Drafts > 0 {
		return s.drafting.demand
	}
	return int(s.needBlock[s.phase])
}

// StepsWithin is a number of steps after the one under way for which so many free blocks are surely enough.
func (s *SteadyDecodes) StepsWithin(free int) int {
	k := s.rank
	if s.count == 0 {
		return 0
	}
	// With ample memory, which is the usual case, a division is not needed.
	if s.count*(k.FullBlocks(maxSkippedSteps*(1+k.Drafts)+k.Drafts)+1) <= free {
		return maxSkippedSteps
	}
	return max(0, int(uint32(free)/uint32(s.count))*k.BlockSize-k.Drafts) / (1 + k.Drafts)
}

// Schedule adds the members to a batch. The scheduler has given them the blocks that Demand asks for.
// In a step for which it is not called, the members get no token.
func (s *SteadyDecodes) Schedule(b *latency.Batch) {
	s.scheduled = true
	b.Decodes += s.count
	b.DecodeContext += s.context
	b.DecodeWindowed += s.windowed
	b.Drafts += s.count * s.rank.Drafts
}

// Join adds a request to which Update has just emitted tokens, and which has KV for all but its last token.
// It reports false, and does nothing, if the request has to be handled step by step for now.
func (s *SteadyDecodes) Join(r *Request, m Membership) bool {
	c, k := r.call, s.rank
	if c == nil || c.WantToken || r.Output >= m.Until || !s.streams.join(r) {
		return false
	}
	until := m.Until
	if c.Reasoning >= r.Output {
		until = min(until, c.Reasoning+1)
	}
	if r.Input+r.Output < k.Window {
		until = min(until, k.Window-r.Input)
	}
	r.steady = true
	r.joinedAt, r.order = s.steps, m.Order
	s.addToSums(r, +1)
	if k.Drafts > 0 {
		s.joinDrafting(r, until, m)
		return true
	}
	s.dueHeap.push(heapEntry{s.steps + int64(until-r.Output), m.Order, r})
	s.needBlock[s.blockPhase(r)]++
	if m.WatchFills {
		s.watchFills(r)
	}
	return true
}

// Leave takes a member out, between steps.
func (s *SteadyDecodes) Leave(r *Request) Departure {
	k := s.rank
	d := Departure{Request: r}
	if r.call != nil {
		s.leaveGroup(r)
	}
	if k.Drafts > 0 {
		d.Blocks, d.LastTokens = s.leaveDrafting(r)
	} else {
		r.Output, d.LastTokens = s.Progress(r)
		s.dueHeap.remove(int(r.slot))
		s.needBlock[s.blockPhase(r)]--
		s.unwatchFills(r)
		withKV := r.Input + r.Output - 1
		if s.scheduled {
			withKV++
		}
		d.Blocks = k.BlocksFor(withKV)
	}
	r.steady = false
	s.addToSums(r, -1)
	return d
}

// Progress returns a member's true output, and the tokens of its last step as a member.
func (s *SteadyDecodes) Progress(r *Request) (output, lastTokens int) {
	if s.rank.Drafts > 0 {
		m := s.drafting.find(r)
		return int(m.context) - r.Input, int(m.lastTokens)
	}
	steps := int(s.steps - r.joinedAt)
	return r.Output + steps, min(steps, 1)
}

// NeedsBlocks reports whether a member needs a new block in the next step.
func (s *SteadyDecodes) NeedsBlocks(r *Request) bool {
	if s.rank.Drafts > 0 {
		m := s.drafting.find(r)
		return m.nextBlocks > m.blocks
	}
	output, _ := s.Progress(r)
	return uint32(r.Input+output-1)%uint32(s.rank.BlockSize) == 0
}

// Filling lists, in order, the members with WatchFills that may complete a block in the next step. Under Overlap a
// block counts a step later, when its last token is known. The list changes when a member leaves.
func (s *SteadyDecodes) Filling() []*Request {
	switch {
	case s.watching == 0:
		return nil
	case s.rank.Drafts > 0:
		return s.drafting.filling
	}
	return s.fillers[s.phase]
}

// WatchesFills reports whether any member asked for WatchFills.
func (s *SteadyDecodes) WatchesFills() bool { return s.watching > 0 }

// addToSums adds a request, whose Output is up to date, to the sums. With a sign of -1 it takes it out.
func (s *SteadyDecodes) addToSums(r *Request, sign int) {
	context, window := r.Input+r.Output, s.rank.Window
	s.count += sign
	s.context += sign * context
	s.windowed += sign * min(context, window)
	if context < window {
		s.growing += sign
	}
}

// blockPhase is the phase in which a request, whose Output is up to date, needs a new block.
func (s *SteadyDecodes) blockPhase(r *Request) int {
	size, withKV := s.rank.BlockSize, r.Input+r.Output-1
	phase := s.phase + s.rank.FullBlocks(withKV+size-1)*size - withKV
	if phase >= size {
		phase -= size
	}
	return phase
}

// fillPhase is the phase in which the request completes a block.
func (s *SteadyDecodes) fillPhase(r *Request) int {
	if s.rank.Overlap {
		return s.blockPhase(r)
	}
	return (s.blockPhase(r) + len(s.needBlock) - 1) % len(s.needBlock)
}

func (s *SteadyDecodes) watchFills(r *Request) {
	if s.fillers == nil {
		s.fillers = make([][]*Request, len(s.needBlock))
	}
	fillers := &s.fillers[s.fillPhase(r)]
	*fillers = insertInOrder(*fillers, r)
	s.watching++
}

func (s *SteadyDecodes) unwatchFills(r *Request) {
	if s.watching == 0 {
		return
	}
	fillers := &s.fillers[s.fillPhase(r)]
	if i := slices.Index(*fillers, r); i >= 0 {
		*fillers = slices.Delete(*fillers, i, i+1)
		s.watching--
	}
}

func insertInOrder(requests []*Request, r *Request) []*Request {
	return list.InsertSorted(requests, r, func(other *Request) bool { return other.order > r.order })
}

// stepsUntilDue is a number of steps, the one under way included, in which no member falls due.
func (s *SteadyDecodes) stepsUntilDue() int {
	if s.rank.Drafts > 0 {
		return s.drafting.stepsUntilDue(s.rank.Drafts)
	}
	return int(s.dueHeap[0].key - s.steps - 1)
}

// endStep takes out the members that are due and appends them to due. It gives the others their tokens.
func (s *SteadyDecodes) endStep(now clock.Time, due []Departure) []Departure {
	if !s.scheduled && s.count > 0 {
		return due
	}
	for len(s.dueHeap) > 0 && s.dueHeap[0].key <= s.steps+1 {
		due = append(due, s.Leave(s.dueHeap[0].request))
	}
	for len(s.drafting.due) > 0 {
		due = append(due, s.Leave(s.drafting.due[0]))
	}
	s.scheduled = false
	s.rank.engine.counters.OutputTokens += int64(s.advance())
	s.streams.endStep(now)
	return due
}

// advance gives every member the tokens of one step, and returns their sum.
func (s *SteadyDecodes) advance() int {
	s.steps++
	if s.rank.Drafts > 0 {
		return s.advanceDrafting()
	}
	s.context += s.count
	s.windowed += s.growing
	s.phase = nextPhase(s.phase, len(s.needBlock))
	return s.count
}

func nextPhase(phase, phases int) int {
	if phase+1 == phases {
		return 0
	}
	return phase + 1
}

func (s *SteadyDecodes) leaveGroup(r *Request) { s.streams.leave(r, s.steps-r.joinedAt) }
