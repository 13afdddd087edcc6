// Package eval measures the quality of a server's answers while it is under load.
// The tasks are one more client of a benchmark, whose replies are kept and marked.
package eval

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/study/eval/jinja"
	"github.com/loadline/loadline/internal/study/eval/task"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	defaultMaxTokens = 256 // the harness's
	maxStops         = 4   // OpenAI's; the rest are applied to the reply
)

// Limits says how much of the tasks to ask. The zero value asks all, as the harness would.
type Limits struct {
	Questions int // over all tasks
	MaxTokens int // in a reply, where the task states no cap
}

// A Source asks the questions of some tasks once. It is a workload.Source with a session for each
// question, the tasks taking turns, and the replies that have come.
type Source struct {
	tasks     []*task.Task
	server    *scenario.Server
	limits    Limits
	questions []questionState
	next      int
	ended     int
	refusal   error
}

// A questionState is one question, and what came of its requests.
type questionState struct {
	task   *task.Task
	index  int
	status result.Status // of the first request that did not succeed
	reason string
	open   int // requests that have not ended

	replies   []string
	truncated bool
	// The prompts are each choice after its context, and then the contexts alone.
	prompts []string
	echoes  []echo
}

func (p *questionState) question() *task.Question { return &p.task.Questions[p.index] }

// NewSource prepares to ask tasks of a server.
func NewSource(tasks []*task.Task, server *scenario.Server, limits Limits) *Source {
	e := &Source{tasks: tasks, server: server, limits: limits}
	for index, more := 0, true; more; index++ {
		more = false
		for _, t := range tasks {
			if index < len(t.Questions) && (limits.Questions == 0 || len(e.questions) < limits.Questions) {
				e.questions = append(e.questions, questionState{task: t, index: index, status: result.Unfinished})
				more = true
			}
		}
	}
	return e
}

// Len is the number of questions.
func (e *Source) Len() int { return len(e.questions) }

// Next implements workload.Source. A question's requests all start together.
func (e *Source) Next(s *workload.Session) error {
	if e.next == len(e.questions) || e.refusal != nil {
		return io.EOF
	}
	p := &e.questions[e.next]
	*s = workload.Session{Index: e.next}
	e.next++
	if p.task.MultipleChoice {
		p.prompts = likelihoodPrompts(p.question())
		p.echoes = make([]echo, len(p.prompts))
		for _, prompt := range p.prompts {
			s.Nodes = append(s.Nodes, node(prompt, 1, likelihoodBody(prompt)))
		}
	} else {
		prompt, length := p.question().Prompt, cmp.Or(p.task.MaxTokens, e.limits.MaxTokens, defaultMaxTokens)
		p.replies = make([]string, p.task.Repeats)
		for repeat := range p.task.Repeats {
			s.Nodes = append(s.Nodes, node(prompt, length, e.generationBody(p, repeat)))
		}
	}
	p.open = len(s.Nodes)
	p.status = result.OK
	return nil
}

// A body holds fields of a request.
type body map[string]json.RawMessage

func encode[T any](v T) json.RawMessage {
	encoded, _ := json.Marshal(v) // only texts and valid JSON are passed
	return encoded
}

func node(prompt string, length int, fields body) workload.Node {
	id := rng.Key(0).Name(prompt)
	return workload.Node{
		History: workload.NoHistory, KeepReply: true, Extra: encode(fields),
		New:   []call.Segment{{ID: uint64(id), Len: int32(max(1, text.Count(prompt))), Body: &call.Body{Text: prompt}}},
		Reply: call.Segment{ID: uint64(id.Name("reply")), Len: int32(length), Role: call.Assistant},
	}
}

// generationBody lets the task's fields beat the scenario's, and those beat the defaults.
func (e *Source) generationBody(p *questionState, repeat int) body {
	fields := body{"temperature": encode(0), "seed": json.RawMessage(strconv.Itoa(task.HarnessSeed + repeat))}
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return e.server.Extra[name] != "" })
	maps.Copy(fields, p.task.Sampling)
	fields["ignore_eos"] = encode(false)
	if stop := p.task.Stop; len(stop) > 0 {
		fields["stop"] = encode(stop[:min(len(stop), maxStops)])
	}
	for _, name := range []string{"max_tokens", "max_completion_tokens"} {
		if e.server.Extra[name] != "" && e.server.Extra[name] != "null" && p.task.MaxTokens > 0 {
			fields[name] = encode(p.task.MaxTokens)
		}
	}
	if e.server.Extra["min_tokens"] != "" { // it is meant for the load, and would hold off the end of an answer
		fields["min_tokens"] = json.RawMessage("null")
	}
	prompt := p.question().Prompt
	switch e.server.API() {
	case "completions":
		fields["prompt"] = encode(prompt)
	case "responses": // it has no stop strings, so the reply is only cut at them
		fields["input"] = encode(prompt)
		delete(fields, "stop")
		delete(fields, "seed")
	case "messages":
		if stop, ok := fields["stop"]; ok {
			fields["stop_sequences"] = stop
		}
		delete(fields, "stop")
		delete(fields, "seed")
		fallthrough
	default:
		fields["messages"] = encode([]map[string]string{{"role": "user", "content": prompt}})
	}
	return fields
}

// trimmed gives a context's last spaces to the continuation, whose first token holds them.
func trimmed(context string) string { return strings.TrimRightFunc(context, jinja.IsSpace) }

func likelihoodPrompts(q *task.Question) (prompts []string) {
	for _, c := range q.Choices {
		prompts = append(prompts, c.Context+c.Continuation)
	}
	for _, c := range q.Choices {
		if !slices.Contains(prompts[len(q.Choices):], trimmed(c.Context)) {
			prompts = append(prompts, trimmed(c.Context))
		}
	}
	return prompts
}

// OnDone returns the driver's hook of that name, for the client that sends this source's questions.
func (e *Source) OnDone(client string) func(*call.Call) {
	return func(c *call.Call) {
		if c.Record.Client != client {
			return
		}
		p := &e.questions[c.Record.Session]
		e.refusal = cmp.Or(e.refusal, p.take(&c.Record))
		p.open--
		if p.open == 0 {
			e.ended++
		}
	}
}

func (p *questionState) take(r *result.Record) (err error) {
	switch {
	case r.Status != result.OK:
		if p.status == result.OK {
			p.status, p.reason = r.Status, r.Reason
		}
	case p.task.MultipleChoice:
		p.echoes[r.Node], err = readEcho(r)
		if err != nil {
			return cannotScore(p.task, err)
		}
	default:
		p.replies[r.Node] = p.task.Cut(r.Observed.Text)
		p.truncated = p.truncated || r.Observed.Finish == "length" && p.replies[r.Node] == r.Observed.Text
	}
	return nil
}

// isOver is false for a question that the run ended without.
func (p *questionState) isOver() bool { return p.open == 0 && p.status != result.Unfinished }
