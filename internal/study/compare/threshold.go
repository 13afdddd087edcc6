package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
)

// A Threshold is how much worse than in the first run a figure may be.
type Threshold struct {
	metric metric.Metric // It has no name if the threshold is for every figure of the requests.
	share  float64
}

// ParseThreshold reads 10%, or ttft.p99=10%.
func ParseThreshold(text string) (t Threshold, err error) {
	name, amount, named := strings.Cut(strings.ToLower(strings.ReplaceAll(text, " ", "")), "=")
	if named {
		t.metric, err = metricNamed(name)
	} else {
		amount = name
	}
	if err != nil {
		return t, badinput.At("--threshold", 0, "", "%v", err)
	}
	digits, isPercent := strings.CutSuffix(amount, "%")
	percent, err := strconv.ParseFloat(digits, 64)
	if !isPercent || err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
		return t, badinput.At("--threshold", 0, "", "%q is not a threshold; write it like 10%% or ttft.p99=10%%", text)
	}
	t.share = percent / 100
	return t, nil
}

// covers reports whether the threshold applies to a metric. One of the whole cluster, such as its cost, must be named.
func (t Threshold) covers(m metric.Metric) bool {
	return t.metric.Name == m.Name || t.metric.Name == "" && !m.WholeRun
}

// hold notes each run in which the metric is worse than the threshold allows.
func (r *Result) hold(m Metric, t Threshold) error {
	base := m.Values[0].Value
	switch {
	case base == nil && t.metric.Name != "":
		return badinput.At("--threshold", 0, "", "%s has no %s to compare with", r.Runs[0].Name, m.Name)
	case base == nil:
		return nil
	}
	for i, v := range m.Values[1:] {
		if complaint := t.judge(m, base.Mean, v); complaint != "" && !v.Regressed {
			m.Values[1+i].Regressed = true
			r.Regressions = append(r.Regressions, fmt.Sprintf("%s: %s %s.", r.Runs[1+i].Name, m.Name, complaint))
		}
	}
	return nil
}

func (t Threshold) judge(m Metric, base float64, v Value) string {
	if v.Value == nil {
		return "has no value"
	}
	worse := v.Value.Mean - base
	if m.HigherIsBetter {
		worse = -worse
	}
	if m.Unit == metric.Share { // in points, since a share is often 0 at first
		if worse > t.share {
			return fmt.Sprintf("is %.1f points worse, past the threshold of %g", 100*worse, 100*t.share)
		}
		return ""
	}
	if !(worse/base > t.share) {
		return ""
	}
	complaint := fmt.Sprintf("is %.1f%% worse, past the threshold of %g%%", 100*worse/base, 100*t.share)
	if v.Change != nil && v.Change.Low != nil && !v.Change.Excludes(0) {
		complaint += ", though the runs are too short to rule out noise"
	}
	return complaint
}

// holdLosses keeps a run from passing on the latencies of the few requests that succeeded.
// A threshold that covers the error rate has the last word.
func (r *Result) holdLosses(thresholds []Threshold) {
	if slices.ContainsFunc(thresholds, func(t Threshold) bool { return t.metric.Name == "" || t.metric.Name == metric.ErrorRate }) {
		return
	}
	for i, run := range r.Runs[1:] {
		more := study.ErrorShare(run.Summary) - study.ErrorShare(r.Runs[0].Summary)
		if more <= study.ToleratedErrors {
			continue
		}
		sentence := fmt.Sprintf("%s: error_rate is %.1f points worse, and the latencies leave those requests out", run.Name, 100*more)
		if r.Gated {
			errorRate := slices.IndexFunc(r.Metrics, func(m Metric) bool { return m.Name == metric.ErrorRate })
			r.Metrics[errorRate].Values[1+i].Regressed = true
			r.Regressions = append(r.Regressions, sentence+"; to allow it, add a threshold for error_rate.")
		} else {
			r.Warnf(notice.About(notice.RequestsFailed, run.Name), "%s.", sentence)
		}
	}
}

// MetricsOf lists the usual metrics, and then any others that the thresholds name.
func MetricsOf(thresholds []Threshold) []metric.Metric {
	all := usualMetrics()
	for _, t := range thresholds {
		if t.metric.Name != "" && !slices.Contains(metric.Names(all), t.metric.Name) {
			all = append(all, t.metric)
		}
	}
	return all
}

// ThresholdOf returns the share that applies to a metric, or nil. One that names the metric takes precedence.
func ThresholdOf(thresholds []Threshold, m metric.Metric) (share *float64, isNamed bool) {
	for _, t := range thresholds {
		if t.covers(m) && (t.metric.Name != "" || !isNamed) {
			share, isNamed = &t.share, t.metric.Name != ""
		}
	}
	return share, isNamed
}

// ScaleOf is what a threshold is a share of: the value itself, or for a metric that is a share, the whole.
func ScaleOf(m metric.Metric, value float64) float64 {
	if m.Unit == metric.Share {
		return 1
	}
	return value
}
