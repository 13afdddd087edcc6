package blis

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/scenario"
)

const (
	defaultRate     = 1
	defaultRequests = 100
	defaultSeed     = 42
)

var presets = []string{"chatbot", "contentgen", "summarization", "multidoc"}

// readLoad takes the workload from a spec, which may be absent, or else from the flags.
func (t *translation) readLoad(file compat.Section) *spec {
	var w *spec
	if file.Given() {
		w = readSpec(t.Draft, file)
		t.completeSpec(w, file)
	} else {
		w = t.specOfFlags()
	}
	w.NumRequests = count(t.flag("--num-requests"), w.NumRequests)
	w.HorizonUs = readHorizon(t.flag("--horizon"), w.HorizonUs)
	w.Seed = new(compat.Read(t.flag("--seed"), *cmp.Or(w.Seed, new(int64))))
	if w.NumRequests == 0 && w.HorizonUs == 0 && !w.endsByItself() {
		w.NumRequests = defaultRequests
		if file.Given() {
			t.Warnf("default-requests", "%s has no num_requests or horizon, so %d requests are sent; set --num-requests to choose.", file.Place(), defaultRequests)
		}
	}
	if timeout := t.flag("--timeout"); timeout.Given() || !file.Given() {
		for _, c := range w.all() {
			c.TimeoutUs = new(readTimeout(timeout))
		}
	}
	return w
}

// readTimeout gives 0 for none.
func readTimeout(flag compat.Section) (us int64) {
	s := compat.Within[int64](flag, defaultTimeoutUs/1e6, -maxCount, maxMicros/1e6)
	if s == 0 {
		flag.Failf("write a number of seconds, or -1 for no timeout")
	}
	return max(s, 0) * 1e6
}

// completeSpec takes from the flags, or their defaults, what a spec leaves out.
func (t *translation) completeSpec(w *spec, file compat.Section) {
	if rate := t.flag("--rate"); w.AggregateRate > 0 || !w.needsAggregate() {
		rate.Ignore("the spec sets the rate")
	} else if slices.ContainsFunc(slices.Concat(w.schedule()...), func(p phase) bool { return p.TraceRate != nil }) {
		file.Failf("with no aggregate_rate, every client needs windows or a spike, each with a trace_rate")
	} else {
		w.AggregateRate = positive(rate, defaultRate)
		if !rate.Given() {
			t.Warnf("default-rate", "%s has no aggregate_rate, so its clients share %d request a second unless --rate is given.", file.Place(), defaultRate)
		}
	}
	for _, c := range w.all() {
		if c.Input == nil && c.Multimodal == nil {
			c.Input = t.lengthsOfFlags("--prompt-tokens")
			t.Warnf("default-input", "Client %q has no input_distribution, so its prompts have about %v tokens.", c.ID, c.Input.Params["mean"])
		}
		if c.Output == nil {
			c.Output = t.lengthsOfFlags("--output-tokens")
			t.Warnf("default-output", "Client %q has no output_distribution, so its replies have about %v tokens.", c.ID, c.Output.Params["mean"])
		}
	}
}

func (t *translation) specOfFlags() *spec {
	c := &client{ID: "distribution", Arrival: arrival{Process: "constant"}}
	w := &spec{Version: "2", Category: "language", Seed: new(int64(defaultSeed)), Clients: []*client{c}}
	preset := t.flag("--workload")
	if compat.Read(preset, "") == "traces" {
		preset.Failf("BLIS has removed this; replay a TraceV2 with `blis replay`, or any other trace with `loadline run --trace`")
	}
	c.Concurrency = compat.Within(t.flag("--concurrency"), 0, 0, 10_000_000)
	if c.Concurrency > 0 {
		if rate := t.flag("--rate"); rate.Given() {
			rate.Failf("a load has a rate or a concurrency; remove one")
		}
		c.ThinkUs = compat.Within[int64](t.flag("--think-time-ms"), 0, 0, maxMicros/1000) * 1000
	} else {
		c.RateFraction, w.AggregateRate = 1, compat.Within(t.flag("--rate"), defaultRate, 1e-7, maxRate)
	}
	if compat.Read(preset, "distribution") != "distribution" {
		t.fillFromPreset(c, preset)
		return w
	}
	c.Input, c.Output = t.lengthsOfFlags("--prompt-tokens"), t.lengthsOfFlags("--output-tokens")
	c.sharePrefix(compat.Within(t.flag("--prefix-tokens"), 0, 0, maxTokens))
	return w
}

func (c *client) sharePrefix(tokens int) {
	if tokens > 0 {
		c.PrefixGroup, c.PrefixLength = "shared", tokens
	}
}

func (t *translation) lengthsOfFlags(name string) *distribution {
	return readLengthKeys(t.flags, name, "-")
}

func readLengthKeys(s compat.Section, name, separator string) *distribution {
	read := func(ending string, fallback int) float64 {
		return float64(compat.Within(s.Key(name+ending), fallback, 0, maxTokens))
	}
	mean, least, most := read("", 512), read(separator+"min", 2), read(separator+"max", 7000)
	if mean < least || mean > most {
		s.Key(name).Failf("%v lies outside %v to %v; move %s%smin or %[4]s%[5]smax too", mean, least, most, name, separator)
	}
	return gaussian(mean, read(separator+"stdev", 256), least, most)
}

// fillFromPreset prefers the user's defaults file. BLIS's own presets are among loadline's.
func (t *translation) fillFromPreset(c *client, flag compat.Section) {
	name := compat.Read(flag, "")
	c.ID = "preset-" + name
	if own := t.defaults().Key("workloads").Key(name); own.Given() {
		c.Input, c.Output = readLengthKeys(own, "prompt_tokens", "_"), readLengthKeys(own, "output_tokens", "_")
		c.sharePrefix(compat.Within(own.Key("prefix_tokens"), 0, 0, maxTokens))
		return
	}
	name, builtIn := flag.Choice(presets[0], presets...), scenario.New()
	t.Fail(builtIn.Set("include", name))
	if t.Err() == nil {
		foreign := func(n *scenario.Numbers) *distribution { return gaussian(n.Mean, n.StdDev, n.Min, n.Max) }
		c.Input, c.Output = foreign(builtIn.Clients[name].Input), foreign(builtIn.Clients[name].Output)
	}
}
