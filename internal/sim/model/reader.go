package model

import (
	"cmp"
	"slices"
)

// A reader builds a Shape from a config, as one family. This file reads the keys that many families
// share, and familyreaders.go those that one family has to itself.
type reader struct {
	*config
	family family
	shape  Shape
}

// readShape leaves any error in c. The shape still has to be finished.
func readShape(c *config, familyName string) Shape {
	f := families[familyName]
	r := &reader{config: c, family: f, shape: Shape{
		Family:       familyName,
		Hidden:       c.need("hidden_size"),
		Vocab:        c.required(cmp.Or(c.sizeUpTo(16*maxWidth, "vocab_size"), f.vocab), "vocab_size"),
		MaxLen:       c.required(cmp.Or(c.sizeUpTo(maxTokens, "max_position_embeddings", "max_seq_len"), f.maxLen), "max_position_embeddings"),
		Tied:         c.flag(f.tied, "tie_word_embeddings"),
		VisionParams: readVision(c),
		MTPHeads:     c.sizeUpTo(maxLayers, "num_nextn_predict_layers", "mtp_num_hidden_layers", "num_mtp_modules"),
	}}
	if !c.flag(true, "use_mtp") {
		r.shape.MTPHeads = 0
	}
	if c.size("mtp_transformer_layers") > 1 {
		c.failf("mtp_transformer_layers", "a multi-token head of several layers is not understood")
	}
	readLayers := (*reader).usualLayers
	if f.readLayers != nil {
		readLayers = f.readLayers
	}
	layers := readLayers(r)
	r.shape.Layers = layers
	if r.shape.MTPHeads == 0 {
		r.shape.mtpLayers = nil
	} else if r.shape.mtpLayers == nil {
		r.shape.mtpLayers = usualMTPLayers(layers)
	}
	return r.shape
}

// usualMTPLayers is a multi-token head as most families build it: one more layer, with attention of its own.
func usualMTPLayers(layers []Layer) []Layer {
	for _, layer := range slices.Backward(layers) {
		var kind Summary
		if layer.Mixer != nil {
			layer.Mixer.countIn(&kind, 1)
		}
		if sparse, ok := layer.Mixer.(latent); kind.Attention.Layers == 0 || ok && sparse.topK > 0 && sparse.index.heads == 0 {
			continue
		}
		return []Layer{{layer.Mixer, layers[len(layers)-1].FeedForward}}
	}
	return nil
}

func visionParams(layers, hidden, width int) float64 {
	return product(layers, hidden, 4*hidden+2*width)
}

func readVision(c *config) float64 {
	v := get[struct {
		Layers   uint16  `json:"num_hidden_layers"`
		Depth    uint16  `json:"depth"`
		VTLayers uint16  `json:"vt_num_hidden_layers"`
		EmbedDim uint16  `json:"embed_dim"` // Where a config has it, hidden_size is the text model's.
		Hidden   uint16  `json:"hidden_size"`
		VTHidden uint16  `json:"vt_hidden_size"`
		Width    uint16  `json:"intermediate_size"`
		VTWidth  uint16  `json:"vt_intermediate_size"`
		MLPRatio float32 `json:"mlp_ratio"`
	}](c, "vision_config")
	hidden := int(cmp.Or(v.EmbedDim, v.Hidden, v.VTHidden))
	width := cmp.Or(int(v.Width), int(v.VTWidth), int(min(max(0, v.MLPRatio), 64)*float32(hidden)))
	return visionParams(int(cmp.Or(v.Layers, v.Depth, v.VTLayers)), hidden, width)
}

func (r *reader) layerCount() int {
	return r.required(r.sizeUpTo(maxLayers, "num_hidden_layers"), "num_hidden_layers")
}

func (r *reader) usualLayers() []Layer {
	layers := r.feedForwards()
	types, indexed := r.layerTypes(), r.indexedLayers()
	for i := range layers {
		switch types[i] {
		case "full_attention", "attention", "deepseek_sparse_attention", "indexed_attention":
			layers[i].Mixer = r.fullAttention(indexed[i])
		case "sliding_attention", "chunked_attention":
			a := r.groupedQuery()
			a.window = r.window()
			layers[i].Mixer = a
		case "linear_attention":
			layers[i].Mixer = r.linearAttention()
		case "mamba":
			layers[i].Mixer = r.mamba()
		default:
			r.failf("layer_types", "layers of type %q are not understood", types[i])
		}
	}
	if slices.Contains(r.layerList("attn_type_list"), 0) {
		r.failf("attn_type_list", "lightning attention is not understood")
	}
	if r.has("layer_types") { // Granite 4's models without Mamba layers still give their sizes.
		r.ignore("mamba_n_heads", "mamba_n_groups", "mamba_d_state", "mamba_d_head", "mamba_d_conv", "mamba_expand")
	}
	return layers
}

