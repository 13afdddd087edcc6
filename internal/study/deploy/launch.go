// Package deploy says how to start the cluster of a scenario: as launch lines, as a script,
// and as Kubernetes manifests. It starts nothing.
package deploy

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/latency"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// A Launch has the lines that start a cluster.
type Launch struct {
	Pools []Pool `json:"pools"`
	// Gaps say what the cluster needs besides the lines.
	Gaps []string `json:"gaps,omitempty"`
}

// A Pool has the lines that start one replica of a pool.
type Pool struct {
	Name     string `json:"name"`
	Replicas int    `json:"replicas"`
	// Engine names the engine, and the release whose flags are written.
	Engine string `json:"engine"`
	// Lines has one for each node of a replica. TensorRT-LLM has one for all, since MPI starts it.
	Lines []string `json:"lines"`
	// Gaps say where the lines do not give what was simulated.
	Gaps []string `json:"gaps,omitempty"`
}

// Check refuses a scenario in which some pool has no model to load.
func Check(s *scenario.Scenario) error {
	if !hasModels(s) {
		return badinput.Errorf("a deployment needs a model to serve; add --model")
	}
	return nil
}

func hasModels(s *scenario.Scenario) bool {
	return s.Model != "" || !slices.ContainsFunc(slices.Collect(maps.Values(s.Cluster.Pools)), func(p *scenario.Pool) bool { return p.Model == "" })
}

// Describe returns the lines for a valid scenario, or nil if it names no model.
func Describe(s *scenario.Scenario) (*Launch, error) {
	if !hasModels(s) {
		return nil, nil
	}
	pools, err := poolsOf(s)
	if err != nil {
		return nil, err
	}
	launch := &Launch{Gaps: clusterGaps(s)}
	for _, p := range pools {
		p.shortenAdapters()
		described := Pool{Name: p.name, Replicas: p.Replicas, Engine: p.release(), Gaps: p.gaps}
		for _, command := range p.commands(0) {
			described.Lines = append(described.Lines, command.String())
		}
		launch.Pools = append(launch.Pools, described)
	}
	return launch, nil
}

// A servedPool is a pool with all that its engine must be told.
type servedPool struct {
	*scenario.Pool
	name    string
	replica *latency.Replica
	// model and revision are what the engine loads.
	model, revision string
	// servedAs is the name that requests ask for. It is empty unless the scenario names models by pool.
	servedAs string
	// options are those of the pool, with the defaults spelled out that the engine would not choose by itself.
	options            launchline.Options
	nodes, gpusPerNode int
	gaps               []string
}

// poolsOf lists the prefill pools first, since a request passes through them first.
func poolsOf(s *scenario.Scenario) (pools []*servedPool, err error) {
	for _, name := range slices.Sorted(maps.Keys(s.Cluster.Pools)) {
		p := &servedPool{Pool: s.Cluster.Pools[name], name: name}
		stored, err := latency.LoadPoolModel(s, p.Pool)
		if err != nil {
			return nil, err
		}
		p.model, p.servedAs = modelID(cmp.Or(p.Model, s.Model), &stored), s.ModelOf(p.Pool)
		if cmp.Or(p.Model, s.Model) == s.Model {
			p.revision = s.ModelRevision
		}
		p.replica, err = latency.Resolve(s, p.Pool)
		if err != nil {
			return nil, err
		}
		p.options = launchline.OptionsOf(p.Pool, scenario.Default[scenario.Pool]())
		delete(p.options, "model")
		if p.servedAs != "" {
			p.options["served_model_name"] = p.servedAs
		}
		p.place()
		p.stateLimits(s)
		p.statePrecision(stored.Weights())
		p.stateTiers(&s.Cluster)
		p.stateAdapters()
		p.explainExperts()
		p.explainTheRest()
		if p.Role == poolrole.Prefill {
			pools = slices.Insert(pools, 0, p)
		} else {
			pools = append(pools, p)
		}
	}
	for _, p := range pools {
		p.explainHandOver(pools)
	}
	return pools, nil
}

// explainHandOver says if a decode pool cannot take what a prefill pool of its model sends.
func (p *servedPool) explainHandOver(pools []*servedPool) {
	for _, from := range pools {
		if p.Role == poolrole.Decode && from.Role == poolrole.Prefill && from.model == p.model && !from.replica.CanHandOverTo(p.replica) {
			p.gapf("Its KV blocks have %d tokens, and those of the pool %q %d. With prefix caching, vLLM refuses to move recurrent states between them; give both the same tp.",
				p.replica.BlockSize, from.name, from.replica.BlockSize)
		}
	}
}

// modelID keeps the id that the user typed, since the catalogue takes a tuned model for its base model.
func modelID(typed string, shape *model.Shape) string {
	if filepath.Ext(shape.Name) == ".json" { // An engine takes a folder, not the config.json in it.
		folder, _ := filepath.Abs(filepath.Dir(shape.Name))
		return folder
	}
	organisation, short, _ := strings.Cut(shape.Name, "/")
	switch {
	case strings.Contains(typed, "/"):
		return typed
	case strings.EqualFold(typed, short) || !strings.HasPrefix(strings.ToLower(typed), strings.ToLower(short)):
		return shape.Name
	}
	return organisation + "/" + short + typed[len(short):] // Hugging Face finds an id in any letter case.
}

