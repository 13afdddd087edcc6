package server

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/loadline/loadline/internal/live/api"
)

// OpenAI's Chat Completions API, and its older Completions API.
var (
	chatProtocol        = protocol{paths: []string{api.ChatPath}, parse: parseChat}
	completionsProtocol = protocol{paths: []string{api.CompletionsPath}, parse: parseCompletion}
)

// sampling holds the JSON fields that the two APIs share.
type sampling struct {
	common
	MaxTokens           *int              `json:"max_tokens"`
	MaxCompletionTokens *int              `json:"max_completion_tokens"`
	N                   *int              `json:"n"`
	StreamOptions       api.StreamOptions `json:"stream_options"`
}

func (s *sampling) inference(prompts []tokens, isChat bool) *inference {
	return &inference{
		common: s.common, prompts: prompts, copies: *cmp.Or(s.N, new(1)), maxTokens: cmp.Or(s.MaxCompletionTokens, s.MaxTokens),
		answer: func(r *response) answer {
			if s.Stream {
				return newChatStream(r, s.StreamOptions, isChat)
			}
			return document(r, func() api.Completion { return completionOf(r, isChat) })
		},
	}
}

type chatRequest struct {
	sampling
	Messages []api.Message `json:"messages"`
	Tools    []struct {
		Function tool `json:"function"`
	} `json:"tools"`
	ToolChoice     toolChoice     `json:"tool_choice"`
	ResponseFormat responseFormat `json:"response_format"`
}

func (r *chatRequest) tools() (tools []tool) {
	for _, t := range r.Tools {
		tools = append(tools, t.Function)
	}
	return tools
}

func (r *chatRequest) prompt() (p prompt, refusal *api.Error) {
	p.addTools(r.tools())
	for i, message := range r.Messages {
		p.addText(cmp.Or(message.Reasoning, message.ReasoningContent))
		for j, part := range message.Content {
			if message.Role == "assistant" && part.Type == api.TextPart {
				p.addReply(part.Text)
				continue
			}
			content, err := partTokens(&part)
			if err != nil {
				return nil, badRequest("messages[%d].content[%d]: %v", i, j, err)
			}
			p = append(p, content)
		}
		for _, toolCall := range message.ToolCalls {
			p.addReply(toolCall.Function.Arguments)
		}
	}
	return p, nil
}

func parseChat(body []byte) (*inference, *api.Error) {
	var request chatRequest
	if refusal := decode(body, &request); refusal != nil {
		return nil, refusal
	}
	if len(request.Messages) == 0 {
		return nil, badRequest("messages is missing or empty")
	}
	p, refusal := request.prompt()
	if refusal != nil {
		return nil, refusal
	}
	settings := request.sampling // a copy, so that the answer does not keep the messages in memory
	in := settings.inference([]tokens{p.tokens}, true)
	in.format, refusal = chooseFormat(request.tools(), request.ToolChoice, request.ResponseFormat)
	return in, refusal
}

func parseCompletion(body []byte) (*inference, *api.Error) {
	var request struct {
		sampling
		Prompt api.Prompts `json:"prompt"`
	}
	if refusal := decode(body, &request); refusal != nil {
		return nil, refusal
	}
	prompts, refusal := batchTokens("prompt", request.Prompt)
	settings := request.sampling
	in := settings.inference(prompts, false)
	in.reasoningLimit = new(0) // this API has no place for reasoning
	return in, refusal
}

func completionID(r *response, isChat bool) string {
	if isChat {
		return r.id("chatcmpl-")
	}
	return r.id("cmpl-")
}

func toolCallOf(r *response, c *choice, arguments string) api.ToolCall {
	return api.ToolCall{
		ID: r.id("call_") + strconv.Itoa(c.index), Type: "function", Function: api.FunctionCall{Name: c.format.tool, Arguments: arguments},
	}
}

