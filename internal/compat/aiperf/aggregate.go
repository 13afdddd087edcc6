package aiperf

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/report/page"
)

// An aggregated statistic is one of a run's, such as a metric's p99, over several trials.
type aggregated struct {
	name     string
	Mean     float64 `json:"mean"`
	Std      float64 `json:"std"`
	Min      float64 `json:"min"`
	Max      float64 `json:"max"`
	CV       float64 `json:"cv"`
	SE       float64 `json:"se"`
	Low      float64 `json:"ci_low"`
	High     float64 `json:"ci_high"`
	Critical float64 `json:"t_critical"`
	Unit     string  `json:"unit"`
}

// aggregate covers the statistics that every trial has. It returns none for fewer than two trials.
func aggregate(trials []*figures, confidence float64) (all []aggregated) {
	n := float64(len(trials))
	for m := range numMetrics {
		if n < 2 || slices.ContainsFunc(trials, func(trial *figures) bool { return trial == nil || trial[m] == nil }) {
			continue
		}
		for i, statistic := range trials[0][m].object(m) {
			if _, isNumber := statistic.value.(float); !isNumber {
				continue
			}
			var values []float64
			for _, trial := range trials {
				values = append(values, float64(trial[m].object(m)[i].value.(float)))
			}
			a := aggregated{name: metrics[m].tag + "_" + statistic.name, Min: slices.Min(values), Max: slices.Max(values), Unit: metrics[m].unit}
			a.Mean, a.Std = stat.MeanStdDev(values, nil)
			a.CV, a.SE = compat.Ratio(a.Std, a.Mean), a.Std/math.Sqrt(n)
			a.Critical = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile((1 + confidence) / 2)
			a.Low, a.High = a.Mean-a.Critical*a.SE, a.Mean+a.Critical*a.SE
			all = append(all, a)
		}
	}
	return all
}

func (s *series) exportAggregate(env *compat.Env) error {
	base := filepath.Join(s.dir, "aggregate", "profile_export_aiperf_aggregate")
	if err := env.SetAside(base+".json", base+".csv"); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(base), 0o777); err != nil {
		return atomicfile.WriteError(base, err)
	}
	byName, rows := object{}, [][]string{{"metric", "mean", "std", "min", "max", "cv", "se", "ci_low", "ci_high", "t_critical", "unit"}}
	for _, a := range aggregate(s.measured, s.confidence) {
		byName = append(byName, field{a.name, a})
		row := []string{a.name}
		for _, value := range []float64{a.Mean, a.Std, a.Min, a.Max, a.CV, a.SE, a.Low, a.High, a.Critical} {
			row = append(row, strconv.FormatFloat(value, 'f', 4, 64))
		}
		rows = append(rows, append(row, a.Unit))
	}
	metadata := object{
		{"aggregation_type", "confidence"}, {"num_profile_runs", len(s.measured)}, {"num_successful_runs", len(s.measured)},
		{"confidence_level", s.confidence}, {"run_labels", s.labels},
	}
	err := errors.Join(
		atomicfile.Create(base+".json", atomicfile.JSON(object{{"metadata", metadata}, {"metrics", byName}})),
		atomicfile.Create(base+".csv", func(w io.Writer) error { return csv.NewWriter(w).WriteAll(rows) }), // no cell is the user's text
	)
	if err == nil {
		_, err = fmt.Fprintf(env.Stdout, "Aggregate of %d runs: %s\n", len(s.measured), page.Plain(base+".json"))
	}
	return err
}
