package trace

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/traffic/trace/spool"
	"github.com/loadline/loadline/result"
)

// This file holds what the logs of gateways, providers and agents need beyond the names of their fields.

// promptFields are the ways in which a row can give its prompt.
var promptFields = []field{
	inputField, newInputField, textField, hashesField, inputIDsField, conversationField, messagesField,
	payloadField, turnsField, callsField, imagesField, audiosField, videosField,
}

// pageItems returns the rows of a page of an API, such as {"data": [...], "meta": {...}}. ok is false for a row.
func (r *rowReader) pageItems(object gjson.Result) (list gjson.Result, ok bool) {
	if slices.ContainsFunc(promptFields, r.cells.has) {
		return list, false
	}
	list = firstOf(object, "data", "logs", "results", "rows", "items", "records", "observations", "requests", "result")
	return list, list.IsArray() && (length(list) == 0 || list.Get("0").IsObject())
}

// isUncounted reports whether a row of a log has no token counts for a good reason:
// the request failed, or the row is some other event.
func (r *rowReader) isUncounted() bool {
	cells := &r.cells
	for _, f := range promptFields {
		isBlank := isNull(cells[f].text) || f == messagesField && r.omitsMessages() || f == payloadField && !isRequestBody(cells[f].json())
		if !isBlank {
			return false
		}
	}
	output := &cells[outputField]
	hasNeither := cells[inputField].name != "" && output.name != "" && (isNull(output.text) || output.text == "0")
	return hasNeither || r.omitsMessages() || cells.has(statusField) || cells.has(kindField)
}

// omitsMessages reports whether the row is from a gateway that keeps counts and no text, and so logs {} or [] as its messages.
func (r *rowReader) omitsMessages() bool {
	return r.cells[inputField].name != "" && r.cells.has(messagesField) && length(r.cells[messagesField].json()) == 0
}

// knownLogs names the logs that are rows of lengths, by fields that only they have together. The first that matches wins.
var knownLogs = []struct {
	format string
	fields []string
}{
	{"LiteLLM spend log", []string{"request_id", "startTime", "prompt_tokens"}},
	{"Envoy access log", []string{"start_time", "response_code"}},
	{"Langfuse observations", []string{"type", "startTime"}},
	{"Langfuse observations", []string{"type", "start_time", "usage_details"}},
	{"coding agent's transcript", []string{"type", "sessionId"}},
	{"log of API replies", []string{"usage"}},
	{"log of API replies", []string{"usageMetadata"}},
}

const rowsOfLengths = "JSONL of lengths"

// logFormat names the file that a row of lengths is from.
func logFormat(row gjson.Result) string {
	for _, log := range knownLogs {
		if !slices.ContainsFunc(log.fields, func(name string) bool { return !row.Get(name).Exists() }) {
			return log.format
		}
	}
	return rowsOfLengths
}

// optionalTokens reads a count that a log may leave null.
func (r *rowReader) optionalTokens(f field) int {
	if isNull(strings.TrimSpace(r.cells[f].text)) {
		return 0
	}
	return r.tokens(f)
}

// cacheApart matches the names under which Anthropic, Bedrock and Langfuse count cached tokens apart from the input.
var cacheApart = regexp.MustCompile(`(?i)(cache_?(read|creation|write)(_?input_?token\w*)?|input_cache\w+)$`)

// readInputCount returns the length of the whole prompt, and notes how much of it was cached.
func (r *rowReader) readInputCount() int {
	input := r.tokens(inputField)
	counted := r.cells.has(cachedField) || r.cells.has(cacheWriteField) && r.naming.stated[cachedField] != ignoreColumn
	if !r.cells.has(inputField) || !counted {
		return input
	}
	cached, written := r.optionalTokens(cachedField), r.optionalTokens(cacheWriteField)
	r.request.cached = cached
	if cached+written > 0 && r.countsCacheApart(input, cached+written) {
		r.cache.separate++
		input = min(input+cached+written, MaxTokens)
	}
	if cached > input {
		r.fail(cachedField, "%d is more than the whole prompt, of %d tokens; set trace.cached_tokens=separate", cached, input)
	}
	return input
}

