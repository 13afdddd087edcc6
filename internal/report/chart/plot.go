package chart

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A Plot sets one quantity against another.
type Plot struct {
	Title, Note string
	Wide        bool // the page's whole width, not half
	Tall        bool // twice the usual height, for curves that lie close together
	X, Y        Axis
	Series      []Series
	// Stacked draws each Area on top of those before it. They must have the same values of X.
	Stacked bool
	// XRules stand upright at values of X, and YRules lie level.
	XRules, YRules []Rule
}

// A Series is some points, in order of X unless they are Dots.
type Series struct {
	Name   string
	Style  Style
	Color  Color
	Points []Point
	below  []Point // in a stack, the top of the area under it
}

// A Style is a way to draw a series.
type Style int

// The styles.
const (
	Line Style = iota
	Area
	Dots
	LineAndDots
	// Columns reach from each point's X to the next one's, so the last point only ends them.
	Columns
)

// A Point whose Y is NaN leaves a gap in its line.
type Point struct {
	X, Y float64
	// The rest is for dots. Low and High are the ends of an interval around Y.
	Low, High *float64
	Color     Color
	Name      string // shown on hover
	Labelled  bool   // with its name, where there is room
}

const (
	plotHeight                      = 244
	plotTop, plotFoot, plotRightPad = 30, 38, 16
)

// Draw implements Chart.
func (p Plot) Draw() *Drawing {
	own := p.Series
	p.Series = p.stacked()
	xs, ys := p.values()
	if len(xs) == 0 {
		return nil
	}
	height, yTicks := float64(plotHeight), 5.0
	if p.Tall {
		height, yTicks = 2*height, 2*yTicks
	}
	c := canvas{Plot: p, Drawing: newDrawing(p.Title, p.Note, p.Wide, height)}
	scattered := slices.ContainsFunc(p.Series, func(s Series) bool { return s.Style == Dots })
	c.x, c.y = p.X.pixelScale(xs, c.Width/70, !scattered), p.Y.pixelScale(ys, yTicks, false)
	c.x.from = 46
	c.x.to = c.Width - plotRightPad
	c.y.from = height - plotFoot
	c.y.to = plotTop
	c.axes()
	c.rules()
	c.readouts(own)
	for i, s := range p.Series {
		s.Color = cmp.Or(s.Color, Palette(i))
		c.series(s)
		if s.Name != "" && len(p.Series) > 1 {
			c.Legend = append(c.Legend, Key{s.Name, s.Color})
		}
	}
	c.labels(c.obstacles())
	return c.Drawing
}

// stacked returns the series as they are drawn.
func (p Plot) stacked() []Series {
	if !p.Stacked {
		return p.Series
	}
	series := slices.Clone(p.Series)
	var top []Point
	for i := range series {
		s := &series[i]
		if s.Style != Area {
			continue
		}
		s.Points, s.below = slices.Clone(s.Points), make([]Point, len(s.Points))
		for j := range s.Points {
			s.below[j].X = s.Points[j].X
			if j < len(top) {
				s.below[j].Y = top[j].Y
			}
			s.Points[j].Y = s.below[j].Y + s.Points[j].Y
		}
		top = s.Points
	}
	return series
}

func (p Plot) holds(point Point) bool { return p.X.holds(point.X) && p.Y.holds(point.Y) }

// values are those that the axes must take in, or none if there is no point.
func (p Plot) values() (xs, ys []float64) {
	for _, s := range p.Series {
		for _, point := range s.Points {
			if !p.holds(point) {
				continue
			}
			xs, ys = append(xs, point.X), append(ys, point.Y)
			if point.High != nil && p.Y.holds(*point.High) {
				ys = append(ys, *point.High)
			}
		}
	}
	if len(xs) == 0 {
		return nil, nil
	}
	return withRules(xs, p.X, p.XRules), withRules(ys, p.Y, p.YRules)
}

func withRules(values []float64, axis Axis, rules []Rule) []float64 {
	for _, rule := range rules {
		if axis.holds(rule.At) {
			values = append(values, rule.At)
		}
	}
	return values
}

type canvas struct {
	Plot
	*Drawing
	x, y *pixelScale
}

func (c canvas) axes() {
	for _, tick := range c.y.ticks {
		c.line("grid", "", c.x.from, c.y.at(tick.At), c.x.to, c.y.at(tick.At))
		c.text("end", "", c.x.from-7, c.y.at(tick.At)+4, tick.Label)
	}
	c.across(c.x, c.y.from, axisTitle(c.X, c.x))
	c.text("", "", 0, 11, axisTitle(c.Y, c.y))
}

func axisTitle(axis Axis, r *pixelScale) string {
	if r.log {
		return axis.Title + ", log scale"
	}
	return axis.Title
}

// across draws a level axis.
func (d *Drawing) across(x *pixelScale, y float64, title string) {
	d.line("axis", "", x.from, y, x.to, y)
	taken := math.Inf(-1)
	for _, tick := range x.ticks {
		at, half := x.at(tick.At), textWidth(tick.Label)/2
		d.line("axis", "", at, y, at, y+4)
		if at-half > taken {
			d.text("middle", "", min(at, d.Width-half), y+17, tick.Label)
			taken = at + half + 4
		}
	}
	d.text("middle", "", (x.from+x.to)/2, y+34, fit(title, x.to-x.from))
}

