package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/result"
)

// Capacity adds the answer of a search, and the probes behind it.
func Capacity(p *page.Page, r *capacity.Result) {
	p.Headingf("%s", CapacityVerdict(r))
	level := func(level float64) string {
		number, _ := CapacityFigure(r, sigfig.Round(level, 3))
		return number
	}
	switch i := r.Interval; {
	case i == nil || i.Low == nil:
	case slices.Min(r.BySeed) == slices.Max(r.BySeed):
		p.Factf("Seeds", "all %d agree", i.N)
	default:
		p.Factf("Seeds", "%s to %s over %d; their mean is %s", level(slices.Min(r.BySeed)), level(slices.Max(r.BySeed)), i.N, Estimate(*i, page.Number))
	}
	if span := r.RealRange; span != nil {
		p.Factf("Range", "four times in five, a real cluster carries %s to %s", level(span.Low), loadText(r, sigfig.Round(span.High, 3)))
	}
	if r.Scale > 0 {
		p.Factf("Headroom", "%s times the scenario's own load", page.Number(r.Scale))
	}
	if r.Limit != nil {
		p.Factf("Limit", "at %s, %s", loadText(r, r.FailsAt), LimitText(r.Limit))
	}
	if t := r.Summary.Throughput; t != nil && r.Level() > 0 {
		p.Factf("Throughput", "%s output tokens/s", page.Number(t.OutputTokensPerS))
	}
	if c := r.Summary.Cluster; c != nil && c.Cost.USD > 0 && r.Level() > 0 {
		p.Factf("Cost", "$%s an hour, $%s a million tokens", page.Dollars(c.Cost.USDPerHour), page.Number(c.Cost.USDPerMillionTokens))
	}
	addProbes(p, r)
	Trust(p, r.Summary.Trust)
	addNotes(p, r.Notes)
}

func addNotes(p *page.Page, notes []string) {
	if len(notes) > 0 {
		p.Break()
	}
	for _, note := range notes {
		p.Linef("%s", note)
	}
}

// CapacityVerdict is the answer in one sentence.
func CapacityVerdict(r *capacity.Result) string {
	title, within := Title(&result.Summary{Mode: r.Mode, Model: cmp.Or(r.Model, "cluster"), Interrupted: r.Interrupted}), "within the objectives"
	if len(r.Summary.SLOs) == 0 {
		within = "before it falls behind"
		if r.Limit != nil && r.Limit.Errors > 0 {
			within = "before requests fail"
		}
	}
	if r.Short {
		within += " (in runs too short to trust)"
	}
	switch {
	case r.Level() == 0 && len(r.Summary.SLOs) == 0:
		return title + " carries no load that was tried"
	case r.Level() == 0:
		return title + " meets the objectives at no load that was tried"
	case r.Limit == nil || r.Interrupted || len(r.Invalid) > 0:
		return fmt.Sprintf("%s carries at least %s %s", title, loadText(r, r.Level()), within)
	}
	return fmt.Sprintf("%s carries %s %s", title, loadText(r, r.Level()), within)
}

func loadText(r *capacity.Result, level float64) string {
	number, unit := CapacityFigure(r, level)
	return number + " " + unit
}

// CapacityFigure writes a level of load in the unit of a search, such as "4.875" and "requests/s".
func CapacityFigure(r *capacity.Result, level float64) (number, unit string) {
	unit = "requests"
	if r.Summary.Session != nil && (!r.CountsRequests || r.Knob == study.ByConcurrency) {
		unit = "sessions"
	}
	if r.Knob == study.ByConcurrency {
		return page.Count(int(level)), unit + " at once"
	}
	return strconv.FormatFloat(sigfig.Round(level, 4), 'f', -1, 64), unit + "/s"
}

var resourceHints = map[string]string{
	study.AdapterSlots: "adapter slots (max_loras)",
	study.BatchSlots:   "batch slots (max_num_seqs)", study.KVCache: "the KV cache", study.Gateway: "the gateway",
	study.TokenBucket: "the gateway's token bucket", study.TenantBudget: "a tenant's budget at the gateway", study.LoadShedding: "the gateway's load shedding",
	study.FrontEnd: "the API servers", study.StepTime: "the time of a step", study.ClientSlots: "the client's own concurrency",
}

