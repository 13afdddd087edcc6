package cli

import (
	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/plan"
)

func newMerge() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "merge FOLDER...",
		Short:   "Join the results of shards into the answer that one process would have given",
		Example: "  loadline merge results/grid\n  loadline merge node0/grid node1/grid --csv grid.csv",
		Args:    cobra.MinimumNArgs(1),
	}
	out, view := addPrinter(cmd), addSweepView(cmd)
	cmd.RunE = func(_ *cobra.Command, dirs []string) error { return mergeStudies(out, view, dirs) }
	return out.offerHTML()
}

// mergeStudies runs nothing that a shard should have, and saves the answer in the first folder.
func mergeStudies(out *printer, view *sweepView, dirs []string) error {
	d, first, err := study.ReadDefinition(dirs[0])
	if err != nil {
		return err
	}
	dirs[0] = first
	if d.Kind == plan.Kind {
		return mergePlan(out, d, dirs)
	}
	return view.merge(out, d, dirs)
}
