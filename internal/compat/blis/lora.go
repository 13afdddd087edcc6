package blis

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/modelname"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	maxAdapterRank  = 512
	maxAdapterSlots = 100_000
)

// setLoRA reads the adapters and their costs. A cost that is not given keeps loadline's own default.
func (t *translation) setLoRA() {
	config := t.flag("--lora-config")
	if config.Given() {
		config = required(t.Open(compat.Read(config, "")).Key("lora"))
	}
	option := func(flag, key string) compat.Section {
		if t.flag(flag).Given() {
			config.Key(key).Accept()
			return t.flag(flag)
		}
		return config.Key(key)
	}
	capacity, footprint := option("--lora-adapter-capacity", "adapter_capacity"), option("--lora-footprint-bytes-per-rank", "footprint_bytes_per_rank")
	latency, bandwidth := option("--lora-load-base-latency-us", "load_base_latency_us"), option("--lora-load-bandwidth-bytes-us", "load_bandwidth_bytes_us")
	tiers := config.Key("step_overhead_tiers")
	t.setAdapters(config.Key("adapters"), readStepCosts(tiers))
	if len(t.Scenario.Adapters) == 0 {
		for _, s := range []compat.Section{capacity, footprint, latency, bandwidth, tiers} {
			s.Ignore("--lora-config lists no adapters")
		}
		return
	}
	slots := compat.Within(capacity, len(t.Scenario.Adapters), 1, maxAdapterSlots)
	for _, pool := range t.Scenario.Cluster.Pools {
		e := &pool.Engine
		e.MaxLoRAs, e.MaxCPULoRAs = slots, max(slots, len(t.Scenario.Adapters)) // BLIS never reads a disk.
		e.LoRA.BytesPerRank = scenario.Bytes(compat.Within(footprint, 0.0, 0, 1e12))
		if latency.Given() {
			e.LoRA.LoadLatency = compat.Seconds(compat.Within(latency, 0.0, 0, 3.6e9) / 1e6)
		}
		if bandwidth.Given() {
			e.LoRA.HostBandwidth = scenario.Bandwidth(compat.Within(bandwidth, 1.0, 1, 1e12) * 1e6)
		}
	}
}

// readStepCosts returns the share by which an adapter lengthens a step, by rank.
func readStepCosts(s compat.Section) map[int]float64 {
	costs := map[int]float64{}
	for key, tier := range s.Entries {
		rank, err := strconv.Atoi(key)
		if err != nil || rank < 1 {
			tier.Failf("write a rank as the key, such as 16")
		}
		costs[rank] = amount(required(tier.Key("k6")), 0) / positive(tier.Key("k7"), 1)
	}
	return costs
}

func (t *translation) setAdapters(list compat.Section, costs map[int]float64) {
	ranks := slices.Sorted(maps.Keys(costs))
	for _, item := range list.Items() {
		id := required(item.Key("id"))
		name, a := compat.Read(id, ""), scenario.Default[scenario.Adapter]()
		a.Rank = []int{compat.Within(required(item.Key("rank")), 1, 1, maxAdapterRank)}
		if len(ranks) > 0 { // A rank without a tier takes the next higher one, or the highest.
			i, _ := slices.BinarySearch(ranks, a.Rank[0])
			a.StepCost = new(costs[ranks[min(i, len(ranks)-1)]])
		}
		if base := item.Key("base_model"); compat.Read(base, "") != "" && !modelname.Same(compat.Read(base, ""), t.model) {
			a.Model = compat.Read(base, "") // It is refused later unless a client asks for that model.
		}
		if t.Scenario.Adapters[name] != nil {
			id.Failf("another adapter has this id")
		}
		if t.Scenario.Adapters == nil {
			t.Scenario.Adapters = scenario.Adapters{}
		}
		t.Scenario.Adapters[name] = a
	}
}

// addAdapterScorer reads the flag that adds lora-affinity to the weighted policy's scorers.
func (t *translation) addAdapterScorer(weighted bool) {
	weight, score := t.flag("--lora-scorer-weight"), &t.Scenario.Cluster.Router.Score
	switch {
	case !weight.Given():
	case !weighted:
		weight.Ignore("--routing-policy is not weighted")
	case score.Adapter > 0:
		weight.Failf("the scorers already have lora-affinity")
	default:
		score.Adapter = positive(weight, 1)
	}
}

// describeAdapters gives a scenario the adapters that its clients name, for a command that has no list of them.
func describeAdapters(s *scenario.Scenario) {
	for _, c := range s.Clients {
		if c.Adapter == "" {
			continue
		}
		if s.Adapters == nil {
			s.Adapters = scenario.Adapters{}
		}
		if s.Adapters[c.Adapter] == nil {
			s.Adapters[c.Adapter] = scenario.Default[scenario.Adapter]()
			s.Adapters[c.Adapter].Model = c.Model
		}
	}
}

type adapterMetrics struct {
	Loads      int64   `json:"load_count"`
	Evictions  int64   `json:"eviction_count"`
	TTFTP50Us  float64 `json:"ttft_p50_us"`
	TTFTP99Us  float64 `json:"ttft_p99_us"`
	TokensPerS float64 `json:"throughput_tok_per_s"`
}

// adapterCounters cover one adapter's successful requests.
type adapterCounters struct {
	ttft   metrics.Histogram
	output int64
}

func (o *runResults) countAdapter(r *result.Record) {
	if r.Adapter == "" || r.Status != result.OK {
		return
	}
	a := o.adapters[r.Adapter]
	if a == nil {
		a = new(adapterCounters)
		o.adapters[r.Adapter] = a
	}
	a.output += int64(r.Output)
	if ttft, ok := metrics.TTFT.Of(r); ok {
		a.ttft.Add(ttft, 1)
	}
}

func (o *runResults) adapterBlocks(durationS float64) map[string]adapterMetrics {
	blocks := map[string]adapterMetrics{}
	for name, a := range o.adapters {
		blocks[name] = adapterMetrics{TTFTP50Us: 1e3 * percentileMs(&a.ttft, 50), TTFTP99Us: 1e3 * percentileMs(&a.ttft, 99), TokensPerS: compat.Ratio(a.output, durationS)}
	}
	for _, pool := range cmp.Or(o.summary.Cluster, &result.Cluster{}).Pools {
		for name, moves := range cmp.Or(pool.Adapters, &result.Adapters{}).ByName {
			b := blocks[name]
			b.Loads += moves.Loads
			b.Evictions += moves.Evictions
			blocks[name] = b
		}
	}
	return blocks
}
