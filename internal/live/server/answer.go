package server

import (
	"fmt"
	"net/http"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/live/api"
)

// An answer writes an exchange's progress to the client.
type answer interface {
	// advance writes a choice's tokens from c.written up to output.
	advance(c *choice, output int)
	flush()
	finish()
	// fail returns the failure if it can still be sent as an HTTP status.
	fail(*api.Error) *api.Error
}

// A response holds what every answer needs.
type response struct {
	w       http.ResponseWriter
	choices []*choice
	model   string
	created int64
	key     rng.Key // differs between requests and between servers
}

func (r *response) id(prefix string) string { return fmt.Sprintf("%s%016x", prefix, uint64(r.key)) }

// usage may be read once every choice has ended.
func (r *response) usage() api.Usage {
	usage := api.Usage{PromptDetails: new(api.PromptDetails)}
	reasoning := 0
	for _, c := range r.choices {
		usage.PromptTokens += c.input
		usage.PromptDetails.CachedTokens += min(c.Record.Cached, c.input)
		usage.CompletionTokens += c.Record.Output
		reasoning += c.Reasoning
	}
	if reasoning > 0 {
		usage.CompletionDetails = &api.CompletionDetails{ReasoningTokens: reasoning}
	}
	usage.TotalTokens = usage.PromptTokens + usage.CompletionTokens
	return usage
}

// inputUsage is the usage of a request that writes no text.
func (r *response) inputUsage() api.Usage {
	usage := r.usage()
	usage.CompletionTokens, usage.TotalTokens = 0, usage.PromptTokens
	return usage
}

// An unstreamed answer is a function that writes one document, once every choice has ended.
type unstreamed func()

func (unstreamed) advance(*choice, int) {}

func (unstreamed) flush() {}

func (unstreamed) fail(failure *api.Error) *api.Error { return failure }

func (write unstreamed) finish() { write() }

func document[T any](r *response, build func() T) answer {
	return unstreamed(func() { writeJSON(r.w, http.StatusOK, build()) })
}
