package trace

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/result"
)

// traceV2 is BLIS's format: a YAML header and a CSV of requests.
const traceV2 = "BLIS TraceV2"

var traceVersionLine = regexp.MustCompile(`(?mi)^trace_version *:`)

func isTraceV2Header(head []byte) bool { return traceVersionLine.Match(head) }

func isTraceV2(t *textfile.Table) bool {
	return t.Column("arrival_time_us") != textfile.Absent && t.Column("round_index") != textfile.Absent && t.Column("prefix_group") != textfile.Absent
}

// sibling finds a file with path's name and one of the given endings, or returns "".
func sibling(path string, endings ...string) string {
	stem := strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), ".zst")
	stem = strings.TrimSuffix(stem, filepath.Ext(stem))
	for _, ending := range endings {
		if _, err := os.Stat(stem + ending); err == nil {
			return stem + ending
		}
	}
	return ""
}

// readTraceV2Beside reads the CSV that belongs to the header that the user named.
func (l *loader) readTraceV2Beside() error {
	data := sibling(l.file, ".csv", ".csv.gz", ".csv.zst")
	if data == "" {
		return l.errorAt(0, "", "is the header of a TraceV2; name its CSV instead, and set trace.header to this file")
	}
	t, err := textfile.OpenTable(data, "arrival_time_us", "input_tokens")
	if err != nil {
		return err
	}
	defer t.Close()
	l.file = data
	return l.readTraceV2(t)
}

type traceV2Header struct {
	version, warmUp int
	accumulates     bool
}

func parseTraceV2Header(path string, text []byte) (header traceV2Header, err error) {
	document, err := schema.ParseYAML(path, text)
	if err != nil {
		return header, err
	}
	if document.Kind != schema.Mapping {
		return header, badinput.At(path, 0, "", "is not a TraceV2 header, which has keys such as trace_version")
	}
	for _, n := range document.Children {
		var count int64
		switch key := strings.ToLower(n.Key); {
		case n.Kind == schema.Null:
		case key == "trace_version":
			count, err = textfile.DecimalPoint.Int(n.Text)
			header.version = int(count)
		case key == "warm_up_requests":
			count, err = textfile.DecimalPoint.Int(n.Text)
			header.warmUp = int(count)
		case key == "session_context_growth":
			header.accumulates = strings.EqualFold(n.Text, "accumulate")
			if !header.accumulates && n.Text != "" {
				err = fmt.Errorf("%s is not known; write accumulate, or remove the line", textfile.Quote(n.Text))
			}
		}
		if err != nil {
			return header, n.Errorf(n.Key, "%v", err)
		}
	}
	return header, nil
}

func (l *loader) readTraceV2Header() (header traceV2Header, err error) {
	path := cmp.Or(l.options.Header, sibling(l.file, ".yaml", ".yml"))
	if path == "" {
		return header, nil
	}
	text, err := textfile.ReadUpTo(path, 1<<20)
	if err != nil || l.options.Header == "" && !isTraceV2Header(text) {
		return header, err
	}
	header, err = parseTraceV2Header(path, text)
	if err != nil {
		return header, err
	}
	if header.version > 3 {
		l.notices.Warnf("trace-version", "its header says trace_version %d, and the latest known is 3.", header.version)
	}
	if header.warmUp > 0 {
		l.notices.Notef("trace-warmup", "its header has warm_up_requests: %d, but they are measured unless the scenario has a warm-up too.", header.warmUp)
	}
	return header, nil
}

// A traceV2Reader finds columns by name, so their order and the optional ones do not matter.
type traceV2Reader struct {
	*loader
	table   *textfile.Table
	columns map[string]textfile.Column
	header  traceV2Header

	epoch     clock.Time // what to take from a time since 1970 to put it on the arrival clock
	prefixes  map[string]call.Segment
	request   row
	hadRounds bool
	ungrouped rowCount // rows with a prefix that they cannot share
}

func (l *loader) readTraceV2(t *textfile.Table) error {
	l.format, l.keepsTimes = traceV2, true
	header, err := l.readTraceV2Header()
	if err != nil {
		return err
	}
	for _, name := range []string{"arrival_time_us", "input_tokens", "output_tokens"} {
		t.Require(name)
	}
	r := traceV2Reader{loader: l, table: t, header: header, columns: map[string]textfile.Column{}, prefixes: map[string]call.Segment{}}
	for wanted := l.wantedRows(t); t.Next(); {
		if wanted() && r.readRow() && t.Err() == nil {
			if err := l.add(&r.request, r.text("session_id")); err != nil {
				return err
			}
		}
	}
	if r.ungrouped.rows > 0 {
		l.notices.Warnf("trace-ungrouped-prefix", "there is a prefix_length and no prefix_group in %v, as BLIS writes rounds. Those prefixes are not shared, "+
			"so TTFT may be far above that of the recorded run.", r.ungrouped)
	}
	return t.Err()
}

func (r *traceV2Reader) column(name string) textfile.Column {
	c, found := r.columns[name]
	if !found {
		c = r.table.Column(name)
		r.columns[name] = c
	}
	return c
}

