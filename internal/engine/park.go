package engine

import (
	"slices"

	"github.com/loadline/loadline/internal/call"
	"github.com/loadline/loadline/internal/clock"
)

// parking holds the requests for which the next steps only add a token. It
// keeps them as sums, and wakes each for the next step in which more happens:
// it finishes, fills a block that others could hit, begins its answer or reaches the window.
type parking struct {
	count    int
	context  int // tokens that they attend to in the next step
	windowed int // the same, each capped at the window
	growing  int // how many are short of the window

	// crossing counts those that need a new block in a step, by its number modulo the block size.
	crossing []int32
	phase    int // that of the next step to be committed

	groups  []group
	wakeups requestHeap // by step, then running order
}

// A group is the parked requests whose gaps are reported together.
type group struct {
	gaps  call.Gaps
	count int
}

// demand counts the blocks that parked requests need in the next step.
func (p *parking) demand() int { return int(p.crossing[p.phase]) }

// advance gives every parked request a token.
func (p *parking) advance(gap clock.Time) {
	p.context += p.count
	p.windowed += p.growing
	if p.phase++; p.phase == len(p.crossing) {
		p.phase = 0
	}
	for _, g := range p.groups {
		g.gaps.Gap(gap, g.count)
	}
}

func (p *parking) joinGroup(gaps call.Gaps) {
	if gaps == nil {
		return
	}
	for i := range p.groups {
		if p.groups[i].gaps == gaps {
			p.groups[i].count++
			return
		}
	}
	p.groups = append(p.groups, group{gaps, 1})
}

func (p *parking) leaveGroup(gaps call.Gaps) {
	for i := range p.groups {
		if g := &p.groups[i]; g.gaps == gaps {
			if g.count--; g.count == 0 {
				last := len(p.groups) - 1
				*g, p.groups = p.groups[last], p.groups[:last]
			}
			return
		}
	}
}

// quietSteps counts the coming steps in which nothing happens to a request that has just emitted a token.
func (e *Engine) quietSteps(r *Request) int {
	if r.call.WantToken || e.drafter.tokens > 0 {
		return 0
	}
	steps := r.limit - r.output - 1
	if r.call.Reasoning >= r.output {
		steps = min(steps, r.call.Reasoning-r.output)
	}
	if e.replica.Window > r.total {
		steps = min(steps, e.replica.Window-r.total)
	}
	if filling := e.fullBlocks(r.computed) + 1; filling <= r.table.Shared() {
		steps = min(steps, filling*e.replica.BlockSize-r.total)
	}
	return steps
}

func (e *Engine) park(r *Request, steps int) {
	r.state, r.parkedAt = parked, e.counted.Steps
	e.parked.wakeups.push(entry{r.parkedAt + int64(steps), r.admitted, r})
	e.parked.joinGroup(r.call.Gaps)
	e.tally(r, 1, r.total < e.replica.Window)
}

// unpark brings a request up to date, between steps. The caller makes it active or removes it.
func (e *Engine) unpark(r *Request) {
	growing := r.total < e.replica.Window
	steps := int(e.counted.Steps - r.parkedAt)
	r.total += steps
	r.output += steps
	r.computed += steps
	r.state, r.keyed, r.blocks, r.lastToken = active, r.computed, e.blocksFor(r.computed), e.stepEnd
	e.parked.wakeups.remove(r.slot)
	if r.call != nil {
		r.call.Record.Output = r.output
		e.parked.leaveGroup(r.call.Gaps)
	}
	e.tally(r, -1, growing)
}

// tally adds a request to the sums, or with a sign of -1 takes it out.
func (e *Engine) tally(r *Request, sign int, growing bool) {
	p, size := &e.parked, e.replica.BlockSize
	p.count += sign
	p.context += sign * r.total
	p.windowed += sign * min(r.total, e.replica.Window)
	if growing {
		p.growing += sign
	}
	phase := p.phase + e.fullBlocks(r.computed+size-1)*size - r.computed
	if phase >= size {
		phase -= size
	}
	p.crossing[phase] += int32(sign)
}

// activate unparks a request into its place among the active.
func (e *Engine) activate(r *Request) {
	e.unpark(r)
	i := len(e.active)
	e.active = append(e.active, r)
	for ; i > 0 && e.active[i-1].admitted > r.admitted; i-- {
		e.active[i] = e.active[i-1]
	}
	e.active[i] = r
}

// wakeDue activates the requests that this step matters to.
func (e *Engine) wakeDue() {
	for len(e.parked.wakeups) > 0 && e.parked.wakeups[0].key <= e.counted.Steps {
		e.activate(e.parked.wakeups[0].request)
	}
}

// wakeCrossing activates the requests that need a block in this step.
func (e *Engine) wakeCrossing() {
	for r := e.running.Front(); e.parked.demand() > 0; r = r.place.Next() {
		if r.state == parked && uint32(r.computed+int(e.counted.Steps-r.parkedAt))%uint32(e.replica.BlockSize) == 0 {
			e.activate(r)
		}
	}
}

// leaveBatch takes a request out of the running, between steps.
func (e *Engine) leaveBatch(r *Request) {
	if r.state == parked {
		e.unpark(r)
	} else {
		i := slices.Index(e.active, r)
		e.active = slices.Delete(e.active, i, i+1)
	}
	e.running.Remove(&r.place)
}
