package trtllm

import (
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A request is the scheduler's state for one request. From its admission it holds the blocks of its whole prompt.
type request struct {
	*engine.Request

	status   status
	steady   bool // it is among the rank's steady decodes, and its counts stand still
	computed int  // tokens that have KV
	tokens   int  // those that the step under way computes, if it is a context request
	rejected int  // the drafts that its last step threw away

	table  kv.Table
	blocks int
	// prompt names the full blocks of its prompt. It is empty without block reuse.
	prompt   []kv.Span
	fewSpans [2]kv.Span

	order             int64 // rises with each admission
	inRunning, inHeld list.Link[request]
}

// A status is TensorRT-LLM's LlmRequestState, as far as scheduling needs it.
type status uint8

const (
	waiting    status = iota // It holds nothing.
	loading                  // A transfer is filling its blocks.
	loaded                   // It waits for tokens of a step, with the KV that the transfer brought.
	context                  // Its prompt is being computed.
	generating               // It decodes.
	finished                 // Under overlap it keeps its seat and its blocks for one more step.
	pinned                   // It holds its prompt's KV for a decode replica, but no seat.
	ended
)

func stateOf(r *engine.Request) *request { return r.State.(*request) }

// total is the length of the request's text so far. It must not be steady.
func (r *request) total() int { return r.Input + r.Output }

func insertInOrder(requests []*request, r *request) []*request {
	return list.InsertSorted(requests, r, func(other *request) bool { return other.order > r.order })
}
