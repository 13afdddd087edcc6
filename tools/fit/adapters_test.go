package main

import (
	"math"
	"testing"

	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

func TestAdapterSlowdownOnRunsLeftOutOfTheFit(t *testing.T) {
	const bound = 0.15
	slowdowns, err := anchoredSlowdowns(t.Context(), shareddata.Path(t, "measurements"))
	if err != nil || len(slowdowns) != 54 {
		t.Fatalf("got %d runs, %v", len(slowdowns), err)
	}
	for _, e := range crossValidateAdapters(slowdowns, sameAdapterCount) {
		if !(e.worst < bound) {
			t.Errorf("with each number of adapters left out: %+v", e)
		}
	}
	for _, e := range crossValidateAdapters(slowdowns, sameBaseModel) {
		if !(e.mean < bound) {
			t.Errorf("with the model left out: %+v", e)
		}
	}
	terms, builtIn := fitAdapterTerms(slowdowns), latency.BuiltInAdapterTerms()
	if math.Abs(builtIn.Slot/terms.Slot-1) > 0.1 || math.Abs(builtIn.Adapter/terms.Adapter-1) > 0.1 {
		t.Errorf("the built-in terms are %+v, but the fit now gives %+v; run tools/fit -adapters", builtIn, terms)
	}
	// The errors above rest on the slowdown being linear in the terms, so some runs are also simulated as a user would.
	for i := 0; i < len(slowdowns); i += 7 {
		s := &slowdowns[i]
		base, baseErr := s.simulate(t.Context(), nil)
		adapted, err := s.simulate(t.Context(), &builtIn)
		linear := s.without + s.perSlot*builtIn.Slot + s.perAdapter*builtIn.Adapter
		if got := adapted / base; baseErr != nil || err != nil || math.Abs(got/linear-1) > 0.01 || math.Abs(got/s.measured-1) > bound {
			t.Errorf("%+v: the slowdown is %.2f, and %.2f by the fit (%v, %v)", *s, got, linear, baseErr, err)
		}
	}
}
