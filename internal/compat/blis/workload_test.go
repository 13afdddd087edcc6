package blis

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
)

const arrivalsOnly = "--admission-policy reject-all"

const phased = `
aggregate_rate: 40
clients:
  - {id: a, rate_fraction: 0.7, TINY, lifecycle: {windows: [{start_us: 0, end_us: 50000000}]}}
  - {id: b, rate_fraction: 0.3, TINY, lifecycle: {windows: [{start_us: 0, end_us: 50000000}]}}
  - {id: c, rate_fraction: 1.0, TINY, lifecycle: {windows: [{start_us: 50000000, end_us: 100000000}]}}`

func TestEachPhaseGetsTheAggregateRate(t *testing.T) {
	inScratch(t)
	all := traced(t, phased, arrivalsOnly)
	near(t, "a", len(all.between(0, 50).with("client_id", "a")), 28*50, 0)
	near(t, "b", len(all.between(0, 50).with("client_id", "b")), 12*50, 0)
	near(t, "c", len(all.between(50, 100).with("client_id", "c")), 40*50, 0)
	near(t, "all", len(all), 4000, 0)
}

func TestWindowsRoundUpAndAreHalfOpen(t *testing.T) {
	inScratch(t)
	for seed := range 10 {
		all := traced(t, `clients: [{id: a, TINY, lifecycle: {windows: [
  {start_us: 1000000, end_us: 2000000, trace_rate: 10.2},
  {start_us: 2000000, end_us: 3000000, trace_rate: 0.01, input_distribution: {type: constant, params: {value: 7}}},
  {start_us: 3000000, end_us: 4000000, trace_rate: 3}]}}]`, fmt.Sprint(arrivalsOnly, " --seed ", seed))
		if got := []int{len(all.between(1, 2)), len(all.between(2, 3).with("input_tokens", "7")), len(all.between(3, 4)), len(all)}; !slices.Equal(got, []int{11, 1, 3, 15}) {
			t.Errorf("seed %d: the windows and the run hold %v", seed, got)
		}
	}
}

func TestArrivalProcesses(t *testing.T) {
	inScratch(t)
	for arrival, want := range map[string]struct{ gapUs, cv float64 }{
		"{process: poisson}": {1e4, 1}, "{}": {1e4, 1}, "{process: constant}": {1e4, 0}, "{process: gamma, cv: 2}": {1e4, 2}, "{process: weibull, cv: 0.5}": {1e4, 0.5},
		"{process: gamma, shape: 4, scale: 500}": {2000, 0.5}, "{process: weibull, shape: 1, scale: 3000}": {3000, 1},
	} {
		times := traced(t, "aggregate_rate: 100\nnum_requests: 4000\nclients: [{TINY, arrival: "+arrival+"}]", arrivalsOnly).column("arrival_time_us")
		for i := len(times) - 1; i > 0; i-- {
			times[i] -= times[i-1]
		}
		mean, stdDev := stat.MeanStdDev(times, nil)
		near(t, arrival+": gap", mean, want.gapUs, 0.1*want.gapUs)
		near(t, arrival+": cv", stdDev/mean, want.cv, 0.001+0.1*want.cv)
	}
}

func TestDistributions(t *testing.T) {
	inScratch(t)
	for distribution, want := range map[string]struct{ mean, least, most float64 }{
		"gaussian, params: {mean: 200, std_dev: 100, min: 150, max: 250}":                 {200, 150, 250},
		"exponential, params: {mean: 80}":                                                 {80, 1, 0},
		"constant, params: {value: 33.9}":                                                 {33, 33, 33},
		"empirical, params: {10: 3, 50: 1}":                                               {20, 10, 50},
		"lognormal, params: {mu: 4, sigma: 0.5}":                                          {math.Exp(4.125), 0, 0},
		"pareto_lognormal, params: {alpha: 5, xm: 400, mu: 3, sigma: 0, mix_weight: 0.5}": {260, 20, 0},
	} {
		lengths := traced(t, "aggregate_rate: 9\nnum_requests: 3000\nclients: [{input_distribution: {type: "+distribution+"}}]", arrivalsOnly).column("input_tokens")
		near(t, distribution, stat.Mean(lengths, nil), want.mean, 0.06*want.mean)
		if least, most := slices.Min(lengths), slices.Max(lengths); want.least > 0 && least != want.least || want.most > 0 && most != want.most {
			t.Errorf("%s: drew %v to %v", distribution, least, most)
		}
	}
}

