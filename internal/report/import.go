package report

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/fleetimport"
)

// Import adds what a fleet's metrics showed, and how well the simulation repeats it.
func Import(p *page.Page, r *fleetimport.Result) {
	p.Headingf("Imported %s", ImportTitle(r))
	p.Factf("Time", "%s to %s UTC, in windows of %s", r.From.Format(time.DateTime), r.To.Format(time.DateTime), page.Seconds(r.WindowS))
	p.Factf("Load", "%s requests: %s/s on average, %s/s at the peak", page.Count(r.Requests), page.Number(r.RatePerS), page.Number(r.PeakRatePerS))
	p.Factf("Lengths", "%s tokens in and %s out on average", page.Number(r.InputTokens), page.Number(r.OutputTokens))
	p.Factf("Hit rate", "%s", page.Percent(r.HitRate))
	p.Factf("Files", "%s", strings.Join(r.Files, ", "))
	if peak := slices.IndexFunc(r.Files, func(file string) bool { return filepath.Base(file) == fleetimport.PeakFile }); peak >= 0 {
		rate := sigfig.Round(r.PeakRatePerS, 3)
		p.Factf("Try next", "loadline sweep %s --vary rate=%g,%g", launchline.Quote(r.Files[peak]), rate, 2*rate)
	}
	if r.Backtest != nil {
		addBacktest(p, r.Backtest)
	}
	var rows [][]string
	for _, s := range r.Settings {
		rows = append(rows, []string{s.Key, s.Value, s.Source})
	}
	p.Table([]string{"From the metrics", "Value", "Source"}, rows)
	rows = nil
	for _, u := range r.Unknowns {
		rows = append(rows, []string{u.What, u.Assumed, u.Flag})
	}
	p.Table([]string{"Not in the metrics", "Assumed", "Supplied by"}, rows)
	addNotes(p, r.Notes)
}

// ImportTitle names the fleet.
func ImportTitle(r *fleetimport.Result) string {
	replicas := page.Counted(r.Replicas, "replica")
	if r.PrefillReplicas > 0 {
		replicas = fmt.Sprintf("%d prefill and %d decode replicas", r.PrefillReplicas, r.Replicas)
	}
	if r.Model == "" {
		return replicas + " of " + r.Engine
	}
	return fmt.Sprintf("%s on %s of %s", r.Model, replicas, r.Engine)
}

func addBacktest(p *page.Page, b *fleetimport.Backtest) {
	if b.FittedWindows > 0 {
		p.Factf("Backtest", "fitted on %s, and tested on %d others", page.Counted(b.FittedWindows, "window"), len(b.Windows))
	} else {
		p.Factf("Backtest", "on %s, with no fit", page.Counted(len(b.Windows), "window"))
	}
	percent := func(err *float64) string {
		if err == nil {
			return page.Absent
		}
		return fmt.Sprintf("%.1f%%", *err)
	}
	ms := func(v float64) string { return page.Measure(v, "ms") }
	formats := [...]func(float64) string{ms, ms, ms, page.Number, page.Percent}
	var rows [][]string
	for k, name := range fleetimport.FigureNames {
		if err := b.ErrorPct.All()[k]; err != nil {
			rows = append(rows, []string{name, formats[k](*b.Observed.All()[k]), formats[k](*b.Predicted.All()[k]), percent(err), percent(b.BeforePct.All()[k])})
		}
	}
	p.Table([]string{"Mean", "Observed", "Predicted", "Error per window", "Before the fit"}, rows)
	rows = nil
	for _, s := range b.Shares {
		for i, bound := range s.BoundsMs[:min(len(s.BoundsMs), len(s.Observed), len(s.Predicted))] {
			rows = append(rows, []string{s.Metric + " up to " + ms(bound), page.Percent(s.Observed[i]), page.Percent(s.Predicted[i])})
		}
	}
	p.Table([]string{"Share of requests", "Observed", "Predicted"}, rows)
}
