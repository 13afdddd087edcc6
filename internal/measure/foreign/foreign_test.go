package foreign

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

// Each sample is two requests of 100 and 200 tokens in and 3 out, with a mean TTFT of 60 ms and a TPOT of 20 ms.
var samples = map[string]string{
	"vLLM, detailed": `{"completed": 2, "num_prompts": 2, "duration": 1.1, "request_rate": "inf", "total_input_tokens": 300, "total_output_tokens": 6,
  "input_lens": [100, 200], "output_lens": [3, 3], "ttfts": [0.05, 0.07], "itls": [[0.02, 0.02], [0.02, 0.02]], "errors": ["", ""]}`,
	"SGLang": `{"request_rate": Infinity, "completed": 2, "duration": 1.1, "total_input_tokens": 300, "total_output_tokens": 6,
  "mean_e2e_latency_ms": 100, "mean_ttft_ms": 60, "mean_tpot_ms": 20}`,
	"GuideLLM": `{"benchmarks": [{"duration": 1.1, "metrics": {"request_totals": {"successful": 2, "total": 2}, "request_latency": {"successful": {"mean": 0.1}},
  "prompt_token_count": {"successful": {"mean": 150}}, "output_token_count": {"successful": {"mean": 3}}, "time_to_first_token_ms": {"successful": {"mean": 60}},
  "time_per_output_token_ms": {"successful": {"mean": 33.3}}, "inter_token_latency_ms": {"successful": {"mean": 20}}}}]}`,
	"GuideLLM, with requests": `{"benchmarks": [{"metrics": {"request_latency": {}}, "requests": {"successful": [
  {"request_start_time": 10, "request_latency": 0.09, "time_to_first_token_ms": 50, "prompt_tokens": 100, "output_tokens": 3},
  {"request_start_time": 11, "request_latency": 0.11, "time_to_first_token_ms": 70, "prompt_tokens": 200, "output_tokens": 3}]}}]}`,
	"inference-perf": `{"load_summary": {}, "successes": {"count": 2, "prompt_len": {"mean": 150}, "output_len": {"mean": 3}, "latency": {
  "request_latency": {"mean": 0.1}, "time_to_first_token": {"mean": 0.06}, "time_per_output_token": {"mean": 0.02}}}}`,
	"inference-perf, by request": `[{"start_time": 10, "end_time": 10.09, "info": {"input_tokens": 100, "output_tokens": 3, "output_token_times": [10.05]}},
  {"start_time": 11, "end_time": 11.11, "info": {"input_tokens": 200, "output_tokens": 3, "output_token_times": [11.07]}}]`,
	"AIPerf": `{"request_count": {"avg": 2}, "request_latency": {"avg": 100}, "time_to_first_token": {"avg": 60}, "inter_token_latency": {"avg": 20},
  "input_sequence_length": {"avg": 150}, "output_sequence_length": {"avg": 3}}`,
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "results.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryToolGivesTheSameFigures(t *testing.T) {
	for name, text := range samples {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") + "\r\n\r\n"} {
			s, err := ReadSummary(save(t, saved))
			if s == nil {
				t.Fatalf("%s: %v", name, err)
			}
			got := fmt.Sprintf("%d requests, %d in, %d out, %.1f %.1f %.1f", s.Requests.OK, s.Tokens.Input, s.Tokens.Output, s.TTFT.Mean, s.TPOT.Mean, s.E2E.Mean)
			if want := "2 requests, 300 in, 6 out, 60.0 20.0 100.0"; got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func TestAPercentileThatWasNotSavedIsAbsent(t *testing.T) {
	s, _ := ReadSummary(save(t, strings.Replace(samples["SGLang"], "{", `{"median_ttft_ms": 55, "p99_ttft_ms": 70,`, 1)))
	if got, _ := json.Marshal(s.TTFT); string(got) != `{"count":2,"mean":60,"p50":55,"p99":70}` {
		t.Errorf("got %s", got)
	}
}

func TestOneOfSeveralRunsIsChosen(t *testing.T) {
	path := save(t, samples["SGLang"]+"\n"+strings.Replace(samples["SGLang"], ": 60", ": 80", 1))
	if s, _ := ReadSummary(path); s.TTFT.Mean != 80 || len(s.Warnings) != 1 {
		t.Errorf("by default: %v ms, with %q", s.TTFT.Mean, s.Warnings)
	}
	if s, _ := ReadSummary(path + "#1"); s.TTFT.Mean != 60 || len(s.Warnings) != 0 {
		t.Errorf("the first: %v ms, with %q", s.TTFT.Mean, s.Warnings)
	}
	if _, err := ReadSummary(path + "#3"); !badinput.Is(err) {
		t.Errorf("the third: %v", err)
	}
}

func TestAFileThatWasEditedIsRefusedWithTheCause(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(samples["SGLang"], "20}", "20,}", 1):    "line 2 is not valid JSON: invalid character '}'",
		strings.Replace(samples["SGLang"], ": 2,", `: "2",`, 1): `"2" is in quotes`,
	} {
		if _, err := Read(save(t, text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAIPerfsLoadIsThatOfItsMeasuredPhase(t *testing.T) {
	const warmup = `{"type": "concurrency", "concurrency": 1, "exclude_from_results": true}, `
	for phases, want := range map[string]string{
		warmup + `{"type": "concurrency", "concurrency": 8}`:                 "true 0 8",
		warmup + `{"type": "poisson", "rate": 2.5}`:                          "true 2.5 0",
		`{"type": "poisson", "rate": 2.5}, {"type": "poisson", "rate": 5.0}`: "false 0 0",
	} {
		runs, err := parse(strings.Replace(samples["AIPerf"], "{", `{"input_config": {"phases": [`+phases+`]},`, 1))
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(runs[0].KnowsLoad, runs[0].Rate, runs[0].Concurrency); got != want {
			t.Errorf("%s: got %s, want %s", phases, got, want)
		}
	}
}

func TestARealAIPerfExportIsRead(t *testing.T) {
	s, err := ReadSummary(shareddata.Path(t, "formats/samples/aiperf/export/profile_export_aiperf.json"))
	if err != nil || s.Requests.OK != 481414 || s.TTFT.P50 != 9539.0889685 || int(s.Throughput.RequestsPerS) != 3400 {
		t.Errorf("got %+v, %v", s, err)
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		runs, err := parse(text)
		if err != nil {
			return
		}
		for _, run := range runs {
			if _, err := json.Marshal(run.Summary()); err != nil {
				t.Error(err)
			}
		}
	})
}
