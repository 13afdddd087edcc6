package scenario

import "github.com/loadline/loadline/internal/schema"

// A Cluster is the simulated serving fleet.
type Cluster struct {
	Pools map[string]*Pool `yaml:"pools" each:"default" help:"Groups of identical replicas, by name. The keys of a pool may also stand directly under cluster, and then apply to every pool."`
}

// A Pool is a group of identical replicas.
type Pool struct {
	Hardware `yaml:",inline"`
	Replicas int    `yaml:"replicas" default:"1" min:"1" flag:"replicas" spread:"refuse" help:"How many replicas."`
	Engine   Engine `yaml:"engine" help:"Settings of the engine on each replica."`
}

func (c *Cluster) check(ck *schema.Checker) {
	for _, pool := range c.Pools {
		pool.checkHardware(ck)
		pool.Engine.check(ck)
	}
}
