package vllm

import (
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

// The plain engine is a reference only if it too does what vLLM does.
func TestPlainEngineOnRecordedCases(t *testing.T) {
	forEachCase(t, "testdata", func(t *testing.T, c *testCase) { sameSteps(t, runPlain(c).steps, c.Steps) })
}

func TestAgainstPlainEngine(t *testing.T) {
	for seed := range int64(400) {
		if !t.Run(strconv.FormatInt(seed, 10), func(t *testing.T) { checkAgainstPlain(t, randomCase(seed)) }) {
			return
		}
	}
}

func FuzzAgainstPlainEngine(f *testing.F) {
	f.Add(int64(-1))
	f.Add(int64(1055)) // A padded request loses a hit while it waits.
	f.Fuzz(func(t *testing.T, seed int64) { checkAgainstPlain(t, randomCase(seed)) })
}

// A router may look for an awaited reply as soon as it is aborted, before the scheduler lets go of it.
func TestAnAwaitedReplyIsCachedWhenItIsAborted(t *testing.T) {
	for seed := range int64(400) {
		c := randomCase(seed)
		want := replay(c)
		markAwaitedReplies(c, want.steps)
		if got := replay(c); !slices.Equal(got.cachedAtAbort, want.cachedAtAbort) {
			t.Fatalf("seed %d: got %v tokens, want %v", seed, got.cachedAtAbort, want.cachedAtAbort)
		}
	}
}

// checkAgainstPlain compares every step, batch, record and gap.
func checkAgainstPlain(t *testing.T, c *testCase) {
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("vLLM %s, %+v", c.Version, c.Config)
		}
	}()
	want := runPlain(c)
	markAwaitedReplies(c, want.steps)
	got := replay(c)
	sameSteps(t, got.steps, want.steps)
	maps.DeleteFunc(got.batches, func(_ int, b latency.Batch) bool { return b == latency.Batch{} })
	for step := range want.steps {
		if got.batches[step] != want.batches[step] {
			t.Fatalf("batch of step %d:\n got %+v\nwant %+v", step, got.batches[step], want.batches[step])
		}
	}
	var gaps [len(got.gaps)]gapSum
	for id, r := range want.requests {
		record := got.calls[id].Record
		if record.Done%tick != 0 { // It was aborted just before a step's end.
			record.Done, record.Wait = record.Done+1, r.record.Wait
		}
		if record != r.record {
			t.Fatalf("request %d:\n got %+v\nwant %+v", id, record, r.record)
		}
		gaps[id%len(gaps)].count += r.gaps.count
		gaps[id%len(gaps)].total += r.gaps.total
	}
	if got.gaps != gaps {
		t.Errorf("gaps: got %v, want %v", got.gaps, gaps)
	}
	s := got.scheduler
	if left := s.steady.Len() | s.steady.Context() | s.steady.Demand() | len(s.active) | len(s.unseen); !got.engine.Empty() || left != 0 {
		t.Errorf("not drained: %d waiting, %d running, steady %+v", got.engine.Waiting(), got.engine.Running(), *s.steady)
	}
	s.cache.Take(s.Blocks) // This runs off the end of the free queue if that has lost a block.
}

// markAwaitedReplies promises, with hindsight, that no other request holds a reply until its own request has ended.
func markAwaitedReplies(c *testCase, steps []caseStep) {
	for _, step := range steps {
		for _, id := range slices.Concat(step.Finished, step.Aborted) {
			r := &c.Requests[id]
			r.ReplyAwaited = r.OutputSegment != nil
			for otherID, other := range c.Requests {
				if r.ReplyAwaited && otherID != id && other.Arrival <= step.Step {
					r.ReplyAwaited = !other.holds(*r.OutputSegment)
				}
			}
		}
	}
}

func (r *caseRequest) holds(segment int) bool {
	return r.OutputSegment != nil && *r.OutputSegment == segment || slices.ContainsFunc(r.Prompt, func(s [2]int) bool { return s[0] == segment })
}

// randomCase draws a small, crowded workload from few segments, so that
// duplicate blocks, partial hits and preemptions are all common.
func randomCase(seed int64) *testCase {
	random := rng.New(rng.Root(seed))
	config := caseConfig{
		BlockSize: 1 + random.IntN(6), MaxSeqs: 1 + random.IntN(12), MaxModelLen: 20 + random.IntN(80),
		Chunking: random.IntN(6) > 0, Caching: random.IntN(8) > 0,
		Policy:    []string{"fcfs", "fcfs", "priority", "priority", "shortest-first"}[random.IntN(5)],
		Threshold: random.IntN(2) * random.IntN(12), Window: random.IntN(2) * random.IntN(60), StateBlocks: random.IntN(2) * random.IntN(3),
	}
	config.Async, config.MaxLoRAs = random.IntN(2) == 0, 1+random.IntN(2)
	config.Preemption = []string{"", "", "newest", "priority"}[random.IntN(4)]
	config.StreamInterval = 1 + random.IntN(2)*random.IntN(5)
	if random.IntN(2) == 0 {
		config.Speculative = scenario.Speculative{Tokens: 1 + random.IntN(4), Method: []string{"ngram", "eagle"}[random.IntN(2)]}
	}
	version := []string{"0.10.2", "0.15.1", "0.19.0", "latest", "latest", "latest"}[random.IntN(6)]
	adapters := 1 + random.IntN(2)*random.IntN(4)
	config.MaxBatchedTokens = config.MaxSeqs + random.IntN(40)
	if !config.Chunking {
		config.MaxBatchedTokens += config.MaxModelLen
	}
	longest := config.MaxModelLen/config.BlockSize + 1 + config.StateBlocks
	config.Blocks = longest + random.IntN(3*longest)

	c := &testCase{Version: version, Config: config}
	pace, step := 1+random.IntN(12), 0
	for id := range 5 + random.IntN(40) {
		step += random.IntN(2) * random.IntN(pace)
		r := caseRequest{Arrival: step, Priority: random.IntN(3) - 1, Output: 1 + random.IntN(40), Reasoning: random.IntN(2) * random.IntN(30)}
		r.MaxTokens = r.Output + random.IntN(2)*random.IntN(9)
		r.LoRA = random.IntN(adapters)
		r.Accepts = []int{random.IntN(5), random.IntN(5), random.IntN(2)}
		r.Prompt = randomPrompt(random, c, id)
		if name := []int{random.IntN(3), 100 + id, -1}[random.IntN(3)]; name >= 0 {
			r.OutputSegment = &name
		}
		if random.IntN(6) == 0 {
			r.Abort = new(step + random.IntN(40))
		}
		c.Requests = append(c.Requests, r)
	}
	return c
}

func randomPrompt(random *rng.Stream, c *testCase, id int) [][2]int {
	var prompt [][2]int
	if id > 0 && random.IntN(3) > 0 { // repeat an earlier prompt, perhaps with some of its reply
		earlier := c.Requests[random.IntN(id)]
		prompt = slices.Clone(earlier.Prompt)
		if earlier.OutputSegment != nil && random.IntN(2) == 0 {
			prompt = append(prompt, [2]int{*earlier.OutputSegment, 1 + random.IntN(earlier.Output)})
		}
	}
	for len(prompt) == 0 || random.IntN(3) == 0 {
		prompt = append(prompt, [2]int{[]int{random.IntN(3), 1000 + id}[random.IntN(2)], 1 + random.IntN(24)})
	}
	room := c.Config.MaxModelLen - 1
	for i := range prompt {
		prompt[i][1] = min(prompt[i][1], room)
		room -= prompt[i][1]
	}
	return prompt
}
