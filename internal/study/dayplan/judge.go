package dayplan

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// requestsPerPeriod is enough for a p99 to mean something. Quiet periods are joined until they have so many.
const requestsPerPeriod = 2000

// A judge holds one model's requests against its objectives, period by period.
// A percentile over the whole day would let the peak, or a cold start, miss unseen.
type judge struct {
	model *model
	// margin is the share of each latency bound that must be left over.
	margin  float64
	periods []*period
	judged  int // periods that have been looked at while the run went on
}

// A period has the requests that were due from its start until the next one's.
type period struct {
	from, to clock.Time
	counts   *metrics.Collector
}

func (m *model) newJudge(margin float64) *judge {
	j, day := &judge{model: m, margin: margin}, &m.planner.day
	from := 0
	for to := windowsPerPeriod; to <= windows; to += windowsPerPeriod {
		if requests := m.demand.requests[:]; to == windows || sum(requests[from:to]) >= requestsPerPeriod && sum(requests[to:]) >= requestsPerPeriod {
			j.periods = append(j.periods, &period{day.startOf(from), day.startOf(to), metrics.NewCollector(m.planner.base)})
			from = to
		}
	}
	return j
}

// unnamed labels the requests of a scenario that names no model, so that a collector judges them as a model's.
const unnamed = "\x00"

func (j *judge) add(r *result.Record) {
	i := min(j.judged, len(j.periods)-1)
	for i > 0 && r.Due < j.periods[i].from {
		i--
	}
	for i < len(j.periods)-1 && r.Due >= j.periods[i].to {
		i++
	}
	labels := r.Labels
	labels.Model = cmp.Or(labels.Model, unnamed)
	j.periods[i].counts.Group(labels).Add(r)
}

// hasMissed looks at the periods that ended a window before now, so that a hopeless run can be stopped.
func (j *judge) hasMissed(now clock.Time) bool {
	for ; j.judged < len(j.periods) && now > j.periods[j.judged].to+j.model.planner.day.startOf(1); j.judged++ {
		if trial := j.trialOf(j.periods[j.judged]); trial != nil && !j.passes(trial) {
			return true
		}
	}
	return false
}

// trialOf returns nil for a period with no measured request. Records hold no gaps between tokens, so ITL is judged over the whole day alone.
func (j *judge) trialOf(p *period) *study.Trial {
	summary := &result.Summary{Mode: "run"}
	p.counts.Report(summary)
	if summary.Requests.Total == 0 {
		return nil
	}
	summary.SLOs = slices.DeleteFunc(summary.Models[cmp.Or(j.model.label, unnamed)].SLOs, func(slo result.SLO) bool {
		latency, timed := metrics.LatencyNamed(study.ObjectiveOf(slo).Metric)
		return timed && latency == metrics.ITL || study.NeedsLoad(slo)
	})
	return &study.Trial{Scenario: j.model.planner.base, Summary: summary}
}

func isLatency(slo result.SLO) bool { return metrics.MetricOf(study.ObjectiveOf(slo)).IsLatency() }

func (j *judge) passes(t *study.Trial) bool {
	return t.Copes() && !slices.ContainsFunc(t.Summary.SLOs, func(slo result.SLO) bool { return isLatency(slo) && study.Strain(slo) > 1-j.margin })
}

// An outcome is how one model fared over a day.
type outcome struct {
	summary *result.Summary
	// miss is the first period that did not pass, or nil.
	miss *Miss
	// tightest is the latency objective, and the period, that came nearest to its bound.
	tightest *Tightest
}

// outcome judges each period, and then the whole day, of which summary has the model's own part.
func (j *judge) outcome(summary *result.Summary) outcome {
	o := outcome{summary: summary}
	look := func(trial *study.Trial, from, to clock.Time) {
		when := Period{FromS: from.Seconds(), ToS: to.Seconds()}
		if o.miss == nil && !j.passes(trial) {
			o.miss = &Miss{Period: when, Limit: trial.Limit()}
		}
		for _, slo := range trial.Summary.SLOs {
			if isLatency(slo) && (o.tightest == nil || study.Strain(slo) > study.Strain(o.tightest.SLO)) {
				o.tightest = &Tightest{Period: when, SLO: slo}
			}
		}
	}
	for _, p := range j.periods {
		if trial := j.trialOf(p); trial != nil {
			trial.Summary.Cluster = summary.Cluster
			look(trial, p.from, p.to)
		}
	}
	// A wait that grows from night to day is no overload, but a run that its backlog ended is one.
	whole := &study.Trial{Scenario: j.model.planner.base, Summary: summary, Growing: notice.Of(summary).Has(notice.BacklogLimit)}
	look(whole, 0, j.model.planner.day.length)
	return o
}
