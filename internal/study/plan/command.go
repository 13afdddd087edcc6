package plan

import (
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/latency/model"
	"github.com/loadline/loadline/internal/schema"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/vllmline"
	"github.com/loadline/loadline/scenario"
)

// runLine is the user's command, followed by all in which s differs from their scenario.
func (p *Plan) runLine(s *scenario.Scenario) string {
	words, base, before := []string{p.Command}, p.base, map[string]string{}
	if p.Command == "" {
		words, base = []string{"loadline run"}, scenario.New()
	}
	for _, setting := range base.Settings() {
		before[setting.Path] = setting.Value
	}
	for _, name := range poolNames(base) {
		if s.Cluster.Pools[name] == nil {
			words = append(words, "--set", vllmline.Quote("cluster.pools."+name+"=null"))
		}
	}
	for _, setting := range s.Settings() {
		generic := genericPath(setting.Path)
		was, known := before[setting.Path]
		always := generic == "cluster.pools.NAME.gpu" || generic == "cluster.pools.NAME.replicas"
		if strings.HasPrefix(generic, "serve") { // and server, which may hold a secret
			continue
		}
		if always || known && was != setting.Value || !known && setting.Origin != "default" {
			words = append(words, flagFor(s, generic, setting)...)
		}
	}
	return strings.Join(words, " ")
}

func genericPath(path string) string {
	keys := strings.Split(path, ".")
	if len(keys) > 3 && keys[1] == "pools" {
		keys[2] = "NAME"
	}
	return strings.Join(keys, ".")
}

func flagFor(s *scenario.Scenario, generic string, setting scenario.Setting) []string {
	options := schema.Options(s)
	i := slices.IndexFunc(options, func(o schema.Option) bool {
		return o.Path == generic && o.Flag != "" && o.Type != "bool" && !o.Repeated
	})
	if i >= 0 && (study.OnlyPool(s) != nil || generic == setting.Path) {
		return []string{"--" + options[i].Flag, vllmline.Quote(setting.Value)}
	}
	return []string{"--set", vllmline.Quote(setting.Path + "=" + setting.Value)}
}

func serveLines(s *scenario.Scenario) map[string]string {
	if s.Model == "" {
		return nil
	}
	name, lines := s.Model, map[string]string{}
	if known, ok := model.Find(name); ok {
		name = known.Name
	}
	for pool, config := range s.Cluster.Pools {
		lines[pool] = config.ServeCommand(name)
	}
	return lines
}
