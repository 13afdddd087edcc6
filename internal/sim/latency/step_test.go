package latency

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/sim/gpu"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/internal/testkit/shareddata"
	"github.com/loadline/loadline/scenario"
)

func (b *Batch) addDecodes(n, context, window int) {
	b.Decodes += n
	b.DecodeContext += n * context
	b.DecodeWindowed += n * min(context, window)
}

func decodes(r *Replica, n, context int) *Batch {
	var b Batch
	b.addDecodes(n, context, r.Window)
	return &b
}

func prompt(r *Replica, tokens int) *Batch {
	var b Batch
	b.AddPrefill(0, tokens, r.Window)
	return &b
}

func costMs(r *Replica, b *Batch) float64 { return r.Step.Cost(b).Seconds() * 1e3 }

// eachReplica visits every model on every GPU, in some random layouts that fit, formats and timing models.
func eachReplica(t *testing.T, random *rand.Rand, visit func(*Replica)) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	s := scenario.New()
	pool := s.Cluster.Pools["default"]
	pool.Timing.ComputeEfficiency = 1
	pool.Timing.MemoryEfficiency = 1
	pool.Engine.Speculative.Tokens = 2
	for _, shape := range model.All() {
		visited := 0
		for _, g := range gpu.All() {
			for _, timing := range []string{"fitted", "fitted", "fitted", "roofline"} {
				s.Model = shape.Name
				pool.GPU = g.Name
				pool.Timing.Model = timing
				pool.Timing.Kernels = pick("vllm", "vllm", "sglang", "trtllm")
				pool.WeightDtype, pool.KVDtype = pick("auto", "auto", "fp8", "fp4", "int4", "int8"), pick("auto", "fp8")
				pool.Engine.Version = pick("0.10.2", "latest")
				layouts, err := Layouts(s, pool)
				if err != nil {
					t.Fatal(err)
				} else if len(layouts) == 0 {
					continue
				}
				layouts[random.IntN(len(layouts))].ApplyTo(pool)
				r, err := Resolve(s, pool)
				if err != nil {
					t.Fatalf("a listed layout does not resolve: %v", err)
				}
				visit(r)
				visited++
			}
		}
		if visited < 25 {
			t.Errorf("%s ran on only %d machines", shape.Name, visited)
		}
	}
}

// physicalFloor is the least time that any software could take, worked out from the shape and the data sheet alone.
func physicalFloor(r *Replica, b *Batch) float64 {
	s, g := &r.Machine.Model, &r.Machine.GPU
	work, head := s.Work(1), s.Shard(1, 1)[model.PartHead].Params
	peak := g.BF16TFLOPS
	if narrowest := s.Weights(); narrowest.FourBit() {
		peak = max(peak, g.FP8TFLOPS, g.FP4TFLOPS)
	} else if narrowest.Quantized() {
		peak = max(2*peak, g.FP8TFLOPS)
	}
	pairFLOPs := func(w model.PairWork, pairs int) float64 { return min(w.DecodeFLOPs, w.PrefillFLOPs) * float64(pairs) }
	attention := pairFLOPs(work.Full, b.PrefillPairs+b.DecodeContext) + pairFLOPs(work.Windowed, b.PrefillWindowedPairs+b.DecodeWindowed)
	attentionPeak := g.BF16TFLOPS
	if s.Precision.KV == model.FP8 {
		attentionPeak = max(attentionPeak, g.FP8TFLOPS)
	}
	compute := 2*(s.ActiveParams()-head)*float64(b.Decodes+b.Drafts+b.PrefillTokens)/peak + attention/attentionPeak

	bytes := s.ActiveParams()*s.Weights().Bytes()*float64(r.Machine.PP) + // the stages take turns
		work.Full.Bytes*float64(b.DecodeContext) + work.Windowed.Bytes*float64(b.DecodeWindowed)
	return max(compute/tera, bytes/(g.BandwidthGBs*giga)) / float64(r.GPUs)
}

// addWork adds one random piece of work to a batch.
func addWork(random *rand.Rand, r *Replica, b *Batch) {
	size := func(most float64) int { return int(math.Pow(most, random.Float64())) }
	switch kind := random.IntN(6); {
	case kind == 0:
		b.AddPrefill(size(1e5)-1, size(2e4), r.Window)
	case kind == 1 && b.Decodes > 0:
		b.DecodeContext += size(1e6)
	case kind == 2 && b.Drafts < 2*b.Decodes:
		b.Drafts += size(float64(2*b.Decodes - b.Drafts))
	default:
		b.addDecodes(size(700), size(1e5), r.Window)
	}
}

