package aiperf

import (
	"net/http"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/result"
)

// The statistics of a run keep every value, since AIPerf's percentiles are exact.
type statistics struct {
	limits      []limit
	values      samples
	first, last time.Duration // the earliest send and latest reply of those that succeeded

	good, mismatched, unfinished int
	errors                       []errorCount
}

type errorDetails struct {
	Code    int    `json:"code,omitempty"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

type errorCount struct {
	Details errorDetails `json:"error_details"`
	Count   int          `json:"count"`
}

func (t *statistics) add(r *endedRequest, s *samples) {
	for m := range s {
		t.values[m] = append(t.values[m], s[m]...)
	}
	if failure := r.failure(); failure != nil {
		i := slices.IndexFunc(t.errors, func(e errorCount) bool { return e.Details == *failure })
		if i < 0 {
			i = len(t.errors)
			t.errors = append(t.errors, errorCount{Details: *failure})
		}
		t.errors[i].Count++
		return
	}
	if t.succeeded() == 1 || r.Sent < t.first {
		t.first = r.Sent
	}
	t.last = max(t.last, r.Done)
	if r.missesCap() {
		t.mismatched++
	}
	if !slices.ContainsFunc(t.limits, func(l limit) bool { return l.isMissedBy(s) }) {
		t.good++
	}
}

func (t *statistics) succeeded() int { return len(t.values[requestLatency]) }

// figures are a run's, by metric. One with no data is nil, and one of the whole run has only an Avg.
type figures [numMetrics]*figure

type figure struct {
	Avg, Sum, Min, Max, Std float64
	Percentiles             [len(percents)]float64
}

var percents = [...]int{1, 5, 10, 25, 50, 75, 90, 95, 99}

func (f *figure) percentile(percent int) float64 {
	return f.Percentiles[slices.Index(percents[:], percent)]
}

// figures needs a request that succeeded.
func (t *statistics) figures() *figures {
	all := new(figures)
	for m, values := range t.values {
		all[m] = describe(values)
	}
	set := func(m metric, value float64) { all[m] = &figure{Avg: value} }
	for total, of := range map[metric]metric{
		totalInput: inputLength, totalOutput: outputLength, totalOutputCount: outputCount, totalReasoning: reasoningCount, totalErrorInput: errorInputLength,
	} {
		if all[of] != nil {
			set(total, all[of].Sum)
		}
	}
	duration := max(t.last-t.first, time.Nanosecond).Seconds()
	set(benchmarkDuration, duration)
	set(requestCount, float64(t.succeeded()))
	set(requestThroughput, float64(t.succeeded())/duration)
	if output := all[totalOutput]; output != nil {
		set(outputThroughput, output.Avg/duration)
		set(totalThroughput, (all[totalInput].Avg+output.Avg)/duration)
	}
	if failed := len(t.values[errorInputLength]); failed > 0 {
		set(errorRequestCount, float64(failed))
	}
	if all[mismatchPercent] != nil {
		set(mismatchCount, float64(t.mismatched))
	}
	if len(t.limits) > 0 {
		set(goodRequestCount, float64(t.good))
		set(goodput, float64(t.good)/duration)
	}
	return all
}

// describe sorts the values.
func describe(values []float64) *figure {
	if len(values) == 0 {
		return nil
	}
	s := compat.Sorted(values)
	f := &figure{Avg: s.Mean(), Sum: s.Sum(), Min: s[0], Max: s[len(s)-1], Std: s.StdDev()}
	for i, percent := range percents {
		f.Percentiles[i] = s.Quantile(float64(percent) / 100)
	}
	return f
}

// failure is nil for a request that succeeded.
func (r *endedRequest) failure() *errorDetails {
	const clientClosedRequest = 499
	e := &errorDetails{Message: r.Reason}
	switch {
	case r.Status == result.OK:
		return nil
	case r.Status == result.Canceled:
		e.Code, e.Type = clientClosedRequest, "RequestCancellationError"
	case r.Status == result.TimedOut:
		e.Type = "TimeoutError"
	case r.Observed == nil || r.Observed.Code == 0:
		e.Type = "ClientConnectorError"
	case r.Observed.Code/100 == 2:
		e.Type = "InvalidInferenceResultError"
	default:
		e.Code, e.Type = r.Observed.Code, http.StatusText(r.Observed.Code)
	}
	return e
}
