package scenario

import (
	"embed"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/manifest"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/files/textfile"
)

// An Error is input that the user can correct. It names the file and line, or the flag.
type Error = badinput.Error

//go:embed presets
var presets embed.FS

const (
	formatVersion   = 1
	maxIncludeDepth = 8
	maxIncludes     = 256
	presetExtension = ".yaml"
)

// New returns a scenario with every default, no clients, and one pool named "default".
func New() *Scenario {
	s := Default[Scenario]()
	s.Cluster.Pools = map[string]*Pool{"default": Default[Pool]()}
	return s
}

// Default returns a section, such as a Client or a Pool, with its defaults.
// Start from it, not from a zero value.
func Default[Section any]() *Section {
	section := new(Section)
	schema.SetDefaults(section)
	return section
}

// Parse reads a scenario from YAML or JSON. name appears in errors, and
// relative paths start at its folder.
func Parse(name string, text []byte) (*Scenario, error) {
	s := New()
	return s, s.Apply(name, text)
}

// Load reads scenario files, each on top of the one before.
func Load(paths ...string) (*Scenario, error) {
	s := New()
	for _, path := range paths {
		text, err := textfile.Read(path)
		if err == nil {
			err = s.Apply(path, text)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// A Preset is a built-in workload that include can name.
type Preset struct{ Name, About string }

// Presets lists them by name.
func Presets() []Preset {
	var list []Preset
	files, _ := presets.ReadDir("presets")
	for _, file := range files {
		text, _ := presets.ReadFile("presets/" + file.Name())
		comment, _, _ := strings.Cut(string(text), "\n")
		list = append(list, Preset{strings.TrimSuffix(file.Name(), presetExtension), strings.TrimPrefix(comment, "# ")})
	}
	return list
}

// Apply writes a YAML or JSON document on top of s: sections merge, while lists
// and single values replace. It also takes Kubernetes manifests, or the
// configuration of llm-d's router, as the description of the cluster.
func (s *Scenario) Apply(name string, text []byte) error {
	return (&loader{scenario: s}).applyText(name, text, 0)
}

// Set changes one option, as --set path=value does.
func (s *Scenario) Set(path, value string) error { return s.SetFrom("--set "+path, path, value) }

// SetFrom is Set for a value that errors should trace to origin. Several values make a list.
func (s *Scenario) SetFrom(origin, path string, values ...string) error {
	patch, err := schema.Assignment(origin, path, values...)
	if err != nil {
		return err
	}
	return (&loader{scenario: s}).apply(patch, "", 0)
}

// A loader applies one document and all that it includes.
type loader struct {
	scenario *Scenario
	included int
}

func (l *loader) applyText(name string, text []byte, depth int) error {
	text = textfile.Clean(name, text)
	if manifest.Recognizes(text) {
		return l.applyManifest(name, text, filepath.Dir(name))
	}
	patch, err := schema.ParseYAML(name, text)
	if err != nil {
		return err
	}
	if patch.Kind != schema.Mapping {
		return patch.Errorf("", "this is not a scenario, which has keys like `model: llama-3.1-8b`; to replay a trace, pass it with --trace")
	}
	return l.apply(patch, filepath.Dir(name), depth)
}

func (l *loader) apply(patch *schema.Node, dir string, depth int) error {
	if format := patch.Child("format"); format != nil {
		if version, _ := strconv.Atoi(format.Text); version > formatVersion {
			return format.Errorf("format", "version %d is newer than this loadline, which reads %d; upgrade it", version, formatVersion)
		}
	}
	if include := patch.Child("include"); include != nil {
		var only Scenario
		if err := schema.Apply(&only, schema.Origins{}, &schema.Node{Kind: schema.Mapping, Children: []*schema.Node{include}}, ""); err != nil {
			return err
		}
		for _, name := range only.Include {
			if err := l.include(include.Origin, name, dir, depth+1); err != nil {
				return err
			}
		}
		patch.Children = slices.DeleteFunc(patch.Children, func(n *schema.Node) bool { return n == include })
	}
	s := l.scenario
	if s.origins == nil {
		s.origins = schema.Origins{}
	}
	if err := s.expandCommands(patch, dir); err != nil {
		return err
	}
	return schema.Apply(s, s.origins, patch, dir)
}

func (l *loader) include(at schema.Origin, name, dir string, depth int) error {
	l.included++
	if depth > maxIncludeDepth || l.included > maxIncludes {
		return at.Errorf("include", "more than %d files, or more than %d deep; check for a file that includes itself", maxIncludes, maxIncludeDepth)
	}
	if text, err := presets.ReadFile("presets/" + strings.ToLower(name) + presetExtension); err == nil {
		return l.applyText("preset "+name, text, depth)
	}
	path := name
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, name)
	}
	if _, err := os.Stat(path); err != nil && filepath.Ext(name) == "" {
		var names []string
		for _, preset := range Presets() {
			names = append(names, preset.Name)
		}
		return at.Errorf("include", "%q is neither a preset nor a file; %s", name, badinput.Suggest(name, names))
	}
	text, err := textfile.Read(path)
	if err != nil {
		return at.Errorf("include", "%v", err)
	}
	return l.applyText(path, text, depth)
}

// Clone returns a copy that can be changed without changing s.
func (s *Scenario) Clone() *Scenario {
	clone := schema.Clone(s)
	clone.origins = maps.Clone(s.origins)
	return clone
}

// YAML writes s in full form, leaving out defaults and secrets.
func (s *Scenario) YAML() []byte { return schema.YAML(s, "format", "seed") }

// A Setting is one option's path, value and origin.
type Setting = schema.Value

// Settings lists each value with the file and line, or flag, that set it.
func (s *Scenario) Settings() []Setting { return schema.Values(s, s.origins) }