// upright draws rules across a level axis. A label that would run into the one before it is left out.
func (d *Drawing) upright(x *pixelScale, top, bottom float64, rules []Rule) {
	taken := math.Inf(-1)
	for _, rule := range slices.SortedStableFunc(slices.Values(rules), func(a, b Rule) int { return cmp.Compare(a.At, b.At) }) {
		at, color, label := x.at(rule.At), cmp.Or(rule.Color, Muted), fit(rule.Label, d.Width/2)
		if math.IsNaN(at) {
			continue
		}
		d.line("rule", color, at, top, at, bottom)
		if left := min(at-2, d.Width-textWidth(label)); left > taken {
			d.text("halo", color, left, top-3, label)
			taken = left + textWidth(label)
		}
	}
}

func (c canvas) rules() {
	c.upright(c.x, c.y.to+2, c.y.from, c.XRules)
	for _, rule := range c.YRules {
		if y, color := c.y.at(rule.At), cmp.Or(rule.Color, Muted); c.Y.holds(rule.At) {
			label, at := c.ruleLabel(rule)
			c.line("rule", color, c.x.from, y, c.x.to, y)
			c.text("halo", color, at.left, at.y, label)
		}
	}
}

// readouts lay an unseen strip over each X of the lines, which tells their values on hover.
func (c canvas) readouts(series []Series) {
	tips := map[float64]string{}
	for _, s := range series {
		for _, point := range s.Points {
			if s.Style <= Area && c.holds(point) {
				tips[point.X] += "\n" + strings.TrimPrefix(fit(s.Name, narrowWidth/2)+": "+c.Y.write(point.Y), ": ")
			}
		}
	}
	xs := slices.Sorted(maps.Keys(tips))
	for i, x := range xs {
		before, at, after := c.x.at(xs[max(i-1, 0)]), c.x.at(x), c.x.at(xs[min(i+1, len(xs)-1)])
		c.box("readout", "", c.X.write(x)+tips[x], (before+at)/2, c.y.to, (at+after)/2, c.y.from)
	}
}

func (c canvas) series(s Series) {
	switch s.Style {
	case Columns:
		for i := 1; i < len(s.Points); i++ {
			if from, to := s.Points[i-1], s.Points[i]; c.holds(from) && c.X.holds(to.X) && from.Y > 0 {
				tip := fmt.Sprintf("%s to %s: %s", c.X.write(from.X), c.X.write(to.X), c.Y.write(from.Y))
				c.box("mark", s.Color, tip, c.x.at(from.X)+0.5, min(c.y.at(from.Y), c.y.from-1.5), c.x.at(to.X)-0.5, c.y.from)
			}
		}
	case Line, Area:
		c.curve(s)
	case LineAndDots:
		c.curve(s)
		c.dots(s)
	case Dots:
		c.dots(s)
	}
}

// curve draws each unbroken stretch of a series. A lone point shows as the round end of a line.
func (c canvas) curve(s Series) {
	for rest := s.Points; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(p Point) bool { return !c.holds(p) })
		if n < 0 {
			n = len(rest)
		}
		var path strings.Builder
		for _, point := range rest[:n] {
			fmt.Fprintf(&path, "%.1f %.1f ", c.x.at(point.X), c.y.at(point.Y))
		}
		switch {
		case s.below != nil:
			var back strings.Builder
			for _, point := range slices.Backward(s.below) {
				fmt.Fprintf(&back, "%.1f %.1f ", c.x.at(point.X), c.y.at(point.Y))
			}
			c.path("area band", s.Color, "", "M%s%sZ", &path, &back)
		case n > 1 && s.Style == Area:
			c.path("area", s.Color, "", "M%sV%.1fH%.1fZ", &path, c.y.from, c.x.at(rest[0].X))
		}
		if n > 0 {
			c.path("mark line", s.Color, "", "M%sh0", &path)
		}
		rest = rest[min(n+1, len(rest)):]
	}
}

func (c canvas) dots(s Series) {
	const crowd = 60
	radius := 4.0
	if len(s.Points) > crowd {
		radius = 2.5
	}
	for _, point := range s.Points {
		if !c.holds(point) {
			continue
		}
		x, color := c.x.at(point.X), cmp.Or(point.Color, s.Color)
		tip := strings.TrimSpace(fmt.Sprintf("%s\n%s, %s", fit(cmp.Or(point.Name, s.Name), wideWidth), c.X.write(point.X), c.Y.write(point.Y)))
		if point.Low != nil && point.High != nil && *point.Low < *point.High {
			c.line("whisker", color, x, c.y.at(*point.Low), x, c.y.at(*point.High))
			tip += fmt.Sprintf(" [%s, %s]", c.Y.write(*point.Low), c.Y.write(*point.High))
		}
		c.dot(color, tip, x, c.y.at(point.Y), radius)
	}
}
