package micro

import (
	"cmp"
	"context"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// DecodeOptions say which batches to time.
type DecodeOptions struct {
	Common
	Batches, Inputs []int
	// Samples is how many steps to see, at least, with the whole batch decoding.
	Samples int
	// StepTokens is a guess at the engine's budget of tokens a step, which sizes the replies. By default 2048.
	StepTokens int
	// InTurn sends each request at the first token of the one before, rather than all at once.
	InTurn bool
}

const (
	usualStepTokens = 2048
	// maxTries bounds how often replies that were too short to overlap are made longer.
	maxTries = 3
	// maxGaps bounds the moments that one point holds in memory.
	maxGaps = 50_000_000
)

// Measure times the gap between tokens for each prompt length and batch size, while the whole batch is decoding.
func (o DecodeOptions) Measure(ctx context.Context, s *scenario.Scenario, env study.Env) (*Result, error) {
	m, err := newSeries(Decode, s, env, o.Common)
	o.StepTokens = cmp.Or(o.StepTokens, usualStepTokens)
	err = cmp.Or(checkCounts("--batch", maxBatch, o.Batches...), checkCounts("--input", maxTokens, o.Inputs...),
		checkCounts("--samples", maxSamples, o.Samples), checkCounts("step tokens", maxTokens, o.StepTokens), err)
	if err != nil {
		return nil, err
	}
	if batch, input := slices.Max(o.Batches), slices.Max(o.Inputs); batch*o.output(batch, input) > maxGaps {
		return nil, badinput.At("--batch", 0, "", "%d prompts of %d tokens need over %d output tokens to overlap; ask for less", batch, input, maxGaps)
	}
	for _, input := range o.Inputs {
		for _, batch := range o.Batches {
			if err := m.decode(ctx, Setting{Input: input, Batch: batch, Output: o.output(batch, input)}, o); err != nil {
				return m.finish(err)
			}
		}
	}
	return m.finish(nil)
}

// output is twice what the first request needs to outlast the others' prompts by the samples.
func (o DecodeOptions) output(batch, input int) int {
	steps := func(tokens int) int { return 1 + (tokens-1)/max(o.StepTokens-batch, o.StepTokens/8, 1) }
	if o.InTurn {
		return 2 * (o.Samples + (batch-1)*steps(input))
	}
	return 2 * (o.Samples + steps((batch-1)*input))
}

func (m *series) decode(ctx context.Context, at Setting, o DecodeOptions) error {
	before := 0
	for try := 1; ; try++ {
		point, replies, err := m.sendBatch(ctx, at, o.InTurn)
		if err != nil {
			return m.survive(at, err)
		}
		w := windowOf(replies)
		point.MaxDecoding = maxAtOnce(replies)
		// Longer replies are no cure once they have failed to let more of the batch in.
		curable := point.MaxDecoding > before || point.MaxDecoding == at.Batch
		if point.Failed == 0 && w.longest < o.Samples && curable && try < maxTries && 3*at.Output*at.Batch <= maxGaps {
			at.Output = 3 * at.Output
			before = point.MaxDecoding
			continue
		}
		m.judgeWindow(&point, w, o.Samples)
		m.add(point)
		return nil
	}
}

// sendBatch returns the successful replies.
func (m *series) sendBatch(ctx context.Context, at Setting, inTurn bool) (Point, []reply, error) {
	s, client := m.scenarioAt(at)
	client.Concurrency = at.Batch
	s.Requests = at.Batch
	if inTurn {
		client.PrefillConcurrency = 1
	}
	var (
		options   runner.Options
		replies   []reply
		simulated = make([][]clock.Time, at.Batch)
	)
	if m.env.Target.Real {
		s.Server.RecordChunks = true
	} else {
		options.Driver.OnToken = func(c *call.Call, now clock.Time) {
			simulated[c.Record.Session] = append(simulated[c.Record.Session], now)
		}
	}
	options.OnRecord = func(r *result.Record) {
		chunks := simulated[r.Session]
		if r.Observed != nil {
			chunks = slices.Clone(r.Observed.Chunks)
		}
		if r.Status == result.OK && len(chunks) > 0 {
			replies = append(replies, reply{r.Input, r.Output, chunks})
		}
	}
	point, _, err := m.run(ctx, at, s, options)
	return point, replies, err
}

// judgeWindow gives the point its figures, unless they would be those of a smaller batch.
func (m *series) judgeWindow(point *Point, w *window, samples int) {
	switch at := point.Setting; {
	case point.Requests < at.Batch:
		m.invalidate(at, notice.RequestsFailed, "%d of %d requests failed: %s", at.Batch-point.Requests, at.Batch, m.commonestReason())
	case point.MaxDecoding < at.Batch || w.gaps.Count() == 0:
		m.invalidate(at, "batch-not-reached", "at most %d requests were decoding at once; the engine's cap on a batch or its KV cache may allow no more", point.MaxDecoding)
	case w.uneven():
		m.invalidate(at, "uneven-batch", "some requests paused while others went on, as when the KV cache is full; try a smaller batch or shorter prompts")
	default:
		point.Gap = w.gaps.Distribution()
		point.Context = w.context()
		point.TokensPerChunk = w.tokensPerChunk()
		if point.Gap.Mean > 0 {
			point.OutputTokensPerS = float64(at.Batch) * point.TokensPerChunk / (point.Gap.Mean / 1000)
		}
		if w.longest < samples {
			m.warn(at, "few-samples", "the whole batch was decoding for only %d chunks.", w.longest)
		}
		if point.TokensPerChunk > 1.1 {
			m.result.Notef("bundled-tokens", "Chunks held several tokens, as under speculative decoding. A gap is the time between two chunks.")
		}
	}
}
