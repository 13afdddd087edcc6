package design

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Demand is what the traffic asks of any fleet. Its token counts are means over requests.
type Demand struct {
	RequestsPerS float64
	// Cached is the part of Input that an endless cache would supply.
	Input, Cached, Output float64
	// PrefillPairs counts the pairs of a computed prompt token and a token that it attends to.
	PrefillPairs float64
	// Context is what an output token attends to. SharedContext is the part of it that other sessions hold too.
	Context, SharedContext float64
	// RequestS and SessionS are how long a request and a session last, if every token takes DecodeStep.
	RequestS, SessionS float64
	// sessionAges has, for each prompt token, how long its session had been open when it was sent.
	sessionAges *metrics.Histogram
	// Turns counts the requests of a session.
	Turns float64
	// TPOT is the longest mean time for an output token that the objectives allow, or 0 if they set none.
	TPOT time.Duration
}

// usualTPOT stands in where the objectives say nothing about the time of an output token.
const usualTPOT = 50 * time.Millisecond

// DecodeStep is the time of an output token in a fleet that just meets the objectives.
func (d *Demand) DecodeStep() time.Duration { return min(cmp.Or(d.TPOT, usualTPOT), 2*usualTPOT) }

// RampS is how long traffic that starts with no open session takes to reach this share of its steady
// flow of prompt tokens. That is several mean sessions where the long ones send most of the tokens.
func (d *Demand) RampS(share float64) float64 {
	if d.Turns == 1 || d.sessionAges == nil || d.sessionAges.Count() == 0 {
		return 0
	}
	return d.sessionAges.QuantileMs(share) / 1e3
}

// Computed is how many of a prompt's tokens no cache can supply.
func (d *Demand) Computed() float64 { return max(1, d.Input-d.Cached) }

// forgetting is the demand on a cache that loses this share of what sessions have sent before.
func (d *Demand) forgetting(share float64) *Demand {
	return d.recomputing(share * max(0, d.Cached-d.SharedContext))
}

// withoutReplies is the demand on a prefill pool. It never saw a session's replies, so it computes each in the next prompt.
func (d *Demand) withoutReplies() *Demand {
	return d.recomputing(min(d.Cached, d.Output*(1-1/d.Turns)))
}

// recomputing is the demand if the last so many of a prompt's cached tokens must be computed.
func (d *Demand) recomputing(tokens float64) *Demand {
	harder := *d
	harder.Cached -= tokens
	harder.PrefillPairs += tokens * (d.Cached - tokens/2)
	return &harder
}

// ThinkS is the time in which a session has no request under way, for each of its requests. It is negative if they overlap.
func (d *Demand) ThinkS() float64 {
	if d.Turns == 1 {
		return 0
	}
	return d.SessionS/d.Turns - d.RequestS
}

// SharesText reports whether enough of the prompts can be reused for the router to matter.
func (d *Demand) SharesText() bool { return d.Cached > 0.02*d.Input }

// Measure sends a sample of the load's traffic to one replica that has no limits.
func Measure(ctx context.Context, target study.Target, load *study.Load) (*Demand, error) {
	const sampleSessions, sampleSeconds = 2000, 120
	s := load.At(load.Level)
	d := &Demand{TPOT: tpotCeiling(s, 0)}
	RemoveLimits(s, d.DecodeStep())
	if !load.Shaped && !study.Limited(s) {
		s.Sessions = sampleSessions
		if load.Knob == study.ByConcurrency {
			s.Sessions = max(sampleSessions, 3*int(load.Level))
		}
	}
	var sums demandSums
	counting := target.With(func(options *runner.Options) {
		sums = demandSums{}
		options.OnRecord = sums.add
	})
	trial, err := load.Try(ctx, counting, s, load.Level, study.Length{Sessions: sampleSessions, MaxSessions: sampleSessions, Seconds: sampleSeconds})
	if err != nil {
		return nil, err
	}
	sums.describe(d)
	switch {
	case load.Knob == study.ByConcurrency:
		d.RequestsPerS = load.Level * sums.requests / max(sums.sessionS, 1e-9)
	case trial.Summary.Throughput != nil && (load.Shaped || len(load.Fixed) > 0):
		d.RequestsPerS = trial.Summary.Throughput.RequestsPerS
	default:
		d.RequestsPerS = sums.requests / max((sums.lastStart-sums.firstStart).Seconds(), 1/load.Level)
	}
	d.TPOT = tpotCeiling(s, d.Output)
	return d, nil
}

// demandSums adds up the successful requests of a run, and the sessions that they belong to.
type demandSums struct {
	requests, input, cached, output float64
	pairs, context, requestS        float64
	firstTurns, firstTurnCached     float64

	sessions, sessionS    float64
	firstStart, lastStart time.Duration
	sessionAges           metrics.Histogram
}

func (t *demandSums) add(r *result.Record) {
	if r.EndsSession {
		if t.sessions == 0 {
			t.firstStart = r.SessionStart
		}
		t.sessions++
		t.sessionS += (r.Done - r.SessionStart).Seconds()
		t.firstStart = min(t.firstStart, r.SessionStart)
		t.lastStart = max(t.lastStart, r.SessionStart)
	}
	if r.Status != result.OK {
		return
	}
	input, cached, output := float64(r.Input), float64(r.Cached), float64(r.Output)
	t.requests++
	t.input += input
	t.cached += cached
	t.output += output
	t.pairs += (input*input - cached*cached) / 2
	t.context += output * (input + output/2)
	t.requestS += (r.Done - r.Sent).Seconds()
	t.sessionAges.Add(r.Sent-r.SessionStart, r.Input)
	if r.Node == 0 {
		t.firstTurns++
		t.firstTurnCached += cached
	}
}

func (t *demandSums) describe(d *Demand) {
	n := max(1, t.requests)
	d.Input = t.input / n
	d.Cached = t.cached / n
	d.Output = max(1, t.output/n)
	d.PrefillPairs = t.pairs / n
	d.Context = max(1, t.context/max(1, t.output))
	d.SharedContext = t.firstTurnCached / max(1, t.firstTurns)
	d.RequestS = t.requestS / n
	d.Turns = max(1, t.requests/max(1, t.sessions))
	d.sessionAges = &t.sessionAges
	d.SessionS = max(d.RequestS, t.sessionS/max(1, t.sessions))
}

// tpotCeiling is the tightest bound that the objectives on all traffic put on the mean time of an
// output token, or 0. A bound on the whole request counts too, once the mean output is known.
func tpotCeiling(s *scenario.Scenario, output float64) time.Duration {
	objectives := s.SLO
	if len(s.Clients) == 1 && len(s.Classes) == 0 {
		objectives = study.Objectives(s)
	}
	ms := math.Inf(1)
	for _, o := range objectives {
		q, isPercentile := o.Quantile()
		if o.Scope != "" || o.Statistic == "good" || o.Operator[0] != '<' || isPercentile && q < 0.5 {
			continue
		}
		switch {
		case o.Metric == "tpot", o.Metric == "itl" && (!isPercentile || q >= 0.99):
			ms = min(ms, o.Bound)
		case o.Metric == "e2e" && output > 1 && (!isPercentile || q >= 0.9):
			ms = min(ms, o.Bound/(output-1))
		}
	}
	if ms > float64(time.Hour.Milliseconds()) {
		return 0
	}
	return max(time.Microsecond, time.Duration(ms*float64(time.Millisecond)))
}
