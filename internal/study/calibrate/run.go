package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/measure/metrics"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/validate"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Run is one measurement of the server: its requests, or failing those a table's row of means.
type Run struct {
	Name string
	// HeldOut keeps all of it out of the fit.
	HeldOut bool

	requests []timedRequest // in order of sending
	// clients is the concurrency of a closed loop, whose clients rested so long between requests.
	clients int
	rest    clock.Time
	// whole says that it is fitted or held out in one piece, as HeldOut says.
	whole bool

	// isLog says that it is a file of requests, which may have gone to any number of replicas.
	isLog bool

	point *validate.Point
	// load is the traffic of another tool's run that lacks the times of its requests.
	load *scenario.Client
	// simulate replaces the replay of the point. It is nil for the rows of a table.
	simulate func(context.Context, study.Target) (fit.Means, error)
	// setup is the server of a row. Other runs are on the one being calibrated.
	setup *scenario.Scenario
}

// A timedRequest is what was asked, and how long the server took.
type timedRequest struct {
	timing
	sent   clock.Time
	prompt []call.Segment
	reply  call.Segment
	// scored is false for one that only adds load, as in a warm-up, or if it did not succeed.
	scored bool
}

// A timing counts from the send. Its ttft may be result.Unknown.
type timing struct {
	ttft, e2e     clock.Time
	input, output int
}

func timingOf(r *result.Record) timing {
	t := timing{ttft: result.Unknown, e2e: r.Done - r.Sent, input: r.Input, output: r.Output}
	if r.First != result.Unknown {
		t.ttft = r.First - r.Sent
	}
	return t
}

// ms gives a request's own figures, with 0 for those that it lacks.
func (t timing) ms() fit.Means {
	means := fit.Means{fit.E2E: metrics.Ms(t.e2e)}
	if t.ttft > 0 {
		means[fit.TTFT] = metrics.Ms(t.ttft)
		if t.output > 1 {
			means[fit.TPOT] = metrics.Ms(t.e2e-t.ttft) / float64(t.output-1)
		}
	}
	return means
}

// unshared is a request whose text occurs in no other.
func unshared(sent clock.Time, t timing, serial int) timedRequest {
	key := rng.Root(1).Name("calibrate").Index(uint64(serial))
	return timedRequest{
		timing: t, sent: sent, scored: true,
		prompt: []call.Segment{{ID: uint64(key), Len: int32(t.input), Private: true}},
		reply:  call.Segment{ID: uint64(key.Name("reply")), Len: int32(max(t.output, 1)), Role: call.Assistant, Private: true},
	}
}

func newRun(name string, requests []timedRequest) *Run {
	slices.SortStableFunc(requests, func(a, b timedRequest) int { return cmp.Compare(a.sent, b.sent) })
	r := &Run{Name: name, requests: requests}
	if len(requests) > 0 {
		r.detectClosedLoop()
	}
	return r
}

// detectClosedLoop notices that each request was sent as another ended. Replayed at its recorded
// times, such a run would queue without bound behind a simulation that is a little too slow.
func (r *Run) detectClosedLoop() {
	var (
		sends, ends []clock.Time
		life        clock.Time
	)
	for _, q := range r.requests {
		sends = append(sends, q.sent)
		ends = append(ends, q.sent+q.e2e)
		life += q.e2e / clock.Time(len(r.requests))
	}
	clients := metrics.MaxAtOnce(sends, ends)
	if len(sends) <= clients {
		return
	}
	var rests []clock.Time
	for i, sent := range sends[clients:] {
		rests = append(rests, sent-ends[i])
	}
	slices.Sort(rests)
	if rests[len(rests)*9/10] <= life/50+promptReturn {
		r.clients = clients
		r.rest = rests[len(rests)/2]
	}
}

// promptReturn is how long a client of a closed loop may take to send again.
const promptReturn = clock.Time(5e6)

// A window is a stretch of a run whose means are compared with a simulation's.
type window struct {
	run      *Run
	from, to int // of its requests
	heldOut  bool
}

// means covers the window's scored requests, each in the figures that were measured for it.
func (p window) means(timings []timing) fit.Means { return meansOver([]window{p}, timings) }

