package deploy_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/study/deploy"
	"github.com/loadline/loadline/internal/study/studytest"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

const platformTraffic = "{duration: 5s, output: 20, clients: {a: {model: llama-3.1-8b, rate: 20}, b: {model: tuned, rate: 5}, c: {model: llama-3.1-70b, rate: 2}}}"

const platformCluster = `
cluster:
  nodes: {h100: {count: 3, max: 6}}
  router: least-loaded
  pools:
    base: {model: llama-3.1-8b, scaling: {max: 4, target: 2, interval: 1s, startup: 1s, down: false}}
    prefill: {model: llama-3.1-8b, served_model_name: tuned, role: prefill, engine: sglang}
    decode: {model: llama-3.1-8b, served_model_name: tuned, role: decode, engine: sglang, scaling: {max: 3, signal: kv, target: 0.7, max_removed: 1}}
    wide: {model: llama-3.1-70b, tp: 8, pp: 2, scaling: {max: 2, signal: busiest, target: 30}}
`

func platformManifests(t *testing.T) (text []byte, figuresOfRun string) {
	t.Helper()
	s := studytest.Parse(t, platformTraffic)
	studytest.Must(t, s.Apply("cluster.yaml", []byte(platformCluster)))
	files, err := deploy.Files(s)
	studytest.Must(t, err)
	return files[2].Text, figures(t, s)
}

func TestTheManifestsOfSeveralModelsGiveTheClusterThatWasSimulated(t *testing.T) {
	text, want := platformManifests(t)
	read := studytest.Parse(t, platformTraffic)
	studytest.Must(t, read.Apply(deploy.KubernetesFile, text))
	if figures(t, read) != want {
		t.Errorf("the manifests give\n%s", read.YAML())
	}
	for part, count := range map[string]int{"kind: InferencePool": 3, "--served-model-name tuned": 2, "sglang:token_usage": 1, "selectPolicy: Disabled": 1} {
		if got := strings.Count(string(text), part); got != count {
			t.Errorf("%q stands %d times, want %d", part, got, count)
		}
	}
}

// closed makes a CRD's schema refuse unknown fields, as the API server does under strict validation.
func closed(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	if s.Properties != nil && s.AdditionalProperties == nil {
		s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
	}
	for _, property := range s.Properties {
		closed(property)
	}
	closed(s.Items)
}

// asJSON decodes a YAML value into something else by way of JSON.
func asJSON(t *testing.T, value, into any) {
	t.Helper()
	text, err := json.Marshal(value)
	studytest.Must(t, err)
	studytest.Must(t, json.Unmarshal(text, into))
}

func TestScaledObjectsKeepToKEDAsSchema(t *testing.T) {
	definition, err := textfile.Read(shareddata.Path(t, "deploy/crds/keda.sh_scaledobjects.yaml"))
	studytest.Must(t, err)
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct {
					V3 any `yaml:"openAPIV3Schema"`
				}
			}
		}
	}
	studytest.Must(t, yaml.Unmarshal(definition, &crd))
	var schema jsonschema.Schema
	asJSON(t, crd.Spec.Versions[0].Schema.V3, &schema)
	closed(&schema)
	resolved, err := schema.Resolve(nil)
	studytest.Must(t, err)
	validate := func(document string) error {
		var read, object any
		studytest.Must(t, yaml.Unmarshal([]byte(document), &read))
		asJSON(t, read, &object)
		return resolved.Validate(object)
	}

	text, _ := platformManifests(t)
	checked := 0
	for document := range strings.SplitSeq(string(text), "\n---\n") {
		if !strings.Contains(document, "\nkind: ScaledObject") {
			continue
		}
		checked++
		if err := validate(document); err != nil {
			t.Errorf("%v\n%s", err, document)
		}
		if validate(strings.Replace(document, "maxReplicaCount", "maxReplicas", 1)) == nil {
			t.Error("a misspelt field was accepted")
		}
	}
	if checked != 3 {
		t.Errorf("there are %d ScaledObjects, want 3", checked)
	}
}
