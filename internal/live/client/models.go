package client

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

// modelNames knows which models a scenario's requests ask for. It is empty unless its clients or pools name their own.
type modelNames struct {
	// usual is the label of the scenario's own model, or of the only one. server.model and server.models rename it.
	usual string
	asked []askedModel
}

// An askedModel is a label, with the field of the scenario that names it.
type askedModel struct {
	label string
	field *string
}

func modelNamesOf(s *scenario.Scenario) (m modelNames) {
	if !s.NamesModels() {
		return m
	}
	labelOf := func(name string) string {
		label, _ := s.ServedAs(name)
		return cmp.Or(label, name, s.Model)
	}
	add := func(label string, field *string) {
		if label != "" && !slices.ContainsFunc(m.asked, func(a askedModel) bool { return a.label == label }) {
			m.asked = append(m.asked, askedModel{label, field})
		}
	}
	m.usual = labelOf("")
	unnamed := false
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		c := s.Clients[name]
		switch {
		case c.Model != "":
			add(labelOf(c.Model), &c.Model)
		case s.ModelAskedBy(c) != "":
			add(labelOf(s.ModelAskedBy(c)), &c.Adapter)
		case c.Trace != nil && len(s.Models()) > 1: // Its rows may ask for any of them.
			for _, pool := range slices.Sorted(maps.Keys(s.Cluster.Pools)) {
				add(s.ModelOf(s.Cluster.Pools[pool]), &s.Cluster.Pools[pool].Model)
			}
		default:
			add(m.usual, &s.Model)
			unnamed = true
		}
	}
	switch {
	case m.usual == "" && unnamed: // Those requests get the name that the server section gives, or that the server lists first.
		m.asked = append(m.asked, askedModel{"", &s.Model})
	case m.usual == "" && len(m.asked) == 1:
		m.usual = m.asked[0].label
	}
	return m
}

// isOwn reports whether requests with this label are sent under it, whatever the server section says.
func (m *modelNames) isOwn(label string) bool { return label != "" && label != m.usual }

// probed is the name that the probe sends, given the one for the scenario's own model, which may be empty.
func (m *modelNames) probed(usual string) string {
	if len(m.asked) > 0 && !slices.ContainsFunc(m.asked, func(a askedModel) bool { return !m.isOwn(a.label) }) {
		return m.asked[0].label
	}
	return usual
}

// warnOfUnusedNames says so if the server section renames a model that no request asks for.
func (p *prober) warnOfUnusedNames() {
	if o := p.options; (o.Model != "" || len(o.Models) > 0) && p.models.probed("") != "" {
		p.notices.Warnf(notice.About(notice.NoEffect, "server.model"), "server.model and server.models have no effect: every client names a model of its own.")
	}
}

// checkModels refuses a model that the server neither lists nor answers for.
func (p *prober) checkModels(ctx context.Context) error {
	for _, asked := range p.models.asked {
		if !p.models.isOwn(asked.label) || len(p.listed) == 0 || slices.Contains(p.listed, asked.label) {
			continue
		}
		d := p.dialect
		d.model = asked.label
		_, f := p.try(ctx, d)
		if f != nil && isAboutModel(f, asked.label) {
			return badinput.Field(asked.field, "the server does not offer %q; it lists %s", asked.label, p.secrets.quote(strings.Join(p.listed, ", ")))
		}
	}
	if len(p.models.asked) > 1 {
		p.notices.Notef("prompts-sized-for-one-model", "Prompts are sized for the tokenizer of %s, so the other models may count them differently; the figures use each reply's own counts.",
			p.secrets.quote(p.dialect.model))
	}
	return nil
}

// unknownModel turns a refusal that is down to the model's name into bad input.
func (p *prober) unknownModel(f *failure) error {
	if !isAboutModel(f, p.dialect.model) || len(p.listed) == 0 || slices.Contains(p.listed, p.dialect.model) {
		return nil
	}
	field := &p.scenario.Model
	if p.options.Model != "" {
		field = &p.options.Model
	}
	return badinput.Field(field, "the server does not offer %q; it lists %s. Name one, here or as server.model",
		p.dialect.model, p.secrets.quote(strings.Join(p.listed, ", ")))
}

func isAboutModel(f *failure, model string) bool {
	return f.code == http.StatusNotFound || f.code == http.StatusBadRequest && strings.Contains(f.detail, model)
}

func (t *Target) modelOf(c *call.Call) string {
	if c.Record.Adapter != "" {
		return t.server.adapterModel(t.baseModelOf(c), c.Record.Adapter)
	}
	return t.baseModelOf(c)
}

func (t *Target) baseModelOf(c *call.Call) string {
	switch o := t.server.options; {
	case t.server.models.isOwn(c.Record.Model):
		return c.Record.Model
	case len(o.Models) == 0:
		return t.server.usualModel
	case o.ModelOrder == "random":
		return o.Models[uint64(rng.Key(c.SessionKey).Name("model").Index(uint64(c.Record.Node)))%uint64(len(o.Models))]
	default:
		return o.Models[t.audit.begun%len(o.Models)]
	}
}
