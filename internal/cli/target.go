package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// targetFlags choose between the simulator and a real server.
type targetFlags struct {
	cmd   *cobra.Command
	bench bool
}

func addTargetFlags(cmd *cobra.Command) *targetFlags {
	t := &targetFlags{cmd: cmd}
	cmd.Flags().BoolVar(&t.bench, "bench", false, "Use the real server that the scenario file names, in place of the simulator. --url implies this.")
	return t
}

// isReal is never true from a scenario file alone, since one file serves every verb.
func (t *targetFlags) isReal(varied ...string) bool {
	return t.bench || t.cmd.Flags().Changed("url") || slices.ContainsFunc(varied, func(axis string) bool {
		return strings.HasPrefix(axis, "url=") || strings.HasPrefix(axis, "server.url=")
	})
}

// env says where a study runs. A study of a real server is always saved, in a new folder if dir is empty.
func (t *targetFlags) env(out *printer, kind study.Kind, flags *scenarioFlags, dir string, varied ...string) study.Env {
	if t.isReal(varied...) {
		return study.Env{Target: out.server(), Out: cmp.Or(dir, study.NewFolder(kind)), Notices: flags.unread("a study of a real server", clusterPart, servePart)}
	}
	return simulated(dir, flags.unread("a study without --url", serverPart, servePart))
}

// simulated is the environment of a study that needs no server.
func simulated(dir string, notices notice.List) study.Env {
	collectLessOften()
	leaveRoomForRuns()
	return study.Env{Target: study.Simulator, Out: dir, Notices: notices}
}

// A benchFunc is runner.Bench or runner.BenchMock.
type benchFunc = func(context.Context, *scenario.Scenario, runner.BenchOptions) (*result.Summary, error)

// server is the real target. It shows each run as it goes.
func (p *printer) server() study.Target { return p.serverMeasuredBy(runner.Bench) }

func (p *printer) serverMeasuredBy(measure benchFunc) study.Target {
	return study.Target{Real: true, Run: func(ctx context.Context, s *scenario.Scenario, options runner.Options) (*result.Summary, error) {
		view := p.newLiveView()
		defer view.line.Clear()
		if options.OnProgress == nil { // Otherwise the study follows the run itself.
			options.OnProgress = view.show
		}
		return measure(ctx, s, runner.BenchOptions{Options: options, OnStatus: func(status string) { p.log("", status) }})
	}}
}
