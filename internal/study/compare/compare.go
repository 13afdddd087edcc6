// Package compare sets saved runs side by side, and says which differences are more than noise.
package compare

import (
	"context"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/metric"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
)

// A Result compares runs with the first of them.
type Result struct {
	study.Header
	Runs []Run `json:"runs"`
	// Differences are the options in which the runs' scenarios differ.
	Differences []Difference `json:"differences,omitempty"`
	Metrics     []Metric     `json:"metrics"`
	// Regressions are sentences, one for each change past its threshold.
	Regressions []string `json:"regressions,omitempty"`
	// Gated says that thresholds were given, so the comparison has a verdict.
	Gated bool `json:"gated,omitempty"`
}

// A Run is one of those compared.
type Run struct {
	Name    string          `json:"name"`
	Summary *result.Summary `json:"summary"`

	settings map[string]string // nil if only a summary was given
	sections []section
}

// A Difference is an option's value in each run; empty where it is unset.
type Difference struct {
	Path   string   `json:"path"`
	Values []string `json:"values"`
}

// A Metric is one figure in each run.
type Metric struct {
	Name           string  `json:"name"`
	Unit           string  `json:"unit"`
	HigherIsBetter bool    `json:"higher_is_better,omitempty"`
	Values         []Value `json:"values"`
}

// A Value is a figure in one run. Intervals are at 95%, and absent where the run is too short to give one.
type Value struct {
	Value  *study.Interval `json:"value,omitempty"`
	Change *study.Interval `json:"change,omitempty"` // against the first run: 0.1 is a tenth more
	// Regressed says that it is past a threshold. Each such value has one sentence in Regressions.
	Regressed bool `json:"regressed,omitempty"`
}

// Kind names this study.
const Kind = "compare"

// A Request asks how saved runs differ from the first of them.
type Request struct {
	// Paths name results folders or summary files.
	Paths      []string
	Thresholds []Threshold
}

// Run implements study.Request. The answer is a *Result.
func (q Request) Run(_ context.Context, env study.Env) (study.Answer, error) {
	return study.Keep(env, Kind, func() (*Result, error) { return compareRuns(q.Paths, q.Thresholds) })
}

func compareRuns(paths []string, thresholds []Threshold) (*Result, error) {
	r := &Result{Header: study.NewHeader(Kind), Gated: len(thresholds) > 0}
	figures := usualMetrics()
	for _, t := range thresholds {
		if t.metric.Name != "" && !slices.Contains(metric.Names(figures), t.metric.Name) {
			figures = append(figures, t.metric)
		}
	}
	for _, path := range paths {
		run, err := load(path)
		if err != nil {
			return nil, err
		}
		r.Runs = append(r.Runs, run)
	}
	for _, f := range figures {
		compared := r.measure(f)
		if slices.ContainsFunc(compared.Values, func(v Value) bool { return v.Value != nil && v.Value.Mean != 0 }) {
			r.Metrics = append(r.Metrics, compared)
		}
		for _, t := range thresholds {
			if !t.covers(f) {
				continue
			}
			if err := r.hold(compared, t); err != nil {
				return nil, err
			}
		}
	}
	r.holdLosses(thresholds)
	r.Differences = differences(r.Runs)
	r.warn()
	return r, nil
}

func (r *Result) measure(f metric.Metric) Metric {
	compared := Metric{Name: f.Name, Unit: f.Unit, HigherIsBetter: f.HigherIsBetter, Values: make([]Value, len(r.Runs))}
	baseline := r.Runs[0].samples(f)
	for i, run := range r.Runs {
		value, ok := f.Of(run.Summary)
		if !ok {
			continue
		}
		samples, v := run.samples(f), &compared.Values[i]
		v.Value = &study.Interval{Mean: value, N: 1}
		if samples != nil {
			spread := study.Estimate(samples)
			half := *spread.High - spread.Mean
			v.Value = &study.Interval{Mean: value, Low: new(max(0, value-half)), High: new(value + half), N: spread.N}
		}
		if base := compared.Values[0].Value; i > 0 && base != nil && base.Mean > 0 {
			v.Change = change(value/base.Mean, samples, baseline)
		}
	}
	return compared
}

// change puts the spread of the sections' ratios around the ratio of the whole runs.
func change(ratio float64, samples, baseline []float64) *study.Interval {
	paired, ok := study.PairedChange(samples, baseline)
	if !ok {
		return &study.Interval{Mean: ratio - 1, N: 1}
	}
	factor := (1 + *paired.High) / (1 + paired.Mean)
	return &study.Interval{Mean: ratio - 1, Low: new(ratio/factor - 1), High: new(ratio*factor - 1), N: paired.N}
}

func differences(runs []Run) (list []Difference) {
	var paths []string
	for _, run := range runs {
		if run.settings == nil {
			return nil
		}
		for path := range run.settings {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		d := Difference{Path: path}
		for _, run := range runs {
			d.Values = append(d.Values, run.settings[path])
		}
		if slices.Min(d.Values) != slices.Max(d.Values) {
			list = append(list, d)
		}
	}
	return list
}

func (r *Result) warn() {
	first := r.Runs[0]
	for _, run := range r.Runs {
		s := run.Summary
		for _, cause := range s.Invalid {
			r.Warnf(notice.About("invalid-run", run.Name), "%s is not a valid measurement: %s", run.Name, cause)
		}
		if s.Interrupted {
			r.Warnf(notice.About("interrupted", run.Name), "%s was interrupted, so its figures cover only what had finished.", run.Name)
		}
		if s.Overloaded {
			r.Warnf(notice.About(notice.Overloaded, run.Name), "%s was overloaded, so its latencies depend on how long it lasted.", run.Name)
		}
		if len(s.Models) > 1 {
			r.Warnf(notice.About("several-models", run.Name), "%s has %d models, whose requests these figures pool; 'loadline report' shows each model's own.", run.Name, len(s.Models))
		}
		if run.settings == nil {
			r.Warnf(notice.About("summary-only", run.Name), "%s is only a summary, so it has no intervals; give its results folder for those.", run.Name)
		}
		in, out := meanTokens(s)
		if firstIn, firstOut := meanTokens(first.Summary); math.Abs(in/firstIn-1) > 0.1 || math.Abs(out/firstOut-1) > 0.1 {
			r.Warnf(notice.About("other-traffic", run.Name), "%s had other traffic than %s: %.0f tokens in and %.0f out a request, against %.0f and %.0f.", run.Name, first.Name, in, out, firstIn, firstOut)
		}
	}
}

func meanTokens(s *result.Summary) (input, output float64) {
	return float64(s.Tokens.Input) / float64(s.Requests.OK), float64(s.Tokens.Output) / float64(s.Requests.OK)
}

// HasInvalidRun reports whether any of the runs cannot be trusted.
func (r *Result) HasInvalidRun() bool {
	return slices.ContainsFunc(r.Runs, func(run Run) bool { return len(run.Summary.Invalid) > 0 })
}

// Verdict implements study.Answer. Without thresholds a comparison only informs.
func (r *Result) Verdict() study.Verdict {
	if r.Gated && r.HasInvalidRun() {
		return study.Invalid
	}
	return r.VerdictIf(len(r.Regressions) == 0)
}

// Complete implements study.Answer.
func (r *Result) Complete() bool {
	return len(r.Runs) > 1 && !slices.ContainsFunc(r.Runs, func(run Run) bool { return run.Summary == nil }) &&
		!slices.ContainsFunc(r.Metrics, func(m Metric) bool { return len(m.Values) != len(r.Runs) })
}
