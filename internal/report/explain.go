package report

import (
	"fmt"
	"strings"

	"github.com/loadline/loadline/internal/study/explain"
)

// PartTitle says what a part of a slow request's time was spent on.
func PartTitle(name string) string {
	if wait, ok := WaitTitles[name]; ok {
		return "waiting for " + wait
	}
	return map[string]string{
		"prefill": "prefill", "decode": "decode, at the usual pace", "slow_steps": "decode, in slower steps", "network": "the network",
		"retries": "attempts lost with a replica",
	}[name]
}

// Explanation adds why a figure is what it is, and what would change it.
func (p *Page) Explanation(r *explain.Result) {
	headline := fmt.Sprintf("%s is %s ms", r.Metric, Number(r.ValueMs))
	if r.ValueMs < r.BoundMs && r.Summary.Met() {
		headline += fmt.Sprintf(", within its bound of %s ms", Number(r.BoundMs))
	} else if r.BoundMs > 0 {
		headline += fmt.Sprintf(", against a bound of %s ms", Number(r.BoundMs))
	}
	p.Headingf("%s.", headline)
	if r.MeasuredMs != nil {
		p.Linef("That is simulated; the saved results have %s ms.", Number(*r.MeasuredMs))
	}
	for _, finding := range r.Findings {
		p.Linef("%s", finding)
	}

	var parts [][]string
	for _, part := range r.Tail.Parts {
		if part.Share >= 0.005 {
			parts = append(parts, []string{PartTitle(part.Name), Number(part.MeanMs), Percent(part.Share)})
		}
	}
	p.Table([]string{"The slowest " + Counted(r.Tail.Requests, "request"), "mean ms", "share"}, parts)
	p.remedies(r)
}

func (p *Page) remedies(r *explain.Result) {
	var rows [][]string
	var useless []string
	for _, remedy := range r.Remedies {
		if !remedy.Helps {
			useless = append(useless, remedy.Title)
			continue
		}
		rows = append(rows, []string{
			remedy.Title, Number(*remedy.ValueMs), Change(remedy.Change), sideEffect(r.Metric, "ttft.p99", remedy.TTFTP99Ms),
			sideEffect(r.Metric, "tpot.p99", remedy.TPOTP99Ms), extraCost(r, remedy), remedyVerdict(remedy),
		})
	}
	p.Table([]string{"Remedy, simulated", r.Metric + " ms", "change", "ttft.p99 ms", "tpot.p99 ms", "extra $/h", "then"}, rows)
	p.Break()
	if len(rows) > 0 {
		p.Linef("To apply the first: --set %s", strings.Join(r.Remedies[0].Set, " --set "))
	}
	if len(useless) > 0 {
		p.Linef("No help: %s.", strings.Join(useless, "; "))
	}
}

// Change writes a relative change with its sign.
func Change(share float64) string {
	if share >= 10 {
		return "+" + Number(100*share) + "%"
	}
	return fmt.Sprintf("%+.1f%%", 100*share)
}

func sideEffect(metric, column string, value *float64) string {
	if value == nil || metric == column {
		return Absent
	}
	return Number(*value)
}

func extraCost(r *explain.Result, remedy explain.Remedy) string {
	if remedy.USDPerHour == 0 {
		return Absent
	}
	return strings.Replace(fmt.Sprintf("%.2f", remedy.USDPerHour-r.Summary.Cluster.Cost.USDPerHour), "-0.00", "0.00", 1)
}

func remedyVerdict(remedy explain.Remedy) string {
	switch {
	case remedy.Overloaded:
		return "overloaded"
	case remedy.Saved > 0 && (remedy.MeetsSLOs == nil || !*remedy.MeetsSLOs):
		return Count(remedy.Saved) + " more succeed"
	case remedy.MeetsSLOs == nil:
		return Absent
	case *remedy.MeetsSLOs:
		return "objectives met"
	}
	return "objectives missed"
}
