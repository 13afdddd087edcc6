package scenario

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/modelname"
	"github.com/loadline/loadline/internal/files/schema"
)

// NamesModels reports whether any client or pool names a model of its own. Only then are
// requests labelled with their model, and results given by model.
func (s *Scenario) NamesModels() bool {
	for _, p := range s.Cluster.Pools {
		if p.Model != "" || p.ServedName != "" {
			return true
		}
	}
	for _, c := range s.Clients {
		if c.Model != "" {
			return true
		}
	}
	return false
}

// Models lists in order the names under which the pools serve their models. It is empty unless NamesModels.
func (s *Scenario) Models() []string {
	if !s.NamesModels() {
		return nil
	}
	var names []string
	for _, pool := range s.Cluster.poolNames() {
		name := s.writtenName(s.Cluster.Pools[pool])
		if _, known := modelname.Find(names, name); !known && name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (s *Scenario) writtenName(p *Pool) string { return cmp.Or(p.ServedName, p.Model, s.Model) }

// ModelOf returns the one of Models that a pool serves, or "" if there is none.
func (s *Scenario) ModelOf(p *Pool) string {
	name, _ := modelname.Find(s.Models(), s.writtenName(p))
	return name
}

// ServedAs returns the one of Models that answers a request for a name. The name may be in any letter case, and
// with or without its organisation. An empty one stands for the scenario's model, or else for the only one.
func (s *Scenario) ServedAs(name string) (model string, ok bool) {
	models := s.Models()
	name = cmp.Or(name, s.Model)
	if name == "" && len(models) == 1 {
		return models[0], true
	}
	if model, ok := modelname.Find(models, name); ok {
		return model, true
	}
	// A pool with a name of its own also answers to that of its weights, unless others have them too.
	for _, p := range s.Cluster.Pools {
		if name == "" || !modelname.Same(cmp.Or(p.Model, s.Model), name) {
			continue
		}
		if ok && model != s.ModelOf(p) {
			return "", false
		}
		model, ok = s.ModelOf(p), true
	}
	return model, model != ""
}

func (s *Scenario) poolsByModel() map[string]map[string]*Pool {
	byModel := map[string]map[string]*Pool{}
	for name, p := range s.Cluster.Pools {
		model := s.ModelOf(p)
		if byModel[model] == nil {
			byModel[model] = map[string]*Pool{}
		}
		byModel[model][name] = p
	}
	return byModel
}

// usesOwnModel reports whether any pool or client falls back on the scenario's model.
func (s *Scenario) usesOwnModel() bool {
	for _, p := range s.Cluster.Pools {
		if p.Model == "" || p.Model == s.Model {
			return true
		}
	}
	for _, c := range s.Clients {
		if s.ModelAskedBy(c) == "" {
			return true
		}
	}
	return len(s.Clients) == 0 // serve answers a request that names no model with it
}

const maxPoolsWithModels = 100

func (s *Scenario) checkModels(ck *schema.Checker) {
	if !s.NamesModels() {
		s.checkRoles(ck, map[string]map[string]*Pool{"": s.Cluster.Pools})
		return
	}
	if pools := len(s.Cluster.Pools); pools > maxPoolsWithModels {
		ck.Errorf(&s.Cluster.Pools, "there are %d pools; a cluster whose pools or clients name their models has at most %d", pools, maxPoolsWithModels)
		return
	}
	s.checkRoles(ck, s.poolsByModel())
	models := s.Models()
	weights := map[string]string{}
	for _, name := range s.Cluster.poolNames() {
		p := s.Cluster.Pools[name]
		model, own := s.ModelOf(p), cmp.Or(p.Model, s.Model)
		switch other, seen := weights[model]; {
		case model == "" && len(models) > 0:
			ck.Errorf(p, "this pool names no model, though others do; give it a model, or a served_model_name beside its step_time")
		case seen && p.ServedName != "" && !modelname.Same(own, other):
			ck.Errorf(&p.ServedName, "another pool serves %s under this name, and this one %s; give each model a name of its own", cmp.Or(other, "no model"), cmp.Or(own, "none"))
		}
		weights[model] = own
	}
	if !s.usesOwnModel() {
		const reason = "every pool and client names a model of its own"
		ck.Unused(&s.Model, reason)
		ck.Unused(&s.ModelRevision, reason)
	}
	if len(models) > 1 {
		ck.Unused(&s.Serve.Names, "the pools serve several models, each under its own name or its served_model_name")
	}
}
