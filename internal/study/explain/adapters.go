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
	enough := l.Count
	if l.BaseTakesSlot {
		enough++
	}
	for _, slots := range slices.Compact([]int{min(2*l.Slots, enough), min(4*l.Slots, enough), min(max(32, 8*l.Slots), enough)}) {
		if slots <= l.Slots {
			continue
		}
		remedy := m.add(title+"max_loras %v", path+"max_loras", slots)
		if host := pool.Engine.MaxCPULoRAs; host > 0 && host < slots {
			remedy.Set = append(remedy.Set, fmt.Sprintf("%smax_cpu_loras=%d", path, slots))
		}
	}
	if all := min(l.Count, max(len(used.ByName), 1000)); used.DiskLoads > 0 && all > l.HostSlots {
		m.add(title+"max_cpu_loras %v", path+"max_cpu_loras", all).proves = AdapterLoads
	}
}

func (m *candidateList) addAdapterRouter(s *scenario.Scenario) {
	if len(s.Adapters) > 0 && s.Cluster.Router.Policy != "adapter" {
		remedy := m.add("the %v router", "cluster.router", "adapter")
		if s.Cluster.Router.Score != (scenario.Score{}) {
			remedy.Set = slices.Insert(remedy.Set, 0, "cluster.router=null")
		}
	}
}
