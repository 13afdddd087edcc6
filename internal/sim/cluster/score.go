package cluster

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/scenario"
)

// A scorer sets a value from 0 to 1 for each replica of the router's group.
type scorer func(r *router, f *routedRequest, values []float64)

// A weight is one scorer and how much it counts in the weighted policy.
type weight struct {
	weight float64
	rate   scorer
}

const (
	// balanceDamping is added to the counts that the balance scorer compares, so
	// that one request in flight against none does not outweigh a cached prompt.
	balanceDamping = 4
	// fullQueue is the number of waiting requests at which the queue_room scorer reaches 0.
	fullQueue = 128
)

func (r *router) setWeights(s scenario.Score) {
	r.weights = slices.DeleteFunc([]weight{
		{s.Prefix, (*router).ratePrefix},
		{s.BestPrefix, (*router).rateBestPrefix},
		{s.SentPrefix, (*router).rateSentPrefix},
		{s.Balance, (*router).rateBalance},
		{s.InFlight, (*router).rateInFlight},
		{s.Queue, byFewest(1, 0)},
		{s.Running, byFewest(0, 1)},
		{s.VLLMDP, byFewest(4, 1)},
		{s.KV, (*router).rateKV},
		{s.Load, (*router).rateLoad},
		{s.QueueRoom, (*router).rateQueueRoom},
		{s.ColdRotation, (*router).rateColdRotation},
		{s.Session, (*router).rateSession},
		{s.Adapter, (*router).rateAdapter},
	}, func(w weight) bool { return w.weight == 0 })
	r.readsCache = r.readsCache || s.Prefix+s.BestPrefix+s.ColdRotation > 0
	r.readsSent = s.SentPrefix > 0
}

// weigh returns the score of each replica.
func (r *router) weigh(f *routedRequest) []float64 {
	scores := r.blankScores()
	r.values = slices.Grow(r.values[:0], len(scores))[:len(scores)]
	for _, w := range r.weights {
		w.rate(r, f, r.values)
		for i, value := range r.values {
			scores[i] += w.weight * value
		}
	}
	return scores
}

func (r *router) weighted(f *routedRequest) int {
	if r.shortlist != nil {
		return r.chooseShortlisted(f)
	}
	chosen := r.best(r.weigh(f))
	if r.cold {
		r.coldPicks++
		r.group.members[chosen].lastCold = r.coldPicks
	}
	return chosen
}

func (r *router) ratePrefix(_ *routedRequest, values []float64) {
	perToken := 1 / float64(max(r.view.visible(), 1))
	for i, m := range r.group.members {
		values[i] = float64(r.view.cached(m)) * perToken
	}
}

func (r *router) rateBestPrefix(_ *routedRequest, values []float64) {
	for i, m := range r.group.members {
		values[i] = float64(r.view.cached(m))
	}
	normalize(values)
}

func (r *router) rateSentPrefix(_ *routedRequest, values []float64) {
	perToken := 1 / float64(max(r.view.matchable(), 1))
	for i, m := range r.group.members {
		values[i] = float64(r.view.remembered(m)) * perToken
	}
}

func (r *router) rateBalance(_ *routedRequest, values []float64) {
	fewest := r.group.members[0].inFlight
	for _, m := range r.group.members {
		fewest = min(fewest, m.inFlight)
	}
	for i, m := range r.group.members {
		values[i] = float64(fewest+balanceDamping) / float64(m.inFlight+balanceDamping)
	}
}

func (r *router) rateInFlight(_ *routedRequest, values []float64) {
	highest := 1
	for _, m := range r.group.members {
		highest = max(highest, m.inFlight)
	}
	for i, m := range r.group.members {
		values[i] = 1 - float64(m.inFlight)/float64(highest)
	}
}

// byFewest prefers the replica with the lowest weighted count of waiting and running requests.
func byFewest(perWaiting, perRunning int) scorer {
	return func(r *router, _ *routedRequest, values []float64) {
		for i, m := range r.group.members {
			g := m.gauges()
			values[i] = -float64(perWaiting*g.waiting + perRunning*g.running)
		}
		normalize(values)
	}
}

func (r *router) rateKV(_ *routedRequest, values []float64) {
	for i, m := range r.group.members {
		values[i] = 1 - m.gauges().kvUse
	}
}

func (r *router) rateLoad(_ *routedRequest, values []float64) {
	for i, m := range r.group.members {
		values[i] = 1 / float64(1+m.load())
	}
}

func (r *router) rateQueueRoom(_ *routedRequest, values []float64) {
	for i, m := range r.group.members {
		values[i] = 0.5 * (1 - float64(min(m.gauges().waiting, fullQueue))/fullQueue)
	}
}

func (r *router) rateColdRotation(_ *routedRequest, values []float64) {
	members := r.group.members
	r.cold = !slices.ContainsFunc(members, func(m *replica) bool { return r.view.cached(m) > 0 })
	r.order = r.order[:0]
	for i := range members {
		values[i] = 0.5
		r.order = append(r.order, i)
	}
	if !r.cold {
		return
	}
	slices.SortStableFunc(r.order, func(a, b int) int { return cmp.Compare(members[a].lastCold, members[b].lastCold) })
	for rank, i := range r.order {
		values[i] = 1 - float64(rank)/float64(len(members)-1)
	}
}

func (r *router) rateSession(f *routedRequest, values []float64) {
	clear(values)
	values[r.sessionHome(f)] = 1
}

// normalize maps the lowest value to 0 and the highest to 1. Equal values all become 1.
func normalize(values []float64) {
	low, high := values[0], values[0]
	for _, v := range values {
		if v < low {
			low = v
		} else if v > high {
			high = v
		}
	}
	for i, v := range values {
		values[i] = 1
		if v < high {
			values[i] = (v - low) / (high - low)
		}
	}
}
