package engine

import "github.com/loadline/loadline/result"

// An event is what the owner or the watcher of a request has to be told of a step. It is held
// back until the step has wholly ended, because those who are told may call the engine.
type event struct {
	request      *Request
	first, token bool
}

// Emit gives a request the tokens that the step has just produced, up to its Limit, and returns how many
// it took. It is for Update. The call is handed back after its last token, whenever the scheduler drops it.
func (r *Request) Emit(tokens int) int {
	e, before := r.engine, r.Output
	if before >= r.Limit {
		return 0
	}
	r.Output = min(before+tokens, r.Limit)
	e.counters.OutputTokens += int64(r.Output - before)
	if r.call != nil {
		r.stream(before == 0)
	}
	return r.Output - before
}

// stream sends the request's new tokens to its client, if a chunk is due. The first and last are sent at once.
func (r *Request) stream(isFirstChunk bool) {
	e, c := r.engine, r.call
	now := e.stepEnd
	c.Record.Output = r.Output
	if r.Output > c.Reasoning && c.Record.Answer == result.Unknown {
		c.Record.Answer = now
	}
	r.unsent++
	if !isFirstChunk && int(r.unsent) < e.streamInterval && !r.Finished() {
		return
	}
	if !isFirstChunk && c.Gaps != nil {
		c.Gaps.Gap(now-r.lastChunk, 1)
	}
	r.lastChunk, r.unsent = now, 0

	first := c.Record.First == result.Unknown
	if first {
		c.Record.First = now
		c.WaitAtFirst = c.Record.Wait
	}
	if r.Finished() {
		r.closeRecord(now)
	}
	if tellFirst := first && c.WantFirst; tellFirst || c.WantToken || r.Finished() {
		e.events = append(e.events, event{r, tellFirst, c.WantToken})
	}
}

// deliverEvents tells watchers and the owner of the step. Any of them can abort a call, which silences the rest for it.
func (e *Engine) deliverEvents() {
	for _, event := range e.events {
		r := event.request
		if event.first && r.call != nil {
			r.call.Watcher.First(r.call)
		}
		if event.token && r.call != nil {
			r.call.Watcher.Token(r.call)
		}
		switch c := r.call; {
		case c == nil:
		case r.phase == pinned:
			if !event.first && !event.token {
				e.owner.Prefilled(c)
			}
		case r.Finished():
			r.call = nil
			e.owner.Done(c)
			if !r.held {
				e.spare.Put(r)
			}
		}
	}
	e.events = e.events[:0]
}
