package calibrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// The limits on the time for probes.
const (
	ShortestBudget = 10 * time.Second
	LongestBudget  = 24 * time.Hour
)

// The shares of the budget by which each kind of probe must be over. What one leaves, the next may use.
const loneUntil, burstsUntil, steadyUntil = 0.2, 0.55, 0.97

// A probe is one run. It has a number of requests, or lasts a while.
type probe struct {
	input, output     [2]int // from, to
	clients, requests int
	rate              float64
	duration          time.Duration
	heldOut           bool
}

// A probe's client is named for its use, so that saved probes are split as they were when sent.
const fittedClient, heldOutClient = "calibrate-fit", "calibrate-test"

func (p probe) String() string {
	span := func(s [2]int) string {
		if s[0] == s[1] {
			return fmt.Sprint(s[0])
		}
		return fmt.Sprintf("%d..%d", s[0], s[1])
	}
	load := fmt.Sprintf("%d clients", p.clients)
	switch {
	case p.rate > 0:
		load = fmt.Sprintf("%v/s", sigfig.Round(p.rate, 3))
	case p.clients == 1:
		load = "alone"
	case p.clients == p.requests:
		load = fmt.Sprintf("%d at once", p.clients)
	}
	return fmt.Sprintf("%s, %s in, %s out", load, span(p.input), span(p.output))
}

func (p probe) applyTo(s *scenario.Scenario) *scenario.Scenario {
	client := scenario.Default[scenario.Client]()
	client.Input, client.Output = scenario.Uniform(float64(p.input[0]), float64(p.input[1])), scenario.Uniform(float64(p.output[0]), float64(p.output[1]))
	client.Concurrency, client.Rate = p.clients, scenario.Rate(p.rate)
	name := fittedClient
	if p.heldOut {
		name = heldOutClient
	}
	s.Clients = map[string]*scenario.Client{name: client}
	s.Requests = p.requests
	s.Duration = scenario.Duration(p.duration)
	return s
}

// A prober chooses each probe by what the earlier ones showed.
type prober struct {
	env    study.Env
	server *scenario.Scenario
	data   Data
	start  time.Time
	budget time.Duration
	sent   int
	// pace is how many times longer than its simulation the last probe took.
	pace float64
	// longest is the longest prompt that the server has taken.
	longest int
}

// Probe measures the one replica that s describes, and takes no longer than the budget.
// The runs that it holds out are of another kind than those that are fitted.
func Probe(ctx context.Context, s *scenario.Scenario, env study.Env, budget time.Duration) (*Data, error) {
	server, err := serverOf(s, "")
	switch {
	case err != nil:
		return nil, err
	case budget < ShortestBudget || budget > LongestBudget:
		return nil, badinput.At("--budget", 0, "", "write a time from %v to %v", ShortestBudget, LongestBudget)
	case len(s.Server.URLs) > 1:
		return nil, s.Locate(badinput.Field(&s.Server.URLs, "calibrate measures one replica; give one address"))
	case !s.Server.Stream || !s.Server.Generates():
		return nil, badinput.Errorf("calibrate times tokens as they come, so it needs streamed chat or completions")
	}
	p := &prober{env: env, server: server, budget: budget, pace: 1}
	if err := p.warmUp(ctx); err != nil {
		return nil, err
	}
	limited, cancel := context.WithDeadline(ctx, p.start.Add(budget))
	defer cancel()
	for _, phase := range []func(context.Context) error{p.sendLone, p.sendBursts, p.sendSteady} {
		if err := phase(limited); ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
			p.data.Notices.Warnf("probes-cut-short", "The time ran out before the last probes; a longer --budget would cover more.")
			break
		} else if err != nil {
			return nil, err
		}
	}
	if len(p.data.Runs) == 0 {
		return nil, fmt.Errorf("no probe succeeded within %v: %s", budget, cmp.Or(strings.Join(p.data.Notices.Texts(notice.Warning), " "), "the server is too slow"))
	}
	p.data.holdOutAProbe()
	return &p.data, nil
}

