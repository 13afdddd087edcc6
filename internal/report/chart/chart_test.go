package chart

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestAPointLiesAtItsTicks(t *testing.T) {
	for _, c := range []struct {
		scale  Scale
		points []Point
		tick   string // at the second point's Y
	}{
		{Linear, []Point{{X: 1, Y: 7}, {X: 2, Y: 20}, {X: 3, Y: 43}}, "20"},
		{Auto, []Point{{X: 1, Y: 3}, {X: 2, Y: 1000}, {X: 3, Y: 70000}}, "1k"},
	} {
		d := Plot{Y: Axis{Scale: c.scale}, Series: []Series{{Style: Dots, Points: c.points}}}.Draw()
		label := slices.IndexFunc(d.Shapes, func(s Shape) bool { return s.Text == c.tick && s.Class == "end" })
		dots := slices.DeleteFunc(slices.Clone(d.Shapes), func(s Shape) bool { return s.Class != "mark dot" })
		if label < 1 || len(dots) != len(c.points) {
			t.Fatalf("no tick %s, or %d dots", c.tick, len(dots))
		}
		height := func(s Shape) string {
			return strings.FieldsFunc(s.Path, func(r rune) bool { return r == ' ' || r > '9' })[1]
		}
		if grid, dot := height(d.Shapes[label-1]), height(dots[1]); grid != dot {
			t.Errorf("the line of %s is at %s, and its point at %s", c.tick, grid, dot)
		}
	}
}

func TestAnyValuesGiveFiniteShapes(t *testing.T) {
	values := []float64{0, 1, 1, -3, 1e-9, 4e12, 0.5, 301, math.NaN(), math.Inf(1)}
	random := rand.New(rand.NewPCG(1, 1))
	pick := func() float64 { return values[random.IntN(len(values))] }
	axis := func() Axis {
		return Axis{Scale: Scale(random.IntN(3)), Unit: []string{"", "s", "share"}[random.IntN(3)]}
	}
	drawn := 0
	for range 3000 {
		series, bars := Series{Style: Style(random.IntN(int(Columns) + 1))}, Bars{X: axis(), Rules: []Rule{{At: pick()}}}
		for range random.IntN(4) {
			series.Points = append(series.Points, Point{X: pick(), Y: pick(), Low: new(pick()), High: new(pick()), Name: "p", Labelled: true})
			bars.Rows = append(bars.Rows, Row{Spans: []Span{{From: pick(), To: pick()}}, Low: new(pick()), High: new(pick())})
		}
		for _, c := range []Chart{bars, Plot{X: axis(), Y: axis(), Series: []Series{series}, XRules: bars.Rules, YRules: bars.Rules}} {
			d := c.Draw()
			if d == nil {
				continue
			}
			drawn++
			for _, s := range d.Shapes {
				if strings.Contains(s.Path, "NaN") || strings.Contains(s.Path, "Inf") || s.X-s.X != 0 || s.Y-s.Y != 0 {
					t.Fatalf("%+v\ngives %+v", c, s)
				}
			}
		}
	}
	if drawn < 3000 {
		t.Errorf("only %d charts were drawn", drawn)
	}
}
