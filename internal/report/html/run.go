package html

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Run is what is known of one simulation or benchmark. Only the summary is
// needed: the page leaves out the charts for which the rest is missing.
type Run struct {
	Summary  *result.Summary
	Scenario *scenario.Scenario
	Counts   *metrics.Collector
	Sample   Sample

	trends metrics.Trends
}

// Watch returns a function that must see the record of each request, for the charts that a summary cannot give.
func (r *Run) Watch() func(*result.Record) {
	r.trends = metrics.NewTrends(r.Scenario)
	return func(record *result.Record) {
		r.Sample.Add(record)
		r.trends.Add(record)
	}
}

// Run fills the page with a run.
func (d *Document) Run(r *Run) {
	s := r.Summary
	tone, headline := runVerdict(s)
	d.Verdict(tone, runSubject(s), headline)
	if t := s.Throughput; t != nil {
		d.Tiles(Tile{Label: "Throughput", Value: page.Number(t.RequestsPerS), Unit: "requests/s", Note: page.Number(t.OutputTokensPerS) + " output tokens/s"})
	}
	d.Tiles(runTiles(s)...)
	d.Section("Summary")
	d.Text(func(p *page.Page) {
		report.Verdicts(p, s.SLOs)
		report.Facts(p, s)
		report.Trust(p, s.Trust)
	})
	d.runSections(r)
	d.Section("Setup")
	d.Text(func(p *page.Page) {
		for _, note := range s.Notes {
			p.Linef("%s", note)
		}
	})
	if r.Scenario != nil {
		d.Folded("The scenario, with every file and flag applied", string(r.Scenario.YAML()))
	}
}

func (d *Document) runSections(r *Run) {
	s := r.Summary
	d.Section("Latency")
	d.Text(func(p *page.Page) { report.Latencies(p, s) })
	d.Charts(r.distributions()...)
	d.Section("Over time")
	d.Charts(gpusByModel(s))
	d.Charts(r.timeCharts()...)
	for _, g := range report.Groupings(s) {
		d.Section("By " + strings.ToLower(g.Kind))
		d.Text(func(p *page.Page) { report.Breakdown(p, g) })
		d.Charts(r.groupCharts(g)...)
	}
	d.Section("Cost and objectives by model")
	d.Text(func(p *page.Page) { report.ModelAccounts(p, s.Models) })
	d.fleet(s.Cluster)
	d.cache(s)
	d.Section("Requests")
	d.Text(func(p *page.Page) { failures(p, s.Reasons) })
	d.Charts(r.Sample.timeline(), r.Sample.slowestChart(), waitBars(s.WaitMs))
}

// runSubject says what was run, and on what.
func runSubject(s *result.Summary) string {
	var places []string
	if s.Server != nil && len(s.Server.URLs) > 0 {
		places = s.Server.URLs[:1]
	}
	if c := s.Cluster; c != nil && len(s.Models) < 2 {
		for _, name := range slices.Sorted(maps.Keys(c.Pools)) {
			pool := c.Pools[name]
			places = append(places, poolSize(&pool))
		}
	}
	return strings.TrimSuffix(report.Title(s)+" on "+strings.Join(places, " and "), " on ")
}

// poolSize gives the mean size of a pool whose size changed, as its table does.
func poolSize(pool *result.Pool) string {
	if report.ChangedSize(pool) {
		return fmt.Sprintf("a mean of %s replicas (peak %s) of %s", page.Number(pool.MeanReplicas), page.Count(pool.PeakReplicas), report.GPUsEach(pool))
	}
	return page.Counted(pool.PeakReplicas, "replica") + " of " + report.GPUsEach(pool)
}

