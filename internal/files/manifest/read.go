package manifest

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/loadline/loadline/internal/files/launchline"
	"github.com/loadline/loadline/internal/files/schema"
)

// A Cluster is what a file of manifests, or a router's configuration, says about a cluster.
type Cluster struct {
	Pools []Pool
	// Router has the options under cluster.router. It is nil if the file configures no router.
	Router       launchline.Options
	RouterOrigin schema.Origin
	// Assumed has further options under cluster, from an annotation.
	Assumed       launchline.Options
	AssumedOrigin schema.Origin
	Warnings      []Warning
}

// A Warning is about something in the file that is not simulated as it stands.
type Warning struct {
	schema.Origin
	launchline.Warning
}

// A Pool is a workload that starts an engine. The line's options include what the workload says besides its command.
type Pool struct {
	Name   string
	Origin schema.Origin
	*launchline.Line

	labelledRole string
}

var apiVersionKey = regexp.MustCompile(`(?m)^(?:\s*\{[^{]*?)?["']?apiVersion["']?\s*:`)

// Recognizes reports whether a file holds Kubernetes objects or a router's configuration, and not a scenario.
func Recognizes(text []byte) bool { return apiVersionKey.Match(text) }

// A document is one object of a file, not yet decoded.
type document struct {
	schema.Origin
	kind string
	node *yaml.Node
}

// A reader gathers a Cluster from the documents of one file.
type reader struct {
	Cluster
	configMaps map[string]map[string]string
}

// Read reads a file that Recognizes accepts.
func Read(source string, text []byte) (*Cluster, error) {
	documents, err := split(source, text)
	if err != nil {
		return nil, err
	}
	r := &reader{configMaps: map[string]map[string]string{}}
	// Workloads refer to ConfigMaps, so those are read first.
	for _, configMaps := range []bool{true, false} {
		for _, d := range documents {
			if (d.kind == "ConfigMap") != configMaps {
				continue
			}
			if err := r.read(d); err != nil {
				return nil, err
			}
		}
	}
	if len(r.Pools) == 0 && r.Router == nil {
		return nil, schema.Origin{Source: source}.Errorf("", "no Deployment, StatefulSet or LeaderWorkerSet here starts vLLM, SGLang or TensorRT-LLM, "+
			"and there is no EndpointPickerConfig; render templates first, with helm template or kubectl kustomize")
	}
	r.applyRoleLabels()
	return &r.Cluster, nil
}

func split(source string, text []byte) (documents []document, err error) {
	if err := schema.CheckValueCount(source, text); err != nil {
		return nil, err
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, invalidYAML(source, err)
		}
		var head struct {
			Kind  string
			Items []yaml.Node
		}
		if err := root.Decode(&head); err != nil {
			return nil, invalidYAML(source, err)
		}
		documents = append(documents, document{schema.Origin{Source: source, Line: root.Content[0].Line}, head.Kind, root.Content[0]})
		for _, item := range head.Items { // kubectl get prints a List.
			var inner struct{ Kind string }
			if err := item.Decode(&inner); err != nil {
				return nil, invalidYAML(source, err)
			}
			documents = append(documents, document{schema.Origin{Source: source, Line: item.Line}, inner.Kind, &item})
		}
	}
}

var errorLine = regexp.MustCompile(`line (\d+)(?:, column \d+)?: (.*)`)

func invalidYAML(source string, err error) error {
	at, message := schema.Origin{Source: source}, strings.TrimPrefix(err.Error(), "yaml: ")
	if match := errorLine.FindStringSubmatch(message); match != nil {
		at.Line, _ = strconv.Atoi(match[1])
		message = match[2]
	}
	if strings.HasPrefix(message, "cannot unmarshal") { // The rest of the parser's message names Go types.
		message = "this value has the wrong type"
	}
	return at.Errorf("", "not a valid manifest: %s; if it is a template, render it first", message)
}

// UnmarshalYAML skips a probe.
func (*probe) UnmarshalYAML(*yaml.Node) error { return nil }

func (r *reader) warnf(at schema.Origin, code, format string, args ...any) {
	if w := (Warning{at, launchline.Warning{Code: code, Text: fmt.Sprintf(format, args...)}}); !slices.Contains(r.Warnings, w) {
		r.Warnings = append(r.Warnings, w)
	}
}

