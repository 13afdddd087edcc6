package veeksha

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/loadline/loadline/internal/atomicfile"
	"github.com/loadline/loadline/internal/compat"
)

// sweep goes on after a run that measured something, even if that was invalid, and returns the first error.
func (f *frontEnd) sweep(ctx context.Context, runs []plannedRun) error {
	dir, err := compat.NewFolder(filepath.Join(runs[0].outputDir, "sweep_"+stamp()))
	if err != nil {
		return err
	}
	done := sweepSummary{Dir: dir, Runs: []sweptRun{}}
	for i, run := range runs {
		f.Remarkf("Run %d of %d", i+1, len(runs))
		o, runErr := run.job(ctx, f, dir)
		if err = cmp.Or(err, runErr); o != nil {
			done.add(o)
			err = cmp.Or(err, writeAll(dir, done.files()...))
		}
		if ctx.Err() != nil || o == nil && runErr != nil {
			return cmp.Or(runErr, ctx.Err())
		}
	}
	f.Remarkf("The sweep is in %s", dir)
	return err
}

// sweepSummary is sweep_summary.json.
type sweepSummary struct {
	Dir   string     `json:"base_output_dir"`
	Count int        `json:"num_runs"`
	Runs  []sweptRun `json:"runs"`
}

// A sweptRun's settings are nil where its configuration has no such key.
type sweptRun struct {
	Index       int     `json:"run_index"`
	Dir         string  `json:"run_dir"`
	Traffic     any     `json:"traffic_type"`
	Concurrency any     `json:"target_concurrent_sessions"`
	Rate        any     `json:"arrival_rate"`
	Input       any     `json:"context_length"`
	Output      any     `json:"output_length"`
	Sessions    any     `json:"max_sessions"`
	TimeoutS    any     `json:"benchmark_timeout_s"`
	Requests    int     `json:"num_requests"`
	Completed   int     `json:"num_completed_requests"`
	ErrorRate   float64 `json:"error_rate"`
	AllMet      bool    `json:"all_slos_met"`
	throughputs
	Window *statistics `json:"tbc_in_window_stats,omitempty"`
}

func (s *sweepSummary) add(o *outcome) {
	run := sweptRun{
		Index: s.Count, Dir: o.dir, Traffic: o.setting("traffic_scheduler.type"),
		Concurrency: o.setting("traffic_scheduler.target_concurrent_sessions"), Rate: o.setting("traffic_scheduler.interval_generator.arrival_rate"),
		Input:    o.setting("session_generator.channels.0.body_length_generator.value"),
		Output:   o.setting("session_generator.output_spec.text.output_length_generator.value"),
		Sessions: o.setting("runtime.max_sessions"), TimeoutS: o.setting("runtime.benchmark_timeout"),
		Requests: o.counts.Requests, Completed: o.counts.Completed, ErrorRate: o.counts.ErrorRate, AllMet: o.verdicts.AllMet, throughputs: throughputsOf(o.samples),
	}
	if o.window != nil {
		run.Window = new(o.window.Gaps)
	}
	s.Count, s.Runs = s.Count+1, append(s.Runs, run)
}

func (s *sweepSummary) files() []file {
	manifest := struct {
		Dir   string   `json:"base_output_dir"`
		Count int      `json:"num_runs"`
		Runs  []string `json:"run_dirs"`
	}{Dir: s.Dir, Count: s.Count}
	rows := [][]string{{
		"run_index", "run_dir", "traffic_type", "target_concurrent_sessions", "arrival_rate", "context_length", "output_length", "max_sessions",
		"benchmark_timeout_s", "num_requests", "num_completed_requests", "error_rate", "all_slos_met", "tpot_based_throughput", "tbc_based_throughput",
	}}
	for _, r := range s.Runs {
		manifest.Runs = append(manifest.Runs, r.Dir)
		rows = append(rows, cells(r.Index, r.Dir, r.Traffic, r.Concurrency, r.Rate, r.Input, r.Output, r.Sessions,
			r.TimeoutS, r.Requests, r.Completed, r.ErrorRate, r.AllMet, r.ByTPOT, r.ByTBC))
	}
	return []file{{"sweep_manifest.json", atomicfile.JSON(manifest)}, {"sweep_summary.json", atomicfile.JSON(s)}, {"sweep_summary.csv", table(rows)}}
}

// cells writes values as Python does, and nil as nothing.
func cells(values ...any) []string {
	row := make([]string, len(values))
	for i, value := range values {
		switch v := value.(type) {
		case nil:
		case bool:
			row[i] = map[bool]string{true: "True", false: "False"}[v]
		default:
			row[i] = fmt.Sprint(v)
		}
	}
	return row
}
