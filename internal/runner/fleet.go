package runner

import (
	"maps"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/cluster"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A fleet is a simulated cluster, with the description of each pool's replicas.
type fleet struct {
	*cluster.Cluster
	loop     *clock.Loop
	replicas map[string]*latency.Replica
	// lengths holds the longest requests of each model, by its label. only is the entry of a lone model, or nil if there are several.
	lengths map[string]*latency.Lengths
	only    *latency.Lengths
	// closedLoop says that every client has a limit on its concurrency.
	closedLoop bool
}

func newFleet(loop *clock.Loop, s *scenario.Scenario, policies cluster.Options, adjust latency.Adjust) (*fleet, error) {
	replicas, err := latency.ResolvePools(s)
	if err != nil {
		return nil, s.Locate(err)
	}
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		adjust.Apply(replicas[name])
	}
	c, err := cluster.New(loop, s, replicas, policies)
	if err != nil {
		return nil, s.Locate(err)
	}
	open := func(c *scenario.Client) bool { return c.Concurrency == 0 }
	closedLoop := !slices.ContainsFunc(slices.Collect(maps.Values(s.Clients)), open)
	f := &fleet{Cluster: c, loop: loop, replicas: replicas, closedLoop: closedLoop, lengths: map[string]*latency.Lengths{}}
	for _, pool := range s.Cluster.Pools {
		f.only = new(latency.Lengths)
		f.lengths[s.ModelOf(pool)] = f.only
	}
	if len(f.lengths) > 1 {
		f.only = nil
	}
	return f, nil
}

func (f *fleet) Send(c *call.Call) {
	lengths := f.only
	if lengths == nil {
		lengths = f.lengths[c.Record.Model]
	}
	if lengths != nil {
		lengths.LongestPrompt = max(lengths.LongestPrompt, c.Record.Input)
		lengths.LongestContext = max(lengths.LongestContext, c.Record.Input+int(c.Reply.Len))
	}
	f.Cluster.Send(c)
}

// maxSimulatedYears is well below the time at which the clock saturates, so no reported figure has been clamped.
const maxSimulatedYears = 70

func (f *fleet) Err() error {
	if f.loop.Now() > maxSimulatedYears*365*24*time.Hour {
		return badinput.Errorf("this run would last more than %d years of simulated time; shorten its steps, replies or think times", maxSimulatedYears)
	}
	return f.Cluster.Err()
}

func (f *fleet) Report(summary *result.Summary) {
	f.Cluster.Report(summary)
	if f.only == nil {
		f.reportModels(summary)
		return
	}
	f.reportStepTimes(f.replicas, *f.only, summary)
	for name, model := range summary.Models {
		if model.Cost != nil {
			model.Trust = summary.Trust
			summary.Models[name] = model
		}
	}
}

// reportStepTimes adds what follows from the step times of one model's pools: trust, ranges and energy.
func (f *fleet) reportStepTimes(replicas map[string]*latency.Replica, lengths latency.Lengths, summary *result.Summary) {
	latency.Report(replicas, summary)
	joinPoolNotices(replicas, summary)
	latency.ReportCoverage(replicas, lengths, summary)
	latency.ReportRanges(replicas, f.closedLoop, summary)
	latency.ReportEnergy(replicas, summary)
}

// joinPoolNotices says once what several pools each say with a figure of their own.
func joinPoolNotices(replicas map[string]*latency.Replica, summary *result.Summary) {
	if len(replicas) < 2 {
		return
	}
	byPool := map[string]notice.List{}
	for name, replica := range replicas {
		byPool[name] = replica.Notices
	}
	notice.Set(summary, notice.Of(summary).JoinAlike(byPool))
}
