package calibrate

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/sim/latency/profile"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/scenario"
)

// A Result is a profile, and how well it predicts.
type Result struct {
	study.Header
	Profile *profile.Profile `json:"-"`
	// File is where the profile was written.
	File string `json:"profile,omitempty"`
	// Servers describes what was calibrated. A table may have several.
	Servers []string `json:"servers"`

	FittedRuns     int `json:"fitted_runs"`
	FittedRequests int `json:"fitted_requests"`
	// HeldOut has the requests of each run that the fit did not see. Before and After are the means of their absolute errors.
	HeldOut []Check `json:"held_out"`
	Before  Figures `json:"before_error_pct"`
	After   Figures `json:"after_error_pct"`

	Terms []Term `json:"terms"`
	// Unfixed names the terms that were left at their defaults, because the data says too little about them.
	Unfixed []string       `json:"unfixed_terms"`
	Limits  []Limit        `json:"limits,omitempty"`
	Covers  profile.Covers `json:"covers"`

	// onFitted is the error on the fitted runs, if none could be held out. The real error is no smaller.
	onFitted Figures
}

// Figures are means in milliseconds, or their errors in percent. One that is unknown is absent.
type Figures struct {
	TTFT *float64 `json:"ttft,omitempty"`
	TPOT *float64 `json:"tpot,omitempty"`
	E2E  *float64 `json:"e2e,omitempty"`
}

// All lists TTFT, TPOT and E2E.
func (f Figures) All() [3]*float64 { return [...]*float64{f.TTFT, f.TPOT, f.E2E} }

func figuresOf(of func(mean int) *float64) Figures {
	return Figures{of(fit.TTFT), of(fit.TPOT), of(fit.E2E)}
}

// A Check sets the held-out requests of a run against their predictions. An error is positive if the prediction is too high.
type Check struct {
	Run      string  `json:"run"`
	Requests int     `json:"requests,omitempty"`
	Measured Figures `json:"measured_ms"`
	Before   Figures `json:"before_error_pct"`
	After    Figures `json:"after_error_pct"`
}

// A Term is one that the data fixed, with the values that apply to the (first) server.
type Term struct {
	Name    string  `json:"name"`
	Meaning string  `json:"meaning"`
	Before  float64 `json:"before"`
	After   float64 `json:"after"`
}

func (c *calibration) conclude(ctx context.Context, e *estimate) (*Result, error) {
	r := &Result{Header: study.NewHeader(Kind, c.data.Notices...)}
	if c.replicas > 1 {
		r.Warnf("one-replica", "The scenario has %d replicas, but the measurements are taken to be of one.", c.replicas)
	}
	for _, windows := range byRun(only(c.windows, false)) {
		r.FittedRuns, r.FittedRequests = r.FittedRuns+1, r.FittedRequests+countOver(windows)
	}
	var err error
	r.HeldOut, err = each(ctx, byRun(only(c.windows, true)), func(windows []window) (Check, error) { return c.check(ctx, e, windows) })
	if err != nil {
		return nil, err
	}
	r.Before, r.After = meanError(r.HeldOut, func(c Check) Figures { return c.Before }), meanError(r.HeldOut, func(c Check) Figures { return c.After })
	if r.After.pace() == nil {
		fitted, err := each(ctx, byRun(only(c.windows, false)), func(windows []window) (Check, error) { return c.check(ctx, e, windows) })
		if err != nil {
			return nil, err
		}
		r.onFitted = meanError(fitted, func(c Check) Figures { return c.After })
	}
	r.Covers, err = c.covers(ctx, e)
	if err != nil {
		return nil, err
	}
	r.listTerms(c.Start, e)
	r.judge()
	return r, c.writeProfile(r, e)
}

func countOver(windows []window) (n int) {
	for _, p := range windows {
		n += p.count()
	}
	return n
}

func (c *calibration) check(ctx context.Context, e *estimate, windows []window) (Check, error) {
	measured := meansOver(windows, nil)
	errorsOf := func(predicted fit.Means) Figures {
		return figuresOf(func(mean int) *float64 {
			if measured[mean] == 0 || predicted[mean] == 0 {
				return nil
			}
			return new(100 * (predicted[mean]/measured[mean] - 1))
		})
	}
	// The stated server may refuse what the real one took, and then has no error to show.
	before, _ := simulate(ctx, simulatorWith(c.Start), c.stated, windows...)
	after, err := simulate(ctx, simulatorWith(e.profile), e.server, windows...)
	return Check{
		Run: windows[0].run.Name, Requests: countOver(windows), Before: errorsOf(before), After: errorsOf(after),
		Measured: figuresOf(func(mean int) *float64 {
			if measured[mean] == 0 {
				return nil
			}
			return &measured[mean]
		}),
	}, err
}

