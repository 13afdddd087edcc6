package server

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/loadline/loadline/internal/live/api"
)

// A protocol is one API. Each has a file, in which it turns a body into an inference and tokens into an answer.
type protocol struct {
	paths []string
	parse func(body []byte) (*inference, *api.Error)
	// errorBody words a refusal as the API does. It is nil for OpenAI's layout.
	errorBody func(*api.Error) any
}

var protocols = []protocol{chatProtocol, completionsProtocol, responsesProtocol, messagesProtocol, embeddingsProtocol, rerankProtocol}

// An inference is what a request asks for, whichever API it came through.
type inference struct {
	common
	prompts []tokens
	// copies is the number of replies to each prompt.
	copies    int
	maxTokens *int // nil if the request states no cap
	// pooling says that each prompt gives a vector or a score, and no text.
	pooling bool
	// reasoningLimit is the most reasoning tokens that the request wants. It is nil if the request does not say.
	reasoningLimit *int
	format         *format // nil for plain text

	// answer returns the writer of the response.
	answer func(*response) answer
}

// common holds the JSON fields that are spelt alike in every API. All but the first two are vLLM's.
type common struct {
	Model     string `json:"model"`
	Stream    bool   `json:"stream"`
	MinTokens int    `json:"min_tokens"`
	IgnoreEOS bool   `json:"ignore_eos"`
	Priority  int    `json:"priority"`   // Lower goes first.
	CacheSalt string `json:"cache_salt"` // Requests with different salts share no cache.
}

func decode(body []byte, into any) *api.Error {
	err := json.Unmarshal(body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return badRequest("%s cannot be this %.50s", embeddedNames.Replace(wrong.Field), wrong.Value)
	}
	if err != nil {
		return badRequest("the body is not a valid request: %v", err)
	}
	return nil
}

// embeddedNames removes the Go names of embedded structs, which encoding/json puts in a field's path.
var embeddedNames = strings.NewReplacer("common.", "", "sampling.", "")

// textOrList is a JSON field that holds either a string or a list of items.
type textOrList[T any] struct {
	text  string
	items []T
}

func (v *textOrList[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &v.text)
	}
	return json.Unmarshal(data, &v.items)
}
