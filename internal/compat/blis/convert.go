package blis

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/badinput"
)

// readyToConvert ends a command that makes no scenario.
func (t *translation) readyToConvert(env *compat.Env) error {
	if env.Print {
		return badinput.At("--print", 0, "", "this command runs no scenario; remove the flag")
	}
	_, err := t.ready(env)
	return err
}

// printSpec prints a spec as BLIS reads it or, under --print, as loadline does.
func (t *translation) printSpec(env *compat.Env, w *spec) error {
	if t.Err() != nil {
		return t.Err()
	}
	w.apply(t.Scenario)
	describeAdapters(t.Scenario)
	if ready, err := t.ready(env); !ready {
		return err
	}
	return asYAML(w)(env.Stdout)
}

func convertPreset(_ context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
	t, c := newTranslation(d, flags), &client{RateFraction: 1, Arrival: arrival{Process: "constant"}}
	t.fillFromPreset(c, required(t.flag("--name")))
	return t.printSpec(env, &spec{
		Version: "2", Category: "language", Clients: []*client{c},
		AggregateRate: compat.Within(t.flag("--rate"), defaultRate, 1e-7, maxRate), NumRequests: count(t.flag("--num-requests"), defaultRequests),
	})
}

func convertInferencePerf(_ context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
	t := newTranslation(d, flags)
	file := d.Open(compat.Read(required(t.flag("--spec")), ""))
	required(file.Key("inference_perf"))
	return t.printSpec(env, readSpec(d, file))
}

func convertServeGen(_ context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
	t, w := newTranslation(d, flags), &spec{Version: "2", Category: "language"}
	w.expandServeGen(d, serveGen{
		folder: required(t.flag("--path")), only: readPeriod(t.flag("--time")),
		windowS: compat.Within(t.flag("--window-duration-seconds"), slotS, 1, maxPeriodS), drainS: compat.Within(t.flag("--drain-timeout-seconds"), 180, 0, maxPeriodS),
	})
	return t.printSpec(env, w)
}

func compose(_ context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
	t := newTranslation(d, flags)
	var parts []*spec
	from := required(t.flag("--from")).Items()
	for _, flag := range from {
		file := d.Open(compat.Read(flag, ""))
		parts = append(parts, readSpec(d, file))
		t.completeSpec(parts[len(parts)-1], file)
	}
	if d.Err() != nil {
		return d.Err()
	}
	wanted := map[*client][]phase{}
	for _, part := range parts {
		maps.Copy(wanted, part.phasesByClient())
	}
	whole := merge(parts)
	for i, part := range parts {
		if part.AggregateRate == 0 && whole.AggregateRate > 0 && slices.ContainsFunc(part.all(), func(c *client) bool { return c.Concurrency == 0 }) {
			from[i].Failf("%s has only trace_rate windows, and cannot share an aggregate_rate with the others", compat.Read(from[i], ""))
		}
	}
	t.warnOfChangedRates(whole, wanted)
	return t.printSpec(env, whole)
}

func (w *spec) phasesByClient() map[*client][]phase {
	byClient, schedule := map[*client][]phase{}, w.schedule()
	for i, c := range w.all() {
		byClient[c] = schedule[i]
	}
	return byClient
}

// merge makes each client's weight its part of the summed rate. It changes the parts' clients.
func merge(parts []*spec) *spec {
	whole := &spec{Version: "2", Category: parts[0].Category, Goodput: map[string]targets{}}
	for _, part := range parts {
		whole.AggregateRate += part.AggregateRate
	}
	for _, part := range parts {
		if part.AggregateRate > 0 {
			part.reweigh(whole.AggregateRate)
		}
		whole.Clients = append(whole.Clients, part.Clients...)
		whole.Cohorts = append(whole.Cohorts, part.Cohorts...)
		whole.Seed = cmp.Or(whole.Seed, part.Seed)
		whole.HorizonUs = max(whole.HorizonUs, part.HorizonUs)
		whole.NumRequests += part.NumRequests
		maps.Copy(whole.Goodput, part.Goodput)
	}
	if slices.ContainsFunc(parts, func(part *spec) bool { return part.NumRequests == 0 }) {
		whole.NumRequests = 0
	}
	classified, taken := slices.ContainsFunc(whole.all(), func(c *client) bool { return c.Class != "" }), map[string]bool{}
	for _, c := range whole.all() {
		c.ID = freeName(c.ID, func(id string) bool { return taken[id] })
		taken[c.ID] = true
		if classified {
			c.Class = cmp.Or(c.Class, "standard")
		}
	}
	return whole
}

func (w *spec) reweigh(totalRate float64) {
	for c, phases := range w.phasesByClient() {
		first := slices.IndexFunc(phases, func(p phase) bool { return p.rate > 0 })
		if first < 0 {
			continue
		}
		scale := phases[first].rate / phases[first].weight / totalRate
		c.RateFraction *= scale
		for _, p := range phases {
			if p.TraceRate != nil {
				*p.TraceRate *= scale
			}
		}
	}
}

// warnOfChangedRates covers specs whose phases do not line up, for which no weights keep every rate.
func (t *translation) warnOfChangedRates(whole *spec, wanted map[*client][]phase) {
	schedule := whole.schedule()
	for i, c := range whole.all() {
		for j, p := range schedule[i] {
			if before := wanted[c][j].rate; math.Abs(p.rate-before) > 1e-6*before {
				t.Warnf("rate-changed", "Client %q goes from %.4g to %.4g requests a second, because the files' phases differ. "+
					"To keep every rate, give the files to `loadline run` side by side.", c.ID, before, p.rate)
				break
			}
		}
	}
}