func TestCohortPatterns(t *testing.T) {
	inScratch(t)
	cohort := func(rate, pattern, flags string) rows {
		return traced(t, "aggregate_rate: "+rate+"\ncohorts: [{id: u, population: 5, TINY, "+pattern+"}]", arrivalsOnly+flags)
	}
	day := cohort("0.2", "diurnal: {peak_hour: 14, peak_to_trough_ratio: 3}", " --horizon 86400000000")
	near(t, "two hours at the peak", len(day.between(13*3600, 15*3600)), 1440, 130)
	near(t, "two hours at the trough", len(day.between(3600, 3*3600)), 480, 80)

	spike := cohort("20", "spike: {start_time_us: 10000000, duration_us: 5000000}", "")
	near(t, "within the spike", len(spike.between(10, 15)), 100, 0)
	near(t, "in all", len(spike), 100, 0)

	drain := cohort("100", "drain: {start_time_us: 10000000, ramp_duration_us: 20000000}", "")
	near(t, "before the drain", len(drain.between(0, 10)), 1000, 110)
	near(t, "its first half", len(drain.between(10, 20)), 750, 100)
	near(t, "the rest", len(drain.between(20, 1e9)), 250, 60)
}

func TestPrefixes(t *testing.T) {
	inScratch(t)
	for keys, want := range map[string]struct{ groups, length int }{
		"prefix_group: g": {1, 50}, "prefix_length: 64": {1, 64}, "prefix_group: g, prefix_length: 64, prefix_sharing: per_member": {5, 64},
	} {
		all := traced(t, "aggregate_rate: 5\ncohorts: [{id: u, population: 5, TINY, "+keys+"}]", "--metrics-path m.json")
		near(t, keys+": groups", all.distinct("prefix_group"), want.groups, 0)
		near(t, keys+": prompt", all[0].number("prompt"), float64(100+want.length), 0)
		near(t, keys+": hit rate", *clusterOf(t, read(t, "m.json")).PromptHitRate, float64(want.length/16*16)/float64(100+want.length), 0.03)
	}
}

func TestACohortsMembersHaveTheirOwnNames(t *testing.T) {
	inScratch(t)
	all := traced(t, "aggregate_rate: 5\ncohorts: [{id: desk, population: 3, TINY, prefix_group: notes, prefix_sharing: per_member}]", "")
	named := 0
	for _, member := range []string{"-0", "-1", "-2"} {
		named += len(all.with("client_id", "desk"+member).with("prefix_group", "notes"+member))
	}
	near(t, "rows of a member and its own group", named, len(all), 0)
}

func TestRounds(t *testing.T) {
	inScratch(t)
	session := func(clientKeys, turnKeys string) rows {
		all := traced(t, "aggregate_rate: 1\nnum_requests: 30\nclients: [{TINY, "+clientKeys+"reasoning: {reason_ratio_distribution: {type: constant, params: {value: 50}},"+
			" multi_turn: {max_rounds: 3, think_time_us: 2000000, "+turnKeys+"}}}]", "")
		near(t, "sessions", all.distinct("session_id"), 10, 0)
		return all.with("session_id", all[0]["session_id"])
	}
	closed := session("", "context_growth: accumulate")
	near(t, "think time from the reply", closed[1].number("arrival_time_us")-closed[0].number("last_chunk_time_us"), 2e6, 1)
	near(t, "accumulated prompt", closed[2].number("prompt"), 320, 0)
	near(t, "reasoning", closed[0].number("reason_ratio"), 0.5, 0)
	near(t, "default timeout", closed[0].number("deadline_us")-closed[0].number("arrival_time_us"), 300e6, 0)

	open := session("closed_loop: false, ", "")
	near(t, "think time from the arrival", open[1].number("arrival_time_us")-open[0].number("arrival_time_us"), 2e6+10, 1)
	near(t, "fresh prompt", open[2].number("prompt"), 100, 0)
	near(t, "no timeout", open[0].number("deadline_us"), 0, 0)

	single := traced(t, "aggregate_rate: 5\ncohorts: [{population: 7, TINY, reasoning: {multi_turn: {max_rounds: 2, single_session: true}}}]", "")
	near(t, "requests of single sessions", len(single), 14, 0)
	near(t, "timeouts", len(traced(t, "aggregate_rate: 1\nclients: [{TINY, timeout: 1000}]", "").with("status", "timeout")), 100, 0)
}

