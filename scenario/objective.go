package scenario

// An Objective bounds one figure, such as ttft.p99<500ms.
type Objective struct {
	Metric    string  // ttft, tpot, itl, e2e, queue, lateness, session, error_rate, goodput, …
	Statistic string  // mean, max, or a percentile such as p99.9; empty for a metric that is one number
	Operator  string  // <, <=, > or >=
	Bound     float64 // milliseconds, a fraction, or a rate a second, as the metric has it
}