func (r *reader) read(d document) error {
	var o object
	switch d.kind {
	case routerKind:
		var config routerConfig
		if err := d.node.Decode(&config); err != nil {
			return invalidYAML(d.Source, err)
		}
		return r.readRouter(&config, d.Origin)
	case "HorizontalPodAutoscaler", "ScaledObject":
		var head struct{ Metadata metadata }
		if d.node.Decode(&head) == nil && head.Metadata.Annotations[poolAnnotation] != "" {
			r.warnf(schema.Origin{Source: d.Source}, "read-from-annotation:scaling",
				"each pool's scaling is read from the annotation %s, so a change to a %s has no effect", assumedAnnotation, d.kind)
			return nil
		}
		r.warnf(d.Origin, launchline.NotSimulated(d.kind), "the %s is not read, so the replicas stay as they are; cluster.scaling describes an autoscaler", d.kind)
		return nil
	case "DynamoGraphDeployment", "LLMInferenceService", "InferenceService", "RayService":
		return d.Errorf("kind", "a %s is not read; give the Deployments or LeaderWorkerSets that it creates", d.kind)
	case "ConfigMap", "InferencePool", "Deployment", "StatefulSet", "LeaderWorkerSet":
		if err := d.node.Decode(&o); err != nil {
			return invalidYAML(d.Source, err)
		}
	default:
		return nil
	}
	switch d.kind {
	case "ConfigMap":
		return r.readConfigMap(&o, d.Origin)
	case "InferencePool":
		var err error
		r.AssumedOrigin = d.Origin
		r.Assumed, err = annotated(&o, assumedAnnotation, d.Origin)
		return err
	}
	return r.readWorkload(&o, d.Origin)
}

// annotated returns the options that an annotation lists.
func annotated(o *object, annotation string, at schema.Origin) (options launchline.Options, err error) {
	if err := yaml.Unmarshal([]byte(o.Metadata.Annotations[annotation]), &options); err != nil {
		return nil, at.Errorf(annotation, "write one option a line, like `gpu: h100`")
	}
	return options, nil
}

func (r *reader) readRouter(config *routerConfig, at schema.Origin) (err error) {
	if r.Router != nil {
		return at.Errorf("", "this is a second %s, after the one at line %d; keep the one that the router uses", routerKind, r.RouterOrigin.Line)
	}
	r.RouterOrigin = at
	r.Router, err = config.options(at, func(name, text string) { r.warnf(at, launchline.NotSimulated(name), "%s", text) })
	return err
}

func (r *reader) readConfigMap(o *object, at schema.Origin) error {
	r.configMaps[o.Metadata.Name] = o.Data
	for _, key := range sortedKeys(o.Data) {
		text := o.Data[key]
		if !strings.Contains(text, routerKind) {
			continue
		}
		var config routerConfig
		if err := yaml.Unmarshal([]byte(text), &config); err != nil || config.Kind != routerKind {
			return at.Errorf(key, "this is not a valid %s", routerKind)
		}
		earlier, earlierAt := r.Router, r.RouterOrigin
		r.Router = nil
		if err := r.readRouter(&config, at); err != nil {
			return err
		}
		simulated, err := annotated(o, routerAnnotation, at)
		if err != nil {
			return err
		}
		if simulated != nil && o.Metadata.Annotations[digestAnnotation] == digest(text) {
			r.Router = simulated
			r.warnf(schema.Origin{Source: at.Source}, "read-from-annotation:router",
				"the router is read from the annotation %s, since this configuration only comes near it; remove the annotation to simulate the configuration", routerAnnotation)
		}
		if earlier == nil {
			continue
		}
		if !sameButForPrefill(earlier, r.Router) {
			return at.Errorf("", "this is a second %s, unlike the one at line %d; all models are simulated with one kind of router, so keep one", routerKind, earlierAt.Line)
		}
		maps.Copy(r.Router, earlier)
	}
	return nil
}

// sameButForPrefill reports whether the routers of two models agree, though only one may have separate pools.
func sameButForPrefill(a, b launchline.Options) bool {
	agrees := func(a, b launchline.Options) bool {
		for path, value := range a {
			if other, has := b[path]; value != other && (has || !strings.HasPrefix(path, "prefill.")) {
				return false
			}
		}
		return true
	}
	return agrees(a, b) && agrees(b, a)
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
