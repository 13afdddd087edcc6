package e2e

import (
	"cmp"
	"context"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// runAndAudit simulates a scenario, and then lets the cluster come to rest. It returns an
// error if the cluster still holds a request, a KV block or a pinned chunk.
func runAndAudit(ctx context.Context, s *scenario.Scenario, options runner.Options) (*result.Summary, error) {
	var audit func() error
	options.OnCluster = func(c *cluster.Cluster, loop *clock.Loop) {
		audit = func() error { return cmp.Or(loop.Run(ctx), c.Audit()) }
	}
	summary, err := runner.Run(ctx, s, options)
	if err != nil {
		return summary, err
	}
	return summary, audit()
}
