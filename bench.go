package loadline

import (
	"context"
	"net"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// BenchOptions add to a benchmark. The zero value adds nothing; name the fields that you set.
type BenchOptions struct {
	// Out and OnRecord are as in Options.
	Out      string
	OnRecord func(*result.Record)
	// Dial opens connections in place of the network, as through a tunnel or in a test.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Bench sends a scenario, which it does not change, to the real server that it names.
// A server that fails is no error: check the summary's Invalid. Bad input is a
// *scenario.Error. If ctx ends, Bench returns the summary so far together with ctx's error.
func Bench(ctx context.Context, s *scenario.Scenario, options BenchOptions) (*result.Summary, error) {
	return runner.Bench(ctx, s, runner.BenchOptions{
		Options: runner.Options{Out: options.Out, OnRecord: options.OnRecord},
		Dial:    options.Dial,
	})
}
