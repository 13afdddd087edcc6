package deploy_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/poolrole"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/design"
	"github.com/loadline/loadline/internal/study/plan"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const traffic = "{rate: 20, requests: 60, turns: 2, prefix: 300, input: 200..3000, output: 5..40}"

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// settingsOf has, for each engine, options that a user may have set before the search.
var settingsOf = map[string][]string{
	"": {
		"kv_dtype=fp8", "weight_dtype=fp8", "weight_dtype=fp4", "engine.max_model_len=9000", "engine.enable_prefix_caching=false", "engine.async_scheduling=false",
		"engine.stream_interval=5", "engine.block_size=32", "engine.kv_blocks=5000", "engine.api_servers=3", "gpu_spec.usd_per_hour=1.5", "network=25GB/s",
		"engine.speculative={tokens: 2, method: eagle}", "engine.speculative={tokens: 3, method: ngram, draft_cost: 0}", "engine.speculative={tokens: 1, acceptance: 0.9}",
		"tiers.host={size: 256GB, bandwidth: 40GB/s}", "tiers.disk={size: 4TB, bandwidth: 5GB/s, level: 1}", "transfer.bandwidth=10GB/s",
		"router=weighted", "router=prefix", "router={score: {prefix: 3, queue: 2, kv: 2}, refresh: 50ms, cache: estimated}", "router=random",
	},
	scenario.VLLM: {
		"engine.gpu_memory_utilization=0.85", "engine.version=0.10.2", "engine.long_prefill_token_threshold=256", "engine.scheduling_policy=priority",
		"cuda_graph_tokens=0", "cuda_graph_tokens=64", "expert_traffic=all_gather", "dual_batch_overlap=true",
	},
	scenario.SGLang: {
		"engine.sglang.mem_fraction_static=0.88", "engine.scheduling_policy=lpm", "engine.sglang.enable_mixed_chunk=true", "engine.sglang.scheduler_recv_interval=5",
		"expert_traffic=all_gather", "dual_batch_overlap=true",
	},
	scenario.TRTLLM: {"engine.trtllm.free_gpu_memory_fraction=0.8", "engine.trtllm.capacity_scheduler_policy=max_utilization"},
}

// configure gives s one of the models, an engine, a GPU and a few settings.
func configure(t *testing.T, r *rand.Rand, s *scenario.Scenario, models ...string) {
	kind := pick(r, scenario.VLLM, scenario.SGLang, scenario.TRTLLM)
	s.Model = pick(r, models...)
	settings := []string{"engine.kind=" + kind, "gpu=" + pick(r, "h100", "h200", "b200", "gb200", "b300", "mi355x")}
	for range r.IntN(5) {
		settings = append(settings, pick(r, slices.Concat(settingsOf[""], settingsOf[kind], settingsOf[kind])...))
	}
	for _, setting := range settings {
		path, value, _ := strings.Cut(setting, "=")
		studytest.Must(t, s.Set("cluster."+path, value))
	}
}

// randomFleet returns one of the fleets that a full search chooses from, or nil if the model fits none.
func randomFleet(t *testing.T, seed uint64) *scenario.Scenario {
	r, s := rand.New(rand.NewPCG(seed, 0)), studytest.Parse(t, traffic)
	configure(t, r, s, "deepseek-r1", "qwen3-235b-a22b", "meta-llama/Llama-3.1-70B-Instruct", "qwen3-30b-a3b", "gpt-oss-120b")
	given := design.GivenIn(s, nil)
	given.Layout = false
	given.ChunkPrompts(study.OnlyPool(s))
	demand := &design.Demand{RequestsPerS: 500, Input: 2000, Cached: pick(r, 0, 500.0), Output: 200, PrefillPairs: 1e6, Context: 2100}
	space := design.Space{Template: s, Demand: demand, Given: given, MaxGPUs: 32, UpTo: design.SeparatePools}
	candidates, _, err := space.Candidates(t.Context())
	studytest.Must(t, err)
	var fleet design.Fleet
	for _, role := range pick(r, []string{poolrole.Both}, []string{poolrole.Prefill, poolrole.Decode}) {
		ofRole := slices.DeleteFunc(slices.Clone(candidates), func(c *design.Candidate) bool { return c.Role != role || len(fleet) > 0 && !fleet[0].Precedes(c) })
		if len(ofRole) == 0 {
			return nil
		}
		fleet = append(fleet, design.Pool{Candidate: pick(r, ofRole...), Replicas: 1 + r.IntN(3)})
	}
	fleet.Install(s)
	return s
}

