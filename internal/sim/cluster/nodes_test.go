package cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
)

// eachSecond scales a pool to a replica for each request in flight. A replica takes two seconds to start.
const eachSecond = "scaling: {max: 4, target: 1, interval: 1s, startup: 2s, down_window: 0s}, "

func TestAReplicaWaitsForItsNodeWhichIsGivenBackWhenIdle(t *testing.T) {
	r := newRig(t, eachSecond+"nodes: {h100: {count: 1, max: 2, gpus_per_node: 1, provisioning: 5s, idle: 3s}}")
	r.send(times(2, req{out: 95})...).runUntil(20 * time.Second)
	r.wantEvents("6s 1 ordered, 8s 1 ready, 10s 1 draining, 10s 1 gone")
	c := r.report().Cluster
	wantNear(t, "the nodes' GPU-seconds", 3600*c.Nodes["h100"].GPUHours, 20+(13-1))
	wantNear(t, "the replicas' GPU-seconds", 3600*c.Cost.GPUHours, 20+(10-6))
	if short := c.Pools["default"].ShortOfGPUsS; short != 0 {
		t.Errorf("waiting for a node counted as %g s without room", short)
	}
}

func TestWhoGetsTheLastGPU(t *testing.T) {
	const displaced = "1s 1 displaced, 1s 1 draining, 4.5s 1 gone, 4.5s 2 ordered, 6.5s 2 ready"
	for name, test := range map[string]struct {
		busy, events string
		shortS       float64
	}{
		"a less urgent pool gives it up":                 {"priority: 1", displaced, 0},
		"an equal pool gives up its second replica":      {"priority: 0", displaced, 0},
		"a more urgent pool keeps it while it has a use": {"priority: -1", "5s 1 draining, 5s 1 gone, 5s 2 ordered, 7s 2 ready", 4},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, eachSecond+fmt.Sprintf("nodes: {h100: {count: 1, gpus_per_node: 2}}, pools: {"+
				"a: {served_model_name: a, replicas: 2, scaling: {%s}}, b: {served_model_name: b, replicas: 0, scaling: {min: 0}}}", test.busy))
			r.send(times(2, req{model: "a", out: 45})...).send(req{model: "b", at: 500 * ms}).run()
			r.wantEvents(test.events)
			wantNear(t, "b's time without room", r.report().Cluster.Pools["b"].ShortOfGPUsS, test.shortS)
		})
	}
}

func TestRequestsFailIfNoGPUWillEverBeFreeForTheirModel(t *testing.T) {
	r := newRig(t, eachSecond+"nodes: {h100: {count: 1, gpus_per_node: 2}}, pools: {"+
		"a: {served_model_name: a, scaling: {min: 2, priority: 9}}, b: {served_model_name: b, replicas: 0, scaling: {min: 0}}}")
	r.send(req{model: "b"}).run().want(reasonOf, "("+reasonNoGPUs+")").want(doneOf, "2s")
}

func TestAReplicaDoesNotSpanTheGapsOfTwoNodes(t *testing.T) {
	s := parse(t, "nodes: {h100: {count: 2, gpus_per_node: 6}}, tp: 4, replicas: 3")
	_, err := New(clock.NewVirtual(), s, rigReplicas(s), Options{})
	if err == nil || !strings.Contains(err.Error(), "room for only 2 of these 3 replicas") {
		t.Errorf("got %v", err)
	}
}

func TestAPoolWithNoRoomAtAllIsRefusedInPlainWords(t *testing.T) {
	s := parse(t, "nodes: {h100: {count: 1, gpus_per_node: 1}}, pools: {a: {served_model_name: a}, b: {served_model_name: b}}")
	_, err := New(clock.NewVirtual(), s, rigReplicas(s), Options{})
	if err == nil || !strings.Contains(err.Error(), "no room for a replica of this pool") {
		t.Errorf("got %v", err)
	}
}

func TestAWideReplicaDisplacesAllThatItsNodesHold(t *testing.T) {
	r := newRig(t, eachSecond+"nodes: {h100: {count: 2, gpus_per_node: 1}}, pools: {"+
		"a: {served_model_name: a, replicas: 2, scaling: {min: 0, priority: 1}}, b: {served_model_name: b, tp: 2, replicas: 0, scaling: {min: 0}}}")
	r.send(req{model: "a", out: 15}, req{model: "a", out: 25}, req{model: "b"}).run()
	r.wantEvents("1s 0 displaced, 1s 0 draining, 1s 1 displaced, 1s 1 draining, 1.5s 0 gone, 2.5s 1 gone, 2.5s 2 ordered, 4.5s 2 ready")
}

func TestASleepingReplicaWakesFastWithAnEmptyCache(t *testing.T) {
	r := newRig(t, "nodes: {h100: 1}, scaling: {min: 0, max: 1, target: 1, interval: 1s, startup: 1m, down_window: 0s, sleep: {wake: 300ms}}")
	r.send(req{prefix: "p", shared: 64}, req{at: 10500 * ms, prefix: "p", shared: 64}).run()
	r.want(firstOf, "100ms 11.4s").want(cachedOf, "0 0")
	r.wantEvents("1s 0 draining, 1s 0 asleep, 11s 1 waking, 11.3s 1 ready")
}

func TestASharedTierDoesNotMixModels(t *testing.T) {
	r := newRig(t, "tiers: {disk: {size: 1TB, bandwidth: 1TB/s, shared: true, chunk_tokens: 16}}, "+
		"pools: {a: {served_model_name: a, replicas: 2}, b: {served_model_name: b}}")
	same := func(at clock.Time, model string) req { return req{at: at, model: model, prefix: "p", shared: 64} }
	r.send(same(0, "a"), same(time.Second, "a"), same(2*time.Second, "b")).run()
	r.want(replicaOf, "0 1 2").want(cachedOf, "0 64 0")
}

func TestOneModelsBacklogDoesNotHoldAnotherAtTheGateway(t *testing.T) {
	r := newRig(t, "gateway: {queue: {in_flight: 1}}, pools: {a: {served_model_name: a}, b: {served_model_name: b}}")
	r.send(times(3, req{model: "a"})...).send(req{model: "b"}, req{model: "c"}).run()
	r.want(doneOf, "100ms 200ms 300ms 100ms 0s").want(reasonOf, "() () () () (no pool serves the model c)")
}
