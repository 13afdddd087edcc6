package veeksha

import (
	"math"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

type statistics struct {
	Count  int     `json:"count"`
	Mean   float64 `json:"mean"`
	Median float64 `json:"median"`
	StdDev float64 `json:"std"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	P90    float64 `json:"p90"`
	P99    float64 `json:"p99"`
}

func statisticsOf(s compat.Samples) statistics {
	return statistics{len(s), s.Mean(), s.Quantile(0.5), s.StdDev(), s.Quantile(0), s.Quantile(1), s.Quantile(0.9), s.Quantile(0.99)}
}

// rounded keeps the five decimals of Veeksha's rows.
func rounded(v float64) float64 { return math.Round(v*1e5) / 1e5 }

// A metric has a file of quantiles. One with no function is gathered from chunks or sessions.
type metric struct {
	name, title string
	of          func(*sentRequest) float64
}

var allMetrics = []metric{
	{"ttfc", "Time to First Chunk", (*sentRequest).ttfc},
	{"tbc", "Time Between Chunks", nil},
	{"tpot", "Time per Output Token", (*sentRequest).tpot},
	{"end_to_end_latency", "End to End Latency", (*sentRequest).e2e},
	{"normalized_end_to_end_latency", "Normalized End to End Latency", (*sentRequest).normalized},
	{"output_throughput", "Output Throughput", (*sentRequest).throughput},
	{"num_prompt_tokens", "Number of Prompt Tokens", func(r *sentRequest) float64 { return float64(r.prompt) }},
	{"num_output_tokens", "Number of Output Tokens", func(r *sentRequest) float64 { return float64(r.Output) }},
	{"num_total_tokens", "Number of Total Tokens", func(r *sentRequest) float64 { return float64(r.prompt + r.Output) }},
	{"session_size", "Requests per Session", nil},
	{"session_duration", "Session Duration", nil},
	{"session_think_time", "Intra-session Think Time", nil},
}

func samplesOf(succeeded []*sentRequest) map[string]compat.Samples {
	of := map[string]compat.Samples{}
	for _, r := range succeeded {
		for _, m := range allMetrics {
			if m.of != nil {
				of[m.name] = append(of[m.name], m.of(r))
			}
		}
		of["tbc"] = append(of["tbc"], r.gaps()...)
		if len(r.context.Parents) > 0 {
			of["session_think_time"] = append(of["session_think_time"], r.context.WaitS)
		}
		if r.EndsSession && r.SessionOK {
			of["session_size"] = append(of["session_size"], float64(r.sessionSize))
			of["session_duration"] = append(of["session_duration"], (r.Done - r.SessionStart).Seconds())
		}
	}
	for _, values := range of {
		slices.Sort(values)
	}
	return of
}

// counts is summary_stats.json.
type counts struct {
	Requests           int     `json:"Number of Requests"`
	Completed          int     `json:"Number of Completed Requests"`
	Errored            int     `json:"Number of Errored Requests"`
	Canceled           int     `json:"Number of Cancelled Requests"`
	ErrorRate          float64 `json:"Error Rate"`
	CancellationRate   float64 `json:"Cancellation Rate"`
	Sessions           int     `json:"Number of Sessions Seen"`
	SuccessfulSessions int     `json:"Successful Sessions"`
	ErroredSessions    int     `json:"Errored Sessions"`
	CanceledSessions   int     `json:"Cancelled Sessions"`
	IncompleteSessions int     `json:"Incomplete Sessions"`
	DispatchRate       float64 `json:"Observed Session Dispatch Rate"`
}

func countsOf(requests []*sentRequest) counts {
	n := counts{Requests: len(requests)}
	starts, errored, canceled := map[int]clock.Time{}, map[int]bool{}, map[int]bool{}
	for _, r := range requests {
		if start, seen := starts[r.Session]; !seen || r.Sent < start {
			starts[r.Session] = r.Sent
		}
		switch r.Status {
		case result.OK:
			n.Completed++
		case result.Canceled, result.Unfinished:
			n.Canceled++
			canceled[r.Session] = true
		default:
			n.Errored++
			errored[r.Session] = true
		}
		if r.EndsSession && r.SessionOK {
			n.SuccessfulSessions++
		}
	}
	first, last := clock.Never, clock.Time(0)
	for session, start := range starts {
		first, last = min(first, start), max(last, start)
		if canceled[session] && !errored[session] {
			n.CanceledSessions++
		}
	}
	n.Sessions = len(starts)
	n.ErroredSessions = len(errored)
	n.IncompleteSessions = n.Sessions - n.SuccessfulSessions - n.ErroredSessions - n.CanceledSessions
	n.ErrorRate, n.CancellationRate = compat.Ratio(float64(n.Errored), float64(n.Requests)), compat.Ratio(float64(n.Canceled), float64(n.Requests))
	n.DispatchRate = compat.Ratio(float64(n.Sessions-1), (last - first).Seconds())
	return n
}

// throughputs is throughput_metrics.json.
type throughputs struct {
	ByTPOT float64 `json:"tpot_based_throughput"`
	ByTBC  float64 `json:"tbc_based_throughput"`
}

func throughputsOf(of map[string]compat.Samples) throughputs {
	return throughputs{compat.Ratio(1, of["tpot"].Mean()), compat.Ratio(1, of["tbc"].Quantile(0.99))}
}

// prefillStats is prefill_stats.json.
type prefillStats struct {
	Metric  string             `json:"metric"`
	GroupBy string             `json:"group_by"`
	Groups  map[int]statistics `json:"groups"`
}

func prefillStatsOf(succeeded []*sentRequest) prefillStats {
	byLength := map[int][]float64{}
	for _, r := range succeeded {
		byLength[r.plannedNewPrompt] = append(byLength[r.plannedNewPrompt], r.ttfc())
	}
	stats := prefillStats{"ttfc", "target_num_delta_prompt_tokens", map[int]statistics{}}
	for length, values := range byLength {
		stats.Groups[length] = statisticsOf(compat.Sorted(values))
	}
	return stats
}
