package latency

import (
	"math"

	"github.com/loadline/loadline/internal/clock"
	"github.com/loadline/loadline/internal/latency/model"
	"github.com/loadline/loadline/internal/latency/profile"
)

const (
	micro = 1e-6
	// graphTokens is the largest step that vLLM captures as a CUDA graph.
	graphTokens = 512
)

// Fitted is the step-time model whose terms are fitted to real GPUs: the work of
// a step, at the rates that the terms allow. Times are in seconds.
type Fitted struct {
	FrontEndS, FrontEndPerTokenS float64

	// Requests are dealt to lanes: data-parallel ranks, or the batches in a pipeline.
	lanes, stages, tokenBudget int

	attention, mlp, head matmul
	experts              expertLayers
	fixed                float64
	perToken, perSample  float64
	perRequest           float64

	perContext, perDraftContext, perPair [2]float64 // in full and in windowed layers
	perEarlierToken                      float64

	launch, hostStep, hostRequest float64
	async                         bool
}

// A matmul multiplies tokens by weights, which it must also read.
type matmul struct {
	perToken, ramp, read float64
}

func (m *matmul) seconds(tokens float64) float64 { return overlap(m.perToken*(tokens+m.ramp), m.read) }

// overlap is the time of arithmetic and memory traffic that run together, but not perfectly.
func overlap(compute, memory float64) float64 { return math.Sqrt(compute*compute + memory*memory) }

// expertLayers are all the routed experts of a model.
type expertLayers struct {
	count, active, skew float64
	one                 matmul // one expert in every layer
}

// touched estimates how many experts of a layer some tokens use, if the experts' popularity is gamma-distributed.
func (e *expertLayers) touched(tokens float64) float64 {
	missed := math.Exp(-math.Log1p(e.skew*(tokens-1)*e.active/e.count) / e.skew)
	return e.count - (e.count-e.active)*missed
}

func (e *expertLayers) seconds(tokens float64) float64 {
	if e.count == 0 {
		return 0
	}
	touched := e.touched(max(1, tokens))
	return overlap(e.one.perToken*(e.active*tokens+e.one.ramp*touched), e.one.read*touched)
}

// NewFitted folds a machine and its terms into the constants of a step.
func NewFitted(m *Machine, t *profile.Terms) Fitted {
	f := Fitted{
		FrontEndS: t[profile.FrontEndUs] * micro, FrontEndPerTokenS: t[profile.FrontEndTokenUs] * micro,
		lanes: m.DP * m.PP, stages: m.PP, tokenBudget: m.TokenBudget,
		launch:   t[profile.LaunchUs] * micro * float64(m.Model.Depth()),
		hostStep: t[profile.HostStepUs] * micro, hostRequest: t[profile.HostRequestUs] * micro,
		async: m.Async,
	}
	f.addMatrices(m, t)
	f.addAttention(m, t)
	f.addSmallKernels(m, t)
	latency, perToken := m.traffic(t)
	f.fixed += latency
	f.perToken += perToken
	return f
}

func (f *Fitted) addMatrices(m *Machine, t *profile.Terms) {
	s, sh, bandwidth := &m.Model, m.shard(), m.GPU.BandwidthGBs*giga
	p := s.Precision
	matrices := func(params float64, format model.Format) matmul {
		base := min(m.Peak(model.BF16), m.Peak(format))
		rate := t[profile.MatmulEfficiency] * base * math.Pow(m.Peak(format)/base, t[profile.NarrowSpeedup])
		return matmul{2 * params / rate, t[profile.MatmulRampTokens], params * format.Bytes() / (bandwidth * t[profile.WeightReadEfficiency])}
	}
	f.attention = matrices(sh.attention, p.Attention)
	f.mlp = matrices(sh.mlp, p.MLP)
	f.head = matrices(sh.head, p.Base)
	router := matrices(sh.router, p.Base)
	f.fixed += router.read
	f.perToken += router.perToken
	if e := s.Experts; e.Layers > 0 {
		one := matrices(sh.experts/float64(e.Count), p.Experts)
		one.perToken /= t[profile.ExpertEfficiency]
		one.ramp = t[profile.ExpertRampTokens]
		one.read *= t[profile.WeightReadEfficiency] / t[profile.ExpertReadEfficiency]
		f.experts = expertLayers{float64(e.Count), float64(e.Active), max(1e-6, t[profile.ExpertSkew]), one}
	}
}

func (f *Fitted) addAttention(m *Machine, t *profile.Terms) {
	a, lanes := m.attentionWork(), float64(f.lanes)
	perByte := 1 / (m.GPU.BandwidthGBs * giga * t[profile.KVReadEfficiency])
	perFLOP := 1 / (m.Peak(m.Model.Precision.Base) * t[profile.AttentionEfficiency])
	for i, layers := range [2]layerWork{a.full, a.windowed} {
		f.perContext[i] = overlap(layers.decodeFLOPs*perFLOP, layers.bytes*perByte) / lanes
		f.perDraftContext[i] = layers.decodeFLOPs * perFLOP / lanes
		f.perPair[i] = layers.prefillFLOPs * perFLOP
	}
	f.perEarlierToken = (a.full.bytes*perByte + a.expandFLOPs*perFLOP) / lanes
	f.perRequest += a.stateBytes * perByte
	f.perToken += a.scanFLOPs * perFLOP
}

