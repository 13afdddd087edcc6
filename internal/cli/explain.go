package cli

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/study/explain"
)

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [SCENARIO.yaml... | RESULTS]",
		Short: "Say why a tail is slow, and simulate the remedies",
		Long: "Explain simulates a scenario, or that of a results folder, and shows where the slowest requests' time went.\n" +
			"It then runs the same traffic again under each likely remedy, and ranks them by effect and cost.",
		Example: "  loadline explain --model llama-3.1-70b --tp 4 --rate 20 --max-num-seqs 32\n  loadline explain results/chat --metric tpot.p99",
	}
	flags := addScenarioFlags(cmd, workloadPart, clusterPart)
	rewordFlag(cmd, "slo", "Objectives for all traffic, such as ttft.p99<500ms. Remedies that meet them come first.")
	out := addPrinter(cmd)
	metric := cmd.Flags().String("metric", "", "The `figure` to explain, such as e2e.p95 or chat:ttft.p99. By default the objective missed by most, or ttft.p99.")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		var saved *store.Results
		if len(files) == 1 && (store.IsFolder(files[0]) || filepath.Base(files[0]) == store.SummaryFile) {
			var err error
			saved, err = store.Open(files[0])
			if err != nil {
				return err
			}
			files = []string{filepath.Join(saved.Dir, store.ScenarioFile)}
		}
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		return out.ask(explain.Request{Scenario: s, Metric: *metric, Saved: saved}, simulated("", flags.unread("explain", serverPart, servePart)))
	}
	return out.offerHTML()
}
