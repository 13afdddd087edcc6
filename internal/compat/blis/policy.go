package blis

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

const defaultStalenessUs = 50_000

func isPolicy(file *schema.Node) bool {
	return hasAny(file, "admission", "routing", "scheduler", "preemption", "tenant_budgets", "autoscaler", "node_pools")
}

// option is a flag if it is given, and otherwise the same setting in the policy file.
func (t *translation) option(flag string, keys ...string) compat.Section {
	s := t.policy
	for _, key := range keys {
		s = s.Key(key)
	}
	if t.flag(flag).Given() {
		s.Accept()
		return t.flag(flag)
	}
	t.mayNotApply = append(t.mayNotApply, s)
	return s
}

// setPolicies reads the policy file and the flags that override it.
func (t *translation) setPolicies() {
	t.policy.Key("priority").Key("policy").Accept() // it does nothing in BLIS either
	t.setRouter()
	t.setAdmission()
	t.setFlowControl()
	t.setScheduler()
}

func (t *translation) setRouter() {
	router, scorers := &t.Scenario.Cluster.Router, t.option("--routing-scorers", "routing", "scorers")
	policy := t.option("--routing-policy", "routing", "policy").Choice("", "", "round-robin", "least-loaded", "weighted", "always-busiest")
	switch policy {
	case "least-loaded":
		router.Policy, router.Score = "weighted", scenario.Score{Load: 1}
	case "always-busiest":
		router.Policy, router.Ties = "busiest", "first"
	case "weighted":
		router.Policy, router.Score = "weighted", t.scoreOf(scorers)
	default:
		router.Policy = "round-robin"
	}
	t.addAdapterScorer(policy == "weighted")
}

func scorersIn(s *scenario.Score) map[string]*float64 {
	return map[string]*float64{
		"precise-prefix-cache": &s.BestPrefix, "prefix-affinity": &s.SentPrefix, "no-hit-lru": &s.ColdRotation,
		"queue-depth": &s.Queue, "running-requests": &s.Running, "vllm-dp": &s.VLLMDP, "kv-utilization": &s.KV,
		"load-balance": &s.Load, "load-aware": &s.QueueRoom, "active-requests": &s.InFlight, "lora-affinity": &s.Adapter,
	}
}

// scoreOf reads a flag's name:weight pairs, or a file's list.
func (t *translation) scoreOf(s compat.Section) (score scenario.Score) {
	scorers := scorersIn(&score)
	add := func(name, weight compat.Section) {
		field := scorers[required(name).Choice("queue-depth", slices.Sorted(maps.Keys(scorers))...)]
		if *field > 0 {
			name.Failf("this scorer is named twice")
		}
		*field = positive(required(weight), 1)
	}
	if strings.HasPrefix(s.Path(), "--") {
		for name, weight := range pairs(s, ":", "queue-depth:2,kv-utilization:1") {
			add(part(t.Draft, s, name), part(t.Draft, s, weight))
		}
	} else {
		for _, item := range s.Items() {
			add(item.Key("name"), item.Key("weight"))
		}
	}
	if score == (scenario.Score{}) {
		return scenario.Score{BestPrefix: 2, Queue: 1, KV: 1}
	}
	return score
}

// setSignals ages what the router and the gateway see, as far as they look at it.
func (t *translation) setSignals() {
	cluster := &t.Scenario.Cluster
	router, queue := &cluster.Router, &cluster.Gateway.Queue
	scores := func(weight func(*scenario.Score) float64) bool {
		return weight(&router.Score)+weight(&router.Prefill.Score) > 0
	}
	refresh, delay := t.flag("--snapshot-refresh-interval"), t.flag("--cache-signal-delay")
	if scores(func(s *scenario.Score) float64 { return s.Queue + s.Running + s.VLLMDP + s.KV + s.Load + s.QueueRoom }) ||
		router.Policy == "busiest" || queue.Waiting > 0 || t.shedsByLoad {
		router.Refresh = duration(micros(refresh, defaultStalenessUs))
	} else {
		refresh.Ignore("neither routing nor admission reads the instances' reports of load")
	}
	if scores(func(s *scenario.Score) float64 { return s.BestPrefix + s.ColdRotation }) || router.Prefill.Above > 0 {
		router.Cache.Delay = duration(micros(delay, defaultStalenessUs))
	} else {
		delay.Ignore("the router does not look at the instances' caches")
	}
	if scores(func(s *scenario.Score) float64 { return s.SentPrefix }) {
		const rememberedBlocks = 10_000
		router.Cache.Remember = rememberedBlocks * t.blockSize()
	}
}

func (t *translation) blockSize() int {
	return compat.Within(t.flag("--block-size-in-tokens"), defaultBlockSize, 1, 65536)
}

func (t *translation) setScheduler() {
	scheduler := t.option("--scheduler", "scheduler")
	order := scheduler.Choice("", "", "fcfs", "priority-fcfs", "sjf", "reverse-priority")
	native := map[string]string{"priority-fcfs": "priority", "reverse-priority": "priority", "sjf": "shortest-first"}[order]
	preemption := t.option("--preemption-policy", "preemption", "policy").Choice("", "", "fcfs", "priority")
	for _, pool := range t.Scenario.Cluster.Pools {
		pool.Engine.Policy = cmp.Or(native, pool.Engine.Policy)
		if (preemption == "priority") != (native == "priority") { // unlike vLLM, BLIS chooses the two apart
			pool.Engine.Preemption = map[bool]string{true: "priority", false: "newest"}[preemption == "priority"]
		}
	}
	if order == "reverse-priority" {
		if gateway := &t.Scenario.Cluster.Gateway; gateway.Protect != nil || gateway.Queue.Order != "fifo" {
			scheduler.Refuse("a request has one priority, so the engines cannot reverse the one that the gateway follows")
		}
		setPriorities(t.Scenario, t.priorities(), func(priority int) int { return priority - standardPriority })
	}
}
