package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/scenario"
)

const adaptersPage = "docs/adapters.md"

// The study of adapters does not name its GPU, so it is replayed on this one, with a vLLM of its month. Only ratios are compared.
const adapterGPU, adapterRelease = "h100", "0.8.5"

// An adapterRun is a row of lora.csv. Without adapters it is the baseline of others.
type adapterRun struct {
	model                              string
	seqs, slots, rank, adapters        int
	requests, inputTokens, replyTokens int
	itlMs                              float64
}

// A slowdown is how many times as long a gap between tokens was with adapters as without.
type slowdown struct {
	adapterRun
	measured float64
	// The simulated slowdown is linear in the two fitted terms, since every request is sent at once:
	// without + perSlot × Slot + perAdapter × Adapter.
	without, perSlot, perAdapter float64
}

// readSlowdowns pairs each run that had adapters with the one that differs only in having none.
func readSlowdowns(dir string) (slowdowns []slowdown, err error) {
	var runs []adapterRun
	err = eachRow(filepath.Join(dir, "fleets", "lora.csv"), "adapters_used", func(r row) {
		runs = append(runs, adapterRun{
			model: r.text("model"), seqs: r.count("max_num_seqs"), slots: r.count("max_loras"), rank: r.count("lora_rank"), adapters: r.count("adapters_used"),
			requests: r.count("num_requests"), inputTokens: r.count("input_tokens"), replyTokens: r.count("output_tokens"), itlMs: r.number("itl_mean_ms"),
		})
	})
	for _, run := range runs {
		if run.adapters == 0 {
			continue
		}
		i := slices.IndexFunc(runs, func(base adapterRun) bool {
			return base.adapters == 0 && base.model == run.model && base.seqs == run.seqs && math.Abs(float64(run.replyTokens)/float64(base.replyTokens)-1) < 0.1
		})
		if i < 0 {
			return nil, fmt.Errorf("lora.csv has no run without adapters to compare with %+v", run)
		}
		slowdowns = append(slowdowns, slowdown{adapterRun: run, measured: run.itlMs / runs[i].itlMs})
	}
	return slowdowns, err
}

// simulate returns the run's mean gap between tokens. With nil terms, it has no adapters.
func (r *adapterRun) simulate(ctx context.Context, terms *latency.AdapterTerms) (itlMs float64, err error) {
	text := fmt.Sprintf("model: %s\nrequests: %d\nconcurrency: %[2]d\ninput: %d\noutput: %d\n", r.model, r.requests, r.inputTokens, r.replyTokens)
	engine := fmt.Sprintf("version: %s, max_num_seqs: %d", adapterRelease, r.seqs)
	var options runner.Options
	if terms != nil {
		text += fmt.Sprintf("adapter: lora\nadapters: {lora: {count: %d, rank: %d, skew: 0}}\n", r.adapters, r.rank)
		engine += fmt.Sprintf(", max_loras: %d", r.slots)
		options.Adjust = func(replica *latency.Replica) { replica.LoRA.Terms = *terms }
	}
	s, err := scenario.Parse("lora.csv", fmt.Appendf([]byte(text), "cluster: {gpu: %s, engine: {%s}}\n", adapterGPU, engine))
	if err != nil {
		return 0, err
	}
	summary, err := runner.Run(ctx, s, options)
	if err != nil {
		return 0, err
	}
	return summary.TPOT.Mean, nil
}

// anchor finds how the simulated slowdown depends on the terms.
func (s *slowdown) anchor(ctx context.Context) error {
	const probe = 10 // It is large, so that no step is held up by the API server instead.
	share := latency.BuiltInAdapterTerms().Share
	base, err0 := s.simulate(ctx, nil)
	both, err1 := s.simulate(ctx, &latency.AdapterTerms{Share: share, Slot: probe, Adapter: probe})
	moreSlot, err2 := s.simulate(ctx, &latency.AdapterTerms{Share: share, Slot: 2 * probe, Adapter: probe})
	moreAdapter, err3 := s.simulate(ctx, &latency.AdapterTerms{Share: share, Slot: probe, Adapter: 2 * probe})
	s.perSlot, s.perAdapter = (moreSlot-both)/probe/base, (moreAdapter-both)/probe/base
	s.without = both/base - probe*(s.perSlot+s.perAdapter)
	return errors.Join(err0, err1, err2, err3)
}

