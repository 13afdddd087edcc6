package model

import "slices"

// This file has the shorthand in which the catalogue is written. Each method returns a changed copy.

// gqa is ordinary attention.
func gqa(heads, kvHeads, headDim int) groupedQuery {
	return groupedQuery{heads: heads, kvHeads: kvHeads, headDim: headDim, valueDim: headDim}
}

func (a groupedQuery) within(window int) groupedQuery {
	a.window = window
	return a
}

// mla is latent attention with the rank and the rotary width that all its models have.
func mla(heads, queryRank, headDim, valueDim int) latent {
	return latent{heads: heads, queryRank: queryRank, kvRank: 512, headDim: headDim, ropeDim: 64, valueDim: valueDim}
}

// sparse attends to 2,048 tokens. With no indexHeads it uses an earlier layer's choice of them.
func (a latent) sparse(indexHeads int) latent {
	a.topK = 2048
	if indexHeads > 0 {
		a.index = indexer{indexHeads, 128}
	}
	return a
}

func experts(count, active, width, sharedWidth int) moe {
	return moe{count: count, active: active, width: width, sharedWidth: sharedWidth}
}

// stack is a model whose layers are all alike.
func stack(family string, layers, hidden, vocab int, mixer Mixer, feedForward FeedForward) Shape {
	return Shape{Family: family, Hidden: hidden, Vocab: vocab, Layers: slices.Repeat([]Layer{{mixer, feedForward}}, layers)}
}

// dense is a stack of ordinary attention and MLPs.
func dense(family string, layers, hidden, vocab int, attention groupedQuery, width int) Shape {
	return stack(family, layers, hidden, vocab, attention, mlp{width: width})
}

// A layerSet chooses layers by their index.
type layerSet func(layer int) bool

func first(n int) layerSet { return func(i int) bool { return i < n } }

// everyNth holds the last of each n layers.
func everyNth(n int) layerSet { return func(i int) bool { return (i+1)%n == 0 } }

// with replaces the mixer, or the feed-forward part, of some layers.
func (s Shape) with(block Block, layers layerSet) Shape {
	s.Layers = slices.Clone(s.Layers)
	for i := range s.Layers {
		if mixer, ok := block.(Mixer); ok && layers(i) {
			s.Layers[i].Mixer = mixer
		} else if layers(i) {
			s.Layers[i].FeedForward = block
		}
	}
	return s
}

func (s Shape) tied() Shape {
	s.Tied = true
	return s
}

func (s Shape) vision(layers, hidden, width int) Shape {
	s.VisionParams = visionParams(layers, hidden, width)
	return s
}

// mtp adds multi-token heads of some layers, or else of the usual one.
func (s Shape) mtp(heads int, layers ...Layer) Shape {
	s.MTPHeads, s.mtpLayers = heads, layers
	if layers == nil {
		s.mtpLayers = usualMTPLayers(s.Layers)
	}
	return s
}

// windowed is a dense model in which only every nth layer sees the whole context.
func windowed(family string, layers, hidden, vocab int, attention groupedQuery, width, window, n int) Shape {
	return dense(family, layers, hidden, vocab, attention.within(window), width).with(attention, everyNth(n))
}

// qwenHybrid has three layers of Gated DeltaNet to each of gated attention.
func qwenHybrid(family string, layers, hidden, vocab, heads, kvHeads, linearHeads int, feedForward FeedForward) Shape {
	attention := gqa(heads, kvHeads, 256)
	attention.gateDim = 256
	linear := gatedDelta{recurrence{linearHeads, 16, 128, 128, 4, family != "qwen3_next"}}
	return stack(family, layers, hidden, vocab, linear, feedForward).with(attention, everyNth(4))
}

func qwen35(layers, hidden, heads, kvHeads, linearHeads int, feedForward FeedForward) Shape {
	family := "qwen3_5_text"
	if _, ok := feedForward.(moe); ok {
		family = "qwen3_5_moe_text"
	}
	return qwenHybrid(family, layers, hidden, 248320, heads, kvHeads, linearHeads, feedForward).mtp(1).vision(27, 1152, 4304)
}

func gemma4Model(layers, hidden, heads, kvHeads int, feedForward FeedForward) Shape {
	global := gqa(heads, kvHeads/4, 512)
	global.keysAreValues = true
	return stack("gemma4_text", layers, hidden, 262144, gqa(heads, kvHeads, 256).within(1024), feedForward).
		with(global, everyNth(6)).tied().vision(27, 1152, 4304)
}

