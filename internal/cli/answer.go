package cli

import (
	"errors"
	"os"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/report/answers"
	"github.com/loadline/loadline/internal/report/html"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
)

// ask runs a study while it shows the progress, prints the answer, and returns what the command should end with.
func (p *printer) ask(request study.Request, env study.Env) error {
	if err := p.checkCSV(); err != nil {
		return err
	}
	stopFollowing := p.follow(&env)
	answer, err := request.Run(p.cmd.Context(), env)
	stopFollowing()
	if _, statErr := os.Stat(env.Out); statErr == nil && (answer != nil || env.Target.Real && !badinput.Is(err)) {
		defer p.log("Saved in ", env.Out)
	}
	return p.answer(answer, err)
}

// answer prints the answer of a study that ended in err, and returns what the command should end with. The answer may be nil.
func (p *printer) answer(a study.Answer, err error) error {
	if a == nil {
		return err
	}
	p.illustrate(func(d *html.Document) { answers.HTML(d, a) })
	if p.json {
		err = errors.Join(err, study.JSON(a)(p.cmd.OutOrStdout()))
	} else {
		err = errors.Join(err, p.print(nil, func(text *page.Page) { answers.Text(text, a) }))
	}
	if table, hasRows := a.(study.Table); hasRows && p.csv != "" {
		err = errors.Join(err, p.create(p.csv, table.WriteCSV))
	}
	p.warn(a.Head().Warnings...)
	p.invalidate(a.Head().Invalid...)
	return exitFor(a.Verdict(), err)
}

// exitFor returns err, or else the exit code of a verdict.
func exitFor(verdict study.Verdict, err error) error {
	switch {
	case err != nil:
		return err
	case verdict == study.Invalid:
		return exitInvalid
	case verdict == study.Missed:
		return exitMissed
	}
	return nil
}

// offerCSV gives --csv to a verb whose answer is a study.Table.
func (p *printer) offerCSV() {
	p.cmd.Flags().StringVar(&p.csv, "csv", "", "Write a row for each point to this `file`.")
}

func (p *printer) checkCSV() error {
	if p.csv == "" {
		return nil
	}
	return atomicfile.Ready(p.csv)
}
