package study

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Length is how long a run measures at first, where the scenario does not say.
type Length struct {
	// A run lasts for Sessions or for Seconds, whichever is longer, but not beyond either maximum.
	Sessions, MaxSessions float64
	Seconds, MaxSeconds   float64
	// Extensions is how often it may be run again for longer, if it passes without having settled.
	Extensions int
	// Rough says that the run only looks for where to begin, so it need not wait for an autoscaler.
	Rough bool
	// Rounds, if set, is how many sessions each slot of a closed loop gets at least, besides its warm-up.
	Rounds float64
}

// RealLength keeps a run against a server to a few minutes.
var RealLength = Length{Sessions: 300, MaxSessions: 1e6, Seconds: 60, MaxSeconds: 240, Extensions: 1}

const (
	warmupShare = 0.25 // of what is measured, and besides it
	// A run has settled once it has measured for this many of a session's lifetimes without drifting.
	settledLifetimes = 8
	extensionFactor  = 3
	driftCheckFactor = 5
	// closedRounds is the usual Length.Rounds.
	closedRounds = 8
	// starvedShare of a run is several rounds, where a fair queue holds a request for one.
	starvedShare = 0.5
	// maxExtendedSessions ends the extensions of a run that has become very large.
	maxExtendedSessions = 3e6
)

// Times returns a length that is longer by a factor.
func (l Length) Times(factor float64) Length {
	return Length{l.Sessions * factor, l.MaxSessions * factor, l.Seconds * factor, l.MaxSeconds * factor, l.Extensions, l.Rough, l.Rounds}
}

// A Trial is a run that was made to see whether a cluster copes with a load.
type Trial struct {
	// Scenario is what was run, with its length and warm-up.
	Scenario *scenario.Scenario
	Summary  *result.Summary
	// Growing says that the backlog or the latency was still rising when the run ended.
	Growing bool
	// Starved says that in a closed loop a request waited for most of the run, while others were served many times over.
	Starved bool
	// Short says that it passed, but lasted too few lifetimes to show a slow overload.
	Short bool
}

// Limited reports whether the scenario itself says when a run ends.
func Limited(s *scenario.Scenario) bool { return s.Requests > 0 || s.Sessions > 0 || s.Duration > 0 }

// Try runs s, which is the load's scenario at that level and perhaps on another cluster or seed.
// Unless s has limits or a shape of its own, it is given a warm-up and run until it has settled.
func (l *Load) Try(ctx context.Context, target Target, s *scenario.Scenario, level float64, length Length) (*Trial, error) {
	s = s.Clone()
	for _, c := range s.Clients {
		if c.Cancel != nil {
			c.Cancel.InWarmup = true
		}
	}
	if !l.Shaped {
		startAtFullSize(s)
	}
	switch {
	case l.Shaped:
		if err := coverShape(s); err != nil {
			return nil, err
		}
		return TryAsIs(ctx, target, s)
	case Limited(s):
		cutWarmup(s)
		if l.Knob == ByRate {
			return tryLimited(ctx, target, s, level)
		}
		return TryAsIs(ctx, target, s)
	case l.Knob == ByConcurrency:
		measured := max(cmp.Or(length.Rounds, closedRounds)*level, length.Sessions)
		s.WarmupRequests = cmp.Or(s.WarmupRequests, int(max(level, warmupShare*measured)))
		s.Sessions = s.WarmupRequests + int(measured)
		return tryClosedLoop(ctx, target, s, length)
	}
	seconds := min(max(length.Seconds, length.Sessions/level), length.MaxSessions/level, cmp.Or(length.MaxSeconds, longestRunS))
	if cycleS := scalingCycleS(s); cycleS > 0 && !length.Rough {
		// One cycle lets the autoscaler settle, and the next shows whether it swings.
		s.Warmup = cmp.Or(s.Warmup, wholeSeconds(max(cycleS, warmupShare*seconds)))
		seconds = max(seconds, cycleS)
	}
	return settle(ctx, target, s, level, seconds, length.Extensions)
}

