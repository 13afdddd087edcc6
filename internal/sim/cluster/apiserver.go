package cluster

import (
	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/result"
)

// apiServers describes the load on a pool's API servers. It is nil if their work takes no time.
func (u *usage) apiServers(p *pool) *result.APIServers {
	tokenizing, streaming := u.engine.TokenizingSeconds, u.engine.StreamingSeconds
	if tokenizing+streaming == 0 {
		return nil
	}
	return &result.APIServers{
		PerReplica: max(1, p.spec.APIServers),
		Tokenizing: over(tokenizing, u.paidSeconds), Streaming: over(streaming, u.paidSeconds),
		MaxRequestsPerS: float64(u.engine.Tokenized) / (tokenizing + streaming),
	}
}

func (c *Cluster) warnOfAPIServers(w *notice.List, out *result.Cluster) {
	for _, p := range c.pools {
		servers := out.Pools[p.name].APIServers
		if !metric.APIServersSaturated(servers) {
			continue
		}
		job, remedy := "tokenizing prompts", "engine.api_servers"
		if servers.Streaming > servers.Tokenizing {
			job, remedy = "streaming tokens", "engine.api_servers or engine.stream_interval"
		}
		w.Warnf(notice.About("api-servers-busy", p.name),
			"The API servers of pool %s (%d a replica) were busy %.0f%% of the time, mostly %s, which limits a replica to %v requests a second; raise %s.",
			p.name, servers.PerReplica, 100*metric.APIServerLoad(servers), job, sigfig.Round(servers.MaxRequestsPerS, 3), remedy)
	}
}