// countsCacheApart reports whether the row's input count leaves out the tokens that were read from the cache or written to it.
func (r *rowReader) countsCacheApart(input, cache int) bool {
	if r.options.CachedTokens != "auto" {
		return r.options.CachedTokens == "separate"
	}
	total, visible := r.optionalTokens(totalField), input+r.optionalTokens(outputField)
	switch {
	case cache > input, total == visible+cache:
		return true
	case total == visible: // Gateways that add the cached tokens up keep the provider's names for them.
		return false
	}
	name := cmp.Or(r.cells[cachedField].name, r.cells[cacheWriteField].name)
	inputName := strings.ToLower(r.cells[inputField].name)
	return cacheApart.MatchString(name) && !strings.Contains(inputName, "prompt") && !strings.HasPrefix(inputName, "gen_ai")
}

// countsReasoningApart reports whether the row's output count leaves out its reasoning tokens, as Gemini's and Langfuse's do.
func (r *rowReader) countsReasoningApart(output int) bool {
	q := &r.request
	input := r.optionalTokens(inputField)
	name := textfile.Fold(r.cells[reasoningField].name)
	return r.optionalTokens(totalField) == input+output+q.reasoning || strings.Contains(name, "thoughts") || strings.HasPrefix(name, "usagedetails")
}

// readOutcome reads how long the request took, for calibrate. A replay does not need it, so a value that cannot be read is passed over.
func (r *rowReader) readOutcome() {
	q := &r.request
	e2e := r.latency(e2eField, endField)
	if e2e == result.Unknown {
		return
	}
	q.outcome = Outcome{Known: true, TTFT: r.latency(ttftField, firstTokenField), E2E: e2e}
	if r.hasFailed() {
		q.outcome.Status = result.Failed
	}
	if r.cells.has(endField) && q.at != noTime {
		q.end = q.at + e2e
	}
}

// latency reads a duration whose name gives its unit, or else a moment after the arrival.
func (r *rowReader) latency(duration, moment field) clock.Time {
	if c := &r.cells[duration]; c.text != "" && unitInName(c.name) != 0 {
		if span, err := readSpan(strings.TrimSpace(c.text), unitInName(c.name), r.decimal); err == nil {
			return span
		}
	}
	if c := &r.cells[moment]; c.text != "" && r.request.at != noTime {
		if at, err := r.times.readLike(c); err == nil && at >= r.request.at {
			return at - r.request.at
		}
	}
	return result.Unknown
}

func (r *rowReader) hasFailed() bool {
	status := &r.cells[statusField]
	if code, err := strconv.Atoi(status.text); err == nil {
		return code >= 400
	}
	if strings.EqualFold(status.name, "error") {
		return status.text != "" && status.text != "false"
	}
	return slices.Contains([]string{"failure", "failed", "error", "errored", "timeout", "timed_out", "rejected", "canceled", "cancelled"}, strings.ToLower(status.text))
}

// calls reads LLMServingSim's session: whole prompts, each followed by the time of a tool call.
func (r *rowReader) calls(session string) {
	r.format = "LLMServingSim sessions"
	outer := r.cells
	r.countTurns(callsField)
	pause := noTime
	for i, item := range items(outer[callsField].json()) {
		if r.err != nil {
			return
		}
		r.naming.readObject(&r.cells, item)
		if i == 0 {
			r.inherit(&outer)
		}
		if r.readRequest() {
			r.request.delay, r.request.turn = pause, i
			r.addRow(session)
		}
		pause = noTime
		if c := &r.cells[toolTimeField]; c.text != "" {
			var err error
			pause, err = readSpan(c.text, cmp.Or(unitInName(c.name), time.Second), r.decimal)
			r.check(toolTimeField, err)
		}
	}
}

// A streamedReply is the latest line of a reply that an agent's transcript logs once for each of its parts.
type streamedReply struct {
	id, session string
	request     row
}

