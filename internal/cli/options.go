package cli

import (
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/scenario"
)

func newOptions() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "options [WORD | models | gpus | presets | schema]",
		Short:     "List the options that mention a word, a catalogue, or the JSON Schema",
		Example:   "  loadline options router\n  loadline options gpus\n  loadline options schema > loadline.schema.json",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: []string{"models", "gpus", "presets", "schema"},
	}
	out := addPrinter(cmd)
	markdown := cmd.Flags().Bool("markdown", false, "Print the whole reference as Markdown.")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, word := scenario.New(), strings.ToLower(strings.Join(args, ""))
		switch {
		case *markdown && (word != "" || out.json):
			return badinput.Errorf("--markdown prints the whole reference; give it alone")
		case *markdown:
			_, err := io.WriteString(cmd.OutOrStdout(), report.OptionsMarkdown(schema.Options(s), schema.Shapes(s)))
			return err
		case word == "schema":
			text, err := schema.JSONSchema(s, "loadline scenario")
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		case word == "models":
			return listModels(out)
		case word == "gpus":
			return listGPUs(out)
		case word == "presets":
			return listPresets(out)
		}
		return listOptions(out, append(schema.Options(s), schema.Shapes(s)...), word)
	}
	return cmd
}

func listOptions(out *printer, options []schema.Option, word string) error {
	mentions := func(text func(schema.Option) string) []schema.Option {
		return slices.DeleteFunc(slices.Clone(options), func(o schema.Option) bool { return !strings.Contains(strings.ToLower(text(o)), word) })
	}
	found := mentions(func(o schema.Option) string { return o.Path + " " + o.ShortPath + " --" + o.Flag + " --" + o.Alias })
	if len(found) == 0 {
		found = mentions(func(o schema.Option) string { return o.Help })
	}
	if len(found) == 0 {
		return badinput.Errorf("no option mentions %q; leave the word out to list them all", word)
	}
	return out.print(struct {
		Options []schema.Option `json:"options"`
	}{found}, func(text *page.Page) { report.Options(text, found) })
}
