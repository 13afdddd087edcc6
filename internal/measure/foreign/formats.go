package foreign

import (
	"cmp"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/result"
)

// A format says where one tool's summary keeps each figure. Paths are tried in order.
type format struct {
	tool   string
	marker []string
	model  []string

	succeeded, failed, total []string
	duration, requestsPerS   []string
	inputTotal, outputTotal  []string
	inputMean, outputMean    []string
	rate, concurrency        []string
	ttft, tpot, itl, e2e     latency
	statistics               map[string][]string // the tool's names for mean, min, p50 and the rest
}

// A latency is where a distribution stands. Each path has a * for the name of a statistic.
type latency struct {
	paths []string
	ms    float64 // in its unit
}

func inMs(paths ...string) latency      { return latency{paths, 1} }
func inSeconds(paths ...string) latency { return latency{paths, 1000} }

var benchServe = format{
	tool: "vllm bench serve", marker: []string{"completed"}, model: []string{"model_id", "server_info.model_path"},
	succeeded: []string{"completed"}, failed: []string{"failed"}, total: []string{"num_prompts"}, duration: []string{"duration"},
	inputTotal: []string{"total_input_tokens"}, outputTotal: []string{"total_output_tokens"},
	rate: []string{"request_rate"}, concurrency: []string{"max_concurrency"},
	ttft: inMs("*_ttft_ms"), tpot: inMs("*_tpot_ms"), itl: inMs("*_itl_ms"), e2e: inMs("*_e2el_ms", "*_e2e_latency_ms"),
	statistics: map[string][]string{"p50": {"median"}},
}

// GuideLLM's time_per_output_token includes the first token, and its inter_token_latency is a request's mean gap.
var guideLLM = format{
	tool: "GuideLLM", model: []string{"worker.backend_model", "config.backend.model"},
	succeeded: []string{"metrics.request_totals.successful", "request_totals.successful", "metrics.request_latency.successful.count"},
	failed:    []string{"metrics.request_totals.errored", "request_totals.errored"},
	total:     []string{"metrics.request_totals.total", "request_totals.total"},
	duration:  []string{"duration"}, requestsPerS: []string{"metrics.requests_per_second.successful.mean"},
	inputMean: []string{"metrics.prompt_token_count.successful.mean"}, outputMean: []string{"metrics.output_token_count.successful.mean"},
	rate:        []string{"config.strategy.rate", "args.strategy.rate"},
	concurrency: []string{"config.strategy.streams", "args.strategy.streams"},
	ttft:        inMs("metrics.time_to_first_token_ms.successful.*"), tpot: inMs("metrics.inter_token_latency_ms.successful.*"),
	e2e:        inSeconds("metrics.request_latency.successful.*"),
	statistics: map[string][]string{"p50": {"median", "percentiles.p50"}, "p90": {"percentiles.p90"}, "p95": {"percentiles.p95"}, "p99": {"percentiles.p99"}},
}

var inferencePerf = format{
	tool: "inference-perf", marker: []string{"successes.latency"},
	succeeded: []string{"successes.count"}, failed: []string{"failures.count"},
	duration: []string{"benchmark_time_seconds"}, requestsPerS: []string{"successes.throughput.requests_per_sec"},
	inputMean: []string{"successes.prompt_len.mean", "successes.prompt_tokens.mean"}, outputMean: []string{"successes.output_len.mean"},
	rate: []string{"load_summary.requested_rate"}, concurrency: []string{"load_summary.concurrency"},
	ttft: inSeconds("successes.latency.time_to_first_token.*"), tpot: inSeconds("successes.latency.time_per_output_token.*"),
	itl: inSeconds("successes.latency.inter_token_latency.*"), e2e: inSeconds("successes.latency.request_latency.*"),
	statistics: map[string][]string{"p50": {"median"}},
}

