package text

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/loadline/loadline/internal/core/call"
)

func TestEachWordIsOneDistinctToken(t *testing.T) {
	plain := regexp.MustCompile(`^[a-z]{3,10}$`)
	seen := map[Token]string{}
	for i, word := range Words() {
		if !plain.MatchString(word) || Count(word) != 1 {
			t.Errorf("%q is not a plain word of one token", word)
		}
		if other, clash := seen[wordTokens()[i]]; clash {
			t.Errorf("%q and %q have one token", word, other)
		}
		seen[wordTokens()[i]] = word
	}
	if len(seen) < 1500 {
		t.Errorf("only %d words", len(seen))
	}
}

func TestWriterIsExactAndPrefixStable(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		salt, id := rapid.Uint64().Draw(t, "salt"), rapid.Uint64().Draw(t, "id")
		n := rapid.IntRange(8, 300).Draw(t, "n")
		w := NewWriter(salt)
		short, long := string(w.Append(nil, id, n)), string(w.Append(nil, id, n+1))
		if Count(short) != n || Count(long) != n+1 || !strings.HasPrefix(long, short+" ") {
			t.Fatalf("%d words: %q, then %q", n, short, long)
		}
		if short == string(NewWriter(salt+1).Append(nil, id, n)) || short == string(w.Append(nil, id+1, n)) {
			t.Fatal("another salt or ID gives the same text")
		}
	})
}

func TestCount(t *testing.T) {
	for text, want := range map[string]int{
		"": 0, " \r\n\t": 0, "Hello, world!": 4, "1234567": 3, "internationalisation": 2, "你好": 2, "a\xffb": 3,
	} {
		if got := Count(text); got != want {
			t.Errorf("Count(%q) = %d, want %d", text, got, want)
		}
	}
}

func cut(text string, blockSize, replyTokens int) ([]call.Segment, call.Segment) {
	c := NewCutter(blockSize, "")
	for token := range Tokens(text) {
		c.Add(token)
	}
	return c.Finish(replyTokens)
}

// shared counts the tokens in which two texts agree, as a cache that sees only segments would.
func shared(a, b []call.Segment) int {
	n := 0
	for i := 0; i < min(len(a), len(b)) && a[i].ID == b[i].ID; i++ {
		n += int(min(a[i].Len, b[i].Len))
		if a[i].Len != b[i].Len {
			break
		}
	}
	return n
}

func TestPromptsShareTheBlocksInWhichTheyAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := NewWriter(rapid.Uint64().Draw(t, "salt"))
		block := rapid.IntRange(1, 32).Draw(t, "block")
		common := rapid.IntRange(0, 3000).Draw(t, "common")
		prefix := string(w.Append(nil, 1, common))
		a, _ := cut(prefix+" 1 "+string(w.Append(nil, 2, 40)), block, 1)
		b, _ := cut(prefix+" 2 "+string(w.Append(nil, 2, 40)), block, 1)
		if call.Tokens(a) != common+41 || shared(a, b)/block != common/block {
			t.Fatalf("%d tokens, of which %d are shared", call.Tokens(a), shared(a, b))
		}
	})
}

func TestHistorySharesThePromptAndAsMuchOfTheReplyAsItQuotes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := NewWriter(rapid.Uint64().Draw(t, "salt"))
		history := ""
		var before []call.Segment
		want := 0
		for turn := range uint64(4) {
			history += " 0 " + string(w.Append(nil, turn, rapid.IntRange(0, 100).Draw(t, "input")))
			prompt, reply := cut(history, 16, 100)
			if got := shared(before, prompt); got != want {
				t.Fatalf("turn %d shares %d tokens with the one before, want %d", turn, got, want)
			}
			quoted := rapid.IntRange(1, 100).Draw(t, "quoted")
			for i := range quoted {
				history += " " + ReplyWord(reply, i)
			}
			before, want = append(slices.Clone(prompt), reply), call.Tokens(prompt)+quoted
		}
	})
}

func FuzzCutterCountsAsTheTokenizerDoes(f *testing.F) {
	f.Add("The 12,345 naïve words\x00\xff")
	f.Fuzz(func(t *testing.T, text string) {
		if prompt, _ := cut(text, 4, 1); call.Tokens(prompt) != Count(text) {
			t.Fatalf("cut into %d tokens, counted %d", call.Tokens(prompt), Count(text))
		}
	})
}

func BenchmarkAppend1000(b *testing.B) {
	w := NewWriter(1)
	var text []byte
	for id := uint64(0); b.Loop(); id++ {
		text = w.Append(text[:0], id, 1000)
	}
}

func BenchmarkCut1000(b *testing.B) {
	text := strings.Clone(string(NewWriter(1).Append(nil, 1, 1000)))
	for b.Loop() {
		cut(text, 16, 1)
	}
}
