package study

import (
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

// WithoutWorkload returns a copy of s with no traffic, limits or objectives, for a study that brings its own.
func WithoutWorkload(s *scenario.Scenario) *scenario.Scenario {
	s = s.Clone()
	s.Clients = nil
	s.SLO = nil
	s.Limits = *scenario.Default[scenario.Limits]()
	return s
}

// OneReplica cuts the cluster of s down to a single replica with nothing around it, and returns that one's pool.
func OneReplica(s *scenario.Scenario) (*scenario.Pool, error) {
	if len(s.Cluster.Pools) != 1 {
		return nil, s.Locate(badinput.Field(&s.Cluster.Pools, "this is about one replica; give a cluster with a single pool"))
	}
	pools := s.Cluster.Pools
	s.Cluster = *scenario.Default[scenario.Cluster]()
	s.Cluster.Pools = pools
	var only *scenario.Pool
	for _, only = range pools {
		only.Replicas = 1
		only.Scaling = nil
		only.Role = poolrole.Both
	}
	return only, nil
}

// CheckOneModel refuses a scenario whose pools or clients name their own models, for a verb that is about one model.
func CheckOneModel(s *scenario.Scenario, verb string) error {
	for _, name := range slices.Sorted(maps.Keys(s.Cluster.Pools)) {
		if pool := s.Cluster.Pools[name]; pool.Model != "" || pool.ServedName != "" {
			return s.Locate(badinput.Field(pool, "%s is about one model, and this pool names its own; give a scenario with one pool, and name the model with --model", verb))
		}
	}
	for _, c := range clientsOf(s) {
		if c.Model != "" {
			return s.Locate(badinput.Field(&c.Model, "%s is about one model; name it with --model, and not for each client", verb))
		}
	}
	return nil
}
