package runner

import (
	"cmp"
	"context"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/server"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// MockOptions configure a Mock. Every field is optional.
type MockOptions struct {
	// Listener replaces serve.listen. The mock closes it once it has served.
	Listener net.Listener
	// OnWarning is called from one goroutine at a time, but not always the same one.
	OnWarning func(sentence string)
	Policies  cluster.Options
}

// A Mock is what the serve verb runs: a scenario's simulated cluster behind an HTTP server.
type Mock struct {
	// Models are the names that the server lists, and Model is the first of them.
	Model  string
	Models []string

	fleet    *fleet
	server   *server.Server
	listener net.Listener
	warn     func(sentence string)
}

// unnamedModel is listed where the scenario has only a step time.
const unnamedModel = "simulated"

// NewMock builds the cluster of a valid scenario and listens. Connections wait until Serve is called, which it must be.
func NewMock(ctx context.Context, s *scenario.Scenario, options MockOptions) (*Mock, error) {
	config := server.Config{Settings: s.Serve, Seed: rng.Root(s.Seed).Name("serve"), Warn: options.OnWarning}
	if config.Warn == nil {
		config.Warn = func(string) {}
	}
	if variable := s.Serve.APIKeyEnv; variable != "" {
		config.APIKey = strings.TrimSpace(os.Getenv(variable))
		if config.APIKey == "" {
			// The value is not quoted, since it may be the key itself.
			return nil, s.Locate(badinput.Field(&s.Serve.APIKeyEnv, "the environment variable that it names is not set"))
		}
	}
	m := &Mock{listener: options.Listener, warn: config.Warn}
	config.Scenario = s.YAML
	config.Restart = func() (server.Backend, error) {
		loop := clock.NewWall(time.Now())
		fleet, err := newFleet(loop, s, options.Policies, nil)
		if err != nil {
			return server.Backend{}, err
		}
		m.fleet = fleet
		return server.Backend{Loop: loop, Target: fleet, Gauges: fleet.gauges}, nil
	}
	backend, err := config.Restart()
	if err != nil {
		return nil, err
	}
	m.fleet.describe(s, &config)

	m.server = server.New(backend, config)
	m.Models = m.server.ModelNames()
	m.Model = m.Models[0]
	if m.listener == nil {
		m.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", s.Serve.Listen)
		if err != nil {
			return nil, s.Locate(badinput.Field(&s.Serve.Listen, "%v; choose another address with --listen", err))
		}
	}
	if address, ok := m.Addr().(*net.TCPAddr); ok && !address.IP.IsLoopback() && config.APIKey == "" {
		config.Warn("Other machines can reach this server, and it asks for no key; serve.api_key_env gives it one.")
	}
	if retry := s.Cluster.Retry; retry.Attempts > 0 && retry.Streaming {
		config.Warn("cluster.retry.streaming has no effect: a server cannot take back tokens, so a request fails if its replica dies after the first.")
	}
	var trust result.Summary
	latency.Report(m.fleet.replicas, &trust)
	for _, warning := range trust.Warnings {
		config.Warn(warning)
	}
	return m, nil
}

// Addr is where it listens.
func (m *Mock) Addr() net.Addr { return m.listener.Addr() }

// Serve answers until ctx ends, and returns nil once what was in flight has ended or had its grace.
func (m *Mock) Serve(ctx context.Context) error {
	err := m.server.Serve(ctx, m.listener)
	for _, warning := range m.fleet.coverageWarnings() {
		m.warn(warning)
	}
	return cmp.Or(m.fleet.Err(), err)
}

// coverageWarnings says where the traffic served so far lay outside the range that the profile was calibrated on.
func (f *fleet) coverageWarnings() []string {
	served := result.Summary{Trust: new(result.Trust)}
	f.Cluster.Report(&served)
	served.Warnings = nil
	for _, name := range slices.Sorted(maps.Keys(f.replicas)) {
		latency.ReportCoverage(map[string]*latency.Replica{name: f.replicas[name]}, *f.lengths[served.Cluster.Pools[name].Model], &served)
	}
	return served.Warnings
}

// describe names the models, and sets a block size that divides every pool's, and the longest context that each model takes.
func (f *fleet) describe(s *scenario.Scenario, config *server.Config) {
	longest := map[string]int{}
	for name, replica := range f.replicas {
		model := s.ModelOf(s.Cluster.Pools[name])
		longest[model] = max(longest[model], replica.MaxModelLen)
		config.BlockSize = greatestCommonDivisor(config.BlockSize, replica.BlockSize)
		config.MaxModelLen = max(config.MaxModelLen, replica.MaxModelLen)
	}
	config.Adapters = s.Adapters
	config.Model = cmp.Or(ModelTitle(s), unnamedModel)
	models := s.Models()
	if len(models) < 2 {
		config.Label, _ = s.ServedAs(config.Model)
		return
	}
	config.ServedAs = s.ServedAs
	for _, name := range models {
		config.Models = append(config.Models, server.Model{Name: name, MaxModelLen: longest[name]})
	}
}

func greatestCommonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (f *fleet) gauges(model string) server.Gauges {
	live := f.Live(model)
	gauges := server.Gauges{Queued: live.Queued}
	for i := range live.Replicas {
		r := &live.Replicas[i]
		if !r.Ready && r.Waiting+r.Running == 0 {
			continue // A real pod that is starting or dead reports no metrics either.
		}
		pool := f.replicas[r.Pool]
		gauges.Engines = append(gauges.Engines, server.EngineGauges{
			ID: r.ID, Waiting: r.Waiting, Running: r.Running, KVUse: r.KVUse, BlockSize: pool.BlockSize, KVBlocks: pool.KVBlocks,
		})
	}
	return gauges
}
