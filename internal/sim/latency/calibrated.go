package latency

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Arrangement describes the layout and KV format, which a calibration depends on and a Setup leaves out.
func (m *Machine) Arrangement() string {
	text := fmt.Sprintf("%v, %s KV", m.Layout, m.Model.Precision.KV)
	if m.Described {
		text += fmt.Sprintf(", %g GB/s", m.GPU.BandwidthGBs)
	}
	return text
}

// calibratedEngine fills the settings that a pool leaves open with those of the server
// that its profile was fitted to. It returns nil if that changes nothing.
func (r *Replica) calibratedEngine(pool *scenario.Pool) (filled *scenario.Pool, taken []string) {
	if r.server == nil {
		return nil, nil
	}
	filled = new(*pool)
	e, known := &filled.Engine, r.server.Engine
	take := func(key string, into *int, value int) {
		if *into == 0 && value > 0 {
			*into, taken = value, append(taken, fmt.Sprintf("%s %d", key, value))
		}
	}
	take("max_num_seqs", &e.MaxSeqs, known.MaxSeqs)
	take("max_num_batched_tokens", &e.MaxBatchedTokens, known.MaxBatchedTokens)
	if slices.Contains(r.server.Layouts, r.Machine.Arrangement()) && !StatesCache(e) {
		take("block_size", &e.BlockSize, known.BlockSize)
		take("kv_blocks", &e.KVBlocks, known.KVBlocks)
	}
	if usual := scenario.Default[scenario.Engine]().Version; e.Version == usual {
		e.Version = cmp.Or(known.Version, usual)
		if e.Version != usual {
			taken = append(taken, "version "+e.Version)
		}
		if e.Async == nil && known.Async != nil {
			e.Async, taken = known.Async, append(taken, fmt.Sprint("async_scheduling ", *known.Async))
		}
	}
	if taken == nil {
		return nil, nil
	}
	return filled, taken
}

// noteEstimatedCache says so if the engine has neither the profile's size of the KV cache nor one of its own.
func (r *Replica) noteEstimatedCache(e *scenario.Engine) {
	if r.profileHasCache && e.KVBlocks == 0 {
		r.Notices.Notef("profile-cache-estimated", "The profile's step times carry over to another model, GPU, format, layout or share of memory, "+
			"but its kv_blocks does not: there the KV cache's size is estimated.")
	}
}

// StatesCache reports whether any setting decides the size of the engine's KV cache.
func StatesCache(e *scenario.Engine) bool {
	statesShare := e.MemoryShare > 0
	switch e.Kind {
	case scenario.SGLang:
		statesShare = e.SGLang.MemoryShare > 0
	case scenario.TRTLLM:
		statesShare = e.TRTLLM.MemoryShare != scenario.Default[scenario.TRTLLMEngine]().MemoryShare
	}
	return statesShare || e.KVBlocks > 0 || e.BlockSize > 0
}

// EngineTitle returns the name of a kind of engine as its makers write it.
func EngineTitle(kind string) string {
	return (&scenario.Engine{Kind: kind}).Title()
}

// checkProfileEngine warns if the terms were fitted with another scheduler than this replica's, or than the server's own.
func (r *Replica) checkProfileEngine(server *profile.Server) {
	switch {
	case server == nil:
	case server.Reported != "":
		r.Notices.Warnf("profile-misfitted", "The profile is of a server that ran %s, but was fitted with another engine's scheduler, so latencies under load may be far off. Calibrate again with --engine %s.",
			EngineTitle(server.Reported), server.Reported)
	case server.Engine.Kind != "" && server.Engine.Kind != r.Machine.Engine:
		r.Notices.Warnf("profile-other-engine", "The profile was calibrated on %s, but this pool runs %s. To simulate the server that was measured, add --engine %s.",
			EngineTitle(server.Engine.Kind), EngineTitle(r.Machine.Engine), server.Engine.Kind)
	}
}

// useServer keeps what a profile knows of its server, if that ran this model on this GPU.
func (r *Replica) useServer(p *profile.Profile) {
	r.checkProfileEngine(p.Server)
	r.server, r.profileHasCache = nil, p.Server != nil && p.Server.Engine.KVBlocks > 0
	if r.Trust.Level != result.Calibrated || p.Server == nil {
		return
	}
	r.server = p.Server
	if !slices.Contains(p.Server.Layouts, r.Machine.Arrangement()) {
		r.demote(&r.Trust, fmt.Sprintf("That server had %s, and this one has %s.", strings.Join(p.Server.Layouts, " or "), r.Machine.Arrangement()))
		r.errors = r.nearErrors
	} else if r.Machine.LoRA.hasBuiltInCosts() {
		r.demote(&r.Trust, "That server ran no LoRA adapters.")
		r.errors = r.nearErrors
	}
}

// demote lowers the trust in a run that its calibration does not cover.
func (r *Replica) demote(t *result.Trust, because string) {
	t.Level, t.Basis = result.Near, t.Basis+" "+because
	stateErrors(t, r.nearErrors)
}

// Lengths are the extremes of a run's requests. A context is a prompt with its reply.
type Lengths struct{ LongestPrompt, LongestContext int }

// coverageMargin is how far past the edge of what was measured a calibration is taken to hold.
const coverageMargin = 1.25

// ReportCoverage warns where a run went outside the range that its calibration covers. It follows Report.
func ReportCoverage(replicas map[string]*Replica, lengths Lengths, s *result.Summary) {
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		r := replicas[name]
		if r.server == nil || s.Cluster == nil {
			continue
		}
		var outside []string
		past := func(value float64, covered int, format string) {
			if covered > 0 && value > coverageMargin*float64(covered) {
				outside = append(outside, fmt.Sprintf(format, value, covered))
			}
		}
		covers := r.server.Covers
		past(s.Cluster.Pools[name].MeanBatch, covers.LargestBatch, "a mean batch of %.0f, against at most %d")
		past(float64(lengths.LongestPrompt), covers.LongestPrompt, "prompts of up to %.0f tokens, against %d")
		past(float64(lengths.LongestContext), covers.LongestContext, "contexts of up to %.0f tokens, against %d")
		if n := int64(s.Requests.OK); n > 0 && 2*s.Tokens.Input/n < int64(covers.ShortestPrompt) {
			outside = append(outside, fmt.Sprintf("a mean prompt of %d tokens, against at least %d", s.Tokens.Input/n, covers.ShortestPrompt))
		}
		if outside == nil {
			continue
		}
		var notices notice.List
		notices.Warnf("outside-calibration", "This run is outside the range that its profile was calibrated on: it has %s.", strings.Join(outside, "; "))
		notice.Attach(s, notices...)
		if s.Trust.Level == result.Calibrated {
			r.demote(s.Trust, "This run goes beyond what was measured there.")
		}
	}
}
