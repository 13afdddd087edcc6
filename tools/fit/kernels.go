package main

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/sim/latency/kernel"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
)

// A kernelTiming is one operation that was timed alone.
type kernelTiming struct {
	table, engine string
	gpu           gpu.GPU
	kernelSetting
	// floor is the fixed time of its series. A lone kernel's says nothing of a step's, so no term is fitted to it.
	seconds, floor float64
}

// A kernelSetting says what was timed.
type kernelSetting struct {
	weights    model.Format
	weightOnly bool
	traits     profile.Traits // beyond those of the GPU, the weights and the engine
	// series is equal for timings that differ only in size, and size for those that differ only in the kernel used.
	series, size string
	predict      func(*kernel.Device) float64
}

func (k *kernelTiming) device(t *profile.Terms) *kernel.Device {
	const networkGBs = 50 // 400 Gb/s InfiniBand
	return &kernel.Device{GPU: &k.gpu, NetworkGBs: networkGBs, WeightOnly: k.weightOnly, Terms: t}
}

func (k *kernelTiming) Traits() []profile.Traits {
	return []profile.Traits{slices.Concat(k.device(nil).Traits(k.weights), profile.Traits{k.gpu.Name, k.engine}, k.traits)}
}

func (k *kernelTiming) Errors(terms []profile.Terms) fit.Means {
	return fit.Means{fit.TPOT: math.Log((k.floor + k.predict(k.device(&terms[0]))) / k.seconds)}
}

// A kernelTable is a file of timings. Its read returns a setting without predict for a row that is not used.
type kernelTable struct {
	name     string
	read     func(row) kernelSetting
	hasFloor bool
}

var kernelTables = []kernelTable{
	{"gemm", readMatmul, true},
	{"moe", readExperts, true},
	{"moe_wide_trtllm", readWideExperts, true},
	{"moe_wide_sglang", readWideExperts, true},
	{"attention_decode", readDecodeAttention, true},
	{"attention_prefill", readPrefillAttention, true},
	{"mla_decode", readDecodeAttention, true},
	{"mla_prefill", readPrefillAttention, true},
	{"mla_layer_decode", readLatentLayer, false},
	{"mla_layer_prefill", readLatentLayer, false},
	{"all_reduce", readAllReduce, false},
	{"all_to_all_nvlink", readExchange, false},
	{"deepep_low_latency", readExchange, false},
	{"deepep_normal", readExchange, true},
}

// weightFormats leaves out the formats of which no whole run was measured.
var weightFormats = map[string]model.Format{
	"bf16": model.BF16, "fp8": model.FP8, "fp8_static": model.FP8, "fp8_block": model.FP8, "nvfp4": model.NVFP4,
	"int4_wo": model.INT4, "w4a16_mxfp4": model.MXFP4, "w4a8_mxfp4_mxfp8": model.MXFP4,
}

func weighted(dtype, series string) (s kernelSetting, known bool) {
	s.weights, known = weightFormats[dtype]
	s.weightOnly, s.series = dtype == "int4_wo" || dtype == "w4a16_mxfp4", dtype+" "+series
	if dtype == "fp8_block" {
		s.traits = profile.Traits{"blocks"}
	}
	return s, known
}

func readMatmul(r row) kernelSetting {
	s, known := weighted(r.text("dtype"), "")
	params, tokens := r.number("n")*r.number("k"), r.number("m")
	if known {
		s.size = fmt.Sprint(params, tokens)
		s.predict = func(d *kernel.Device) float64 {
			matmul := d.Matmul(params, params*s.weights.Bytes(), s.weights)
			return matmul.Seconds(tokens)
		}
	}
	return s
}

// expertShapes are the sizes of the expert layers that the tables name.
var expertShapes = map[string]struct{ hidden, width, count, active int }{
	"deepseek-v3": {7168, 2048, 256, 8}, "kimi-k2": {7168, 2048, 384, 8}, "gpt-oss-120b": {2880, 2880, 128, 4},
	"minimax-m2": {3072, 1536, 256, 8}, "mixtral-8x7b": {4096, 14336, 8, 2}, "qwen3-235b": {4096, 1536, 128, 8},
}

func readExperts(r row) kernelSetting {
	shape, owners, slices, spare := expertShapes[r.text("shape")], r.count("ep"), 1, 0
	if r.text("tp") != "" {
		slices = r.count("tp")
	}
	if strings.HasSuffix(r.text("distribution"), "_eplb") {
		spare = r.count("num_slots") - shape.count
	}
	s, known := weighted(r.text("dtype"), fmt.Sprint(shape, owners, slices, spare, r.text("op_name")))
	// Even routing does not occur in a server, and a balancer without spare copies is not modelled.
	even := r.text("distribution") == "balanced" || r.text("distribution") == "uniform"
	if !known || even || strings.HasSuffix(r.text("distribution"), "_eplb") && spare <= 0 {
		return s
	}
	share := kernel.ExpertShare{
		Count: shape.count, Active: shape.active, Spare: spare, Owners: owners, Format: s.weights,
		Params: 3 * float64(shape.hidden*shape.width*shape.count) / float64(owners*slices), RowBytes: 2 * float64(shape.hidden),
	}
	share.Bytes = share.Params * s.weights.Bytes()
	tokens := r.number("tokens")
	s.size = fmt.Sprint(tokens)
	s.predict = func(d *kernel.Device) float64 {
		experts := d.Experts(share)
		return experts.Seconds(tokens, tokens)
	}
	return s
}

