package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/result"
)

// maxReplicasShown keeps the table of a large fleet to the one of its pools.
const maxReplicasShown = 8

var workTitles = []string{"requests", "busy", "batch", "KV use", "cached", "preempted", "TTFT mean ms"}

// addFleetFacts adds the cluster's lines to the overview.
func addFleetFacts(p *page.Page, s *result.Summary) {
	c := s.Cluster
	if c == nil {
		return
	}
	if s.Retries > 0 {
		p.Factf("Retries", "%s", page.Count(s.Retries))
	}
	if g := c.Gateway; g != nil {
		p.Factf("Gateway", "%s requests queued on average, %s at most", page.Number(g.MeanQueue), page.Count(g.PeakQueue))
	}
	if f := c.Fairness; f != nil {
		p.Factf("Fairness", "%.2f by output tokens, %.2f by success rate (Jain's index over tenants)", f.OutputTokens, f.Success)
	}
	if t := c.Transfer; t != nil {
		p.Factf("KV transfer", "%s", transferText(t))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Pools)) {
		if a := c.Pools[name].Adapters; a != nil && len(c.Pools) == 1 {
			p.Factf("Adapters", "%s", adaptersText(a))
		} else if a != nil {
			p.Factf("Adapters", "%s: %s", name, adaptersText(a))
		}
	}
	if len(c.Events) > 0 {
		p.Factf("Changes", "%s", eventsText(c.Events))
	}
	if c.Cost.USD > 0 {
		p.Factf("Cost", "%s", costText(&c.Cost))
	}
}

func transferText(t *result.Transfer) string {
	text := fmt.Sprintf("%s in %s transfers, busiest link %s busy", page.Size(t.Bytes), page.Count(t.Transfers), page.Percent(t.Busy))
	if t.LocalPrefills > 0 {
		text += fmt.Sprintf("; %s prompts computed where they were decoded", page.Count(t.LocalPrefills))
	}
	return text
}

func adaptersText(a *result.Adapters) string {
	text := fmt.Sprintf("%s of rank %d; %s", page.Counted(a.Slots, "slot"), a.SlotRank, page.Counted(int(a.Loads), "load"))
	if a.Loads > 0 {
		text += fmt.Sprintf(", %s from disk, for which batches waited %s of their time", page.Count(a.DiskLoads), page.Percent(a.Loading))
	}
	return text
}

func eventsText(events []result.Event) string {
	counts := map[string]int{}
	for _, e := range events {
		counts[e.What]++
	}
	var parts []string
	for _, what := range []string{"ordered", "waking", "died", "slowed", "recovered", "displaced", "asleep", "gone"} {
		if counts[what] > 0 {
			parts = append(parts, page.Count(counts[what])+" "+what)
		}
	}
	text := "replicas: " + strings.Join(parts, ", ")
	if len(events) == cluster.MaxListed {
		text += ", by " + page.Seconds(events[len(events)-1].TimeS) + " (later changes are not listed)"
	}
	return text
}

func costText(c *result.Cost) string {
	text := fmt.Sprintf("$%s an hour, %s GPU-hours", page.Dollars(c.USDPerHour), page.Number(c.GPUHours))
	if c.USDPerMillionOutputTokens > 0 {
		text += fmt.Sprintf("; $%s a million tokens, or $%s a million output tokens if they bear it all", page.Number(c.USDPerMillionTokens), page.Number(c.USDPerMillionOutputTokens))
	}
	return text
}

// addFleetTables adds the pools, the replicas of a small fleet, and the KV tiers.
func addFleetTables(p *page.Page, c *result.Cluster) {
	if c == nil {
		return
	}
	Pools(p, c.Pools)
	if n := len(c.Replicas); n > len(c.Pools) && n <= maxReplicasShown {
		Replicas(p, c)
	}
	Nodes(p, c.Nodes)
	Tiers(p, c.Tiers)
}

// Pools adds a table of what each pool did.
func Pools(p *page.Page, pools map[string]result.Pool) {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool := pools[name]
		role, replicas, imbalance := page.Absent, page.Count(pool.PeakReplicas), page.Absent
		if pool.Role != poolrole.Both && pool.Role != name {
			role = pool.Role
		}
		if ChangedSize(&pool) {
			replicas = fmt.Sprintf("%s (peak %s)", page.Number(pool.MeanReplicas), replicas)
		}
		if pool.Imbalance > 0 {
			imbalance = page.Number(pool.Imbalance)
		}
		row := []string{name, pool.Model, role, GPUsEach(&pool), replicas}
		rows = append(rows, append(append(row, workCells(&pool.Work)[:len(workTitles)-1]...), imbalance))
	}
	p.Table(slices.Concat([]string{"Pool", "model", "role", "GPUs each", "replicas"}, workTitles[:len(workTitles)-1], []string{"busiest/mean"}), rows)
}

// ChangedSize reports whether a pool had fewer replicas than its peak for some of the run.
func ChangedSize(pool *result.Pool) bool {
	return pool.MeanReplicas < 0.999*float64(pool.PeakReplicas) && pool.MeanReplicas > 0
}

// GPUsEach describes the GPUs of one of a pool's replicas.
func GPUsEach(pool *result.Pool) string {
	if pool.GPU == "" {
		return page.Counted(pool.GPUsPerReplica, "GPU")
	}
	return fmt.Sprintf("%d × %s", pool.GPUsPerReplica, pool.GPU)
}

// Replicas adds a table of what each replica did.
func Replicas(p *page.Page, c *result.Cluster) {
	var rows [][]string
	for _, r := range c.Replicas {
		pool := page.Absent
		if len(c.Pools) > 1 {
			pool = r.Pool
		}
		rows = append(rows, append([]string{page.Count(r.ID), pool}, workCells(&r.Work)...))
	}
	p.Table(append([]string{"Replica", "pool"}, workTitles...), rows)
}

func workCells(w *result.Work) []string {
	cached, preempted, ttft := page.Absent, page.Absent, page.Absent
	if w.HitRate != nil && *w.HitRate > 0 {
		cached = page.Percent(*w.HitRate)
	}
	if w.Preemptions > 0 {
		preempted = page.Count(w.Preemptions)
	}
	if w.MeanTTFTMs != nil {
		ttft = page.Number(*w.MeanTTFTMs)
	}
	return []string{page.Count(w.Requests), page.Percent(w.Busy), page.Number(w.MeanBatch), page.Percent(w.MeanKVUse), cached, preempted, ttft}
}

// Tiers adds a table of the stores of KV below the GPUs.
func Tiers(p *page.Page, tiers []result.Tier) {
	var rows [][]string
	for _, t := range tiers {
		rows = append(rows, []string{
			t.Name, page.Size(t.SizeBytes), page.Size(t.PeakBytes), page.Percent(t.HitRate), page.Size(t.LoadedBytes), page.Size(t.WrittenBytes), page.Percent(max(t.Busy, t.WriteBusy)),
		})
	}
	p.Table([]string{"KV tier", "size", "peak", "of prompts", "loaded", "written", "link busy"}, rows)
}