// isWindowed tells the two types of layer apart in a family that has no others.
func (r *reader) isWindowed(layerType string) bool {
	if layerType != "sliding_attention" && layerType != "full_attention" {
		r.failf("layer_types", "layers of type %q are not understood", layerType)
	}
	return layerType == "sliding_attention"
}

// layerTypes gives each layer's type as Transformers names it, from whichever keys the config has.
func (r *reader) layerTypes() []string {
	n := r.layerCount()
	fullEvery := cmp.Or(r.size("sliding_window_pattern", "_sliding_window_pattern", "full_attention_interval"), r.family.fullEvery)
	firstWindowed, attentionLayers := r.size("max_window_layers"), r.layerList("attn_layer_indices")
	windows := r.windows()
	if stated := perLayer[string](r.config, n, "layer_types"); stated != nil {
		return stated
	}
	types := make([]string, n)
	for i := range types {
		switch {
		case r.has("mamba_d_state") && !slices.Contains(attentionLayers, i):
			types[i] = "mamba"
		case fullEvery > 0 && (i+1)%fullEvery == 0:
			types[i] = "full_attention"
		case r.has("linear_num_value_heads") && fullEvery > 0:
			types[i] = "linear_attention"
		case r.window() == 0, i < firstWindowed, windows[i%len(windows)] == 0:
			types[i] = "full_attention"
		default:
			types[i] = "sliding_attention"
		}
	}
	return types
}

// windows repeats over the layers. Only Mistral's configs give more than one, with null for full attention.
func (r *reader) windows() []int {
	if r.isList("sliding_window") {
		if windows := r.layerList("sliding_window"); len(windows) > 0 {
			return windows
		}
		return []int{0}
	}
	return []int{r.sizeUpTo(maxTokens, "sliding_window", "sliding_window_size", "attention_chunk_size")}
}

// window is 0 if it is switched off, or no text could outgrow it.
func (r *reader) window() int {
	window := max(0, slices.Max(r.windows()))
	if !r.flag(true, "use_sliding_window") || window >= r.shape.MaxLen {
		return 0
	}
	return window
}

func (r *reader) heads() int {
	return r.required(cmp.Or(r.size("num_attention_heads"), r.family.heads), "num_attention_heads")
}

func (r *reader) fullAttention(indexed bool) Mixer {
	if r.size("kv_lora_rank") > 0 {
		return r.latent(indexed)
	}
	return r.groupedQuery()
}

func (r *reader) groupedQuery() groupedQuery {
	heads := r.heads()
	a := groupedQuery{
		heads:   heads,
		kvHeads: cmp.Or(r.size("num_key_value_heads", "num_attention_groups"), r.family.kvHeads, heads),
		headDim: r.required(cmp.Or(r.size("head_dim", "attention_head_dim"), r.family.headDim, r.shape.Hidden/heads), "head_dim"),
	}
	a.valueDim = cmp.Or(r.size("v_head_dim"), a.headDim)
	if r.flag(r.family.gatedOutput, "attn_output_gate", "attention_output_gate") {
		a.gateDim = a.valueDim
	}
	r.ignore("output_gate_type")
	return r.checked(a)
}

func (r *reader) checked(a groupedQuery) groupedQuery {
	if a.heads%a.kvHeads != 0 {
		r.failf("", "needs a num_key_value_heads that divides num_attention_heads")
	}
	return a
}

func (r *reader) latent(indexed bool) latent {
	a := latent{
		heads: r.heads(), queryRank: r.size("q_lora_rank"), kvRank: r.need("kv_lora_rank"),
		headDim: r.need("qk_nope_head_dim"), ropeDim: r.size("qk_rope_head_dim"),
		gated: r.flag(false, "mla_use_output_gate"), topK: r.size("index_topk"),
	}
	a.valueDim = cmp.Or(r.size("v_head_dim"), a.headDim)
	if a.topK > 0 && indexed {
		a.index = r.indexer()
	}
	r.ignore("num_key_value_heads", "head_dim", "qk_head_dim")
	return a
}

func (r *reader) indexer() indexer { return indexer{r.need("index_n_heads"), r.need("index_head_dim")} }