func TestNoStepBeatsTheGPUAndMoreWorkIsNeverFaster(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	eachReplica(t, random, func(r *Replica) {
		for range 8 {
			var b Batch
			last := 0.0
			for range 8 {
				before := b
				addWork(random, r, &b)
				seconds := r.Step.Cost(&b).Seconds()
				if floor := physicalFloor(r, &b); seconds < floor-1e-9 {
					t.Fatalf("%v, %v: %+v takes %g s, and physics needs %g", r.Machine, r.Machine.Layout, b, seconds, floor)
				}
				if seconds < last-1e-9 {
					t.Fatalf("%v, %v: %+v takes %g s, but the smaller %+v takes %g", r.Machine, r.Machine.Layout, b, seconds, before, last)
				}
				last = seconds
			}
		}
	})
}

func TestDecodeTableEqualsTheFullModel(t *testing.T) {
	for _, pool := range []string{"tp: 8, gpu: b200", "tp: 8, gpu: h200, engine: {version: 0.10.2}", "dp: 16, expert_parallel: true"} {
		for _, name := range []string{"gpt-oss-120b", "deepseek-v3.2"} {
			r := resolved(t, name, pool)
			full := r.Machine.Work().Timed(new(profile.BuiltIn().TermsFor(r.Machine.Traits())))
			for n := 1; n < 1100; n += 7 {
				if b := decodes(r, n, 3*n); (r.Step.Cost(b) - full.Cost(b)).Abs() > 1 {
					t.Fatalf("%s, %s, %d decodes: table %v, full model %v", name, pool, n, r.Step.Cost(b), full.Cost(b))
				}
			}
		}
	}
}

func TestABFormGivesOpalsWorkedValues(t *testing.T) {
	r := resolved(t, "llama-3.1-8b", "timing: ab, gpu_spec: {bf16_tflops: 989.5, bandwidth: 3.3TB/s}")
	if got := fmt.Sprintf("%.2f %.3f", costMs(r, prompt(r, 4096)), costMs(r, decodes(r, 8, 4096))); got != "62.23 6.168" {
		t.Errorf("prefill and decode take %s ms, want 62.23 6.168", got)
	}
}

func TestRooflineByHand(t *testing.T) {
	r := resolved(t, "llama-3.1-8b", "timing: {model: roofline, compute_efficiency: 0.5, memory_efficiency: 0.8}")
	const layers, head = 6979321856, 525336576
	for _, c := range []struct {
		batch  *Batch
		wantMs float64
	}{
		{decodes(r, 10, 1000), (2*(layers+head) + 10*1000*131072) / (0.8 * 3350e6)},
		{prompt(r, 2000), (2*layers*2000 + 2*head + 32*4*4096*2000*2001/2) / (0.5 * 989e9)},
	} {
		if got := costMs(r, c.batch); math.Abs(got-c.wantMs) > 1e-5 {
			t.Errorf("%+v takes %.5f ms, want %.5f", *c.batch, got, c.wantMs)
		}
	}
	if r.FrontEnd != 0 || r.Async {
		t.Errorf("a roofline has a front end of %v, and async %v", r.FrontEnd, r.Async)
	}
}

