package cli

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report/html"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// An htmlPage is what a printer keeps for --html.
type htmlPage struct {
	path              string
	draw              func(*html.Document)
	warnings, invalid []string // all that the printer has shown
}

// offerHTML gives --html to the printer's verb, whose RunE is set and calls illustrate. It returns the verb.
func (p *printer) offerHTML() *cobra.Command {
	p.cmd.Flags().StringVar(&p.html.path, "html", "", "Also write the answer, with charts, to this `file`: one page that works offline.")
	run := p.cmd.RunE
	p.cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if p.html.path == "" {
			return run(cmd, args)
		}
		if err := atomicfile.Ready(p.html.path); err != nil {
			return err
		}
		runErr := run(cmd, args)
		if p.html.draw == nil {
			if runErr == nil {
				p.warn("--html has no effect: there is no answer to show yet.")
			}
			return runErr
		}
		return worse(runErr, p.writeHTML())
	}
	return p.cmd
}

// illustrate says what goes on the page. draw is called only under --html, as the verb ends.
func (p *printer) illustrate(draw func(*html.Document)) { p.html.draw = draw }

// watch has a run keep what its page needs. The function that it returns takes the run's summary, which may be nil.
func (p *printer) watch(s *scenario.Scenario, options *runner.Options) func(*result.Summary) {
	run := &html.Run{Scenario: s}
	if p.html.path != "" {
		options.OnRecord = run.Watch()
		options.OnCounts = func(counts *metrics.Collector) { run.Counts = counts }
	}
	return func(summary *result.Summary) {
		run.Summary = summary
		if summary != nil {
			p.illustrate(func(d *html.Document) { d.Run(run) })
		}
	}
}

func (p *printer) writeHTML() error {
	document := html.New(strings.TrimSpace(p.cmd.CommandPath() + " " + buildVersion()))
	p.html.draw(document)
	document.Warn(p.html.warnings, p.html.invalid)
	return p.create(p.html.path, document.Write)
}

// create writes a file that the user named, and says so.
func (p *printer) create(path string, content atomicfile.Content) error {
	if err := atomicfile.Create(path, content); err != nil {
		return err
	}
	p.log("Wrote ", path)
	return nil
}

// worse keeps a verdict's exit code from hiding an error that has yet to be shown.
func worse(verdict, err error) error {
	if _, shown := errors.AsType[exitCode](verdict); shown && err != nil {
		return err
	}
	return errors.Join(verdict, err)
}
