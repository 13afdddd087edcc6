package trace

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/scenario"
)

// A field is a meaning that a column or JSON key can have.
type field int

const (
	timeField field = iota
	inputField
	newInputField
	outputField
	maxOutputField
	reasoningField
	textField
	replyField
	hashesField
	inputIDsField
	outputIDsField
	prefixField
	prefixTokensField
	requestField
	sharedWithField
	sessionField
	turnField
	delayField
	graphField
	clientField
	classField
	tenantField
	documentField
	conversationField
	messagesField
	toolsField
	payloadField
	turnsField
	roleField
	imagesField
	audiosField
	videosField
	extraField
	systemField
	cachedField
	cacheWriteField
	totalField
	modelField
	adapterField
	blockTokensField
	chatField
	parentChatField
	agentField
	callsField
	toolTimeField
	replyIDField
	kindField
	statusField
	endField
	firstTokenField
	ttftField
	e2eField
	fieldCount
)

// fieldNames are the names that are recognised, the preferred one first. Names are compared folded.
var fieldNames = [fieldCount][]string{
	timeField: withUnits("timestamp", "arrival", "arrival_time", "arrived_at", "time", "ts", "start_time", "created_at", "datetime",
		"created", "started_at", "request_created_at", "request_start_time", "request_timestamp"),
	inputField: {
		"input_length", "input_tokens", "prompt_tokens", "context_tokens", "num_prefill_tokens", "request_tokens", "prompt_length", "prompt_len",
		"input_len", "num_prompt_tokens", "num_input_tokens", "num_total_prompt_tokens", "input_toks", "input_sequence_length", "isl", "tokens_in",
		"prompt_token_count", "input_token_count", "prompt_eval_count", "tokens_prompt", "req_units", "usage_details.input", "usage.input", "token_count.prompt",
	},
	newInputField: {"new_input_length", "new_input_tokens"},
	outputField: {
		"output_length", "output_tokens", "completion_tokens", "generated_tokens", "num_decode_tokens", "response_tokens", "output_len",
		"completion_length", "num_output_tokens", "num_generated_tokens", "output_toks", "output_sequence_length", "osl", "tokens_out",
		"candidates_token_count", "output_token_count", "eval_count", "tokens_completion", "res_units", "usage_details.output", "usage.output", "token_count.completion",
	},
	maxOutputField:    {"max_tokens", "max_completion_tokens", "max_output_tokens"},
	reasoningField:    {"reasoning_tokens", "reasoning_output_tokens", "usage_details.output_reasoning_tokens", "usage_details.output_reasoning", "thoughts_token_count"},
	textField:         {"text_input", "input_text", "prompt_text", "prompt", "text", "texts"},
	replyField:        {"output_text", "completion", "response"},
	hashesField:       {"hash_ids", "block_hash_ids", "block_hashes"},
	inputIDsField:     {"input_token_ids", "prompt_token_ids", "input_tok_ids", "input_ids"},
	outputIDsField:    {"output_token_ids", "output_tok_ids"},
	prefixField:       {"prefix_id", "prefix_group", "prefix"},
	prefixTokensField: {"prefix_tokens", "prefix_length", "shared_prefix_tokens"},
	requestField:      {"request", "request_id"},
	sharedWithField:   {"shared_with_request"},
	sessionField:      {"session_id", "conversation_id", "session"},
	turnField:         {"turn_idx", "turn_index", "round_index", "turn"},
	delayField:        withUnits("delay", "think_time", "think", "wait_after_previous_response"),
	graphField:        {graphKey},
	clientField:       {"client"},
	classField:        {"slo_class", "class"},
	tenantField:       {"tenant", "tenant_id"},
	documentField:     {"doc_id"},
	conversationField: {"conversations", "conversation"},
	messagesField:     {"messages"},
	toolsField:        {"tools"},
	payloadField:      {"payload", "body", "request_body"},
	turnsField:        {"turns"},
	roleField:         {"role"},
	imagesField:       {"image", "images"},
	audiosField:       {"audio", "audios"},
	videosField:       {"video", "videos"},
	extraField:        {"extra"},
	systemField:       {"system", "system_prompt"},
	cachedField: {
		"cached_tokens", "cache_read.input_tokens", "cached_input_tokens", "prompt_cache_hit_tokens", "cached_content_token_count", "num_cached_tokens",
		"cached_prompt_tokens", "prompt_cache_read_tokens", "cache_read_tokens", "cache_read_input_token_count", "native_tokens_cached",
		"input_cached_tokens", "input_cache_read", "usage.cache_read",
	},
	cacheWriteField: {
		"cache_creation_input_tokens", "cache_write_input_tokens", "cache_creation_tokens", "cache_write_tokens", "cache_write_input_token_count",
		"prompt_cache_write_tokens", "input_cache_creation", "usage.cache_write",
	},
	totalField:       {"total_tokens", "total_token_count", "usage_details.total", "usage.total"},
	modelField:       {"model", "model_name", "model_id", "request_model", "provided_model_name", "model_version", "model_permaslug"},
	adapterField:     {"adapter", "adapter_name", "adapter_id", "lora", "lora_name", "lora_id", "lora_adapter"},
	blockTokensField: {"block_size", "block_tokens"},
	chatField:        {"chat_id"},
	parentChatField:  {"parent_chat_id"},
	agentField:       {"agent_id"},
	callsField:       {"sub_requests"},
	toolTimeField:    withUnits("tool_duration"),
	replyIDField:     {"message.id"},
	kindField:        {"type", "event"},
	statusField:      {"response_code", "status_code", "http_status", "response_status", "status", "error"},
	endField:         withUnits("end_time", "completed_at", "finished_at"),
	firstTokenField:  withUnits("completion_start_time", "first_token_time"),
	ttftField:        withUnits("ttft", "time_to_first_token"),
	e2eField:         withUnits("e2e", "e2e_latency", "request_latency", "request_duration", "latency", "duration"),
}

