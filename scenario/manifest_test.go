package scenario_test

import (
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/testkit/shareddata"
	"github.com/loadline/loadline/scenario"
)

// handWritten has the ways in which people start an engine in a container.
const handWritten = `# Rendered by Helm.
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat-prefill}
spec:
  replicas: 3
  template:
    metadata: {labels: {llm-d.ai/role: prefill}}
    spec:
      nodeSelector: {nvidia.com/gpu.product: NVIDIA-H200}
      containers:
        - {name: metrics, image: exporter}
        - name: vllm
          image: vllm/vllm-openai:v0.10.2
          args: [--model, $(MODEL), --tensor-parallel-size, 2, --api-key, s3cret]
          env: [{name: MODEL, value: Qwen/Qwen3-32B}]
          readinessProbe: {httpGet: {path: /health, port: http}}
          resources: {limits: {nvidia.com/gpu: 4}}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata: {name: chat-decode}
spec:
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      metadata: {labels: {llm-d.ai/role: decode}}
      spec:
        containers:
          - name: vllm
            image: ghcr.io/llm-d/llm-d-cuda
            command: [/bin/bash, -c]
            args:
              - |
                START=$(( ${LWS_WORKER_INDEX:-0} * 8 ))
                exec vllm serve Qwen/Qwen3-32B \
                  --tensor-parallel-size $TP --pipeline-parallel-size 2 --node-rank $START --disable-cascade-attn
            env: [{name: TP, value: "8"}]
            resources: {limits: {nvidia.com/gpu: "8"}}
---
apiVersion: v1
kind: Service
metadata: {name: chat}
spec: {ports: [{port: 80, targetPort: http}]}
`

func TestManifestsDescribeACluster(t *testing.T) {
	for name, text := range map[string]string{"plain": handWritten, "from Windows": "\ufeff" + strings.ReplaceAll(handWritten, "\n", "\r\n")} {
		t.Run(name, func(t *testing.T) {
			s, err := scenario.Parse("k8s.yaml", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			hasSettings(t, s, `model=Qwen/Qwen3-32B chat-prefill.replicas=3 chat-prefill.role=prefill chat-prefill.gpu=h200 chat-prefill.tp=2
				chat-prefill.engine.version=0.10.2 chat-decode.replicas=1 chat-decode.role=decode chat-decode.tp=8 chat-decode.pp=2`)
			warnings, err := s.Validate()
			all := strings.Join(warnings, "\n")
			for _, want := range []string{"k8s.yaml:3: a replica's pods hold 4 GPUs, but its flags give it 2", "k8s.yaml:21: --disable-cascade-attn", "k8s.yaml:21: no nodeSelector"} {
				if !strings.Contains(all, want) {
					t.Errorf("%q is not among the warnings:\n%s", want, all)
				}
			}
			if err != nil || len(s.Cluster.Pools) != 2 || strings.Contains(all+string(s.YAML()), "s3cret") {
				t.Errorf("got %v and\n%s", err, s.YAML())
			}
		})
	}
}

func TestAContainersVariablesBeatAScriptsDefaults(t *testing.T) {
	const workload = `apiVersion: v1
kind: ConfigMap
metadata: {name: sizes}
data: {SEQS: "64"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  template:
    spec:
      containers:
        - command: [sh, -c, 'vllm serve m --max-num-seqs ${MAX_SEQS:-8}']
          `
	s, err := scenario.Parse("k8s.yaml", []byte(workload+"envFrom: [{prefix: MAX_, configMapRef: {name: sizes}}]"))
	if err != nil {
		t.Fatal(err)
	}
	hasSettings(t, s, "chat.engine.max_num_seqs=64")
	_, err = scenario.Parse("k8s.yaml", []byte(workload+"env: [{name: MAX_SEQS, valueFrom: {configMapKeyRef: {name: elsewhere, key: SEQS}}}]"))
	if err == nil || !strings.Contains(err.Error(), "--max-num-seqs has a shell variable") {
		t.Errorf("a value from a ConfigMap that the file lacks gives %v", err)
	}
}

func TestDecodePodsWithNoPrefillPodsServeWholeRequests(t *testing.T) {
	s, err := scenario.Parse("k8s.yaml", []byte(strings.Replace(handWritten, "role: prefill", "role: Prefill", 1)))
	if err != nil {
		t.Fatal(err)
	}
	hasSettings(t, s, "chat-prefill.role=both chat-decode.role=both")
	if warnings, err := s.Validate(); err != nil || !strings.Contains(strings.Join(warnings, ""), `llm-d.ai/role "Prefill" is not one of`) {
		t.Errorf("got %q and %v", warnings, err)
	}
}

func TestTheRoutersOwnSamplesAreRead(t *testing.T) {
	for file, want := range map[string]string{
		"epp-config.yaml":                       "router.policy=weighted router.score.prefix=2 router.cache.view=estimated",
		"epp-estimate-prefix-cache-config.yaml": "router.score.prefix=1 router.score.queue_room=1 router.refresh=50ms",
		"epp-precise-prefix-cache-config.yaml":  "router.score.prefix=2 router.score.kv=1 router.score.queue=1 router.cache.view=exact",
		"pd-epp-config.yaml":                    "router.prefill.score.prefix=2 router.score.queue=1 router.prefill.above=15 router.cache.max_match=16384",
	} {
		s, err := scenario.Parse("old.yaml", []byte("cluster: {replicas: 4, router: {score: {session: 9}}}"))
		if err == nil {
			err = s.Set("include", shareddata.Path(t, "deploy/routers/"+file))
		}
		if err != nil {
			t.Fatal(err)
		}
		hasSettings(t, s, want+" replicas=4")
		if s.Cluster.Router.Score.Session != 0 {
			t.Errorf("%s kept a weight of the router before it", file)
		}
	}
}

func TestBadManifests(t *testing.T) {
	const router = "apiVersion: llm-d.ai/v1\nkind: EndpointPickerConfig\n"
	for text, want := range map[string]string{
		"apiVersion: v1\nkind: Service\n":                                                        "no Deployment, StatefulSet or LeaderWorkerSet",
		"apiVersion: v1\nkind: Deployment\nspec:\n  replicas: ${N}\n":                            "k8s.yaml:4: not a valid manifest",
		"apiVersion: v1\nkind: DynamoGraphDeployment\n":                                          "is not read",
		strings.Replace(handWritten, `env: [{name: TP, value: "8"}]`, "", 1):                     "k8s.yaml:21: chat-decode: --tensor-parallel-size has a shell variable",
		router + "schedulingProfiles: [{name: default, plugins: [{pluginRef: queue-scorer}]}]\n": "not among the plugins",
		router + "---\n" + router:                                                                "a second EndpointPickerConfig",
	} {
		if _, err := scenario.Parse("k8s.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(handWritten)
	f.Add("apiVersion: a\nkind: EndpointPickerConfig\nplugins: [{type: prefix-cache-scorer, parameters: {autoTune: false}}]\n")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := scenario.Parse("k8s.yaml", []byte("apiVersion: v1\n---\n"+text))
		if err != nil {
			return
		}
		if _, err := s.Validate(); err != nil {
			return
		}
		if _, err := scenario.Parse("saved.yaml", s.YAML()); err != nil {
			t.Errorf("the scenario that was read does not load again: %v", err)
		}
	})
}
