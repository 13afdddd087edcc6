package frontier

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A curve finds the points of one GPU and engine. It steps through speeds for a user. At each, the step
// times suggest the best fleet of each family and how many sessions it can hold, and that is simulated.
type curve struct {
	*shared
	space  design.Space
	gpu    design.GPU
	engine string

	points  []Point
	tried   map[string]bool
	whyNone string
}

func (c *curve) name() Curve { return Curve{study.OnlyPool(c.space.Template).GPU, c.engine} }

// scenario has so many sessions open, on the curve's GPU and engine.
func (c *curve) scenario(sessions float64) *scenario.Scenario {
	s := c.load.At(sessions)
	pool := study.OnlyPool(s)
	pool.GPU = cmp.Or(c.gpu.Name, pool.GPU)
	pool.GPUSpec.USDPerHour = cmp.Or(c.gpu.USDPerHour, pool.GPUSpec.USDPerHour)
	pool.Engine.Kind = c.engine
	c.space.Given.ChunkPrompts(pool)
	design.ProvideSlots(s, pool)
	return s
}

func (c *curve) report() {
	text := fmt.Sprintf("%d of %d curves done; %s with %s has %d points", c.done.Load(), c.curves, c.name().GPU, c.engine, len(c.points))
	c.env.Report(study.Progress{Text: text, Logged: true})
}

const (
	// Each speed is this many times slower than the one before, down to that of slowestTPOT.
	speedStep   = 1.25
	slowestTPOT = 200 * time.Millisecond
	maxSpeeds   = 24
)

func (c *curve) trace(ctx context.Context) error {
	defer c.done.Add(1)
	demand, err := design.Measure(ctx, c.env.Target, c.load)
	if err != nil {
		return err
	}
	if demand.Output < 2 {
		return badinput.Errorf("a reply of one token has no speed; give a longer --output")
	}
	slowest := demand.TPOT
	demand.TPOT, demand.RequestsPerS = 0, math.Inf(1) // The limits then suit the largest batch that fits.
	c.space.Demand = demand
	candidates, whyNone, err := c.space.Candidates(ctx)
	if err != nil {
		return err
	}
	tpot := design.FastestTPOT(candidates, demand)
	if tpot == 0 {
		c.whyNone = cmp.Or(whyNone, "no layout holds a request of these lengths")
		return nil
	}
	c.tried = map[string]bool{}
	// The fastest design may be separate pools that take too many GPUs, and the next speed would then pass over a lone session.
	whole := slices.DeleteFunc(slices.Clone(candidates), func(p *design.Candidate) bool { return p.Role != poolrole.Both })
	if err := c.trySpeed(ctx, whole, design.FastestTPOT(whole, demand)); err != nil {
		return err
	}
	slowest = cmp.Or(slowest, max(slowestTPOT, 4*tpot))
	step := max(speedStep, math.Pow(float64(slowest)/float64(tpot), 1.0/maxSpeeds))
	for {
		if err := c.trySpeed(ctx, candidates, tpot); err != nil {
			return err
		}
		if tpot >= slowest {
			break
		}
		tpot = min(slowest, time.Duration(step*float64(tpot))+1)
	}
	c.whyNone = fmt.Sprintf("no fleet of up to %d GPUs served its requests within the objectives", c.space.MaxGPUs)
	return nil
}

func (c *curve) trySpeed(ctx context.Context, candidates []*design.Candidate, tpot time.Duration) error {
	for _, g := range c.guesses(candidates, tpot) {
		if err := c.try(ctx, g); err != nil {
			return err
		}
	}
	return nil
}

// A guess is a fleet, and what its step times suggest that it carries.
type guess struct {
	fleet design.Fleet
	design.Estimate
	// requestsPerS is for the whole fleet.
	requestsPerS float64
}

func (g guess) perGPU() float64 { return g.requestsPerS / float64(max(1, g.fleet.GPUs())) }

