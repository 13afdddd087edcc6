// Package export writes a trace in the formats that other tools read.
package export

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/traffic/trace"
	"github.com/loadline/loadline/internal/traffic/workload"
)

// A Format is a way to write requests.
type Format string

// The formats.
const (
	Mooncake Format = "mooncake"
	CSV      Format = "csv"
	TraceV2  Format = "tracev2" // its CSV; TraceV2Header is the other file
	Sessions Format = "sessions"
)

// Formats lists them all.
var Formats = []string{string(Mooncake), string(CSV), string(TraceV2), string(Sessions)}

// A Report says what was written, and what the format had no room for.
type Report struct {
	Requests int      `json:"requests"`
	Losses   []string `json:"losses"` // each a sentence
}

// A rowWriter writes a request a row.
type rowWriter interface {
	write(*trace.Request) error
	flush() error
}

// Write converts a trace. blockTokens is the size of a block of Mooncake's hash_ids.
func Write(ctx context.Context, out io.Writer, reader *trace.Reader, format Format, blockTokens int) (*Report, error) {
	var rows rowWriter
	switch format {
	case Sessions:
		return writeSessions(ctx, out, reader)
	case Mooncake:
		rows = newMooncakeWriter(out, reader.Timed(), blockTokens)
	case CSV:
		rows = newCSVWriter(out, reader.Timed(), reader.HasAdapters())
	case TraceV2:
		rows = NewTraceV2Writer(out, reader.HasAdapters())
	}
	var found features
	err := trace.Timeline(ctx, reader, reader.Timed(), func(r *trace.Request) error {
		found.observe(r)
		return rows.write(r)
	})
	if err != nil {
		return nil, err
	}
	return &Report{found.requests, found.losses(format, reader.Timed())}, rows.flush()
}

func writeSessions(ctx context.Context, out io.Writer, reader *trace.Reader) (*Report, error) {
	buffered := bufio.NewWriter(out)
	recorder, report := trace.NewRecorder(buffered), &Report{Losses: []string{}}
	recorder.Untimed = !reader.Timed()
	err := trace.Timeline(ctx, reader, false, func(r *trace.Request) error {
		report.Requests++
		if r.Turn > 0 {
			return nil
		}
		return recorder.Add(r.Session)
	})
	if err != nil {
		return nil, err
	}
	return report, buffered.Flush()
}

// features are what a trace has that some format cannot hold.
type features struct {
	requests                                                          int
	literal, waits, graph, nested, hasHistory, caps, adapters, models bool
}

func (f *features) observe(r *trace.Request) {
	f.requests++
	f.models = f.models || r.Node.Model != ""
	f.adapters = f.adapters || r.Node.Adapter != ""
	f.waits = f.waits || len(r.Node.After) > 0
	f.graph = f.graph || len(r.Node.After) > 0 && !followsLast(r)
	f.hasHistory = f.hasHistory || r.Node.History != workload.NoHistory
	f.literal = f.literal || len(r.Node.Extra) > 0
	f.caps = f.caps || r.Node.MaxOutput > int(r.Node.Reply.Len)
	for i := range r.Node.New {
		segment := &r.Node.New[i]
		f.literal = f.literal || segment.Body != nil
		f.nested = f.nested || i > 0 && !segment.Private && len(r.Session.Nodes) == 1
	}
}

func (f *features) losses(format Format, timed bool) []string {
	losses := []string{}
	lose := func(happens bool, sentence string) {
		if happens {
			losses = append(losses, sentence)
		}
	}
	lose(f.literal, "Literal text, media and extra request fields are written as lengths only.")
	lose(f.caps, "The max_tokens that requests declare is not written; --to sessions keeps it.")
	lose(f.models && (format == Mooncake || format == CSV), "The models that requests name are not written; a TraceV2 keeps them.")
	lose(f.adapters && format == Mooncake, "The LoRA adapters that requests name are not written; every other format keeps them.")
	lose(f.waits && timed, fmt.Sprintf("A request that waits for a reply got the time it would have if replies came at %v a token.", trace.NominalTPOT))
	lose(f.waits && format == Mooncake, "Sessions are written as separate requests, which no longer wait for each other.")
	lose(f.graph && format != Mooncake, "Sessions that branch are written as one turn after another.")
	lose(f.nested && format != Mooncake, "Only the first shared part of each prompt is kept, so hit rates will be lower; Mooncake's format keeps them all.")
	lose(f.hasHistory && format == TraceV2, "TraceV2 cannot say that a turn repeats the one before, so hit rates will be lower.")
	lose(!timed && format == TraceV2, "The trace has no times, so every session arrives at 0.")
	return losses
}

// followsLast reports whether a request waits for the one before it and no other.
func followsLast(r *trace.Request) bool {
	return len(r.Node.After) == 1 && r.Node.After[0] == r.Index-1 && r.Turn == r.Index
}

// thinks reports whether a think time says all about when a request is sent.
func thinks(r *trace.Request) bool { return followsLast(r) && r.Node.NotBefore == 0 }

// sessionName is empty for a lone request.
func sessionName(r *trace.Request) string {
	if len(r.Session.Nodes) == 1 {
		return ""
	}
	return "s" + strconv.Itoa(r.Serial)
}

// prefixNames numbers prefixes as they appear. Beyond maxNamed it uses their hashes, which need no memory.
type prefixNames map[trace.PrefixHash]string

const maxNamed = 100_000

// of gives the one prefix that a flat format can name: the prompt's first segment, if others may hold it too.
func (p prefixNames) of(r *trace.Request) (name string, tokens int) {
	first := &r.Prompt[0]
	if first.Private || len(r.Session.Nodes) > 1 && first.Role != call.System && len(r.Session.Nodes[0].New) == 1 {
		return "", 0
	}
	hash := trace.PrefixHash(0).Enter(first).After(int(first.Len))
	name = p[hash]
	switch {
	case name != "":
	case len(p) < maxNamed:
		name = "p" + strconv.Itoa(len(p))
		p[hash] = name
	default:
		name = "h" + strconv.FormatUint(uint64(hash), 36)
	}
	return name, int(first.Len)
}

// appendDecimal writes a time in a unit, exactly and with no trailing zeros.
func appendDecimal(buf []byte, t, unit clock.Time) []byte {
	buf = strconv.AppendInt(buf, int64(t/unit), 10)
	t %= unit
	if t > 0 {
		buf = append(buf, '.')
	}
	for ; t > 0; t %= unit {
		unit /= 10
		buf = append(buf, '0'+byte(t/unit))
	}
	return buf
}
