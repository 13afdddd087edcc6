package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/badinput"
)

// MaxDepth is how deeply a JSON object may nest.
const MaxDepth = 200

// IsJSON reports whether text begins like something that NextObject reads.
// So do JSON lines under a title, which NextObject then names as the fault.
func IsJSON(text []byte) bool {
	titled := false
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		switch {
		case len(line) == 0 || isComment(line[0]):
		case titled:
			return line[0] == '{' && gjson.ValidBytes(line)
		case line[0] == '{' || line[0] == '[':
			return true
		default:
			titled = true
		}
	}
	return false
}

// isComment reports whether a line that begins so is a comment or a Markdown fence.
func isComment(first byte) bool { return first == '/' || first == '#' || first == '`' }

// NextObject returns the next JSON object, or io.EOF. The objects may stand one
// on a line, be indented over many, or be the items of an array. The result is
// valid JSON, and is good until the next read.
func (f *File) NextObject() ([]byte, error) {
	if err := f.skipToObject(); err != nil {
		return nil, err
	}
	if object := f.objectOnOneLine(); object != nil {
		return object, nil
	}
	object, err := f.scanObject()
	if err != nil {
		return nil, err
	}
	if !gjson.ValidBytes(object) {
		return nil, f.syntaxError(object, "")
	}
	return object, nil
}

func (f *File) skipToObject() error {
	for {
		f.line = f.nextLine
		b, err := f.text.ReadByte()
		switch {
		case errors.Is(err, io.EOF) && f.arrays > 0:
			return f.Errorf("", "the file ends before its closing ]; was it copied whole?")
		case err != nil:
			return explain(f.Name, err)
		case b == '{':
			return f.text.UnreadByte()
		case b == '\n':
			f.nextLine++
		case b == '[':
			f.arrays++
		case b == ']' && f.arrays > 0:
			f.arrays--
		case b == ' ', b == '\t', b == ',', b == utf8BOM[0], b == utf8BOM[1], b == utf8BOM[2]: // concatenated files keep their byte-order marks
		default:
			_ = f.text.UnreadByte()
			rest, err := f.NextLine()
			if err != nil {
				return err
			}
			if !isComment(b) {
				return f.Errorf("", "expected a JSON object such as {\"key\": 1}, found %s", Quote(rest))
			}
		}
	}
}

// objectOnOneLine is the fast path for JSON lines. It returns nil if it does not apply.
func (f *File) objectOnOneLine() []byte {
	if f.arrays > 0 { // the whole array may be one line, which each item would search again
		return nil
	}
	buffered, _ := f.text.Peek(f.text.Buffered())
	line, _, found := bytes.Cut(buffered, []byte("\n"))
	if !found || len(line) > 2*MaxDepth && bytes.Count(line, []byte("["))+bytes.Count(line, []byte("{")) > MaxDepth ||
		!gjson.ValidBytes(line) {
		return nil
	}
	_, _ = f.text.Discard(len(line))
	return line
}

var shapesObject = [256]bool{'\n': true, '"': true, '\\': true, '{': true, '[': true, '}': true, ']': true}

// scanObject reads to the brace that closes the object.
func (f *File) scanObject() ([]byte, error) {
	f.long = f.long[:0]
	var depth int
	var inString, escaped bool
	for len(f.long) <= MaxLine {
		if _, err := f.text.Peek(1); errors.Is(err, io.EOF) {
			return nil, f.syntaxError(f.long, "; was the file copied whole?")
		} else if err != nil {
			return nil, explain(f.Name, err)
		}
		buffered, _ := f.text.Peek(f.text.Buffered())
		for i, b := range buffered {
			switch {
			case !shapesObject[b] && !escaped:
			case b == '\n' && inString:
				return nil, f.syntaxError(append(f.long, buffered[:i+1]...), "")
			case b == '\n':
				f.nextLine++
			case escaped:
				escaped = false
			case inString:
				inString, escaped = b != '"', b == '\\'
			case b == '"':
				inString = true
			case b == '{', b == '[':
				depth++
				if depth > MaxDepth {
					return nil, f.Errorf("", "this object nests deeper than the limit of %d", MaxDepth)
				}
			case b == '}', b == ']':
				depth--
				if depth == 0 {
					f.long = append(f.long, buffered[:i+1]...)
					_, _ = f.text.Discard(i + 1)
					return f.long, nil
				}
			}
		}
		if len(f.long)+len(buffered) > cap(f.long) { // append would grow by a quarter, and so copy a large object five times.
			f.long = slices.Grow(f.long, min(len(f.long), MaxLine-len(f.long))+len(buffered))
		}
		f.long = append(f.long, buffered...)
		_, _ = f.text.Discard(len(buffered))
	}
	return nil, f.tooLong("object")
}

// syntaxError asks encoding/json what is wrong with an object, since gjson does not say.
func (f *File) syntaxError(object []byte, hintIfShort string) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(object, new(json.RawMessage)))
	if !ok {
		return f.Errorf("", "not valid JSON")
	}
	at := max(0, int(syntax.Offset)-1)
	if hintIfShort != "" && at >= len(object)-1 {
		return f.Errorf("", "this object is never closed%s", hintIfShort)
	}
	lineStart := bytes.LastIndexByte(object[:at], '\n') + 1
	if at == lineStart && object[at] == '{' {
		return f.Errorf("", "this object is never closed")
	}
	near, _, _ := bytes.Cut(object[max(lineStart, at-24):min(len(object), at+12)], []byte("\n"))
	line := f.line + bytes.Count(object[:at], []byte("\n"))
	return badinput.At(f.Name, line, "", "not valid JSON near `%s`: %v", bytes.ToValidUTF8(near, nil), syntax)
}
