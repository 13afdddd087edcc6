package fleetimport

import (
	"context"
	"flag"
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/live/history"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// These are vLLM's buckets, less those that the tests leave empty.
var (
	lengthBounds = []float64{10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000, 20000}
	ttftBounds   = []float64{.02, .04, .06, .08, .1, .25, .5, .75, 1, 2.5}
	tpotBounds   = []float64{.01, .025, .05, .075}
	e2eBounds    = []float64{.5, 1, 2, 5, 10, 20, 40}
)

var exampleDir = flag.String("example", "", "Copy what is imported from the fleet with a hidden profile to this new folder, as for examples/fleet.")

func parse(text string) *scenario.Scenario { return must(scenario.Parse("test.yaml", []byte(text))) }

func importFrom(t *testing.T, q history.Query, known string) (*Result, string) {
	t.Helper()
	q.Timeout = time.Minute
	dir := t.TempDir()
	answer, err := Request{Query: q, Scenario: parse(known)}.Run(t.Context(), study.Env{Target: study.Simulator, Out: dir})
	if err != nil {
		t.Fatal(err)
	}
	return answer.(*Result), dir
}

func expectNear(t *testing.T, what string, got, want, share float64) {
	t.Helper()
	t.Logf("%s: %.4g, truly %.4g", what, got, want)
	if !(math.Abs(got-want) <= share*want) {
		t.Errorf("%s is %.4g, want %.4g within %g%%", what, got, want, 100*share)
	}
}

// hiddenProfile writes step times that differ from the built-in ones in decode, in prefill and in the front end.
func hiddenProfile(t *testing.T) string {
	p := new(*profile.BuiltIn())
	for term := range profile.NumTerms {
		switch {
		case term == profile.FrontEndUs:
			p.Terms[term] *= 2
		case profile.Specs[term].Share && strings.Contains(term.String(), "efficiency"):
			p.Terms[term] *= 0.7 + 0.05*float64(term%3)
		}
	}
	path := filepath.Join(t.TempDir(), "hidden.yaml")
	if err := os.WriteFile(path, must(p.YAML()), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// recordHistory simulates a fleet and scrapes each replica every minute, as vLLM. One replica restarts
// with its counters at 0, one comes back under another name, and for a while Prometheus itself is down.
func recordHistory(t *testing.T, truth *scenario.Scenario) (*result.Summary, []byte) {
	const interval, model = time.Minute, "meta-llama/Llama-3.1-8B-Instruct"
	pool, length := truth.Cluster.Pools["default"], time.Duration(truth.Duration)
	replica := must(latency.Resolve(truth, pool))
	scrapes := int(length/interval) + 1
	type gauges struct{ running, waiting, tokens float64 }
	var (
		past      = archive{}
		exporters = make([]*exporter, pool.Replicas)
		seen      = make([][]gauges, pool.Replicas)
		scraped   int
	)
	for i := range exporters {
		exporters[i], seen[i] = newExporter(), make([]gauges, scrapes+100)
	}
	labels := func(i, scrape int) (text string, up bool) {
		pod := fmt.Sprint("llama-", i)
		if i == 1 && scrape >= 2*scrapes/3 {
			pod += "-new"
		}
		isDown := scrape >= scrapes/2 && scrape < scrapes/2+12 || i == 0 && scrape == scrapes/4
		return labelsOf("instance", pod+":8000", "pod", pod, "job", "vllm", "model_name", model, "engine", "0"), !isDown
	}
	summary := must(runner.Run(t.Context(), truth, runner.Options{OnRecord: func(r *result.Record) {
		for ; time.Duration(scraped)*interval < r.Done && scraped < scrapes; scraped++ {
			for i, e := range exporters {
				if text, up := labels(i, scraped); up {
					e.scrape(past, text, time.Duration(scraped)*interval)
				}
				if i == 0 && scraped == scrapes/4-1 || i == 1 && scraped == 2*scrapes/3-1 {
					exporters[i] = newExporter()
				}
			}
		}
		e := exporters[r.Replica]
		e.counters["vllm:request_success_total"]++
		e.counters["vllm:prefix_cache_queries_total"] += float64(r.Input)
		e.counters["vllm:prefix_cache_hits_total"] += float64(r.Cached)
		e.observe("vllm:request_prompt_tokens", lengthBounds, float64(r.Input))
		e.observe("vllm:request_generation_tokens", lengthBounds, float64(r.Output))
		e.observe("vllm:time_to_first_token_seconds", ttftBounds, (r.First - r.Sent).Seconds())
		e.observe("vllm:e2e_request_latency_seconds", e2eBounds, (r.Done - r.Sent).Seconds())
		if r.Output > 1 {
			e.observe("vllm:request_time_per_output_token_seconds", tpotBounds, (r.Done-r.First).Seconds()/float64(r.Output-1))
		}
		for scrape := int(r.Sent/interval) + 1; time.Duration(scrape)*interval < r.Done; scrape++ {
			g, at := &seen[r.Replica][scrape], time.Duration(scrape)*interval
			if at < r.Scheduled {
				g.waiting++
				continue
			}
			g.running++
			g.tokens += float64(r.Input-r.Cached) + float64(r.Output)*float64(at-r.Scheduled)/float64(r.Done-r.Scheduled)
		}
	}}))
	for i := range exporters {
		for scrape, g := range seen[i][:scrapes] {
			if text, up := labels(i, scrape); up {
				at := time.Duration(scrape) * interval
				past.add("vllm:num_requests_running", text, at, g.running)
				past.add("vllm:num_requests_waiting", text, at, g.waiting)
				past.add("vllm:kv_cache_usage_perc", text, at, g.tokens/float64(replica.KVBlocks*replica.BlockSize))
				past.add("vllm:cache_config_info", text+","+labelsOf("block_size", "16", "num_gpu_blocks", fmt.Sprint(replica.KVBlocks)), at, 1)
			}
		}
	}
	return summary, past.text()
}

func capacityOf(t *testing.T, s *scenario.Scenario) float64 {
	if err := s.Set("slo", "ttft.p99<600ms,tpot.p99<40ms"); err != nil {
		t.Fatal(err)
	}
	answer := must(capacity.Request{Scenario: s, Options: capacity.Options{Seeds: 1}}.Run(t.Context(), study.Env{Target: study.Simulator}))
	return answer.(*capacity.Result).RatePerS
}

// The slow tier runs a whole day, and otherwise the day's cycle takes three hours.
func TestAFleetWithAHiddenProfileIsRecovered(t *testing.T) {
	day := 3 * time.Hour
	if os.Getenv("LOADLINE_SLOW") != "" {
		day = 24 * time.Hour
	}
	truth := parse(fmt.Sprintf(`{model: llama-3.1-8b, duration: %v, rate: 9, diurnal: {ratio: 4, peak: %v, period: %[1]v},
  prefix: {tokens: 800, pool: 4}, input: {dist: lognormal, median: 900, sigma: 0.8, max: 16000}, output: {dist: gamma, mean: 250, stddev: 180},
  cluster: {gpu: h100, replicas: 2, profile: %[3]q}}`, day, day*3/5, hiddenProfile(t)))
	summary, past := recordHistory(t, truth)
	url := startPrometheus(t, "", past)
	found, dir := importFrom(t, history.Query{URL: url, From: epoch, To: epoch.Add(day)}, "cluster: {gpu: h100}")
	t.Log(found.Warnings)
	if *exampleDir != "" {
		if err := os.CopyFS(*exampleDir, os.DirFS(dir)); err != nil {
			t.Fatal(err)
		}
	}

	requests := float64(summary.Requests.OK)
	expectNear(t, "the rate", found.RatePerS, requests/day.Seconds(), 0.03)
	if found.Replicas != 2 || !found.AllNotices().Has("history-gaps") {
		t.Errorf("%d replicas, with %q", found.Replicas, found.Warnings)
	}
	e, before := found.Backtest.ErrorPct, found.Backtest.BeforePct
	t.Logf("held out: TTFT %.1f%% (%.1f%% before), TPOT %.1f%% (%.1f%% before), batch %.1f%%, KV use %.1f%%", *e.TTFT, *before.TTFT, *e.TPOT, *before.TPOT, *e.Batch, *e.KVUse)
	if *e.TPOT > 5 || *e.TTFT > 15 || *before.TPOT < 10 {
		t.Error("the fit should bring TPOT from over 10% to within 5%, and TTFT within 15%")
	}

	imported := must(scenario.Load(filepath.Join(dir, ScenarioFile)))
	replayed := must(runner.Run(t.Context(), imported, runner.Options{}))
	n := float64(replayed.Requests.OK)
	expectNear(t, "the scenario's requests", n, requests, 0.03)
	expectNear(t, "its mean input", float64(replayed.Tokens.Input)/n, float64(summary.Tokens.Input)/requests, 0.03)
	expectNear(t, "its mean output", float64(replayed.Tokens.Output)/n, float64(summary.Tokens.Output)/requests, 0.03)
	expectNear(t, "its hit rate", replayed.Cache.HitRate, summary.Cache.HitRate, 0.03)
	expectNear(t, "its mean TPOT", replayed.TPOT.Mean, summary.TPOT.Mean, 0.05)

	steady := truth.Clone()
	steady.Clients["default"].Diurnal, steady.Duration = nil, scenario.Duration(5*time.Minute)
	peak := must(scenario.Load(filepath.Join(dir, PeakFile)))
	peak.Duration = steady.Duration
	expectNear(t, "the steady capacity", capacityOf(t, peak), capacityOf(t, steady), 0.10)
	if day == 24*time.Hour {
		expectNear(t, "the capacity over the day", capacityOf(t, imported), capacityOf(t, truth), 0.10)
	}
}

// steadyFleets is two hours of several fleets, each under a namespace. Every pool serves 2 requests a second.
func steadyFleets() []byte {
	past := archive{}
	for scrape := range 241 {
		at := time.Duration(scrape) * 30 * time.Second
		requests := 60 * float64(scrape)
		for role, output := range map[string]float64{"prefill": 1, "decode": 200} {
			// Two jobs scrape the same pods.
			for _, job := range []string{"pods", "services"} {
				labels := labelsOf("namespace", "split", "instance", role, "job", job, "model_name", "llama-3.1-8b")
				past.add("vllm:request_success_total", labels, at, requests)
				past.add("vllm:prompt_tokens_total", labels, at, 1000*requests)
				past.add("vllm:generation_tokens_total", labels, at, output*requests)
				past.add("vllm:num_requests_running", labels, at, 3)
			}
		}
		for _, rank := range []string{"0", "1"} {
			labels := labelsOf("namespace", "ranks", "instance", "r", "engine", rank, "model_name", "llama-3.1-8b")
			past.add("vllm:request_success_total", labels, at, requests/2)
			past.add("vllm:prompt_tokens_total", labels, at, 1000*requests/2)
			past.add("vllm:generation_tokens_total", labels, at, 200*requests/2)
			past.add("vllm:num_requests_running", labels, at, 3)
		}
		labels := labelsOf("namespace", "sglang", "instance", "s", "model_name", "llama-3.1-8b")
		past.add("sglang:num_requests_total", labels, at, requests)
		past.add("sglang:prompt_tokens_total", labels, at, 1000*requests)
		past.add("sglang:generation_tokens_total", labels, at, 200*requests)
		past.add("sglang:cached_tokens_total", labels, at, 250*requests)
		past.add("sglang:inter_token_latency_seconds_sum", labels, at, 0.008*199*requests)
		past.add("sglang:inter_token_latency_seconds_count", labels, at, 199*requests)
		for rank := range 8 {
			past.add("sglang:num_running_reqs", labels+","+labelsOf("tp_rank", fmt.Sprint(rank)), at, 4)
		}
		for _, model := range []string{"ours", "other"} {
			labels = labelsOf("namespace", "trt", "instance", model, "model_name", model)
			past.add("trtllm_request_success_total", labels, at, requests)
			past.add("trtllm_prompt_tokens_total", labels, at, 1000*requests)
			past.add("trtllm_generation_tokens_total", labels, at, 200*requests)
			past.add("trtllm_max_batch_size_static", labels, at, 48)
		}
	}
	return past.text()
}

func TestEachEngineIsCountedOnce(t *testing.T) {
	url := startPrometheus(t, "", steadyFleets())
	query := func(selector string) history.Query {
		return history.Query{URL: url, Selector: selector, From: epoch, To: epoch.Add(2 * time.Hour), Window: 30 * time.Minute, Timeout: time.Minute}
	}
	for selector, holds := range map[string]func(*Result, *scenario.Scenario) bool{
		"namespace=split": func(r *Result, s *scenario.Scenario) bool {
			return r.Replicas == 1 && r.PrefillReplicas == 1 && s.Cluster.Pools["prefill"].Role == "prefill"
		},
		"namespace=ranks": func(r *Result, s *scenario.Scenario) bool {
			return r.Replicas == 2 && s.Cluster.Pools["default"].DP == 1 && slices.Contains(r.Unknowns, Unknown{"The router", "round-robin", "--router"})
		},
		`{namespace="sglang"}`: func(r *Result, s *scenario.Scenario) bool {
			pool := s.Cluster.Pools["default"]
			return r.HitRate == 0.25 && r.Backtest.Observed.Batch == 4 && pool.Engine.Kind == scenario.SGLang && pool.DP == 1 && *r.Backtest.ErrorPct.TPOT < 5
		},
		`namespace=~"t.*",model_name='ours'`: func(r *Result, s *scenario.Scenario) bool {
			return s.Cluster.Pools["default"].Engine.MaxSeqs == 48 && r.AllNotices().Has("no-backtest")
		},
	} {
		t.Run(selector, func(t *testing.T) {
			found, dir := importFrom(t, query(selector), "{model: llama-3.1-8b, arrival: {process: gamma, cv: 1.5}}")
			expectNear(t, "the rate", found.RatePerS, 2, 0.001)
			expectNear(t, "the input", found.InputTokens, 1000, 0.001)
			expectNear(t, "the output", found.OutputTokens, 200, 0.001)
			s := must(scenario.Load(filepath.Join(dir, PeakFile)))
			if client := s.Clients["default"]; !holds(found, s) || client.Arrival.CV != 1.5 || client.Rate != 2 {
				t.Errorf("got %s\n%s", s.YAML(), found.Warnings)
			}
			if _, _, err := runner.Check(s); err != nil {
				t.Error(err)
			}
		})
	}
	t.Run("a stated prefix is part of the exported lengths", func(t *testing.T) {
		found, dir := importFrom(t, query("namespace=ranks"), "{model: llama-3.1-8b, prefix: {tokens: 200}}")
		if !found.AllNotices().Has("prefix-unlike-hit-rate") {
			t.Errorf("this fleet has no hits, and the warnings are %q", found.Warnings)
		}
		s := must(scenario.Load(filepath.Join(dir, PeakFile)))
		s.Duration = scenario.Duration(20 * time.Minute)
		replayed := must(runner.Run(t.Context(), s, runner.Options{}))
		expectNear(t, "the mean input", float64(replayed.Tokens.Input)/float64(replayed.Requests.OK), 1000, 0.05)
		expectNear(t, "the hit rate", replayed.Cache.HitRate, 0.19, 0.1)
	})
	t.Run("more windows than one query returns", func(t *testing.T) {
		q := query("namespace=sglang")
		q.From, q.Window = q.To.Add(-20*24*time.Hour), 2*time.Minute
		h := must(history.Read(t.Context(), q))
		expectNear(t, "the requests", h.Total().Finished, 14400, 0.01)
	})
	past := query("")
	past.From, past.To = epoch.AddDate(0, -1, 0), epoch.AddDate(0, 0, -20)
	for want, q := range map[string]history.Query{
		"2 models (other, ours)": query("namespace=trt"),
		"several engines":        query("model_name=llama-3.1-8b"),
		"none that match":        query("namespace=nowhere"),
		"write label matchers":   query(`a="b"} or up{`),
		"no data at all":         past,
	} {
		if _, err := history.Read(t.Context(), q); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestLiveReplicasAreScraped(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	var addresses []string
	for range 2 {
		listener := must(new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0"))
		mock := must(runner.NewMock(ctx, parse("{model: llama-3.1-8b, cluster: {step_time: 20ms}}"), runner.MockOptions{Listener: listener}))
		serving.Go(func() { _ = mock.Serve(ctx) })
		addresses = append(addresses, listener.Addr().String())
	}
	url := startPrometheus(t, fmt.Sprintf("scrape_configs: [{job_name: serve, scrape_interval: 500ms, static_configs: [{targets: [%q, %q]}]}]", addresses[0], addresses[1]), nil)
	load := parse(fmt.Sprintf("{rate: 20, arrival: constant, duration: 5m, input: 100, output: 10, server: {url: [%q, %q]}}", "http://"+addresses[0], "http://"+addresses[1]))
	serving.Go(func() { _, _ = runner.Bench(ctx, load, runner.BenchOptions{}) })

	// Prometheus takes some seconds to find its targets.
	q := history.Query{URL: url, Window: 4 * time.Second, Timeout: time.Minute}
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
		q.To = time.Now().Truncate(time.Second)
		q.From = q.To.Add(-2 * q.Window)
		h, err := history.Read(ctx, q)
		if err == nil && len(h.Windows) == 2 && !slices.ContainsFunc(h.Windows, func(w history.Window) bool { return w.Replicas < 2 || w.Finished < 60 }) {
			break
		}
	}
	found, _ := importFrom(t, q, "cluster: {step_time: 20ms}")
	expectNear(t, "the rate", found.RatePerS, 20, 0.25)
	expectNear(t, "the output", found.OutputTokens, 10, 0.05)
	if found.Replicas != 2 || found.Engine != scenario.VLLM {
		t.Errorf("found %d replicas of %s", found.Replicas, found.Engine)
	}
}

func TestATailThatTheSimulationLacksIsWarnedOf(t *testing.T) {
	for _, c := range []struct {
		rate, observed, predicted float64
		warns                     bool
	}{{10, 0.963, 0.986, true}, {10, 0.963, 0.97, false}, {10, 0.999, 1, false}, {0.1, 0.963, 0.986, false}} {
		im := importer{Result: &Result{WindowS: 300, Backtest: &Backtest{
			Windows: []Check{{RatePerS: c.rate}},
			Shares:  []Shares{{Metric: "TTFT", BoundsMs: []float64{500}, Observed: []float64{c.observed}, Predicted: []float64{c.predicted}}},
		}}}
		im.warnOfErrors()
		if len(im.Warnings) > 0 != c.warns {
			t.Errorf("%+v gives %q", c, im.Warnings)
		}
	}
}

func TestLengthsKeepTheirBucketsAndTheirMean(t *testing.T) {
	for name, lengths := range map[string][]float64{
		"constant": {600}, "at a bound": {1000}, "two kinds": {15, 15, 15, 4000}, "past the last bound": {300, 90_000},
	} {
		h := history.Histogram{Bounds: lengthBounds, Below: make([]float64, len(lengthBounds))}
		for _, length := range lengths {
			count(&h, length)
		}
		d := lengthsLike(h, 131_072)
		var mean, under1000 float64
		for i, value := range d.Values {
			mean += value * d.Weights[i] / 100
			if value <= 1000 {
				under1000 += d.Weights[i] / 100
			}
		}
		expectNear(t, name+": the mean", mean, h.Mean(), 0.005)
		expectNear(t, name+": the share up to 1000", under1000, h.Below[6]/h.Count, 0.001)
	}
}
