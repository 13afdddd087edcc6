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
	// summary is the stored text, which is copied and not encoded again.
	summary []byte
	stored  bytes.Buffer

	metrics, change, compact, indented []byte
	row                                []string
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
	slices.SortFunc(w.cells, func(a, b cell) int { return strings.Compare(a.name, b.name) })
	w.metrics, w.change = w.metrics[:0], w.change[:0]
	for i := 0; i < len(w.cells) && err == nil; i++ {
		c := &w.cells[i]
		w.metrics, err = addMember(w.metrics, c.name, &c.value)
		if err == nil && c.change.N > 0 {
			w.change, err = addMember(w.change, c.name, &c.change)
		}
	}
	if err != nil {
		return err
	}
	w.compact, err = json.Append(w.compact[:0], &struct {
		Index           int                    `json:"index"`
		Values          map[string]study.Label `json:"values"`
		Error           string                 `json:"error,omitempty"`
		Metrics         json.RawMessage        `json:"metrics,omitempty"`
		Change          json.RawMessage        `json:"change,omitempty"`
		SeedsMet        int                    `json:"seeds_met"`
		SeedsOverloaded int                    `json:"seeds_overloaded,omitempty"`
		Pareto          bool                   `json:"pareto,omitempty"`
		Limit           json.RawMessage        `json:"limit,omitempty"`
		Summary         json.RawMessage        `json:"summary,omitempty"`
	}{
		w.Index, w.Values, w.Error, w.metrics, w.change, w.SeedsMet, w.SeedsOverloaded, w.Pareto, limit, w.summary,
	}, json.SortMapKeys|json.TrustRawMessage)
	if err == nil {
		w.indented = appendIndented(w.indented[:0], w.compact, depthOfPoints)
	}
	return err
}

// addMember adds to a JSON object, or begins one. Encoding a map would take most of the time of a point.
func addMember(object []byte, name string, value *study.Interval) ([]byte, error) {
	if len(object) == 0 {
		object = append(object, '{')
	} else {
		object[len(object)-1] = ','
	}
	object, err := json.Append(append(json.AppendEscape(object, name, 0), ':'), value, 0)
	return append(object, '}'), err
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
