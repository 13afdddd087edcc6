package ui

import (
	"context"

	"github.com/loadline/loadline/internal/study"
)

// environment runs a study on the simulator, and passes its progress on to the page.
func environment(send func(event)) study.Env {
	return study.Env{Target: study.Simulator, OnProgress: func(p study.Progress) {
		send(event{Progress: &progress{p.Done, p.Total, p.Text}})
	}}
}

// ask runs a study whose answer the page shows only as a static report.
func (s *Server) ask(ctx context.Context, request study.Request, send func(event)) error {
	answer, err := request.Run(ctx, environment(send))
	if answer != nil {
		send(s.answerEvent(answer))
	}
	return err
}
