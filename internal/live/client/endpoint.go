package client

import (
	"slices"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
)

// An endpoint is one API that can be measured. Each has a file, in which it encodes a prompt and decodes a reply.
type endpoint struct {
	name, path string
	// promptField is the JSON field that holds the prompt.
	promptField string
	// capFields are the names that a server may know the output cap by, the usual one first.
	// An endpoint that writes no text has none.
	capFields   []string
	requiresCap bool
	// asksForUsage says that a stream reports token counts only if stream_options asks.
	asksForUsage bool
	takesTools   bool
	media        []call.MediaKind

	// encode appends the JSON fields of the prompt and the tools, each followed by a comma.
	encode func(*encoder)
	// decode reads one event of a stream, or a whole reply.
	decode func(r *chunkReader, event gjson.Result)
}

// Chat comes before completions, whose path is the end of its own.
var endpoints = []*endpoint{chat, completions, responses, messages, embeddings, rerank}

func endpointNamed(name string) *endpoint {
	return endpoints[max(0, slices.IndexFunc(endpoints, func(e *endpoint) bool { return e.name == name }))]
}

// generates is false for an endpoint that gives vectors or scores.
func (e *endpoint) generates() bool { return len(e.capFields) > 0 }
