package export

import (
	"io"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/traffic/trace"
)

var csvColumns = []string{
	"arrival_s", "input_tokens", "output_tokens", "reasoning_tokens", "prefix_id", "prefix_tokens",
	"session_id", "turn", "think_s", "client", "class", "tenant", "adapter",
}

type csvWriter struct {
	rows     *textfile.CSVWriter
	prefixes prefixNames
	from, to int // the range of columns written
}

func newCSVWriter(out io.Writer, timed, adapters bool) *csvWriter {
	w := &csvWriter{rows: textfile.NewCSVWriter(out), prefixes: prefixNames{}, to: len(csvColumns)}
	if !adapters {
		w.to--
	}
	if !timed {
		w.from = 1
	}
	_ = w.rows.Write(csvColumns[w.from:w.to]...) // flush reports any failure
	return w
}

func (w *csvWriter) flush() error { return w.rows.Flush() }

func (w *csvWriter) write(r *trace.Request) error {
	seconds := func(t clock.Time) string { return string(appendDecimal(nil, t, time.Second)) }
	think := ""
	if thinks(r) {
		think = seconds(r.Node.Think)
	}
	prefix, prefixTokens := w.prefixes.of(r)
	row := []string{
		seconds(r.At), strconv.Itoa(r.Input), strconv.Itoa(int(r.Node.Reply.Len)), strconv.Itoa(r.Node.Reasoning), prefix, strconv.Itoa(prefixTokens),
		sessionName(r), strconv.Itoa(r.Turn), think, r.Session.Client, r.Session.Class, r.Session.Tenant, r.Node.Adapter,
	}
	return w.rows.Write(row[w.from:w.to]...)
}
