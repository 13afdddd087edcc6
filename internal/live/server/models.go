package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/live/api"
)

// A Model is one of several that the target serves.
type Model struct {
	Name        string
	MaxModelLen int
}

// A served is what the server keeps for one of the target's models.
type served struct {
	label       string // of its calls
	maxModelLen int
	metrics     *metrics
}

// ModelNames are those that the server lists. There is at least one.
func (s *Server) ModelNames() (names []string) {
	for _, m := range s.config.Models {
		names = append(names, m.Name)
	}
	switch {
	case len(names) > 0:
		return names
	case len(s.config.Settings.Names) > 0:
		return s.config.Settings.Names
	}
	return []string{s.config.Model}
}

func (s *Server) addModels() {
	if len(s.config.Models) == 0 {
		s.only = &served{label: s.config.Label, maxModelLen: s.config.MaxModelLen}
		s.only.metrics = newMetrics(s, s.ModelNames()[0], s.only)
		return
	}
	s.several = map[string]*served{}
	for _, m := range s.config.Models {
		own := &served{label: m.Name, maxModelLen: min(m.MaxModelLen, maxTokens)}
		own.metrics = newMetrics(s, m.Name, own)
		s.several[m.Name] = own
	}
}

// modelNamed returns the model that answers to a name, or nil.
func (s *Server) modelNamed(name string) *served {
	if s.only != nil {
		return s.only
	}
	label, _ := s.config.ServedAs(name)
	return s.several[label]
}

// resolveModel finds the model that answers a request, and its adapter if it names one.
func (s *Server) resolveModel(ex *exchange, in *inference) *api.Error {
	if len(in.Model) > maxName {
		return badRequest("the model's name is longer than %d bytes", maxName)
	}
	if len(s.config.Adapters) > 0 {
		base, refusal := s.resolveAdapter(ex, in.Model)
		if refusal != nil || ex.adapter != "" {
			ex.model = s.modelNamed(base)
			return refusal
		}
	}
	ex.model = s.modelNamed(in.Model)
	switch names := s.config.Settings.Names; {
	case in.Model == "" && ex.model == nil:
		return badRequest("the request names no model; this server has %s", strings.Join(s.ModelNames(), ", "))
	case in.Model == "" && s.only == nil:
		in.Model = ex.model.label
	case in.Model == "":
		in.Model = s.ModelNames()[0]
	case ex.model == nil || s.only != nil && len(names) > 0 && !slices.Contains(names, in.Model):
		return refuse(http.StatusNotFound, "the model %q does not exist; this server has %s", in.Model, strings.Join(s.ModelNames(), ", "))
	}
	return nil
}

func (s *Server) listModels(w http.ResponseWriter, _ *http.Request) *api.Error {
	list := api.Models{Object: "list"}
	for _, name := range s.ModelNames() {
		list.Data = append(list.Data, api.Model{
			ID: name, Object: "model", Created: s.started.Unix(), OwnedBy: "loadline", MaxModelLen: s.modelNamed(name).maxModelLen,
		})
	}
	list.Data = append(list.Data, s.listAdapters()...)
	writeJSON(w, http.StatusOK, list)
	return nil
}
