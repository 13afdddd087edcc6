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

type assignment struct {
	origin, path string
	values       []string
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
		flag := cmd.Flags().VarPF(&optionFlag{flags: flags, option: option}, option.Flag, "", flagHelp(option))
		if option.Flag == "vllm-command" { // This name is the released one, and the other fits every engine.
			option.Flag = "server-command"
			cmd.Flags().Var(&optionFlag{flags: flags, option: option}, option.Flag, "The line that launches your vLLM, SGLang or TensorRT-LLM server. It stands for the model and for the options that its flags match.")
			flag.Hidden = true
		}
		if option.Type == "bool" {
			flag.NoOptDefVal = "true"
		}
	}
	cmd.Flags().Func("set", "Set any option by its `path=value`; 'loadline options' lists them.", func(text string) error {
		path, value, ok := strings.Cut(text, "=")
		if !ok {
			return badinput.Errorf("write it as path=value, like --set cluster.replicas=4")
		}
		flags.assignments = append(flags.assignments, &assignment{"--set " + path, path, []string{value}})
		return nil
	})
	return flags
}

func flagHelp(option schema.Option) string {
	help := strings.ReplaceAll(option.Help, "`", "'") // pflag reads backquotes as the value's name
	if option.Choices != nil {
		help += " One of " + strings.Join(option.Choices, ", ") + "."
	}
	if option.Default != "" {
		help += " Default: " + option.Default + "."
	}
	return help
}

// optionFlag only notes what it is given: the scenario reads and checks it.
type optionFlag struct {
	flags  *scenarioFlags
	option schema.Option
	given  *assignment
}

func (f *optionFlag) String() string { return "" }

func (f *optionFlag) Type() string {
	if f.option.Section || f.option.Repeated {
		return "text"
	}
	return f.option.Type
}

func (f *optionFlag) Set(value string) error {
	if f.option.Repeated && f.given != nil {
		f.given.values = append(f.given.values, value)
		return nil
	}
	f.given = &assignment{"--" + f.option.Flag, f.option.ShortPath, []string{value}}
	f.flags.assignments = append(f.flags.assignments, f.given)
	return nil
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
	ordered := slices.SortedStableFunc(slices.Values(f.assignments), func(a, b *assignment) int { return a.turn() - b.turn() })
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

// turn puts the flags that stand for many keys first, so that a flag for one key wins wherever it is written.
func (a *assignment) turn() int {
	switch a.origin {
	case "--preset", "--set include":
		return 0
	case "--server-command", "--vllm-command":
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
