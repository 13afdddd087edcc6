package server

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/live/api"
)

// OpenAI's Responses API. Nothing is stored, so each request brings its whole history.
var responsesProtocol = protocol{paths: []string{api.ResponsesPath}, parse: parseResponses}

type responsesRequest struct {
	common
	Instructions       string                `json:"instructions"`
	Input              textOrList[inputItem] `json:"input"`
	MaxOutputTokens    *int                  `json:"max_output_tokens"`
	PreviousResponseID string                `json:"previous_response_id"`
	Tools              []tool                `json:"tools"`
	ToolChoice         toolChoice            `json:"tool_choice"`
	Text               struct {
		Format responseFormat `json:"format"`
	} `json:"text"`
	Reasoning struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
}

// An inputItem is a message, some reasoning, a function call or a function's output.
type inputItem struct {
	Type      string                `json:"type"`
	Role      string                `json:"role"`
	Content   textOrList[inputPart] `json:"content"`
	Arguments string                `json:"arguments"`
	Output    textOrList[inputPart] `json:"output"`
}

type inputPart struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL string `json:"image_url"`
}

func parseResponses(body []byte) (*inference, *api.Error) {
	var request responsesRequest
	if refusal := decode(body, &request); refusal != nil {
		return nil, refusal
	}
	if request.PreviousResponseID != "" {
		return nil, badRequest("this server stores no responses; send the earlier items in input, in place of previous_response_id")
	}
	if request.Input.text == "" && len(request.Input.items) == 0 {
		return nil, badRequest("input is missing or empty")
	}
	var p prompt
	p.addTools(request.Tools)
	p.addText(request.Instructions)
	p.addText(request.Input.text)
	for i, item := range request.Input.items {
		if err := p.addItem(&item); err != nil {
			return nil, badRequest("input[%d]: %v", i, err)
		}
	}
	in := &inference{common: request.common, prompts: []tokens{p.tokens}, copies: 1, maxTokens: request.MaxOutputTokens}
	switch request.Reasoning.Effort {
	case "":
	case "none":
		in.reasoningLimit = new(0)
	default:
		in.reasoningLimit = new(maxTokens)
	}
	streams := request.Stream
	in.answer = func(r *response) answer {
		if streams {
			return &responsesStream{stream: stream{response: r}}
		}
		return document(r, func() responseObject { return finishedResponse(r) })
	}
	var refusal *api.Error
	in.format, refusal = chooseFormat(request.Tools, request.ToolChoice, request.Text.Format)
	return in, refusal
}

func (p *prompt) addItem(item *inputItem) error {
	if !slices.Contains([]string{"", "message", "reasoning", "function_call", "function_call_output"}, item.Type) {
		return fmt.Errorf("an item of type %.50q is unknown; the types are message, reasoning, function_call and function_call_output", item.Type)
	}
	addText := p.addText
	if item.Role == "assistant" {
		addText = p.addReply
	}
	p.addReply(item.Arguments)
	addText(item.Content.text)
	addText(item.Output.text)
	for _, part := range slices.Concat(item.Content.items, item.Output.items) {
		switch part.Type {
		case "input_text", "output_text", "reasoning_text", "text", "refusal":
			addText(part.Text)
		case "input_image":
			image, err := linkTokens(call.Image, part.ImageURL)
			if err != nil {
				return err
			}
			*p = append(*p, image)
		default:
			return fmt.Errorf("a part of type %.50q is unknown; the types are input_text, output_text, reasoning_text and input_image", part.Type)
		}
	}
	return nil
}

type responseObject struct {
	ID                string             `json:"id"`
	Object            string             `json:"object"`
	CreatedAt         int64              `json:"created_at"`
	Model             string             `json:"model"`
	Status            string             `json:"status"`
	IncompleteDetails *incompleteDetails `json:"incomplete_details"`
	Error             *responseError     `json:"error"`
	Output            []outputItem       `json:"output"`
	Usage             *responseUsage     `json:"usage"`
	// The official clients require these three.
	ParallelToolCalls bool    `json:"parallel_tool_calls"`
	ToolChoice        string  `json:"tool_choice"`
	Tools             [0]tool `json:"tools"`
}

type incompleteDetails struct {
	Reason string `json:"reason"`
}

type responseError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

type responseUsage struct {
	InputTokens   int                   `json:"input_tokens"`
	InputDetails  api.PromptDetails     `json:"input_tokens_details"`
	OutputTokens  int                   `json:"output_tokens"`
	OutputDetails api.CompletionDetails `json:"output_tokens_details"`
	TotalTokens   int                   `json:"total_tokens"`
}

type outputItem struct {
	ID        string       `json:"id"`
	Type      string       `json:"type"`
	Status    string       `json:"status"`
	Role      string       `json:"role,omitempty"`
	Content   []outputPart `json:"content,omitzero"`
	Summary   []outputPart `json:"summary,omitzero"`
	CallID    string       `json:"call_id,omitempty"`
	Name      string       `json:"name,omitempty"`
	Arguments *string      `json:"arguments,omitempty"`
}

type outputPart struct {
	Type        string   `json:"type"`
	Text        string   `json:"text"`
	Annotations []string `json:"annotations,omitzero"`
}

func startedResponse(r *response) responseObject {
	return responseObject{ID: r.id("resp_"), Object: "response", CreatedAt: r.created, Model: r.model, Status: "in_progress", Output: []outputItem{}, ToolChoice: "auto"}
}

