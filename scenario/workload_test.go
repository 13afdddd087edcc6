package scenario_test

import (
	"strings"
	"testing"

	"github.com/loadline/loadline/scenario"
)

func validateWorkload(yaml string) (warnings string, err error) {
	s, err := scenario.Parse("w.yaml", []byte(yaml))
	if err != nil {
		return "", err
	}
	list, err := s.Validate()
	return strings.Join(list, "\n"), err
}

func TestBadWorkloadsSayWhatToWrite(t *testing.T) {
	for yaml, want := range map[string]string{
		"rate: 1e-300":                      "less than one a year",
		"user_rate: 1":                      "add users",
		"rate: 1\narrival: gamma":           "w.yaml:2: clients.default.arrival.process: gamma needs a cv",
		"{rate: 1, arrival: asap}":          "asap takes no rate",
		"rate: 1\ninput: 900..100":          "w.yaml:2: clients.default.input: min 900 is above max 100",
		"input: 0":                          "write values from 1 to 100000000",
		"turns: 2.5":                        "2.5 is not a whole number",
		"steps: {a: {input: normal(5, 1)}}": "in quotes",
		"input: -5":                         "not a number from 0 up",
		"input: gaussian(5, 1)":             "write one of constant, empirical",
		"input: normal(5, std=1)":           `normal has no parameter "std"`,
		"input: {mean: 5}":                  "name the family with dist",
		"input: {dist: normal, median: 5}":  "normal takes mean and stddev",
		"input: lognormal(median=9, p99=5)": "below the median",
		"input: lognormal(700, 0.7)":        "so name its parameters",
		"input: empirical(1, 2, weights=1)": "2 values have 1 weights",
		"reasoning: 50":                     "write values from 0 to 1",
		"think: 5..30s":                     `"5" needs a unit`,
		"prefix: {tokens: 5, text: hello}":  "only one of",
		"documents: {count: 3}":             "4 is out of range",
		"windows: [{to: 5s}, {from: 4s}]":   "opens before the one above closes",
		"{ramp: 1m, drain: {at: 30s}}":      "before the ramp ends",
		"steps: {a: {after: b}}":            `no step named "b"`,
		"{duration: 1m, warmup: 1m}":        "leaves nothing to measure",
		"{rate: 1, stages: [{clients: a}]}": `no client named "a"`,
		"stages: [{name: '2'}, {}]":         `two stages are named "2"`,
		"steps:\n  a: {after: c}\n  b: {history: a}\n  c: {after: b}": "w.yaml:2: clients.default.steps.a.after: these steps wait for each other: a → c → b → a",
	} {
		if _, err := validateWorkload(yaml); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got %v\nwant %s", yaml, err, want)
		}
	}
}

func TestWorkloadOptionsWithNoEffectAreNamed(t *testing.T) {
	for yaml, want := range map[string]string{
		"{concurrency: 4, think: 1s}":                                     "use rest",
		"{concurrency: 4, diurnal: 3}":                                    "diurnal (w.yaml:1) has no effect: the client has no rate",
		"{rate: 4, windows: {rate: 1}}":                                   "every window has a load",
		"{rate: 4, stages: {rate: 1}}":                                    "every stage has its own",
		"{output: 4, steps: {a: {output: 1}}}":                            "every step has its own",
		"{rate: 4, rest: 1s}":                                             "no concurrency",
		"{rate: 4, arrival: {cv: 2}}":                                     "only gamma, weibull and jittered",
		"{rate: 4, grace: 1s}":                                            "no duration",
		"{rate: 4, speed: 2}":                                             "no trace",
		"{trace: t.jsonl, input: 5}":                                      "the requests come from the trace",
		"{input: 5, pairs: [{input: 9}]}":                                 "every pair has its own",
		"{clients: {a: {rate: 1}, b: {rate: 1}}, stages: [{clients: a}]}": "no stage lists this client",
	} {
		if got, err := validateWorkload(yaml); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s\n got %q, %v\nwant %s", yaml, got, err, want)
		}
	}
}

func TestPresetsAreValidAndCompose(t *testing.T) {
	all, clients := scenario.New(), 0
	for _, preset := range scenario.Presets() {
		s, err := scenario.Parse("w.yaml", []byte("include: "+preset.Name))
		if err != nil {
			t.Fatal(err)
		}
		if warnings, err := s.Validate(); err != nil || len(warnings) > 0 {
			t.Errorf("%s: %v, %v", preset.Name, warnings, err)
		}
		if err := all.Set("include", preset.Name); err != nil {
			t.Fatal(err)
		}
		clients += len(s.Clients)
	}
	if len(all.Clients) != clients {
		t.Errorf("the presets have %d clients apart, and %d together", clients, len(all.Clients))
	}
}
