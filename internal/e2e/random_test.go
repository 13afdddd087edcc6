package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/testkit/randomscenario"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

var (
	scenarioCount = flag.Uint64("scenarios", 400, "how many random scenarios to run")
	firstScenario = flag.Uint64("first-scenario", 0, "the seed of the first random scenario")
)

func TestRandomScenarios(t *testing.T) {
	dir := t.TempDir()
	succeeded, preempted, failures := 0, 0, 0
	shortOfGPUs := 0
	for seed := *firstScenario; seed < *firstScenario+*scenarioCount && failures < 10; seed++ {
		s := randomscenario.New(seed, dir)
		summary, err := checkScenario(t.Context(), s)
		if err != nil {
			failures++
			t.Errorf("scenario %d: %v\n%s", seed, err, s.YAML())
			continue
		}
		if seed%8 == 0 {
			checkSavedRunReplays(t, s, summary)
		}
		succeeded += min(1, summary.Requests.OK)
		preempted += min(1, summary.Preemptions)
		if notice.Of(summary).Has("pool-short-of-gpus") {
			shortOfGPUs++
		}
	}
	// The checks would hold for runs in which nothing happens, so most runs must do work.
	if count := int(*scenarioCount); count >= 100 && (succeeded < count*3/4 || preempted < count/25 || shortOfGPUs < count/50) {
		t.Errorf("of %d scenarios, %d served a request, %d preempted one and %d ran out of GPUs", count, succeeded, preempted, shortOfGPUs)
	}
}

func FuzzScenario(f *testing.F) {
	f.Add(uint64(1) << 40)
	f.Fuzz(func(t *testing.T, seed uint64) {
		s := randomscenario.New(seed, t.TempDir())
		if _, err := checkScenario(t.Context(), s); err != nil {
			t.Errorf("%v\n%s", err, s.YAML())
		}
	})
}

// checkScenario runs a scenario twice, and returns what is wrong with the outcome.
func checkScenario(ctx context.Context, s *scenario.Scenario) (*result.Summary, error) {
	summary, records, err := runWithRecords(ctx, s)
	if err != nil {
		return nil, err
	}
	// The second run is of the scenario as it is saved, which must mean the same.
	saved, err := scenario.Parse("saved.yaml", s.YAML())
	if err != nil {
		return nil, err
	}
	again, recordsAgain, err := runWithRecords(ctx, saved)
	if err != nil {
		return nil, err
	}
	return summary, errors.Join(checkRecords(records), checkTotals(s, summary, records), checkModels(summary, records), checkBudget(s, summary), checkSame(summary, again, records, recordsAgain))
}

// checkSavedRunReplays saves a run, which must change none of its counts, and replays its folder as a trace.
func checkSavedRunReplays(t *testing.T, s *scenario.Scenario, unsaved *result.Summary) {
	dir := filepath.Join(t.TempDir(), "run")
	defer os.RemoveAll(dir)
	saved, err := runner.Run(t.Context(), s, runner.Options{Out: dir})
	if err != nil || saved.Requests != unsaved.Requests {
		t.Fatalf("saving gave %v\n%s", err, s.YAML())
	}
	if saved.Requests.Total == 0 {
		return
	}
	replay, err := scenario.Parse("replay.yaml", fmt.Appendf(nil, "{trace: %q, cluster: {step_time: 1ms}}", dir))
	if err == nil {
		_, err = runner.Run(t.Context(), replay, runner.Options{})
	}
	if err != nil {
		t.Fatalf("replaying gave %v\n%s", err, s.YAML())
	}
}

func runWithRecords(ctx context.Context, s *scenario.Scenario) (*result.Summary, []result.Record, error) {
	// A run takes milliseconds, so this only turns a hang into a failure that names its scenario.
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var records []result.Record
	summary, err := runAndAudit(ctx, s, runner.Options{
		OnRecord: func(r *result.Record) { records = append(records, *r) },
	})
	return summary, records, err
}

func checkRecords(records []result.Record) error {
	type requestID struct {
		client        string
		session, node int
	}
	seen := map[requestID]bool{}
	for _, r := range records {
		id := requestID{r.Client, r.Session, r.Node}
		switch {
		case seen[id]:
			return fmt.Errorf("a request has two records: %+v", r)
		case !inOrder(r.Due, r.Sent, r.Scheduled, r.First, r.Answer, r.Done):
			return fmt.Errorf("a request's times are out of order: %+v", r)
		case r.Status == result.OK && (r.Scheduled == result.Unknown || r.First == result.Unknown || r.Output < 1):
			return fmt.Errorf("a request succeeded without running: %+v", r)
		case r.Cached < 0 || r.Cached > r.Input || r.Reasoning > r.Output:
			return fmt.Errorf("a request's tokens do not add up: %+v", r)
		case r.Status == result.OK && !waitsFit(r):
			return fmt.Errorf("a request waited for a negative time, or for longer than it lasted: %+v", r)
		}
		seen[id] = true
	}
	return nil
}

// inOrder reports whether the moments that are known never go back.
func inOrder(moments ...time.Duration) bool {
	var latest time.Duration
	for _, moment := range moments {
		if moment != result.Unknown && moment < latest {
			return false
		}
		latest = max(latest, moment)
	}
	return true
}

func waitsFit(r result.Record) bool {
	var total time.Duration
	for _, wait := range reflect.ValueOf(r.Wait).Fields() {
		if wait.Int() < 0 {
			return false
		}
		total += time.Duration(wait.Int())
	}
	return total <= r.Done-r.Sent
}

func checkTotals(s *scenario.Scenario, summary *result.Summary, records []result.Record) error {
	var tokens result.Tokens
	var byStatus [result.Unfinished + 1]int
	sent, measured, afterCancel := 0, 0, 0
	for _, r := range records {
		if r.Status != result.Skipped {
			sent++
		}
		if r.Warmup {
			continue
		}
		measured++
		byStatus[r.Status]++
		if r.Reason == call.SkippedAfterCancel {
			afterCancel++
		}
		if r.Status == result.OK {
			tokens.Input += int64(r.Input)
			tokens.Output += int64(r.Output)
			tokens.Cached += int64(r.Cached)
			tokens.Reasoning += int64(r.Reasoning)
		}
	}
	requests := result.Requests{
		Total: measured, OK: byStatus[result.OK], Rejected: byStatus[result.Rejected], TimedOut: byStatus[result.TimedOut],
		Canceled: byStatus[result.Canceled], Failed: byStatus[result.Failed], Skipped: byStatus[result.Skipped], Unfinished: byStatus[result.Unfinished],
		SkippedAfterCancel: afterCancel,
	}
	switch {
	case sent > s.Requests:
		return fmt.Errorf("%d requests were sent, and the limit is %d", sent, s.Requests)
	case requests != summary.Requests || tokens != summary.Tokens:
		return fmt.Errorf("the records have %+v and %+v, but the summary has %+v and %+v", requests, tokens, summary.Requests, summary.Tokens)
	}
	return nil
}

func checkSame(first, second *result.Summary, firstRecords, secondRecords []result.Record) error {
	var texts [2][]byte
	for i, summary := range []result.Summary{*first, *second} {
		// Warnings name the flag or the line that set an option, and these differ.
		summary.Warnings = nil
		summary.Notices = nil
		text, err := json.Marshal(summary)
		if err != nil {
			return err
		}
		texts[i] = text
	}
	if !bytes.Equal(texts[0], texts[1]) || !reflect.DeepEqual(firstRecords, secondRecords) {
		return fmt.Errorf("a second run differs:\n%s\n%s", texts[0], texts[1])
	}
	return nil
}
