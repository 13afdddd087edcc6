package latency

import (
	"math"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/latency/kernel"
)

// Fitted is the step-time model whose terms are fitted to real GPUs: the work of a step, at the rates that
// the terms allow. Work.Timed makes one. Times are in seconds. Contexts enter a step only through slopes
// that are not negative, so more context never makes it shorter.
type Fitted struct {
	FrontEndS, FrontEndPerTokenS float64
	ColdStartS, BurstStallS      float64

	// Requests are dealt to lanes: data-parallel ranks, or the batches in a pipeline.
	lanes, stages, tokenBudget int

	overlap                      kernel.Overlap
	attention, mlp, router, head kernel.Matmul
	experts                      kernel.Experts
	traffic                      traffic
	// microBatches says that a step may run as two halves, each computing while the other's tokens travel.
	microBatches bool

	stepFloor, layerFloor, perDoubling float64
	perToken, perSample, perPrompt     float64

	// These are for full and for windowed layers. perVerifiedContext replaces perContext in a step with drafts.
	perContext, perVerifiedContext, perPair [2]float64
	perEarlierToken                         float64

	// A draft head makes draftPasses a step, each through draftLayer of the model's layers.
	draftPasses, draftLayer, draftFloor, draftRequest float64
	// draftDiversity is how much a draft token counts as a token of its own in the choice of experts.
	draftDiversity float64

	graphs                        graphs
	launch, hostStep, hostRequest float64
	async                         bool
}

// A stepLoad is what a step puts on the lane that the others wait for, and on the experts that all lanes share.
type stepLoad struct {
	decodes, drafts, prompts, promptTokens float64
	// routed tokens go to the experts, which they choose as so many distinct tokens would.
	routed, distinct float64
}

func (l *stepLoad) tokens() float64 { return l.decodes + l.drafts + l.promptTokens }

func (f *Fitted) loadOf(b *Batch) stepLoad {
	decodes := max(ceilDiv(b.Decodes, f.lanes), ceilDiv(b.BusiestDecodes, f.stages))
	l := stepLoad{
		decodes: float64(decodes), prompts: float64(ceilDiv(b.Prefills, f.lanes)),
		drafts: float64(b.Drafts) / float64(f.lanes),
	}
	if b.BusiestDecodes > 0 {
		l.drafts = float64(b.Drafts) * l.decodes / float64(b.Decodes)
	}
	whole := b.LongestChunk
	if f.stages > 1 { // the chunks of one prompt follow each other down a pipeline
		whole = min(whole, f.tokenBudget)
	}
	l.promptTokens = float64(max(ceilDiv(b.PrefillTokens, f.lanes), whole))
	stages := float64(f.stages)
	l.routed = max(l.tokens(), float64(b.Decodes+b.Drafts+b.PrefillTokens)/stages)
	l.distinct = max(l.decodes+l.promptTokens, (float64(b.Decodes+b.PrefillTokens)+f.draftDiversity*float64(b.Drafts))/stages)
	return l
}

// Cost implements StepModel.
func (f *Fitted) Cost(b *Batch) clock.Time { return clock.Seconds(f.Seconds(b)) }

// Seconds is the time of a step, unrounded.
func (f *Fitted) Seconds(b *Batch) float64 {
	l := f.loadOf(b)
	device, floor := f.withoutContexts(&l)
	slopes := f.slopes(b)
	device += float64(b.DecodeContext)*slopes[0] + float64(b.DecodeWindowed)*slopes[1]
	if b.Prefills > 0 {
		device += f.prefillAttention(b)
		if !f.graphs.cover(l.tokens(), true) {
			// The host runs ahead of the GPU in some layers and behind it in others.
			device = f.overlap.Of(device, f.launch)
		}
	}
	return slower(device, floor) + l.prompts*f.perPrompt
}

func (f *Fitted) slopes(b *Batch) *[2]float64 {
	if b.Drafts > 0 {
		return &f.perVerifiedContext
	}
	return &f.perContext
}

// withoutContexts returns the time of all but attention, and the least time that the host needs for the step.
func (f *Fitted) withoutContexts(l *stepLoad) (seconds, floor float64) {
	requests := l.decodes + l.prompts
	samples := requests + l.drafts
	layers := f.layers(l)
	seconds = f.stepFloor + layers + f.head.Seconds(samples) + samples*f.perSample
	if f.draftPasses > 0 {
		seconds += f.drafting(l, layers)
	}
	host := f.hostStep + requests*f.hostRequest
	if !f.graphs.cover(l.decodes+l.drafts, false) {
		floor = f.launch
	}
	if f.async {
		return seconds, slower(host, floor)
	}
	return seconds + host, floor + host
}

// layers is the time of the model's layers and of the traffic between them, without attention.
func (f *Fitted) layers(l *stepLoad) float64 {
	whole := f.compute(l, 1) + f.traffic.seconds(l.decodes+l.drafts, l.promptTokens)
	if !f.microBatches {
		return whole
	}
	// Each half reads the weights again, so engines split only the steps that gain by it.
	// Decodes travel without the GPU's help, but the prefill form keeps 20 of its 132 or so multiprocessors busy.
	const prefillShare = 0.15
	compute := f.compute(l, 0.5) + prefillShare*(f.traffic.seconds(0, l.promptTokens/2)-f.traffic.seconds(0, 0))
	return min(whole, 2*max(compute, f.traffic.seconds((l.decodes+l.drafts)/2, l.promptTokens/2)))
}

// compute is the time of the layers' kernels for a share of a step's tokens.
func (f *Fitted) compute(l *stepLoad, share float64) float64 {
	// maxDoublingTokens is where the kernels for tiny batches have all given way to general ones.
	const maxDoublingTokens = 64
	tokens := share * (float64(padded(int(l.decodes))) + l.drafts + l.promptTokens)
	seconds := f.layerFloor + f.attention.Seconds(tokens) + f.mlp.Seconds(tokens) + tokens*f.perToken
	if f.perDoubling > 0 {
		seconds += f.perDoubling * math.Log2(min(max(1, share*l.tokens()), maxDoublingTokens))
	}
	return seconds + f.router.Seconds(tokens) + f.experts.Seconds(share*l.routed, share*l.distinct)
}

// drafting is the time of a draft head. Its first pass follows the model over all of the step's tokens,
// and each later one takes a token for each request.
func (f *Fitted) drafting(l *stepLoad, layers float64) float64 {
	requests := l.decodes + l.prompts
	seconds := f.draftLayer*layers + f.draftPasses*(f.draftFloor+f.head.Seconds(requests)+requests*f.draftRequest)
	if f.draftPasses > 1 {
		all := requests * float64(f.lanes/f.stages)
		later := stepLoad{decodes: requests, routed: all, distinct: all}
		seconds += (f.draftPasses - 1) * f.draftLayer * f.layers(&later)
	}
	return seconds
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

// CurveOf implements Curved.
func (f *Fitted) CurveOf(b *Batch) Curve {
	l := f.loadOf(b)
	seconds, floor := f.withoutContexts(&l)
	slopes := f.slopes(b)
	return Curve{{seconds*giga + 0.5, slopes[0] * giga, slopes[1] * giga}, {base: floor*giga + 0.5}}
}