// AIPerf's inter_token_latency is a request's mean gap. Its first releases kept the figures under records.
var aiperf = format{
	tool: "AIPerf", marker: []string{"request_latency.avg", "records.request_latency.avg"},
	model:     []string{"input_config.endpoint.model_names.0", "input_config.models.items.0.name"},
	succeeded: []string{"request_count.avg", "records.request_count.avg"}, failed: []string{"error_request_count.avg", "records.error_request_count.avg"},
	duration: []string{"benchmark_duration.avg"}, requestsPerS: []string{"request_throughput.avg", "records.request_throughput.avg"},
	inputMean:  []string{"input_sequence_length.avg", "records.input_sequence_length.avg"},
	outputMean: []string{"output_sequence_length.avg", "records.output_sequence_length.avg"},
	rate:       []string{"input_config.loadgen.request_rate"}, concurrency: []string{"input_config.loadgen.concurrency"},
	ttft: inMs("time_to_first_token.*", "records.time_to_first_token.*", "records.ttft.*"), itl: inMs("inter_chunk_latency.*"),
	tpot: inMs("inter_token_latency.*", "records.inter_token_latency.*"), e2e: inMs("request_latency.*", "records.request_latency.*"),
	statistics: map[string][]string{"mean": {"avg"}},
}

// runsOf reads an object that holds summaries. It returns none for an object of no known format.
func runsOf(object gjson.Result) (runs []*Run) {
	switch {
	case object.Get("benchmarks.0.metrics.request_latency").Exists():
		object.Get("benchmarks").ForEach(func(_, benchmark gjson.Result) bool {
			runs = append(runs, readGuideLLM(benchmark))
			return len(runs) <= maxRuns
		})
	case first(object, benchServe.marker...).Exists() && object.Get("total_input_tokens").Exists():
		runs = append(runs, readBenchServe(object))
	case first(object, inferencePerf.marker...).Exists():
		run := inferencePerf.read(object)
		if run.Concurrency > 0 { // Its closed loop is a very high rate under a limit.
			run.Rate = 0
		}
		runs = append(runs, run)
	case first(object, aiperf.marker...).Exists():
		runs = append(runs, readAIPerf(object))
	}
	return runs
}

func (f *format) read(object gjson.Result) *Run {
	const largest = 1e15
	r := &Run{Tool: f.tool, Model: first(object, f.model...).Str}
	number := func(paths []string) float64 { return r.number(first(object, paths...), largest) }
	s := &r.Stated
	ok, failed := number(f.succeeded), number(f.failed)
	total := max(number(f.total), ok+failed)
	s.Requests = result.Requests{Total: int(total), OK: int(ok), Failed: int(failed), Unfinished: int(total - ok - failed)}
	if !first(object, f.failed...).Exists() {
		s.Requests.Failed, s.Requests.Unfinished = s.Requests.Unfinished, 0
	}
	s.Tokens.Input = int64(math.Round(min(cmp.Or(number(f.inputTotal), ok*number(f.inputMean)), largest)))
	s.Tokens.Output = int64(math.Round(min(cmp.Or(number(f.outputTotal), ok*number(f.outputMean)), largest)))
	s.DurationS = number(f.duration)
	if rate := number(f.requestsPerS); s.DurationS == 0 && rate > 1e-9 {
		s.DurationS = ok / rate
	}
	s.TTFT = f.distribution(r, object, f.ttft)
	s.TPOT = f.distribution(r, object, f.tpot)
	s.ITL = f.distribution(r, object, f.itl)
	s.E2E = f.distribution(r, object, f.e2e)
	if s.ITL != nil {
		s.ITL.Count = max(1, s.Tokens.Output-int64(ok))
	}
	r.Rate = max(0, first(object, f.rate...).Num) // An unlimited rate is "inf" or null.
	r.Concurrency = r.count(first(object, f.concurrency...))
	r.KnowsLoad = r.Rate > 0 || r.Concurrency > 0
	return r
}

func (f *format) distribution(r *Run, object gjson.Result, l latency) *result.Distribution {
	read := func(statistic string) float64 {
		for _, path := range l.paths {
			for _, name := range append([]string{statistic}, f.statistics[statistic]...) {
				if value := object.Get(strings.Replace(path, "*", name, 1)); value.Type != gjson.Null {
					return l.ms * r.number(value, 1000*longestSeconds)
				}
			}
		}
		return 0
	}
	if read("mean") == 0 {
		return nil
	}
	return &result.Distribution{
		Count: int64(r.Stated.Requests.OK), Mean: read("mean"), Min: read("min"),
		P50: read("p50"), P90: read("p90"), P95: read("p95"), P99: read("p99"), Max: read("max"),
	}
}
