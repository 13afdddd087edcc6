package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// nemotronHBlocks maps the letters of hybrid_override_pattern to the names of layers_block_type.
var nemotronHBlocks = map[rune]string{'M': "mamba", '*': "attention", '-': "mlp", 'E': "moe"}

// In Nemotron-H a layer is one mixer or one feed-forward part.
func (r *reader) nemotronHLayers() []Layer {
	layers := r.nemotronHPattern("hybrid_override_pattern", "layers_block_type")
	if len(layers) == 0 {
		r.failf("", "needs hybrid_override_pattern or layers_block_type, to say which layers are Mamba layers")
	}
	r.shape.mtpLayers = r.nemotronHPattern("mtp_hybrid_override_pattern", "mtp_layers_block_type")
	r.ignore("num_hidden_layers")
	return layers
}

func (r *reader) nemotronHPattern(patternKey, listKey string) (layers []Layer) {
	key, blocks := listKey, get[[]string](r.config, listKey)
	if pattern := get[string](r.config, patternKey); len(blocks) == 0 {
		key = patternKey
		for _, letter := range pattern {
			blocks = append(blocks, cmp.Or(nemotronHBlocks[letter], string(letter)))
		}
	}
	if len(blocks) > maxLayers {
		r.failf(key, "has more than %d layers", maxLayers)
		return nil
	}
	for _, block := range blocks {
		switch block {
		case "mamba", "linear_attention":
			layers = append(layers, Layer{Mixer: r.mamba()})
		case "attention", "full_attention":
			layers = append(layers, Layer{Mixer: r.groupedQuery()})
		case "mlp":
			layers = append(layers, Layer{FeedForward: r.mlp()})
		case "moe":
			layers = append(layers, Layer{FeedForward: r.moe()})
		default:
			r.failf(key, "layers of type %q are not understood", block)
		}
	}
	return layers
}

// nasWidth rounds an ffn_mult to an MLP's width, as DeciLM does.
func nasWidth(multiple float64, hidden int) int {
	const alignment = 256
	return (int(2*multiple*float64(hidden)/3) + alignment - 1) / alignment * alignment
}

// Llama-Nemotron's layers were chosen one by one, by architecture search. Many have no attention.
func (r *reader) nemotronNASLayers() []Layer {
	type block struct {
		NoOp      bool    `json:"no_op"`
		Linear    bool    `json:"replace_with_linear"`
		GroupSize uint16  `json:"n_heads_in_group"`
		Window    uint16  `json:"window_length"`
		Multiple  float64 `json:"ffn_mult"`
	}
	layers := make([]Layer, r.layerCount())
	blocks := perLayer[struct{ Attention, FFN block }](r.config, len(layers), "block_configs")
	if blocks == nil {
		r.failf("", "needs block_configs")
		return nil
	}
	for i, b := range blocks[:len(layers)] {
		if b.Attention.Linear || b.FFN.Linear {
			r.failf("block_configs", "a block with replace_with_linear is not understood")
		}
		if !b.Attention.NoOp {
			a := r.groupedQuery()
			a.kvHeads = r.required(a.heads/r.required(int(b.Attention.GroupSize), "n_heads_in_group"), "num_key_value_heads")
			a.window = int(b.Attention.Window)
			layers[i].Mixer = r.checked(a)
		}
		if !b.FFN.NoOp {
			layers[i].FeedForward = mlp{width: r.required(nasWidth(min(max(0, b.FFN.Multiple), 1024), r.shape.Hidden), "ffn_mult")}
		}
	}
	return layers
}

// In Gemma 4 the layers that see the whole context have fewer and larger KV heads, and experts stand beside the MLP.
func (r *reader) gemma4Layers() []Layer {
	layers, types := make([]Layer, r.layerCount()), r.layerTypes()
	firstBorrower := len(layers) - r.size("num_kv_shared_layers")
	doubleWide, hasExperts := r.flag(false, "use_double_wide_mlp"), r.flag(false, "enable_moe_block")
	for i := range layers {
		a, dense := r.groupedQuery(), r.mlp()
		a.borrowsKV = i >= firstBorrower
		if r.isWindowed(types[i]) {
			a.window = r.window()
		} else {
			a.headDim = cmp.Or(r.size("global_head_dim"), a.headDim)
			a.valueDim = a.headDim
			a.keysAreValues = r.flag(false, "attention_k_eq_v")
			if globalHeads := r.size("num_global_key_value_heads"); a.keysAreValues {
				a.kvHeads = cmp.Or(globalHeads, a.kvHeads)
			}
		}
		if doubleWide && a.borrowsKV {
			dense.width *= 2
		}
		layers[i] = Layer{r.checked(a), dense}
		if hasExperts {
			experts := r.moe()
			experts.sharedWidth, experts.besideMLP = dense.width, true
			layers[i].FeedForward = experts
		}
	}
	r.shape.layerEmbedding = r.size("hidden_size_per_layer_input")
	r.ignore("vocab_size_per_layer_input")
	return layers
}

// sparseRatio is the compression of the DeepSeek-V4 layers that have an indexer.
const sparseRatio = 4

func (r *reader) deepSeek4Layers() []Layer {
	layers := r.feedForwards()
	ratios := r.compressRatios(len(layers))
	if ratios == nil {
		r.failf("", "needs compress_ratios")
		return nil
	}
	local := compressed{
		heads: r.heads(), headDim: r.need("head_dim"), ropeDim: r.size("qk_rope_head_dim"), queryRank: r.need("q_lora_rank"),
		outputGroups: r.need("o_groups"), outputRank: r.need("o_lora_rank"), window: r.need("sliding_window"),
	}
	for i := range layers {
		a := local
		a.ratio = int(ratios[i])
		if a.ratio == sparseRatio {
			a.topK, a.index = r.need("index_topk"), r.indexer()
		}
		layers[i].Mixer = a
	}
	r.shape.mtpLayers = []Layer{{local, layers[len(layers)-1].FeedForward}}
	r.ignore("num_key_value_heads")
	return layers
}

