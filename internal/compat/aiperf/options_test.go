package aiperf

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/compat"
)

// withFiles runs a command in a fresh folder that holds the files, which are names and contents in turn.
func withFiles(t *testing.T, args string, files ...string) *trial {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HF_HUB_CACHE", "hub")
	for i := 0; i < len(files); i += 2 {
		must(t, os.MkdirAll(filepath.Dir(files[i]), 0o700))
		must(t, os.WriteFile(files[i], []byte(files[i+1]), 0o600))
	}
	return (&trial{args: strings.Fields(args)}).run(t)
}

const usual = "-m m -u serve.test --random-seed 1 "

func (r *trial) totals() string {
	if r.err != nil {
		return r.err.Error()
	}
	return r.export.Get("[request_count.avg,total_isl.avg,total_osl.avg]").Raw
}

func TestNoMeasuredPromptWasSentInTheWarmUp(t *testing.T) {
	r := profile(t, "--request-count 48 --warmup-request-count 32 --num-dataset-entries 48 --isl 64 --osl 2")
	if r.summary.Tokens.Cached != 0 || r.summary.Requests.OK != 48 {
		t.Errorf("%d tokens of %d requests were cached", r.summary.Tokens.Cached, r.summary.Requests.OK)
	}
	r = profile(t, "--request-count 1 --warmup-request-count 1 --shared-system-prompt-length 32 --isl 64 --osl 2")
	if r.summary.Tokens.Cached != 32 {
		t.Errorf("the warm-up left %d tokens of the system prompt in the cache", r.summary.Tokens.Cached)
	}
}

func TestACapAmongTheExtraInputsIsThePlan(t *testing.T) {
	for _, osl := range []string{"", " --osl 200"} {
		r := profile(t, "--request-count 3 --isl 5 --extra-inputs max_tokens:12 --extra-inputs ignore_eos:true --set server.salt=0"+osl)
		if r.stderr != "" || r.totals() != "[3.0,15.0,36.0]" {
			t.Errorf("%s, with %q", r.totals(), r.stderr)
		}
	}
}

func TestOtherEndpointsAndDataSets(t *testing.T) {
	const (
		body     = `{"messages":[{"role":"user","content":"one two three"}],"max_tokens":2}`
		wekaRows = `{"id":"a","block_size":64,"requests":[{"t":0,"type":"n","in":128,"out":5,"hash_ids":[1,2],"api_time":1},` +
			`{"t":2,"type":"n","in":192,"out":6,"hash_ids":[1,2,3],"api_time":1}]}`
		shareGPTRows = `[{"conversations":[{"from":"human","value":"one two three four five"},{"from":"gpt","value":"a b c d e f"}]},` +
			`{"conversations":[{"from":"human","value":"too short"},{"from":"gpt","value":"a b c d"}]}]`
	)
	for _, c := range []struct{ args, file, content, want string }{
		{"--endpoint-type responses --streaming --isl 7 --osl 3 --request-count 2", "", "", "[2.0,14.0,6.0]"},
		{"--endpoint-type messages --streaming --isl 7 --request-count 2", "", "", "[2.0,14.0,24.0]"},
		{"--endpoint-type nim_embeddings --batch-size 4 --isl 7 --request-count 2", "", "", "[2.0,56.0]"},
		{"--endpoint-type nim_rankings --rankings-passages-mean 3 --rankings-passages-prompt-token-mean 9 --rankings-query-prompt-token-mean 2 --request-count 1", "", "", "[1.0,33.0]"},
		{"--endpoint-type hf_tei_rankings --request-count 1", "", "", "[1.0,1100.0]"},
		{"--input-file f.csv --custom-dataset-type burst_gpt_trace", "f.csv",
			"Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type\n5,ChatGPT,47,8,55,API log\n6,ChatGPT,108,3,111,API log\n", "[2.0,155.0,11.0]"},
		{"--input-file f --custom-dataset-type bailian_trace", "f",
			`{"chat_id":1,"parent_chat_id":-1,"timestamp":0.5,"input_length":32,"output_length":4,"type":"text","turn":1,"hash_ids":[1,2]}`, "[1.0,32.0,4.0]"},
		{"--input-file f --custom-dataset-type weka_trace", "f", wekaRows, "[2.0,320.0,11.0]"},
		{"--public-dataset semianalysis_cc_traces_weka_061526 --ignore-trace-delays", "hub/datasets--semianalysisai--cc-traces-weka-061526/snapshots/1/traces.jsonl", wekaRows, "[2.0,320.0,11.0]"},
		{"--input-file f --custom-dataset-type raw_payload --request-count 2", "f", body, "[2.0,6.0,4.0]"},
		{"--input-file f --custom-dataset-type inputs_json --num-sessions 1", "f", `{"data":[{"session_id":"s","payloads":[` + body + "," + body + `]}]}`, "[2.0,6.0,4.0]"},
		{"--public-dataset sharegpt --request-count 2", ".cache/aiperf/datasets/" + shareGPTFile, shareGPTRows, "[2.0,10.0,12.0]"},
		{"--public-dataset sharegpt --input-file f --osl 2 --request-count 2", "f", shareGPTRows, "[2.0,10.0,4.0]"},
		{"--public-dataset sharegpt", "", "", "hf download anon8231489123/ShareGPT_Vicuna_unfiltered"},
		{"--system-prompt Hello --isl 10 --osl 4 --random-range-ratio 0 --request-count 1", "", "", "[1.0,11.0,4.0]"},
	} {
		files := []string{c.file, c.content}
		if c.file == "" {
			files = nil
		}
		if got := withFiles(t, usual+c.args, files...).totals(); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.args, got, c.want)
		}
	}
}

