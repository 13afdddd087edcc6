package cluster

import (
	"strconv"
	"testing"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

func TestIdleTenantsAreForgottenButNotTheirDebts(t *testing.T) {
	r := newRig(t, `gateway: {queue: {in_flight: 1, fair: requests}, tenants: {"*": {bucket: {size: 100, rate: 1}}}}`)
	admission, queue := r.cluster.admission, &r.cluster.services[0].gateway.queue
	from := func(tenant string, input int) *routedRequest {
		f := &routedRequest{service: r.cluster.services[0], call: &call.Call{Record: result.Record{Labels: result.Labels{Tenant: tenant}, Input: input}}}
		f.link.Item, f.band = f, queue.bandOf(0)
		return f
	}
	const gap = ms
	admission.budgetOf("spender", 0).bucket.charge(from("spender", 100))
	var now clock.Time
	for i := range 5 * maxIdleTenants {
		now += gap
		f := from(strconv.Itoa(i), 1)
		admission.budgetOf(f.call.Record.Tenant, now)
		queue.push(f)
		queue.remove(f)
	}
	if budgets, flows := len(admission.budgets), len(queue.bandOf(0).flows); max(budgets, flows) > maxIdleTenants+2 {
		t.Errorf("%d budgets and %d flows are kept", budgets, flows)
	}
	if admission.refuse(from("spender", 60), now) == "" {
		t.Errorf("a tenant had 60 tokens again after %v", now)
	}
}
