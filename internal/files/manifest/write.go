package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loadline/loadline/internal/files/launchline"
)

// A Deployment is all the manifests of one model.
type Deployment struct {
	// Name begins the name of every object. Any text will do.
	Name      string
	Workloads []Workload
	Router    Router
	// Assumed has the options under cluster that no manifest expresses.
	Assumed launchline.Options
}

// A Workload is one pool.
type Workload struct {
	Pool, Role string
	Engine     string // It is the value of engine.kind.
	Image      string
	Replicas   int
	// Nodes counts the pods of one replica, each of which has GPUsPerNode.
	Nodes, GPUsPerNode int
	GPU                string
	AMD                bool
	Scaler             *Scaler // nil for a fixed size
	// Command returns the command of one of those pods.
	Command func(launchline.Placement) launchline.Command
	// Assumed has the pool's options that no manifest expresses.
	Assumed launchline.Options
}

// RouterRelease is the release of llm-d's router whose plugins and flags are written.
const RouterRelease = "v0.9.0"

const (
	servingPort = 8000
	// A decode pod has the sidecar on the serving port, and its engine behind it.
	behindSidecar = 8200
	pickerPort    = 9002
	appLabel      = "app"
	configFile    = "epp-config.yaml"
)

// appendObjects adds the deployment's objects, under names that none of the others has.
func (d *Deployment) appendObjects(objects []object) []object {
	const nameLength, poolLength = 24, 16 // A LeaderWorkerSet adds to the names of its pods.
	app := dnsLabel(d.Name, nameLength)
	if slices.ContainsFunc(objects, func(o object) bool { return o.Metadata.Name == app || o.Metadata.Name == app+"-router" }) {
		app += fmt.Sprint("--", len(objects))
	}
	for i, w := range d.Workloads {
		name := app + "-" + dnsLabel(w.Pool, poolLength)
		if name == app+"-router" || slices.ContainsFunc(objects, func(o object) bool { return o.Metadata.Name == name }) {
			name += fmt.Sprint("--", i) // No pool's own name has two dashes in a row.
		}
		workload := w.object(app, name)
		objects = append(objects, workload)
		if w.Scaler != nil {
			objects = append(objects, w.Scaler.object(&workload, w.Pool))
		}
	}
	return append(objects, d.routerObjects(app)...)
}

