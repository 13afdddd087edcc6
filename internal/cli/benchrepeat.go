package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/repeat"
	"github.com/loadline/loadline/scenario"
)

// usualMaxRepeats bounds a benchmark that has a precision and no --repeat.
const usualMaxRepeats = 10

type repeatFlags struct {
	runs      int
	precision []string
	cooldown  time.Duration
}

func addRepeatFlags(cmd *cobra.Command) *repeatFlags {
	r, flags := new(repeatFlags), cmd.Flags()
	flags.IntVar(&r.runs, "repeat", 0, "Make this many `runs`, each on the next seed, and give every figure a 95% interval. With --precision it is the most runs, by default 10.")
	flags.StringSliceVar(&r.precision, "precision", nil, "Repeat until a figure's interval is within this `share` of its mean: ttft.p99=5%, or 5% for every figure.")
	flags.DurationVar(&r.cooldown, "cooldown", 0, "Pause this long between repeated runs.")
	return r
}

func (r *repeatFlags) isGiven() bool { return r.runs != 0 || len(r.precision) > 0 || r.cooldown != 0 }

// run repeats a benchmark, of which measure makes one run.
func (r *repeatFlags) run(out *printer, s *scenario.Scenario, options runner.BenchOptions, measure benchFunc) error {
	precision, err := parseThresholds("--precision", r.precision)
	if err != nil {
		return err
	}
	if r.runs == 0 && len(precision) == 0 || r.cooldown < 0 {
		return badinput.At("--cooldown", 0, "", "this is the pause between repeated runs; write 0 or more, and add --repeat or --precision")
	}
	request := repeat.Request{Scenario: s, Runs: cmp.Or(r.runs, usualMaxRepeats), Precision: precision, Cooldown: r.cooldown}
	return out.ask(request, study.Env{Target: out.serverMeasuredBy(measure), Out: options.Out, Notices: options.Notices})
}
