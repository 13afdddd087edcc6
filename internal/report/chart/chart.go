// Package chart lays out plots and bar charts as shapes, which a page writes as
// SVG. It makes no markup itself, so a user's text in a label stays text.
package chart

import (
	"fmt"
	"math"

	"github.com/mattn/go-runewidth"
)

// A Chart is a Plot or a Bars.
type Chart interface {
	// Draw returns nil if there is nothing to show.
	Draw() *Drawing
}

// A Color names a colour of the page's theme. The zero value takes the next in the palette.
type Color string

// The colours that carry a meaning.
const (
	Good  Color = "good"
	Bad   Color = "bad"
	Warn  Color = "warn"
	Muted Color = "muted"
)

// PaletteSize is how many series can be told apart.
const PaletteSize = 8

// Palette returns the i-th colour that means nothing.
func Palette(i int) Color { return Color(fmt.Sprint("c", i%PaletteSize)) }

// A Rule is a dashed line across a chart, such as an objective's bound.
type Rule struct {
	At    float64
	Label string
	Color Color // Muted by default
}

// A Drawing is a chart that has been laid out.
type Drawing struct {
	Title, Note   string
	Wide          bool
	Width, Height float64
	Legend        []Key
	Shapes        []Shape
}

// A Key is an entry of a legend.
type Key struct {
	Name  string
	Color Color
}

// A Shape is an SVG path or, if it has none, a text at X and Y.
type Shape struct {
	Class, Path string
	Color       Color
	X, Y        float64
	Text        string
	Tip         string // shown on hover
}

const (
	narrowWidth, wideWidth = 510, 1070
	// letterWidth is that of the widest usual letter of a label. Text cannot be measured without a browser.
	letterWidth = 6.6
)

func newDrawing(title, note string, wide bool, height float64) *Drawing {
	d := &Drawing{Title: title, Note: note, Wide: wide, Width: narrowWidth, Height: height}
	if wide {
		d.Width = wideWidth
	}
	return d
}

func (d *Drawing) path(class string, color Color, tip, format string, args ...any) {
	d.Shapes = append(d.Shapes, Shape{Class: class, Color: color, Tip: tip, Path: fmt.Sprintf(format, args...)})
}

func (d *Drawing) line(class string, color Color, x1, y1, x2, y2 float64) {
	d.path(class, color, "", "M%.1f %.1fL%.1f %.1f", x1, y1, x2, y2)
}

func (d *Drawing) box(class string, color Color, tip string, x1, y1, x2, y2 float64) {
	d.path(class, color, tip, "M%.1f %.1fH%.1fV%.1fH%.1fZ", x1, y1, x2, y2, x1)
}

func (d *Drawing) dot(color Color, tip string, x, y, r float64) {
	d.path("mark dot", color, tip, "M%.1f %.1fa%g %[3]g 0 1 0 %g 0a%[3]g %[3]g 0 1 0 -%[4]g 0", x-r, y, r, 2*r)
}

func (d *Drawing) text(class string, color Color, x, y float64, text string) {
	if text != "" {
		d.Shapes = append(d.Shapes, Shape{Class: class, Color: color, X: math.Round(x), Y: math.Round(y), Text: text})
	}
}

func textWidth(text string) float64 { return letterWidth * float64(runewidth.StringWidth(text)) }

func fit(text string, width float64) string {
	return runewidth.Truncate(text, int(width/letterWidth+0.01), "…")
}
