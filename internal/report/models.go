package report

import (
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/result"
)

func modelFigures(s *result.Summary) map[string]result.Figures {
	figures := map[string]result.Figures{}
	for name, model := range s.Models {
		figures[name] = model.Figures
	}
	return figures
}

// ModelAccounts adds a table of what each of several models cost, what its step times rest on, and which objectives it missed.
func ModelAccounts(p *page.Page, models map[string]result.Model) {
	if len(models) < 2 {
		return
	}
	var rows [][]string
	var tones []page.Tone
	for _, name := range slices.Sorted(maps.Keys(models)) {
		m := models[name]
		gpus, hours, usd, perMillion, evidence := page.Absent, page.Absent, page.Absent, page.Absent, page.Absent
		if c := m.Cost; c != nil {
			gpus, hours = page.Number(c.MeanGPUs), page.Number(c.GPUHours)
			if c.USDPerMillionOutputTokens > 0 {
				perMillion = page.Number(c.USDPerMillionOutputTokens)
			}
			if c.USD > 0 {
				usd = page.Number(c.USDPerHour)
			}
		}
		if m.Trust != nil {
			evidence = string(m.Trust.Level)
		}
		verdict, tone := modelVerdict(m.SLOs)
		rows, tones = append(rows, []string{name, gpus, hours, usd, perMillion, evidence, verdict}), append(tones, tone)
	}
	if slices.ContainsFunc(rows, func(row []string) bool { return row[1] != page.Absent || row[len(row)-1] != page.Absent }) {
		p.VerdictTable([]string{"Model", "mean GPUs", "GPU-hours", "$/hour", "$/M output", "evidence", "objectives"}, rows, tones)
	}
}

func modelVerdict(slos []result.SLO) (string, page.Tone) {
	var missed []string
	for _, slo := range slos {
		if !slo.Met {
			missed = append(missed, slo.Expr)
		}
	}
	switch {
	case len(slos) == 0:
		return page.Absent, ""
	case missed == nil:
		return "met", page.Good
	}
	return "MISSED " + strings.Join(missed, ", "), page.Bad
}

// Nodes adds a table of the GPU budget, and how much of it was used.
func Nodes(p *page.Page, nodes map[string]result.Nodes) {
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		n, usd := nodes[name], page.Absent
		if n.USD > 0 {
			usd = page.Dollars(n.USD)
		}
		rows = append(rows, []string{
			name, page.Count(n.GPUsPerNode) + " × " + n.GPU, page.Number(n.MeanNodes), page.Count(n.PeakNodes),
			page.Count(n.PeakGPUs) + " of " + page.Count(n.MaxGPUs), page.Number(n.GPUHours), usd,
		})
	}
	p.Table([]string{"Nodes", "GPUs each", "mean", "peak", "most GPUs in use", "GPU-hours, idle ones too", "$"}, rows)
}
