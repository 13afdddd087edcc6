package design

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

const (
	gpusPerServer = 8
	// widestOverNetwork bounds a replica whose GPUs are not all in one NVLink domain.
	widestOverNetwork = 64
)

// Runnable refuses a replica that can be simulated, but that its engine would not start.
func Runnable(r *latency.Replica) error {
	if m := r.Machine; m != nil && m.WhyNotRun() != "" {
		return badinput.Errorf("%s", strings.TrimSuffix(m.WhyNotRun(), "."))
	}
	return nil
}

// SimpleLayouts lists the usual layouts in which the model fits: those of up to 8 GPUs, or of up to twice the fewest that hold it.
func SimpleLayouts(s *scenario.Scenario, pool *scenario.Pool) []latency.Layout {
	layouts, err := latency.Layouts(s, pool)
	if err != nil || len(layouts) == 0 {
		return nil
	}
	trial := schema.Clone(pool)
	for i, layout := range layouts { // Some experts cannot be sliced so finely, but can be dealt out whole.
		layout.ApplyTo(trial)
		if r, err := latency.Resolve(s, trial); err != nil || Runnable(r) == nil {
			continue
		}
		trial.ExpertParallel = true
		if r, err := latency.Resolve(s, trial); err == nil && Runnable(r) == nil {
			layouts[i].ExpertParallel = true
		}
	}
	widest := max(gpusPerServer, 2*layouts[0].GPUs())
	return slices.DeleteFunc(layouts, func(layout latency.Layout) bool { return layout.GPUs() > widest })
}

// layouts lists those worth trying on a pool's GPU. Some may not fit, or may not divide the model.
func (sp *Space) layouts(shape *model.Shape, pool *scenario.Pool) []latency.Layout {
	if sp.Given.Layout {
		return []latency.Layout{{}}
	}
	listed, _ := gpu.Find(cmp.Or(pool.GPUSpec.Like, pool.GPU))
	domain := cmp.Or(pool.GPUSpec.PerNode, listed.PerNode, gpusPerServer)
	experts := shape.Experts.Count
	layouts := SimpleLayouts(sp.Template, pool)
	add := func(layout latency.Layout) {
		if !slices.Contains(layouts, layout) {
			layouts = append(layouts, layout)
		}
	}
	for tp := 1; tp <= min(domain, 2*gpusPerServer); tp *= 2 {
		for pp := 1; pp <= 4; pp *= 2 {
			add(latency.Layout{TP: tp, PP: pp, DP: 1})
		}
		if tp > 1 && experts > 0 && experts%tp == 0 {
			add(latency.Layout{TP: tp, PP: 1, DP: 1, ExpertParallel: true})
		}
	}
	widestRank := 4
	if pool.Engine.Kind == scenario.TRTLLM { // It makes each GPU a data-parallel rank.
		widestRank = 1
	}
	for gpus := 2; gpus <= min(experts, max(domain, widestOverNetwork)); gpus++ {
		// The engines deal the experts out evenly, and whole servers are rented.
		if experts%gpus != 0 || gpus%gpusPerServer != 0 && gpusPerServer%gpus != 0 {
			continue
		}
		for tp := 1; tp <= widestRank && tp < gpus; tp *= 2 {
			add(latency.Layout{TP: tp, PP: 1, DP: gpus / tp, ExpertParallel: true})
		}
		if gpus <= gpusPerServer {
			add(latency.Layout{TP: 1, PP: 1, DP: gpus})
		}
	}
	slices.SortStableFunc(layouts, func(a, b latency.Layout) int { return a.GPUs() - b.GPUs() })
	if fitting := slices.DeleteFunc(slices.Clone(layouts), func(l latency.Layout) bool { return l.GPUs() > sp.MaxGPUs }); len(fitting) > 0 {
		return fitting
	}
	return layouts[:1]
}
