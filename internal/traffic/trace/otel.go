package trace

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/textfile"
)

func isOTel(first gjson.Result) bool {
	return firstOf(first, "resourceSpans", "resource_spans", "batches", "spans").IsArray() || isPretokenized(first) ||
		firstOf(first, "span_id", "spanId", "context").Exists() && first.Get("attributes").Exists()
}

func isPretokenized(session gjson.Result) bool {
	return session.Get("turns.0.hash_ids").Exists() && (session.Get("trace_id").Exists() || session.Get("turns.0.start_time").Exists())
}

// A spanReader reads OpenTelemetry gen_ai spans: OTLP JSON, bare spans, and
// Opal's sessions, raw or pre-tokenized. Like rowReader, it keeps its first error.
type spanReader struct {
	*loader
	line    int
	dates   textfile.Dates
	request row
	ids     []uint64
	tree    spanTree
	noReply int // calls that give neither a reply nor its length
	objects int
	others  int // spans that are not calls to a model
	err     error
}

func newSpanReader(l *loader) *spanReader {
	l.format, l.dated = "OpenTelemetry spans", true
	return &spanReader{loader: l}
}

func (r *spanReader) check(key string, err error) {
	if err != nil && r.err == nil {
		r.err = r.errorAt(r.line, key, "%v", err)
	}
}

