package blis

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"github.com/loadline/loadline/internal/core/modelname"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// firstModel is the one that the spec's clients name first, or "".
func (w *spec) firstModel() (model string) {
	for _, c := range w.all() {
		model = cmp.Or(model, c.Model)
	}
	return model
}

// otherModels leaves a model only on the clients that ask for another than the usual one, and lists those models.
func otherModels(s *scenario.Scenario, usual string) (others []string) {
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		c := s.Clients[name]
		if c.Model == "" || modelname.Same(c.Model, usual) {
			c.Model = ""
		} else if _, known := modelname.Find(others, c.Model); !known {
			others = append(others, c.Model)
		}
	}
	return others
}

// servesAlready reports whether a native file has given a pool this model.
func servesAlready(s *scenario.Scenario, model string) bool {
	_, served := s.ServedAs(model)
	return served
}

// addModels gives each model that clients ask for, besides the usual one, pools like the usual one's.
func (t *translation) addModels(usual string) {
	s := t.Scenario
	others := otherModels(s, usual)
	templates := maps.Clone(s.Cluster.Pools)
	maps.DeleteFunc(templates, func(_ string, p *scenario.Pool) bool { return p.Model != "" || p.ServedName != "" })
	for _, model := range others {
		if len(templates) == 0 || servesAlready(s, model) {
			continue
		}
		t.Warnf("model-added", "Clients ask for %s, which BLIS would turn away. Here it gets instances of its own, as many as %s has.", model, usual)
		for _, name := range slices.Sorted(maps.Keys(templates)) {
			pool := schema.Clone(templates[name])
			pool.Model = model
			own := path.Base(model)
			if name != mainPool {
				own += "-" + name
			}
			s.Cluster.Pools[freeName(own, func(name string) bool { return s.Cluster.Pools[name] != nil })] = pool
			if len(s.AdaptersOf(pool)) == 0 {
				pool.Engine.MaxLoRAs, pool.Engine.MaxCPULoRAs = 0, 0
				pool.Engine.LoRA = *scenario.Default[scenario.LoRA]()
			}
			if t.choosesTP {
				pool.TP = 1
				pool.TP = t.minTP(pool)
			}
		}
	}
}