// meansOver pools some windows of one run. With no timings it gives what was measured.
func meansOver(windows []window, timings []timing) fit.Means {
	var sums, counts fit.Means
	for _, p := range windows {
		if p.run.requests == nil {
			return p.run.point.Measured.Means()
		}
		p.eachScored(timings, func(measured, simulated fit.Means) {
			for i := range sums {
				if measured[i] > 0 && simulated[i] > 0 {
					sums[i] += simulated[i]
					counts[i]++
				}
			}
		})
	}
	for i := range sums {
		sums[i] /= max(counts[i], 1)
	}
	return sums
}

func (p window) eachScored(timings []timing, visit func(measured, simulated fit.Means)) {
	for i := p.from; i < p.to; i++ {
		if q := &p.run.requests[i]; q.scored && timings == nil {
			visit(q.ms(), q.ms())
		} else if q.scored {
			visit(q.ms(), timings[i].ms())
		}
	}
}

// count is how many requests its means cover.
func (p window) count() (n int) {
	if p.run.requests == nil {
		return p.run.point.Load.Requests
	}
	p.eachScored(nil, func(_, _ fit.Means) { n++ })
	return n
}

// simulate gives the means of some windows of one run, on a server with no traffic of its own.
func simulate(ctx context.Context, simulator study.Target, server *scenario.Scenario, windows ...window) (fit.Means, error) {
	run := windows[0].run
	if run.simulate != nil {
		return run.simulate(ctx, simulator)
	}
	if run.requests == nil {
		return validate.Simulator{Target: simulator}.Simulation(run.point)(ctx, nil)
	}
	timings, err := windows[0].replay(ctx, simulator, server)
	if err != nil {
		return fit.Means{}, err
	}
	return meansOver(windows, timings), nil
}

// replay simulates the whole run, and shows a fit the steps in which the window's requests were in flight.
func (p window) replay(ctx context.Context, simulator study.Target, server *scenario.Scenario) ([]timing, error) {
	run := p.run
	s, client := cmp.Or(run.setup, server).Clone(), scenario.Default[scenario.Client]()
	client.Concurrency = run.clients
	if run.rest > 0 {
		client.Rest = scenario.Constant(scenario.Duration(run.rest))
	}
	s.Clients = map[string]*scenario.Client{"replay": client}

	var (
		replica *latency.Replica
		timings = make([]timing, len(run.requests))
		open    = p.to - p.from
		refused *result.Record
		options runner.Options
	)
	options.Adjust = func(r *latency.Replica) {
		replica = r
		if run.point != nil && run.point.Flagged("engine_side_clock") {
			r.FrontEnd, r.FrontEndPerToken = 0, 0
		}
		fit.Watch(r, false)
	}
	options.Driver.Sources = map[string]workload.Source{"replay": &source{run: run}}
	options.Driver.OnSession = func(session *workload.Session) {
		if session.Index == p.from {
			fit.Watch(replica, true)
		}
	}
	options.OnRecord = func(r *result.Record) {
		timings[r.Session] = timingOf(r)
		if r.Status != result.OK && run.requests[r.Session].scored {
			refused = new(*r)
		}
		if r.Session >= p.from && r.Session < p.to {
			open--
			fit.Watch(replica, open > 0)
		}
	}
	if _, err := simulator.Run(ctx, s, options); err != nil {
		return nil, err
	}
	if refused != nil {
		return nil, &refusal{run.Name, refused}
	}
	return timings, nil
}

// A source plays a run's requests, each as a session.
type source struct {
	run  *Run
	next int
}

func (*source) Timed() bool { return true }

func (s *source) Next(session *workload.Session) error {
	requests := s.run.requests
	if s.next == len(requests) {
		return io.EOF
	}
	q, due := &requests[s.next], s.next
	if s.run.clients > 0 { // the rest wait for a free client
		due = min(due, s.run.clients-1)
	}
	node := workload.Node{History: workload.NoHistory, New: slices.Clone(q.prompt), Reply: q.reply}
	*session = workload.Session{Index: s.next, Start: requests[due].sent - requests[0].sent, Nodes: append(session.Nodes[:0], node)}
	s.next++
	return nil
}

// A refusal is a request that the server answered and the simulation did not.
type refusal struct {
	run    string
	record *result.Record
}

func (r *refusal) Error() string {
	return fmt.Sprintf("%s: the server answered a prompt of %d tokens that the simulation could not (%s); check that the model, --gpu and --tp describe the server",
		r.run, r.record.Input, r.record.Reason)
}
