package scenario

import (
	"cmp"
	"maps"
	"slices"

	"github.com/loadline/loadline/internal/files/schema"
)

// A Client is one source of traffic: when its sessions start, what shape they
// have, and what their requests hold.
type Client struct {
	Rate               Rate     `yaml:"rate" max:"1000000000" flag:"rate" spread:"share" or_product:"users,user_rate" help:"New sessions per second. A single request counts as a session."`
	Concurrency        int      `yaml:"concurrency" min:"0" max:"10000000" flag:"concurrency" spread:"refuse" help:"Maximum number of open sessions. Without a rate this is a closed loop: a new session starts whenever one ends."`
	PrefillConcurrency int      `yaml:"prefill_concurrency" min:"0" max:"10000000" spread:"refuse" help:"Maximum number of requests that are waiting for their first token."`
	PrefillUntil       string   `yaml:"prefill_until" default:"token" enum:"token,headers,end" help:"When a request stops counting against prefill_concurrency: at its first token, at the response headers (immediately, in a simulation) or at its end."`
	Arrival            Arrival  `yaml:"arrival" flag:"arrival" help:"The arrival process: how the starts of sessions are spaced."`
	Ramp               *Ramp    `yaml:"ramp" help:"Raise the load gradually at the start."`
	Rest               *Delays  `yaml:"rest" help:"With a concurrency, the pause between the end of a session and the start of the one that replaces it."`
	Backoff            Duration `yaml:"backoff" default:"100ms" min:"1ms" help:"In a closed loop, the minimum pause after a session that was rejected or failed."`
	MaxRequests        int      `yaml:"max_requests" min:"0" help:"This client stops after sending this many requests."`
	MaxSessions        int      `yaml:"max_sessions" min:"0" help:"This client stops after starting this many sessions."`

	Users      int  `yaml:"users" min:"0" max:"10000000" help:"The number of users who share the rate. Each user has its own arrival process, prefix and user_prefix."`
	UserRate   Rate `yaml:"user_rate" max:"1000000000" help:"New sessions a second from each user, in place of rate."`
	OneSession bool `yaml:"one_session" help:"Each user has a single session."`

	Curve        `yaml:",inline"`
	Trace        *Trace  `yaml:"trace" flag:"trace" spread:"refuse" help:"A file of requests to replay: at its own times, or at the client's rate if it has one."`
	Speed        float64 `yaml:"speed" min:"0" max:"1000000" help:"Replay the trace this many times as fast. If trace.speed is also set, that wins."`
	Content      `yaml:",inline"`
	Conversation `yaml:",inline"`

	Model    string      `yaml:"model" path:"maybe" help:"The model that its requests ask for. By default the one that a trace's row names, if the pools serve several, or else the scenario's model."`
	Tenant   string      `yaml:"tenant" help:"The tenant of its requests. Results are reported by tenant, and the gateway's fair queue shares capacity between tenants."`
	Class    string      `yaml:"class" help:"The SLO class of its requests. Results are reported by class."`
	Adapter  string      `yaml:"adapter" flag:"adapter" help:"The LoRA adapter of its requests, or a population from which each session draws one. By default they go to the base model."`
	Priority *int        `yaml:"priority" help:"Requests with a lower number go first, if the gateway or the engine schedules by priority. By default the priority of its class, or 0."`
	SLO      []Objective `yaml:"slo" help:"Objectives for this client's requests."`
	Deadline Duration    `yaml:"deadline" help:"The TTFT deadline of its requests, for a gateway that orders its queue by deadline. By default the tightest objective on ttft."`
	Timeout  Duration    `yaml:"timeout" flag:"timeout" help:"Give up on a request that has not ended this long after it was sent. By default never."`
	Cancel   *Cancel     `yaml:"cancel" help:"Cancel some requests, as users who disconnect do."`
	Network  *Network    `yaml:"network" help:"The link between the client and a simulated cluster."`
}

// Cancel describes users who hang up.
type Cancel struct {
	Share    float64 `yaml:"share" short:"true" min:"0" max:"1" help:"The share of requests that the client cancels, unless they end first."`
	After    *Delays `yaml:"after" help:"How long after sending a request the client cancels it. By default immediately."`
	InWarmup bool    `yaml:"in_warmup" help:"Also cancel requests during the warm-up. capacity and plan turn this on, so that the warm-up has the traffic that is measured."`
}

// Network adds the round trip and the prompt's upload to the time to first
// token, and the reply's download as well to the end-to-end time.
type Network struct {
	RTT       Duration  `yaml:"rtt" short:"true" help:"Round-trip time."`
	Bandwidth Bandwidth `yaml:"bandwidth" help:"Bandwidth of the link. A token counts as 4 bytes. Unlimited by default."`
}

// TotalRate is the rate of new sessions, whether it is stated as a whole or for each user.
func (c *Client) TotalRate() Rate {
	if c.Rate == 0 {
		return c.UserRate * Rate(c.Users)
	}
	return c.Rate
}

// Replay is the client's trace, at the client's speed unless it has one of its own.
func (c *Client) Replay() *Trace {
	if c.Speed == 0 || c.Trace == nil || c.Trace.Speed != 1 {
		return c.Trace
	}
	faster := *c.Trace
	faster.Speed = c.Speed
	return &faster
}

