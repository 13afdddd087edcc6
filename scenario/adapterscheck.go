package scenario

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
)

func (s *Scenario) checkAdapters(ck *schema.Checker) {
	for _, key := range sortedNames(s.Adapters) {
		s.checkAdapter(ck, key)
	}
	for _, c := range s.Clients {
		if c.Adapter != "" {
			s.checkClientAdapter(ck, c)
		}
	}
	served := false
	for _, pool := range s.Cluster.Pools {
		adapters := s.AdaptersOf(pool)
		served = served || len(adapters) > 0
		pool.checkLoRA(ck, adapters)
	}
	if r := &s.Cluster.Router; !served {
		if r.Policy == "adapter" {
			ck.Unused(&r.Policy, "the scenario has no adapters, so it routes as least-loaded does")
		}
		ck.Unused(&r.Score.Adapter, "the scenario has no adapters")
		ck.Unused(&r.Prefill.Score.Adapter, "the scenario has no adapters")
	}
}

func (s *Scenario) checkAdapter(ck *schema.Checker, key string) {
	a := s.Adapters[key]
	switch population, _ := s.Adapters.member(key); {
	case key == anyAdapter && a.Count > 1:
		ck.Errorf(&a.Count, "* stands for any number of adapters; leave the count out")
	case population != nil:
		ck.Errorf(&a.Count, "%s is also the name of an adapter in a population; rename one of the two", key)
	case strings.EqualFold(key, cmp.Or(a.Model, s.Model)) || slices.Contains(s.Models(), key):
		ck.Errorf(&a.Count, "an adapter is asked for by its name in place of the model's, so the two must differ")
	case len(a.Rank) > a.Count:
		ck.Errorf(&a.Rank, "these are %d ranks for a count of %d; raise the count", len(a.Rank), a.Count)
	}
	if a.Count == 1 {
		ck.Unused(&a.Skew, "count is 1")
	}
	hasPool := slices.ContainsFunc(s.Cluster.poolNames(), func(name string) bool { return s.servesAdapter(s.Cluster.Pools[name], a) })
	switch base := cmp.Or(a.Model, s.Model); {
	case hasPool || len(s.Server.URLs) > 0:
	case base == "":
		ck.Errorf(&a.Model, "the pools serve several models; say which of them these adapters are for")
	default:
		ck.Errorf(&a.Model, "no pool serves %s, so nobody serves its adapters", base)
	}
}

func (s *Scenario) checkClientAdapter(ck *schema.Checker, c *Client) {
	switch a := s.adapterOf(c); {
	case c.Adapter == anyAdapter:
		ck.Errorf(&c.Adapter, "* only describes the adapters that a trace or a request names; write a name")
	case a == nil && len(s.Adapters) == 0:
		ck.Errorf(&c.Adapter, "the scenario has no adapters; describe this one with adapters: {%s: {rank: 16}}, or with --set adapters.%[1]s.count=1", c.Adapter)
	case a == nil:
		ck.Errorf(&c.Adapter, "nobody serves an adapter %q; %s", c.Adapter, s.Adapters.suggest(c.Adapter))
	case c.Model != "":
		own, ownServed := s.ServedAs(c.Model)
		if base, served := s.ServedAs(a.Model); served && ownServed && base != own {
			ck.Errorf(&c.Adapter, "this is an adapter of %s, but the client asks for %s; give the adapter that model, or leave the client's out", base, own)
		}
	}
}

func (all Adapters) suggest(name string) string {
	if cut := strings.LastIndexByte(name, '-'); cut > 0 && all[name[:cut]] != nil && all[name[:cut]].Count > 1 {
		key, a := name[:cut], all[name[:cut]]
		return "that population has " + a.NameOf(key, 0) + " to " + a.NameOf(key, a.Count-1)
	}
	return badinput.Suggest(name, sortedNames(all))
}

// checkLoRA checks the engine's settings against the adapters that the pool is to serve.
func (p *Pool) checkLoRA(ck *schema.Checker, adapters Adapters) {
	e := &p.Engine
	if len(adapters) == 0 {
		const reason = "the pool's model has no adapters"
		for _, field := range []any{&e.MaxCPULoRAs, &e.LoRA.LoadLatency, &e.LoRA.HostBandwidth, &e.LoRA.DiskBandwidth} {
			ck.Unused(field, reason)
		}
		if e.MaxLoRAs == 0 { // Otherwise the empty slots take memory.
			ck.Unused(&e.MaxLoRARank, reason)
			ck.Unused(&e.LoRA.BytesPerRank, reason)
		}
	}
	if p.StepTime > 0 {
		for _, field := range []any{&e.LoRA.LoadLatency, &e.LoRA.HostBandwidth, &e.LoRA.DiskBandwidth} {
			ck.Unused(field, "step_time fixes the length of every step")
		}
	}
	if e.MaxCPULoRAs > 0 && e.MaxCPULoRAs < e.Slots() {
		ck.Errorf(&e.MaxCPULoRAs, "CPU memory also holds the adapters that are on the GPU, so write at least max_loras, which is %d", e.Slots())
	}
	if e.MaxLoRARank == 0 {
		return
	}
	if e.Kind == VLLM && !slices.Contains(vLLMSlotRanks, e.MaxLoRARank) {
		ck.Errorf(&e.MaxLoRARank, "vLLM takes 1, 8, 16, 32, 64, 128, 256, 320 or 512")
		return
	}
	for _, key := range sortedNames(adapters) {
		if rank := adapters[key].largestRank(); rank > e.MaxLoRARank {
			ck.Errorf(&e.MaxLoRARank, "adapters.%s has a rank of %d, which slots of rank %d cannot hold; raise this, or leave it out", key, rank, e.MaxLoRARank)
			return
		}
	}
}
