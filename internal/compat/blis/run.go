package blis

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/runner"
)

// A translation is one command line, or one file, on its way to a scenario.
type translation struct {
	*compat.Draft
	flags, policy compat.Section
	model         string // as the user named it

	defaultsFile *compat.Section
	mayNotApply  []compat.Section // known keys of the policy file
	shedsByLoad  bool
	choosesTP    bool // no flag gives it
}

func newTranslation(d *compat.Draft, flags compat.Section) *translation {
	return &translation{Draft: d, flags: flags, policy: noFlags(d), model: compat.Read(flags.Key("--model"), "")}
}

func (t *translation) flag(name string) compat.Section { return t.flags.Key(name) }

// openSpec gives an absent section if there is none.
func (t *translation) openSpec() compat.Section {
	flag := t.flag("--workload-spec")
	if !flag.Given() {
		return flag
	}
	return t.Open(compat.Read(flag, ""))
}

// ready ends the translation. BLIS takes options that do not apply, so they are only warned of.
func (t *translation) ready(env *compat.Env) (bool, error) {
	t.flag("--log").Accept()
	t.flag("--lazy-generation").Accept() // every workload is drawn lazily
	ignoreUnread(append(t.mayNotApply, t.flags)...)
	return env.Ready(t.Draft)
}

func (t *translation) setCluster() {
	required(t.flag("--model"))
	if t.Err() != nil {
		return
	}
	if file := t.flag("--policy-config"); file.Given() {
		t.policy = t.Open(compat.Read(file, ""))
	}
	if encoders := t.flag("--encode-instances"); count(encoders, 0) > 0 {
		encoders.Refuse("it has no pool of encoders; media count as prompt tokens")
	}
	t.setPool()
	t.setPolicies()
	t.setOffload()
	t.splitPool()
	t.setLoRA()
	t.setSignals()
}

func run(ctx context.Context, env *compat.Env, d *compat.Draft, flags compat.Section) error {
	t := newTranslation(d, flags)
	t.setCluster()
	file := t.openSpec()
	if hasAny(file.Node(), "trace_version") {
		return t.replay(ctx, env, file, csvBeside(t.flag("--workload-spec")))
	}
	w := t.readLoad(file)
	if d.Err() != nil {
		return d.Err()
	}
	if !file.Given() && w.AggregateRate > 0 && w.HorizonUs > 0 && !t.flag("--num-requests").Given() {
		w.NumRequests = defaultRequests
		d.Warnf("default-requests", "As in BLIS, the run also ends after %d requests; --num-requests 0 leaves only the horizon.", defaultRequests)
	}
	w.apply(d.Scenario)
	t.addModels(t.model)
	keepClasses(d.Scenario, w.classes())
	return t.simulate(ctx, env, simulation{mode: "generated", targets: w.Goodput})
}

// A simulation says how run and replay differ.
type simulation struct {
	mode    string // as a trace's header calls it
	targets map[string]targets
	// review sees the outcome before anything is written, and may write files of its own. It may be nil.
	review       func(*runResults) error
	keepRequests bool
}

func (t *translation) simulate(ctx context.Context, env *compat.Env, sim simulation) error {
	t.setFleet()
	o := newRunResults(t.Scenario, t.blockSize(), t.overrideTargets(sim.targets))
	setObjectives(t.Scenario, o.targets)
	metricsPath := outputPath(t.flag("--metrics-path"), "")
	headerPath, dataPath := outputPath(t.flag("--trace-output"), ".yaml"), outputPath(t.flag("--trace-output"), ".csv")
	extras := t.readSections()
	if ready, err := t.ready(env); !ready {
		return err
	}
	summary, err := runner.Run(ctx, t.Scenario, o.hooks(sim.keepRequests || metricsPath != "" || dataPath != ""))
	if summary == nil {
		return err
	}
	o.finish(summary)
	if sim.review != nil {
		err = errors.Join(err, sim.review(o))
	}
	return env.Conclude(summary, errors.Join(err, o.print(env.Stdout, extras), save(env,
		resultFile{metricsPath, atomicfile.JSON(o.metricsFile())}, resultFile{headerPath, asYAML(o.traceHeader(sim.mode))}, resultFile{dataPath, o.traceData})))
}

func (t *translation) readSections() sections {
	s, weights := sections{fitness: map[string]float64{}}, t.flag("--fitness-weights")
	for key, weight := range pairs(weights, ":", "throughput:0.5,p99_ttft:0.5") {
		if !slices.Contains(fitnessKeys, key) {
			weights.Failf("%q is not a key; the keys are %s", key, strings.Join(fitnessKeys, ", "))
		}
		s.fitness[key] = amount(part(t.Draft, weights, weight), 0)
	}
	if level := t.flag("--trace-level"); level.Choice("none", "none", "decisions") == "decisions" {
		s.decisions = compat.Read(t.flag("--summarize-trace"), false)
		if !s.decisions {
			level.Ignore("only --summarize-trace shows the decisions")
		}
	}
	return s
}
