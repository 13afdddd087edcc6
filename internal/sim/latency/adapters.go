package latency

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// AdapterTerms price the LoRA kernels of a step. Slot and Adapter are in multiples of the time
// in which a GPU reads its part of an adapter of the measured rank, so they carry over to other models and GPUs.
type AdapterTerms struct {
	// Share lengthens a step that has any adapter.
	Share float64
	// Slot is paid for every slot in such a step, used or not, and Adapter for every adapter in it.
	Slot, Adapter float64
}

// BuiltInAdapterTerms returns the terms that tools/fit finds. Share is not fitted: it is set from published throughputs.
func BuiltInAdapterTerms() AdapterTerms { return AdapterTerms{Share: 0.25, Slot: 2.35, Adapter: 20.2} }

const (
	// measuredRank is the only rank at which the terms were measured.
	measuredRank = 8
	// rankExponent is how an adapter's cost is assumed to grow with its rank, as in BLIS's defaults.
	rankExponent = 0.8
	// adapterParamBytes holds whatever the base model's format, since adapters are not quantized.
	adapterParamBytes = 2
)

// LoRA is how the replicas of a pool hold adapters, with every default settled. Each data-parallel rank has all of it.
type LoRA struct {
	Served scenario.Adapters
	// Count is how many adapters those are. It is math.MaxInt32 if any name is served.
	Count int
	// Slots counts the adapters that a step may use, and HostSlots those that CPU memory holds.
	Slots, HostSlots int
	SlotRank         int
	// Packs says that an adapter takes only as much of the slots as its rank needs.
	Packs bool
	// BaseTakesSlot says that requests for the base model count as one more adapter.
	BaseTakesSlot bool
	Terms         AdapterTerms

	// runsAtSlotRank says that the kernels pad every adapter to the rank of the slots.
	runsAtSlotRank bool
	// bytesPerRank sizes a whole adapter, and gpuBytesPerRank one GPU's part of it.
	bytesPerRank, gpuBytesPerRank float64
	// readTime is the unit of Terms, in nanoseconds.
	readTime float64
	// fixedSteps says that every step has a set length, so adapters take no time.
	fixedSteps bool
	settings   scenario.LoRA
}

// newLoRA returns nil for a pool that neither serves adapters nor has slots for them. m may have no model.
func newLoRA(s *scenario.Scenario, pool *scenario.Pool, m *Machine) *LoRA {
	e, served := &pool.Engine, s.AdaptersOf(pool)
	if len(served) == 0 && e.MaxLoRAs == 0 {
		return nil
	}
	l := &LoRA{
		Served: served, Count: served.Count(), Slots: e.Slots(), HostSlots: cmp.Or(e.MaxCPULoRAs, e.Slots()), SlotRank: e.SlotRank(served),
		Packs: e.Kind == scenario.TRTLLM, BaseTakesSlot: e.Kind == scenario.SGLang, runsAtSlotRank: m.Engine == scenario.VLLM,
		Terms: BuiltInAdapterTerms(), settings: e.LoRA, fixedSteps: pool.StepTime > 0,
	}
	if e.Kind == scenario.SGLang {
		l.HostSlots = cmp.Or(e.MaxCPULoRAs, math.MaxInt32)
	}
	if !l.fixedSteps {
		l.bytesPerRank, l.gpuBytesPerRank = l.sizesOn(m)
		// A token passes through the stages one after another.
		l.readTime = measuredRank * l.gpuBytesPerRank / m.stageShare() / m.GPU.BandwidthGBs
	}
	return l
}

// sizesOn returns the bytes of an adapter of rank 1: in all, and on one GPU of the machine.
func (l *LoRA) sizesOn(m *Machine) (whole, onGPU float64) {
	params := m.Model.AdapterParams(1)
	if params == 0 {
		return 0, 0
	}
	whole = cmp.Or(float64(l.settings.BytesPerRank), params*adapterParamBytes)
	return whole, whole * m.Model.AdapterParams(m.TP) / params * m.stageShare()
}

// SlotBytes is what the slots for adapters take of one GPU's memory.
func (m *Machine) SlotBytes() float64 {
	if m == nil || m.LoRA == nil {
		return 0
	}
	_, perRank := m.LoRA.sizesOn(m)
	return float64(m.LoRA.Slots*m.LoRA.SlotRank) * perRank
}

// An AdapterPrice is what one adapter costs a replica.
type AdapterPrice struct {
	// Step is what it adds to each step that it takes part in. BuiltIn says that such a step also pays LoRA.FixedCost.
	Step    AdapterCost
	BuiltIn bool
	// Read is the time to bring it into CPU memory, and Copy from there into a slot.
	Read, Copy clock.Time
}

