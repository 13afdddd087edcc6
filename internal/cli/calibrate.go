package cli

import (
	"cmp"
	"regexp"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/calibrate"
	"github.com/loadline/loadline/scenario"
)

type calibrateFlags struct {
	scenario *scenarioFlags
	target   *targetFlags
	out      *printer
	budget   scenario.Duration
	file     string
	runs     string
	reading  calibrate.ReadOptions
	fitting  calibrate.Options
}

func newCalibrate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "calibrate [SCENARIO.yaml...] --url URL | RESULTS...",
		Short: "Fit the simulator to your own server, from probes or saved runs, and write a profile",
		Example: "  loadline calibrate --url localhost:8000 --gpu h100 --tp 2 --out ours.yaml\n" +
			"  loadline calibrate results/bench-* --model llama-3.1-8b --gpu l40s\n" +
			"  loadline plan chat.yaml --profile ours.yaml",
	}
	f := &calibrateFlags{budget: scenario.Duration(5 * time.Minute)}
	f.scenario = addScenarioFlags(cmd, clusterPart, serverPart)
	hideFlags(cmd, "gpu-price", "gpu-metrics", "batch-size", "step-time", "timing")
	f.target = addTargetFlags(cmd)
	f.out = addPrinter(cmd)
	addDurationFlag(cmd, &f.budget, "budget", "Probe the server for at most this `duration`. Default: 5m.")
	cmd.Flags().StringVar(&f.file, "out", "profile.yaml", "Write the profile to this `file`.")
	cmd.Flags().StringVar(&f.runs, "runs", "", "Save the probes in this `folder`, which calibrate can later read in place of --url. By default a new one under results/.")
	pattern := func(into **regexp.Regexp) func(string) error {
		return func(text string) (err error) {
			*into, err = regexp.Compile(text)
			return err
		}
	}
	cmd.Flags().Func("only", "Use only the saved runs, or the rows of a table, whose path or id matches this `regexp`.", pattern(&f.reading.Only))
	cmd.Flags().Func("hold-out", "Test on the runs whose name matches this `regexp`, and fit the others. By default a third of the data is kept for testing.", pattern(&f.fitting.HoldOut))
	cmd.Flags().IntVar(&f.fitting.FitFirst, "fit-first", 0, "Fit this many requests at the start of each saved run, and test on the rest.")
	cmd.Flags().StringVar(&f.reading.Models, "models", "", "The `folder` that holds the config folders of a table's rows, as for validate.")
	cmd.RunE = func(_ *cobra.Command, args []string) error { return f.run(args) }
	return cmd
}

func (f *calibrateFlags) run(args []string) error {
	var files, results []string
	for _, arg := range args {
		if calibrate.IsScenario(arg) {
			files = append(files, arg)
		} else {
			results = append(results, arg)
		}
	}
	s, err := f.scenario.load(files)
	if err := cmp.Or(err, f.check(results)); err != nil {
		return err
	}
	env := simulated("", f.scenario.unread("calibrate without --url", serverPart, servePart, workloadPart))
	if f.target.isReal() {
		env = study.Env{Target: f.out.server(), Out: cmp.Or(f.runs, study.NewFolder(calibrate.Kind)), Notices: f.scenario.unread("calibrate", servePart, workloadPart)}
	}
	return f.out.ask(calibrate.Request{
		Scenario: s, Budget: time.Duration(f.budget), Results: results, Reading: f.reading, Fitting: f.fitting, ProfileFile: f.file,
	}, env)
}

// check refuses the flags for probing when saved results are given, and the other way round.
func (f *calibrateFlags) check(results []string) error {
	misplaced, needed := []string{"budget", "runs"}, "--url"
	switch {
	case f.target.isReal() == (len(results) > 0):
		return badinput.Errorf("give either a server to probe, like --url localhost:8000, or the results of earlier runs")
	case f.fitting.FitFirst < 0:
		return badinput.At("--fit-first", 0, "", "write a number of requests above 0")
	case f.target.isReal():
		misplaced, needed = []string{"only", "fit-first", "models"}, "saved results"
	}
	for _, flag := range misplaced {
		if f.out.cmd.Flags().Changed(flag) {
			return badinput.At("--"+flag, 0, "", "it applies only with %s; remove it", needed)
		}
	}
	return nil
}
