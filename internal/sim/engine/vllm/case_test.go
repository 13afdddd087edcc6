package vllm

import (
	"cmp"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/testkit/recorded"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A testCase is a workload with the steps that a scheduler took on it. testdata/README.md describes the format.
type testCase struct {
	Version  string `json:"vllm_version"`
	Config   caseConfig
	Requests []caseRequest
	Steps    []caseStep
}

type caseConfig struct {
	BlockSize        int  `json:"block_size"`
	Blocks           int  `json:"usable_blocks"`
	MaxSeqs          int  `json:"max_num_seqs"`
	MaxBatchedTokens int  `json:"max_num_batched_tokens"`
	MaxModelLen      int  `json:"max_model_len"`
	Threshold        int  `json:"long_prefill_token_threshold"`
	Chunking         bool `json:"chunked_prefill"`
	Caching          bool `json:"prefix_caching"`
	Async            bool `json:"async_scheduling"`
	MaxLoRAs         int  `json:"max_loras"`
	Policy           string
	Speculative      scenario.Speculative

	// No recorded case has these.
	Window, StateBlocks, StreamInterval int
	Preemption                          string
}

type caseRequest struct {
	Arrival       int `json:"arrival_step"`
	Priority      int
	Prompt        [][2]int
	Output        int  `json:"output_tokens"`
	MaxTokens     int  `json:"max_tokens"`
	OutputSegment *int `json:"output_segment"`
	Abort         *int `json:"abort_step"`
	LoRA          int
	Accepts       []int
	Reasoning     int
	ReplyAwaited  bool // No recorded case has this.
}

// accepted is how many drafts are accepted in the request's n-th step with drafts, if it has that many.
func (r *caseRequest) accepted(n int) int {
	if len(r.Accepts) == 0 {
		return 0
	}
	return r.Accepts[n%len(r.Accepts)]
}

type caseStep struct {
	Step                         int
	Scheduled, Admitted, Drafts  [][2]int
	Preempted, Finished, Aborted []int
	FreeDuring                   int `json:"free_during"`
	FreeAfter                    int `json:"free_after"`
}

func TestVLLMCases(t *testing.T) {
	forEachCase(t, cmp.Or(os.Getenv("LOADLINE_VLLM_CASES"), "testdata"), func(t *testing.T, c *testCase) {
		sameSteps(t, replay(c).steps, c.Steps)
	})
}

// Many steps of the cases must be fast-forwarded, or they would not test that.
func TestCasesCoverTheFastPath(t *testing.T) {
	for _, path := range []string{"0.10.2/random-001-documents", "2026/async/random-005-chat", "2026/spec/random-001-documents"} {
		r := replay(readCase(t, filepath.Join("testdata", path+".json.gz")))
		if r.skippedSteps*20 < len(r.batches) {
			t.Errorf("%s: only %d of %d steps were skipped", path, r.skippedSteps, len(r.batches))
		}
	}
}

func forEachCase(t *testing.T, dir string, test func(*testing.T, *testCase)) {
	recorded.Each(t, dir, func(t *testing.T, path string) { test(t, readCase(t, path)) })
}

func readCase(t *testing.T, path string) *testCase {
	t.Helper()
	c := &testCase{Version: "0.10.2", Config: caseConfig{MaxLoRAs: 1}}
	recorded.Read(t, path, c)
	return c
}

func sameSteps(t *testing.T, got, want []caseStep) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("step %d:\n got %+v\nwant %+v", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d steps, want %d", len(got), len(want))
	}
}

// caseCalls marks a segment private when only one request names it, as a workload would.
func caseCalls(c *testCase) []*call.Call {
	texts := make([][][2]int, len(c.Requests))
	users := map[int]int{}
	for id, request := range c.Requests {
		reply := [2]int{-1 - id, request.Output}
		if request.OutputSegment != nil {
			reply[0] = *request.OutputSegment
		}
		texts[id] = append(slices.Clone(request.Prompt), reply)
		for _, segment := range texts[id] {
			users[segment[0]]++
		}
	}
	calls := make([]*call.Call, len(texts))
	for id, text := range texts {
		var segments []call.Segment
		for _, s := range text {
			segments = append(segments, call.Segment{ID: uint64(rng.Root(int64(s[0]))), Len: int32(s[1]), Private: users[s[0]] == 1})
		}
		const unknown = result.Unknown
		request, prompt := &c.Requests[id], segments[:len(text)-1]
		calls[id] = &call.Call{
			Prompt: prompt, Reply: segments[len(prompt)], MaxOutput: cmp.Or(request.MaxTokens, request.Output),
			Priority: request.Priority, Reasoning: request.Reasoning, ReplyAwaited: request.ReplyAwaited,
			Record: result.Record{Session: id, Input: call.Tokens(prompt), Scheduled: unknown, First: unknown, Answer: unknown, Done: unknown},
		}
		if request.LoRA != 0 {
			calls[id].UseAdapter(strconv.Itoa(request.LoRA))
		}
	}
	return calls
}

// stepCostOf is too small to lengthen a step, and a sum of such costs shows which adapters it has.
func stepCostOf(lora int) float64 { return math.Ldexp(1, lora-60) }

// caseLoRA is nil for a case without adapters.
func caseLoRA(c *testCase) *latency.LoRA {
	served := scenario.Adapters{}
	for _, r := range c.Requests {
		if r.LoRA != 0 {
			served[strconv.Itoa(r.LoRA)] = &scenario.Adapter{Count: 1, StepCost: new(stepCostOf(r.LoRA))}
		}
	}
	if len(served) == 0 {
		return nil
	}
	return &latency.LoRA{Served: served, Count: len(served), Slots: c.Config.MaxLoRAs, HostSlots: c.Config.MaxLoRAs}
}
