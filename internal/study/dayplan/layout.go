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
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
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

// A capacity is the most steady load that some replicas carry within the objectives.
type capacity struct {
	replicas int
	share    float64 // of the model's peak
	trial    *study.Trial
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
	return max(l.needs(m.demand.share[window]), m.floor())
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

// The lengths of steady runs: to rank layouts, and to measure the one that was chosen.
var (
	roughLength = study.Length{Sessions: 1000, MaxSessions: 10_000, Seconds: 60, Extensions: 1}
	fineLength  = study.Length{Sessions: 3000, MaxSessions: 30_000, Seconds: 60, Extensions: 1}
)

// A steadySearch looks for a capacity.
type steadySearch struct {
	load   *study.Load
	target study.Target
	found  capacity
	// failed is the lowest share that did not pass, and failure its run.
	failed  float64
	failure *study.Trial
}

func (l *layout) newSearch(replicas int) (*steadySearch, error) {
	m := l.model
	s := m.atPeak()
	l.applyTo(s)
	for i, count := range m.divide(replicas) {
		cfg := s.Cluster.Pools[m.pools[i].name]
		cfg.Replicas, cfg.Scaling = count, nil
	}
	target := m.target("measuring %d × (%v)", replicas, l)
	load, err := study.LoadOf(s, study.ByRate)
	return &steadySearch{load: load, target: target, found: capacity{replicas: replicas}, failed: math.Inf(1)}, err
}

func (q *steadySearch) try(ctx context.Context, share float64, length study.Length) error {
	level := min(max(share*q.load.Level, q.load.Min), q.load.Max)
	trial, err := q.load.Try(ctx, q.target, q.load.At(level), level, length)
	if err != nil {
		return err
	}
	// An objective for a client that is silent at the peak has no value, and says nothing of this load.
	summary := trial.Summary
	if summary.Requests.OK == summary.Requests.Total {
		summary.SLOs = slices.DeleteFunc(summary.SLOs, func(slo result.SLO) bool { return slo.Value == nil })
	}
	if trial.Copes() {
		q.found.share, q.found.trial = share, trial
	} else {
		q.failed, q.failure = share, trial
	}
	return nil
}

// narrow moves from a guess by a factor until the capacity is bracketed, and then halves the bracket some times.
func (q *steadySearch) narrow(ctx context.Context, share, factor float64, halvings int, length study.Length) error {
	const maxSteps, ampleShare = 8, 4
	for range maxSteps {
		if err := q.try(ctx, share, length); err != nil {
			return err
		}
		if q.found.share > 0 && (!math.IsInf(q.failed, 1) || share >= ampleShare) {
			break
		}
		if q.found.share > 0 {
			share *= factor
		} else {
			share /= factor
		}
	}
	for i := 0; i < halvings && q.found.share > 0 && !math.IsInf(q.failed, 1); i++ {
		if err := q.try(ctx, math.Sqrt(q.found.share*q.failed), length); err != nil {
			return err
		}
	}
	return nil
}

// measureFewest leaves the capacity at 0 if the layout misses the objectives at any load.
func (l *layout) measureFewest(ctx context.Context) error {
	q, err := l.newSearch(len(l.model.pools))
	if err != nil {
		return err
	}
	const idleRate, fewSessions = 0.01, 100
	err = q.try(ctx, min(idleRate/q.load.Level, 1), study.Length{Sessions: fewSessions, MaxSessions: fewSessions})
	if idle := q.found; err == nil && idle.share > 0 {
		q.found.share = 0
		err = q.narrow(ctx, 0.5, 3, 3, roughLength)
	}
	l.fewest = q.found
	if err == nil && q.found.share == 0 {
		l.model.reason = fmt.Sprintf("even a light load misses the objectives on %v", l)
		l.model.limit = q.failure.Limit()
	}
	return err
}

// measureFleet measures the chosen layout more finely, on one replica and on about as many as the peak needs.
func (l *layout) measureFleet(ctx context.Context) error {
	refine := func(known *capacity, replicas int) error {
		q, err := l.newSearch(replicas)
		if err == nil {
			err = q.narrow(ctx, l.fewest.share*float64(replicas)/float64(l.fewest.replicas), 1.25, 2, fineLength)
		}
		if err == nil && q.found.share > 0 {
			*known = q.found
		}
		return err
	}
	if err := refine(&l.fewest, l.fewest.replicas); err != nil {
		return err
	}
	if replicas := min(l.needs(1), l.limit()); replicas > l.fewest.replicas {
		return refine(&l.many, replicas)
	}
	return nil
}

// fullAt is the value that a pool's scaling signal has on a replica at its capacity.
func (l *layout) fullAt(p *pool, signal string) float64 {
	summary := cmp.Or(l.many.trial, l.fewest.trial).Summary
	used := summary.Cluster.Pools[p.name]
	if signal == "kv" {
		return used.MeanKVUse
	}
	// By Little's law, the requests in flight are their rate times their stay.
	stay := summary.E2E.Mean
	if p.role == design.Prefill {
		stay = summary.TTFT.Mean
	}
	sent := summary.Requests.Total + summary.WarmupRequests
	own := min(1, float64(used.Requests)/float64(max(1, sent)))
	if len(l.model.pools) == 1 {
		own = 1
	}
	return own * cmp.Or(summary.Throughput.ArrivalsPerS, summary.Throughput.RequestsPerS) * stay / 1000 / float64(used.PeakReplicas)
}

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
