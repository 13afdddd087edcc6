package export

import (
	"io"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/traffic/trace"
	"github.com/loadline/loadline/result"
)

// TraceV2Header is the YAML file that goes with a TraceV2's CSV.
const TraceV2Header = "trace_version: 3\ntime_unit: microseconds\nmode: generated\nwarm_up_requests: 0\n"

// BLIS reads these by position.
var traceV2Columns = []string{
	"request_id", "client_id", "tenant_id", "slo_class", "session_id", "round_index", "prefix_group", "prefix_length", "streaming",
	"input_tokens", "output_tokens", "text_tokens", "image_tokens", "audio_tokens", "video_tokens", "reason_ratio", "model", "deadline_us",
	"server_input_tokens", "arrival_time_us", "send_time_us", "first_chunk_time_us", "last_chunk_time_us", "num_chunks",
	"status", "error_message", "finish_reason", "think_time_us",
}

var traceV2Statuses = map[result.Status]string{
	result.OK: "ok", result.TimedOut: "timeout", result.Failed: "error", result.Canceled: "error",
	result.Rejected: "incomplete", result.Skipped: "incomplete", result.Unfinished: "incomplete",
}

// A TraceV2Row is one request. A moment that never came is 0.
type TraceV2Row struct {
	result.Labels
	ID, Round int
	Session   string // empty for a lone request
	Adapter   string

	Group                 string // names the prefix
	Input, Prefix         int    // the prefix is part of the input
	Media                 map[call.MediaKind]int
	Output, Reasoning     int
	ServerInput, Chunks   int
	Whole                 bool // the reply was not streamed
	Arrival, Sent         clock.Time
	First, Last, Deadline clock.Time
	Think                 *clock.Time

	Status        result.Status
	Error, Finish string
}

// SetPrompt counts a prompt's tokens, and those of each kind of media in it.
func (r *TraceV2Row) SetPrompt(prompt []call.Segment) {
	r.Input = call.Tokens(prompt)
	r.Media = nil
	for _, segment := range prompt {
		if segment.Body == nil || segment.Body.Media == nil {
			continue
		}
		if r.Media == nil {
			r.Media = map[call.MediaKind]int{}
		}
		r.Media[segment.Body.Media.Kind] += int(segment.Len)
	}
}

// A TraceV2Writer writes the CSV of a TraceV2.
type TraceV2Writer struct {
	rows     *textfile.CSVWriter
	prefixes prefixNames
	written  int
	adapters bool
}

// NewTraceV2Writer writes the heading. As in BLIS, only a trace that has adapters has a column for them.
func NewTraceV2Writer(out io.Writer, adapters bool) *TraceV2Writer {
	w := &TraceV2Writer{rows: textfile.NewCSVWriter(out), prefixes: prefixNames{}, adapters: adapters}
	_ = w.writeCells("adapter", traceV2Columns...) // Flush reports any failure
	return w
}

func (w *TraceV2Writer) writeCells(adapter string, cells ...string) error {
	if w.adapters {
		cells = slices.Insert(slices.Clone(cells), len(cells)-1, adapter)
	}
	return w.rows.Write(cells...)
}

// Flush ends the file.
func (w *TraceV2Writer) Flush() error { return w.rows.Flush() }

func (w *TraceV2Writer) flush() error { return w.Flush() }

func micros(t clock.Time) string { return strconv.FormatInt(t.Microseconds(), 10) }

// Write adds a row.
func (w *TraceV2Writer) Write(r *TraceV2Row) error {
	n, text, think := strconv.Itoa, 0, ""
	if r.Media != nil { // as in BLIS, a prompt of text alone is not broken down
		text = r.Input - r.Media[call.Image] - r.Media[call.Audio] - r.Media[call.Video]
	}
	if r.Think != nil {
		think = micros(*r.Think)
	}
	w.written++
	return w.writeCells(r.Adapter,
		n(r.ID), r.Client, r.Tenant, r.Class, r.Session, n(r.Round), r.Group, n(r.Prefix), strconv.FormatBool(!r.Whole),
		n(r.Input-r.Prefix), n(r.Output), n(text), n(r.Media[call.Image]), n(r.Media[call.Audio]), n(r.Media[call.Video]),
		strconv.FormatFloat(min(1, float64(r.Reasoning)/float64(max(r.Output, 1))), 'g', -1, 64), r.Model, micros(r.Deadline),
		n(r.ServerInput), micros(r.Arrival), micros(r.Sent), micros(r.First), micros(r.Last), n(r.Chunks),
		traceV2Statuses[r.Status], r.Error, r.Finish, think,
	)
}

func (w *TraceV2Writer) write(r *trace.Request) error {
	moment := func(afterSending clock.Time) clock.Time {
		if !r.Outcome.Known || afterSending == result.Unknown {
			return 0
		}
		return r.At + afterSending
	}
	row := TraceV2Row{
		Labels: result.Labels{Client: r.Session.Client, Class: r.Session.Class, Tenant: r.Session.Tenant, Model: r.Node.Model},
		ID:     w.written, Round: r.Turn, Session: sessionName(r), Output: int(r.Node.Reply.Len), Reasoning: r.Node.Reasoning,
		Arrival: r.At, Sent: r.At, First: moment(r.Outcome.TTFT), Last: moment(r.Outcome.E2E), Status: r.Outcome.Status, Adapter: r.Node.Adapter,
	}
	row.SetPrompt(r.Prompt)
	row.Group, row.Prefix = w.prefixes.of(r)
	if thinks(r) {
		row.Think = &r.Node.Think
	}
	return w.Write(&row)
}
