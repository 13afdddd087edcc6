package scenario

import (
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/schema"
)

// Hardware is what one replica runs on, and how its steps are timed.
type Hardware struct {
	GPU     string  `yaml:"gpu" default:"h100" flag:"gpu" help:"A GPU of the catalogue, or a name for the one that gpu_spec describes."`
	GPUSpec GPUSpec `yaml:"gpu_spec" help:"Figures that replace the catalogue's, or describe a GPU that it lacks."`

	TP             int       `yaml:"tp" default:"1" min:"1" max:"1024" flag:"tp" help:"Tensor parallelism: GPUs that share each layer."`
	PP             int       `yaml:"pp" default:"1" min:"1" max:"256" flag:"pp" help:"Pipeline parallelism: stages that each hold some of the layers."`
	DP             int       `yaml:"dp" default:"1" min:"1" max:"1024" flag:"dp" help:"Data-parallel attention, for a mixture of experts: groups of tp GPUs that have their own requests and share the experts. A replica has tp × pp × dp GPUs."`
	ExpertParallel bool      `yaml:"expert_parallel" flag:"expert-parallel" help:"Give each GPU some whole experts, rather than a slice of every one."`
	Network        Bandwidth `yaml:"network" default:"50GB/s" min:"10MB/s" help:"Each GPU's bandwidth to other nodes, for a replica that spans several."`

	RedundantExperts int    `yaml:"redundant_experts" min:"0" max:"4096" help:"With expert_parallel: spare copies of each layer's busiest experts, which a load balancer (EPLB) places so as to even out the GPUs. They take memory."`
	ExpertKernels    string `yaml:"expert_kernels" default:"auto" enum:"auto,low_latency,throughput" help:"The expert kernels on Blackwell: low_latency is TensorRT-LLM's own, also in FlashInfer; throughput is DeepGEMM, CUTLASS or CuTe DSL. auto is throughput with dp above 1."`
	ExpertTraffic    string `yaml:"expert_traffic" default:"all_to_all" enum:"all_to_all,all_gather" help:"With dp and expert_parallel: all_to_all sends each token only to its experts' GPUs, as DeepEP does. all_gather sends every token to every GPU."`
	DualBatchOverlap bool   `yaml:"dual_batch_overlap" help:"With dp above 1: run a large step as two halves, so that one computes while the other's tokens travel to and from the experts."`
	CUDAGraphTokens  *int   `yaml:"cuda_graph_tokens" min:"0" max:"1000000" help:"The largest step, in tokens on one rank, that replays a CUDA graph; in larger ones the host launches each kernel. 0 is eager mode. By default 512 for vLLM, and every decode step for the other engines."`

	WeightDtype string `yaml:"weight_dtype" default:"auto" enum:"auto,fp32,bf16,fp16,fp8,int8,fp4,nvfp4,mxfp4,int4" flag:"weight-dtype" help:"Format of the weights. auto is the checkpoint's, and fp4 the GPU's own kind."`
	KVDtype     string `yaml:"kv_dtype" default:"auto" enum:"auto,bf16,fp16,fp8" flag:"kv-dtype" help:"Format of the KV cache. auto is 16 bits, unless the checkpoint asks for 8."`

	Timing   Timing   `yaml:"timing" help:"How the time of a step is worked out."`
	Profile  string   `yaml:"profile" flag:"profile" path:"true" help:"A file of fitted step-time terms, as calibrate writes, in place of the built-in ones."`
	StepTime Duration `yaml:"step_time" max:"24h" flag:"step-time" help:"Every engine step lasts exactly this long, with no other delay."`
}

// A GPUSpec is a data sheet. A figure left out is that of the catalogue's GPU.
type GPUSpec struct {
	Like       string    `yaml:"like" help:"For a GPU that the catalogue lacks: its closest relative there, which supplies the fitted terms, the link and the node size. By default h100."`
	BF16TFLOPS float64   `yaml:"bf16_tflops" min:"0" max:"1e7" help:"Peak dense 16-bit rate. Halve a figure that is given with sparsity."`
	FP8TFLOPS  float64   `yaml:"fp8_tflops" min:"0" max:"1e7" help:"Peak dense FP8 rate. By default in the same ratio to bf16_tflops as in the catalogue."`
	FP4TFLOPS  float64   `yaml:"fp4_tflops" min:"0" max:"1e7" help:"Peak dense FP4 rate. By default in the same ratio to bf16_tflops as in the catalogue."`
	FP32TFLOPS float64   `yaml:"fp32_tflops" min:"0" max:"1e7" help:"Peak 32-bit rate. By default half of bf16_tflops."`
	Memory     Bytes     `yaml:"memory" max:"1PiB" help:"Memory, as the driver reports it."`
	Bandwidth  Bandwidth `yaml:"bandwidth" help:"Peak memory bandwidth."`
	Link       Bandwidth `yaml:"link" help:"Bandwidth to the other GPUs of its node, one way."`
	PerNode    int       `yaml:"per_node" min:"0" max:"4096" help:"GPUs in a node, which that link joins."`
	USDPerHour float64   `yaml:"usd_per_hour" min:"0" max:"1e6" flag:"gpu-price" help:"Price of one GPU, in dollars an hour."`
}

