package trace

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/traffic/tokenizer"
	"github.com/loadline/loadline/scenario"
)

const (
	// pieceBytes is about how finely text is cut. Two prompts share up to the last piece that they have in common.
	pieceBytes = 128
	// maxCounted bounds the memory of lengths already worked out.
	maxCounted = 1 << 21
)

// literals turns text into segments, such that prompts with equal beginnings have equal first segments.
type literals struct {
	options       *scenario.Trace
	tokenizerPath string
	tokenizer     *tokenizer.Tokenizer
	// lengths holds each piece's by the text up to its end, and each reply's by its own.
	lengths   map[uint64]int32
	textSoFar rng.Key
	newPieces []newPiece
	err       error

	used, estimated, stated, hasMedia bool
}

// A newPiece is a piece of the current prompt that no earlier prompt had, so its length may still be adjusted.
type newPiece struct {
	index int
	key   uint64
}

func (l *literals) begin() {
	if !l.used && l.tokenizerPath != "" {
		l.tokenizer, l.err = tokenizer.Load(l.tokenizerPath)
	}
	if !l.used || len(l.lengths) > maxCounted {
		l.used, l.lengths = true, map[uint64]int32{}
	}
}

func (l *literals) release() { l.tokenizer, l.lengths = nil, nil }

func (l *literals) count(piece string, continues bool) int32 {
	switch {
	case l.tokenizer == nil:
		return int32(max(1, text.Count(piece)))
	case continues:
		return int32(max(1, l.tokenizer.CountRest(piece)))
	}
	return int32(max(1, l.tokenizer.Count(piece)))
}

// prompt appends messages. stated is their length as the trace gives it, or 0.
func (l *literals) prompt(prompt []call.Segment, messages []message, stated int) []call.Segment {
	l.begin()
	first := len(prompt)
	l.newPieces, l.textSoFar = l.newPieces[:0], 0
	framing := 0 // template tokens that the next piece will carry
	for _, m := range messages {
		framing += l.options.MessageTokens
		for rest := m.text; rest != ""; {
			continues := len(rest) < len(m.text)
			var piece string
			if m.role == call.Assistant { // whole and bare, to match the reply that it was
				piece, rest = rest, ""
				prompt = l.appendPiece(prompt, m.role, piece, false, 0)
				continue
			}
			piece, rest = cutPiece(rest)
			prompt, framing = l.appendPiece(prompt, m.role, piece, continues, framing), 0
		}
		for _, media := range m.media {
			l.hasMedia = true
			prompt = append(prompt, call.Segment{
				ID: hashText(m.role, string(media.Kind)+media.Source), Len: int32(cmp.Or(l.options.MediaTokens, media.Tokens())), Role: m.role, Body: &call.Body{Media: &media},
			})
		}
	}
	if stated > 0 && l.tokenizer == nil && len(prompt) > first {
		l.stated = true
		return l.fit(prompt, first, stated)
	}
	l.estimated = l.tokenizer == nil
	if call.Tokens(prompt) > MaxTokens {
		l.err = cmp.Or(l.err, badinput.At(l.options.File, 0, "", "a prompt is over the limit of %d tokens", MaxTokens))
	}
	return prompt
}

func (l *literals) appendPiece(prompt []call.Segment, role call.Role, piece string, continues bool, framing int) []call.Segment {
	id := hashText(role, piece)
	l.textSoFar = l.textSoFar.Index(id)
	key := uint64(l.textSoFar)
	if role == call.Assistant {
		key = id
	}
	length, known := l.lengths[key]
	if !known {
		length = l.count(piece, continues)
		l.lengths[key] = length
		l.newPieces = append(l.newPieces, newPiece{len(prompt), key})
	}
	return append(prompt, call.Segment{ID: id, Len: length + int32(framing), Role: role, Body: &call.Body{Text: piece}})
}

// fit makes prompt[first:] as long as the trace states. Text that was seen before
// keeps its length, so that it still matches; new text makes up the difference.
func (l *literals) fit(prompt []call.Segment, first, stated int) []call.Segment {
	missing := stated - call.Tokens(prompt[first:])
	flexible := 0
	for _, piece := range l.newPieces {
		flexible += int(prompt[piece.index].Len)
	}
	if flexible+missing >= len(l.newPieces) {
		for _, piece := range l.newPieces {
			length := int(prompt[piece.index].Len)
			change := max(1-length, missing*length/flexible)
			prompt[piece.index].Len += int32(change)
			l.lengths[piece.key] = max(1, l.lengths[piece.key]+int32(change))
			missing, flexible = missing-change, flexible-length
		}
	}
	// Whatever is left comes off the end, which is the part least likely to be shared.
	for i := len(prompt) - 1; missing != 0 && i >= first; i-- {
		change := max(1-int(prompt[i].Len), missing)
		prompt[i].Len += int32(change)
		missing -= change
	}
	if missing < 0 { // more pieces than tokens: the stated length cannot be this text's
		return append(prompt[:first], fresh(stated))
	}
	return prompt
}

// reply is a recorded reply. A later prompt that quotes it gets the same segment.
func (l *literals) reply(words string, stated int) call.Segment {
	l.begin()
	id := hashText(call.Assistant, words)
	length, known := l.lengths[id]
	switch {
	case stated > 0 && l.tokenizer == nil:
		length = int32(stated)
		l.stated = true
	case !known:
		length = l.count(words, false)
		l.estimated = l.tokenizer == nil
	}
	l.lengths[id] = length
	return call.Segment{ID: id, Len: length, Role: call.Assistant}
}

// cutPiece cuts where a tokenizer would: between a word and the space before the
// next, or after a line end or an ideographic full stop. Where it cuts depends
// on nothing further ahead, so equal beginnings are cut alike.
func cutPiece(text string) (piece, rest string) {
	for i := pieceBytes; i < len(text)-1; i++ {
		switch {
		case text[i] == ' ':
			if before, _ := utf8.DecodeLastRuneInString(text[:i]); unicode.IsLetter(before) && startsWithLetter(text[i+1:]) {
				return text[:i], text[i:]
			}
		case text[i-1] == '\n' && i >= 2*pieceBytes, strings.HasSuffix(text[:i], "。"):
			if startsWithLetter(text[i:]) {
				if text[i-1] != '\n' { // the stop goes with the next word, as it does in a tokenizer
					i -= len("。")
				}
				return text[:i], text[i:]
			}
		}
	}
	return text, ""
}

func startsWithLetter(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return unicode.IsLetter(first)
}

func hashText(role call.Role, text string) uint64 {
	return uint64(rng.Key(0).Index(uint64(role)).Name(text))
}

func (l *literals) addNotices(notices *notice.List) {
	if l.estimated {
		notices.Warnf("trace-estimated-tokens", "token counts are estimated from the text; --tokenizer with the model's tokenizer.json makes them exact.")
	}
	if l.stated {
		notices.Notef("trace-stated-tokens", "the token counts that it states were used; to count its text instead, give --tokenizer.")
	}
	if l.hasMedia && l.options.MediaTokens == 0 {
		notices.Notef("trace-media-tokens", "its images, sounds and videos were counted as if of a usual size; set trace.media_tokens to your model's figure.")
	}
	if l.used && l.options.Wrap && l.options.WrapText == "fresh" {
		notices.Warnf("trace-repeated-text", "literal text is the same in every pass, so later passes may find it in the cache.")
	}
}
