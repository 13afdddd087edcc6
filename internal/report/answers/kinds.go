// Package answers is the table of the kinds of study. It opens a saved answer of any
// kind, and shows any answer in a terminal or on an HTML page. A new study adds one row.
package answers

import (
	"slices"

	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/html"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/calibrate"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/internal/study/compare"
	"github.com/loadline/loadline/internal/study/dayplan"
	"github.com/loadline/loadline/internal/study/eval"
	"github.com/loadline/loadline/internal/study/explain"
	"github.com/loadline/loadline/internal/study/fleetimport"
	"github.com/loadline/loadline/internal/study/frontier"
	"github.com/loadline/loadline/internal/study/micro"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/internal/study/repeat"
	"github.com/loadline/loadline/internal/study/sweep"
	"github.com/loadline/loadline/internal/study/validate"
)

// kinds lists every study. The order matters only for the files of the first release, where the first match wins.
var kinds = []kind{
	kindOf(capacity.Kind, report.Capacity, (*html.Document).Capacity).releasedWith("probes"),
	kindOf(plan.Kind, report.Plan, (*html.Document).Plan).releasedWith("fleets").resumedBy(plan.Reopen),
	kindOf(micro.Kind, report.Micro, (*html.Document).Micro).releasedWith("kind", "points"),
	kindOf(sweep.Kind, report.Sweep, (*html.Document).Sweep).releasedWith("points").resumedBy(sweep.View{}.Reopen),
	kindOf(eval.Kind, report.Eval, (*html.Document).Eval).releasedWith("levels"),
	kindOf(explain.Kind, report.Explanation, (*html.Document).Explanation),
	kindOf(compare.Kind, report.Comparison, (*html.Document).Comparison),
	kindOf(fleetimport.Kind, report.Import, (*html.Document).Import),
	kindOf(frontier.Kind, report.Frontier, (*html.Document).Frontier),
	kindOf(dayplan.Kind, report.DayPlan, (*html.Document).DayPlan),
	kindOf(compare.GateKind, report.Gate, (*html.Document).Gate),
	kindOf(repeat.Kind, report.Repeats, nil),
	kindOf(calibrate.Kind, report.Calibration, nil),
	kindOf(validate.Kind, report.Validation, nil),
}

// A kind is one row of the table: how to make, show and resume one study's answer.
type kind struct {
	name  study.Kind
	empty func() study.Answer
	text  func(*page.Page, study.Answer)
	html  func(*html.Document, study.Answer)
	// oldFields are the JSON fields that mark this kind in a file of the first release, which did not name it.
	oldFields []string
	// reopen is nil unless the study is made of jobs that can be resumed and merged.
	reopen func(*study.Definition) (*study.Batch, error)
}

// kindOf makes a row. A study with no charts has a nil draw, and its HTML page holds its text.
func kindOf[R any, A interface {
	*R
	study.Answer
}](name study.Kind, text func(*page.Page, A), draw func(*html.Document, A)) kind {
	if draw == nil {
		draw = func(d *html.Document, a A) { d.TextOnly(string(name), func(p *page.Page) { text(p, a) }) }
	}
	return kind{
		name:  name,
		empty: func() study.Answer { return A(new(R)) },
		text:  func(p *page.Page, a study.Answer) { text(p, a.(A)) },
		html:  func(d *html.Document, a study.Answer) { draw(d, a.(A)) },
	}
}

func (k kind) releasedWith(fields ...string) kind {
	k.oldFields = fields
	return k
}

func (k kind) resumedBy(reopen func(*study.Definition) (*study.Batch, error)) kind {
	k.reopen = reopen
	return k
}

// named returns nil for a kind that this build does not know.
func named(name study.Kind) *kind {
	if i := slices.IndexFunc(kinds, func(k kind) bool { return k.name == name }); i >= 0 {
		return &kinds[i]
	}
	return nil
}

// Kinds names every study.
func Kinds() (names []study.Kind) {
	for _, k := range kinds {
		names = append(names, k.name)
	}
	return names
}

// Text adds an answer to a page for a terminal.
func Text(p *page.Page, a study.Answer) { named(a.Head().Study).text(p, a) }

// HTML fills a page with an answer and its charts. The caller adds the warnings.
func HTML(d *html.Document, a study.Answer) { named(a.Head().Study).html(d, a) }