// figures is all that a run gives, but for its notices, which name the places of settings.
func figures(t *testing.T, s *scenario.Scenario) string {
	t.Helper()
	summary, err := runner.Run(t.Context(), s, runner.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, s.YAML())
	}
	return figuresOf(t, summary)
}

func figuresOf(t *testing.T, summary *result.Summary) string {
	t.Helper()
	text, err := json.Marshal([]any{summary.Figures, summary.Cluster})
	studytest.Must(t, err)
	return string(text)
}

// fromLines is s with its pools read from one node's launch line. Only what no line is meant to say is taken from s.
func fromLines(t *testing.T, s *scenario.Scenario, launch *deploy.Launch, node int) *scenario.Scenario {
	read := s.Clone()
	read.Model = ""
	for _, described := range launch.Pools {
		was, pool := s.Cluster.Pools[described.Name], scenario.Default[scenario.Pool]()
		pool.GPU, pool.GPUSpec = was.GPU, was.GPUSpec
		pool.Replicas, pool.Network = was.Replicas, was.Network
		pool.Engine.Version, pool.Engine.Speculative.Acceptance = was.Engine.Version, was.Engine.Speculative.Acceptance
		if node > 0 {
			pool.Engine.APIServers = was.Engine.APIServers
		}
		if was.Engine.Kind == scenario.TRTLLM { // It takes the format from the checkpoint, as the line's gap says.
			pool.WeightDtype = was.WeightDtype
		}
		read.Cluster.Pools[described.Name] = pool
		line := described.Lines[min(node, len(described.Lines)-1)]
		if err := read.Set(schema.Join("cluster.pools", described.Name)+".command", line); err != nil {
			t.Fatalf("%s\n%v", line, err)
		}
	}
	return read
}

var flagPattern = regexp.MustCompile(` (--[\w-]+)|"(\w+)": `)

// checkFlags fails for a flag or a key that has not been looked up in its engine's source.
func checkFlags(t *testing.T, engine, line string) {
	t.Helper()
	known, err := os.ReadFile("../../files/launchline/testdata/flags.txt")
	studytest.Must(t, err)
	_, section, _ := strings.Cut(string(known), "["+engine+"]")
	section, _, _ = strings.Cut(section, "[")
	for _, match := range flagPattern.FindAllStringSubmatch(line, -1) {
		if !slices.Contains(strings.Fields(section), match[1]+match[2]) {
			t.Errorf("%s has not been looked up in the source of %s", match[1]+match[2], engine)
		}
	}
}

// checkReadBack fails unless the lines and the manifests for s, each read back, give these figures under its traffic.
func checkReadBack(t *testing.T, s *scenario.Scenario, launch *deploy.Launch, want string) {
	t.Helper()
	for node := range 2 {
		read := fromLines(t, s, launch, node)
		if figures(t, read) != want || notice.List(read.ReadWarnings()).Has("not-simulated") {
			t.Errorf("the lines of node %d give\n%s%v\nfor\n%s", node, read.YAML(), read.ReadWarnings(), s.YAML())
		}
	}
	for _, pool := range launch.Pools {
		checkFlags(t, s.Cluster.Pools[pool.Name].Engine.Kind, strings.Join(pool.Lines, "\n"))
	}
	files, err := deploy.Files(s)
	studytest.Must(t, err)
	read := s.Clone()
	read.Model, read.Cluster = "", scenario.New().Cluster
	studytest.Must(t, read.Apply(deploy.KubernetesFile, files[2].Text))
	if figures(t, read) != want || notice.List(read.ReadWarnings()).Has("not-simulated") {
		t.Errorf("the manifests give\n%s%v\nfor\n%s", read.YAML(), read.ReadWarnings(), s.YAML())
	}
}

// draws is how many seeds a property test takes.
func draws(quick, slow uint64) uint64 {
	if os.Getenv("LOADLINE_SLOW") != "" {
		return slow
	}
	return quick
}

func TestLinesAndManifestsGiveTheFleetThatWasSimulated(t *testing.T) {
	var tried uint64
	fleets := draws(30, 1000)
	for seed := range fleets {
		s := randomFleet(t, seed)
		if s == nil {
			continue
		}
		tried++
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			launch, err := deploy.Describe(s)
			studytest.Must(t, err)
			checkReadBack(t, s, launch, figures(t, s))
		})
	}
	if tried < fleets*2/3 {
		t.Errorf("only %d of %d draws had a fleet", tried, fleets)
	}
}

