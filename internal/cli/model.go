package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/describe"
)

// modelFlags are the scenario's flags that bear on a model's size, or on where it fits.
var modelFlags = []string{
	"model-revision", "model-family", "gpu", "gpu-price", "weight-dtype", "kv-dtype", "engine", "vllm-version",
	"gpu-memory-utilization", "max-num-seqs", "max-num-batched-tokens", "set",
}

func newModel() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "model NAME_OR_PATH",
		Short: "Describe a model: its layers, parameters and KV cache, and the smallest layout that fits each GPU",
		Example: "  loadline model qwen3.5-397b-a17b\n" +
			"  loadline model ./checkpoints/mine --gpu h200 --kv-dtype fp8\n" +
			"  loadline model llama-3.3-70b --weight-dtype fp8 --json",
		Args: cobra.ExactArgs(1),
	}
	flags := addScenarioFlags(cmd, workloadPart, clusterPart)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = !slices.Contains(modelFlags, flag.Name) })
	rewordFlag(cmd, "gpu", "Show only this GPU. Default: every GPU of the catalogue.")
	out := addPrinter(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var warnings []string
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if flag.Hidden {
				warnings = append(warnings, fmt.Sprintf("--%s has no effect on the description of a model.", flag.Name))
			}
		})
		flags.assignments = slices.DeleteFunc(flags.assignments, func(a *assignment) bool {
			flag := cmd.Flags().Lookup(strings.TrimPrefix(a.origin, "--"))
			return flag != nil && flag.Hidden
		})
		everyGPU := !slices.ContainsFunc(flags.assignments, func(a *assignment) bool {
			return strings.Contains(a.path, "gpu_spec") || strings.HasSuffix(a.path, "gpu")
		})
		// A scenario is valid only with some load.
		flags.assignments = append(flags.assignments,
			&assignment{origin: "NAME_OR_PATH", path: "model", values: args},
			&assignment{origin: "model", path: "requests", values: []string{"1"}})
		s, err := flags.load(nil)
		if err != nil {
			return err
		}
		if _, err := s.Validate(); err != nil {
			return err
		}
		if err := study.CheckOneModel(s, "model"); err != nil {
			return err
		}
		pool := s.Cluster.Pools["default"]
		if pool == nil || len(s.Cluster.Pools) > 1 {
			return badinput.Errorf("model describes one model on one pool, and takes no pools; set its options like cluster.kv_dtype=fp8")
		}
		described, err := describe.Describe(s, *pool, everyGPU)
		if err != nil {
			return s.Locate(err)
		}
		described.Warnings = append(described.Warnings, warnings...)
		defer out.warn(described.Warnings...)
		return out.print(described, func(text *page.Page) { report.Model(text, described) })
	}
	return cmd
}
