package report

import (
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/fleetimport"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/result"
)

func printed(t *testing.T, draw func(*page.Page)) string {
	t.Helper()
	var text strings.Builder
	p := page.New(&text)
	draw(p)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestImportSuggestsThePeakThatItShowsAndTwiceThat(t *testing.T) {
	r := &fleetimport.Result{PeakRatePerS: 14.57, Files: []string{fleetimport.PeakFile}}
	if text := printed(t, func(p *page.Page) { Import(p, r) }); !strings.Contains(text, "--vary rate=14.6,29.2\n") {
		t.Errorf("want the rates 14.6 and 29.2 in:\n%s", text)
	}
}

func TestAFullSearchPointsToTheUpperEndOnlyOfARange(t *testing.T) {
	for ifSlower, want := range map[int]bool{12: false, 16: true, 0: true} {
		f := &plan.Fleet{Sensitivity: &plan.Sensitivity{GPUsIfFaster: 12, GPUsIfSlower: ifSlower}}
		text := printed(t, func(p *page.Page) { addAnswer(p, &plan.Result{Search: plan.Full}, f) })
		if got := strings.Contains(text, "expect the upper end"); got != want {
			t.Errorf("with 12 to %d GPUs it points to the upper end: %t, want %t", ifSlower, got, want)
		}
	}
}

func TestARunsHourlyCostHasCentsLikeAPlans(t *testing.T) {
	if got, want := costText(&result.Cost{USDPerHour: 44.4, GPUHours: 12}), "$44.40 an hour, 12.0 GPU-hours"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
