package latency

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/internal/sim/release"
	"github.com/loadline/loadline/scenario"
)

const (
	giga = 1e9
	tera = 1e12
	gib  = 1 << 30
)

// A Layout is how a model is spread over the GPUs of one replica.
type Layout struct {
	TP, PP, DP     int
	ExpertParallel bool
}

// GPUs counts a replica's GPUs.
func (l Layout) GPUs() int { return l.TP * l.PP * l.DP }

// String names the options that select the layout.
func (l Layout) String() string {
	text := fmt.Sprintf("tp %d", l.TP)
	if l.PP > 1 {
		text += fmt.Sprintf(", pp %d", l.PP)
	}
	if l.DP > 1 {
		text += fmt.Sprintf(", dp %d", l.DP)
	}
	if l.ExpertParallel {
		text += ", expert_parallel"
	}
	return text
}

// ApplyTo sets a pool's layout.
func (l Layout) ApplyTo(pool *scenario.Pool) {
	pool.TP = l.TP
	pool.PP = l.PP
	pool.DP = l.DP
	pool.ExpertParallel = l.ExpertParallel
}

// A Machine is a model laid out on the GPUs of one replica, and the engine that runs it.
type Machine struct {
	Model model.Shape // in the precision at which it is served
	GPU   gpu.GPU
	Layout
	NetworkGBs float64
	// Described says that the scenario changed the GPU's rates, so it is not the catalogue's.
	Described bool
	// converted says that weight_dtype changed the checkpoint's format. The engine can then choose scales that suit the layout.
	converted bool
	Tuning

	// Engine schedules the requests, and Kernels is the engine whose step times apply. Each is vllm, sglang or trtllm.
	Engine, Kernels string
	Release         release.Release
	Async           bool
	// MaxSeqs and TokenBudget are the limits of one scheduler, of which there are DP.
	MaxSeqs, TokenBudget int
	// MTP says that the drafts come from the model's multi-token heads, which then take memory.
	MTP bool
	// Drafts are the speculative tokens of a decode.
	Drafts      int
	MemoryShare float64
	// LoRA is nil if it has no slots for adapters.
	LoRA *LoRA
}

// newMachine settles everything but the model, which setModel adds.
func newMachine(pool *scenario.Pool) (*Machine, error) {
	g, err := findGPU(&pool.Hardware)
	if err != nil {
		return nil, err
	}
	e, spec := &pool.Engine, pool.GPUSpec
	m := &Machine{
		GPU: g, Layout: Layout{pool.TP, pool.PP, pool.DP, pool.ExpertParallel},
		NetworkGBs: float64(pool.Network) / giga, Tuning: tuningOf(pool),
		Described: spec.BF16TFLOPS+spec.FP8TFLOPS+spec.FP4TFLOPS > 0 || spec.Bandwidth > 0,
		Release:   release.Of(cmp.Or(e.Kind, scenario.VLLM), e.Version), Drafts: e.Speculative.Tokens,
	}
	budget, seqs := 2048, 256
	switch {
	case g.MemoryGiB >= 160 && m.Release.VLLM.LargestGPUBudget > 0:
		budget, seqs = m.Release.VLLM.LargestGPUBudget, 1024
	case g.MemoryGiB >= 70 && g.Generation != gpu.Ampere:
		budget, seqs = 8192, 1024
	}
	m.TokenBudget = cmp.Or(e.MaxBatchedTokens, budget)
	m.MaxSeqs = cmp.Or(e.MaxSeqs, min(seqs, m.TokenBudget))
	m.MemoryShare = cmp.Or(e.MemoryShare, m.Release.VLLM.MemoryShare)
	// The other timing models have no host time for it to hide.
	m.Async = m.Release.Overlap && pool.StepTime == 0 && pool.Timing.Model == scenario.TimingFitted
	if e.Async != nil {
		m.Async = *e.Async
	}
	m.useEngineDefaults(pool)
	return m, nil
}

func (m *Machine) setModel(s *scenario.Scenario, pool *scenario.Pool) error {
	shape, err := LoadPoolModel(s, pool)
	if err != nil {
		return err
	}
	if pool.WeightDtype != "auto" {
		stored := shape.Weights()
		format := m.format(pool.WeightDtype, stored)
		m.converted = format != shape.Weights()
		shape = shape.WithWeights(format)
		shape.Notices = shape.Notices.Without(model.NoQuantizationCode)
		if stored.FourBit() && !shape.Weights().FourBit() {
			shape.Notices.Warnf("weights-widened", "The checkpoint of %s is %s, but its weights are simulated as %s, which takes more memory. "+
				"An engine's --quantization does not widen a checkpoint; set weight_dtype to auto to simulate it as stored.", shape.Name, stored, pool.WeightDtype)
		}
	}
	if pool.KVDtype != "auto" {
		shape.Precision.KV = m.format(pool.KVDtype, shape.Precision.KV)
	}
	m.Model = shape
	m.MTP = m.Drafts > 0 && pool.Engine.Speculative.Method == "mtp"
	m.LoRA = newLoRA(s, pool, m)
	return nil
}

