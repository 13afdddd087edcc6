package trace

import (
	"math"
	"testing"

	"github.com/loadline/loadline/internal/shareddata"
	"github.com/loadline/loadline/internal/workload"
)

func BenchmarkMooncake(b *testing.B) {
	o := options(b, shareddata.Path(b, "traces/mooncake_conversation.jsonl"))
	for b.Loop() {
		if _, err := play(o, math.MaxInt, func(*workload.Session) {}); err != nil {
			b.Fatal(err)
		}
	}
}