// addLogged adds the current request, unless later rows decide its session or its final counts.
func (r *rowReader) addLogged(session string) {
	switch id := r.cells[replyIDField].text; {
	case r.isBailian():
		r.err = r.chats.hold(r.encoder.encode(r.request), r.cells[chatField].text, r.cells[parentChatField].text)
	case id == "":
		r.addRow(session)
	default:
		if id == r.reply.id {
			r.request.at = r.reply.request.at
		} else {
			r.flushReply()
		}
		r.reply.id, r.reply.session = id, session
		r.reply.request, r.request = r.request, r.reply.request
	}
}

func (r *rowReader) flushReply() {
	if r.reply.id != "" && r.err == nil {
		r.err = r.add(&r.reply.request, r.reply.session)
	}
	r.reply.id = ""
}

// isBailian reports whether rows name the previous turn of their chat, as in Alibaba's Bailian traces.
func (r *rowReader) isBailian() bool {
	return r.cells[parentChatField].name != "" && r.cells.has(chatField)
}

// chatThreads joins rows that name their parent into sessions, in whatever order they come.
type chatThreads struct {
	held    spool.Spool // by the hash of their own id
	parents map[int64]int64
}

func chatKey(id string) int64 { return int64(rng.Key(0).Name(strings.TrimSuffix(id, ".0"))) }

func (c *chatThreads) hold(record []byte, id, parent string) error {
	if c.parents == nil {
		c.parents = map[int64]int64{}
	}
	if !isNull(parent) && !strings.HasPrefix(parent, "-") {
		if root := c.root(chatKey(parent)); root != chatKey(id) {
			c.parents[chatKey(id)] = root
		}
	}
	return c.held.Add(chatKey(id), record)
}

// root finds the first turn of a chat, and shortens the way to it.
func (c *chatThreads) root(key int64) int64 {
	root := key
	for parent, found := c.parents[root]; found; parent, found = c.parents[root] {
		root = parent
	}
	for key != root {
		next := c.parents[key]
		c.parents[key] = root
		key = next
	}
	return root
}

func (c *chatThreads) join(l *loader) error {
	defer c.held.Close()
	var d decoder
	var rows []row
	return each(&c.held, func(key int64, record []byte) error {
		rows = d.decode(rows[:0], record)
		return l.add(&rows[0], strconv.FormatInt(c.root(key), 36))
	})
}

// telltales match the names of fields that plainly hold something which changes a replay.
var telltales = []struct {
	field        field
	pattern      *regexp.Regexp
	what, remedy string
}{
	{timeField, regexp.MustCompile(`time|date|arriv|^created|edat$`), "the arrival time", "set trace.columns.time to it"},
	{hashesField, regexp.MustCompile(`hashes|hashid|blockid|blockhash|prefixhash`), "the hash ids of the prompt's blocks", "set trace.columns.hash_ids to it"},
	{cachedField, regexp.MustCompile(`cache.*(tok|len|read|count)|(tok|len).*cache`), "the count of cached tokens", "set trace.columns.cached to it"},
	{imagesField, regexp.MustCompile(`(image|audio|video)s?(tok|count|url)|num(image|audio|video)`), "media", "the media count only through the prompt's length"},
	{modelField, regexp.MustCompile(`model(name|id|group)?$`), "the model", "set trace.columns.model to it"},
}

// noteUnreadFields names the fields that look as if they matter, and that were not read.
func (r *rowReader) noteUnreadFields() {
	names := slices.Sorted(maps.Keys(r.naming.seen))
	for _, t := range telltales {
		if r.found[t.field] || r.naming.stated[t.field] != "" {
			continue
		}
		i := slices.IndexFunc(names, func(name string) bool {
			isDetail := strings.Contains(name, "_details.") // OpenAI lists every kind of token there, mostly as 0.
			return r.naming.seen[name].field == unknownField && !isDetail && t.pattern.MatchString(textfile.Fold(name))
		})
		if i >= 0 {
			r.notices.Notef(notice.About("trace-unread-field", fieldNames[t.field][0]),
				"no column was taken as %s; if %s holds that, %s.", t.what, textfile.Quote(names[i]), t.remedy)
		}
	}
}