func (r *spanReader) object(line int, object gjson.Result) error {
	r.line = line
	// Opal's sessions need not have distinct ids, or any.
	r.objects++
	own := "\x00" + strconv.Itoa(r.objects)
	switch resources := firstOf(object, "resourceSpans", "resource_spans", "batches"); {
	case resources.Exists():
		for _, resource := range items(resources) {
			for _, scope := range items(firstOf(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")) {
				r.spans(scope.Get("spans"), "")
			}
		}
	case object.Get("turns").Exists():
		r.format = "pre-tokenized OpenTelemetry spans"
		for i, turn := range items(object.Get("turns")) {
			r.pretokenized(turn, i, own)
		}
	case object.Get("spans").Exists():
		r.spans(object.Get("spans"), own)
	default:
		r.span(object, "")
	}
	return r.err
}

// spans reads a list in order of start, so that a reply is met before the prompts that quote it.
func (r *spanReader) spans(list gjson.Result, session string) {
	type started struct {
		span gjson.Result
		at   clock.Time
	}
	var all []started
	for _, span := range items(list) {
		if !span.IsObject() {
			r.check("spans", fmt.Errorf("%s is not a span", textfile.Quote(span.Raw)))
			return
		}
		all = append(all, started{span, r.timeOf(span, startKeys)})
	}
	slices.SortStableFunc(all, func(a, b started) int { return cmp.Compare(a.at, b.at) })
	for _, s := range all {
		r.span(s.span, session)
	}
}

var (
	startKeys = []string{"start_time", "startTimeUnixNano", "start_time_unix_nano"}
	endKeys   = []string{"end_time", "endTimeUnixNano", "end_time_unix_nano"}
)

func (r *spanReader) timeOf(span gjson.Result, keys []string) clock.Time {
	value := firstOf(span, keys...)
	if !value.Exists() {
		return noTime
	}
	text := cellOf("", value, 0).text
	if number, err := textfile.DecimalPoint.Float(text); err == nil {
		unit, _ := textfile.EpochUnit(number)
		if !span.Get(keys[0]).Exists() {
			unit = time.Nanosecond
		}
		at, err := readSpan(text, cmp.Or(time.Duration(r.options.TimeUnit), unit, time.Second), textfile.DecimalPoint)
		r.check(keys[0], err)
		return at
	}
	at, err := readDate(&r.dates, text)
	r.check(keys[0], err)
	return at
}

func (r *spanReader) begin(span gjson.Result) *row {
	q := &r.request
	q.reset(r.line)
	q.at, q.end = r.timeOf(span, startKeys), r.timeOf(span, endKeys)
	if q.end != noTime {
		q.end = max(q.at, q.end)
	}
	return q
}

func (r *spanReader) end(counted countedSpan) {
	switch {
	case cmp.Or(r.err, r.literal.err) != nil:
		r.err = cmp.Or(r.err, r.literal.err)
	case call.Tokens(r.request.prompt) == 0:
		r.empty.add(r.line)
	default:
		r.err = r.tree.hold(r.encoder.encode(r.request), counted)
	}
}

// tokens reads the first of some counts that is given, or 0.
func (r *spanReader) tokens(from attributes, keys ...string) int {
	for _, key := range keys {
		if value := from[key]; value.Type != gjson.Null {
			n, err := textfile.DecimalPoint.Int(value.String())
			err = cmp.Or(err, checkTokens(int(n)))
			if err != nil {
				r.check(key, err)
				return 0
			}
			return int(n)
		}
	}
	return 0
}

func (r *spanReader) span(span gjson.Result, session string) {
	a := attributesOf(span.Get("attributes"))
	id := r.tree.link(span)
	messages := r.messages(a, "gen_ai.input.messages", "gen_ai.prompt")
	input := r.tokens(a, "gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
	// An agent's span sums its calls, and embeddings have no reply.
	operation := a["gen_ai.operation.name"].String()
	if len(messages) == 0 && input == 0 || slices.Contains([]string{"invoke_agent", "create_agent", "invoke_workflow", "execute_tool", "embeddings"}, operation) {
		r.others++
		return
	}
	q := r.begin(span)
	q.model = cmp.Or(a["gen_ai.request.model"].Str, a["gen_ai.response.model"].Str, a["llm.model_name"].Str)
	input = r.readCached(a, input)
	if input > 0 && isRedacted(messages) {
		q.prompt = append(q.prompt, fresh(input))
		q.form = likelyWhole
	} else {
		system, err := systemMessage(a["gen_ai.system_instructions"], a["gen_ai.tool.definitions"])
		r.check("gen_ai.system_instructions", err)
		q.prompt = r.literal.prompt(q.prompt, append(system, messages...), input)
	}
	q.reasoning = r.tokens(a, "gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens", "llm.token_count.completion_details.reasoning")
	output := r.tokens(a, "gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
	q.reply = fresh(max(1, output)) // a call that failed still read its prompt
	if replies := r.messages(a, "gen_ai.output.messages", "gen_ai.completion"); len(replies) > 0 && replies[0].text != "" {
		q.reply = r.literal.reply(replies[0].text, output)
	} else if words := a["gen_ai.output.text"].Str; words != "" {
		q.reply = r.literal.reply(words, output)
	} else if output == 0 {
		r.noReply++
	}
	if limit := r.tokens(a, "gen_ai.request.max_tokens"); limit > int(q.reply.Len) {
		q.maxOutput = limit
	}
	r.end(countedSpan{
		id: id, input: call.Tokens(q.prompt),
		isCall:  slices.Contains([]string{"chat", "text_completion", "generate_content"}, operation) || a["openinference.span.kind"].Str == "LLM",
		session: strings.Clone(cmp.Or(session, a["gen_ai.conversation.id"].String(), a["session.id"].String(), traceID(span))),
	})
}

// readCached notes a span's cached tokens, and returns the length of its whole prompt.
// The conventions count them within the input, but some instrumentations pass on Anthropic's counts.
func (r *spanReader) readCached(a attributes, input int) int {
	readKeys := []string{
		"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.input_tokens.cached",
		"gen_ai.usage.details.cache_read_tokens", "llm.token_count.prompt_details.cache_read",
	}
	if input == 0 || !slices.ContainsFunc(readKeys, func(key string) bool { return a[key].Exists() }) {
		return input
	}
	r.request.cached = r.tokens(a, readKeys...)
	cache := r.request.cached + r.tokens(a, "gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens")
	if cache > 0 && (r.options.CachedTokens == "separate" || r.options.CachedTokens == "auto" && cache > input) {
		r.cache.separate++
		input = min(input+cache, MaxTokens)
	}
	r.request.cached = min(r.request.cached, input)
	return input
}

// messages reads a list, or the older attributes numbered like gen_ai.prompt.0.role.
func (r *spanReader) messages(a attributes, key, olderKey string) (messages []message) {
	if list := a[key]; list.Type != gjson.Null {
		messages, _, err := parseMessages(unquoted(list), r.options)
		if err != nil && list.Type == gjson.String && !gjson.Valid(list.Str) {
			err = fmt.Errorf("is not valid JSON; was it cut short by a limit on the length of attributes? It ends %s", textfile.Quote(list.Str[max(0, len(list.Str)-30):]))
		}
		r.check(key, err)
		return messages
	}
	for i := 0; ; i++ {
		prefix := olderKey + "." + strconv.Itoa(i)
		speaker, content := a[prefix+".role"], a[prefix+".content"]
		if !speaker.Exists() && !content.Exists() {
			return messages
		}
		role, _ := roleOf(speaker.String(), r.options)
		messages = append(messages, message{role: role, text: content.String()})
	}
}

// pretokenized reads a turn whose hash_ids are the prompt's own tokens.
func (r *spanReader) pretokenized(turn gjson.Result, index int, session string) {
	q, a := r.begin(turn), attributesOf(turn)
	q.turn = index
	var ok bool
	r.ids, ok = appendIDs(r.ids[:0], a["hash_ids"].Raw)
	if !ok {
		r.check("hash_ids", fmt.Errorf("%s is not a list of token ids", textfile.Quote(a["hash_ids"].Raw)))
	}
	q.prompt = appendBlocks(q.prompt, r.textKey, r.ids, 1, cmp.Or(r.tokens(a, "input_length"), len(r.ids)))
	q.reply = fresh(cmp.Or(r.tokens(a, "output_length"), int(a["output_token_ids"].Get("#").Int()), 1))
	r.end(countedSpan{session: session})
}

func (r *spanReader) finish() error {
	repeats, err := r.tree.addCalls(r.loader)
	if err != nil {
		return err
	}
	if r.noReply > 0 {
		r.notices.Warnf("trace-no-reply", "%d of its calls have no reply and no gen_ai.usage.output_tokens, so they are replayed with one token of output.", r.noReply)
	}
	if repeats > 0 {
		r.notices.Notef("trace-nested-spans", "left out %d of its spans, which repeat or sum the token counts of the spans around them.", repeats)
	}
	if r.rows == 0 && r.others > 0 {
		return r.errorAt(0, "", "none of its %d spans has gen_ai.input.messages or gen_ai.usage.input_tokens", r.others)
	}
	if r.others > 0 {
		r.notices.Notef("trace-other-spans", "left out %d of its spans, which are not calls to a model.", r.others)
	}
	return nil
}

type attributes map[string]gjson.Result

// attributesOf reads a plain object, or OTLP's list of keys and typed values.
func attributesOf(value gjson.Result) attributes {
	a := attributes{}
	value.ForEach(func(key, item gjson.Result) bool {
		if value.IsArray() {
			key, item = item.Get("key"), plainValue(item.Get("value"))
		}
		a[key.Str] = item
		return true
	})
	return a
}

// plainValue turns OTLP's {"stringValue": "x"} into "x", and likewise for lists and objects.
func plainValue(typed gjson.Result) (plain gjson.Result) {
	typed.ForEach(func(kind, value gjson.Result) bool {
		var parts []string
		switch textfile.Fold(kind.Str) {
		case "arrayvalue":
			for _, item := range items(value.Get("values")) {
				if item.IsObject() {
					parts = append(parts, cmp.Or(plainValue(item).Raw, "null"))
				}
			}
			plain = gjson.Parse("[" + strings.Join(parts, ",") + "]")
		case "kvlistvalue":
			for _, item := range items(value.Get("values")) {
				if item.IsObject() {
					parts = append(parts, item.Get("key").Raw+":"+cmp.Or(plainValue(item.Get("value")).Raw, "null"))
				}
			}
			plain = gjson.Parse("{" + strings.Join(parts, ",") + "}")
		default:
			plain = value
		}
		return false
	})
	return plain
}
