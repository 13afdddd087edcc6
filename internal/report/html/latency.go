package html

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/result"
)

var mainLatencies = []metrics.Latency{metrics.TTFT, metrics.TPOT, metrics.E2E}

var msAxis = chart.Axis{Title: "ms", Unit: "ms", Scale: chart.Auto}

func shortTitle(l metrics.Latency) string { return strings.ToUpper(l.String()) }

// distributions has a histogram of each latency that a user feels.
func (r *Run) distributions() (charts []chart.Chart) {
	var all *metrics.Totals
	if r.Counts != nil {
		all = r.Counts.Totals(nil)
	}
	for _, l := range []metrics.Latency{metrics.TTFT, metrics.Answer, metrics.TPOT, metrics.ITL, metrics.E2E, metrics.Session} {
		d := *l.In(&r.Summary.Figures)
		if d == nil || all == nil {
			continue
		}
		charts = append(charts, histogram(l, &all.Latencies[l], d, bounds(r.Summary.SLOs, l, "")))
	}
	return charts
}

func histogram(l metrics.Latency, h *metrics.Histogram, d *result.Distribution, bounds []chart.Rule) chart.Plot {
	counted := map[metrics.Latency]string{metrics.ITL: "gaps", metrics.Session: "sessions"}[l]
	if counted == "" {
		counted = "requests"
	}
	plot := chart.Plot{
		Title: report.LatencyTitles[l], Note: fmt.Sprintf("%s %s; median %s ms, p99 %s ms", page.Count(d.Count), counted, page.Number(d.P50), page.Number(d.P99)),
		X: chart.Axis{Title: "ms", Unit: "ms", Scale: chart.Log}, Y: chart.Axis{Title: "share of " + counted, Unit: "share"},
		XRules: []chart.Rule{{At: d.P50, Label: "p50"}, {At: d.P99, Label: "p99"}},
	}
	// The first column also holds all that is faster, so that a few instant samples do not squeeze the rest.
	low, high := max(h.QuantileMs(0.001), d.Max/1e6, 1e-6)/1.02, max(d.Max, 1e-6)*1.02
	for _, bound := range bounds {
		const tooFar = 5
		if bound.At < tooFar*high && bound.At > low/tooFar {
			plot.XRules = append(plot.XRules, bound)
		}
	}
	// A column is several of the histogram's own buckets wide, or their edges would show.
	const maxColumns, narrowest = 48, 1.02
	columns := min(maxColumns, math.Floor(math.Log(high/low)/math.Log(narrowest)), 4+2*math.Ceil(math.Sqrt(float64(d.Count))))
	series, before := chart.Series{Style: chart.Columns}, 0.0
	for i := range int(columns) {
		upTo := shareUpTo(h, low*math.Pow(high/low, float64(i+1)/columns))
		series.Points = append(series.Points, chart.Point{X: low * math.Pow(high/low, float64(i)/columns), Y: upTo - before})
		before = upTo
	}
	series.Points = append(series.Points, chart.Point{X: high})
	plot.Series = []chart.Series{series}
	return plot
}

func shareUpTo(h *metrics.Histogram, ms float64) float64 {
	n := float64(h.Count())
	return float64(sort.Search(int(n), func(below int) bool { return h.QuantileMs(float64(below+1)/n) > ms })) / n
}

// nines spreads out the tail: p90 is 1, p99 is 2 and p99.9 is 3.
func nines(quantile float64) float64 { return -math.Log10(1 - quantile) }

func percentileName(nines float64) string {
	return "p" + strconv.FormatFloat(100*(1-math.Pow(10, -nines)), 'g', 2+int(nines), 64)
}

func percentilePlot(l metrics.Latency) chart.Plot {
	x := chart.Axis{Title: "percentile", Name: percentileName}
	for _, q := range []float64{0.5, 0.9, 0.99, 0.999, 0.9999} {
		x.Ticks = append(x.Ticks, chart.Tick{At: nines(q), Label: percentileName(nines(q))})
	}
	return chart.Plot{Title: report.LatencyTitles[l], X: x, Y: msAxis}
}

// percentiles goes as far into the tail as there are samples.
func percentiles(name string, h *metrics.Histogram) chart.Series {
	const steps, maxNines = 20, 4
	series := chart.Series{Name: name}
	for i := 1; i <= steps*maxNines && h.Count() > 0; i++ {
		at := float64(i) / steps
		if math.Pow(10, at) > max(float64(h.Count()), 2) {
			break
		}
		series.Points = append(series.Points, chart.Point{X: at, Y: h.QuantileMs(1 - math.Pow(10, -at))})
	}
	return series
}

// statedPercentiles are the few that a summary holds.
func statedPercentiles(name string, d *result.Distribution) chart.Series {
	series := chart.Series{Name: name, Style: chart.LineAndDots}
	if d != nil {
		series.Points = []chart.Point{{X: nines(0.5), Y: d.P50}, {X: nines(0.9), Y: d.P90}, {X: nines(0.95), Y: d.P95}, {X: nines(0.99), Y: d.P99}}
		series.Points = slices.DeleteFunc(series.Points, func(p chart.Point) bool { return !d.Has(p.Y) })
	}
	return series
}

func (r *Run) groupCharts(g report.Grouping) (charts []chart.Chart) {
	if len(g.Names) < 2 {
		return nil
	}
	names := g.Names[:min(len(g.Names), chart.PaletteSize)]
	latencies := []metrics.Latency{metrics.TTFT, metrics.TPOT}
	if r.Summary.TTFT == nil || r.Summary.TPOT == nil {
		latencies[1] = metrics.E2E
	}
	for _, l := range latencies {
		plot := percentilePlot(l)
		if len(names) < len(g.Names) {
			plot.Note = fmt.Sprintf("The first %d of %s", len(names), page.Count(len(g.Names)))
		}
		for _, name := range names {
			plot.Series = append(plot.Series, r.groupPercentiles(g, name, l))
			plot.YRules = append(plot.YRules, bounds(r.Summary.SLOs, l, name)...)
		}
		charts = append(charts, plot)
	}
	return charts
}

func (r *Run) groupPercentiles(g report.Grouping, name string, l metrics.Latency) chart.Series {
	if r.Counts == nil {
		figures := g.Figures[name]
		return statedPercentiles(name, *l.In(&figures))
	}
	totals := r.Counts.Totals(func(labels result.Labels) bool {
		return name == map[string]string{"Client": labels.Client, "Class": labels.Class, "Tenant": labels.Tenant, "Stage": labels.Stage, "Model": labels.Model}[g.Kind]
	})
	return percentiles(name, &totals.Latencies[l])
}
