package html

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/micro"
	"github.com/loadline/loadline/result"
)

// Micro adds a microbenchmark's curves and its table.
func (d *Document) Micro(r *micro.Result) {
	d.Verdict("", "Microbenchmark", report.MicroTitle(r))
	switch r.Subject {
	case micro.Prefill:
		d.Charts(prefillCharts(r.Points)...)
	case micro.Decode:
		d.Charts(decodeCharts(r.Points)...)
	case micro.Stress:
		d.Charts(stressCharts(r.Points)...)
	}
	d.Text(func(text *page.Page) { report.Micro(text, r) })
}

// microCurve leaves a gap where a point has no figure.
func microCurve(name string, points []micro.Point, of func(micro.Point) (x, y float64)) chart.Series {
	curve := chart.Series{Name: name, Style: chart.LineAndDots}
	for _, p := range points {
		x, y := of(p)
		if y == 0 {
			y = math.NaN()
		}
		curve.Points = append(curve.Points, chart.Point{X: x, Y: y, Name: p.String()})
	}
	return curve
}

func orZeros(d *result.Distribution) *result.Distribution { return cmp.Or(d, &result.Distribution{}) }

func prefillCharts(points []micro.Point) []chart.Chart {
	length := chart.Axis{Title: "Prompt tokens", Unit: "tokens"}
	return []chart.Chart{
		chart.Plot{Title: "Time to first token", X: length, Y: chart.Axis{Title: "ms", Unit: "ms"}, Series: []chart.Series{
			microCurve("mean", points, func(p micro.Point) (x, y float64) { return float64(p.Input), orZeros(p.TTFT).Mean }),
			microCurve("p99", points, func(p micro.Point) (x, y float64) { return float64(p.Input), orZeros(p.TTFT).P99 }),
		}},
		chart.Plot{Title: "Prefill speed", X: length, Y: chart.Axis{Title: "Input tokens/s", Unit: "tokens/s"}, Series: []chart.Series{
			microCurve("", points, func(p micro.Point) (x, y float64) { return float64(p.Input), p.InputTokensPerS }),
		}},
	}
}

func decodeCharts(points []micro.Point) []chart.Chart {
	batch := chart.Axis{Title: "Batch", Unit: "requests"}
	gaps := chart.Plot{Title: "Gap between tokens", X: batch, Y: chart.Axis{Title: "ms", Unit: "ms"}}
	speeds := chart.Plot{Title: "Decode speed", X: batch, Y: chart.Axis{Title: "Output tokens/s", Unit: "tokens/s"}}
	for len(points) > 0 {
		n := 1
		for n < len(points) && points[n].Input == points[0].Input {
			n++
		}
		name := "input " + page.Count(points[0].Input)
		gaps.Series = append(gaps.Series, microCurve(name, points[:n], func(p micro.Point) (x, y float64) { return float64(p.Batch), orZeros(p.Gap).Mean }))
		speeds.Series = append(speeds.Series, microCurve(name, points[:n], func(p micro.Point) (x, y float64) { return float64(p.Batch), p.OutputTokensPerS }))
		points = points[n:]
	}
	return []chart.Chart{gaps, speeds}
}

func stressCharts(points []micro.Point) []chart.Chart {
	load, throughput := chart.Axis{Title: "Concurrency", Scale: chart.Auto}, chart.Axis{Title: "Output tokens/s", Unit: "tokens/s"}
	if points[0].Rate > 0 {
		load.Title = "Requests/s"
	}
	trade := chart.Series{Style: chart.Dots}
	for _, p := range points {
		if p.Interactivity > 0 {
			trade.Points = append(trade.Points, chart.Point{X: p.Interactivity, Y: p.OutputTokensPerS, Name: p.String(), Labelled: true})
		}
	}
	latency := func(title string, of func(micro.Point) *result.Distribution) chart.Chart {
		return chart.Plot{Title: title, X: load, Y: chart.Axis{Title: "ms", Unit: "ms", Scale: chart.Auto}, Series: []chart.Series{
			microCurve("p50", points, func(p micro.Point) (x, y float64) { return p.Load(), orZeros(of(p)).P50 }),
			microCurve("p99", points, func(p micro.Point) (x, y float64) { return p.Load(), orZeros(of(p)).P99 }),
		}}
	}
	return []chart.Chart{
		chart.Plot{Title: "Throughput against interactivity", X: chart.Axis{Title: "Tokens/s for each user", Unit: "tokens/s"}, Y: throughput, Series: []chart.Series{trade}},
		chart.Plot{Title: "Throughput", X: load, Y: throughput, Series: []chart.Series{
			microCurve("", points, func(p micro.Point) (x, y float64) { return p.Load(), p.OutputTokensPerS }),
		}},
		latency("Time to first token", func(p micro.Point) *result.Distribution { return p.TTFT }),
		latency("Time per output token", func(p micro.Point) *result.Distribution { return p.TPOT }),
	}
}
