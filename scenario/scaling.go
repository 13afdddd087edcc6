package scenario

import (
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/schema"
)

// Scaling sizes a pool so that a signal stays near its target on each replica.
type Scaling struct {
	Min int `yaml:"min" default:"1" min:"0" max:"100000" help:"Fewest replicas. At 0 the gateway holds requests until one has started."`
	Max int `yaml:"max" min:"0" max:"100000" help:"Most replicas (required)."`

	Signal        string  `yaml:"signal" default:"concurrency" enum:"concurrency,queue,kv,busiest" help:"What is watched: requests in flight, waiting requests or KV use, each as a mean over replicas; or the requests in flight on the busiest replica, which adds one replica at a time."`
	Target        float64 `yaml:"target" min:"0" help:"The value of the signal above which replicas are added (required): a count of requests, or for kv a share from 0 to 1."`
	DownTarget    float64 `yaml:"down_target" min:"0" help:"Remove replicas only as far as keeps the signal at or below this. By default the target, or half of it for busiest."`
	WaitingTokens int     `yaml:"waiting_tokens" min:"0" help:"The kv signal counts each waiting request as this many tokens in use."`

	Interval    Duration `yaml:"interval" default:"15s" min:"1ms" help:"How often the signal is read."`
	Delay       Duration `yaml:"delay" help:"How long it takes to act on a reading."`
	UpWindow    Duration `yaml:"up_window" help:"Stabilization window for scaling up: grow only to the smallest size that any reading in it asked for."`
	DownWindow  Duration `yaml:"down_window" default:"5m" help:"Stabilization window for scaling down: shrink only to the largest size that any reading in it asked for."`
	Down        bool     `yaml:"down" default:"true" help:"Whether replicas are ever removed."`
	MaxStarting int      `yaml:"max_starting" min:"0" help:"Most replicas starting at once. By default there is no limit."`
	MaxRemoved  int      `yaml:"max_removed" min:"0" help:"Most replicas removed at one reading. By default there is no limit."`

	Startup       Duration `yaml:"startup" default:"90s" help:"Time from requesting a replica until it takes traffic, with an empty cache. It is paid for from the request."`
	StartupStdDev Duration `yaml:"startup_stddev" help:"Standard deviation of the start-up time, which is then normal and cut off at 0."`

	WeightsBandwidth Bandwidth `yaml:"weights_bandwidth" help:"How fast a starting replica reads its weights from their source, such as 2GB/s. The weights' size over this is added to startup. By default startup covers it."`
	Sleep            *Sleep    `yaml:"sleep" help:"Put removed replicas to sleep, as vLLM's sleep mode does, so that they free their GPUs and can wake in seconds. It needs cluster.nodes."`
	Priority         int       `yaml:"priority" help:"Where cluster.nodes have too few GPUs, pools with a lower number get them first, and take them from the others down to their min."`
}

// Sleep keeps a removed replica's process on its node. It wakes with an empty cache, if its node has GPUs free.
type Sleep struct {
	Replicas int      `yaml:"replicas" short:"true" default:"1" min:"1" max:"100000" help:"Most replicas asleep at once."`
	Level    int      `yaml:"level" default:"1" min:"1" max:"2" help:"At level 1 the weights wait in CPU memory. At level 2 they are read again."`
	Wake     Duration `yaml:"wake" help:"How long waking takes. By default it follows from the level and the weights' size."`
}

func (p *Pool) checkScaling(ck *schema.Checker) {
	s := p.Scaling
	if s == nil {
		if p.Replicas == 0 {
			ck.Errorf(&p.Replicas, "a pool with no replicas and no scaling can get no traffic; write 1 or more")
		}
		return
	}
	switch {
	case s.Max == 0:
		ck.Errorf(&s.Max, "scaling needs a limit; write the most replicas that the pool may have")
	case s.Min > s.Max:
		ck.Errorf(&s.Min, "%d is above max, which is %d", s.Min, s.Max)
	case p.Replicas > s.Max:
		ck.Errorf(&p.Replicas, "%d is above scaling.max, which is %d", p.Replicas, s.Max)
	case s.Min == 0 && p.Role == poolrole.Prefill:
		ck.Errorf(&s.Min, "a prefill pool with no replicas gets no traffic, so it would never grow; write 1 or more")
	}
	if s.Signal == "kv" && s.Target > 1 {
		ck.Errorf(&s.Target, "%g is not a share of the KV cache; write one from 0 to 1, such as 0.7", s.Target)
	}
	if s.DownTarget > s.Target {
		ck.Errorf(&s.DownTarget, "%g is above the target, %g, so the pool would shrink and grow by turns; write a lower one", s.DownTarget, s.Target)
	}
	if s.WeightsBandwidth > 0 && s.WeightsBandwidth < 1e6 {
		ck.Errorf(&s.WeightsBandwidth, "write at least 1MB/s")
	}
	if s.Sleep != nil && s.Sleep.Wake > 0 {
		ck.Unused(&s.Sleep.Level, "wake gives the time")
	}
	if s.Signal != "kv" {
		ck.Unused(&s.WaitingTokens, "the signal is %s, not kv", s.Signal)
	}
	if !s.Down {
		for _, field := range []any{&s.DownTarget, &s.DownWindow, &s.MaxRemoved} {
			ck.Unused(field, "down is false")
		}
	}
}
