package aiperf

import (
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/scenario"
)

// A plan is one run: its scenario, and how it is reported.
type plan struct {
	scenario *scenario.Scenario
	measured *scenario.Stage
	data     dataset
	load     string // as in the folder's name
	limits   []limit
	output   output
	// serverCounts takes the server's count of a prompt for its length.
	serverCounts bool
	endpointType string  // as AIPerf names it
	maxFailures  float64 // the share of failed requests above which the run ends
}

// A translator turns the flags into a plan.
type translator struct {
	*compat.Draft
	plan
	flags  compat.Section
	client *scenario.Client
}

// mainClient is the name under which a scenario's top-level keys reach it.
const mainClient = "default"

// Bounds that keep the arithmetic sound. The scenario's own are tighter.
const (
	maxCount   = 1_000_000_000
	maxSeconds = 1e9
)

// translate leaves its scenario in d. It is called once for each run; trial counts the repeats of one variation from 0.
func translate(d *compat.Draft, flags compat.Section, seeds runSeeds, trial int) *plan {
	d.Scenario = scenario.New()
	t := &translator{Draft: d, flags: flags, client: scenario.Default[scenario.Client]()}
	t.scenario = d.Scenario
	t.scenario.Clients = map[string]*scenario.Client{mainClient: t.client}
	t.readServer()
	t.scenario.Seed = seeds.traffic
	t.scenario.Server.Salt = seeds.salt
	t.readData()
	t.readLoad(trial == 0 || t.isOn("--no-profile-run-disable-warmup-after-first"))
	t.readCacheBust()
	t.maxFailures = compat.Within(t.flag("--failed-request-threshold"), 1.0, 0, 1)
	t.readGoodput()
	t.readOutput()
	for _, flag := range harmlessFlags {
		t.flag(flag.Names[0]).Accept()
	}
	t.SetNative(t.flag("--set"))
	return &t.plan
}

func (t *translator) flag(name string) compat.Section { return t.flags.Key(name) }

func (t *translator) given(name string) bool { return t.flag(name).Given() }

func (t *translator) isOn(name string) bool { return compat.Read(t.flag(name), false) }

func (t *translator) count(name string, fallback, least int) int {
	return compat.Within(t.flag(name), fallback, least, maxCount)
}

func (t *translator) amount(name string, fallback float64) float64 {
	return compat.Within(t.flag(name), fallback, 0, maxCount)
}

func (t *translator) positive(name string, fallback float64) float64 {
	return compat.Within(t.flag(name), fallback, 1e-6, maxCount)
}

// choice reads one of AIPerf's enums, in which a dash stands for an underscore.
func (t *translator) choice(name, fallback string, words ...string) string {
	flag := t.flag(name)
	if flag.Given() {
		flag.Node().Text = strings.ReplaceAll(flag.Node().Text, "-", "_")
	}
	return flag.Choice(fallback, words...)
}

func (t *translator) ignore(reason string, names ...string) {
	for _, name := range names {
		t.flag(name).Ignore(reason)
	}
}

// needs refuses the flags that are given, for want of another.
func (t *translator) needs(missing string, names ...string) {
	for _, name := range names {
		if t.given(name) {
			t.flag(name).Failf("this needs %s", missing)
		}
	}
}

func (t *translator) excludes(name, other string) {
	if t.given(name) && t.given(other) {
		t.flag(name).Failf("this cannot go with %s; remove one of the two", other)
	}
}

// list reads a flag's values, each of which may hold several with commas between.
func list(flag compat.Section) (words []string) {
	for _, item := range flag.Items() {
		for word := range strings.SplitSeq(compat.Read(item, ""), ",") {
			word = strings.TrimSpace(word)
			if word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}
