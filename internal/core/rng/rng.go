// Package rng gives random streams named by a path, such as seed, client,
// session, field. A draw depends on its path alone, so adding a client or
// reordering events changes no other draw.
package rng

import "math/rand/v2"

// A Key names a stream, and is itself a well-mixed 64-bit value.
type Key uint64

const golden = 0x9e3779b97f4a7c15

// Root is the key from which a run's other keys descend.
func Root(seed int64) Key { return Key(0).Index(uint64(seed)) }

// Index returns the key of k's i-th child.
func (k Key) Index(i uint64) Key { return Key(mix(mix(uint64(k)+golden) + i*golden)) }

// Name returns the key of k's child of that name.
func (k Key) Name(name string) Key {
	for i := range len(name) {
		k = Key(mix(uint64(k) + golden + uint64(name[i])))
	}
	return k.Index(uint64(len(name)))
}

// Uniform returns the key as a number from 0 up to 1, for a single draw that needs no stream.
func (k Key) Uniform() float64 { return float64(k>>11) / (1 << 53) }

// A Stream draws the numbers that a key names.
type Stream struct {
	*rand.Rand
	source splitMix
}

// New returns k's stream.
func New(k Key) *Stream {
	s := &Stream{source: splitMix(k)}
	s.Rand = rand.New(&s.source)
	return s
}

// Reset turns s into k's stream, at its beginning, without allocating.
func (s *Stream) Reset(k Key) { s.source = splitMix(k) }

// splitMix is SplitMix64, chosen because seeding it costs one store.
type splitMix uint64

func (s *splitMix) Uint64() uint64 {
	*s += golden
	return mix(uint64(*s))
}

func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
