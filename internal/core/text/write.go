// Package text turns segments into words that a real server can be sent, and
// words back into segments that the simulated cluster can cache.
package text

import (
	_ "embed"
	"math/bits"
	"strings"
	"sync"

	"github.com/loadline/loadline/internal/core/rng"
)

//go:embed words.txt
var wordsFile string

// Words is the built-in list: common lower-case English words, each one token,
// with or without a leading space, for Llama 2 and 3, Qwen3, DeepSeek-V3, Gemma 3
// and gpt-oss. The caller must not change it.
var Words = sync.OnceValue(func() []string { return strings.Fields(wordsFile) })

// A Writer spells out the endless text that each segment ID names. A word depends
// only on the salt, the ID and its position, so equal segments give equal words, a
// shorter one is a prefix of a longer one, and a new salt makes all text fresh.
// It is safe for concurrent use.
type Writer struct {
	salt      rng.Key
	words     []string
	separator string
}

// NewWriter returns a writer that draws on the built-in list.
func NewWriter(salt uint64) Writer {
	return Writer{salt: rng.Key(salt), words: Words(), separator: " "}
}

// WithWords returns a writer that draws on another list, which must not be empty.
func (w Writer) WithWords(words []string) Writer {
	w.words = words
	return w
}

// WithSeparator returns a writer that puts something other than a space between words.
func (w Writer) WithSeparator(separator string) Writer {
	w.separator = separator
	return w
}

// Append adds the first n words of the text named id, with the separator between words and none around them.
func (w Writer) Append(dst []byte, id uint64, n int) []byte {
	key := w.salt.Index(id)
	for i := range n {
		if i > 0 {
			dst = append(dst, w.separator...)
		}
		dst = append(dst, w.words[pick(key, i, len(w.words))]...)
	}
	return dst
}

// pick chooses among n words for position i of a text.
func pick(text rng.Key, i, n int) int {
	index, _ := bits.Mul64(uint64(text.Index(uint64(i))), uint64(n))
	return int(index)
}
