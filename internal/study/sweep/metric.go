package sweep

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// The metrics that a sweep has besides those in the table of metrics.
const (
	Capacity = "capacity"
	// TierHitRate, followed by a tier's name, is the share of prompt tokens that were loaded from that tier.
	TierHitRate = "hit_rate."
)

var usualMetrics = metric.Usual()

// usualNames lists the metrics that every sweep may be ranked by, in the order in which they are shown.
var usualNames = append([]string{Capacity}, metric.Names(usualMetrics)...)

// MetricOf names the figure that an objective bounds, like ttft.p90 or chat:ttft.p99.
func MetricOf(slo result.SLO) Metric {
	o := study.ObjectiveOf(slo)
	row := metrics.MetricOf(o)
	name := strings.TrimSuffix(row.Name+"."+o.Statistic, ".")
	for _, scope := range []string{o.Scope, slo.Client, slo.Class} {
		if scope != "" {
			name = scope + ":" + name
		}
	}
	return Metric{Name: name, Title: name, Unit: o.Unit, More: row.HigherIsBetter}
}

// A reading is a metric's value in one run.
type reading struct {
	Metric
	value float64
}

func indexOf(readings []reading, name string) int {
	for i := range readings {
		if readings[i].Name == name {
			return i
		}
	}
	return -1
}

// readings has the usual metrics, and then those that only an objective or the view asks for.
func (o *jobResult) readings(view View) []reading {
	all := make([]reading, 0, len(usualNames))
	add := func(m Metric, value float64) {
		if indexOf(all, m.Name) < 0 {
			all = append(all, reading{m, value})
		}
	}
	addFromTable := func(m *metric.Metric) {
		if value, known := m.Of(o.Summary); known {
			add(Metric{m.Name, m.Title, m.Unit, m.HigherIsBetter}, value)
		}
	}
	if o.Capacity != nil {
		add(Metric{Capacity, "capacity", metric.PerSecond, true}, *o.Capacity)
	}
	for i := range usualMetrics {
		addFromTable(&usualMetrics[i])
	}
	for _, tier := range cmp.Or(o.Summary.Cluster, &result.Cluster{}).Tiers {
		add(Metric{TierHitRate + tier.Name, "from " + tier.Name, metric.Share, true}, tier.HitRate)
	}
	for _, slo := range o.Summary.SLOs {
		if slo.Value != nil {
			add(MetricOf(slo), *slo.Value)
		}
	}
	for _, name := range view.named() {
		if m, found := metric.Named(name); found {
			addFromTable(&m)
		}
	}
	return all
}

// position places a metric among the usual ones, or after them.
func position(m Metric) int {
	if i := slices.Index(usualNames, m.Name); i >= 0 {
		return i
	}
	return len(usualNames)
}
