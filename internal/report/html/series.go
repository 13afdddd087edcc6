package html

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// Windows are joined until a point stands for enough requests to show the trend through their noise, or few points are left.
const requestsPerPoint, fewestPoints = 100, 40

// A trend is one line of a chart over time.
type trend struct {
	series, title string
	color         chart.Color
}

type timeChart struct {
	title  string
	trends []trend
}

var timeCharts = []timeChart{
	{"Traffic", []trend{{"sent", "sent", ""}, {"completed", "completed", chart.Palette(2)}, {"errors", "did not succeed", chart.Bad}}},
	{"Requests in the system", []trend{{"running", "running", ""}, {"waiting", "waiting at a replica", ""}, {"gateway_queue", "waiting at the gateway", chart.Palette(3)}}},
	{"Mean TTFT, by when a request was sent", []trend{{"ttft", "TTFT", ""}}},
	{"Mean TPOT, by when a request was sent", []trend{{"tpot", "TPOT", ""}}},
	{"Tokens computed", []trend{{"output", "output", ""}, {"prefill", "prefill", ""}}},
	{"Output of completed requests", []trend{{"completed_output", "output", ""}}},
	{"KV cache in use", []trend{{"kv_use", "in use", ""}}},
	{"Replicas", []trend{{"replicas", "paid for", chart.Muted}, {"ready_replicas", "ready", chart.Palette(0)}}},
}

func (r *Run) timeCharts() (charts []chart.Chart) {
	s := r.Summary
	followed := map[string]bool{} // It holds the latencies that are drawn as their objectives bound them.
	for _, slo := range s.SLOs {
		if series, found := seriesNamed(slices.Concat(s.Series, r.trends.Series()), metrics.TrendName(slo)); found {
			plot := objectivePlot(slo)
			plot.Series = []chart.Series{{Style: chart.LineAndDots, Points: windowPoints(series)}}
			plot.Note = "Each point covers the successful requests of " + page.Seconds(series.WindowS)
			plot.XRules = r.stageRules()
			charts = append(charts, plot)
			followed[study.ObjectiveOf(slo).Metric] = true
		}
	}
	for _, c := range timeCharts {
		switch first := c.trends[0].series; {
		case followed[first]:
		case first == "completed_output" && s.Cluster != nil: // the engines' own count says it better
		case first == "replicas" && (s.Cluster == nil || len(s.Cluster.Events) == 0):
		default:
			plot := c.plot(s.Series)
			plot.XRules = r.stageRules()
			charts = append(charts, plot)
		}
	}
	return charts
}

// objectivePlot is an empty chart over time of the statistic that an objective bounds, with its bound.
func objectivePlot(slo result.SLO) chart.Plot {
	o, _ := objectiveOf(slo)
	title := strings.ToUpper(o.Metric) + " " + o.Statistic
	if o.Scope != "" {
		title += " of " + o.Scope
	}
	plot := chart.Plot{Title: title + ", by when a request was sent", YRules: boundRule(o.Bound)}
	plot.X, plot.Y = timeAxes(result.Series{Unit: "ms"})
	return plot
}

// windowPoints has a point for each window. Percentiles cannot be averaged, so no windows are joined.
func windowPoints(s result.Series) (points []chart.Point) {
	for i, value := range s.Values {
		points = append(points, chart.Point{X: s.WindowS * (float64(i) + 0.5), Y: *cmp.Or(value, new(math.NaN()))})
	}
	return points
}

func (c timeChart) plot(all []result.Series) chart.Plot {
	plot := chart.Plot{Title: c.title}
	for _, t := range c.trends {
		series, found := seriesNamed(all, t.series)
		if !found || !slices.ContainsFunc(series.Values, func(v *float64) bool { return v != nil && *v > 0 }) {
			continue
		}
		plot.X, plot.Y = timeAxes(series)
		plot.Series = append(plot.Series, chart.Series{Name: t.title, Color: t.color, Points: overTime(series, all)})
		plot.Note = windowNote(series, all)
	}
	if len(plot.Series) == 1 {
		plot.Series[0].Style = chart.Area
	}
	return plot
}

func seriesNamed(all []result.Series, name string) (result.Series, bool) {
	if i := slices.IndexFunc(all, func(s result.Series) bool { return s.Name == name }); i >= 0 {
		return all[i], true
	}
	return result.Series{}, false
}

func timeAxes(s result.Series) (x, y chart.Axis) {
	x, y = chart.Axis{Title: "time into the run", Unit: "s"}, chart.Axis{Title: s.Unit, Unit: s.Unit}
	if s.Unit == "ms" {
		y.Scale = chart.Auto
	}
	return x, y
}

func windowsJoined(s result.Series, all []result.Series) int {
	sent, _ := seriesNamed(all, "sent")
	requests := 0.0
	for _, rate := range sent.Values {
		requests += *cmp.Or(rate, new(0.0)) * sent.WindowS
	}
	return max(1, int(math.Round(float64(len(s.Values))/max(fewestPoints, requests/requestsPerPoint))))
}

func windowNote(s result.Series, all []result.Series) string {
	return "Each point is the mean over " + page.Seconds(s.WindowS*float64(windowsJoined(s, all)))
}

// overTime joins neighbouring windows. A latency's are weighted by the requests that were sent in them.
func overTime(s result.Series, all []result.Series) (points []chart.Point) {
	sent, _ := seriesNamed(all, "sent")
	weighted := s.Unit == "ms" && sent.WindowS == s.WindowS && len(sent.Values) == len(s.Values)
	for from, step := 0, windowsJoined(s, all); from < len(s.Values); from += step {
		to, sum, weights := min(from+step, len(s.Values)), 0.0, 0.0
		for i := from; i < to; i++ {
			weight := 1.0
			if weighted && sent.Values[i] != nil {
				weight = *sent.Values[i]
			}
			if s.Values[i] != nil {
				sum, weights = sum+weight**s.Values[i], weights+weight
			}
		}
		point := chart.Point{X: s.WindowS * float64(from+to) / 2, Y: math.NaN()}
		if weights > 0 {
			point.Y = sum / weights
		}
		points = append(points, point)
	}
	return points
}

// stageRules mark where each stage begins, or else where the warm-up ends.
func (r *Run) stageRules() (rules []chart.Rule) {
	const maxMarked = 24
	if r.Counts == nil {
		return nil
	}
	starts := r.Counts.StageStarts()
	if order := r.Summary.StageOrder; len(order) <= maxMarked {
		for _, stage := range order {
			rules = append(rules, chart.Rule{At: starts[stage].Seconds(), Label: stage})
		}
	}
	if rules == nil && r.Summary.WarmupRequests > 0 && r.Summary.Requests.Total > 0 {
		rules = append(rules, chart.Rule{At: r.Counts.Totals(nil).FirstDue.Seconds(), Label: "warm-up ends"})
	}
	return rules
}
