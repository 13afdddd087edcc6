package engine

import (
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/kv"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/tiers"
)

// UseTiers gives a new engine the stores of KV below its GPUs, which all its ranks share. They may be nil.
func (e *Engine) UseTiers(stack *tiers.Stack) { e.tiers = stack }

// CachedWithTiers is how many leading tokens of a text the engine could have
// without computing them, given so many on the GPU and what its tiers held at
// asOf. The spans count tokens.
func (e *Engine) CachedWithTiers(text []kv.Span, onGPU int, asOf clock.Time) int {
	if e.tiers == nil {
		return onGPU
	}
	return e.tiers.Reach(text, onGPU, asOf)
}

// HasTiers reports whether the replica has tiers. Without them, PlanFetch and the Store methods do nothing.
func (k *Rank) HasTiers() bool { return k.engine.tiers != nil }

// tierText names the request's text for the tiers. Its first use needs the call.
func (r *Request) tierText() []kv.Span {
	l := r.ensureLoad()
	if !l.named && r.Call() != nil {
		l.text = kv.AppendTextSpans(l.text[:0], r.call.Adapter, r.call.Prompt, r.Reply())
		l.named = true
	}
	if !l.named {
		return nil
	}
	return l.text
}

// PlanFetch looks in the tiers for what follows the tokens that a waiting request has on the GPU. It returns how
// many leading tokens would have KV after Fetch, or 0 if there is nothing to load. The last token is never loaded.
// maxChunk is the most prompt tokens of one request in a step, by which loading is weighed against computing.
func (r *Request) PlanFetch(onGPU, maxChunk int) int {
	e := r.engine
	if e.tiers == nil {
		return 0
	}
	text, total := r.tierText(), r.Input+r.Output
	fetch := &r.load.fetch
	e.tiers.Plan(fetch, text, onGPU, total-1)
	if fetch.End() > 0 && e.tiers.Settings.Load == "if-faster" {
		fetch.KeepFastest(func(position int) clock.Time { return e.prefillTime(position, total, maxChunk) })
	}
	return fetch.End()
}

// prefillTime is how long an idle GPU would take to compute a stretch of a prompt.
func (e *Engine) prefillTime(from, to, maxChunk int) clock.Time {
	var total clock.Time
	for ; from < to; from += maxChunk {
		e.scratch = latency.Batch{}
		e.scratch.AddPrefill(from, min(maxChunk, to-from), e.limits.Window)
		total = min(total+e.model.Cost(&e.scratch), clock.Never)
	}
	return e.slowed(total)
}

// FetchUnderWay reports whether another request of the rank is already loading most of what PlanFetch found.
func (r *Request) FetchUnderWay(onGPU int) bool {
	k := r.rank
	halfway := (k.FullBlocks(onGPU) + k.FullBlocks(r.load.fetch.End())) / 2
	for other := k.loading.Front(); other != nil; other = other.place.Next() {
		if other.fetching && k.FullBlocks(min(other.fetch.End(), kv.Common(r.load.text, other.text))) > halfway {
			return true
		}
	}
	return false
}

// CanFetch reports whether the rank is below its limit of requests that are loading from tiers, or have loaded and wait to run.
func (k *Rank) CanFetch() bool { return k.fetching < k.engine.tiers.Settings.MaxPending }

// Fetch starts the load that PlanFetch has just found. The scheduler has taken
// the request out of its queue and given it the blocks, and is told Loaded.
func (r *Request) Fetch() {
	r.beginLoad()
	r.load.fetching = true
	r.rank.fetching++
	r.load.fetch.Start(r.load.text)
}

func (r *Request) endFetch() {
	if r.load != nil && r.load.fetching {
		r.load.fetching = false
		r.rank.fetching--
	}
}

// countTierHits follows a call's first admission.
func (r *Request) countTierHits() {
	if stack := r.engine.tiers; stack != nil {
		stack.CountPrompt(r.Input)
		r.ensureLoad().fetch.Count()
	}
}

// StorePrompt writes a prompt that has just been computed to the tiers, unless a prefill replica computed it.
func (r *Request) StorePrompt() {
	if stack := r.engine.tiers; stack != nil {
		if text := r.tierText(); r.load.link == nil {
			stack.Store(text, 0, r.Input)
		}
	}
}

// StoreReply writes a finished request's reply to the tiers, if they take replies. Its last token has no KV.
func (r *Request) StoreReply() {
	if stack := r.engine.tiers; stack != nil && stack.Settings.Replies && r.Output > 1 {
		stack.Store(r.tierText(), r.Input, r.Input+r.Output-1)
	}
}
