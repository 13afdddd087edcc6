package veeksha

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/report"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/micro"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A microbenchmark is one of loadline's own, with Veeksha's options and files.
type microbenchmark struct {
	*config
	kind micro.Subject

	timeout   scenario.Duration  // of a point; 0 for none
	grace     *scenario.Duration // nil to wait
	validates bool

	benchmark micro.Benchmark
	// next is the setting of the run that is about to start.
	next  micro.Setting
	files func(*micro.Result) []file
}

func planMicro(kind micro.Subject) planner {
	return func(c *config, file compat.Section) job {
		m := &microbenchmark{config: c, kind: kind}
		c.preface = fmt.Sprintf("# The server alone: `loadline micro %s` makes the traffic for each point.\n", kind)
		common := m.readCommon(file)
		switch kind {
		case micro.Prefill:
			m.prefill(file, common)
		case micro.Decode:
			m.decode(file, common)
		case micro.Stress:
			m.stress(file, common)
		}
		return func(ctx context.Context, f *frontEnd, parent string) (*measuredRun, error) {
			return nil, m.run(ctx, f, parent)
		}
	}
}

func durationOf(s float64) scenario.Duration {
	return scenario.Duration(clock.Seconds(min(s, maxCount)))
}

func (m *microbenchmark) readCommon(file compat.Section) micro.Common {
	c := m.config
	c.outputDir = get(c, file.Key("output_dir"), "microbench_output")
	c.performance = new(performance)
	c.Set(file.Key("seed"), "seed", get(c, file.Key("seed"), int64(42)))
	c.server(func(name string) compat.Section { return file.Key(name) }, "http://localhost:8000/v1")
	c.Set(file, "server.api_key_env", "none") // Veeksha's microbenchmarks send only the key that they are given
	c.replyLengths(file, "max_tokens", true)
	c.wandb(file.Key("wandb"))
	m.validates = !get(c, file.Key("skip_validation"), false)
	if only := file.Key("validate_only"); get(c, only, false) {
		only.Refuse("each point is validated as it is measured, and the verdict is printed then")
	}
	graceS := -1.0
	if m.kind == micro.Stress {
		graceS = 30
		accept(file, "benchmark_timeout", "input_lengths", "samples_per_length") // Veeksha's stress takes them, and reads none
	} else {
		m.timeout = durationOf(c.limit(file.Key("benchmark_timeout"), 600))
	}
	graceS = get(c, file.Key("post_timeout_grace_seconds"), graceS)
	if graceS >= 0 {
		m.grace = new(durationOf(graceS))
	}
	return micro.Common{Timeout: durationOf(c.positive(file.Key("request_timeout"), 120)), BeforeRun: func(at micro.Setting) { m.next = at }}
}

func (m *microbenchmark) samples(file compat.Section) (inputs []int, each int) {
	return m.counts(file.Key("input_lengths"), 128, 256, 512, 1024), m.count(file.Key("samples_per_length"), 10, 1)
}

func (m *microbenchmark) prefill(file compat.Section, common micro.Common) {
	o := micro.PrefillOptions{Common: common, Output: m.count(file.Key("output_tokens"), 1, 1), Cold: true}
	o.Inputs, o.Samples = m.samples(file)
	m.files = prefillFiles
	m.benchmark = o
}

func (m *microbenchmark) decode(file compat.Section, common micro.Common) {
	o := micro.DecodeOptions{Common: common, Batches: m.counts(file.Key("batch_sizes"), 1, 2, 4, 8), StepTokens: m.count(file.Key("engine_chunk_size"), 512, 1), InTurn: true}
	o.Inputs, o.Samples = m.samples(file)
	if slices.Max(o.Batches) >= o.StepTokens {
		file.Key("batch_sizes").Failf("each must be below the engine_chunk_size of %d", o.StepTokens)
	}
	m.files = decodeFiles
	m.performance.window = &windowOptions{Least: maxObserved, Strategy: "all", Anchored: true, Streaming: true}
	m.benchmark = o
}

