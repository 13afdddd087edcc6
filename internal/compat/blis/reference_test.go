package blis

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/testkit/shareddata"
)

// yamlBlocks finds the examples of BLIS's guide, which is plain text.
func yamlBlocks(guide string) (blocks []string) {
	opens, continues := regexp.MustCompile(`^(version|clients|aggregate_rate):`), regexp.MustCompile(`^([a-z_]+:| |\n)`)
	inside := false
	for line := range strings.Lines(guide) {
		if !inside && opens.MatchString(line) {
			blocks = append(blocks, "")
			inside = true
		}
		inside = inside && continues.MatchString(line)
		if inside {
			blocks[len(blocks)-1] += line
		}
	}
	return blocks
}

func TestTheGuidesExamplesRunAsWritten(t *testing.T) {
	guide, examples := read(t, shareddata.Path(t, "seeds/blis.txt")), shareddata.Path(t, "formats/samples/blis/workloads")
	inScratch(t)
	blocks := yamlBlocks(guide)
	near(t, "YAML examples", len(blocks), 11, 0)
	for _, block := range blocks {
		write(t, "spec.yaml", block)
		if b := clusterOf(t, blis(t, "run --num-instances 4 --workload-spec spec.yaml"+qwen)); b.Completed < 100 || b.Completed != b.Injected {
			t.Errorf("%s gave %+v", block, b)
		}
	}
	for i, name := range []string{"chat.yaml", "rag.yaml", "batch.yaml"} {
		write(t, name, blocks[i])
	}
	if err := os.Symlink(examples, "examples"); err != nil {
		t.Fatal(err)
	}
	guide = strings.NewReplacer("\\\n", "", "http://localhost:8000", serve(t)).Replace(guide)
	commands := regexp.MustCompile(`(?m)^\./blis ([^>\n]*)(?:> (.*))?`).FindAllStringSubmatch(guide, -1)
	near(t, "commands", len(commands), 8, 0)
	for _, command := range commands {
		if testing.Short() && strings.HasPrefix(command[1], "observe") { // it sends for ten seconds
			continue
		}
		stdout := blis(t, command[1])
		if file := command[2]; file != "" {
			write(t, file, stdout)
			stdout = blis(t, "run --workload-spec "+file+qwen)
		}
		if b := clusterOf(t, stdout); b.Completed < 100 || b.Completed != b.Injected {
			t.Errorf("%s gave %+v", command[0], b)
		}
	}
}

// departures are the facts in which BLIS does other than its guide says, and what the guide gives.
var departures = map[string]struct{ want, tolerance float64 }{
	// BLIS overshoots num_requests, here 500 and 300, by finishing every session that has begun.
	"multiturn-chat-demo requests": {500, 0}, "multiturn-chat-demo first_round_requests": {100, 0},
	"guide-cohort-agents requests": {300, 0}, "guide-cohort-agents first_round_requests": {30, 0},
	// BLIS runs a diurnal cohort at its peak rate from midnight. On the sine, 4,700 requests at 140 × 0.378 a second take 89 s.
	"guide-cohorts-diurnal-spike rate_per_s": {56.3, 4},
}

func fact(all rows, name string) float64 {
	name, client, _ := strings.Cut(name, ":")
	some := all.where(func(r row) bool { return strings.HasPrefix(r["client_id"], client) })
	name, firstOnly := strings.CutPrefix(name, "first_round_")
	if firstOnly {
		some = some.with("round_index", "0")
	}
	n := float64(len(some))
	return map[string]float64{
		"requests": n, "share": n / float64(len(all)), "rate_per_s": n / slices.Max(some.column("arrival_time_us")) * 1e6,
		"mean_input_tokens": stat.Mean(some.column("prompt"), nil), "mean_output_tokens": stat.Mean(some.column("output_tokens"), nil),
		"median_input_tokens": stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(some.column("prompt"))), nil),
		"max_round_index":     slices.Max(some.column("round_index")),
	}[name]
}

func TestFactsMeasuredWithBLIS(t *testing.T) {
	samples := shareddata.Path(t, "formats/samples")
	inScratch(t)
	facts, traces := readRows(t, filepath.Join(samples, "expected.csv")), map[string]rows{}
	for _, f := range facts {
		if traces[f["file"]] == nil {
			flags := f["extra_flags"]
			if !strings.Contains(flags, "--num-instances") {
				flags += " " + arrivalsOnly
			}
			traces[f["file"]] = traced(t, read(t, filepath.Join(samples, f["file"])), flags)
		}
		name, want, tolerance := trimExtension(filepath.Base(f["file"]))+" "+f["fact"], f.number("expected"), f.number("tolerance_abs")
		if own, departs := departures[name]; departs {
			want, tolerance = own.want, own.tolerance
		}
		near(t, name, fact(traces[f["file"]], f["fact"]), want, tolerance)
	}
	t.Logf("%d facts of %d files, %d of them departures", len(facts), len(traces), len(departures))
}