func meanError(checks []Check, of func(Check) Figures) Figures {
	return figuresOf(func(mean int) *float64 {
		var sizes []float64
		for _, check := range checks {
			if err := of(check).All()[mean]; err != nil {
				sizes = append(sizes, math.Abs(*err))
			}
		}
		if sizes == nil {
			return nil
		}
		return new(sum(sizes) / float64(len(sizes)))
	})
}

// A batchWatcher notes the largest step of a simulation.
type batchWatcher struct {
	latency.StepModel
	largest int
}

func (w *batchWatcher) Cost(b *latency.Batch) clock.Time {
	w.largest = max(w.largest, b.Decodes+b.Prefills)
	return w.StepModel.Cost(b)
}

// covers takes in the held-out requests too, since the error on them is known.
func (c *calibration) covers(ctx context.Context, e *estimate) (profile.Covers, error) {
	covers := profile.Covers{ShortestPrompt: math.MaxInt}
	widen := func(shortest, longest, output int) {
		covers.ShortestPrompt = min(covers.ShortestPrompt, shortest)
		covers.LongestPrompt = max(covers.LongestPrompt, longest)
		covers.LongestContext = max(covers.LongestContext, longest+output)
	}
	runs := byRun(c.windows)
	for _, windows := range runs {
		run := windows[0].run
		if run.requests == nil {
			in, out := run.point.Load.Input, run.point.Load.Output
			widen(int(cmp.Or(in.Min, in.Mean)), int(max(in.Max, in.Mean)), int(max(out.Max, out.Mean)))
		}
		for _, q := range run.requests {
			if input := call.Tokens(q.prompt); q.scored {
				widen(input, input, q.output)
			}
		}
	}
	batches, err := each(ctx, runs, func(windows []window) (int, error) {
		var watcher batchWatcher
		_, err := simulate(ctx, simulatorWith(e.profile).Adjusted(func(r *latency.Replica) {
			watcher.StepModel = r.Step
			r.Step = &watcher
		}), e.server, windows...)
		return watcher.largest, err
	})
	covers.LargestBatch = slices.Max(batches)
	return covers, err
}

func (r *Result) listTerms(start *profile.Profile, e *estimate) {
	traits := e.anchors[0].Work.Machine.Traits()
	before, after := start.TermsFor(traits), e.profile.TermsFor(traits)
	r.Terms, r.Unfixed = []Term{}, []string{}
	for _, t := range termsInUse(e.anchors, start) {
		if slices.Contains(e.fitted, t) {
			r.Terms = append(r.Terms, Term{t.String(), profile.Specs[t].Meaning, before[t], after[t]})
		} else {
			r.Unfixed = append(r.Unfixed, t.String())
		}
	}
}

// Errors in the time per token or E2E, in percent, at which a fit is doubtful, and at which it is of no use.
const doubtfulError, uselessError = 10, 50

// doubtfulTTFTError is larger, since a queue magnifies any error in the steps.
const doubtfulTTFTError = 25

// pace is the larger of the errors in TPOT and E2E, or nil if neither is known.
func (f Figures) pace() *float64 {
	if f.TPOT != nil && f.E2E != nil {
		return new(max(*f.TPOT, *f.E2E))
	}
	return cmp.Or(f.TPOT, f.E2E)
}

func (r *Result) judge() {
	const advice = "Check that the model, --gpu, --tp and the formats describe the server, that it is one replica, and that nobody else was using it."
	before, after := r.Before.pace(), r.After.pace()
	switch fitted := r.onFitted.pace(); {
	case fitted != nil && *fitted > uselessError:
		r.Invalidf("fit-useless", "The profile is %.0f%% off even on the requests that it fitted. %s", *fitted, advice)
	case fitted != nil && *fitted > doubtfulError:
		r.Warnf("fit-doubtful", "The profile is %.0f%% off even on the requests that it fitted. Give it runs at several loads. %s", *fitted, advice)
	case after == nil:
		r.Warnf("nothing-held-out", "There was too little data to hold any out, so the profile's error is not known.")
	case *after > uselessError:
		r.Invalidf("fit-useless", "The profile is %.0f%% off on requests that it did not fit. %s", *after, advice)
	case *after > doubtfulError:
		r.Warnf("fit-doubtful", "The profile is still %.0f%% off on requests that it did not fit. %s", *after, advice)
	case r.After.TTFT != nil && *r.After.TTFT > doubtfulTTFTError:
		r.Warnf("fit-doubtful", "The profile is still %.0f%% off in TTFT on requests that it did not fit. "+
			"State the engine's limits if you know them, and measure at a load that the server keeps up with.", *r.After.TTFT)
	case before != nil && *after > *before+1:
		r.Warnf("fit-worse", "The starting profile predicts the held-out requests better than this one. Measure more, and at more loads.")
	case before != nil && *before > uselessError:
		r.Warnf("server-unlike-description", "The server is far from what its description led to expect, so the profile may not carry over to other layouts. %s", advice)
	}
}

