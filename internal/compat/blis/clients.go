package blis

import (
	"cmp"
	"fmt"
	"time"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/scenario"
)

const (
	defaultTimeoutUs    = 300_000_000
	defaultPrefixLength = 50
	// BLIS lets an overloaded run queue all its requests, and has no flag to allow more. These take a few GB.
	maxInFlight = 2_000_000
)

// apply writes the spec's limits and clients into s.
func (w *spec) apply(s *scenario.Scenario) {
	if w.Seed != nil {
		s.Seed = *w.Seed
	}
	s.Requests = cmp.Or(w.NumRequests, s.Requests)
	s.MaxInFlight = max(s.MaxInFlight, min(w.NumRequests, maxInFlight))
	setHorizon(s, w.HorizonUs)
	if s.Clients == nil {
		s.Clients = map[string]*scenario.Client{}
	}
	groupLengths, schedule := map[string]int{}, w.schedule()
	for i, c := range w.all() {
		if c.PrefixGroup != "" { // the first to name a group fixes its length
			groupLengths[c.PrefixGroup] = cmp.Or(groupLengths[c.PrefixGroup], c.PrefixLength, defaultPrefixLength)
		}
		for _, native := range c.natives(schedule[i], cmp.Or(groupLengths[c.PrefixGroup], c.PrefixLength)) {
			s.Clients[freeName(c.ID, func(name string) bool { return s.Clients[name] != nil })] = native
		}
	}
}

// setHorizon ends the run at that instant, whatever is in flight.
func setHorizon(s *scenario.Scenario, us int64) {
	if us > 0 {
		s.Duration, s.Grace = duration(us), new(scenario.Duration)
	}
}

func freeName(wanted string, taken func(string) bool) string {
	name := wanted
	for n := 2; taken(name); n++ {
		name = fmt.Sprintf("%s~%d", wanted, n)
	}
	return name
}

// natives gives one client, and another for each window that differs in more than its rate or overlaps the one before.
func (c *client) natives(phases []phase, prefixTokens int) (clients []*scenario.Client) {
	var usual *scenario.Client
	for _, p := range phases {
		if p.rate == 0 && c.Concurrency == 0 {
			continue
		}
		native := usual
		if native == nil || p.changesContent() || duration(p.StartUs) < native.Windows[len(native.Windows)-1].To {
			native = c.native(&p, prefixTokens)
			clients = append(clients, native)
			if !p.changesContent() {
				usual = native
			}
		}
		if c.hasWindows() {
			c.addWindow(native, &p)
		}
		if native.OneSession {
			break
		}
	}
	return clients
}

func (c *client) addWindow(native *scenario.Client, p *phase) {
	w := &scenario.Window{From: duration(p.StartUs), To: duration(p.EndUs)}
	if rate := c.meanRate(p); rate != native.Rate {
		w.Rate = rate
	}
	native.Windows = append(native.Windows, w)
	native.Exact = c.Concurrency == 0
}

// meanRate allows for a daily wave, of which BLIS states the peak.
func (c *client) meanRate(p *phase) scenario.Rate {
	if c.Diurnal != nil {
		return scenario.Rate(p.rate * (1 + 1/c.Diurnal.Ratio) / 2)
	}
	return scenario.Rate(p.rate)
}

func (c *client) native(p *phase, prefixTokens int) *scenario.Client {
	n := scenario.Default[scenario.Client]()
	n.Tenant = c.Tenant
	n.Class = c.Class
	n.Model = c.Model
	n.Adapter = c.Adapter
	n.Deadline = duration(c.SLOTargetUs)
	c.setPace(n, p)
	c.setContent(n, p, prefixTokens)
	c.setRounds(n)
	if c.TimeoutUs != nil {
		n.Timeout = duration(*c.TimeoutUs)
	} else if c.Concurrency > 0 || c.closedLoop() {
		n.Timeout = duration(defaultTimeoutUs)
	}
	if c.Network != nil {
		n.Network = &scenario.Network{RTT: compat.Seconds(c.Network.RTTMs / 1e3), Bandwidth: scenario.Bandwidth(c.Network.BandwidthMbps * 1e6 / 8)}
	}
	return n
}

func (c *client) closedLoop() bool { return *cmp.Or(c.ClosedLoop, new(c.multiTurn() != nil)) }

func (c *client) setPace(n *scenario.Client, p *phase) {
	n.Concurrency = c.Concurrency
	if c.Concurrency > 0 {
		if think := duration(c.ThinkUs); think > 0 { // users join one by one over the first think time
			n.Rest, n.Ramp = scenario.Constant(think), scenario.Default[scenario.Ramp]()
			n.Ramp.Concurrency = think - think/scenario.Duration(c.Concurrency)
		}
		return
	}
	n.Rate = c.meanRate(p)
	n.Users = c.Population
	n.Arrival = cmp.Or(p.Arrival, &c.Arrival).native()
	if c.Diurnal != nil {
		n.Diurnal = scenario.Default[scenario.Diurnal]()
		n.Diurnal.Peak = scenario.Duration(time.Duration(c.Diurnal.PeakHour) * time.Hour)
		n.Diurnal.Ratio = c.Diurnal.Ratio
	}
	if c.Drain != nil {
		n.Drain = &scenario.Drain{At: duration(c.Drain.StartUs), Over: duration(c.Drain.RampUs)}
	}
}

// perMember ends the name of a prefix group that has a text for each member of a cohort.
const perMember = "-member"

func (c *client) setContent(n *scenario.Client, p *phase, prefixTokens int) {
	n.Input, n.Output = cmp.Or(p.Input, c.Input).tokens(), cmp.Or(p.Output, c.Output).tokens()
	if m := c.Multimodal; m != nil {
		n.Input = cmp.Or(m.Text.tokens(), scenario.Constant(0.0))
		n.Images = media(m.Image, m.ImageCount)
		n.Audio = media(m.Audio, m.AudioCount)
		n.Video = media(m.Video, m.VideoCount)
	}
	if prefixTokens > 0 {
		n.Prefix = scenario.Default[scenario.Prefix]()
		n.Prefix.Tokens, n.Prefix.Name = prefixTokens, cmp.Or(c.PrefixGroup, c.ID)
		if c.PrefixSharing == "per_member" {
			n.Prefix.Pool, n.Prefix.Name = c.Population, c.PrefixGroup+perMember
		}
	}
}

func media(tokens, count *distribution) *scenario.Media {
	if tokens == nil {
		return nil
	}
	return &scenario.Media{Tokens: tokens.tokens(), Count: count.whole(0)}
}

func (c *client) setRounds(n *scenario.Client) {
	if c.Reasoning != nil {
		n.Reasoning = c.Reasoning.Ratio.share()
	}
	rounds := c.multiTurn()
	if rounds == nil {
		return
	}
	n.Turns = scenario.Constant(float64(rounds.MaxRounds))
	n.Think = scenario.Constant(duration(rounds.ThinkUs))
	n.OneSession = rounds.SingleSession
	if rounds.ContextGrowth != "accumulate" {
		n.History = "none"
	}
	if !c.closedLoop() {
		n.OpenLoop = true
		n.AssumedTPOT = duration(1)
		n.OnFailure = "continue"
	}
}
