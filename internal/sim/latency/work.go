package latency

import (
	"cmp"
	"math"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/sim/latency/kernel"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
)

const (
	micro = 1e-6
	// minSparseHeads is the fewest heads that sparse attention kernels compute. A GPU with fewer pads them.
	minSparseHeads = 64
)

// Work is what one GPU of a machine does in a step, before any terms put a time on it.
type Work struct {
	Machine   *Machine
	shard     shard
	attention attentionWork
	layers    layerCounts
}

// layerCounts counts a model's layers by the kernels that they launch. A layer may count as several kinds.
type layerCounts struct {
	depth, mixers, dense, experts, shared, latent, sparse, recurrent, quantizing, keyNorms float64
}

// Work measures out the machine's work, which a fit can then time under many sets of terms.
func (m *Machine) Work() *Work {
	s := &m.Model
	n := layerCounts{
		depth: float64(s.Depth()), mixers: float64(s.Attention.Layers + s.Recurrent.Layers), recurrent: float64(s.Recurrent.Layers),
		dense: float64(s.MLP.Layers), experts: float64(s.Experts.Layers),
		latent: float64(s.Attention.LatentLayers), sparse: float64(s.Attention.SparseLayers),
	}
	if s.Experts.SharedWidth > 0 {
		n.shared = n.experts
	}
	if s.KeyNorm() != model.NoKeyNorm {
		n.keyNorms = float64(s.Attention.Layers)
	}
	quantizes := func(f model.Format) bool { return f.Quantized() && !m.widens(f) }
	if quantizes(s.Precision.Attention) {
		n.quantizing += n.mixers
	}
	if quantizes(s.Precision.MLP) {
		n.quantizing += n.dense + n.shared
	}
	return &Work{m, m.shard(), m.attentionWork(), n}
}

func (m *Machine) device(t *profile.Terms) *kernel.Device {
	return &kernel.Device{GPU: &m.GPU, NetworkGBs: m.NetworkGBs, WeightOnly: m.Model.Precision.WeightOnly, Terms: t}
}

func (m *Machine) hiddenBytes() float64 {
	return float64(m.Model.Hidden) * m.Model.Precision.Base.Bytes()
}

// routedWidth counts the values of a token on its way to an expert.
func (m *Machine) routedWidth() float64 {
	return float64(cmp.Or(m.Model.Experts.Latent, m.Model.Hidden))
}

// Timed folds the work and some terms into the constants of a step.
func (w *Work) Timed(t *profile.Terms) Fitted {
	m, d := w.Machine, w.Machine.device(t)
	f := Fitted{
		FrontEndS: t[profile.FrontEndUs] * micro, FrontEndPerTokenS: t[profile.FrontEndTokenUs] * micro,
		ColdStartS: t[profile.ColdStartMs] / 1000, BurstStallS: t[profile.BurstStallMs] / 1000,
		lanes: m.DP * m.PP, stages: m.PP, tokenBudget: m.TokenBudget,
		overlap: d.Overlap(), traffic: m.traffic(d), microBatches: m.MicroBatches && m.DP > 1,
		hostStep: t[profile.HostStepUs] * micro, hostRequest: t[profile.HostRequestUs] * micro,
		async: m.Async, graphs: m.graphs(),
	}
	switch m.Role {
	case poolrole.Prefill:
		f.perPrompt = t[profile.HandoffUs] * micro
	case poolrole.Decode: // its prompts come tokenized
		f.FrontEndPerTokenS = 0
	}
	w.timeMatrices(&f, d)
	w.timeAttention(&f, d)
	w.timeSmallKernels(&f, d)
	w.timeOverheads(&f, d)
	w.timeDrafting(&f, t)
	return f
}

func (w *Work) timeMatrices(f *Fitted, d *kernel.Device) {
	m := w.Machine
	p, e := m.Model.Precision, &m.Model.Experts
	f.attention = d.Matmul(w.shard.attention, w.shard.attentionBytes, p.Attention)
	f.mlp = d.Matmul(w.shard.mlp, w.shard.mlpBytes, p.MLP)
	f.head = d.Matmul(w.shard.head, w.shard.headBytes, p.Head)
	if e.Layers == 0 {
		return
	}
	f.router = d.Matmul(w.shard.router, w.shard.router*p.Base.Bytes(), p.Base)
	share := w.expertShare()
	if m.ExpertParallel {
		share.Owners, share.Spare = m.TP*m.DP, m.SpareExperts
		// A GPU sorts, quantizes and sums each token that passes through it, whichever GPUs own the token's experts.
		ranks := 1
		if m.gathers() {
			ranks = m.DP
		}
		f.perToken += d.Terms[profile.GatherPasses] * float64(ranks*e.Active) * share.RowBytes * d.PerByte()
	}
	f.experts = d.Experts(share)
}

// expertShare describes a slice of every expert.
func (w *Work) expertShare() kernel.ExpertShare {
	s := &w.Machine.Model
	return kernel.ExpertShare{
		Count: s.Experts.Count, Active: s.Experts.Active, Owners: 1,
		Params: w.shard.experts, Bytes: w.shard.expertBytes, Format: s.Precision.Experts,
		RowBytes: w.layers.experts * w.Machine.routedWidth() * s.Precision.Base.Bytes(),
	}
}