// nestable are the fields that are also looked for inside wrappers, and at the end of a dotted name such as gen_ai.usage.input_tokens.
var nestable = []field{
	timeField, inputField, outputField, maxOutputField, reasoningField, cachedField, cacheWriteField, totalField, modelField, replyIDField,
}

// wrappers name the objects in which APIs and gateways put a request's counts.
var wrappers = foldedSet(
	"usage", "usage_details", "usage_metadata", "usage_object", "token_usage", "token_count", "tokens",
	"prompt_tokens_details", "completion_tokens_details", "input_tokens_details", "output_tokens_details",
	"message", "response", "response_body", "body", "result", "request", "input", "output", "metadata", "additional_usage_values",
	"attributes", "gen_ai", "llm", "ai", "proxy", "meta",
)

func foldedSet(names ...string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[textfile.Fold(name)] = true
	}
	return set
}

func withUnits(names ...string) (all []string) {
	for _, name := range names {
		all = append(all, name)
		for _, suffix := range unitSuffixes {
			all = append(all, name+"_"+suffix.word)
		}
	}
	return all
}

// A meaning is a field, and how strongly a name suggests it: the lowest rank wins.
type meaning struct {
	field field
	rank  int
	wraps bool // its value may be an object that holds other fields
}

const (
	unknownField field = -1
	ignoreColumn       = "none"
)

// A naming says what the names in one file mean.
type naming struct {
	stated   [fieldCount]string
	meanings map[string]meaning // by folded name
	seen     map[string]meaning // by name as written, which saves folding
	nested   [fieldCount]string // paths into a JSON row
}

func newNaming(c *scenario.TraceColumns) *naming {
	n := &naming{meanings: map[string]meaning{}, seen: map[string]meaning{}, stated: [fieldCount]string{
		timeField: c.Time, inputField: c.Input, newInputField: c.NewInput, outputField: c.Output, textField: c.Text, hashesField: c.HashIDs,
		prefixField: c.Prefix, prefixTokensField: c.PrefixTokens, sessionField: c.Session, turnField: c.Turn, delayField: c.Delay,
		clientField: c.Client, classField: c.Class, tenantField: c.Tenant, conversationField: c.Conversation,
		cachedField: c.Cached, modelField: c.Model, adapterField: c.Adapter,
	}}
	for f, names := range fieldNames {
		for rank, name := range names {
			if n.stated[f] == "" {
				n.meanings[textfile.Fold(name)] = meaning{field: field(f), rank: rank}
			}
		}
	}
	for f, name := range n.stated {
		if name != "" && name != ignoreColumn {
			n.meanings[textfile.Fold(name)] = meaning{field: field(f)}
		}
		if strings.Contains(name, ".") {
			n.nested[f] = name
		}
	}
	return n
}

