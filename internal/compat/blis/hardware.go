package blis

import (
	"cmp"
	"path"
	"path/filepath"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

const (
	mainPool         = "default"
	defaultBlockSize = 16
)

// defaults is BLIS's defaults.yaml, if the user has one. Only what a run needs is read from it.
func (t *translation) defaults() compat.Section {
	if t.defaultsFile == nil {
		file, name := noFlags(t.Draft), compat.Read(t.flag("--defaults-filepath"), "defaults.yaml")
		if compat.Exists(name) {
			file = t.Open(name)
			file.Accept()
		} else {
			t.flag("--defaults-filepath").Ignore("there is no such file, so loadline's own defaults apply")
		}
		t.defaultsFile = &file
	}
	return *t.defaultsFile
}

// setModel prefers a config.json that the user has to the catalogue, and that to a download.
func (t *translation) setModel(usual compat.Section) {
	folder, place := t.flag("--model-config-folder"), t.flag("--model")
	bundled := filepath.Join("model_configs", path.Base(strings.ToLower(t.model)))
	_, listed := model.Find(t.model)
	name := compat.Read(folder, "")
	switch {
	case name != "" && (compat.Exists(name) || !listed):
		place = folder
	case listed:
		folder.Ignore("there is no such folder, so the model comes from loadline's catalogue")
		name = t.model
	case compat.Exists(bundled):
		name = bundled
	default:
		name = compat.Read(usual.Key("hf_repo"), t.model)
	}
	t.Set(place, "model", name)
}

// setPool describes the instances, with BLIS's defaults for the engine.
func (t *translation) setPool() {
	usual := t.defaults().Key("defaults").Key(strings.ToLower(t.model))
	t.setModel(usual)
	pool := t.Scenario.Cluster.Pools[mainPool]
	e := &pool.Engine
	e.MaxSeqs = 256
	e.MaxBatchedTokens = 2048
	e.BlockSize = defaultBlockSize
	e.MemoryShare = 0.9
	for _, same := range [][2]string{
		{"--num-instances", "replicas"}, {"--dp", "dp"}, {"--enable-expert-parallel", "expert_parallel"},
		{"--max-num-seqs", "engine.max_num_seqs"}, {"--max-num-batched-tokens", "engine.max_num_batched_tokens"},
		{"--block-size-in-tokens", "engine.block_size"}, {"--total-kv-blocks", "engine.kv_blocks"},
		{"--gpu-memory-utilization", "engine.gpu_memory_utilization"}, {"--long-prefill-token-threshold", "engine.long_prefill_token_threshold"},
	} {
		t.flag(same[0]).To(poolPath(mainPool, same[1]))
	}
	if !t.flag("--hardware").Given() {
		usual.Key("GPU").To(poolPath(mainPool, "gpu"))
	}
	t.setHardware(mainPool, "--")
	if count(t.flag("--tp"), 0) == 0 {
		t.choosesTP = true
		pool.TP = cmp.Or(count(usual.Key("tensor_parallelism"), 0), t.minTP(pool))
	}
}

func poolPath(pool, key string) string { return "cluster.pools." + pool + "." + key }

// setHardware reads the flags that a prefill or decode pool may have its own of, such as --decode-tp.
func (t *translation) setHardware(name, prefix string) {
	pool := t.Scenario.Cluster.Pools[name]
	if tp := t.flag(prefix + "tp"); count(tp, 0) > 0 {
		tp.To(poolPath(name, "tp"))
	}
	t.flag(prefix + "max-model-len").To(poolPath(name, "engine.max_model_len"))
	t.flag(prefix + "hardware").To(poolPath(name, "gpu"))
	if timing := t.flag(prefix + "latency-model"); timing.Given() {
		pool.Timing = *scenario.Default[scenario.Timing]()
		if timing.Choice("", "trained-physics", "roofline") == "roofline" {
			pool.Timing.Model = "roofline"
		}
	}
	if file := t.flag("--hardware-config"); file.Given() {
		t.describeGPU(pool, t.Open(compat.Read(file, "")))
	}
}

// describeGPU takes a GPU's figures from a hardware_config.json.
func (t *translation) describeGPU(pool *scenario.Pool, file compat.Section) {
	file.Accept()
	for name, gpu := range file.Entries {
		if !strings.EqualFold(name, pool.GPU) {
			continue
		}
		pool.GPUSpec = scenario.GPUSpec{
			BF16TFLOPS: positive(gpu.Key("TFlopsPeak"), 0), FP8TFLOPS: amount(gpu.Key("TFlopsFP8"), 0),
			Bandwidth: scenario.Bandwidth(positive(gpu.Key("BwPeakTBs"), 0) * 1e12), Memory: scenario.Bytes(compat.Within(gpu.Key("MemoryGiB"), 0, 0, 1e6) * (1 << 30)),
		}
		if pool.Timing.Model == "roofline" {
			pool.Timing.ComputeEfficiency = compat.Within(gpu.Key("mfuPrefill"), pool.Timing.ComputeEfficiency, 0.001, 1)
			gpu.Key("mfuDecode").Ignore("loadline's roofline has one share of peak arithmetic, which is mfuPrefill")
		}
		return
	}
	file.Failf("this does not describe %s; add it, or choose another --hardware", pool.GPU)
}

// minTP is the fewest GPUs that hold the model. If none do, the run says why.
func (t *translation) minTP(pool *scenario.Pool) int {
	if !t.sound() {
		return 1
	}
	if _, err := latency.Resolve(t.Scenario, pool); err == nil {
		return 1
	}
	layouts, _ := latency.Layouts(t.Scenario, pool)
	for _, layout := range layouts {
		if layout.GPUs() != layout.TP {
			continue
		}
		if layout.TP > 1 { // or else it fits, and something else is wrong
			t.Warnf("tp-raised", "%s does not fit one %s, so each instance has %d; set --tp to choose.", cmp.Or(pool.Model, "The model"), pool.GPU, layout.TP)
		}
		return layout.TP
	}
	return 1
}

// sound reports whether the scenario so far can be given to the latency model.
func (t *translation) sound() bool {
	_, err := t.Scenario.Validate()
	return err == nil && t.Err() == nil
}

// splitPool divides the instances between prefill and decode.
func (t *translation) splitPool() {
	cluster := &t.Scenario.Cluster
	sizes := map[string]int{}
	for _, role := range []string{"prefill", "decode", "prefill-decode"} {
		sizes[role] = count(t.flag("--"+role+"-instances"), 0)
	}
	assigned, instances := sizes["prefill"]+sizes["decode"]+sizes["prefill-decode"], cluster.Pools[mainPool].Replicas
	if assigned == 0 {
		return
	}
	if assigned > instances {
		t.flag("--num-instances").Failf("the pools have %d instances in all, which is more than %d", assigned, instances)
	} else if assigned < instances {
		t.Warnf("instances-unused", "%d of the instances are in no pool, and are left out.", instances-assigned)
	}
	decider := t.flag("--pd-decider").Choice("never", "never", "always", "prefix-threshold")
	splits := decider != "never" && sizes["prefill"] > 0
	if !splits && sizes["prefill"] > 0 {
		t.Warnf("prefill-unused", "The prefill instances get no traffic, because --pd-decider is never; they are left out.")
		sizes["prefill"] = 0
	}
	for _, name := range []string{"prefill", "decode", "prefill-decode"} {
		if sizes[name] == 0 {
			continue
		}
		pool := t.Scenario.Clone().Cluster.Pools[mainPool]
		pool.Replicas, cluster.Pools[name] = sizes[name], pool
		if splits && name != "prefill-decode" {
			pool.Role = name
		}
		if name != "prefill-decode" {
			t.setHardware(name, "--"+name+"-")
		}
	}
	delete(cluster.Pools, mainPool)
	if splits {
		t.setTransfer(decider)
	}
	t.routePools(splits)
}

func (t *translation) setTransfer(decider string) {
	cluster := &t.Scenario.Cluster
	if decider == "prefix-threshold" {
		cluster.Router.Prefill.Above = count(t.flag("--pd-prefix-threshold"), 16)
	}
	cluster.Transfer.Bandwidth = scenario.Bandwidth(positive(t.flag("--pd-transfer-bandwidth"), 25) * 1e9)
	cluster.Transfer.Latency = compat.Seconds(amount(t.flag("--pd-transfer-base-latency"), 0.05) / 1e3)
	cluster.Transfer.Link = "transfer"
	if compat.Read(t.flag("--pd-transfer-contention"), false) {
		cluster.Transfer.Link = "cluster"
	}
}

func (t *translation) routePools(splits bool) {
	router := &t.Scenario.Cluster.Router
	if own := t.flag("--prefill-routing-scorers"); splits && own.Given() {
		router.Prefill.Policy, router.Prefill.Score = "weighted", t.scoreOf(own)
	}
	if own := t.flag("--decode-routing-scorers"); own.Given() {
		if splits && router.Prefill.Policy == "" {
			router.Prefill.Policy, router.Prefill.Score = router.Policy, router.Score
		}
		router.Policy, router.Score = "weighted", t.scoreOf(own)
	}
}
