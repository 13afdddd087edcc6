package sweep

import (
	"bytes"
	"context"
	"errors"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const fixed = "{requests: 200, input: 1, output: 1, rate: 2, cluster: {step_time: 100ms, engine: {max_num_seqs: 1}}}"

func start(t testing.TB, target study.Target, yaml string, options Options) *Sweep {
	t.Helper()
	w, err := New(studytest.Parse(t, yaml), target, options)
	studytest.Must(t, err)
	return w
}

func finish(t testing.TB, w *Sweep, view View) (*Result, string) {
	t.Helper()
	studytest.Must(t, w.Run(t.Context(), study.Shard{}))
	c, err := w.Compare(view)
	studytest.Must(t, err)
	var text bytes.Buffer
	studytest.Must(t, errors.Join(c.WriteJSON(&text), c.WriteCSV(&text)))
	return c, text.String()
}

func TestAnInterruptedSweepRunsOnlyWhatIsMissing(t *testing.T) {
	options, dir := Options{Vary: []string{"rate=1..4", "replicas=1,2"}, Seeds: 2}, t.TempDir()
	_, want := finish(t, start(t, study.Simulator, fixed, options), View{})

	ctx, interrupt := context.WithCancel(t.Context())
	var finished atomic.Int32
	counting := study.Target{Run: func(ctx context.Context, s *scenario.Scenario, options runner.Options) (*result.Summary, error) {
		summary, err := study.Simulator.Run(ctx, s, options)
		if err == nil && finished.Add(1) == 5 {
			interrupt()
		}
		return summary, err
	}}
	first, second := start(t, counting, fixed, options), start(t, counting, fixed, options)
	studytest.Must(t, errors.Join(first.SaveIn(dir), second.SaveIn(dir)))
	if err := first.Run(ctx, study.Shard{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	if _, got := finish(t, second, View{}); got != want || finished.Load() != 16 {
		t.Errorf("%d runs in all, and the same bytes: %t", finished.Load(), got == want)
	}
}

func TestASweepSavedInTheFirstFormatStillMerges(t *testing.T) {
	d, dir, err := study.ReadDefinition("testdata/format1")
	studytest.Must(t, err)
	w, err := Open(d, study.Target{})
	studytest.Must(t, err)
	studytest.Must(t, errors.Join(w.Join(dir), w.CheckComplete()))
	if c, _ := finish(t, w, View{}); c.Points[1].Change["ttft.p50"].Mean != 1 {
		t.Errorf("got %+v", c.Points[1])
	}
}

func TestTheFrontHoldsThePointsThatNoneBeats(t *testing.T) {
	c, _ := finish(t, start(t, study.Simulator, fixed, Options{Vary: []string{"replicas=1..3", "step-time=50ms,100ms", "gpu=h100,a100"}}), View{Front: []string{metric.Cost, "e2e.mean"}})
	on := 0
	for _, p := range c.Points {
		beaten := false
		for _, other := range c.Points {
			cost, latency := other.Metrics[metric.Cost].Mean-p.Metrics[metric.Cost].Mean, other.Metrics["e2e.mean"].Mean-p.Metrics["e2e.mean"].Mean
			beaten = beaten || cost <= 0 && latency <= 0 && cost+latency < 0
		}
		if p.Pareto == beaten {
			t.Errorf("%v: on the front %t, beaten %t", p.Values, p.Pareto, beaten)
		}
		if p.Pareto {
			on++
		}
	}
	if on != 3 {
		t.Errorf("%d points are on the front; want the fast A100s", on)
	}
}

func TestCapacitiesAreComparedInPairs(t *testing.T) {
	yaml := strings.Replace(fixed, "requests: 200", "slo: [e2e.mean<1s]", 1)
	c, _ := finish(t, start(t, study.Simulator, yaml, Options{Vary: []string{"step-time=50ms,100ms"}, Capacity: true}), View{Baseline: "100ms"})
	// M/D/1 takes 1 s on average at 19.49 and at 9.47 a second.
	if change := c.Points[0].Change[Capacity]; c.Focus != Capacity || *c.Best != 0 || math.Abs(change.Mean-1.057) > 0.05 || !change.Excludes(0.8) {
		t.Errorf("got %+v by %s", change, c.Focus)
	}
}

func TestALargeSweepHoldsFewPointsAndWritesAll(t *testing.T) {
	yaml := strings.Replace(fixed, "requests: 200", "requests: 1", 1)
	c, text := finish(t, start(t, study.Simulator, yaml, Options{Vary: []string{"step-time=1ms..101ms:1", "replicas=1..10"}, Seeds: 1}), View{})
	if written := strings.Count(text, `"seeds_met"`); len(c.Points) > 10 || written != 1010 {
		t.Errorf("%d points are held and %d written", len(c.Points), written)
	}
}

func TestAnAbandonedSweepShowsThePointsThatAreFinished(t *testing.T) {
	options := Options{Vary: []string{"rate=1..4"}, Seeds: 1}
	w := start(t, study.Simulator, fixed, options)
	studytest.Must(t, w.Run(t.Context(), study.Shard{Index: 1, Count: 2}))
	answer, err := w.SoFar(t.Context())
	studytest.Must(t, err)
	if r := answer.(*Result); r.Done != 2 || r.Baseline != 1 {
		t.Errorf("%d points are shown against point %d", r.Done, r.Baseline)
	}

	options.Seeds = 2 // The shard then has one seed of each point.
	w = start(t, study.Simulator, fixed, options)
	studytest.Must(t, w.Run(t.Context(), study.Shard{Index: 1, Count: 2}))
	if _, err := w.SoFar(t.Context()); !badinput.Is(err) {
		t.Errorf("got %v", err)
	}
}
