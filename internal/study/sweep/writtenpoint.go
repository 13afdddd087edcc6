package sweep

import (
	"bytes"
	stdjson "encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/loadline/loadline/internal/study"
)

// A writtenPoint is a point on its way into the JSON and the CSV. Its memory is used again for another.
type writtenPoint struct {
	*Point // Its metrics and summary are not used.
	cells  []cell
	// summary begins with the stored text, which is copied and not encoded again.
	summary []byte
	stored  bytes.Buffer

	compact, indented []byte
	row               []string
}

// load reports false for a point that is not finished, or that a Result from a file does not hold.
func (w *writtenPoint) load(r *Result, i int, withSummary bool) (found bool, err error) {
	w.cells, w.summary = w.cells[:0], nil
	c := r.source
	if c == nil {
		return w.loadHeld(r, i)
	}
	f, err := c.figuresOf(i)
	if f == nil {
		return false, err
	}
	w.Point = c.outlineOf(f)
	w.cells = c.appendCells(w.cells, f)
	if withSummary && f.error == "" {
		w.summary, err = c.sweep.summaryText(i, &w.stored)
	}
	return err == nil, err
}

func (w *writtenPoint) loadHeld(r *Result, i int) (found bool, err error) {
	if i >= len(r.Points) {
		return false, nil
	}
	w.Point = &r.Points[i]
	for name, value := range w.Metrics {
		w.cells = append(w.cells, cell{name, value, w.Change[name]})
	}
	w.summary, err = encode(w.Summary)
	return err == nil, err
}

// encode is empty for nil. It uses the standard library, since the fast one does not know the tag omitzero.
func encode[T any](value *T) ([]byte, error) {
	if value == nil {
		return nil, nil
	}
	var text bytes.Buffer
	encoder := stdjson.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

// setJSON gives the text that encoding the whole Point would.
func (w *writtenPoint) setJSON() error {
	const depthOfPoints = 2
	limit, err := encode(w.Limit)
	if err != nil {
		return err
	}
	w.compact, err = json.Append(w.compact[:0], w.Values, json.SortMapKeys)
	if err != nil {
		return err
	}
	slices.SortFunc(w.cells, func(a, b cell) int { return strings.Compare(a.name, b.name) })

	out := jsonWriter{text: w.indented[:0], depth: depthOfPoints}
	out.open()
	out.key("index").int(w.Index)
	out.key("values").encoded(w.compact)
	if w.Error != "" {
		out.key("error").scalar(w.Error)
	}
	w.writeFigures(&out, "metrics", func(c *cell) *study.Interval { return &c.value })
	w.writeFigures(&out, "change", func(c *cell) *study.Interval { return &c.change })
	out.key("seeds_met").int(w.SeedsMet)
	if w.SeedsOverloaded != 0 {
		out.key("seeds_overloaded").int(w.SeedsOverloaded)
	}
	if w.Pareto {
		out.key("pareto").scalar(true)
	}
	if limit != nil {
		out.key("limit").encoded(limit)
	}
	if w.summary != nil {
		out.key("summary").encoded(w.summary)
	}
	out.close()
	w.indented = out.text
	return out.err
}

// writeFigures writes an object with one figure of each cell, unless none is known.
func (w *writtenPoint) writeFigures(out *jsonWriter, key string, figureOf func(*cell) *study.Interval) {
	opened := false
	for i := range w.cells {
		figure := figureOf(&w.cells[i])
		if figure.N == 0 {
			continue
		}
		if !opened {
			out.key(key).open()
			opened = true
		}
		out.escapedKey(w.cells[i].name).open()
		out.key("mean").float(figure.Mean)
		if figure.Low != nil {
			out.key("low").float(*figure.Low)
		}
		if figure.High != nil {
			out.key("high").float(*figure.High)
		}
		out.key("n").int(figure.N)
		out.close()
	}
	if opened {
		out.close()
	}
}

func (w *writtenPoint) setRow(r *Result) {
	w.row = w.row[:0]
	for _, axis := range r.Axes {
		w.row = append(w.row, string(w.Values[axis]))
	}
	w.row = append(w.row, strconv.Itoa(w.SeedsMet), strconv.Itoa(w.SeedsOverloaded), strconv.FormatBool(w.Pareto))
	bounds := len(r.bounds())
	for _, m := range r.Metrics {
		var c cell
		if i := slices.IndexFunc(w.cells, func(c cell) bool { return c.name == m.Name }); i >= 0 {
			c = w.cells[i]
		}
		for _, figure := range [...]*study.Interval{&c.value, &c.change} {
			for _, v := range []*float64{&figure.Mean, figure.Low, figure.High}[:bounds] {
				text := ""
				if figure.N > 0 && v != nil {
					text = strconv.FormatFloat(*v, 'g', 8, 64)
				}
				w.row = append(w.row, text)
			}
		}
	}
	w.row = append(w.row, w.Error)
}
