package validate

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	// requestsAClient is assumed of a closed loop that states no limit, as the usual benchmark scripts have it.
	requestsAClient = 10
	blockTokens     = 16
)

// A Simulator replays points.
type Simulator struct {
	Target study.Target
	// Profile is a file of terms to use in place of the built-in ones.
	Profile string
}

// Adjusted returns a simulator that also adjusts each replica.
func (sim Simulator) Adjusted(adjust latency.Adjust) Simulator {
	sim.Target = sim.Target.Adjusted(adjust)
	return sim
}

// Servers returns the point's servers as a scenario without traffic. The run did take place, so
// a pool whose weights do not seem to fit is given nearly all of its GPUs' memory.
func (p *Point) Servers() *scenario.Scenario {
	const nearlyAll = 0.98
	s := scenario.New()
	p.applySetup(s)
	if _, err := s.Clone().Validate(); err != nil {
		return s
	}
	longest := int(max(p.Load.Input.Max, p.Load.Input.Mean) + max(p.Load.Output.Max, p.Load.Output.Mean))
	for _, pool := range s.Cluster.Pools {
		if r, err := latency.Resolve(s, pool); err != nil || r.MaxModelLen < longest || r.Notices.Has(latency.StatesCrowdCacheCode) {
			*memoryShare(&pool.Engine) = nearlyAll
		}
	}
	return s
}

// Replay simulates a point as it was really run.
func (sim Simulator) Replay(ctx context.Context, p *Point) (*result.Summary, error) {
	s := p.Servers()
	for _, pool := range s.Cluster.Pools {
		pool.Profile = sim.Profile
	}
	client := scenario.Default[scenario.Client]()
	s.Clients = map[string]*scenario.Client{"default": client}
	if p.Load.Trace == "" {
		p.Load.applyLengths(client)
		p.applyPace(s, client)
	} else {
		file, err := p.applyTrace(client)
		if err != nil {
			return nil, err
		}
		defer os.Remove(file)
	}
	if p.Flagged("engine_side_clock") {
		sim = sim.Adjusted(func(r *latency.Replica) { r.FrontEnd, r.FrontEndPerToken = 0, 0 })
	}
	return sim.Target.Run(ctx, s, runner.Options{})
}

// A Prediction is the figures of a point's replay, as its source would have worked them out.
type Prediction struct {
	Figures
	// Trust has the 80% ranges of its TTFT and TPOT.
	Trust result.Trust
}

// Predict replays a point.
func (sim Simulator) Predict(ctx context.Context, p *Point) (Prediction, error) {
	var stall clock.Time
	s, err := sim.Adjusted(func(r *latency.Replica) { stall = max(stall, p.Stall(r.ColdStart, r.BurstStall)) }).Replay(ctx, p)
	switch {
	case err != nil:
		return Prediction{}, err
	case s.Requests.Rejected > s.Requests.Total/100:
		return Prediction{}, fmt.Errorf("%d of %d requests were rejected: %v", s.Requests.Rejected, s.Requests.Total, slices.Sorted(maps.Keys(s.Reasons)))
	case s.TTFT == nil || s.E2E == nil:
		return Prediction{}, fmt.Errorf("none of %d requests finished", s.Requests.Total)
	}
	f := Figures{TTFT: s.TTFT.Mean, TTFTP99: s.TTFT.P99, E2E: s.E2E.Mean}
	if s.Throughput != nil {
		f.Throughput = s.Throughput.OutputTokensPerS
	}
	if s.TPOT != nil {
		f.TPOT = s.TPOT.Mean
		if p.Flagged("cut_at_duration") { // GuideLLM, which cuts its runs so, also weights this mean by tokens
			f.TPOT = (f.E2E - f.TTFT) / (float64(s.Tokens.Output)/float64(s.Requests.OK) - 1)
		}
	}
	if stall > 0 {
		f.stall(stall.Seconds(), math.Ceil(p.Load.Level)/float64(s.Requests.OK), s.DurationS)
	}
	trust := *s.Trust
	trust.TTFTRangeMs = trust.TTFTRangeMs.Times(f.TTFT / s.TTFT.Mean)
	if s.TPOT != nil {
		trust.TPOTRangeMs = trust.TPOTRangeMs.Times(f.TPOT / s.TPOT.Mean)
	}
	return Prediction{f, trust}, nil
}

// Stall is how long the point's first wave waits for its server. It is 0 but for a closed loop
// of a set number of requests, for which the usual benchmark scripts start a fresh server.
func (p *Point) Stall(coldStart, burstStall clock.Time) clock.Time {
	switch {
	case p.Load.Kind != "concurrency" || p.Load.DurationS > 0 || p.Load.Trace != "":
		return 0
	case p.Flagged("warmed_up"):
		return burstStall
	}
	return coldStart + burstStall
}

// stall delays the start of a closed loop. The first wave, a share of all requests, waits it out, and the rest are only sent later.
func (f *Figures) stall(seconds, firstWave, durationS float64) {
	ms := 1000 * seconds
	f.TTFT += min(1, firstWave) * ms
	f.E2E += min(1, firstWave) * ms
	if firstWave > 0.01 { // its prompts queue behind each other, so they are the tail
		f.TTFTP99 += ms
	}
	f.Throughput *= durationS / (durationS + seconds)
}

func (l *Load) applyLengths(c *scenario.Client) {
	c.Input = l.Input.distribution()
	c.Output = l.Output.distribution()
	c.Distinct = l.DistinctPrompts
	if l.PrefixTokens > 0 {
		c.Prefix = scenario.Default[scenario.Prefix]()
		c.Prefix.Tokens = l.PrefixTokens
		c.Prefix.Within = true
		c.Prefix.Pool = max(1, l.PrefixGroups)
	}
}

func (l Lengths) distribution() *scenario.Numbers {
	if l.Uniform {
		return scenario.Uniform(l.Min, l.Max)
	}
	return scenario.Constant(math.Round(l.Mean))
}

func (p *Point) applyPace(s *scenario.Scenario, c *scenario.Client) {
	l := &p.Load
	s.Requests = l.Requests
	switch clients := int(math.Ceil(l.Level)); l.Kind {
	case "batch":
		c.Concurrency, s.Requests = clients, clients
	case "concurrency":
		c.Concurrency, c.Rate = clients, scenario.Rate(l.MaxRate)
		if l.Requests == 0 && l.DurationS == 0 {
			s.Requests = requestsAClient * clients
		}
	default:
		c.Rate = scenario.Rate(l.Level)
		if l.Arrival == "constant" {
			c.Arrival.Process = "constant"
		}
	}
	// A run that was cut counts the requests that finished, which is a result and not a setting.
	cut := p.Flagged("cut_at_duration")
	if l.DurationS > 0 && (cut || s.Requests == 0) {
		s.Requests, s.Duration = 0, scenario.Duration(clock.Seconds(l.DurationS))
		if cut {
			s.Grace = new(scenario.Duration(0))
		}
	}
}
