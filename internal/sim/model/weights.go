package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A weight is all the parameters of a model that are in the same part, and are split and stored alike.
type weight struct {
	part     Part
	maxSplit int
	storage
	params float64
}

// storage is how a matrix is kept.
type storage struct {
	format Format
	// weightOnly says that it is widened to 16 bits before it is multiplied.
	weightOnly bool
}

var unquantized = storage{format: BF16}

func addWeight(weights []weight, m matrix, stored storage) []weight {
	if m.params == 0 {
		return weights
	}
	for i, w := range weights {
		if w.part == m.part && w.maxSplit == m.maxSplit && w.storage == stored {
			weights[i].params += m.params
			return weights
		}
	}
	return append(weights, weight{m.part, m.maxSplit, stored, m.params})
}

// weigh asks q for the storage of every matrix, by the name that a checkpoint gives it.
func (s *Shape) weigh(q *quantization) {
	table := product(s.Hidden, s.Vocab)
	s.weights = addWeight(nil, matrix{"lm_head", PartHead, table, anySplit}, q.storageOf(PartHead, "lm_head"))
	if !s.Tied {
		s.weights = addWeight(s.weights, matrix{"embed_tokens", PartEmbedding, table, anySplit}, unquantized)
	}
	perLayer := product(len(s.Layers), s.layerEmbedding)
	s.weights = addWeight(s.weights, matrix{"embed_tokens_per_layer", PartEmbedding, perLayer * float64(s.Vocab), anySplit}, unquantized)
	s.weights = addWeight(s.weights, matrix{"per_layer_projection", PartMLP, 3 * perLayer * float64(s.Hidden), copied}, unquantized)
	for i, layer := range s.Layers {
		s.weights = s.addLayer(s.weights, layer, q, fmt.Sprintf("layers.%d.", i))
	}

	s.mtpWeights = nil
	for i, layer := range s.mtpLayers {
		// Some checkpoints number a multi-token head on from the last layer, and others keep it apart.
		s.mtpWeights = s.addLayer(s.mtpWeights, layer, q, fmt.Sprintf("layers.%d.", len(s.Layers)+i), fmt.Sprintf("mtp.layers.%d.", i))
	}
	if s.MTPHeads > 0 {
		s.mtpWeights = addWeight(s.mtpWeights, matrix{"eh_proj", PartMixer, product(2, s.Hidden, s.Hidden), copied}, unquantized)
	}

	s.Precision = Precision{Base: BF16, KV: BF16}
	if q != nil {
		s.Precision.KV = cmp.Or(q.kv, BF16)
		s.Precision.ScaleBlock = q.scaleBlock
	}
	s.sumUpPrecision()
}

func (s *Shape) addLayer(weights []weight, layer Layer, q *quantization, prefixes ...string) []weight {
	for _, block := range layer.blocks() {
		for _, m := range block.matrices(s.Hidden) {
			var names []string
			module := families[s.Family].moduleName(m.module)
			for _, prefix := range prefixes {
				names = append(names, prefix+module)
				if m.part == PartExperts { // Some checkpoints stack a layer's experts in one tensor.
					names = append(names, prefix+strings.Replace(module, ".0.", ".", 1))
				}
			}
			weights = addWeight(weights, m, q.storageOf(m.part, names...))
		}
	}
	return weights
}

// mainStorage is the storage of most of a part's parameters, or other if the model lacks the part.
func (s *Shape) mainStorage(part Part, other storage) storage {
	params := map[storage]float64{}
	main := other
	for _, w := range s.weights {
		if w.part == part {
			params[w.storage] += w.params
			if params[w.storage] > params[main] {
				main = w.storage
			}
		}
	}
	return main
}

func (s *Shape) sumUpPrecision() {
	mixers := s.mainStorage(PartMixer, unquantized)
	main := s.mainStorage(PartExperts, s.mainStorage(PartMLP, mixers))
	p := &s.Precision
	p.Head = s.mainStorage(PartHead, unquantized).format
	p.Attention = mixers.format
	p.MLP = s.mainStorage(PartMLP, main).format
	p.Experts = main.format
	p.WeightOnly = main.weightOnly && main.format != INT4
}

