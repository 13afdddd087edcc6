package cli

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/eval"
	"github.com/loadline/loadline/internal/study/eval/task"
	"github.com/loadline/loadline/scenario"
)

// evalWarmup lets a load build up before the first question.
const evalWarmup = scenario.Duration(10 * time.Second)

func newEval() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "eval [SCENARIO.yaml...] {--task NAME | -- COMMAND...}",
		Short: "Score a real server's answers while other traffic loads it",
		Example: "  loadline eval --url localhost:8000 --task gsm8k --limit 200\n" +
			"  loadline eval chat.yaml --url localhost:8000 --task mmlu,my_task.yaml --loads 0,10,20 --timeout 30s\n" +
			"  loadline eval chat.yaml --url localhost:8000 -- lm_eval --tasks ifeval --model local-completions --model_args ...",
	}
	own := addEvalFlags(cmd)
	flags := addScenarioFlags(cmd, workloadPart, serverPart)
	hideFlags(cmd, "requests", "sessions", "duration")
	out := addPrinter(cmd)
	dir := cmd.Flags().String("out", "", "Save the results in this `folder`. By default a new one under results/.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		files, command := args, []string(nil)
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			files, command = args[:dash], args[dash:]
		}
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		if len(s.Server.URLs) == 0 {
			return badinput.Errorf("there is no server to ask; give its address, like --url http://localhost:8000")
		}
		options, err := own.options(command)
		if err != nil {
			return err
		}
		return out.ask(eval.Request{Scenario: s, Options: options}, study.Env{
			Target: out.server(), Out: cmp.Or(*dir, study.NewFolder(eval.Kind)), Notices: slices.Concat(own.unused, flags.unread("eval", clusterPart, servePart)),
		})
	}
	return out.offerHTML()
}

type evalFlags struct {
	cmd    *cobra.Command
	names  []string
	shots  int
	tasks  task.Options
	study  eval.Options
	unused notice.List
}

func addEvalFlags(cmd *cobra.Command) *evalFlags {
	f, flags := &evalFlags{cmd: cmd}, cmd.Flags()
	flags.StringSliceVar(&f.names, "task", nil, "The `tasks` to ask: lm-evaluation-harness YAML files, or "+strings.Join(task.BuiltIn(), ", ")+".")
	flags.StringArrayVar(&f.tasks.Data, "data", nil, "A `folder` that holds TASK/SPLIT.jsonl, a lone task's file of questions, or SPLIT=FILE. Default: $LOADLINE_EVAL_DATA, or data.")
	flags.StringArrayVar(&f.tasks.Folders, "include-path", nil, "A `folder` of task files, whose tasks, tags and groups --task can then name.")
	flags.IntVar(&f.shots, "shots", 0, "Put this many solved examples before each question. By default as the task says.")
	flags.IntVar(&f.tasks.Limit, "limit", 0, "Ask only this many questions of each task.")
	flags.IntVar(&f.tasks.MaxTokens, "max-tokens", 0, "The cap on an answer's length. By default the task's, or 256.")
	flags.IntVar(&f.study.Parallel, "parallel", 0, "Keep this many questions open at once. Default: 8.")
	flags.Func("loads", "The `levels` of the other traffic, such as 0,10,20. By default 0 and the scenario's own.", func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			var level scenario.Rate
			if err := level.UnmarshalText([]byte(strings.TrimSpace(text))); err != nil {
				return err
			}
			f.study.Loads = append(f.study.Loads, float64(level))
		}
		return nil
	})
	addKnobFlag(cmd, &f.study.Knob, "Read --loads as a `rate` or a concurrency.")
	return f
}

func (f *evalFlags) options(command []string) (options eval.Options, err error) {
	options, given := f.study, f.cmd.Flags().Changed
	if !given("warmup") {
		options.DefaultWarmup = evalWarmup
	}
	switch {
	case len(command) > 0 && len(f.names) > 0:
		return options, badinput.Errorf("a command asks its own tasks; remove it or --task")
	case len(command) > 0:
		options.Command = &eval.Command{Words: command, Output: f.cmd.ErrOrStderr()}
		for _, name := range []string{"data", "include-path", "shots", "limit", "max-tokens", "parallel"} {
			if given(name) {
				f.unused.Warnf(notice.About("flag-ignored", name), "--%s has no effect: the command asks its own questions.", name)
			}
		}
		return options, nil
	case len(f.names) == 0:
		return options, badinput.Errorf("there is nothing to ask; add --task with a task file or one of %s, or end with -- and an lm_eval command", strings.Join(task.BuiltIn(), ", "))
	}
	if given("shots") {
		f.tasks.Shots = &f.shots
	}
	options.Tasks, err = task.Load(f.names, f.tasks)
	return options, err
}

// addKnobFlag gives cmd --by.
func addKnobFlag(cmd *cobra.Command, knob *string, help string) {
	cmd.Flags().Func("by", help+" By default the rate, unless the scenario has only a concurrency.", func(given string) error {
		*knob = given
		if given != study.ByRate && given != study.ByConcurrency {
			return badinput.Errorf("write rate or concurrency")
		}
		return nil
	})
}