func (p *servedPool) gapf(format string, args ...any) {
	p.gaps = append(p.gaps, fmt.Sprintf(format, args...))
}

func (p *servedPool) isAMD() bool { return p.replica.Machine.GPU.Generation.Vendor() == "amd" }

func (p *servedPool) release() string {
	if !strings.EqualFold(p.Engine.Version, "latest") {
		return p.Engine.Title() + " " + p.Engine.Version
	}
	return p.Engine.Title() + ", as of late 2026"
}

// place divides a replica's GPUs among nodes.
func (p *servedPool) place() {
	const largestServer, gpusPerTray = 16, 4
	perNode := p.replica.Machine.GPU.PerNode
	if perNode > largestServer { // The NVLink domain is a rack of trays, each of which is a node.
		perNode = gpusPerTray
	}
	p.gpusPerNode = min(perNode, p.replica.GPUs)
	for p.replica.GPUs%p.gpusPerNode != 0 {
		p.gpusPerNode--
	}
	p.nodes = p.replica.GPUs / p.gpusPerNode
	switch {
	case p.nodes == 1:
	case p.Engine.Kind == scenario.TRTLLM:
		p.gapf("A replica spans %d nodes. Set HOSTS to them, like a:%d,b:%d; mpirun must reach them by ssh.", p.nodes, p.gpusPerNode, p.gpusPerNode)
	default:
		p.gapf("A replica spans %d nodes. Set LEADER to the address of the first, which takes the requests.", p.nodes)
	}
	if domain := p.replica.Machine.GPU.PerNode; p.nodes > 1 && domain > perNode {
		p.gapf("The nodes of a replica must be in one NVLink domain.")
	}
}

// stateLimits spells out the limits that were simulated, wherever the engine might choose others.
func (p *servedPool) stateLimits(s *scenario.Scenario) {
	simulated, usual := p.replica.Machine, new(latency.Machine)
	plain := schema.Clone(p.Pool)
	plain.Profile = ""
	// The defaults of the other engines differ between releases.
	if without, err := latency.Resolve(s, plain); err == nil && p.Engine.Kind == scenario.VLLM {
		usual = without.Machine
	}
	if simulated.MaxSeqs != usual.MaxSeqs {
		p.options["engine.max_num_seqs"] = strconv.Itoa(simulated.MaxSeqs)
	}
	if simulated.TokenBudget != usual.TokenBudget {
		p.options["engine.max_num_batched_tokens"] = strconv.Itoa(simulated.TokenBudget)
	}
	if simulated.Async != usual.Async && p.Profile != "" {
		p.options["engine.async_scheduling"] = strconv.FormatBool(simulated.Async)
	}
	if p.Engine.KVBlocks > 0 && p.Engine.Kind != scenario.VLLM { // Those engines size their caches in tokens.
		p.options["engine.block_size"] = strconv.Itoa(p.replica.BlockSize)
	}
	if longest := p.replica.MaxModelLen; longest < simulated.Model.MaxLen && longest != p.Engine.MaxModelLen {
		p.options["engine.max_model_len"] = strconv.Itoa(longest)
		p.gapf("The context length is what the KV cache is expected to hold; lower it if the engine finds less room.")
	}
}

// checkpointKinds names the checkpoint that a format needs. An engine can make none of them from a 16-bit one as it loads.
var checkpointKinds = map[model.Format]string{
	model.NVFP4: "NVFP4 (ModelOpt)", model.MXFP4: "MXFP4", model.INT4: "INT4 (AWQ)", model.INT8: "INT8", model.FP8: "FP8", model.BF16: "BF16",
}

// statePrecision asks for the format of the weights that was simulated, or says which checkpoint it takes.
func (p *servedPool) statePrecision(stored model.Format) {
	const path = "weight_dtype"
	served := p.replica.Machine.Model.Weights()
	if served == stored {
		delete(p.options, path)
		return
	}
	p.options[path] = string(served)
	convertsAsItLoads := p.Engine.Kind != scenario.TRTLLM && !stored.Quantized() && (served == model.FP8 || served == model.FP32)
	if !convertsAsItLoads {
		p.gapf("The weights of %s are %s, but %s was simulated, and %s cannot convert them as it loads. Replace the model by a checkpoint in %s.",
			p.model, stored, served, p.Engine.Title(), cmp.Or(checkpointKinds[served], string(served)))
	}
}

