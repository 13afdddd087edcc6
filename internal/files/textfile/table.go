package textfile

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
)

// A Table streams the rows of a CSV or TSV file. Like bufio.Scanner it keeps
// its first error, after which Next is false:
//
//	t, err := textfile.OpenTable(path, "gpu", "ttft_ms")
//	defer t.Close()
//	gpu, ttft := t.Require("gpu"), t.Column("ttft_ms", "ttft")
//	for t.Next() {
//		use(t.Text(gpu), t.Float(ttft))
//	}
//	return t.Err()
type Table struct {
	*File
	Header  []string // as written
	Decimal Decimal

	rows       *csv.Reader
	budget     rowBudget
	linesAbove int
	cells      []string
	err        error
}

// A Column is a position in the header, or Absent. An absent column's cells are empty.
type Column int

// Absent is a column that the table does not have.
const Absent Column = -1

// OpenTable opens a table. known are column names that it may have: they tell
// the header from any title above it, and the separator from other marks.
func OpenTable(path string, known ...string) (*Table, error) {
	f, err := Open(path)
	if err != nil {
		return nil, err
	}
	t, err := f.Table(known...)
	if err != nil {
		_ = f.Close()
	}
	return t, err
}

// Table reads the file as a table; see OpenTable.
func (f *File) Table(known ...string) (*Table, error) {
	head, err := f.Head()
	if err != nil {
		return nil, err
	}
	dialect := findDialect(head, known)
	if dialect.headerLine == 0 {
		return nil, badinput.At(f.Name, 0, "", "is empty")
	}
	for range dialect.headerLine - 1 {
		if _, err := f.NextLine(); err != nil {
			return nil, err
		}
	}
	t := &Table{File: f, Decimal: dialect.decimal, linesAbove: f.nextLine - 1, budget: rowBudget{file: f, separator: byte(dialect.separator)}}
	t.rows = newCSVReader(&t.budget, dialect.separator)
	if !t.readRow() {
		return nil, cmp.Or(t.err, f.Errorf("", "has no header"))
	}
	for i := range t.cells {
		t.Header = append(t.Header, t.Text(Column(i)))
	}
	for len(t.Header) > 1 && t.Header[len(t.Header)-1] == "" {
		t.Header = t.Header[:len(t.Header)-1]
	}
	if dialect.known == 0 && slices.ContainsFunc(t.Header, func(name string) bool { _, err := t.Decimal.Float(name); return err == nil }) {
		return nil, f.Errorf("", "the first row holds values; add a header that names the columns")
	}
	return t, nil
}

// Column finds the first of the names that the header has, however it is spelt (see Fold).
func (t *Table) Column(names ...string) Column {
	for _, name := range names {
		same := func(written string) bool { return Fold(written) == Fold(name) }
		if i := slices.IndexFunc(t.Header, same); i >= 0 {
			if slices.ContainsFunc(t.Header[i+1:], same) {
				t.Fail(Column(i), "two columns have this name; remove or rename one")
			}
			return Column(i)
		}
	}
	return Absent
}

// Require is Column for one that must be there.
func (t *Table) Require(names ...string) Column {
	c := t.Column(names...)
	if c == Absent {
		t.Fail(Absent, "no column is named %s; the header has %s", names[0], Quote(strings.Join(t.Header, ", ")))
	}
	return c
}

// Next moves to the next row that is not blank.
func (t *Table) Next() bool {
	afterTotals := len(t.cells) > 1 && isTotal(t.cells[0])
	for t.err == nil && t.readRow() {
		filled := len(t.cells)
		for filled > 0 && strings.TrimSpace(t.cells[filled-1]) == "" {
			filled--
		}
		switch {
		case filled == 0, filled == 1 && strings.HasPrefix(t.cells[0], "```"):
			continue
		case len(t.cells) == 1 && len(t.Header) > 1 && strings.HasPrefix(t.cells[0], "#"):
			continue
		case len(t.cells) < len(t.Header):
			t.Fail(Absent, "this row has only %d of the header's %d cells", len(t.cells), len(t.Header))
		case filled > len(t.Header):
			t.Fail(Absent, "this row has %d cells and the header %d; put quotes around a value that holds the separator", filled, len(t.Header))
		}
		return t.err == nil
	}
	if afterTotals {
		t.Fail(Absent, totalsAdvice)
	}
	return false
}