// writeProfile gives the fitted terms their evidence.
func (c *calibration) writeProfile(r *Result, e *estimate) error {
	expected := c.Start.Expected
	expected.Measured.TTFTRange, expected.Measured.TPOTRange = profile.Factors{}, profile.Factors{} // they follow from its own errors
	for i, into := range []*float64{&expected.Measured.TTFT, &expected.Measured.TPOT, &expected.Measured.E2E} {
		if err := r.After.All()[i]; err != nil {
			*into = max(1, math.Ceil(*err))
		} else if least := r.onFitted.All()[i]; least != nil {
			*into = max(*into, math.Ceil(*least))
		}
	}
	r.Profile = new(*e.profile)
	r.Profile.Evidence = profile.Evidence{Calibrated: true, Expected: expected, FleetExpected: c.Start.FleetExpected, Server: &profile.Server{Covers: r.Covers}}
	evidence := &r.Profile.Evidence
	if kind, warning := c.data.otherEngine(c.stated); kind != "" {
		r.Warnf("engine-differs", "%s", warning)
		evidence.Server.Reported = kind
	}
	var engines []profile.Engine
	for _, windows := range byRun(only(c.windows, false)) {
		server := cmp.Or(windows[0].run.setup, e.server)
		replica, err := describe(server)
		if err != nil {
			return err
		}
		m := replica.Machine
		if !slices.Contains(evidence.Measured, m.Setup()) {
			evidence.Measured = append(evidence.Measured, m.Setup())
		}
		if !slices.Contains(evidence.Server.Layouts, m.Arrangement()) {
			evidence.Server.Layouts = append(evidence.Server.Layouts, m.Arrangement())
		}
		if server := fmt.Sprintf("%v, %s", m, m.Arrangement()); !slices.Contains(r.Servers, server) {
			r.Servers = append(r.Servers, server)
		}
		engines = append(engines, engineOf(&poolOf(server).Engine, replica))
		r.Limits = limitsOf(&poolOf(server).Engine, replica, e.limits)
	}
	if len(r.Servers) > 1 || slices.ContainsFunc(engines, func(e profile.Engine) bool { return !reflect.DeepEqual(e, engines[0]) }) {
		r.Limits = nil
		r.Notef("servers-differ", "The runs differ in their servers' settings, so the profile holds no engine limits.")
		return nil
	}
	evidence.Server.Engine = engines[0]
	return nil
}

// engineOf keeps the kind, and each setting that is not a default, since another layout has other defaults.
func engineOf(e *scenario.Engine, r *latency.Replica) profile.Engine {
	engine := profile.Engine{Kind: e.Kind, MaxSeqs: e.MaxSeqs, MaxBatchedTokens: e.MaxBatchedTokens, Async: e.Async}
	if latency.StatesCache(e) {
		engine.KVBlocks, engine.BlockSize = r.KVBlocks/r.Machine.DP, r.BlockSize
	}
	if e.Version != scenario.Default[scenario.Engine]().Version {
		engine.Version = e.Version
	}
	return engine
}

func limitsOf(e *scenario.Engine, r *latency.Replica, found []Limit) []Limit {
	limit := func(key, value string, stated bool) Limit {
		l := Limit{key, value, Assumed}
		if i := slices.IndexFunc(found, func(l Limit) bool { return l.Key == key }); i >= 0 {
			l.Source = found[i].Source
		} else if stated {
			l.Source = Stated
		}
		return l
	}
	return []Limit{
		limit(maxSeqsKey, strconv.Itoa(r.Machine.MaxSeqs), e.MaxSeqs > 0),
		limit(maxTokensKey, strconv.Itoa(r.Machine.TokenBudget), e.MaxBatchedTokens > 0),
		limit(kvBlocksKey, strconv.Itoa(r.KVBlocks/r.Machine.DP), e.KVBlocks > 0),
		limit(asyncKey, strconv.FormatBool(r.Async), e.Async != nil),
	}
}
