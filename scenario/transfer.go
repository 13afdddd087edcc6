package scenario

import (
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/schema"
)

// Transfer describes the links between prefill and decode replicas.
type Transfer struct {
	Bandwidth   Bandwidth `yaml:"bandwidth" default:"25GB/s" min:"1kB/s" help:"Bandwidth of one link. Concurrent transfers on it share this equally."`
	Latency     Duration  `yaml:"latency" default:"50us" help:"Added to each transfer before its bytes move."`
	Concurrency int       `yaml:"concurrency" min:"0" help:"Most transfers under way on one link; others wait in order. By default there is no limit."`
	Link        string    `yaml:"link" default:"prefill" enum:"prefill,decode,cluster,transfer" help:"What has a link of its own: each prefill replica, each decode replica, the whole cluster, or each transfer (so that none contends)."`
}

func (s *Scenario) checkRoles(ck *schema.Checker, poolsByModel map[string]map[string]*Pool) {
	c := &s.Cluster
	for _, pools := range poolsByModel {
		own := &Cluster{Pools: pools}
		switch prefill, decode := own.firstOfRole(poolrole.Prefill), own.firstOfRole(poolrole.Decode); {
		case prefill != nil && decode == nil:
			ck.Errorf(&prefill.Role, "a prefill pool gets no traffic without a decode pool%s; add a pool with role: decode", s.ofItsModel(prefill))
		case prefill == nil && decode != nil:
			ck.Errorf(&decode.Role, "a decode pool needs a prefill pool%s; add a pool with role: prefill, or write role: both", s.ofItsModel(decode))
		}
	}
	switch {
	case c.firstOfRole(poolrole.Prefill) == nil:
		ck.Unused(&c.Transfer, "no pool has the role prefill")
		ck.Unused(&c.Router.Prefill, "no pool has the role prefill")
	case c.Transfer.Link == "transfer":
		ck.Unused(&c.Transfer.Concurrency, "each transfer has its own link")
	}
}

// ofItsModel names a pool's model in a message, where there are several.
func (s *Scenario) ofItsModel(p *Pool) string {
	if len(s.Models()) < 2 {
		return ""
	}
	return " of its model, " + s.ModelOf(p)
}