func TestSessionHeaderResetAndVersion(t *testing.T) {
	r := profile(t, "--request-count 1 --session-header X-Route-Key --reset-kv-cache --wait-for-model-mode both --stats-interval 30")
	if wire := r.wire["serve.test:80"]; !strings.Contains(wire, "X-Route-Key: ") || strings.Contains(wire, "X-Correlation") || !strings.Contains(wire, "POST /reset_prefix_cache") {
		t.Errorf("sent %.900s", wire)
	}
	var stdout bytes.Buffer
	must(t, Tool().Main(t.Context(), &compat.Env{Stdout: &stdout}, []string{"--version"}))
	if stdout.String() != version+"\n" {
		t.Errorf("the version is %q", &stdout)
	}
}

func TestTooManyFailuresEndTheRun(t *testing.T) {
	t.Chdir(t.TempDir())
	r := (&trial{args: strings.Fields(usual + "--request-count 5000 --osl 2 --failed-request-threshold 0.1"), serve: []string{"serve.faults.error=0.4"}}).run(t)
	if r.summary.Requests.Total > 100 || !strings.Contains(strings.Join(r.summary.Invalid, ""), "over 10% of its requests had failed") {
		t.Errorf("%+v, %q", r.summary.Requests, r.summary.Invalid)
	}
}

func TestRepeatedRunsAreAggregated(t *testing.T) {
	for args, want := range map[string]string{
		"--num-profile-runs 4": "[4,20,0,3.18]",
		"--num-profile-runs 9 --convergence-metric request_latency": "[3,20,0,4.30]",
	} {
		r := profile(t, "--artifact-dir out --request-count 4 --isl 64 --osl 2 --warmup-request-count 1 "+args)
		text, err := os.ReadFile("out/aggregate/profile_export_aiperf_aggregate.json")
		must(t, err)
		latency := gjson.GetBytes(text, "metrics.request_latency_p99")
		got := fmt.Sprintf("[%v,%v,%v,%.2f]", gjson.GetBytes(text, "metadata.num_profile_runs"), latency.Get("mean"), latency.Get("std"), latency.Get("t_critical").Num)
		if got != want || r.summary.Tokens.Cached > 0 || r.summary.WarmupRequests > 0 || !compat.Exists("out/profile_runs/run_0003/profile_export_aiperf.json") {
			t.Errorf("%s: got %s, want %s; the last run had %+v", args, got, want, r.summary.Tokens)
		}
	}
}

