package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study/micro"
	"github.com/loadline/loadline/scenario"
)

func newMicro() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "micro prefill|decode|stress",
		Short: "Measure prefill, decode or the throughput curve alone, simulated or on a real server",
		Example: "  loadline micro prefill --url localhost:8000 --input 256,1024,4096\n" +
			"  loadline micro decode --model llama-3.1-8b --gpu h100 --batch 1,8,64",
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return badinput.Errorf("say what to measure: micro prefill, micro decode or micro stress")
			}
			return badinput.Errorf("%q is not a microbenchmark; %s", args[0], badinput.Suggest(args[0], []string{"prefill", "decode", "stress"}))
		},
	}
	cmd.AddCommand(newMicroPrefill(), newMicroDecode(), newMicroStress())
	return cmd
}

func newMicroPrefill() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "prefill [SCENARIO.yaml...]",
		Short:   "Time to first token against prompt length, one request at a time",
		Example: "  loadline micro prefill --url localhost:8000 --input 256,1024,4096",
	}
	var o micro.PrefillOptions
	cmd.Flags().IntSliceVar(&o.Inputs, "input", []int{128, 256, 512, 1024, 2048}, "Prompt `lengths`.")
	cmd.Flags().IntVar(&o.Output, "output", 1, "Tokens in each reply.")
	cmd.Flags().IntVar(&o.Samples, "samples", 10, "Requests at each length, after one that warms up.")
	return ofOneReplica(microVerb(cmd, &o.Common, func() (micro.Benchmark, error) { return o, nil }))
}

func newMicroDecode() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "decode [SCENARIO.yaml...]",
		Short:   "Gap between tokens against batch size and context, while the whole batch is decoding",
		Example: "  loadline micro decode --url localhost:8000 --batch 1,8,64 --input 512,4096",
	}
	var o micro.DecodeOptions
	cmd.Flags().IntSliceVar(&o.Batches, "batch", []int{1, 2, 4, 8, 16, 32}, "Batch `sizes`.")
	cmd.Flags().IntSliceVar(&o.Inputs, "input", []int{128, 1024}, "Prompt `lengths`.")
	cmd.Flags().IntVar(&o.Samples, "samples", 32, "The minimum number of steps to measure while the whole batch is decoding.")
	return ofOneReplica(microVerb(cmd, &o.Common, func() (micro.Benchmark, error) { return o, nil }))
}

func newMicroStress() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stress [SCENARIO.yaml...]",
		Short:   "Throughput against the speed that each user sees, as load rises",
		Example: "  loadline micro stress --url localhost:8000 --concurrency 1,4,16,64 --gpus 8 --html stress.html",
	}
	o := micro.StressOptions{
		Duration: scenario.Duration(time.Minute), Warmup: scenario.Duration(10 * time.Second),
		Auto: micro.Auto{Gain: 0.05, Probes: 13, Fill: 3},
	}
	var concurrencies []int
	cmd.Flags().IntVar(&o.Input, "input", 512, "Tokens in each prompt.")
	cmd.Flags().IntVar(&o.Output, "output", 128, "Tokens in each reply.")
	cmd.Flags().IntSliceVar(&concurrencies, "concurrency", nil, "The concurrency `levels` to measure. By default they double until throughput gains under 5%, and three more levels are added in between.")
	cmd.Flags().Float64SliceVar(&o.Levels, "rate", nil, "Requests a second at each of these `levels`, in place of concurrencies.")
	addDurationFlag(cmd, &o.Duration, "duration", "The `duration` of each level, warm-up included. Default: 1m.")
	addDurationFlag(cmd, &o.Warmup, "warmup", "Leave this `duration` at the start of each level out. Default: a sixth of the duration.")
	cmd.Flags().IntVar(&o.GPUs, "gpus", 0, "How many GPUs the real server has, to report throughput per GPU.")
	return microVerb(cmd, &o.Common, func() (micro.Benchmark, error) {
		o.ByRate = len(o.Levels) > 0
		if o.ByRate && len(concurrencies) > 0 {
			return nil, badinput.Errorf("give --rate or --concurrency, not both")
		}
		if !cmd.Flags().Changed("warmup") {
			o.Warmup = o.Duration / 6
		}
		for _, level := range concurrencies {
			o.Levels = append(o.Levels, float64(level))
		}
		return o, nil
	})
}

func ofOneReplica(cmd *cobra.Command) *cobra.Command {
	hideFlags(cmd, "replicas", "router")
	return cmd
}

func addDurationFlag(cmd *cobra.Command, into *scenario.Duration, name, help string) {
	cmd.Flags().Func(name, help, func(text string) error { return into.UnmarshalText([]byte(text)) })
}

// microVerb adds the flags that all microbenchmarks share, and runs the one that fromFlags returns.
func microVerb(cmd *cobra.Command, common *micro.Common, fromFlags func() (micro.Benchmark, error)) *cobra.Command {
	addDurationFlag(cmd, &common.Timeout, "timeout", "Give up on a request after this `duration`. By default never.")
	flags, targets, out := addScenarioFlags(cmd, clusterPart, serverPart), addTargetFlags(cmd), addPrinter(cmd)
	hideFlags(cmd, "gpu-price", "batch-size", "stream")
	dir := cmd.Flags().String("out", "", "Save the answer in this `folder`. With a real server, by default a new one under results/, with every run.")
	out.offerCSV()
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		benchmark, err := fromFlags()
		if err != nil {
			return err
		}
		return out.ask(micro.Request{Scenario: s, Benchmark: benchmark}, targets.env(out, micro.Kind, flags, *dir))
	}
	return out.offerHTML()
}
