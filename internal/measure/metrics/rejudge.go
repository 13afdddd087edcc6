package metrics

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Rejudge brings a summary of the same requests, which was judged by the objectives
// of old, to the collector's own: its verdicts, its goodput, and the warnings on them.
func (c *Collector) Rejudge(summary *result.Summary, old *scenario.Scenario) {
	// A summary that the first release saved has no codes, so its old warnings are found by giving them again.
	outdated := (&Collector{goals: goalsOf(old), groups: c.groups}).judge(&result.Summary{Models: maps.Clone(summary.Models)})
	kept := slices.DeleteFunc(notice.Of(summary), func(n notice.Notice) bool {
		return slices.ContainsFunc(outdated, func(o notice.Notice) bool { return o.Code == n.Code || n.Code == "" && o.Text == n.Text })
	})
	kept.Add(c.judge(summary)...)
	notice.Set(summary, kept)

	var after result.Summary
	c.Report(&after)
	summary.Throughput = after.Throughput
	for name, model := range summary.Models {
		model.Throughput = after.Models[name].Throughput
		summary.Models[name] = model
	}
	for _, groups := range [][2]map[string]result.Figures{
		{summary.Clients, after.Clients}, {summary.Classes, after.Classes}, {summary.Tenants, after.Tenants}, {summary.Stages, after.Stages},
	} {
		for name, figures := range groups[0] {
			figures.Throughput = groups[1][name].Throughput
			groups[0][name] = figures
		}
	}
}
