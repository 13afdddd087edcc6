// Package driver turns sessions into calls on a Target. It keeps to rates,
// concurrencies, think times, timeouts and limits, and accounts for every request.
// It knows time only through the loop, so simulated and real runs share it.
package driver

import (
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// Options connect a driver to its caller. Each may be left out. The functions run
// on the loop. They must not keep their arguments, whose memory is reused, nor call Interrupt.
type Options struct {
	// Tally gives the counter for a set of labels. It is called once for each set.
	Tally func(result.Labels) call.Tally
	// OnSession sees each session as it starts, with Start at the time it was due, its
	// labels filled in, and only the nodes that the limits allow.
	OnSession func(*workload.Session)
	// OnDone sees each request with its final record, skipped and unfinished ones included.
	OnDone func(*call.Call)
	// OnToken sees a simulated request each time it gains tokens. It slows a simulation several times over.
	OnToken func(c *call.Call, now clock.Time)
	// Sources replace the sessions of the clients that they name. A source is taken to have an end.
	// Its own times are kept if it has a method Timed() bool that says so, and the client has no rate.
	Sources map[string]workload.Source
	// Traces holds the open trace of each client that has one and no source. The caller closes them.
	Traces map[string]Trace
	// CountTokens counts literal text exactly. Without it, the counts are estimates.
	CountTokens func(text string) (int, error)
	Shard       Shard
}

// A Shard is one of Count drivers that together send the sessions of one
// unsharded run, each exactly once. The zero value sends them all.
type Shard struct{ Index, Count int }

// A Driver sends one scenario's traffic. Its methods run on the loop, or while the loop does not run.
type Driver struct {
	loop     *clock.Loop
	scenario *scenario.Scenario
	target   call.Target
	options  Options
	root     rng.Key

	clients []*client // by name
	stages  []*stage
	stage   *stage // the current one
	groups  map[result.Labels]*group
	models  *modelLabels
	quota   quota
	run     deadline
	opening clock.Timer
	waits   clock.Queue // the timers of requests and sessions

	planned   int // requests of the sessions started so far, in all shards
	open      int // sessions
	openNodes int
	progress  Progress
	abandoned call.Call // stands in for a call that the target still owns

	finished, interrupted, overloaded bool
	cutSessions                       int
	notices                           notice.List
	err                               error
}

// Progress says how far a run has come.
type Progress struct {
	Sent, InFlight int
	Done, Failed   int     // requests that have ended, and those among them that did not succeed
	Share          float64 // of the whole run, from 0 to 1; 0 where nothing tells
	Stage          string
}

// New plans the scenario's stages and limits. s must be valid.
func New(loop *clock.Loop, s *scenario.Scenario, target call.Target, options Options) (*Driver, error) {
	options.Shard.Count = max(options.Shard.Count, 1)
	d := &Driver{
		loop: loop, scenario: s, target: target, options: options, root: rng.Root(s.Seed),
		groups: map[result.Labels]*group{}, models: newModelLabels(s), quota: newQuota(s.Requests, s.Sessions),
	}
	d.waits.Init(loop)
	if err := d.addClients(); err != nil {
		return nil, err
	}
	if err := d.planStages(); err != nil {
		return nil, err
	}
	return d, nil
}

// Start begins the run at the loop's present, which should be 0. The driver stops the loop when it is done.
func (d *Driver) Start() {
	s := d.scenario
	d.run.start(d, s.Duration, s.Grace)
	d.opening.Init(d.loop, func() { d.begin(d.stages[0]) })
	d.opening.Reset(d.loop.Now())
}

// Interrupt ends the run at once, and counts what is in flight as Unfinished.
func (d *Driver) Interrupt() {
	if !d.finished {
		d.interrupted = true
		d.abort()
	}
}

// End brings the end of the run's duration forward to now.
func (d *Driver) End() {
	if !d.finished && !d.run.passed {
		d.run.timer.Reset(d.loop.Now())
	}
}

// Finished reports whether the run has ended.
func (d *Driver) Finished() bool { return d.finished }

// Err returns the error that ended the run early, such as a session that is too large.
func (d *Driver) Err() error { return d.err }

// Progress is cheap enough to call at any time.
func (d *Driver) Progress() Progress {
	p := d.progress
	if d.stage != nil {
		p.Stage, p.Share = d.stage.name, d.share()
	}
	return p
}

// Report adds the driver's verdicts, notes and warnings to a summary.
func (d *Driver) Report(summary *result.Summary) {
	summary.Overloaded = summary.Overloaded || d.overloaded
	summary.Interrupted = summary.Interrupted || d.interrupted
	notices := d.notices
	for _, c := range d.clients {
		notices.Add(c.notices()...)
		summary.UnsentShare = max(summary.UnsentShare, c.unsentShare())
	}
	notices.Add(d.idleClients()...)
	notices.Add(d.unusedAdapters()...)
	if d.cutSessions > 0 && !d.interrupted && !d.overloaded {
		notices.Notef("sessions-cut-short", "%d of the sessions were cut short when time ran out. "+
			"Their later requests are in no figure, and the latency of sessions covers only those that ended.", d.cutSessions)
	}
	notice.Attach(summary, notices...)
}

// idleClients warns of the clients that sent nothing in a run that came to its planned end.
func (d *Driver) idleClients() (notices notice.List) {
	if !d.finished || d.interrupted || d.overloaded {
		return nil
	}
	const maxNamed = 3
	idle := slices.DeleteFunc(slices.Clone(d.clients), func(c *client) bool { return c.started > 0 })
	if len(idle) > maxNamed {
		notices.Warnf("idle-client", "Nothing was sent by %s and %d others before the run ended.", idle[0], len(idle)-1)
		return notices
	}
	for _, c := range idle {
		notices.Warnf(c.code("idle-client"), "Nothing was sent by %s before the run ended.", c)
	}
	return notices
}

func (d *Driver) fail(err error) {
	d.err = err
	d.abort()
}

// plannedPerInFlight times max_in_flight bounds the requests that open sessions hold.
// A request that is only planned takes about that many times less memory than one in flight.
const plannedPerInFlight = 8

// checkBacklog ends a run whose backlog would otherwise exhaust memory.
func (d *Driver) checkBacklog() {
	switch limit := d.scenario.MaxInFlight; {
	case d.progress.InFlight > limit:
		d.notices.Warnf(notice.BacklogLimit, "The run was ended at %v as overloaded, with more than %d requests in flight; lower the load, or raise max_in_flight.", d.now(), limit)
	case d.openNodes > max(limit*plannedPerInFlight, 1_000_000):
		d.notices.Warnf(notice.BacklogLimit, "The run was ended at %v as overloaded, with %d requests planned in open sessions; lower the load, or raise max_in_flight.", d.now(), d.openNodes)
	default:
		return
	}
	d.overloaded = true
	d.abort()
}

// now is the present as messages show it.
func (d *Driver) now() scenario.Duration { return rounded(d.loop.Now()) }

func rounded(t clock.Time) scenario.Duration { return scenario.Duration(t.Round(1e6)) }

// abort ends the run with what has finished so far.
func (d *Driver) abort() {
	d.finished = true
	d.abandonAll()
	d.finish()
}

func (d *Driver) finish() {
	d.finished = true
	d.opening.Stop()
	d.run.stop()
	if d.stage != nil {
		d.stage.deadline.stop()
	}
	for _, c := range d.clients {
		c.stopTimers()
	}
	d.loop.Stop()
}