const totalsAdvice = "the last row holds totals; delete it"

func isTotal(cell string) bool {
	return len(cell) >= 3 && len(cell) <= 12 && cell[0] > '9' && slices.Contains([]string{"total", "totals", "sum", "grandtotal"}, Fold(cell))
}

func (t *Table) readRow() bool {
	t.budget.spent, t.budget.cells = 0, 0
	cells, err := t.rows.Read()
	if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
		t.line = t.linesAbove + syntax.StartLine
		t.Fail(Absent, "a quote in this row is stray or never closed; put quotes around the whole value, and double any inside it")
		return false
	}
	if err != nil {
		if !errors.Is(err, io.EOF) {
			t.err = err
		}
		return false
	}
	line, _ := t.rows.FieldPos(0)
	t.cells, t.line = cells, t.linesAbove+line
	return true
}

// Err is the first error met, by the table or by Fail.
func (t *Table) Err() error { return t.err }

// Fail ends the table with bad input in a column, which may be Absent, of the current row.
func (t *Table) Fail(c Column, format string, args ...any) {
	if t.err != nil {
		return
	}
	name := ""
	if c != Absent {
		name = t.Header[c]
	}
	t.err = t.Errorf(name, format, args...)
}

// Raw returns a cell with any spaces after it.
func (t *Table) Raw(c Column) string {
	if c == Absent || int(c) >= len(t.cells) {
		return ""
	}
	return unguard(t.cells[c])
}

// Text returns a cell without the spaces around it.
func (t *Table) Text(c Column) string { return strings.TrimSpace(t.Raw(c)) }

// Has reports whether a cell holds anything.
func (t *Table) Has(c Column) bool { return t.Text(c) != "" }

// Float returns a cell that must hold a finite number.
func (t *Table) Float(c Column) float64 {
	v, err := t.Decimal.Float(t.Text(c))
	t.check(c, err)
	return v
}

// Int returns a cell that must hold a whole number.
func (t *Table) Int(c Column) int {
	v, err := t.Decimal.Int(t.Text(c))
	t.check(c, err)
	return int(v)
}

// Bool returns a cell that must hold true, false, yes, no, 1 or 0. An empty one is false.
func (t *Table) Bool(c Column) bool {
	switch strings.ToLower(t.Text(c)) {
	case "true", "yes", "1", "1.0":
		return true
	case "false", "no", "0", "0.0", "":
	default:
		t.Fail(c, "%s is neither true nor false", Quote(t.Text(c)))
	}
	return false
}

func (t *Table) check(c Column, err error) {
	if err != nil && t.err == nil {
		t.Fail(c, "%v", err)
		t.err = t.Explain(t.err)
	}
}

// Explain replaces an error about the current row with its likely cause, if there is one.
func (t *Table) Explain(err error) error {
	if len(t.cells) > 0 && isTotal(t.cells[0]) {
		return t.Errorf("", totalsAdvice)
	}
	return err
}

// maxCells bounds a row, since each cell takes far more memory than its separator.
const maxCells = 500_000

// rowBudget stops an unclosed quote, or a row of countless cells, from filling memory.
type rowBudget struct {
	file  *File
	spent int

	separator byte
	cells     int
	inQuotes  bool
}

func (b *rowBudget) Read(p []byte) (int, error) {
	if b.spent > MaxLine {
		return 0, b.file.tooLong("row, or the next,")
	}
	if b.cells > maxCells {
		return 0, b.file.Errorf("", "a row has more than the limit of %d cells", maxCells)
	}
	n, err := b.file.Read(p)
	b.spent += n
	b.countCells(p[:n])
	return n, err
}

func (b *rowBudget) countCells(text []byte) {
	for more := true; more; {
		var part []byte
		part, text, more = bytes.Cut(text, []byte{'"'})
		if !b.inQuotes {
			b.cells += bytes.Count(part, []byte{b.separator})
		}
		b.inQuotes = b.inQuotes != more
	}
}