// holdOutAProbe is for when the time ran out before those that are meant to test the fit.
func (d *Data) holdOutAProbe() {
	if !slices.ContainsFunc(d.Runs, func(r *Run) bool { return r.HeldOut || !r.whole }) && len(d.Runs) > 2 {
		d.Runs[len(d.Runs)-2].HeldOut = true
	}
}

// warmUp also learns the model's name, and checks the server's description before any time is spent on it.
// The clock starts after it, since it may wait for the server to come up.
func (p *prober) warmUp(ctx context.Context) error {
	first := probe{input: [2]int{32, 32}, output: [2]int{8, 8}, clients: 1, requests: 2}
	p.env.Reportf("Probing: warm-up")
	// The warm-up is not saved, because a later calibration must not fit it.
	summary, err := p.env.Target.Run(ctx, first.applyTo(p.server.Clone()), runner.Options{})
	if err != nil {
		return err
	}
	if summary.Requests.OK == 0 {
		return fmt.Errorf("the server did not answer: %s", strings.Join(slices.Sorted(maps.Keys(summary.Reasons)), "; "))
	}
	p.data.learn(summary)
	p.server.Model, p.start = cmp.Or(p.server.Model, p.data.Model), time.Now()
	if kind, warning := p.data.otherEngine(p.server); kind != "" { // Said now too, so that the user can stop before the budget is spent.
		p.env.Reportf("%s", warning)
	}
	_, err = describe(p.server)
	return err
}

func (p *prober) left(share float64) time.Duration {
	return time.Until(p.start.Add(time.Duration(share * float64(p.budget))))
}

// sendLone doubles the prompt until the server refuses it.
func (p *prober) sendLone(ctx context.Context) error {
	const shortest, longest = 32, 32768
	repeats := min(max(3, int(p.budget/time.Minute)), 10)
	for input := shortest; input <= longest; input *= 2 {
		run, err := p.sendIfTime(ctx, probe{input: [2]int{input, input}, output: [2]int{24, 24}, clients: 1, requests: repeats}, loneUntil)
		if run == nil {
			return err
		}
		p.longest = input
	}
	return nil
}

// sendBursts finds the cost of a request in a batch, of its context, and of prompts that share a step.
// The most telling come first, in case the time runs out.
func (p *prober) sendBursts(ctx context.Context) error {
	largest := 1 << 30 // the batch past which the server has shown that it takes no more
	for _, burst := range []struct{ batch, input, output int }{
		{4, 128, 64}, {16, 128, 64}, {8, 2048, 48}, {64, 64, 96}, {32, 1024, 64}, {160, 64, 96},
		{16, 4096, 64}, {320, 32, 96}, {96, 1024, 96}, {8, 16384, 48}, {640, 32, 96},
	} {
		if burst.batch > largest || burst.input > p.longest {
			continue
		}
		run, err := p.sendIfTime(ctx, probe{
			input: [2]int{burst.input, burst.input}, output: [2]int{burst.output, burst.output}, clients: burst.batch, requests: burst.batch,
		}, burstsUntil)
		if err != nil {
			return err
		}
		if run != nil && burst.input <= 128 && run.peakDecoding(len(run.requests)) < burst.batch*3/4 {
			largest = burst.batch
		}
	}
	return nil
}

// sendSteady mixes prefill with decode, as real traffic does. Its rates are shares of what a closed loop has shown the server to carry.
func (p *prober) sendSteady(ctx context.Context) error {
	const maxRequests = 600
	mixed := probe{input: [2]int{16, max(16, min(1536, p.longest/2))}, output: [2]int{8, max(8, min(192, p.longest/2))}, requests: maxRequests}
	other := probe{input: [2]int{mixed.input[1] / 4, mixed.input[1] * 3 / 4}, output: [2]int{mixed.output[1] / 3, mixed.output[1]}, requests: maxRequests, heldOut: true}
	steps := []struct {
		probe
		share float64 // of the closed loop's rate
	}{{probe: mixed}, {other, 0.5}, {mixed, 0.75}, {mixed, 0.3}, {other, 0.15}}
	carried := 0.0
	for i, step := range steps {
		// A quarter of each one's time is left for its last requests to end in.
		step.duration = p.left(steadyUntil) / time.Duration(len(steps)-i) * 3 / 4
		step.rate = step.share * carried
		if i == 0 {
			step.clients = 48
		}
		if step.duration <= 0 || i > 0 && step.rate*step.duration.Seconds() < 2 {
			continue
		}
		run, summary, err := p.send(ctx, step.probe)
		if run == nil {
			return err
		}
		if i == 0 && summary.Throughput != nil {
			carried = summary.Throughput.RequestsPerS
		}
	}
	return nil
}

