package dayplan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

// A layout is a choice of GPU and parallelism for a model's replicas, with the steady load that they carry.
type layout struct {
	model    *model
	gpu      design.GPU     // zero for the pools' own
	split    latency.Layout // likewise
	replicas []*latency.Replica
	// fewest is the capacity of one replica in each pool, and many that of about the fleet that the peak needs.
	fewest, many capacity
}

func (l *layout) applyTo(s *scenario.Scenario) {
	for _, p := range l.model.pools {
		cfg := s.Cluster.Pools[p.name]
		cfg.GPU = cmp.Or(l.gpu.Name, cfg.GPU)
		cfg.GPUSpec.USDPerHour = cmp.Or(l.gpu.USDPerHour, cfg.GPUSpec.USDPerHour)
		if l.split.TP > 0 {
			l.split.ApplyTo(cfg)
		}
	}
}

func (l *layout) String() string {
	return fmt.Sprintf("%d × %s", l.replicas[0].GPUs, cmp.Or(l.replicas[0].GPU, "GPU"))
}

// needs is how many replicas carry a share of the peak, on the line through the two capacities.
func (l *layout) needs(share float64) int {
	const rounding = 1e-9
	a, b := l.fewest, l.many
	switch {
	case share == 0:
		return 0
	case share <= a.share:
		return a.replicas
	case b.share <= a.share:
		return int(math.Ceil(float64(a.replicas)*share/a.share - rounding))
	}
	return a.replicas + int(math.Ceil(float64(b.replicas-a.replicas)*(share-a.share)/(b.share-a.share)-rounding))
}

// expected is about how many replicas the model has in a window.
func (l *layout) expected(window int) int {
	m := l.model
	if !m.scales() {
		return l.needs(1)
	}
	return max(l.needs(m.demand.share[window]), m.minReplicas())
}

// weigh adds up something that each replica has, over so many.
func (l *layout) weigh(replicas int, each func(*latency.Replica) float64) (total float64) {
	for i, count := range l.model.divide(replicas) {
		total += float64(count) * each(l.replicas[i])
	}
	return total
}

func gpusOf(r *latency.Replica) float64  { return float64(r.GPUs) }
func priceOf(r *latency.Replica) float64 { return r.USDPerHour }

// cost is the layout's expected price summed over the windows. Without a price it counts GPUs.
func (l *layout) cost() (total float64) {
	for w := range windows {
		total += cmp.Or(l.weigh(l.expected(w), priceOf), l.weigh(l.expected(w), gpusOf))
	}
	return total
}

// limit is the most replicas that --max-gpus and the pools' own max allow.
func (l *layout) limit() int {
	m := l.model
	limit := max(len(m.pools), int(float64(m.planner.MaxGPUs*len(m.pools))/l.weigh(len(m.pools), gpusOf)))
	stated := 0
	for _, p := range m.pools {
		stated += cmp.Or(p.max, limit)
	}
	return min(limit, stated)
}

// rankLayouts finds what one replica carries in each layout. On each GPU it widens the replica until that stops paying.
func (m *model) rankLayouts(ctx context.Context) error {
	var firstErr error
	for _, gpu := range m.gpus {
		cheapest := math.Inf(1)
		for _, split := range m.splitsOn(gpu) {
			l := &layout{model: m, gpu: gpu, split: split}
			if err := l.resolve(); err != nil {
				firstErr = cmp.Or(firstErr, err)
				continue
			}
			l.fewest = capacity{replicas: len(m.pools), share: math.Inf(1)}
			if l.cost() >= cheapest { // even if one replica carried the peak
				break
			}
			if err := l.measureFewest(ctx); err != nil {
				return err
			}
			if l.fewest.share == 0 {
				continue
			}
			m.layouts = append(m.layouts, l)
			if l.cost() > cheapest {
				break
			}
			if l.needs(1) <= l.limit() {
				cheapest = l.cost()
			}
		}
	}
	if m.layouts == nil && m.reason == "" {
		return firstErr
	}
	excess := func(l *layout) int { return max(0, l.needs(1)-l.limit()) }
	slices.SortStableFunc(m.layouts, func(a, b *layout) int { return cmp.Or(excess(a)-excess(b), cmp.Compare(a.cost(), b.cost())) })
	return nil
}

func (m *model) splitsOn(gpu design.GPU) []latency.Layout {
	if m.searchLayouts {
		s := m.planner.base.Clone()
		(&layout{model: m, gpu: gpu}).applyTo(s)
		if splits := design.SimpleLayouts(s, s.Cluster.Pools[m.pools[0].name]); len(splits) > 0 {
			return splits
		}
	}
	return []latency.Layout{{}} // If it does not fit, resolving it gives the reason.
}

// resolve describes the replicas, and refuses those that could not run, or that no group of nodes could hold.
func (l *layout) resolve() error {
	s := l.model.planner.base.Clone()
	l.applyTo(s)
	for _, p := range l.model.pools {
		cfg := s.Cluster.Pools[p.name]
		replica, err := latency.Resolve(s, cfg)
		if err == nil {
			err = design.Runnable(replica)
		}
		if err == nil && !nodesHold(s, cfg.GPU, replica.GPUs) {
			err = badinput.Field(cfg, "a replica takes %d × %s, which no group of cluster.nodes has", replica.GPUs, cfg.GPU)
		}
		if err != nil {
			return s.Locate(err)
		}
		l.replicas = append(l.replicas, replica)
	}
	return nil
}

func nodesHold(s *scenario.Scenario, gpu string, gpus int) bool {
	for name, nodes := range s.Cluster.Nodes {
		if _, most := nodes.Bounds(); cluster.NodesGPU(name, nodes) == cluster.GPUName(gpu) && gpus <= most*nodes.GPUsPerNode {
			return true
		}
	}
	return len(s.Cluster.Nodes) == 0
}
