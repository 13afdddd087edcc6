package scenario

import "github.com/loadline/loadline/internal/schema"

// A Trace is a file of requests to replay.
type Trace struct {
	File string `yaml:"file" short:"true" path:"true" help:"The file; its format is recognised from the content."`
}

func (t *Trace) check(ck *schema.Checker) {}
