package latency

import (
	"github.com/loadline/loadline/internal/sim/latency/kernel"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// stageLatencyS is the time to hand a batch to the next pipeline stage. No measurement has stages, so it is not fitted.
const stageLatencyS = 200 * micro

// traffic is the time that a step spends moving hidden states and logits between GPUs.
type traffic struct {
	allReduce             kernel.AllReduce
	exchange              kernel.Exchange
	reductions, exchanges float64 // how many of each a step has
	// keyNorms is the time to sum the squares of queries and keys over the GPUs. They are two numbers a token, so only latency counts.
	keyNorms float64
	// hops and perHopToken are for the hand-overs between pipeline stages, and perSample gathers a request's logits.
	hops, perHopToken, perSample float64
}

func (t *traffic) seconds(decodes, prefills float64) float64 {
	tokens := decodes + prefills
	return t.reductions*t.allReduce.Seconds(tokens) + t.exchanges*t.exchange.Seconds(decodes, prefills) + t.keyNorms + t.hops + tokens*t.perHopToken
}

// gathers reports whether every token goes to every data-parallel rank. TensorRT-LLM's own all-to-all needs NVLink.
func (m *Machine) gathers() bool {
	return m.AllGather || !m.ExpertParallel || m.Kernels == scenario.TRTLLM && m.Nodes() > 1
}

func (m *Machine) traffic(d *kernel.Device) traffic {
	var t traffic
	s, bytes := &m.Model, m.hiddenBytes()
	if m.TP > 1 {
		group := d.Fabric(m.TP)
		t.allReduce, t.reductions = group.AllReduce(bytes), 2*float64(s.Depth())
		t.perSample = float64(s.Vocab) * s.Precision.Base.Bytes() * t.allReduce.PerByte / 2 // an all-gather
		if s.KeyNorm() == model.NormAcrossHeads {
			t.keyNorms = float64(s.Attention.Layers) * d.Terms[profile.KeyNormReduces] * t.allReduce.Seconds(0)
		}
	}
	if m.DP > 1 {
		// Tokens go out in the format that the experts multiply in, and come back in 16 bits.
		group, out := d.Fabric(m.TP*m.DP), s.Precision.Experts
		if d.Widens(out) {
			out = model.BF16
		}
		tokenBytes := m.routedWidth() * (out.Bytes() + s.Precision.Base.Bytes()) / float64(m.TP)
		t.exchange, t.exchanges = group.Gather(tokenBytes), float64(s.Experts.Layers)
		if !m.gathers() {
			t.exchange = group.Exchange(tokenBytes, s.Experts.Active)
		}
	}
	if m.PP > 1 {
		all, hops := d.Fabric(m.GPUs()), float64(m.PP-1)
		between := min(hops, all.Nodes-1)
		perByte := between*all.NetworkByte/d.Terms[profile.NetworkEfficiency] + (hops-between)*all.LinkByte/d.Terms[profile.LinkEfficiency]
		// Each GPU sends its slice of the hidden state and of the residual.
		t.hops, t.perHopToken = hops*stageLatencyS, 2*bytes/float64(m.TP)*perByte
	}
	return t
}
