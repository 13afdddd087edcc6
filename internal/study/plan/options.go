package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/scenario"
)

// Options may all be left out. What the scenario sets, such as a GPU or tp, is not searched over.
type Options struct {
	// Search is Simple, which is the default, or Full.
	Search string
	// Engines is a list like vllm,sglang, or all. By default it is the scenario's engine.
	Engines string
	// PrefillGPUs is a list like h100=2.49,a100 of further GPUs that a full search may give the prefill pool.
	PrefillGPUs string
	// APIPrice is what an API charges for a million tokens, like input=0.55,cached=0.14,output=2.19.
	APIPrice string
	// Vary holds further axes, as in a sweep. A layout like 1p3d is a ratio here.
	Vary []string
	// Seeds is how many the answer must pass on. By default 5, or 3 in a full search.
	Seeds int
	// MaxGPUs bounds a fleet. By default 1,024.
	MaxGPUs int
	// Command is the loadline run line that gives the scenario, without its GPU and replicas.
	// Without it, the answer's line spells out every setting.
	Command string
}

// savedOptions is what a definition keeps besides the scenario.
type savedOptions struct {
	GPUs    []design.GPU `json:"gpus"`
	Axes    study.Axes   `json:"axes,omitempty"`
	Layouts bool         `json:"layouts"` // whether they are searched over
	Seeds   int          `json:"seeds"`
	MaxGPUs int          `json:"max_gpus"`
	Command string       `json:"command"`

	Full        bool                `json:"full,omitempty"`
	SeedsGiven  bool                `json:"seeds_given,omitempty"`
	Given       design.Given        `json:"given,omitzero"`
	PrefillGPUs []design.GPU        `json:"prefill_gpus,omitempty"`
	APIPrices   *design.TokenPrices `json:"api_prices,omitempty"`
	// Warnings are about the user's own flags, which a saved scenario no longer shows.
	Warnings []string `json:"warnings,omitempty"`
}

// The kinds of search.
const (
	Simple = design.SimpleSearch
	Full   = design.FullSearch
)

const (
	defaultSeeds = 5
	// The fleets for which a full search pays are large, and differ little between seeds.
	defaultFullSeeds = 3
	defaultMaxGPUs   = 1024
	gpuLimit         = 100_000
	maxSearches      = 100_000
)

// ratios are the layouts that pd stands for.
var ratios = []string{"1p4d", "1p3d", "1p2d", "1p1d", "2p1d", "3p1d"}

func firstPool(s *scenario.Scenario) *scenario.Pool { return s.Cluster.Pools[design.PoolNames(s)[0]] }

// readOptions reads the options, and leaves s with one GPU where it had a list.
func readOptions(s *scenario.Scenario, options Options) (c savedOptions, err error) {
	c = savedOptions{Seeds: cmp.Or(options.Seeds, defaultSeeds), MaxGPUs: cmp.Or(options.MaxGPUs, defaultMaxGPUs), Command: options.Command}
	if len(s.Cluster.Pools) == 0 {
		return c, s.Locate(badinput.Field(&s.Cluster.Pools, "a plan needs a pool to size"))
	}
	if err := c.readAxes(s, options); err != nil {
		return c, err
	}
	alone := study.OnlyPool(s) != nil
	c.Given = design.GivenIn(s, c.Axes)
	c.Layouts = alone && s.Model != "" && !c.Given.Layout
	if alone && design.IsGiven(s, "replicas") {
		c.Warnings = append(c.Warnings, "The scenario's replicas have no effect: finding them is what plan does.")
	}
	if options.APIPrice != "" {
		c.APIPrices, err = design.ParseTokenPrices(options.APIPrice)
	}
	if err := cmp.Or(err, c.readSearch(s, options), c.readGPUs(s)); err != nil {
		return c, err
	}
	return c, c.check()
}

// readAxes makes a list of engines one more axis.
func (c *savedOptions) readAxes(s *scenario.Scenario, options Options) error {
	engines, err := design.ParseEngines(options.Engines)
	if err != nil {
		return err
	}
	vary := slices.Clone(options.Vary)
	if len(engines) > 0 {
		vary = append(vary, "engine="+strings.Join(engines, ","))
	}
	c.Axes, err = study.ParseAxes(s, vary, ratios)
	if err == nil && c.Axes.Varies("replicas", "rate", "concurrency", "speed") {
		return badinput.At("--vary", 0, "", "a plan finds the replicas for one load; vary those with 'loadline sweep'")
	}
	return err
}

func (c *savedOptions) readSearch(s *scenario.Scenario, options Options) (err error) {
	c.Full, c.PrefillGPUs, err = design.ParseSearch(cmp.Or(options.Search, Simple), options.PrefillGPUs)
	switch {
	case err != nil || !c.Full:
		return err
	case s.Model == "":
		return badinput.At("--search", 0, "", "a full search chooses among the layouts of a model; add --model")
	case study.OnlyPool(s) == nil || c.Axes.Varies(study.LayoutPath):
		return badinput.At("--search", 0, "", "a full search makes its own pools; give a cluster with one pool, and do not vary the layout")
	}
	c.Seeds = cmp.Or(options.Seeds, defaultFullSeeds)
	c.SeedsGiven = options.Seeds != 0
	return nil
}

func (c *savedOptions) readGPUs(s *scenario.Scenario) (err error) {
	pool := firstPool(s)
	hardware := []string{"gpu", "gpu_spec", "step_time", "profile", "kv_blocks"}
	if study.OnlyPool(s) != nil && !c.Axes.Varies(hardware...) && !design.IsGiven(s, hardware...) {
		pool.GPU = "all"
	}
	if !design.ListsGPUs(pool) {
		c.GPUs = []design.GPU{{}}
		return nil
	}
	c.GPUs, err = design.ParseGPUs(&pool.GPU)
	if err != nil {
		return s.Locate(err)
	}
	if c.Axes.Varies("gpu") {
		return badinput.At("--vary gpu", 0, "", "the GPUs are listed already; keep one list")
	}
	for _, pool := range s.Cluster.Pools {
		pool.GPU = c.GPUs[0].Name
	}
	return nil
}

func (c *savedOptions) check() error {
	switch {
	case c.Seeds < 1 || c.Seeds > study.MaxSeeds:
		return badinput.At("--seeds", 0, "", "write a number from 1 to %d", study.MaxSeeds)
	case c.MaxGPUs < 1 || c.MaxGPUs > gpuLimit:
		return badinput.At("--max-gpus", 0, "", "write a number from 1 to %d", gpuLimit)
	case !c.Axes.WellFormed() || len(c.GPUs) == 0 || c.Axes.Points()*len(c.GPUs) > maxSearches:
		return badinput.Errorf("a plan has from 1 to %d combinations of GPU and varied values; vary less", maxSearches)
	}
	return nil
}
