package trace

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/textfile"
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

// countsReasoningApart reports whether the row's output count leaves out its reasoning tokens, as Gemini's and Langfuse's do.
func (r *rowReader) countsReasoningApart(output int) bool {
	q := &r.request
	input := r.optionalTokens(inputField)
	name := textfile.Fold(r.cells[reasoningField].name)
	return r.optionalTokens(totalField) == input+output+q.reasoning || strings.Contains(name, "thoughts") || strings.HasPrefix(name, "usagedetails")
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

func (r *rowReader) object(line int, object gjson.Result) error {
	r.line = line
	r.naming.readObject(&r.cells, object)
	list, isPage := r.pageItems(object)
	if !isPage {
		return r.readWanted(object)
	}
	line += strings.Count(object.Raw[:max(0, strings.Index(object.Raw, list.Raw))], "\n")
	offset := 0
	for _, item := range items(list) {
		skipped := strings.Index(list.Raw[offset:], item.Raw)
		r.line = line + strings.Count(list.Raw[offset:offset+skipped], "\n")
		line, offset = r.line+strings.Count(item.Raw, "\n"), offset+skipped+len(item.Raw)
		r.naming.readObject(&r.cells, item)
		if err := r.readWanted(item); err != nil {
			return err
		}
	}
	return nil
}
