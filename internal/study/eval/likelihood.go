package eval

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/eval/task"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

func likelihoodBody(prompt string) body {
	return body{
		"prompt": encode(prompt), "echo": encode(true), "logprobs": encode(1), "max_tokens": encode(1), "temperature": encode(0), "stream": encode(false),
		"max_completion_tokens": json.RawMessage("null"), "min_tokens": json.RawMessage("null"),
	}
}

// An echo has an entry for each token of a prompt, those that the server adds included.
type echo []echoedToken

type echoedToken struct {
	logprob       float64
	known, greedy bool
}

func cannotScore(t *task.Task, cause error) error {
	return badinput.Errorf("%s is scored by the log-likelihoods of prompts, and this server cannot give them: %v.\n"+
		"It takes /v1/completions with echo and logprobs, as vLLM and SGLang have. A task that generates its answer, such as gsm8k, works on any server.", t.Name, cause)
}

// readEcho accepts only log-probabilities that add up to the server's own count of tokens.
func readEcho(r *result.Record) (echo, error) {
	var logprobs struct {
		Tokens []*float64           `json:"token_logprobs"`
		Top    []map[string]float64 `json:"top_logprobs"`
	}
	if len(r.Observed.Logprobs) != 1 || json.Unmarshal(r.Observed.Logprobs[0], &logprobs) != nil || len(logprobs.Tokens) == 0 {
		return nil, errors.New("its reply has no token_logprobs")
	}
	prompt := len(logprobs.Tokens) - 1 // the last is the token that it wrote
	switch counted := r.Observed.CountedBy == result.ByUsage; {
	case prompt == 0:
		return nil, errors.New("its log-probabilities cover only what it wrote, so it ignores echo")
	case counted && (r.Output != 1 || prompt != r.Input):
		return nil, fmt.Errorf("it gave %d log-probabilities for %d tokens of prompt and %d of reply", prompt+1, r.Input, r.Output)
	case !counted && r.Observed.Finish != "length":
		return nil, errors.New("its reply does not say where the prompt's tokens end")
	}
	tokens := make(echo, prompt)
	for i, logprob := range logprobs.Tokens[:prompt] {
		if logprob != nil && i < len(logprobs.Top) && len(logprobs.Top[i]) > 0 {
			tokens[i] = echoedToken{*logprob, true, *logprob >= slices.Max(slices.Collect(maps.Values(logprobs.Top[i])))}
		}
	}
	return tokens, nil
}

// likelihoods sums each choice's tokens beyond those of its context. The server counted
// both, so no tokenizer is needed, and a BOS that it adds falls within the context.
func (p *questionState) likelihoods() (all []task.Likelihood, _ error) {
	choices := p.question().Choices
	for i, c := range choices {
		start := len(p.echoes[len(choices)+slices.Index(p.prompts[len(choices):], trimmed(c.Context))])
		if len(p.echoes[i]) <= start {
			return nil, cannotScore(p.task, fmt.Errorf("it finds no more tokens in question %d with the choice %.40q than without, so it cuts prompts short, or the choice needs a target_delimiter", p.index, c.Continuation))
		}
		sum := task.Likelihood{Greedy: true}
		for _, token := range p.echoes[i][start:] {
			if !token.known {
				return nil, cannotScore(p.task, errors.New("it leaves out the log-probabilities of some of a prompt's tokens"))
			}
			sum.Log, sum.Greedy = sum.Log+token.logprob, sum.Greedy && token.greedy
		}
		all = append(all, sum)
	}
	return all, nil
}

// CheckServer refuses a server that cannot score the source's multiple-choice tasks, by asking it a
// few tiny questions. Under load, its refusals could not be told from wrong answers.
func (e *Source) CheckServer(ctx context.Context, s *scenario.Scenario, target study.Target) error {
	if !s.Server.Generates() {
		return s.Locate(badinput.Field(&s.Server.Endpoint, "embeddings and rerank answer no questions; write chat, completions, responses or messages"))
	}
	i := slices.IndexFunc(e.tasks, func(t *task.Task) bool { return t.MultipleChoice })
	if i < 0 {
		return nil
	}
	const tries = 3
	question := task.Question{Choices: []task.Choice{{Context: "One, two,", Continuation: " three"}}}
	trial := &task.Task{Name: e.tasks[i].Name, MultipleChoice: true, Questions: slices.Repeat([]task.Question{question}, tries)}
	check := NewSource([]*task.Task{trial}, &s.Server, Limits{})

	s = study.WithoutWorkload(s)
	s.Server.StartAt = ""
	s.Server.Scrape = 0
	s.Server.MetricsURLs = nil
	s.Clients = map[string]*scenario.Client{Client: scenario.Default[scenario.Client]()}
	s.Clients[Client].Concurrency = 1
	code := 0
	options := runner.Options{OnRecord: func(r *result.Record) {
		if r.Observed != nil {
			code = max(code, r.Observed.Code)
		}
	}}
	summary, err := check.run(ctx, s, target, options)
	if err != nil {
		return err
	}
	if _, err := check.Grade(); err != nil || slices.ContainsFunc(check.questions, func(p questionState) bool { return p.status == result.OK }) {
		return err
	}
	if notItsAnswer := []int{0, 401, 403, 429, 502, 503, 504}; slices.Contains(notItsAnswer, code) && len(summary.Invalid) > 0 {
		return errors.New(summary.Invalid[0])
	}
	return cannotScore(trial, errors.New(check.questions[0].reason))
}
