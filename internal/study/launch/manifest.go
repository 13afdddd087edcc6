package launch

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// These types are the parts of batch/v1 that a launch writes.

type jobManifest struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	Metadata   metadata `yaml:"metadata"`
	Spec       jobSpec  `yaml:"spec"`
}

type metadata struct {
	Name      string            `yaml:"name,omitempty"`
	Namespace string            `yaml:"namespace,omitempty"`
	Labels    map[string]string `yaml:"labels"`
}

type jobSpec struct {
	CompletionMode       string `yaml:"completionMode"`
	Completions          int    `yaml:"completions"`
	Parallelism          int    `yaml:"parallelism"`
	BackoffLimitPerIndex int    `yaml:"backoffLimitPerIndex"`
	TTLSeconds           int    `yaml:"ttlSecondsAfterFinished"`
	Template             struct {
		Metadata metadata `yaml:"metadata"`
		Spec     podSpec  `yaml:"spec"`
	} `yaml:"template"`
}

type podSpec struct {
	RestartPolicy string       `yaml:"restartPolicy"`
	MountsToken   bool         `yaml:"automountServiceAccountToken"`
	Security      podSecurity  `yaml:"securityContext,omitempty"`
	Spread        []spreadRule `yaml:"topologySpreadConstraints,omitempty"`
	Containers    []container  `yaml:"containers"`
	Volumes       []podVolume  `yaml:"volumes"`
}

type podSecurity struct {
	User    *int `yaml:"runAsUser,omitempty"`
	Group   *int `yaml:"runAsGroup,omitempty"`
	NonRoot bool `yaml:"runAsNonRoot,omitempty"`
	Seccomp struct {
		Type string `yaml:"type"`
	} `yaml:"seccompProfile"`
}

type spreadRule struct {
	MaxSkew           int    `yaml:"maxSkew"`
	TopologyKey       string `yaml:"topologyKey"`
	WhenUnsatisfiable string `yaml:"whenUnsatisfiable"`
	Selector          struct {
		MatchLabels map[string]string `yaml:"matchLabels"`
	} `yaml:"labelSelector"`
}

type container struct {
	Name       string      `yaml:"name"`
	Image      string      `yaml:"image"`
	Command    []string    `yaml:"command"`
	WorkingDir string      `yaml:"workingDir,omitempty"`
	Env        []variable  `yaml:"env"`
	EnvFrom    []envSource `yaml:"envFrom,omitempty"`
	Resources  struct {
		Requests map[string]string `yaml:"requests"`
	} `yaml:"resources"`
	Mounts   []mount `yaml:"volumeMounts"`
	Security struct {
		Escalates    bool `yaml:"allowPrivilegeEscalation"`
		Capabilities struct {
			Drop []string `yaml:"drop"`
		} `yaml:"capabilities"`
	} `yaml:"securityContext"`
	MessagePolicy string `yaml:"terminationMessagePolicy"`
}

type variable struct {
	Name  string `yaml:"name"`
	Value string `yaml:"value,omitempty"`
	From  struct {
		Secret secretRef `yaml:"secretKeyRef"`
	} `yaml:"valueFrom,omitempty"`
}

type envSource struct {
	Secret secretRef `yaml:"secretRef"`
}

type secretRef struct {
	Name string `yaml:"name"`
	Key  string `yaml:"key,omitempty"`
}

type mount struct {
	Name string `yaml:"name"`
	Path string `yaml:"mountPath"`
}

type podVolume struct {
	Name  string `yaml:"name"`
	Claim struct {
		Name string `yaml:"claimName"`
	} `yaml:"persistentVolumeClaim"`
}

const (
	launchLabel = "app.kubernetes.io/instance"
	// ttlSeconds leaves a finished Job's logs to be read for a day.
	ttlSeconds = 24 * 60 * 60
)

func (k *Kubernetes) manifest(job *Job) *jobManifest {
	labels := map[string]string{"app.kubernetes.io/name": "loadline", launchLabel: job.name()}
	m := &jobManifest{
		APIVersion: "batch/v1", Kind: "Job", Metadata: metadata{job.name(), k.Namespace, labels},
		Spec: jobSpec{CompletionMode: "Indexed", Completions: job.Shards, Parallelism: job.Shards, BackoffLimitPerIndex: job.Retries, TTLSeconds: ttlSeconds},
	}
	pod := podSpec{RestartPolicy: "Never", Containers: []container{k.container(job)}}
	pod.Security.Seccomp.Type = "RuntimeDefault"
	if user := os.Getuid(); user >= 0 { // so that the pods and this process can write each other's folders
		pod.Security.User = &user
		pod.Security.Group = new(os.Getgid())
		pod.Security.NonRoot = user > 0
	}
	if job.Together {
		rule := spreadRule{MaxSkew: 1, TopologyKey: "kubernetes.io/hostname", WhenUnsatisfiable: "ScheduleAnyway"}
		rule.Selector.MatchLabels = labels
		pod.Spread = []spreadRule{rule}
	}
	for i, v := range k.Volumes {
		volume := podVolume{Name: fmt.Sprint("shared-", i)}
		volume.Claim.Name = v.Claim
		pod.Volumes = append(pod.Volumes, volume)
		pod.Containers[0].Mounts = append(pod.Containers[0].Mounts, mount{volume.Name, v.Path})
	}
	m.Spec.Template.Metadata.Labels = labels
	m.Spec.Template.Spec = pod
	return m
}

// container runs no shell. The kubelet expands $(NAME) in a command, and reads $$ as $.
func (k *Kubernetes) container(job *Job) container {
	c := container{
		Name: "loadline", Image: k.Image, MessagePolicy: "FallbackToLogsOnError",
		Command: []string{"loadline", job.Verb, job.FolderFlag, strings.ReplaceAll(job.Dir, "$", "$$"), "--shard", fmt.Sprint("$(JOB_COMPLETION_INDEX)/", job.Shards)},
		Env:     []variable{{Name: "GOMAXPROCS", Value: strconv.Itoa(job.CPUs)}},
	}
	if here, err := os.Getwd(); err == nil && k.holds(here) {
		c.WorkingDir = here
	}
	c.Security.Capabilities.Drop = []string{"ALL"}
	c.Resources.Requests = map[string]string{"cpu": strconv.Itoa(job.CPUs)}
	if job.Memory != "" {
		c.Resources.Requests["memory"] = job.Memory
	}
	if k.Secret != "" {
		c.EnvFrom = []envSource{{secretRef{Name: k.Secret}}}
	}
	for _, secret := range job.Secrets { // named one by one, so that a pod does not start without them
		v := variable{Name: secret.Name}
		v.From.Secret = secretRef{k.Secret, secret.Name}
		c.Env = append(c.Env, v)
	}
	return c
}
