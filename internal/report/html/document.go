// Package html writes an answer as one page that needs no network and runs no
// script. Its facts and tables are the terminal's own, set out with charts.
package html

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
)

var (
	//go:embed page.tmpl
	pageSource string
	//go:embed style.css
	styleSource string

	pageTemplate = sync.OnceValue(func() *template.Template {
		style := func() template.CSS { return template.CSS(styleSource) }
		return template.Must(template.New("page").Funcs(template.FuncMap{"style": style}).Parse(pageSource))
	})
)

// A Document is a page being put together. Whatever the order of the calls, it
// opens with the verdict, the tiles, the warnings and how far to trust the figures.
type Document struct{ content content }

// content is what the template reads.
type content struct {
	Overview
	Maker    string
	Sections []*section
}

// An Overview is the top of a page, for a front end that draws the rest itself.
type Overview struct {
	Subject, Headline string
	Tone              chart.Color
	Tiles             []Tile
	Invalid, Warnings []string
	Trust             []string
}

type section struct {
	Title string
	Parts []*part
}

// A part has one of its fields set, or a Code with a Heading to fold it under.
type part struct {
	Heading, Code string
	Lines         []string
	Facts         []fact
	Table         *table
	Charts        []*chart.Drawing
}

// A Tile is a figure to be seen at a glance.
type Tile struct {
	Label, Value, Unit, Note string
	Tone                     chart.Color
}

// New returns an empty page. maker names the command and its version.
func New(maker string) *Document { return &Document{content{Maker: maker}} }

// Verdict sets the answer, in one sentence under what it is about. tone may be empty.
func (d *Document) Verdict(tone chart.Color, subject, headline string) {
	d.content.Tone = tone
	d.content.Subject = page.Plain(subject)
	d.content.Headline = strings.TrimSuffix(page.Plain(headline), ".")
}

// Tiles adds figures under the verdict.
func (d *Document) Tiles(tiles ...Tile) { d.content.Tiles = append(d.content.Tiles, tiles...) }

// Warn lists what may mislead, and the causes for which the figures cannot be trusted at all.
func (d *Document) Warn(warnings, invalid []string) {
	d.content.Warnings = append(d.content.Warnings, warnings...)
	d.content.Invalid = append(d.content.Invalid, invalid...)
}

// Section starts a titled part of the page. One that stays empty is left out.
func (d *Document) Section(title string) {
	d.content.Sections = append(d.content.Sections, &section{Title: title})
}

// Charts adds charts, two abreast. Those with no data are left out.
func (d *Document) Charts(charts ...chart.Chart) {
	for _, c := range charts {
		if drawing := c.Draw(); drawing != nil {
			p := d.continued(func(p *part) bool { return p.Charts != nil })
			p.Charts = append(p.Charts, drawing)
		}
	}
}

// Folded adds a long text, such as a file, that opens on a click.
func (d *Document) Folded(title, text string) {
	const maxBytes = 1 << 16
	if len(text) > maxBytes {
		text = strings.ToValidUTF8(text[:maxBytes], "") + "\n… (the rest is left out)"
	}
	d.add(&part{Heading: title, Code: text})
}

func (d *Document) add(p *part) *part {
	if d.content.Sections == nil {
		d.Section("Details")
	}
	s := d.content.Sections[len(d.content.Sections)-1]
	s.Parts = append(s.Parts, p)
	return p
}

// continued returns the section's last part if it is of the same kind, and otherwise a new one.
func (d *Document) continued(same func(*part) bool) *part {
	if n := len(d.content.Sections); n > 0 {
		if parts := d.content.Sections[n-1].Parts; parts != nil && same(parts[len(parts)-1]) {
			return parts[len(parts)-1]
		}
	}
	return d.add(new(part))
}

// Overview returns what the page opens with.
func (d *Document) Overview() *Overview { return new(d.content.Overview) }

// Write writes the page out.
func (d *Document) Write(w io.Writer) error {
	p := d.content
	p.Sections = slices.DeleteFunc(slices.Clone(p.Sections), func(s *section) bool { return s.Parts == nil })
	if len(p.Invalid) > 0 {
		p.Tone = chart.Bad
	}
	return pageTemplate().Execute(w, p)
}