// addSmallKernels adds norms, activations, routing and sampling, which tensor parallelism does not divide.
func (f *Fitted) addSmallKernels(m *Machine, t *profile.Terms) {
	s, perByte := &m.Model, 1/(m.GPU.BandwidthGBs*giga)
	depth, expertLayers := float64(s.Depth()), float64(s.Experts.Layers)
	passes := depth*t[profile.ActivationPasses] + expertLayers*float64(s.Experts.Active)*t[profile.RoutedPasses]
	f.perToken += passes * m.hiddenBytes() * perByte
	f.perSample += t[profile.SamplerPasses] * float64(s.Vocab) * model.FP32.Bytes() * perByte
	f.fixed += (depth*t[profile.LayerUs] + expertLayers*t[profile.ExpertLayerUs]) * micro
}

func (m *Machine) hiddenBytes() float64 {
	return float64(m.Model.Hidden) * m.Model.Precision.Base.Bytes()
}

// Cost implements StepModel.
func (f *Fitted) Cost(b *Batch) clock.Time { return clock.Seconds(f.Seconds(b)) }

// Seconds is the time of a step, unrounded.
func (f *Fitted) Seconds(b *Batch) float64 {
	device, host := f.beforeAttention(b)
	device += float64(b.DecodeContext)*f.perContext[0] + float64(b.DecodeWindowed)*f.perContext[1]
	if b.Drafts > 0 && b.Decodes > 0 {
		each := float64(b.Drafts) / float64(b.Decodes)
		device += each * (float64(b.DecodeContext)*f.perDraftContext[0] + float64(b.DecodeWindowed)*f.perDraftContext[1])
	}
	if b.Prefills > 0 {
		device += f.prefillAttention(b)
		if f.busiestTokens(b) > graphTokens {
			device = max(device, f.launch)
		}
	}
	return f.withHost(device, host)
}

func (f *Fitted) withHost(device, host float64) float64 {
	if f.async {
		return slower(device, host)
	}
	return device + host
}

// beforeAttention is the time of the parts of a step that do not depend on its contexts.
func (f *Fitted) beforeAttention(b *Batch) (device, host float64) {
	tokens := float64(f.busiestTokens(b))
	requests := float64(ceilDiv(b.Decodes+b.Prefills, f.lanes))
	samples := float64(ceilDiv(b.Decodes+b.Prefills+b.Drafts, f.lanes))
	routed := max(tokens, float64(ceilDiv(b.Decodes+b.Drafts+b.PrefillTokens, f.stages))) // the ranks share the experts
	device = f.fixed + f.attention.seconds(tokens) + f.mlp.seconds(tokens) + f.experts.seconds(routed) + f.head.seconds(samples) +
		tokens*f.perToken + samples*f.perSample + requests*f.perRequest
	return device, f.hostStep + requests*f.hostRequest
}

// busiestTokens counts the tokens of the lane that the others wait for.
func (f *Fitted) busiestTokens(b *Batch) int {
	if f.lanes == 1 {
		return b.Decodes + b.Drafts + b.PrefillTokens
	}
	whole := b.LongestChunk
	if f.stages > 1 { // the chunks of one prompt follow each other down a pipeline
		whole = min(whole, f.tokenBudget)
	}
	return ceilDiv(b.Decodes+b.Drafts, f.lanes) + max(ceilDiv(b.PrefillTokens, f.lanes), whole)
}

func (f *Fitted) prefillAttention(b *Batch) float64 {
	whole := b.MostPairs
	if f.stages > 1 {
		whole = min(whole, f.tokenBudget*b.PrefillContext)
	}
	busiest := func(pairs int) float64 { return max(float64(pairs)/float64(f.lanes), float64(min(pairs, whole))) }
	return busiest(b.PrefillPairs)*f.perPair[0] + busiest(b.PrefillWindowedPairs)*f.perPair[1] +
		float64(b.PrefillContext)*f.perEarlierToken
}

// mostTabled bounds the work of making a decodeTable.
const mostTabled = 1024

// A decodeTable answers for a Fitted in two multiplications when a step only decodes, as most do.
type decodeTable struct {
	byDecodes  []decodeTimes
	perContext [2]float64 // nanoseconds
	fitted     *Fitted
}

// decodeTimes are in nanoseconds. A step takes base plus its attention, and no less than floor.
type decodeTimes struct {
	base, floor float64
}

func newDecodeTable(f *Fitted, maxSeqs int) *decodeTable {
	t := &decodeTable{
		byDecodes:  make([]decodeTimes, min(maxSeqs, mostTabled)+1),
		perContext: [2]float64{f.perContext[0] * giga, f.perContext[1] * giga},
		fitted:     f,
	}
	for n := range t.byDecodes {
		device, host := f.beforeAttention(&Batch{Decodes: n})
		if !f.async {
			device += host
		}
		t.byDecodes[n] = decodeTimes{device*giga + 0.5, host*giga + 0.5}
	}
	return t
}

func (t *decodeTable) Cost(b *Batch) clock.Time {
	if b.Prefills|b.Drafts != 0 || uint(b.Decodes) >= uint(len(t.byDecodes)) {
		return t.fitted.Cost(b)
	}
	times := &t.byDecodes[b.Decodes]
	return clock.Time(slower(times.base+float64(b.DecodeContext)*t.perContext[0]+float64(b.DecodeWindowed)*t.perContext[1], times.floor))
}
