package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpWidth is the width at which the help wraps.
const helpWidth = 120

// commonFlags has the few flags that most users of a verb need, in the order of its help.
// The help of a verb that is not here describes all of its flags.
var commonFlags = map[string]string{
	"run":           "model gpu tp replicas engine rate concurrency input output trace slo set json html",
	"bench":         "url mock model rate concurrency duration input output trace slo repeat out json html",
	"serve":         "model gpu tp replicas engine listen set",
	"capacity":      "model gpu tp replicas input output trace slo url set json html",
	"plan":          "model gpu rate concurrency input output trace slo search engine api-price deploy json html",
	"frontier":      "model gpu engine input output slo max-gpus json html",
	"sweep":         "vary capacity metric model gpu rate input output trace slo json html",
	"explain":       "metric model gpu tp replicas rate input output trace slo json html",
	"ui":            "listen model gpu rate input output slo",
	"micro prefill": "input samples url model gpu tp json html",
	"micro decode":  "batch input samples url model gpu tp json html",
	"micro stress":  "concurrency input output duration url model gpu tp json html",
	"calibrate":     "url model gpu tp engine server-command budget out json",
	"import":        "prometheus since selector token-env gpu tp server-command out json html",
	"eval":          "url task data limit loads rate input output json html",
	"check":         "print set json",
}

// A helpTopic is a heading under which a verb's other flags are listed.
type helpTopic string

const (
	ownTopic       helpTopic = "Other"
	workloadTopic  helpTopic = "Traffic"
	clusterTopic   helpTopic = "Cluster"
	serverTopic    helpTopic = "Real server"
	schedulerTopic helpTopic = "With --on"
)

func topicOf(flag *pflag.Flag) helpTopic {
	if slices.ContainsFunc(schedulerOf, func(pair [2]string) bool { return pair[0] == flag.Name }) {
		return schedulerTopic
	}
	if value, isOption := flag.Value.(*optionFlag); isOption {
		switch partOf(value.option.Path) {
		case workloadPart:
			return workloadTopic
		case clusterPart:
			return clusterTopic
		case serverPart:
			return serverTopic
		}
	}
	return ownTopic
}

// hideFlags leaves flags out of the help, because they have no effect on the verb. They are still accepted.
func hideFlags(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Hidden = true
	}
}

// rewordFlag replaces the help of a scenario's flag that means something else on this verb.
func rewordFlag(cmd *cobra.Command, name, help string) { cmd.Flags().Lookup(name).Usage = help }

// hidePart is hideFlags for all flags of a part of the scenario, except those that are kept.
func hidePart(cmd *cobra.Command, p part, kept ...string) {
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if value, isOption := flag.Value.(*optionFlag); isOption && partOf(value.option.Path) == p && !slices.Contains(kept, flag.Name) {
			flag.Hidden = true
		}
	})
}

func verbName(cmd *cobra.Command) string {
	return strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()+" ")
}

// hasVerbHelp is false for a list of verbs, and for a stand-in, which has its tool's flags.
func hasVerbHelp(cmd *cobra.Command) bool {
	return !cmd.HasSubCommands() && !cmd.DisableFlagParsing && cmd.Example != ""
}

// verbHelp returns the help of a verb. The short form describes only the common flags, and names the others.
func verbHelp(cmd *cobra.Command, short bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s\n\nUsage:\n  %s\n\nExamples:\n%s\n", strings.TrimSpace(cmd.Short+"\n\n"+cmd.Long), cmd.UseLine(), cmd.Example)
	common := strings.Fields(commonFlags[verbName(cmd)])
	var leading []*pflag.Flag
	for _, name := range common {
		leading = append(leading, cmd.Flags().Lookup(name))
	}
	others := map[helpTopic][]*pflag.Flag{}
	cmd.Flags().SortFlags = false
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden || flag.Name == "help" || slices.Contains(common, flag.Name):
		case len(common) == 0:
			leading = append(leading, flag)
		default:
			others[topicOf(flag)] = append(others[topicOf(flag)], flag)
		}
	})
	if len(leading) > 0 {
		fmt.Fprintf(&text, "\nFlags:\n%s", describeFlags(leading))
	}
	if short && len(others) > 0 {
		fmt.Fprintf(&text, "\nMore flags, which 'loadline help %s' describes:\n", verbName(cmd))
	}
	for _, topic := range []helpTopic{workloadTopic, clusterTopic, serverTopic, ownTopic, schedulerTopic} {
		switch flags := others[topic]; {
		case len(flags) == 0:
		case !short:
			fmt.Fprintf(&text, "\n%s:\n%s", topic, describeFlags(flags))
		case topic != schedulerTopic: // --on stands for these.
			text.WriteString(nameFlags(topic, flags))
		}
	}
	return text.String()
}

func describeFlags(flags []*pflag.Flag) string {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	set.SortFlags = false
	for _, flag := range flags {
		set.AddFlag(flag)
	}
	return set.FlagUsagesWrapped(helpWidth)
}

func nameFlags(topic helpTopic, flags []*pflag.Flag) string {
	const indent = 14
	var lines []string
	line := fmt.Sprintf("  %-*s", indent-2, topic)
	for _, flag := range flags {
		if len(line)+len(" --"+flag.Name) > helpWidth {
			lines = append(lines, line)
			line = strings.Repeat(" ", indent)
		}
		line += " --" + flag.Name
	}
	return strings.Join(append(lines, line), "\n") + "\n"
}
