package scenario

import (
	"cmp"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
)

// ServeCommand is the line that starts one replica of the pool on one node, with the pool's engine.
// It has the options that differ from their defaults and that the engine has a flag for.
func (p *Pool) ServeCommand(model string) string {
	return launchline.Format(model, launchline.OptionsOf(p, Default[Pool]()), launchline.Placement{}).String()
}

// A poolLine is a launch line, and the section of a patch that receives the keys that it stands for.
type poolLine struct {
	*launchline.Line
	at      schema.Origin
	section *schema.Node
	// pool is empty if the line is for every pool.
	pool string
}

// expandCommands replaces each command in a patch by the keys that it stands
// for. The line itself is not kept, since it may hold an API key.
func (s *Scenario) expandCommands(patch *schema.Node, dir string) error {
	cluster := patch.Child("cluster")
	if cluster == nil {
		return nil
	}
	sections := []*schema.Node{cluster}
	if named := cluster.Child("pools"); named != nil {
		sections = append(sections, named.Children...)
	}
	var lines []poolLine
	for _, section := range sections {
		command := section.Child("command")
		if command == nil {
			continue
		}
		section.Children = slices.DeleteFunc(section.Children, func(n *schema.Node) bool { return n == command })
		line, err := launchline.Parse(command.Text, launchline.Surroundings{Dir: cmp.Or(dir, ".")})
		if err != nil {
			return command.Errorf("command", "%v", err)
		}
		lines = append(lines, poolLine{Line: line, at: command.Origin, section: section})
		if section != cluster {
			lines[len(lines)-1].pool = section.Key
		}
	}
	s.addLines(patch, lines)
	return nil
}

// addLines writes what the lines say into the patch that holds their sections.
func (s *Scenario) addLines(patch *schema.Node, lines []poolLine) {
	s.addModel(patch, lines)
	for _, line := range lines {
		if size, offloads := line.Options[launchline.HostCache]; offloads {
			delete(line.Options, launchline.HostCache)
			s.addHostTier(patch, line, size)
		}
		s.addAdapters(patch, line, len(lines) == 1)
		addOptions(line.section, line.Options, line.at)
		for _, warning := range line.Warnings {
			s.warnOfRead(line.at, warning.Code, "%s", warning.Text)
		}
	}
}

// addModel gives the scenario the model that the lines name, unless it has one. Lines that name different models give them to their pools.
func (s *Scenario) addModel(patch *schema.Node, lines []poolLine) {
	same := func(a, b string) bool { return strings.EqualFold(path.Base(a), path.Base(b)) }
	lines = slices.DeleteFunc(slices.Clone(lines), func(line poolLine) bool { return line.Model == "" })
	if len(lines) == 0 {
		return
	}
	first := lines[0]
	if slices.ContainsFunc(lines, func(line poolLine) bool { return !same(line.Model, first.Model) || line.section.Child("model") != nil }) {
		for _, line := range lines {
			if written := line.section.Child("model"); written != nil && !same(written.Text, line.Model) {
				s.warnOfRead(line.at, "model-differs", "the model is %s, not the command's %s", written.Text, line.Model)
			}
			addUnlessSet(line.section, []string{"model"}, line.Model, line.at)
		}
		return
	}
	model := s.Model
	if written := patch.Child("model"); written != nil {
		model = written.Text
	}
	switch {
	case model == "":
		addUnlessSet(patch, []string{"model"}, first.Model, first.at)
	case !same(model, first.Model):
		s.warnOfRead(first.at, "model-differs", "the model is %s, not the command's %s", model, first.Model)
	}
}

// addHostTier describes the CPU memory to which a line offloads KV, unless the scenario has tiers of its own.
func (s *Scenario) addHostTier(patch *schema.Node, line poolLine, size string) {
	const name, usualBandwidth = "cpu", "50GB/s"
	cluster := patch.Child("cluster")
	written := cluster.Child("tiers")
	if names := s.Cluster.TierNames(); len(names) > 0 {
		const tolerance = 0.1 // An engine takes a size in whole gigabytes for each GPU.
		bytes, _ := strconv.ParseFloat(size, 64)
		if !slices.ContainsFunc(names, func(name string) bool { return math.Abs(bytes/float64(*s.Cluster.Tiers[name].Size)-1) < tolerance }) {
			s.warnOfRead(line.at, "tier-differs", "the command keeps %.4g GB of KV in CPU memory, but the cluster's tiers are what is simulated", bytes/1e9)
		}
		return
	}
	if written != nil && !slices.ContainsFunc(written.Children, func(tier *schema.Node) bool { return strings.HasPrefix(tier.Key, name+"-") }) {
		return
	}
	keys := []string{"tiers", name}
	if line.pool != "" {
		keys[1] = name + "-" + line.pool
		addUnlessSet(cluster, append(keys, "pools"), line.pool, line.at)
	}
	addUnlessSet(cluster, append(keys, "size"), size+"B", line.at)
	addUnlessSet(cluster, append(keys, "bandwidth"), usualBandwidth, line.at)
	s.warnOfRead(line.at, "bandwidth-assumed", "the command does not say how fast its CPU memory is, so the tier %s is taken to carry %s", keys[1], usualBandwidth)
}

func addOptions(section *schema.Node, options launchline.Options, at schema.Origin) {
	for _, path := range slices.Sorted(maps.Keys(options)) {
		addUnlessSet(section, schema.SplitPath(path), options[path], at)
	}
}

// shortKeys gives the key that a section stands for when it is written as one value, as in engine: sglang.
var shortKeys = map[string]string{"engine": "kind", "speculative": "tokens"}

// addUnlessSet lets a key written beside the command beat the command's own.
func addUnlessSet(section *schema.Node, keys []string, value string, at schema.Origin) {
	if key := shortKeys[section.Key]; key != "" && section.Kind == schema.Scalar {
		short := *section
		short.Key = key
		*section = schema.Node{Origin: section.Origin, Key: section.Key, Kind: schema.Mapping, Children: []*schema.Node{&short}}
	}
	if section.Kind != schema.Mapping {
		return
	}
	child := section.Child(keys[0])
	if child == nil {
		child = &schema.Node{Origin: at, Key: keys[0], Kind: schema.Scalar, Text: value}
		if len(keys) > 1 {
			child.Kind, child.Text = schema.Mapping, ""
		}
		section.Children = append(section.Children, child)
	}
	if len(keys) > 1 {
		addUnlessSet(child, keys[1:], value, at)
	}
}