// Weights is the format of the main weights: the experts if there are any, or else the MLPs.
func (s *Shape) Weights() Format { return s.Precision.Experts }

// WeightsLabel is the checkpoint's format as people name it: "mixed" if it has several quantized ones.
func (s *Shape) WeightsLabel() string {
	label := s.Precision.Base
	for _, w := range s.weights {
		if !w.format.Quantized() {
			continue
		}
		if label.Quantized() && label != w.format {
			return "mixed"
		}
		label = w.format
	}
	return string(label)
}

// Multiplies reports whether any weights are multiplied in a format, without being widened first.
func (s *Shape) Multiplies(f Format) bool {
	return slices.ContainsFunc(s.weights, func(w weight) bool { return w.storage == storage{format: f} })
}

// Stores reports whether any weights are kept in a format.
func (s *Shape) Stores(f Format) bool {
	return slices.ContainsFunc(s.weights, func(w weight) bool { return w.format == f })
}

// latentProjections are the matrices of latent attention that come before its output.
var latentProjections = []string{"q_a_proj", "q_b_proj", "kv_a_proj_with_mqa", "kv_b_proj", "indexer"}

// WithWeights is the model stored in another format. As in published 4-bit
// checkpoints, a mixture of experts then keeps its attention in 16 bits.
func (s Shape) WithWeights(f Format) Shape {
	// Models with so many routed experts are published in FP8 with a scale for each block of weights.
	const fineGrained, fp8Block = 64, 128
	switch {
	case f == s.Weights():
		return s
	case f == NVFP4 && strings.HasPrefix(s.Family, "deepseek_v3"): // NVIDIA's checkpoints of these also quantize attention's output.
		s.weigh(quantized(nvfp4, "", 0, latentProjections...))
		return s
	}
	s.Precision = Precision{Base: BF16, KV: BF16}
	if f == FP8 && s.Experts.Count >= fineGrained && s.Experts.Active > 1 {
		s.Precision.ScaleBlock = fp8Block
	}
	if f == FP32 {
		s.Precision = Precision{Base: FP32, KV: FP32}
	}
	if s.Attention.Compressed {
		s.Precision.KV = FP8
	}
	convert := func(weights []weight) []weight {
		weights = slices.Clone(weights)
		for i, w := range weights {
			weights[i].storage = storage{format: s.Precision.Base}
			if w.part == PartMLP || w.part == PartExperts || w.part == PartMixer && (!f.FourBit() || s.Experts.Layers == 0) {
				weights[i].format = f
			}
		}
		return weights
	}
	s.weights, s.mtpWeights = convert(s.weights), convert(s.mtpWeights)
	s.sumUpPrecision()
	return s
}

// A Size is an amount of weights.
type Size struct {
	Params, Bytes float64
}

// Parts holds the size of each Part.
type Parts [partCount]Size

// Total adds up the parts.
func (p Parts) Total() (total Size) {
	for _, part := range p {
		total.Params += part.Params
		total.Bytes += part.Bytes
	}
	return total
}

// Shard is the weights of the text model on one GPU, if tp GPUs share its matrices and expertGPUs its routed experts.
// It leaves out norms, biases and multi-token heads.
func (s *Shape) Shard(tp, expertGPUs int) (parts Parts) {
	for _, w := range s.weights {
		pieces := min(tp, w.maxSplit)
		if w.part == PartExperts {
			pieces = expertGPUs
		}
		params := w.params / float64(pieces)
		parts[w.part].Params += params
		parts[w.part].Bytes += params * w.format.Bytes()
	}
	return parts
}

// Size is the weights of the whole text model.
func (s *Shape) Size() Size { return s.Shard(1, 1).Total() }

// ActiveParams counts the parameters that one token is multiplied by.
func (s *Shape) ActiveParams() float64 {
	parts := s.Shard(1, 1)
	unused := parts[PartEmbedding].Params
	if e := s.Experts; e.Layers > 0 {
		unused += parts[PartExperts].Params * (1 - float64(e.Active)/float64(e.Count))
	}
	return parts.Total().Params - unused
}
