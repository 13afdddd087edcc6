// Package model describes a language model as a list of layers, each of which knows what it weighs,
// caches and computes. A model comes from the catalogue, or from its config.json or params.json.
//
// To add a family, give it a row in families.go. Write a reader for it only if its config has keys of
// its own, and a new kind of Mixer only if none of those in attention.go and recurrent.go fits.
package model

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/core/notice"
)

// A Shape is a model's dimensions and formats. Its slices are shared between copies, and never change.
type Shape struct {
	Name   string
	Family string // the model_type that it was read as
	// UnknownType is the config's own model_type, if that is unknown and Family stands in for it.
	UnknownType string

	Hidden, Vocab int
	MaxLen        int  // tokens
	Tied          bool // The output head is the embedding table.
	Layers        []Layer
	// MTPHeads counts the multi-token prediction heads, each of which is mtpLayers. An engine loads them only to speculate.
	MTPHeads  int
	mtpLayers []Layer
	// VisionParams take memory, and no time for text.
	VisionParams float64
	// layerEmbedding is the width of the further embedding that each layer gets, in Gemma 4's small models.
	layerEmbedding int

	// Notices say what in its config was not understood.
	Notices notice.List

	// The rest follows from the fields above and the checkpoint's quantization. See finish.
	Summary
	Precision           Precision
	Groups              []LayerGroup
	weights, mtpWeights []weight
}

// A LayerGroup is all the layers of a model that are equal.
type LayerGroup struct {
	Layer
	Count int
}

// A Summary counts a model's layers by kind. Where layers differ, it has the largest size.
type Summary struct {
	Attention Attention
	Recurrent Recurrent
	MLP       MLP
	Experts   Experts
}

// Attention sums up the layers that keep a KV cache.
type Attention struct {
	Layers, Heads, KVHeads, HeadDim int
	// RopeDim and ValueDim are the other widths of a head of latent attention.
	RopeDim, ValueDim int
	// Window is how many tokens a windowed or sparse layer attends to, or 0.
	Window                                   int
	WindowLayers, LatentLayers, SparseLayers int
	// Compressed says that an entry of the cache stands for several tokens.
	Compressed bool
}

func (a *Attention) add(layers, heads, kvHeads, headDim, window int) {
	a.Layers += layers
	a.Heads = max(a.Heads, heads)
	a.KVHeads = max(a.KVHeads, kvHeads)
	a.HeadDim = max(a.HeadDim, headDim)
	a.Window = max(a.Window, window)
}

// IsLatent reports whether the cache holds one vector for all heads.
func (a *Attention) IsLatent() bool { return a.LatentLayers > 0 }

// Recurrent sums up the layers that keep a state of fixed size in place of a KV cache.
type Recurrent struct {
	Layers int
	Linear bool // They are linear attention, not Mamba.
}

// MLP sums up the dense feed-forward layers.
type MLP struct {
	Layers, Width int
}

// Experts sums up the layers in which each token goes to Active of Count experts.
type Experts struct {
	Layers, Count, Active, Width int
	SharedWidth                  int // of the experts that every token uses, together
	Latent                       int // the width of a routed token, if it is not the hidden size
}

// finish works out what follows from a shape's layers, stored as q says. A nil q stores all in 16 bits.
func (s Shape) finish(q *quantization) Shape {
	s.groupLayers()
	s.weigh(q)
	return s
}

func (s *Shape) groupLayers() {
	s.Groups, s.Summary = nil, Summary{}
	for _, layer := range s.Layers {
		i := slices.IndexFunc(s.Groups, func(g LayerGroup) bool { return g.Layer == layer })
		if i < 0 {
			i = len(s.Groups)
			s.Groups = append(s.Groups, LayerGroup{Layer: layer})
		}
		s.Groups[i].Count++
	}
	for _, g := range s.Groups {
		for _, block := range g.blocks() {
			block.countIn(&s.Summary, g.Count)
		}
	}
}

