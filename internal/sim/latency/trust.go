package latency

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/result"
)

// features are profile.KnownFeatures, in that order, with the words for them in a sentence.
var features = []struct {
	name, phrase string
	has          func(*Machine) bool
}{
	{"pools", "separate prefill and decode pools", func(m *Machine) bool { return m.Role == poolrole.Prefill || m.Role == poolrole.Decode }},
	{"dp", "data-parallel attention", func(m *Machine) bool { return m.DP > 1 }},
	{"wide", "a replica of more than 8 GPUs", func(m *Machine) bool { return m.GPUs() > maxHostGPUs }},
	{"nodes", "a replica that spans the network", func(m *Machine) bool { return m.Nodes() > 1 }},
	{"stages", "pipeline stages", func(m *Machine) bool { return m.PP > 1 }},
	{"drafts", "speculative decoding", func(m *Machine) bool { return m.Drafts > 0 }},
	{"overlap", "dual-batch overlap", func(m *Machine) bool { return m.MicroBatches && m.DP > 1 }},
	{"spares", "a stated number of redundant experts", func(m *Machine) bool { return m.SpareExperts > 0 && m.ExpertParallel }},
	{"all_to_all", "all-to-all expert traffic", func(m *Machine) bool { return m.DP > 1 && !m.gathers() && m.Role != poolrole.Prefill }},
	{"prefill_all_to_all", "all-to-all expert traffic in a prefill pool", func(m *Machine) bool { return m.DP > 1 && !m.gathers() && m.Role == poolrole.Prefill }},
	{"all_gather", "ranks that gather every token for their experts", func(m *Machine) bool { return m.gathersForExperts() && m.Role != poolrole.Prefill }},
	{"prefill_all_gather", "prefill ranks that gather every token for their experts", func(m *Machine) bool { return m.gathersForExperts() && m.Role == poolrole.Prefill }},
}

func (m *Machine) gathersForExperts() bool {
	return m.DP > 1 && m.gathers() && m.Model.Experts.Layers > 0
}

// Setup describes the machine as a profile's evidence does.
func (m *Machine) Setup() profile.Setup {
	var names []string
	for _, f := range features {
		if f.has(m) {
			names = append(names, f.name)
		}
	}
	return profile.Setup{
		Model: m.modelName(), Shape: m.Model.Signature(), Kind: m.Model.Kind(), Weights: string(m.Model.Weights()),
		GPU: m.GPU.Name, Generation: string(m.GPU.Generation), Kernels: m.Kernels, Features: strings.Join(names, "+"),
	}
}

// unmeasured names a feature of this setup that none of the others had, or is empty.
func unmeasured(this profile.Setup, others []profile.Setup) string {
	for _, f := range features {
		if this.Has(f.name) && !slices.ContainsFunc(others, func(s profile.Setup) bool { return s.Has(f.name) }) {
			return f.phrase
		}
	}
	return ""
}

// trustIn sets how far the replica's step times can be relied on, by the nearest of a profile's evidence.
func (r *Replica) trustIn(e *profile.Evidence) {
	this := r.Machine.Setup()
	fleet := this.Features != "" || this.Kernels != "vllm"
	level, basis := nearestEvidence(e, r.Machine)
	if r.Machine.LoRA.hasBuiltInCosts() && level != result.Assumed && level != result.Calibrated {
		level, basis = result.Extrapolated, "The cost of LoRA adapters was measured only for two dense models, with vLLM at rank 8."
	}
	r.Trust = result.Trust{Level: level, Basis: basis}
	r.errors, r.nearErrors = e.ErrorsAt(level, fleet), e.ErrorsAt(result.Near, fleet)
	stateErrors(&r.Trust, r.errors)
}

func stateErrors(t *result.Trust, e profile.Errors) {
	t.TTFTErrorPct = e.TTFT
	t.TPOTErrorPct = e.TPOT
	t.E2EErrorPct = e.E2E
	t.StepRange = result.Range{Low: e.TPOTRange[0], High: e.TPOTRange[1]}
}

func nearestEvidence(e *profile.Evidence, m *Machine) (result.TrustLevel, string) {
	if len(e.Measured) == 0 {
		return result.Assumed, "The profile does not say what its terms were fitted to."
	}
	this := m.Setup()
	relatives := slices.DeleteFunc(slices.Clone(e.Measured), func(s profile.Setup) bool {
		return s.Kind != this.Kind || s.Generation != this.Generation || s.Kernels != this.Kernels
	})
	same := slices.DeleteFunc(slices.Clone(relatives), func(s profile.Setup) bool {
		return s.Shape != this.Shape || !strings.EqualFold(s.GPU, this.GPU) || s.Weights != this.Weights || m.Described && !e.Calibrated
	})
	switch feature := unmeasured(this, relatives); {
	case len(same) > 0 && e.Calibrated:
		return result.Calibrated, fmt.Sprintf("The profile was fitted to a server running %v.", m)
	case len(relatives) == 0:
		return result.Extrapolated, fmt.Sprintf("No %s model was measured with %s on a GPU like %s.", this.Kind, m.Kernels, m.GPU.Name)
	case feature != "" && !e.Calibrated:
		return result.Extrapolated, fmt.Sprintf("No measured run of a %s model with %s on a GPU like %s had %s.", this.Kind, m.Kernels, m.GPU.Name, feature)
	case len(same) > 0 && unmeasured(this, same) == "":
		return result.Measured, fmt.Sprintf("Step times were fitted to real runs of the shape of %v, among others.", m)
	case len(same) > 0:
		return result.Near, fmt.Sprintf("%v was measured, but not with %s. Other %s models, or GPUs like it, were.", m, unmeasured(this, same), this.Kind)
	}
	return result.Near, fmt.Sprintf("%v was not measured in this set-up, but other %s models, or GPUs like it, were.", m, this.Kind)
}

var trustLevels = []result.TrustLevel{result.Calibrated, result.Measured, result.Near, result.Extrapolated, result.Assumed}

// CompareLevels is negative if a rests on more evidence than b, and positive if on less.
func CompareLevels(a, b result.TrustLevel) int {
	return slices.Index(trustLevels, a) - slices.Index(trustLevels, b)
}

// isWeaker reports whether b has a lower level than a, or the same with a larger error.
func isWeaker(b, a *result.Trust) bool {
	if a.Level == b.Level {
		return b.TPOTErrorPct > a.TPOTErrorPct
	}
	return CompareLevels(b.Level, a.Level) > 0
}

// Weaker returns the weaker trust of two runs, either of which may be nil, or the first if they are alike.
// It leaves out the ranges of TTFT and TPOT, which hold for one run alone.
func Weaker(a, b *result.Trust) *result.Trust {
	if a == nil || b != nil && isWeaker(b, a) {
		a = b
	}
	return metric.SharedTrust(a)
}

// Report adds to a summary the trust in its weakest pool, and every pool's notices.
func Report(replicas map[string]*Replica, s *result.Summary) {
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		r := replicas[name]
		s.Trust = Weaker(s.Trust, &r.Trust)
		notice.Attach(s, r.Notices...)
	}
}
