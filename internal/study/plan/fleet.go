package plan

import (
	"fmt"
	"slices"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/core/sigfig"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/design"
)

// resultOf reports the fleet that passed these trials, one for each seed. The checked one is the run that a user is to repeat.
func (gs *gpuSearch) resultOf(trials []*study.Trial, checked *study.Trial) (*searchResult, error) {
	s, summary := checked.Scenario, trials[0].Summary
	pools, replicas, err := design.Describe(s)
	if err != nil {
		return nil, err
	}
	lead := pools[slices.IndexFunc(pools, func(p design.PoolDescription) bool { return p.Name == design.PoolNames(s)[0] })]
	f := &Fleet{
		Choice: Choice{GPU: firstPool(s).GPU, Values: gs.plan.Axes.Labels(gs.point), TP: lead.TP, PP: lead.PP, DP: lead.DP},
		Engine: lead.Engine, Design: pools, MaxNumSeqs: lead.MaxNumSeqs, MaxNumBatchedTokens: lead.MaxNumBatchedTokens,
		Seeds: len(trials), SLOs: objectives(trials), Trust: summary.Trust,
		USDPerMillionTokens: summary.Cluster.Cost.USDPerMillionTokens, Money: design.MoneyOf(checked.Summary, replicas),
		Energy: checked.Summary.Energy,
		Short:  slices.ContainsFunc(trials, func(t *study.Trial) bool { return t.Short }),
		Run:    design.RunLine(gs.plan.Command, gs.plan.base, s), Set: design.Settings(gs.plan.base, s),
	}
	f.Router, _ = s.Cluster.Router.Choice()
	counts := map[string]int{}
	for _, pool := range pools {
		f.Replicas += pool.Replicas
		f.GPUs += pool.GPUs
		f.RoughPrice = f.RoughPrice || hasRoughPrice(s.Cluster.Pools[pool.Name].GPUSpec.USDPerHour, replicas[pool.Name])
		counts[pool.Name] = pool.Replicas
	}
	if len(pools) > 1 {
		f.Pools = counts
	}
	if _, varied := f.Values[study.LayoutPath]; varied && len(pools) > 1 { // The value that was tried is only a ratio.
		f.Values[study.LayoutPath] = study.Label(fmt.Sprintf("%dp%dd", counts[poolrole.Prefill], counts[poolrole.Decode]))
	}
	f.Launch, err = deploy.Describe(s)
	if f.Launch != nil {
		f.Serve = map[string]string{}
		for _, pool := range f.Launch.Pools {
			f.Serve[pool.Name] = pool.Lines[0]
		}
	}
	return &searchResult{Fleet: f, Scenario: string(s.YAML()), summary: summary}, err
}

func hasRoughPrice(given float64, replica *latency.Replica) bool {
	return given == 0 && replica.USDPerHour > 0
}

// brief is a copy without what only the answer has.
func (f *Fleet) brief() Fleet {
	brief := *f
	brief.OneFewer = nil
	brief.Sensitivity = nil
	brief.Summary = nil
	return brief
}

// breakEven compares the fleet, at the planned load, with an API that has these prices.
func breakEven(f *Fleet, load float64, prices design.TokenPrices) *BreakEven {
	if f.Money == nil {
		return nil
	}
	const digits = 4
	usdPerHour := f.Money.TokensPerHour.USDPerHour(prices)
	if usdPerHour == 0 {
		return nil
	}
	b := &BreakEven{APIPrices: prices, APIUSDPerMonth: sigfig.Round(usdPerHour*clock.HoursPerMonth, digits), Load: sigfig.Round(load*f.USDPerHour/usdPerHour, digits)}
	b.Reached = b.Load <= load*(1+f.Headroom)
	return b
}
