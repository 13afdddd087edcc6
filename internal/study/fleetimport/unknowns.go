package fleetimport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/scenario"
)

func (im *importer) listUnknowns() {
	pool := im.pool()
	im.Unknowns = []Unknown{}
	add := func(known bool, what, assumed, flag string) {
		if !known {
			im.Unknowns = append(im.Unknowns, Unknown{what, assumed, flag})
		}
	}
	isSet := func(key string) bool {
		return im.stated[key] || slices.ContainsFunc(im.Settings, func(s Setting) bool { return strings.HasSuffix(s.Key, "."+key) })
	}
	add(isSet("gpu"), "The GPU", pool.GPU, "--gpu")
	add(isSet("tp"), "Tensor parallelism", fmt.Sprint(pool.TP), "--tp")
	add(isSet("weight_dtype"), "The format of the weights", "as the model's config says", "--weight-dtype")
	router, _ := im.fleet.Cluster.Router.Choice()
	add(isSet("router") || im.Replicas == 1, "The router", router, "--router")
	add(isSet("max_num_seqs"), "The limit on the batch", "the engine's default", "--max-num-seqs")
	add(isSet("max_num_batched_tokens"), "The token budget of a step", "the engine's default", "--max-num-batched-tokens")
	add(isSet("arrival"), "Bursts within a window", "Poisson arrivals", "--arrival gamma --arrival-cv")
	add(len(im.total.Input.Bounds) > 0 || im.client.Input != nil, "The spread of input lengths", "lognormal", "--input")
	add(len(im.total.Output.Bounds) > 0 || im.client.Output != nil, "The spread of output lengths", "lognormal", "--output")
	add(isSet("max_output") || im.Engine == scenario.VLLM, "The max_tokens that requests declare", "their real length", "--max-tokens")
	add(false, "Whether long prompts have long replies", "they are independent", "--trace")
	if im.HitRate > 0 && im.client.Prefix == nil {
		add(false, "Which prompts share text", "all begin alike", "--prefix or --trace")
		im.Warnf("one-hit-rate", "One hit rate cannot size a cache or choose a router. All prompts share one text here, so the hit rate stays at %.0f%% whatever you change, "+
			"and the simulation needs less KV cache than the fleet may. For those questions, replay a log with --trace.", 100*im.HitRate)
	}
	if !isSet("gpu") && im.profile != nil {
		im.Warnf("gpu-assumed", "The metrics do not name the GPU, so the profile was fitted as if it were %s. If it is another, import again with --gpu before you compare hardware.", pool.GPU)
	}
}

// An Unknown is something that the scenario assumes.
type Unknown struct {
	What    string `json:"what"`
	Assumed string `json:"assumed"`
	Flag    string `json:"flag"`
}
