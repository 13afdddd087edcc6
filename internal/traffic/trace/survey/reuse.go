package survey

import (
	"math/bits"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/traffic/trace"
)

// Reuse says how much of the prompts one prefix cache could supply. Each rate is
// cached tokens over input tokens, with each request finding all that earlier ones left.
type Reuse struct {
	Ceiling float64 `json:"ceiling"` // with an endless cache
	// AtLeast says that the trace has too much text to follow, so reuse from very far back is missed.
	AtLeast     bool        `json:"ceiling_is_lower_bound,omitempty"`
	ByCacheSize []CacheSize `json:"by_cache_size,omitempty"`
}

// A CacheSize is the hit rate of a cache that evicts what was least recently used.
type CacheSize struct {
	Tokens  int64   `json:"tokens"`
	Bytes   int64   `json:"bytes,omitempty"`
	HitRate float64 `json:"hit_rate"`
}

// hitRate is that of a cache of 2^power tokens.
func (r *Reuse) hitRate(power int) float64 {
	if i := power - smallestPower; i < len(r.ByCacheSize) {
		return r.ByCacheSize[i].HitRate
	}
	return r.Ceiling
}

const (
	firstSlots = 1 << 10
	maxSlots   = 1 << 22
)

// An lruStack gives the hit rate of every cache size in one pass, by Mattson's
// method: text is still cached if less than the cache's size has been used since.
type lruStack struct {
	slots  []slot  // in order of last use
	sums   []int64 // a Fenwick tree over the slots' tokens
	total  int64
	slotOf map[trace.PrefixHash]int32
	limit  int
	forgot bool

	input int64
	hits  [64]int64 // tokens, by the power of two of the smallest cache that holds them
	path  []slot
}

// A slot is one cached segment. Hash 0 marks private text, which takes up room but is never asked for again.
type slot struct {
	hash   trace.PrefixHash
	tokens int64
}

func newStack(limit int) *lruStack {
	return &lruStack{slotOf: map[trace.PrefixHash]int32{}, sums: make([]int64, min(firstSlots, limit)+1), limit: limit}
}

func (s *lruStack) add(prompt []call.Segment, reply *call.Segment) {
	s.path = s.path[:0]
	var end trace.PrefixHash
	var private int64
	for i := range len(prompt) + 1 {
		segment, asked := reply, i < len(prompt)
		if asked {
			segment = &prompt[i]
			s.input += int64(segment.Len)
		}
		if segment.Private || private > 0 {
			private += int64(segment.Len)
			continue
		}
		hash := end.Enter(segment)
		used := slot{hash, int64(segment.Len)}
		if at, cached := s.slotOf[hash]; cached {
			if asked {
				s.hits[bits.Len64(uint64(s.total-s.sumBefore(int(at))-1))&63] += min(used.tokens, s.slots[at].tokens)
			}
			used.tokens = max(used.tokens, s.slots[at].tokens)
		}
		s.path, end = append(s.path, used), hash.After(int(segment.Len))
	}
	// A server evicts a prompt from its end, so the end counts as used first.
	if private > 0 {
		s.use(slot{0, private})
	}
	for i := len(s.path) - 1; i >= 0; i-- {
		s.use(s.path[i])
	}
}

func (s *lruStack) use(used slot) {
	if len(s.slots)+1 == len(s.sums) {
		s.compact()
	}
	if used.hash != 0 {
		if at, cached := s.slotOf[used.hash]; cached {
			s.change(int(at), -s.slots[at].tokens)
			s.slots[at] = slot{}
		}
		s.slotOf[used.hash] = int32(len(s.slots))
	}
	s.change(len(s.slots), used.tokens)
	s.slots = append(s.slots, used)
}

// compact makes room: it closes the gaps, then grows or, at the limit, forgets the oldest.
func (s *lruStack) compact() {
	live := s.slots[:0]
	for _, held := range s.slots {
		if n := len(live); held.hash == 0 && n > 0 && live[n-1].hash == 0 {
			live[n-1].tokens += held.tokens
		} else if held != (slot{}) {
			live = append(live, held)
		}
	}
	size := len(s.sums) - 1
	if len(live) > size/2 && size < s.limit {
		size *= 2
		s.sums = make([]int64, size+1)
	}
	if excess := len(live) - size/2; excess > 0 {
		for _, held := range live[:excess] {
			delete(s.slotOf, held.hash)
		}
		live = live[:copy(live, live[excess:])]
		s.forgot = true
	}
	clear(s.sums)
	s.slots, s.total = live, 0
	for i, held := range live {
		s.change(i, held.tokens)
		if held.hash != 0 {
			s.slotOf[held.hash] = int32(i)
		}
	}
}

func (s *lruStack) change(at int, tokens int64) {
	s.total += tokens
	for i := at + 1; i < len(s.sums); i += i & -i {
		s.sums[i] += tokens
	}
}

func (s *lruStack) sumBefore(at int) (tokens int64) {
	for i := at; i > 0; i -= i & -i {
		tokens += s.sums[i]
	}
	return tokens
}

// hitRate is that of a cache of 2^power tokens.
func (s *lruStack) hitRate(power int) float64 {
	var hits int64
	for _, tokens := range s.hits[:power+1] {
		hits += tokens
	}
	return float64(hits) / float64(max(1, s.input))
}

// smallestPower is of 65,536 tokens, less than any GPU's cache.
const smallestPower = 16

func (s *lruStack) reuse() Reuse {
	r := Reuse{Ceiling: s.hitRate(len(s.hits) - 1), AtLeast: s.forgot}
	for power, rate := smallestPower, 0.0; rate < r.Ceiling; power++ {
		rate = s.hitRate(power)
		r.ByCacheSize = append(r.ByCacheSize, CacheSize{Tokens: 1 << power, HitRate: rate})
	}
	return r
}
