package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/result"
)

// Plan adds the cheapest fleet, its rivals, and how to check and launch it.
func Plan(p *page.Page, r *plan.Result) {
	p.Headingf("%s", PlanVerdict(r))
	addFleets(p, r)
	if len(r.RuledOut) > 0 {
		p.Headingf("Ruled out")
	}
	for _, out := range r.RuledOut {
		p.Linef("%s: %s", ChoiceTitle(r, out.Choice), RuledOutText(out))
	}
	addTechniques(p, r)
	if len(r.Fleets) > 0 {
		addAnswer(p, r, &r.Fleets[0])
	}
	addNotes(p, r.Notes)
}

// PlanVerdict is the answer in one sentence.
func PlanVerdict(r *plan.Result) string {
	load := page.Number(r.Load) + "/s"
	if r.Knob == study.ByConcurrency {
		load = page.Count(int(r.Load)) + " at once"
	}
	subject := load
	if r.Model != "" {
		subject = r.Model + " at " + load
	}
	stopped, among := "Interrupted", ", among simple fleets"
	if r.OutOfTime {
		stopped = "Out of time"
	}
	if r.Search == plan.Full || r.Model == "" || len(r.Fleets) > 0 && len(r.Fleets[0].Pools) > 0 {
		among = ""
	}
	switch {
	case r.Interrupted && len(r.Fleets) == 0:
		return stopped + " before any fleet had passed for " + subject
	case len(r.Fleets) == 0 && r.FullSearchSaving > 0:
		return "No fleet meets the objectives for " + subject + among + "; --search full is likely to find one"
	case len(r.Fleets) == 0:
		return "No fleet meets the objectives for " + subject + among
	}
	f := &r.Fleets[0]
	answer := fmt.Sprintf("%s%s: %s, $%s an hour%s", subject, among, FleetTitle(r, f), page.Dollars(f.USDPerHour), caveats(f))
	switch {
	case r.Interrupted:
		return fmt.Sprintf("%s, so no fleet is confirmed. The best so far for %s", stopped, answer)
	case r.FullSearchSaving > 0:
		answer += fmt.Sprintf("; --search full is likely to save about %.0f%%", 100*r.FullSearchSaving)
	}
	return "Cheapest for " + answer
}

// FleetTitle names a fleet by its size, its GPU and what else was chosen.
func FleetTitle(r *plan.Result, f *plan.Fleet) string {
	if r.Search != plan.Full {
		return page.Counted(f.Replicas, "replica") + " of " + ChoiceTitle(r, f.Choice)
	}
	gpus := fmt.Sprintf("%s × %s", page.Count(f.GPUs), f.GPU)
	if first := f.Design[0]; first.GPU != f.GPU {
		gpus = fmt.Sprintf("%s × %s and %s × %s", page.Count(first.GPUs), first.GPU, page.Count(f.GPUs-first.GPUs), f.GPU)
	}
	gpus += " with " + f.Engine
	for _, axis := range shownAxes(r) {
		if axis != "engine" {
			gpus += " " + axis + "=" + string(f.Values[axis])
		}
	}
	return gpus
}

// shownAxes leaves out those that have columns of their own.
func shownAxes(r *plan.Result) []string {
	return slices.DeleteFunc(slices.Clone(r.Axes), func(axis string) bool { return axis == "gpu" || axis == "tp" })
}

// caveats go into the headline, which may be all that is read.
func caveats(f *plan.Fleet) string {
	var all []string
	if f.Short {
		all = append(all, "runs too short to trust")
	}
	if f.RoughPrice {
		all = append(all, "rough price")
	}
	if f.Unmeasured() {
		all = append(all, "not measured on this GPU")
	}
	if len(all) == 0 {
		return ""
	}
	return " (" + strings.Join(all, "; ") + ")"
}

// ChoiceTitle names a GPU, its layout and the varied values.
func ChoiceTitle(r *plan.Result, l plan.Choice) string {
	words := []string{l.GPU}
	if l.TP > 0 {
		words = append(words, "tp "+layoutText(l))
	}
	for _, axis := range r.Axes {
		if axis != "gpu" && axis != "tp" {
			words = append(words, axis+"="+string(l.Values[axis]))
		}
	}
	return strings.Join(words, " ")
}

