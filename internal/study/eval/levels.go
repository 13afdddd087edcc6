package eval

import (
	"cmp"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// Client is the client that asks the questions. A scenario may describe it under this name.
const Client = "eval"

const (
	defaultParallel = 8
	maxLoads        = 100
	// untilStopped is a duration that no run reaches: it is ended when its questions are.
	untilStopped = scenario.Duration(30 * 24 * time.Hour)
)

// A plan makes the scenario of each level of load.
type plan struct {
	quiet  *scenario.Scenario // with no client
	load   *study.Load        // nil if no level has any
	loads  []float64
	asker  scenario.Client
	warmup scenario.Duration
}

func newPlan(s *scenario.Scenario, options *Options, r *Result) (*plan, error) {
	switch {
	case len(s.Stages) > 0:
		return nil, s.Locate(badinput.Field(&s.Stages, "eval holds one load for as long as its questions take; remove the stages, and give the levels with --loads"))
	case s.Server.StartAt != "":
		return nil, s.Locate(badinput.Field(&s.Server.StartAt, "eval makes several runs, which cannot all start then; remove it"))
	case options.Parallel < 0:
		return nil, badinput.Errorf("the number of questions at once must be 1 or more")
	}
	if s.Duration > 0 || s.Requests+s.Sessions+s.WarmupRequests > 0 {
		r.Warnf("limits-unused", "The limits of duration, requests, sessions and warmup_requests have no effect: each load is held for as long as the questions take. --limit asks fewer.")
	}
	s = s.Clone()
	p := &plan{quiet: study.WithoutWorkload(s), asker: askerOf(s, options.Parallel), warmup: cmp.Or(s.Warmup, options.DefaultWarmup)}
	p.quiet.SLO = s.SLO
	p.quiet.Classes = s.Classes
	p.quiet.MaxInFlight = s.MaxInFlight
	p.quiet.Duration = untilStopped
	p.quiet.Finish, p.quiet.Grace = "requests", s.Grace
	delete(s.Clients, Client)
	for _, c := range s.Clients {
		if c.MaxRequests+c.MaxSessions > 0 {
			r.Warnf("client-limits-unused", "max_requests and max_sessions have no effect: the load goes on for as long as the questions take.")
		}
		c.MaxRequests, c.MaxSessions = 0, 0
		if c.Trace != nil {
			c.Trace.Wrap = true
		}
	}
	return p, p.chooseLoads(s, options, r)
}

// askerOf gives the questions the longest timeout of the other clients, unless the scenario describes their own.
func askerOf(s *scenario.Scenario, parallel int) scenario.Client {
	asker := *scenario.Default[scenario.Client]()
	for _, c := range s.Clients {
		asker.Timeout = max(asker.Timeout, c.Timeout)
	}
	if own := s.Clients[Client]; own != nil {
		asker.Rate = own.TotalRate()
		asker.Concurrency = own.Concurrency
		asker.Arrival = own.Arrival
		asker.Timeout = own.Timeout
		asker.Tenant = own.Tenant
		asker.Class = own.Class
		asker.Priority = own.Priority
		asker.Deadline = own.Deadline
		asker.SLO = own.SLO
		asker.Arrival.WhenFull = scenario.Default[scenario.Client]().Arrival.WhenFull // every question is asked
	}
	asker.Concurrency = cmp.Or(parallel, asker.Concurrency)
	if asker.Concurrency == 0 && asker.Rate == 0 {
		asker.Concurrency = defaultParallel
	}
	return asker
}

func (p *plan) chooseLoads(s *scenario.Scenario, options *Options, r *Result) error {
	load, err := study.LoadOf(s, options.Knob)
	if err != nil {
		return err
	}
	p.loads = options.Loads
	if p.loads == nil {
		p.loads = slices.Compact([]float64{0, load.Level})
	}
	if err := checkLoads(p.loads, load); err != nil {
		return err
	}
	if slices.Max(p.loads) == 0 {
		if options.Loads == nil && slices.ContainsFunc(slices.Collect(maps.Values(s.Clients)), describesTraffic) {
			r.Warnf("no-load", "No other traffic is sent, since it has no load; add --rate, --concurrency or --loads.")
		}
		return nil
	}
	p.load, r.Knob = load, load.Knob
	if len(load.Fixed) > 0 {
		r.Warnf("load-fixed", "The load of %s is the same at every level above 0, since it has no %s.", strings.Join(load.Fixed, ", "), load.Knob)
	}
	if load.Shaped && !load.Timed() {
		r.Warnf("load-shaped", "The load varies over time, so the questions may meet only its beginning, or go on after it has ended.")
	}
	return nil
}

func describesTraffic(c *scenario.Client) bool {
	blank := scenario.Default[scenario.Client]()
	blank.Timeout = c.Timeout
	return !reflect.DeepEqual(c, blank)
}

func checkLoads(loads []float64, load *study.Load) error {
	if len(loads) == 0 || len(loads) > maxLoads {
		return badinput.Errorf("give from 1 to %d loads", maxLoads)
	}
	for i, level := range loads {
		switch {
		case level != 0 && !(load.Min <= level && level <= load.Max):
			return badinput.Errorf("a %s of %v cannot be held; write 0, or a load from %v to %.0f", load.Knob, level, load.Min, load.Max)
		case load.Knob == study.ByConcurrency && level != math.Trunc(level):
			return badinput.Errorf("a concurrency is a whole number, and %v is not", level)
		case slices.Contains(loads[:i], level):
			return badinput.Errorf("the load %v is given twice", level)
		}
	}
	return nil
}

// at returns the other clients at a level.
func (p *plan) at(level float64) *scenario.Scenario {
	s := p.quiet.Clone()
	s.Clients = map[string]*scenario.Client{}
	if level > 0 {
		s.Clients = p.load.At(level).Clients
		s.Warmup = p.warmup
	}
	if s.Server.Salt != 0 { // or each level would find the last one's prompts in the cache
		s.Server.Salt += int64(slices.Index(p.loads, level))
	}
	return s
}

// addAsker has the questions begin once the load has built up.
func (p *plan) addAsker(s *scenario.Scenario, questions int) {
	asker := p.asker
	asker.MaxSessions = questions
	if s.Warmup > 0 {
		asker.Windows = []*scenario.Window{{From: s.Warmup}}
	}
	s.Clients[Client] = &asker
}
