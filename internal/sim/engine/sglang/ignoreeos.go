package sglang

import (
	"math"
	"slices"
)

// A finishOrder lists requests by when they will finish, for one pass over the queue.
// It is sorted only if memory is short enough for the order to matter.
type finishOrder struct {
	candidates []*request // the requests that the pass has tried this way
	batchSize  int        // the prefills that the batch had before the first of them
	listed     int        // how many of the candidates are in finishes
	finishes   []finish

	unsorted []finish
	keys     []uint64
}

// A finish is when a request will end, and the tokens that it frees then, as SGLang counts them.
type finish struct {
	stepsLeft float64
	tokens    int
}

func (f *finishOrder) empty() {
	f.candidates, f.finishes = f.candidates[:0], f.finishes[:0]
	f.listed = 0
}

// tryIgnoringEOS is the test for a request with ignore_eos when the cache is off, as benchmarks often have it.
// Its length is known, so SGLang checks that memory lasts until each request finishes, and reserves no more.
func (s *scheduler) tryIgnoringEOS(r *request) addResult {
	a, f := &s.adder, &s.adder.finishes
	want := r.total()
	need := s.roundUp(want) + s.stateTokens()
	if !s.hasRemaining(need) && float64(need) > s.remainingTokens() || need > s.available()-a.allocated {
		return outOfMemory
	}
	if len(f.candidates) == 0 {
		f.batchSize = len(s.current.prefills)
	}
	f.candidates = append(f.candidates, r)
	if !s.lastsUntilEachFinish(s.available() - a.allocated - need) {
		return outOfMemory
	}
	// SGLang would cut a second request here, and forget the first. That is a defect, so the pass ends instead.
	tokens := min(want, a.chunk)
	if tokens <= 0 || tokens < want && s.chunked != nil {
		return outOfBudget
	}
	if s.planFetch(r, 0) {
		return s.fetch(r, s.tree.root, 0)
	}
	s.admit(r, s.tree.root, 0, tokens)
	return taken
}

// lastsUntilEachFinish reports whether so many tokens, and those that finishing requests free, carry all the others.
func (s *scheduler) lastsUntilEachFinish(tokens int) bool {
	f := &s.adder.finishes
	if requests := s.running.Len() + f.batchSize + len(f.candidates); tokens > (s.highestLimit+1)*requests {
		return true
	}
	s.listFinishes()
	for i, next := range f.finishes {
		remaining := float64(len(f.finishes) - i)
		if float64(tokens)-next.stepsLeft*remaining <= remaining {
			return false
		}
		tokens += next.tokens
	}
	return true
}

// listFinishes brings the sorted list up to date with the candidates.
func (s *scheduler) listFinishes() {
	f := &s.adder.finishes
	if f.listed == 0 {
		f.unsorted = append(f.unsorted[:0], s.finishOf(f.candidates[0]))
		for r := s.running.Front(); r != nil; r = r.inRunning.Next() {
			f.unsorted = append(f.unsorted, s.finishOf(r))
		}
		for _, p := range s.current.prefills[:f.batchSize] {
			f.unsorted = append(f.unsorted, s.finishOf(p.request))
		}
		f.sort()
		f.listed = 1
	}
	for _, r := range f.candidates[f.listed:] {
		added := s.finishOf(r)
		i := slices.IndexFunc(f.finishes, func(other finish) bool { return other.stepsLeft >= added.stepsLeft })
		if i < 0 { // SGLang puts the latest finish before the last one, and that decides admissions.
			i = max(0, len(f.finishes)-1)
		}
		f.finishes = slices.Insert(f.finishes, i, added)
	}
	f.listed = len(f.candidates)
}

// sort lists the unsorted finishes that are yet to come, the soonest first, and equal ones in their order.
// The bits of positive floats sort as the floats do, so plain integers can be sorted, which is several times
// faster than a stable sort. The index replaces bits that are far below one token.
func (f *finishOrder) sort() {
	const indexMask = 1<<21 - 1
	f.keys = f.keys[:0]
	for i, next := range f.unsorted {
		if next.stepsLeft > 0 {
			f.keys = append(f.keys, math.Float64bits(next.stepsLeft)&^indexMask|uint64(i))
		}
	}
	slices.Sort(f.keys)
	for _, key := range f.keys {
		f.finishes = append(f.finishes, f.unsorted[key&indexMask])
	}
}

func (s *scheduler) finishOf(r *request) finish {
	out, expected := s.processedOutput(r), float64(r.limit)
	if !r.ignoreEOS {
		expected = float64(expected * s.ratio) // The conversion keeps the product from being fused with the subtraction.
	}
	return finish{expected - float64(out), r.input + out}
}