// LimitText says what went wrong, and what ran out.
func LimitText(l *study.Limit) string {
	var parts []string
	if l.Growing {
		parts = append(parts, "the backlog keeps growing")
	}
	if l.Starved {
		parts = append(parts, "some users wait for most of the run")
	}
	switch slo := l.Missed; {
	case slo != nil && slo.Value != nil:
		parts = append(parts, fmt.Sprintf("%s is missed with %s", ObjectiveTitle(*slo), page.Measure(*slo.Value, slo.Unit)))
	case slo != nil:
		parts = append(parts, ObjectiveTitle(*slo)+" is missed")
	}
	if l.Errors > 0 {
		parts = append(parts, strings.TrimSuffix(fmt.Sprintf("%s of requests do not succeed (%s)", page.Percent(l.Errors), l.Reason), " ()"))
	}
	if l.Unsent > 0 {
		parts = append(parts, page.Percent(l.Unsent)+" of the arrivals are never sent")
	}
	text := cmp.Or(strings.Join(parts, " and "), "the measurement is invalid")
	if l.Resource != "" {
		text += "; limited by " + cmp.Or(resourceHints[l.Resource], l.Resource)
	}
	return text
}

// ObjectiveTitle names an objective, with its client or class.
func ObjectiveTitle(slo result.SLO) string {
	if owner := slo.Client + slo.Class; owner != "" {
		return slo.Expr + " of " + owner
	}
	return slo.Expr
}

// Curve picks the probes that show latency against load, in order of load: those of
// the answer's seed, and such others as lie far enough from them for their length or seed not to matter.
func Curve(r *capacity.Result) []capacity.Probe {
	const far = 1.25
	curve := slices.DeleteFunc(slices.Clone(r.Probes), func(p capacity.Probe) bool {
		if p.Pilot || p.Seed != r.Seed {
			return !(p.Passed && p.Load*far < r.Level() || !p.Passed && p.Load > far*r.FailsAt)
		}
		return false
	})
	slices.SortStableFunc(curve, func(a, b capacity.Probe) int { return cmp.Compare(a.Load, b.Load) })
	return slices.CompactFunc(curve, func(a, b capacity.Probe) bool { return a.Load == b.Load })
}

func addProbes(p *page.Page, r *capacity.Result) {
	header := []string{map[string]string{study.ByRate: "Rate /s", study.ByConcurrency: "Concurrency"}[r.Knob], "output tok/s"}
	for _, slo := range r.Summary.SLOs {
		header = append(header, ObjectiveTitle(slo))
	}
	if len(r.Summary.SLOs) == 0 {
		header = append(header, "TTFT p99 ms", "TPOT p99 ms", "E2E p99 ms")
	}
	var rows [][]string
	var tones []page.Tone
	for _, probe := range Curve(r) {
		row := []string{fmt.Sprintf("%g", sigfig.Round(probe.Load, 6)), page.Number(cmp.Or(probe.Throughput, &result.Throughput{}).OutputTokensPerS)}
		for _, slo := range probe.SLOs {
			row = append(row, objectiveValue(slo))
		}
		if len(probe.SLOs) == 0 {
			row = append(row, P99(probe.TTFT), P99(probe.TPOT), P99(probe.E2E))
		}
		rows = append(rows, append(row, probe.Outcome()))
		tones = append(tones, page.ToneIf(probe.Passed))
	}
	p.VerdictTable(append(header, "verdict"), rows, tones)
}

func objectiveValue(slo result.SLO) string {
	if slo.Value == nil {
		return page.Absent
	}
	return page.Measure(*slo.Value, slo.Unit)
}

// Estimate writes a mean and, if it is known and not a point, its 95% interval.
func Estimate(i study.Interval, format func(float64) string) string {
	switch {
	case i.N == 0:
		return page.Absent
	case i.Low == nil || *i.Low == *i.High:
		return format(i.Mean)
	}
	return fmt.Sprintf("%s [%s, %s]", format(i.Mean), format(*i.Low), format(*i.High))
}
