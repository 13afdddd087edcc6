package aiperf

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/client"
)

// sweptFlags may each hold a list, which makes a run for every value.
var sweptFlags = strings.Fields(`--concurrency --prefill-concurrency --request-rate --request-count --num-sessions --benchmark-duration --num-users
	--isl --isl-stddev --osl --osl-stddev --session-turns-mean`)

const maxVariations = 1000

// A variation gives each swept flag one of its values.
type variation []flagValue

type flagValue struct{ flag, value string }

func (v variation) folder() string {
	var parts []string
	for _, setting := range v {
		parts = append(parts, strings.ReplaceAll(strings.TrimPrefix(setting.flag, "--"), "-", "_")+"_"+setting.value)
	}
	return strings.Join(parts, "__")
}

// variationsOf returns one variation with no settings if no flag has a list.
func variationsOf(flags compat.Section) []variation {
	all, zipped := []variation{nil}, flags.Key("--sweep-type").Choice("grid", "grid", "zip") == "zip"
	for _, name := range sweptFlags {
		flag := flags.Key(name)
		if !flag.Given() || !strings.Contains(flag.Node().Text, ",") {
			continue
		}
		values := list(flag)
		if zipped && len(all) > 1 && len(values) != len(all) || len(values) == 0 || !zipped && len(all)*len(values) > maxVariations {
			flag.Failf("a sweep has from 1 to %d runs, and the lists of a zip have one length", maxVariations)
			return all
		}
		var grown []variation
		for i, v := range all {
			for j, value := range values {
				if !zipped || len(all) == 1 || i == j {
					grown = append(grown, append(slices.Clip(v), flagValue{name, value}))
				}
			}
		}
		all = grown
	}
	return all
}

// A series is the trials of one variation.
type series struct {
	dir    string
	trials []*plan
	repeats
	measured []*figures // of the trials that succeeded
	labels   []string
}

// repeats say how a variation is run again.
type repeats struct {
	cooldown, sweepCooldown time.Duration
	confidence              float64
	// converges reports whether the trials so far are enough. It is nil unless the user names a metric.
	converges func([]*figures) bool
}

// planRuns checks every run before the first begins. Under --print there are none.
func planRuns(env *compat.Env, d *compat.Draft, flags compat.Section) (all []*series, err error) {
	readConfigFile(d, flags)
	shared := &translator{Draft: d, flags: flags}
	variations, count, settings := variationsOf(flags), compat.Within(flags.Key("--num-profile-runs"), 1, 1, 10), shared.readRepeats()
	seed := compat.Read(flags.Key("--random-seed"), rand.Int64N(seedCount))
	for level, v := range variations {
		for _, setting := range v {
			flags.Key(setting.flag).Node().Text = setting.value
		}
		s := &series{repeats: settings}
		for trial := range count {
			p := translate(d, flags, shared.seedsOf(seed, level, trial), trial)
			if len(variations) > 1 {
				p.output.dir = filepath.Join(p.output.sweepDir, v.folder())
			}
			s.dir = p.output.dir
			if count > 1 {
				p.output.dir = filepath.Join(s.dir, "profile_runs", fmt.Sprintf("run_%04d", trial+1))
			}
			if level+trial > 0 {
				d.TakeNotices() // they are the first run's again
			}
			if env.Print && level > 0 {
				fmt.Fprintln(env.Stdout, "---")
			}
			runs, err := env.Ready(d)
			if err != nil {
				return nil, err
			}
			if !runs {
				break
			}
			s.trials = append(s.trials, p)
		}
		all = append(all, s)
	}
	return all, nil
}

// runSeeds choose a run's traffic, and the words of its prompts. A salt of 0 stands for fresh words.
type runSeeds struct{ traffic, salt int64 }

const seedCount = 1 << 52

// seedsOf gives every run words of its own, so that none finds an earlier one's prompts in the server's cache.
func (t *translator) seedsOf(seed int64, level, trial int) runSeeds {
	const trialStride = 1 << 20
	s := runSeeds{traffic: seed}
	if !t.isOn("--parameter-sweep-same-seed") {
		s.traffic += int64(level)
	}
	if inconsistent := t.isOn("--no-set-consistent-seed") && !t.given("--random-seed"); t.isOn("--vary-seed-per-trial") || inconsistent {
		s.traffic += int64(trial) * trialStride
	}
	if t.given("--random-seed") {
		s.salt = 1 + (seed+int64(level)+int64(trial)*trialStride)&(seedCount-1)
	}
	return s
}

func (t *translator) readRepeats() repeats {
	r := repeats{
		cooldown:      time.Duration(compat.Seconds(t.amount("--profile-run-cooldown-seconds", 0))),
		sweepCooldown: time.Duration(compat.Seconds(t.amount("--parameter-sweep-cooldown-seconds", 0))),
		confidence:    compat.Within(t.flag("--confidence-level"), 0.95, 0.01, 0.9999),
	}
	if t.choice("--parameter-sweep-mode", "independent", "independent", "repeated") == "repeated" {
		t.ignore("all the trials of one value run before the next value's", "--parameter-sweep-mode")
	}
	if !t.given("--convergence-metric") {
		t.needs("--convergence-metric", "--convergence-stat", "--convergence-mode", "--convergence-threshold")
		return r
	}
	var tags []string
	for _, m := range metrics {
		tags = append(tags, m.tag)
	}
	key := t.choice("--convergence-metric", "", tags...) + "_" + t.choice("--convergence-stat", "avg", "avg", "p50", "p90", "p95", "p99", "min", "max")
	byWidth := t.choice("--convergence-mode", "ci_width", "ci_width", "cv") == "ci_width"
	threshold := compat.Within(t.flag("--convergence-threshold"), 0.1, 0, 1)
	r.converges = func(trials []*figures) bool {
		const minTrials = 3
		for _, a := range aggregate(trials, r.confidence) {
			if a.name == key && len(trials) >= minTrials {
				return byWidth && a.High-a.Low <= threshold*a.Mean || !byWidth && a.CV <= threshold
			}
		}
		return false
	}
	return r
}

func (s *series) run(ctx context.Context, env *compat.Env, dial client.Dialer) error {
	for i, p := range s.trials {
		if i > 0 && !clock.Sleep(ctx, s.cooldown) {
			return ctx.Err()
		}
		measured, err := p.run(ctx, env, dial)
		if err != nil {
			return err
		}
		s.measured, s.labels = append(s.measured, measured), append(s.labels, filepath.Base(p.output.dir))
		if s.converges != nil && s.converges(s.measured) {
			break
		}
	}
	if len(s.trials) < 2 {
		return nil
	}
	return s.exportAggregate(env)
}
