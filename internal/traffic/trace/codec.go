package trace

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

// Requests wait in a spool in a compact form that only this process reads. A
// record holds a body's text once, since a chat repeats its history in every turn.

// The bits of a segment's first byte, above its role.
const (
	roleMask   = 0b11
	hasID      = 1 << 2
	isPrivate  = 1 << 3
	hasBody    = 1 << 4
	hasNewBody = 1 << 5
)

type encoder struct {
	buf     []byte
	written map[uint64]bool
}

// encode returns a record that is good until the next call.
func (e *encoder) encode(requests ...row) []byte {
	e.buf = e.buf[:0]
	e.written = emptied(e.written)
	for i := range requests {
		e.request(&requests[i])
	}
	return e.buf
}

// emptied does not clear a large map, which would cost its whole size each time.
func emptied[V any](m map[uint64]V) map[uint64]V {
	if m == nil || len(m) > 64 {
		return map[uint64]V{}
	}
	if len(m) > 0 {
		clear(m)
	}
	return m
}

func (e *encoder) request(r *row) {
	e.int(r.line)
	e.int(r.serial)
	e.time(r.at)
	e.int(int(r.form))
	e.int(len(r.prompt))
	for _, segment := range r.prompt[e.blocks(r.prompt):] {
		e.segment(&segment)
	}
	e.segment(&r.reply)
	plain := r.end == noTime && r.delay == noTime && r.turn|r.newTokens|r.maxOutput|r.reasoning|r.index == 0 &&
		r.cached == notRecorded && !r.outcome.Known && !r.keepReply && !r.graph.stated &&
		len(r.extra)+len(r.client)+len(r.class)+len(r.tenant)+len(r.document)+len(r.model)+len(r.adapter) == 0
	e.bool(plain)
	if plain {
		return
	}
	e.time(r.end)
	e.time(r.delay)
	for _, n := range [...]int{r.turn, r.newTokens, r.maxOutput, r.reasoning, r.index, r.afterEnds, r.cached - notRecorded} {
		e.int(n)
	}
	e.bool(r.keepReply)
	e.bool(r.delayWins)
	e.bool(r.outcome.Known)
	if r.outcome.Known {
		e.int(int(r.outcome.Status))
		e.time(r.outcome.TTFT)
		e.time(r.outcome.E2E)
	}
	for _, s := range [...]string{string(r.extra), r.client, r.class, r.tenant, r.document, r.model, r.adapter} {
		e.string(s)
	}
	e.bool(r.graph.stated)
	if r.graph.stated {
		e.int(r.graph.id)
		e.int(r.graph.history)
		e.time(r.graph.notBefore)
		e.int(len(r.graph.after))
		for _, parent := range r.graph.after {
			e.int(parent)
		}
	}
}

// blocks writes the equal blocks with which a prompt begins, which are most of a Mooncake trace, and counts them.
func (e *encoder) blocks(prompt []call.Segment) (n int) {
	for ; n < len(prompt); n++ {
		if s := &prompt[n]; s.Len != prompt[0].Len || s.ID == freshID || s.Role != call.User || s.Private || s.Body != nil {
			break
		}
	}
	e.int(n)
	if n > 0 {
		e.int(int(prompt[0].Len))
	}
	buf := e.buf
	for i := range n {
		buf = binary.LittleEndian.AppendUint64(buf, prompt[i].ID)
	}
	e.buf = buf
	return n
}

func (e *encoder) segment(s *call.Segment) {
	flags := byte(s.Role)
	if s.ID != freshID {
		flags |= hasID
	}
	if s.Private {
		flags |= isPrivate
	}
	if s.Body != nil {
		flags |= hasBody
		if !e.written[s.ID] {
			flags = flags | hasNewBody
			e.written[s.ID] = true
		}
	}
	e.buf = append(e.buf, flags)
	e.int(int(s.Len))
	if flags&hasID != 0 {
		e.buf = binary.LittleEndian.AppendUint64(e.buf, s.ID)
	}
	if flags&hasNewBody != 0 {
		e.body(s.Body)
	}
}

func (e *encoder) body(b *call.Body) {
	e.string(b.Text)
	e.bool(b.Media != nil)
	if b.Media != nil {
		m := b.Media
		for _, s := range [...]string{string(m.Kind), m.Source, m.Format} {
			e.string(s)
		}
		for _, n := range [...]int{m.Width, m.Height, m.SampleRateHz, int(math.Float64bits(m.Seconds))} {
			e.int(n)
		}
	}
}

