package client

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/live/api"
)

// OpenAI's Responses API. Each request carries its whole history, since most servers store none.
var responses = &endpoint{
	name: "responses", path: api.ResponsesPath, promptField: "input", capFields: []string{"max_output_tokens"},
	takesTools: true, media: []call.MediaKind{call.Image}, encode: encodeResponses, decode: decodeResponses,
}

func encodeResponses(e *encoder) {
	e.raw(`"input":[`)
	for m := range e.messages(e.prompt) {
		e.toolResults(&m, `"type":"function_call_output"`, "call_id", "output")
		if !m.isOnlyResults() && !m.isOnlyCalls() {
			e.raw(`{"type":"message","role":"`, m.role, `","content":`)
			e.content(m.content, "input_text", func(_ call.MediaKind, link string) {
				e.raw(`{"type":"input_image","detail":"auto","image_url":`)
				e.quote(link)
				e.raw("}")
			})
			e.raw("},")
		}
		for _, c := range m.toolCalls {
			e.raw(`{"type":"function_call","call_id":`)
			e.quote(c.ID)
			e.raw(`,"name":`)
			e.quote(c.Name)
			e.raw(`,"arguments":`)
			e.quote(c.Arguments)
			e.raw("},")
		}
	}
	e.closeList()
	e.raw(",")
	if len(e.tools) > 0 {
		e.raw(`"tool_choice":"`, e.shape.toolChoice, `",`)
		e.toolList(`{"type":"function",`, "parameters", "}")
	}
	if e.shape.json {
		e.raw(`"text":{"format":{"type":"json_schema","name":"reply","strict":true,"schema":`, textSchema, "}},")
	}
}

// decodeResponses times only deltas. The events that end in "done" repeat what the deltas said.
func decodeResponses(r *chunkReader, event gjson.Result) {
	switch event.Get("type").Str {
	case "response.output_text.delta":
		r.readText(&r.answer, event.Get("delta"))
	case "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
		r.readText(&r.reasoning, event.Get("delta"))
	case "response.refusal.delta":
		r.toolText = append(r.toolText, event.Get("delta").Str...)
	case "response.function_call_arguments.delta":
		r.addToolCall(callIndex(event), "", "", event.Get("delta").Str)
	case "response.output_item.added":
		if item := event.Get("item"); item.Get("type").Str == "function_call" {
			r.addToolCall(callIndex(event), item.Get("call_id").Str, item.Get("name").Str, "")
		}
	case "response.completed", "response.incomplete", "response.failed":
		r.readResponseEnd(event.Get("response"))
		r.finish = cmp.Or(r.finish, "stop")
		r.last = true
	case "error":
		r.failure = event
	case "": // a reply that is not streamed
		index := int64(0)
		each(event.Get("output"), func(item gjson.Result) {
			r.readOutputItem(index, item)
			index++
		})
		r.readResponseEnd(event)
	}
}

// callIndex says which call an event is about. llama.cpp gives no index, and finishes one call before it begins the next.
func callIndex(event gjson.Result) int64 {
	if index := event.Get("output_index"); index.Exists() {
		return index.Int()
	}
	return unnumberedCall
}

func (r *chunkReader) readOutputItem(index int64, item gjson.Result) {
	switch item.Get("type").Str {
	case "message":
		each(item.Get("content"), func(part gjson.Result) {
			r.answer = append(r.answer, part.Get("text").Str...)
			r.toolText = append(r.toolText, part.Get("refusal").Str...)
		})
	case "reasoning":
		parts := item.Get("content")
		if !parts.Get("0").Exists() {
			parts = item.Get("summary")
		}
		each(parts, func(part gjson.Result) { r.reasoning = append(r.reasoning, part.Get("text").Str...) })
	case "function_call":
		r.addToolCall(index, item.Get("call_id").Str, item.Get("name").Str, item.Get("arguments").Str)
	}
}

func (r *chunkReader) readResponseEnd(response gjson.Result) {
	r.readErrors(response)
	switch status, reason := response.Get("status").Str, response.Get("incomplete_details.reason").Str; {
	case status == "completed":
		r.finish = "stop"
	case status == "incomplete" && (reason == "" || reason == "max_output_tokens"):
		r.finish = "length"
	case status == "failed":
		r.finish = "error"
	default:
		r.finish = cmp.Or(reason, status)
	}
	counts := response.Get("usage")
	r.usage.prompt, _ = tokenCount(counts, "input_tokens")
	r.usage.completion, _ = tokenCount(counts, "output_tokens")
	r.usage.reasoning, _ = tokenCount(counts, "output_tokens_details.reasoning_tokens")
	r.usage.cached, r.usage.saysCached = tokenCount(counts, "input_tokens_details.cached_tokens")
	r.usage.includeReasoning(counts)
}