// The step-time models.
const (
	TimingFitted   = "fitted"
	TimingRoofline = "roofline"
	TimingAB       = "ab"
)

// Timing chooses the step-time model.
type Timing struct {
	Model   string `yaml:"model" default:"fitted" enum:"fitted,roofline,ab" short:"true" flag:"timing" help:"fitted has terms fitted to real GPUs. roofline is the slower of arithmetic and memory traffic, at stated efficiencies. ab is Opal's form, at peak rates."`
	Kernels string `yaml:"kernels" default:"vllm" enum:"vllm,sglang,trtllm" help:"The engine whose fitted step times apply; it does not change the scheduler. Left at vllm, it follows engine.kind."`

	ComputeEfficiency float64 `yaml:"compute_efficiency" default:"0.6" min:"0.001" max:"1" help:"For roofline: the share of peak arithmetic that is reached."`
	MemoryEfficiency  float64 `yaml:"memory_efficiency" default:"0.75" min:"0.001" max:"1" help:"For roofline: the share of peak bandwidth that is reached."`
	A                 float64 `yaml:"a" min:"0" max:"1e6" help:"For ab and roofline: a prompt of n tokens costs a × hidden size × n² operations in each layer's attention. By default 4 for ab, and the model's own count for roofline."`
	B                 float64 `yaml:"b" min:"0" max:"1e6" help:"For ab and roofline: a token costs b × hidden size² operations in each layer's matrices. By default 24 for ab, and the model's own count for roofline."`
}

func (p *Pool) checkHardware(ck *schema.Checker) {
	const maxGPUs = 4096
	if gpus := p.TP * p.PP * p.DP; gpus > maxGPUs {
		ck.Errorf(&p.TP, "tp × pp × dp is %d GPUs; a replica may have %d", gpus, maxGPUs)
	}
	if !p.ExpertParallel {
		ck.Unused(&p.RedundantExperts, "it needs expert_parallel")
	}
	if p.DP == 1 || !p.ExpertParallel {
		ck.Unused(&p.ExpertTraffic, "it needs expert_parallel and dp above 1")
	}
	if p.DP == 1 {
		ck.Unused(&p.DualBatchOverlap, "it needs dp above 1")
	}
	t := &p.Timing
	if p.StepTime > 0 {
		g := &p.GPUSpec
		for _, field := range []any{
			t, &p.Profile, &p.Network, &p.DualBatchOverlap, &p.CUDAGraphTokens, &p.ExpertKernels, &p.ExpertTraffic, &p.Engine.Speculative.DraftCost,
			&g.BF16TFLOPS, &g.FP8TFLOPS, &g.FP4TFLOPS, &g.FP32TFLOPS, &g.Bandwidth, &g.Link,
		} {
			ck.Unused(field, "step_time fixes the time of every step")
		}
		return
	}
	if t.Model != TimingFitted {
		for _, field := range []any{&t.Kernels, &p.Profile, &p.Network, &p.GPUSpec.Link, &p.DualBatchOverlap, &p.CUDAGraphTokens, &p.ExpertKernels, &p.ExpertTraffic} {
			ck.Unused(field, "only the fitted timing model uses it")
		}
	}
	if p.TP*p.PP*p.DP == 1 {
		ck.Unused(&p.Network, "a replica has one GPU")
	}
	if t.Model != TimingRoofline {
		ck.Unused(&t.ComputeEfficiency, "it needs timing.model: roofline")
		ck.Unused(&t.MemoryEfficiency, "it needs timing.model: roofline")
	}
	if t.Model == TimingFitted {
		ck.Unused(&t.A, "it needs timing.model: ab or roofline")
		ck.Unused(&t.B, "it needs timing.model: ab or roofline")
	}
}

// leftOverSpecs warns where a flag chose a GPU while a file's gpu_spec, written for another, still holds.
func (s *Scenario) leftOverSpecs() (warnings notice.List) {
	isFlag := func(source string) bool { return strings.HasPrefix(source, "-") }
	for _, name := range s.Cluster.poolNames() {
		pool, path := s.Cluster.Pools[name], schema.Join("cluster.pools", name)
		chosen := s.origins[path+".gpu"]
		if pool == nil || pool.GPUSpec == (GPUSpec{}) || !isFlag(chosen.Source) {
			continue
		}
		var keys []string
		var file string
		for _, figure := range schema.Values(&pool.GPUSpec, nil) {
			if at := s.origins[path+".gpu_spec."+figure.Path]; at.Source != "" && !isFlag(at.Source) {
				keys = append(keys, figure.Path)
				file = at.Source
			}
		}
		if len(keys) > 0 {
			warnings.Warnf(notice.About("gpu-spec-kept", name), "%s names %s, but gpu_spec in %s still replaces its %s; to drop that, add --set %s.gpu_spec=null.",
				chosen.Source, pool.GPU, file, strings.Join(keys, ", "), path)
		}
	}
	return warnings
}
