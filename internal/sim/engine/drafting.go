package engine

import (
	"math"
	"math/bits"
	"slices"

	"github.com/loadline/loadline/internal/core/list"
)

// draftingDecodes holds the steady decodes under speculation. Each gets its own number of tokens in a
// step, so a step has to visit them all. They lie side by side in one array, which makes that quick.
type draftingDecodes struct {
	members   []draftingDecode // by order
	store     []draftingDecode // the array in which members lies
	blockSize divisor

	// These describe the next step.
	demand  int
	due     []*Request
	filling []*Request
	// minLeft is at most the fewest tokens that any member has to go until it is due.
	minLeft int32
}

// A draftingDecode is one member. The outcome of its next step is drawn a step early, to know whether it falls due.
type draftingDecode struct {
	request *Request
	order   int64
	draws   uint64 // the position of the next step's outcome in the request's stream

	context, until     int32 // prompt plus output, now and when it falls due
	blocks, nextBlocks int32 // held before and in the next step, without the state's
	lastTokens         uint8
	nextTokens         uint8
	watchFills         bool
}

func (d *draftingDecodes) index(order int64) int {
	low, high := 0, len(d.members)
	for low < high {
		if middle := (low + high) / 2; d.members[middle].order < order {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

func (d *draftingDecodes) find(r *Request) *draftingDecode { return &d.members[d.index(r.order)] }

func (d *draftingDecodes) insert(m draftingDecode) {
	if n := len(d.members); n == cap(d.members) {
		if cap(d.store) <= 2*n {
			d.store = make([]draftingDecode, 0, 3*n+4)
		}
		d.members = append(d.store[:0], d.members...)
	}
	i := len(d.members)
	if i > 0 && d.members[i-1].order > m.order {
		i = d.index(m.order)
	}
	d.members = slices.Insert(d.members, i, m)
}

// remove closes the gap from the nearer end. That is usually the front, since the oldest members finish first.
func (d *draftingDecodes) remove(i int) {
	if 2*i >= len(d.members) {
		d.members = slices.Delete(d.members, i, i+1)
		return
	}
	copy(d.members[1:], d.members[:i])
	d.members = d.members[1:]
}

func (d *draftingDecodes) stepsUntilDue(drafts int) int {
	if len(d.due) > 0 {
		return 0
	}
	return max(1, int(d.minLeft-1)/(1+drafts))
}

func (s *SteadyDecodes) joinDrafting(r *Request, until int, terms Membership) {
	k, d := s.rank, &s.drafting
	context := r.Input + r.Output
	reach := context + k.Drafts + s.Lookahead
	if k.Overlap {
		reach += terms.Rejected
	}
	m := draftingDecode{
		request: r, order: terms.Order, draws: r.draws, context: int32(context), until: int32(r.Input + until),
		blocks: int32(terms.Blocks - k.StateBlocks), nextBlocks: int32(max(terms.Blocks, k.BlocksFor(reach)) - k.StateBlocks),
		nextTokens: 1 + k.engine.drafter.accepted(r.draws), watchFills: terms.WatchFills,
	}
	if len(d.members) == 0 {
		d.minLeft = math.MaxInt32
		d.blockSize = newDivisor(k.BlockSize)
	}
	d.insert(m)
	d.demand += int(m.nextBlocks - m.blocks)
	d.minLeft = min(d.minLeft, m.until-m.context)
	if m.context+int32(m.nextTokens) >= m.until {
		d.due = insertInOrder(d.due, r)
	}
	if m.watchFills {
		s.watching++
		d.filling = insertInOrder(d.filling, r)
	}
}

func (s *SteadyDecodes) leaveDrafting(r *Request) (blocks, lastTokens int) {
	d := &s.drafting
	i := d.index(r.order)
	m := d.members[i]
	d.remove(i)
	d.demand -= int(m.nextBlocks - m.blocks)
	d.due = list.Without(d.due, r)
	if m.watchFills {
		s.watching--
		d.filling = list.Without(d.filling, r)
	}
	r.Output = int(m.context) - r.Input
	r.draws = m.draws
	if s.scheduled {
		m.blocks = m.nextBlocks
	}
	return int(m.blocks) + s.rank.StateBlocks, int(m.lastTokens)
}

// advanceDrafting is the innermost loop of a run with speculation. Each of its passes is short enough to stay in registers.
func (s *SteadyDecodes) advanceDrafting() int {
	k, d := s.rank, &s.drafting
	tokens := d.addTokens(k, s.Lookahead)
	s.context += tokens
	switch s.growing {
	case 0:
	case s.count:
		s.windowed += tokens
	default:
		s.windowed += d.tokensWithin(int32(k.Window))
	}
	if s.watching > 0 {
		d.listFilling()
	}
	d.drawNext(&k.engine.drafter)
	return tokens
}

// addTokens gives the members the tokens that were drawn for this step, and works out their blocks for the next.
func (d *draftingDecodes) addTokens(k *Rank, lookahead int) int {
	ahead := int32(k.Drafts + lookahead + k.BlockSize - 1) // BlockSize - 1 rounds a division up.
	var assumed, sum, demand int32
	if k.Overlap { // The next step is scheduled as if all of this one's drafts had been accepted.
		assumed = int32(1 + k.Drafts)
	}
	members, blockSize := d.members, d.blockSize
	for i := range members {
		m := &members[i]
		tokens, held := int32(m.nextTokens), m.nextBlocks
		next := max(held, blockSize.divide(m.context+max(tokens, assumed)+ahead))
		m.blocks, m.nextBlocks = held, next
		m.lastTokens = uint8(tokens)
		m.context += tokens
		sum += tokens
		demand += next - held
	}
	d.demand = int(demand)
	return int(sum)
}

// tokensWithin sums the last tokens of the members that were shorter than the attention window.
func (d *draftingDecodes) tokensWithin(window int32) (sum int) {
	for i := range d.members {
		if m := &d.members[i]; m.context-int32(m.lastTokens) < window {
			sum += int(m.lastTokens)
		}
	}
	return sum
}

func (d *draftingDecodes) listFilling() {
	d.filling = d.filling[:0]
	for i := range d.members {
		if m := &d.members[i]; m.watchFills && d.blockSize.divide(m.context-int32(m.lastTokens)-1) != d.blockSize.divide(m.context) {
			d.filling = append(d.filling, m.request)
		}
	}
}

// drawNext draws the tokens of each member's next step, and lists those that they make due.
func (d *draftingDecodes) drawNext(drafter *drafter) {
	members, outcomes := d.members, drafter.outcomes
	minLeft := int32(math.MaxInt32)
	for i := range members {
		m := &members[i]
		m.draws++
		m.nextTokens = 1 + outcomes[outcomeOf(m.draws)]
		minLeft = min(minLeft, m.until-m.context)
	}
	d.minLeft = minLeft
	if drafter.script != nil {
		for i := range members {
			members[i].nextTokens = 1 + drafter.script(members[i].draws)
		}
	}
	if minLeft > drafter.mostTokens {
		return
	}
	for i := range members {
		if m := &members[i]; m.until-m.context <= int32(m.nextTokens) {
			d.due = append(d.due, m.request)
		}
	}
}

// A divisor divides by multiplying with a reciprocal, which is exact for any 31-bit number.
type divisor uint64

// newDivisor stores half the reciprocal, so that even that of 1 fits.
func newDivisor(d int) divisor { return divisor(1<<63/uint64(d) + 1) }

func (d divisor) divide(n int32) int32 {
	quotient, _ := bits.Mul64(uint64(d), 2*uint64(n))
	return int32(quotient)
}
