package scenario

import (
	"cmp"

	"github.com/loadline/loadline/internal/files/schema"
)

// Nodes is a group of identical machines. A cluster that has any is a budget: its replicas run only where a node has GPUs free.
type Nodes struct {
	GPU         string `yaml:"gpu" help:"Their GPU, as the pools name it. By default the entry's name."`
	GPUsPerNode int    `yaml:"gpus_per_node" default:"8" min:"1" max:"4096" help:"GPUs in each node. A replica lies within one node, or takes several whole ones."`
	Count       int    `yaml:"count" short:"true" min:"0" max:"10000" help:"How many nodes; with max, how many at the start."`
	Min         *int   `yaml:"min" min:"0" max:"10000" help:"Fewest nodes. By default the count."`
	Max         int    `yaml:"max" min:"0" max:"10000" help:"Most nodes. One is added when a replica has nowhere to run. By default the count."`

	Provisioning       Duration `yaml:"provisioning" default:"5m" help:"Time from asking for a node until a replica can begin to start on it."`
	ProvisioningStdDev Duration `yaml:"provisioning_stddev" help:"Standard deviation of that time, which is then normal and cut off at 0."`
	Idle               Duration `yaml:"idle" default:"10m" help:"A node above min is given back once it has been empty for this long."`
}

// Bounds returns the fewest and the most nodes.
func (n *Nodes) Bounds() (fewest, most int) {
	return *cmp.Or(n.Min, &n.Count), cmp.Or(n.Max, n.Count)
}

const maxNodeGroups = 100

func (c *Cluster) checkNodes(ck *schema.Checker) {
	if len(c.Nodes) > maxNodeGroups {
		ck.Errorf(&c.Nodes, "there are %d groups of nodes; the most is %d", len(c.Nodes), maxNodeGroups)
		return
	}
	for _, n := range c.Nodes {
		n.check(ck)
	}
	for _, p := range c.Pools {
		s := p.Scaling
		if s == nil || len(c.Nodes) > 0 {
			continue
		}
		ck.Unused(&s.Priority, "the cluster has no nodes, so no pool is ever short of GPUs")
		if s.Sleep != nil {
			ck.Errorf(&s.Sleep, "a sleeping replica lends its GPUs to other pools, so say which GPUs there are; add cluster.nodes, like {h100: 2}")
		}
	}
}

func (n *Nodes) check(ck *schema.Checker) {
	switch fewest, most := n.Bounds(); {
	case most == 0:
		ck.Errorf(&n.Count, "this group could never have a node; write a count, or a max")
	case n.Count > most:
		ck.Errorf(&n.Count, "%d is above max, which is %d", n.Count, most)
	case fewest > most:
		ck.Errorf(&n.Min, "%d is above the most nodes, which is %d; raise max", fewest, most)
	case fewest == most:
		for _, field := range []any{&n.Provisioning, &n.ProvisioningStdDev, &n.Idle} {
			ck.Unused(field, "the number of nodes is fixed; give them a higher max, or a lower min")
		}
	}
}
