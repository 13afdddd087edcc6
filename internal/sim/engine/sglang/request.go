package sglang

import (
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A request is the scheduler's state for one request. It holds the KV pages that its text has in the
// tree, by a lock on node, and the rest of its pages privately. While it is steady, its counts stand still.
type request struct {
	*engine.Request // nil once it has ended

	status   status
	queue    *engine.Queue // the one that it is in, if any
	steady   bool          // it is among the rank's steady decodes
	aborting bool          // it was aborted while it ran, and ends with its next token
	// handedOff says that a prefill replica computed its prompt. A decode server has no prefix cache.
	handedOff bool
	ignoreEOS bool
	adapter   engine.AdapterUse

	input int
	limit int // max_new_tokens: the cap that it declares, lowered to what could fit
	// generated counts the tokens that the GPU has produced, and out those whose results the
	// scheduler has processed. Under overlap, out is one step behind.
	generated, out int
	lastTokens     int // what its last step produced
	rejected       int // the drafts that its last step threw away

	kv     int // tokens that have KV
	shared int // those of them that lie in the tree, which are whole pages
	pages  int
	node   *node
	// sharedPrefix is where it must save a recurrent state for others, or 0.
	sharedPrefix int

	text     []kv.Span // the pages of the prompt and the reply; empty without a cache
	fewSpans [3]kv.Span
	findable int    // the pages of the text that may be in nodes which are not hidden
	opening  kv.Key // names the first tokens of the text, for the lpm policy

	order             int64 // rises along the running batch
	inRunning, inHeld list.Link[request]
}

// A status says who has a request.
type status uint8

const (
	queued   status = iota // It is in a queue, and holds nothing.
	loading                // It holds a slot and pages, which a transfer is filling or has filled.
	admitted               // It is being prefilled, or decodes.
	pinned                 // It holds its prompt's KV for a decode replica.
	ended
)

func stateOf(r *engine.Request) *request { return r.State.(*request) }

// total is the length of the request's text as the scheduler knows it.
func (r *request) total() int { return r.input + r.out }

func (r *request) enqueue(q *engine.Queue) {
	r.queue = q
	q.PushBack(r.Request)
}

func (r *request) enqueueFirst(q *engine.Queue) {
	r.queue = q
	q.PushFront(r.Request)
}

func (r *request) dequeue() {
	if !r.Unpark() && r.queue != nil {
		r.queue.Remove(r.Request)
		r.queue = nil
	}
}

// first returns the request at the front of a queue, or nil.
func first(q *engine.Queue) *request {
	if r := q.Front(); r != nil {
		return stateOf(r)
	}
	return nil
}

// A batch is the work of one step. It does not list the steady decodes.
type batch struct {
	prefills []prefill
	decodes  []*request // in order
	// decoded says that all running requests decode in it, steady or not.
	decoded bool
	// dropped holds the ended requests that left the running batch in this turn. They are reused
	// when this batch is, since by then no other lists them.
	dropped []*request
}

// A prefill is one request's chunk in a batch.
type prefill struct {
	*request
	tokens int
	middle bool // more of the prompt follows, so the step yields no token
}

func (b *batch) reset() {
	b.prefills, b.decodes = b.prefills[:0], b.decodes[:0]
	b.dropped, b.decoded = b.dropped[:0], false
}

func (b *batch) ran() bool { return b.decoded || len(b.prefills) > 0 }

// onlySteady reports whether the batch has no request that needs handling on its own.
func (b *batch) onlySteady() bool { return len(b.prefills)+len(b.decodes) == 0 }

func insertInOrder(requests []*request, r *request) []*request {
	return list.InsertSorted(requests, r, func(other *request) bool { return other.order > r.order })
}
