package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/html"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// A printer writes a verb's answer: as JSON or for people on standard output,
// and everything else on standard error.
type printer struct {
	cmd  *cobra.Command
	json bool
	html htmlPage
	csv  string // It is the file for the rows of a study.Table, if the user named one.
}

// addPrinter gives cmd --json.
func addPrinter(cmd *cobra.Command) *printer {
	p := &printer{cmd: cmd}
	cmd.Flags().BoolVar(&p.json, "json", false, "Print one JSON document, and nothing else, on standard output.")
	return p
}

// print writes document under --json, and otherwise what draw puts on a page.
func (p *printer) print(document any, draw func(*page.Page)) error {
	if p.json {
		return atomicfile.JSON(document)(p.cmd.OutOrStdout())
	}
	text := page.New(p.cmd.OutOrStdout())
	draw(text)
	return text.Flush()
}

// log writes each sentence on standard error, after a prefix.
func (p *printer) log(prefix string, sentences ...string) {
	const maxShown = 1000
	for _, sentence := range sentences[:min(len(sentences), maxShown)] {
		p.cmd.PrintErrln(prefix + page.Plain(sentence))
	}
	if len(sentences) > maxShown {
		p.cmd.PrintErrf("%sand %s more, which --json has.\n", prefix, page.Count(len(sentences)-maxShown))
	}
}

func (p *printer) warn(warnings ...string) {
	p.html.warnings = append(p.html.warnings, warnings...)
	p.log("warning: ", warnings...)
}

// invalidate gives the causes for which a measurement cannot be trusted.
func (p *printer) invalidate(causes ...string) {
	p.html.invalid = append(p.html.invalid, causes...)
	p.log("invalid: ", causes...)
}

// summary prints the outcome of a run, which may have ended in runErr, and
// returns what the command should end with.
func (p *printer) summary(s *result.Summary, runErr error) error {
	if s == nil {
		return runErr
	}
	if p.html.draw == nil { // the verb has no more than the summary to draw from
		p.illustrate(func(d *html.Document) { d.Run(&html.Run{Summary: s}) })
	}
	printErr := p.print(s, func(text *page.Page) { report.Summary(text, s) })
	return p.conclude(s, errors.Join(runErr, printErr))
}

// conclude shows what is wrong with a run, and returns what the command should end with.
func (p *printer) conclude(s *result.Summary, err error) error {
	if s == nil {
		return err
	}
	p.warn(s.Warnings...)
	p.invalidate(s.Invalid...)
	header := study.Header{Invalid: s.Invalid}
	return exitFor(header.VerdictIf(s.Met()), err)
}