// Draft is one multi-token head as a model of its own, with the output head that it shares with s.
// It has no layers if s has no such head.
func (s *Shape) Draft() Shape {
	draft := *s
	draft.Layers, draft.MTPHeads = s.mtpLayers, 0
	draft.VisionParams = 0
	draft.weights = slices.DeleteFunc(slices.Clone(s.weights), func(w weight) bool { return w.part != PartHead })
	draft.weights = append(draft.weights, s.mtpWeights...)
	draft.groupLayers()
	draft.sumUpPrecision()
	return draft
}

// WithMTP is the model with some of its multi-token heads as further layers, which is how they take memory.
func (s Shape) WithMTP(heads int) Shape {
	for range heads {
		s.Layers, s.weights = slices.Concat(s.Layers, s.mtpLayers), slices.Concat(s.weights, s.mtpWeights)
	}
	s.groupLayers()
	return s
}

// Depth counts pairs of a mixer and a feed-forward layer.
func (s *Shape) Depth() int {
	return (s.Attention.Layers + s.Recurrent.Layers + s.MLP.Layers + s.Experts.Layers + 1) / 2
}

// Splits reports whether every layer's heads can be divided evenly among tp GPUs.
func (s *Shape) Splits(tp int) bool {
	return !slices.ContainsFunc(s.Groups, func(g LayerGroup) bool { return g.Mixer != nil && !g.Mixer.splits(tp) })
}

// Work is what each of tp GPUs does in the mixers.
func (s *Shape) Work(tp int) (w Work) {
	for _, g := range s.Groups {
		if g.Mixer != nil {
			w.add(g.Mixer.work(s.Precision, tp), float64(g.Count))
		}
	}
	return w
}

// MaxFixedWindow is the longest window that is charged whole to every request. Most requests
// are shorter than a longer one, so its layers are charged by the token.
const MaxFixedWindow = 1024

// A Cache is the bytes that a request holds, over all layers.
type Cache struct {
	PerToken float64
	// State does not grow with the context: recurrent states, and the KV of short windows.
	State float64
	// Recurrent is the part of State that is recurrent, and WindowPerToken is what a token writes to the short windows.
	Recurrent, WindowPerToken float64
	// LongWindow is the window of layers that are charged by the token though they keep only so many, or 0.
	LongWindow int
}

// Cache is what a request holds on each of tp GPUs.
func (s *Shape) Cache(tp int) (c Cache) {
	for _, g := range s.Groups {
		if g.Mixer == nil {
			continue
		}
		layer, count := g.Mixer.cache(s.Precision, tp), float64(g.Count)
		c.State += count * (layer.recurrent + layer.buffers)
		c.Recurrent += count * layer.recurrent
		c.WindowPerToken += count * layer.local
		if layer.window == 0 || layer.window > MaxFixedWindow || s.Attention.WindowLayers == s.Attention.Layers {
			c.PerToken += count * layer.perToken
			c.LongWindow = max(c.LongWindow, layer.window)
		} else {
			c.State += count * layer.perToken * float64(layer.window)
			c.WindowPerToken += count * layer.perToken
		}
	}
	return c
}

// Kind names the features that select kernels, such as "moe+mla".
func (s *Shape) Kind() string {
	kind := "dense"
	if s.Experts.Layers > 0 {
		kind = "moe"
	}
	switch {
	case s.Attention.Compressed:
		kind += "+compressed"
	case s.Attention.IsLatent():
		kind += "+mla"
	}
	if s.Attention.SparseLayers > 0 {
		kind += "+sparse"
	}
	switch {
	case s.Recurrent.Linear:
		kind += "+linear"
	case s.Recurrent.Layers > 0:
		kind += "+mamba"
	}
	return kind
}

// Signature is equal for models whose layers have the same sizes, whatever
// their names, vocabularies and precisions. Profiles store it.
func (s *Shape) Signature() string {
	a := s.Attention
	signature := fmt.Sprintf("%dx%d a%d/%d m%d", s.Depth(), s.Hidden, a.Heads, a.KVHeads, s.MLP.Width)
	if e := s.Experts; e.Layers > 0 {
		signature += fmt.Sprintf(" e%d/%dx%d", e.Active, e.Count, e.Width)
	}
	return signature
}
