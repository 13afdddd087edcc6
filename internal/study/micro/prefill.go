package micro

import (
	"cmp"
	"context"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// PrefillOptions say which prompts to time.
type PrefillOptions struct {
	Common
	Inputs  []int
	Output  int
	Samples int
	// Cold leaves out the unmeasured request that opens each length.
	Cold bool
}

// Measure times the first token of one request at a time, for each prompt length.
func (o PrefillOptions) Measure(ctx context.Context, s *scenario.Scenario, env study.Env) (*Result, error) {
	m, err := newSeries(Prefill, s, env, o.Common)
	err = cmp.Or(checkCounts("--input", maxTokens, o.Inputs...), checkCounts("--output", maxTokens, o.Output),
		checkCounts("--samples", maxSamples, o.Samples), err)
	if err != nil {
		return nil, err
	}
	for _, input := range o.Inputs {
		if err := m.prefill(ctx, Setting{Input: input, Output: o.Output}, o); err != nil {
			return m.finish(err)
		}
	}
	return m.finish(nil)
}

func (m *series) prefill(ctx context.Context, at Setting, o PrefillOptions) error {
	s, client := m.scenarioAt(at)
	if !o.Cold {
		s.WarmupRequests = 1
	}
	client.Concurrency = 1
	s.Requests = s.WarmupRequests + o.Samples
	point, summary, err := m.run(ctx, at, s, runner.Options{})
	if err != nil {
		return m.survive(at, err)
	}
	point.TTFT = summary.TTFT
	if point.TTFT != nil && point.TTFT.Mean > 0 {
		point.InputTokensPerS = float64(summary.Tokens.Input) / float64(point.Requests) / (point.TTFT.Mean / 1000)
	}
	if point.Failed > 0 {
		m.invalidate(at, notice.RequestsFailed, "%d of %d requests failed: %s", point.Failed, o.Samples, m.commonestReason())
	} else if point.TTFT == nil {
		m.invalidate(at, "no-first-token", "no reply held any text, so there is no first token to time; try --output 4")
	}
	m.add(point)
	return nil
}
