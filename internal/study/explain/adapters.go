package explain

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// addAdapters tries more slots, and more adapters in CPU memory. used is nil if the pool serves none.
func (m *candidateList) addAdapters(path, title string, pool *scenario.Pool, l *latency.LoRA, used *result.Adapters) {
	if used == nil {
		return
	}
	const ample = 1000 // for a population of any size
	enough, inMemory := l.Count, min(l.Count, max(len(used.ByName), ample))
	if l.BaseTakesSlot {
		enough++
	}
	readsDisk := used.DiskLoads > 0 && inMemory > l.HostSlots
	for _, slots := range slices.Compact([]int{min(2*l.Slots, enough), min(4*l.Slots, enough), min(max(32, 8*l.Slots), enough)}) {
		if slots <= l.Slots {
			continue
		}
		remedy, host := m.add(title+"max_loras %v", path+"max_loras", slots), pool.Engine.MaxCPULoRAs
		if readsDisk && inMemory > slots || host > 0 && host < slots {
			host = max(slots, inMemory)
			remedy.Title += fmt.Sprintf(", max_cpu_loras %d", host)
			remedy.Set = append(remedy.Set, fmt.Sprintf("%smax_cpu_loras=%d", path, host))
		}
	}
	if readsDisk {
		m.add(title+"max_cpu_loras %v", path+"max_cpu_loras", inMemory).proves = AdapterLoads
	}
}

// mostLoading is the largest share of a pool's time in which its batches waited for adapters.
func mostLoading(pools map[string]result.Pool) (share float64) {
	for _, pool := range pools {
		if pool.Adapters != nil {
			share = max(share, pool.Adapters.Loading)
		}
	}
	return share
}

func (m *candidateList) addAdapterRouter(s *scenario.Scenario) {
	if len(s.Adapters) > 0 && s.Cluster.Router.Policy != "adapter" {
		remedy := m.add("the %v router", "cluster.router", "adapter")
		if s.Cluster.Router.Score != (scenario.Score{}) {
			remedy.Set = slices.Insert(remedy.Set, 0, "cluster.router=null")
		}
	}
}
