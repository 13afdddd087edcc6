package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/loadline/loadline/internal/core/bug"
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
)

// A Backend is a target and the wall loop that it runs on.
type Backend struct {
	Loop   *clock.Loop
	Target call.Target
	// Gauges is called on the loop for each scrape of /metrics, with the label of each model.
	Gauges func(model string) Gauges
}

// A liveBackend is a Backend in use. Once running has ended, nothing that is posted to its loop runs.
type liveBackend struct {
	Backend
	running context.Context //nolint:containedctx // every open request watches it
	stop    context.CancelFunc
}

func (s *Server) setBackend(b Backend) {
	live := &liveBackend{Backend: b}
	live.running, live.stop = context.WithCancel(context.Background())
	s.backend.Store(live)
}

// simulate runs the backend until ctx ends. A panic leaves the target in an unknown state,
// so the requests that it held fail, and a new backend takes its place.
func (s *Server) simulate(ctx context.Context) error {
	for {
		b := s.backend.Load()
		err := s.runLoop(ctx, b.Loop)
		if !bug.Is(err) {
			b.stop()
			return errors.New("the simulation has stopped")
		}
		s.warn(fmt.Sprintf("The simulated cluster was restarted empty, and its open requests failed: %v.", err))
		fresh, err := s.config.Restart()
		if err == nil {
			s.setBackend(fresh)
		}
		b.stop()
		if err != nil {
			return err
		}
	}
}

func (s *Server) runLoop(ctx context.Context, loop *clock.Loop) (err error) {
	defer bug.Catch(&err, s.config.Scenario)
	return loop.Run(ctx)
}
