package driver

import (
	"cmp"

	"github.com/loadline/loadline/scenario"
)

// modelLabels turns the names that requests ask for into their labels. It is nil if they have none.
type modelLabels struct {
	scenario *scenario.Scenario
	several  bool // the pools serve more than one model, so a request's own name counts
	known    map[string]string
}

// maxModelLabels bounds the names that are told apart, since a source may give each request its own.
const maxModelLabels = 2000

// otherModels labels the requests for models that nobody serves, once there are too many of them to list.
const otherModels = "(others)"

func newModelLabels(s *scenario.Scenario) *modelLabels {
	if !s.NamesModels() {
		return nil
	}
	m := &modelLabels{scenario: s, several: len(s.Models()) > 1, known: map[string]string{}}
	for _, name := range s.Models() {
		m.known[name] = name
	}
	return m
}

// of returns the name under which a model is served. That of a model which no pool serves is left as it is, since a real server may know it.
func (m *modelLabels) of(name string) string {
	if label, known := m.known[name]; known {
		return label
	}
	label, served := m.scenario.ServedAs(name)
	switch {
	case served:
	case len(m.known) >= maxModelLabels:
		return otherModels
	default:
		label = cmp.Or(name, m.scenario.Model)
	}
	m.known[name] = label
	return label
}

// assignModels gives each request its client's model, or else its adapter's, or else the one that its source names, or else the scenario's.
func (s *session) assignModels() {
	c := s.client
	models := c.driver.models
	for i := range s.Nodes {
		n := &s.Nodes[i]
		chooses := models != nil && models.several && c.Model == ""
		if chooses && n.Adapter != "" {
			if entry, _ := models.scenario.Adapters.Find(n.Adapter); entry != nil {
				n.Model = models.of(entry.Model)
			}
		}
		if chooses && n.Model != "" {
			n.Model = models.of(n.Model)
		} else {
			n.Model = c.model
		}
	}
}
