// Package aiperf stands in for `aiperf profile`: its flags become a scenario,
// bench runs that, and the records become AIPerf's table and exports.
package aiperf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/live/client"
	"github.com/loadline/loadline/internal/report/page"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/result"
)

// version is the release of AIPerf whose exports are written.
const version = "0.8.0+loadline"

var configFlags = []compat.Flag{{Names: []string{"--config", ""}, Help: "The file."}, {Names: []string{"--full"}, Switch: true}}

// Tool is the front end.
func Tool() *compat.Tool { return newTool(nil) }

// newTool reaches servers through dial, or the network if that is nil.
func newTool(dial client.Dialer) *compat.Tool {
	return &compat.Tool{
		Name: "aiperf", Version: version, Short: "Benchmark a server with AIPerf's command line, table and exports",
		Spellings: compat.Spellings{"--requests": "--request-count", "--duration": "--benchmark-duration", "--wait": "", "--mock": ""},
		Commands: []compat.Command{{
			Name: "profile", Short: "Measure a real server, and write AIPerf's artifacts",
			Example: "  loadline aiperf profile -m Qwen/Qwen3-0.6B --streaming --concurrency 8 --request-count 100 --osl 128\n" +
				"  loadline aiperf profile -m Qwen/Qwen3-0.6B --streaming --input-file trace.jsonl --fixed-schedule",
			Flags: allFlags,
			Run: func(ctx context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
				all, err := planRuns(env, d, flags)
				for i := 0; err == nil && !env.Print && i < len(all); i++ {
					if i > 0 && !clock.Sleep(ctx, all[i].sweepCooldown) {
						return ctx.Err()
					}
					err = all[i].run(ctx, env, dial)
				}
				return err
			},
		}, {
			Name: "config validate", Short: "Check a YAML file, and send nothing", Flags: configFlags,
			Run: func(_ context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
				if _, err := planRuns(env, d, flags); err != nil || env.Print {
					return err
				}
				_, err := fmt.Fprintln(env.Stdout, "The configuration is valid.")
				return err
			},
		}, {
			Name: "config expand", Short: "Print the native scenario of each run in a YAML file", Flags: configFlags,
			Run: func(_ context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
				compat.Read(flags.Key("--full"), true) // a native scenario is always printed whole
				env.Print = true
				_, err := planRuns(env, d, flags)
				return err
			},
		}},
	}
}

// run returns no figures if no request succeeded.
func (p *plan) run(ctx context.Context, env *compat.Env, dial client.Dialer) (all *figures, err error) {
	folder, err := p.output.vacantFolder(env)
	if err != nil {
		return nil, err
	}
	collector := newCollector(p, folder)
	status := page.NewStatusLine(env.Stderr)
	options := runner.BenchOptions{
		Options: runner.Options{Out: folder.native, OnRecord: collector.onRecord, Enough: collector.hasTooManyFailures},
		Dial:    dial, OnExchange: collector.onExchange,
		OnStatus: func(text string) { env.Remarkf("%s", text) },
	}
	if p.output.progress && status.Live() {
		options.OnProgress = func(at runner.Progress) {
			status.Showf(cmp.Or(at.Share, -1), "%s done, %s failed, %s open", page.Count(at.Done), page.Count(at.Failed), page.Count(at.InFlight))
		}
	}
	summary, err := runner.Bench(ctx, p.scenario, options)
	status.Clear()
	saveErr := collector.close()
	if summary == nil {
		return nil, err
	}
	notice.Attach(summary, collector.notices()...)
	if collector.statistics.succeeded() > 0 {
		all = collector.statistics.figures()
		saveErr = errors.Join(saveErr, p.export(env.Stdout, all, collector, summary))
	}
	saveErr = errors.Join(saveErr, folder.appendLog(logOf(summary)))
	return all, env.Conclude(summary, cmp.Or(saveErr, err))
}

func (c *collector) notices() (all notice.List) {
	for _, e := range c.statistics.errors {
		all.Warnf(notice.About("request-errors", e.Details.Type), "%s of the requests ended in %s: %s.",
			page.Count(e.Count), e.Details.Type, strings.TrimSuffix(e.Details.Message, "."))
	}
	if n := c.statistics.unfinished; n > 0 {
		all.Warnf("requests-open", "%s of the requests were still open at the end, and are in no figure.", page.Count(n))
	}
	if c.gaveUp {
		all.Invalidf("failure-threshold", "The run was ended early, since over %g%% of its requests had failed (--failed-request-threshold).", 100*c.plan.maxFailures)
	}
	if c.inputsAreCut {
		all.Warnf("inputs-cut", "%s holds only the first %d MiB of requests.", c.folder.inputs, maxInputBytes>>20)
	}
	return all
}

func (p *plan) export(stdout io.Writer, all *figures, c *collector, summary *result.Summary) error {
	f := c.folder
	_, printErr := io.WriteString(stdout, table(all))
	if err := errors.Join(printErr,
		atomicfile.Create(f.csv, summaryCSV(all)),
		atomicfile.Create(f.json, summaryJSON(p, all, c.statistics.errors, summary, time.Now())),
	); err != nil {
		return err
	}
	_, err := fmt.Fprintf(stdout, "CSV Export: %s\nJSON Export: %s\nLog File: %s\n", page.Plain(f.csv), page.Plain(f.json), page.Plain(f.log))
	return err
}

func logOf(s *result.Summary) string {
	var text strings.Builder
	write := func(level string, sentences ...string) {
		for _, sentence := range sentences {
			fmt.Fprintf(&text, "%s - %s - %s\n", time.Now().Format(time.DateTime), level, page.Plain(sentence))
		}
	}
	write("INFO", fmt.Sprintf("%d of %d requests to %s succeeded.", s.Requests.OK, s.Requests.Total, s.Model))
	write("INFO", s.Notes...)
	write("WARNING", s.Warnings...)
	write("ERROR", s.Invalid...)
	return text.String()
}
