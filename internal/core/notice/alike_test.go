package notice

import (
	"slices"
	"testing"
)

func TestSentencesThatDifferInOneNumberAreJoined(t *testing.T) {
	var prefill, decode List
	prefill.Notef("blocks", "A block has 32 tokens.")
	decode.Notef("blocks", "A block has 64 tokens.")
	prefill.Notef("slots", "It has 2 slots of 8 GB.")
	decode.Notef("slots", "It has 4 slots of 16 GB.")
	prefill.Notef("gpu", "The h100 is assumed.")
	decode.Notef("gpu", "The h200 is assumed.")
	got := slices.Concat(prefill, decode).JoinAlike(map[string]List{"prefill": prefill, "decode": decode}).Texts(Note)
	want := []string{
		"A block has 64 (decode) or 32 (prefill) tokens.",
		"It has 2 slots of 8 GB.", "The h100 is assumed.",
		"It has 4 slots of 16 GB.", "The h200 is assumed.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
