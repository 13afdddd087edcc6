package html

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/report/chart"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/result"
)

// gpusByModel draws the GPUs that each model held over a run, and the nodes that they ran on.
func gpusByModel(s *result.Summary) chart.Plot {
	plot := chart.Plot{Title: "GPUs by model", Note: "Starting and draining replicas count", Wide: true, Stacked: true}
	models := slices.Sorted(maps.Keys(s.Models))
	if len(models) == 0 {
		models = []string{""}
	}
	for _, model := range models {
		series, found := seriesNamed(s.Series, cluster.GPUSeries(model))
		if !found {
			continue
		}
		plot.X, plot.Y = timeAxes(series)
		plot.Series = append(plot.Series, chart.Series{Name: cmp.Or(model, "replicas"), Style: chart.Area, Points: windowPoints(series)})
	}
	if s.Cluster == nil || len(s.Cluster.Nodes) == 0 {
		return plot
	}
	budget, grows := 0, false
	for _, nodes := range s.Cluster.Nodes {
		budget += nodes.MaxGPUs
		grows = grows || nodes.MeanNodes*float64(nodes.GPUsPerNode) < 0.999*float64(nodes.MaxGPUs)
	}
	plot.YRules = []chart.Rule{{At: float64(budget), Label: "budget", Color: chart.Bad}}
	if series, found := seriesNamed(s.Series, cluster.NodeGPUSeries); found && grows {
		plot.Series = append(plot.Series, chart.Series{Name: "in the nodes", Color: chart.Muted, Points: windowPoints(series)})
	}
	return plot
}