func TestAPlansLinesAndManifestsGiveTheRunThatItPassed(t *testing.T) {
	var answered uint64
	plans, techniques := draws(12, 150), map[string]bool{}
	for seed := range plans {
		r := rand.New(rand.NewPCG(seed, 1))
		load := fmt.Sprintf("{rate: %d, requests: 60, turns: %d, input: 200..3000, output: 5..40, slo: [%s]}",
			pick(r, 20, 60), pick(r, 1, 2), pick(r, "ttft.p90<300ms", "tpot.p90<7ms", "itl.p99<15ms", "e2e.p90<500ms"))
		s := studytest.Parse(t, load)
		configure(t, r, s, "qwen3-30b-a3b", "glm-4.5-air", "meta-llama/Llama-3.1-8B-Instruct", "gpt-oss-120b")
		options := plan.Options{Search: pick(r, plan.Simple, plan.Full, plan.Full), Seeds: 1, MaxGPUs: 8}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			answer, err := plan.Request{Scenario: s, Options: options}.Run(t.Context(), study.Env{Target: study.Simulator})
			studytest.Must(t, err)
			found := answer.(*plan.Result)
			if len(found.Fleets) == 0 {
				return
			}
			answered++
			techniques[found.Fleets[0].Technique] = true
			planned, err := found.Scenario()
			studytest.Must(t, err)
			checkReadBack(t, planned, found.Fleets[0].Launch, figuresOf(t, found.Fleets[0].Summary))
		})
	}
	if answered < plans/2 || len(techniques) < 3 {
		t.Errorf("only %d of %d plans had an answer, with the techniques %v", answered, plans, techniques)
	}
}

func TestManifestsTurnOnTheMetricsThatTheRouterReads(t *testing.T) {
	for engine, want := range map[string]string{scenario.SGLang: "--enable-metrics", scenario.TRTLLM: "return_perf_metrics"} {
		files, err := deploy.Files(studytest.Parse(t, "{model: llama-3.1-8b, cluster: {engine: "+engine+"}}"))
		studytest.Must(t, err)
		if !strings.Contains(string(files[2].Text), want) {
			t.Errorf("the pods of %s lack %s", engine, want)
		}
	}
}

func TestWhatTheExpertsNeedIsSaidBesideTheLine(t *testing.T) {
	const wide = "dp: 8, expert_parallel: true, "
	for cluster, want := range map[string][]string{
		wide + "gpu: b200, engine: {kind: sglang, max_num_seqs: 64, speculative: {tokens: 2, method: mtp}}": {"DeepGEMM", "--moe-runner-backend", "192 tokens"},
		wide + "gpu: h200, engine: {kind: sglang, max_num_seqs: 128}":                                       nil,
		wide + "gpu: b200":                             nil,
		"tp: 8, gpu: b200, engine: trtllm":             {"low-latency kernels", "moe_config.backend"},
		"tp: 8, gpu: b200, expert_kernels: throughput": {"DeepGEMM", "--moe-backend"},
	} {
		launch, err := deploy.Describe(studytest.Parse(t, "{model: deepseek-r1, cluster: {"+cluster+"}}"))
		studytest.Must(t, err)
		gaps := strings.Join(launch.Pools[0].Gaps, "\n")
		if slices.ContainsFunc(want, func(words string) bool { return !strings.Contains(gaps, words) }) || want == nil && gaps != "" {
			t.Errorf("%s: got %q, want %q", cluster, gaps, want)
		}
	}
}

func TestRecurrentStatesCanPassBetweenVLLMsPools(t *testing.T) {
	const pools = "{model: qwen3.5-397b-a17b-fp8, cluster: {pools: {p: {role: prefill, gpu: b200, tp: 4}, d: {role: decode, gpu: b200, %s}}}}"
	for decode, refused := range map[string]bool{"tp: 4": false, "dp: 4": true} {
		launch, err := deploy.Describe(studytest.Parse(t, fmt.Sprintf(pools, decode)))
		studytest.Must(t, err)
		for _, pool := range launch.Pools {
			if !strings.HasPrefix(pool.Lines[0], "env VLLM_SSM_CONV_STATE_LAYOUT=DS vllm serve ") {
				t.Errorf("%s: got %s", decode, pool.Lines[0])
			}
		}
		if gaps := strings.Join(launch.Pools[1].Gaps, "\n"); strings.Contains(gaps, "give both the same tp") != refused {
			t.Errorf("%s: got the gaps %q", decode, gaps)
		}
	}
}

