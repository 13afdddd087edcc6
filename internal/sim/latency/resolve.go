package latency

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Without a model, the cache is larger than any workload needs, and a token's KV is the size of Llama-3.1-8B's.
const (
	ampleTokens       = 1 << 30
	nominalTokenBytes = 128 << 10
)

// ResolvePools resolves each pool of a valid scenario. An error is that of the first pool by name.
func ResolvePools(s *scenario.Scenario) (map[string]*Replica, error) {
	replicas := map[string]*Replica{}
	for _, name := range slices.Sorted(maps.Keys(s.Cluster.Pools)) {
		replica, err := Resolve(s, s.Cluster.Pools[name])
		if err != nil {
			return nil, err
		}
		replicas[name] = replica
	}
	return replicas, nil
}

// Resolve settles every default of a pool of a valid scenario.
func Resolve(s *scenario.Scenario, pool *scenario.Pool) (*Replica, error) {
	r, err := resolve(s, pool)
	if err != nil {
		return nil, err
	}
	filled, taken := r.calibratedEngine(pool)
	if filled == nil {
		r.noteEstimatedCache(&pool.Engine)
		return r, nil
	}
	r, err = resolve(s, filled)
	if err != nil {
		return nil, badinput.At(pool.Profile, 0, "server.engine", "%v", err)
	}
	r.Version = filled.Engine.Version
	r.Notices.Notef("profile-engine", "The profile gives the engine %s.", strings.Join(taken, ", "))
	r.noteEstimatedCache(&filled.Engine)
	return r, nil
}

func resolve(s *scenario.Scenario, pool *scenario.Pool) (*Replica, error) {
	m, err := newMachine(pool)
	if err != nil {
		return nil, err
	}
	r := &Replica{
		Async: m.Async, Serving: servingOf(m, &pool.Engine),
		MaxSeqs: m.MaxSeqs * m.DP, MaxBatchedTokens: m.TokenBudget * m.DP * m.PP,
		GPU: m.GPU.Name, GPUs: m.GPUs(), USDPerHour: float64(m.GPUs()) * m.GPU.USDPerHour,
	}
	switch {
	case s.Model != "" || pool.Model != "":
		if err := m.setModel(s, pool); err != nil {
			return nil, err
		}
		if err := m.checkLayout(pool); err != nil {
			return nil, err
		}
		r.Machine = m
		r.sizeCache(&pool.Engine)
		r.describeModel(s, &pool.Engine)
		r.describeHybrid(s, &pool.Engine)
		r.describeSpec(pool)
		r.describeTuning(pool)
	case pool.StepTime > 0:
		r.sizeAmpleCache(m, &pool.Engine)
		if !namesGPU(s, pool) {
			r.GPU, r.USDPerHour = "", float64(r.GPUs)*pool.GPUSpec.USDPerHour
		}
		if pool.WeightDtype != "auto" || pool.KVDtype != "auto" || pool.ExpertParallel || pool.Engine.MemoryShare > 0 {
			r.Notices.Warnf("no-model", "Without a model, weight_dtype, kv_dtype, expert_parallel and gpu_memory_utilization have no effect.")
		}
	default:
		return nil, badinput.Field(&s.Model, "a simulation needs a model, such as --model llama-3.1-8b, or a fixed --step-time")
	}
	r.LoRA = newLoRA(s, pool, m)
	r.describeAdapters(pool)
	r.fitEngineLimits(m, &pool.Engine)
	if err := r.setTiming(pool); err != nil {
		return nil, err
	}
	r.settleAcceptance(s, pool)
	r.doubtUnknownType()
	return r, nil
}

// namesGPU reports whether a pool's GPU was chosen, and is not just the default.
func namesGPU(s *scenario.Scenario, pool *scenario.Pool) bool {
	return pool.GPU != scenario.Default[scenario.Pool]().GPU || isStated(s, pool, "gpu")
}

// isStated reports whether a file or a flag set a key of a pool, even if to its default.
func isStated(s *scenario.Scenario, pool *scenario.Pool, key string) bool {
	for name, other := range s.Cluster.Pools {
		if other == pool {
			path := schema.Join("cluster.pools", name) + "." + key
			return slices.ContainsFunc(s.Settings(), func(v scenario.Setting) bool { return v.Path == path && v.Origin != "default" })
		}
	}
	return false
}

func (r *Replica) sizeAmpleCache(m *Machine, e *scenario.Engine) {
	r.BlockSize = m.blockSize(e)
	r.KVBlocks = cmp.Or(e.KVBlocks, ampleTokens/r.BlockSize)
	r.KVBytesPerToken = nominalTokenBytes
	r.limitLength(e, ampleTokens, r.KVBlocks*r.BlockSize)
}

