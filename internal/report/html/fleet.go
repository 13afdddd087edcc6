package html

import (
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/result"
)

// maxRows is what a table or a bar chart can still be read through.
const maxRows = 24

func (d *Document) fleet(c *result.Cluster) {
	if c == nil {
		return
	}
	d.Section("Replicas")
	d.Text(func(p *page.Page) {
		report.Pools(p, c.Pools)
		report.Nodes(p, c.Nodes)
	})
	if len(c.Replicas) < 2 {
		return
	}
	d.Charts(
		byReplica(c, "Requests to each replica", chart.Axis{Title: "requests"}, func(r *result.Replica) *float64 { return new(float64(r.Requests)) }),
		byReplica(c, "Mean TTFT on each replica", chart.Axis{Title: "ms", Unit: "ms"}, func(r *result.Replica) *float64 { return r.MeanTTFTMs }))
	if len(c.Replicas) <= maxRows {
		d.Text(func(p *page.Page) { report.Replicas(p, c) })
		return
	}
	share := chart.Axis{Title: "share", Unit: "share"}
	d.Charts(
		byReplica(c, "Time in which each replica was busy", share, func(r *result.Replica) *float64 { return &r.Busy }),
		byReplica(c, "KV cache in use on each replica", share, func(r *result.Replica) *float64 { return &r.MeanKVUse }))
}

// byReplica has a bar for each replica of a small fleet, and a dot for each of a large one.
func byReplica(c *result.Cluster, title string, axis chart.Axis, read func(*result.Replica) *float64) chart.Chart {
	bars, dots := chart.Bars{Title: title, X: axis}, chart.Plot{Title: title, X: chart.Axis{Title: "replica", Name: wholeNumber}, Y: axis}
	if len(c.Replicas) == cluster.MaxListed {
		dots.Note = "The first " + page.Count(cluster.MaxListed)
	}
	for i, pool := range slices.Sorted(maps.Keys(c.Pools)) {
		series := chart.Series{Name: pool, Style: chart.Dots}
		for _, r := range c.Replicas {
			if value := read(&r); r.Pool == pool && value != nil {
				name, text := fmt.Sprint("replica ", r.ID), page.Measure(*value, axis.Unit)
				if axis.Unit == "" {
					text = wholeNumber(*value)
				}
				series.Points = append(series.Points, chart.Point{X: float64(r.ID), Y: *value, Name: name})
				bars.Rows = append(bars.Rows, chart.Bar(name, *value, text, chart.Palette(i)))
			}
		}
		dots.Series = append(dots.Series, series)
		if len(c.Pools) > 1 && series.Points != nil {
			bars.Legend = append(bars.Legend, chart.Key{Name: pool, Color: chart.Palette(i)})
		}
	}
	if len(c.Replicas) > maxRows {
		return dots
	}
	return bars
}

func wholeNumber(v float64) string { return page.Count(int64(v)) }
