package validate

import (
	"fmt"
	"strconv"

	"github.com/loadline/loadline/internal/report"
)

// Draw prints a table for each set.
func (v *Verdict) Draw(page *report.Page) {
	for i := range v.Scores {
		v.Scores[i].draw(page)
	}
}

func (s *Score) draw(page *report.Page) {
	if s.Mean == (Figures{}) {
		page.Headingf("%s: %d runs were simulated, and have no measurements to compare with.", s.Set, s.Points)
		return
	}
	page.Headingf("%s: mean absolute error", s.Set)
	var rows [][]string
	for _, g := range s.Groups {
		rows = append(rows, append([]string{g.Model, g.GPU, strconv.Itoa(g.Points)}, append(g.Mean.percents(), signed(g.Bias.TTFT), signed(g.Bias.TPOT))...))
	}
	rows = append(rows,
		append([]string{"Mean of groups", "", strconv.Itoa(s.Points)}, s.Mean.percents()...),
		append([]string{"Median of points", "", ""}, s.Median.percents()...))
	page.Table([]string{"Model", "GPU", "points", "TTFT", "TTFT p99", "TPOT", "E2E", "tokens/s", "TTFT bias", "TPOT bias"}, rows)
}

func (f *Figures) percents() []string {
	var cells []string
	for _, v := range f.fields() {
		cells = append(cells, percent("%.1f%%", *v))
	}
	return cells
}

func signed(v float64) string { return percent("%+.1f%%", v) }

func percent(format string, v float64) string {
	if v == 0 {
		return report.Absent
	}
	return fmt.Sprintf(format, v)
}
