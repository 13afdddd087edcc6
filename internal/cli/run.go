package cli

import (
	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/runner"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [SCENARIO.yaml...]",
		Short: "Simulate a workload on a cluster of vLLM, SGLang or TensorRT-LLM replicas",
		Example: "  loadline run --model llama-3.1-8b --gpu h100 --rate 20 --input 512 --output 128\n" +
			"  loadline run chat.yaml --replicas 4 --slo 'ttft.p99<500ms' --out results/chat",
	}
	flags := addScenarioFlags(cmd, workloadPart, clusterPart)
	out := addPrinter(cmd)
	dir := cmd.Flags().String("out", "", "Save the summary, the scenario and a record of each request in this `folder`.")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		collectLessOften()
		options := runner.Options{Out: *dir, Notices: flags.unread("run", serverPart, servePart)}
		status := page.NewStatusLine(cmd.ErrOrStderr())
		if status.Live() {
			options.OnProgress = func(p runner.Progress) {
				status.Showf(p.Share, "%s requests, %s simulated", page.Count(p.Done), page.Seconds(p.Now.Seconds()))
			}
		}
		charted := out.watch(s, &options)
		summary, err := runner.Run(cmd.Context(), s, options)
		charted(summary)
		status.Clear()
		return out.summary(summary, err)
	}
	return out.offerHTML()
}