// YAML returns the manifests of some models, as one file.
func YAML(deployments []*Deployment) ([]byte, error) {
	var objects []object
	for _, d := range deployments {
		objects = d.appendObjects(objects)
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	for _, o := range objects {
		if err := encoder.Encode(o); err != nil {
			return nil, err
		}
	}
	return text.Bytes(), encoder.Close()
}

func sortedKeys(m map[string]string) []string { return slices.Sorted(maps.Keys(m)) }

// yamlText cannot fail on the plain values that it is given.
func yamlText(value any) string {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(value)
	return text.String()
}

func (m *metadata) annotate(name string, options launchline.Options) {
	if len(options) == 0 {
		return
	}
	if m.Annotations == nil {
		m.Annotations = map[string]string{}
	}
	m.Annotations[name] = yamlText(options)
}

func (w *Workload) object(app, name string) object {
	own := map[string]string{"app.kubernetes.io/name": name}
	o := object{Metadata: metadata{Name: name, Annotations: map[string]string{poolAnnotation: w.Pool}}, Spec: &spec{Replicas: &w.Replicas}}
	o.Metadata.annotate(assumedAnnotation, w.Assumed)
	at := launchline.Placement{Nodes: w.Nodes, Rank: "0", Leader: `"$LWS_LEADER_ADDRESS"`, Hosts: w.hosts(), Port: servingPort, Metrics: true}
	if w.hasSidecar() {
		at.Port = behindSidecar
	}
	// Only the first pod of a replica takes requests, so only it has the labels that the InferencePool selects.
	leader := w.pod(at)
	leader.Metadata.Labels = map[string]string{appLabel: app, roleLabel: w.roleLabel(), engineLabel: strings.Replace(w.Engine, "trtllm", "trtllm-serve", 1)}
	maps.Copy(leader.Metadata.Labels, own)
	engine := &leader.Spec.Containers[0]
	engine.Ports = []port{{Container: at.Port}}
	engine.Readiness = new(probe)
	engine.Readiness.Get.Path, engine.Readiness.Get.Port = "/health", at.Port
	if w.hasSidecar() {
		leader.Spec.InitContainers = []container{w.sidecar()}
	}
	if w.Nodes == 1 {
		o.APIVersion, o.Kind = "apps/v1", "Deployment"
		o.Spec.Selector, o.Spec.Template = &selector{MatchLabels: own}, leader
		return o
	}
	at.Rank = "$LWS_WORKER_INDEX"
	worker := w.pod(at)
	worker.Metadata.Labels = own
	if w.Engine == "trtllm" { // The first pod starts all ranks, through mpirun.
		worker.Spec.Containers[0].Args = []string{"mkdir -p /run/sshd && exec /usr/sbin/sshd -D"}
	}
	o.APIVersion, o.Kind = "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"
	o.Spec.Group = &podGroup{Size: w.Nodes, RestartPolicy: "RecreateGroupOnPodRestart", Leader: leader, Worker: worker}
	return o
}

func (w *Workload) roleLabel() string {
	if w.Role == "both" {
		return bothRoles
	}
	return w.Role
}

// hosts lists a replica's pods for mpirun. A worker has the leader's name with its own index added.
func (w *Workload) hosts() string {
	hosts := []string{fmt.Sprint("$LWS_LEADER_ADDRESS:", w.GPUsPerNode)}
	for index := 1; index < w.Nodes; index++ {
		hosts = append(hosts, fmt.Sprintf("${LWS_LEADER_ADDRESS%%%%.*}-%d.${LWS_LEADER_ADDRESS#*.}:%d", index, w.GPUsPerNode))
	}
	return `"` + strings.Join(hosts, ",") + `"`
}

// sidecarConnectors has the engines for which llm-d's sidecar can ask a prefill replica for a prompt's KV.
var sidecarConnectors = map[string]string{"vllm": "nixlv2", "sglang": "sglang"}

// JoinsPools reports whether llm-d can pass requests from a prefill pool to a decode pool of this engine.
func JoinsPools(engine string) bool { return sidecarConnectors[engine] != "" }

func (w *Workload) hasSidecar() bool { return w.Role == "decode" && JoinsPools(w.Engine) }

func (w *Workload) sidecar() container {
	return container{
		Name: "routing-sidecar", Image: "ghcr.io/llm-d/llm-d-router-disagg-sidecar:" + RouterRelease, RestartPolicy: "Always",
		Args:  []string{fmt.Sprint("--port=", servingPort), fmt.Sprint("--vllm-port=", behindSidecar), "--kv-connector=" + sidecarConnectors[w.Engine], "--secure-proxy=false"},
		Ports: []port{{Container: servingPort}},
	}
}

func (w *Workload) pod(at launchline.Placement) *podTemplate {
	command := w.Command(at)
	command.Launch = "exec " + command.Launch
	c := container{
		Name: "engine", Image: w.Image, Command: []string{"bash", "-c"},
		// The kubelet would expand $(NAME) in the script, and reads $$ as $.
		Args:   []string{strings.NewReplacer("$$", "$$$$", "$(", "$$(").Replace(command.String())},
		Mounts: []mount{{Name: "shared-memory", Path: "/dev/shm"}},
	}
	token := variable{Name: "HF_TOKEN"}
	token.From.Secret = keyReference{Name: "hf-token", Key: "HF_TOKEN", Optional: true}
	c.Env = []variable{token}
	if w.Engine == "vllm" && w.Role != "both" {
		c.Env = append(c.Env, fieldVariable("VLLM_NIXL_SIDE_CHANNEL_HOST", "status.podIP"))
	}
	resource := "nvidia.com/gpu"
	if w.AMD {
		resource = "amd.com/gpu"
	}
	c.Resources.Limits = map[string]string{resource: strconv.Itoa(w.GPUsPerNode)}
	memory := volume{Name: "shared-memory"}
	memory.EmptyDir.Medium = "Memory"
	pod := &podTemplate{Spec: podSpec{Containers: []container{c}, Volumes: []volume{memory}}}
	if SelectsGPU(w.GPU) {
		pod.Spec.NodeSelector = map[string]string{productLabel: gpuProducts[w.GPU]}
	}
	return pod
}

func fieldVariable(name, path string) variable {
	v := variable{Name: name}
	v.From.Field.Path = path
	return v
}

// routerObjects are the InferencePool, and the router that picks among its pods, with the rights that it needs.
func (d *Deployment) routerObjects(app string) []object {
	name := app + "-router"
	named, labels := metadata{Name: name}, map[string]string{appLabel: name}

	pool := object{APIVersion: "inference.networking.k8s.io/v1", Kind: "InferencePool", Metadata: metadata{Name: app}, Spec: &spec{
		Selector:    &selector{MatchLabels: map[string]string{appLabel: app}},
		TargetPorts: []port{{Number: servingPort}},
		Picker:      &reference{Kind: "Service", Name: name, Port: &port{Number: pickerPort}},
	}}
	pool.Metadata.annotate(assumedAnnotation, d.Assumed)

	text := yamlText(d.Router.config())
	config := object{APIVersion: "v1", Kind: "ConfigMap", Metadata: named, Data: map[string]string{configFile: text}}
	if len(d.Router.Differences()) > 0 {
		config.Metadata.annotate(routerAnnotation, launchline.Options(d.Router))
		config.Metadata.Annotations[digestAnnotation] = digest(text)
	}

	picker := container{
		Name: "router", Image: "ghcr.io/llm-d/llm-d-router-endpoint-picker:" + RouterRelease,
		Args: []string{
			"--pool-name=" + app, "--pool-namespace=$(NAMESPACE)", fmt.Sprint("--grpc-port=", pickerPort), "--config-file=/etc/epp/" + configFile,
			"--refresh-metrics-interval=" + cmp.Or(d.Router["refresh"], routerRefresh),
		},
		Env:    []variable{fieldVariable("NAMESPACE", "metadata.namespace")},
		Ports:  []port{{Container: pickerPort}},
		Mounts: []mount{{Name: "config", Path: "/etc/epp"}},
	}
	pod := &podTemplate{Metadata: metadata{Labels: labels}, Spec: podSpec{
		ServiceAccount: name, Containers: []container{picker}, Volumes: []volume{{Name: "config", ConfigMap: keyReference{Name: name}}},
	}}
	const rbac = "rbac.authorization.k8s.io"
	watch := []string{"get", "list", "watch"}
	return []object{
		pool, config,
		{APIVersion: "apps/v1", Kind: "Deployment", Metadata: named, Spec: &spec{Replicas: new(1), Selector: &selector{MatchLabels: labels}, Template: pod}},
		{APIVersion: "v1", Kind: "Service", Metadata: named, Spec: &spec{Selector: &selector{App: name}, Ports: []port{{Name: "grpc", Port: pickerPort, AppProtocol: "http2"}}}},
		{APIVersion: "v1", Kind: "ServiceAccount", Metadata: named},
		{APIVersion: rbac + "/v1", Kind: "Role", Metadata: named, Rules: []rule{
			{[]string{""}, []string{"pods"}, watch},
			{[]string{"inference.networking.k8s.io"}, []string{"inferencepools"}, watch},
			{[]string{"llm-d.ai", "inference.networking.x-k8s.io"}, []string{"inferenceobjectives", "inferencemodelrewrites"}, watch},
		}},
		{
			APIVersion: rbac + "/v1", Kind: "RoleBinding", Metadata: named,
			Subjects: []reference{{Kind: "ServiceAccount", Name: name}}, RoleRef: &reference{Group: rbac, Kind: "Role", Name: name},
		},
	}
}