func (m *microbenchmark) stress(section compat.Section, common micro.Common) {
	traffic, warmup := m.choice(section.Key("traffic_mode"), "fixed-clients", "fixed-rate"), section.Key("warmup_duration")
	o := micro.StressOptions{
		Common: common, Input: m.count(section.Key("input_length"), 512, 1), Output: m.count(section.Key("output_length"), 128, 1),
		Duration: durationOf(m.positive(section.Key("point_duration"), 120)), Warmup: durationOf(get(m.config, warmup, 10.0)),
		GPUs: m.count(section.Key("num_gpus"), 0, 0), ByRate: traffic == "fixed-rate",
	}
	if o.Warmup < 0 || o.Warmup >= o.Duration {
		warmup.Failf("the warm-up is part of the point_duration of %v; write from 0 to less than that", o.Duration)
	}
	accept(section, "max_tokens_per_second_estimate") // it sizes a stock of sessions, which loadline draws as it goes
	m.levels(section.Key("mode"), &o)
	m.files = func(r *micro.Result) []file { return stressFiles(r, o, traffic) }
	m.benchmark = o
}

func (m *microbenchmark) levels(mode compat.Section, o *micro.StressOptions) {
	switch m.choice(mode.Key("type"), "manual", "range", "auto") {
	case "manual":
		for _, level := range m.counts(mode.Key("concurrency_levels"), 1, 2, 4, 8, 16, 32) {
			o.Levels = append(o.Levels, float64(level))
		}
	case "range":
		low := m.count(mode.Key("concurrency_min"), 1, 1)
		high, points := m.count(mode.Key("concurrency_max"), 64, low), m.count(mode.Key("concurrency_points"), 8, 1)
		for i := range points {
			o.Levels = append(o.Levels, math.Round(float64(low)*math.Pow(float64(high)/float64(low), compat.Ratio(float64(i), float64(points-1)))))
		}
		o.Levels = slices.Compact(o.Levels)
	case "auto":
		o.Auto = micro.Auto{
			Gain: m.positive(mode.Key("auto_throughput_threshold"), 0.05), Probes: m.count(mode.Key("auto_max_probes"), 20, 1), Fill: m.count(mode.Key("auto_fill_points"), 8, 0),
		}
		if resume := mode.Key("resume_dir"); compat.Read(resume, "") != "" {
			resume.Ignore("every level is measured afresh")
		}
	}
}

func (m *microbenchmark) run(ctx context.Context, f *frontEnd, parent string) error {
	dir, err := compat.NewFolder(filepath.Join(parent, string(m.kind), time.Now().Format("2006-01-02_15-04-05")))
	if err != nil {
		return err
	}
	server := study.Target{Real: true, Run: func(ctx context.Context, s *scenario.Scenario, options runner.Options) (*result.Summary, error) {
		s = s.Clone()
		if m.timeout > 0 {
			s.Duration = m.timeout
		}
		if s.Duration > 0 {
			s.Grace = m.grace
		}
		o, err := f.measureAs(ctx, m.config, s, options, filepath.Join(dir, folderOf(m.next)))
		if o == nil {
			return nil, err
		}
		return o.summary, err
	}}
	r, err := m.benchmark.Measure(ctx, m.Scenario, study.Env{Target: server})
	if r == nil {
		return err
	}
	saveErr := writeAll(dir, m.files(r)...)
	linkLatest(dir)
	text := page.New(f.Stdout)
	report.Micro(text, r)
	notices := &result.Summary{}
	for _, n := range r.AllNotices() {
		if n.Level == notice.Invalid && !m.validates {
			n.Level = notice.Warning
		}
		if n.Level != notice.Note {
			notice.Attach(notices, n)
		}
	}
	defer f.Remarkf("Saved in %s", dir)
	return f.Conclude(notices, cmp.Or(err, saveErr, text.Flush()))
}

func folderOf(at micro.Setting) string {
	switch {
	case at.Batch > 0:
		return fmt.Sprintf("bs=%d_il=%d", at.Batch, at.Input)
	case at.Load() > 0:
		return fmt.Sprintf("c=%g", at.Load())
	}
	return fmt.Sprintf("il=%d", at.Input)
}

// linkLatest replaces nothing but a link, and does without one where the file system has none.
func linkLatest(dir string) {
	link := filepath.Join(filepath.Dir(dir), "latest")
	if _, err := os.Readlink(link); err == nil {
		_ = os.Remove(link)
	}
	_ = os.Symlink(filepath.Base(dir), link)
}
