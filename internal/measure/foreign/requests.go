package foreign

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

// readBenchServe reads vLLM's benchmark, or SGLang's, which began as a copy of it.
func readBenchServe(object gjson.Result) *Run {
	r := benchServe.read(object)
	if first(object, "mean_e2e_latency_ms", "total_output_tokens_retokenized").Exists() {
		r.Tool = "SGLang's bench_serving"
	}
	r.KnowsLoad = r.KnowsLoad || object.Get("request_rate").Exists()
	column := func(name string) []gjson.Result {
		list := object.Get(name)
		if list.Get("#").Int() > maxRequests {
			r.fail("it has more than the limit of %d requests", maxRequests)
		}
		if r.err != nil || !list.IsArray() {
			return nil
		}
		return list.Array()
	}
	ttfts, gaps, inputs, outputs := column("ttfts"), column("itls"), column("input_lens"), column("output_lens")
	starts, errs := column("start_times"), column("errors")
	if len(gaps) != len(ttfts) || len(inputs) != len(ttfts) || len(outputs) != len(ttfts) {
		return r
	}
	for i := range ttfts {
		q := Request{Sent: result.Unknown, TTFT: r.span(ttfts[i], 1), Input: r.count(inputs[i]), Output: r.count(outputs[i]), gaps: gaps[i]}
		if len(starts) == len(ttfts) {
			q.Sent = r.span(starts[i], 1)
		}
		q.E2E = q.TTFT
		q.eachGap(func(gap gjson.Result) { q.E2E = min(q.E2E+r.span(gap, 1), clock.Never/2) })
		q.Failed = q.TTFT <= 0 || q.Output == 0 || i < len(errs) && errs[i].Str != ""
		r.add(q)
	}
	return r
}

func (q *Request) eachGap(visit func(gjson.Result)) {
	if q.gaps.IsArray() {
		q.gaps.ForEach(func(_, gap gjson.Result) bool {
			visit(gap)
			return true
		})
	}
}

func readGuideLLM(benchmark gjson.Result) *Run {
	r := guideLLM.read(benchmark)
	if first(benchmark, "config.strategy.type_", "args.strategy.type_").Str == "synchronous" {
		r.Concurrency, r.KnowsLoad = 1, true
	}
	for _, outcome := range []string{"successful", "errored", "incomplete"} {
		benchmark.Get("requests." + outcome).ForEach(func(_, q gjson.Result) bool {
			r.add(Request{
				Sent: r.span(first(q, "request_start_time", "info.timings.request_start", "start_time"), 1),
				TTFT: r.span(q.Get("time_to_first_token_ms"), 1e-3), E2E: r.span(q.Get("request_latency"), 1),
				Input: r.count(q.Get("prompt_tokens")), Output: r.count(q.Get("output_tokens")), Failed: outcome != "successful",
			})
			return r.err == nil
		})
	}
	if len(r.Requests) < r.Stated.Requests.Total { // A report may keep only a sample of them.
		r.Requests = nil
	}
	return r
}

// addInferencePerfRequest reads an item of per_request_lifecycle_metrics.json.
func (r *Run) addInferencePerfRequest(item gjson.Result) {
	info := item.Get("info")
	q := Request{
		Sent: r.span(item.Get("start_time"), 1), TTFT: result.Unknown, Failed: item.Get("error").Type != gjson.Null,
		Input:  r.count(first(info, "input_tokens", "request_metrics.text.input_tokens")),
		Output: r.count(first(info, "output_tokens", "response_metrics.output_tokens")),
	}
	q.E2E = r.span(item.Get("end_time"), 1) - q.Sent
	if at := first(info, "output_token_times.0", "response_metrics.output_token_times.0"); at.Exists() {
		q.TTFT = max(0, r.span(at, 1)-q.Sent)
	}
	r.add(q)
}

// readAIPerf reads a summary. Newer releases state the load for each phase, which describes the run only if one phase was measured.
func readAIPerf(object gjson.Result) *Run {
	r := aiperf.read(object)
	phases := slices.DeleteFunc(object.Get("input_config.phases").Array(), func(phase gjson.Result) bool { return phase.Get("exclude_from_results").Bool() })
	if len(phases) == 1 {
		r.Rate = max(0, phases[0].Get("rate").Num)
		r.Concurrency = r.count(phases[0].Get("concurrency"))
		r.KnowsLoad = r.Rate > 0 || r.Concurrency > 0 && phases[0].Get("type").Str == "concurrency"
	}
	return r
}

var secondsPerUnit = map[string]float64{"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "sec": 1}

// addAIPerfRecord reads a line of profile_export.jsonl.
func (r *Run) addAIPerfRecord(record gjson.Result) {
	about, metrics := record.Get("metadata"), record.Get("metrics")
	span := func(name string) clock.Time {
		if unit := secondsPerUnit[strings.ToLower(metrics.Get(name+".unit").Str)]; unit > 0 {
			return r.span(metrics.Get(name+".value"), unit)
		}
		return result.Unknown
	}
	r.HasTurns = r.HasTurns || about.Get("turn_index").Int() > 0
	r.add(Request{
		Sent: min(max(0, clock.Time(about.Get("request_start_ns").Int())), clock.Seconds(longestSeconds)),
		TTFT: span("time_to_first_token"), E2E: span("request_latency"),
		// The server's own count includes the chat template.
		Input:  cmp.Or(r.count(metrics.Get("usage_prompt_tokens.value")), r.count(metrics.Get("input_sequence_length.value"))),
		Output: r.count(metrics.Get("output_sequence_length.value")),
		Failed: record.Get("error").Type != gjson.Null || about.Get("was_cancelled").Bool(),
		Warmup: strings.EqualFold(about.Get("benchmark_phase").Str, "warmup"),
	})
}