func completionOf(r *response, isChat bool) api.Completion {
	reply := api.Completion{ID: completionID(r, isChat), Object: "text_completion", Created: r.created, Model: r.model, Usage: new(r.usage())}
	for _, c := range r.choices {
		written := api.Choice{Index: c.index, FinishReason: c.finishReason()}
		if isChat {
			reply.Object = "chat.completion"
			written.Message = &api.Message{Role: "assistant", Reasoning: c.reasoningText()}
			if c.callsTool() {
				written.Message.ToolCalls = []api.ToolCall{toolCallOf(r, c, c.answerText())}
			} else {
				written.Message.Content = api.Text(c.answerText())
			}
		} else {
			written.Text = " " + c.answerText() // it continues its prompt
		}
		reply.Choices = append(reply.Choices, written)
	}
	return reply
}

// A chatStream is shaped as vLLM's: a chunk for each engine step, with the finish reason on the last.
type chatStream struct {
	stream
	isChat  bool
	options api.StreamOptions
	opening string // It begins every chunk, up to its choices.
}

func newChatStream(r *response, options api.StreamOptions, isChat bool) *chatStream {
	object := "text_completion"
	if isChat {
		object = "chat.completion.chunk"
	}
	opening := fmt.Sprintf(`data: {"id":"%s","object":"%s","created":%d,"model":%s,"choices":[`, completionID(r, isChat), object, r.created, encode(r.model))
	return &chatStream{stream: stream{response: r}, isChat: isChat, options: options, opening: opening}
}

func (s *chatStream) advance(c *choice, output int) {
	if s.isChat && c.written == 0 {
		s.openChunk(c, `"delta":{"role":"assistant","content":""}`)
		s.closeChunk(c)
	}
	for c.written < output {
		next := c.nextSpan(output)
		field, closing := s.placeOf(c, next)
		s.openChunk(c, field)
		s.addText(c, next)
		s.add(closing)
		s.closeChunk(c)
	}
}

// placeOf returns the JSON before and after a span's text.
func (s *chatStream) placeOf(c *choice, next span) (field, closing string) {
	switch {
	case !s.isChat && next.opens:
		return `"text":" `, `"`
	case !s.isChat:
		return `"text":"`, `"`
	case next.isReasoning:
		return `"delta":{"reasoning":"`, `"}`
	case c.callsTool() && next.opens:
		return fmt.Sprintf(`"delta":{"tool_calls":[{"index":0,"id":"%s","type":"function","function":{"name":%s,"arguments":"`,
			toolCallOf(s.response, c, "").ID, encode(c.format.tool)), `"}}]}`
	case c.callsTool():
		return `"delta":{"tool_calls":[{"index":0,"function":{"arguments":"`, `"}}]}`
	}
	return `"delta":{"content":"`, `"}`
}

func (s *chatStream) openChunk(c *choice, field string) {
	s.add(s.opening, `{"index":`)
	s.addInt(c.index)
	s.add(",", field)
}

func (s *chatStream) closeChunk(c *choice) {
	s.add(`,"logprobs":null,"finish_reason":`)
	if c.written == c.length() {
		s.add(`"`, c.finishReason(), `"`)
	} else {
		s.add("null")
	}
	s.add("}]")
	if s.options.ContinuousUsageStats {
		s.pending = fmt.Appendf(s.pending, `,"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}`, c.input, c.written, c.input+c.written)
	}
	s.add("}\n\n")
}

func (s *chatStream) finish() {
	if s.options.IncludeUsage {
		s.pending = fmt.Appendf(s.pending, "%s],\"usage\":%s}\n\n", s.opening, encode(s.usage()))
	}
	s.end()
}

func (s *chatStream) fail(failure *api.Error) *api.Error {
	if s.isEmpty() {
		return failure
	}
	s.pending = fmt.Appendf(s.pending, "data: %s\n\n", encode(api.Failure{Error: *failure}))
	s.end()
	return nil
}

func (s *chatStream) end() {
	s.add("data: ", api.EndOfStream, "\n\n")
	s.write()
}
