package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study/dayplan"
	"github.com/loadline/loadline/result"
)

// DayPlan adds the pools that carry a day, what they cost, and who misses if the nodes are too few.
func DayPlan(p *page.Page, r *dayplan.Result) {
	p.Headingf("%s", DayPlanVerdict(r))
	addDayPools(p, r)
	addDayCosts(p, r)
	p.Break()
	for _, b := range r.Budget {
		needed := ""
		if b.NeededGPUs > b.GPUs {
			needed = fmt.Sprintf("; without a limit the pools would take %s", page.Count(b.NeededGPUs))
		}
		p.Factf("Budget", "%s of %s × %s in use at the peak%s", page.Count(b.PeakGPUs), page.Count(b.GPUs), b.GPU, needed)
	}
	addDayMisses(p, r)
	if r.Met {
		p.Factf("Checked", "all together on %s; each model meets its objectives in every busy %s, and in the quiet ones joined",
			page.Counted(r.Seeds, "seed"), periodName(r))
	}
	var weakest *result.Trust
	for _, m := range r.Models {
		weakest = latency.Weaker(weakest, m.Trust)
	}
	Trust(p, weakest)
	addNotes(p, r.Notes)
}

func periodName(r *dayplan.Result) string {
	const periodsADay = 24
	switch seconds := r.DurationS / periodsADay; {
	case seconds == time.Hour.Seconds():
		return "hour"
	case seconds < time.Minute.Seconds():
		return page.Seconds(seconds)
	default:
		return dayTime(seconds)
	}
}

// DayPlanVerdict is the answer in one line.
func DayPlanVerdict(r *dayplan.Result) string {
	subject := r.Models[0].Name
	if len(r.Models) > 1 {
		subject = page.Counted(len(r.Models), "model")
	}
	subject += " over " + dayTime(r.DurationS)
	unplanned := slices.IndexFunc(r.Models, func(m dayplan.Model) bool { return m.Reason != "" })
	switch missed := r.Misses(); {
	case r.OutOfTime:
		return "The time budget ran out before the plan was confirmed"
	case r.Interrupted:
		return "The plan was interrupted before it was confirmed"
	case unplanned >= 0:
		return "No fleet meets the objectives of " + r.Models[unplanned].Name
	case len(missed) > 0 && missed[0].Miss.ShortOfGPUs:
		return fmt.Sprintf("%s: the nodes are too few, and %s misses first", subject, missed[0].Name)
	case len(missed) > 0:
		return fmt.Sprintf("%s: %s misses its objectives", subject, missed[0].Name)
	case !r.Met:
		return subject + ": an objective on the whole cluster is missed"
	case r.GPUHours < 0.995*r.FixedGPUHours:
		return fmt.Sprintf("%s: %s GPU-hours, %.0f%% fewer than a fixed fleet's", subject, page.Number(r.GPUHours), 100*(1-r.GPUHours/r.FixedGPUHours))
	}
	return fmt.Sprintf("%s: %s GPU-hours", subject, page.Number(r.GPUHours))
}

// dayTime writes a time into the day without its trailing zeros, like 14h or 2m30s.
func dayTime(seconds float64) string {
	text := time.Duration(seconds * 1e9).Round(time.Second).String()
	for _, zeros := range []string{"m0s", "h0m"} {
		if strings.HasSuffix(text, zeros) {
			text = text[:len(text)-2]
		}
	}
	return text
}

func periodText(p dayplan.Period) string { return dayTime(p.FromS) + " to " + dayTime(p.ToS) }

func addDayPools(p *page.Page, r *dayplan.Result) {
	var rows [][]string
	for _, m := range r.Models {
		for _, pool := range m.Pools {
			replicas, target := page.Count(pool.Max), page.Absent
			if pool.Min < pool.Max {
				replicas = page.Count(pool.Min) + " to " + replicas
				target = fmt.Sprintf("%s %g", pool.Signal, pool.Target)
			}
			layout := latency.Layout{TP: pool.TP, PP: pool.PP, DP: pool.DP, ExpertParallel: pool.ExpertParallel}
			rows = append(rows, []string{pool.Name, m.Name, cmp.Or(pool.GPU, page.Absent), layout.String(), replicas, target})
		}
	}
	p.Table([]string{"Pool", "model", "GPU", "layout", "replicas", "target"}, rows)
}

func addDayCosts(p *page.Page, r *dayplan.Result) {
	var rows [][]string
	add := func(name string, c dayplan.Costs, tightest string) {
		usd := page.Absent
		if c.USD > 0 {
			usd = page.Dollars(c.USD)
		}
		rows = append(rows, []string{name, page.Number(c.GPUHours), page.Number(c.FixedGPUHours), page.Number(c.ForesightGPUHours), usd, tightest})
	}
	for _, m := range r.Models {
		tightest := page.Absent
		if t := m.Tightest; t != nil {
			tightest = fmt.Sprintf("%s: %s, %s", ObjectiveTitle(t.SLO), objectiveValue(t.SLO), periodText(t.Period))
		}
		if m.Pools != nil {
			add(m.Name, m.Costs, tightest)
		}
	}
	if len(rows) > 1 && len(rows) == len(r.Models) {
		add("all", r.Costs, "")
	}
	p.Table([]string{"GPU-hours", "plan", "fixed", "foresight", "plan's $", "tightest objective"}, rows)
}

func addDayMisses(p *page.Page, r *dayplan.Result) {
	missed := r.Misses()
	var fitting []string
	for _, m := range r.Models {
		switch {
		case m.Met:
			fitting = append(fitting, m.Name)
		case m.Reason != "" && m.Limit != nil:
			p.Factf("No fleet", "%s: %s: %s", m.Name, m.Reason, LimitText(m.Limit))
		case m.Reason != "":
			p.Factf("No fleet", "%s: %s", m.Name, m.Reason)
		}
	}
	if len(missed) > 0 && fitting != nil {
		p.Factf("Fits", "%s", strings.Join(fitting, ", "))
	}
	for _, m := range missed {
		limit := *m.Miss.Limit
		if m.Miss.ShortOfGPUs {
			limit.Resource = "the nodes"
		}
		p.Factf("Misses", "%s, first from %s: %s", m.Name, periodText(m.Miss.Period), LimitText(&limit))
	}
	if s := r.Summary; s != nil && !r.Met && len(missed) == 0 {
		Verdicts(p, s.SLOs)
	}
}