func layoutText(l plan.Choice) string {
	text := page.Count(l.TP)
	if l.PP > 1 {
		text += fmt.Sprintf(" pp %d", l.PP)
	}
	if l.DP > 1 {
		text += fmt.Sprintf(" dp %d", l.DP)
	}
	return text
}

// RuledOutText says why a choice has no fleet.
func RuledOutText(out plan.RuledOut) string {
	if out.Limit == nil {
		return out.Reason
	}
	return out.Reason + ": " + LimitText(out.Limit)
}

func addFleets(p *page.Page, r *plan.Result) {
	if len(r.Fleets) == 0 {
		return
	}
	axes, full := shownAxes(r), r.Search == plan.Full
	shape := []string{"tp", "replicas", "GPUs", "seqs/tokens"}
	if full {
		shape = []string{"fleet", "GPUs"}
	}
	header := slices.Concat([]string{"GPU"}, axes, shape, []string{"$/h", "$/M in", "$/M out"})
	for _, o := range r.Fleets[0].SLOs {
		header = append(header, ObjectiveTitle(o.SLO))
	}
	var rows [][]string
	for _, f := range r.Fleets[:min(len(r.Fleets), maxPointsShown)] {
		row := []string{f.GPU}
		for _, axis := range axes {
			row = append(row, string(f.Values[axis]))
		}
		limits := page.Absent
		if f.Tuned {
			limits = fmt.Sprintf("%d/%d", f.MaxNumSeqs, f.MaxNumBatchedTokens)
		}
		if full {
			row = append(row, DesignText(f.Design), page.Count(f.GPUs))
		} else {
			row = append(row, layoutText(f.Choice), replicasText(&f), page.Count(f.GPUs), limits)
		}
		prices := cmp.Or(f.Money, &design.Money{}).USDPerMillion
		row = append(row, page.Dollars(f.USDPerHour), numberIfAny(prices.Input), numberIfAny(prices.Output))
		for _, wanted := range r.Fleets[0].SLOs {
			row = append(row, page.Absent)
			if i := slices.IndexFunc(f.SLOs, func(o plan.Objective) bool { return ObjectiveTitle(o.SLO) == ObjectiveTitle(wanted.SLO) }); i >= 0 {
				row[len(row)-1] = page.Measure(f.SLOs[i].Interval.Mean, wanted.Unit)
			}
		}
		rows = append(rows, append(row, HeadroomText(&f), cmp.Or(f.Limit, &study.Limit{}).Resource, string(f.Trust.Level)))
	}
	p.Table(append(header, "headroom", "limited by", "trust"), rows)
	if slices.ContainsFunc(r.Fleets, func(f plan.Fleet) bool { return f.Sampled }) {
		p.Linef("A row with no price for its tokens was sized by simulating a few of its replicas.")
	}
}

// replicasText gives those of several pools like 3 decode + 1 prefill.
func replicasText(f *plan.Fleet) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(f.Pools)) {
		parts = append(parts, page.Count(f.Pools[name])+" "+name)
	}
	return cmp.Or(strings.Join(parts, " + "), page.Count(f.Replicas))
}

// HeadroomText says by how much the load can rise.
func HeadroomText(f *plan.Fleet) string {
	text := page.Count(int(100*f.Headroom)) + "%"
	switch {
	case f.Limit == nil && f.Headroom == 0: // It was not looked for.
		return page.Absent
	case f.Limit == nil:
		return ">" + text
	case f.Headroom == 0: // the smallest rise that was tried failed
		return "<6%"
	}
	return text
}

