package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/traffic/trace"
	"github.com/loadline/loadline/internal/traffic/trace/survey"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

func newTrace() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace FILE",
		Short: "Describe a trace: its rate, bursts, lengths, sessions and prefix reuse",
		Example: "  loadline trace mooncake.jsonl --model llama-3.1-8b\n" +
			"  loadline trace requests.csv --set trace.time_unit=1ms\n" +
			"  loadline trace agent-sessions/ --max-input 120000\n" +
			"  loadline trace private.jsonl --fit > like-it.yaml",
		Args: cobra.ExactArgs(1),
	}
	flags := addTraceFlags(cmd)
	rewordFlag(cmd, "model", "Also give cache sizes in bytes of this model's KV: a catalogue name, a path, or a Hugging Face id.")
	out := addPrinter(cmd)
	fit := cmd.Flags().Bool("fit", false, "Print a synthetic scenario like the trace, which can be shared or scaled.")
	saveAs := cmd.Flags().String("out", "", "Save the scenario of --fit in this `file`.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		opened, err := flags.openTrace(cmd.Name(), args[0])
		if err != nil {
			return err
		}
		defer opened.Close()
		found, err := opened.survey(cmd.Context())
		if err != nil {
			return err
		}
		defer out.warn(found.Warnings...)
		if *fit || *saveAs != "" {
			return printFit(out, found, *saveAs)
		}
		return out.print(&found.Description, func(text *page.Page) { report.Trace(text, &found.Description) })
	}
	return cmd
}

func printFit(out *printer, found *survey.Survey, saveAs string) error {
	fit, err := found.Fit(out.cmd.Context())
	if err != nil {
		return err
	}
	if saveAs != "" {
		if err := atomicfile.Create(saveAs, atomicfile.Bytes([]byte(fit.Scenario))); err != nil {
			return err
		}
	}
	if out.json || saveAs != "" {
		return out.print(fit, func(text *page.Page) { report.TraceFit(text, fit) })
	}
	text := page.New(out.cmd.ErrOrStderr())
	report.TraceFit(text, fit)
	if _, err := out.cmd.OutOrStdout().Write([]byte(fit.Scenario)); err != nil {
		return err
	}
	return text.Flush()
}

// addTraceFlags gives cmd the options that bear on reading a trace.
func addTraceFlags(cmd *cobra.Command) *scenarioFlags {
	flags := addScenarioFlags(cmd, workloadPart)
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"speed", "replay", "max-think", "max-input", "trace-model", "output", "model", "tokenizer", "seed", "set"}, flag.Name)
	})
	return flags
}

// An openTrace is a trace with the scenario that says how to read it.
type openTrace struct {
	*trace.Reader
	scenario *scenario.Scenario
	warnings []string
}

func (f *scenarioFlags) openTrace(verb, path string, defaults ...*assignment) (*openTrace, error) {
	file := &assignment{origin: verb, path: "trace.file", values: []string{path}}
	f.assignments = slices.Concat(defaults, []*assignment{file}, f.assignments)
	s, err := f.load(nil)
	if err != nil {
		return nil, err
	}
	client, root := s.Clients["default"], rng.Root(s.Seed)
	warnings, err := s.Validate()
	if err != nil {
		return nil, err
	}
	if client == nil || len(s.Clients) > 1 {
		return nil, badinput.Errorf("%s reads one trace, and takes no clients; set its options like trace.speed=2", verb)
	}
	if client.Trace.Wrap {
		return nil, s.Locate(badinput.Field(&client.Trace.Wrap, "%s reads the trace once, to its end; leave wrap out", verb))
	}
	reader, err := trace.Open(client.Replay(), root, trace.TokenizerPath(s))
	if err != nil {
		return nil, s.Locate(err)
	}
	if client.Output != nil && !reader.FillOutputs(workload.NewGenerator("default", client, root, text.Count).Output) {
		warnings = append(warnings, "--output has no effect: the trace gives the length of every reply.")
	}
	warnings = append(warnings, f.unread(verb, clusterPart, serverPart, servePart).Texts(notice.Warning)...)
	for _, a := range f.assignments {
		if partOf(a.path) == workloadPart && !strings.Contains(a.path, "trace") && a.path != "output" && a.path != "speed" {
			warnings = append(warnings, fmt.Sprintf("%s has no effect: %s reads only the trace options.", a.origin, verb))
		}
	}
	return &openTrace{reader, s, warnings}, nil
}

func (t *openTrace) survey(ctx context.Context) (*survey.Survey, error) {
	var bytesPerToken int64
	if t.scenario.Model != "" {
		var err error
		bytesPerToken, err = latency.KVBytesPerToken(t.scenario)
		if err != nil {
			return nil, t.scenario.Locate(err)
		}
	}
	found, err := survey.Take(ctx, t.Reader)
	if err != nil {
		return nil, t.scenario.Locate(err)
	}
	for i := range found.Reuse.ByCacheSize {
		size := &found.Reuse.ByCacheSize[i]
		size.Bytes = size.Tokens * bytesPerToken
	}
	found.Warnings = append(found.Warnings, t.warnings...)
	return found, nil
}
