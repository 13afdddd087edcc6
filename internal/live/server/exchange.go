package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/result"
)

// An exchange carries one HTTP request's calls to the loop, and their progress back.
type exchange struct {
	server      *Server
	backend     *liveBackend
	model       *served
	adapter     string // empty for the base model
	serial      uint64
	choices     []*choice
	ttftTarget  clock.Time // how soon the first token is wanted
	fault       fault
	wantsTokens bool // otherwise the handler is woken only when a call ends

	mu     sync.Mutex
	events []progress
	wake   chan struct{}
}

// A choice is one call of an exchange. From Send until its last event the loop
// owns the record; the prompt and the reply never change.
type choice struct {
	call.Call
	exchange *exchange
	index    int
	format   *format // nil for plain text
	// input is the prompt's length in the first choice for each prompt, and 0 in the rest, so that usage counts it once.
	input int

	// On the loop.
	ended     bool
	output    int
	lastToken clock.Time

	// In the handler.
	written int
	cached  int
}

// A progress says that a choice has reached a number of tokens, or has ended.
type progress struct {
	choice *choice
	at     clock.Time
	output int
	cached int
	ended  bool
}

func newExchange(s *Server) *exchange {
	return &exchange{server: s, ttftTarget: clock.Never, wake: make(chan struct{}, 1)}
}

func (ex *exchange) add(planned *call.Call, f *format, billed bool) {
	c := &choice{Call: *planned, exchange: ex, format: f, index: len(ex.choices)}
	c.Watcher = c
	if billed {
		c.input = planned.Record.Input
	}
	ex.choices = append(ex.choices, c)
}

// relay sends the calls, and passes their progress to the answer until all have ended.
func (ex *exchange) relay(ctx context.Context, answer answer) *api.Error {
	ex.backend = ex.server.backend.Load()
	loop, open := ex.backend.Loop, len(ex.choices)
	loop.Post(ex.send)
	defer func() {
		if open > 0 {
			loop.Post(ex.cancel)
		}
	}()
	// The handler waits once for every token, and waiting on one channel is much cheaper than on three.
	defer context.AfterFunc(ctx, ex.wakeHandler)()
	defer context.AfterFunc(ex.backend.running, ex.wakeHandler)()
	var events []progress
	for open > 0 {
		events = ex.await(events)
		if ctx.Err() != nil {
			return nil
		}
		if len(events) == 0 && ex.backendStopped() {
			return answer.fail(internalFault())
		}
		for _, e := range events {
			e.choice.cached = e.cached
			switch {
			case e.ended && e.choice.Record.Status != result.OK:
				return answer.fail(failureOf(&e.choice.Record))
			case ex.fault.strikes(e):
				loop.Post(ex.cancel)
				return ex.fault.inMidReply(ctx, answer)
			case e.ended:
				open--
			default:
				answer.advance(e.choice, e.output)
			}
		}
		if open > 0 {
			answer.flush()
		}
	}
	answer.finish()
	return nil
}

// await returns the next events. The loop reuses spare for those that follow.
func (ex *exchange) await(spare []progress) []progress {
	loop := ex.backend.Loop
	// An event that came while the last was being written is late through the client's slowness, not ours.
	ready := loop.Elapsed()
	if !ex.backendStopped() {
		<-ex.wake
	}
	ex.mu.Lock()
	events := ex.events
	ex.events = spare[:0]
	ex.mu.Unlock()
	if len(events) > 0 {
		ex.server.lag.add(loop.Elapsed()-max(events[0].at, ready), time.Since(ex.server.started))
	}
	return events
}

func (ex *exchange) wakeHandler() {
	select {
	case ex.wake <- struct{}{}:
	default:
	}
}

func (ex *exchange) backendStopped() bool { return ex.backend.running.Err() != nil }

func failureOf(record *result.Record) *api.Error {
	if record.Status == result.Rejected {
		return refuse(http.StatusTooManyRequests, "%s", record.Reason)
	}
	return refuse(http.StatusInternalServerError, "%s", record.Reason)
}

// The rest of this file runs on the loop.

func (ex *exchange) send() {
	now := ex.backend.Loop.Now()
	for _, c := range ex.choices {
		c.Record.Due, c.Record.Sent = now, now
		c.Deadline = min(now+ex.ttftTarget, clock.Never)
		ex.backend.Target.Send(&c.Call)
	}
}

func (ex *exchange) cancel() {
	for _, c := range ex.choices {
		if !c.ended {
			ex.backend.Target.Cancel(&c.Call)
		}
	}
}

func (ex *exchange) publish(e progress) {
	ex.mu.Lock()
	ex.events = append(ex.events, e)
	ex.mu.Unlock()
	ex.wakeHandler()
}

// First does nothing, since Token is called for the first token too.
func (c *choice) First(*call.Call) {}

// Token passes on the tokens that are new.
func (c *choice) Token(*call.Call) {
	ex := c.exchange
	now, fresh := ex.backend.Loop.Now(), c.Record.Output-c.output
	if fresh <= 0 {
		return
	}
	if c.output == 0 {
		ex.model.metrics.firstToken(&c.Record, now)
	} else {
		ex.model.metrics.gap(now - c.lastToken)
	}
	ex.model.metrics.generated.Add(float64(fresh))
	c.output, c.lastToken = c.Record.Output, now
	if ex.wantsTokens {
		ex.publish(progress{choice: c, at: now, output: c.output, cached: c.Record.Cached})
	}
}

// Done hands the call back to the handler.
func (c *choice) Done(*call.Call) {
	c.Token(nil)
	c.ended = true
	ex := c.exchange
	ex.model.metrics.ended(&c.Record, c.hitCap())
	ex.publish(progress{choice: c, at: ex.backend.Loop.Now(), output: c.output, cached: c.Record.Cached, ended: true})
}