func (c *Client) check(ck *schema.Checker, stages []*Stage) {
	c.checkLoad(ck, stages)
	c.Curve.check(ck, c.Ramp)
	c.Content.check(ck)
	c.Conversation.check(ck)
	c.checkOverridden(ck)
	if c.Cancel != nil {
		checkDelays(ck, c.Cancel.After)
		if c.Cancel.Share == 0 {
			ck.Unused(&c.Cancel.After, "cancel.share is 0")
		}
	}
	if c.Replay() == c.Trace {
		ck.Unused(&c.Speed, "the client has no trace, or one with a speed of its own")
	} else if c.Speed < 1e-6 {
		ck.Errorf(&c.Speed, "write a speed of at least 0.000001")
	}
	if c.Trace != nil {
		c.Trace.check(ck)
		if c.History == "none" {
			ck.Unused(&c.History, "the trace says what each request carries over")
		}
		for _, field := range append(c.promptFields(), c.shapeFields()...) {
			ck.Unused(field, "the requests come from the trace")
		}
	}
}

func (c *Client) checkLoad(ck *schema.Checker, stages []*Stage) {
	checkRate(ck, &c.Rate)
	checkDelays(ck, c.Rest)
	c.Arrival.check(ck)
	switch {
	case c.UserRate > 0 && c.Users == 0:
		ck.Errorf(&c.UserRate, "needs a number of users; add users")
	case c.UserRate > 0 && c.Rate > 0:
		ck.Unused(&c.UserRate, "rate is also given, and is shared among the users")
	case c.UserRate > 0 && (c.TotalRate() < slowestRate || c.TotalRate() > fastestRate):
		ck.Errorf(&c.UserRate, "the users' rates add up to %v; the sum must lie between one a year and %v", c.TotalRate(), fastestRate)
	}
	if every(c.Windows, (*Window).hasLoad) {
		ck.Unused(&c.Rate, "every window has a load of its own")
	}
	c.checkPace(ck, stages)
	c.checkSlots(ck, stages)
}

func (c *Client) isPaced(stages []*Stage) bool {
	return c.TotalRate() > 0 || c.StatesRates() || slices.ContainsFunc(stages, func(s *Stage) bool { return s.Rate > 0 })
}

// checkPace names what needs a rate, and what a rate rules out.
func (c *Client) checkPace(ck *schema.Checker, stages []*Stage) {
	if c.isPaced(stages) {
		if c.Arrival.Process == "asap" {
			ck.Errorf(&c.Arrival.Process, "asap takes no rate; remove one of the two")
		}
		if len(stages) == 0 {
			ck.Unused(&c.Backoff, "the rate says when the next session starts")
		}
		return
	}
	idle := []any{&c.Diurnal, &c.Spikes, &c.Drain, &c.Exact, &c.Arrival.CV, &c.Arrival.First, &c.Arrival.Counts}
	if c.Arrival.Process != "asap" {
		idle = append(idle, &c.Arrival.Process)
	}
	if c.Ramp != nil {
		idle = append(idle, &c.Ramp.Rate)
	}
	if c.Trace == nil {
		idle = append(idle, &c.Arrival.WhenFull)
	}
	for _, field := range idle {
		ck.Unused(field, "the client has no rate")
	}
}

// checkSlots names what needs one of the two concurrencies.
func (c *Client) checkSlots(ck *schema.Checker, stages []*Stage) {
	capped := c.Concurrency > 0 || slices.ContainsFunc(stages, func(s *Stage) bool { return s.Concurrency > 0 })
	prefillCapped := c.PrefillConcurrency > 0 || slices.ContainsFunc(stages, func(s *Stage) bool { return s.PrefillConcurrency > 0 })
	ramp := cmp.Or(c.Ramp, new(Ramp))
	if every(stages, func(s *Stage) bool { return s.Concurrency > 0 }) {
		ck.Unused(&c.Concurrency, "every stage has its own")
	}
	if !prefillCapped {
		ck.Unused(&c.PrefillUntil, "the client has no prefill_concurrency")
		ck.Unused(&ramp.Prefill, "the client has no prefill_concurrency")
	}
	if !capped {
		ck.Unused(&c.Rest, "the client has no concurrency")
		ck.Unused(&ramp.Concurrency, "the client has no concurrency")
	}
	if !capped && !prefillCapped {
		ck.Unused(&c.Arrival.WhenFull, "the client has no concurrency")
		ck.Unused(&ramp.From, "the client has no concurrency")
	}
}

// checkOverridden names the lengths that something more specific always replaces.
func (c *Client) checkOverridden(ck *schema.Checker) {
	steps := slices.Collect(maps.Values(c.Steps))
	switch {
	case every(steps, func(s *Step) bool { return s.Input != nil || s.Text != "" }):
		ck.Unused(&c.Input, "every step has its own")
		ck.Unused(&c.Prompts, "every step has its own input")
	case len(c.Prompts) > 0:
		ck.Unused(&c.Input, "prompts gives the text")
	case every(c.Pairs, func(p *Pair) bool { return p.Input != nil }):
		ck.Unused(&c.Input, "every pair has its own")
	}
	switch {
	case every(steps, func(s *Step) bool { return s.Output != nil }):
		ck.Unused(&c.Output, "every step has its own")
	case every(c.Pairs, func(p *Pair) bool { return p.Output != nil }):
		ck.Unused(&c.Output, "every pair has its own")
	}
	if c.Trace == nil && c.Turns == nil && c.Branching == nil && len(steps) == 0 {
		ck.Unused(&c.History, "sessions have one turn")
		ck.Unused(&c.OnFailure, "sessions have one turn")
	}
}

// every reports whether there are items, and all of them pass the test.
func every[T any](items []T, test func(T) bool) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func checkDelays(ck *schema.Checker, d *Delays) { d.check(ck, 0, Duration(longestDuration)) }

func sortedNames[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
