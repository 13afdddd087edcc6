package runner

import (
	"context"

	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Simulate is Run with no options, as a study calls it.
func Simulate(ctx context.Context, s *scenario.Scenario) (*result.Summary, error) {
	return Run(ctx, s, Options{})
}
