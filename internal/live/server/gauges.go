package server

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/loadline/loadline/internal/live/prom"
)

// Gauges are the state of one of the target's models at one moment.
type Gauges struct {
	Queued  int // at the gateway, in no engine yet
	Engines []EngineGauges
}

// EngineGauges are those of one replica.
type EngineGauges struct {
	ID                  int
	Waiting, Running    int
	KVUse               float64 // 0 to 1
	BlockSize, KVBlocks int
}

var (
	waitingGauge = engineGauge(prom.Waiting.Name(), "Requests at the engine that are not in its batch.")
	runningGauge = engineGauge(prom.Running.Name(), "Requests in the engine's batch.")
	kvGauge      = engineGauge(prom.KVUsage.Name(), "Share of the KV cache in use, from 0 to 1.")
	oldKVGauge   = engineGauge(prom.OldKVUsage, "The former name of vllm:kv_cache_usage_perc.")
	cacheGauge   = engineGauge(prom.CacheConfig.Name(), "The size of the KV cache, in its labels.", "block_size", "num_gpu_blocks")
	queuedGauge  = prometheus.NewDesc("loadline_gateway_requests_waiting", "Requests in the gateway's queue.", nil, nil)
)

func engineGauge(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"engine"}, labels...), nil)
}

// A gaugeCollector asks the loop at each scrape, so gauges are never stale and cost nothing between scrapes.
type gaugeCollector struct {
	server *Server
	model  string
}

func (gaugeCollector) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{waitingGauge, runningGauge, kvGauge, oldKVGauge, cacheGauge, queuedGauge} {
		descriptions <- description
	}
}

func (c gaugeCollector) Collect(samples chan<- prometheus.Metric) {
	b, read := c.server.backend.Load(), make(chan Gauges, 1)
	b.Loop.Post(func() { read <- b.Gauges(c.model) })
	var gauges Gauges
	select {
	case gauges = <-read:
	case <-b.running.Done():
		return
	}
	sample := func(description *prometheus.Desc, value float64, labels ...string) {
		samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	sample(queuedGauge, float64(gauges.Queued))
	for _, engine := range gauges.Engines {
		id := strconv.Itoa(engine.ID)
		sample(waitingGauge, float64(engine.Waiting), id)
		sample(runningGauge, float64(engine.Running), id)
		sample(kvGauge, engine.KVUse, id)
		sample(oldKVGauge, engine.KVUse, id)
		sample(cacheGauge, 1, id, strconv.Itoa(engine.BlockSize), strconv.Itoa(engine.KVBlocks))
	}
}
