package ui

import (
	"context"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/study/explain"
)

// An explanation is the answer of explain, with titles for people.
type explanation struct {
	Metric   string         `json:"metric"`
	ValueMs  float64        `json:"value_ms"`
	Findings []string       `json:"findings"`
	Parts    []explain.Part `json:"parts"`
	Remedies []remedy       `json:"remedies"`
}

type remedy struct {
	explain.Remedy
	Settings []Setting `json:"settings"`
}

func (s *Server) explain(ctx context.Context, u Setup, send func(event)) error {
	loaded, notices, err := s.load(u)
	if err != nil {
		return err
	}
	send(event{Command: u.command("explain")})
	env := environment(send)
	env.Notices = notices
	answer, err := explain.Request{Scenario: loaded}.Run(ctx, env)
	found, ok := answer.(*explain.Result)
	if !ok {
		return withLayoutFix(loaded, err)
	}
	e := s.answerEvent(found)
	e.Explanation = &explanation{Metric: found.Metric, ValueMs: found.ValueMs, Findings: found.Findings, Parts: []explain.Part{}, Remedies: []remedy{}}
	for _, part := range found.Tail.Parts {
		part.Name = report.PartTitle(part.Name)
		e.Explanation.Parts = append(e.Explanation.Parts, part)
	}
	for _, r := range found.Remedies {
		e.Explanation.Remedies = append(e.Explanation.Remedies, remedy{r, settingsOf(r.Set)})
	}
	send(e)
	return err
}