func (e *encoder) int(n int)       { e.buf = binary.AppendUvarint(e.buf, uint64(n)) }
func (e *encoder) string(s string) { e.int(len(s)); e.buf = append(e.buf, s...) }

func (e *encoder) time(t clock.Time) {
	e.bool(t != noTime)
	if t != noTime {
		e.int(int(t))
	}
}

func (e *encoder) bool(b bool) {
	e.buf = append(e.buf, 0)
	if b {
		e.buf[len(e.buf)-1] = 1
	}
}

type decoder struct {
	buf    []byte
	bodies map[uint64]*call.Body
}

// decode appends a record's requests to those of the same session.
func (d *decoder) decode(requests []row, record []byte) []row {
	if len(requests) == 0 {
		d.bodies = emptied(d.bodies)
	}
	for d.buf = record; len(d.buf) > 0; {
		requests = grow(requests)
		d.request(&requests[len(requests)-1])
	}
	return requests
}

func (d *decoder) request(r *row) {
	r.line = d.int()
	r.serial = d.int()
	r.at = d.time()
	r.form = promptForm(d.int())
	segments := d.int()
	r.prompt = slices.Grow(r.prompt, segments)[:segments]
	for i := d.blocks(r.prompt); i < segments; i++ {
		d.segment(&r.prompt[i])
	}
	d.segment(&r.reply)
	if plain := d.bool(); plain {
		return
	}
	r.end, r.delay = d.time(), d.time()
	r.turn = d.int()
	r.newTokens = d.int()
	r.maxOutput = d.int()
	r.reasoning = d.int()
	r.index = d.int()
	r.afterEnds = d.int()
	r.cached = d.int() + notRecorded
	r.keepReply, r.delayWins = d.bool(), d.bool()
	if d.bool() {
		r.outcome = Outcome{Known: true, Status: result.Status(d.int()), TTFT: d.time(), E2E: d.time()}
	}
	if extra := d.string(); extra != "" {
		r.extra = []byte(extra)
	}
	r.client = d.string()
	r.class = d.string()
	r.tenant = d.string()
	r.document = d.string()
	r.model = d.string()
	r.adapter = d.string()
	r.graph.stated = d.bool()
	if r.graph.stated {
		r.graph.id = d.int()
		r.graph.history = d.int()
		r.graph.notBefore = d.time()
		for range d.int() {
			r.graph.after = append(r.graph.after, d.int())
		}
	}
}

func (d *decoder) blocks(prompt []call.Segment) (n int) {
	n = d.int()
	if n > 0 {
		length, ids := int32(d.int()), d.take(8*n)
		for i := range n {
			s := &prompt[i]
			s.ID = binary.LittleEndian.Uint64(ids[8*i:])
			s.Len = length
			s.Role = call.User
			s.Private = false
			s.Body = nil
		}
	}
	return n
}

func (d *decoder) segment(s *call.Segment) {
	flags := d.take(1)[0]
	*s = call.Segment{Role: call.Role(flags & roleMask), Private: flags&isPrivate != 0, Len: int32(d.int())}
	if flags&hasID != 0 {
		s.ID = binary.LittleEndian.Uint64(d.take(8))
	}
	if flags&hasNewBody != 0 {
		if body := d.body(); d.bodies[s.ID] == nil {
			d.bodies[s.ID] = body
		}
	}
	if flags&hasBody != 0 {
		s.Body = d.bodies[s.ID]
	}
}

func (d *decoder) body() *call.Body {
	b := &call.Body{Text: d.string()}
	if d.bool() {
		m := &call.Media{Kind: call.MediaKind(d.string()), Source: d.string(), Format: d.string()}
		m.Width = d.int()
		m.Height = d.int()
		m.SampleRateHz = d.int()
		m.Seconds = math.Float64frombits(uint64(d.int()))
		b.Media = m
	}
	return b
}

func (d *decoder) take(n int) []byte {
	taken := d.buf[:n]
	d.buf = d.buf[n:]
	return taken
}

func (d *decoder) int() int {
	n, size := binary.Uvarint(d.buf)
	d.buf = d.buf[size:]
	return int(n)
}

func (d *decoder) bool() bool     { return d.take(1)[0] == 1 }
func (d *decoder) string() string { return string(d.take(d.int())) }

func (d *decoder) time() clock.Time {
	if !d.bool() {
		return noTime
	}
	return clock.Time(d.int())
}
