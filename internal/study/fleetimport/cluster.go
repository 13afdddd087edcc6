package fleetimport

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

// A Setting is a key of the scenario whose value the metrics gave.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`
}

// engineLimits are what the simulated engine allows.
type engineLimits struct {
	blockSize, maxModelLen int
	// kvBlocks is the size of the real cache, for each rank, or 0 if the metrics do not give it or the user does.
	kvBlocks int
}

func (im *importer) pool() *scenario.Pool {
	pools := im.fleet.Cluster.Pools
	return cmp.Or(pools["decode"], pools[slices.Min(slices.Collect(maps.Keys(pools)))])
}

// set takes a value from the metrics, unless the user has stated one.
func (im *importer) set(path string, value any, source string) {
	if im.stated[path[strings.LastIndexByte(path, '.')+1:]] {
		return
	}
	text := fmt.Sprint(value)
	if err := im.fleet.SetFrom("the metrics", path, text); err != nil {
		im.Warnf("setting-unusable", "The metrics give a setting that cannot be used: %v.", err)
		return
	}
	im.Settings = append(im.Settings, Setting{path, text, source})
}

func (im *importer) describeCluster() error {
	const exported = "exported by the engine"
	config := im.history.Config
	if im.fleet.Model == "" {
		im.fleet.Model = im.Model
	}
	im.set("cluster.engine.kind", im.Engine, "the names of the metrics")
	im.placeRanks()
	im.countReplicas()
	if config.KVDtype != "" {
		im.set("cluster.kv_dtype", config.KVDtype, exported)
	}
	if config.PrefixCaching != nil && !*config.PrefixCaching {
		im.set("cluster.engine.enable_prefix_caching", false, exported)
	}
	// The usual shares are left out, because a stated one would replace the exact size of the cache that the profile holds.
	if config.MemoryShare > 0 && math.Abs(config.MemoryShare-0.91) > 0.015 {
		im.set("cluster.engine.gpu_memory_utilization", config.MemoryShare, exported)
	}
	if config.MaxBatchedTokens > 0 {
		im.set("cluster.engine.max_num_batched_tokens", config.MaxBatchedTokens, exported)
	}
	if config.MaxSeqs > 0 {
		im.set("cluster.engine.max_num_seqs", config.MaxSeqs, exported)
	} else if limit := batchLimit(im.history); limit > 0 {
		im.set("cluster.engine.max_num_seqs", limit, "the batch stopped there while requests waited")
	}
	if _, err := im.fleet.Validate(); err != nil {
		return err
	}
	im.resolveEngine()
	if im.history.Split {
		im.splitPools()
	}
	return nil
}

// placeRanks decides what the data-parallel ranks behind one address are. Those of an expert model
// work in step, as one replica. Those of a dense model share nothing, so each is a replica.
func (im *importer) placeRanks() {
	h := im.history
	if h.Config.Ranks < 2 || im.stated["dp"] {
		return
	}
	if shape, err := latency.LoadModel(im.fleet); err == nil && shape.Experts.Count > 0 {
		im.set("cluster.dp", h.Config.Ranks, "the ranks that each replica reports")
		return
	}
	for i := range h.Windows {
		h.Windows[i].Replicas *= float64(h.Config.Ranks)
		h.Windows[i].PrefillReplicas *= float64(h.Config.Ranks)
	}
	h.Config.Ranks = 1
}

// countReplicas takes the number that served the busiest window, or the whole number nearest to it that lasted.
func (im *importer) countReplicas() {
	windows, busiest := im.history.Windows, -1
	fewest, most := math.MaxInt, 0
	for i := range windows {
		if !im.hasSteadyReplicas(i) {
			continue
		}
		count := int(math.Round(windows[i].Replicas))
		fewest, most = min(fewest, count), max(most, count)
		if busiest < 0 || im.Rates[i] > im.Rates[busiest] {
			busiest = i
		}
	}
	if busiest < 0 {
		busiest = slices.Index(im.Rates, slices.Max(im.Rates))
	}
	im.Replicas = max(1, int(math.Round(windows[busiest].Replicas)))
	if im.history.Split {
		im.PrefillReplicas = max(1, int(math.Round(windows[busiest].PrefillReplicas)))
	}
	if most > fewest {
		im.Notef("replicas-varied", "The fleet had %d to %d replicas. The scenario keeps the %d of its busiest time; cluster.scaling describes an autoscaler.",
			fewest, most, im.Replicas)
	}
	im.set("cluster.replicas", im.Replicas, "scraped at the busiest time")
}

