// Package report shows the results of runs and studies to people, as text on a page.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

const (
	maxRowsShown = 20
	// noticeableDrain is the ratio of arrivals to throughput at which a reader would take a fleet not to have kept up.
	noticeableDrain = 1.02
)

// LatencyTitles names each timed metric for people.
var LatencyTitles = [metrics.LatencyCount]string{
	metrics.TTFT: "First token (TTFT)", metrics.Answer: "First answer token", metrics.TPOT: "Per token (TPOT)",
	metrics.ITL: "Token gap (ITL)", metrics.E2E: "Whole request (E2E)", metrics.Session: "Whole session",
	metrics.Queue: "Queue", metrics.Lateness: "Send lateness",
}

// WaitTitles says what each cause of waiting was for.
var WaitTitles = map[string]string{
	"gateway": "the gateway", "front_end": "the front end", "step": "the step under way", "slot": "a batch slot",
	"budget": "token budget", "kv": "KV blocks", "preempted": "readmission", "transfer": "KV transfer", "adapter": "an adapter slot",
}

// Summary adds a run's figures. Warnings are left to the caller, for standard error.
func Summary(p *page.Page, s *result.Summary) {
	p.Headingf("%s", Title(s))
	Facts(p, s)
	Latencies(p, s)
	for _, g := range Groupings(s) {
		Breakdown(p, g)
	}
	ModelAccounts(p, s.Models)
	addFleetTables(p, s.Cluster)
	addShards(p, s.Server)
	Verdicts(p, s.SLOs)
	Trust(p, s.Trust)
	addNotes(p, s.Notes)
}

// Facts adds what happened, a line for each subject.
func Facts(p *page.Page, s *result.Summary) {
	addOverview(p, s)
	addServer(p, s.Server)
	addFleetFacts(p, s)
	addEnergy(p, s.Energy)
}

func addEnergy(p *page.Page, e *result.Energy) {
	switch {
	case e == nil:
	case e.JoulesPerOutputToken > 0:
		p.Factf("Energy", "%s W on average; %s J an output token", page.Number(e.MeanWatts), page.Number(e.JoulesPerOutputToken))
	default:
		p.Factf("Energy", "%s W on average; %s J a token", page.Number(e.MeanWatts), page.Number(e.JoulesPerToken))
	}
}

// Title says what was run.
func Title(s *result.Summary) string {
	title := map[string]string{"run": "Simulated", "bench": "Measured"}[s.Mode]
	if s.Model != "" {
		title += " " + s.Model
	} else if len(s.Models) > 1 {
		title += " " + page.Counted(len(s.Models), "model")
	}
	if s.Interrupted {
		title += " (interrupted)"
	}
	return title
}

func addOverview(p *page.Page, s *result.Summary) {
	warmup := ""
	if s.WarmupRequests > 0 {
		warmup = fmt.Sprintf(", after %s to warm up", page.Count(s.WarmupRequests))
	}
	p.Factf("Requests", "%s in %s%s", Outcomes(s.Requests), page.Seconds(s.DurationS), warmup)
	if s.Requests.OK == 0 {
		return
	}
	if t := s.Throughput; t != nil {
		good := ""
		if len(s.SLOs) > 0 || t.GoodputPerS != t.RequestsPerS {
			good = fmt.Sprintf(" (%s within bounds)", page.Number(t.GoodputPerS))
		}
		output := fmt.Sprintf(", %s output tokens/s", page.Number(t.OutputTokensPerS))
		if s.Server != nil && s.Server.Texts != nil {
			output = ""
		}
		p.Factf("Throughput", "%s requests/s%s%s", page.Number(t.RequestsPerS), good, output)
		if t.ArrivalsPerS > noticeableDrain*t.RequestsPerS && s.Requests.OK == s.Requests.Total {
			p.Factf("", "%s a second arrived; the throughput also counts the time after the last", page.Number(t.ArrivalsPerS))
		}
	}
	cached := ""
	if s.Tokens.Cached > 0 && s.Cache != nil {
		cached = fmt.Sprintf(" (%s cached)", page.Percent(s.Cache.HitRate))
	}
	p.Factf("Tokens", "%s in%s, %s out", page.Count(s.Tokens.Input), cached, page.Count(s.Tokens.Output))
	if waits := mainWaits(s.WaitMs); waits != "" {
		p.Factf("Mean wait", "%s", waits)
	}
	if s.Preemptions > 0 {
		p.Factf("Preemptions", "%s", page.Count(s.Preemptions))
	}
}

// Outcomes counts requests by how they ended, such as "980 ok, 20 timed out".
func Outcomes(r result.Requests) string {
	text := page.Count(r.OK) + " ok"
	for _, part := range []struct {
		count int
		name  string
	}{
		{r.Rejected, "rejected"}, {r.TimedOut, "timed out"}, {r.Canceled, "canceled"},
		{r.Failed, "failed"}, {r.Skipped, "skipped"}, {r.Unfinished, "unfinished"},
	} {
		if part.count > 0 {
			text += fmt.Sprintf(", %s %s", page.Count(part.count), part.name)
		}
	}
	return text
}

