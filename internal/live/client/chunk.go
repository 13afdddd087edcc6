package client

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// A chunk is what one event of a stream says, or the whole of a reply that is not streamed.
type chunk struct {
	answer    []byte
	reasoning []byte
	toolText  []byte // the names and arguments of tool calls, or a refusal
	toolCalls []toolCall
	// blank says that it has a place for text, and nothing else: what a special token leaves.
	blank   bool
	results int // vectors or scores

	finish   string // in OpenAI's words
	last     bool   // The stream ends with this event.
	logprobs string
	usage    usage
	failure  gjson.Result // an error, if it exists
}

func (c *chunk) size() int { return len(c.answer) + len(c.reasoning) + len(c.toolText) }

// A toolCall is a reply's call of a tool, or in a chunk a piece of one. The pieces of a call share an index.
type toolCall struct {
	index     int64
	id, name  string
	arguments []byte
}

const (
	// unnumberedCall is the index of pieces that have none. One with a name begins a call, and the rest continue the latest.
	unnumberedCall = -1
	maxToolCalls   = 256 // in one reply
)

// A chunkParser reads the chunks of one stream. Nearly every chunk repeats the one before,
// apart from its text, so the last is kept as a template and compared before any parsing.
type chunkParser struct {
	endpoint  *endpoint
	template  []byte // a chunk with its text cut out
	textAt    int
	reasoning bool
}

// parse reports whether data is JSON of the endpoint's kind. The chunk may refer to data.
func (p *chunkParser) parse(data []byte, c *chunk) bool {
	if text := p.match(data); text != nil {
		*c = chunk{answer: text}
		if p.reasoning {
			*c = chunk{reasoning: text}
		}
		return true
	}
	text, ok := p.endpoint.parseChunk(data, c)
	if text.Raw != "" {
		p.reasoning = len(c.reasoning) > 0
		p.textAt = text.Index + 1
		closingQuote := text.Index + len(text.Raw) - 1
		p.template = append(p.template[:0], data[:p.textAt]...)
		p.template = append(p.template, data[closingQuote:]...)
	}
	return ok
}

// match returns the text of a chunk that matches the template and has no escapes, or nil.
func (p *chunkParser) match(data []byte) []byte {
	size := len(data) - len(p.template)
	if p.template == nil || size <= 0 || !bytes.HasPrefix(data, p.template[:p.textAt]) || !bytes.HasSuffix(data, p.template[p.textAt:]) {
		return nil
	}
	text := data[p.textAt : p.textAt+size]
	for _, b := range text {
		if b < ' ' || b == '"' || b == '\\' {
			return nil
		}
	}
	return text
}

// parseChunk reads any chunk. If all that it says is one piece of text, it returns where that stands.
func (e *endpoint) parseChunk(data []byte, c *chunk) (onlyText gjson.Result, ok bool) {
	*c = chunk{}
	// gjson takes truncated JSON, and its own validator recurses without limit.
	if !json.Valid(data) {
		return gjson.Result{}, false
	}
	event := gjson.Parse(string(data))
	if !event.IsObject() && (e.generates() || !event.IsArray()) {
		return gjson.Result{}, false
	}
	r := chunkReader{chunk: c}
	e.decode(&r, event)
	c.blank = r.hasPlace && !r.hasRole && c.size() == 0 && c.finish == ""

	isOnlyText := r.texts == 1 && !r.irregular && c.size() == len(r.text.Str) && c.toolCalls == nil &&
		c.finish == "" && c.logprobs == "" && c.usage == usage{} && !c.failure.Exists()
	if isOnlyText && r.text.Index > 0 && r.text.Index < len(data) && bytes.HasPrefix(data[r.text.Index:], []byte(r.text.Raw)) {
		return r.text, true
	}
	return gjson.Result{}, true
}

// A chunkReader is a chunk that an endpoint is decoding.
type chunkReader struct {
	*chunk
	text              gjson.Result // the last piece of text
	texts             int
	irregular         bool // Its text is in a list, so it makes no template.
	hasPlace, hasRole bool
}

func (r *chunkReader) readText(into *[]byte, value gjson.Result) {
	switch {
	case value.Str != "":
		*into = append(*into, value.Str...)
		r.text = value
		r.texts++
	case value.Type == gjson.String:
		r.hasPlace = true
	case value.IsArray():
		each(value, func(part gjson.Result) {
			*into = append(*into, part.Get("text").Str...)
			r.reasoning = append(r.reasoning, part.Get("thinking.0.text").Str...)
		})
		r.irregular = true
	}
}

func (r *chunkReader) addToolCall(index int64, id, name, arguments string) {
	r.toolText = append(append(r.toolText, name...), arguments...)
	if id+name+arguments != "" && len(r.toolCalls) < maxToolCalls {
		r.toolCalls = append(r.toolCalls, toolCall{index: index, id: id, name: name, arguments: []byte(arguments)})
	}
}

func (r *chunkReader) readErrors(object gjson.Result) {
	for _, key := range []string{"error", "object"} {
		r.readErrorField(object, key, object.Get(key))
	}
}

func (r *chunkReader) readErrorField(object gjson.Result, key string, value gjson.Result) {
	switch {
	case key == "error" && (value.Str != "" || value.IsObject() && strings.Contains(value.Raw, `"`)):
		r.failure = value
	case key == "object" && value.Str == "error" && !r.failure.Exists(): // TensorRT-LLM's errors are flat
		r.failure = object
	}
}

// each calls visit for every item of a list. Unlike Array, it takes no memory for a long one.
func each(list gjson.Result, visit func(gjson.Result)) {
	if list.IsArray() {
		list.ForEach(func(_, item gjson.Result) bool {
			visit(item)
			return true
		})
	}
}
