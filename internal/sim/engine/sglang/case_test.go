package sglang

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/loadline/loadline/internal/testkit/recorded"
)

// A testCase is a workload with the steps that SGLang took on it. testdata/README.md describes the format.
type testCase struct {
	Config struct {
		Page             int  `json:"page_size"`
		Tokens           int  `json:"max_total_tokens"`
		MaxRunning       int  `json:"max_running_requests"`
		Chunk            int  `json:"chunked_prefill_size"`
		MaxPrefillTokens int  `json:"max_prefill_tokens"`
		Context          int  `json:"context_length"`
		Mixed            bool `json:"mixed_chunk"`
		Caching          bool `json:"radix_cache"`
		Policy           string
		Conservativeness float64 `json:"schedule_conservativeness"`
		Overlap          bool
	}
	Requests []caseRequest
	Steps    []caseStep
}

type caseRequest struct {
	Arrival       int `json:"arrival_step"`
	Prompt        [][2]int
	Output        int  `json:"output_tokens"`
	MaxNewTokens  int  `json:"max_new_tokens"`
	IgnoreEOS     bool `json:"ignore_eos"`
	OutputSegment *int `json:"output_segment"`
	Abort         *int `json:"abort_step"`
}

type caseStep struct {
	Step                         int
	Mode                         string
	Scheduled, Admitted          [][2]int
	Preempted, Finished, Aborted []int
	FreeDuring                   int     `json:"free_during"`
	EvictableDuring              int     `json:"evictable_during"`
	FreeAfter                    int     `json:"free_after"`
	EvictableAfter               int     `json:"evictable_after"`
	Ratio                        float64 `json:"new_token_ratio"`
}

// TestSGLangCases replays each case twice: as run does, and without the fast path, as serve does.
func TestSGLangCases(t *testing.T) {
	recorded.Each(t, cmp.Or(os.Getenv("LOADLINE_SGLANG_CASES"), "testdata"), func(t *testing.T, path string) {
		c := readCase(t, path)
		checkReplay(t, c, replay(c, false))
		checkReplay(t, c, replay(c, true))
	})
}

// Many steps of the cases must take the fast path, or they would not test it.
func TestCasesCoverTheFastPath(t *testing.T) {
	r := replay(readCase(t, filepath.Join("testdata", "random-001-documents.json.gz")), false)
	if r.skipped*10 < len(r.steps) {
		t.Errorf("only %d of %d steps were skipped", r.skipped, len(r.steps))
	}
}

func checkReplay(t *testing.T, c *testCase, r *replayer) {
	t.Helper()
	for _, refusal := range r.refusals {
		t.Error(refusal)
	}
	for i, want := range c.Steps {
		got := *r.step(i)
		if math.Abs(got.Ratio-want.Ratio) <= 1e-6 {
			got.Ratio = want.Ratio
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("step %d:\n got %+v\nwant %+v", i, got, want)
		}
	}
	for _, extra := range r.steps[len(c.Steps):] {
		if extra.Mode != "" || len(extra.Finished)+len(extra.Aborted) > 0 {
			t.Fatalf("after the last step: %+v", extra)
		}
	}
	if !r.engine.Empty() || r.slots != 0 || r.available() != c.Config.Tokens {
		t.Errorf("at the end, %d slots are taken and %d of %d tokens are available", r.slots, r.available(), c.Config.Tokens)
	}
	checkClients(t, c, r)
}

// checkClients compares when each client got its last token with the step in which SGLang computed it.
func checkClients(t *testing.T, c *testCase, r *replayer) {
	t.Helper()
	retracted := map[int]bool{}
	for _, step := range c.Steps {
		for _, id := range step.Preempted {
			retracted[id] = true
		}
		for _, id := range step.Finished {
			want := step.Step + 1
			if c.Config.Overlap {
				want--
			}
			// A token that a retraction loses under overlap reaches a simulated client the first time.
			if got := int(r.calls[id].Record.Done / tick); got != want && (got > want || !c.Config.Overlap || !retracted[id]) {
				t.Errorf("request %d ended after %d steps, want %d", id, got, want)
			}
		}
	}
}

func readCase(t *testing.T, path string) *testCase {
	t.Helper()
	c := &testCase{}
	recorded.Read(t, path, c)
	for i := range c.Steps { // An empty list and none are the same.
		step := &c.Steps[i]
		step.Scheduled, step.Admitted = orNil(step.Scheduled), orNil(step.Admitted)
		step.Preempted, step.Finished = orNil(step.Preempted), orNil(step.Finished)
		step.Aborted = orNil(step.Aborted)
	}
	return c
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}
