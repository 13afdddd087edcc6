package driver

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// A pace is how one client starts its sessions in one stage: by a schedule, at its
// source's own times, or, with neither, whenever a slot is free.
type pace struct {
	client   *client
	stage    *stage
	arrival  *scenario.Arrival
	ramp     scenario.Ramp
	rate     float64
	schedule *workload.Schedule
	timed    bool

	concurrency, prefills int // 0 for no cap
	finite                bool
	groups                [2]*group // of the client's own labels: measured, and warm-up
}

func (p *pace) closedLoop() bool { return p.schedule == nil && !p.timed }

// holdsStage reports whether a stage that ends with its finite clients must wait for this one.
func (p *pace) holdsStage() bool { return p.finite && (p.client.mayStart() || p.client.open > 0) }

func (d *Driver) addClients() error {
	clients := d.scenario.Clients
	if len(clients) == 0 {
		clients = map[string]*scenario.Client{"default": scenario.Default[scenario.Client]()}
	}
	for _, name := range slices.Sorted(maps.Keys(d.options.Sources)) {
		if clients[name] == nil {
			return fmt.Errorf("a source is given for %q, which is not a client", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(clients)) {
		c, err := newClient(d, name, clients[name])
		if err != nil {
			return err
		}
		d.clients = append(d.clients, c)
	}
	return nil
}

func (d *Driver) planStages() error {
	s := d.scenario
	for i, config := range s.Stages {
		own := *config // a default count may be written into it
		d.stages = append(d.stages, &stage{Stage: &own, index: i, name: s.StageName(i)})
	}
	if len(d.stages) == 0 {
		d.stages = []*stage{{Stage: &scenario.Stage{}}}
	}
	for _, st := range d.stages {
		for _, plan := range []func(*stage) error{d.planPaces, d.planEnd, d.checkShard} {
			if err := plan(st); err != nil {
				return err
			}
		}
		st.quota = newQuota(st.Requests, st.Sessions)
	}
	return nil
}

func (d *Driver) planPaces(st *stage) error {
	total := 0.0
	for _, c := range d.clients {
		if len(st.Clients) == 0 || slices.Contains(st.Clients, c.name) {
			p := &pace{
				client: c, stage: st, arrival: cmp.Or(st.Arrival, &c.Arrival), ramp: *cmp.Or(st.Ramp, c.Ramp, &scenario.Ramp{}),
				rate: float64(c.TotalRate()), concurrency: cmp.Or(st.Concurrency, c.Concurrency), prefills: cmp.Or(st.PrefillConcurrency, c.PrefillConcurrency),
			}
			st.paces = append(st.paces, p)
			total += p.rate
		}
	}
	for _, p := range st.paces {
		switch {
		case st.Rate > 0 && total > 0:
			p.rate = float64(st.Rate) * (p.rate / total)
		case st.Rate > 0:
			p.rate = float64(st.Rate) / float64(len(st.paces))
		}
		if err := p.plan(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pace) plan() (err error) {
	c, d := p.client, p.client.driver
	load := workload.Load{
		Rate: p.rate, Arrival: p.arrival, Ramp: clock.Time(cmp.Or(p.ramp.Rate, p.ramp.Over)), Curve: &c.Curve,
		Users: c.Users, OneSession: c.OneSession,
		Length: cmp.Or(clock.Time(cmp.Or(p.stage.Duration, d.scenario.Duration)), workload.Horizon),
	}
	p.finite = c.feed.finite || c.MaxRequests > 0 || c.MaxSessions > 0 || c.OneSession
	unrated := slices.IndexFunc(c.Windows, func(w *scenario.Window) bool { return w.Rate == 0 && w.Sessions == 0 })
	switch asap := p.arrival.Process == "asap"; {
	case !asap && p.rate == 0 && c.StatesRates() && unrated >= 0:
		return badinput.Field(c.Windows[unrated], "this window has no load; give it, or its client, a rate")
	case !asap && (p.rate > 0 || c.StatesRates()):
		p.finite = p.finite || load.Ends()
		if c.Trace != nil && c.Replay().Speed != 1 {
			d.notices.Warnf(c.code("speed-scales-think-only"), "The speed of the trace of %s changes only its think times: its sessions start at the rate given.", c)
		}
		p.schedule, err = workload.NewSchedule(&load, c.key.Name("arrivals").Name(p.stage.name))
	case !asap && c.feed.timed:
		p.timed = true
		if c.feed.trace != nil {
			d.notices.Add(c.feed.trace.TimingNotices()...)
		}
		if len(c.Windows) > 0 || load.Ramp > 0 && p.concurrency == 0 && p.prefills == 0 {
			c.warnNoEffect("windows", "The windows and ramp of %s have no effect: its trace has times of its own.")
		}
	case !asap && p.concurrency == 0 && p.prefills == 0:
		return c.noLoad(p.stage)
	default:
		p.finite = p.finite || len(c.Windows) > 0 && c.Windows[len(c.Windows)-1].To > 0
	}
	return err
}

func (c *client) noLoad(st *stage) error {
	switch {
	case st.name != "":
		return badinput.Field(c.driver.scenario.Stages[st.index], "%s has no load in this stage; give either of them a rate or a concurrency", c)
	case c.Trace != nil:
		return badinput.Field(c.Trace, "the trace has no times to keep to; add a rate (--rate 20) or a concurrency (--concurrency 32)")
	case len(c.driver.clients) > 1:
		return badinput.Field(c.Client, "this client has no load; give it a rate, a concurrency or a trace")
	}
	return badinput.Errorf("there is no load; add a rate (--rate 20), a concurrency (--concurrency 32) or a trace (--trace FILE)")
}

// DefaultLimit is the code of the note that says when a run without a limit ends.
const DefaultLimit = "default-limit"

// planEnd gives a stage an end, if no limit says when.
func (d *Driver) planEnd(st *stage) error {
	s, last := d.scenario, st.index == len(d.stages)-1
	limited := st.Requests > 0 || st.Sessions > 0 || st.Duration > 0 || last && (s.Requests > 0 || s.Sessions > 0 || s.Duration > 0)
	endless := slices.IndexFunc(st.paces, func(p *pace) bool { return !p.finite })
	finite := slices.IndexFunc(st.paces, func(p *pace) bool { return p.finite })
	switch {
	case limited || endless < 0:
	case finite >= 0:
		st.follows = true
		d.notices.Notef(DefaultLimit, "No limit was given, so %s stops when %s has finished.", st.paces[endless].client, st.paces[finite].client)
	case !last:
		return badinput.Field(s.Stages[st.index], "this stage would never end; give it a duration, or a number of requests or sessions")
	default:
		st.Requests = d.defaultRequests(st)
		d.notices.Notef(DefaultLimit, "No limit was given, so %d requests are sent; --requests or --duration sets another.", st.Requests)
	}
	return nil
}

// defaultRequests is enough for a queue that grows to show it, and little
// enough for a real server to get through in about a minute.
func (d *Driver) defaultRequests(st *stage) int {
	least, seconds, rounds := 10_000.0, 120.0, 50.0
	if d.loop.IsWall() {
		least = 20
		seconds = 60
		rounds = 10
	}
	requests, warmup := 0.0, clock.Time(d.scenario.Warmup).Seconds()
	for _, p := range st.paces {
		if p.closedLoop() {
			requests += rounds * float64(max(p.concurrency, p.prefills))
		} else {
			requests += (seconds + warmup) * p.rate
		}
	}
	return int(math.Round(min(max(requests, least), 1e6))) + d.scenario.WarmupRequests
}

// checkShard refuses a stage whose shards could not agree on its sessions without talking.
func (d *Driver) checkShard(st *stage) error {
	shard, s := d.options.Shard, d.scenario
	if shard.Index < 0 || shard.Index >= shard.Count {
		return badinput.Errorf("there is no shard %d among %d, which count from 0", shard.Index, shard.Count)
	}
	if shard.Count == 1 {
		return nil
	}
	if st.follows {
		return badinput.Errorf("shards cannot tell when another's sessions have ended; add a duration or a number of requests")
	}
	counted := st.Requests > 0 || st.Sessions > 0 || s.Requests > 0 || s.Sessions > 0
	for _, p := range st.paces {
		for _, slots := range []int{p.concurrency, p.prefills} {
			switch {
			case slots == 0:
			case slots < shard.Count:
				return badinput.Field(p.client.Client, "%d slots cannot be divided among %d shards; use fewer shards", slots, shard.Count)
			case counted && len(st.paces) > 1:
				return badinput.Field(p.client.Client, "under a concurrency, this client's part of a shared count depends on the server, so shards cannot divide it; "+
					"use a duration, or give each client max_requests")
			}
		}
	}
	return nil
}
