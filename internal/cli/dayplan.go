package cli

import (
	"cmp"
	"context"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/dayplan"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/scenario"
)

// planDay answers plan for a scenario with scaling, nodes or several models. deployDir may be empty.
func planDay(where *studyFlags, s *scenario.Scenario, options plan.Options, env study.Env, deployDir string) error {
	const reason = "a plan for scaling, nodes or several models does not take this; "
	for _, refused := range [][2]string{
		{"search", "it keeps the pools that the scenario has"}, {"prefill-gpu", "write the gpu of each pool"},
		{"vary", "compare its answer with others by 'loadline sweep'"}, {"api-price", "set its dollars for each model against the API's"},
		{"shard", "it runs in one process"}, {"on", "it runs in one process"},
	} {
		if where.out.cmd.Flags().Changed(refused[0]) {
			return badinput.At("--"+refused[0], 0, "", reason+"%s", refused[1])
		}
	}
	if options.Engines != "" {
		return badinput.At("--engine", 0, "", "a plan for scaling, nodes or several models keeps each pool's engine; name one")
	}
	if deployDir != "" {
		if err := deploy.Check(s); err != nil {
			return badinput.At("--deploy", 0, "", "%v", err)
		}
	}
	request := &keepingAnswer{Request: dayplan.Request{Scenario: s, Seeds: options.Seeds, MaxGPUs: options.MaxGPUs}}
	err := where.out.ask(request, env)
	answer, answered := request.answer.(*dayplan.Result)
	if !answered || deployDir == "" {
		return err
	}
	return cmp.Or(deployIf(where.out, answer.Met, answer.Planned, deployDir), err)
}

// keepingAnswer is a request that remembers its answer.
type keepingAnswer struct {
	study.Request
	answer study.Answer
}

func (k *keepingAnswer) Run(ctx context.Context, env study.Env) (_ study.Answer, err error) {
	k.answer, err = k.Request.Run(ctx, env)
	return k.answer, err
}
