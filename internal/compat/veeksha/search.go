package veeksha

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/study/capacity"
	"github.com/loadline/loadline/result"
)

const (
	searchedKey = "benchmark_config"
	// maxErrors is the share of requests that may fail at a value that passes. Veeksha's SLOs see only those that succeed.
	maxErrors    = 0.01
	maxPrecision = 6
)

// A search is capacity_search_results.json.
type search struct {
	Scheduler     string   `json:"traffic_scheduler_type"`
	Knob          string   `json:"searched_knob"`
	Start         float64  `json:"start_value"`
	Max           float64  `json:"max_value"`
	Factor        float64  `json:"expansion_factor"`
	MaxIterations int      `json:"max_iterations"`
	Precision     int      `json:"precision"`
	Iterations    int      `json:"iterations_run"`
	Best          *float64 `json:"best_value"`
	BestDir       *string  `json:"best_run_dir"`
	History       []probe  `json:"history"`

	file  *schema.Node // the whole configuration
	first *config      // the benchmark at the first value
	step  float64
}

type probe struct {
	Value     float64  `json:"value"`
	Passed    bool     `json:"all_slos_met"`
	ErrorRate float64  `json:"error_rate"`
	Dir       string   `json:"run_dir"`
	Verdicts  verdicts `json:"slo_results"`
}

// planSearch leaves the benchmark at the first value in c.
func planSearch(c *config, file compat.Section) job {
	own := newConfig(c.Draft, c.dir)
	s := &search{
		Start: own.positive(file.Key("start_value"), 1), Max: own.positive(file.Key("max_value"), 100), Factor: own.positive(file.Key("expansion_factor"), 2),
		MaxIterations: own.count(file.Key("max_iterations"), 20, 1), Precision: own.count(file.Key("precision"), 2, 0),
		History: []probe{}, file: file.Node(), first: c,
	}
	s.findKnob(file.Key(searchedKey).Key("traffic_scheduler"))
	switch {
	case s.Precision > maxPrecision:
		file.Key("precision").Failf("write at most %d decimals", maxPrecision)
	case s.Factor <= 1:
		file.Key("expansion_factor").Failf("write a factor above 1")
	case s.Max < max(s.Start, s.step):
		file.Key("max_value").Failf("this is below the first value, %g; raise it", max(s.Start, s.step))
	case s.Scheduler == "concurrent" && s.Max != math.Trunc(s.Max):
		file.Key("max_value").Failf("write a whole number of sessions")
	}
	file.Key(searchedKey).Accept() // it is read at each value
	s.translate(c, s.levels().Start)
	if c.Err() == nil && (c.performance == nil || len(c.performance.slos) == 0) {
		file.Key(searchedKey).Failf("every value would pass; give a performance evaluator some SLOs")
	}
	c.outputDir = compat.Read(file.Key("output_dir"), "capacity_search_output")
	return func(ctx context.Context, f *frontEnd, parent string) (*measuredRun, error) {
		return nil, s.run(ctx, f, parent)
	}
}

func (s *search) findKnob(scheduler compat.Section) {
	const overwritten = "the search sets it"
	s.Scheduler = scheduler.Key("type").Choice("rate", "rate", "concurrent")
	if s.Scheduler == "concurrent" {
		s.Knob, s.step = "target_concurrent_sessions", 1
		scheduler.Key("rampup_seconds").Ignore(overwritten)
		scheduler.Key(s.Knob).Ignore(overwritten)
	} else {
		generator, key := scheduler.Key("interval_generator"), "arrival_rate"
		if strings.EqualFold(compat.Read(generator.Key("type"), ""), "fixed") {
			key = "interval"
		}
		s.Knob, s.step = "interval_generator."+key, math.Pow10(-s.Precision)
		generator.Key(key).Ignore(overwritten)
	}
	s.Knob = "traffic_scheduler." + s.Knob
}