const configFile = `
schemaVersion: "2.0"
randomSeed: 7
variables: {half: "{{ whole // 2 }}", whole: 24}
benchmark:
  models: {items: [{name: "${TEST_MODEL:m}"}]}
  endpoint: {url: "serve.test/v1/chat/completions", streaming: true, headers: {X-Team: a}, extra: {topK: 1, ignore_eos: true}}
  dataset: {type: synthetic, prompts: {isl: {mean: "{{ half }}", stddev: 0}, osl: 3}}
  phases:
    - {name: warmup, type: concurrency, concurrency: 2, requests: 2}
    - {name: steady, kind: profiling, type: constant, rate: 4, duration: 1100ms, gracePeriod: 1m}
  slos: {time_to_first_token: 500}
  artifacts: {dir: out, summary: [json]}
  serverMetrics: {enabled: false}
`

func TestAConfigFileMeansWhatItsFlagsDo(t *testing.T) {
	r := withFiles(t, "--config c.yaml", "c.yaml", configFile)
	wire := r.wire["serve.test:80"]
	if r.totals() != "[4.0,48.0,12.0]" || r.dir != "out" || r.summary.WarmupRequests != 2 || r.export.Get("good_request_count.avg").Num != 4 ||
		!strings.Contains(wire, `"topK":1`) || !strings.Contains(wire, "X-Team: a") || strings.Contains(wire, "/metrics") {
		t.Errorf("%s in %s; %s", r.totals(), r.dir, r.stderr)
	}
	if got := withFiles(t, "-f c.yaml --osl 5", "c.yaml", configFile).totals(); got != "[4.0,48.0,20.0]" {
		t.Errorf("with a flag on top: %s", got)
	}
	r = withFiles(t, "-f c.yaml", "c.yaml", configFile+"sweep: {type: zip, parameters: {rate: [2, 8], datasets.default.prompts.isl: [5, 6]}}")
	if r.totals() != "[8.0,48.0,24.0]" || r.dir != filepath.Join("out", "request_rate_8__isl_6") {
		t.Errorf("the last run of a sweep: %s in %s", r.totals(), r.dir)
	}
	inline := "benchmark: {model: m, endpoint: {url: serve.test}, dataset: {type: file, records: [{text: a b, output_length: 2}]}, phases: {type: concurrency, requests: 3}}"
	if got := withFiles(t, "-f c.yaml", "c.yaml", inline).totals(); got != "[3.0,6.0,6.0]" {
		t.Errorf("records in line: %s", got)
	}
	for old, c := range map[string][2]string{
		"streaming": {"streamin", `c.yaml:7: benchmark.endpoint.streamin: unknown key; did you mean "streaming"?`},
		"rate: 4":   {"rate: -4", "c.yaml:11: --request-rate: -4 is out of range"},
		":m}":       {"}", "TEST_MODEL is not set"},
		"{{ half":   {"{{ halv", `did you mean "half"`},
		"warmup,":   {"first,", "one warm-up and then one profiling phase"},
	} {
		if got := withFiles(t, "-f c.yaml", "c.yaml", strings.Replace(configFile, old, c[0], 1)).totals(); !strings.Contains(got, c[1]) {
			t.Errorf("%s: got %s, want %s", c[0], got, c[1])
		}
	}
}

func TestAConfigFileIsCheckedAndExpanded(t *testing.T) {
	path := write(t, configFile+"sweep: {parameters: {rate: [2, 8]}}")
	for args, want := range map[string]string{"validate " + path: "is valid", "expand " + path + " --full": "\n---\n"} {
		var stdout bytes.Buffer
		must(t, Tool().Main(t.Context(), &compat.Env{Stdout: &stdout, Stderr: io.Discard}, strings.Fields("config "+args)))
		if !strings.Contains(stdout.String(), want) {
			t.Errorf("%s printed %s", args, &stdout)
		}
	}
}

func FuzzConfigFile(f *testing.F) {
	f.Add(configFile + "sweep: {parameters: {concurrency: [1, 2]}}\nmultiRun: {numRuns: 2}")
	f.Fuzz(func(t *testing.T, text string) {
		t.Chdir(t.TempDir())
		t.Setenv("XDG_CACHE_HOME", t.TempDir())
		must(t, os.WriteFile("c.yaml", []byte(text), 0o600))
		var stdout bytes.Buffer
		err := Tool().Main(t.Context(), &compat.Env{Stdout: &stdout, Stderr: new(bytes.Buffer)}, []string{"profile", "-f", "c.yaml", "--print"})
		if err == nil && stdout.Len() == 0 {
			t.Error("it was accepted, and gave no scenario")
		}
	})
}