// readWideExperts reads the kernels that take their tokens from an all-to-all exchange, already sorted.
func readWideExperts(r row) kernelSetting {
	s := readExperts(r)
	s.traits = append(s.traits, "all_to_all")
	return s
}

// An attentionShape is the work of one pair of tokens in a table's attention.
type attentionShape struct {
	kind                             kernel.AttentionKind
	kv                               model.Format
	bytes, decodeFLOPs, prefillFLOPs float64
	width                            float64 // of a token's queries, keys and values, for latent attention
}

// readAttention knows the tables' sizes: heads of 128, or DeepSeek-V3's latents.
func readAttention(r row) (kernelSetting, attentionShape) {
	heads, kv := r.number("heads"), model.Format(r.text("kv_dtype"))
	a := attentionShape{kernel.Latent, kv, 576 * kv.Bytes(), 2 * heads * 1088, 2 * heads * 320, heads * 320}
	if r.text("kv_heads") != "" {
		a = attentionShape{kernel.Grouped, kv, 256 * r.number("kv_heads") * kv.Bytes(), 512 * heads, 512 * heads, 0}
	}
	s := kernelSetting{weights: model.BF16, series: fmt.Sprint(a)}
	if kv == model.FP8 {
		s.traits = profile.Traits{"kv8"}
	}
	return s, a
}

func readDecodeAttention(r row) kernelSetting {
	s, a := readAttention(r)
	batch, context := r.number("batch"), r.number("context")
	s.size = fmt.Sprint(batch, context)
	s.predict = func(d *kernel.Device) float64 {
		rates := d.Attention(a.kind, model.BF16, a.kv)
		return batch * context * rates.Decode(1, a.decodeFLOPs, a.bytes)
	}
	return s
}

func readPrefillAttention(r row) kernelSetting {
	s, a := readAttention(r)
	batch, tokens := r.number("batch"), r.number("tokens")
	s.series += r.text("attn_dtype")
	s.size = fmt.Sprint(batch, tokens)
	s.predict = func(d *kernel.Device) float64 {
		rates := d.Attention(a.kind, model.BF16, a.kv)
		return batch * tokens * (tokens/2*a.prefillFLOPs*rates.PerPrefillFLOP + d.LatentToken(a.width))
	}
	return s
}

// readLatentLayer reads the whole of DeepSeek-V3's attention, with its projections. Its fixed time shows how far each engine fuses these kernels.
func readLatentLayer(r row) kernelSetting {
	const hidden, queryRank, latent, rope, headDim = 7168, 1536, 512, 64, 128
	attention, a := readAttention(r)
	s, known := weighted(r.text("weight_dtype"), attention.series+r.text("mla_dtype"))
	if !known {
		return s
	}
	s.traits = append(s.traits, attention.traits...)
	params := hidden*(queryRank+latent+rope) + r.number("heads")*(queryRank*(headDim+rope)+latent*2*headDim+headDim*hidden)
	decodes, batch := r.text("step") != "", r.number("batch")
	tokens, context := batch, 0.0
	if decodes {
		context = r.number("step")
	} else {
		tokens, context = batch*r.number("tokens"), r.number("tokens")/2
	}
	s.size = fmt.Sprint(batch, context)
	s.predict = func(d *kernel.Device) float64 {
		rates, projections := d.Attention(a.kind, model.BF16, a.kv), d.Matmul(params, params*s.weights.Bytes(), s.weights)
		perPair := a.prefillFLOPs * rates.PerPrefillFLOP
		if decodes {
			perPair = rates.Decode(1, a.decodeFLOPs, a.bytes)
		}
		fixedUs := d.Terms[profile.LayerUs] + d.Terms[profile.QuantizeUs] + d.Terms[profile.LatentLayerUs]
		return d.Fixed(fixedUs) + projections.Seconds(tokens) + tokens*(context*perPair+d.LatentToken(a.width))
	}
	return s
}

func readAllReduce(r row) kernelSetting {
	gpus, elements := r.count("num_gpus"), r.number("elements")
	return kernelSetting{weights: model.BF16, series: fmt.Sprint(gpus), size: fmt.Sprint(elements), predict: func(d *kernel.Device) float64 {
		fabric := d.Fabric(gpus)
		reduce := fabric.AllReduce(2)
		return reduce.Seconds(elements)
	}}
}

