package sglang

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
)

const (
	// maxSortedQueue is the longest queue that lpm sorts. A longer one is served in order.
	maxSortedQueue = 128
	// openingTokens is how many first tokens two uncached requests must share for the second to be deferred.
	openingTokens = 32
	deferred      = -1
)

// sortByLongestPrefix is the lpm policy: the longest hit first. Of several uncached requests
// that open alike, all but the first go last, so that they can hit what it computes.
func (s *scheduler) sortByLongestPrefix() {
	if s.queued() > maxSortedQueue {
		return
	}
	s.recallAll()
	type ranked struct {
		*request
		hit int
	}
	var queueSpace [maxSortedQueue]ranked
	var openingSpace [maxSortedQueue]kv.Key
	queue, openings := queueSpace[:0], openingSpace[:0]
	for r := first(&s.waiting); r != nil; r = first(&s.waiting) {
		r.dequeue()
		r.LoseTurn()
		_, hit := s.match(r, r.total())
		rank := min(hit, r.total()-1)
		switch {
		case hit > openingTokens || r.total() < openingTokens:
		case slices.Contains(openings, r.opening):
			rank = deferred
		default:
			openings = append(openings, r.opening)
		}
		queue = append(queue, ranked{r, rank})
	}
	slices.SortStableFunc(queue, func(a, b ranked) int { return cmp.Compare(b.hit, a.hit) })
	for _, r := range queue {
		r.enqueue(&s.waiting)
	}
}

// openingOf names the first openingTokens of a request's text, if it has so many.
func openingOf(r *engine.Request) kv.Key {
	var space [4]kv.Span
	spans := spansFrom(kv.AppendAllSpans(space[:0], r.Call().Adapter, r.Call().Prompt, r.Reply(), 1), openingTokens-1)
	if len(spans) == 0 {
		return 0
	}
	return spans[0].Key
}
