package client

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
)

// A dialect is what a server takes in a request's body.
type dialect struct {
	model           string
	endpoint        *endpoint
	stream          bool
	capField        string // empty for none
	minField        string
	ignoreEOS       bool
	usage           bool // ask for it in a stream
	continuousUsage bool
	priority        bool
	// takesLength says that the server is loadline serve, which can be told a reply's length beside its cap.
	takesLength bool
	extra       fields

	batchSize, queryTokens int
	rerankStyle            string
}

func isCapField(name string) bool {
	return name == oldCap || name == newCap || name == "max_output_tokens"
}

// A wireRequest is a call encoded for a server.
type wireRequest struct {
	endpoint *endpoint
	rerouted bool // The endpoint is not the run's own.
	body     []byte
	streams  bool
	shape    replyShape
	// input and output are the lengths that the server should count.
	input, output int
	texts         int // in a batch; 0 if the endpoint generates, or the call brought its own
	cap           int // the length that the body states, or 0
	// statesLength says that output goes in api.ReplyTokensHeader.
	statesLength bool
	ignoresEOS   bool
	// verbose says that it asks for something, such as log-probabilities, of each token.
	verbose bool
	// natural says that the user leaves the reply's length to the model.
	natural bool
	// sized says that the prompt is all generated text, so its planned length is no estimate.
	sized bool
}

// request encodes a call. The scenario's extra fields replace ours, and the call's replace those.
func (d *dialect) request(c *call.Call, shape replyShape, prompts *promptWriter) (wireRequest, *failure) {
	r := wireRequest{endpoint: d.endpoint, input: call.Tokens(c.Prompt), output: int(c.Reply.Len)}
	extra, ok := d.extra.with(c.Extra)
	if !ok {
		return r, unsendable("a request's extra fields are not a JSON object", "")
	}
	r.endpoint = d.endpointFor(extra)
	r.rerouted = r.endpoint != d.endpoint
	ownPrompt := extra.get(r.endpoint.promptField) != ""
	if !ownPrompt {
		r.shape = shape
	}
	body := d.fields(&r, c, extra)
	r.verbose = slices.ContainsFunc(extra, func(f field) bool {
		return f.name == "echo" || strings.Contains(f.name, "logprobs") || strings.Contains(f.name, "token_ids")
	})

	const bytesPerToken = 7
	e := encoder{promptWriter: prompts, dialect: d, prompt: c.Prompt, shape: r.shape}
	e.body = append(make([]byte, 0, 320+len(c.Extra)+bytesPerToken*r.input), '{')
	for _, f := range body {
		e.quote(f.name)
		e.raw(":", f.value, ",")
	}
	if !ownPrompt {
		d.encodePrompt(&r, &e)
	}
	e.body[len(e.body)-1] = '}'
	r.body = e.body
	return r, e.failure
}

// endpointFor sends a call that brings its own messages or prompt to an endpoint that takes them.
func (d *dialect) endpointFor(extra fields) *endpoint {
	for _, e := range []*endpoint{d.endpoint, completions, chat} {
		if extra.get(e.promptField) != "" {
			return e
		}
	}
	return d.endpoint
}

func (d *dialect) encodePrompt(r *wireRequest, e *encoder) {
	r.sized = !slices.ContainsFunc(e.prompt, func(s call.Segment) bool { return s.Body != nil && s.Role != call.Assistant })
	for _, s := range e.prompt {
		if isMedia(s) && !slices.Contains(r.endpoint.media, s.Body.Media.Kind) {
			e.failure = unsendable(fmt.Sprintf("the %s endpoint takes no %s", r.endpoint.name, s.Body.Media.Kind), "")
		}
	}
	if len(e.prompt) == 0 {
		e.prompt = []call.Segment{{Body: &call.Body{}}}
	}
	if first := e.prompt[0]; first.Role == call.ToolDefinitions && r.shape.toolCount > 0 && len(e.prompt) > 1 {
		e.tools = e.toolOverhead.defineTools(first, r.shape.toolCount)
		e.prompt = e.prompt[1:]
	}
	if !r.endpoint.generates() {
		r.texts = d.batchSize
		r.input = d.batchSize * (r.input + d.queryTokens)
	}
	if e.failure == nil {
		r.endpoint.encode(e)
	}
}

