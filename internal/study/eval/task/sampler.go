package task

import (
	"bytes"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/mathext/prng"
)

// HarnessSeed is the harness's default seed, for examples and for the server's sampling.
const HarnessSeed = 1234

// A sampler picks each question's examples. It draws as Python's random.sample does, so that the prompts are the harness's.
type sampler struct {
	pool      []document
	first     bool // take the first rows, and draw nothing
	holdsOwn  bool // the pool holds the questions themselves
	generator *prng.MT19937
}

func newGenerator() *prng.MT19937 {
	generator := prng.NewMT19937()
	generator.SeedFromKeys([]uint32{HarnessSeed})
	return generator
}

// examples returns fewer than n only if the pool is too small.
func (s *sampler) examples(n int, question document) (picked []document) {
	drawn := n
	if s.holdsOwn {
		drawn++
	}
	switch {
	case n == 0 || drawn > len(s.pool):
		return nil
	case s.first:
		picked = slices.Clone(s.pool[:drawn])
	default:
		for _, i := range s.sample(len(s.pool), drawn) {
			picked = append(picked, s.pool[i])
		}
	}
	if s.holdsOwn {
		picked = slices.DeleteFunc(picked, func(d document) bool { return bytes.Equal(d.json, question.json) })
	}
	return picked[:min(n, len(picked))]
}

// sample picks k of n. Python shuffles a small population, and draws from a large one until it has enough.
func (s *sampler) sample(n, k int) (picked []int) {
	small := 21
	if k > 5 {
		table := 1
		for table < 3*k {
			table *= 4
		}
		small += table
	}
	if n > small {
		for len(picked) < k {
			if i := s.below(n); !slices.Contains(picked, i) {
				picked = append(picked, i)
			}
		}
		return picked
	}
	left := make([]int, n)
	for i := range left {
		left[i] = i
	}
	for ; len(picked) < k; n-- {
		i := s.below(n)
		picked, left[i] = append(picked, left[i]), left[n-1]
	}
	return picked
}

func (s *sampler) below(n int) int {
	for {
		if i := int(s.generator.Uint32() >> (32 - bits.Len(uint(n)))); i < n {
			return i
		}
	}
}
