package manifest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
)

const routerKind = "EndpointPickerConfig"

// A routerConfig is the file that llm-d's router reads.
type routerConfig struct {
	APIVersion string    `yaml:"apiVersion"`
	Kind       string    `yaml:"kind"`
	Plugins    []plugin  `yaml:"plugins"`
	Profiles   []profile `yaml:"schedulingProfiles"`
}

type plugin struct {
	Type       string     `yaml:"type"`
	Name       string     `yaml:"name,omitempty"`
	Parameters parameters `yaml:"parameters,omitempty"`
}

// parameters holds those of every plugin that change what is simulated.
type parameters struct {
	AutoTune        *bool  `yaml:"autoTune,omitempty"`
	BlockTokens     int    `yaml:"blockSizeTokens,omitempty"`
	MaxTokens       *int   `yaml:"maxPrefixTokensToMatch,omitempty"`
	MaxBlocks       *int   `yaml:"maxPrefixBlocksToMatch,omitempty"`
	Capacity        int    `yaml:"lruCapacityPerServer,omitempty"`
	Producer        string `yaml:"prefixMatchInfoProducerName,omitempty"`
	NonCachedTokens int    `yaml:"nonCachedTokens,omitempty"`
	Deciders        struct {
		Prefill string `yaml:"prefill"`
	} `yaml:"deciders,omitempty"`
}

type profile struct {
	Name    string      `yaml:"name"`
	Plugins []pluginUse `yaml:"plugins"`
}

type pluginUse struct {
	Ref    string   `yaml:"pluginRef"`
	Weight *float64 `yaml:"weight,omitempty"`
}

const (
	prefixScorer   = "prefix-cache-scorer"
	preciseScorer  = "precise-prefix-cache-scorer"
	inFlightScorer = "active-request-scorer"
	queueScorer    = "queue-scorer"
	sessionScorer  = "session-affinity-scorer"
	adapterScorer  = "lora-affinity-scorer"
	prefixProducer = "approx-prefix-cache-producer"
	prefixDecider  = "prefix-based-pd-decider"
	bestPicker     = "max-score-picker"
	randomPicker   = "random-picker"

	// The router keeps prompts in blocks of at least this many tokens, and polls the replicas this often.
	routerBlockTokens = 64
	routerRefresh     = "50ms"
)

// A scorer pairs one of llm-d's plugins with a key of the router's score.
type scorer struct {
	plugin, key string
	// polled says that the plugin rates replicas by the metrics that they report.
	polled bool
}

// scorers is read and written from the top, so the first row of a plugin is its exact counterpart.
var scorers = []scorer{
	{prefixScorer, "prefix", false}, {preciseScorer, "prefix", false}, {inFlightScorer, "in_flight", false},
	{queueScorer, "queue", true}, {"kv-cache-utilization-scorer", "kv", true}, {"running-requests-size-scorer", "running", true},
	{"load-aware-scorer", "queue_room", true}, {"no-hit-lru-scorer", "cold_rotation", false}, {sessionScorer, "session", false},
	{adapterScorer, "adapter", true},
	// These keys have no plugin of their own, and are written as the nearest one.
	{prefixScorer, "best_prefix", false}, {prefixScorer, "sent_prefix", false},
	{inFlightScorer, "balance", false}, {inFlightScorer, "load", false}, {queueScorer, "vllm_dp", true},
}