func addAnswer(p *page.Page, r *plan.Result, f *plan.Fleet) {
	p.Break()
	if r.Search == plan.Full {
		addPools(p, f)
	}
	addMoney(p, r, f)
	label := "Confirmed"
	if r.Interrupted {
		label = "Passed"
	}
	for _, o := range f.SLOs {
		value := Estimate(o.Interval, func(v float64) string { return strings.TrimSuffix(page.Measure(max(v, 0), o.Unit), " ms") })
		p.Factf(label, "%s on %s, at %s%s", ObjectiveTitle(o.SLO), page.Counted(f.Seeds, "seed"), value, map[string]string{"ms": " ms"}[o.Unit])
		label = ""
	}
	if f.Limit != nil {
		p.Factf("Headroom", "%s; beyond it %s", HeadroomText(f), LimitText(f.Limit))
	}
	if fewer := f.OneFewer; fewer != nil && fewer.Limit != nil {
		smaller := page.Count(fewer.Replicas)
		if fewer.Pool != "" {
			smaller = "with one " + fewer.Pool + " replica fewer, it"
		}
		p.Factf("One fewer", "%s fails %d of %s: %s", smaller, fewer.Runs-fewer.Passed, page.Counted(fewer.Runs, "run"), LimitText(fewer.Limit))
		if fewer.Passed > 0 && r.Search != plan.Full {
			p.Factf("", "%s", edgeText(fewer))
		}
	}
	if s := f.Sensitivity; s != nil {
		p.Factf("Model error", "%s", sensitivityText(s, r.Search == plan.Full))
		if r.Search == plan.Full && s.GPUsIfFaster != s.GPUsIfSlower {
			p.Factf("", "the cheapest of many designs tends to be one that is predicted too fast, so expect the upper end")
		}
	}
	Trust(p, f.Trust)
	if safer := r.Safer; safer != nil && r.Search == plan.Full {
		p.Factf("Safer", "%s, $%s an hour (evidence: %s): %s", FleetTitle(r, safer), page.Dollars(safer.USDPerHour), safer.Trust.Level, DesignText(safer.Design))
	}
	p.Break()
	p.Commandf("Check", "%s", f.Run)
	if f.Launch != nil {
		addLaunch(p, f.Launch)
		return
	}
	for _, pool := range slices.Sorted(maps.Keys(f.Serve)) { // The first release saved only these.
		if len(f.Serve) == 1 {
			p.Commandf("Launch", "%s", f.Serve[pool])
		} else {
			p.Commandf("Launch", "%s  # %s of %s", f.Serve[pool], page.Counted(f.Pools[pool], "replica"), pool)
		}
	}
}

// TechniqueTitle says what a step of a full search adds to the one before.
func TechniqueTitle(step plan.Step) string {
	return cmp.Or(map[string]string{
		"simple": "simple fleet", "prefix_routing": "+ routing by prefix", "wide_layouts": "+ wide layouts",
		"speculation": "+ speculative decoding", "separate_pools": "+ separate prefill and decode",
	}[step.Technique], step.Technique)
}

func addTechniques(p *page.Page, r *plan.Result) {
	switch {
	case r.Search != plan.Full || len(r.Fleets) == 0 || r.Interrupted:
		return
	case len(r.Techniques) == 0:
		p.Linef("The search was stopped before it had compared the answer with simpler fleets.")
		return
	case len(r.Techniques) == 1 && r.Techniques[0].Technique == "simple":
		p.Linef("A simple fleet is the cheapest: no further technique saves anything.")
		return
	}
	p.Headingf("What each technique saves")
	var rows [][]string
	var before *plan.Fleet
	for _, step := range r.Techniques {
		f := step.Fleet
		if f == nil {
			rows = append(rows, []string{TechniqueTitle(step), "none was found", page.Absent, page.Absent, page.Absent, page.Absent, page.Absent})
			continue
		}
		saves := page.Absent
		if before != nil && before.USDPerHour > 0 {
			saves = page.Percent(1 - f.USDPerHour/before.USDPerHour)
		}
		rows = append(rows, []string{TechniqueTitle(step), DesignText(f.Design), f.GPU, f.Engine, page.Count(f.GPUs), page.Dollars(f.USDPerHour), saves})
		before = f
	}
	p.Table([]string{"technique", "fleet", "GPU", "engine", "GPUs", "$/h", "saves"}, rows)
	if slices.ContainsFunc(r.Techniques, func(step plan.Step) bool { return step.Fleet != nil && step.Fleet.Sampled }) {
		p.Linef("The fleets before the last were sized by simulating a few of their replicas.")
	}
}

