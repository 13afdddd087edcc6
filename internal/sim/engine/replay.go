package engine

// A Replay lets a test replay the recorded steps of a real scheduler, which are numbered and not timed. Under a replay, a
// turn that ends in Again is a step with an empty batch, and a request joins the next turn even under Overlap.
type Replay struct {
	// Accepted, if set, gives the accepted drafts in a request's n-th step with drafts,
	// counted from 0. The request is named by its record's Session.
	Accepted func(session, n int) int
}

// SetReplay applies to the engine and its siblings. Call it before the first request.
func (e *Engine) SetReplay(replay *Replay) {
	e.replay = replay
	if replay.Accepted != nil {
		e.drafter.script = func(draw uint64) uint8 {
			return uint8(min(replay.Accepted(int(draw>>32), int(uint32(draw))), e.limits.Drafts))
		}
	}
}
