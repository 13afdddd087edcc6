// Package manifest reads and writes Kubernetes manifests in llm-d's manner: a Deployment or a
// LeaderWorkerSet for each pool, an InferencePool, and the configuration of the router.
package manifest

import (
	"regexp"
	"strings"
)

// An object is the part of any Kubernetes object that is read or written here.
type object struct {
	APIVersion string            `yaml:"apiVersion"`
	Kind       string            `yaml:"kind"`
	Metadata   metadata          `yaml:"metadata"`
	Spec       *spec             `yaml:"spec,omitempty"`
	Data       map[string]string `yaml:"data,omitempty"`
	Rules      []rule            `yaml:"rules,omitempty"`
	Subjects   []reference       `yaml:"subjects,omitempty"`
	RoleRef    *reference        `yaml:"roleRef,omitempty"`
}

type metadata struct {
	Name        string            `yaml:"name,omitempty"`
	Labels      map[string]string `yaml:"labels,omitempty"`
	Annotations map[string]string `yaml:"annotations,omitempty"`
}

// A spec has the fields of every kind, of which each kind sets a few.
type spec struct {
	Replicas *int         `yaml:"replicas,omitempty"`
	Selector *selector    `yaml:"selector,omitempty"`
	Template *podTemplate `yaml:"template,omitempty"`
	Group    *podGroup    `yaml:"leaderWorkerTemplate,omitempty"`

	Ports       []port     `yaml:"ports,omitempty"`
	TargetPorts []port     `yaml:"targetPorts,omitempty"`
	Picker      *reference `yaml:"endpointPickerRef,omitempty"`

	scaledSpec `yaml:",inline"`
}

// A selector has MatchLabels, except in a Service, which lists its one label directly.
type selector struct {
	MatchLabels map[string]string `yaml:"matchLabels,omitempty"`
	App         string            `yaml:"app,omitempty"`
}

type podGroup struct {
	Size          int          `yaml:"size"`
	RestartPolicy string       `yaml:"restartPolicy,omitempty"`
	Leader        *podTemplate `yaml:"leaderTemplate,omitempty"`
	Worker        *podTemplate `yaml:"workerTemplate"`
}

type podTemplate struct {
	Metadata metadata `yaml:"metadata"`
	Spec     podSpec  `yaml:"spec"`
}

type podSpec struct {
	ServiceAccount string            `yaml:"serviceAccountName,omitempty"`
	NodeSelector   map[string]string `yaml:"nodeSelector,omitempty"`
	InitContainers []container       `yaml:"initContainers,omitempty"`
	Containers     []container       `yaml:"containers"`
	Volumes        []volume          `yaml:"volumes,omitempty"`
}

type container struct {
	Name          string           `yaml:"name"`
	Image         string           `yaml:"image"`
	RestartPolicy string           `yaml:"restartPolicy,omitempty"`
	Command       []string         `yaml:"command,omitempty"`
	Args          []string         `yaml:"args,omitempty"`
	Env           []variable       `yaml:"env,omitempty"`
	EnvFrom       []variableSource `yaml:"envFrom,omitempty"`
	Ports         []port           `yaml:"ports,omitempty"`
	Resources     struct {
		Limits map[string]string `yaml:"limits,omitempty"`
	} `yaml:"resources,omitempty"`
	Readiness *probe  `yaml:"readinessProbe,omitempty"`
	Mounts    []mount `yaml:"volumeMounts,omitempty"`
}

type variable struct {
	Name  string `yaml:"name"`
	Value string `yaml:"value,omitempty"`
	From  struct {
		Field struct {
			Path string `yaml:"fieldPath"`
		} `yaml:"fieldRef,omitempty"`
		Secret    keyReference `yaml:"secretKeyRef,omitempty"`
		ConfigMap keyReference `yaml:"configMapKeyRef,omitempty"`
	} `yaml:"valueFrom,omitempty"`
}

