package trace

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/traffic/workload"
)

// A rowReader reads the formats in which a row of named values is a request:
// Mooncake, Azure, Veeksha's and AIPerf's files, and any table of lengths.
// It keeps its first error, and reads zeros after it.
type rowReader struct {
	*loader
	naming  *naming
	decimal textfile.Decimal
	times   timeColumn
	isTable bool

	line    int
	cells   record
	request row
	err     error

	unmet                                            []field          // that trace.columns names, and no row has had yet
	found                                            [fieldCount]bool // some row has the field
	hadDelay                                         bool
	prompts                                          map[string][]call.Segment // by request, in files whose rows refer to each other's
	ids                                              []uint64
	surplus, unanswered, excerpts, unsized, redacted rowCount

	chats chatThreads
	reply streamedReply
}

func newRowReader(l *loader) *rowReader {
	r := &rowReader{loader: l, naming: newNaming(&l.options.Columns), decimal: textfile.DecimalPoint}
	r.times = timeColumn{loader: l, decimal: r.decimal}
	for f, name := range r.naming.stated {
		if name != "" && name != ignoreColumn {
			r.unmet = append(r.unmet, field(f))
		}
	}
	return r
}

func (r *rowReader) fail(f field, format string, args ...any) {
	if r.err == nil {
		r.err = r.errorAt(r.line, cmp.Or(r.cells[f].name, fieldNames[f][0]), format, args...)
	}
}

func (r *rowReader) check(f field, err error) {
	if err != nil {
		r.fail(f, "%v", err)
	}
}

func (r *rowReader) int(f field) int {
	n, err := r.decimal.Int(strings.TrimSpace(r.cells[f].text))
	r.check(f, err)
	return int(n)
}

// tokens reads a count of tokens, which is 0 if the row has none.
func (r *rowReader) tokens(f field) int {
	if !r.cells.has(f) {
		return 0
	}
	n := r.int(f)
	if err := checkTokens(n); err != nil {
		r.check(f, err)
		return 0
	}
	return n
}

func checkTokens(n int) error {
	switch {
	case n < 0:
		return fmt.Errorf("%d is negative", n)
	case n > MaxTokens:
		return fmt.Errorf("%d is over the limit of %d tokens", n, MaxTokens)
	}
	return nil
}

// isMooncake reports whether the row names its length as Mooncake, AIPerf and
// Veeksha do, or is one of AIPerf's rows of text.
func (r *rowReader) isMooncake() bool {
	if input := &r.cells[inputField]; input.name != "" {
		return input.rank == 0 && !r.isBailian() && r.naming.stated[inputField] == ""
	}
	return !r.isTable
}

// readRow reads the current cells, which may hold several requests.
func (r *rowReader) readRow() error {
	for f := range r.cells {
		r.found[f] = r.found[f] || r.cells[f].name != ""
	}
	r.unmet = slices.DeleteFunc(r.unmet, func(f field) bool { return r.cells[f].name != "" })
	session := r.session()
	switch cells := &r.cells; {
	case cells.has(turnsField) && cells[turnsField].json().IsArray():
		r.turns(cmp.Or(session, r.ownSession()))
	case cells.has(callsField) && cells[callsField].json().IsArray():
		r.calls(cmp.Or(session, r.ownSession()))
	case r.isUncounted():
		r.uncounted.add(r.line)
	case cells.has(conversationField) && cells[conversationField].json().IsArray():
		r.conversation(conversationField)
	case cells.has(messagesField) && r.endsWithReply():
		r.conversation(messagesField)
	default:
		if r.readRequest() {
			r.addLogged(session)
		}
	}
	return r.err
}

// nullWords are how databases and data frames export a missing value.
var nullWords = []string{"null", "none", "nan", "na", "n/a", "<na>", "#n/a", `\n`, "-"}

// session is equal for 7, "7" and 7.0, and empty for a row that is in none.
func (r *rowReader) session() string {
	id := strings.TrimSpace(r.cells[sessionField].text)
	if isNull(id) {
		return ""
	}
	if agent := r.cells[agentField].text; agent != "" && r.cells.has(replyIDField) { // A sub-agent's transcript has its parent's session id.
		return id + "/" + agent
	}
	return strings.TrimSuffix(id, ".0")
}

