package engine_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/sim/engine/vllm"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const ms = time.Millisecond

type costFunc func(*latency.Batch) clock.Time

func (f costFunc) Cost(b *latency.Batch) clock.Time { return f(b) }

// A rig is an engine whose steps take 10 ms, with blocks of 16 tokens and 1 MB of KV a token.
type rig struct {
	*testing.T
	*engine.Engine
	loop                 *clock.Loop
	blocks               int
	calls                []*call.Call
	handles              map[*call.Call]*engine.Request
	gaps                 gapSum
	onFirst, onPrefilled func(*call.Call)
	onChanged            func()
	tokens, done         int
}

func newRig(t *testing.T, loop *clock.Loop, change func(*latency.Replica, *scenario.Engine)) *rig {
	replica := &latency.Replica{
		Step:    costFunc(func(*latency.Batch) clock.Time { return 10 * ms }),
		MaxSeqs: 8, MaxBatchedTokens: 1024, MaxModelLen: 1 << 20, BlockSize: 16, KVBlocks: 1 << 16, KVBytesPerToken: 1e6,
	}
	settings := scenario.Default[scenario.Engine]()
	if change != nil {
		change(replica, settings)
	}
	r := &rig{T: t, handles: map[*call.Call]*engine.Request{}}
	r.loop, r.blocks = loop, replica.KVBlocks
	r.Engine = engine.New(loop, replica, settings, vllm.New(replica, settings), r)
	return r
}

func (r *rig) Done(*call.Call)        { r.done++ }
func (r *rig) Prefilled(c *call.Call) { r.onPrefilled(c) }
func (r *rig) Changed()               { r.onChanged() }
func (r *rig) First(c *call.Call)     { r.onFirst(c) }
func (r *rig) Token(*call.Call)       { r.tokens++ }

func (r *rig) newCall(input, output int) *call.Call {
	const unknown = result.Unknown
	c := &call.Call{
		Prompt: []call.Segment{segment(len(r.calls), input)}, Reply: segment(-1-len(r.calls), output), Watcher: r, Gaps: &r.gaps,
		Record: result.Record{Input: input, Scheduled: unknown, First: unknown, Answer: unknown, Done: unknown},
	}
	r.calls = append(r.calls, c)
	return c
}

func (r *rig) send(at clock.Time, input, output int) *call.Call {
	c := r.newCall(input, output)
	c.MaxOutput = output
	r.loop.At(at, func() { r.handles[c] = r.Submit(c) })
	return c
}

func (r *rig) run() *rig {
	r.Helper()
	if err := r.loop.Run(context.Background()); err != nil {
		r.Fatal(err)
	}
	r.checkDrained()
	return r
}

// checkDrained fails if a block, a slot or a pin has leaked.
func (r *rig) checkDrained() {
	r.Helper()
	if !r.Empty() || r.FreeBlocks() != r.blocks {
		r.Errorf("not drained: %d waiting, %d running, %d of %d blocks free", r.Waiting(), r.Running(), r.FreeBlocks(), r.blocks)
	}
}

func segment(name, tokens int) call.Segment {
	return call.Segment{ID: uint64(rng.Root(int64(name))), Len: int32(tokens)}
}

type gapSum struct {
	count int
	total clock.Time
}

func (g *gapSum) Gap(gap clock.Time, count int) {
	g.count += count
	g.total += gap * clock.Time(count)
}

// want compares each call's Scheduled, First and Done.
func (r *rig) want(times ...string) {
	r.Helper()
	for i, c := range r.calls {
		if got := fmt.Sprint(c.Record.Scheduled, c.Record.First, c.Record.Done); got != times[i] {
			r.Errorf("call %d: got %s, want %s", i, got, times[i])
		}
	}
}

func (r *rig) wantWait(i int, want result.Wait) {
	r.Helper()
	if got := r.calls[i].Record.Wait; got != want {
		r.Errorf("call %d waited %+v, want %+v", i, got, want)
	}
}

func TestLookaheadHoldsOnlyWhileOthersRun(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), func(_ *latency.Replica, settings *scenario.Engine) { settings.Lookahead = 1 })
	for _, at := range []clock.Time{0, 0, 5 * ms, 5 * ms, 5 * ms} {
		r.send(at, 16, 5)
	}
	r.run().want("0s 10ms 50ms", "0s 10ms 50ms", "10ms 20ms 60ms", "20ms 30ms 70ms", "30ms 40ms 80ms")
}

func TestFrontEndTokenizesOneRequestAtATime(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) {
		replica.FrontEnd, replica.FrontEndPerToken = 2*ms, 10*time.Microsecond
	})
	r.send(0, 100, 1)
	r.send(0, 300, 1)
	r.run().want("3ms 13ms 13ms", "13ms 23ms 23ms")
	r.wantWait(1, result.Wait{FrontEnd: 6 * ms, Step: 7 * ms})
}