// stateTiers offloads to CPU memory, which is the only tier that the engines have a flag for.
func (p *servedPool) stateTiers(c *scenario.Cluster) {
	const slowestMemory = 10e9 // A slower tier is a disk.
	for _, name := range c.TierNames() {
		tier := c.Tiers[name]
		switch {
		case len(tier.Pools) > 0 && !slices.Contains(tier.Pools, p.name):
		case p.options[launchline.HostCache] == "" && !tier.Shared && tier.Bandwidth >= slowestMemory:
			p.options[launchline.HostCache] = strconv.FormatInt(int64(*tier.Size), 10)
		default:
			p.gapf("The line does not give the tier %q, which takes a storage backend such as LMCache or Mooncake.", name)
		}
	}
}

// notForTheLine matches the options that describe the hardware or the simulation, and those whose absence another gap explains.
var notForTheLine = regexp.MustCompile(`^(served_model_name|gpu|gpu_spec\..*|replicas|scaling\..*|network|timing\..*|profile|step_time|weight_dtype|expert_kernels|` +
	`engine\.(version|lora\..*|speculative\.(acceptance|draft_cost)))$`)

// explainTheRest names what was simulated and the engine has no flag for.
func (p *servedPool) explainTheRest() {
	command := p.command(launchline.Placement{})
	for _, path := range command.Unwritten {
		switch {
		case notForTheLine.MatchString(path):
		case path == "dp":
			p.gapf("TensorRT-LLM makes each GPU a data-parallel rank, so the line gives tp 1 and dp %d, not the tp %d and dp %d that were simulated.", p.TP*p.DP, p.TP, p.DP)
		default:
			p.gapf("%s has no flag for %s=%s, which was simulated.", p.Engine.Title(), path, p.options[path])
		}
	}
	if strings.Contains(command.String(), launchline.DraftModel) {
		p.gapf("Replace %s by the id of your draft model.", launchline.DraftModel)
	}
	if p.Scaling != nil {
		p.gapf(autoscalerGap)
	}
}

const autoscalerGap = "The pool was simulated with an autoscaler, which no line starts."

// ownCode matches the families whose tokenizer or configuration is Python code in the model's repository.
var ownCode = regexp.MustCompile(`(?i)kimi|minimax|nemotron`)

func (p *servedPool) command(at launchline.Placement) launchline.Command {
	at.Revision, at.ServedName = p.revision, p.servedAs
	at.RemoteCode = ownCode.MatchString(filepath.Base(p.model))
	at.Recurrent = p.replica.Machine.Model.Recurrent.Layers > 0
	at.AllToAll = "deepep"
	if p.isAMD() {
		at.AllToAll = "mori"
	}
	return launchline.Format(p.model, p.options, at)
}

// commands returns one for each node of a replica. A port of 0 leaves the engine's own.
func (p *servedPool) commands(port int) (commands []launchline.Command) {
	for node := range p.nodes {
		commands = append(commands, p.command(launchline.Placement{Nodes: p.nodes, Rank: strconv.Itoa(node), Leader: `"$LEADER"`, Hosts: `"$HOSTS"`, Port: port}))
		if p.Engine.Kind == scenario.TRTLLM {
			break
		}
	}
	return commands
}

// proxies says what joins the prefill and decode pools of each engine.
var proxies = map[string]string{
	scenario.VLLM: "a proxy, such as llm-d's router and sidecar. Set VLLM_NIXL_SIDE_CHANNEL_HOST to each node's address; " +
		"replicas that share a node each need their own --port and VLLM_NIXL_SIDE_CHANNEL_PORT",
	scenario.SGLang: "a proxy, such as python3 -m sglang_router.launch_router --pd-disaggregation --prefill URL --decode URL. " +
		"Replicas that share a node each need their own --port and --disaggregation-bootstrap-port",
	scenario.TRTLLM: "a proxy, such as trtllm-serve disaggregated, or Dynamo. Replicas that share a node each need their own --port",
}

const rankRoutingGap = "The router was simulated as choosing the data-parallel rank that has a prompt cached. That takes a router " +
	"that addresses single ranks, which is not set up here; without one, far fewer prompts hit the cache."

// clusterGaps names what stands in front of the replicas.
func clusterGaps(s *scenario.Scenario) (gaps []string) {
	replicas, proxy := 0, ""
	for _, name := range slices.Sorted(maps.Keys(s.Cluster.Pools)) {
		pool := s.Cluster.Pools[name]
		replicas += pool.Replicas
		if pool.Role == poolrole.Decode {
			proxy = proxies[pool.Engine.Kind]
		}
	}
	if len(s.Models()) > 1 {
		gaps = append(gaps, "A gateway must send each request to the pools of the model that its body names.")
	}
	if proxy != "" {
		gaps = append(gaps, "Requests pass from the prefill pool to the decode pool through "+proxy+".")
	}
	if s.Cluster.RankRouting == "prefix" {
		gaps = append(gaps, rankRoutingGap)
	}
	if policy, _ := s.Cluster.Router.Choice(); replicas > 1 && policy != "round-robin" {
		gaps = append(gaps, fmt.Sprintf("The replicas were simulated behind a %s router, which no line starts.", policy))
	}
	return gaps
}
