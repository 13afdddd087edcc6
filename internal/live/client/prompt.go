package client

import (
	"iter"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
)

// A vocabulary is what generated text is made of.
type vocabulary struct {
	name   string
	units  []string
	joined bool // with no spaces between units
	// tokensPerUnit is 1 unless no vocabulary was found that is exact.
	tokensPerUnit float64
}

func builtInWords() vocabulary {
	return vocabulary{name: "words", units: text.Words(), tokensPerUnit: 1}
}

// A template is how many tokens a server adds around the messages of a prompt.
type template struct {
	lone       int // to one user message
	withSystem int // to a system message and a user message
	perTurn    int // for each further reply and user message
}

// A promptWriter spells out prompts, so that equal segments give equal text.
type promptWriter struct {
	salt       rng.Key
	vocabulary vocabulary
	// template comes off the last generated text of each message, and so in the
	// same way each time that the message is sent as history.
	template     template
	toolOverhead toolOverhead
}

// appendText adds the given number of tokens of the text named id.
func (w *promptWriter) appendText(dst []byte, id uint64, tokens int) []byte {
	units := max(1, int(math.Round(float64(tokens)/w.vocabulary.tokensPerUnit)))
	writer := text.NewWriter(uint64(w.salt)).WithWords(w.vocabulary.units)
	if w.vocabulary.joined {
		writer = writer.WithSeparator("")
	}
	return writer.Append(dst, id, units)
}

// A message is the neighbouring segments of one role, as every chat API has them.
type message struct {
	role    string
	content []call.Segment
	// toolCalls are those that an assistant's message makes.
	toolCalls []call.ToolCall
	// answered are the calls of the message before. This one's text is then their result, and content keeps only its media.
	answered []call.ToolCall
	result   []call.Segment
}

// toolResults yields each answered call's id and output. The first has all the text, and the rest a word each.
func (m *message) toolResults(yield func(id string, output []call.Segment) bool) {
	output := m.result
	for _, c := range m.answered {
		if !yield(c.ID, output) {
			return
		}
		output = []call.Segment{{Body: &call.Body{Text: "ok"}}}
	}
}

func (m *message) isOnlyResults() bool { return len(m.answered) > 0 && len(m.content) == 0 }

func (m *message) isOnlyCalls() bool {
	return len(m.toolCalls) > 0 && !slices.ContainsFunc(m.content, func(s call.Segment) bool { return s.Body == nil || s.Body.Text != "" })
}

// messages groups a prompt's segments, and shortens them by what the chat template will add.
func (w *promptWriter) messages(prompt []call.Segment) iter.Seq[message] {
	return func(yield func(message) bool) {
		nextUser := w.template.lone
		var open []call.ToolCall
		for start := 0; start < len(prompt); {
			m, end := message{role: roleName(prompt[start].Role), answered: open}, start+1
			for end < len(prompt) && roleName(prompt[end].Role) == m.role {
				end++
			}
			m.content = prompt[start:end]
			switch {
			case m.role == "user":
				m.content = shorten(m.content, nextUser)
				nextUser = w.template.perTurn
			case m.role == "system" && start == 0:
				own := max(0, w.template.withSystem-w.template.lone) // it may replace a longer default
				m.content = shorten(m.content, own)
				nextUser = w.template.withSystem - own
			}
			for _, s := range m.content {
				if s.Body != nil {
					m.toolCalls = append(m.toolCalls, s.Body.ToolCalls...)
				}
			}
			if len(open) > 0 {
				m.result = slices.DeleteFunc(slices.Clone(m.content), isMedia)
				m.content = slices.DeleteFunc(slices.Clone(m.content), func(s call.Segment) bool { return !isMedia(s) })
			}
			if !yield(m) {
				return
			}
			open, start = m.toolCalls, end
		}
	}
}

// roleName gives a tool's output to the user, since servers refuse a tool message that answers no real call.
func roleName(role call.Role) string {
	switch role {
	case call.System, call.ToolDefinitions:
		return "system"
	case call.Assistant:
		return "assistant"
	}
	return "user"
}

func isMedia(s call.Segment) bool { return s.Body != nil && s.Body.Media != nil }

// shorten takes tokens off the end of a message's generated text, and leaves at least one.
func shorten(message []call.Segment, tokens int) []call.Segment {
	spare := -1
	for _, s := range message {
		if s.Body == nil {
			spare += int(s.Len)
		}
	}
	tokens = min(tokens, spare)
	if tokens <= 0 {
		return message
	}
	message = slices.Clone(message)
	for i := len(message) - 1; tokens > 0; i-- {
		if s := &message[i]; s.Body == nil {
			cut := min(tokens, int(s.Len))
			s.Len -= int32(cut)
			tokens -= cut
		}
	}
	return message
}

// appendString joins segments of text. Literal ones meet just as they are; a space parts a word of ours from its neighbour.
func (w *promptWriter) appendString(dst []byte, segments []call.Segment) []byte {
	dst = append(dst, '"')
	opening, afterWord := len(dst), false
	for _, s := range segments {
		isWords := s.Body == nil
		if isWords && s.Len <= 0 || !isWords && s.Body.Text == "" {
			continue
		}
		touches := len(dst) > opening && dst[len(dst)-1] != ' ' && (isWords || afterWord && s.Body.Text[0] != ' ')
		if touches && !w.vocabulary.joined {
			dst = append(dst, ' ')
		}
		if isWords {
			dst = w.appendText(dst, s.ID, int(s.Len))
		} else {
			dst = appendEscaped(dst, s.Body.Text)
		}
		afterWord = isWords
	}
	return append(dst, '"')
}
