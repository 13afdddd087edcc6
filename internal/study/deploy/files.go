package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/manifest"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// The files of a deployment.
const (
	ScenarioFile   = "scenario.yaml"
	ScriptFile     = "launch.sh"
	KubernetesFile = "kubernetes.yaml"
)

// A File is one of them, in memory.
type File struct {
	Name string
	Text []byte
}

// Ready refuses a folder that already holds one of the files, or that cannot be written.
func Ready(dir string) error {
	for _, name := range []string{ScenarioFile, ScriptFile, KubernetesFile} {
		if err := atomicfile.Ready(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// Write creates the files in dir.
func Write(dir string, s *scenario.Scenario) error {
	files, err := Files(s)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := atomicfile.Create(filepath.Join(dir, f.Name), atomicfile.Bytes(f.Text)); err != nil {
			return err
		}
	}
	script := filepath.Join(dir, ScriptFile)
	return atomicfile.WriteError(script, os.Chmod(script, 0o755))
}

// Files returns a valid scenario itself, the script that starts its replicas, and its manifests.
func Files(s *scenario.Scenario) ([]File, error) {
	if err := Check(s); err != nil {
		return nil, err
	}
	pools, err := poolsOf(s)
	if err != nil {
		return nil, err
	}
	manifests, err := kubernetes(s, pools)
	return []File{{ScenarioFile, s.YAML()}, {ScriptFile, script(s, pools)}, {KubernetesFile, manifests}}, err
}

// comments is text for the head of a script or a YAML file.
type comments struct{ strings.Builder }

// linef adds one line. A name within it cannot end the comment.
func (c *comments) linef(format string, args ...any) {
	line := strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, "# "+fmt.Sprintf(format, args...))
	c.WriteString(strings.TrimRight(line, " ") + "\n")
}

func (c *comments) describe(p *servedPool, gaps []string) {
	c.linef("")
	c.linef("Pool %q: %d × %d %s, for %s.", p.name, p.Replicas, p.replica.GPUs, p.replica.GPU, p.release())
	for _, gap := range gaps {
		c.linef("  - %s", gap)
	}
}

// script starts one process of one replica each time that it is run.
func script(s *scenario.Scenario, pools []*servedPool) []byte {
	const port = 8000
	var text comments
	text.WriteString("#!/bin/sh\n")
	text.linef("Starts one node of one replica, on port %d. loadline wrote these lines, and has not run them.", port)
	text.linef("Usage: %s [POOL [NODE [more flags for the engine]]], where a replica's nodes count from 0.", ScriptFile)
	for _, p := range pools {
		text.describe(p, p.gaps)
	}
	for _, gap := range clusterGaps(s) {
		text.linef("")
		text.linef("%s", gap)
	}
	text.WriteString("set -eu\npool=" + launchline.Quote(pools[0].name) + " node=0\n")
	text.WriteString("if [ $# -gt 0 ]; then pool=$1; shift; fi\nif [ $# -gt 0 ]; then node=$1; shift; fi\n\ncase \"$pool/$node\" in\n")
	var choices []string
	for _, p := range pools {
		for node, command := range p.commands(port) {
			choices = append(choices, fmt.Sprint(launchline.Quote(p.name), " ", node))
			fmt.Fprintf(&text, "%s)\n", launchline.Quote(fmt.Sprint(p.name, "/", node)))
			if p.Engine.Kind == scenario.VLLM && p.Role != poolrole.Both {
				text.WriteString("  export VLLM_NIXL_SIDE_CHANNEL_HOST=\"${VLLM_NIXL_SIDE_CHANNEL_HOST:-$(hostname)}\"\n")
			}
			if command.Setup != "" {
				fmt.Fprintf(&text, "  %s\n", command.Setup)
			}
			fmt.Fprintf(&text, "  exec %s \"$@\"\n  ;;\n", command.Launch)
		}
	}
	fmt.Fprintf(&text, "*)\n  printf '%%s\\n' %s >&2\n  exit 2\n  ;;\nesac\n", launchline.Quote("Give a pool and a node: "+strings.Join(choices, ", ")))
	return []byte(text.String())
}

func kubernetes(s *scenario.Scenario, pools []*servedPool) ([]byte, error) {
	all := deploymentsOf(s, pools)
	d := all[0]
	var text comments
	text.linef("Manifests in llm-d's manner, for its router %s. loadline wrote them, and has started no engine with them.", manifest.RouterRelease)
	text.linef("They need the InferencePool CRD, LeaderWorkerSet where a replica spans nodes, and a Gateway whose HTTPRoute points to the InferencePool.")
	text.linef("Pin each image to a release. A gated model needs a Secret hf-token with the key HF_TOKEN.")
	text.linef("The loadline/ annotations hold what was simulated and a manifest cannot say. Only loadline reads them.")
	if len(all) > 1 {
		text.linef("Each model has an InferencePool and a router of its own. The Gateway must choose among them by the model in a request's body.")
	}
	if slices.ContainsFunc(pools, (*servedPool).scales) {
		text.linef("The ScaledObjects need KEDA, and a Prometheus at %s that scrapes the engines and labels their series by pod.", manifest.PrometheusAddress)
	}
	for _, p := range pools {
		text.describe(p, p.kubernetesGaps())
	}
	if differences := d.Router.Differences(); len(differences) > 0 {
		text.linef("")
		text.linef("llm-d's router has no exact counterpart of the one that was simulated. They differ in: %s.", strings.Join(differences, ", "))
	}
	if slices.ContainsFunc(slices.Collect(maps.Keys(d.Assumed)), func(path string) bool { return strings.HasPrefix(path, "gateway.") }) {
		text.linef("")
		text.linef("The gateway's limits and queue were simulated, and are not configured here.")
	}
	if s.Cluster.RankRouting == "prefix" {
		text.linef("")
		text.linef("%s", rankRoutingGap)
	}
	if len(s.Cluster.Nodes) > 0 {
		text.linef("")
		text.linef("The nodes were simulated, and are not created here.")
	}
	objects, err := manifest.YAML(all)
	return append([]byte(text.String()), objects...), err
}

// deploymentsOf returns one for each model.
func deploymentsOf(s *scenario.Scenario, pools []*servedPool) (all []*manifest.Deployment) {
	byModel := map[string][]*servedPool{}
	for _, p := range pools {
		byModel[p.servedAs] = append(byModel[p.servedAs], p)
	}
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		own := byModel[model]
		d := &manifest.Deployment{Name: filepath.Base(cmp.Or(model, own[0].model)), Router: routerOf(s, own), Assumed: assumedOf(&s.Cluster)}
		for _, p := range own {
			d.Workloads = append(d.Workloads, p.workload())
		}
		all = append(all, d)
	}
	return all
}

