// Package trace reads every trace format as a source of sessions, and records
// a run's sessions so that its results folder is a trace too.
//
// A format's reader turns rows into requests. The loader joins these into
// sessions and sorts them through a spool, so memory stays bounded whatever the
// file's size and order. A Reader then plays the spool.
package trace

import (
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// A Reader is a workload.Source that replays a trace.
type Reader struct {
	loaded    *loader
	order     *replayOrder
	assembler assembler
	decoder   decoder
	requests  []row

	labelsByModel bool // each session is counted under its model, as its client

	index     int
	pass      int
	zero      clock.Time // on the trace's clock, what falls at the start of this pass
	passStart clock.Time // before scaling by the speed
}

// OpenClient opens the trace of one of a scenario's clients.
func OpenClient(s *scenario.Scenario, client string) (*Reader, error) {
	key := rng.Root(s.Seed).Name("clients").Name(client).Name("trace")
	c := s.Clients[client]
	r, err := Open(c.Replay(), key, TokenizerPath(s))
	if err != nil {
		return nil, err
	}
	if err := r.useAdapters(s.Adapters); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	r.assembler.declaredCap = c.MaxOutput
	if len(s.Models()) > 1 && c.Model == "" && c.Adapter == "" {
		r.assembler.keepsModels = true
		if err := r.checkModels(s); err != nil {
			return nil, errors.Join(err, r.Close())
		}
		return r, nil
	}
	// A client with a name or objectives of its own keeps its label.
	r.labelsByModel = client == "default" && len(c.SLO) == 0 && r.loaded.labels[0] == nil && r.mixesModels() && !r.HasUsers()
	return r, nil
}

// Open reads and checks a whole trace. key seeds the synthetic text of its prompts.
// tokenizerPath, which may be empty, is read only if the trace holds literal text.
func Open(options *scenario.Trace, key rng.Key, tokenizerPath string) (*Reader, error) {
	l := newLoader(options, key)
	l.literal.tokenizerPath = tokenizerPath
	r := &Reader{loaded: l}
	err := l.load()
	if err == nil {
		r.order, err = newReplayOrder(l)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	l.documents = nil
	l.literal.release()
	r.assembler = assembler{options: options, file: l.file, deltas: l.evidence.deltas(options.Prompts)}
	r.assembler.repeats = options.Wrap && options.WrapText == "same" || options.Order == "random" || options.Namespace != ""
	r.assembler.keepsModels = l.format == recordedRun
	if l.cache.usable() {
		r.assembler.recorded = new(recordedReuse)
	}
	if options.Think != nil {
		r.assembler.think = workload.Delays(options.Think)
	}
	r.zero = r.order.first
	if options.Align == "window" || options.Align == "auto" && l.keepsTimes {
		r.zero = l.origin() + clock.Time(options.From)
	}
	return r, nil
}

// Close frees the memory and the temporary file that hold the trace.
func (r *Reader) Close() error {
	err := errors.Join(r.loaded.turns.Close(), r.loaded.sessions.Close())
	if r.order != nil {
		err = errors.Join(err, r.order.close())
	}
	return err
}

// Format names what the file was recognised as.
func (r *Reader) Format() string { return r.loaded.format }

// Timed reports whether sessions have start times of their own.
func (r *Reader) Timed() bool { return r.loaded.timed() }

// HasUsers reports whether each session is all the work of one user, so that the load is a number of users.
func (r *Reader) HasUsers() bool { return r.loaded.format == agentSessions }

// EmptyReplies counts the recorded replies that had no tokens, and that are replayed with one.
func (r *Reader) EmptyReplies() int { return r.loaded.emptyReplies }

// Models counts the rows of each model, if the trace names several.
func (r *Reader) Models() map[string]int {
	if !r.mixesModels() {
		return nil
	}
	return r.loaded.models
}

func (r *Reader) mixesModels() bool {
	return r.loaded.options.Model == "" && len(r.loaded.models) > 1 && len(r.loaded.models) <= MaxLabels
}

// Len is the number of sessions in one pass.
func (r *Reader) Len() int { return r.order.count }

// Line is where the file has a node of the session that Next last gave.
func (r *Reader) Line(node int) int { return r.requests[node].line }

// FillOutputs supplies the length of each reply that the trace does not give,
// in place of DefaultOutput. It reports whether there are any.
func (r *Reader) FillOutputs(draw func(rng.Key) int) bool {
	r.assembler.output = draw
	return r.loaded.noOutput.rows > 0
}

// Notices say how the file was read, and what may make the replay differ from what the user expects.
// Each begins with the file's name.
func (r *Reader) Notices() notice.List {
	all := slices.Clone(r.loaded.notices)
	if r.loaded.noOutput.rows > 0 && r.assembler.output == nil {
		all.Warnf("trace-no-output", "no output length is given in %v, so %d tokens are asked for; set output to choose.", r.loaded.noOutput, DefaultOutput)
	}
	r.noteModels(&all)
	r.noteDroppedAdapters(&all)
	return r.withFileName(all)
}

// TimingNotices are the notices that matter only if the sessions are sent at the trace's own times.
func (r *Reader) TimingNotices() (all notice.List) {
	const minTies = 10
	p, l := r.order, r.loaded
	// A recorded run's ties are real, and a trace that is one burst has no gaps to spread them over.
	if r.Timed() && !l.options.Spread && l.format != recordedRun && p.last > p.first && p.ties >= minTies && 10*p.ties >= p.count {
		all.Warnf(Ties, "%.0f%% of its sessions have the same timestamp as the one before, so they are sent in bursts of %.1f on average, at any speed. "+
			"Such bursts can decide the TTFT, the capacity and the best router. If the log's clock was only coarse, set trace.spread=true.",
			100*float64(p.ties)/float64(p.count-1), float64(p.count)/float64(p.count-p.ties))
	}
	return r.withFileName(all)
}

func (r *Reader) withFileName(all notice.List) notice.List {
	for i := range all {
		all[i].Text = filepath.Base(r.loaded.options.File) + ": " + all[i].Text
	}
	return all
}

// Next implements workload.Source.
func (r *Reader) Next(s *workload.Session) error {
	start, record, err := r.order.next()
	if errors.Is(err, io.EOF) && r.loaded.options.Wrap {
		err = r.wrap()
		if err == nil {
			start, record, err = r.order.next()
		}
	}
	if err != nil {
		return err
	}
	r.requests = r.decoder.decode(r.requests[:0], record)
	r.label(s, &r.requests[0])
	s.Start = 0
	if r.Timed() {
		s.Start = min(clock.Never, clock.Time(r.loaded.options.Offset)+scale(r.passStart+start-r.zero, 1/r.loaded.options.Speed))
	}
	r.assembler.key = r.loaded.key.Index(uint64(r.index))
	if r.assembler.repeats {
		r.repeatText()
	}
	if r.pass > 0 && r.loaded.options.WrapText == "fresh" {
		r.renewText()
	}
	r.index++
	return r.assembler.assemble(s, r.requests)
}

func (r *Reader) label(s *workload.Session, first *row) {
	s.Index, s.AfterEnds = r.index, 0
	if o := r.loaded.options; first.index > 0 && !o.Wrap && o.Order == "file" {
		s.Index, s.AfterEnds = first.index-1, first.afterEnds
	}
	labels := [...]string{first.client, first.class, first.tenant}
	for i := range labels {
		if len(r.loaded.labels[i]) > MaxLabels {
			labels[i] = ""
		}
	}
	if r.labelsByModel {
		labels[0] = first.model
	}
	s.Client = labels[0]
	s.Class = labels[1]
	s.Tenant = labels[2]
}

// wrap begins the next pass, one mean gap after the last session.
func (r *Reader) wrap() error {
	p := r.order
	if r.Timed() {
		if p.last == p.first {
			return badinput.Field(&r.loaded.options.Wrap, "every session of %s starts at one instant, so there is no pace to repeat; "+
				"set trace.ignore_times and give a rate or a concurrency", r.loaded.file)
		}
		gap := (p.last - p.first) / clock.Time(p.count-1)
		r.passStart = min(clock.Never/2, r.passStart+max(p.last+gap, p.spreadEnd)-r.zero)
		r.zero = p.first
	}
	r.pass++
	return p.rewind(r.pass)
}

func (r *Reader) eachSegment(change func(*call.Segment)) {
	for i := range r.requests {
		request := &r.requests[i]
		for j := range request.prompt {
			change(&request.prompt[j])
		}
		change(&request.reply)
	}
}

// renewText renames a later pass's text, except for system prompts and the file's first block, which mostly is one.
func (r *Reader) renewText() {
	r.assembler.key = r.assembler.key.Index(uint64(r.pass))
	r.eachSegment(func(segment *call.Segment) {
		literal := segment.Body != nil || segment.Role == call.Assistant && r.loaded.literal.used
		if segment.ID != freshID && segment.ID != r.loaded.commonID && !r.loaded.systemIDs[segment.ID] && !literal {
			segment.ID = uint64(rng.Key(segment.ID).Index(uint64(r.pass)))
		}
	})
}

// repeatText names a row's own text after the row, so that it is the same each time that the row is played.
func (r *Reader) repeatText() {
	r.assembler.key = r.loaded.textKey.Name("rows").Index(uint64(r.requests[0].serial))
	r.eachSegment(func(segment *call.Segment) { segment.Private = false })
}
