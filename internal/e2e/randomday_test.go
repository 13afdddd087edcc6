package e2e

import (
	"context"
	"flag"
	"os"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/dayplan"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/internal/testkit/randomscenario"
)

var dayCount = flag.Int("days", 2, "how many random plans for a day to confirm")

// TestRandomDayPlans plans the random scenarios that have several models, scaling or nodes.
// A plan may refuse one or find no fleet, but a fleet that it confirms must run and keep to its budget.
func TestRandomDayPlans(t *testing.T) {
	if os.Getenv("LOADLINE_SLOW") == "" {
		t.Skip("it runs under LOADLINE_SLOW")
	}
	dir, confirmed := t.TempDir(), 0
	for seed := *firstScenario; confirmed < *dayCount; seed++ {
		s := randomscenario.New(seed, dir)
		if !dayplan.Suits(s) {
			continue
		}
		studytest.Must(t, s.Set("slo", "ttft.p90<5s"))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		answer, err := dayplan.Request{Scenario: s, Seeds: 1, MaxGPUs: 32}.Run(ctx, study.Env{Target: study.Simulator})
		cancel()
		if badinput.Is(err) {
			continue
		}
		if err != nil {
			t.Fatalf("scenario %d: %v\n%s", seed, err, s.YAML())
		}
		r := answer.(*dayplan.Result)
		if !r.Met {
			continue
		}
		confirmed++
		planned, err := r.Planned()
		studytest.Must(t, err)
		summary, err := runAndAudit(t.Context(), planned, runner.Options{})
		if err == nil {
			err = checkBudget(planned, summary)
		}
		if err != nil || !summary.Met() {
			t.Errorf("scenario %d: the confirmed plan misses, or fails with %v\n%s", seed, err, planned.YAML())
		}
	}
}