// options returns the options under cluster.router that the configuration stands for.
// It calls leftOut for each plugin or profile that is not simulated as it stands.
func (c *routerConfig) options(at schema.Origin, leftOut func(name, text string)) (launchline.Options, error) {
	o := launchline.Options{}
	hasPrefill := false
	for _, p := range c.Profiles {
		prefix := ""
		switch {
		case p.Name == "prefill":
			prefix, hasPrefill = "prefill.", true
		case len(c.Profiles) > 1 && p.Name != "decode" && p.Name != "default":
			leftOut(p.Name, fmt.Sprintf("the scheduling profile %q is not simulated", p.Name))
			continue
		}
		if err := c.readProfile(p, prefix, o, at, leftOut); err != nil {
			return nil, err
		}
	}
	if len(c.Profiles) == 0 { // The router then uses every plugin, with a weight of 1.
		var all profile
		for _, p := range c.Plugins {
			all.Plugins = append(all.Plugins, pluginUse{Ref: cmp.Or(p.Name, p.Type)})
		}
		if err := c.readProfile(all, "", o, at, leftOut); err != nil {
			return nil, err
		}
	}
	for _, p := range c.Plugins {
		switch {
		case p.Type == prefixProducer || p.Type == prefixScorer:
			p.Parameters.readEstimate(o)
		case p.Type == prefixDecider && hasPrefill && p.Parameters.NonCachedTokens > 0:
			o["prefill.above"] = strconv.Itoa(p.Parameters.NonCachedTokens - 1)
		case p.Type == prefixDecider && hasPrefill:
			leftOut(p.Type, p.Type+" has no nonCachedTokens, with which llm-d sends no prompt to a prefill replica; here every prompt goes to one")
		}
	}
	return o, nil
}

func (c *routerConfig) readProfile(p profile, prefix string, o launchline.Options, at schema.Origin, leftOut func(name, text string)) error {
	weights, random := map[string]float64{}, false
	for _, use := range p.Plugins {
		found := c.plugin(use.Ref)
		if found == nil {
			return at.Errorf("pluginRef", "%q is not among the plugins of this configuration; add it to them", use.Ref)
		}
		i := slices.IndexFunc(scorers, func(s scorer) bool { return s.plugin == found.Type })
		switch {
		case i >= 0:
			weights[scorers[i].key] += *cmp.Or(use.Weight, new(1.0))
			if scorers[i].polled {
				o["refresh"] = routerRefresh
			}
			if producer := c.plugin(found.Parameters.Producer); found.Type == prefixScorer && (producer == nil || producer.Type == prefixProducer) {
				o["cache.view"] = "estimated"
			}
		case found.Type == randomPicker:
			random = true
		case found.Type == bestPicker || found.Type == "decode-filter" || found.Type == "prefill-filter":
		case slices.ContainsFunc([]string{"-scorer", "-filter", "-picker"}, func(end string) bool { return strings.HasSuffix(found.Type, end) }):
			leftOut(found.Type, "the router's "+found.Type+" is not simulated")
		}
	}
	maps.DeleteFunc(weights, func(_ string, weight float64) bool { return weight == 0 })
	switch {
	case random || len(weights) == 0:
		o[prefix+"policy"] = "random"
	case len(weights) == 1 && weights["in_flight"] > 0:
		o[prefix+"policy"] = "least-loaded"
	default:
		o[prefix+"policy"] = "weighted"
		for key, weight := range weights {
			o[prefix+"score."+key] = strconv.FormatFloat(weight, 'g', -1, 64)
		}
	}
	return nil
}

func (c *routerConfig) plugin(name string) *plugin {
	for i, p := range c.Plugins {
		if name != "" && cmp.Or(p.Name, p.Type) == name {
			return &c.Plugins[i]
		}
	}
	return nil
}

// readEstimate reads how the router remembers the prompts that it has sent.
func (p *parameters) readEstimate(o launchline.Options) {
	if o["cache.view"] != "estimated" {
		return
	}
	block := max(p.BlockTokens, routerBlockTokens)
	switch {
	case p.MaxTokens != nil && *p.MaxTokens > 0:
		o["cache.max_match"] = strconv.Itoa(*p.MaxTokens)
	case p.MaxBlocks != nil && *p.MaxBlocks > 0:
		o["cache.max_match"] = strconv.Itoa(*p.MaxBlocks * block)
	}
	if p.AutoTune != nil && !*p.AutoTune { // Otherwise it takes both sizes from the replicas, as the simulation does.
		const usualCapacity = 31250
		o["cache.block_size"] = strconv.Itoa(block)
		o["cache.remember"] = strconv.Itoa(cmp.Or(p.Capacity, usualCapacity) * block)
	}
}