func (w *Work) timeAttention(f *Fitted, d *kernel.Device) {
	m, a, lanes := w.Machine, &w.attention, float64(f.lanes)
	p, shape := m.Model.Precision, &m.Model.Attention
	grouped := d.Attention(kernel.Grouped, p.Base, p.KV)
	// A recurrent layer keeps a state for each draft, since any of them may be the last accepted.
	f.perSample += a.stateBytes * d.PerByte() / d.Terms[profile.KVReadEfficiency]
	f.perToken += a.scanFLOPs * grouped.PerPrefillFLOP / d.Terms[profile.ScanEfficiency]

	layers, rates := [2]layerWork{a.full, a.windowed}, [2]kernel.Attention{grouped, grouped}
	heads := float64(max(1, shape.Heads/m.TP))
	if w.layers.latent > 0 {
		rates[0] = d.Attention(kernel.Latent, p.Base, p.KV)
		rates[1] = rates[0]
		f.perToken += w.layers.latent * d.LatentToken(heads*float64(shape.HeadDim+shape.RopeDim+shape.ValueDim))
	}
	if w.layers.sparse > 0 && w.layers.latent > 0 {
		rates[1] = d.Attention(kernel.Sparse, p.Base, p.KV)
		padding := max(1, minSparseHeads/heads)
		layers[1].decodeFLOPs *= padding
		layers[1].prefillFLOPs *= padding
	}
	for i, work := range layers {
		f.perContext[i] = rates[i].Decode(1, work.decodeFLOPs, work.bytes) / lanes
		// A request's drafts share its one read of the cache, but for the part that the kernels repeat.
		queries := float64(1 + m.Drafts)
		reads := 1 + float64(m.Drafts)*d.Terms[profile.DraftRereadShare]
		f.perVerifiedContext[i] = rates[i].Decode(queries, work.decodeFLOPs, reads*work.bytes) / lanes
		f.perPair[i] = work.prefillFLOPs * rates[i].PerPrefillFLOP
	}
	f.perEarlierToken = (a.full.bytes*rates[0].PerByte + a.expandFLOPs*rates[0].PerPrefillFLOP) / lanes
}

// innerBytes is the size of a token's values inside the layers on one GPU: its heads, and the width of each feed-forward layer that it passes.
// Latent attention's heads have a term of their own.
func (m *Machine) innerBytes() float64 {
	s := &m.Model
	a, e := &s.Attention, &s.Experts
	values := (a.Layers-a.LatentLayers)*a.Heads*a.HeadDim + s.MLP.Layers*s.MLP.Width + e.Layers*(e.SharedWidth+e.Active*e.Width)
	return float64(values) * s.Precision.Base.Bytes() / float64(m.TP)
}

// timeSmallKernels adds norms, activations and sampling.
func (w *Work) timeSmallKernels(f *Fitted, d *kernel.Device) {
	m, t := w.Machine, d.Terms
	f.perToken += w.layers.depth * t[profile.ActivationPasses] * m.hiddenBytes() * d.PerByte()
	f.perToken += t[profile.InnerPasses] * m.innerBytes() * d.PerByte()
	f.perSample += t[profile.SamplerPasses]*float64(m.Model.Vocab)*model.FP32.Bytes()*d.PerByte() + f.traffic.perSample
}

// timeOverheads adds what a layer costs however few tokens it has.
func (w *Work) timeOverheads(f *Fitted, d *kernel.Device) {
	m, n, t := w.Machine, &w.layers, d.Terms
	cycles := d.Fixed(1)
	// Choosing more than 4 experts takes more rounds of top-k, and more results to sort and sum.
	choices := float64(max(4, m.Model.Experts.Active)) / 4
	expertLayerUs := t[profile.ExpertLayerUs] * math.Exp(min(t[profile.ExpertChoiceGrowth], 1)*math.Log(choices))
	f.layerFloor = cycles * ((n.mixers+n.dense)*t[profile.LayerUs] + n.latent*t[profile.LatentLayerUs] + n.sparse*t[profile.SparseLayerUs] +
		n.recurrent*t[profile.RecurrentLayerUs] + n.experts*expertLayerUs + n.shared*t[profile.SharedExpertUs] +
		n.quantizing*t[profile.QuantizeUs] + n.keyNorms*t[profile.KeyNormUs])
	f.perDoubling = cycles * n.experts * t[profile.ExpertDoublingUs]
	f.stepFloor = cycles * t[profile.StepUs]
	if m.DP > 1 {
		f.stepFloor += t[profile.RankSyncUs] * micro
	}
	f.launch = micro * ((n.mixers+n.dense+n.shared)*t[profile.LaunchUs] + n.experts*t[profile.ExpertLaunchUs] +
		(n.latent+n.recurrent)*t[profile.MixerLaunchUs])
}

// timeDrafting adds the passes of a draft head, which is one more layer of the model's kind.
func (w *Work) timeDrafting(f *Fitted, t *profile.Terms) {
	m := w.Machine
	f.draftDiversity = t[profile.DraftDiversity]
	if !m.DraftHead || m.Drafts == 0 {
		return
	}
	f.draftPasses = float64(m.Drafts)
	f.draftLayer = t[profile.DraftLayers] / w.layers.depth
	f.draftFloor = t[profile.DraftUs] * micro
	f.draftRequest = t[profile.DraftRequestUs] * micro
	for i := range f.perContext {
		f.perVerifiedContext[i] += f.draftPasses * f.perContext[i] / w.layers.depth
	}
}
