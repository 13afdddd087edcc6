package chart

import (
	"math"
	"slices"
)

const lineHeight = 12

// A place is the room that one line of text takes, with its foot at y.
type place struct{ left, right, y float64 }

func (p place) crosses(other place) bool {
	return p.left < other.right && other.left < p.right && math.Abs(p.y-other.y) < lineHeight
}

func (c canvas) ruleLabel(rule Rule) (string, place) {
	label := fit(rule.Label, c.Width/2)
	return label, place{c.x.from + 5, c.x.from + 5 + textWidth(label), c.y.at(rule.At) - 5}
}

// obstacles are what no point's label may cover: the points, and the labels of level rules.
func (c canvas) obstacles() (taken []place) {
	for _, rule := range c.YRules {
		_, at := c.ruleLabel(rule)
		taken = append(taken, at)
	}
	for _, s := range c.Series {
		for _, point := range s.Points {
			if x := c.x.at(point.X); c.holds(point) {
				taken = append(taken, place{x - 3, x + 3, c.y.at(point.Y) + 4})
			}
		}
	}
	return taken
}

func (c canvas) labels(taken []place) {
	for _, s := range c.Series {
		for _, point := range s.Points {
			if point.Labelled && c.holds(point) {
				taken = c.label(point, taken)
			}
		}
	}
}

// isNearest reports whether a label that begins at x and y would be read as this point's.
func (c canvas) isNearest(point Point, x, y float64) bool {
	distance := func(p Point) float64 { return math.Hypot(c.x.at(p.X)-x, c.y.at(p.Y)-y) }
	return !slices.ContainsFunc(c.Series, func(s Series) bool {
		return slices.ContainsFunc(s.Points, func(other Point) bool { return c.holds(other) && distance(other) < distance(point)-1 })
	})
}

// label names a point in the first free place around it, if there is one.
func (c canvas) label(point Point, taken []place) []place {
	name := fit(point.Name, c.Width/2.5)
	x, y, width := c.x.at(point.X), c.y.at(point.Y), textWidth(name)
	for _, dy := range []float64{-6, 4, 14} {
		for _, side := range []struct {
			class        string
			anchor, left float64
		}{{"halo", x + 7, x + 7}, {"halo end", x - 7, x - 7 - width}} {
			at := place{side.left, side.left + width, y + dy}
			isInside := at.left >= c.x.from && at.right <= c.Width && at.y < c.y.from
			if isInside && !slices.ContainsFunc(taken, at.crosses) && c.isNearest(point, side.anchor, at.y-4) {
				c.text(side.class, "", side.anchor, at.y, name)
				return append(taken, at)
			}
		}
	}
	return taken
}
