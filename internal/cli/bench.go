package cli

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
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
		sharded, err := shards.check(files)
		if err != nil {
			return err
		}
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		view := out.newLiveView()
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
		if repeats.isGiven() && sharded {
			return badinput.Errorf("a benchmark in shards cannot be repeated by one command; run it again into another folder")
		}
		if repeats.isGiven() {
			return repeats.run(out, s, options, measure)
		}
		if sharded {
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
