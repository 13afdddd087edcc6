package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/scenario"
)

// A replyShape says what a client wants its replies to be. The zero value is plain text with no tools.
type replyShape struct {
	toolCount  int
	toolChoice string // required, auto or none
	json       bool
}

func shapeOf(c *scenario.Client) (shape replyShape) {
	if c == nil || c.Trace != nil {
		return shape
	}
	if c.Tools != nil {
		shape.toolCount, shape.toolChoice = c.Tools.Count, c.Tools.Choice
	}
	shape.json = c.ResponseFormat == "json" && shape.toolChoice != "required"
	return shape
}

// isStructured says that a reply may have to be JSON, which ends when the model closes it.
func (s replyShape) isStructured() bool { return s.json || s.toolCount > 0 && s.toolChoice != "none" }

// textSchema is the schema of every tool's arguments, and of a JSON reply.
const textSchema = `{"type":"object","properties":{"text":{"type":"string"}},"required":["text"],"additionalProperties":false}`

// A toolDefinition is one generated tool. Its description takes the tokens that its name and schema leave.
type toolDefinition struct {
	name        string
	description []call.Segment
}

func toolName(i int) string { return "tool_" + strconv.Itoa(i) }

// A toolOverhead is how many tokens definitions take in a prompt, besides their descriptions.
type toolOverhead struct{ once, perTool int }

// estimatedToolOverhead stands until the probe has measured the server's. It is exact for loadline serve.
func estimatedToolOverhead() toolOverhead {
	return toolOverhead{perTool: text.Count(toolName(0)) + len(slices.Collect(api.DefinitionTokens([]byte(textSchema))))}
}

// defineTools divides a segment's tokens among some tools.
func (o toolOverhead) defineTools(all call.Segment, count int) []toolDefinition {
	tokens := max(count, int(all.Len)-o.once-count*o.perTool)
	tools := make([]toolDefinition, count)
	for i := range tools {
		own := (i+1)*tokens/count - i*tokens/count
		tools[i] = toolDefinition{toolName(i), []call.Segment{{ID: uint64(rng.Key(all.ID).Index(uint64(i))), Len: int32(own)}}}
	}
	return tools
}

// fits reports whether a reply is what was asked for.
func (s replyShape) fits(r *reply) bool {
	for _, c := range r.toolCalls {
		number, err := strconv.Atoi(strings.TrimPrefix(c.name, "tool_"))
		isOffered := err == nil && c.name == toolName(number) && number >= 0 && number < s.toolCount && s.toolChoice != "none"
		if !isOffered || !fitsTextSchema(c.arguments) {
			return false
		}
	}
	if len(r.toolCalls) > 0 {
		return true
	}
	return s.toolChoice != "required" && (!s.json || fitsTextSchema(r.answer))
}

func fitsTextSchema(document []byte) bool {
	return json.Valid(document) && api.SizeOf(document).Values == 2 && gjson.GetBytes(document, "text").Type == gjson.String
}

// historyCalls returns a reply's tool calls as later requests repeat them. It returns none if any is
// cut short, since servers refuse a history in which arguments are not a JSON object.
func (r *reply) historyCalls(id string, hide func(string) string) (calls []call.ToolCall) {
	for i, c := range r.toolCalls {
		if c.name == "" || !json.Valid(c.arguments) || !gjson.ParseBytes(c.arguments).IsObject() {
			return nil
		}
		calls = append(calls, call.ToolCall{ID: cmp.Or(c.id, fmt.Sprintf("call_%s_%d", id, i)), Name: c.name, Arguments: hide(string(c.arguments))})
	}
	return calls
}

// toolList writes the tools' definitions as a list. Each has its name, description and schema between two pieces of JSON.
func (e *encoder) toolList(before, schemaField, after string) {
	e.raw(`"tools":[`)
	for _, t := range e.tools {
		e.raw(before, `"name":"`, t.name, `","description":`)
		e.text(t.description)
		e.raw(`,"`, schemaField, `":`, textSchema, after, ",")
	}
	e.closeList()
	e.raw(",")
}

// toolResults writes an object for each result in a message, followed by a comma. kind is the JSON field that marks it as one.
func (e *encoder) toolResults(m *message, kind, idField, outputField string) {
	for id, output := range m.toolResults {
		e.raw("{", kind, `,"`, idField, `":`)
		e.quote(id)
		e.raw(`,"`, outputField, `":`)
		e.text(output)
		e.raw("},")
	}
}
