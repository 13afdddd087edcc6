package server

import (
	"net/http"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/modelname"
	"github.com/loadline/loadline/internal/live/api"
)

// resolveAdapter finds the adapter of a request to a server that has some, and returns the name of its base model.
// The request names the adapter as its model, as for vLLM, or as BASE:ADAPTER, as for SGLang.
func (s *Server) resolveAdapter(ex *exchange, name string) (base string, refusal *api.Error) {
	all := s.config.Adapters
	if name == "" || !all.Names(name) && s.isBaseModel(name) {
		return name, nil
	}
	ex.adapter = name
	if before, after, cut := strings.Cut(name, ":"); cut && after != "" && !all.Names(name) && s.isBaseModel(before) {
		base = before
		ex.adapter = after
	}
	entry, _ := all.Find(ex.adapter)
	if entry == nil || base != "" && s.modelNamed(base) != s.modelNamed(entry.Model) {
		return "", refuse(http.StatusNotFound, "the model or adapter %q does not exist; %s lists those of this server", name, api.ModelsPath)
	}
	return s.baseName(entry.Model), nil
}

func (s *Server) isBaseModel(name string) bool {
	if s.only == nil {
		return s.modelNamed(name) != nil
	}
	return slices.ContainsFunc(s.ModelNames(), func(own string) bool { return modelname.Same(own, name) })
}

// baseName is the name under which the server lists an adapter's base model.
func (s *Server) baseName(model string) string {
	if s.only != nil {
		return s.ModelNames()[0]
	}
	label, _ := s.config.ServedAs(model)
	return label
}

// listAdapters describes each adapter as vLLM does: as a model that has a parent.
func (s *Server) listAdapters() (models []api.Model) {
	for _, name := range s.config.Adapters.List() {
		entry, _ := s.config.Adapters.Find(name)
		models = append(models, api.Model{ID: name, Object: "model", Created: s.started.Unix(), OwnedBy: "loadline", Parent: s.baseName(entry.Model)})
	}
	return models
}