// guesses returns the best fleet of each family at one speed, the most promising first. The estimates
// of a family err alike, so they rank its members well, but only a simulation can rank the families.
func (c *curve) guesses(candidates []*design.Candidate, tpot time.Duration) []guess {
	const oneRank, manyRanks, separate = 0, 1, 2
	var best [3]guess
	consider := func(family int, g guess) {
		const clearGain = 1.02 // Otherwise the earlier fleet stays, which is the smaller.
		if g.fleet.GPUs() <= c.space.MaxGPUs && g.perGPU() > clearGain*best[family].perGPU() {
			best[family] = g
		}
	}
	prefills := slices.DeleteFunc(slices.Clone(candidates), func(p *design.Candidate) bool { return p.Role != poolrole.Prefill || p.RequestsPerS == 0 })
	for _, candidate := range candidates {
		if candidate.Role == poolrole.Prefill {
			continue
		}
		e := candidate.LikelyAt(c.space.Demand, tpot)
		switch one := (design.Fleet{{Candidate: candidate, Replicas: 1}}); {
		case e.RequestsPerS == 0:
		case candidate.Role == poolrole.Both && candidate.Replica.Machine.DP == 1:
			consider(oneRank, guess{one, e, e.RequestsPerS})
		case candidate.Role == poolrole.Both:
			consider(manyRanks, guess{one, e, e.RequestsPerS})
		case e.RequestsPerS/float64(candidate.Replica.GPUs) > best[separate].perGPU():
			for _, prefill := range prefills {
				for _, g := range c.mixes(prefill, candidate, e) {
					consider(separate, g)
				}
			}
		}
	}
	guesses := slices.DeleteFunc(best[:], func(g guess) bool { return g.fleet == nil })
	slices.SortStableFunc(guesses, func(a, b guess) int { return cmp.Compare(b.perGPU(), a.perGPU()) })
	return guesses
}

// mixes lists the counts of two pools in which neither is far too large for the other.
func (c *curve) mixes(prefill, decode *design.Candidate, e design.Estimate) (mixes []guess) {
	const prefillUse, maxDecodes = 0.85, 8 // A prefill pool that is any busier builds a queue.
	if !prefill.Precedes(decode) {
		return nil
	}
	prefillRate := prefillUse * prefill.RequestsPerS
	for decodes := 1; decodes <= maxDecodes && decodes*decode.Replica.GPUs < c.space.MaxGPUs; decodes++ {
		rate := float64(decodes) * e.RequestsPerS
		needed := min(rate/prefillRate, float64(c.space.MaxGPUs))
		for _, prefills := range []float64{max(1, math.Floor(needed)), math.Ceil(needed)} {
			fleet := design.Fleet{{Candidate: prefill, Replicas: int(prefills)}, {Candidate: decode, Replicas: decodes}}
			mixes = append(mixes, guess{fleet, e, min(rate, prefills*prefillRate)})
		}
	}
	return mixes
}

// try simulates a guess, unless a point already beats what it could give. If it misses an objective, it gets fewer sessions.
func (c *curve) try(ctx context.Context, g guess) error {
	const maxSessions, relief, attempts = 100_000, 0.7, 3
	d := c.space.Demand
	if slices.ContainsFunc(c.points, func(p Point) bool {
		return p.TokensPerSPerUser >= 1/g.TPOT.Seconds() && p.TokensPerSPerGPU >= g.perGPU()*d.Output
	}) {
		return nil
	}
	// By Little's law. A request also waits for about one other prompt, and for its own.
	seconds := d.Output*g.TPOT.Seconds() + d.ThinkS()
	if len(g.fleet) > 1 {
		seconds += 2 * g.fleet[0].PrefillStepS(d)
	}
	sessions := min(maxSessions, g.requestsPerS*seconds)
	for range attempts {
		level := max(1, sigfig.Round(math.Round(sessions), 2))
		key := fmt.Sprint(g.fleet.Key(), level)
		if c.tried[key] {
			return nil
		}
		c.tried[key] = true
		if passed, err := c.simulate(ctx, g.fleet, level); passed || err != nil {
			return err
		}
		sessions *= relief
	}
	return nil
}

