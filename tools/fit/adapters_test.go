package main

import (
	"math"
	"testing"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

func TestAdapterSlowdownOnAModelLeftOutOfTheFit(t *testing.T) {
	terms, heldOut, err := fitAdapters(t.Context(), shareddata.Path(t, "measurements"))
	if err != nil || len(heldOut) != 2 {
		t.Fatalf("got %+v, %v; want two models", heldOut, err)
	}
	for _, h := range heldOut {
		t.Logf("%+v", h)
		if !(h.worst < 0.15) {
			t.Errorf("%s: a slowdown is off by %.0f%%", h.model, 100*h.worst)
		}
	}
	t.Logf("%+v", terms)
	if builtIn := latency.BuiltInAdapterTerms(); math.Abs(builtIn.Slot/terms.Slot-1) > 0.1 || math.Abs(builtIn.Adapter/terms.Adapter-1) > 0.1 {
		t.Errorf("the built-in terms are %+v, but the fit now gives %+v; run tools/fit -adapters", builtIn, terms)
	}
}
