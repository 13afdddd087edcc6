package runner

import (
	"context"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Run simulates a scenario, which it does not change. If ctx ends, it returns
// the summary so far together with ctx's error.
func Run(ctx context.Context, s *scenario.Scenario, options Options) (summary *result.Summary, err error) {
	defer bug.Catch(&err, s.YAML)
	warnings, err := validateSimulation(s)
	if err != nil {
		return nil, err
	}
	options.Notices.Add(warnings...)
	loop := clock.NewVirtual()
	fleet, err := newFleet(loop, s, options.Policies, options.Adjust)
	if err != nil {
		return nil, err
	}
	if options.OnCluster != nil {
		options.OnCluster(fleet.Cluster, loop)
	}
	m := &measurement{mode: "run", scenario: s, options: options, loop: loop, target: fleet}
	return m.run(ctx)
}

func validateSimulation(s *scenario.Scenario) (warnings notice.List, err error) {
	warnings, err = s.Diagnose()
	if err != nil {
		return nil, err
	}
	return warnings, checkServed(s)
}