func TestAsyncArrivalWaitsOneMoreStepUnlessTheEngineGoesIdle(t *testing.T) {
	for async, second := range map[bool]string{false: "50ms 60ms 60ms", true: "60ms 70ms 70ms"} {
		r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) { replica.Async = async })
		r.send(0, 16, 10)
		r.send(45*ms, 16, 1)
		r.send(95*ms, 16, 1)
		r.run().want("0s 10ms 100ms", second, "100ms 110ms 110ms")
	}
}

func TestRefusals(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, settings *scenario.Engine) {
		replica.KVBlocks = 4
		replica.MaxModelLen = 100
		replica.MaxBatchedTokens = 60
		settings.ChunkedPrefill = false
	})
	for _, c := range []struct {
		input, output, stated int
		want                  string
	}{
		{10, 5, 0, ""}, {60, 1, 40, ""}, {0, 5, 0, engine.EmptyPrompt}, {100, 1, 0, engine.TooLong}, {60, 1, 41, engine.TooLong},
		{60, 20, 20, engine.TooLarge}, {60, 5, 0, engine.OverBudget}, {10, math.MaxInt32, 0, engine.TooLarge}, {10, math.MaxInt32, 5, ""},
	} {
		asked := r.newCall(c.input, c.output)
		asked.MaxOutput = c.stated
		if r.Refusal(asked) != c.want {
			t.Errorf("%+v: got %q", c, r.Refusal(asked))
		}
	}
}

func TestSlowdownAppliesFromTheNextStep(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), nil)
	r.send(0, 16, 10)
	r.loop.At(45*ms, func() { r.Slow(3) })
	r.run().want("0s 10ms 200ms")
}

func TestCountersAreCurrentInMidStep(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) { replica.KVBlocks = 10 })
	r.send(0, 30, 20) // 2 blocks for 3 steps, and then 3
	r.loop.At(105*ms, func() {
		got, want := r.Counters(), engine.Counters{Steps: 10, BatchSum: 10, Decodes: 9, Tokenized: 1, PrefillTokens: 30, OutputTokens: 10, Busy: 105 * ms, RunningSeconds: 0.105}
		want.KVSeconds = got.KVSeconds
		if got != want || math.Abs(got.KVSeconds-(0.2*0.03+0.3*0.075)) > 1e-12 {
			t.Errorf("got %+v", got)
		}
	})
	r.run()
}

func TestWatcherMayAbortACallThatFinishedInTheSameStep(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), nil)
	first, second := r.send(0, 16, 5), r.send(0, 16, 1)
	first.WantFirst, first.WantToken = true, true
	r.onFirst = func(*call.Call) { r.handles[second].Abort() }
	r.run()
	if r.done != 1 || r.tokens != 5 {
		t.Errorf("%d calls were handed back, after %d tokens", r.done, r.tokens)
	}
}

func TestKillReturnsEveryCallAndLeavesAColdEngine(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) { replica.MaxSeqs, replica.BlockSize = 1, 1 })
	first := r.send(0, 32, 100)
	r.send(0, 32, 100)
	r.send(52*ms, 32, 100)
	r.loop.At(55*ms, func() {
		spans := kv.AppendSpans(nil, 0, first.Prompt, 1)
		if before, killed := r.Cached(spans), r.Kill(); before != 32 || len(killed) != 3 || r.Cached(spans) != 0 || first.Record.Output != 5 {
			t.Errorf("killed %d calls; the first had %d tokens cached, and got %d", len(killed), before, first.Record.Output)
		}
	})
	r.send(56*ms, 32, 2)
	r.run().want("0s 10ms 55ms", "-1ns -1ns 55ms", "-1ns -1ns 55ms", "56ms 66ms 76ms")
}

func speculate(tokens int, acceptance, cost float64) func(*latency.Replica, *scenario.Engine) {
	return func(replica *latency.Replica, settings *scenario.Engine) {
		settings.Speculative, replica.DraftCost = scenario.Speculative{Tokens: tokens, Acceptance: acceptance}, cost
	}
}

func TestSpeculationByHand(t *testing.T) {
	// After the first token, each step takes 10 ms and 3 drafts of 1 ms. vLLM drafts for the last token too.
	for acceptance, want := range map[float64]string{1: "0s 10ms 49ms", 0: "0s 10ms 127ms"} {
		r := newRig(t, clock.NewVirtual(), speculate(3, acceptance, 0.1))
		c := r.send(0, 16, 10)
		r.run().want(want)
		if c.Record.Output != 10 || r.gaps.total != c.Record.Done-c.Record.First {
			t.Errorf("%d tokens, with gaps %+v", c.Record.Output, r.gaps)
		}
	}
}

