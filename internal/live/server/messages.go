package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/live/api"
)

// Anthropic's Messages API.
var messagesProtocol = protocol{paths: []string{api.MessagesPath}, parse: parseMessages, errorBody: anthropicError}

type messagesRequest struct {
	common
	System   textOrList[inputBlock] `json:"system"`
	Messages []struct {
		Role    string                 `json:"role"`
		Content textOrList[inputBlock] `json:"content"`
	} `json:"messages"`
	MaxTokens    *int       `json:"max_tokens"`
	Tools        []tool     `json:"tools"`
	ToolChoice   toolChoice `json:"tool_choice"`
	OutputConfig struct {
		Format responseFormat `json:"format"`
	} `json:"output_config"`
	Thinking struct {
		Type         string `json:"type"`
		BudgetTokens int    `json:"budget_tokens"`
	} `json:"thinking"`
}

// An inputBlock is a part of a message. A tool's result holds further blocks, which cannot nest any deeper.
type inputBlock struct {
	leafBlock
	Thinking string                `json:"thinking"`
	Input    json.RawMessage       `json:"input"`
	Content  textOrList[leafBlock] `json:"content"`
}

type leafBlock struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Source *struct {
		Data string `json:"data"`
		URL  string `json:"url"`
	} `json:"source"`
}

func (r *messagesRequest) prompt() (p prompt, refusal *api.Error) {
	if len(r.Messages) == 0 {
		return nil, badRequest("messages is missing or empty")
	}
	p.addTools(r.Tools)
	if err := p.addBlocks(r.System, p.addText); err != nil {
		return nil, badRequest("system: %v", err)
	}
	for i, message := range r.Messages {
		addText := p.addText
		if message.Role == "assistant" {
			addText = p.addReply
		}
		if err := p.addBlocks(message.Content, addText); err != nil {
			return nil, badRequest("messages[%d]: %v", i, err)
		}
	}
	return p, nil
}

func (p *prompt) addBlocks(content textOrList[inputBlock], addText func(string)) error {
	addText(content.text)
	for _, block := range content.items {
		leaves := []leafBlock{block.leafBlock}
		switch block.Type {
		case "thinking", "redacted_thinking", "tool_use", "tool_result":
			p.addText(block.Thinking)
			p.addReply(string(block.Input))
			p.addText(block.Content.text)
			leaves = block.Content.items
		}
		for _, leaf := range leaves {
			if leaf.Type == "text" {
				addText(leaf.Text)
				continue
			}
			image, err := leaf.imageTokens()
			if err != nil {
				return err
			}
			*p = append(*p, image)
		}
	}
	return nil
}

func (b *leafBlock) imageTokens() (tokens, error) {
	switch {
	case b.Type != "image" || b.Source == nil:
		return nil, fmt.Errorf("a block of type %.50q is unknown or lacks its field; the types are text, image, thinking, tool_use and tool_result", b.Type)
	case b.Source.Data != "":
		return fileTokens(call.Image, b.Source.Data)
	}
	return linkTokens(call.Image, b.Source.URL)
}

func parseMessages(body []byte) (*inference, *api.Error) {
	var request messagesRequest
	if refusal := decode(body, &request); refusal != nil {
		return nil, refusal
	}
	p, refusal := request.prompt()
	if refusal != nil {
		return nil, refusal
	}
	if request.MaxTokens == nil {
		return nil, badRequest("max_tokens is required")
	}
	in := &inference{common: request.common, prompts: []tokens{p.tokens}, copies: 1, maxTokens: request.MaxTokens}
	switch request.Thinking.Type {
	case "":
	case "disabled":
		in.reasoningLimit = new(0)
	default:
		in.reasoningLimit = new(cmp.Or(max(0, request.Thinking.BudgetTokens), maxTokens))
	}
	streams := request.Stream
	in.answer = func(r *response) answer {
		if streams {
			return &messagesStream{stream{response: r}}
		}
		return document(r, func() anthropicMessage { return finishedMessage(r) })
	}
	in.format, refusal = chooseFormat(request.Tools, request.ToolChoice, request.OutputConfig.Format)
	return in, refusal
}

// countTokens answers /v1/messages/count_tokens.
func countTokens(w http.ResponseWriter, body []byte) *api.Error {
	var request messagesRequest
	if refusal := decode(body, &request); refusal != nil {
		return refusal
	}
	p, refusal := request.prompt()
	if refusal != nil {
		return refusal
	}
	ids, refusal := tokenIDs(p)
	if refusal == nil {
		writeJSON(w, http.StatusOK, map[string]int{"input_tokens": len(ids)})
	}
	return refusal
}

type anthropicMessage struct {
	ID           string         `json:"id"`
	Type         string         `json:"type"`
	Role         string         `json:"role"`
	Model        string         `json:"model"`
	Content      []outputBlock  `json:"content"`
	StopReason   *string        `json:"stop_reason"`
	StopSequence *string        `json:"stop_sequence"`
	Usage        anthropicUsage `json:"usage"`
}

