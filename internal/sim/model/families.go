package model

import (
	"maps"
	"slices"
	"strings"
)

// A family holds what a model_type implies and its config does not say.
type family struct {
	// readLayers is nil for a family whose layers the usual keys describe.
	readLayers func(*reader) []Layer

	tied, ungated bool
	gatedOutput   bool // Its attention has an output gate.
	sharedExpert  bool // It has one shared expert, which is not in the config.
	fullEvery     int  // Every nth layer attends to the whole context, and the others to a window or linearly.
	mixerModules  bool // Its checkpoints call every block "mixer".
	keyNorm       KeyNorm

	// These are the defaults of keys that its configs may leave out.
	vocab, maxLen, heads, kvHeads, headDim int
}

// A KeyNorm is how attention normalizes its queries and keys.
type KeyNorm int

// The ways. A norm across all heads takes a further all-reduce, since tensor parallelism deals the heads out.
const (
	NoKeyNorm KeyNorm = iota
	NormEachHead
	NormAcrossHeads
)

// KeyNorm is that of the model's family.
func (s *Shape) KeyNorm() KeyNorm { return families[s.Family].keyNorm }

var (
	eachHead    = family{keyNorm: NormEachHead}
	acrossHeads = family{keyNorm: NormAcrossHeads}
	qwenLinear  = family{gatedOutput: true, fullEvery: 4, keyNorm: NormEachHead}
	gemma4      = family{readLayers: (*reader).gemma4Layers, tied: true, fullEvery: 6, headDim: 256, keyNorm: NormEachHead}
	deepSeek4   = family{readLayers: (*reader).deepSeek4Layers}
	miniMax3    = family{readLayers: (*reader).miniMax3Layers, keyNorm: NormEachHead}
	miMo2       = family{readLayers: (*reader).miMo2Layers}
	step3       = family{readLayers: (*reader).step3Layers, keyNorm: NormEachHead}
)

// families has a row for each model_type whose layers are known.
var families = map[string]family{
	"llama": {}, "llama4_text": {fullEvery: 4, sharedExpert: true},
	"mistral": {}, "ministral": {}, "ministral3": {}, "mistral4": {}, "mixtral": {},
	"qwen2": {}, "qwen2_moe": {}, "qwen3": eachHead, "qwen3_moe": eachHead,
	"qwen2_vl": {}, "qwen2_vl_text": {}, "qwen2_5_vl": {}, "qwen2_5_vl_text": {}, "qwen3_vl_text": eachHead, "qwen3_vl_moe_text": eachHead,
	"qwen3_next": qwenLinear, "qwen3_5_text": qwenLinear, "qwen3_5_moe_text": qwenLinear,
	"deepseek": {}, "deepseek_v2": {}, "deepseek_v3": {}, "deepseek_v32": {}, "deepseek_v4": deepSeek4, "deepseek_ref": deepSeek4,
	"kimi_k2": {}, "kimi_linear": {readLayers: (*reader).kimiLinearLayers},
	"glm": {}, "glm4": {}, "glm4_moe": {}, "glm4_moe_lite": {}, "glm_moe_dsa": {},
	"minimax_m2": acrossHeads, "minimax_m3": miniMax3, "minimax_m3_text": miniMax3, "minimax_m3_vl": miniMax3,
	"mimo": {}, "mimo_v2_flash": miMo2, "step3p5": step3, "step3p7": step3,
	"gpt_oss": {fullEvery: 2},
	"granite": {}, "granitemoe": {}, "granitemoeshared": {}, "granitemoehybrid": {}, "bamba": {},
	"olmo": {}, "olmo2": acrossHeads, "olmo3": acrossHeads, "olmoe": acrossHeads, "phi3": {}, "phimoe": {}, "smollm3": {tied: true},
	"internlm2": {}, "internlm3": {}, "stablelm": {}, "seed_oss": {},
	"phi": {ungated: true}, "gpt_neox": {ungated: true}, "starcoder2": {ungated: true, tied: true},
	"nemotron":     {ungated: true},
	"nemotron_h":   {readLayers: (*reader).nemotronHLayers, ungated: true, mixerModules: true},
	"nemotron-nas": {readLayers: (*reader).nemotronNASLayers},
	"cohere":       {tied: true}, "cohere2": {tied: true, fullEvery: 4},
	"gemma":       {tied: true, headDim: 256},
	"gemma2":      {tied: true, headDim: 256, fullEvery: 2},
	"gemma3_text": {tied: true, headDim: 256, fullEvery: 6, vocab: 262208, maxLen: 131072, heads: 8, kvHeads: 4, keyNorm: NormEachHead},
	"gemma4_text": gemma4,
}

// Families lists the model types that are understood.
func Families() []string { return slices.Sorted(maps.Keys(families)) }

// moduleName is the name that the family's checkpoints have for a module of a layer.
func (f family) moduleName(usual string) string {
	if _, inner, _ := strings.Cut(usual, "."); f.mixerModules {
		return "mixer." + inner
	}
	return usual
}
