package client

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

// adapterModel is the model that a request for an adapter names. SGLang would answer the adapter's name alone from the base model.
func (s *Server) adapterModel(base, adapter string) string {
	if s.software == sglang {
		return base + ":" + adapter
	}
	return adapter
}

// checkAdapters refuses an adapter that the server neither lists nor answers for. Some servers answer
// any name from their base model, so it warns of one that is answered and not listed.
func (p *prober) checkAdapters(ctx context.Context) error {
	listed := map[string]bool{}
	for _, name := range p.listed {
		listed[name] = true
	}
	for _, client := range slices.Sorted(maps.Keys(p.scenario.Clients)) {
		c := p.scenario.Clients[client]
		names := adaptersAskedBy(p.scenario.Adapters, c)
		i := slices.IndexFunc(names, func(name string) bool { return !listed[name] })
		if i < 0 {
			continue
		}
		if p.options.Probe {
			d := p.dialect
			d.model = p.adapterModel(cmp.Or(p.scenario.ModelAskedBy(c), d.model), names[i])
			_, f := p.try(ctx, d)
			if f != nil && isAboutModel(f, names[i]) {
				return badinput.Field(&c.Adapter, "the server does not offer the adapter %q; load it there, or name one that its /v1/models lists", names[i])
			}
		}
		p.notices.Warnf("adapter-not-listed", "The server does not list the adapter %q, so it may answer such requests from its base model.", names[i])
		return nil
	}
	return nil
}

// adaptersAskedBy lists the adapters that a client's requests may name.
func adaptersAskedBy(all scenario.Adapters, c *scenario.Client) []string {
	switch {
	case all[c.Adapter] != nil:
		return scenario.Adapters{c.Adapter: all[c.Adapter]}.List()
	case c.Adapter != "":
		return []string{c.Adapter}
	}
	return nil
}
