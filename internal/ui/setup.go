package ui

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// A Setup is the state of the page's form, which is the arguments of a command.
type Setup struct {
	// Files are scenario files, from among those that were named at the start.
	Files    []string  `json:"files"`
	Settings []Setting `json:"settings"`
}

// A Setting is one option and its value, as --set takes them.
type Setting struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}

// simulationOptions lists the options that a simulation reads.
var simulationOptions = sync.OnceValue(func() []schema.Option {
	return slices.DeleteFunc(schema.Options(scenario.New()), func(o schema.Option) bool {
		top, _, _ := strings.Cut(o.Path, ".")
		return top == "server" || top == "serve" || top == "format"
	})
})

// flagged returns the option that has a flag and matches, or nil.
func flagged(matches func(*schema.Option) bool) *schema.Option {
	for i := range simulationOptions() {
		if o := &simulationOptions()[i]; o.HasFlag() && matches(o) {
			return o
		}
	}
	return nil
}

// pathOfSource returns the path of the option that a flag such as "--rate" or "--set a.b" sets, or "".
func pathOfSource(source string) string {
	if path, ok := strings.CutPrefix(source, "--set "); ok {
		return path
	}
	if o := flagged(func(o *schema.Option) bool { return "--"+o.Flag == source }); o != nil {
		return o.ShortPath
	}
	return ""
}

// args writes the set-up as the arguments of a command, with a flag wherever the option has one.
func (u Setup) args() []string {
	args := slices.Clone(u.Files)
	for _, setting := range u.Settings {
		o := flagged(func(o *schema.Option) bool { return o.ShortPath == setting.Path })
		args = append(args, schema.Arguments(o, setting.Path, setting.Value)...)
	}
	return args
}

// command is the line for a shell that gives a verb this set-up, and then the extra arguments.
func (u Setup) command(verb string, extra ...string) string {
	return commandLine(verb, slices.Concat(u.args(), extra)...)
}

func commandLine(verb string, args ...string) string {
	return launchline.Join(append([]string{"loadline", verb}, args...)...)
}

// without returns the set-up less its settings of the given options.
func (u Setup) without(paths ...string) Setup {
	u.Settings = slices.DeleteFunc(slices.Clone(u.Settings), func(s Setting) bool { return slices.Contains(paths, s.Path) })
	return u
}

// with returns the set-up with further settings, each in place of any earlier one of its option.
func (u Setup) with(settings ...Setting) Setup {
	for _, setting := range settings {
		u = u.without(setting.Path)
		u.Settings = append(u.Settings, setting)
	}
	return u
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

// A description is a set-up as the form shows it.
type description struct {
	YAML    string `json:"yaml"`
	Command string `json:"command"`
	// Values holds each value that is not the default, by its full path. A list or a map is JSON.
	Values map[string]string `json:"values"`
	// Keys holds the keys of each map and the indexes of each list, by its full path.
	Keys map[string][]string `json:"keys"`
}

func (s *Server) describe(u Setup) (*description, error) {
	loaded, _, err := s.load(u)
	if err != nil {
		return nil, err
	}
	text := loaded.YAML()
	root, err := schema.ParseYAML(yamlView, text)
	if err != nil {
		return nil, err
	}
	d := &description{YAML: string(text), Command: u.command("run"), Values: map[string]string{}, Keys: map[string][]string{}}
	d.add("", root)
	return d, nil
}

func (d *description) add(path string, n *schema.Node) {
	d.Values[path] = valueText(n)
	for i, child := range n.Children {
		key := child.Key
		if n.Kind == schema.List {
			key = strconv.Itoa(i)
		}
		d.Keys[path] = append(d.Keys[path], schema.Join("", key))
		d.add(schema.Join(path, key), child)
	}
}

// valueText writes a value so that --set reads it back.
func valueText(n *schema.Node) string {
	hasComma := func(item *schema.Node) bool {
		return item.Kind != schema.Scalar || strings.ContainsAny(item.Text, `,"[]{}()`)
	}
	switch {
	case n.Kind == schema.Scalar:
		return n.Text
	case n.Kind == schema.List && len(n.Children) > 0 && !slices.ContainsFunc(n.Children, hasComma):
		var items []string
		for _, item := range n.Children {
			items = append(items, item.Text)
		}
		return strings.Join(items, ",")
	}
	return string(n.JSON())
}
