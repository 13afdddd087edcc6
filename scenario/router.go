package scenario

import (
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/schema"
)

// Router says how replicas are chosen, and how well the router knows them.
type Router struct {
	Policy    string        `yaml:"policy" short:"true" flag:"router" enum:"round-robin,least-loaded,random,power-of-two,prefix,balanced,weighted,session,busiest,adapter" help:"How a replica is chosen. By default round-robin, or weighted if there is a score."`
	Score     Score         `yaml:"score" help:"Weights of the weighted policy: the highest sum wins. By default prefix 2, balance 4, kv 1."`
	Imbalance float64       `yaml:"imbalance" default:"1.5" min:"1" max:"1000" help:"The balanced policy follows the longest prefix, and the adapter policy the adapter, until a replica would have this many times the mean of requests in flight."`
	Ties      string        `yaml:"ties" default:"random" enum:"random,first" help:"Which of several equally good replicas is chosen."`
	Refresh   Duration      `yaml:"refresh" help:"How often replicas report their queue, batch and KV use to the router, gateway and autoscaler. By default these are always current."`
	Cache     CacheView     `yaml:"cache" help:"What the router knows of each replica's prefix cache."`
	Prefill   PrefillRouter `yaml:"prefill" help:"When a prompt goes to a prefill replica, and to which."`
}

// A Score weighs scorers, each of which rates a replica from 0 to 1.
type Score struct {
	Prefix       float64 `yaml:"prefix" min:"0" max:"1000000" help:"The share of the prompt that the replica has cached."`
	BestPrefix   float64 `yaml:"best_prefix" min:"0" max:"1000000" help:"Cached tokens, scaled from 0 for the replica with the fewest to 1 for the one with the most."`
	SentPrefix   float64 `yaml:"sent_prefix" min:"0" max:"1000000" help:"The share of the prompt that the router remembers sending there, whatever its view of the caches."`
	Balance      float64 `yaml:"balance" min:"0" max:"1000000" help:"(fewest in flight + 4) / (in flight + 4). It is always current, so it spreads requests that arrive together."`
	InFlight     float64 `yaml:"in_flight" min:"0" max:"1000000" help:"1 - in flight / most in flight."`
	Queue        float64 `yaml:"queue" min:"0" max:"1000000" help:"Waiting requests, scaled from 1 for the fewest to 0 for the most."`
	Running      float64 `yaml:"running" min:"0" max:"1000000" help:"Running requests, scaled from 1 for the fewest to 0 for the most."`
	VLLMDP       float64 `yaml:"vllm_dp" min:"0" max:"1000000" help:"4 x waiting + running, as vLLM's data-parallel balancer counts, scaled from 1 for the least to 0 for the most."`
	KV           float64 `yaml:"kv" min:"0" max:"1000000" help:"The share of the KV cache that no request holds."`
	Load         float64 `yaml:"load" min:"0" max:"1000000" help:"1 / (1 + waiting + running + in flight)."`
	QueueRoom    float64 `yaml:"queue_room" min:"0" max:"1000000" help:"0.5 for an empty queue, falling to 0 at 128 waiting."`
	ColdRotation float64 `yaml:"cold_rotation" min:"0" max:"1000000" help:"Spreads prompts that no replica has cached: 1 for the replica that has gone longest without such a prompt, down to 0 for the one that got the last."`
	Session      float64 `yaml:"session" min:"0" max:"1000000" help:"1 for the replica that the session hashes to, and 0 for the others."`
	Adapter      float64 `yaml:"adapter" min:"0" max:"1000000" help:"1 for the replicas that have the request's LoRA adapter in a GPU slot, and 0 for the others."`
}

