package client

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/result"
)

// A Target sends calls to a Server. It is a call.Target.
type Target struct {
	server   *Server
	loop     *clock.Loop
	start    time.Time
	hooks    Hooks
	reasons  reasons
	audit    audit
	gpuMeter *gpuMeter
	liveness []liveness // of each server

	ctx     context.Context //nolint:containedctx // ends every goroutine at Close
	stop    context.CancelFunc
	running sync.WaitGroup
}

// Hooks run on the loop. Either may be nil.
type Hooks struct {
	// OnGauges is called after each reading of the server's metrics.
	OnGauges func(Gauges)
	// OnUnresponsive is called once if the server has answered nothing, not even the probe, so that the run can end early.
	OnUnresponsive func()
}

// Target starts measuring. loop is a wall loop whose time 0 is start.
func (s *Server) Target(loop *clock.Loop, start time.Time, hooks Hooks) *Target {
	t := &Target{server: s, loop: loop, start: start, hooks: hooks, reasons: reasons{redactor: s.private}, liveness: make([]liveness, len(s.servers))}
	t.audit.init(time.Duration(s.options.MaxLag), max(0, loop.Elapsed()))
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.gpuMeter = newGPUMeter(s)
	t.running.Go(func() { t.gpuMeter.run(t.ctx, loop.Elapsed) })
	t.running.Go(t.watchForPauses)
	t.running.Go(func() { s.scraper.run(t.ctx, loop, hooks.OnGauges) })
	return t
}

// Close ends what is still in flight, and takes a last reading of the server's metrics.
func (t *Target) Close() {
	if t.ctx.Err() != nil {
		return
	}
	t.stop()
	t.running.Wait()
	t.server.scraper.finish()
}

// An inFlight is one call on its way. Its goroutine works on a copy of the call, and owns the rest until it posts the end.
type inFlight struct {
	call        call.Call
	serverIndex int
	model       string
	shape       replyShape
	cancel      context.CancelFunc
	// writtenOrCanceled is set when the request is written, and when it is canceled. The later of the two hangs up.
	writtenOrCanceled atomic.Bool

	handed, sent, ended clock.Time
	request             wireRequest
	reply               reply
	tokens              tokens
	failure             *failure
	malformed           bool // The reply is not the tool call or the JSON that was asked for.
}

// Send starts a call.
func (t *Target) Send(c *call.Call) {
	ctx, cancel := context.WithCancel(t.ctx)
	f := &inFlight{call: *c, serverIndex: t.serverIndexOf(&c.Record), model: t.modelOf(c), cancel: cancel, handed: t.loop.Now()}
	f.shape = shapeOf(t.server.clients[c.Record.Client])
	f.reply.keepText = c.KeepReply || f.shape != replyShape{} || t.server.tokenize != nil || !t.server.dialect.stream
	f.reply.onWritten = f.written
	if c.WantFirst {
		f.reply.onFirst = func() {
			t.loop.Post(func() {
				if c.Held == f {
					c.Record.First = t.loop.Now()
					c.Watcher.First(c)
				}
			})
		}
	}
	if c.FirstAtHeaders {
		f.reply.onHeaders, f.reply.onFirst = f.reply.onFirst, nil
	}
	c.Held = f
	t.audit.begun++
	t.running.Go(func() {
		t.perform(ctx, f)
		cancel()
		t.loop.Post(func() { t.complete(c, f) })
	})
}

// Cancel hangs up on a call. One that has not yet been written gets a moment
// to be, since a cancellation that the server never sees would test nothing.
func (t *Target) Cancel(c *call.Call) {
	const toWrite = 250 * time.Millisecond
	f, ok := c.Held.(*inFlight)
	switch {
	case !ok:
	case f.writtenOrCanceled.Swap(true):
		f.cancel()
	default:
		time.AfterFunc(toWrite, f.cancel)
	}
}

// written runs just before the last of the request leaves its buffer.
func (f *inFlight) written() {
	const toFlush = time.Millisecond
	if f.writtenOrCanceled.Swap(true) {
		time.AfterFunc(toFlush, f.cancel)
	}
}

// serverIndexOf assigns each client's sessions to the servers in turn. All of a session's requests go to one server.
func (t *Target) serverIndexOf(r *result.Record) int {
	servers := uint64(len(t.server.servers))
	return int((uint64(rng.Root(0).Name(r.Client))%servers + uint64(r.Session)) % servers)
}

func (t *Target) perform(ctx context.Context, f *inFlight) {
	s := t.server
	dialect := s.dialect
	dialect.model = f.model
	f.request, f.failure = dialect.request(&f.call, f.shape, &s.prompts)
	f.reply.endpoint = f.request.endpoint
	f.reply.bounds = boundsOf(&f.request)
	if dialect.stream {
		const usualChunks = 256 // A longer reply may not come, and thousands may be open.
		f.reply.chunks = make([]clock.Time, 0, min(f.request.output, usualChunks))
	}
	header, body := t.headerOf(f), f.request.body
	if s.onExchange == nil {
		f.request.body = nil
	}
	f.sent = t.loop.Elapsed()
	t.audit.sendLag.add(f.handed, f.sent)
	if f.failure == nil {
		f.failure = s.exchange(ctx, s.servers[f.serverIndex].route(f.request.endpoint), header, body, &f.reply, t.loop.Elapsed)
	}
	f.ended = t.loop.Elapsed()
	f.tokens = f.reply.count(s.tokenize)
	if f.failure == nil && f.reply.results < f.request.texts && dialect.extra.get("top_n") == "" {
		f.failure = failed("the reply lacks a result for some of the texts", "")
	}
	f.malformed = f.failure == nil && !f.request.shape.fits(&f.reply)
	t.liveness[f.serverIndex].add(f)
}

// complete fills in the call's record, and hands it back.
func (t *Target) complete(c *call.Call, f *inFlight) {
	if c.Held != f { // the sender has given up on it
		return
	}
	c.Held = nil
	t.fillRecord(&c.Record, f)
	if c.KeepReply {
		t.keepReply(c, f)
	}
	if f.failure == nil && c.Gaps != nil {
		for i := 1; i < len(f.reply.chunks); i++ {
			c.Gaps.Gap(f.reply.chunks[i]-f.reply.chunks[i-1], 1)
		}
	}
	t.audit.add(c, f)
	if t.server.onExchange != nil {
		t.server.onExchange(t.exchangeOf(f))
	}
	unresponsive := t.server.probeFailure != nil && t.audit.isUnresponsive(t.loop.Now())
	c.Watcher.Done(c)
	if unresponsive && t.hooks.OnUnresponsive != nil {
		t.hooks.OnUnresponsive()
	}
}

// watchForPauses measures pauses of the whole process. Late sends would miss a pause in which none was due.
func (t *Target) watchForPauses() {
	const beat = 100 * time.Millisecond
	for due := t.loop.Elapsed() + beat; clock.Sleep(t.ctx, beat); {
		now := t.loop.Elapsed()
		if stall := now - max(due, 0); stall > t.audit.sendLag.maxLag {
			t.audit.sendLag.stalled += stall
		}
		due = now + beat
	}
}
