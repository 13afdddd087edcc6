package cli

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/traffic/trace/export"
)

func newConvert() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert TRACE [OUTPUT]",
		Short: "Write a trace, or a run's results, as Mooncake JSONL, CSV or BLIS's TraceV2",
		Long: "Write a trace, or a run's results, in another format. OUTPUT's ending chooses it unless --to does:\n" +
			".jsonl is Mooncake, .csv a plain table, and .yaml a TraceV2, which is that header and a .csv beside it.\n" +
			"With no OUTPUT, the result goes to standard output.",
		Example: "  loadline convert results/chat chat.jsonl\n" +
			"  loadline convert azure.csv blis/trace.yaml --set trace.to=10m\n" +
			"  loadline convert spans.json --to csv",
		Args: cobra.RangeArgs(1, 2),
	}
	flags := addTraceFlags(cmd)
	rewordFlag(cmd, "model", "A model's folder, whose tokenizer.json counts literal text.")
	out := addPrinter(cmd)
	to := cmd.Flags().String("to", "", "The `format` to write: mooncake, csv, tracev2, or sessions, which is loadline's own and loses nothing.")
	_ = cmd.RegisterFlagCompletionFunc("to", cobra.FixedCompletions(export.Formats, cobra.ShellCompDirectiveNoFileComp))
	blockTokens := cmd.Flags().Int("block-tokens", 512, "The `tokens` for which each of Mooncake's hash_ids stands.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c := conversion{format: export.Format(strings.ToLower(*to)), blockTokens: *blockTokens}
		if len(args) == 2 {
			c.path = args[1]
		}
		if err := c.chooseFiles(out.json); err != nil {
			return err
		}
		var defaults []*assignment
		if store.IsFolder(args[0]) && c.format != export.Sessions { // Rows need times, and a run has real ones.
			defaults = append(defaults, &assignment{origin: cmd.Name(), path: "trace.replay", values: []string{"pinned"}})
		}
		opened, err := flags.openTrace(cmd.Name(), args[0], defaults...)
		if err != nil {
			return err
		}
		defer opened.Close()
		if err := c.write(cmd.Context(), opened, cmd.OutOrStdout()); err != nil {
			return opened.scenario.Locate(err)
		}
		notices := opened.Notices()
		out.log("note: ", notices.Texts(notice.Note)...)
		out.warn(slices.Concat(opened.warnings, notices.Texts(notice.Warning), c.Losses)...)
		if c.path == "" {
			return nil
		}
		return out.print(c, func(text *page.Page) {
			text.Linef("Wrote %s requests to %s.", page.Count(c.Requests), strings.Join(c.Files, " and "))
		})
	}
	return cmd
}

type conversion struct {
	Files []string `json:"files"`
	*export.Report

	path        string // empty for standard output
	format      export.Format
	blockTokens int
}

var formatsByEnding = map[string]export.Format{".jsonl": export.Mooncake, ".csv": export.CSV, ".yaml": export.TraceV2, ".yml": export.TraceV2}

// chooseFiles chooses the format and the files, and refuses before any work what could not be written.
func (c *conversion) chooseFiles(json bool) error {
	ending := strings.ToLower(filepath.Ext(c.path))
	if c.format == "" {
		c.format = formatsByEnding[ending]
	}
	switch {
	case c.format == "":
		return badinput.Errorf("say what to write: end the output's name in .jsonl, .csv or .yaml, or add --to with one of %s", strings.Join(export.Formats, ", "))
	case !slices.Contains(export.Formats, string(c.format)):
		return badinput.At("--to", 0, "", "there is no format %q; %s", c.format, badinput.Suggest(string(c.format), export.Formats))
	case c.blockTokens < 1 || c.blockTokens > 1_000_000:
		return badinput.At("--block-tokens", 0, "", "must be from 1 to 1000000")
	case c.path == "" && (json || c.format == export.TraceV2):
		return badinput.Errorf("name the file to write: a TraceV2 is two files, and --json takes standard output for itself")
	case c.path == "":
		return nil
	}
	c.Files = []string{c.path}
	if c.format == export.TraceV2 {
		stem, header := c.path, ".yaml"
		if formatsByEnding[ending] == export.TraceV2 {
			header = filepath.Ext(c.path)
		}
		if formatsByEnding[ending] != "" {
			stem = strings.TrimSuffix(stem, filepath.Ext(stem))
		}
		c.Files = []string{stem + ".csv", stem + header}
	}
	for _, file := range c.Files {
		if err := atomicfile.Ready(file); err != nil {
			return err
		}
	}
	return nil
}

func (c *conversion) write(ctx context.Context, from *openTrace, stdout io.Writer) error {
	rows := func(w io.Writer) (err error) {
		c.Report, err = export.Write(ctx, w, from.Reader, c.format, c.blockTokens)
		return err
	}
	if c.path == "" {
		return rows(stdout)
	}
	if err := atomicfile.Create(c.Files[0], rows); err != nil || c.format != export.TraceV2 {
		return err
	}
	return atomicfile.Create(c.Files[1], atomicfile.Bytes([]byte(export.TraceV2Header)))
}