// kubernetesGaps are those of the lines, but for the addresses of the nodes, which a LeaderWorkerSet supplies.
func (p *servedPool) kubernetesGaps() []string {
	gaps := slices.DeleteFunc(slices.Clone(p.gaps), func(gap string) bool { return gap == autoscalerGap })
	gaps = append(gaps, p.scalingGaps()...)
	if p.nodes > 1 {
		gaps[0] = "Give the pods of a replica your cluster's RDMA resources."
	}
	if p.nodes > 1 && p.Engine.Kind == scenario.TRTLLM {
		gaps = append(gaps, "mpirun in a replica's first pod must reach the others by ssh, so mount a key in all of them.")
	}
	if !manifest.SelectsGPU(p.replica.GPU) {
		gaps = append(gaps, fmt.Sprintf("Add a nodeSelector for the nodes that have %s.", p.replica.GPU))
	}
	if filepath.IsAbs(p.model) {
		gaps = append(gaps, fmt.Sprintf("Mount the model's folder at %s.", p.model))
	}
	if p.Role == poolrole.Decode && !manifest.JoinsPools(p.Engine.Kind) {
		gaps = append(gaps, "llm-d cannot join the prefill and decode pools of TensorRT-LLM. Put trtllm-serve disaggregated, or Dynamo, in front of them in place of the router.")
	}
	return gaps
}

func (p *servedPool) workload() manifest.Workload {
	w := manifest.Workload{
		Pool: p.name, Role: p.Role, Engine: p.Engine.Kind, Image: p.image(), Replicas: max(p.Replicas, 1),
		Nodes: p.nodes, GPUsPerNode: p.gpusPerNode, GPU: p.replica.GPU, AMD: p.isAMD(),
		Scaler: p.scaler(), Command: p.command, Assumed: launchline.Options{},
	}
	for _, path := range p.command(launchline.Placement{}).Unwritten {
		w.Assumed[path] = p.options[path]
	}
	delete(w.Assumed, "replicas")
	delete(w.Assumed, "dp")
	w.Assumed["gpu"] = p.GPU
	if manifest.SelectsGPU(w.GPU) {
		delete(w.Assumed, "gpu")
	}
	return w
}

func (p *servedPool) image() string {
	tag := "latest"
	if !strings.EqualFold(p.Engine.Version, tag) {
		tag = "v" + strings.TrimLeft(p.Engine.Version, "vV")
	}
	switch amd := p.isAMD(); {
	case p.Engine.Kind == scenario.TRTLLM:
		return "nvcr.io/nvidia/tensorrt-llm/release:" + strings.TrimPrefix(tag, "v")
	case p.Engine.Kind == scenario.SGLang && amd:
		return "rocm/sgl-dev:" + tag
	case p.Engine.Kind == scenario.SGLang:
		return "lmsysorg/sglang:" + tag
	case amd:
		return "vllm/vllm-openai-rocm:" + tag
	}
	return "vllm/vllm-openai:" + tag
}

// routerOf spells out the policies and weights that the router's defaults stand for.
func routerOf(s *scenario.Scenario, pools []*servedPool) manifest.Router {
	router := s.Cluster.Router
	if pools[0].Role == poolrole.Prefill {
		router.Prefill.Policy, router.Prefill.Score = s.Cluster.Router.PrefillChoice()
	} else {
		router.Prefill = *scenario.Default[scenario.PrefillRouter]()
	}
	router.Policy, router.Score = s.Cluster.Router.Choice()
	return manifest.Router(launchline.OptionsOf(&router, scenario.Default[scenario.Router]()))
}

// assumedOf lists the cluster's options besides its pools and its router.
func assumedOf(c *scenario.Cluster) launchline.Options {
	rest := *c
	rest.Pools = nil
	rest.Router = *scenario.Default[scenario.Router]()
	return schema.Sections(&rest)
}
