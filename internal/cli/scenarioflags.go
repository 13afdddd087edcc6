package cli

import (
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// A part is a share of the scenario that a verb may have no use for.
type part string

const (
	workloadPart part = "workload"
	clusterPart  part = "cluster"
	serverPart   part = "server"
	servePart    part = "serve"
	commonPart   part = ""
)

// partOf tells which part an option's path lies in.
func partOf(path string) part {
	switch top, _, _ := strings.Cut(path, "."); top {
	case "cluster", "server", "serve":
		return part(top)
	case "model_revision", "model_family":
		return clusterPart
	case "format", "include", "model", "seed", "tokenizer":
		return commonPart
	}
	return workloadPart
}

// scenarioFlags turns a verb's scenario files and flags into a scenario.
type scenarioFlags struct {
	assignments []*assignment // in the order given
	notices     notice.List   // from reading the files and the flags
}

// An assignment is what one flag sets.
type assignment struct {
	origin string // It names the flag in errors.
	path   string
	values []string
	option *schema.Option // It is nil unless the option's own flag was used.
}

// addScenarioFlags gives cmd --set, and the flags of the parts that it reads.
func addScenarioFlags(cmd *cobra.Command, parts ...part) *scenarioFlags {
	flags := defineScenarioFlags(cmd, parts...)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if value, ok := flag.Value.(*optionFlag); ok && value.option.Choices != nil {
			_ = cmd.RegisterFlagCompletionFunc(flag.Name, cobra.FixedCompletions(value.option.Choices, cobra.ShellCompDirectiveNoFileComp))
		}
	})
	return flags
}

// flaggedOptions lists the options that have a flag. Most verbs need it, and every start of the program defines all verbs.
var flaggedOptions = sync.OnceValue(func() []schema.Option {
	return slices.DeleteFunc(schema.Options(new(scenario.Scenario)), func(o schema.Option) bool { return !o.HasFlag() })
})

// defineScenarioFlags leaves out shell completion, since cobra keeps every flag that has it until the program ends.
func defineScenarioFlags(cmd *cobra.Command, parts ...part) *scenarioFlags {
	flags := new(scenarioFlags)
	for _, option := range flaggedOptions() {
		p := partOf(option.Path)
		if p != commonPart && !slices.Contains(parts, p) {
			continue
		}
		if cmd.Flags().Lookup(option.Flag) != nil { // The verb has its own meaning for this name.
			continue
		}
		flags.define(cmd, option, option.Flag)
		if option.Alias != "" {
			flags.define(cmd, option, option.Alias).Hidden = true
		}
	}
	cmd.Flags().Func("set", "Set any option by its `path=value`; 'loadline options' lists them.", func(text string) error {
		path, value, ok := strings.Cut(text, "=")
		if !ok {
			return badinput.Errorf("write it as path=value, like --set cluster.replicas=4")
		}
		flags.assignments = append(flags.assignments, &assignment{origin: "--set " + path, path: path, values: []string{value}})
		return nil
	})
	return flags
}

func (f *scenarioFlags) define(cmd *cobra.Command, option schema.Option, name string) *pflag.Flag {
	flag := cmd.Flags().VarPF(&optionFlag{flags: f, option: option, name: name}, name, "", flagHelp(option))
	if option.Type == "bool" {
		flag.NoOptDefVal = "true"
	}
	return flag
}

// load applies the files, then presets, then a launch line, then the other flags in the order given.
func (f *scenarioFlags) load(files []string) (*scenario.Scenario, error) {
	s := scenario.New()
	for _, path := range files {
		if looksLikeTrace(path) {
			return nil, badinput.At(path, 0, "", "this is not a scenario; to replay a trace, pass it with --trace")
		}
		notices, err := applyFile(s, path)
		if err != nil {
			return nil, err
		}
		f.notices.Add(notices...)
	}
	return s, f.apply(s)
}

func (f *scenarioFlags) apply(s *scenario.Scenario) error {
	ordered := slices.SortedStableFunc(slices.Values(f.assignments), func(a, b *assignment) int { return a.precedence() - b.precedence() })
	for _, a := range ordered {
		if err := s.SetFrom(a.origin, a.path, a.values...); err != nil {
			return withListHint(err, a)
		}
		f.warnOfKeptDefault(s, a)
	}
	return nil
}

// warnOfKeptDefault warns when a list of pools or clients joins the unnamed one that an earlier flag, such as --gpu, has set up.
func (f *scenarioFlags) warnOfKeptDefault(s *scenario.Scenario, a *assignment) {
	const unnamed = "default"
	kept := a.path == "cluster.pools" && s.Cluster.Pools[unnamed] != nil || a.path == "clients" && s.Clients[unnamed] != nil
	if kept && !strings.Contains(a.values[0], unnamed) {
		f.notices.Warnf(notice.About("default-kept", a.path), "%s also has an entry named %s, which was set up before %s. "+
			"If it is not wanted, write %s first; flags after it apply to every entry.", a.path, unnamed, a.origin, a.origin)
	}
}

// precedence is lower for the flags that stand for many keys, so that a flag for one key wins wherever it is written.
func (a *assignment) precedence() int {
	switch {
	case a.path == "include":
		return 0
	case a.path == "cluster.command" && a.option != nil:
		return 1
	}
	return 2
}

// unread returns the notices from loading, and warns of each flag that sets one of the given parts. A file may hold
// them freely, since one file serves every verb.
func (f *scenarioFlags) unread(verb string, parts ...part) notice.List {
	warnings := slices.Clone(f.notices)
	for _, a := range f.assignments {
		if p := partOf(a.path); slices.Contains(parts, p) {
			warnings.Warnf(notice.About("flag-ignored", a.origin), "%s has no effect: %s does not read the %s options.", a.origin, verb, p)
		}
	}
	return warnings
}