func (n *naming) known() []string { return slices.Sorted(maps.Keys(n.meanings)) }

func (n *naming) meaningOf(name string) meaning {
	const maxRemembered = 1000
	m, found := n.seen[name]
	if !found {
		m = n.lookUp(name)
		if len(n.seen) < maxRemembered {
			n.seen[strings.Clone(name)] = m
		}
	}
	return m
}

// lookUp tries a whole name, and then ever shorter endings of a dotted one. An ending counts for less than any whole name.
func (n *naming) lookUp(name string) meaning {
	const penalty, longestName = 100, 200
	wraps := wrappers[textfile.Fold(name[strings.LastIndexByte(name, '.')+1:])]
	for depth, rest, more := 0, name, true; more && len(name) <= longestName; depth++ {
		if m, found := n.meanings[textfile.Fold(rest)]; found && (depth == 0 || slices.Contains(nestable, m.field)) {
			return meaning{m.field, m.rank + depth*penalty, wraps}
		}
		_, rest, more = strings.Cut(rest, ".")
	}
	return meaning{field: unknownField, wraps: wraps}
}

// A cell is one value of a row: a string's content, or else JSON as written. null is empty.
type cell struct {
	name   string // as the file writes it; empty if the row does not have it
	text   string
	rank   int
	isText bool
}

// json reads a list or object, which a table, or a careless export, holds as a string.
func (c *cell) json() gjson.Result { return gjson.Parse(c.text) }

// value is the cell as the JSON value that it was.
func (c *cell) value() gjson.Result {
	if c.isText && c.text != "" {
		return gjson.Result{Type: gjson.String, Str: c.text}
	}
	return c.json()
}

// A record holds one row's cells by meaning.
type record [fieldCount]cell

func (r *record) has(f field) bool { return r[f].text != "" }

func cellOf(name string, value gjson.Result, rank int) cell {
	c := cell{name: name, text: value.Raw, rank: rank, isText: value.Type == gjson.String}
	if c.isText || value.Type == gjson.Null {
		c.text = value.Str
	}
	return c
}

// take keeps a value if its name is the best so far for its field, and looks inside a wrapper.
func (n *naming) take(r *record, name string, value gjson.Result, depth int) {
	const maxWrapperDepth = 4
	m := n.meaningOf(name)
	isCount := depth > 0 || m.field == inputField || m.field == outputField || m.field == modelField
	if m.field != unknownField && (!isCount || !value.IsObject()) &&
		(r[m.field].text == "" || m.rank < r[m.field].rank && value.Type != gjson.Null) {
		r[m.field] = cellOf(cmp.Or(name, "key"), value, m.rank)
	}
	if !m.wraps || depth == maxWrapperDepth {
		return
	}
	if value.Type == gjson.String && strings.HasPrefix(value.Str, "{") {
		value = unquoted(value)
	}
	if value.IsObject() {
		value.ForEach(func(key, inner gjson.Result) bool {
			n.take(r, name+"."+key.Str, inner, depth+1)
			return true
		})
	}
}

func (n *naming) readObject(r *record, object gjson.Result) {
	clear(r[:])
	object.ForEach(func(key, value gjson.Result) bool {
		n.take(r, key.Str, value, 0)
		return true
	})
	for f := range n.nested {
		if path := n.nested[f]; path != "" && !r.has(field(f)) {
			if value := object.Get(path); value.Exists() {
				r[f] = cellOf(path, value, 0)
			}
		}
	}
}

// columns finds each field's column in a table.
func (n *naming) columns(t *textfile.Table) (found map[field]textfile.Column) {
	found = map[field]textfile.Column{}
	for _, name := range t.Header {
		m := n.meaningOf(name)
		if best, taken := found[m.field]; m.field != unknownField && (!taken || m.rank < n.meaningOf(t.Header[best]).rank) {
			found[m.field] = t.Column(name)
		}
	}
	return found
}