// hasSteadyReplicas reports whether no replica came or went in a window, or in the one before it.
func (im *importer) hasSteadyReplicas(i int) bool {
	const tolerance = 0.05
	w, before := &im.history.Windows[i], &im.history.Windows[max(0, i-1)]
	return w.Complete && before.Complete && math.Abs(w.Replicas-math.Round(w.Replicas)) < tolerance &&
		math.Abs(w.Replicas-before.Replicas)+math.Abs(w.PrefillReplicas-before.PrefillReplicas) < tolerance
}

// batchLimit is the batch size that the engines reached again and again with a queue behind it and KV cache to spare, or 0.
func batchLimit(h *history.History) int {
	const minWindows, minShare = 3, 0.6
	largest, reached := 0.0, 0
	for _, w := range h.Windows {
		if w.PeakRunning > largest {
			largest, reached = w.PeakRunning, 0
		}
		ranks := w.Replicas * float64(max(1, h.Config.Ranks))
		if w.PeakRunning == largest && w.Waiting > 0.5*ranks && w.Running > minShare*largest*ranks && !(w.KVUse > 0.8) {
			reached++
		}
	}
	if reached < minWindows {
		return 0
	}
	return int(largest)
}

// resolveEngine fits the model on its GPUs, and compares the cache that this gives with the real one.
func (im *importer) resolveEngine() {
	replica, err := latency.Resolve(im.fleet, im.pool())
	if err != nil {
		im.Warnf("not-simulated", "The fleet cannot be simulated yet, so there is no profile and no backtest: %v. "+
			"Describe a replica with --model, --gpu and --tp.", im.fleet.Locate(err))
		return
	}
	config, engine := im.history.Config, im.pool().Engine
	im.limits = &engineLimits{blockSize: cmp.Or(engine.BlockSize, config.BlockSize, replica.BlockSize), maxModelLen: replica.MaxModelLen}
	observed := max(config.KVBlocks*config.BlockSize, config.KVTokens)
	if observed == 0 || engine.KVBlocks > 0 {
		return
	}
	im.limits.kvBlocks = observed / im.limits.blockSize
	expected := replica.KVBlocks * replica.BlockSize / max(1, replica.Ranks)
	if ratio := float64(observed) / float64(max(1, expected)); replica.Machine != nil && (ratio < 0.8 || ratio > 1.25) {
		im.Warnf("cache-unlike-description", "A replica has a KV cache of %d tokens, but the one described would have %d. "+
			"Check --gpu, --tp and --weight-dtype, or predictions for other hardware will be wrong.", observed, expected)
	}
}

// withRealCache returns the fleet with the size of its real KV cache.
func (im *importer) withRealCache() *scenario.Scenario {
	s := im.fleet.Clone()
	if im.limits != nil && im.limits.kvBlocks > 0 {
		for _, pool := range s.Cluster.Pools {
			pool.Engine.KVBlocks, pool.Engine.BlockSize = im.limits.kvBlocks, im.limits.blockSize
		}
	}
	return s
}

func (im *importer) splitPools() {
	decode := im.pool()
	other := im.fleet.Clone()
	prefill := other.Cluster.Pools[slices.Min(slices.Collect(maps.Keys(other.Cluster.Pools)))]
	decode.Role = poolrole.Decode
	prefill.Role = poolrole.Prefill
	prefill.Replicas = im.PrefillReplicas
	prefill.Engine.MaxSeqs = 0
	im.fleet.Cluster.Pools = map[string]*scenario.Pool{"prefill": prefill, "decode": decode}
	im.Warnf("separate-pools", "Prefill and decode run in separate pools, and each request is counted once. Both pools are given the same GPUs, which you can edit. "+
		"Neither pool's TTFT is the one that users see, so TTFT is not tested and no profile is fitted.")
}