// A Router is the options under cluster.router that differ from their defaults. Its policies and
// scores are spelled out, and it has a prefill.policy only if the cluster has a prefill pool.
type Router launchline.Options

// config returns the nearest configuration that llm-d has plugins for.
func (r Router) config() *routerConfig {
	c := &routerConfig{APIVersion: "llm-d.ai/v1alpha1", Kind: routerKind}
	if r["prefill.policy"] == "" {
		c.addProfile(r, "default", "", "decode-filter")
		c.add(plugin{Type: "single-profile-handler"})
		return c
	}
	c.addProfile(r, "prefill", "prefill.", "prefill-filter")
	c.addProfile(r, "decode", "", "decode-filter")
	decider := plugin{Type: "always-disagg-pd-decider"}
	if above, _ := strconv.Atoi(r["prefill.above"]); above > 0 {
		c.add(r.producer())
		decider = plugin{Type: prefixDecider, Parameters: parameters{NonCachedTokens: above + 1}}
	}
	handler := plugin{Type: "disagg-profile-handler"}
	handler.Parameters.Deciders.Prefill = decider.Type
	c.add(decider)
	c.add(handler)
	return c
}

func (c *routerConfig) add(p plugin) {
	if c.plugin(p.Type) == nil {
		c.Plugins = append(c.Plugins, p)
	}
}

func (c *routerConfig) addProfile(r Router, name, prefix, filter string) {
	weights, picker := map[string]float64{}, bestPicker
	switch r[prefix+"policy"] {
	case "weighted":
		for _, s := range scorers {
			if weight, _ := strconv.ParseFloat(r[prefix+"score."+s.key], 64); weight > 0 && s.plugin != preciseScorer {
				weights[s.plugin] += weight
			}
		}
	case "random":
		picker = randomPicker
	case "session":
		weights[sessionScorer] = 1
	case "prefix": // The load only breaks ties.
		weights[prefixScorer], weights[inFlightScorer] = 100, 1
	case "adapter":
		weights[adapterScorer], weights[inFlightScorer] = 1, 2
	case "balanced":
		weights[prefixScorer], weights[inFlightScorer] = 1, 1
	default:
		weights[inFlightScorer] = 1
	}
	p := profile{Name: name, Plugins: []pluginUse{{Ref: filter}}}
	c.add(plugin{Type: filter})
	if weights[prefixScorer] > 0 {
		c.add(r.producer())
	}
	for _, scorer := range slices.Sorted(maps.Keys(weights)) {
		c.add(plugin{Type: scorer})
		p.Plugins = append(p.Plugins, pluginUse{scorer, new(weights[scorer])})
	}
	c.add(plugin{Type: picker})
	p.Plugins = append(p.Plugins, pluginUse{Ref: picker})
	c.Profiles = append(c.Profiles, p)
}

// producer is the plugin that remembers which prompts were sent where. Caps of 0 match the whole prompt.
func (r Router) producer() plugin {
	p := parameters{MaxTokens: new(0), MaxBlocks: new(0)}
	*p.MaxTokens, _ = strconv.Atoi(r["cache.max_match"])
	if remember, _ := strconv.Atoi(r["cache.remember"]); remember > 0 {
		block, _ := strconv.Atoi(r["cache.block_size"])
		p.AutoTune = new(false)
		p.BlockTokens = max(block, routerBlockTokens)
		p.Capacity = max(1, remember/p.BlockTokens)
	}
	return plugin{Type: prefixProducer, Parameters: p}
}

// Differences lists the options on which the router and its nearest configuration disagree.
func (r Router) Differences() (paths []string) {
	deployed, _ := r.config().options(schema.Origin{}, func(_, _ string) {}) // It names only its own plugins.
	both := maps.Clone(deployed)
	maps.Copy(both, r)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(path string) bool { return r[path] == deployed[path] })
}
