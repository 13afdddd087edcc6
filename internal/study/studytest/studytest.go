// Package studytest is what the tests of the studies share.
package studytest

import (
	"context"
	"testing"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Simulator runs scenarios as loadline run does.
var Simulator = study.Target{Run: func(ctx context.Context, s *scenario.Scenario) (*result.Summary, error) {
	return runner.Run(ctx, s, runner.Options{})
}}

// Parse reads a scenario that must be well formed.
func Parse(t testing.TB, yaml string) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(yaml))
	Must(t, err)
	return s
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
