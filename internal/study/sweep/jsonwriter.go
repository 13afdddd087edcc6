package sweep

import (
	"cmp"
	"math"
	"strconv"

	"github.com/segmentio/encoding/json"
)

// A jsonWriter writes nested objects as encoding/json would indent them, in one pass. It keeps its first error.
type jsonWriter struct {
	text  []byte
	depth int
	err   error
}

func (w *jsonWriter) open() {
	w.text = append(w.text, '{')
	w.depth++
}

// close ends an object, which must have a member.
func (w *jsonWriter) close() {
	w.depth--
	w.text = append(appendNewline(w.text, w.depth), '}')
}

// key begins a member whose name needs no escaping.
func (w *jsonWriter) key(name string) *jsonWriter {
	w.beginMember()
	w.text = append(append(append(w.text, '"'), name...), `": `...)
	return w
}

// escapedKey begins a member with any name.
func (w *jsonWriter) escapedKey(name string) *jsonWriter {
	w.beginMember()
	w.text = append(json.AppendEscape(w.text, name, 0), ": "...)
	return w
}

func (w *jsonWriter) beginMember() {
	if w.text[len(w.text)-1] != '{' {
		w.text = append(w.text, ',')
	}
	w.text = appendNewline(w.text, w.depth)
}

func (w *jsonWriter) int(n int) { w.text = strconv.AppendInt(w.text, int64(n), 10) }

func (w *jsonWriter) float(v float64) {
	const leastPlain, leastWithExponent = 1e-6, 1e21
	if size := math.Abs(v); size == 0 || leastPlain <= size && size < leastWithExponent {
		w.text = strconv.AppendFloat(w.text, v, 'f', -1, 64)
	} else {
		w.scalar(v)
	}
}

// scalar writes any value that has no members, more slowly.
func (w *jsonWriter) scalar(value any) {
	text, err := json.Append(w.text, value, 0)
	w.text = text
	w.err = cmp.Or(w.err, err)
}

// encoded writes the value that some compact JSON begins with.
func (w *jsonWriter) encoded(compact []byte) { w.text = appendIndented(w.text, compact, w.depth) }
