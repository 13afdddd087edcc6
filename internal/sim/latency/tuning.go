package latency

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// Tuning holds the settings of a machine that only the fitted step times depend on.
type Tuning struct {
	// Relative is the catalogue's GPU whose terms apply. Role is the pool's.
	Relative, Role string
	// Version is the engine's release as the scenario states it.
	Version string
	// SpareExperts are further copies of each layer's busiest experts.
	SpareExperts int
	// MicroBatches overlaps the traffic of one half of a step with the arithmetic of the other.
	MicroBatches bool
	// ThroughputKernels and AllGather are the choices of expert_kernels and expert_traffic.
	ThroughputKernels, AllGather bool
	// GraphTokens is the largest step that has a CUDA graph, or nil for the engine's default.
	GraphTokens *int
	// DraftHead says that drafts come from one more layer of the model's kind, whose passes are part of a step's time.
	DraftHead bool
}

func tuningOf(pool *scenario.Pool) Tuning {
	relative, listed := gpu.Find(pool.GPU)
	if !listed {
		relative, _ = gpu.Find(cmp.Or(pool.GPUSpec.Like, "h100"))
	}
	return Tuning{
		Relative: relative.Name, Role: pool.Role, Version: pool.Engine.Version,
		SpareExperts: pool.RedundantExperts, MicroBatches: pool.DualBatchOverlap, GraphTokens: pool.CUDAGraphTokens,
		ThroughputKernels: pool.ExpertKernels == "throughput" || pool.ExpertKernels != "low_latency" && pool.DP > 1,
		AllGather:         pool.ExpertTraffic == "all_gather",
		DraftHead:         pool.Engine.Speculative.Method == "mtp" || pool.Engine.Speculative.Method == "eagle",
	}
}

// eras divides each engine's releases by how fast their kernels are: early ones are before
// the first version, middle ones begin at it, and recent ones begin at the second.
var eras = map[string][2][]int{
	"vllm":   {{0, 14}, {0, 19}},
	"sglang": {{0, 5, 7}, {0, 5, 10}},
	"trtllm": {{1, 2}, {1, 3}},
}

var versionPattern = regexp.MustCompile(`^[vV]?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?`)

// releaseTraits places the engine's release among the eras. The latest release is recent.
func (m *Machine) releaseTraits() profile.Traits {
	match := versionPattern.FindStringSubmatch(m.Version)
	if match == nil {
		return profile.Traits{"recent"}
	}
	var version []int
	for _, digits := range match[1:] {
		n, _ := strconv.Atoi(digits) // an absent patch number is 0
		version = append(version, n)
	}
	switch bounds := eras[m.Kernels]; {
	case m.Kernels == "vllm" && version[0] == 0 && version[1] == 11:
		return profile.Traits{"early", "vllm11"}
	case slices.Compare(version, bounds[0]) < 0:
		return profile.Traits{"early"}
	case slices.Compare(version, bounds[1]) >= 0:
		return profile.Traits{"recent"}
	}
	return profile.Traits{"middle"}
}

// Traits lists what the machine's terms may depend on, from profile.KnownTraits.
func (m *Machine) Traits() profile.Traits {
	traits := append(m.device(nil).Traits(m.Model.Weights()), m.Relative, m.Kernels)
	traits = append(traits, m.releaseTraits()...)
	choosesKernels := m.Model.Experts.Layers > 0 && m.GPU.Generation == gpu.Blackwell
	for _, trait := range []struct {
		name string
		has  bool
	}{
		{"kv8", m.Model.Precision.KV == model.FP8},
		{"blocks", m.Model.Weights() == model.FP8 && m.Model.Precision.ScaleBlock > 0},
		{"ultra", m.GPU.Capability == blackwellUltra},
		{"rack", m.GPU.PerNode > maxHostGPUs},
		{"throughput", choosesKernels && m.ThroughputKernels},
		{"low_latency", choosesKernels && !m.ThroughputKernels},
		{"gather", m.DP > 1 && m.gathers()},
		{"all_to_all", m.DP > 1 && !m.gathers()},
		{"nodes", m.Nodes() > 1},
		{"dp", m.DP > 1},
		{"ep", m.ExpertParallel},
		{"wide", m.DP > 1 && m.GPUs() > maxHostGPUs},
		{"pools", m.Role == poolrole.Prefill || m.Role == poolrole.Decode},
		{"prefill", m.Role == poolrole.Prefill},
		{"decode", m.Role == poolrole.Decode},
	} {
		if trait.has {
			traits = append(traits, trait.name)
		}
	}
	return traits
}

// describeTuning warns of the settings that mean nothing for the machine's model or GPU.
func (r *Replica) describeTuning(pool *scenario.Pool) {
	m := r.Machine
	if pool.ExpertKernels != "auto" && (m.Model.Experts.Layers == 0 || m.GPU.Generation != gpu.Blackwell) {
		r.Notices.Warnf("expert-kernels-unused", "expert_kernels has no effect: it is for a mixture of experts on a Blackwell GPU.")
	}
	if m.DP > 1 && m.ExpertParallel && !m.AllGather && m.gathers() {
		r.Notices.Notef("gathers-between-nodes", "TensorRT-LLM's all-to-all traffic needs NVLink, so over %d nodes every token is taken to go to every GPU.", m.Nodes())
	}
}

// blackwellUltra is the compute capability of the B300 and the GB300.
const blackwellUltra = 10.3

// maxHostGPUs is the most GPUs that one host has.
const maxHostGPUs = 8
