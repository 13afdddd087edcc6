package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/study/frontier"
)

func newFrontier() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "frontier [SCENARIO.yaml...]",
		Short: "Chart output tokens a second for each GPU against those for each user",
		Example: "  loadline frontier --model llama-3.1-70b --input 1000 --output 1000 --gpu h100,h200 --html frontier.html\n" +
			"  loadline frontier --model deepseek-r1 --input 8000 --output 1000 --gpu gb200 --engine all --slo 'ttft.mean<5s'",
	}
	flags := addScenarioFlags(cmd, workloadPart, clusterPart)
	rewordFlag(cmd, "gpu", "The GPUs to chart, each perhaps with its price an hour, like h100=2.49,b200; or all. Default: h100.")
	rewordFlag(cmd, "slo", "Keep only the points that meet these objectives, such as ttft.p99<500ms.")
	hideFlags(cmd, "rate", "concurrency", "arrival", "arrival-cv", "requests", "sessions", "duration", "grace", "warmup", "speed", "wrap", "replicas")
	var request frontier.Request
	addDesignFlags(cmd, &request.PrefillGPUs)
	cmd.Flags().StringVar(&request.Search, "search", "", "The `kind` of fleets to try: full, or simple, which has identical replicas in the usual layouts. Default: full.")
	cmd.Flags().IntVar(&request.MaxGPUs, "max-gpus", 0, "The most GPUs behind one point. Default: 72.")
	addTimeBudget(cmd, &request.TimeBudget)
	out := addPrinter(cmd)
	dir := cmd.Flags().String("out", "", "Save the answer in this `folder`.")
	cmd.RunE = func(_ *cobra.Command, files []string) (err error) {
		request.Engines = flags.takeEngines()
		request.Scenario, err = flags.load(files)
		if err != nil {
			return err
		}
		if len(files) == 0 && !flags.setsLoad() { // No flag of run could take the user's own load away again.
			request.Command = runCommand(files, flags)
		}
		return out.ask(request, simulated(*dir, flags.unread("frontier", serverPart, servePart)))
	}
	return out.offerHTML()
}

// setsLoad reports whether the flags may give a rate, a length of the run, or a whole workload.
func (f *scenarioFlags) setsLoad() bool {
	return slices.ContainsFunc(f.assignments, func(a *assignment) bool {
		return partOf(a.path) != clusterPart && !slices.Contains([]string{"model", "seed", "input", "output", "slo"}, a.path)
	})
}
