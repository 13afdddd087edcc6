package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/engine"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

var engineKinds = []string{scenario.VLLM, scenario.SGLang, scenario.TRTLLM}

func parseAdapted(t *testing.T, format string, args ...any) *scenario.Scenario {
	t.Helper()
	s, err := scenario.Parse("adapters.yaml", fmt.Appendf(nil, format, args...))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// runAdapted returns the records in the order in which they were sent.
func runAdapted(t *testing.T, s *scenario.Scenario, options runner.Options) (*result.Summary, []result.Record) {
	t.Helper()
	var records []result.Record
	options.OnRecord = func(r *result.Record) { records = append(records, *r) }
	summary, err := runAndAudit(t.Context(), s, options)
	if err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(records, func(a, b result.Record) int { return a.Session - b.Session })
	return summary, records
}

// adapterTrace writes rows of arrival_s, output_tokens and adapter, whose prompts have the same first 512 tokens.
func adapterTrace(t *testing.T, rows ...string) string {
	t.Helper()
	path, text := filepath.Join(t.TempDir(), "trace.csv"), "input_tokens,prefix_id,prefix_tokens,arrival_s,output_tokens,adapter\n"
	for _, row := range rows {
		text += "520,p,512," + row + "\n"
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEachEnginesRuleForSlots(t *testing.T) {
	// The first request holds a slot for a second. The others are short, and overtake any that waits.
	trace := adapterTrace(t, "0,100,a", "0.1,2,b", "0.2,2,a", "0.3,2,", "0.4,2,small")
	for _, c := range []struct{ engine, waited string }{
		{"kind: vllm, max_loras: 1", "b small"},
		{"kind: vllm, max_loras: 2", ""},
		{"kind: sglang, max_loras: 1", "b base small"},
		{"kind: sglang, max_loras: 2", ""},
		{"kind: trtllm, max_loras: 1", "b small"},
		{"kind: trtllm, max_loras: 1, max_lora_rank: 24", "b"},
	} {
		_, records := runAdapted(t, parseAdapted(t, "{trace: %q, adapters: {a: {}, b: {}, small: {rank: 8}}, cluster: {step_time: 10ms, engine: {%s}}}", trace, c.engine), runner.Options{})
		var waited []string
		for _, r := range records {
			if r.Wait.Adapter == 0 {
				continue
			}
			waited = append(waited, map[bool]string{true: "base", false: r.Adapter}[r.Adapter == ""])
			if r.Scheduled < records[0].Done || r.Scheduled-r.Sent-r.Wait.Adapter > 10*time.Millisecond {
				t.Errorf("%s: %+v should have waited for a slot until %v", c.engine, r, records[0].Done)
			}
		}
		if got := strings.Join(waited, " "); got != c.waited {
			t.Errorf("%s: %q waited for a slot, want %q", c.engine, got, c.waited)
		}
	}
}

func TestALoadHoldsUpTheWholeBatch(t *testing.T) {
	// An adapter is 160 MB, so a copy takes 30 + 20 ms and a read 200 ms more. CPU memory holds three of the four.
	const lora = "max_loras: 2, max_cpu_loras: 3, lora: {bytes_per_rank: 10MB, load_latency: 30ms, host_bandwidth: 8GB/s, disk_bandwidth: 800MB/s}"
	const free = "max_loras: 4, lora: {bytes_per_rank: 10MB}"
	trace := adapterTrace(t, "0,2000,x-1", "1,2,x-2", "2,2,x-3", "3,2,x-2", "4,2,x-4", "5,2,x-3", "6,2,x-3")
	for _, kind := range engineKinds {
		const text = "{model: llama-3.1-8b, trace: %q, adapters: {x: {count: 4, step_cost: 0}}, cluster: {engine: {kind: %s, %s}}}"
		summary, loaded := runAdapted(t, parseAdapted(t, text, trace, kind, lora), runner.Options{})
		_, held := runAdapted(t, parseAdapted(t, text, trace, kind, free), runner.Options{})
		// x-2 is in CPU memory the second time. x-3 is not, since x-4 has evicted it, and the third time it is in a slot.
		if a := summary.Cluster.Pools["default"].Adapters; a.Loads != 6 || a.DiskLoads != 5 || a.SlotBytes != 320e6 {
			t.Errorf("%s: %+v", kind, a)
		}
		if delay, want := loaded[0].Done-held[0].Done, (6*50+5*200)*time.Millisecond; (delay - want).Abs() > 5*time.Millisecond {
			t.Errorf("%s: the loads delayed the long request by %v, want %v", kind, delay, want)
		}
	}
}

func TestSlotsComeOutOfTheKVCache(t *testing.T) {
	const text, adapterBytes, tokenBytes = "{model: llama-3.1-8b, requests: 1, rate: 1, cluster: {engine: {%s}}}", 83_886_080, 128 << 10
	plain, _ := runAdapted(t, parseAdapted(t, text, ""), runner.Options{})
	slotted, _ := runAdapted(t, parseAdapted(t, text, "max_loras: 10, max_lora_rank: 16"), runner.Options{})
	if lost := plain.Cluster.Pools["default"].KVTokens - slotted.Cluster.Pools["default"].KVTokens; lost != 10*adapterBytes/tokenBytes {
		t.Errorf("ten slots took %d tokens, want %d", lost, 10*adapterBytes/tokenBytes)
	}
}

func TestAdaptersShareNoPrefix(t *testing.T) {
	trace := adapterTrace(t, "0,2,a", "1,2,b", "2,2,", "3,2,a", "4,2,b", "5,2,")
	for _, kind := range engineKinds {
		for name, cluster := range map[string]string{
			"the GPU": "engine: {kind: %s, block_size: 16}",
			"a tier":  "engine: {kind: %s, block_size: 16, kv_blocks: 40}, tiers: {cpu: {size: 10GB, bandwidth: 50GB/s}}",
			// A prompt that the router finds nowhere goes to a new replica.
			"the exact view":     "engine: {kind: %s, block_size: 16}, replicas: 8, router: {score: {prefix: 10, cold_rotation: 1}, ties: first}",
			"the estimated view": "engine: {kind: %s, block_size: 16}, replicas: 8, router: {score: {prefix: 10, cold_rotation: 1}, ties: first, cache: estimated}",
		} {
			_, records := runAdapted(t, parseAdapted(t, "{trace: %q, adapters: {a: {}, b: {}}, cluster: {step_time: 1ms, %s}}", trace, fmt.Sprintf(cluster, kind)), runner.Options{})
			for i, r := range records {
				if r.Cached != 512*(i/3) || strings.HasSuffix(name, "view") && r.Replica != i%3 {
					t.Errorf("%s, %s: request %d found %d tokens on replica %d", kind, name, i, r.Cached, r.Replica)
				}
			}
		}
	}
}

func TestSessionsDrawAdaptersByZipfsLaw(t *testing.T) {
	const sessions = 6000
	s := parseAdapted(t, "{sessions: %d, turns: 2, rate: 100, input: 4, output: 1, adapter: x, adapters: {x: {count: 3, skew: 1}}, cluster: {step_time: 1ms}}", sessions)
	_, records := runAdapted(t, s, runner.Options{})
	counts := map[string]float64{}
	for turns := range slices.Chunk(records, 2) {
		if turns[0].Adapter != turns[1].Adapter {
			t.Fatalf("a session changed its adapter: %+v", turns)
		}
		counts[turns[0].Adapter]++
	}
	for name, share := range map[string]float64{"x-1": 6.0 / 11, "x-2": 3.0 / 11, "x-3": 2.0 / 11} {
		if math.Abs(counts[name]/sessions-share) > 0.02 {
			t.Errorf("%s has %v of the sessions, want %.2f", name, counts[name]/sessions, share)
		}
	}
}

// In a long queue, calls are shelved and requests without a slot are parked.
func TestRequestsKeepTheirAdaptersUnderOverload(t *testing.T) {
	const text = "{requests: 600, rate: %d, input: 20, output: 20, adapter: x, adapters: {x: {count: 30}}, cluster: {step_time: 1ms, engine: {kind: %s, max_loras: 2, max_num_seqs: 8}}}"
	for _, kind := range engineKinds {
		_, calm := runAdapted(t, parseAdapted(t, text, 1, kind), runner.Options{})
		summary, crowded := runAdapted(t, parseAdapted(t, text, 100_000, kind), runner.Options{})
		if summary.Requests.OK != 600 || !slices.EqualFunc(calm, crowded, func(a, b result.Record) bool { return a.Adapter == b.Adapter }) {
			t.Errorf("%s: requests failed or changed their adapters: %+v", kind, summary.Requests)
		}
		for _, r := range crowded {
			running := map[string]bool{}
			for _, other := range crowded {
				if other.Scheduled <= r.Scheduled && r.Scheduled < other.Done {
					running[other.Adapter] = true
				}
			}
			if len(running) > 2 {
				t.Fatalf("%s: %v ran at once in two slots", kind, running)
			}
		}
	}
}

// A request whose every token is watched never joins the steady decodes, so no step of such a run is skipped.
func TestAdaptersTakeTheSameTimeOnTheFastPath(t *testing.T) {
	for _, kind := range engineKinds {
		for _, more := range []string{
			"model: llama-3.1-8b, cluster: {engine: {kind: %s, max_loras: 3, max_cpu_loras: 5}}",
			"model: llama-3.1-8b, cluster: {engine: {kind: %s, max_loras: 4, speculative: 2, async_scheduling: false}}",
			"model: qwen3-30b-a3b, cluster: {dp: 2, engine: {kind: %s, max_loras: 2}}",
			"model: llama-3.1-8b, cluster: {pools: {p: {role: prefill}, d: {role: decode}}, engine: {kind: %s, max_loras: 2}}",
		} {
			more = fmt.Sprintf(more, kind)
			s := parseAdapted(t, "{requests: 150, rate: 4, input: 50..900, output: 5..400, adapter: x, adapters: {x: {count: 12, rank: [8, 16]}}, %s}", more)
			var watching runner.Options
			watching.Driver.OnToken = func(*call.Call, clock.Time) {}
			summary, fast := runAdapted(t, s, runner.Options{})
			_, plain := runAdapted(t, s, watching)
			if summary.WaitMs["adapter"] == 0 || summary.Requests.OK != 150 {
				t.Errorf("%s: nobody waited for a slot, or some failed: %+v", more, summary.Figures)
			}
			for i := range fast {
				if fast[i] != plain[i] {
					t.Errorf("%s:\nfast  %+v\nplain %+v", more, fast[i], plain[i])
					break
				}
			}
		}
	}
}

// An unknownAdapterSource stands for a program's own traffic, which cannot be checked before the run.
type unknownAdapterSource struct{}

func (unknownAdapterSource) Next(s *workload.Session) error {
	*s = workload.Session{Nodes: []workload.Node{{History: workload.NoHistory, New: []call.Segment{{ID: 1, Len: 8}}, Reply: call.Segment{ID: 2, Len: 2}, Adapter: "other"}}}
	return nil
}

func TestARequestForAnUnknownAdapterIsRejected(t *testing.T) {
	var options runner.Options
	options.Driver.Sources = map[string]workload.Source{"default": unknownAdapterSource{}}
	summary, _ := runAdapted(t, parseAdapted(t, "{requests: 1, concurrency: 1, adapters: {sql: {}}, cluster: {step_time: 1ms}}"), options)
	if summary.Requests.Rejected != 1 || summary.Reasons[engine.NoAdapter] != 1 {
		t.Errorf("got %+v, %v", summary.Requests, summary.Reasons)
	}
}

func TestServeListsAndServesAdapters(t *testing.T) {
	const text = "{model: llama-3.1-8b, adapters: {x: {count: %d}}, cluster: {step_time: 1ms}, %s}"
	ctx, stop := context.WithCancel(t.Context())
	mock, err := runner.NewMock(ctx, parseAdapted(t, text, 2, "serve: {listen: '127.0.0.1:0'}"), runner.MockOptions{OnWarning: func(string) {}})
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = mock.Serve(ctx) })
	defer serving.Wait()
	defer stop()
	url := "http://" + mock.Addr().String()
	ask := func(method, path, body string, reply any) int {
		request, _ := http.NewRequestWithContext(ctx, method, url+path, strings.NewReader(body))
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if err := json.NewDecoder(response.Body).Decode(reply); err != nil {
			t.Fatal(err)
		}
		return response.StatusCode
	}

	var list api.Models
	ask(http.MethodGet, api.ModelsPath, "", &list)
	if len(list.Data) != 3 || list.Data[2].ID != "x-2" || list.Data[2].Parent != "llama-3.1-8b" {
		t.Errorf("it lists %+v", list.Data)
	}
	// All have the same prompt, so a hit shows which were the same to the engine.
	for _, c := range []struct {
		model  string
		status int
		hits   bool
	}{{"x-1", 200, false}, {"x-2", 200, false}, {"llama-3.1-8b", 200, false}, {"llama-3.1-8b:x-1", 200, true}, {"x-3", 404, false}} {
		var reply struct {
			Usage struct {
				Details struct {
					Cached int `json:"cached_tokens"`
				} `json:"prompt_tokens_details"`
			} `json:"usage"`
		}
		status := ask(http.MethodPost, "/v1/completions", fmt.Sprintf(`{"model": %q, "max_tokens": 1, "prompt": %q}`, c.model, strings.Repeat("word ", 64)), &reply)
		if status != c.status || reply.Usage.Details.Cached > 0 != c.hits {
			t.Errorf("%s: got %d, %+v", c.model, status, reply)
		}
	}
	_, err = runner.Bench(ctx, parseAdapted(t, text, 3, fmt.Sprintf("requests: 2, rate: 9, adapter: x, server: {url: %q}", url)), runner.BenchOptions{})
	if err == nil || !strings.Contains(err.Error(), `does not offer the adapter "x-3"`) {
		t.Errorf("a bench of an adapter that the server lacks gave %v", err)
	}
}

func TestBenchNamesTheAdapterAsEachServerWantsIt(t *testing.T) {
	for owner, want := range map[string]string{"vllm": "sql", "sglang": "base:sql"} {
		asked := make(chan string, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body struct{ Model string }
			if json.NewDecoder(r.Body).Decode(&body) == nil {
				asked <- body.Model
			}
			_ = json.NewEncoder(w).Encode(api.Models{Data: []api.Model{{ID: "base", OwnedBy: owner}, {ID: "sql", OwnedBy: owner}}})
		}))
		// The stand-in writes no reply, so only the request matters.
		_, _ = runner.Bench(t.Context(), parseAdapted(t, "{requests: 1, concurrency: 1, adapter: sql, adapters: {sql: {}}, server: {url: %q, probe: false}}", server.URL), runner.BenchOptions{})
		server.Close()
		close(asked)
		if got := <-asked; got != want {
			t.Errorf("%s was asked for %q, want %q", owner, got, want)
		}
	}
}
