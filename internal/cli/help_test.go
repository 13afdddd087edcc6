package cli

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func helpOf(t *testing.T, words string) string {
	t.Helper()
	var text bytes.Buffer
	if code := Main(t.Context(), strings.Fields("loadline "+words), &text, &text); code != 0 {
		t.Fatalf("%s gives exit code %d and:\n%s", words, code, &text)
	}
	return text.String()
}

var describedFlag = regexp.MustCompile(`(?m)^ {6}--([a-z-]+)`)

func describedFlags(help string) (names []string) {
	for _, match := range describedFlag.FindAllStringSubmatch(help, -1) {
		names = append(names, match[1])
	}
	return names
}

func TestTheShortHelpDescribesFewFlagsAndTheLongOneAll(t *testing.T) {
	const maxDescribed = 14
	verbs := map[string]bool{}
	eachCommand(newRoot(), func(cmd *cobra.Command) {
		if !hasVerbHelp(cmd) {
			return
		}
		verb := verbName(cmd)
		verbs[verb] = true
		short, long := describedFlags(helpOf(t, verb+" --help")), describedFlags(helpOf(t, "help "+verb))
		if len(short) > maxDescribed {
			t.Errorf("%s --help describes %d flags; choose the common ones in commonFlags", verb, len(short))
		}
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if slices.Contains(long, flag.Name) == flag.Hidden {
				t.Errorf("help %s: --%s is hidden: %t, and described: %t", verb, flag.Name, flag.Hidden, flag.Hidden)
			}
		})
	})
	for verb := range commonFlags {
		if !verbs[verb] {
			t.Errorf("commonFlags has %q, which is no verb", verb)
		}
	}
}

func TestTheHelpLeavesOutFlagsWithNoEffect(t *testing.T) {
	for verb, flags := range map[string][]string{
		"bench":         {"--gpu ", "--tp ", "--max-num-seqs", "--router", "--model-family"},
		"frontier":      {"--rate", "--duration", "--replicas"},
		"plan":          {"--replicas"},
		"serve":         {"--gpu-price", "--tokenizer"},
		"eval":          {"--requests", "--sessions", "--duration"},
		"calibrate":     {"--step-time", "--timing"},
		"micro prefill": {"--replicas", "--router", "--gpu-price"},
		"micro decode":  {"--replicas", "--router", "--batch-size"},
	} {
		for _, flag := range flags {
			if help := helpOf(t, "help "+verb); strings.Contains(help, "  "+flag) {
				t.Errorf("the help of %s has %s", verb, flag)
			}
		}
	}
}

func TestOnlyVerbsThatFailOnAMissSaySo(t *testing.T) {
	for verb, fails := range map[string]bool{"run": true, "bench": true, "sweep": false, "explain": false, "frontier": false, "import": false, "ui": false} {
		help := strings.Join(strings.Fields(helpOf(t, "help "+verb)), " ")
		if says := strings.Contains(help, "A miss gives exit code 3"); says != fails {
			t.Errorf("the help of %s says that a miss gives exit code 3: %t, want %t", verb, says, fails)
		}
	}
}