func addPools(p *page.Page, f *plan.Fleet) {
	label := "Fleet"
	for _, pool := range f.Design {
		text := fmt.Sprintf("%s of %s × %s", page.Counted(pool.Replicas, "replica"), page.Count(pool.TP*pool.PP*pool.DP), pool.GPU)
		if len(f.Design) > 1 {
			text = pool.Name + ": " + text
		}
		layout := latency.Layout{TP: pool.TP, PP: pool.PP, DP: pool.DP, ExpertParallel: pool.ExpertParallel}
		text += fmt.Sprintf("; %v; up to %s requests and %s tokens a step", layout, page.Count(pool.MaxNumSeqs), page.Count(pool.MaxNumBatchedTokens))
		if pool.DP > 1 {
			text += " on each rank"
		}
		if pool.SpeculativeTokens > 0 && pool.Role != poolrole.Prefill {
			text += "; " + page.Counted(pool.SpeculativeTokens, "draft token")
		}
		p.Factf(label, "%s", text)
		label = ""
	}
}

func addMoney(p *page.Page, r *plan.Result, f *plan.Fleet) {
	if m := f.Money; m != nil {
		prices := "$" + page.Number(m.USDPerMillion.Input) + " input"
		if m.TokensPerHour.Cached > 0 {
			prices += ", $" + page.Number(m.USDPerMillion.Cached) + " cached"
		}
		p.Factf("Cost", "$%s a month; for a million tokens, %s and $%s output", page.Dollars(m.USDPerMonth), prices, page.Number(m.USDPerMillion.Output))
	}
	if e := f.Energy; e != nil {
		p.Factf("Energy", "%s kW for the GPUs, or %s kWh a month; %s J an output token",
			page.Number(e.MeanWatts/1e3), page.Number(e.MeanWatts/1e3*clock.HoursPerMonth), page.Number(e.JoulesPerOutputToken))
	}
	b := r.BreakEven
	if b == nil {
		return
	}
	load := page.Number(b.Load) + "/s"
	if r.Knob == study.ByConcurrency {
		load = page.Number(b.Load) + " at once"
	}
	verdict := "this fleet is the cheaper above a mean load of " + load
	if !b.Reached {
		verdict = "this fleet would need a mean load of " + load + " to match it, which is more than it carries"
	}
	p.Factf("Break-even", "the API would cost $%s a month; %s", page.Dollars(b.APIUSDPerMonth), verdict)
}

// edgeText says what to expect of a count that passed only some of its runs.
func edgeText(fewer *plan.OneFewer) string {
	n := page.Count(fewer.Replicas)
	switch {
	case fewer.LongRunPassed == nil:
		return n + " is on the edge, so one run of it may well pass; a longer run tells better"
	case *fewer.LongRunPassed:
		return n + " is on the edge: it passed the long run, so it may do on the whole, though not in every stretch"
	}
	return n + " is on the edge: a short run of it may pass, but the long one failed. The Check line is longer still"
}

// sensitivityText says how the count of replicas, or of GPUs, moves with the step times.
func sensitivityText(s *plan.Sensitivity, inGPUs bool) string {
	faster, slower, noun := s.Faster, s.Slower, "replica"
	if inGPUs {
		faster, slower = s.GPUsIfFaster, s.GPUsIfSlower
		noun = "GPU"
	}
	span := func(r result.Range) string {
		return fmt.Sprintf("from %.0f%% faster to %.0f%% slower", 100*(1-r.Low), 100*(r.High-1))
	}
	steps := "with steps " + span(s.StepRange) + ", their 80% range, it takes"
	if s.PrefillStepRange.Low > 0 && span(s.PrefillStepRange) != span(s.StepRange) {
		steps = "with prefill steps " + span(s.PrefillStepRange) + " and decode steps " + span(s.StepRange) + ", their 80% ranges, it takes"
	}
	switch {
	case s.StepRange.Low > 0 && slower == 0:
		return fmt.Sprintf("%s from %s to more than four times as many", steps, page.Counted(faster, noun))
	case s.StepRange.Low > 0 && slower == faster:
		return steps + " " + page.Counted(slower, noun)
	case s.StepRange.Low > 0:
		return fmt.Sprintf("%s %s to %s", steps, page.Count(faster), page.Counted(slower, noun))
	case slower == 0:
		return fmt.Sprintf("with steps %g%% faster it takes %s; with steps as much slower, even four times as many will not do", s.ErrorPct, page.Counted(faster, noun))
	case slower == faster:
		return fmt.Sprintf("with steps %g%% faster or slower it still takes %s", s.ErrorPct, page.Counted(slower, noun))
	}
	return fmt.Sprintf("with steps %g%% faster or slower it takes %s to %s", s.ErrorPct, page.Count(faster), page.Counted(slower, noun))
}