func (s *search) levels() capacity.Range {
	start := s.Start
	if s.Scheduler == "concurrent" {
		start = max(1, math.Round(start))
	}
	return capacity.Range{Start: start, Max: s.Max, Factor: s.Factor, Step: s.step, MaxProbes: s.MaxIterations, UpOnly: true}
}

// translate reads the benchmark with the knob at a value.
func (s *search) translate(c *config, value float64) {
	if strings.HasSuffix(s.Knob, ".interval") {
		value = 1 / value
	}
	file, err := assign(s.file, "the search", searchedKey+"."+s.Knob, compat.Decimal(value))
	if err == nil && s.Scheduler == "concurrent" {
		file, err = assign(file, "the search", searchedKey+".traffic_scheduler.rampup_seconds", compat.Decimal(value))
	}
	c.Fail(err)
	if err == nil {
		c.benchmark(c.Adopt(&schema.Node{Kind: schema.Mapping, Children: []*schema.Node{file.Child(searchedKey)}}).Key(searchedKey))
	}
}

func (s *search) run(ctx context.Context, f *frontEnd, parent string) error {
	dir, err := s.first.newFolder(parent)
	if err != nil {
		return err
	}
	overall := new(result.Summary)
	bracket, err := s.levels().Search(func(value float64) (bool, error) {
		passed, err := s.try(ctx, f, dir, value, overall)
		return passed, cmp.Or(err, writeAll(dir, file{"capacity_search_results.json", atomicfile.JSON(s)}))
	})
	if len(s.History) == 0 {
		return err
	}
	fmt.Fprintln(f.Stdout, s.answer(bracket))
	defer f.Remarkf("Saved in %s", dir)
	return f.Conclude(overall, err)
}

func (s *search) try(ctx context.Context, f *frontEnd, dir string, value float64, overall *result.Summary) (bool, error) {
	c := newConfig(compat.NewDraft(nil), s.first.dir)
	s.translate(c, value)
	c.SetNative(s.first.assignments)
	if c.Err() != nil {
		return false, c.Err()
	}
	o, err := f.measure(ctx, c, filepath.Join(dir, "runs"))
	if err != nil {
		return false, err
	}
	notices := notice.Of(o.summary)
	for _, cause := range notices.At(notice.Invalid) {
		cause.Text = fmt.Sprintf("At %g: %s", value, cause.Text)
		notice.Attach(overall, cause)
	}
	notice.Attach(overall, notices.At(notice.Warning)...)
	p := probe{value, o.verdicts.AllMet && o.counts.ErrorRate <= maxErrors && !o.summary.Overloaded, o.counts.ErrorRate, o.dir, o.verdicts}
	s.History = append(s.History, p)
	s.Iterations++
	if p.Passed {
		s.Best, s.BestDir = &p.Value, &p.Dir
	}
	_, err = fmt.Fprintln(f.Stdout, page.Plain(p.String()))
	return p.Passed, err
}

func (p probe) String() string {
	text := fmt.Sprintf("%g fails: ", p.Value)
	if p.Passed {
		text = fmt.Sprintf("%g passes: ", p.Value)
	}
	for _, v := range p.Verdicts.Results {
		if v.Observed == nil {
			text += v.Key + " has no samples, "
		} else {
			text += fmt.Sprintf("%s %s, ", v.Key, page.Measure(*v.Observed*1000, "ms"))
		}
	}
	return text + page.Percent(p.ErrorRate) + " errors"
}

func (s *search) answer(b capacity.Bracket) string {
	unit := "sessions a second"
	if s.Scheduler == "concurrent" {
		unit = "concurrent sessions"
	}
	switch {
	case b.Pass == 0:
		return fmt.Sprintf("No value passed. Try a start_value below %g %s.", b.Fail, unit)
	case b.Fail == 0:
		return fmt.Sprintf("The capacity is at least %g %s: no value failed.", b.Pass, unit)
	}
	return fmt.Sprintf("The capacity is %g %s: %g failed.", b.Pass, unit, b.Fail)
}
