package design

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// PoolNames lists a scenario's pools in order.
func PoolNames(s *scenario.Scenario) []string { return slices.Sorted(maps.Keys(s.Cluster.Pools)) }

// changes lists the settings in which s differs from base, but for the objectives. It always has each
// pool's GPU and replicas, since the user's own may be a list or may have been ignored.
func changes(base, s *scenario.Scenario) (changed []scenario.Setting) {
	const pools = "cluster.pools"
	before, newPools := map[string]string{}, !slices.Equal(PoolNames(s), PoolNames(base))
	for _, setting := range base.Settings() {
		before[setting.Path] = setting.Value
	}
	if newPools {
		changed = []scenario.Setting{{Path: pools, Value: "null"}, {Path: pools, Value: schema.Sections(&s.Cluster)["pools"]}}
	}
	for _, setting := range s.Settings() {
		was, known := before[setting.Path]
		ofPool := strings.HasPrefix(setting.Path, pools+".")
		chosen := ofPool && (strings.HasSuffix(setting.Path, ".gpu") || strings.HasSuffix(setting.Path, ".replicas"))
		// A simulation reads neither serve nor server, which may hold a secret.
		skipped := strings.HasPrefix(setting.Path, "serve") || strings.HasPrefix(setting.Path, "slo.") || ofPool && newPools
		if !skipped && (chosen || known && was != setting.Value || !known && setting.Origin != "default") {
			changed = append(changed, setting)
		}
	}
	return schema.WholeLists(s, changed)
}

// Settings turn base into s, but for the length of its run and its seed. Each is written as --set takes it.
func Settings(base, s *scenario.Scenario) (settings []string) {
	if !slices.Equal(s.SLO, base.SLO) {
		settings = append(settings, "slo="+cmp.Or(schema.Sections(s)["slo"], "null"))
	}
	for _, setting := range changes(base, s) {
		if !slices.Contains([]string{"seed", "duration", "warmup", "warmup_requests", "sessions", "finish"}, setting.Path) {
			settings = append(settings, setting.Path+"="+setting.Value)
		}
	}
	return settings
}

// RunLine is the user's command for base, followed by all in which s differs from it. No flag
// removes an objective, so a change to those, like an empty command, spells s out from nothing.
func RunLine(command string, base, s *scenario.Scenario) string {
	words := []string{command}
	if command == "" || !slices.Equal(s.SLO, base.SLO) {
		words, base = []string{"loadline run"}, scenario.New()
		for _, objective := range s.SLO {
			words = append(words, "--slo", launchline.Quote(objective.String()))
		}
	}
	options := schema.Options(s)
	for _, setting := range changes(base, s) {
		words = append(words, launchline.Join(flagFor(s, options, setting)...))
	}
	return strings.Join(words, " ")
}

// flagFor prefers an option's own flag, which can stand only for a lone pool or the unnamed client.
func flagFor(s *scenario.Scenario, options []schema.Option, setting scenario.Setting) []string {
	generic := setting.Path
	if study.OnlyPool(s) != nil {
		generic = strings.Replace(generic, "cluster.pools."+PoolNames(s)[0]+".", "cluster.pools.NAME.", 1)
	}
	if len(s.Clients) == 1 {
		generic = strings.Replace(generic, "clients.default.", "clients.NAME.", 1)
	}
	for _, o := range options {
		if o.Path == generic && o.Flag != "" && o.Type != "bool" {
			return schema.Arguments(&o, setting.Path, setting.Value)
		}
	}
	return schema.Arguments(nil, setting.Path, setting.Value)
}
