package scenario

// A Client is one source of traffic.
type Client struct {
	Rate        Rate        `yaml:"rate" flag:"rate" spread:"share" help:"New sessions a second."`
	Concurrency int         `yaml:"concurrency" min:"0" flag:"concurrency" spread:"refuse" help:"Most sessions open at once."`
	Trace       *Trace      `yaml:"trace" flag:"trace" spread:"refuse" help:"A file of requests to replay."`
	Class       string      `yaml:"class" help:"The SLO class under which its requests are also counted."`
	SLO         []Objective `yaml:"slo" help:"Objectives for this client's requests."`
}