func (m *Machine) format(dtype string, stored model.Format) model.Format {
	switch {
	case dtype == "fp16":
		return model.BF16
	case dtype != "fp4":
		return model.Format(dtype)
	case stored == model.MXFP4 || stored == model.NVFP4:
		return stored
	case m.GPU.Generation.Vendor() == "amd":
		return model.MXFP4
	}
	return model.NVFP4
}

func findGPU(h *scenario.Hardware) (gpu.GPU, error) {
	spec := &h.GPUSpec
	g, listed := gpu.Find(h.GPU)
	switch {
	case listed && spec.Like != "":
		return g, badinput.Field(&spec.Like, "%s is in the catalogue; give gpu a new name, or leave this out", g.Name)
	case listed:
		return withSpec(g, spec), checkSpec(spec)
	case *spec == scenario.GPUSpec{}:
		return g, badinput.Field(&h.GPU, "%q is not in the catalogue; %s (gpu_spec describes any other)", h.GPU, badinput.Suggest(h.GPU, gpu.Names()))
	case spec.BF16TFLOPS == 0 || spec.Memory == 0 || spec.Bandwidth == 0:
		return g, badinput.Field(&h.GPU, "%q is not in the catalogue, so gpu_spec needs bf16_tflops, memory and bandwidth", h.GPU)
	}
	g, listed = gpu.Find(cmp.Or(spec.Like, "h100"))
	if !listed {
		return g, badinput.Field(&spec.Like, "%q is not in the catalogue; %s", spec.Like, badinput.Suggest(spec.Like, gpu.Names()))
	}
	g.Name, g.USDPerHour = h.GPU, 0
	g.PriceScaled = false
	return withSpec(g, spec), checkSpec(spec)
}

// checkSpec refuses rates so low that they must be in the wrong unit.
func checkSpec(spec *scenario.GPUSpec) error {
	for _, rate := range []*float64{&spec.BF16TFLOPS, &spec.FP8TFLOPS, &spec.FP4TFLOPS, &spec.FP32TFLOPS} {
		if *rate > 0 && *rate < 0.1 {
			return badinput.Field(rate, "%g is too slow for a GPU; write TFLOPS, such as 989 for an H100", *rate)
		}
	}
	if spec.Bandwidth > 0 && spec.Bandwidth < 10*giga {
		return badinput.Field(&spec.Bandwidth, "%v is too slow for a GPU's memory; an H100 has 3350GB/s", spec.Bandwidth)
	}
	if spec.Link > 0 && spec.Link < giga/100 {
		return badinput.Field(&spec.Link, "%v is too slow for a link between GPUs; PCIe 4 has 32GB/s", spec.Link)
	}
	return nil
}

func withSpec(g gpu.GPU, spec *scenario.GPUSpec) gpu.GPU {
	faster := cmp.Or(spec.BF16TFLOPS, g.BF16TFLOPS) / g.BF16TFLOPS
	g.BF16TFLOPS = cmp.Or(spec.BF16TFLOPS, g.BF16TFLOPS)
	g.FP8TFLOPS = cmp.Or(spec.FP8TFLOPS, g.FP8TFLOPS*faster)
	g.FP4TFLOPS = cmp.Or(spec.FP4TFLOPS, g.FP4TFLOPS*faster)
	g.Watts *= faster
	g.FP32TFLOPS = spec.FP32TFLOPS
	g.MemoryGiB = cmp.Or(float64(spec.Memory)/gib, g.MemoryGiB)
	g.BandwidthGBs = cmp.Or(float64(spec.Bandwidth)/giga, g.BandwidthGBs)
	g.LinkGBs = cmp.Or(float64(spec.Link)/giga, g.LinkGBs)
	g.PerNode = cmp.Or(spec.PerNode, g.PerNode)
	g.PriceScaled = g.PriceScaled && spec.USDPerHour == 0
	g.USDPerHour = cmp.Or(spec.USDPerHour, g.USDPerHour)
	return g
}

// Peak is the operations a second of one GPU on weights of a format.
func (m *Machine) Peak(f model.Format) float64 { return m.device(nil).Peak(f) }

// widens reports whether weights of a format are unpacked to 16 bits as they are read.
func (m *Machine) widens(f model.Format) bool { return m.device(nil).Widens(f) }

// Nodes counts the nodes that the replica spans.
func (m *Machine) Nodes() int { return ceilDiv(m.GPUs(), m.GPU.PerNode) }

func (m *Machine) String() string {
	return fmt.Sprintf("%s (%s) on %s", m.modelName(), m.Model.Weights(), m.GPU.Name)
}

func (m *Machine) modelName() string { return strings.TrimSuffix(m.Model.Name, "/config.json") }

func ceilDiv(a, b int) int {
	if b == 1 { // Most replicas have one lane and one stage, and a step would otherwise pay for four divisions.
		return a
	}
	return (a + b - 1) / b
}
