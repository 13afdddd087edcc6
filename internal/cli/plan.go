package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/dayplan"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/scenario"
)

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan [SCENARIO.yaml...]",
		Short: "Find the cheapest fleet that carries the traffic within the objectives",
		Example: "  loadline plan --model llama-3.1-70b --input 256 --output 256 --rate 200 --slo 'ttft.p99<500ms,tpot.p99<50ms'\n" +
			"  loadline plan chat.yaml --gpu h100=2.49,a100=1.29 --vary weight-dtype=bf16,fp8\n" +
			"  loadline plan agents.yaml --model deepseek-r1 --gpu h200,b200 --search full --engine all --deploy fleet",
	}
	flags := addScenarioFlags(cmd, workloadPart, clusterPart)
	rewordFlag(cmd, "gpu", "The GPUs to choose among, each perhaps with its price an hour, like h100=2.49,a100. Default: all.")
	rewordFlag(cmd, "tp", "Tensor parallelism. Default: every layout that fits is tried.")
	rewordFlag(cmd, "slo", "The objectives that a fleet must meet, such as ttft.p99<500ms. If none does, the exit code is 3.")
	hideFlags(cmd, "replicas")
	var options plan.Options
	cmd.Flags().StringVar(&options.Search, "search", "", "The `kind` of fleets to try. simple has identical replicas in the usual layouts. "+
		"full also tries wide expert parallelism, separate prefill and decode pools, the model's own speculative head and routing by prefix. Default: simple.")
	addDesignFlags(cmd, &options.PrefillGPUs)
	cmd.Flags().StringVar(&options.APIPrice, "api-price", "", "Compare the answer with an API at these `dollars` for a million tokens, like input=0.55,cached=0.14,output=2.19.")
	cmd.Flags().StringArrayVar(&options.Vary, "vary", nil, "Also choose among these `option=values`, such as routers, tier sizes or layout=colocated,pd.")
	cmd.Flags().IntVar(&options.Seeds, "seeds", 0, "The answer must pass on this many seeds. Default: 5, or 3 in a full search or a plan for a day.")
	cmd.Flags().IntVar(&options.MaxGPUs, "max-gpus", 0, "Consider no larger fleet. Default: 1024.")
	where := addStudyFlags(cmd)
	var budget time.Duration
	addTimeBudget(cmd, &budget)
	dir := cmd.Flags().String("deploy", "", "Write the answer to this `folder` as scenario.yaml, launch.sh and kubernetes.yaml. Nothing is applied.")
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if (budget > 0 || *dir != "") && where.shard.Count > 0 || budget > 0 && where.launch.on != "" {
			return badinput.Errorf("a shard has no answer to cut short or to deploy; once all are done, run plan --resume with --deploy or --time-budget")
		}
		if *dir != "" {
			if err := deploy.Ready(*dir); err != nil {
				return err
			}
			where.afterAnswer = func(answer study.Answer) error { return deployAnswer(where.out, answer.(*plan.Result), *dir) }
		}
		ctx, stop := study.WithBudget(cmd.Context(), budget)
		defer stop()
		cmd.SetContext(ctx)
		if where.resume != "" {
			return where.run(files, plan.Reopen, nil)
		}
		options.Engines = flags.takeEngines()
		s, err := flags.load(files)
		if err != nil {
			return err
		}
		env := simulated(where.dir, flags.unread("plan", serverPart, servePart))
		if dayplan.Suits(s) {
			return planDay(where, s, options, env, *dir)
		}
		if *dir != "" && s.Model == "" {
			return badinput.At("--deploy", 0, "", "a deployment needs a model to serve; add --model")
		}
		options.Command = runCommand(files, flags)
		return where.run(files, plan.Reopen, func() (study.Divisible, study.Env, error) {
			return plan.Request{Scenario: s, Options: options}, env, nil
		})
	}
	return where.out.offerHTML()
}

// addDesignFlags gives a verb the flags with which plan and frontier widen their search.
func addDesignFlags(cmd *cobra.Command, prefillGPUs *string) {
	rewordFlag(cmd, "engine", "The engines to try: vllm, sglang or trtllm, a list of them, or all. Default: vllm.")
	cmd.Flags().StringVar(prefillGPUs, "prefill-gpu", "", "Also try these `GPUs` in the prefill pool, each perhaps with its price an hour, like h100=2.49,l40s.")
}

func addTimeBudget(cmd *cobra.Command, budget *time.Duration) {
	cmd.Flags().Func("time-budget", "Stop after this `duration`, like 2m, and answer with the best found so far.", func(text string) (err error) {
		*budget, err = time.ParseDuration(text)
		if err != nil || *budget <= 0 {
			return badinput.Errorf("write a time above 0 with its unit, like 90s or 2m")
		}
		return nil
	})
}

// takeEngines removes --engine if it lists several, which no scenario can hold, and returns the list.
func (f *scenarioFlags) takeEngines() (list string) {
	f.assignments = slices.DeleteFunc(f.assignments, func(a *assignment) bool {
		if a.origin != "--engine" {
			return false
		}
		list = ""
		if strings.Contains(a.values[0], ",") || strings.EqualFold(a.values[0], "all") {
			list = a.values[0]
		}
		return list != ""
	})
	return list
}

func deployAnswer(out *printer, r *plan.Result, dir string) error {
	return deployIf(out, len(r.Fleets) > 0 && !r.Interrupted, r.Scenario, dir)
}

func deployIf(out *printer, confirmed bool, planned func() (*scenario.Scenario, error), dir string) error {
	if !confirmed {
		out.warn("Nothing was written to " + dir + ", since no fleet is confirmed.")
		return nil
	}
	s, err := planned()
	if err == nil {
		err = deploy.Write(dir, s)
	}
	if err == nil {
		out.log("", fmt.Sprintf("Wrote %s, %s and %s to %s.", deploy.ScenarioFile, deploy.ScriptFile, deploy.KubernetesFile, dir))
	}
	return err
}

// runCommand repeats the user's files and flags for loadline run. It leaves out
// what the plan supplies and the server's options. It gives up at a launch line, which may hold a key.
func runCommand(files []string, flags *scenarioFlags) string {
	words := append([]string{"loadline", "run"}, files...)
	for _, a := range flags.assignments {
		if slices.Contains([]string{"cluster.gpu", "cluster.replicas"}, a.path) || slices.Contains([]part{serverPart, servePart}, partOf(a.path)) {
			continue
		}
		for _, value := range a.values {
			if strings.HasSuffix(a.path, ".command") || strings.Contains(value, "command:") {
				return ""
			}
			words = append(words, schema.Arguments(a.option, a.path, value)...)
		}
	}
	return launchline.Join(words...)
}
