package export

import (
	"io"
	"strconv"

	"github.com/loadline/loadline/internal/call"
	"github.com/loadline/loadline/internal/clock"
	"github.com/loadline/loadline/internal/textfile"
	"github.com/loadline/loadline/internal/trace"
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

type traceV2Writer struct {
	rows     *textfile.CSVWriter
	prefixes prefixNames
	written  int
}

func newTraceV2Writer(out io.Writer) *traceV2Writer {
	w := &traceV2Writer{rows: textfile.NewCSVWriter(out), prefixes: prefixNames{}}
	_ = w.rows.Write(traceV2Columns...) // flush reports any failure
	return w
}

func (w *traceV2Writer) flush() error { return w.rows.Flush() }

func micros(t clock.Time) string { return strconv.FormatInt(t.Microseconds(), 10) }

func (w *traceV2Writer) write(r *trace.Request) error {
	s, n, output := r.Session, strconv.Itoa, int(r.Node.Reply.Len)
	group, prefixTokens := w.prefixes.of(r)
	text, media := tokensByKind(r)
	moment := func(afterSending clock.Time) string {
		if !r.Outcome.Known || afterSending == result.Unknown {
			return "0"
		}
		return micros(r.At + afterSending)
	}
	think := ""
	if thinks(r) {
		think = micros(r.Node.Think)
	}
	w.written++
	return w.rows.Write(
		n(w.written-1), s.Client, s.Tenant, s.Class, sessionName(r), n(r.Turn), group, n(prefixTokens), "true",
		n(r.Input-prefixTokens), n(output), n(text), n(media[call.Image]), n(media[call.Audio]), n(media[call.Video]),
		strconv.FormatFloat(float64(r.Node.Reasoning)/float64(output), 'g', -1, 64), "", "0",
		"0", micros(r.At), micros(r.At), moment(r.Outcome.TTFT), moment(r.Outcome.E2E), "0",
		traceV2Statuses[r.Outcome.Status], "", "", think,
	)
}

// tokensByKind gives nothing for a prompt of text alone, as BLIS does.
func tokensByKind(r *trace.Request) (text int, media map[call.MediaKind]int) {
	for _, segment := range r.Prompt {
		if segment.Body == nil || segment.Body.Media == nil {
			continue
		}
		if media == nil {
			text, media = r.Input, map[call.MediaKind]int{}
		}
		media[segment.Body.Media.Kind] += int(segment.Len)
		text -= int(segment.Len)
	}
	return text, media
}