func TestAcceptanceIsTheShareOfAllDrafts(t *testing.T) {
	const tokens = 200_000
	r := newRig(t, clock.NewVirtual(), speculate(4, 0.55, 0))
	r.send(0, 16, tokens)
	if perStep := tokens / float64(r.run().Counters().Steps); math.Abs(perStep-(1+4*0.55)) > 0.02 {
		t.Errorf("%.3f tokens a step, want 3.2", perStep)
	}
}

func TestFullDecodeReplicaBacksUpIntoPrefill(t *testing.T) {
	loop := clock.NewVirtual()
	oneRequest := func(replica *latency.Replica, _ *scenario.Engine) { replica.KVBlocks = 3 }
	front, back, link := newRig(t, loop, oneRequest), newRig(t, loop, oneRequest), kv.NewLink(loop, ms, 8e9, 0)
	front.onPrefilled = func(c *call.Call) { back.SubmitDecode(front.handles[c], link) }
	for range 3 {
		c := front.newCall(32, 5)
		front.handles[c] = front.SubmitPrefill(c)
	}
	// A transfer takes 5 ms. The third prompt cannot be computed until the second has moved, after the first is done.
	front.run().want("0s 25ms 65ms", "15ms 80ms 120ms", "70ms 135ms 175ms")
	front.wantWait(2, result.Wait{KV: (70 + 40) * ms, Transfer: 5 * ms})
	back.checkDrained()
	if use := link.Use(); use.Bytes != 96e6 || back.Counters().PrefillTokens != 3 {
		t.Errorf("moved %d bytes, and computed %d prompt tokens again", use.Bytes, back.Counters().PrefillTokens)
	}
}

// A watched engine never fast-forwards, and asks the model for each step. It must give the same results to the nanosecond.
func TestFastForwardChangesNothing(t *testing.T) {
	for _, yaml := range []string{
		"{model: llama-3.1-8b}", "{model: gpt-oss-20b}", "{model: gpt-oss-20b, cluster: {timing: roofline}}",
		"{model: gpt-oss-20b, cluster: {dp: 4, engine: {stream_interval: 5}}}",
		"{model: gpt-oss-20b, cluster: {engine: {speculative: 3}}}",
		"{model: gpt-oss-20b, cluster: {dp: 2, engine: {kv_blocks: 140, speculative: {tokens: 2, method: eagle}}}}",
	} {
		outcome := func(watched bool) string {
			r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, settings *scenario.Engine) { *replica, *settings = resolve(t, yaml) })
			r.onChanged = r.Watch
			if watched {
				r.Watch()
			}
			for i := range 200 {
				c := r.send(clock.Time(i*i%977)*53*ms, 20+i*37%300, 1+i*91%700)
				if i%3 == 1 { // It continues the reply to the one before, which may still be running.
					before := r.calls[i-1]
					c.Prompt = []call.Segment{before.Prompt[0], before.Reply, c.Prompt[0]}
					c.Record.Input = call.Tokens(c.Prompt)
				}
				r.loop.At(clock.Time(i)*211*ms, func() { r.KVUse() })
			}
			var text strings.Builder
			for _, c := range r.run().calls {
				fmt.Fprintln(&text, c.Record)
			}
			counted := r.Counters()
			return fmt.Sprintf("%v %v %v %v %.9g %.9g", &text, r.gaps, counted.Busy, counted.OutputTokens, counted.RunningSeconds, counted.KVSeconds)
		}
		if outcome(false) != outcome(true) {
			t.Errorf("%s: fast-forwarding changed the results", yaml)
		}
	}
}

func resolve(t *testing.T, yaml string) (latency.Replica, scenario.Engine) {
	t.Helper()
	s, err := scenario.Parse("test.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	replica, err := latency.Resolve(s, s.Cluster.Pools["default"])
	if err != nil {
		t.Fatal(err)
	}
	return *replica, s.Cluster.Pools["default"].Engine
}

func TestAPIServersTokenizeSideBySide(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) {
		replica.APIServers, replica.FrontEndPerToken = 2, 100*time.Microsecond
	})
	r.send(0, 500, 1)
	r.send(0, 100, 1) // It overtakes the first, on the other server.
	r.send(0, 200, 1)
	r.run().want("50ms 60ms 60ms", "10ms 20ms 20ms", "30ms 40ms 40ms")
	if got := r.Counters(); got.Tokenized != 3 || got.TokenizingSeconds != 0.04 {
		t.Errorf("got %+v, want 80 ms of work over two servers", got)
	}
}

