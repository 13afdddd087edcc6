package model

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/badinput"
)

// tiny is a config with some more keys, which win.
func tiny(more string) string {
	return `{"model_type": "llama", "num_hidden_layers": 8, "hidden_size": 512, "num_attention_heads": 8,
"intermediate_size": 2048, "vocab_size": 1000, "max_position_embeddings": 8192` + more + "}"
}

func tinyQuantized(config string) string { return tiny(`, "quantization_config": ` + config) }

// The parameters of tiny's parts: one table, and one layer's attention and MLP.
const (
	tinyTable     = 1000 * 512
	tinyAttention = 4 * 512 * 512
	tinyMLP       = 3 * 512 * 2048
)

func parseText(config, fallback string) (Shape, error) {
	return modelFiles{source: "config.json", config: []byte(config)}.parse(fallback)
}

var understood = map[string]func(Shape) bool{
	tiny(`, "num_key_value_heads": null, "limit": [0.0, Infinity]`): func(s Shape) bool {
		return s.Attention == Attention{Layers: 8, Heads: 8, KVHeads: 8, HeadDim: 64} && s.Size().Params == 2*tinyTable+8*(tinyAttention+tinyMLP)
	},
	tiny(`, "model_type": "gemma2", "sliding_window": 512`): func(s Shape) bool {
		return s.Tied && s.Cache(1) == Cache{PerToken: 4 * 8192, State: 4 * 8192 * 512, WindowPerToken: 4 * 8192}
	},
	tiny(`, "model_type": "qwen2", "sliding_window": 512, "use_sliding_window": true, "max_window_layers": 6`): func(s Shape) bool {
		return s.Attention.WindowLayers == 2
	},
	tiny(`, "model_type": "qwen2_moe", "num_experts": 60, "num_experts_per_tok": 4, "moe_intermediate_size": 128,
"shared_expert_intermediate_size": 512, "mlp_only_layers": [0, 1]`): func(s Shape) bool {
		return s.Experts == Experts{6, 60, 4, 128, 512, 0} && s.MLP == MLP{2, 2048}
	},
	tiny(`, "model_type": "bamba", "attn_layer_indices": [3], "mamba_n_heads": 16, "mamba_d_head": 64, "mamba_d_state": 128`): func(s Shape) bool {
		return s.Recurrent.Layers == 7 && s.Attention.Layers == 1 && s.Depth() == 8
	},
	tiny(`, "model_type": "gemma4_text", "head_dim": 64, "sliding_window": 128, "num_hidden_layers": 12, "num_kv_shared_layers": 6,
"hidden_size_per_layer_input": 32`): func(s Shape) bool {
		return s.Cache(1) == Cache{PerToken: 2048, State: 5 * 2048 * 128, WindowPerToken: 5 * 2048} && s.Shard(1, 1)[PartEmbedding].Params == 12*32*1000
	},
	tiny(`, "model_type": "step3p5", "sliding_window": 64, "sliding_window_pattern": 4, "moe_num_experts": 8, "moe_top_k": 2, "moe_layers_enum": "6,7",
"moe_intermediate_size": 64, "num_attention_groups": 2, "use_head_wise_attn_gate": true,
"attention_other_setting": {"attention_type": "sliding_attention", "num_attention_heads": 12, "num_attention_groups": 2, "head_dim": 64}`): func(s Shape) bool {
		return s.Experts.Layers == 2 && s.Attention.Heads == 12 && s.Splits(4) && !s.Splits(8)
	},
	tiny(`, "model_type": "deepseek_v4", "num_hidden_layers": 2, "head_dim": 512, "qk_rope_head_dim": 64, "q_lora_rank": 64, "o_groups": 2, "o_lora_rank": 64,
"sliding_window": 128, "layer_types": ["sliding_attention", "heavily_compressed_attention"], "compress_rates": {"heavily_compressed_attention": 128}`): func(s Shape) bool {
		return s.Cache(1).PerToken == 584.0/128
	},
	tiny(`, "num_experts": 4, "num_experts_per_tok": 1, "quantization_config": {"quant_method": "fp8", "ignore": ["mlp.experts.gate_up_proj"]}`): func(s Shape) bool {
		return s.Shard(1, 1)[PartExperts].Bytes == 8*4*5*512*2048
	},
	tiny(`, "num_nextn_predict_layers": 2`): func(s Shape) bool {
		draft, both := s.Draft(), s.WithMTP(2)
		head := tinyAttention + tinyMLP + 2*512*512.0
		return draft.Size().Params == head+tinyTable && both.Size().Params == s.Size().Params+2*head && both.Cache(1).PerToken == 10*2048
	},
	`{"model_type": "llava", "text_config": ` + tiny("") + `}`: func(s Shape) bool { return s.Hidden == 512 },
	`{"dim": 512, "n_layers": 8, "head_dim": 64, "hidden_dim": 2048, "n_heads": 8, "n_kv_heads": 2, "vocab_size": 1000, "norm_eps": 1e-5,
"sliding_window": [null, 4096], "moe": {"num_experts": 8, "num_experts_per_tok": 2, "expert_hidden_dim": 256, "first_k_dense_replace": 1,
"num_shared_experts": 1}, "quantization": {"qformat_weight": "fp8_e4m3"}}`: func(s Shape) bool {
		return s.Experts == Experts{7, 8, 2, 256, 256, 0} && s.Attention.KVHeads == 2 && s.Attention.WindowLayers == 4 && s.Weights() == FP8 && s.MaxLen == 128000
	},

	tinyQuantized(`{"quant_method": "awq", "bits": 4, "group_size": 64}`): func(s Shape) bool {
		return s.Precision == Precision{Base: BF16, Head: BF16, Attention: INT4, MLP: INT4, Experts: INT4, KV: BF16, ScaleBlock: 64}
	},
	tinyQuantized(`{"quant_method": "gptq", "bits": 8}`): func(s Shape) bool { return s.Weights() == INT8 && s.Precision.WeightOnly },
	tinyQuantized(`{"quant_method": "fp8", "ignore": ["model.layers.0.self_attn.q_norm", "gate", "vision_tower.layers.0.self_attn"]}`): func(s Shape) bool {
		return s.Size().Bytes == 4*tinyTable+8*(tinyAttention+tinyMLP)
	},
	tinyQuantized(`{"quant_algo": "FP8", "kv_cache_scheme": "FP8", "ignore": ["model.layers.1.*", "re:.*\\.2\\.mlp", "model.layers.3.self_attn.qkv_proj"]}`): func(s Shape) bool {
		return s.Precision.KV == FP8 && s.Size().Bytes == 4*tinyTable+9.75*tinyAttention+10*tinyMLP
	},
	tinyQuantized(`{"quant_algo": "MIXED_PRECISION", "quantized_layers": {"model.layers.0.mlp": {"quant_algo": "FP8"}, "lm_head": {"quant_algo": "W4A16_NVFP4"}}}`): func(s Shape) bool {
		return s.WeightsLabel() == "mixed" && s.Size().Bytes == 2.5625*tinyTable+16*tinyAttention+15*tinyMLP
	},
	tinyQuantized(`{"config_groups": {"a": {"targets": ["re:.*mlp.*"], "weights": {"num_bits": 4, "type": "int"}},
"b": {"targets": ["Linear"], "weights": {"num_bits": 8, "type": "float"}, "input_activations": {}}}}`): func(s Shape) bool {
		return s.Precision.MLP == INT4 && s.Precision.Attention == FP8
	},
	tinyQuantized(`{"quant_method": "quark", "global_quant_config": {"weight": {"dtype": "fp4"}}, "exclude": ["*self_attn*"]}`): func(s Shape) bool {
		return s.Precision.MLP == MXFP4 && s.Precision.Attention == BF16
	},
}