// A variableSource sets a variable for each key of a ConfigMap.
type variableSource struct {
	Prefix    string       `yaml:"prefix"`
	ConfigMap keyReference `yaml:"configMapRef"`
}

type keyReference struct {
	Name     string `yaml:"name"`
	Key      string `yaml:"key,omitempty"`
	Optional bool   `yaml:"optional,omitempty"`
}

type port struct {
	Name        string `yaml:"name,omitempty"`
	Container   int    `yaml:"containerPort,omitempty"`
	Port        int    `yaml:"port,omitempty"`
	Number      int    `yaml:"number,omitempty"`
	AppProtocol string `yaml:"appProtocol,omitempty"`
}

// A probe is only written. Reading skips it, since its port may be a name.
type probe struct {
	Get struct {
		Path string `yaml:"path"`
		Port int    `yaml:"port"`
	} `yaml:"httpGet"`
}

type mount struct {
	Name    string `yaml:"name"`
	Path    string `yaml:"mountPath"`
	SubPath string `yaml:"subPath,omitempty"`
}

type volume struct {
	Name      string       `yaml:"name"`
	ConfigMap keyReference `yaml:"configMap,omitempty"`
	EmptyDir  struct {
		Medium string `yaml:"medium"`
	} `yaml:"emptyDir,omitempty"`
}

type rule struct {
	Groups    []string `yaml:"apiGroups,flow"`
	Resources []string `yaml:"resources,flow"`
	Verbs     []string `yaml:"verbs,flow"`
}

type reference struct {
	Group string `yaml:"apiGroup,omitempty"`
	Kind  string `yaml:"kind"`
	Name  string `yaml:"name"`
	Port  *port  `yaml:"port,omitempty"`
}

// The labels that llm-d reads.
const (
	roleLabel   = "llm-d.ai/role"
	engineLabel = "llm-d.ai/engine-type"
)

// bothRoles is the role of a pod that serves whole requests. Newer routers no longer know its older name, both.
const bothRoles = "prefill-decode"

// The annotations carry what was simulated and a manifest cannot say. Kubernetes ignores them.
const (
	// poolAnnotation is the pool's name in the scenario, which need not be a valid name in Kubernetes.
	poolAnnotation = "loadline/pool"
	// assumedAnnotation is a YAML mapping from the paths of options to their values. The manifests themselves override it.
	assumedAnnotation = "loadline/assumed"
	// routerAnnotation has the options of a router that llm-d has no exact plugins for. It holds
	// while the router's configuration is unedited, which is known from digestAnnotation.
	routerAnnotation = "loadline/simulated-router"
	digestAnnotation = "loadline/config-sha256"
)

// gpuProducts has the label by which NVIDIA's feature discovery marks the nodes of each GPU.
var gpuProducts = map[string]string{
	"a100": "NVIDIA-A100-SXM4-80GB", "a100-pcie": "NVIDIA-A100-80GB-PCIe", "a10g": "NVIDIA-A10G", "l4": "NVIDIA-L4", "l40s": "NVIDIA-L40S",
	"rtx-4090": "NVIDIA-GeForce-RTX-4090", "h100": "NVIDIA-H100-80GB-HBM3", "h100-pcie": "NVIDIA-H100-PCIe", "h20": "NVIDIA-H20",
	"h200": "NVIDIA-H200", "b200": "NVIDIA-B200", "gb200": "NVIDIA-GB200", "gb300": "NVIDIA-GB300",
}

const productLabel = "nvidia.com/gpu.product"

// SelectsGPU reports whether a manifest can ask for nodes with this GPU of the catalogue.
func SelectsGPU(name string) bool { return gpuProducts[name] != "" }

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// dnsLabel makes any text a valid name of at most so many bytes.
func dnsLabel(text string, length int) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	if name == "" || name[0] < 'a' {
		name = "x" + name
	}
	return strings.TrimRight(name[:min(len(name), length)], "-")
}
