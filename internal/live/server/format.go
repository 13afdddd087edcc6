package server

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/live/api"
)

// A tool is a function that the model may call.
type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
	InputSchema json.RawMessage `json:"input_schema"` // Anthropic's name for the same
}

func (t *tool) schema() []byte {
	if t.Parameters == nil {
		return t.InputSchema
	}
	return t.Parameters
}

// A toolChoice is a request's tool_choice, in the spelling of any API.
type toolChoice struct {
	mode, name string
}

func (c *toolChoice) UnmarshalJSON(data []byte) error {
	choice := gjson.ParseBytes(data)
	c.mode = cmp.Or(choice.Str, choice.Get("mode").Str, choice.Get("type").Str)
	c.name = cmp.Or(choice.Get("function.name").Str, choice.Get("name").Str)
	return nil
}

// A responseFormat asks for JSON, in the spelling of any API.
type responseFormat struct {
	Type   string          `json:"type"`
	Schema json.RawMessage `json:"schema"`
	Nested struct {
		Schema json.RawMessage `json:"schema"`
	} `json:"json_schema"`
}

// A format is the JSON that a reply must be: a tool call's arguments, or structured output.
type format struct {
	tool string // empty for structured output
	// The reply's words go between opening and closing. If no string in the schema can hold them, opening is the whole JSON.
	opening, closing string
	holdsWords       bool
}

// anyObject stands for the schema of a request that asks for JSON and gives none.
const anyObject = `{"properties":{"text":{"type":"string"}}}`

// chooseFormat returns nil for plain text. A tool is called only if the request insists on it.
func chooseFormat(tools []tool, choice toolChoice, wanted responseFormat) (*format, *api.Error) {
	switch {
	case choice.name != "" || choice.mode == "required" || choice.mode == "any":
		i := slices.IndexFunc(tools, func(t tool) bool { return t.Name != "" && (choice.name == "" || t.Name == choice.name) })
		if i < 0 {
			return nil, badRequest("tool_choice asks for a tool that is not among the tools")
		}
		if len(tools[i].Name) > maxName {
			return nil, badRequest("a tool's name is longer than %d bytes", maxName)
		}
		f, refusal := newFormat(cmp.Or(string(tools[i].schema()), "{}"), true)
		f.tool = tools[i].Name
		return f, refusal
	case wanted.Type == "json_object" || wanted.Type == "json_schema":
		return newFormat(cmp.Or(string(wanted.Schema), string(wanted.Nested.Schema), anyObject), false)
	}
	return nil, nil
}

func newFormat(schema string, mustBeObject bool) (*format, *api.Error) {
	if len(schema) > maxSchemaBytes {
		return &format{}, badRequest("the reply's schema is larger than %d bytes", maxSchemaBytes)
	}
	e := example{root: gjson.Parse(schema), wordsAt: -1}
	e.write(e.root, 0)
	switch {
	case e.tooLarge:
		return &format{}, badRequest("the smallest JSON that fits the reply's schema is too large or too deeply nested")
	case mustBeObject && e.json[0] != '{':
		return &format{opening: "{}"}, nil
	case e.wordsAt < 0:
		return &format{opening: string(e.json)}, nil
	}
	return &format{opening: string(e.json[:e.wordsAt]), closing: string(e.json[e.wordsAt:]), holdsWords: true}, nil
}
