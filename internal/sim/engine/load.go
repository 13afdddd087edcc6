package engine

import (
	"github.com/loadline/loadline/internal/core/list"
	"github.com/loadline/loadline/internal/sim/kv"
)

// A load is a request's state for KV that comes from elsewhere: from the tiers, or from
// a prefill replica. The batch runs on while the KV moves.
type load struct {
	request *Request
	place   list.Link[load] // among the rank's loads under way

	fetch    kv.Fetch
	text     []kv.Span // the prompt and the reply, as the tiers name them
	named    bool      // text has been filled in
	fetching bool      // it counts against the rank's limit of fetches

	transfer kv.Transfer
	peer     *Request // the other half of a hand-off, until the KV has moved
	link     *kv.Link // nil unless the request came from a prefill replica
	bytes    int64    // what the hand-off moves
	reserver Reserver // set from SubmitReserve until the prompt has been computed
}

func (r *Request) ensureLoad() *load {
	if r.load == nil {
		l := &load{request: r}
		l.place.Item = l
		l.transfer.Done = r.finishLoad
		l.fetch.Done = l.transfer.Done
		r.load = l
	}
	return r.load
}

func (l *load) reset() {
	l.named, l.link = false, nil
	l.reserver = nil
	l.fetch.Forget()
}

func (r *Request) beginLoad() {
	r.endWait()
	r.setPhase(loading)
	r.since = r.engine.loop.Now()
	r.rank.loading.PushBack(&r.load.place)
}

// finishLoad follows the arrival of a request's KV.
func (r *Request) finishLoad() {
	e := r.engine
	e.stopFastForward()
	r.releaseSource()
	r.endLoad()
	e.loaded = append(e.loaded, r)
	r.rank.scheduler.Loaded(r)
	e.wakeAt(e.loop.Now())
}

func (r *Request) endLoad() {
	now := r.engine.loop.Now()
	r.call.Record.Wait.Transfer += now - r.since
	r.since = now
	r.setPhase(loaded)
	r.rank.loading.Remove(&r.load.place)
}

// requeueLoaded has a request wait for admission again, once the step in which its KV arrived is over.
func (r *Request) requeueLoaded() {
	r.call.Record.Wait.Step += r.engine.loop.Now() - r.since
	r.setPhase(queued)
	r.beginWait()
}

// cancelLoad takes a request through what is left of its load at once, without the KV.
func (r *Request) cancelLoad() {
	if e := r.engine; r.phase == loaded {
		e.loaded = list.Without(e.loaded, r)
	} else {
		r.load.transfer.Cancel()
		r.load.fetch.Cancel()
		r.endLoad()
	}
	r.requeueLoaded()
}
