package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
)

// A stream writes server-sent events. Its status waits for the first token, so that a
// request which the gateway refuses gets 429 and not an error inside a 200.
//
// Events that carry tokens are put together by hand, since encoding/json would be most of the server's work.
type stream struct {
	*response
	pending []byte
	begun   bool
}

// event adds a named event whose JSON object has that name as its type, and then the given fields.
func (s *stream) event(name, fieldsFormat string, args ...any) {
	s.openEvent(name)
	s.pending = fmt.Appendf(s.pending, fieldsFormat, args...)
	s.add("}\n\n")
}

func (s *stream) openEvent(name string) { s.add("event: ", name, "\ndata: {\"type\":\"", name, `"`) }

func (s *stream) add(pieces ...string) {
	for _, piece := range pieces {
		s.pending = append(s.pending, piece...)
	}
}

func (s *stream) addInt(n int) { s.pending = strconv.AppendInt(s.pending, int64(n), 10) }

// addText adds the tokens of a span, as they stand between the quotes of a JSON string.
func (s *stream) addText(c *choice, tokens span) {
	s.pending = c.appendTokens(s.pending, tokens.from, tokens.to)
}

func (s *stream) isEmpty() bool { return !s.begun && len(s.pending) == 0 }

// write hands over what is pending. A failed write ends the request's context, which the exchange watches.
// After the last write, the handler's return flushes it in one packet with the end of the body.
func (s *stream) write() {
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		s.w.Header().Set("Cache-Control", "no-cache")
	}
	_, _ = s.w.Write(s.pending)
	s.pending = s.pending[:0]
}

func (s *stream) flush() {
	if len(s.pending) > 0 {
		s.write()
		_ = http.NewResponseController(s.w).Flush()
	}
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // strings and wire types always encode
	return encoded
}