var refused = map[string]string{
	tiny(`, "model_type": "acme", "architectures": ["AcmeForCausalLM"]`):    `"AcmeForCausalLM" (model_type "acme") is not understood`,
	tiny(`, "model_type": "acme"`):                                          "--model-family llama",
	tiny(`, "model_type": "gemma9"`):                                        "--model-family gemma",
	`{"model_type": "t5", "d_model": 512}`:                                  "no known family can read it (as llama: needs hidden_size",
	tiny(`, "num_hidden_layers": 1, "layer_types": ["conv"]`):               `"conv" are not understood`,
	tiny(`, "num_hidden_layers": 1, "layer_types": ["linear_attention"]`):   "needs linear_num_value_heads",
	tiny(`, "layer_types": ["full_attention"]`):                             "layer_types: has 1 entries for 8 layers",
	tiny(`, "model_type": "nemotron_h"`):                                    "needs hybrid_override_pattern or layers_block_type",
	tiny(`, "model_type": "nemotron_h", "hybrid_override_pattern": "*X-"`):  `hybrid_override_pattern: layers of type "X"`,
	tiny(`, "model_type": "nemotron_h", "hybrid_override_pattern": "--"`):   "without attention",
	tiny(`, "hidden_size": null, "hidden_size": 0`):                         "needs hidden_size",
	tiny(`, "num_hidden_layers": 1e9`):                                      "num_hidden_layers",
	tiny(`, "num_key_value_heads": 3`):                                      "divides num_attention_heads",
	tiny(`, "intermediate_size": [1, 2]`):                                   "intermediate_size",
	tiny(`, "num_local_experts": 4`):                                        "num_experts_per_tok",
	tinyQuantized(`{"quant_method": "aqlm"}`):                               `quantization "aqlm" is not understood`,
	tinyQuantized(`{"quant_method": "fp8", "kv_cache_quant_algo": "INT2"}`): `KV cache format "INT2"`,
	tinyQuantized(`{"quant_method": "fp8", "ignore": ["re:(?!a)"]}`):        `module pattern "re:(?!a)"`,
	"{\n\"model_type\": llama}":                                             "config.json:2: not a model's config.json",
	`{"name": "my-package"}`:                                                "has no model_type",
}