// deepSeek4Model alternates sparse and heavily compressed layers, after two of firstRatio.
func deepSeek4Model(layers, hidden, heads, queryRank, topK, firstRatio int, feedForward moe) Shape {
	local := compressed{heads: heads, headDim: 512, ropeDim: 64, queryRank: queryRank, outputGroups: heads / 8, outputRank: 1024, window: 128}
	opening, heavy, sparse := local, local, local
	opening.ratio, heavy.ratio = firstRatio, 128
	sparse.ratio, sparse.topK = sparseRatio, topK
	sparse.index = indexer{64, 128}
	return stack("deepseek_v4", layers, hidden, 129280, sparse, feedForward).
		with(heavy, everyNth(2)).with(opening, first(2)).mtp(1, Layer{local, feedForward})
}

// kimiHybrid has three layers of KDA to each of latent attention, and ends on the latter.
func kimiHybrid(layers, hidden int, attention latent, denseWidth int, feedForward moe) Shape {
	kda := kimiDelta{gatedDelta{recurrence{attention.heads, attention.heads, 128, 128, 4, true}}, attention.gated}
	return stack("kimi_linear", layers, hidden, 163840, kda, feedForward).
		with(attention, func(i int) bool { return i%4 == 3 || i == layers-1 }).with(mlp{width: denseWidth}, first(1))
}

// nemotronH takes a hybrid_override_pattern, whose - and E both stand for feedForward.
func nemotronH(hidden int, attention groupedQuery, state recurrence, feedForward FeedForward, pattern string) Shape {
	s := Shape{Family: "nemotron_h", Hidden: hidden, Vocab: 131072}
	for _, letter := range pattern {
		switch letter {
		case 'M':
			s.Layers = append(s.Layers, Layer{Mixer: mamba{state}})
		case '*':
			s.Layers = append(s.Layers, Layer{Mixer: attention})
		default:
			s.Layers = append(s.Layers, Layer{FeedForward: feedForward})
		}
	}
	return s
}

func nemotron3(hidden, heads, mambaHeads, mtpHeads int, feedForward moe, pattern string) Shape {
	attention := gqa(heads, 2, 128)
	feedForward.ungated = true
	s := nemotronH(hidden, attention, recurrence{mambaHeads, 8, 128, 64, 4, true}, feedForward, pattern)
	if mtpHeads > 0 {
		return s.mtp(mtpHeads, Layer{Mixer: attention}, Layer{FeedForward: feedForward})
	}
	return s
}

func nemotronSuper49B() Shape {
	const hidden, full = 8192, 5.25
	s := Shape{Family: "nemotron-nas", Hidden: hidden, Vocab: 128256}
	add := func(mixer Mixer, multiples ...float64) {
		for _, multiple := range multiples {
			s.Layers = append(s.Layers, Layer{mixer, mlp{width: nasWidth(multiple, hidden)}})
		}
	}
	attention, fullLayers := gqa(64, 8, 128), func(n int) []float64 { return slices.Repeat([]float64{full}, n) }
	add(attention, full/2)
	add(attention, fullLayers(5)...)
	add(nil, full/2, full/2)
	add(attention, fullLayers(3)...)
	add(nil, 3.28125)
	add(attention, fullLayers(30)...)
	add(nil, full/4, full/2, full/2, full/4, full, full/4, full/2, full/4, full/4, full/4)
	add(attention, full)
	add(nil, full/4, 1, 1, full/4, 1, 1, 1, full/4, full/4, 0.5, 0.5, 1, 1, 0.5, 0.5, 1, 0.5, 0.5)
	add(attention, fullLayers(9)...)
	return s
}

// quantized stores all but some modules in one format.
func quantized(stored storage, kv Format, scaleBlock int, except ...string) *quantization {
	return (&quantization{rest: stored, kv: kv, scaleBlock: scaleBlock}).storing(unquantized, except...)
}

func blockFP8(except ...string) *quantization {
	return quantized(storage{format: FP8}, "", 128, except...)
}

// modelOpt is a checkpoint of NVIDIA's, which also has an FP8 KV cache.
func modelOpt(f Format, except ...string) *quantization {
	return quantized(storage{format: f}, FP8, 0, except...)
}

// onlyExperts keeps all but the routed experts in 16 bits.
func onlyExperts(stored storage, kv Format, except ...string) *quantization {
	return quantized(unquantized, kv, 0).storing(stored, "experts").storing(unquantized, except...)
}
