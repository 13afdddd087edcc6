package opal

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/result"
)

// maxSeconds bounds the lists that have a sample for each simulated second.
const maxSeconds = 1_000_000

// stats is opal_stats.json. Times are in seconds, and lists in order of completion.
type stats struct {
	TTFT         []float64   `json:"raw_ttft_values"`
	Latency      []float64   `json:"raw_latency_values"`
	TotalLatency float64     `json:"total_latency"`
	Queuing      []float64   `json:"raw_queuing_values"`
	GPUTime      []float64   `json:"raw_gpu_time"`
	KVTime       []float64   `json:"raw_kvc_io_time"`
	HitTokens    []int       `json:"raw_kvc_hit_tokens"`
	Decode       [][]float64 `json:"raw_decode_values"`
	Sizes        [][2]int    `json:"input_output_tokens_sz"`

	TierTokens map[string]int64 `json:"kvc_tier_tokens"`
	Finished   int              `json:"finished_requests"`
	Queued     int              `json:"queued_requests"`
	Failed     int              `json:"failed_requests"`
	Start      float64          `json:"stage_time_start"`
	End        float64          `json:"stage_time_end"`

	Throughput  []int     `json:"per_unit_throughput"`
	Workers     []float64 `json:"per_unit_workers"`
	Utilization []float64 `json:"per_unit_gpu_utilization"`
}

func statsOf(records []result.Record, figures result.Figures, summary *result.Summary) *stats {
	s := &stats{
		TTFT: []float64{}, Latency: []float64{}, Queuing: []float64{}, GPUTime: []float64{}, KVTime: []float64{},
		HitTokens: []int{}, Decode: [][]float64{}, Sizes: [][2]int{}, TierTokens: tierTokens(figures, summary),
		Finished: figures.Requests.OK, Queued: figures.Requests.Total - figures.Requests.Skipped,
	}
	s.Failed = s.Queued - s.Finished
	sent := slices.DeleteFunc(slices.Clone(records), func(r result.Record) bool { return r.Sent == result.Unknown })
	start := slices.MinFunc(sent, func(a, b result.Record) int { return cmp.Compare(a.Due, b.Due) }).Due
	s.Start, s.End = start.Seconds(), start.Seconds()+figures.DurationS
	s.Throughput = make([]int, int(min(math.Floor(figures.DurationS)+1, maxSeconds)))
	for i := range sent {
		if r := &sent[i]; r.Status == result.OK {
			s.add(r)
			if second := int((r.Done - start) / time.Second); second < len(s.Throughput) {
				s.Throughput[second]++
			}
		}
	}
	s.addFleet(sent, start, summary)
	return s
}

func (s *stats) add(r *result.Record) {
	ttft, latency := (r.First - r.Sent).Seconds(), (r.Done - r.Sent).Seconds()
	gap, _ := metrics.TPOT.Of(r)
	s.TTFT = append(s.TTFT, ttft)
	s.Latency = append(s.Latency, latency)
	s.TotalLatency += latency
	s.Queuing, s.GPUTime = append(s.Queuing, (r.Scheduled-r.Sent).Seconds()), append(s.GPUTime, (r.Done-r.Scheduled).Seconds())
	s.KVTime = append(s.KVTime, r.Wait.Transfer.Seconds())
	s.HitTokens = append(s.HitTokens, r.Cached)
	s.Decode = append(s.Decode, append([]float64{ttft}, slices.Repeat([]float64{gap.Seconds()}, max(0, r.Output-1))...))
	s.Sizes = append(s.Sizes, [2]int{r.Input, r.Output})
}

// addFleet works out, for each second, the workers and their share of time spent busy so far.
func (s *stats) addFleet(sent []result.Record, start time.Duration, summary *result.Summary) {
	busy := make([]float64, len(s.Throughput))
	busyUntil := map[int]time.Duration{}
	slices.SortFunc(sent, func(a, b result.Record) int { return cmp.Compare(a.Scheduled, b.Scheduled) })
	for _, r := range sent {
		if r.Scheduled == result.Unknown {
			continue
		}
		from, to := max(r.Scheduled, busyUntil[r.Replica])-start, r.Done-start
		busyUntil[r.Replica] = max(busyUntil[r.Replica], r.Done)
		for second := from / time.Second; from < to && int(second) < len(busy); second++ {
			next := min(to, (second+1)*time.Second)
			busy[second] += (next - from).Seconds()
			from = next
		}
	}
	var ready result.Series
	if i := slices.IndexFunc(summary.Series, func(s result.Series) bool { return s.Name == "ready_replicas" }); i >= 0 {
		ready = summary.Series[i]
	}
	busySoFar, workerSeconds := 0.0, 0.0
	for second := range busy {
		workers, from := 0.0, s.Start+float64(second)
		if len(ready.Values) > 0 {
			workers = math.Round(*ready.Values[min(int((from+0.5)/ready.WindowS), len(ready.Values)-1)])
		}
		busySoFar, workerSeconds = busySoFar+busy[second], workerSeconds+workers*min(1, s.End-from)
		s.Workers = append(s.Workers, workers)
		s.Utilization = append(s.Utilization, min(100, 100*busySoFar/max(workerSeconds, 1e-9)))
	}
}

const (
	missed    = "Cache Miss"
	gpuCache  = "GPU"
	allCaches = "All caches"
)

// tierTokens splits a stage's prompt tokens by where they were found. Tiers
// count over the whole run, so with several stages and several sources the hits stay together.
func tierTokens(figures result.Figures, summary *result.Summary) map[string]int64 {
	split := runHits(summary)
	if len(split) > 1 && len(summary.Stages) > 1 {
		split = map[string]int64{allCaches: 0}
	}
	if len(split) == 1 {
		for source := range split {
			split[source] = figures.Tokens.Cached
		}
	}
	split[missed] = figures.Tokens.Input - figures.Tokens.Cached
	return split
}

// runHits counts the whole run's cached tokens by each source that had any.
func runHits(summary *result.Summary) map[string]int64 {
	hits, onGPU := map[string]int64{}, summary.Tokens.Cached
	for _, tier := range summary.Cluster.Tiers {
		if tier.HitTokens > 0 {
			hits[tier.Name] = tier.HitTokens
			onGPU -= tier.HitTokens
		}
	}
	if onGPU > 0 {
		hits[gpuCache] = onGPU
	}
	return hits
}