// indexedLayers says which sparse layers have an indexer of their own.
func (r *reader) indexedLayers() []bool {
	n := r.layerCount()
	types, pattern := perLayer[string](r.config, n, "indexer_types"), get[string](r.config, "index_topk_pattern")
	every, offset := max(1, r.size("index_topk_freq")), cmp.Or(r.size("index_skip_topk_offset"), 2)
	indexed := make([]bool, n)
	for i := range indexed {
		switch {
		case types != nil:
			indexed[i] = types[i] != "shared"
		case i < len(pattern):
			indexed[i] = pattern[i] != 'S'
		default:
			indexed[i] = max(0, i-offset+1)%every == 0
		}
	}
	return indexed
}

func (r *reader) fp32State() bool {
	return get[string](r.config, "mamba_ssm_cache_dtype", "mamba_ssm_dtype") == "float32"
}

func (r *reader) linearAttention() gatedDelta {
	return gatedDelta{recurrence{
		heads: r.need("linear_num_value_heads"), keyHeads: r.need("linear_num_key_heads"),
		keyDim: r.need("linear_key_head_dim"), valueDim: r.need("linear_value_head_dim"),
		convTokens: cmp.Or(r.size("linear_conv_kernel_dim"), 4), fp32State: r.fp32State(),
	}}
}

// mamba takes the keys as Nemotron-H spells them, and as Bamba and Granite 4 do.
func (r *reader) mamba() mamba {
	r.ignore("mamba_expand")
	return mamba{recurrence{
		heads: r.need("mamba_num_heads", "mamba_n_heads"), keyHeads: cmp.Or(r.size("n_groups", "mamba_n_groups"), 1),
		keyDim: r.need("ssm_state_size", "mamba_d_state"), valueDim: r.need("mamba_head_dim", "mamba_d_head"),
		convTokens: cmp.Or(r.size("conv_kernel", "mamba_d_conv"), 4), fp32State: r.fp32State(),
	}}
}

func (r *reader) mlp() mlp {
	width := r.size("dense_intermediate_size", "intermediate_size_mlp", "shared_intermediate_size", "intermediate_size")
	return mlp{r.required(width, "intermediate_size"), r.family.ungated}
}

func (r *reader) expertCount() int {
	return r.size("num_experts", "num_local_experts", "n_routed_experts", "moe_num_experts")
}

func (r *reader) moe() moe {
	m := moe{
		count:   r.required(r.expertCount(), "num_experts"),
		active:  r.need("num_experts_per_tok", "num_experts_per_token", "experts_per_token", "top_k_experts", "moe_top_k"),
		width:   r.need("moe_intermediate_size", "expert_intermediate_size", "intermediate_size"),
		latent:  r.size("moe_latent_size", "routed_expert_hidden_size"),
		ungated: r.family.ungated,
	}
	m.sharedWidth = cmp.Or(
		r.size("moe_shared_expert_intermediate_size", "shared_expert_intermediate_size", "shared_intermediate_size", "share_expert_dim"),
		r.sizeUpTo(maxLayers, "n_shared_experts", "num_shared_experts")*m.width)
	if r.family.sharedExpert {
		m.sharedWidth = m.width
	}
	if m.active > m.count {
		r.failf("num_experts_per_tok", "%d is more than the %d experts", m.active, m.count)
	}
	r.ignore("intermediate_size_mlp")
	return m
}

// feedForwards returns the layers without their mixers.
func (r *reader) feedForwards() []Layer {
	layers := make([]Layer, r.layerCount())
	hasExperts := r.expertLayers(len(layers))
	for i := range layers {
		if hasExperts(i) {
			layers[i].FeedForward = r.moe()
		} else {
			layers[i].FeedForward = r.mlp()
		}
	}
	return layers
}

// expertLayers reads the many ways in which configs say which layers have experts.
func (r *reader) expertLayers(n int) func(layer int) bool {
	if r.expertCount() == 0 {
		return func(int) bool { return false }
	}
	firstDense, step := r.size("first_k_dense_replace"), max(1, r.size("decoder_sparse_step", "interleave_moe_layer_step"))
	dense, types := r.layerList("mlp_only_layers"), perLayer[string](r.config, n, "mlp_layer_types")
	listed := r.layerList("moe_layers")
	var flags []int
	every := 1
	if r.isList("moe_layer_freq") {
		flags = perLayer[int](r.config, n, "moe_layer_freq")
	} else {
		every = max(1, r.size("moe_layer_freq"))
	}
	return func(i int) bool {
		switch {
		case types != nil:
			return types[i] != "dense"
		case flags != nil:
			return flags[i] != 0
		case len(listed) > 0:
			return slices.Contains(listed, i)
		}
		return i >= firstDense && (i+1)%step == 0 && i%every == 0 && !slices.Contains(dense, i)
	}
}
