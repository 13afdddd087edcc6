// Package profile holds the fitted terms of the step-time model, and the file that stores them.
package profile

import "math"

// A Term is one fitted quantity.
type Term int

// The terms. Specs says what each means.
const (
	MatmulEfficiency Term = iota
	NarrowSpeedup
	MatmulRampTokens
	WeightReadEfficiency
	ExpertEfficiency
	ExpertReadEfficiency
	ExpertRampTokens
	ExpertSkew
	AttentionEfficiency
	KVReadEfficiency
	ActivationPasses
	RoutedPasses
	SamplerPasses
	LayerUs
	ExpertLayerUs
	AllReduceUs
	LinkEfficiency
	LaunchUs
	HostStepUs
	HostRequestUs
	FrontEndUs
	FrontEndTokenUs
	NumTerms
)

// Terms are a value for each Term.
type Terms [NumTerms]float64

// A Spec describes a term.
type Spec struct {
	Name string
	// Prior is what data sheets and common experience suggest. Every fit starts from it.
	Prior float64
	// Share says that the term lies between 0 and 1.
	Share   bool
	Meaning string
}

// Specs describes every term.
var Specs = [NumTerms]Spec{
	MatmulEfficiency:     {"matmul_efficiency", 0.65, true, "share of the 16-bit peak that large matrix products reach"},
	NarrowSpeedup:        {"narrow_speedup", 0.8, true, "power of a narrow format's peak over the 16-bit peak that is gained"},
	MatmulRampTokens:     {"matmul_ramp_tokens", 64, false, "tokens' worth of arithmetic lost to part-filled tiles"},
	WeightReadEfficiency: {"weight_read_efficiency", 0.85, true, "share of peak bandwidth in reading dense weights"},
	ExpertEfficiency:     {"expert_efficiency", 0.6, true, "arithmetic rate of experts, relative to dense matrices"},
	ExpertReadEfficiency: {"expert_read_efficiency", 0.8, true, "share of peak bandwidth in reading experts"},
	ExpertRampTokens:     {"expert_ramp_tokens", 16, false, "tokens' worth of arithmetic lost to padding, for each expert in use"},
	ExpertSkew:           {"expert_skew", 0.3, false, "variance of the experts' popularity, over its mean squared"},
	AttentionEfficiency:  {"attention_efficiency", 0.5, true, "share of the 16-bit peak in attention"},
	KVReadEfficiency:     {"kv_read_efficiency", 0.8, true, "share of peak bandwidth in reading the KV cache"},
	ActivationPasses:     {"activation_passes", 15, false, "times that a layer's small kernels move a token's hidden state"},
	RoutedPasses:         {"routed_passes", 6, false, "times that it is moved for each expert that it goes to"},
	SamplerPasses:        {"sampler_passes", 10, false, "times that sampling moves a request's logits"},
	LayerUs:              {"layer_us", 40, false, "fixed time of a layer's kernels"},
	ExpertLayerUs:        {"expert_layer_us", 20, false, "further fixed time of a layer with experts"},
	AllReduceUs:          {"all_reduce_us", 6, false, "latency of an all-reduce between two GPUs"},
	LinkEfficiency:       {"link_efficiency", 0.7, true, "share of the link's bandwidth in collectives"},
	LaunchUs:             {"launch_us", 400, false, "host time to launch a layer of a step that is too large for a CUDA graph"},
	HostStepUs:           {"host_step_us", 700, false, "host time to plan a step"},
	HostRequestUs:        {"host_request_us", 10, false, "further host time for each request in it"},
	FrontEndUs:           {"front_end_us", 6000, false, "time of a request in HTTP and the API server"},
	FrontEndTokenUs:      {"front_end_token_us", 3, false, "time to tokenize a prompt token"},
}

func (t Term) String() string { return Specs[t].Name }

// Priors returns every term's prior.
func Priors() Terms {
	var terms Terms
	for t := range terms {
		terms[t] = Specs[t].Prior
	}
	return terms
}

// Scale multiplies a value of the term by a factor. For a share it
// multiplies the odds, so that no factor can take it past 1.
func (t Term) Scale(value, factor float64) float64 {
	if Specs[t].Share {
		return value * factor / (1 - value + value*factor)
	}
	return value * factor
}

// round keeps four significant digits, which is more than any fit knows.
func round(v float64) float64 {
	if v == 0 {
		return 0
	}
	scale := math.Pow(10, 3-math.Floor(math.Log10(v)))
	return math.Round(v*scale) / scale
}
