package dayplan

import (
	"context"
	"slices"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A confirmation is the days of all models together, on the nodes.
type confirmation struct {
	scenario *scenario.Scenario
	days     []jointDay // by seed
	// reduced says that the models' fewest replicas did not fit the nodes, so some were taken away.
	reduced bool
	// unbounded is the first seed's day without the budget. It is run only if a model missed for want of GPUs.
	unbounded *result.Summary
}

// A jointDay is one seed's run, with an outcome for each model.
type jointDay struct {
	summary  *result.Summary
	outcomes []outcome
}

// maxRounds bounds how often the settings are made safer and confirmed again.
const maxRounds = 6

func (p *planner) confirm(ctx context.Context) error {
	for round := 1; ; round++ {
		c := &confirmation{scenario: p.chosenScenario()}
		if err := c.fitMinimums(); err != nil {
			return err
		}
		var err error
		c.days, err = study.Map(ctx, p.Seeds, p.env.Target.Workers(), func(seed int) (jointDay, error) {
			return p.runTogether(ctx, study.Reseeded(c.scenario, seed))
		})
		if err != nil {
			return err
		}
		changed := false
		if round < maxRounds {
			changed, err = p.makeSafer(ctx, c)
		}
		if err != nil {
			return err
		}
		if !changed {
			p.final = c
			return p.measureNeed(ctx)
		}
	}
}

func (p *planner) chosenScenario() *scenario.Scenario {
	s := p.base.Clone()
	for _, m := range p.models {
		m.applyTo(s, m.chosen.setting)
	}
	return s
}

func (p *planner) runTogether(ctx context.Context, s *scenario.Scenario) (day jointDay, err error) {
	judges := map[string]*judge{}
	for _, m := range p.models {
		judges[m.label] = m.newJudge(0)
	}
	day.summary, err = p.target("confirming the whole day on seed %d", s.Seed).Run(ctx, s, runner.Options{OnRecord: func(r *result.Record) {
		if judge := judges[r.Model]; judge != nil {
			judge.add(r)
		}
	}})
	if err != nil {
		return day, err
	}
	for _, m := range p.models {
		day.outcomes = append(day.outcomes, judges[m.label].outcome(m.ownPart(day.summary)))
	}
	return day, nil
}

// firstMiss returns the seed on which the i-th model missed soonest, or -1.
func (c *confirmation) firstMiss(i int) int {
	first := -1
	for seed, day := range c.days {
		if miss := day.outcomes[i].miss; miss != nil && (first < 0 || miss.FromS < c.days[first].outcomes[i].miss.FromS) {
			first = seed
		}
	}
	return first
}

// shortOfGPUsS is how long any of the model's pools found no room on the nodes.
func (m *model) shortOfGPUsS(summary *result.Summary) (seconds float64) {
	for _, p := range m.pools {
		seconds = max(seconds, summary.Cluster.Pools[p.name].ShortOfGPUsS)
	}
	return seconds
}

// makeSafer changes the setting of each model that missed, until it passes alone on every seed.
// A model that passes alone as it is, and was short of GPUs, is left: asking for more would not get it any.
func (p *planner) makeSafer(ctx context.Context, c *confirmation) (changed bool, err error) {
	each, err := study.Map(ctx, len(p.models), p.env.Target.Workers(), func(i int) (bool, error) {
		m, seed := p.models[i], c.firstMiss(i)
		if seed < 0 || !m.fixed.passed() {
			return false, nil
		}
		last := c.days[seed].outcomes[i]
		if m.shortOfGPUsS(last.summary) > 0 || c.reduced {
			alone, err := m.tryDay(ctx, m.chosen.setting, seed, true)
			if err != nil || alone.passed() || alone.miss.Limit.Missed == nil {
				return false, err
			}
		}
		return m.makeSafer(ctx, last, seed)
	})
	return slices.Contains(each, true), err
}

// makeSafer tries the seed that missed first, and then the others, which costs less than another round of all models would.
func (m *model) makeSafer(ctx context.Context, last outcome, seed int) (changed bool, err error) {
	const maxSteps = 8
	at, seeds := m.chosen.setting, m.planner.Seeds
	for range maxSteps {
		var possible bool
		at, possible = m.safer(at, last)
		if !possible {
			break
		}
		var t *attempt
		for range seeds {
			t, err = m.tryDay(ctx, at, seed, false)
			if err != nil {
				return false, err
			}
			if !t.passed() {
				break
			}
			seed = (seed + 1) % seeds
		}
		if t.passed() {
			m.chosen = t
			return true, nil
		}
		last = t.outcome
	}
	return false, nil
}

// missedForGPUs reports whether the i-th model missed on a day on which the nodes had too little room.
func (c *confirmation) missedForGPUs(i int, m *model) bool {
	seed := c.firstMiss(i)
	return seed >= 0 && m.fixed.passed() && (c.reduced || m.shortOfGPUsS(c.days[seed].summary) > 0)
}

// measureNeed finds how many GPUs the plan would take without the budget, if that made a model miss.
func (p *planner) measureNeed(ctx context.Context) (err error) {
	for i, m := range p.models {
		if p.final.missedForGPUs(i, m) {
			p.final.unbounded, err = p.target("a day without the budget").Run(ctx, withAmpleNodes(p.chosenScenario()), runner.Options{})
			if err != nil {
				p.final.unbounded = nil
			}
			return err
		}
	}
	return nil
}
