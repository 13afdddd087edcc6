package micro

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// StressOptions say which loads to hold.
type StressOptions struct {
	Common
	Input, Output int
	// Levels are concurrencies or, under ByRate, requests a second. With none, Auto finds them.
	Levels []float64
	ByRate bool
	Auto   Auto
	// Duration is each level's, and includes the Warmup.
	Duration, Warmup scenario.Duration
	// GPUs are the server's. A simulation knows its own.
	GPUs int
}

// Auto doubles the load from 1 until throughput gains less than Gain, or Probes have
// been made. It then adds up to Fill levels, each in the widest gap in throughput.
type Auto struct {
	Gain         float64
	Probes, Fill int
}

// Measure holds each load for a while, and sets throughput against the speed that one user sees.
func (o StressOptions) Measure(ctx context.Context, s *scenario.Scenario, env study.Env) (*Result, error) {
	m, err := newSeries(Stress, s, env, o.Common)
	err = cmp.Or(o.check(env.Target), err)
	if err != nil {
		return nil, err
	}
	for _, level := range o.Levels {
		if err := m.stress(ctx, level, o); err != nil {
			return m.finish(err)
		}
	}
	if len(o.Levels) == 0 {
		err = m.double(ctx, o)
		if err == nil {
			err = m.fill(ctx, o)
		}
		m.sortByLoad()
	}
	return m.finish(err)
}

func (o StressOptions) check(target study.Target) error {
	for _, level := range o.Levels {
		if !(level > 0 && level <= maxBatch) || !o.ByRate && level != math.Trunc(level) {
			return badinput.Errorf("%g is not a load; write a whole concurrency or a rate, above 0 and up to %d", level, maxBatch)
		}
	}
	switch {
	case o.Warmup < 0 || o.Warmup >= o.Duration:
		return badinput.At("--warmup", 0, "", "the warm-up is part of the duration of %v, and leaves nothing to measure; shorten it", o.Duration)
	case o.GPUs != 0 && !target.Real:
		return badinput.At("--gpus", 0, "", "a simulation counts its own GPUs; set them with --tp and --replicas")
	case o.GPUs < 0:
		return badinput.At("--gpus", 0, "", "write a count above 0")
	case len(o.Levels) > maxValues || o.Auto.Fill > maxValues:
		return badinput.Errorf("give at most %d levels", maxValues)
	case len(o.Levels) == 0 && o.Auto.Probes < 1:
		return badinput.Errorf("give some levels, or allow at least one probe")
	}
	return cmp.Or(checkCounts("--input", maxTokens, o.Input), checkCounts("--output", maxTokens, o.Output))
}

func (m *series) double(ctx context.Context, o StressOptions) error {
	before := 0.0
	for i, level := 0, 1.0; i < o.Auto.Probes && level <= maxBatch; i, level = i+1, 2*level {
		if err := m.stress(ctx, level, o); err != nil {
			return err
		}
		point := m.result.Points[i]
		if point.Failed > 0 || point.OutputTokensPerS <= before*(1+o.Auto.Gain) {
			return nil
		}
		before = point.OutputTokensPerS
	}
	m.result.Warnf("still-rising", "Throughput was still rising at the highest load that was tried.")
	return nil
}

func (m *series) fill(ctx context.Context, o StressOptions) error {
	for range o.Auto.Fill {
		m.sortByLoad()
		level, widest := 0.0, 0.0
		for i, high := range m.result.Points[1:] {
			low := m.result.Points[i]
			middle := math.Round(math.Sqrt(low.Load() * high.Load()))
			if gain := high.OutputTokensPerS - low.OutputTokensPerS; gain > widest && middle > low.Load() && middle < high.Load() {
				level, widest = middle, gain
			}
		}
		if level == 0 {
			break
		}
		if err := m.stress(ctx, level, o); err != nil {
			return err
		}
	}
	return nil
}

func (m *series) sortByLoad() {
	slices.SortFunc(m.result.Points, func(a, b Point) int { return cmp.Compare(a.Load(), b.Load()) })
}

func (m *series) stress(ctx context.Context, level float64, o StressOptions) error {
	at := Setting{Input: o.Input, Output: o.Output, Concurrency: int(level)}
	if o.ByRate {
		at.Concurrency, at.Rate = 0, level
	}
	s, client := m.scenarioAt(at)
	client.Concurrency, client.Rate = at.Concurrency, scenario.Rate(at.Rate)
	s.Duration = o.Duration
	s.Warmup = o.Warmup
	s.Grace = new(scenario.Duration)
	work := flow{from: clock.Time(o.Warmup), to: clock.Time(o.Duration), whole: clock.Time(o.Duration)}
	point, summary, err := m.run(ctx, at, s, runner.Options{OnRecord: work.add})
	if err != nil {
		return m.survive(at, err)
	}
	point.TTFT = summary.TTFT
	point.TPOT = summary.TPOT
	point.E2E = summary.E2E
	point.RequestsPerS, point.InputTokensPerS, point.OutputTokensPerS = work.rates()
	if point.TPOT != nil && point.TPOT.P50 > 0 {
		point.Interactivity = 1000 / point.TPOT.P50
	}
	gpus := float64(o.GPUs)
	if summary.Cluster != nil && summary.Cluster.Cost.MeanGPUs > 0 {
		gpus = summary.Cluster.Cost.MeanGPUs
	}
	if gpus > 0 {
		point.OutputTokensPerSPerGPU = point.OutputTokensPerS / gpus
	}
	switch {
	case point.Requests == 0 && point.Failed > 0:
		m.invalidate(at, notice.RequestsFailed, "every request failed: %s", m.commonestReason())
	case point.Failed > 0:
		m.warn(at, notice.RequestsFailed, "%d requests failed, and are left out of the figures: %s", point.Failed, m.commonestReason())
	case point.Requests == 0:
		m.invalidate(at, notice.NothingMeasured, "no request both began and ended after the warm-up; lengthen --duration")
	case point.E2E != nil && point.E2E.Mean > 1000*clock.Time(o.Warmup).Seconds():
		m.warn(at, "short-warmup", "a request took %.3g s, which is longer than the warm-up, so throughput may read low; lengthen --duration and --warmup", point.E2E.Mean/1000)
	}
	m.add(point)
	return nil
}

// A flow measures throughput between two moments. Counting only the requests that end would
// be off by up to a whole wave of them, since clients that start together end together.
type flow struct {
	from, to clock.Time
	// whole is the moment before which every request that was sent has ended under the full load.
	whole clock.Time
	ended []span
}

type span struct {
	sent, done    clock.Time
	input, output int
}

func (f *flow) add(r *result.Record) {
	switch {
	case r.Sent == result.Unknown:
	case r.Status == result.Unfinished || r.Done > f.to:
		f.whole = min(f.whole, r.Sent)
	case r.Status == result.OK && r.Done > f.from:
		f.ended = append(f.ended, span{r.Sent, r.Done, r.Input, r.Output})
	}
}

// rates spreads each request's work over its life. Behind a long queue too little of the time is whole, and ends are counted.
func (f *flow) rates() (requests, input, output float64) {
	spreads, to := f.whole-f.from >= (f.to-f.from)/4, f.to
	if spreads {
		to = f.whole
	}
	for _, s := range f.ended {
		share := 1.0
		if spreads && s.done > s.sent {
			share = float64(max(0, min(s.done, to)-max(s.sent, f.from))) / float64(s.done-s.sent)
		}
		requests += share
		input += share * float64(s.input)
		output += share * float64(s.output)
	}
	seconds := (to - f.from).Seconds()
	return requests / seconds, input / seconds, output / seconds
}
