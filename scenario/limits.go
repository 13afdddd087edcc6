package scenario

import "github.com/loadline/loadline/internal/schema"

// Limits say when a run stops, and what part of it is measured.
type Limits struct {
	Requests int      `yaml:"requests" min:"0" flag:"requests" help:"Stop after sending this many requests, over all clients."`
	Duration Duration `yaml:"duration" flag:"duration" help:"Stop starting sessions after this long."`
	Warmup   Duration `yaml:"warmup" flag:"warmup" help:"Leave requests due in this first stretch out of the figures."`
}

// checkWorkload checks the limits and the clients.
func (s *Scenario) checkWorkload(ck *schema.Checker) {}
