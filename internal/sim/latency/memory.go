package latency

import (
	"math"

	"github.com/loadline/loadline/internal/sim/model"
)

// Memory is how the fullest GPU of a replica spends its bytes. Weights include the slots for adapters.
type Memory struct {
	Allowed, Weights, Activations, Runtime float64
}

// KV is what is left for the cache. It is negative if the model does not fit.
func (m Memory) KV() float64 { return m.Allowed - m.Weights - m.Activations - m.Runtime }

// These follow what vLLM logs at start-up.
const (
	runtimeBytes                 = 0.25 * gib // held outside PyTorch
	collectiveBytes              = 1.85 * gib // NCCL's buffers
	graphBytes, graphBytesALayer = 0.4 * gib, 0.016 * gib
	samplerBytesALogit           = 15
	// expertChunk is the most tokens for which expert kernels keep a workspace.
	expertChunk = 32768
)

// Memory works out the budget as vLLM's start-up does.
func (m *Machine) Memory() Memory {
	memory := Memory{
		Allowed: m.GPU.MemoryGiB * gib * m.MemoryShare,
		Weights: m.weightBytes() + m.SlotBytes(), Activations: m.activationBytes(), Runtime: runtimeBytes,
	}
	if m.TP*m.DP > 1 {
		memory.Runtime += collectiveBytes
	}
	if m.Release.CountsGraphs {
		memory.Runtime += graphBytes + graphBytesALayer*float64(m.Model.Depth())*m.stageShare()
	}
	return m.engineMemory(memory)
}

// A shard is the parameters that one GPU would hold if there were one pipeline stage.
type shard struct {
	attention, mlp, router, experts, head float64
	// A part may mix formats, so its bytes do not follow from its parameters.
	attentionBytes, mlpBytes, expertBytes, headBytes float64
}

func (m *Machine) shard() shard {
	parts := m.Model.Shard(m.TP, m.TP*m.DP)
	mixer, mlp := parts[model.PartMixer], parts[model.PartMLP]
	experts, head := parts[model.PartExperts], parts[model.PartHead]
	return shard{
		attention: mixer.Params, mlp: mlp.Params, router: parts[model.PartRouter].Params, experts: experts.Params, head: head.Params,
		attentionBytes: mixer.Bytes, mlpBytes: mlp.Bytes, expertBytes: experts.Bytes, headBytes: head.Bytes,
	}
}

// stageShare is the longest pipeline stage's share of the layers.
func (m *Machine) stageShare() float64 {
	depth := m.Model.Depth()
	return float64(ceilDiv(depth, m.PP)) / float64(depth)
}

// loaded is the model with the multi-token heads that the engine loads to speculate.
func (m *Machine) loaded() *model.Shape {
	if !m.MTP {
		return &m.Model
	}
	return new(m.Model.WithMTP(min(m.Model.MTPHeads, m.Drafts)))
}

func (m *Machine) weightBytes() float64 {
	const maxRotaryWidth = 128 // Larger heads rotate only a part.
	s := m.loaded()
	parts := s.Shard(m.TP, m.TP*m.DP)
	ends := parts[model.PartHead].Bytes
	layers := parts.Total().Bytes - ends - parts[model.PartEmbedding].Bytes
	if m.PP == 1 {
		ends += parts[model.PartEmbedding].Bytes
	}
	if m.ExpertParallel {
		layers += parts[model.PartExperts].Bytes * float64(m.SpareExperts) / float64(max(1, s.Experts.Count))
	}
	rotaryTable := float64(s.MaxLen) * float64(min(s.Attention.HeadDim, maxRotaryWidth))
	return layers*m.stageShare() + ends + (rotaryTable+s.VisionParams/float64(m.TP))*s.Precision.Base.Bytes()
}

// activationBytes is the peak of a profiling pass: a full batch through a layer, or through the sampler.
func (m *Machine) activationBytes() float64 {
	s := &m.Model
	tokens, hidden, size := float64(m.TokenBudget), float64(s.Hidden), s.Precision.Base.Bytes()
	width := float64(max(s.MLP.Width, s.Experts.SharedWidth)) / float64(m.TP)
	layer := tokens * (3*width + 4*hidden) * size
	sampler := float64(min(m.MaxSeqs, m.TokenBudget))*float64(s.Vocab)*samplerBytesALogit + tokens*hidden*size

	expertWidth := float64(s.Experts.Width) / float64(m.TP)
	routed := min(tokens, expertChunk) * float64(s.Experts.Active)
	workspace := routed * (max(2*expertWidth, hidden) + max(expertWidth, hidden)) * size
	return max(layer, sampler) + workspace
}

// cacheTokens is how many tokens one scheduler's cache holds, and how many of them a request's state takes.
func (m *Machine) cacheTokens() (capacity, state int) {
	cache := m.loaded().Cache(m.TP)
	stateBytes := cache.State + float64(m.Drafts)*cache.Recurrent // A rejected draft needs the state before it.
	return int(m.Memory().KV() / (cache.PerToken * m.stageShare())), int(math.Ceil(stateBytes / cache.PerToken))
}
