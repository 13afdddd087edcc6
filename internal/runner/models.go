package runner

import (
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// checkServed refuses a client that asks for a model which no pool serves. A trace's reader checks its rows.
func checkServed(s *scenario.Scenario) error {
	if !s.NamesModels() {
		return nil
	}
	served := s.Models()
	if len(served) == 0 {
		return s.Locate(badinput.Field(&s.Model, "clients name their models, but no pool does; give each pool a model, or a served_model_name beside its step_time"))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		c := s.Clients[name]
		switch _, ok := s.ServedAs(s.ModelAskedBy(c)); {
		case ok, c.Model == "" && c.Trace != nil && len(served) > 1:
		case c.Model != "":
			return s.Locate(badinput.Field(&c.Model, "no pool serves %q; the pools serve %s", c.Model, strings.Join(served, ", ")))
		case s.Model != "":
			return s.Locate(badinput.Field(c, "this client asks for the scenario's model, %s, which no pool serves; give it one of %s as its model", s.Model, strings.Join(served, ", ")))
		default:
			return s.Locate(badinput.Field(c, "this client names no model; give it one of %s as its model", strings.Join(served, ", ")))
		}
	}
	return nil
}

// ModelTitle is what a summary calls the scenario's model. It is empty if there are several.
func ModelTitle(s *scenario.Scenario) string {
	switch models := s.Models(); len(models) {
	case 0:
		return s.Model
	case 1:
		return models[0]
	}
	return ""
}

// reportModels gives each of several models the trust and the ranges that a run of it alone would have. The whole run
// has the weakest of them, and no ranges, since its means mix the models.
func (f *fleet) reportModels(summary *result.Summary) {
	watts, powered := 0.0, true
	var weakest *result.Trust
	for _, name := range slices.Sorted(maps.Keys(f.lengths)) {
		model := summary.Models[name]
		own := &result.Summary{Figures: model.Figures, Overloaded: summary.Overloaded, Cluster: &result.Cluster{Pools: map[string]result.Pool{}}}
		replicas := map[string]*latency.Replica{}
		for poolName, pool := range summary.Cluster.Pools {
			if pool.Model == name {
				own.Cluster.Pools[poolName] = pool
				replicas[poolName] = f.replicas[poolName]
			}
		}
		f.reportStepTimes(replicas, *f.lengths[name], own)
		model.Trust = own.Trust
		summary.Models[name] = model
		weakest = latency.Weaker(weakest, own.Trust)
		notice.Attach(summary, aboutModel(notice.Of(own), name)...)
		if own.Energy == nil {
			powered = false
		} else {
			watts += own.Energy.MeanWatts
		}
	}
	summary.Trust = weakest
	if powered {
		summary.Energy = metric.NewEnergy(watts, &summary.Figures)
	}
}

// aboutModel narrows the notices' codes to a model, so that one model's notice does not stand in for another's.
func aboutModel(notices notice.List, model string) notice.List {
	for i := range notices {
		n := &notices[i]
		n.Code = notice.About(n.Code, model)
		if !strings.Contains(strings.ToLower(n.Text), strings.ToLower(model)) {
			n.Text = model + ": " + n.Text
		}
	}
	return notices
}
