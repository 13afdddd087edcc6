package runner

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/traffic/driver"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Check does all that Run does before its first request: it validates the
// scenario, fits the model on its GPUs, and reads the traces.
func Check(s *scenario.Scenario) (notes, warnings []string, err error) {
	var found result.Summary
	found.Warnings, err = s.Validate()
	if err != nil {
		return nil, nil, err
	}
	loop := clock.NewVirtual()
	fleet, err := newFleet(loop, s, cluster.Options{}, nil)
	switch err := cmp.Or(checkServed(s), err); {
	case err == nil:
		latency.Report(fleet.replicas, &found)
	case !slices.Equal(s.Server.URLs, scenario.New().Server.URLs): // a real server's model need not be one that can be simulated
		var l notice.List
		l.Warnf("bench-only", "This scenario suits bench but not run: %v.", err)
		notice.Attach(&found, l...)
	default:
		return nil, nil, err
	}
	m := measurement{scenario: s, counts: metrics.NewCollector(s)}
	d, err := openTraffic(loop, s, nil, driver.Options{Tally: m.tally})
	if err != nil {
		return nil, nil, s.Locate(err)
	}
	d.Report(&found)
	return found.Notes, found.Warnings, d.Close()
}
