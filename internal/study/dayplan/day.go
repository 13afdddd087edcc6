package dayplan

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/traffic/trace"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// A day is divided into periods, which are hours if it is a real one, and each of those into windows.
const (
	periods          = 24
	windowsPerPeriod = 4
	windows          = periods * windowsPerPeriod
)

// A day is the time that the plan covers, with the sessions that each client starts in each window.
type day struct {
	length   clock.Time
	sessions map[string]*[windows]float64
}

func (d *day) windowOf(t clock.Time) int {
	return min(int(float64(t)/float64(d.length)*windows), windows-1)
}

func (d *day) startOf(window int) clock.Time {
	return clock.Time(float64(d.length) / windows * float64(window))
}

// countTraffic chooses the day's length, and counts its traffic without simulating any of it.
func (p *planner) countTraffic(ctx context.Context) error {
	if err := p.checkArrivals(); err != nil {
		return p.base.Locate(err)
	}
	if err := p.chooseLength(ctx); err != nil {
		return err
	}
	byLabel := map[string]*demand{}
	for _, m := range p.models {
		m.demand.clients = map[string]bool{}
		byLabel[m.label] = &m.demand
	}
	p.day.sessions = map[string]*[windows]float64{}
	var traces []string
	for _, name := range slices.Sorted(maps.Keys(p.base.Clients)) {
		p.day.sessions[name] = new([windows]float64)
		if p.base.Clients[name].Trace != nil {
			traces = append(traces, name)
		}
	}
	var contexts []int
	err := p.eachSession(ctx, func(s *workload.Session) {
		window, senders := p.day.windowOf(s.Start), []string{s.Client}
		if p.day.sessions[s.Client] == nil { // A trace has named the client, and which trace is not known.
			senders = traces
		}
		for _, name := range senders {
			p.day.sessions[name][window] += 1 / float64(len(senders))
		}
		contexts = contexts[:0]
		for i := range s.Nodes {
			n := &s.Nodes[i]
			input := call.Tokens(n.New)
			if n.History != workload.NoHistory {
				input += contexts[n.History]
			}
			contexts = append(contexts, input+int(n.Reply.Len))
			if d := byLabel[n.Model]; d != nil {
				d.add(window, input, int(n.Reply.Len), senders)
			}
		}
	})
	if err != nil {
		return err
	}
	for _, m := range p.models {
		if len(m.demand.clients) == 0 {
			return p.base.Locate(badinput.Field(p.base.Cluster.Pools[m.pools[0].name], "no request asks for %s, so there is nothing to size this pool by; remove it, or add a client", m.title()))
		}
		m.demand.findPeak()
	}
	return nil
}

// checkArrivals refuses a closed loop, whose load depends on the fleet.
func (p *planner) checkArrivals() error {
	s := p.base
	staged := slices.ContainsFunc(s.Stages, func(stage *scenario.Stage) bool { return stage.Rate > 0 })
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		c := s.Clients[name]
		arrives := c.TotalRate() > 0 || c.StatesRates() || staged
		if !arrives && c.Trace != nil {
			reader, err := trace.OpenClient(s, name)
			if err != nil {
				return err
			}
			arrives = reader.Timed()
			if err := reader.Close(); err != nil {
				return err
			}
		}
		if !arrives || c.Arrival.Process == "asap" {
			return badinput.Field(c, "a plan with scaling, nodes or several models needs traffic that arrives by itself; give this client a rate, or a trace with times")
		}
	}
	return nil
}

// chooseLength gives the scenario a duration, unless its traffic ends by itself.
func (p *planner) chooseLength(ctx context.Context) error {
	const leastLength, recoveryTime = scenario.Duration(time.Hour), scenario.Duration(10 * time.Minute)
	s := p.base
	length, ends := leastLength, len(s.Stages) > 0
	for _, c := range s.Clients {
		ends = ends || c.Trace != nil && !c.Trace.Wrap
		if c.Diurnal != nil {
			length = max(length, c.Diurnal.Period)
		}
		for _, spike := range c.Spikes {
			length = max(length, spike.At+spike.For+recoveryTime)
		}
		for _, w := range c.Windows {
			length = max(length, w.From+recoveryTime, w.To)
		}
	}
	if !study.Limited(s) && !ends {
		s.Duration = s.Warmup + length
		p.notices.Notef("day-length", "No duration was given, so the plan covers %v; --duration sets another.", s.Duration)
	}
	counted := s.Requests+s.Sessions > 0
	if s.Duration > 0 && !counted && !ends {
		p.day.length = clock.Time(s.Duration)
		return nil
	}
	if err := p.eachSession(ctx, func(session *workload.Session) { p.day.length = max(p.day.length, session.Start) }); err != nil {
		return err
	}
	p.day.length = p.day.length.Truncate(time.Second) + time.Second
	if counted { // A count is over all clients, so it would mean another time for each model alone.
		s.Requests, s.Sessions = 0, 0
		s.Duration = scenario.Duration(p.day.length)
		p.notices.Notef("day-length", "The plan covers the %v in which the scenario's count of requests or sessions arrives.", s.Duration)
	}
	return nil
}

// eachSession shows every session of the day to see. The gateway turns all requests away, so this costs little.
func (p *planner) eachSession(ctx context.Context, see func(*workload.Session)) error {
	s := p.base.Clone()
	for _, pool := range s.Cluster.Pools {
		idle(s, pool)
	}
	s.Cluster.Nodes, s.Cluster.Failures = nil, nil
	if s.Requests > 0 { // Otherwise the turns that are skipped would not count towards the limit.
		for _, c := range s.Clients {
			c.OnFailure = "continue"
		}
	}
	var options runner.Options
	options.Policies.Admitter = modelAdmitter{}
	options.Driver.OnSession = see
	_, err := p.target("counting the traffic").Run(ctx, s, options)
	return err
}