func (c *curve) simulate(ctx context.Context, fleet design.Fleet, level float64) (passed bool, err error) {
	const (
		warmupRounds, fewestRounds, mostRounds = 1.5, 3, 10
		usualRequests                          = 10_000
	)
	c.report()
	d, s := c.space.Demand, c.scenario(level)
	fleet.Install(s)
	sessions := 0
	for _, client := range s.Clients {
		sessions += client.Concurrency
	}
	open := float64(sessions)
	rounds := max(fewestRounds, min(mostRounds, usualRequests/(open*d.Turns)), fewestRequests(s)/(open*d.Turns))
	s.WarmupRequests = int(warmupRounds * open * d.Turns)
	s.Sessions = int(math.Ceil((warmupRounds + rounds) * open))
	target := c.env.Target.With(func(options *runner.Options) { options.OnProgress = func(runner.Progress) { c.report() } })
	trial, err := study.TryAsIs(ctx, target, s)
	if err != nil || !trial.Passed() || trial.Summary.TPOT == nil {
		return false, err
	}
	return true, c.addPoint(fleet, s, sessions, trial.Summary)
}

// fewestRequests is how many a run measures at least, so that each objective's percentile has samples beyond it.
func fewestRequests(s *scenario.Scenario) float64 {
	const usual, beyond, most = 200, 6, 100_000
	fewest := float64(usual)
	for _, o := range study.Objectives(s) {
		if q, isPercentile := o.Quantile(); isPercentile && q < 1 {
			fewest = max(fewest, min(beyond/(1-q), most))
		}
	}
	return fewest
}

// addPoint records the run of s, in which a fleet had so many sessions open.
func (c *curve) addPoint(fleet design.Fleet, s *scenario.Scenario, sessions int, summary *result.Summary) (err error) {
	const digits = 4
	// The summary's throughput includes the end of a run, so the user's line is long enough for that not to matter.
	const checkRounds = 50
	d := c.space.Demand
	// Little's law gives the steady rate, which the start and the end of the run would lower.
	tokensPerS := float64(sessions) / (summary.E2E.Mean/1e3 + d.ThinkS()) * float64(summary.Tokens.Output) / float64(summary.Requests.OK)
	if d.ThinkS() < 0 { // A session has several requests under way at once.
		tokensPerS = summary.Throughput.OutputTokensPerS
	}
	p := Point{
		Curve: c.name(), Concurrency: sessions, GPUs: fleet.GPUs(), Trust: summary.Trust,
		TokensPerSPerGPU:  sigfig.Round(tokensPerS/float64(fleet.GPUs()), digits),
		TokensPerSPerUser: sigfig.Round(1e3/summary.TPOT.Mean, digits),
		MeanTTFTMs:        sigfig.Round(summary.TTFT.Mean, digits),
		USDPerHour:        fleet.USDPerHour(c.space.Template),
	}
	p.USDPerMillionOutputTokens = sigfig.Round(1e6*p.USDPerHour/(3600*tokensPerS), digits)
	if summary.Energy != nil {
		p.JoulesPerOutputToken = sigfig.Round(summary.Energy.JoulesPerOutputToken, digits)
	}
	s.Sessions = max(s.Sessions, checkRounds*sessions)
	p.Run, p.Set = design.RunLine(c.command, c.base, s), design.Settings(c.base, s)
	p.Design, _, err = design.Describe(s)
	if err != nil {
		return err
	}
	p.notices = c.space.Given.RunNotices(summary)
	if p.USDPerHour > 0 && slices.ContainsFunc(p.Design, func(pool design.PoolDescription) bool { return s.Cluster.Pools[pool.Name].GPUSpec.USDPerHour == 0 }) {
		p.notices.Notef("rough-prices", "The costs rest on the catalogue's rough prices. Give your own, like --gpu h100=2.49,b200=4.99.")
	}
	p.Launch, err = deploy.Describe(s)
	c.points = append(c.points, p)
	return err
}