func TestAnEditedRouterBeatsItsAnnotation(t *testing.T) {
	files, err := deploy.Files(studytest.Parse(t, "{model: llama-3.1-8b, cluster: {replicas: 2}}"))
	studytest.Must(t, err)
	for text, want := range map[string]string{
		string(files[2].Text): "round-robin",
		strings.ReplaceAll(string(files[2].Text), "active-request-scorer", "queue-scorer"): "weighted",
	} {
		if got := studytest.Parse(t, text).Cluster.Router.Policy; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNamesStayData(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs sh")
	}
	const awkward = "it's \"a\" $(touch x) $$HOME `b`;\n*) c #"
	dir := t.TempDir()
	folder := filepath.Join(dir, awkward)
	for path, text := range map[string]string{
		filepath.Join(folder, "config.json"): `{"model_type": "llama", "hidden_size": 512, "num_hidden_layers": 2, "num_attention_heads": 8, "intermediate_size": 1024, "vocab_size": 1000, "max_position_embeddings": 8192}`,
		filepath.Join(dir, "vllm"):           "#!/bin/sh\nprintf '%s|' \"$@\"\n",
	} {
		studytest.Must(t, os.MkdirAll(filepath.Dir(path), 0o777))
		studytest.Must(t, os.WriteFile(path, []byte(text), 0o777))
	}
	s := scenario.New()
	s.Model = filepath.Join(folder, "config.json")
	s.Cluster.Pools = map[string]*scenario.Pool{awkward: scenario.Default[scenario.Pool]()}
	studytest.Must(t, deploy.Write(dir, s))

	script := exec.CommandContext(t.Context(), filepath.Join(dir, deploy.ScriptFile), awkward, "0", "--seed", "a b")
	script.Dir, script.Env = dir, []string{"PATH=" + dir}
	got, err := script.CombinedOutput()
	if want := "serve|" + folder + "|--host|0.0.0.0|--port|8000|--seed|a b|"; err != nil || string(got) != want {
		t.Errorf("the script ran %q (%v), want %q", got, err, want)
	}
	read, err := scenario.Load(filepath.Join(dir, deploy.KubernetesFile))
	if err != nil || read.Model != folder || read.Cluster.Pools[awkward] == nil {
		t.Errorf("the manifests give %+v and %v", read, err)
	}
}

func TestALineServesTheModelThatWasTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"meta-llama/Llama-3.1-405B-Instruct":   "meta-llama/Llama-3.1-405B-Instruct",
		"mistralai/Mixtral-8x7B-Instruct-v0.1": "mistralai/Mixtral-8x7B-Instruct-v0.1",
		"qwen2.5-14b-instruct":                 "Qwen/Qwen2.5-14B-instruct",
		"qwen3-32b":                            "Qwen/Qwen3-32B",
	} {
		launch, err := deploy.Describe(studytest.Parse(t, "{model: "+typed+", cluster: {gpu: b300, tp: 8}}"))
		studytest.Must(t, err)
		if got := strings.Fields(launch.Pools[0].Lines[0])[2]; !strings.EqualFold(got, want) {
			t.Errorf("%s is served as %s, want %s", typed, got, want)
		}
	}
}

func TestEachNodeOfAReplicaHasItsOwnLine(t *testing.T) {
	launch, err := deploy.Describe(studytest.Parse(t, "{model: deepseek-r1, cluster: {gpu: h200, dp: 16, expert_parallel: true}}"))
	studytest.Must(t, err)
	const common = `vllm serve deepseek-ai/DeepSeek-R1 --data-parallel-size 16 --enable-expert-parallel --all2all-backend deepep_low_latency ` +
		`--data-parallel-size-local 8 --data-parallel-address "$LEADER" --data-parallel-rpc-port 13345`
	if got, want := launch.Pools[0].Lines, []string{common, common + " --data-parallel-start-rank 8 --headless"}; !slices.Equal(got, want) {
		t.Errorf("got\n%s", strings.Join(got, "\n"))
	}
}