// sendIfTime returns no run for a probe that failed, or that would not end by its share of the budget.
func (p *prober) sendIfTime(ctx context.Context, next probe, until float64) (*Run, error) {
	expected, err := study.Simulator.Run(ctx, next.applyTo(p.server.Clone()), runner.Options{})
	if err != nil || expected.Requests.OK < next.requests || clock.Seconds(p.pace*expected.DurationS) > p.left(until) && len(p.data.Runs) > 0 {
		return nil, err
	}
	run, summary, err := p.send(ctx, next)
	if run != nil {
		p.pace = summary.DurationS / expected.DurationS
	}
	return run, err
}

// send keeps a probe only if all of it succeeded.
func (p *prober) send(ctx context.Context, next probe) (*Run, *result.Summary, error) {
	p.sent++ // a new seed gives new text, which no cache holds
	var requests []timedRequest
	p.env.Reportf("Probing: %s", next)
	summary, err := p.env.Target.SavingRunsIn(p.env.Out).Run(ctx, next.applyTo(study.Reseeded(p.server, p.sent)), runner.Options{OnRecord: func(r *result.Record) {
		requests = append(requests, unshared(r.Sent, timingOf(r), len(requests)))
	}})
	if err != nil || len(requests) == 0 {
		return nil, nil, err
	}
	causes := slices.Concat(slices.Sorted(maps.Keys(summary.Reasons)), summary.Invalid)
	if tokens := summary.Tokens; tokens.Cached > tokens.Input/4+templateTokens*int64(len(requests)) {
		causes = append(causes, "the server had its prompts in its cache; remove server.salt")
	}
	switch {
	case len(causes) == 0:
		run := newRun(next.String(), requests)
		run.whole, run.HeldOut = true, next.heldOut
		p.data.Runs = append(p.data.Runs, run)
		p.data.learn(summary)
		return run, summary, nil
	case next.clients == 1 && p.longest > 0 && summary.Requests.Rejected == len(requests):
		p.data.Notices.Notef("prompts-refused", "The server refused prompts of %d tokens, so none longer were sent.", next.input[0])
	default:
		p.data.Notices.Warnf("probe-left-out", "The probe %q is left out: %s.", next, strings.TrimSuffix(causes[0], "."))
	}
	return nil, nil, nil
}

// templateTokens is the most of each prompt that a chat template is taken to explain being cached.
const templateTokens = 64

// peakDecoding is the most of the first n requests that were between their first token and their last at once.
func (r *Run) peakDecoding(n int) int {
	var firsts, ends []clock.Time
	for _, q := range r.requests[:n] {
		if q.scored && q.ttft > 0 {
			firsts, ends = append(firsts, q.sent+q.ttft), append(ends, q.sent+q.e2e)
		}
	}
	return metrics.MaxAtOnce(firsts, ends)
}

// engineBySoftware has the kind of engine for each server software that can be simulated.
var engineBySoftware = map[string]string{"vLLM": scenario.VLLM, "SGLang": scenario.SGLang, "TensorRT-LLM": scenario.TRTLLM}

// learn takes what a server says of itself.
func (d *Data) learn(summary *result.Summary) {
	d.Model = cmp.Or(d.Model, summary.Model)
	if summary.Server != nil {
		d.Engine = cmp.Or(d.Engine, engineBySoftware[summary.Server.Software])
	}
	if server := summary.Server; server != nil && server.Metrics != nil && server.Metrics.KVBlocks > 0 {
		d.Cache = Cache{server.Metrics.KVBlocks, server.Metrics.BlockSize}
		if engineBySoftware[server.Software] == scenario.VLLM { // it counts the block that it sets aside
			d.Cache.Blocks--
		}
	}
}
