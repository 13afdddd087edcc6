// Package profile holds the fitted terms of the step-time model, and the file that stores them.
package profile

import "math"

// A Term is one fitted quantity.
type Term int

// The terms. Specs says what each means.
const (
	MatmulEfficiency Term = iota
	MatmulPicojoules
	NarrowSpeedup
	MatmulRampTokens
	OverlapLoss
	WeightReadEfficiency
	ExpertEfficiency
	ExpertReadEfficiency
	ExpertRampTokens
	IdleExpertTokens
	ExpertSkew
	ExpertImbalance
	RebalancedShare
	AttentionEfficiency
	KVReadEfficiency
	NarrowKVSpeedup
	LatentReadEfficiency
	LatentDecodeEfficiency
	LatentPrefillEfficiency
	LatentPasses
	SparseEfficiency
	ScanEfficiency
	ActivationPasses
	InnerPasses
	RoutedPasses
	GatherPasses
	SamplerPasses
	ClockShare
	StepUs
	LayerUs
	ExpertLayerUs
	ExpertChoiceGrowth
	ExpertDoublingUs
	SharedExpertUs
	KeyNormUs
	LatentLayerUs
	SparseLayerUs
	RecurrentLayerUs
	QuantizeUs
	AllReduceUs
	AllReduceKnee
	KeyNormReduces
	LinkEfficiency
	MeshPenalty
	DispatchUs
	DispatchEfficiency
	NetworkUs
	NetworkHopUs
	NetworkEfficiency
	NetworkReduceEfficiency
	RankSyncUs
	DraftLayers
	DraftUs
	DraftRequestUs
	DraftDiversity
	DraftRereadShare
	LaunchUs
	ExpertLaunchUs
	MixerLaunchUs
	HostStepUs
	HostRequestUs
	HandoffUs
	FrontEndUs
	FrontEndTokenUs
	ColdStartMs
	BurstStallMs
	IdlePower
	BusyPower
	ArithmeticPower
	MemoryPower
	StreamChunkUs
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
	MatmulEfficiency:        {"matmul_efficiency", 0.9, true, "share of the peak that large matrix products would reach with unlimited power"},
	MatmulPicojoules:        {"matmul_picojoules", 0.35, false, "energy of a 16-bit operation, by which the power limit slows the clock"},
	NarrowSpeedup:           {"narrow_speedup", 0.8, true, "power of a narrow format's peak over the 16-bit peak that is gained"},
	MatmulRampTokens:        {"matmul_ramp_tokens", 32, false, "tokens' worth of arithmetic lost to part-filled tiles"},
	OverlapLoss:             {"overlap_loss", 0.3, true, "time added when arithmetic and memory traffic take equally long, as a share of either"},
	WeightReadEfficiency:    {"weight_read_efficiency", 0.85, true, "share of peak bandwidth in reading dense weights"},
	ExpertEfficiency:        {"expert_efficiency", 0.6, true, "arithmetic rate of experts, relative to dense matrices"},
	ExpertReadEfficiency:    {"expert_read_efficiency", 0.85, true, "share of peak bandwidth in reading experts"},
	ExpertRampTokens:        {"expert_ramp_tokens", 16, false, "tokens' worth of arithmetic lost to padding, for each expert in use"},
	IdleExpertTokens:        {"idle_expert_tokens", 0.1, false, "the same for each expert, in use or not, with kernels whose shapes are fixed"},
	ExpertSkew:              {"expert_skew", 0.5, false, "variance of the experts' popularity, over its mean squared"},
	ExpertImbalance:         {"expert_imbalance", 1, false, "variance of the experts' load that falls unevenly on the GPUs that own them"},
	RebalancedShare:         {"rebalanced_share", 0.3, true, "share of that variance that is left with spare copies of the busiest experts"},
	AttentionEfficiency:     {"attention_efficiency", 0.7, true, "arithmetic rate of attention, relative to what the power limit allows"},
	KVReadEfficiency:        {"kv_read_efficiency", 0.85, true, "share of peak bandwidth in reading a 16-bit KV cache"},
	NarrowKVSpeedup:         {"narrow_kv_speedup", 0.6, true, "power of 2 that an 8-bit KV cache is read faster by"},
	LatentReadEfficiency:    {"latent_read_efficiency", 0.75, true, "share of peak bandwidth in reading a cache of latents"},
	LatentDecodeEfficiency:  {"latent_decode_efficiency", 0.7, true, "arithmetic rate of latent attention in decode"},
	LatentPrefillEfficiency: {"latent_prefill_efficiency", 0.7, true, "arithmetic rate of latent attention in prefill"},
	LatentPasses:            {"latent_passes", 5, false, "times that latent attention moves a token's queries, keys and values"},
	SparseEfficiency:        {"sparse_efficiency", 0.5, true, "arithmetic rate of sparse attention, relative to latent attention in decode"},
	ScanEfficiency:          {"scan_efficiency", 0.03, true, "arithmetic rate of a recurrent layer's scan, relative to attention"},
	ActivationPasses:        {"activation_passes", 15, false, "times that a layer's small kernels move a token's hidden state"},
	InnerPasses:             {"inner_passes", 4, false, "times that they move its values inside a layer, which tensor parallelism divides"},
	RoutedPasses:            {"routed_passes", 6, false, "times that it is moved for each expert that it goes to"},
	GatherPasses:            {"gather_passes", 1, false, "the same on the GPU that sends it, with expert parallelism"},
	SamplerPasses:           {"sampler_passes", 10, false, "times that sampling moves a request's logits"},
	ClockShare:              {"clock_share", 0.6, true, "share of the fixed times below that follows the GPU's clock"},
	StepUs:                  {"step_us", 300, false, "fixed GPU time of a step, at 2 GHz: its inputs, embedding and sampler"},
	LayerUs:                 {"layer_us", 20, false, "fixed time of the kernels of an attention, Mamba or dense layer"},
	ExpertLayerUs:           {"expert_layer_us", 35, false, "the same for a layer of routed experts"},
	ExpertChoiceGrowth:      {"expert_choice_growth", 0.35, false, "power of the experts that a token chooses, over 4, that this time grows by with more than 4"},
	ExpertDoublingUs:        {"expert_doubling_us", 2, false, "its growth for each doubling of the batch, up to 64 tokens"},
	SharedExpertUs:          {"shared_expert_us", 20, false, "fixed time of a shared expert, and joining it with the routed ones"},
	KeyNormUs:               {"key_norm_us", 5, false, "further fixed time of attention that normalizes its queries and keys"},
	LatentLayerUs:           {"latent_layer_us", 30, false, "further fixed time of latent attention"},
	SparseLayerUs:           {"sparse_layer_us", 60, false, "further fixed time of a sparse layer's indexer"},
	RecurrentLayerUs:        {"recurrent_layer_us", 15, false, "further fixed time of a Mamba or linear-attention layer"},
	QuantizeUs:              {"quantize_us", 10, false, "further fixed time of a layer that quantizes its inputs"},
	AllReduceUs:             {"all_reduce_us", 5, false, "latency of an all-reduce between two GPUs"},
	AllReduceKnee:           {"all_reduce_knee", 0.5, false, "time added to messages of middle size, as a share of the geometric mean of latency and transfer"},
	KeyNormReduces:          {"key_norm_reduces", 1, false, "all-reduces' worth of latency in a layer that normalizes queries and keys across all heads"},
	LinkEfficiency:          {"link_efficiency", 0.7, true, "share of the link's bandwidth in collectives"},
	MeshPenalty:             {"mesh_penalty", 0.8, true, "power of the share of a mesh's wires in use that its bandwidth follows"},
	DispatchUs:              {"dispatch_us", 10, false, "latency of a dispatch to experts, or of a combine, between two GPUs"},
	DispatchEfficiency:      {"dispatch_efficiency", 0.6, true, "share of the link's bandwidth in dispatch and combine"},
	NetworkUs:               {"network_us", 25, false, "latency added to a dispatch or a combine that leaves the node"},
	NetworkHopUs:            {"network_hop_us", 8, false, "latency of each hop of an all-reduce or an all-gather that leaves the node"},
	NetworkEfficiency:       {"network_efficiency", 0.8, true, "share of the network's bandwidth in dispatch and combine"},
	NetworkReduceEfficiency: {"network_reduce_efficiency", 0.5, true, "share of the network's bandwidth in an all-reduce or an all-gather"},
	RankSyncUs:              {"rank_sync_us", 500, false, "time for data-parallel ranks to agree on a step"},
	DraftLayers:             {"draft_layers", 1.5, false, "time of a draft head's layer, in layers of the model"},
	DraftUs:                 {"draft_us", 300, false, "fixed time of each pass of a draft head"},
	DraftRequestUs:          {"draft_request_us", 3, false, "further time of a pass for each request"},
	DraftDiversity:          {"draft_diversity", 0.7, true, "share of a token that a draft counts as in the choice of experts"},
	DraftRereadShare:        {"draft_reread_share", 0.2, true, "share of a request's KV cache that is read again for each draft"},
	LaunchUs:                {"launch_us", 250, false, "host time to launch a layer in a step too large for a CUDA graph"},
	ExpertLaunchUs:          {"expert_launch_us", 400, false, "the same for a layer of routed experts"},
	MixerLaunchUs:           {"mixer_launch_us", 700, false, "further launch time of latent attention or a recurrent layer"},
	HostStepUs:              {"host_step_us", 500, false, "host time to plan a step"},
	HostRequestUs:           {"host_request_us", 10, false, "further host time for each request in it"},
	HandoffUs:               {"handoff_us", 1500, false, "time for a prefill replica to start sending a request's KV, during which its GPU waits"},
	FrontEndUs:              {"front_end_us", 6000, false, "time of a request in HTTP and the API server"},
	FrontEndTokenUs:         {"front_end_token_us", 3, false, "time to tokenize a prompt token"},
	ColdStartMs:             {"cold_start_ms", 50, false, "stall of a fresh server while it compiles kernels, which only a benchmark's first wave meets"},
	BurstStallMs:            {"burst_stall_ms", 20, false, "stall that a benchmark's first wave meets even after a warm-up"},
	IdlePower:               {"idle_power", 0.16, true, "share of its power limit that a GPU draws with a model loaded and nothing to do"},
	BusyPower:               {"busy_power", 0.2, false, "activity of any step; each unit of activity takes the draw 63% of the rest of the way to the limit"},
	ArithmeticPower:         {"arithmetic_power", 6, false, "further activity at peak arithmetic"},
	MemoryPower:             {"memory_power", 1.3, false, "further activity at peak bandwidth"},
	StreamChunkUs:           {"stream_chunk_us", 25, false, "time of an API server for each chunk of a reply that it streams"},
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
