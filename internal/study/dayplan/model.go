package dayplan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

// A model is one model's part of the plan.
type model struct {
	planner *planner
	label   string // of its requests; empty if the scenario's pools and clients name no model
	pools   []*pool
	// gpus are those to choose among. A zero one stands for the pools' own.
	gpus          []design.GPU
	searchLayouts bool
	demand        demand

	layouts []*layout // those that can meet the objectives, cheapest first
	layout  *layout
	// reason and limit say why there is no layout.
	reason string
	limit  *study.Limit
	// fixed is the smallest fleet that carries the day without scaling, and chosen the plan's own.
	fixed, chosen *attempt
}

// A pool holds what the scenario says of one, which the plan keeps to.
type pool struct {
	name   string
	role   string
	weight int // its part of the model's replicas
	scales bool
	// min, max and target are 0 where the scenario leaves them open.
	min, max int
	target   float64
}

func (m *model) title() string { return cmp.Or(m.label, m.planner.base.Model, "the model") }

// readModels notes what the scenario leaves to the plan, and fills that in so that the scenario is valid.
func (p *planner) readModels() error {
	s := p.base
	if len(s.Clients) == 0 {
		return badinput.Errorf("there is no load; add a rate (--rate 20) or a trace (--trace FILE)")
	}
	byLabel := map[string]*model{}
	for _, name := range design.PoolNames(s) {
		label := s.ModelOf(s.Cluster.Pools[name])
		if byLabel[label] == nil {
			byLabel[label] = &model{planner: p, label: label}
		}
		if err := byLabel[label].addPool(name); err != nil {
			return err
		}
	}
	for _, label := range slices.Sorted(maps.Keys(byLabel)) {
		p.models = append(p.models, byLabel[label])
		if err := byLabel[label].readChoices(); err != nil {
			return err
		}
	}
	warnings, err := s.Diagnose()
	if err != nil {
		return err
	}
	p.notices.Add(warnings...)
	if len(study.Objectives(s)) == 0 {
		return badinput.Errorf("a plan needs objectives to meet; add some, like --slo 'ttft.p99<1s,tpot.p99<50ms'")
	}
	return nil
}

func (m *model) addPool(name string) error {
	cfg := m.planner.base.Cluster.Pools[name]
	own := &pool{name: name, role: cfg.Role, weight: max(1, cfg.Replicas), scales: cfg.Scaling != nil}
	m.pools = append(m.pools, own)
	m.planner.raiseDefaults(name)
	scaling := cfg.Scaling
	if scaling == nil {
		return nil
	}
	if scaling.Signal == "queue" && scaling.Target == 0 {
		return badinput.Field(&scaling.Target, "plan finds a target for concurrency, busiest or kv; write one for queue, such as 5")
	}
	own.min, own.max = scaling.Min, scaling.Max
	own.target = scaling.Target
	scaling.Max = cmp.Or(scaling.Max, max(scaling.Min, cfg.Replicas, 1))
	scaling.Target = cmp.Or(scaling.Target, max(1, scaling.DownTarget))
	return nil
}

// raiseDefaults changes the engine's defaults that would otherwise decide the fleet's size, as the plan of a fixed fleet does.
func (p *planner) raiseDefaults(name string) {
	cfg := p.base.Cluster.Pools[name]
	slots := cfg.Engine.MaxLoRAs
	design.GivenIn(withOnlyPool(p.base, name), nil).ChunkPrompts(cfg)
	design.ProvideSlots(p.base, cfg)
	if cfg.Engine.MaxLoRAs != slots {
		p.notices.Notef(notice.About("slots-provided", name), "Pool %s is planned with %d adapter slots; engine.max_loras sets another number.", name, cfg.Engine.MaxLoRAs)
	}
}

// withOnlyPool returns a view of s for asking what the user wrote of one pool.
func withOnlyPool(s *scenario.Scenario, name string) *scenario.Scenario {
	view := *s
	view.Cluster.Pools = map[string]*scenario.Pool{name: s.Cluster.Pools[name]}
	return &view
}

// readChoices finds which GPUs and layouts are open. A model with several pools keeps their layouts, and their proportions.
func (m *model) readChoices() (err error) {
	s := m.planner.base
	first, alone := s.Cluster.Pools[m.pools[0].name], len(m.pools) == 1
	view := withOnlyPool(s, m.pools[0].name)
	hasModel := cmp.Or(first.Model, s.Model) != ""
	m.searchLayouts = alone && hasModel && !design.GivenIn(view, nil).Layout
	if alone && design.IsGiven(view, "replicas") {
		m.planner.notices.Warnf(notice.About(notice.NoEffect, "cluster.pools."+m.pools[0].name+".replicas"),
			"The replicas of pool %s have no effect: finding them is what plan does.", m.pools[0].name)
	}
	if alone && hasModel && !design.IsGiven(view, "gpu", "gpu_spec", "step_time", "profile", "kv_blocks") {
		first.GPU = cmp.Or(strings.Join(nodesGPUs(s), ","), "all")
	}
	m.gpus = []design.GPU{{}}
	if !strings.EqualFold(first.GPU, "all") && !strings.ContainsAny(first.GPU, ",=") {
		return nil
	}
	m.gpus, err = design.ParseGPUs(&first.GPU)
	if err != nil {
		return err
	}
	for _, p := range m.pools {
		s.Cluster.Pools[p.name].GPU = m.gpus[0].Name
	}
	return nil
}

// nodesGPUs lists the catalogue's GPUs that the nodes have.
func nodesGPUs(s *scenario.Scenario) (names []string) {
	for name, nodes := range s.Cluster.Nodes {
		if listed, known := gpu.Find(cluster.NodesGPU(name, nodes)); known {
			names = append(names, listed.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// divide shares replicas among the pools in the scenario's proportions. Each gets one at least, unless there are none.
func (m *model) divide(replicas int) []int {
	counts := slices.Repeat([]int{min(replicas, 1)}, len(m.pools))
	for range replicas - len(m.pools) {
		next := 0
		for i, p := range m.pools {
			if (2*counts[i]+1)*m.pools[next].weight < (2*counts[next]+1)*p.weight {
				next = i
			}
		}
		counts[next]++
	}
	return counts
}

func (m *model) scales() bool {
	return slices.ContainsFunc(m.pools, func(p *pool) bool { return p.scales })
}

// minReplicas is the fewest replicas that the scenario allows. It is 0 only if the model may scale to zero.
func (m *model) minReplicas() int {
	fewest := 0
	for _, p := range m.pools {
		fewest += max(p.min, 1)
	}
	if slices.ContainsFunc(m.pools, func(p *pool) bool { return p.scales && p.min == 0 }) {
		return 0
	}
	return fewest
}
