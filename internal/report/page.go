package report

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
	"golang.org/x/term"
)

// Absent stands in a table for a figure that has no samples.
const Absent = "-"

// A Page is text for a terminal, built from blocks with a blank line between them.
type Page struct {
	text  strings.Builder
	out   io.Writer
	color bool
}

// NewPage returns a page that Flush writes to out. It has bold headings if out
// is a terminal and NO_COLOR is not set.
func NewPage(out io.Writer) *Page {
	return &Page{out: out, color: IsTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether a person is watching w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Flush writes the page out.
func (p *Page) Flush() error {
	_, err := io.WriteString(p.out, p.text.String())
	p.text.Reset()
	return err
}

// Break starts a new block.
func (p *Page) Break() {
	if p.text.Len() > 0 && !strings.HasSuffix(p.text.String(), "\n\n") {
		p.text.WriteByte('\n')
	}
}

// Linef adds a line to the current block.
func (p *Page) Linef(format string, args ...any) {
	p.text.WriteString(Plain(fmt.Sprintf(format, args...)) + "\n")
}

// Headingf starts a block with a bold line.
func (p *Page) Headingf(format string, args ...any) {
	p.Break()
	line := Plain(fmt.Sprintf(format, args...))
	if p.color {
		line = "\x1b[1m" + line + "\x1b[0m"
	}
	p.text.WriteString(line + "\n")
}

// Factf adds a labelled line. The labels of a block line up.
func (p *Page) Factf(label, format string, args ...any) {
	p.Linef("%-12s%s", label, fmt.Sprintf(format, args...))
}

// Table adds a block with a heading row. Columns of figures align to the
// right, and columns that are absent in every row are left out.
func (p *Page) Table(header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	lines := make([]string, 1+len(rows))
	for column, title := range header {
		cells := []string{Plain(title)}
		for _, row := range rows {
			cells = append(cells, "")
			if column < len(row) {
				cells[len(cells)-1] = Plain(row[column])
			}
		}
		if slices.ContainsFunc(cells[1:], isPresent) {
			for i, cell := range align(cells, column > 0 && !slices.ContainsFunc(cells[1:], isWord)) {
				lines[i] += cell + "  "
			}
		}
	}
	p.Headingf("%s", strings.TrimRight(lines[0], " "))
	for _, line := range lines[1:] {
		p.Linef("%s", strings.TrimRight(line, " "))
	}
}

func isPresent(cell string) bool { return cell != Absent && cell != "" }

func isWord(cell string) bool {
	return isPresent(cell) && !strings.ContainsAny(cell[:1], "0123456789+-$<>")
}

func align(cells []string, right bool) []string {
	width := 0
	for _, cell := range cells {
		width = max(width, runewidth.StringWidth(cell))
	}
	for i, cell := range cells {
		if cells[i] = runewidth.FillRight(cell, width); right {
			cells[i] = runewidth.FillLeft(cell, width)
		}
	}
	return cells
}