func TestConcurrencyClientsWaitForTheirReplies(t *testing.T) {
	inScratch(t)
	all := traced(t, "num_requests: 12\nclients: [{TINY, concurrency: 4, think_time_us: 8000000}]", "")
	for user := range 4 {
		near(t, "first request", all[user].number("arrival_time_us"), float64(user)*2e6, 1)
		near(t, "think time", all[user+4].number("arrival_time_us")-all[user].number("last_chunk_time_us"), 8e6, 1)
	}
}

func TestMultimodalInput(t *testing.T) {
	inScratch(t)
	keys := "text_distribution: {type: constant, params: {value: 5}}"
	for i, kind := range []string{"image", "audio", "video"} {
		keys += fmt.Sprintf(", %s_distribution: {type: constant, params: {value: %d}}, %[1]s_count_distribution: {type: constant, params: {value: %[3]d}}", kind, 100*(i+1), i+2)
	}
	r := traced(t, "clients: [{multimodal: {"+keys+"}}]", arrivalsOnly)[0]
	if got := strings.Join([]string{r["text_tokens"], r["image_tokens"], r["audio_tokens"], r["video_tokens"], r["input_tokens"]}, " "); got != "5 200 600 1200 2005" {
		t.Errorf("text, image, audio, video and all tokens are %s", got)
	}
}

func TestNetworkFormula(t *testing.T) {
	inScratch(t)
	lone := func(network string) row { return traced(t, "num_requests: 1\nclients: [{TINY"+network+"}]", "")[0] }
	local, remote := lone(""), lone(", network: {rtt_ms: 50, bandwidth_mbps: 0.1}")
	const tokenUs = 32 / 0.1
	near(t, "added TTFT", remote.number("first_chunk_time_us")-local.number("first_chunk_time_us"), 50e3+100*tokenUs, 1)
	near(t, "added E2E", remote.number("last_chunk_time_us")-local.number("last_chunk_time_us"), 50e3+110*tokenUs, 1)
}

func TestInferencePerf(t *testing.T) {
	inScratch(t)
	const block = "inference_perf: {stages: [{rate: 2.55, duration: 10}], shared_prefix: {num_unique_system_prompts: 2, num_users_per_system_prompt: 3," +
		" system_prompt_len: 32, question_len: 8, output_len: 2, enable_multi_turn_chat: %v}}"
	for _, chats := range []bool{false, true} {
		all := traced(t, fmt.Sprintf(block, chats), "")
		near(t, "requests", len(all), 25, 0)
		near(t, "the first user's", len(all.with("client_id", "prompt-0-user-0")), 5, 0)
		near(t, "prefixes", all.distinct("prefix_group"), 2, 0)
		near(t, "longest prompt", slices.Max(all.column("prompt")), 40, 0)
		near(t, "sessions", all.distinct("session_id"), map[bool]int{false: 1, true: 6}[chats], 0)
		if converted := traced(t, blis(t, "convert inference-perf --spec spec.yaml"), ""); fmt.Sprint(converted) != fmt.Sprint(all) {
			t.Error("the converted spec gives other traffic")
		}
	}
}

func TestServeGen(t *testing.T) {
	inScratch(t)
	for id, rate := range []int{2, 3} {
		write(t, fmt.Sprintf("data/chunk-%d-trace.csv", id), fmt.Sprintf("0,0,0,,0,0\r\n28800,%d,1.5,Gamma,1,1\r\n29400,%[1]d,1.5,Gamma,1,1\r\n30000,%[1]d,1.5,Gamma,1,1\r\n", rate))
		write(t, fmt.Sprintf("data/chunk-%d-dataset.json", id), `{"0": {"input_tokens": "{9: 1}", "output_tokens": "{9: 1}"},
			"21600": {"input_tokens": "{100: 0.5, 400: 0.5}", "output_tokens": "{20: 1.0}"}, "43200": {"input_tokens": "{}", "output_tokens": "{}"}}`)
	}
	for _, spec := range []string{"servegen_data: {path: data}", blis(t, "convert servegen --path data --drain-timeout-seconds 0")} {
		all := traced(t, spec, arrivalsOnly)
		near(t, "requests in the morning", len(all.between(600, 1200).with("output_tokens", "20")), 5*600, 0)
		near(t, "classes", all.distinct("slo_class"), 2, 0)
		near(t, "geometric mean of the input", stat.GeometricMean(all.column("input_tokens"), nil), 200, 10)
	}
}

