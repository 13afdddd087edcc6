package cli

import (
	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/scenario"
)

func newCapacity() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "capacity [SCENARIO.yaml...]",
		Short: "Find the highest rate or concurrency within the objectives, simulated or on a real server",
		Example: "  loadline capacity --model qwen3-14b --gpu h100 --input 512 --output 512\n" +
			"  loadline capacity chat.yaml --replicas 4 --slo 'ttft.p99<500ms,tpot.p99<50ms'\n" +
			"  loadline capacity --url localhost:8000 --by concurrency --slo 'tpot.p90<40ms'",
	}
	flags := addScenarioFlags(cmd, workloadPart, clusterPart, serverPart)
	rewordFlag(cmd, "slo", "The objectives that a load must meet, such as ttft.p99<500ms. Without any, the cluster need only keep up.")
	targets, options := addTargetFlags(cmd), addCapacityFlags(cmd)
	out := addPrinter(cmd)
	dir := cmd.Flags().String("out", "", "Save the answer in this `folder`. With a real server, by default a new one under results/, with every run.")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		return out.ask(capacity.Request{Scenario: s, Options: *options}, targets.env(out, capacity.Kind, flags, *dir))
	}
	return out.offerHTML()
}

func addCapacityFlags(cmd *cobra.Command) *capacity.Options {
	options := new(capacity.Options)
	addKnobFlag(cmd, &options.Knob, "What the search raises: the `rate` or the concurrency.")
	level := func(into *float64) func(string) error {
		return func(text string) error { return (*scenario.Rate)(into).UnmarshalText([]byte(text)) }
	}
	cmd.Flags().Func("min", "Try no `load` below this.", level(&options.Range.Min))
	cmd.Flags().Func("max", "Try no `load` above this.", level(&options.Range.Max))
	cmd.Flags().Float64Var(&options.Range.Tolerance, "precision", 0, "Stop once the highest load that passed and the lowest that failed differ by no more than this `share`. Default: 0.01, or 0.02 on a real server.")
	cmd.Flags().IntVar(&options.Seeds, "seeds", 0, "Search on this many seeds, and give the median. Default: 3, or 1 on a real server.")
	return options
}
