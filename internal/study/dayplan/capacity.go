package dayplan

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// A capacity is the most steady load that some replicas carry within the objectives.
type capacity struct {
	replicas int
	share    float64 // of the model's peak
	trial    *study.Trial
}

// The lengths of steady runs: to rank layouts, and to measure the one that was chosen.
var (
	roughLength = study.Length{Sessions: 1000, MaxSessions: 10_000, Seconds: 60, Extensions: 1}
	fineLength  = study.Length{Sessions: 3000, MaxSessions: 30_000, Seconds: 60, Extensions: 1}
)

// A steadySearch looks for a capacity.
type steadySearch struct {
	load   *study.Load
	target study.Target
	found  capacity
	// failed is the lowest share that did not pass, and failure its run.
	failed  float64
	failure *study.Trial
}

func (l *layout) newSearch(replicas int) (*steadySearch, error) {
	m := l.model
	s := m.atPeak()
	l.applyTo(s)
	for i, count := range m.divide(replicas) {
		cfg := s.Cluster.Pools[m.pools[i].name]
		cfg.Replicas, cfg.Scaling = count, nil
	}
	target := m.target("measuring %d × (%v)", replicas, l)
	load, err := study.LoadOf(s, study.ByRate)
	return &steadySearch{load: load, target: target, found: capacity{replicas: replicas}, failed: math.Inf(1)}, err
}

func (q *steadySearch) try(ctx context.Context, share float64, length study.Length) error {
	level := min(max(share*q.load.Level, q.load.Min), q.load.Max)
	trial, err := q.load.Try(ctx, q.target, q.load.At(level), level, length)
	if err != nil {
		return err
	}
	// An objective for a client that is silent at the peak has no value, and says nothing of this load.
	summary := trial.Summary
	if summary.Requests.OK == summary.Requests.Total {
		summary.SLOs = slices.DeleteFunc(summary.SLOs, func(slo result.SLO) bool { return slo.Value == nil })
	}
	if trial.Copes() {
		q.found.share, q.found.trial = share, trial
	} else {
		q.failed, q.failure = share, trial
	}
	return nil
}

// narrow moves from a guess by a factor until the capacity is bracketed, and then halves the bracket some times.
func (q *steadySearch) narrow(ctx context.Context, share, factor float64, halvings int, length study.Length) error {
	const maxSteps, ampleShare = 8, 4
	for range maxSteps {
		if err := q.try(ctx, share, length); err != nil {
			return err
		}
		if q.found.share > 0 && (!math.IsInf(q.failed, 1) || share >= ampleShare) {
			break
		}
		if q.found.share > 0 {
			share *= factor
		} else {
			share /= factor
		}
	}
	for i := 0; i < halvings && q.found.share > 0 && !math.IsInf(q.failed, 1); i++ {
		if err := q.try(ctx, math.Sqrt(q.found.share*q.failed), length); err != nil {
			return err
		}
	}
	return nil
}

// measureFewest leaves the capacity at 0 if the layout misses the objectives at any load.
func (l *layout) measureFewest(ctx context.Context) error {
	q, err := l.newSearch(len(l.model.pools))
	if err != nil {
		return err
	}
	const idleRate, fewSessions = 0.01, 100
	err = q.try(ctx, min(idleRate/q.load.Level, 1), study.Length{Sessions: fewSessions, MaxSessions: fewSessions})
	if err == nil && q.found.share > 0 {
		q.found.share = 0
		err = q.narrow(ctx, 0.5, 3, 3, roughLength)
	}
	l.fewest = q.found
	if err == nil && q.found.share == 0 {
		l.model.reason = fmt.Sprintf("even a light load misses the objectives on %v", l)
		l.model.limit = q.failure.Limit()
	}
	return err
}

// measureFleet measures the chosen layout more finely, on one replica and on about as many as the peak needs.
func (l *layout) measureFleet(ctx context.Context) error {
	refine := func(known *capacity, replicas int) error {
		q, err := l.newSearch(replicas)
		if err == nil {
			err = q.narrow(ctx, l.fewest.share*float64(replicas)/float64(l.fewest.replicas), 1.25, 2, fineLength)
		}
		if err == nil && q.found.share > 0 {
			*known = q.found
		}
		return err
	}
	if err := refine(&l.fewest, l.fewest.replicas); err != nil {
		return err
	}
	if replicas := min(l.needs(1), l.limit()); replicas > l.fewest.replicas {
		return refine(&l.many, replicas)
	}
	return nil
}

// fullAt is the value that a pool's scaling signal has on a replica at its capacity.
func (l *layout) fullAt(p *pool, signal string) float64 {
	summary := cmp.Or(l.many.trial, l.fewest.trial).Summary
	used := summary.Cluster.Pools[p.name]
	if signal == "kv" {
		return used.MeanKVUse
	}
	// By Little's law, the requests in flight are their rate times their stay.
	stay := summary.E2E.Mean
	if p.role == poolrole.Prefill {
		stay = summary.TTFT.Mean
	}
	sent := summary.Requests.Total + summary.WarmupRequests
	own := min(1, float64(used.Requests)/float64(max(1, sent)))
	if len(l.model.pools) == 1 {
		own = 1
	}
	return own * cmp.Or(summary.Throughput.ArrivalsPerS, summary.Throughput.RequestsPerS) * stay / 1000 / float64(used.PeakReplicas)
}