// A CacheView is the router's picture of the replicas' prefix caches.
type CacheView struct {
	View      string   `yaml:"view" short:"true" default:"exact" enum:"exact,estimated" help:"exact follows the KV events in which replicas report the blocks that they store and evict. estimated assumes that a replica holds what the router sent it, and does not learn of evictions."`
	Delay     Duration `yaml:"delay" help:"For the exact view: how long a KV event takes to reach the router."`
	Period    Duration `yaml:"period" help:"For the exact view: replicas send their KV events in batches, this often. By default they send each at once."`
	Tiers     float64  `yaml:"tiers" min:"0" max:"1" help:"For the exact view: the weight of a token cached in one of a replica's tiers, where a token on its GPU has weight 1. By default tiers are ignored."`
	Remember  int      `yaml:"remember" min:"0" help:"Tokens that the estimate keeps for each replica, forgetting the least recently sent. By default what the replica's KV cache holds."`
	BlockSize int      `yaml:"block_size" min:"0" help:"The estimate matches whole blocks of this many tokens. By default the engine's block size."`
	MaxMatch  int      `yaml:"max_match" min:"0" help:"The estimate looks at only this many leading tokens of a prompt, and scores a match as a share of them. By default at all of them."`
}

// PrefillRouter chooses the prefill replica, after the router has chosen the one that decodes.
type PrefillRouter struct {
	Above  int    `yaml:"above" min:"0" help:"Use a prefill replica only if the decode replica lacks more than this many of the prompt's tokens; it computes other prompts itself. By default one is always used."`
	Policy string `yaml:"policy" short:"true" enum:"round-robin,least-loaded,random,power-of-two,prefix,balanced,weighted,session,busiest,adapter" help:"How the prefill replica is chosen. By default as the router chooses, or weighted if there is a score here."`
	Score  Score  `yaml:"score" help:"Weights for choosing the prefill replica. By default the router's."`
}

// Choice returns the router's policy and weights, with their defaults settled.
// The weights are zero unless the policy is weighted.
func (r *Router) Choice() (policy string, score Score) { return settleChoice(r.Policy, r.Score) }

// PrefillChoice is Choice for the prefill replicas.
func (r *Router) PrefillChoice() (policy string, score Score) {
	policy, score = r.Prefill.Policy, r.Prefill.Score
	if score == (Score{}) {
		score = r.Score
		if policy == "" {
			policy = r.Policy
		}
	}
	return settleChoice(policy, score)
}

func settleChoice(policy string, score Score) (string, Score) {
	scored := score != Score{}
	switch {
	case scored && (policy == "" || policy == "weighted"):
		return "weighted", score
	case policy == "weighted":
		return policy, Score{Prefix: 2, Balance: 4, KV: 1}
	case policy == "":
		return "round-robin", Score{}
	}
	return policy, Score{}
}

var (
	canTie    = []string{"least-loaded", "power-of-two", "prefix", "balanced", "weighted", "adapter"}
	boundLoad = []string{"balanced", "adapter"}
)

func (r *Router) check(ck *schema.Checker, c *Cluster) {
	policy, score := r.Choice()
	prefillPolicy, prefillScore := policy, score
	if c.firstOfRole(poolrole.Prefill) != nil {
		prefillPolicy, prefillScore = r.PrefillChoice()
		if prefillPolicy != "weighted" {
			ck.Unused(&r.Prefill.Score, "the policy is %s, not weighted", prefillPolicy)
		}
	}
	if score != r.Score && prefillScore != r.Score {
		ck.Unused(&r.Score, "the policy is %s, not weighted", policy)
	}
	if !slices.Contains(boundLoad, policy) && !slices.Contains(boundLoad, prefillPolicy) {
		ck.Unused(&r.Imbalance, "the policy is %s, not balanced", policy)
	}
	if !slices.Contains(canTie, policy) && !slices.Contains(canTie, prefillPolicy) {
		ck.Unused(&r.Ties, "the policy %s has none", policy)
	}
	r.Cache.check(ck, score.SentPrefix > 0 || prefillScore.SentPrefix > 0)
}

func (v *CacheView) check(ck *schema.Checker, scoresSent bool) {
	switch {
	case v.View == "estimated":
		ck.Unused(&v.Delay, "the estimated view gets no reports")
		ck.Unused(&v.Period, "the estimated view gets no reports")
		ck.Unused(&v.Tiers, "the estimated view gets no reports")
	case !scoresSent:
		for _, field := range []*int{&v.Remember, &v.BlockSize, &v.MaxMatch} {
			ck.Unused(field, "the view is exact, not estimated")
		}
	}
}