func isNull(text string) bool {
	return text == "" || len(text) <= 4 && slices.Contains(nullWords, strings.ToLower(text))
}

// ownSession names a session that lies wholly in the current row.
func (r *rowReader) ownSession() string { return "\x00" + strconv.Itoa(r.rows) }

func (r *rowReader) addRow(session string) {
	if r.err == nil {
		r.err = r.add(&r.request, session)
	}
}

// turns reads AIPerf's multi_turn row, whose items are rows themselves.
func (r *rowReader) turns(session string) {
	r.format = "AIPerf multi-turn"
	outer := r.cells
	turns := outer[turnsField].json()
	count := r.countTurns(turnsField)
	var system []call.Segment
	for i, turn := range items(turns) {
		if r.err != nil {
			return
		}
		if turn.Type == gjson.String {
			r.cells = record{textField: cellOf(outer[turnsField].name, turn, 0)}
		} else {
			r.naming.readObject(&r.cells, turn)
		}
		if i == 0 {
			r.inherit(&outer)
		}
		if i == 0 && count > 1 && r.role() == call.System {
			system = r.literal.prompt(nil, r.parts(), 0)
		} else if r.readRequest() {
			r.request.prompt = slices.Insert(r.request.prompt, 0, system...)
			system = nil
			r.request.form = added
			r.addRow(session)
		}
	}
}

// countTurns checks the length of a list of turns.
func (r *rowReader) countTurns(f field) int {
	count := length(r.cells[f].json())
	switch {
	case count == 0:
		r.fail(f, "is empty; a session needs at least one turn")
	case count > MaxSessionRequests:
		r.fail(f, "has more than the limit of %d requests", MaxSessionRequests)
	}
	return count
}

// inherit gives a session's first turn the time and labels of the row that holds it.
func (r *rowReader) inherit(outer *record) {
	for _, f := range [...]field{timeField, clientField, classField, tenantField, modelField, adapterField} {
		if !r.cells.has(f) {
			r.cells[f] = outer[f]
		}
	}
}

// readRequest fills in r.request, and reports whether it is worth sending.
func (r *rowReader) readRequest() bool {
	q, cells := &r.request, &r.cells
	q.reset(r.line)
	r.readTimes()
	r.readLabels()
	r.readPrompt()
	r.readReply()
	r.readOutcome()
	if cells.has(graphField) {
		r.readGraph()
	}
	if cells.has(extraField) && cells[extraField].json().IsObject() {
		q.extra = joinObjects(q.extra, cells[extraField].text)
	}
	if r.err == nil && (call.Tokens(q.prompt)+q.newTokens == 0 || q.reply.Len == 0 && cells.has(outputField)) {
		r.empty.add(r.line)
		return false
	}
	return r.err == nil
}

func (r *rowReader) readTimes() {
	q, cells := &r.request, &r.cells
	usual := time.Second
	if r.isMooncake() {
		usual = time.Millisecond
	}
	var err error
	if cells.has(timeField) {
		q.at, err = r.times.read(&cells[timeField], usual)
		r.check(timeField, err)
	}
	if delay := &cells[delayField]; delay.text != "" {
		unit := unitInName(delay.name)
		if unit == 0 {
			unit = cmp.Or(time.Duration(r.options.TimeUnit), usual)
			if r.options.TimeUnit == 0 && !r.hadDelay {
				r.hadDelay = true
				r.notices.Notef("trace-delay-unit", "%s was read as %s; for another unit, set trace.time_unit.", delay.name, unitNames[unit])
			}
		}
		q.delay, err = readSpan(strings.TrimSpace(delay.text), unit, r.decimal)
		q.delayWins = !r.isMooncake()
		r.check(delayField, err)
	}
	if cells.has(turnField) {
		q.turn = r.int(turnField)
	}
}

func (r *rowReader) readLabels() {
	q, cells := &r.request, &r.cells
	label := func(f field) string { return strings.TrimSpace(cells[f].text) }
	q.model = label(modelField)
	q.adapter = label(adapterField)
	q.client = label(clientField)
	q.class = label(classField)
	q.tenant = label(tenantField)
	q.document = strings.Clone(label(documentField))
}

