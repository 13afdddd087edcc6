package runner

import (
	"cmp"
	"context"
	"errors"
	"net"
	"sync"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// BenchMock is Bench against the scenario's own simulated cluster, served on loopback for as long as it takes.
func BenchMock(ctx context.Context, s *scenario.Scenario, options BenchOptions) (*result.Summary, error) {
	warnings, err := validateSimulation(s)
	if err != nil {
		return nil, err
	}
	options.Notices.Add(warnings...)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()

	b := newBench(s, options)
	b.reached = s.Clone()
	b.reached.Serve.Grace = 0
	server := &b.reached.Server
	server.URLs = []scenario.Address{scenario.Address("http://" + listener.Addr().String())}
	server.MetricsURLs = nil
	server.APIKeyEnv = cmp.Or(s.Serve.APIKeyEnv, server.APIKeyEnv)
	var mockWarnings []string
	mock, err := NewMock(ctx, b.reached, MockOptions{
		Listener: listener, Policies: options.Policies,
		OnWarning: func(sentence string) { mockWarnings = append(mockWarnings, sentence) },
	})
	if err != nil {
		return nil, err
	}
	if len(s.Models()) < 2 {
		server.Model = cmp.Or(server.Model, mock.Model)
	}

	serving, cancel := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() { served <- mock.Serve(serving) }()
	stop := sync.OnceValue(func() error {
		cancel()
		return <-served
	})
	b.amend = func(summary *result.Summary) {
		b.server.Close()
		_ = stop() // A mock gives its last warnings as it stops. The error is returned below.
		notices := notice.Uncoded(notice.Warning, mockWarnings...)
		notices.Notef("mock-server", "The server was a mock in this process, so these are the simulated cluster's timings, not a real GPU's.")
		notice.Attach(summary, notices...)
	}
	summary, err := b.measure(ctx)
	return summary, errors.Join(err, stop())
}
