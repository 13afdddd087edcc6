package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/sim/latency/profile"
)

// This is a regression test: the figures are those that docs/accuracy.md gives, and no claim of accuracy.
func TestLMSYSDeploymentStaysAsStated(t *testing.T) {
	rows, err := lmsysTable(t.Context(), profile.BuiltIn())
	if err != nil {
		t.Fatal(err)
	}
	for i, stated := range []int{-2, 19} {
		row := rows[i+1]
		if got, err := strconv.Atoi(strings.TrimSuffix(row[3], "%")); err != nil || got < stated-4 || got > stated+4 {
			t.Errorf("%q: the error is no longer %d%%; if the change is right, run tools/fit", row, stated)
		}
	}
}
