package validate

import (
	"cmp"
	"math"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// A Setup is the servers of a run. A setting that is 0 or nil was left at its default.
type Setup struct {
	Engine, Version                  string
	Model, WeightDtype, KVDtype, GPU string
	// Pools has one pool, or a prefill pool and a decode pool.
	Pools                         []Pool
	MaxModelLen, KVCache          int
	PrefixCaching, Async, Balance *bool
	// Drafts are speculative tokens a step, made by DraftMethod. Acceptance is the share of them that was accepted.
	Drafts                       int
	DraftMethod                  string
	Acceptance                   float64
	StreamInterval, RecvInterval int
}

// A Pool is the replicas of one role. Its limits are those of one data-parallel rank.
type Pool struct {
	Role                      string
	Replicas, TP, PP, DP, EP  int
	MaxSeqs, MaxBatchedTokens int
	// MemoryShare is vLLM's gpu_memory_utilization, or the nearest flag of another engine.
	MemoryShare float64
	// Backend names its expert kernels and their traffic, in lower case, as the engine does.
	Backend string
}

// Pooled reports whether prefill and decode have replicas of their own.
func (u *Setup) Pooled() bool { return len(u.Pools) > 1 }

// GPUs counts those of every pool.
func (u *Setup) GPUs() (n int) {
	for _, p := range u.Pools {
		n += p.Replicas * p.TP * p.PP * p.DP
	}
	return n
}

func (r reader) setup() Setup {
	kvDtype, _, _ := strings.Cut(strings.ToLower(r.text("kv_dtype")), "_") // fp8_e4m3 is fp8
	u := Setup{
		Engine: r.word("engine", scenario.VLLM, scenario.SGLang, scenario.TRTLLM, atom), Version: r.text("engine_version"),
		Model: r.model(), GPU: r.text("gpu"),
		WeightDtype: strings.ToLower(r.text("weight_dtype")), KVDtype: kvDtype,
		Pools:       []Pool{r.pool("")},
		MaxModelLen: r.count("max_model_len"), KVCache: r.count("kv_cache_tokens"),
		PrefixCaching: r.setting("prefix_caching"), Async: r.setting("async_scheduling"), Balance: r.setting("enable_balance"),
		StreamInterval: r.count("stream_interval"), RecvInterval: r.count("scheduler_recv_interval"),
	}
	if r.count("prefill_replicas")+r.count("decode_replicas") > 0 {
		u.Pools = []Pool{r.pool("prefill"), r.pool("decode")}
	}
	if method := r.word("spec_method", "none", "mtp", "eagle", "eagle3", "ngram", "draft"); method != "none" {
		u.DraftMethod, u.Drafts = strings.TrimSuffix(method, "3"), max(1, r.count("spec_tokens"))
		u.Acceptance = r.share("spec_acceptance")
	}
	return u
}

// pool reads the columns that begin with a role, or with no role the plain ones.
func (r reader) pool(role string) Pool {
	prefix := ""
	if role != "" {
		prefix = role + "_"
	}
	size := func(name string) int { return max(1, r.count(prefix+name)) }
	return Pool{
		Role: role, Replicas: size("replicas"), TP: size("tp"), PP: size("pp"), DP: size("dp"), EP: size("ep"),
		MaxSeqs: r.count(prefix + "max_num_seqs"), MaxBatchedTokens: r.count(prefix + "max_num_batched_tokens"),
		MemoryShare: cmp.Or(r.share(prefix+"memory_fraction"), r.share("gpu_memory_utilization")),
		Backend:     strings.ToLower(r.text(prefix + "moe_backend")),
	}
}

// atom is AMD's own engine. It is replayed as vLLM, whose scheduler and kernels it resembles.
const atom = "atom"

// unstatedVersions are assumed where a row's version is blank. vLLM's is the one that the simulated
// scheduler was first checked against, and the others are those of the measured fleets' date.
var unstatedVersions = map[string]string{scenario.VLLM: "0.10.2", scenario.SGLang: "0.5.9", scenario.TRTLLM: "1.2.0"}

// atomVersion is the vLLM release that stands for any release of atom.
const atomVersion = "0.15.0"

// applySetup describes the point's servers in a scenario.
func (p *Point) applySetup(s *scenario.Scenario) {
	u := &p.Setup
	s.Model, s.Cluster.Pools = u.Model, map[string]*scenario.Pool{}
	for _, from := range u.Pools {
		pool := scenario.Default[scenario.Pool]()
		s.Cluster.Pools[cmp.Or(from.Role, "default")] = pool
		pool.Role, pool.Replicas = cmp.Or(from.Role, pool.Role), from.Replicas
		pool.GPU = u.GPU
		pool.WeightDtype, pool.KVDtype = cmp.Or(u.WeightDtype, "auto"), cmp.Or(u.KVDtype, "auto")
		latency.Layout{TP: from.TP, PP: from.PP, DP: from.DP, ExpertParallel: from.EP > 1}.ApplyTo(pool)
		p.applyEngine(&pool.Engine, from)
		p.applyBackend(pool, from)
		switch {
		case from.Role == poolrole.Prefill && p.Flagged("prefill_eager"):
			pool.CUDAGraphTokens = new(0)
		case from.Role == poolrole.Decode: // a decode pool is given graphs for its largest batch
			pool.CUDAGraphTokens = new(1_000_000)
		}
	}
	if u.Pooled() {
		s.Cluster.Router.Policy = "round-robin"
	}
}

func (p *Point) applyBackend(pool *scenario.Pool, from Pool) {
	backend := from.Backend
	switch {
	case strings.Contains(backend, "trtllm"):
		pool.ExpertKernels = "low_latency"
	case backend != "":
		pool.ExpertKernels = "throughput"
	}
	// SGLang gathers all tokens unless it is given a library for all-to-all traffic. InferenceX gave MoRI to those of its pools that have no recipe.
	allToAll := strings.Contains(backend, "deepep") || strings.Contains(backend, "mori") || p.Flagged("no_recipe") && from.EP > 1
	if pool.Engine.Kind == scenario.SGLang && !allToAll {
		pool.ExpertTraffic = "all_gather"
	}
}

func (p *Point) applyEngine(e *scenario.Engine, pool Pool) {
	u := &p.Setup
	e.Kind, e.Version = u.Engine, cmp.Or(u.Version, unstatedVersions[u.Engine])
	if u.Engine == atom {
		e.Kind, e.Version = scenario.VLLM, atomVersion
	}
	e.MaxSeqs, e.MaxBatchedTokens = pool.MaxSeqs, pool.MaxBatchedTokens
	if p.Flagged("no_recipe") && p.Load.Kind == "concurrency" { // its limits are not known, and were surely set for its load
		e.MaxSeqs = cmp.Or(e.MaxSeqs, min(int(p.Load.Level), 4096))
		e.MaxBatchedTokens = cmp.Or(e.MaxBatchedTokens, 16384)
	}
	e.MaxModelLen, e.Async = u.MaxModelLen, u.Async
	if u.Pooled() { // a router with front ends of its own stands before the pools
		e.APIServers = 64
	}
	if pool.Role != poolrole.Prefill {
		e.StreamInterval = max(1, u.StreamInterval)
	}
	if u.KVCache > 0 {
		e.BlockSize, e.KVBlocks = blockTokens, max(1, u.KVCache/blockTokens-1)
	}
	if u.PrefixCaching != nil {
		e.PrefixCaching = *u.PrefixCaching
	}
	if u.Drafts > 0 && pool.Role != poolrole.Prefill {
		e.Speculative.Method, e.Speculative.Tokens = u.DraftMethod, u.Drafts
		// A value that equals the default would be taken as unstated, and replaced by the family's.
		e.Speculative.Acceptance = math.Nextafter(cmp.Or(u.Acceptance, p.usualAcceptance()), 0)
	}
	if pool.MemoryShare > 0 {
		*memoryShare(e) = pool.MemoryShare
	}
	switch e.Kind {
	case scenario.SGLang:
		e.SGLang.RecvInterval = cmp.Or(u.RecvInterval, p.usualRecvInterval())
	case scenario.TRTLLM:
		if pool.Role == poolrole.Prefill { // its prefill servers are run with disable_overlap_scheduler
			e.Async = cmp.Or(e.Async, new(false))
		}
		// The run took place, so prompts beyond the token budget were chunked.
		e.TRTLLM.ChunkedPrefill = pool.Role != poolrole.Decode && max(p.Load.Input.Max, p.Load.Input.Mean) > float64(cmp.Or(pool.MaxBatchedTokens, 8192))
		if pool.DP > 1 && *cmp.Or(u.Balance, new(!u.Pooled())) {
			// These are the settings of InferenceX's launch scripts.
			e.TRTLLM.Balance = true
			e.TRTLLM.TimeoutSteps, e.TRTLLM.BatchingWaitSteps = 60, 0
		}
	}
}

// memoryShare returns the engine's own setting for the memory that it may use.
func memoryShare(e *scenario.Engine) *float64 {
	switch e.Kind {
	case scenario.SGLang:
		return &e.SGLang.MemoryShare
	case scenario.TRTLLM:
		return &e.TRTLLM.MemoryShare
	}
	return &e.MemoryShare
}

// usualAcceptance is the median share of drafts accepted in InferenceX's runs of such lengths. Their prompts are
// random tokens, and the longer the text, the more it repeats itself.
func (p *Point) usualAcceptance() float64 {
	const long = 4096
	medians := [...]float64{0.80, 0.58, 0.48}
	switch {
	case p.Load.Output.Mean > long:
		medians = [...]float64{0.93, 0.60, 0.62}
	case p.Load.Input.Mean > long:
		medians = [...]float64{0.84, 0.64, 0.54}
	}
	if drafts := p.Setup.Drafts; drafts > len(medians) { // later drafts are seldom accepted
		return medians[len(medians)-1] * math.Sqrt(float64(len(medians))/float64(drafts))
	}
	return medians[p.Setup.Drafts-1]
}

// usualRecvInterval is how often InferenceX's scripts have SGLang poll for requests. Those for one Blackwell replica
// set it, as they set stream_interval, but the published tables have no column for it. Those that launch its sparse attention do not.
func (p *Point) usualRecvInterval() int {
	g, _ := gpu.Find(p.Setup.GPU)
	switch {
	case g.Generation != gpu.Blackwell || p.Setup.Pooled() || p.Setup.StreamInterval <= 1 || p.Load.Kind != "concurrency":
		return 1
	case p.hasSparseAttention():
		return 1
	case p.Load.Level < 16:
		return 10
	}
	return 30
}

func (p *Point) hasSparseAttention() bool {
	shape, err := model.Source{Name: p.Setup.Model}.Load()
	return err == nil && shape.Attention.SparseLayers > 0
}
