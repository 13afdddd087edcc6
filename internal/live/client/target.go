package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/live/api"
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
	// OnHopeless is called once if the server has answered nothing, not even the probe, so that the run can end early.
	OnHopeless func()
}

// Target starts measuring. loop is a wall loop whose time 0 is start.
func (s *Server) Target(loop *clock.Loop, start time.Time, hooks Hooks) *Target {
	t := &Target{server: s, loop: loop, start: start, hooks: hooks, reasons: reasons{redactor: s.private}, liveness: make([]liveness, len(s.servers))}
	t.audit.init(time.Duration(s.options.MaxLag), max(0, loop.Elapsed()))
	t.ctx, t.stop = context.WithCancel(context.Background())
	t.gpuMeter = newGPUMeter(s)
	t.running.Go(func() { t.gpuMeter.run(t.ctx, loop.Elapsed) })
	t.running.Go(t.watchForStalls)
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

func (t *Target) modelOf(c *call.Call) string {
	if c.Record.Adapter != "" {
		return t.server.adapterModel(t.baseModelOf(c), c.Record.Adapter)
	}
	return t.baseModelOf(c)
}

func (t *Target) baseModelOf(c *call.Call) string {
	switch o := t.server.options; {
	case t.server.models.isOwn(c.Record.Model):
		return c.Record.Model
	case len(o.Models) == 0:
		return t.server.usualModel
	case o.ModelOrder == "random":
		return o.Models[uint64(rng.Key(c.SessionKey).Name("model").Index(uint64(c.Record.Node)))%uint64(len(o.Models))]
	default:
		return o.Models[t.audit.begun%len(o.Models)]
	}
}

func (t *Target) perform(ctx context.Context, f *inFlight) {
	s := t.server
	dialect := s.dialect
	dialect.model = f.model
	f.request, f.failure = dialect.request(&f.call, f.shape, &s.prompts)
	f.reply.endpoint, f.reply.bounds = f.request.endpoint, boundsOf(&f.request)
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

// boundsOf leaves room for a server that overshoots its cap.
func boundsOf(r *wireRequest) bounds {
	const (
		uncapped, slack, longest            = 1 << 18, 1024, 1 << 22 // tokens
		baseBytes, tokenBytes, logprobBytes = 1 << 20, 64, 2048
		poolingBytes, vectorBytes           = 32 << 20, 128 << 10
		maxBytes                            = 256 << 20
	)
	if !r.endpoint.generates() {
		return bounds{bytes: max(poolingBytes, r.texts*vectorBytes), idleBytes: baseBytes}
	}
	b := bounds{chunks: uncapped, idleBytes: baseBytes}
	if r.cap > 0 {
		b.chunks = 2*min(r.cap, longest) + slack
	}
	if r.endpoint == responses { // its first events repeat the request's tools and instructions
		b.idleBytes += 3 * len(r.body)
	}
	if r.verbose {
		b.idleBytes = min(b.idleBytes+logprobBytes*(r.input+min(r.cap, longest)), maxBytes)
	}
	b.bytes = min(b.idleBytes+tokenBytes*b.chunks, maxBytes)
	return b
}

// headerOf adds what a gateway routes on, unless the user's own headers say otherwise.
func (t *Target) headerOf(f *inFlight) http.Header {
	c, record := &f.call, &f.call.Record
	header := make(http.Header, len(t.server.header)+8)
	header[api.RequestIDHeader] = []string{t.requestID(c)}
	header[api.SessionHeader] = []string{sessionID(c)}
	if name := t.server.options.SessionHeader; name != "" {
		header.Set(name, sessionID(c))
	}
	// Each header is sent under both its current and its older name.
	set := func(name, older, value string) {
		if value != "" && !strings.ContainsFunc(value, unicode.IsControl) && t.server.header[name] == nil && t.server.header[older] == nil {
			header[name], header[older] = []string{value}, []string{value}
		}
	}
	set(api.ClassHeader, api.GatewayClassHeader, record.Class)
	set(api.TenantHeader, api.GatewayTenantHeader, record.Tenant)
	if c.Deadline > f.handed && c.Deadline < clock.Never {
		set(api.DeadlineHeader, api.GatewayDeadlineHeader, strconv.FormatInt(max(1, (c.Deadline-f.handed).Milliseconds()), 10))
	}
	if f.request.statesLength {
		header[api.ReplyTokensHeader] = []string{strconv.Itoa(f.request.output)}
	}
	maps.Copy(header, t.server.header)
	return header
}

func (t *Target) requestID(c *call.Call) string {
	return fmt.Sprintf("%x-%x-%d", uint64(t.server.prompts.salt), c.SessionKey, c.Record.Node)
}

func sessionID(c *call.Call) string { return strconv.FormatUint(c.SessionKey, 16) }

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
	hopeless := t.server.probeFailure != nil && t.audit.isHopeless(t.loop.Now())
	c.Watcher.Done(c)
	if hopeless && t.hooks.OnHopeless != nil {
		t.hooks.OnHopeless()
	}
}

func (t *Target) fillRecord(record *result.Record, f *inFlight) {
	r := &f.reply
	observed := &result.Observed{
		Code: r.code, Finish: t.server.private.quote(r.finish), CountedBy: f.tokens.counter, Bundled: f.tokens.bundled,
		CacheUnknown: !r.usage.saysCached, PlannedInput: f.request.input, PlannedOutput: f.request.output, Malformed: f.malformed,
	}
	record.Observed = observed
	record.Replica = f.serverIndex
	record.Retries = record.Retries + r.resends
	record.Sent = f.sent
	record.First = result.Unknown
	record.Done = f.ended
	record.Output = f.tokens.output
	record.Reasoning = f.tokens.reasoning
	record.Cached = r.usage.cached
	record.Input = cmp.Or(r.usage.prompt, f.request.input)
	if r.streamed && len(r.chunks) > 0 {
		record.First = r.chunks[0]
		if r.reasoningChunks > 0 && r.totalBytes > r.reasoningBytes {
			record.Answer = r.firstAnswer
		}
		if t.server.options.RecordChunks {
			observed.Chunks = r.chunks
		}
	}
	if f.failure != nil {
		record.Status = f.failure.status
		record.Reason = t.reasons.of(f.failure)
		observed.Code = cmp.Or(f.failure.code, r.code)
		return
	}
	record.Status, record.Done = result.OK, r.chunks[len(r.chunks)-1]
}

// keepReply hands over the server's own words. A history holds the reasoning too,
// as a simulated one does, unless its client carries over only the answers.
func (t *Target) keepReply(c *call.Call, f *inFlight) {
	r, hide := &f.reply, t.server.secrets.reply
	c.Record.Observed.Text, c.Record.Observed.Logprobs = hide(string(r.answer)), r.logprobs
	reasoning := r.reasoning
	if client := t.server.clients[c.Record.Client]; client != nil && client.History == "answers" {
		reasoning = nil
	}
	c.Reply.Body = &call.Body{}
	toolText := r.toolText
	if f.request.shape.toolCount > 0 {
		c.Reply.Body.ToolCalls = r.historyCalls(t.requestID(c), hide)
	}
	if c.Reply.Body.ToolCalls != nil {
		toolText = nil
	}
	c.Reply.Body.Text = hide(string(slices.Concat(reasoning, r.answer, toolText)))
	c.Reply.Len = int32(f.tokens.output)
}

// watchForStalls measures pauses of the whole process. Late sends would miss a pause in which none was due.
func (t *Target) watchForStalls() {
	const beat = 100 * time.Millisecond
	for due := t.loop.Elapsed() + beat; sleep(t.ctx, beat); {
		now := t.loop.Elapsed()
		if stall := now - max(due, 0); stall > t.audit.sendLag.maxLag {
			t.audit.sendLag.stalled += stall
		}
		due = now + beat
	}
}
