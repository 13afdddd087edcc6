package veeksha

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/atomicfile"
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
		err = cmp.Or(err, runErr)
		if o != nil {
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
	Index   int    `json:"run_index"`
	Dir     string `json:"run_dir"`
	Input   any    `json:"context_length"`
	Batch   any    `json:"batch_size"`
	Output  any    `json:"output_length"`
	Traffic struct {
		Kind        any `json:"traffic_type"`
		Concurrency any `json:"target_concurrent_sessions,omitempty"`
		RampS       any `json:"rampup_seconds,omitempty"`
		Gaps        any `json:"interval_generator_type,omitempty"`
		Rate        any `json:"arrival_rate,omitempty"`
		IntervalS   any `json:"interval_s,omitempty"`
	} `json:"traffic"`
	Runtime struct {
		Sessions any `json:"max_sessions"`
		TimeoutS any `json:"benchmark_timeout_s"`
	} `json:"runtime"`
	Counts      counts      `json:"summary_stats"`
	Throughputs throughputs `json:"throughput_metrics"`
	Window      *statistics `json:"decode_window_stats,omitempty"`
	AllMet      bool        `json:"all_slos_met"`
	Verdicts    verdicts    `json:"slo_results"`
}

func (s *sweepSummary) add(o *measuredRun) {
	run := sweptRun{
		Index: s.Count, Dir: o.dir, Counts: o.counts, Throughputs: throughputsOf(o.samples), AllMet: o.verdicts.AllMet, Verdicts: o.verdicts,
		Input:  o.setting("session_generator.channels.0.body_length_generator.value"),
		Output: o.setting("session_generator.output_spec.text.output_length_generator.value"),
	}
	scheduler := func(key string) any { return o.setting("traffic_scheduler." + key) }
	t := &run.Traffic
	t.Kind = scheduler("type")
	t.Concurrency = scheduler("target_concurrent_sessions")
	t.RampS = scheduler("rampup_seconds")
	t.Gaps = scheduler("interval_generator.type")
	t.Rate = scheduler("interval_generator.arrival_rate")
	t.IntervalS = scheduler("interval_generator.interval")
	run.Runtime.Sessions, run.Runtime.TimeoutS = o.setting("runtime.max_sessions"), o.setting("runtime.benchmark_timeout")
	run.Batch = t.Concurrency
	if o.window != nil {
		run.Window = new(o.window.Gaps)
	}
	s.Count++
	s.Runs = append(s.Runs, run)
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
		rows = append(rows, cells(r.Index, r.Dir, r.Traffic.Kind, r.Traffic.Concurrency, r.Traffic.Rate, r.Input, r.Output, r.Runtime.Sessions,
			r.Runtime.TimeoutS, r.Counts.Requests, r.Counts.Completed, r.Counts.ErrorRate, r.AllMet, r.Throughputs.ByTPOT, r.Throughputs.ByTBC))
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
