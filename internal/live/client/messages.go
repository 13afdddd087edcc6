package client

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/live/api"
)

// Anthropic's Messages API.
var messages = &endpoint{
	name: "messages", path: api.MessagesPath, promptField: "messages", capFields: []string{oldCap}, requiresCap: true,
	takesTools: true, media: []call.MediaKind{call.Image}, encode: encodeMessages, decode: decodeMessages,
}

const (
	anthropicVersion = "2023-06-01"
	anthropicHost    = "api.anthropic.com"
	// statusOverloaded is Anthropic's HTTP status for a server that has no room.
	statusOverloaded = 529
)

func encodeMessages(e *encoder) {
	opened := false
	for m := range e.messages(e.prompt) {
		if m.role == "system" && !opened && len(m.content) < len(e.prompt) {
			e.raw(`"system":`)
			e.text(m.content)
			e.raw(",")
			continue
		}
		if !opened {
			e.raw(`"messages":[`)
			opened = true
		}
		encodeMessage(e, &m)
	}
	e.closeList()
	e.raw(",")
	if len(e.tools) > 0 {
		e.raw(`"tool_choice":{"type":"`, strings.Replace(e.shape.toolChoice, "required", "any", 1), `"},`)
		e.toolList("{", "input_schema", "}")
	}
	if e.shape.json {
		e.raw(`"output_config":{"format":{"type":"json_schema","schema":`, textSchema, "}},")
	}
}

// encodeMessage writes a later system message as the user's, since this API has only two roles.
func encodeMessage(e *encoder, m *message) {
	e.raw(`{"role":"`, strings.Replace(m.role, "system", "user", 1), `","content":`)
	if len(m.toolCalls) == 0 && len(m.answered) == 0 {
		e.content(m.content, "text", e.imageBlock)
		e.raw("},")
		return
	}
	e.raw("[")
	e.toolResults(m, `"type":"tool_result"`, "tool_use_id", "content")
	switch {
	case m.isOnlyResults() || m.isOnlyCalls():
	case len(m.toolCalls) > 0:
		e.raw(`{"type":"text","text":`)
		e.text(m.content)
		e.raw("},")
	default: // media follows the results, in a message that the API joins to this one
		e.closeList()
		e.raw("},")
		encodeMessage(e, &message{role: m.role, content: m.content})
		return
	}
	for _, c := range m.toolCalls {
		e.raw(`{"type":"tool_use","id":`)
		e.quote(c.ID)
		e.raw(`,"name":`)
		e.quote(c.Name)
		e.raw(`,"input":`, c.Arguments, "},")
	}
	e.closeList()
	e.raw("},")
}

func (e *encoder) imageBlock(_ call.MediaKind, link string) {
	if header, data, inline := strings.Cut(link, ";base64,"); inline {
		e.raw(`{"type":"image","source":{"type":"base64","media_type":`)
		e.quote(strings.TrimPrefix(header, "data:"))
		e.raw(`,"data":`)
		e.quote(data)
	} else {
		e.raw(`{"type":"image","source":{"type":"url","url":`)
		e.quote(link)
	}
	e.raw("}}")
}

func decodeMessages(r *chunkReader, event gjson.Result) {
	switch event.Get("type").Str {
	case "content_block_delta":
		delta := event.Get("delta")
		r.readText(&r.answer, delta.Get("text"))
		r.readText(&r.reasoning, delta.Get("thinking"))
		r.addToolCall(event.Get("index").Int(), "", "", delta.Get("partial_json").Str)
	case "content_block_start":
		r.readBlock(event.Get("index").Int(), event.Get("content_block"), false)
	case "message_start":
		r.usage = readMessagesUsage(event.Get("message.usage"))
		r.usage.completion = 0 // Anthropic's is a placeholder
	case "message_delta":
		r.readMessageEnd(event.Get("delta.stop_reason").Str, event.Get("usage"))
	case "message_stop":
		r.last = true
	case "message": // a reply that is not streamed
		index := int64(0)
		each(event.Get("content"), func(block gjson.Result) {
			r.readBlock(index, block, true)
			index++
		})
		r.readMessageEnd(event.Get("stop_reason").Str, event.Get("usage"))
	default:
		r.readErrors(event)
	}
}

func (r *chunkReader) readBlock(index int64, block gjson.Result, isWhole bool) {
	r.answer = append(r.answer, block.Get("text").Str...)
	r.reasoning = append(r.reasoning, block.Get("thinking").Str...)
	if block.Get("type").Str != "tool_use" {
		return
	}
	arguments := "" // a stream's block begins with an empty input, which its deltas replace
	if isWhole {
		arguments = block.Get("input").Raw
	}
	r.addToolCall(index, block.Get("id").Str, block.Get("name").Str, arguments)
}

// finishReasons put Anthropic's stop reasons in OpenAI's words, as records have them.
var finishReasons = map[string]string{"end_turn": "stop", "stop_sequence": "stop", "max_tokens": "length", "tool_use": "tool_calls"}

func (r *chunkReader) readMessageEnd(stopReason string, counts gjson.Result) {
	r.finish = cmp.Or(finishReasons[stopReason], stopReason)
	r.usage = readMessagesUsage(counts)
}

// readMessagesUsage adds up the prompt, since input_tokens leaves out what was read from the cache or written to it.
func readMessagesUsage(counts gjson.Result) (u usage) {
	fresh, _ := tokenCount(counts, "input_tokens")
	written, _ := tokenCount(counts, "cache_creation_input_tokens")
	u.cached, u.saysCached = tokenCount(counts, "cache_read_input_tokens")
	u.prompt = fresh + written + u.cached
	u.completion, _ = tokenCount(counts, "output_tokens")
	return u
}
