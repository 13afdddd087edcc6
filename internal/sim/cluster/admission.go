package cluster

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/policy"
	"github.com/loadline/loadline/scenario"
)

// everyOther is the key that stands for the classes or tenants that have none of their own.
const everyOther = "*"

// maxIdleTenants bounds what is kept of tenants with nothing under way, since the clients of serve may name any number.
const maxIdleTenants = 10_000

// An admission decides which requests enter the cluster.
type admission struct {
	cfg     *scenario.Gateway
	custom  policy.Admitter
	bucket  *bucket
	budgets map[string]*budget // by tenant, made at its first request
	sweepAt int                // how many budgets there may be before the idle ones are forgotten
	shedFor map[string]bool    // the entries of cfg.Shed that a request has matched
}

// A budget is what one tenant has in the cluster, and what is left in its token bucket.
type budget struct {
	cfg      *scenario.Tenant
	bucket   *bucket
	inFlight int
}

// newAdmission returns nil if everything is let in.
func newAdmission(cfg *scenario.Gateway, custom policy.Admitter) *admission {
	if cfg.Bucket == nil && len(cfg.Shed) == 0 && len(cfg.Tenants) == 0 && custom == nil {
		return nil
	}
	return &admission{
		cfg: cfg, custom: custom, bucket: newBucket(cfg.Bucket),
		budgets: map[string]*budget{}, shedFor: map[string]bool{},
	}
}

// refuse returns why f is rejected, or else "" and charges for it. A rejected request pays nothing.
func (a *admission) refuse(f *routedRequest, now clock.Time) (reason string) {
	budget := a.budgetOf(f.call.Record.Tenant, now)
	limited := budget != nil && !isProtected(a.cfg, f.call.Priority)
	switch {
	case a.sheds(f.call.Record.Class, &f.service.serving):
		return Shed
	case limited && (budget.isSpent(f.cluster) || !budget.bucket.covers(f, now)):
		return OverTenantBudget
	case !a.bucket.covers(f, now):
		return BucketEmpty
	case a.custom != nil && !a.custom.Admit(f.forPolicy(), &f.service.serving):
		return RefusedByPolicy
	}
	a.bucket.charge(f)
	if limited {
		budget.bucket.charge(f)
	}
	if budget != nil {
		budget.inFlight++
		f.budget = budget
	}
	return ""
}

func isProtected(cfg *scenario.Gateway, priority int) bool {
	return cfg.Protect != nil && priority <= *cfg.Protect
}

func (a *admission) sheds(class string, serving *group) bool {
	if len(a.cfg.Shed) == 0 {
		return false
	}
	name, rule := entryFor(a.cfg.Shed, class)
	if rule == nil {
		return false
	}
	a.shedFor[name] = true
	return rule.Always || serving.saturation(&rule.Saturation) >= 1 ||
		rule.Busiest != nil && slices.ContainsFunc(serving.members, func(m *replica) bool { return m.load() > *rule.Busiest })
}

// entryFor returns the rule of that name, or else the rule for every other name, which may be nil.
func entryFor[T any](entries map[string]*T, name string) (string, *T) {
	if entry := entries[name]; entry != nil {
		return name, entry
	}
	return everyOther, entries[everyOther]
}

// budgetOf returns nil for a tenant with no budget.
func (a *admission) budgetOf(tenant string, now clock.Time) *budget {
	if b := a.budgets[tenant]; b != nil {
		return b
	}
	_, cfg := entryFor(a.cfg.Tenants, tenant)
	if cfg == nil {
		return nil
	}
	if len(a.budgets) >= a.sweepAt {
		a.forgetIdle(now)
	}
	b := &budget{cfg: cfg, bucket: newBucket(cfg.Bucket)}
	a.budgets[tenant] = b
	return b
}

// forgetIdle drops the budgets of unlisted tenants that have nothing in flight and a full bucket.
func (a *admission) forgetIdle(now clock.Time) {
	maps.DeleteFunc(a.budgets, func(tenant string, b *budget) bool {
		return a.cfg.Tenants[tenant] == nil && b.inFlight == 0 && (b.bucket == nil || b.bucket.levelAt(now) == b.cfg.Bucket.Size)
	})
	a.sweepAt = maxIdleTenants + 2*len(a.budgets)
}

func (b *budget) isSpent(c *Cluster) bool {
	if b.cfg.InFlight > 0 && b.inFlight >= b.cfg.InFlight {
		return true
	}
	// With no replica a tenant may still have one request waiting, or nothing would start one.
	return b.cfg.Share != nil && float64(b.inFlight) >= *b.cfg.Share*float64(max(c.slots(), 1))
}

// A bucket is a token bucket. A nil one covers everything.
type bucket struct {
	cfg      *scenario.Bucket
	level    float64
	refilled clock.Time
}

// bucketSlack forgives the rounding of refills, so that a request due exactly
// when its tokens are is let in.
const bucketSlack = 1e-6

func newBucket(cfg *scenario.Bucket) *bucket {
	if cfg == nil {
		return nil
	}
	return &bucket{cfg: cfg, level: cfg.Size}
}

func (b *bucket) levelAt(now clock.Time) float64 {
	return min(b.cfg.Size, b.level+float64(b.cfg.Rate)*(now-b.refilled).Seconds())
}

func (b *bucket) covers(f *routedRequest, now clock.Time) bool {
	if b == nil {
		return true
	}
	b.level = b.levelAt(now)
	b.refilled = now
	return b.cost(f) <= b.level+bucketSlack
}

func (b *bucket) charge(f *routedRequest) {
	if b != nil {
		b.level -= b.cost(f)
	}
}

func (b *bucket) cost(f *routedRequest) float64 {
	switch b.cfg.Cost {
	case "request":
		return 1
	case "total":
		return float64(f.call.Record.Input + f.call.MaxOutput)
	}
	return float64(f.call.Record.Input)
}
