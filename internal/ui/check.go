package ui

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// checkScenario refuses a scenario that names a file which the page may not read.
func (f *readableFiles) checkScenario(s *scenario.Scenario) error {
	for _, named := range schema.Paths(s) {
		switch {
		case f.allows(named.Value):
		case named.Path != "model" && !strings.HasSuffix(named.Path, ".model"):
			return badinput.At("", 0, named.Path, notReadable, named.Value)
		case strings.HasPrefix(named.Path, "clients.") || strings.HasPrefix(named.Path, "adapters."): // These only name what a pool serves.
		case !f.isKnownModel(named.Value):
			return badinput.At("", 0, named.Path, "%q is neither in the catalogue nor a config.json that the page was given; %s",
				named.Value, badinput.Suggest(named.Value, model.Names()))
		}
	}
	return nil
}

func (f *readableFiles) isKnownModel(name string) bool {
	_, listed := model.Find(name)
	// A folder of the same name would be read in place of the catalogue's entry.
	_, err := os.Stat(name)
	return slices.Contains(f.startModels, name) || listed && err != nil
}

// checkPatch refuses the two keys that make a patch read a file as it is applied: an include that
// is not a preset, and a launch line, which can name an engine's own configuration file.
func checkPatch(patch *schema.Node) error {
	if cluster := patch.Child("cluster"); cluster != nil {
		pools := []*schema.Node{cluster}
		if named := cluster.Child("pools"); named != nil {
			pools = append(pools, named.Children...)
		}
		for _, pool := range pools {
			if command := pool.Child("command"); command != nil {
				return command.Errorf("command", "the page takes no launch line; give it with --server-command when you start loadline ui")
			}
		}
	}
	return checkIncludes(patch)
}

func checkIncludes(patch *schema.Node) error {
	include := patch.Child("include")
	if include == nil {
		return nil
	}
	var only scenario.Scenario
	if err := schema.Apply(&only, schema.Origins{}, &schema.Node{Kind: schema.Mapping, Children: []*schema.Node{include}}, ""); err != nil {
		return err
	}
	for _, name := range only.Include {
		if !slices.ContainsFunc(scenario.Presets(), func(p scenario.Preset) bool { return strings.EqualFold(p.Name, name) }) {
			return include.Errorf("include", "the page includes only presets, and %q is not one; name the file when you start loadline ui", name)
		}
	}
	return nil
}

// The page's own limits keep one request from taking the memory of the machine. The command line has none this low.
const (
	maxSettings      = 500
	maxReplicas      = 4096
	maxPooledPrompts = 100_000
)

// load returns the valid scenario of a set-up, if the page may run it.
func (s *Server) load(u Setup) (*scenario.Scenario, notice.List, error) {
	if err := s.checkSetup(u); err != nil {
		return nil, nil, err
	}
	loaded, notices, err := s.config.Load(u.args())
	if err != nil {
		return nil, nil, err
	}
	if err := s.files.checkScenario(loaded); err != nil {
		return nil, nil, err
	}
	if _, err := loaded.Validate(); err != nil {
		return nil, nil, err
	}
	return loaded, notices, loaded.Locate(checkSize(loaded))
}

func (s *Server) checkSetup(u Setup) error {
	if len(u.Settings) > maxSettings || len(u.Files) > len(s.config.Start.Files) {
		return badinput.Errorf("the page takes %d settings, and only the scenario files that it was started with", maxSettings)
	}
	for _, file := range u.Files {
		if !slices.Contains(s.config.Start.Files, file) {
			return badinput.Errorf(notReadable, file)
		}
	}
	return u.checkSettings()
}

func (u Setup) checkSettings() error {
	for _, setting := range u.Settings {
		// The command line cuts --set at its first equals sign, so that is where the path really ends.
		path, value, _ := strings.Cut(setting.Path+"="+setting.Value, "=")
		patch, err := schema.Assignment("--set "+path, path, value)
		if err != nil {
			return err
		}
		if err := checkPatch(patch); err != nil {
			return err
		}
	}
	return nil
}

func checkSize(s *scenario.Scenario) error {
	if limit := scenario.Default[scenario.Limits]().MaxInFlight; s.MaxInFlight > limit {
		return badinput.Field(&s.MaxInFlight, "the page simulates up to %d requests in flight; run the command for more", limit)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		if trace := s.Clients[name].Trace; trace != nil && trace.Pool > maxPooledPrompts {
			return badinput.Field(&trace.Pool, "the page draws up to %d prompts from a trace; run the command for more", maxPooledPrompts)
		}
	}
	replicas := 0
	for _, name := range slices.Sorted(maps.Keys(s.Cluster.Pools)) {
		pool := s.Cluster.Pools[name]
		size := pool.Replicas
		if pool.Scaling != nil {
			size = max(size, pool.Scaling.Max)
		}
		replicas += size * pool.DP
		if replicas > maxReplicas {
			return badinput.Field(&pool.Replicas, "the page simulates up to %d replicas or data-parallel ranks; run the command for more", maxReplicas)
		}
	}
	return nil
}