func runVerdict(s *result.Summary) (chart.Color, string) {
	tone, text := objectivesVerdict(s)
	switch {
	case len(s.Invalid) > 0:
		return chart.Bad, "This measurement is not valid"
	case s.Requests.Total == 0:
		return chart.Bad, "Nothing was measured"
	case s.Requests.OK == 0:
		return chart.Bad, "No request succeeded"
	case s.Overloaded && !s.Met():
		return chart.Bad, "Overloaded. " + text
	case s.Overloaded:
		return chart.Bad, "Overloaded: requests arrive faster than they are served"
	case s.UnsentShare > study.ToleratedErrors && s.Met():
		return chart.Warn, page.Percent(s.UnsentShare) + " of the load was never sent. " + text
	case s.Interrupted && s.Met():
		return chart.Warn, "Interrupted. " + text
	}
	return tone, text
}

func objectivesVerdict(s *result.Summary) (chart.Color, string) {
	served := "at " + page.Number(cmp.Or(s.Throughput, &result.Throughput{}).RequestsPerS) + " requests/s"
	missed := slices.DeleteFunc(slices.Clone(s.SLOs), func(slo result.SLO) bool { return slo.Met })
	switch lost := metric.Failures(s.Requests); {
	case len(missed) == 1 && missed[0].Value != nil:
		return chart.Bad, fmt.Sprintf("%s is missed with %s", report.ObjectiveTitle(missed[0]), page.Measure(*missed[0].Value, missed[0].Unit))
	case len(missed) == 1:
		return chart.Bad, report.ObjectiveTitle(missed[0]) + " is missed"
	case len(missed) > 1:
		return chart.Bad, fmt.Sprintf("%d of %d objectives are missed", len(missed), len(s.SLOs))
	case len(s.SLOs) == 1:
		return chart.Good, "The objective is met " + served
	case len(s.SLOs) > 1:
		return chart.Good, "Every objective is met " + served
	case lost > 0:
		return chart.Warn, fmt.Sprintf("%s of %s did not succeed", page.Count(lost), page.Counted(s.Requests.Total, "request"))
	}
	return "", fmt.Sprintf("%s served %s, with no objective set", page.Counted(s.Requests.OK, "request"), served)
}

func runTiles(s *result.Summary) (tiles []Tile) {
	for _, l := range mainLatencies {
		if d := *l.In(&s.Figures); d != nil {
			tiles = append(tiles, Tile{Label: shortTitle(l) + " p99", Value: report.P99(d), Unit: "ms", Note: "median " + report.Statistic(d, d.P50) + " ms"})
		}
	}
	requests := Tile{Label: "Succeeded", Value: page.Count(s.Requests.OK), Note: "of " + page.Counted(s.Requests.Total, "request")}
	if metric.Failures(s.Requests) > 0 {
		requests.Tone = chart.Warn
	}
	tiles = append(tiles, requests)
	if c := s.Cluster; c != nil && c.Cost.USD > 0 {
		tiles = append(tiles, costTile(c.Cost.USDPerHour, c.Cost.USDPerMillionTokens))
	}
	return tiles
}

func costTile(perHour, perMillionTokens float64) Tile {
	tile := Tile{Label: "Cost", Value: usd(perHour), Unit: "an hour"}
	if perMillionTokens > 0 {
		tile.Note = "$" + page.Number(perMillionTokens) + " a million tokens"
	}
	return tile
}

func usd(amount float64) string { return "$" + page.Dollars(amount) }

func failures(p *page.Page, reasons map[string]int) {
	var rows [][]string
	for _, reason := range largestFirst(reasons) {
		rows = append(rows, []string{cmp.Or(reason, "no reason given"), page.Count(reasons[reason])})
	}
	p.Table([]string{"Did not succeed", "requests"}, rows)
}

func largestFirst[V cmp.Ordered](values map[string]V) []string {
	return slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(cmp.Compare(values[b], values[a]), cmp.Compare(a, b)) })
}

func waitBars(waitMs map[string]float64) chart.Bars {
	bars := chart.Bars{Title: "What requests waited for", Note: "The mean over successful requests", Wide: true, X: chart.Axis{Title: "ms"}}
	for _, cause := range largestFirst(waitMs) {
		bars.Rows = append(bars.Rows, chart.Bar(cmp.Or(report.WaitTitles[cause], cause), waitMs[cause], page.Measure(waitMs[cause], "ms"), waitColor))
	}
	return bars
}