func (r *Replica) sizeCache(e *scenario.Engine) {
	m := r.Machine
	r.BlockSize = m.hybridBlockSize(m.blockSize(e))
	r.Window = m.Model.Attention.Window
	whole := m.loaded().Cache(1)
	r.KVBytesPerToken, r.StateBytes = int64(whole.PerToken), int64(whole.State)

	capacity, state := m.cacheTokens()
	if m.Engine == scenario.SGLang && whole.Recurrent > 0 {
		capacity, state = capacity-r.sglangStatePool(e, capacity), 0
	}
	fitting := max(1, capacity/r.BlockSize-1) // vLLM sets one block aside
	blocks := cmp.Or(e.KVBlocks, fitting)
	r.KVBlocks, r.StateBlocks = blocks*m.DP, min(ceilDiv(state, r.BlockSize), blocks-1)
	if blocks > fitting+fitting/10 {
		r.Notices.Warnf("kv-blocks-too-many", "engine.kv_blocks is %d, but only about %d fit beside the weights of %v.", blocks, fitting, m)
	}
	if e.MaxModelLen > m.Model.MaxLen {
		r.Notices.Warnf("max-model-len-past-model", "engine.max_model_len is %d, but %s is made for %d tokens.", e.MaxModelLen, m.modelName(), m.Model.MaxLen)
	}
	r.limitLength(e, m.Model.MaxLen, (blocks-r.StateBlocks)*r.BlockSize)
	if e.MaxModelLen == 0 && e.KVBlocks == 0 && r.MaxModelLen < m.Model.MaxLen {
		effect := "rejects longer requests"
		if m.Engine == scenario.VLLM {
			effect = "needs --max-model-len to start"
		}
		r.Notices.Notef("kv-cache-limits-length", "The KV cache of %v holds %d tokens, fewer than the model's %d, so %s %s.", m, r.MaxModelLen, m.Model.MaxLen, e.Title(), effect)
	}
	if window := whole.LongWindow; window > 0 && r.MaxModelLen > window {
		r.Notices.Notef("window-charged-whole", "A request longer than the %d-token window of %s is charged KV for all its tokens, though %s can free some.", window, m.modelName(), e.Title())
	}
}

func (r *Replica) limitLength(e *scenario.Engine, modelLimit, cacheTokens int) {
	r.MaxModelLen = min(cmp.Or(e.MaxModelLen, modelLimit), cacheTokens)
	if e.MaxModelLen > cacheTokens {
		effect := "would not start, and longer requests are rejected here"
		if e.Kind == scenario.SGLang || e.Kind == scenario.TRTLLM {
			effect = "rejects longer requests"
		}
		r.Notices.Warnf("max-model-len-past-cache", "engine.max_model_len is %d, but the KV cache holds %d tokens: %s %s.", e.MaxModelLen, cacheTokens, e.Title(), effect)
	}
}

// describeSpec keeps a catalogue name from passing for the catalogue's GPU.
func (r *Replica) describeSpec(pool *scenario.Pool) {
	if _, listed := gpu.Find(pool.GPU); listed && (r.Machine.Described || pool.GPUSpec.Memory > 0) {
		g := &r.Machine.GPU
		r.Notices.Notef("gpu-spec-replaces", "gpu_spec replaces figures of the catalogue's %s: here it has %.4g TFLOPS, %.4g GB/s and %.4g GiB.", g.Name, g.BF16TFLOPS, g.BandwidthGBs, g.MemoryGiB)
	}
}

func (r *Replica) setTiming(pool *scenario.Pool) error {
	t := &pool.Timing
	r.DraftCost = pool.Engine.Speculative.DraftCost
	if pool.StepTime == 0 {
		r.powerTerms = new(profile.BuiltIn().TermsFor(r.Machine.Traits()))
	}
	switch {
	case pool.StepTime > 0:
		r.Step, r.DraftCost = fixedStep(pool.StepTime), 0
		r.Trust = assumed("Every step is set to last %v.", pool.StepTime)
	case t.Model == scenario.TimingRoofline:
		r.Step = newRoofline(r.Machine, t)
		r.Trust = assumed("Steps are timed by a roofline at %.3g%% of peak arithmetic and %.3g%% of peak bandwidth, with no other delay.",
			100*t.ComputeEfficiency, 100*t.MemoryEfficiency)
	case t.Model == scenario.TimingAB:
		r.Step = newAB(r.Machine, t)
		r.Trust = assumed("Steps are timed by the a/b form at the GPU's peak rates, with no other delay.")
	case pool.Profile == "":
		r.UseProfile(profile.BuiltIn())
	default:
		p, err := profile.Read(pool.Profile)
		if err != nil {
			return err
		}
		r.UseProfile(p)
	}
	return nil
}

// UseProfile times a replica that has a Machine by a profile's terms.
func (r *Replica) UseProfile(p *profile.Profile) {
	terms := p.TermsFor(r.Machine.Traits())
	fitted := r.Machine.Work().Timed(&terms)
	r.Step = newDecodeTable(&fitted, r.MaxSeqs)
	r.FrontEnd, r.FrontEndPerToken = clock.Seconds(fitted.FrontEndS), clock.Seconds(fitted.FrontEndPerTokenS)
	r.ColdStart, r.BurstStall = clock.Seconds(fitted.ColdStartS), clock.Seconds(fitted.BurstStallS)
	if r.Machine.DraftHead {
		r.DraftCost = 0 // the head's passes are part of the step
	}
	r.StreamPerChunk = clock.Seconds(terms[profile.StreamChunkUs] * micro)
	r.powerTerms = &terms
	r.trustIn(&p.Evidence)
	r.useServer(p)
}

type fixedStep clock.Time

func (f fixedStep) Cost(*Batch) clock.Time { return clock.Time(f) }

func assumed(format string, args ...any) result.Trust {
	return result.Trust{Level: result.Assumed, Basis: fmt.Sprintf(format, args...)}
}

// blame attaches a scenario field to a bad-input error that names no place of its own.
func blame(field any, err error) error {
	if bad, ok := errors.AsType[*badinput.Error](err); ok && bad.Source == "" {
		return badinput.Field(field, "%s", bad.Message)
	}
	return err
}
