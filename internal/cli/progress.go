package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
)

// redrawEvery keeps a study of many small jobs from spending its time on the status line.
const redrawEvery = 100 * time.Millisecond

// Without a terminal, progress is logged at intervals that double from the first to the longest.
const firstLogAfter, longestSilence = 3 * time.Second, 15 * time.Second

// follow shows a study's progress on a status line, until the function that it returns is called.
// With a real server, each run has that line for itself, so the study's steps are logged instead.
func (p *printer) follow(env *study.Env) (stop func()) {
	status := page.NewStatusLine(p.cmd.ErrOrStderr())
	isReal := env.Target.Real
	var drawn time.Time
	began := time.Now()
	logged, interval := began, firstLogAfter
	env.OnProgress = func(progress study.Progress) {
		switch {
		case isReal && progress.Text != "":
			p.log("", progress.Text)
		case isReal:
		case !status.Live():
			if progress.Logged && time.Since(logged) > interval {
				p.log("progress: ", fmt.Sprintf("%v: %s", time.Since(began).Round(time.Second), progress.Text))
				logged = time.Now()
				interval = min(2*interval, longestSilence)
			}
		case progress.Total == 0:
			status.Showf(0, "%s", progress.Text)
		case time.Since(drawn) > redrawEvery:
			status.Showf(float64(progress.Done)/float64(progress.Total), "%s of %s %s", page.Count(progress.Done), page.Count(progress.Total), progress.Text)
			drawn = time.Now()
		}
	}
	return status.Clear
}

const (
	// logEvery is how often progress is written where standard error is no terminal.
	logEvery   = 10 * time.Second
	rateWindow = 5 * time.Second
)

// A liveView shows a benchmark's progress.
type liveView struct {
	out    *printer
	line   *page.StatusLine
	logged clock.Time
	recent []runner.Progress // It covers the last rateWindow.
}

func (p *printer) newLiveView() *liveView {
	return &liveView{out: p, line: page.NewStatusLine(p.cmd.ErrOrStderr())}
}

func (v *liveView) show(p runner.Progress) {
	if v.recent == nil {
		v.recent = []runner.Progress{{}}
	}
	for len(v.recent) > 1 && p.Now-v.recent[1].Now >= rateWindow {
		v.recent = v.recent[1:]
	}
	v.recent = append(v.recent, p)
	switch {
	case v.line.Live() && p.Share > 0:
		v.line.Showf(p.Share, "%s", v.describe(p))
	case v.line.Live():
		v.line.Showf(-1, "%s", v.describe(p))
	case p.Now-v.logged >= logEvery:
		v.logged = p.Now
		v.out.log("", page.Seconds(p.Now.Seconds())+": "+v.describe(p))
	}
}

func (v *liveView) describe(p runner.Progress) string {
	since := v.recent[0]
	rate := float64(p.Done-since.Done) / max(p.Now-since.Now, 1).Seconds()
	text := fmt.Sprintf("%s/s, %s open, %s ok, %s not", page.Number(rate), page.Count(p.InFlight), page.Count(p.Done-p.Failed), page.Count(p.Failed))
	totals := p.Counts.Totals(nil)
	for _, l := range []metrics.Latency{metrics.TTFT, metrics.TPOT, metrics.E2E} {
		if h := &totals.Latencies[l]; h.Count() > 0 {
			text += fmt.Sprintf(" | %s p50 %s p99 %s ms", strings.ToUpper(l.String()), page.Number(h.QuantileMs(0.5)), page.Number(h.QuantileMs(0.99)))
		}
	}
	return text
}