// readExchange reads DeepSeek-V3's dispatch and combine. The NVLink table times them apart, so its rows are half an exchange.
func readExchange(r row) kernelSetting {
	const hidden, experts, hostGPUs = 7168, 8, 8
	tokens, prefill := r.number("tokens"), r.text("dispatch_sms") != ""
	var gpus int
	bytes, share := 3.0*hidden, 1.0 // out in FP8, and back in 16 bits
	switch op := r.text("op_name"); {
	case op == "" && strings.HasPrefix(r.text("gpu"), "GB"):
		gpus = hostGPUs / 2
	case op == "":
		gpus = hostGPUs * r.count("nodes")
	case op == "alltoall_combine" || op == "alltoall_dispatch" && r.text("dtype") == "bf16":
		gpus, prefill = r.count("ep"), true
		bytes, share = 4*hidden, 0.5
	default:
		return kernelSetting{}
	}
	return kernelSetting{weights: model.BF16, series: fmt.Sprint(gpus, r.text("op_name")), size: fmt.Sprint(tokens), predict: func(d *kernel.Device) float64 {
		fabric := d.Fabric(gpus)
		exchange := fabric.Exchange(bytes, experts)
		if prefill {
			return share * exchange.Seconds(0, tokens)
		}
		return share * exchange.Seconds(tokens, 0)
	}}
}

// microseconds sums a row's times.
func (r row) microseconds() (us float64) {
	for _, name := range []string{"us", "dispatch_us", "combine_us", "dispatch_transmit_us", "dispatch_notify_us", "combine_transmit_us", "combine_notify_us"} {
		if r.text(name) != "" {
			us += r.number(name)
		}
	}
	return us
}

func readKernels(dir string) ([]*kernelTiming, error) {
	var all []*kernelTiming
	for _, table := range kernelTables {
		var timings []*kernelTiming
		err := eachRow(filepath.Join(dir, table.name+".csv"), "gpu", func(r row) {
			g, listed := gpu.Find(r.text("gpu"))
			if s := table.read(r); listed && s.predict != nil && r.microseconds() > 0 {
				timings = append(timings, &kernelTiming{table: table.name, engine: r.text("engine"), gpu: g, kernelSetting: s, seconds: r.microseconds() / 1e6})
			}
		})
		if err != nil {
			return nil, err
		}
		timings = servedKernels(timings)
		if table.hasFloor {
			setFloors(timings)
		}
		all = append(all, timings...)
	}
	return all, nil
}

// servedKernels keeps the timings of kernels that a server would pick: an engine's fastest
// for a setting, unless that is far slower than another engine's, as a fallback kernel is.
func servedKernels(timings []*kernelTiming) (served []*kernelTiming) {
	const fallbackRatio = 2.5
	for _, rivals := range partition(timings, func(k *kernelTiming) string { return k.gpu.Name + k.series + k.size }) {
		slices.SortStableFunc(rivals, func(a, b *kernelTiming) int { return cmp.Compare(a.seconds, b.seconds) })
		for _, own := range partition(rivals, func(k *kernelTiming) string { return k.engine }) {
			if own[0].seconds < fallbackRatio*rivals[0].seconds {
				served = append(served, own[0])
			}
		}
	}
	return served
}

// setFloors takes a series' floor from what its smallest timing exceeds the priors by.
func setFloors(timings []*kernelTiming) {
	terms := profile.Priors()
	work := func(k *kernelTiming) float64 { return k.predict(k.device(&terms)) }
	for _, series := range partition(timings, func(k *kernelTiming) string { return k.gpu.Name + k.engine + k.series }) {
		smallest := slices.MinFunc(series, func(a, b *kernelTiming) int { return cmp.Compare(work(a), work(b)) })
		for _, k := range series {
			k.floor = max(0, smallest.seconds-work(smallest))
		}
	}
}

// fitKernels fits the terms that the kernel tables bear on. The result is where each fit to whole runs starts.
func fitKernels(timings []*kernelTiming) (*profile.Profile, error) {
	// A table's timings of one engine and format on one GPU count as groupWeight independent ones, and are thinned to groupSize.
	const groupWeight, groupSize = 4, 80
	problem := fit.Problem{Start: priors(), Parameters: parameters(kernelDesign), Noise: fit.Means{fit.TPOT: 0.12}}
	for _, own := range partition(timings, func(k *kernelTiming) string { return fmt.Sprint(k.table, k.Traits()) }) {
		group := fit.Group{Weight: groupWeight}
		for _, k := range thinned(own, groupSize) {
			group.Observations = append(group.Observations, k)
		}
		problem.Groups = append(problem.Groups, group)
	}
	solution, err := fit.Solve(problem)
	if err != nil {
		return nil, err
	}
	// The tables' routing is made up, so what was fitted to it says nothing of a real model's.
	for _, t := range []profile.Term{profile.ExpertSkew, profile.ExpertImbalance} {
		solution.Profile.Terms[t] = profile.Specs[t].Prior
	}
	return solution.Profile, nil
}

// thinned picks at most n items. Steps of the golden ratio spread them evenly, and fall into step with no grid.
func thinned[T any](items []T, n int) []T {
	if len(items) <= n {
		return items
	}
	picked := make([]T, n)
	for i := range picked {
		_, place := math.Modf(float64(i) * math.Phi)
		picked[i] = items[int(place*float64(len(items)))]
	}
	return picked
}
