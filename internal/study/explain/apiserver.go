package explain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	// notableAPILoad is the share of their time from which API servers may be what requests wait for.
	notableAPILoad = 0.3
	maxAPIServers  = 1024
	// usualStreamInterval is what the engines' makers advise for high concurrency.
	usualStreamInterval = 10
)

// addAPIServers tries more API servers, and fewer chunks for them to send. A request passes
// the API servers of both a prefill and a decode pool, so every busy pool is changed at once.
func (m *candidateList) addAPIServers(c *scenario.Cluster, pools map[string]result.Pool) {
	more, fewerChunks := Remedy{proves: FrontEnd}, Remedy{Title: fmt.Sprint("stream_interval ", usualStreamInterval), proves: FrontEnd}
	for _, name := range slices.Sorted(maps.Keys(c.Pools)) {
		servers := pools[name].APIServers
		if servers == nil || metric.APIServerLoad(servers) < notableAPILoad {
			continue
		}
		path, title := "cluster.engine.", ""
		if len(c.Pools) > 1 {
			path, title = schema.Join("cluster.pools", name)+".engine.", name+": "
		}
		if more.Title != "" {
			more.Title += ", "
		}
		count := min(4*servers.PerReplica, maxAPIServers)
		if metric.APIServersSaturated(servers) { // The load that they turned away is not known, so try enough to be out of the way.
			count = min(max(count, 16), maxAPIServers)
		}
		more.Title += fmt.Sprintf("%s%d API servers", title, count)
		more.Set = append(more.Set, fmt.Sprintf("%sapi_servers=%d", path, count))
		if servers.Streaming > servers.Tokenizing && c.Pools[name].Engine.StreamInterval < usualStreamInterval {
			fewerChunks.Set = append(fewerChunks.Set, fmt.Sprintf("%sstream_interval=%d", path, usualStreamInterval))
		}
	}
	for _, remedy := range []Remedy{more, fewerChunks} {
		if len(remedy.Set) > 0 {
			*m = append(*m, remedy)
		}
	}
}

// apiCeiling states the rate to which the busiest pool's API servers limit it.
func apiCeiling(pools map[string]result.Pool) (finding string) {
	busiest := notableAPILoad
	for _, name := range slices.Sorted(maps.Keys(pools)) {
		pool := pools[name]
		if servers := pool.APIServers; servers != nil && metric.APIServerLoad(servers) > busiest {
			busiest = metric.APIServerLoad(servers)
			finding = fmt.Sprintf("The API servers of pool %s (%d a replica) were busy %.0f%% of the time. They can take at most %v such requests a second.",
				name, servers.PerReplica, 100*busiest, sigfig.Round(servers.MaxRequestsPerS*max(1, pool.MeanReplicas), 3))
		}
	}
	return finding
}