func TestStreamingSetsThePaceOfSteps(t *testing.T) {
	// Eight chunks of 5 ms each are four times as long as a step, unless they are shared out or sent less often.
	for serving, want := range map[latency.Serving]clock.Time{
		{}: 410 * ms, {APIServers: 2}: 210 * ms, {StreamInterval: 2}: 210 * ms, {APIServers: 2, StreamInterval: 5}: 110 * ms,
	} {
		r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) {
			replica.Serving = serving
			replica.StreamPerChunk = 5 * ms
		})
		for range 8 {
			r.send(0, 16, 11)
		}
		if got := r.run().calls[0].Record.Done; got != want {
			t.Errorf("%+v: done at %v, want %v", serving, got, want)
		}
	}
}

func TestStreamIntervalGroupsTokensIntoChunks(t *testing.T) {
	for _, watched := range []bool{false, true} {
		r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) { replica.StreamInterval = 4 })
		r.send(0, 16, 11).WantToken = watched
		r.run().want("0s 10ms 110ms")
		// The chunks end with tokens 1, 5, 9 and 11.
		if r.gaps != (gapSum{3, 100 * ms}) || watched && r.tokens != 4 {
			t.Errorf("gaps %+v, %d chunks", r.gaps, r.tokens)
		}
	}
}

func twoRanks(replica *latency.Replica, _ *scenario.Engine) {
	replica.Ranks, replica.MaxSeqs = 2, 2
	replica.Step = costFunc(func(b *latency.Batch) clock.Time { return 10*ms + clock.Time(b.LongestChunk)*ms })
}

func TestRanksStepAtThePaceOfTheSlowest(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), twoRanks)
	r.send(0, 10, 3)
	r.send(25*ms, 100, 1) // It goes to the idle rank, and its prefill holds up the other's last decode.
	r.run().want("0s 20ms 140ms", "30ms 140ms 140ms")
}

func TestARequestWaitsForItsOwnRank(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), twoRanks)
	r.send(0, 10, 10)
	r.send(0, 10, 1)
	r.send(0, 10, 1) // It is dispatched to the first rank, and stays there while the second is idle.
	r.run().want("0s 20ms 110ms", "0s 20ms 20ms", "110ms 130ms 130ms")
}

type heldBlocks map[kv.Key]int32

func (h heldBlocks) Holds(span kv.Span) { h[span.Key] = span.To - span.From }

func TestEachRankHasItsOwnCache(t *testing.T) {
	r, heard := newRig(t, clock.NewVirtual(), twoRanks), heldBlocks{}
	r.Listen(heard)
	for i := range 3 {
		r.send(clock.Time(i)*time.Second, 33, 1).Prompt[0] = segment(0, 33)
	}
	r.run()
	for i, want := range []int{0, 0, 32} {
		if got := r.calls[i].Record.Cached; got != want {
			t.Errorf("request %d found %d tokens, want %d", i, got, want)
		}
	}
	spans := kv.AppendSpans(nil, 0, r.calls[0].Prompt, 16)
	if r.Cached(spans) != 32 || heard[spans[0].Key] != 2 {
		t.Errorf("the replica reports %d tokens, and its listener %d blocks", r.Cached(spans), heard[spans[0].Key])
	}
	r.Kill()
	if heard[spans[0].Key] != 0 {
		t.Errorf("the listener still knows of %d blocks after a failure", heard[spans[0].Key])
	}
}

func TestADraftHeadComputesTheLastCachedBlockAgain(t *testing.T) {
	for method, want := range map[string]int{"ngram": 512, "draft": 512, "eagle": 496, "mtp": 496} {
		r := newRig(t, clock.NewVirtual(), func(_ *latency.Replica, settings *scenario.Engine) {
			settings.Speculative.Tokens, settings.Speculative.Method = 2, method
		})
		first, second := r.send(0, 512, 5), r.send(time.Second, 100, 5)
		second.Prompt = append(first.Prompt, second.Prompt...)
		second.Record.Input += 512
		if got := r.run().calls[1].Record.Cached; got != want {
			t.Errorf("%s: %d tokens were cached, want %d", method, got, want)
		}
	}
}

func TestPrefixRoutingFollowsTheCacheUntilARankIsOverloaded(t *testing.T) {
	r := newRig(t, clock.NewVirtual(), func(replica *latency.Replica, _ *scenario.Engine) { replica.Ranks, replica.MaxSeqs = 4, 64 })
	r.RouteByPrefix()
	r.send(0, 33, 1)
	for range 8 {
		r.send(time.Second, 33, 1).Prompt[0] = segment(0, 33)
	}
	// The first rank has the prompt. Its limit is 5 when the ranks have 5 requests in all, and 6 when they have 6 or 7.
	for i, want := range []int{0, 32, 32, 32, 32, 32, 0, 32, 0} {
		if got := r.run().calls[i].Record.Cached; got != want {
			t.Errorf("request %d found %d tokens, want %d", i, got, want)
		}
	}
}