// fitAdapterTerms minimizes the squared relative errors.
func fitAdapterTerms(slowdowns []slowdown) latency.AdapterTerms {
	var ss, sa, aa, sy, ay float64
	for _, s := range slowdowns {
		slot, adapter, rest := s.perSlot/s.measured, s.perAdapter/s.measured, 1-s.without/s.measured
		ss += slot * slot
		sa += slot * adapter
		aa += adapter * adapter
		sy += slot * rest
		ay += adapter * rest
	}
	terms, determinant := latency.BuiltInAdapterTerms(), ss*aa-sa*sa
	terms.Slot, terms.Adapter = (sy*aa-ay*sa)/determinant, (ay*ss-sy*sa)/determinant
	return terms
}

// adapterErrors are the relative errors in one model's slowdowns.
type adapterErrors struct {
	model       string
	runs        int
	mean, worst float64
}

// crossValidateAdapters predicts each run with terms that were fitted without the runs of its fold.
func crossValidateAdapters(slowdowns []slowdown, sameFold func(a, b *slowdown) bool) (byModel []adapterErrors) {
	for _, s := range slowdowns {
		terms := fitAdapterTerms(slices.DeleteFunc(slices.Clone(slowdowns), func(other slowdown) bool { return sameFold(&s, &other) }))
		miss := math.Abs((s.without+s.perSlot*terms.Slot+s.perAdapter*terms.Adapter)/s.measured - 1)
		if len(byModel) == 0 || byModel[len(byModel)-1].model != s.model {
			byModel = append(byModel, adapterErrors{model: s.model})
		}
		e := &byModel[len(byModel)-1]
		e.runs++
		e.mean += (miss - e.mean) / float64(e.runs)
		e.worst = max(e.worst, miss)
	}
	return byModel
}

func sameAdapterCount(a, b *slowdown) bool { return a.adapters == b.adapters }

func sameBaseModel(a, b *slowdown) bool { return a.model == b.model }

// anchoredSlowdowns reads and anchors the runs with adapters, model by model.
func anchoredSlowdowns(ctx context.Context, dir string) ([]slowdown, error) {
	slowdowns, err := readSlowdowns(dir)
	for i := 0; err == nil && i < len(slowdowns); i++ {
		err = slowdowns[i].anchor(ctx)
	}
	slices.SortStableFunc(slowdowns, func(a, b slowdown) int { return strings.Compare(a.model, b.model) })
	return slowdowns, err
}

// writeAdapters prints the terms for latency.BuiltInAdapterTerms, and writes the manual's table.
func writeAdapters(ctx context.Context, dir string) error {
	slowdowns, err := anchoredSlowdowns(ctx, dir)
	if err != nil {
		return err
	}
	terms := fitAdapterTerms(slowdowns)
	log.Printf("the terms of adapters are Slot: %.3g, Adapter: %.3g; built in are %+v", terms.Slot, terms.Adapter, latency.BuiltInAdapterTerms())
	rows := table{{"Left out of the fit", "Model", "Runs", "Mean error", "Largest error"}}
	add := func(leftOut string, byModel []adapterErrors) {
		for _, e := range byModel {
			rows.add(leftOut, path.Base(e.model), strconv.Itoa(e.runs), fmt.Sprintf("%.1f%%", 100*e.mean), fmt.Sprintf("%.1f%%", 100*e.worst))
		}
	}
	add("All runs with the same number of adapters", crossValidateAdapters(slowdowns, sameAdapterCount))
	add("All runs of the same model", crossValidateAdapters(slowdowns, sameBaseModel))
	return rows.write(adaptersPage, "adapters")
}
