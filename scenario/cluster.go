package scenario

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/files/schema"
)

// A Cluster is the simulated serving fleet.
type Cluster struct {
	Pools       map[string]*Pool  `yaml:"pools" each:"default" help:"Groups of identical replicas, by name. The keys of a pool may also stand directly under cluster, and then apply to every pool."`
	Nodes       map[string]*Nodes `yaml:"nodes" help:"The GPU budget that the pools share: groups of machines, by name. By default every replica finds GPUs."`
	Router      Router            `yaml:"router" help:"How a replica is chosen for each request."`
	RankRouting string            `yaml:"rank_routing" default:"engine" enum:"engine,prefix" help:"Who chooses a request's data-parallel rank: the engine, which does not look at caches, or a router that prefers the rank with the longest cached prefix."`
	Gateway     Gateway           `yaml:"gateway" help:"Admission control: which requests are accepted, and how they queue before the router."`
	Transfer    Transfer          `yaml:"transfer" help:"The links that carry KV from prefill replicas to decode replicas."`
	Tiers       map[string]*Tier  `yaml:"tiers" help:"KV offloading: places outside GPU memory that store KV, by name: CPU memory, local disks, a shared file system."`
	Offload     Offload           `yaml:"offload" help:"How engines use the tiers."`
	Failures    []Failure         `yaml:"failures" help:"Replicas that die or slow down at set times."`
	Retry       Retry             `yaml:"retry" help:"What the gateway does with the requests of a replica that dies."`
}

// A Pool is a group of identical replicas.
type Pool struct {
	Model      string `yaml:"model" path:"maybe" help:"The model that its replicas serve, written like the scenario's model, which is the default."`
	ServedName string `yaml:"served_model_name" help:"The name by which clients and the rows of a trace ask for this pool's model, such as that of a fine-tune. By default the model's own."`

	Command  string `yaml:"command" flag:"server-command" alias:"vllm-command" secret:"true" help:"The line that launches your vLLM, SGLang or TensorRT-LLM server. It stands for the model and for the keys that its flags match; keys written beside it win."`
	Hardware `yaml:",inline"`
	Replicas int      `yaml:"replicas" default:"1" min:"0" max:"100000" flag:"replicas" spread:"refuse" hint:"to autoscale, write scaling: {min: 4, max: 12, target: 64} beside it" help:"How many replicas; with scaling, how many at the start."`
	Role     string   `yaml:"role" default:"both" enum:"both,prefill,decode" help:"A prefill pool computes prompts and hands their KV to a decode pool. A pool of role both serves whole requests."`
	Scaling  *Scaling `yaml:"scaling" help:"Add and remove replicas as the load changes."`
	Engine   Engine   `yaml:"engine" help:"Settings of the engine on each replica."`
}

// poolNames lists the pools in the order in which their replicas are numbered.
func (c *Cluster) poolNames() []string { return slices.Sorted(maps.Keys(c.Pools)) }

func (c *Cluster) check(ck *schema.Checker) {
	for _, name := range c.poolNames() {
		pool := c.Pools[name]
		if pool.Command != "" {
			ck.Errorf(&pool.Command, "write the key `command` in lower case; from Go, use Set")
		}
		pool.checkHardware(ck)
		pool.checkEngineKind(ck)
		pool.Engine.check(ck)
		pool.checkScaling(ck)
	}
	c.checkSize(ck)
	c.checkNodes(ck)
	c.Router.check(ck, c)
	if !slices.ContainsFunc(c.poolNames(), func(name string) bool { return c.Pools[name] != nil && c.Pools[name].DP > 1 }) {
		ck.Unused(&c.RankRouting, "dp is 1")
	}
	c.Gateway.check(ck)
	c.checkTiers(ck)
	c.checkFailures(ck)
}

const maxReplicas = 100_000

func (c *Cluster) checkSize(ck *schema.Checker) {
	total := 0
	for _, pool := range c.Pools {
		total += pool.Replicas
		if pool.Scaling != nil {
			total += max(0, pool.Scaling.Max-pool.Replicas)
		}
	}
	switch {
	case len(c.Pools) == 0:
		ck.Errorf(&c.Pools, "a cluster needs a pool; write one like {main: {replicas: 2}}")
	case total > maxReplicas:
		ck.Errorf(&c.Pools, "these could have %d replicas in all; a cluster has at most %d", total, maxReplicas)
	}
}

// firstOfRole returns a pool of that role, or nil.
func (c *Cluster) firstOfRole(role string) *Pool {
	for _, name := range c.poolNames() {
		if c.Pools[name].Role == role {
			return c.Pools[name]
		}
	}
	return nil
}
