package blis

import (
	"maps"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/scenario"
)

// standardPriority is also that of a request with no class. In BLIS higher goes first, and below 0 may be shed.
const standardPriority = 3

func usualPriorities() map[string]int {
	return map[string]int{"critical": 4, "standard": standardPriority, "batch": -1, "sheddable": -2, "background": -3}
}

func (t *translation) priorities() map[string]int {
	priorities := usualPriorities()
	for class, priority := range t.policy.Key("admission").Key("slo_priorities").Entries {
		priorities[class] = compat.Within(priority, 0, -1000, 1000)
	}
	return priorities
}

func setPriorities(s *scenario.Scenario, priorities map[string]int, native func(int) int) {
	for class, priority := range priorities {
		classIn(s, class).Priority = new(native(priority))
	}
}

func classIn(s *scenario.Scenario, name string) *scenario.Class {
	if s.Classes == nil {
		s.Classes = map[string]*scenario.Class{}
	}
	if s.Classes[name] == nil {
		s.Classes[name] = &scenario.Class{}
	}
	return s.Classes[name]
}

// keepClasses drops the priorities and rules of classes that send nothing. They come
// from BLIS's table of all five, so a warning that they had no effect would puzzle.
func keepClasses(s *scenario.Scenario, sending map[string]bool) {
	maps.DeleteFunc(s.Classes, func(name string, _ *scenario.Class) bool { return !sending[name] })
	shed, others := s.Cluster.Gateway.Shed, false
	for name := range sending {
		others = others || shed[name] == nil
	}
	maps.DeleteFunc(shed, func(name string, _ *scenario.Shed) bool { return !sending[name] && (name != "*" || !others) })
}

func (w *spec) classes() map[string]bool {
	sending := map[string]bool{}
	for _, c := range w.all() {
		sending[c.Class] = true
	}
	return sending
}

// protect spares the classes that may not be shed.
func (t *translation) protect() {
	last := 0 // loadline's usual priorities are in the same order as BLIS's
	if t.policy.Key("admission").Key("slo_priorities").Given() {
		last = standardPriority
	}
	t.Scenario.Cluster.Gateway.Protect = &last
}

func (t *translation) setAdmission() {
	gateway := &t.Scenario.Cluster.Gateway
	key := func(name string) compat.Section { return t.option("", "admission", name) }
	if key("slo_priorities").Given() {
		setPriorities(t.Scenario, t.priorities(), func(priority int) int { return standardPriority - priority })
	}
	gateway.Latency = duration(micros(t.flag("--admission-latency"), 0) + micros(t.flag("--routing-latency"), 0))
	capacity := t.option("--token-bucket-capacity", "admission", "token_bucket_capacity")
	refill := t.option("--token-bucket-refill-rate", "admission", "token_bucket_refill_rate")
	busiest, minPriority, waiting, kv := key("tier_shed_threshold"), key("tier_shed_min_priority"), key("gaie_qd_threshold"), key("gaie_kv_threshold")
	switch t.option("--admission-policy", "admission", "policy").Choice("", "", "always-admit", "reject-all", "token-bucket", "tier-shed", "gaie-legacy") {
	case "reject-all":
		gateway.Shed = map[string]*scenario.Shed{"*": {Always: true}}
	case "token-bucket":
		gateway.Bucket = scenario.Default[scenario.Bucket]()
		gateway.Bucket.Size, gateway.Bucket.Rate = positive(capacity, 10_000), scenario.Rate(amount(refill, 1000))
	case "tier-shed":
		t.shedBelow(compat.Read(minPriority, standardPriority), scenario.Shed{Busiest: new(count(busiest, 0))})
	case "gaie-legacy":
		t.shedBelow(0, scenario.Shed{Saturation: scenario.Saturation{Waiting: positive(waiting, 5), KV: compat.Within(kv, 0.8, 0.001, 1)}})
	}
	for name, budget := range t.policy.Key("tenant_budgets").Entries {
		if gateway.Tenants == nil {
			gateway.Tenants = map[string]*scenario.Tenant{}
		}
		gateway.Tenants[name] = scenario.Default[scenario.Tenant]()
		gateway.Tenants[name].Share = new(compat.Within(budget, 1.0, 0, 1))
		t.protect()
	}
}

func (t *translation) shedBelow(minPriority int, when scenario.Shed) {
	rules, priorities := map[string]*scenario.Shed{}, t.priorities()
	priorities["*"] = standardPriority
	for class, priority := range priorities {
		if priority < minPriority {
			rules[class] = new(when)
		} else if standardPriority < minPriority {
			rules[class] = &scenario.Shed{} // or * would stand for it
		}
	}
	t.Scenario.Cluster.Gateway.Shed = rules
	t.shedsByLoad = len(rules) > 0
}

func (t *translation) setFlowControl() {
	deadlines := t.option("--slo-targets", "admission", "slo_targets")
	if !compat.Read(t.flag("--flow-control"), false) {
		return
	}
	queue := &t.Scenario.Cluster.Gateway.Queue
	switch t.flag("--saturation-detector").Choice("never", "never", "utilization", "concurrency") {
	case "utilization":
		queue.Waiting, queue.KV = positive(t.flag("--queue-depth-threshold"), 5), compat.Within(t.flag("--kv-cache-util-threshold"), 0.8, 0.001, 1)
		queue.Poll = duration(compat.Within[int64](t.flag("--dispatch-tick-interval"), 1000, 100, maxMicros))
	case "concurrency":
		queue.InFlight = positive(t.flag("--max-concurrency"), 100)
	default:
		t.flag("--flow-control").Ignore("with no --saturation-detector nothing is ever held back")
		return
	}
	queue.Order = t.flag("--dispatch-order").Choice("fifo", "fifo", "priority", "slo-deadline")
	if queue.Order == "slo-deadline" {
		queue.Order, queue.Deadlines = "deadline", t.readDeadlines(deadlines)
	}
	if t.flag("--fairness-policy").Choice("global-strict", "global-strict", "round-robin") == "round-robin" {
		queue.Fair = "requests"
	}
	queue.Limit, queue.BandLimit = count(t.flag("--max-gateway-queue-depth"), 0), count(t.flag("--per-band-capacity"), 0)
	queue.Timeout, queue.Ceiling = duration(micros(t.flag("--request-ttl"), 0)), compat.Within(t.flag("--usage-limit-threshold"), 1, 0.001, 1)
	queue.Displace, queue.Evict = compat.Read(t.flag("--queue-shedding"), false), compat.Read(t.flag("--in-flight-eviction"), false)
	if queue.Evict && queue.Order == "fifo" {
		t.flag("--in-flight-eviction").Failf("the room that an eviction makes would go to the oldest request, however urgent; add --dispatch-order priority")
	}
	if queue.Displace || queue.Evict {
		t.protect()
	}
}

func (t *translation) readDeadlines(s compat.Section) map[string]scenario.Duration {
	deadlines := map[string]scenario.Duration{}
	if s.Path() == "--slo-targets" {
		for class, us := range pairs(s, "=", "critical=100000,standard=500000") {
			deadlines[class] = duration(micros(part(t.Draft, s, us), 0))
		}
		return deadlines
	}
	for class, us := range s.Entries {
		deadlines[class] = duration(micros(us, 0))
	}
	return deadlines
}