func TestConfigsAreUnderstoodOrRefusedByName(t *testing.T) {
	for text, holds := range understood {
		if s, err := parseText(text, ""); err != nil || !holds(s) || len(s.Notices) > 0 {
			t.Errorf("%s\ngives %v with %+v, %+v and %v; error %v", text, s.Groups, s.Precision, s.Size(), s.Notices, err)
		}
	}
	for text, want := range refused {
		if _, err := parseText(text, ""); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngives %v, want bad input with %q", text, err, want)
		}
	}
}

func TestUnreadSizesAreNamed(t *testing.T) {
	s, err := parseText(tiny(`, "num_loops": 4, "index_topk": 64, "moe_latent_size": 0, "zero_expert_num": 2, "mlp_bias": true, "rope_theta": 5`), "")
	if err != nil || !s.Notices.Has(UnreadKeysCode) || !strings.Contains(s.Notices[0].Text, "sets index_topk, num_loops, zero_expert_num, which") {
		t.Errorf("got %v, error %v", s.Notices, err)
	}
}

func TestUnknownTypeIsReadAsTheNearestFamily(t *testing.T) {
	config := tiny(`, "model_type": "acme", "hybrid_layer_pattern": [0, 1, 1, 1, 0, 1, 1, 1], "sliding_window": 128, "swa_head_dim": 32`)
	for fallback, want := range map[string]string{NearestFamily: "mimo_v2_flash", "qwen3": "qwen3"} {
		s, err := parseText(config, fallback)
		if err != nil || s.Family != want || s.UnknownType != "acme" || !s.Notices.Has(UnknownTypeCode) || s.Notices.Has(UnreadKeysCode) != (want == "qwen3") {
			t.Errorf("as %s: %s with %v, error %v", fallback, s.Family, s.Notices, err)
		}
	}
}

func TestQuantizationBesideTheConfig(t *testing.T) {
	dir := t.TempDir()
	for _, prefix := range []string{"", "acme_"} {
		writeFile(t, filepath.Join(dir, prefix+configFile), tiny(""))
		if s := loaded(t, filepath.Join(dir, prefix+configFile)); s.Weights() != BF16 {
			t.Errorf("%sconfig.json alone has %s weights", prefix, s.Weights())
		}
		writeFile(t, filepath.Join(dir, prefix+quantFile), `{"quantization": {"quant_algo": "NVFP4", "kv_cache_quant_algo": "FP8", "exclude_modules": ["*self_attn*"]}}`)
		if p := loaded(t, filepath.Join(dir, prefix+configFile)).Precision; p.MLP != NVFP4 || p.Attention != BF16 || p.KV != FP8 {
			t.Errorf("with %shf_quant_config.json: %+v", prefix, p)
		}
	}
	writeFile(t, filepath.Join(dir, quantFile), "{\n,")
	if _, err := (Source{Name: dir}).Load(); err == nil || !strings.Contains(err.Error(), quantFile+":2") {
		t.Errorf("a broken file gives %v", err)
	}
}

func FuzzParse(f *testing.F) {
	for text := range understood {
		f.Add(text)
	}
	for text := range refused {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, err := parseText(text, NearestFamily)
		if err != nil {
			if !badinput.Is(err) {
				t.Fatal(err)
			}
			return
		}
		total, active, work := s.Size().Params, s.ActiveParams(), s.Work(1)
		if !(active > 0 && active <= total*1.000001) || math.IsInf(total, 0) || s.Depth() < 1 || !s.Splits(1) || !(work.Full.Bytes+work.Windowed.Bytes > 0) {
			t.Fatalf("%+v has %g parameters, %g active", s, total, active)
		}
	})
}
