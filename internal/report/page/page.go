// Package page lays out text and tables for a terminal, and formats numbers for people. It knows
// nothing of what it shows, so the charts and the stand-ins can use it without importing every study.
package page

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

// A Page is text for a terminal, in paragraphs with a blank line between them.
type Page struct {
	blocks []Block
	out    io.Writer
	color  bool
}

// A Block is what one call added to a page.
type Block struct {
	Kind        BlockKind
	Label, Text string
	Columns     []Column
	// Command says that a fact is a command line, to be copied as it is.
	Command bool
}

// A BlockKind says which call that was.
type BlockKind int

// The kinds of block.
const (
	BreakBlock BlockKind = iota
	LineBlock
	HeadingBlock
	FactBlock
	TableBlock
)

// A Column is part of a table.
type Column struct {
	Title   string
	Cells   []string
	Figures bool // It holds numbers and no words.
	// Tones has one for each cell, or is nil.
	Tones []Tone
}

// A Tone says whether a cell is good or bad. An HTML page colours the cell by it.
type Tone string

// The tones. The zero value is neutral.
const (
	Good     Tone = "good"
	Marginal Tone = "warn"
	Bad      Tone = "bad"
)

// ToneIf is Good or Bad.
func ToneIf(good bool) Tone {
	if good {
		return Good
	}
	return Bad
}

// New returns a page that Flush writes to out. It has bold headings if out
// is a terminal and NO_COLOR is not set.
func New(out io.Writer) *Page {
	return &Page{out: out, color: IsTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

// IsTerminal reports whether a person is watching w.
func IsTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Blocks returns what has been added, for another medium to set out.
func (p *Page) Blocks() []Block { return p.blocks }

// Break starts a new paragraph.
func (p *Page) Break() { p.blocks = append(p.blocks, Block{Kind: BreakBlock}) }

// Linef adds a line to the current paragraph.
func (p *Page) Linef(format string, args ...any) { p.addf(LineBlock, "", format, args...) }

// Headingf starts a paragraph with a bold line.
func (p *Page) Headingf(format string, args ...any) { p.addf(HeadingBlock, "", format, args...) }

// Factf adds a labelled line. The labels of a paragraph line up.
func (p *Page) Factf(label, format string, args ...any) { p.addf(FactBlock, label, format, args...) }

// Commandf adds a labelled command line.
func (p *Page) Commandf(label, format string, args ...any) {
	p.Factf(label, format, args...)
	p.blocks[len(p.blocks)-1].Command = true
}

func (p *Page) addf(kind BlockKind, label, format string, args ...any) {
	p.blocks = append(p.blocks, Block{Kind: kind, Label: Plain(label), Text: Plain(fmt.Sprintf(format, args...))})
}

// Table adds a paragraph with a heading row. Columns of figures align to the
// right, and columns that are absent in every row are left out.
func (p *Page) Table(header []string, rows [][]string) { p.VerdictTable(header, rows, nil) }

// VerdictTable is Table with a tone for the last cell of each row.
func (p *Page) VerdictTable(header []string, rows [][]string, tones []Tone) {
	table := Block{Kind: TableBlock}
	for i, title := range header {
		cells := make([]string, len(rows))
		for j, row := range rows {
			if i < len(row) {
				cells[j] = Plain(row[i])
			}
		}
		if slices.ContainsFunc(cells, isPresent) {
			column := Column{Title: Plain(title), Cells: cells, Figures: i > 0 && !slices.ContainsFunc(cells, isWord)}
			if i == len(header)-1 {
				column.Tones = tones
			}
			table.Columns = append(table.Columns, column)
		}
	}
	if table.Columns != nil {
		p.blocks = append(p.blocks, table)
	}
}

// Flush writes the page out.
func (p *Page) Flush() error {
	var text strings.Builder
	for _, b := range p.blocks {
		lines := b.lines()
		if b.Kind != LineBlock && b.Kind != FactBlock && text.Len() > 0 && !strings.HasSuffix(text.String(), "\n\n") {
			text.WriteByte('\n')
		}
		if p.color && (b.Kind == HeadingBlock || b.Kind == TableBlock) {
			lines[0] = "\x1b[1m" + lines[0] + "\x1b[0m"
		}
		for _, line := range lines {
			text.WriteString(line + "\n")
		}
	}
	p.blocks = nil
	_, err := io.WriteString(p.out, text.String())
	return err
}

func (b Block) lines() []string {
	switch b.Kind {
	case BreakBlock:
		return nil
	case FactBlock:
		return []string{fmt.Sprintf("%-12s%s", b.Label, b.Text)}
	case TableBlock:
		lines := make([]string, 1+len(b.Columns[0].Cells))
		for _, column := range b.Columns {
			for i, cell := range align(append([]string{column.Title}, column.Cells...), column.Figures) {
				lines[i] += cell + "  "
			}
		}
		for i, line := range lines {
			lines[i] = strings.TrimRight(line, " ")
		}
		return lines
	}
	return []string{b.Text}
}

func isPresent(cell string) bool { return cell != Absent && cell != "" }

func isWord(cell string) bool {
	return isPresent(cell) && (strings.HasPrefix(cell, "--") || strings.Contains(cell, " × ") || !strings.ContainsAny(cell[:1], "0123456789+-$<>"))
}

func align(cells []string, right bool) []string {
	width := 0
	for _, cell := range cells {
		width = max(width, runewidth.StringWidth(cell))
	}
	for i, cell := range cells {
		cells[i] = runewidth.FillRight(cell, width)
		if right {
			cells[i] = runewidth.FillLeft(cell, width)
		}
	}
	return cells
}
