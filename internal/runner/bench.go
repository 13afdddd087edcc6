package runner

import (
	"context"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/client"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/traffic/driver"
	"github.com/loadline/loadline/internal/traffic/tokenizer"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// BenchOptions add to Options what only a real server needs.
type BenchOptions struct {
	Options
	// Dial replaces the network.
	Dial client.Dialer
	// OnStatus is given a sentence on what the benchmark is waiting for before it starts.
	OnStatus func(string)
	// OnExchange comes just before OnRecord, for each request that was not abandoned in flight.
	OnExchange func(client.Exchange)
	// Salt and Ready are for shards. All shards of a benchmark have the same Salt. Ready is called once
	// this shard has connected; it waits for the others, and returns the time at which all start.
	Salt  rng.Key
	Ready func(context.Context) (time.Time, error)
}

// flushEvery is how often records are written to disk, which bounds what is lost if the process is killed.
const flushEvery = 100 * time.Millisecond

// Bench sends a scenario, which it does not change, to its server. If ctx ends, it returns
// the summary so far together with ctx's error. A server that fails is no error: the summary says what is invalid.
func Bench(ctx context.Context, s *scenario.Scenario, options BenchOptions) (*result.Summary, error) {
	warnings, err := validateBench(s)
	if err != nil {
		return nil, err
	}
	options.Notices.Add(warnings...)
	return newBench(s, options).measure(ctx)
}

func validateBench(s *scenario.Scenario) (warnings notice.List, err error) {
	warnings, err = s.Diagnose()
	if err == nil && len(s.Server.URLs) == 0 {
		err = badinput.Errorf("there is no server to measure; give its address, like --url http://localhost:8000, or try --mock")
	}
	return warnings, err
}

// CheckBench does all that a shard of a benchmark does before it connects to the server.
func CheckBench(s *scenario.Scenario, shard driver.Shard) error {
	if _, err := validateBench(s); err != nil {
		return err
	}
	m := measurement{scenario: s, counts: metrics.NewCollector(s)}
	d, err := openTraffic(clock.NewVirtual(), s, nil, driver.Options{Tally: m.tally, Shard: shard})
	if err != nil {
		return s.Locate(err)
	}
	return d.Close()
}

// A bench is the target of a measurement of a real server. It also scrapes the server's gauges.
type bench struct {
	*client.Target
	measurement *measurement
	client      client.Options
	// reached is the scenario that the client connects with. It is the measurement's own, except
	// under BenchMock, where it is a copy that has the mock's address.
	reached *scenario.Scenario
	// amend changes the finished summary. It may be nil.
	amend  func(*result.Summary)
	ready  func(context.Context) (time.Time, error)
	enough func() bool // may be nil

	server                  *client.Server
	ticker                  clock.Timer
	waiting, running, kvUse metrics.Series
}

// maxRealRequests replaces the default of max_in_flight, since a real request takes far more memory than a simulated one.
const maxRealRequests = 50_000

func newBench(s *scenario.Scenario, options BenchOptions) *bench {
	s = s.Clone()
	if s.MaxInFlight == scenario.Default[scenario.Limits]().MaxInFlight {
		s.MaxInFlight = maxRealRequests
	}
	b := &bench{reached: s, ready: options.Ready, enough: options.Enough}
	b.client = client.Options{Salt: options.Salt, Dial: options.Dial, OnStatus: options.OnStatus, OnExchange: options.OnExchange}
	b.measurement = &measurement{
		mode: "bench", scenario: s, options: options.Options, loop: clock.NewWall(time.Now()), target: b,
		connect: b.connect, begin: b.begin,
	}
	return b
}

func (b *bench) measure(ctx context.Context) (*result.Summary, error) {
	defer func() {
		if b.Target != nil {
			b.Close()
		}
		if b.server != nil {
			b.server.Close()
		}
	}()
	return b.measurement.run(ctx)
}

func (b *bench) connect(ctx context.Context) (err error) {
	if path := b.reached.Tokenizer; path != "" {
		t, err := tokenizer.Load(path)
		if err != nil {
			return err
		}
		b.client.Tokenize = t.Count
	}
	b.server, err = client.Connect(ctx, b.reached, b.client)
	if err != nil || b.ready == nil {
		return b.reached.Locate(err)
	}
	start, err := b.ready(ctx)
	b.reached.Server.StartAt = scenario.Instant(start.UTC().Format(time.RFC3339Nano))
	return err
}

// begin starts the clock only now, so that reading traces and probing make no send late.
func (b *bench) begin() {
	loop, start := b.measurement.loop, b.server.Start()
	loop.SetStart(start)
	b.Target = b.server.Target(loop, start, client.Hooks{OnGauges: b.addGauges, OnUnresponsive: loop.Stop})
	b.ticker.Init(loop, b.tick)
	b.ticker.Reset(flushEvery)
}

func (b *bench) tick() {
	m := b.measurement
	if m.folder != nil && m.saveErr == nil {
		m.saveErr = m.folder.Flush()
		if m.saveErr != nil {
			m.loop.Stop()
		}
	}
	if b.enough != nil && b.enough() {
		m.driver.End()
	}
	m.showProgress()
	b.ticker.Reset(m.loop.Now() + flushEvery)
}

func (b *bench) addGauges(g client.Gauges) {
	for series, value := range map[*metrics.Series]*float64{&b.waiting: g.Waiting, &b.running: g.Running, &b.kvUse: g.KVUsage} {
		if value != nil {
			series.Add(b.measurement.loop.Now(), *value)
		}
	}
}

func (b *bench) Err() error { return nil }

// Report names the server's series as a simulated cluster's are named.
func (b *bench) Report(summary *result.Summary) {
	b.Close()
	b.Target.Report(summary)
	add := func(series *metrics.Series, name, unit string) {
		if len(series.Windows) > 0 {
			summary.Series = append(summary.Series, series.Means(name, unit, b.measurement.loop.Now()))
		}
	}
	add(&b.waiting, "waiting", "requests")
	add(&b.running, "running", "requests")
	add(&b.kvUse, "kv_use", "share")
	if b.amend != nil {
		b.amend(summary)
	}
}
