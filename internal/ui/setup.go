package ui

import (
	"slices"
	"strings"
	"sync"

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

// settingsOf reads assignments that are written as --set takes them.
func settingsOf(assignments []string) []Setting {
	settings := []Setting{}
	for _, assignment := range assignments {
		path, value, _ := strings.Cut(assignment, "=")
		settings = append(settings, Setting{path, value})
	}
	return settings
}