// tryLimited runs s for as long as its own limits say.
func tryLimited(ctx context.Context, target Target, s *scenario.Scenario, rate float64) (*Trial, error) {
	t, err := TryAsIs(ctx, target, s)
	if err != nil {
		return nil, err
	}
	drifts := t.drifts(t.spanS(rate))
	// In a short run, latency also rises by a fifth when a few more requests happen to come late. Only a longer one can tell.
	if drifts && t.Passed() && !target.Real && t.Summary.Requests.Total*driftCheckFactor < maxExtendedSessions {
		longer, err := TryAsIs(ctx, target, lengthened(s, driftCheckFactor))
		if err != nil {
			return nil, err
		}
		drifts = !longer.Copes() || longer.drifts(longer.spanS(rate))
	}
	t.Growing = t.Growing || drifts
	t.Short = t.Passed() && t.spanS(rate) < settledLifetimes*t.lifetimeS()
	return t, nil
}

// lengthened returns a copy of s whose limits and warm-up are some times as large.
func lengthened(s *scenario.Scenario, factor int) *scenario.Scenario {
	s = s.Clone()
	for _, count := range []*int{&s.Requests, &s.Sessions, &s.WarmupRequests} {
		*count *= factor
	}
	if s.Duration < wholeSeconds(longestRunS) {
		s.Duration *= scenario.Duration(factor)
		s.Warmup *= scenario.Duration(factor)
	}
	return s
}

// tryClosedLoop runs s for its count of sessions. If that ends before the fleet has changed as it will, it runs again by time.
func tryClosedLoop(ctx context.Context, target Target, s *scenario.Scenario, length Length) (*Trial, error) {
	t, err := TryAsIs(ctx, target, s)
	if err != nil {
		return nil, err
	}
	// A user who is never served sends nothing more, so no percentile shows how many of them there are.
	t.Starved = t.Summary.Queue != nil && t.Summary.Queue.Max/1e3 > max(starvedShare*t.Summary.DurationS, 2*t.lifetimeS())
	if length.Rough || !Autoscales(s) && len(s.Cluster.Failures) == 0 {
		return t, nil
	}
	s = s.Clone()
	seconds := max(scalingCycleS(s), t.Summary.DurationS)
	warmupIsOurs := s.Warmup == 0
	s.Sessions, s.WarmupRequests = 0, 0
	s.Warmup = cmp.Or(s.Warmup, wholeSeconds(max(scalingCycleS(s), warmupShare*seconds)))
	s.Duration = s.Warmup + wholeSeconds(seconds)
	coverFailures(s, warmupIsOurs)
	return TryAsIs(ctx, target, s)
}

// longestRunS leaves room for extensions within the longest duration that a scenario takes.
const longestRunS = 100 * 24 * 3600

// TryAsIs runs s once, unchanged.
func TryAsIs(ctx context.Context, target Target, s *scenario.Scenario) (*Trial, error) {
	summary, err := target.Run(ctx, s, runner.Options{})
	if err != nil {
		return nil, err
	}
	return &Trial{Scenario: s, Summary: summary, Growing: summary.Overloaded}, nil
}

func settle(ctx context.Context, target Target, s *scenario.Scenario, rate, seconds float64, extensions int) (*Trial, error) {
	for given := s.Warmup; ; extensions-- {
		s.Warmup = cmp.Or(given, wholeSeconds(warmupShare*seconds))
		s.Duration = s.Warmup + wholeSeconds(seconds)
		coverFailures(s, given == 0)
		seconds = max(seconds, time.Duration(s.Duration-s.Warmup).Seconds())
		t, err := TryAsIs(ctx, target, s)
		if err != nil {
			return nil, err
		}
		short, drifts := seconds < settledLifetimes*t.lifetimeS(), t.drifts(seconds)
		// An empty start flatters a cluster, so a failure stands, unless a cache may still have been filling.
		mayChange := t.Passed() || short && !t.Growing && t.Summary.Tokens.Cached > 0
		if !mayChange || !short && !drifts {
			t.Growing = t.Growing || drifts && !short
			return t, nil
		}
		if extensions == 0 || seconds*rate*extensionFactor > maxExtendedSessions {
			t.Growing = drifts
			t.Short = short && t.Passed()
			return t, nil
		}
		seconds = max(extensionFactor*seconds, min(1.5*settledLifetimes*t.lifetimeS(), longestRunS, maxExtendedSessions/rate))
	}
}

func wholeSeconds(s float64) scenario.Duration {
	return scenario.Duration(time.Duration(math.Ceil(s)) * time.Second)
}