func TestEachChoiceMovesAStepTheRightWay(t *testing.T) {
	long := func(r *Replica) *Batch { return prompt(r, 8000) }
	one := func(r *Replica) *Batch { return decodes(r, 1, 500) }
	many := func(r *Replica) *Batch { return decodes(r, 256, 8000) }
	for _, c := range []struct {
		model, faster, slower string
		batch                 func(*Replica) *Batch
	}{
		{"llama-3.1-70b", "tp: 8", "tp: 4", one},
		{"llama-3.1-70b", "tp: 4, weight_dtype: fp8", "tp: 4", long},
		{"llama-3.1-70b", "tp: 4, weight_dtype: fp8", "tp: 4, weight_dtype: int4", long},
		{"llama-3.1-70b", "tp: 4, weight_dtype: int4", "tp: 4, weight_dtype: fp8", one},
		{"llama-3.1-70b", "tp: 4, kv_dtype: fp8", "tp: 4", many},
		{"llama-3.1-70b", "tp: 4", "tp: 4, gpu_spec: {link: 50GB/s}", long},
		{"llama-3.1-70b", "tp: 4", "tp: 4, engine: {async_scheduling: false}", many},
		{"llama-3.1-405b", "tp: 16, gpu_spec: {per_node: 16}", "tp: 16", long},
		{"llama-3.1-405b", "tp: 16", "tp: 16, network: 100Gbit/s", long},
		{"llama-3.1-405b", "tp: 16", "tp: 8, pp: 2", one},
		{"llama-3.1-405b", "tp: 8, pp: 4", "tp: 8, pp: 2", many},
		{"deepseek-v3", "dp: 16, expert_parallel: true", "tp: 16", many},
		{"deepseek-v3", "tp: 16", "dp: 16, expert_parallel: true", long},
		{"mixtral-8x7b", "tp: 8", "tp: 8, expert_parallel: true", one},
	} {
		faster, slower := resolved(t, c.model, c.faster), resolved(t, c.model, c.slower)
		if a, b := costMs(faster, c.batch(faster)), costMs(slower, c.batch(slower)); a >= b {
			t.Errorf("%s takes %.2f ms with %s, and %.2f with %s", c.model, a, c.faster, b, c.slower)
		}
	}
}

// These runs had real text, and the kernels that their launch files name. Their prompts
// were not published, and matter little beside the replies.
func TestDecodeStepsOfFullServers(t *testing.T) {
	table, err := textfile.OpenTable(shareddata.Path(t, "measurements/decode_batches.csv"), "model")
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	cell := func(name string) string { return table.Text(table.Require(name)) }
	number := func(name string) float64 { return table.Float(table.Require(name)) }
	errors := map[string][]float64{}
	for table.Next() {
		if cell("config") == "" || cell("task") != "lm-arena-chat" || number("max_num_seqs") > 256 {
			continue
		}
		kernels := "throughput"
		if strings.HasPrefix(cell("model"), "deepseek-ai/") {
			kernels = "low_latency"
		}
		r := resolved(t, shareddata.Path(t, "measurements/models/"+cell("config")), fmt.Sprintf(
			"gpu: %s, tp: %s, expert_parallel: %v, expert_kernels: %s, weight_dtype: %s, engine: {version: 0.11.1, async_scheduling: true, max_num_seqs: 256, gpu_memory_utilization: 1}",
			cell("gpu"), cell("num_gpus"), number("ep") > 1, kernels, cell("weight_dtype")))
		const assumedPrompt = 400
		mean, spread := number("output_mean"), number("output_stdev")
		b := decodes(r, int(math.Round(number("avg_batch"))), assumedPrompt+int((mean*mean+spread*spread)/(2*mean)))
		kind, _, _ := strings.Cut(r.Machine.Model.Kind(), "+")
		kind += " on " + r.Machine.GPU.Name
		errors[kind] = append(errors[kind], 100*(costMs(r, b)/number("gap_p50_ms")-1))
	}
	// This is a regression test: these runs are in the fit, and docs/accuracy.md has their held-out errors.
	for kind, stated := range map[string]float64{"dense on h100": 0, "dense on b200": -1, "moe on h100": 0, "moe on b200": 1} {
		slices.Sort(errors[kind])
		median := errors[kind][len(errors[kind])/2]
		t.Logf("%s: median error %+.0f%% over %d runs", kind, median, len(errors[kind]))
		if math.Abs(median-stated) > 3 {
			t.Errorf("%s: the median error is no longer %+g%%", kind, stated)
		}
	}
}

func BenchmarkDecodeStep(b *testing.B) {
	r := resolved(b, "gpt-oss-120b", "tp: 4")
	for batch := decodes(r, 64, 1000); b.Loop(); batch.DecodeContext += 64 {
		r.Step.Cost(batch)
	}
}

func BenchmarkPrefillStep(b *testing.B) {
	r := resolved(b, "gpt-oss-120b", "tp: 4")
	for batch := prompt(r, 1000); b.Loop(); {
		r.Step.Cost(batch)
	}
}

func BenchmarkResolve(b *testing.B) {
	s := scenario.New()
	s.Model = "gpt-oss-20b"
	for b.Loop() {
		if _, err := Resolve(s, s.Cluster.Pools["default"]); err != nil {
			b.Fatal(err)
		}
	}
}
