package cli

import (
	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/sweep"
)

func newSweep() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep [SCENARIO.yaml...]",
		Short: "Vary any options, and compare the points with confidence intervals",
		Example: "  loadline sweep chat.yaml --vary rate=10..50:10 --vary replicas=1,2,4\n" +
			"  loadline sweep --trace day.jsonl --model llama-3.1-8b --replicas 8 --vary router=round-robin,balanced\n" +
			"  loadline sweep chat.yaml --replicas 4 --vary layout=colocated,pd --capacity",
	}
	flags, targets := addScenarioFlags(cmd, workloadPart, clusterPart, serverPart), addTargetFlags(cmd)
	rewordFlag(cmd, "slo", "Objectives for all traffic, such as ttft.p99<500ms. A point that misses one is marked, and the exit code stays 0.")
	var options sweep.Options
	cmd.Flags().StringArrayVar(&options.Vary, "vary", nil, "What to vary, as `option=values`: a flag's name or an option's path, with a list (a,b) or a range (10..50:10, 1..64:x2). Repeat it for a grid.")
	cmd.Flags().IntVar(&options.Seeds, "seeds", 0, "Run each point on this many seeds. Default: 3, or 1 on a real server.")
	cmd.Flags().BoolVar(&options.Capacity, "capacity", false, "Find each point's capacity (the highest load within the objectives), and compare those.")
	where := addStudyFlags(cmd)
	view := addSweepView(where.out)
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		return where.run(files, view.Reopen, func() (study.Divisible, study.Env, error) {
			s, err := flags.load(files)
			return sweep.Request{Scenario: s, Options: options, View: *view}, targets.env(where.out, sweep.Kind, flags, where.dir, options.Vary...), err
		})
	}
	return where.out.offerHTML()
}

// addSweepView adds the flags that say how to show a sweep, whether it was just run or merged.
func addSweepView(out *printer) *sweep.View {
	cmd, v := out.cmd, new(sweep.View)
	cmd.Flags().StringVar(&v.Baseline, "baseline", "", "Compare the other points with the one that has these `values`, like router=random. Default: the first.")
	cmd.Flags().StringVar(&v.Focus, "metric", "", "Rank the points by this `metric`, like e2e.p99 or hit_rate. Default: the capacity, the first objective, or ttft.p99.")
	cmd.Flags().StringSliceVar(&v.Front, "front", nil, "Mark the Pareto frontier of these two `metrics`. Default: the ranking metric, against cost or else throughput.")
	out.offerCSV()
	return v
}