// compressRatios reads DeepSeek's own list, or the layer types as which Transformers saves it.
func (r *reader) compressRatios(layers int) []uint16 {
	types, byType := perLayer[string](r.config, layers, "layer_types"), get[map[string]uint16](r.config, "compress_rates")
	ratios := perLayer[uint16](r.config, layers, "compress_ratios")
	if ratios != nil {
		return ratios
	}
	for _, layerType := range types {
		if byType[layerType] == 0 && layerType != "sliding_attention" {
			r.failf("compress_rates", "has no rate for layers of type %q", layerType)
		}
		ratios = append(ratios, byType[layerType])
	}
	return ratios
}

// Kimi Linear and Kimi-K3 list their KDA layers, counted from 1. The rest have latent attention.
func (r *reader) kimiLinearLayers() []Layer {
	const section = "linear_attn_config."
	heads, headDim := r.need(section+"num_heads"), r.need(section+"head_dim")
	kda := kimiDelta{
		gatedDelta{recurrence{heads, heads, headDim, headDim, cmp.Or(r.size(section+"short_conv_kernel_size"), 4), true}},
		r.flag(false, section+"use_full_rank_gate"),
	}
	layers, linear := r.feedForwards(), r.layerList(section+"kda_layers")
	for i := range layers {
		layers[i].Mixer = kda
		if !slices.Contains(linear, i+1) {
			layers[i].Mixer = r.latent(false)
		}
	}
	r.ignore(section + "full_attn_layers")
	return layers
}

func (r *reader) miniMax3Layers() []Layer {
	const section = "sparse_attention_config."
	layers := r.feedForwards()
	sparse := perLayer[int](r.config, len(layers), section+"sparse_attention_freq")
	noIndexValues := perLayer[int](r.config, len(layers), section+"sparse_disable_index_value")
	for i := range layers {
		a := r.groupedQuery()
		if r.flag(true, section+"use_sparse_attention") && sparse != nil && sparse[i] != 0 {
			topTokens := r.need(section+"sparse_topk_blocks") * r.need(section+"sparse_block_size")
			a.index = blockIndexer{min(topTokens, maxTokens), r.need(section + "sparse_num_index_heads"), r.need(section + "sparse_index_dim")}
			if noIndexValues != nil && noIndexValues[i] == 0 {
				r.failf(section+"sparse_disable_index_value", "an indexer with values of its own is not understood")
			}
		}
		layers[i].Mixer = a
	}
	r.ignore(section+"sparse_init_block", section+"sparse_local_block") // They are among the top blocks.
	return layers
}

// In MiMo-V2 the windowed layers, marked 1, have sizes of their own.
func (r *reader) miMo2Layers() []Layer {
	layers := r.feedForwards()
	windowed := perLayer[int](r.config, len(layers), "hybrid_layer_pattern")
	if windowed == nil {
		r.failf("", "needs hybrid_layer_pattern")
		return nil
	}
	full := r.groupedQuery()
	local := r.checked(groupedQuery{
		heads: cmp.Or(r.size("swa_num_attention_heads"), full.heads), kvHeads: cmp.Or(r.size("swa_num_key_value_heads"), full.kvHeads),
		headDim: cmp.Or(r.size("swa_head_dim"), full.headDim), valueDim: cmp.Or(r.size("swa_v_head_dim"), full.valueDim),
		window: r.window(),
	})
	for i := range layers {
		layers[i].Mixer = full
		if windowed[i] != 0 {
			layers[i].Mixer = local
		}
	}
	r.shape.mtpLayers = []Layer{{local, r.mlp()}}
	return layers
}

// In Step-3.5 and 3.7 one type of layer may have more heads, and a string may list the layers with experts.
func (r *reader) step3Layers() []Layer {
	const other = "attention_other_setting."
	layers, types := r.feedForwards(), r.layerTypes()
	listed := strings.FieldsFunc(get[string](r.config, "moe_layers_enum"), func(c rune) bool { return c == ',' || c == ' ' })
	if len(listed) > maxLayers {
		r.failf("moe_layers_enum", "has more than %d entries", maxLayers)
		return nil
	}
	var local Mixer
	for i := range layers {
		a := r.groupedQuery()
		if r.flag(false, "use_head_wise_attn_gate") {
			a.gateDim = 1
		}
		if types[i] == get[string](r.config, other+"attention_type") {
			a.heads, a.kvHeads = r.need(other+"num_attention_heads"), r.need(other+"num_attention_groups")
			a.headDim = r.need(other+"head_dim", other+"true_head_dim")
			a.valueDim = a.headDim
		}
		if r.isWindowed(types[i]) {
			a.window = r.window()
			local = a
		}
		layers[i].Mixer = r.checked(a)
		if len(listed) > 0 && !slices.Contains(listed, strconv.Itoa(i)) {
			layers[i].FeedForward = r.mlp()
		}
	}
	r.shape.mtpLayers = []Layer{{cmp.Or(local, layers[0].Mixer), r.mlp()}}
	r.ignore("use_moe", "moe_layer_offset", "moe_every_n_layer", "need_fp32_gate")
	return layers
}