func (r *rowReader) readReply() {
	q, cells := &r.request, &r.cells
	stated := r.tokens(outputField)
	q.maxOutput, q.reasoning = cmp.Or(r.tokens(maxOutputField), q.maxOutput), r.tokens(reasoningField)
	if q.reasoning > 0 && r.countsReasoningApart(stated) {
		stated = min(stated+q.reasoning, MaxTokens)
	}
	switch {
	case cells.has(replyField) && cells[replyField].isText && cells.has(textField):
		q.reply = r.literal.reply(cells[replyField].text, stated)
	case stated == 0 && cells.has(outputIDsField):
		q.reply = fresh(len(r.readIDs(outputIDsField)))
	case r.isTable && cells[outputField].name != "" && !cells.has(outputField) && q.maxOutput == 0:
		r.fail(outputField, "is empty; write the number of tokens in the reply")
	default:
		q.reply = fresh(cmp.Or(stated, q.maxOutput))
	}
	if q.maxOutput <= int(q.reply.Len) {
		q.maxOutput = 0
	}
}

// readGraph reads Veeksha's session_context.
func (r *rowReader) readGraph() {
	context := r.cells[graphField].json()
	whole := func(what string, value gjson.Result) int {
		n, err := r.decimal.Int(value.String())
		if err != nil || n < 0 || n > math.MaxInt32 {
			r.fail(graphField, "%s must be a whole number from 0, not %s", what, cmp.Or(value.Raw, "missing"))
		}
		return int(n)
	}
	g, seen := &r.request.graph, map[int]bool{}
	g.stated = true
	g.id = whole("node_id", context.Get("node_id"))
	g.history = workload.NoHistory
	for _, value := range items(context.Get("parent_nodes")) {
		parent := whole("each of parent_nodes", value)
		if len(g.after) == MaxSessionRequests {
			r.fail(graphField, "parent_nodes has more than the limit of %d nodes", MaxSessionRequests)
			return
		}
		if seen[parent] {
			r.fail(graphField, "parent_nodes has %d twice", parent)
			return
		}
		g.after = append(g.after, parent)
		seen[parent] = true
	}
	if history := context.Get("history_parent"); history.Type != gjson.Null {
		g.history = whole("history_parent", history)
		if !slices.Contains(g.after, g.history) {
			g.after = append(g.after, g.history) // an earlier ancestor, whose reply must have come too
		}
	}
	if wait := context.Get("wait_after_ready"); wait.Type != gjson.Null {
		var err error
		r.request.delay, err = readSpan(wait.String(), time.Second, textfile.DecimalPoint)
		if err != nil {
			r.fail(graphField, "wait_after_ready: %v", err)
		}
	}
}

// finish checks the stated columns against what the file held.
func (r *rowReader) finish() error {
	r.flushReply()
	if err := cmp.Or(r.err, r.chats.join(r.loader)); err != nil {
		return err
	}
	r.noteUnreadFields()
	if r.redacted.rows > 0 {
		r.notices.Notef("trace-redacted", "the prompt is a placeholder in %v, so only the token counts are used.", r.redacted)
	}
	if len(r.unmet) > 0 && r.rows+r.empty.rows > 0 {
		return r.errorAt(0, "", "no row has %s, which trace.columns names", textfile.Quote(r.naming.stated[r.unmet[0]]))
	}
	if r.unanswered.rows > 0 {
		r.notices.Notef("trace-unanswered", "left out %v in which no message is answered.", r.unanswered)
	}
	if r.excerpts.rows > 0 {
		r.notices.Notef("trace-excerpts", "the text is far shorter than the stated length in %v, so made-up text follows it.", r.excerpts)
	}
	if r.unsized.rows > 0 {
		r.notices.Warnf("trace-unsized-prefix", "a prefix is named without its length in %v, so nothing is shared; add prefix_tokens.", r.unsized)
	}
	if r.surplus.rows > 0 {
		r.notices.Warnf("trace-surplus-ids", "ignored the hash_ids beyond the prompt's end in %v; is trace.block_tokens right?", r.surplus)
	}
	return nil
}
