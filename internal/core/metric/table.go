package metric

import (
	"math"

	"github.com/loadline/loadline/result"
)

// The names of the metrics that other code refers to.
const (
	Throughput        = "throughput"
	Goodput           = "goodput"
	GoodputShare      = "goodput_share"
	OutputTokens      = "output_tokens"
	ErrorRate         = "error_rate"
	HitRate           = "hit_rate"
	Imbalance         = "imbalance"
	Cost              = "usd_per_hour"
	TokenCost         = "usd_per_million_tokens"
	Watts             = "watts"
	TokenEnergy       = "joules_per_token"
	OutputTokenEnergy = "joules_per_output_token"
)

// Table lists every metric, in the order of a sweep's columns. Objectives, sweeps, comparisons
// and their pages all read it, so a new metric is one more row.
var Table = []Metric{
	{Name: Throughput, Title: "requests", Unit: PerSecond, HigherIsBetter: true, ImprovesWithLoad: true, Notable: 0.1,
		read: rate(func(t *result.Throughput) float64 { return t.RequestsPerS })},
	{Name: Goodput, Title: "goodput", Unit: PerSecond, HigherIsBetter: true, ImprovesWithLoad: true,
		read: rate(func(t *result.Throughput) float64 { return t.GoodputPerS })},
	{Name: GoodputShare, Title: "good requests", Unit: Share, HigherIsBetter: true, CountsFailures: true, OnRequest: true, read: goodShare},
	{Name: OutputTokens, Title: "output tokens", Unit: PerSecond, HigherIsBetter: true, ImprovesWithLoad: true,
		read: rate(func(t *result.Throughput) float64 { return t.OutputTokensPerS })},
	{Name: "texts", Title: "texts", Unit: PerSecond, HigherIsBetter: true, ImprovesWithLoad: true, WholeRun: true, Notable: 0.1, read: textRate},
	{Name: ErrorRate, Title: "errors", Unit: Share, CountsFailures: true, Notable: anyDifference,
		read: func(s *result.Summary) (float64, bool) { return ErrorShare(s.Requests), Judged(s.Requests) > 0 }},
	{Name: HitRate, Title: "cached", Unit: Share, HigherIsBetter: true, Notable: 0.02, read: hitRate},
	{Name: Imbalance, Title: "busiest/mean", WholeRun: true, Notable: 0.05, read: ofCluster(worstImbalance)},

	latency("ttft", func(f *result.Figures) *result.Distribution { return f.TTFT }),
	latency("tpot", func(f *result.Figures) *result.Distribution { return f.TPOT }),
	latency("itl", func(f *result.Figures) *result.Distribution { return f.ITL }),
	latency("e2e", func(f *result.Figures) *result.Distribution { return f.E2E }),
	latency("session", func(f *result.Figures) *result.Distribution { return f.Session }),
	latency("answer", func(f *result.Figures) *result.Distribution { return f.Answer }).onRequest(),
	latency("queue", func(f *result.Figures) *result.Distribution { return f.Queue }).onRequest(),
	latency("lateness", func(f *result.Figures) *result.Distribution { return f.Lateness }).onRequest(),

	// Equal fleets must cost the same, so the noise of summing over time is rounded away.
	{Name: Cost, Title: "$/h", Unit: Dollars, WholeRun: true, Notable: 0.001,
		read: ofCluster(func(c *result.Cluster) float64 { return math.Round(c.Cost.USDPerHour*1e7) / 1e7 })},
	{Name: TokenCost, Title: "$/M tok", Unit: Dollars, WholeRun: true, ImprovesWithLoad: true, Notable: 0.05,
		read: ofCluster(func(c *result.Cluster) float64 { return c.Cost.USDPerMillionTokens })},

	{Name: Watts, Title: "watts", Unit: "W", WholeRun: true, read: ofEnergy(func(e *result.Energy) float64 { return e.MeanWatts })},
	{Name: TokenEnergy, Title: "J/tok", Unit: "J", WholeRun: true, ImprovesWithLoad: true,
		read: ofEnergy(func(e *result.Energy) float64 { return e.JoulesPerToken })},
	{Name: OutputTokenEnergy, Title: "J/output tok", Unit: "J", WholeRun: true, ImprovesWithLoad: true, OnRequest: true,
		read: ofEnergy(func(e *result.Energy) float64 { return e.JoulesPerOutputToken })},
}

const anyDifference = math.SmallestNonzeroFloat64

// ErrorShare is the share of requests that did not succeed, among those that were not canceled on purpose.
func ErrorShare(r result.Requests) float64 {
	return float64(Failures(r)) / float64(max(1, Judged(r)))
}

// Judged counts the requests that objectives apply to: all but those that their client gave up on purpose.
func Judged(r result.Requests) int { return r.Total - r.Canceled - r.SkippedAfterCancel }

// Failures counts the judged requests that did not succeed.
func Failures(r result.Requests) int { return Judged(r) - r.OK }

func goodShare(s *result.Summary) (float64, bool) {
	if s.Throughput == nil {
		return 0, Judged(s.Requests) > 0
	}
	good := math.Round(s.Throughput.GoodputPerS * s.DurationS)
	return good / float64(max(1, Judged(s.Requests))), Judged(s.Requests) > 0
}

func hitRate(s *result.Summary) (float64, bool) {
	if s.Cache == nil {
		return 0, false
	}
	return s.Cache.HitRate, true
}

// textRate is known only for a benchmark of embeddings or rerank.
func textRate(s *result.Summary) (float64, bool) {
	if s.Server == nil || s.Server.Texts == nil {
		return 0, false
	}
	return s.Server.Texts.PerS, true
}

func worstImbalance(c *result.Cluster) (worst float64) {
	for _, pool := range c.Pools {
		worst = max(worst, pool.Imbalance)
	}
	return worst
}

func rate(of func(*result.Throughput) float64) reader {
	return func(s *result.Summary) (float64, bool) {
		if s.Throughput == nil {
			return 0, false
		}
		return of(s.Throughput), true
	}
}

func ofEnergy(of func(*result.Energy) float64) reader {
	return func(s *result.Summary) (float64, bool) {
		if s.Energy == nil {
			return 0, false
		}
		return of(s.Energy), of(s.Energy) > 0
	}
}

// ofCluster reads a figure of a simulated cluster that is 0 where it is not known.
func ofCluster(of func(*result.Cluster) float64) reader {
	return func(s *result.Summary) (float64, bool) {
		if s.Cluster == nil {
			return 0, false
		}
		value := of(s.Cluster)
		return value, value > 0
	}
}
