package compare

import (
	"os"
	"path/filepath"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/measure/foreign"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/result"
)

// sectionCount stretches of a run stand in for repeats of it. Single requests
// cannot, since those that share a queue are alike, and would give intervals far too narrow.
const sectionCount = 10

// A section holds the figures of one stretch of a run.
type section = result.Figures

func load(path string) (run Run, err error) {
	run.Name = filepath.Clean(path)
	run.Summary, err = foreign.ReadSummary(path)
	if run.Summary != nil || err != nil {
		return run, err
	}
	info, err := os.Stat(path)
	if isSaved := filepath.Base(path) == store.SummaryFile && store.IsFolder(filepath.Dir(path)); err == nil && !info.IsDir() && !isSaved {
		run.Summary, err = store.ReadSummary(path)
		return run, err
	}
	saved, err := store.Open(path)
	if err != nil {
		return run, err
	}
	run.Name = filepath.Clean(saved.Dir)
	run.Summary = saved.Summary
	run.settings = map[string]string{}
	for _, setting := range saved.Scenario.Settings() {
		run.settings[setting.Path] = setting.Value
	}
	trends := metrics.NewTrends(saved.Scenario)
	run.sections, err = sectionsOf(saved, trends)
	run.Summary.Series = append(run.Summary.Series, trends.Series()...)
	return run, err
}

// sectionsOf divides the measured requests equally, in the order in which they ended. It also shows each record to the trends.
func sectionsOf(saved *store.Results, trends metrics.Trends) ([]section, error) {
	var counts [sectionCount]*metrics.Collector
	for i := range counts {
		counts[i] = metrics.NewCollector(saved.Scenario)
	}
	seen, total := 0, max(1, saved.Summary.Requests.Total)
	err := saved.Records(func(r *result.Record) {
		trends.Add(r)
		if !r.Warmup {
			counts[min(seen*sectionCount/total, sectionCount-1)].Group(r.Labels).Add(r)
			seen++
		}
	})
	sections := make([]section, sectionCount)
	var previousEnd clock.Time
	for i, c := range counts {
		totals := c.Totals(nil)
		if i > 0 { // its rates are over the time since the section before it ended
			totals.FirstDue = previousEnd
		}
		sections[i] = totals.Figures()
		previousEnd = max(previousEnd, totals.LastDone)
	}
	return sections, err
}

// samples is a figure in each section, or nil unless all have enough requests for it.
func (r *Run) samples(m metric.Metric) (samples []float64) {
	for i := range r.sections {
		value, ok := m.Of(&result.Summary{Figures: r.sections[i]})
		if !ok || r.sections[i].Requests.Total < max(m.MinSamples, minSectionRequests) {
			return nil
		}
		samples = append(samples, value)
	}
	return samples
}
