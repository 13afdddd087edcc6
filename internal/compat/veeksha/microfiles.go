package veeksha

import (
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/study/micro"
	"github.com/loadline/loadline/result"
)

// timings are in seconds.
type timings struct {
	Mean   float64 `json:"mean"`
	Median float64 `json:"median"`
	P99    float64 `json:"p99"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
	Count  int64   `json:"count"`
}

func timingsOf(ms *result.Distribution) *timings {
	if ms == nil {
		return new(timings)
	}
	return &timings{ms.Mean / 1000, ms.P50 / 1000, ms.P99 / 1000, ms.Min / 1000, ms.Max / 1000, ms.Count}
}

// timedPoints is prefill_results.json or decode_results.json. A point that measured nothing is left out.
type timedPoints struct {
	Kind    micro.Subject `json:"type"`
	Metric  string        `json:"metric"`
	Results []timedPoint  `json:"results"`
}

type timedPoint struct {
	Batch int      `json:"batch_size,omitempty"`
	Input int      `json:"input_length"`
	TTFC  *timings `json:"ttfc,omitempty"`
	Gap   *timings `json:"tbt,omitempty"`
}

var timingColumns = []string{"input_length", "mean_ms", "p50_ms", "p99_ms", "min_ms", "max_ms"}

func timingCells(input int, ms *result.Distribution) []string {
	return cells(input, ms.Mean, ms.P50, ms.P99, ms.Min, ms.Max, ms.Count)
}

func resultFiles(kind micro.Subject, document any, rows [][]string) []file {
	return []file{{string(kind) + "_results.json", atomicfile.JSON(document)}, {string(kind) + "_results.csv", table(rows)}}
}

func prefillFiles(r *micro.Result) []file {
	points, rows := timedPoints{r.Subject, "ttfc", []timedPoint{}}, [][]string{slices.Concat(timingColumns, []string{"count"})}
	for _, p := range r.Points {
		if p.TTFT != nil {
			points.Results = append(points.Results, timedPoint{Input: p.Input, TTFC: timingsOf(p.TTFT)})
			rows = append(rows, timingCells(p.Input, p.TTFT))
		}
	}
	return resultFiles(r.Subject, points, rows)
}

func decodeFiles(r *micro.Result) []file {
	points, rows := timedPoints{r.Subject, "tbt", []timedPoint{}}, [][]string{slices.Concat([]string{"batch_size"}, timingColumns, []string{"samples"})}
	for _, p := range r.Points {
		if p.Gap != nil {
			points.Results = append(points.Results, timedPoint{Batch: p.Batch, Input: p.Input, Gap: timingsOf(p.Gap)})
			rows = append(rows, append(cells(p.Batch), timingCells(p.Input, p.Gap)...))
		}
	}
	return resultFiles(r.Subject, points, rows)
}

// stressPoints is stress_results.json.
type stressPoints struct {
	Kind    micro.Subject        `json:"type"`
	Traffic string               `json:"traffic_mode"`
	Input   int                  `json:"input_length"`
	Output  int                  `json:"output_length"`
	GPUs    int                  `json:"num_gpus"`
	Results []map[string]float64 `json:"results"`
}

func stressFiles(r *micro.Result, o micro.StressOptions, traffic string) []file {
	points := stressPoints{r.Subject, traffic, o.Input, o.Output, o.GPUs, []map[string]float64{}}
	rows := [][]string{{
		"level", "input_throughput", "output_throughput", "e2e_latency_p50", "e2e_latency_p99", "ttfc_p50", "ttfc_p99", "tpot_p50", "tpot_p99",
		"interactivity_p50", "interactivity_p99", "num_requests", "output_tps_per_gpu", "input_tps_per_gpu",
	}}
	for _, p := range r.Points {
		if p.Requests == 0 {
			continue
		}
		e2e, ttfc, tpot := timingsOf(p.E2E), timingsOf(p.TTFT), timingsOf(p.TPOT)
		named, row := map[string]float64{}, []string(nil)
		for i, value := range []float64{
			p.Load(), p.InputTokensPerS, p.OutputTokensPerS, e2e.Median, e2e.P99, ttfc.Median, ttfc.P99, tpot.Median, tpot.P99,
			compat.Ratio(1, tpot.Median), compat.Ratio(1, tpot.P99), float64(p.Requests), p.OutputTokensPerSPerGPU, compat.Ratio(p.InputTokensPerS, float64(o.GPUs)),
		} {
			named[rows[0][i]], row = value, append(row, compat.Decimal(value))
		}
		points.Results = append(points.Results, named)
		rows = append(rows, row)
	}
	return resultFiles(r.Subject, points, rows)
}