// In an anthropicUsage, InputTokens leaves out the tokens that were found in the cache.
type anthropicUsage struct {
	InputTokens   int `json:"input_tokens"`
	CacheCreation int `json:"cache_creation_input_tokens"`
	CacheRead     int `json:"cache_read_input_tokens"`
	OutputTokens  int `json:"output_tokens"`
}

type outputBlock struct {
	Type      string          `json:"type"`
	Text      *string         `json:"text,omitempty"`
	Thinking  *string         `json:"thinking,omitempty"`
	Signature *string         `json:"signature,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
}

// thinkingSignature stands for the proof that clients send back with a thinking block. Nothing checks it.
const thinkingSignature = "simulated"

func blockOf(r *response, isReasoning bool, content string) outputBlock {
	switch c := r.choices[0]; {
	case isReasoning && content == "":
		return outputBlock{Type: "thinking", Thinking: &content, Signature: new("")}
	case isReasoning:
		return outputBlock{Type: "thinking", Thinking: &content, Signature: new(thinkingSignature)}
	case c.callsTool():
		return outputBlock{Type: "tool_use", ID: r.id("toolu_"), Name: c.format.tool, Input: json.RawMessage(cmp.Or(content, "{}"))}
	}
	return outputBlock{Type: "text", Text: &content}
}

func usageOf(c *choice, output int) anthropicUsage {
	cached := min(c.cached, c.input)
	return anthropicUsage{InputTokens: c.input - cached, CacheRead: cached, OutputTokens: output}
}

func stopReason(c *choice) string {
	switch {
	case c.callsTool():
		return "tool_use"
	case c.hitCap():
		return "max_tokens"
	}
	return "end_turn"
}

func startedMessage(r *response) anthropicMessage {
	return anthropicMessage{ID: r.id("msg_"), Type: "message", Role: "assistant", Model: r.model, Content: []outputBlock{}, Usage: usageOf(r.choices[0], 0)}
}

func finishedMessage(r *response) anthropicMessage {
	c, message := r.choices[0], startedMessage(r)
	if c.Reasoning > 0 {
		message.Content = append(message.Content, blockOf(r, true, c.reasoningText()))
	}
	if c.hasAnswer() {
		message.Content = append(message.Content, blockOf(r, false, c.answerText()))
	}
	message.StopReason = new(stopReason(c))
	message.Usage = usageOf(c, c.length())
	return message
}

// A messagesStream opens a block, sends its text in deltas, and closes it.
type messagesStream struct{ stream }

func (s *messagesStream) advance(c *choice, output int) {
	if c.written == 0 {
		s.event("message_start", `,"message":%s`, encode(startedMessage(s.response)))
	}
	for c.written < output {
		next := c.nextSpan(output)
		index := c.blockIndex(next.isReasoning)
		if next.opens {
			s.event("content_block_start", `,"index":%d,"content_block":%s`, index, encode(blockOf(s.response, next.isReasoning, "")))
		}
		field := `,"delta":{"type":"text_delta","text":"`
		if next.isReasoning {
			field = `,"delta":{"type":"thinking_delta","thinking":"`
		} else if c.callsTool() {
			field = `,"delta":{"type":"input_json_delta","partial_json":"`
		}
		s.openEvent("content_block_delta")
		s.add(`,"index":`)
		s.addInt(index)
		s.add(field)
		s.addText(c, next)
		s.add("\"}}\n\n")
		if next.closes && next.isReasoning {
			s.event("content_block_delta", `,"index":%d,"delta":{"type":"signature_delta","signature":%q}`, index, thinkingSignature)
		}
		if next.closes {
			s.event("content_block_stop", `,"index":%d`, index)
		}
	}
}

func (s *messagesStream) finish() {
	c := s.choices[0]
	s.event("message_delta", `,"delta":{"stop_reason":%q,"stop_sequence":null},"usage":%s`, stopReason(c), encode(usageOf(c, c.length())))
	s.event("message_stop", "")
	s.write()
}

func (s *messagesStream) fail(failure *api.Error) *api.Error {
	if s.isEmpty() {
		return failure
	}
	s.pending = fmt.Appendf(s.pending, "event: error\ndata: %s\n\n", encode(anthropicError(failure)))
	s.write()
	return nil
}

var anthropicErrorTypes = map[int]string{
	http.StatusBadRequest: "invalid_request_error", http.StatusUnauthorized: "authentication_error", http.StatusNotFound: "not_found_error",
	http.StatusRequestEntityTooLarge: "request_too_large", http.StatusTooManyRequests: "rate_limit_error", http.StatusServiceUnavailable: "overloaded_error",
}

func anthropicError(refusal *api.Error) any {
	type detail struct {
		Type    string `json:"type"`
		Message string `json:"message"`
	}
	return struct {
		Type  string `json:"type"`
		Error detail `json:"error"`
	}{"error", detail{cmp.Or(anthropicErrorTypes[refusal.Code], "api_error"), refusal.Message}}
}