// mainWaits names up to three causes, leaving out those far smaller than the first.
func mainWaits(waitMs map[string]float64) string {
	causes := slices.SortedFunc(maps.Keys(waitMs), func(a, b string) int {
		return cmp.Or(cmp.Compare(waitMs[b], waitMs[a]), cmp.Compare(a, b))
	})
	var parts []string
	for _, cause := range causes[:min(3, len(causes))] {
		if waitMs[cause] >= waitMs[causes[0]]/20 {
			parts = append(parts, fmt.Sprintf("%s ms for %s", page.Number(waitMs[cause]), WaitTitles[cause]))
		}
	}
	return strings.Join(parts, ", ")
}

// Latencies adds a table of the timed metrics.
func Latencies(p *page.Page, s *result.Summary) {
	var rows [][]string
	for l := range metrics.LatencyCount {
		d := *l.In(&s.Figures)
		if d == nil || l == metrics.Lateness && s.Mode == "run" && d.Max == 0 {
			continue
		}
		row := []string{LatencyTitles[l]}
		for _, statistic := range []float64{d.Mean, d.P50, d.P90, d.P95, d.P99, d.Max} {
			row = append(row, Statistic(d, statistic))
		}
		rows = append(rows, row)
	}
	p.Table([]string{"Latency (ms)", "mean", "p50", "p90", "p95", "p99", "max"}, rows)
}

// A Grouping divides a run's requests by one kind of label.
type Grouping struct {
	Kind    string
	Names   []string // in the order in which to show them
	Figures map[string]result.Figures
}

// Groupings lists those that say more than the whole does. Stages are in the order in which they ran.
func Groupings(s *result.Summary) (all []Grouping) {
	add := func(kind string, groups map[string]result.Figures, fewest int, order []string) {
		if len(order) != len(groups) {
			order = slices.Sorted(maps.Keys(groups))
		}
		if len(groups) >= fewest {
			all = append(all, Grouping{kind, order, groups})
		}
	}
	add("Model", modelFigures(s), 2, nil)
	add("Client", s.Clients, 2, nil)
	add("Class", s.Classes, 1, nil)
	add("Tenant", s.Tenants, 2, nil)
	add("Stage", s.Stages, 1, s.StageOrder)
	return all
}

// Breakdown adds a table with a row for each group.
func Breakdown(p *page.Page, g Grouping) {
	kind, names, groups := g.Kind, g.Names, g.Figures
	var rows [][]string
	for _, name := range names[:min(len(names), maxRowsShown)] {
		rows = append(rows, breakdownRow(name, groups[name]))
	}
	p.Table([]string{kind, "ok", "not ok", "req/s", "cached", "TTFT p50 ms", "TTFT p99 ms", "TPOT p99 ms", "E2E p99 ms"}, rows)
	if len(names) > maxRowsShown {
		p.Linef("and %s more, which --json lists", page.Count(len(names)-maxRowsShown))
	}
}

func breakdownRow(name string, f result.Figures) []string {
	notOK, rate, cached, median := page.Absent, page.Absent, page.Absent, page.Absent
	if f.Requests.OK < f.Requests.Total {
		notOK = page.Count(f.Requests.Total - f.Requests.OK)
	}
	if f.Throughput != nil {
		rate = page.Number(f.Throughput.RequestsPerS)
	}
	if f.Cache != nil && f.Cache.HitRate > 0 {
		cached = page.Percent(f.Cache.HitRate)
	}
	if f.TTFT != nil {
		median = page.Number(f.TTFT.P50)
	}
	return []string{name, page.Count(f.Requests.OK), notOK, rate, cached, median, P99(f.TTFT), P99(f.TPOT), P99(f.E2E)}
}

// P99 is a table's cell for a distribution that may be absent.
func P99(d *result.Distribution) string {
	if d == nil {
		return page.Absent
	}
	return Statistic(d, d.P99)
}

// Statistic is a table's cell for one of a distribution's statistics, which another tool's results may lack.
func Statistic(d *result.Distribution, statistic float64) string {
	if !d.Has(statistic) {
		return page.Absent
	}
	return page.Number(statistic)
}

// closeCall is about how far a tail latency moves between seeds in a run of the default length, near saturation.
const closeCall = 0.03

// Verdicts adds a table of objectives.
func Verdicts(p *page.Page, slos []result.SLO) {
	var rows [][]string
	var tones []page.Tone
	var closeCalls []string
	for _, slo := range slos {
		value, verdict := page.Absent, "MISSED"
		if slo.Value != nil {
			value = page.Measure(*slo.Value, slo.Unit)
		}
		if slo.Met {
			verdict = "met"
		}
		rows = append(rows, []string{slo.Expr, slo.Client + slo.Class, value, verdict})
		tones = append(tones, page.ToneIf(slo.Met))
		if slo.Unit == "ms" && math.Abs(study.Strain(slo)-1) < closeCall {
			closeCalls = append(closeCalls, ObjectiveTitle(slo))
		}
	}
	p.VerdictTable([]string{"Objective", "for", "value", "verdict"}, rows, tones)
	if len(closeCalls) > 0 {
		p.Linef("Within %g%% of the bound, so another seed or a longer run may reverse the verdict: %s.", 100*closeCall, strings.Join(closeCalls, ", "))
	}
}
