// Package randomscenario draws small, valid scenarios that mix every workload and cluster
// feature, so that tests reach the places where two features meet.
//
// To add an option, give it a line in workload.go, cluster.go or engine.go. A test fails until
// every option is either drawn here or listed as exempt.
package randomscenario

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// New returns the scenario that a seed names. It may write a trace file in dir.
// Half of the scenarios have so little KV cache that requests wait for it and are preempted.
func New(seed uint64, dir string) *scenario.Scenario {
	g := newGenerator(seed)
	g.dir = dir
	g.thrashing = g.scarceKV && g.chance(0.4)
	g.drawWorkload()
	g.drawCluster()
	g.drawAdapters(seed)
	g.drawPlatform(seed)
	return g.scenario
}

// Steady returns a scenario for a study. Its load is a rate or a concurrency that does not
// change over time, it has no limits or objectives, and none of its replicas fails.
func Steady(seed uint64) *scenario.Scenario {
	g := newGenerator(seed)
	g.steady = true
	g.drawWorkload()
	g.drawCluster()
	g.drawAdapters(seed)
	return g.scenario
}

// A generator builds one scenario. It remembers the draws that later ones depend on.
type generator struct {
	*rand.Rand
	scenario *scenario.Scenario
	dir      string
	steady   bool

	clients, pools []string
	scarceKV       bool
	// thrashing says that many long requests with reused text compete for the scarce KV cache.
	// Independent draws seldom give that, and it is where the cache, tiers and scheduler meet.
	thrashing bool
	model     string // It is empty when steps take a fixed time.
}

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), scenario: scenario.New()}
	g.scarceKV = g.chance(0.5)
	g.root().set("seed", strconv.Itoa(g.IntN(1000)))
	return g
}

func (g *generator) chance(p float64) bool { return g.Float64() < p }

func (g *generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *generator) root() section { return section{generator: g} }

// A section sets the options below one path.
type section struct {
	*generator
	path string
}

func (s section) in(key string) section {
	return section{s.generator, strings.TrimPrefix(s.path+"."+key, ".")}
}

// set gives an option one of some values, and returns that value.
func (s section) set(key string, values ...string) string {
	value := s.pick(values...)
	if err := s.scenario.Set(s.in(key).path, value); err != nil {
		panic(fmt.Sprintf("randomscenario: %v", err))
	}
	return value
}

// maybe is set with probability p. It returns "" if it leaves the option alone.
func (s section) maybe(p float64, key string, values ...string) string {
	if !s.chance(p) {
		return ""
	}
	return s.set(key, values...)
}

// with adds a section with probability p, and lets fill set its options.
func (s section) with(p float64, key string, fill func(section)) {
	if s.chance(p) {
		s.set(key, "{}")
		fill(s.in(key))
	}
}

// withList adds a list of n sections with probability p, and lets fill set the options of each.
func (s section) withList(p float64, key string, n int, fill func(int, section)) {
	if !s.chance(p) {
		return
	}
	s.set(key, "["+strings.Repeat("{},", n)+"]")
	for i := range n {
		fill(i, s.in(key).in(strconv.Itoa(i)))
	}
}

// options lists every option of a scenario, with NAME for a map's key and N for a list's index.
var options = schema.Options(scenario.New())

// choices returns the words that an option allows, so that a new word is drawn without a change here.
func choices(path string) []string {
	for _, option := range options {
		if option.Path == path && option.Choices != nil {
			return option.Choices
		}
	}
	panic("randomscenario: no choices for " + path)
}