// keysOf lists the paths of a JSON document, with # for any item of a list.
func keysOf(document string) []string {
	keys := map[string]bool{}
	var walk func(path string, value gjson.Result)
	walk = func(path string, value gjson.Result) {
		keys[path] = true
		if value.IsObject() || value.IsArray() {
			for key, child := range value.ForEach {
				if value.IsArray() {
					walk(path+".#", child)
				} else {
					walk(path+"."+key.Str, child)
				}
			}
		}
	}
	walk("", gjson.Parse(document))
	return slices.Sorted(maps.Keys(keys))
}

func TestSampleFiles(t *testing.T) {
	samples := shareddata.Path(t, "formats/samples/blis")
	inScratch(t)
	if err := os.CopyFS(".", os.DirFS(samples)); err != nil {
		t.Fatal(err)
	}
	workloads, _ := filepath.Glob("workloads/*")
	policies, _ := filepath.Glob("policies/*")
	near(t, "files", len(workloads)+len(policies), 15, 0)
	for i, workload := range workloads {
		stdout := blis(t, fmt.Sprintf("run --num-instances 4 --num-requests 200 --workload-spec %s --policy-config %s --defaults-filepath defaults.yaml "+
			"--hardware-config hardware_config.json --model-config-folder model_configs/qwen3-14b"+qwen, workload, policies[i%len(policies)]))
		near(t, workload, clusterOf(t, stdout).Completed, 200, 0)
	}

	const theirTrace = " --trace-header trace/trace.yaml --trace-data trace/trace.csv "
	stdout := blis(t, "replay --num-instances 2 --results-path results.json --metrics-path m.json"+theirTrace+qwen)
	ours, theirs := clusterOf(t, read(t, "m.json")), clusterOf(t, read(t, "trace/run-metrics.json"))
	if ours.Completed != theirs.Completed || ours.InputTokens != theirs.InputTokens || ours.OutputTokens != theirs.OutputTokens || math.Abs(*ours.CacheHitRate-*theirs.CacheHitRate) > 0.02 {
		t.Errorf("the replay gave %+v, and BLIS %+v", ours, theirs)
	}
	headings := regexp.MustCompile(`=== .* ===`)
	if got, want := headings.FindAllString(stdout, -1), headings.FindAllString(read(t, "trace/run-stdout.txt"), -1); !slices.Equal(got, want) {
		t.Errorf("printed %v, want %v", got, want)
	}
	blis(t, "calibrate --sim-results trace/replay-results.json --report report.json"+theirTrace)
	for written, sample := range map[string]string{"m.json": "run-metrics.json", "results.json": "replay-results.json", "report.json": "calibration.json"} {
		got := slices.DeleteFunc(keysOf(read(t, written)), func(key string) bool { return key == ".prompt_hit_rate" })
		if want := keysOf(read(t, "trace/"+sample)); !slices.Equal(got, want) {
			t.Errorf("%s has %v, want %v", written, got, want)
		}
	}
	report, sample := read(t, "report.json"), read(t, "trace/calibration.json")
	for _, key := range keysOf(sample) {
		if want := gjson.Get(sample, strings.TrimPrefix(key, ".")); strings.HasPrefix(key, ".metrics") && !want.IsObject() {
			if got := gjson.Get(report, key[1:]); got.Str != want.Str || math.Abs(got.Num-want.Num) > 1e-6 {
				t.Errorf("%s is %v, and BLIS has %v", key, got, want)
			}
		}
	}
}

// This regression test pins our values for the guide's two figures, which docs/blis.md reports. After a
// refit of the step times, run it with -v and copy the new values to both places.
func TestTheGuidesFigures(t *testing.T) {
	inScratch(t)
	for requests, want := range map[int]float64{1000: 13.4, 10_000: 15.2} {
		rate := clusterOf(t, blis(t, fmt.Sprint("run --latency-model roofline --rate 100 --timeout -1 --num-requests ", requests, qwen))).ResponsesPerS
		t.Logf("saturated by %d requests: %.1f a second", requests, rate)
		near(t, "requests a second", rate, want, 0.02*want)
	}
	p99 := func(arrival string, seed int) float64 {
		write(t, "spec.yaml", "aggregate_rate: 10\nnum_requests: 2000\nclients: [{arrival: "+arrival+
			", input_distribution: {type: exponential, params: {mean: 512}}, output_distribution: {type: exponential, params: {mean: 256}}}]")
		return clusterOf(t, blis(t, fmt.Sprint("run --workload-spec spec.yaml --seed ", seed, qwen))).TTFTP99
	}
	for seed, want := range map[int]float64{1: 3.60, 2: 2.94, 3: 3.07} {
		steady, bursty := p99("{process: poisson}", seed), p99("{process: gamma, cv: 3.5}", seed)
		t.Logf("seed %d: p99 TTFT %.0f ms for Poisson and %.0f ms for gamma, %.2f times", seed, steady, bursty, bursty/steady)
		near(t, "p99 TTFT of bursts over that of Poisson arrivals", bursty/steady, want, 0.03*want)
	}
}