// fields lists all but the prompt, and notes in r what they ask for.
func (d *dialect) fields(r *wireRequest, c *call.Call, extra fields) fields {
	e, body := r.endpoint, make(fields, 0, 8+len(extra))
	if d.model != "" {
		body.set("model", string(appendString(nil, d.model)))
	}
	if d.priority && c.Priority != 0 {
		body.set("priority", strconv.Itoa(c.Priority))
	}
	ownCap := slices.ContainsFunc(extra, func(f field) bool { return isCapField(f.name) })
	if e.generates() {
		d.addStreaming(&body, e, extra)
		d.addLength(&body, r, c, extra, ownCap)
	}
	for _, f := range extra {
		switch {
		case f.name == "ignore_eos" && f.value == "false" && !d.ignoreEOS:
			// It is the default, and a strict server would refuse the field.
		case isCapField(f.name) && (e == responses || e == messages):
			if f.value != "null" {
				body.set(e.capFields[0], f.value)
			}
		default:
			body.set(f.name, f.value)
		}
	}
	if e.requiresCap && body.get(e.capFields[0]) == "" {
		const generousCap = "4096"
		body.set(e.capFields[0], generousCap)
	} else {
		r.cap = d.statedCap(body)
	}
	r.streams = body.get("stream") == "true"
	r.ignoresEOS = body.get("ignore_eos") == "true"
	r.natural = r.cap == 0 || leavesLength(extra)
	if ownCap && r.cap > 0 && (r.ignoresEOS || r.cap < r.output) {
		r.output = r.cap
	}
	return body
}

func (d *dialect) addStreaming(body *fields, e *endpoint, extra fields) {
	if asked := extra.get("stream"); asked != "true" && (asked != "" || !d.stream) {
		return
	}
	body.set("stream", "true")
	switch {
	case !e.asksForUsage:
	case d.continuousUsage:
		body.set("stream_options", `{"include_usage":true,"continuous_usage_stats":true}`)
	case d.usage:
		body.set("stream_options", `{"include_usage":true}`)
	}
}

// addLength asks for just the planned reply where the server can be held to it, and otherwise states the call's cap.
func (d *dialect) addLength(body *fields, r *wireRequest, c *call.Call, extra fields, ownCap bool) {
	ignoreEOS, minField := d.ignoreEOS || extra.get("ignore_eos") == "true", d.minField
	r.statesLength = d.takesLength && d.ignoreEOS && c.MaxOutput > r.output && !ownCap && extra.get("ignore_eos") == ""
	if leavesLength(extra) || r.statesLength || r.shape.isStructured() {
		ignoreEOS, minField = false, ""
	}
	length := max(c.MaxOutput, r.output)
	if ignoreEOS || minField != "" {
		length = r.output
	}
	stated := strconv.Itoa(max(length, 1))

	capField := d.capField
	if isCapField(capField) && !slices.Contains(r.endpoint.capFields, capField) {
		capField = r.endpoint.capFields[0]
	}
	if capField != "" && !ownCap {
		body.set(capField, stated)
	}
	if minField != "" {
		body.set(minField, stated)
	}
	if ignoreEOS {
		body.set("ignore_eos", "true")
	}
}

func leavesLength(extra fields) bool {
	asked := extra.get("ignore_eos")
	return asked == "false" || asked == "null"
}

func (d *dialect) statedCap(body fields) int {
	for _, name := range []string{newCap, oldCap, responses.capFields[0], d.capField} {
		if length, _ := strconv.Atoi(body.get(name)); length > 0 {
			return length
		}
	}
	return 0
}
