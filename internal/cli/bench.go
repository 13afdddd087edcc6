package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// mockModel is what --mock simulates when the scenario names nothing.
const mockModel = "llama-3.1-8b"

func newBench() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench [SCENARIO.yaml...]",
		Short: "Send a workload to a real server, and measure it",
		Example: "  loadline bench --url localhost:8000 --rate 5 --duration 1m --input 512 --output 128\n" +
			"  loadline bench chat.yaml --url https://llm.example.com/v1 --slo 'ttft.p99<500ms'\n" +
			"  loadline bench --mock --concurrency 8 --requests 40",
	}
	flags := addScenarioFlags(cmd, workloadPart, serverPart, clusterPart)
	hidePart(cmd, clusterPart)
	out := addPrinter(cmd)
	dir := cmd.Flags().String("out", "", "Save the results in this `folder`. By default a new one under results/.")
	mock := cmd.Flags().Bool("mock", false, "Measure the scenario's simulated cluster, served in this process, in place of a real server. The cluster's flags of run then apply.")
	shards := addBenchShards(out)
	repeats := addRepeatFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		spreads, err := shards.check(files)
		if err != nil {
			return err
		}
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		view := &liveView{out: out, line: page.NewStatusLine(cmd.ErrOrStderr())}
		options := runner.BenchOptions{
			Options:  runner.Options{Out: cmp.Or(*dir, study.NewFolder("bench")), OnProgress: view.show},
			OnStatus: func(status string) { out.log("", status) },
		}
		measure := runner.Bench
		switch {
		case *mock && cmd.Flags().Changed("url"):
			return badinput.Errorf("--mock starts a server of its own; remove it or --url")
		case *mock:
			measure = runner.BenchMock
			giveMockAModel(s)
		default:
			options.Notices = flags.unread("bench", clusterPart, servePart)
		}
		if repeats.isGiven() && spreads {
			return badinput.Errorf("a benchmark in shards cannot be repeated by one command; run it again into another folder")
		}
		if repeats.isGiven() {
			return repeats.run(out, s, options, measure)
		}
		if spreads {
			return shards.run(cmd.Context(), s, options, view.line)
		}
		charted := out.watch(s, &options.Options)
		summary, err := measure(cmd.Context(), s, options)
		charted(summary)
		view.line.Clear()
		if summary != nil && (err == nil || errors.Is(err, context.Canceled)) {
			defer out.log("Saved in ", options.Out)
		}
		return out.summary(summary, err)
	}
	return out.offerHTML()
}

func giveMockAModel(s *scenario.Scenario) {
	isBlank := func(pool *scenario.Pool) bool { return pool.StepTime == 0 && pool.Command == "" && pool.Model == "" }
	if s.Model == "" && slices.ContainsFunc(slices.Collect(maps.Values(s.Cluster.Pools)), isBlank) {
		s.Model = mockModel
	}
}

const (
	// logEvery is how often progress is written where standard error is no terminal.
	logEvery   = 10 * time.Second
	rateWindow = 5 * time.Second
)

// A liveView shows a benchmark's progress.
type liveView struct {
	out    *printer
	line   *page.StatusLine
	logged clock.Time
	recent []runner.Progress // over rateWindow
}

func (v *liveView) show(p runner.Progress) {
	if v.recent == nil {
		v.recent = []runner.Progress{{}}
	}
	for len(v.recent) > 1 && p.Now-v.recent[1].Now >= rateWindow {
		v.recent = v.recent[1:]
	}
	v.recent = append(v.recent, p)
	switch {
	case v.line.Live() && p.Share > 0:
		v.line.Showf(p.Share, "%s", v.describe(p))
	case v.line.Live():
		v.line.Showf(-1, "%s", v.describe(p))
	case p.Now-v.logged >= logEvery:
		v.logged = p.Now
		v.out.log("", page.Seconds(p.Now.Seconds())+": "+v.describe(p))
	}
}

func (v *liveView) describe(p runner.Progress) string {
	since := v.recent[0]
	rate := float64(p.Done-since.Done) / max(p.Now-since.Now, 1).Seconds()
	text := fmt.Sprintf("%s/s, %s open, %s ok, %s not", page.Number(rate), page.Count(p.InFlight), page.Count(p.Done-p.Failed), page.Count(p.Failed))
	totals := p.Counts.Totals(nil)
	for _, l := range []metrics.Latency{metrics.TTFT, metrics.TPOT, metrics.E2E} {
		if h := &totals.Latencies[l]; h.Count() > 0 {
			text += fmt.Sprintf(" | %s p50 %s p99 %s ms", strings.ToUpper(l.String()), page.Number(h.QuantileMs(0.5)), page.Number(h.QuantileMs(0.99)))
		}
	}
	return text
}