func (r *traceV2Reader) text(name string) string { return r.table.Text(r.column(name)) }

func (r *traceV2Reader) tokens(name string, required bool) int {
	if !required && r.text(name) == "" {
		return 0
	}
	n := r.table.Int(r.column(name))
	if err := checkTokens(n); err != nil {
		r.table.Fail(r.column(name), "%v", err)
	}
	return n
}

// micros is noTime for an empty cell.
func (r *traceV2Reader) micros(name string) clock.Time {
	if r.text(name) == "" {
		return noTime
	}
	t, err := readSpan(r.text(name), time.Microsecond, r.table.Decimal)
	if err != nil {
		r.table.Fail(r.column(name), "%v", err)
	}
	return t
}

// readRow fills in r.request, and reports whether it is worth sending.
func (r *traceV2Reader) readRow() bool {
	q := &r.request
	q.reset(r.table.Line())
	q.client = r.text("client_id")
	q.tenant = r.text("tenant_id")
	q.class = r.text("slo_class")
	q.turn = r.tokens("round_index", false)
	r.readTimes()
	r.readPrompt()
	output := r.tokens("output_tokens", true)
	q.reply = fresh(output)
	if ratio := r.column("reason_ratio"); r.table.Has(ratio) {
		share := r.table.Float(ratio)
		if share < 0 || share > 1 {
			r.table.Fail(ratio, "%v is not between 0 and 1", share)
		}
		q.reasoning = int(math.Round(share * float64(output)))
	}
	if r.micros("deadline_us") > 0 {
		r.notices.Warnf(DeadlinesUnused, "its deadline_us column is not used; set timeout to give requests a deadline.")
	}
	if priority := r.text("vllm_priority"); priority != "" && priority != "0" {
		r.notices.Warnf(PrioritiesUnused, "its vllm_priority column is not used; "+
			"a request has the priority of its slo_class, which classes.NAME.priority sets.")
	}
	q.model = r.text("model")
	q.adapter = r.text("adapter")
	if output == 0 || call.Tokens(q.prompt) == 0 {
		r.empty.add(q.line)
		return false
	}
	return true
}

var traceV2Failures = map[string]result.Status{"timeout": result.TimedOut, "incomplete": result.Unfinished}

func (r *traceV2Reader) readTimes() {
	q := &r.request
	arrival, sent, ended := r.micros("arrival_time_us"), r.micros("send_time_us"), r.micros("last_chunk_time_us")
	if arrival == noTime {
		r.table.Fail(r.column("arrival_time_us"), "is empty")
	}
	sinceEpoch := func(t clock.Time) bool { _, is := textfile.EpochUnit(t.Seconds()); return is }
	r.dated = r.dated || sinceEpoch(arrival)
	onArrivalClock := func(t clock.Time) clock.Time {
		if !sinceEpoch(t) || r.dated { // an observed trace mixes two clocks
			return t
		}
		r.epoch = cmp.Or(r.epoch, t-arrival)
		return t - r.epoch
	}
	q.at = arrival
	if sent > 0 {
		q.at = onArrivalClock(sent)
	}
	if ended > 0 {
		q.end = max(q.at, onArrivalClock(ended))
		q.outcome = Outcome{Known: true, Status: result.OK, TTFT: result.Unknown, E2E: q.end - q.at}
		if first := r.micros("first_chunk_time_us"); first > 0 && onArrivalClock(first) >= q.at {
			q.outcome.TTFT = onArrivalClock(first) - q.at
		}
		if status := strings.ToLower(r.text("status")); status != "" && status != "ok" {
			q.outcome.Status = cmp.Or(traceV2Failures[status], result.Failed)
		}
	}
	q.delay = r.micros("think_time_us")
	q.delayWins = true
}

func (r *traceV2Reader) readPrompt() {
	q := &r.request
	input := r.tokens("input_tokens", true)
	accumulates := r.header.accumulates || r.options.Prompts == "delta"
	if accumulates {
		q.form = added
	}
	group, length := r.text("prefix_group"), r.tokens("prefix_length", false)
	if group == "" && length > 0 {
		r.ungrouped.add(r.table.Line())
	}
	if counted := r.tokens("server_input_tokens", false); counted > 0 && group == "" && !accumulates {
		input = counted
	} else if group == "" {
		input += length // a prefix that the trace does not name is still part of the prompt
	} else if !accumulates || q.turn == 0 {
		prefix, known := r.prefixes[group]
		if !known {
			prefix = call.Segment{ID: uint64(r.textKey.Name(group)), Len: int32(length), Role: call.System}
			r.prefixes[strings.Clone(group)] = prefix
		}
		if prefix.Len > 0 {
			q.prompt = append(q.prompt, prefix)
		}
	}
	if input > 0 {
		q.prompt = append(q.prompt, fresh(input))
	}
	if r.options.Prompts == "whole" { // each prompt holds the turn before it
		q.form = likelyWhole
	} else if q.turn > 0 && !accumulates && !r.hadRounds {
		r.hadRounds = true
		r.notices.Notef("trace-prompts", "a session's rounds share only their prefix group, as in BLIS; if each repeats the one before, set trace.prompts=whole.")
	}
}
