package sweep

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"slices"
	"sync"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/textfile"
)

// WriteJSON writes the Result with every point, holding only a few at a time.
func (r *Result) WriteJSON(w io.Writer) error { return r.WriteJSONAndCSV(w, nil) }

// WriteCSV writes a row for each point: its values, and each metric's mean and
// change from the baseline, with their intervals if there are several seeds.
func (r *Result) WriteCSV(w io.Writer) error { return r.WriteJSONAndCSV(nil, w) }

// WriteJSONAndCSV writes both from one reading of the stored results. Either writer may be nil.
func (r *Result) WriteJSONAndCSV(document, rows io.Writer) error {
	head := *r
	head.Points = []Point{}
	var opening bytes.Buffer
	if err := atomicfile.JSON(head)(&opening); err != nil {
		return err
	}
	out := bufio.NewWriterSize(cmp.Or(document, io.Discard), 1<<18) // which keeps its first error for Flush
	table := textfile.NewCSVWriter(cmp.Or(rows, io.Discard))
	_, _ = out.Write(bytes.TrimSuffix(opening.Bytes(), []byte("]\n}\n")))
	if err := table.Write(r.header()...); err != nil {
		return err
	}

	spare := sync.Pool{New: func() any { return new(writtenPoint) }}
	prepare := func(i int) (*writtenPoint, error) {
		written := spare.Get().(*writtenPoint)
		found, err := written.load(r, i, document != nil)
		if !found {
			return nil, err
		}
		if rows != nil {
			written.setRow(r)
		}
		if document != nil {
			err = written.setJSON()
		}
		return written, err
	}
	separator := "\n    "
	err := inOrder(r.Total, prepare, func(written *writtenPoint) error {
		defer spare.Put(written)
		_, _ = out.WriteString(separator)
		separator = ",\n    "
		_, err := out.Write(written.indented)
		return cmp.Or(err, table.Write(written.row...))
	})
	if err != nil {
		return err
	}
	_, _ = out.WriteString("\n  ]\n}\n")
	return cmp.Or(out.Flush(), table.Flush())
}

var columnUnits = map[string]string{"ms": "_ms", "/s": "_per_s"}

// bounds are the endings of the columns of one figure.
func (r *Result) bounds() []string {
	if r.Seeds > 1 {
		return []string{"", "_low", "_high"}
	}
	return []string{""}
}

func (r *Result) header() []string {
	header := append(slices.Clone(r.Axes), "seeds_met", "seeds_overloaded", "pareto")
	for _, m := range r.Metrics {
		for _, name := range []string{m.Name + columnUnits[m.Unit], m.Name + "_change"} {
			for _, bound := range r.bounds() {
				header = append(header, name+bound)
			}
		}
	}
	return append(header, "error")
}
