package manifest

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
)

// readWorkload adds a pool for a Deployment, StatefulSet or LeaderWorkerSet whose pods start an engine.
func (r *reader) readWorkload(o *object, at schema.Origin) error {
	if o.Spec == nil {
		return nil
	}
	pod, pods := o.Spec.Template, 1
	if group := o.Spec.Group; group != nil {
		pod, pods = cmp.Or(group.Leader, group.Worker), max(1, group.Size)
	}
	if pod == nil {
		return nil
	}
	for _, c := range pod.Spec.Containers {
		line, err := r.parseCommand(&c, &pod.Spec)
		if errors.Is(err, launchline.ErrNoEngine) {
			continue
		}
		if err != nil {
			return at.Errorf(o.Metadata.Name, "%v", err)
		}
		if err := r.addPool(o, pod, line, at); err != nil {
			return err
		}
		r.checkGPUs(&c, pods, line, at)
		return nil
	}
	if slices.ContainsFunc(pod.Spec.Containers, func(c container) bool { return gpusOf(&c) > 0 }) {
		r.warnf(at, launchline.NotSimulated(o.Metadata.Name), "%s has GPUs but starts none of vLLM, SGLang and TensorRT-LLM, so it is left out", o.Metadata.Name)
	}
	return nil
}

func (r *reader) addPool(o *object, pod *podTemplate, line *launchline.Line, at schema.Origin) error {
	name := cmp.Or(o.Metadata.Annotations[poolAnnotation], o.Metadata.Name)
	if name == "" || slices.ContainsFunc(r.Pools, func(p Pool) bool { return p.Name == name }) {
		return at.Errorf("metadata.name", "each workload needs a name of its own")
	}
	// SGLang's data parallelism without attention makes several replicas of each pod.
	each, _ := strconv.Atoi(line.Options["replicas"])
	line.Options["replicas"] = strconv.Itoa(max(1, each) * *cmp.Or(o.Spec.Replicas, new(1)))
	role := pod.Metadata.Labels[roleLabel]
	if !slices.Contains([]string{"", "prefill", "decode", "both", bothRoles}, role) {
		r.warnf(at, launchline.NotSimulated(roleLabel), "the %s %q is not one of prefill, decode and prefill-decode, so the label is left out", roleLabel, role)
	}
	if product := cmp.Or(pod.Spec.NodeSelector[productLabel], pod.Spec.NodeSelector["cloud.google.com/gke-accelerator"]); product != "" {
		line.Options["gpu"] = product
		for gpu, known := range gpuProducts {
			if strings.EqualFold(product, known) {
				line.Options["gpu"] = gpu
			}
		}
	}
	assumed, err := annotated(o, assumedAnnotation, at)
	for path, value := range assumed {
		line.Options[path] = cmp.Or(line.Options[path], value)
	}
	r.Pools = append(r.Pools, Pool{Name: name, Origin: at, Line: line, labelledRole: role})
	return err
}

// applyRoleLabels follows the pods' labels. Decode pods serve whole requests where their model has no prefill pods, as in llm-d.
func (r *reader) applyRoleLabels() {
	for _, p := range r.Pools {
		if p.labelledRole == "prefill" {
			p.Options["role"] = "prefill"
		}
	}
	for _, p := range r.Pools {
		precedes := func(other Pool) bool {
			return other.Options["role"] == "prefill" && (strings.EqualFold(path.Base(other.Model), path.Base(p.Model)) || other.Model == "" || p.Model == "")
		}
		if p.labelledRole == "decode" && slices.ContainsFunc(r.Pools, precedes) {
			p.Options["role"] = "decode"
		}
	}
}

func gpusOf(c *container) int {
	gpus, _ := strconv.Atoi(cmp.Or(c.Resources.Limits["nvidia.com/gpu"], c.Resources.Limits["amd.com/gpu"]))
	return gpus
}

// checkGPUs warns where the pods of a replica hold other GPUs than its flags use, since those are what is simulated and priced.
func (r *reader) checkGPUs(c *container, pods int, line *launchline.Line, at schema.Origin) {
	if held, used := pods*gpusOf(c), line.Options.GPUs(); held > 0 && held != used {
		r.warnf(at, "pod-gpus-differ", "a replica's pods hold %d GPUs, but its flags give it %d, which is what is simulated", held, used)
	}
}

// kubeletVariable is what the kubelet replaces in a command: $(NAME) by its value, and $$ by $.
var kubeletVariable = regexp.MustCompile(`\$\$|\$\((\w+)\)`)

// variablesOf returns a container's environment. A value from a Secret, or from a ConfigMap that the file lacks, is unknown.
func (r *reader) variablesOf(c *container) map[string]string {
	variables := map[string]string{}
	for _, source := range c.EnvFrom {
		for key, value := range r.configMaps[source.ConfigMap.Name] {
			variables[source.Prefix+key] = value
		}
	}
	for _, v := range c.Env {
		value := cmp.Or(v.Value, r.configMaps[v.From.ConfigMap.Name][v.From.ConfigMap.Key])
		if v.From.ConfigMap.Name != "" || v.From.Secret.Name != "" {
			value = cmp.Or(value, launchline.Unknown)
		}
		if value != "" {
			variables[v.Name] = value
		}
	}
	return variables
}

func (r *reader) parseCommand(c *container, pod *podSpec) (*launchline.Line, error) {
	around := launchline.Surroundings{Variables: r.variablesOf(c), Files: map[string]string{}}
	for _, m := range c.Mounts {
		for _, v := range pod.Volumes {
			if v.Name != m.Name {
				continue
			}
			for key, text := range r.configMaps[v.ConfigMap.Name] {
				if m.SubPath == key {
					around.Files[m.Path] = text
				} else {
					around.Files[path.Join(m.Path, key)] = text
				}
			}
		}
	}
	words := slices.Concat([]string{c.Image}, c.Command, c.Args)
	if len(c.Command) == 0 && strings.Contains(path.Base(c.Image), "vllm") && !slices.Contains(c.Args, "serve") {
		words = slices.Concat([]string{c.Image, "vllm", "serve"}, c.Args)
	}
	for i, word := range words {
		words[i] = kubeletVariable.ReplaceAllStringFunc(word, func(match string) string {
			if match == "$$" {
				return "$"
			}
			return cmp.Or(around.Variables[match[2:len(match)-1]], match)
		})
	}
	return launchline.ParseWords(words, around)
}