// cutWarmup leaves the first fifth of a run out of its figures, unless it has a warm-up.
func cutWarmup(s *scenario.Scenario) {
	switch count := cmp.Or(s.Requests, s.Sessions); {
	case s.Warmup > 0 || s.WarmupRequests > 0:
	case s.Duration > 0 && count > 0: // which limit comes first is not known
	case s.Duration > 0:
		s.Warmup = s.Duration / 5
	default:
		s.WarmupRequests = count / 5
	}
}

// coverShape sees to it that a run with no limit lasts until its load has been at its highest.
func coverShape(s *scenario.Scenario) error {
	if Limited(s) || len(s.Stages) > 0 {
		return nil
	}
	var end scenario.Duration
	ends := false
	for _, c := range s.Clients {
		ends = ends || c.Trace != nil && !c.Trace.Wrap || c.Drain != nil || len(c.Windows) > 0 && c.Windows[len(c.Windows)-1].To > 0
		for _, spike := range c.Spikes {
			end = max(end, spike.At+spike.For)
		}
		for _, w := range c.Windows {
			end = max(end, w.From)
		}
		if r := c.Ramp; r != nil {
			end = max(end, r.Over, r.Rate, r.Concurrency)
		}
	}
	switch {
	case ends:
	case slices.ContainsFunc(clientsOf(s), func(c *scenario.Client) bool { return c.Diurnal != nil }):
		return badinput.Errorf("a short run would miss the daily peak; add a --duration that covers it, or replace the wave by its peak rate")
	case end > 0:
		s.Duration = end + recoveryTime
	}
	return nil
}

// Burst reports whether a run that a count of requests ends had sent them all before most could finish.
// It then shows how the cluster takes that many at once, and nothing of a rate.
func (t *Trial) Burst() bool {
	s, throughput := t.Summary, t.Summary.Throughput
	if throughput == nil || throughput.ArrivalsPerS == 0 || s.E2E == nil {
		return false
	}
	arrivalsS := float64(s.Requests.Total) / throughput.ArrivalsPerS
	cutByTime := t.Scenario.Duration > 0 && arrivalsS > time.Duration(t.Scenario.Duration-t.Scenario.Warmup).Seconds()/2
	return !cutByTime && arrivalsS < s.E2E.Mean/1e3
}

// lifetimeS is how long a session stays, on average.
func (t *Trial) lifetimeS() float64 {
	return cmp.Or(t.Summary.Session, t.Summary.E2E, &result.Distribution{}).Mean / 1e3
}

// spanS is for how long measured sessions arrived.
func (t *Trial) spanS(rate float64) float64 {
	s := t.Scenario
	span := t.Summary.DurationS - t.lifetimeS()
	if s.Duration > 0 {
		return min(span, time.Duration(s.Duration-s.Warmup).Seconds())
	}
	return min(span, float64(t.Summary.Requests.Total)/rate)
}

// drifts reports whether requests took clearly longer late in the measured span
// than early in it. This sees what the queue does not: a batch that swells
// for minutes, slowing every token, before it reaches its cap and anything waits.
func (t *Trial) drifts(spanS float64) bool {
	const (
		clearRise = 1.2
		// The slope of latency against time is the share of the load that is not kept up with.
		minSlope = 0.005
	)
	from := time.Duration(t.Scenario.Warmup).Seconds()
	if t.Scenario.Warmup == 0 {
		from = spanS * float64(t.Summary.WarmupRequests) / float64(max(1, t.Summary.Requests.Total))
	}
	// The last arrivals finish on a cluster that is emptying.
	third := max(spanS-t.lifetimeS(), spanS/2) / 3
	early, late := t.latencyS(from, from+third), t.latencyS(from+2*third, from+3*third)
	return early > 0 && late > clearRise*early && late-early > minSlope*2*third
}

// latencyS is about the mean latency of the requests sent between two times.
func (t *Trial) latencyS(from, to float64) float64 {
	gaps := float64(t.Summary.Tokens.Output)/float64(max(1, t.Summary.Requests.OK)) - 1
	return (t.meanOf("ttft", from, to) + max(gaps, 0)*t.meanOf("tpot", from, to)) / 1e3
}

func (t *Trial) meanOf(name string, from, to float64) float64 {
	sum, windows := 0.0, 0.0
	for _, series := range t.Summary.Series {
		for i, v := range series.Values {
			if at := (float64(i) + 0.5) * series.WindowS; series.Name == name && v != nil && from <= at && at < to {
				sum, windows = sum+*v, windows+1
			}
		}
	}
	return sum / max(windows, 1)
}
