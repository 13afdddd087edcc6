package cluster

import (
	"fmt"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/scenario"
)

// A router chooses among the replicas of one group.
type router struct {
	group  *group
	view   *cacheView
	choose func(*router, *routedRequest) int // a position in the group
	random *rng.Stream

	firstTie  bool
	imbalance float64
	weights   []weight
	shortlist *shortlist // nil unless it is a weighted router of a large group
	custom    policy.Router

	readsCache, readsSent bool

	next           int       // round-robin's position
	coldPicks      uint64    // prompts routed that were cached nowhere
	cold           bool      // whether the prompt being scored is one
	scores, values []float64 // scratch, a value a replica
	order          []int
}

var policies = map[string]struct {
	choose     func(*router, *routedRequest) int
	readsCache bool
}{
	"round-robin":  {choose: (*router).roundRobin},
	"random":       {choose: (*router).anyReplica},
	"power-of-two": {choose: (*router).betterOfTwo},
	"least-loaded": {choose: (*router).leastLoaded},
	"busiest":      {choose: (*router).busiest},
	"session":      {choose: (*router).sessionHome},
	"prefix":       {choose: (*router).longestPrefix, readsCache: true},
	"balanced":     {choose: (*router).balanced, readsCache: true},
	"weighted":     {choose: (*router).weighted},
	"adapter":      {choose: (*router).adapterHome},
}

func newRouter(g *group, v *cacheView, cfg *scenario.Router, name string, score scenario.Score, key rng.Key) *router {
	r := &router{
		group: g, view: v, random: rng.New(key),
		choose: policies[name].choose, readsCache: policies[name].readsCache,
		firstTie: cfg.Ties == "first", imbalance: cfg.Imbalance,
	}
	r.setWeights(score)
	return r
}

func newCustomRouter(g *group, v *cacheView, custom policy.Router, key rng.Key) *router {
	return &router{group: g, view: v, random: rng.New(key), custom: custom, choose: (*router).askCustom, readsCache: true}
}

// pick chooses a replica from the group, which must not be empty.
func (r *router) pick(f *routedRequest) *replica {
	members := r.group.members
	if len(members) == 1 && r.custom == nil {
		return members[0]
	}
	i := r.choose(r, f)
	if members[i] == f.lostOn && members[i].state == dead && len(members) > 1 { // a retry tries elsewhere
		i = (i + 1 + r.random.IntN(len(members)-1)) % len(members)
	}
	return members[i]
}

func (r *router) roundRobin(*routedRequest) int {
	if r.next >= len(r.group.members) {
		r.next = 0
	}
	r.next++
	return r.next - 1
}

func (r *router) anyReplica(*routedRequest) int { return r.random.IntN(len(r.group.members)) }

func (r *router) betterOfTwo(*routedRequest) int {
	members := r.group.members
	a, b := r.random.IntN(len(members)), r.random.IntN(len(members)-1)
	if b >= a {
		b++
	}
	if r.firstTie && b < a {
		a, b = b, a
	}
	if members[b].inFlight < members[a].inFlight {
		return b
	}
	return a
}

func (r *router) leastLoaded(*routedRequest) int {
	scores := r.blankScores()
	for i, m := range r.group.members {
		scores[i] = -float64(m.inFlight)
	}
	return r.best(scores)
}

// busiest packs requests together, as the worst case to compare others with.
func (r *router) busiest(*routedRequest) int {
	busiest := 0
	for i, m := range r.group.members {
		if m.inFlight > r.group.members[busiest].inFlight {
			busiest = i
		}
	}
	return busiest
}

// sessionHome is rendezvous hashing: a replica that joins or leaves moves only its own sessions.
func (r *router) sessionHome(f *routedRequest) int {
	home, highest := 0, rng.Key(0)
	for i, m := range r.group.members {
		if draw := rng.Key(f.call.SessionKey).Index(uint64(m.serial)); draw > highest {
			home, highest = i, draw
		}
	}
	return home
}

func (r *router) longestPrefix(*routedRequest) int {
	scores := r.blankScores()
	for i, m := range r.group.members {
		scores[i] = float64(r.view.cached(m))
	}
	return r.best(scores)
}

// balanced takes the longest prefix among the replicas within the bound on
// load, and of those the least loaded. The least loaded of all is always within it.
func (r *router) balanced(*routedRequest) int {
	scores := r.blankScores()
	bound := math.Ceil(r.imbalance * float64(r.group.inFlight+1) / float64(len(scores)))
	for i, m := range r.group.members {
		scores[i] = -1
		if load := float64(m.inFlight); load < bound {
			scores[i] = float64(r.view.cached(m)) - load/bound
		}
	}
	return r.best(scores)
}

func (r *router) askCustom(f *routedRequest) int {
	n := len(r.group.members)
	i := r.custom.Pick(f.forPolicy(), routingFleet{r.group})
	if i < 0 || i >= n {
		f.cluster.abandon(fmt.Errorf("the router picked position %d in a fleet of %d replicas", i, n))
		return 0
	}
	return i
}

func (r *router) blankScores() []float64 {
	n := len(r.group.members)
	r.scores = slices.Grow(r.scores[:0], n)[:n]
	clear(r.scores)
	return r.scores
}

// best returns the position of the highest score.
func (r *router) best(scores []float64) int {
	first, ties := 0, 0
	for i, score := range scores {
		if score > scores[first] {
			first, ties = i, 1
		} else if score == scores[first] {
			ties++
		}
	}
	if ties == 1 || r.firstTie {
		return first
	}
	i := first
	for skip := r.random.IntN(ties); skip > 0; {
		i++
		if scores[i] == scores[first] {
			skip--
		}
	}
	return i
}
