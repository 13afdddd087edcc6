package design

import (
	"maps"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/result"
)

// TokenPrices are dollars for a million tokens of each kind, as APIs quote them.
type TokenPrices struct {
	// Input is for the prompt tokens that are computed, and Cached for those that a cache supplies.
	Input  float64 `json:"input"`
	Cached float64 `json:"cached"`
	Output float64 `json:"output"`
}

// ParseTokenPrices reads input=0.55,cached=0.14,output=2.19. Without a price of their own, cached tokens cost as much as input.
func ParseTokenPrices(text string) (*TokenPrices, error) {
	prices := map[string]float64{}
	refusal := badinput.At("--api-price", 0, "", "write dollars for a million tokens, like input=0.55,cached=0.14,output=2.19; cached may be left out")
	for item := range strings.SplitSeq(strings.ToLower(text), ",") {
		kind, price, _ := strings.Cut(item, "=")
		kind = strings.TrimSpace(kind)
		usd, err := parseDollars(price)
		if _, repeated := prices[kind]; err != nil || repeated || !slices.Contains([]string{"input", "cached", "output"}, kind) {
			return nil, refusal
		}
		prices[kind] = usd
	}
	input, hasInput := prices["input"]
	output, hasOutput := prices["output"]
	cached, hasCached := prices["cached"]
	if !hasInput || !hasOutput || input+output == 0 {
		return nil, refusal
	}
	if !hasCached {
		cached = input
	}
	return &TokenPrices{Input: input, Cached: cached, Output: output}, nil
}

// TokensPerHour is the traffic of a run. Input leaves out the cached tokens.
type TokensPerHour struct {
	Input  float64 `json:"input"`
	Cached float64 `json:"cached"`
	Output float64 `json:"output"`
}

// USDPerHour is what the traffic costs at these prices.
func (t TokensPerHour) USDPerHour(p TokenPrices) float64 {
	return (t.Input*p.Input + t.Cached*p.Cached + t.Output*p.Output) / 1e6
}

// Money is what a fleet costs, in the units that people compare.
type Money struct {
	USDPerMonth float64 `json:"usd_per_month"`
	// USDPerMillion divides the whole cost among the tokens, by the GPU time that each kind takes.
	USDPerMillion TokenPrices   `json:"usd_per_million"`
	TokensPerHour TokensPerHour `json:"tokens_per_hour"`
}

// MoneyOf describes the run of a fixed fleet, whose replicas are given by pool. It returns nil if the fleet has no price.
func MoneyOf(summary *result.Summary, replicas map[string]*latency.Replica) *Money {
	usdPerHour := summary.Cluster.Cost.USDPerHour
	if usdPerHour == 0 || summary.Throughput == nil || summary.Requests.OK == 0 {
		return nil
	}
	ok, tokens := float64(summary.Requests.OK), summary.Tokens
	d := &Demand{Input: float64(tokens.Input) / ok, Cached: float64(tokens.Cached) / ok, Output: float64(tokens.Output) / ok}
	d.PrefillPairs = d.Computed() * (d.Input + d.Cached) / 2

	var spent TokenPrices // It holds dollars an hour here.
	tiers := usdPerHour
	for _, name := range slices.Sorted(maps.Keys(replicas)) {
		pool, replica := summary.Cluster.Pools[name], replicas[name]
		usd := pool.MeanReplicas * replica.USDPerHour
		tokenS, cachedShare := prefillTime(replica, d)
		promptShare := 1.0
		if pool.Role != poolrole.Prefill { // Idle time is shared out as the busy time is.
			busyS := pool.Busy * pool.GPUHours * 3600 / float64(pool.GPUsPerReplica)
			promptShare = min(1, float64(pool.PrefillTokens)*tokenS/max(busyS, 1e-9))
		}
		spent.Input += usd * promptShare * (1 - cachedShare)
		spent.Cached += usd * promptShare * cachedShare
		spent.Output += usd * (1 - promptShare)
		tiers -= usd
	}
	if tokens.Cached > 0 {
		spent.Cached += max(0, tiers)
	} else {
		spent.Input += max(0, tiers)
	}

	perHour := requestsPerS(summary) * 3600
	traffic := TokensPerHour{Input: perHour * (d.Input - d.Cached), Cached: perHour * d.Cached, Output: perHour * d.Output}
	const digits = 4
	perMillion := func(usd, tokens float64) float64 {
		if tokens == 0 {
			return 0
		}
		return sigfig.Round(1e6*usd/tokens, digits)
	}
	return &Money{
		USDPerMonth:   sigfig.Round(usdPerHour*clock.HoursPerMonth, 2*digits),
		TokensPerHour: traffic,
		USDPerMillion: TokenPrices{perMillion(spent.Input, traffic.Input), perMillion(spent.Cached, traffic.Cached), perMillion(spent.Output, traffic.Output)},
	}
}

// requestsPerS is the rate of successful requests while they were arriving. The
// summary's throughput also counts the time in which the last ones finished, and so is lower.
func requestsPerS(summary *result.Summary) float64 {
	t := summary.Throughput
	arriving := t.ArrivalsPerS * float64(summary.Requests.OK) / float64(summary.Requests.Total)
	if float64(summary.Requests.Total)/max(t.ArrivalsPerS, 1e-9) < summary.DurationS/2 { // The run is mostly that time.
		return t.RequestsPerS
	}
	return max(arriving, t.RequestsPerS)
}

// prefillTime says how long a replica spends on a computed prompt token, and which share of that time goes to
// attending to cached tokens.
func prefillTime(replica *latency.Replica, d *Demand) (secondsPerToken, cachedShare float64) {
	if replica.Machine == nil {
		return replica.Step.Cost(&latency.Batch{Prefills: 1, PrefillTokens: replica.MaxBatchedTokens}).Seconds() / float64(replica.MaxBatchedTokens), 0
	}
	fresh := *d
	fresh.Input = d.Computed()
	fresh.Cached = 0
	fresh.PrefillPairs = max(fresh.Input*fresh.Input/2, d.PrefillPairs-d.Cached*d.Computed())
	with := estimator{Demand: d, replica: replica}.prefillTokenS()
	without := estimator{Demand: &fresh, replica: replica}.prefillTokenS()
	return with / float64(replica.Machine.DP), max(0, 1-without/with)
}