// Price works out the costs of an adapter of this entry and rank.
func (l *LoRA) Price(entry *scenario.Adapter, rank int) AdapterPrice {
	var price AdapterPrice
	if l.fixedSteps {
		return price
	}
	if l.bytesPerRank > 0 {
		price.Read = clock.Seconds(float64(rank) * l.bytesPerRank / float64(l.settings.DiskBandwidth))
		price.Copy = clock.Time(l.settings.LoadLatency) + clock.Seconds(float64(rank)*l.gpuBytesPerRank/float64(l.settings.HostBandwidth))
	}
	if entry.StepCost != nil {
		price.Step.Share = *entry.StepCost
		return price
	}
	if l.runsAtSlotRank {
		rank = l.SlotRank
	}
	price.BuiltIn = true
	price.Step.Time = clock.Time(l.Terms.Adapter * l.readTime * math.Pow(float64(rank)/measuredRank, rankExponent))
	return price
}

// hasBuiltInCosts reports whether any adapter that is served has no step cost of its own. l may be nil.
func (l *LoRA) hasBuiltInCosts() bool {
	return l != nil && slices.ContainsFunc(slices.Collect(maps.Values(l.Served)), func(a *scenario.Adapter) bool { return a.StepCost == nil })
}

// FixedCost is what a step pays for running the LoRA kernels at all.
func (l *LoRA) FixedCost() AdapterCost {
	return AdapterCost{Share: l.Terms.Share, Time: clock.Time(l.Terms.Slot * l.readTime * float64(l.Slots))}
}

// An AdapterCost lengthens a step by a share of its time without adapters, and then by a time.
type AdapterCost struct {
	Share float64
	Time  clock.Time
}

// Add adds another cost to c.
func (c *AdapterCost) Add(other AdapterCost) {
	c.Share += other.Share
	c.Time += other.Time
}

// WithAdapters returns the replica's step model, which then also charges Batch.Adapters. It is Curved if Step is.
func (r *Replica) WithAdapters() StepModel {
	if r.LoRA == nil {
		return r.Step
	}
	if curves, ok := r.Step.(Curved); ok {
		return adaptedCurves{adapted{r.Step}, curves}
	}
	return adapted{r.Step}
}

type adapted struct{ base StepModel }

func (a adapted) Cost(b *Batch) clock.Time {
	cost := a.base.Cost(b)
	if b.Adapters.Share > 0 {
		cost = clock.Seconds(cost.Seconds() * (1 + b.Adapters.Share))
	}
	return min(cost+b.Adapters.Time, clock.Never)
}

type adaptedCurves struct {
	adapted
	curves Curved
}

func (a adaptedCurves) Cost(b *Batch) clock.Time {
	if b.Prefills > 0 || b.Adapters == (AdapterCost{}) {
		return a.adapted.Cost(b)
	}
	curve := a.CurveOf(b)
	return curve.At(b.DecodeContext, b.DecodeWindowed)
}

func (a adaptedCurves) CurveOf(b *Batch) Curve {
	curve := a.curves.CurveOf(b).Times(1 + b.Adapters.Share)
	for i := range curve {
		curve[i].base += float64(b.Adapters.Time)
	}
	return curve
}

// describeAdapters says what the pool's slots are, and what is doubtful about their costs.
func (r *Replica) describeAdapters(pool *scenario.Pool) {
	l, m := r.LoRA, r.Machine
	if l == nil || m == nil {
		return
	}
	slots := fmt.Sprintf("%d adapter slots", l.Slots)
	if l.Slots == 1 {
		slots = "1 adapter slot"
	}
	r.Notices.Notef("adapter-slots", "%v has %s of rank %d, for which each GPU's KV cache gives up %.3g GB.", m, slots, l.SlotRank, m.SlotBytes()/giga)
	if len(l.Served) == 0 {
		return
	}
	if !l.fixedSteps && l.Count > l.Slots && l.settings == *scenario.Default[scenario.LoRA]() {
		r.Notices.Notef("adapter-loads-assumed", "The time to load an adapter is assumed, and no stated error covers it; engine.lora sets it.")
	}
	if m.Model.Shard(1, 1)[model.PartExperts].Params > 0 && pool.Engine.LoRA.BytesPerRank == 0 {
		r.Notices.Warnf("adapter-experts", "The adapters of %s are taken to leave its routed experts alone. If they do not, they are far larger: set engine.lora.bytes_per_rank.", m.modelName())
	}
}