func TestComposeKeepsAbsoluteRates(t *testing.T) {
	inScratch(t)
	write(t, "chat.yaml", "aggregate_rate: 60\nclients: [{id: a, rate_fraction: 3, slo_class: critical}, {id: b, rate_fraction: 1, slo_class: batch}]")
	write(t, "batch.yaml", "aggregate_rate: 40\ncohorts: [{id: a, population: 4, rate_fraction: 1}]")
	all := traced(t, blis(t, "compose --from chat.yaml --from batch.yaml"), arrivalsOnly+" --horizon 100000000")
	for client, rate := range map[string]float64{"a": 45, "b": 15, "a~2-0": 10, "a~2-3": 10} {
		near(t, client, float64(len(all.with("client_id", client)))/100, rate, 2.5)
	}
	write(t, "phased.yaml", strings.ReplaceAll(phased, "TINY, ", ""))
	if _, stderr, err := try(t, "compose --from phased.yaml --from batch.yaml"); err != nil || !strings.Contains(stderr, `"a~2" goes from 40 to 26.67`) {
		t.Errorf("a rate that no weight can keep gave %v and %q", err, stderr)
	}
}

func TestVersionOneClasses(t *testing.T) {
	inScratch(t)
	all := traced(t, "aggregate_rate: 5\nclients: [{id: a, rate_fraction: 1, slo_class: realtime}, {id: b, rate_fraction: 1, slo_class: interactive}]", arrivalsOnly)
	if a, b := all.with("client_id", "a")[0]["slo_class"], all.with("client_id", "b")[0]["slo_class"]; a != "critical" || b != "standard" {
		t.Errorf("the classes are %s and %s", a, b)
	}
}

var badSpecs = map[string]string{
	"clients:\n- {id: a, rate_fraction: 1, slo_class: batch}\n- {id: b, rate_fraction: 1}":          `spec.yaml:3: clients.1: "b" has no slo_class`,
	"clients: [{slo_class: batch, rate_fraction: 1}]\ncohorts: [{population: 2, rate_fraction: 1}]": "to all or to none",
	"version: '2'\nclients: [{slo_class: realtime}]":                                                "write critical",
	"clients: [{prefix_grup: g}]":                                          `did you mean "prefix_group"`,
	"clients: [{model: other}]":                                            "not in the catalogue",
	"clients: [{rate_fraction: -1}]":                                       "out of range",
	"clients: [{input_distribution: {type: gaussian, params: {mean: 5}}}]": "std_dev: this is required",
	"clients: [{lifecycle: {windows: [{start_us: 5, end_us: 5}]}}]":        "not after",
	"cohorts: [{population: 2, prefix_sharing: per_member}]":               "needs a prefix_group",
	"servegen_data: {path: nowhere}":                                       "name a folder",
	"seed: 1":                                                              "not a workload spec",
	"":                                                                     "spec.yaml",
}

func TestBadSpecs(t *testing.T) {
	inScratch(t)
	for text, want := range badSpecs {
		write(t, "spec.yaml", text)
		if _, _, err := try(t, "run --workload-spec spec.yaml"+qwen); !badinput.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzFiles(f *testing.F) {
	for text := range badSpecs {
		f.Add(text)
	}
	f.Add(strings.ReplaceAll(phased, "TINY, ", ""))
	f.Add(scalingPolicy)
	f.Fuzz(func(t *testing.T, text string) {
		file, err := schema.ParseYAML("file.yaml", []byte(text))
		if err != nil || file.Kind != schema.Mapping || hasAny(file, "servegen_data") {
			return
		}
		d := compat.NewDraft(nil)
		translateFile(d, "", file)
		if d.Done() == nil {
			_, err = d.Scenario.Validate()
		}
		if err != nil && !badinput.Is(err) || d.Err() != nil && !badinput.Is(d.Err()) {
			t.Errorf("not bad input: %v, %v", err, d.Err())
		}
	})
}
