package dayplan

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

// chooseLayouts gives each model its cheapest layout. While those would not fit the nodes together, it changes the one that helps most for its price.
func (p *planner) chooseLayouts() {
	for _, m := range p.models {
		if len(m.layouts) > 0 {
			m.layout = m.layouts[0]
		}
	}
	for excess := p.excessGPUs(); excess > 0; excess = p.excessGPUs() {
		var best *layout
		bestPrice := math.Inf(1)
		for _, m := range p.models {
			current := m.layout
			for _, l := range m.layouts {
				m.layout = l
				saved := excess - p.excessGPUs()
				if price := (l.cost() - current.cost()) / saved; saved > 0 && l.needs(1) <= l.limit() && price < bestPrice {
					best, bestPrice = l, price
				}
			}
			m.layout = current
		}
		if best == nil {
			return
		}
		best.model.layout = best
	}
}

// excessGPUs is by how many GPUs the models are expected to exceed the nodes in their worst window, summed over the kinds of GPU.
func (p *planner) excessGPUs() (excess float64) {
	budget := budgetOf(p.base)
	if len(budget) == 0 {
		return 0
	}
	worst := map[string]int{}
	for w := range windows {
		used := map[string]int{}
		for _, m := range p.models {
			if m.layout == nil {
				continue
			}
			for i, count := range m.divide(m.layout.expected(w)) {
				gpu := cluster.GPUName(cmp.Or(m.layout.gpu.Name, p.base.Cluster.Pools[m.pools[i].name].GPU))
				used[gpu] += count * m.layout.replicas[i].GPUs
				worst[gpu] = max(worst[gpu], used[gpu])
			}
		}
	}
	for gpu, gpus := range worst {
		excess += float64(max(0, gpus-budget[gpu]))
	}
	return excess
}

// budgetOf is the most GPUs of each kind that the nodes may have.
func budgetOf(s *scenario.Scenario) map[string]int {
	budget := map[string]int{}
	for name, nodes := range s.Cluster.Nodes {
		_, most := nodes.Bounds()
		budget[cluster.NodesGPU(name, nodes)] += most * nodes.GPUsPerNode
	}
	return budget
}

// fitMinimums takes replicas from the least urgent pools until the fewest that each keeps fit the nodes.
func (c *confirmation) fitMinimums() error {
	s := c.scenario
	_, replicas, err := design.Describe(s)
	if err != nil {
		return s.Locate(err)
	}
	for {
		_, err := cluster.New(clock.NewVirtual(), s, replicas, cluster.Options{})
		if err == nil {
			return nil
		}
		pool := poolToReduce(s, err)
		if pool == nil {
			return s.Locate(err)
		}
		c.reduced = true
		if pool.Scaling != nil {
			pool.Scaling.Min--
		} else {
			pool.Replicas--
		}
	}
}

// poolToReduce returns the least urgent pool that can spare a replica of the GPU which, by err, has run out. It returns nil if there is none.
func poolToReduce(s *scenario.Scenario, err error) *scenario.Pool {
	bad, _ := errors.AsType[*badinput.Error](err)
	var gpu string
	var spare []*scenario.Pool
	for _, name := range design.PoolNames(s) {
		pool := s.Cluster.Pools[name]
		floor, least := &pool.Replicas, 1
		if pool.Scaling != nil {
			floor = &pool.Scaling.Min
			if pool.Role != poolrole.Prefill {
				least = 0
			}
		}
		if bad != nil && bad.Field == floor {
			gpu = cluster.GPUName(pool.GPU)
		}
		if *floor > least {
			spare = append(spare, pool)
		}
	}
	spare = slices.DeleteFunc(spare, func(pool *scenario.Pool) bool { return cluster.GPUName(pool.GPU) != gpu })
	if len(spare) == 0 {
		return nil
	}
	fixed := scenario.Scaling{}
	return slices.MaxFunc(spare, func(a, b *scenario.Pool) int {
		return cmp.Or(cmp.Compare(cmp.Or(a.Scaling, &fixed).Priority, cmp.Or(b.Scaling, &fixed).Priority), a.Replicas-b.Replicas)
	})
}
