package scenario

import (
	"maps"
	"reflect"
	"slices"

	"github.com/loadline/loadline/internal/files/manifest"
	"github.com/loadline/loadline/internal/files/schema"
)

// applyManifest takes the pools, the router or both from Kubernetes manifests, in place of those that s has.
func (l *loader) applyManifest(name string, text []byte, dir string) error {
	read, err := manifest.Read(name, text)
	if err != nil {
		return err
	}
	s := l.scenario
	for _, warning := range read.Warnings {
		s.warnOfRead(warning.Origin, warning.Code, "%s", warning.Text)
	}
	for _, path := range slices.Sorted(maps.Keys(read.Assumed)) {
		patch, err := schema.Assignment(read.AssumedOrigin.String(), "cluster."+path, read.Assumed[path])
		if err == nil {
			err = l.apply(patch, dir, 0)
		}
		if err != nil {
			return err
		}
	}
	at := schema.Origin{Source: name}
	cluster := &schema.Node{Origin: at, Kind: schema.Mapping, Key: "cluster"}
	patch := &schema.Node{Origin: at, Kind: schema.Mapping, Children: []*schema.Node{cluster}}
	if read.Router != nil {
		if err := s.SetFrom(name, "cluster.router", "null"); err != nil {
			return err
		}
		router := &schema.Node{Origin: read.RouterOrigin, Kind: schema.Mapping, Key: "router"}
		addOptions(router, read.Router, read.RouterOrigin)
		cluster.Children = append(cluster.Children, router)
	}
	if len(read.Pools) > 0 {
		if err := s.replacePools(patch, read.Pools); err != nil {
			return err
		}
	}
	return l.apply(patch, dir, 0)
}

// replacePools removes the pools of s, and adds these to the patch.
func (s *Scenario) replacePools(patch *schema.Node, pools []manifest.Pool) error {
	at := patch.Origin
	for _, name := range s.Cluster.poolNames() {
		if !reflect.DeepEqual(s.Cluster.Pools[name], Default[Pool]()) {
			s.warnOfRead(at, "pool-replaced", "these manifests replace the pool %q; to change their pools, put the other file after them", name)
		}
	}
	if err := s.SetFrom(at.Source, "cluster.pools", "null"); err != nil {
		return err
	}
	named := &schema.Node{Origin: at, Kind: schema.Mapping, Key: "pools"}
	cluster := patch.Child("cluster")
	cluster.Children = append(cluster.Children, named)
	var lines []poolLine
	for _, pool := range pools {
		section := &schema.Node{Origin: pool.Origin, Kind: schema.Mapping, Key: pool.Name}
		named.Children = append(named.Children, section)
		lines = append(lines, poolLine{Line: pool.Line, at: pool.Origin, section: section, pool: pool.Name})
		if pool.Options["gpu"] == "" {
			s.warnOfRead(pool.Origin, "gpu-assumed", "no nodeSelector names the GPU of %s, so it is %s unless --gpu says otherwise", pool.Name, Default[Pool]().GPU)
		}
	}
	s.addLines(patch, lines)
	return nil
}
