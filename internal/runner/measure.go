// Package runner wires the parts together. A simulation and a benchmark run the same
// measurement, and differ only in the loop (virtual or real time) and the target.
package runner

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/traffic/driver"
	"github.com/loadline/loadline/internal/traffic/trace"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Options say what to do with a run besides summing it up. The zero value does nothing.
type Options struct {
	Out string // a results folder to create
	// OnRecord sees each request as it ends, and must not keep the pointer.
	OnRecord func(*result.Record)
	// OnProgress is called a few times a second, once the run has lasted long enough to want it.
	OnProgress func(Progress)
	// OnCounts sees the histograms behind the summary, once the run has ended.
	OnCounts func(*metrics.Collector)
	// OnCluster sees a simulation's cluster and its loop, before the run starts.
	OnCluster func(*cluster.Cluster, *clock.Loop)
	Notices   notice.List // They are the caller's own, for the summary.

	Driver   driver.Options // Its Tally is replaced.
	Policies cluster.Options
	// Enough is asked several times a second during a benchmark, on the loop. Once it says so, the run ends as if its duration were over.
	Enough func() bool
	// Adjust changes each simulated replica before the run starts.
	Adjust latency.Adjust
}

// Progress is how far a run has come.
type Progress struct {
	driver.Progress
	Now    clock.Time
	Counts *metrics.Collector
}

const (
	progressEvery = 250 * time.Millisecond
	// recordsPerClockRead keeps a simulation from reading the real clock for every request.
	recordsPerClockRead = 256
)

// A target is a call.Target that adds its own figures to the summary.
type target interface {
	call.Target
	// Report adds to a summary that already holds the request figures.
	Report(*result.Summary)
	// Err is what made it stop the loop, if it did.
	Err() error
}

// A measurement drives one workload into one target.
type measurement struct {
	mode     string
	scenario *scenario.Scenario
	options  Options
	loop     *clock.Loop
	target   target
	// connect reaches a real server once the workload has proved valid, and begin then starts the clock. Both may be nil.
	connect func(context.Context) error
	begin   func()

	driver    *traffic
	counts    *metrics.Collector
	folder    *store.Folder
	recorder  *trace.Recorder
	saveErr   error
	ended     int
	lastShown time.Time
}

// run returns a summary whenever there are figures to keep, even with an error.
func (m *measurement) run(ctx context.Context) (*result.Summary, error) {
	if err := m.prepare(ctx); err != nil {
		return nil, m.scenario.Locate(err)
	}
	if m.begin != nil {
		m.begin()
	}
	m.driver.Start()
	interruption := m.loop.Run(ctx)
	m.driver.Interrupt()
	if err := cmp.Or(m.driver.Close(), m.target.Err()); err != nil {
		if m.folder != nil {
			m.saveErr = m.folder.Close()
		}
		return nil, errors.Join(m.scenario.Locate(err), m.saveErr)
	}
	summary := m.summarize(interruption != nil || m.saveErr != nil)
	if m.folder != nil {
		m.saveErr = m.folder.Finish(summary, m.counts.State())
	}
	return summary, errors.Join(interruption, m.saveErr)
}

func (m *measurement) prepare(ctx context.Context) (err error) {
	m.counts = metrics.NewCollector(m.scenario)
	m.lastShown = time.Now()
	hooks := m.options.Driver
	hooks.Tally = m.tally
	if m.options.Out != "" {
		hooks.OnSession = m.recordSession
	}
	m.driver, err = openTraffic(m.loop, m.scenario, m.target, hooks)
	if err != nil {
		return err
	}
	if m.connect != nil {
		if err := m.connect(ctx); err != nil {
			return errors.Join(err, m.driver.Close())
		}
	}
	if m.options.Out == "" {
		return nil
	}
	m.folder, err = store.Create(m.options.Out, m.scenario)
	if err != nil {
		return errors.Join(err, m.driver.Close())
	}
	sessions, err := m.folder.Sessions()
	if err != nil {
		return errors.Join(err, m.folder.Close(), m.driver.Close())
	}
	m.recorder = trace.NewRecorder(sessions)
	return nil
}

// recordSession saves a session in the results folder, so that the folder can be replayed as a trace.
func (m *measurement) recordSession(s *workload.Session) {
	if also := m.options.Driver.OnSession; also != nil {
		also(s)
	}
	if err := m.recorder.Add(s); err != nil && m.saveErr == nil {
		m.saveErr = err // closing the folder reports it, with the file's name
		m.loop.Stop()
	}
}

func (m *measurement) tally(labels result.Labels) call.Tally {
	group := m.counts.Group(labels)
	if m.options.Out == "" && m.options.OnRecord == nil && m.options.OnProgress == nil {
		return group
	}
	return &watchedGroup{group, m}
}

// A watchedGroup also shows each record to whoever asked for it.
type watchedGroup struct {
	*metrics.Group
	measurement *measurement
}

func (g *watchedGroup) Add(r *result.Record) {
	g.Group.Add(r)
	m := g.measurement
	if m.options.OnRecord != nil {
		m.options.OnRecord(r)
	}
	if m.folder != nil && m.saveErr == nil {
		m.saveErr = m.folder.Add(r)
		if m.saveErr != nil {
			m.loop.Stop()
		}
	}
	m.ended++
	if m.ended%recordsPerClockRead == 0 {
		m.showProgress()
	}
}

func (m *measurement) showProgress() {
	if m.options.OnProgress == nil || time.Since(m.lastShown) < progressEvery {
		return
	}
	m.lastShown = time.Now()
	m.options.OnProgress(Progress{Progress: m.driver.Progress(), Now: m.loop.Now(), Counts: m.counts})
}

func (m *measurement) summarize(interrupted bool) *result.Summary {
	summary := &result.Summary{
		Format: result.Format, Mode: m.mode, Model: ModelTitle(m.scenario), Interrupted: interrupted,
	}
	notice.Attach(summary, m.options.Notices...)
	m.counts.Report(summary)
	m.driver.Report(summary)
	m.target.Report(summary)
	m.counts.JudgeWholeRun(summary)
	if m.options.OnCounts != nil {
		m.options.OnCounts(m.counts)
	}
	return summary
}
