package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
)

// An encoder writes the prompt of one request. It keeps the first failure, so that an endpoint's code reads as a template.
type encoder struct {
	*promptWriter
	dialect *dialect
	prompt  []call.Segment // without the tools' definitions
	shape   replyShape
	tools   []toolDefinition

	body    []byte
	failure *failure
}

func (e *encoder) raw(pieces ...string) {
	for _, piece := range pieces {
		e.body = append(e.body, piece...)
	}
}

func (e *encoder) quote(s string) { e.body = appendString(e.body, s) }

// text writes segments as one JSON string.
func (e *encoder) text(segments []call.Segment) { e.body = e.appendString(e.body, segments) }

// closeList ends a list in which each item is followed by a comma.
func (e *encoder) closeList() {
	e.body = append(bytes.TrimSuffix(e.body, []byte(",")), ']')
}

// content writes text alone as a string, which every server reads, and text with media as a list of parts.
// The function media writes the part for a data URL or a link.
func (e *encoder) content(segments []call.Segment, textType string, media func(kind call.MediaKind, link string)) {
	if !slices.ContainsFunc(segments, isMedia) {
		e.text(segments)
		return
	}
	e.raw("[")
	for len(segments) > 0 {
		n := slices.IndexFunc(segments, isMedia)
		if n < 0 {
			n = len(segments)
		}
		if n > 0 {
			e.raw(`{"type":"`, textType, `","text":`)
			e.text(segments[:n])
			e.raw("}")
		} else {
			item := segments[0].Body.Media
			link, err := mediaLink(item, e.salt.Index(segments[0].ID))
			if err != nil {
				e.failure = cmp.Or(e.failure, unsendable("a request's media cannot be sent", err.Error()))
			}
			media(item.Kind, link)
		}
		e.raw(",")
		segments = segments[max(n, 1):]
	}
	e.closeList()
}

func unsendable(kind, detail string) *failure { return failed(kind, detail).blaming(loadGenerator) }

func appendString(dst []byte, text string) []byte {
	return append(appendEscaped(append(dst, '"'), text), '"')
}

// appendEscaped adds text as it stands between the quotes of a JSON string.
func appendEscaped(dst []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }) {
		return append(dst, text...)
	}
	quoted, _ := json.Marshal(text) // a string always marshals
	return append(dst, quoted[1:len(quoted)-1]...)
}
