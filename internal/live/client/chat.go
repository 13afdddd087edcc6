package client

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/live/api"
)

// The two names of the output cap in OpenAI's Chat Completions API.
const (
	oldCap = "max_tokens"
	newCap = "max_completion_tokens"
)

// OpenAI's Chat Completions API, and its older Completions API.
var (
	chat = &endpoint{
		name: "chat", path: api.ChatPath, promptField: "messages", capFields: []string{oldCap, newCap}, asksForUsage: true,
		takesTools: true, media: []call.MediaKind{call.Image, call.Audio, call.Video}, encode: encodeChat, decode: decodeChat,
	}
	completions = &endpoint{
		name: "completions", path: api.CompletionsPath, promptField: "prompt", capFields: []string{oldCap}, asksForUsage: true,
		encode: encodeCompletion, decode: decodeChat,
	}
)

func encodeCompletion(e *encoder) {
	e.raw(`"prompt":`)
	e.text(shorten(e.prompt, e.template.lone))
	e.raw(",")
}

func encodeChat(e *encoder) {
	e.raw(`"messages":[`)
	for m := range e.messages(e.prompt) {
		e.toolResults(&m, `"role":"tool"`, "tool_call_id", "content")
		if m.isOnlyResults() {
			continue
		}
		e.raw(`{"role":"`, m.role, `","content":`)
		e.content(m.content, api.TextPart, func(kind call.MediaKind, link string) {
			part, _ := json.Marshal(chatMediaPart(kind, link)) // strings always marshal
			e.body = append(e.body, part...)
		})
		encodeChatCalls(e, m.toolCalls)
		e.raw("},")
	}
	e.closeList()
	e.raw(",")
	if len(e.tools) > 0 {
		e.raw(`"tool_choice":"`, e.shape.toolChoice, `",`)
		e.toolList(`{"type":"function","function":{`, "parameters", "}}")
	}
	if e.shape.json {
		e.raw(`"response_format":{"type":"json_schema","json_schema":{"name":"reply","strict":true,"schema":`, textSchema, "}},")
	}
}

func encodeChatCalls(e *encoder, calls []call.ToolCall) {
	if len(calls) == 0 {
		return
	}
	e.raw(`,"tool_calls":[`)
	for _, c := range calls {
		encoded, _ := json.Marshal(api.ToolCall{ID: c.ID, Type: "function", Function: api.FunctionCall{Name: c.Name, Arguments: c.Arguments}})
		e.body = append(e.body, encoded...)
		e.raw(",")
	}
	e.closeList()
}

func chatMediaPart(kind call.MediaKind, link string) api.Part {
	header, data, inline := strings.Cut(link, ";base64,")
	switch {
	case kind == call.Image:
		return api.Part{Type: api.ImagePart, ImageURL: &api.Link{URL: link}}
	case kind == call.Video:
		return api.Part{Type: api.VideoPart, VideoURL: &api.Link{URL: link}}
	case inline && strings.HasPrefix(header, "data:audio/"):
		format := strings.NewReplacer("data:audio/", "", "mpeg", "mp3", "x-", "", "wave", "wav").Replace(header)
		return api.Part{Type: api.AudioPart, InputAudio: &api.Audio{Data: data, Format: format}}
	}
	return api.Part{Type: api.AudioURLPart, AudioURL: &api.Link{URL: link}}
}

func decodeChat(r *chunkReader, event gjson.Result) {
	event.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "choices":
			each(value, func(choice gjson.Result) { choice.ForEach(r.readChoice) })
		case "usage":
			if value.IsObject() {
				r.usage = readChatUsage(value)
			}
		default:
			r.readErrorField(event, key.Str, value)
		}
		return true
	})
}

func (r *chunkReader) readChoice(key, value gjson.Result) bool {
	switch key.Str {
	case "delta", "message":
		value.ForEach(r.readDelta)
	case "text":
		r.readText(&r.answer, value)
	case "finish_reason":
		r.finish = value.Str
	case "logprobs":
		if value.IsObject() {
			r.logprobs = value.Raw
		}
	}
	return true
}

// readDelta takes reasoning once, although some servers send it under two names.
func (r *chunkReader) readDelta(key, value gjson.Result) bool {
	switch key.Str {
	case "role":
		r.hasRole = value.Str != ""
	case "content":
		r.readText(&r.answer, value)
	case "reasoning", "reasoning_content":
		if value.Str != "" {
			r.reasoning = nil
		}
		r.readText(&r.reasoning, value)
	case "reasoning_details": // OpenRouter and MiniMax
		if len(r.reasoning) == 0 {
			each(value, func(detail gjson.Result) {
				r.readText(&r.reasoning, detail.Get("text"))
				r.readText(&r.reasoning, detail.Get("summary"))
			})
		}
		r.irregular = r.irregular || value.IsArray()
	case "refusal":
		r.toolText = append(r.toolText, value.Str...)
	case "function_call":
		r.addToolCall(0, "", value.Get("name").Str, value.Get("arguments").String())
	case "tool_calls":
		position := int64(0) // a reply that is not streamed gives no index
		each(value, func(c gjson.Result) {
			if index := c.Get("index"); index.Exists() {
				position = index.Int()
			}
			r.addToolCall(position, c.Get("id").Str, c.Get("function.name").Str, c.Get("function.arguments").String())
			position++
		})
	}
	return true
}

func readChatUsage(value gjson.Result) usage {
	var u usage
	u.prompt, _ = tokenCount(value, "prompt_tokens")
	u.completion, _ = tokenCount(value, "completion_tokens")
	u.reasoning, _ = tokenCount(value, "completion_tokens_details.reasoning_tokens", "reasoning_tokens") // the second is SGLang's
	u.cached, u.saysCached = tokenCount(value, "prompt_tokens_details.cached_tokens")
	u.includeReasoning(value)
	return u
}
