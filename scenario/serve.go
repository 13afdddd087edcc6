package scenario

import "github.com/loadline/loadline/internal/schema"

// Serve says how the simulated cluster is offered over HTTP.
type Serve struct {
	Listen string `yaml:"listen" default:"127.0.0.1:8000" flag:"listen" help:"Address to listen on."`
}

func (s *Serve) check(ck *schema.Checker) {}