func finishedResponse(r *response) responseObject {
	c, usage, object := r.choices[0], r.usage(), startedResponse(r)
	object.Status = "completed"
	if c.hitCap() {
		object.Status, object.IncompleteDetails = "incomplete", &incompleteDetails{Reason: "max_output_tokens"}
	}
	if c.Reasoning > 0 {
		object.Output = append(object.Output, finishedItem(r, true))
	}
	if c.hasAnswer() {
		object.Output = append(object.Output, finishedItem(r, false))
	}
	object.Usage = &responseUsage{
		InputTokens: usage.PromptTokens, InputDetails: *usage.PromptDetails, TotalTokens: usage.TotalTokens,
		OutputTokens: usage.CompletionTokens, OutputDetails: api.CompletionDetails{ReasoningTokens: c.Reasoning},
	}
	return object
}

// startedItem returns the reasoning or the answer with no text yet, and the part that its text will go in.
func startedItem(r *response, isReasoning bool) (outputItem, outputPart) {
	switch c := r.choices[0]; {
	case isReasoning:
		return outputItem{ID: r.id("rs_"), Type: "reasoning", Status: "in_progress", Content: []outputPart{}, Summary: []outputPart{}}, outputPart{Type: "reasoning_text"}
	case c.callsTool():
		return outputItem{ID: r.id("fc_"), Type: "function_call", Status: "in_progress", CallID: r.id("call_"), Name: c.format.tool, Arguments: new("")}, outputPart{}
	}
	return outputItem{ID: r.id("msg_"), Type: "message", Status: "in_progress", Role: "assistant", Content: []outputPart{}}, outputPart{Type: "output_text", Annotations: []string{}}
}

func finishedItem(r *response, isReasoning bool) outputItem {
	c := r.choices[0]
	item, part := startedItem(r, isReasoning)
	item.Status = "completed"
	switch {
	case isReasoning:
		part.Text = c.reasoningText()
	case c.callsTool():
		item.Arguments = new(c.answerText())
		return item
	case c.hitCap():
		item.Status = "incomplete"
		fallthrough
	default:
		part.Text = c.answerText()
	}
	item.Content = []outputPart{part}
	return item
}

// A responsesStream announces each item, sends its text in deltas, and then repeats it whole.
type responsesStream struct {
	stream
	sequence int
	// These two describe the open item: the name of its delta events, and the JSON fields that locate it.
	deltaName, place string
}

func (s *responsesStream) numbered(name, fieldsFormat string, args ...any) {
	s.event(name, `,"sequence_number":`+strconv.Itoa(s.sequence)+fieldsFormat, args...)
	s.sequence++
}

func (s *responsesStream) advance(c *choice, output int) {
	if c.written == 0 {
		started := encode(startedResponse(s.response))
		s.numbered("response.created", `,"response":%s`, started)
		s.numbered("response.in_progress", `,"response":%s`, started)
	}
	for c.written < output {
		next := c.nextSpan(output)
		if next.opens {
			s.openItem(c.blockIndex(next.isReasoning), next.isReasoning)
		}
		s.openEvent(s.deltaName)
		s.add(`,"sequence_number":`)
		s.addInt(s.sequence)
		s.add(s.place, `,"delta":"`)
		s.addText(c, next)
		s.add("\"}\n\n")
		s.sequence++
		if next.closes {
			s.closeItem(c.blockIndex(next.isReasoning), next.isReasoning)
		}
	}
}

func (s *responsesStream) openItem(index int, isReasoning bool) {
	item, part := startedItem(s.response, isReasoning)
	s.numbered("response.output_item.added", `,"output_index":%d,"item":%s`, index, encode(item))
	s.place = fmt.Sprintf(`,"item_id":"%s","output_index":%d`, item.ID, index)
	if item.Arguments != nil {
		s.deltaName = "response.function_call_arguments.delta"
		return
	}
	s.deltaName = "response." + part.Type + ".delta"
	s.place += `,"content_index":0`
	s.numbered("response.content_part.added", `%s,"part":%s`, s.place, encode(part))
	if !isReasoning {
		s.place += `,"logprobs":[]`
	}
}

func (s *responsesStream) closeItem(index int, isReasoning bool) {
	item := finishedItem(s.response, isReasoning)
	if item.Arguments != nil {
		s.numbered("response.function_call_arguments.done", `%s,"name":%s,"arguments":%s`, s.place, encode(item.Name), encode(item.Arguments))
	} else {
		part := item.Content[0]
		s.numbered("response."+part.Type+".done", `%s,"text":%s`, s.place, encode(part.Text))
		s.numbered("response.content_part.done", `%s,"part":%s`, s.place, encode(part))
	}
	s.numbered("response.output_item.done", `,"output_index":%d,"item":%s`, index, encode(item))
}

func (s *responsesStream) finish() {
	object := finishedResponse(s.response)
	s.numbered("response."+object.Status, `,"response":%s`, encode(object))
	s.write()
}

func (s *responsesStream) fail(failure *api.Error) *api.Error {
	if s.isEmpty() {
		return failure
	}
	object := startedResponse(s.response)
	object.Status, object.Error = "failed", &responseError{Code: "server_error", Message: failure.Message}
	if failure.Code == http.StatusTooManyRequests {
		object.Error.Code = "rate_limit_exceeded"
	}
	s.numbered("response.failed", `,"response":%s`, encode(object))
	s.write()
	return nil
}
