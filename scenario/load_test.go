package scenario

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
)

type unit interface {
	encoding.TextUnmarshaler
	fmt.Stringer
}

func TestUnitsAndObjectives(t *testing.T) {
	for _, c := range []struct {
		unit       unit
		text, want string // want begins with ! for a part of the error
	}{
		{new(Duration), "1500ms", "1.5s"},
		{new(Duration), "10 min", "10m"},
		{new(Duration), "2d", "48h"},
		{new(Duration), "0", "0s"},
		{new(Duration), "20", `!"20" needs a unit; write 20s or 20ms`},
		{new(Duration), "-1s", "!out of range"},
		{new(Duration), "1e30s", "!out of range"},
		{new(Rate), "20", "20/s"},
		{new(Rate), "1200/min", "20/s"},
		{new(Rate), "NaN", "!not a rate"},
		{new(Rate), "20s", "!not a rate"},
		{new(Bytes), "0.5 TB", "500GB"},
		{new(Bytes), "4tib", "4TiB"},
		{new(Bytes), "80", "!needs a unit"},
		{new(Bandwidth), "400Gbit/s", "50GB/s"},
		{new(Bandwidth), "100Mbps", "12.5MB/s"},
		{new(Bandwidth), "50gb/s", "!not a bandwidth"},
		{new(Objective), "TTFT.p99.9 < 0.5s", "ttft.p99.9<500ms"},
		{new(Objective), "chat: error_rate<=0.07", "chat:error_rate<=7%"},
		{new(Objective), "goodput>600/min", "goodput>10/s"},
		{new(Objective), "goodput>95%", "goodput>95%"},
		{new(Objective), "ttft<1s", "!needs a statistic"},
		{new(Objective), "ttft.p99<500", "!needs a unit"},
		{new(Objective), "ttft.p99>1s", "!upper bound"},
		{new(Objective), "tpott.p99<1s", `!did you mean "tpot"?`},
		{new(Objective), "error_rate<5", "!not a share"},
	} {
		err := c.unit.UnmarshalText([]byte(c.text))
		if part, wantErr := strings.CutPrefix(c.want, "!"); wantErr && (err == nil || !strings.Contains(err.Error(), part)) ||
			!wantErr && (err != nil || c.unit.String() != c.want) {
			t.Errorf("%q: got %v, %v; want %s", c.text, c.unit, err, c.want)
		}
	}
}

func TestEveryOptionIsDescribed(t *testing.T) {
	for _, option := range append(schema.Options(New()), schema.Shapes(New())...) {
		if !strings.HasSuffix(option.Help, ".") {
			t.Errorf("%s: help %q is not a sentence", option.Path, option.Help)
		}
	}
}

func TestIncludes(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"base.yaml": "model: a\nseed: 5\n", "top.yaml": "seed: 6\ninclude: base.yaml\n", "loop.yaml": "include: loop.yaml\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if s, err := Load(filepath.Join(dir, "top.yaml")); err != nil || s.Model != "a" || s.Seed != 6 {
		t.Errorf("got %+v, %v; want the base's model and the top's seed", s, err)
	}
	if _, err := Load(filepath.Join(dir, "loop.yaml")); err == nil || !strings.Contains(err.Error(), "includes itself") {
		t.Errorf("got %v, want the loop named", err)
	}
}

func sampleFiles(t testing.TB) []string {
	examples, _ := filepath.Glob("../examples/*.yaml")
	builtIn, _ := filepath.Glob("presets/*.yaml")
	if len(builtIn) == 0 {
		t.Fatal("no presets found")
	}
	return append(examples, builtIn...)
}

// The validator is a library's, so this also shows that editors can use the schema.
func TestJSONSchemaAcceptsExamplesAndRefusesSlips(t *testing.T) {
	text, err := schema.JSONSchema(New(), "test")
	var document jsonschema.Schema
	if err == nil {
		err = json.Unmarshal(text, &document)
	}
	if err != nil {
		t.Fatal(err)
	}
	resolved, err := document.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text []byte) error {
		var instance any
		if err := yaml.Unmarshal(text, &instance); err != nil {
			t.Fatal(err)
		}
		return resolved.Validate(instance)
	}
	for _, path := range sampleFiles(t) {
		text, _ := os.ReadFile(path)
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	for _, slip := range []string{"mdoel: x", "requests: 1.7", "cluster: {replicas: -1}", "clients: {a: {rat: 1}}"} {
		if validate([]byte(slip)) == nil {
			t.Errorf("%s passed", slip)
		}
	}
}

// Whatever parses is written back in a form that means the same, and nothing panics.
func FuzzParse(f *testing.F) {
	for _, path := range sampleFiles(f) {
		text, _ := os.ReadFile(path)
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if bytes.Contains(text, []byte("include")) {
			t.Skip("it would read files")
		}
		s, err := Parse("fuzz.yaml", text)
		if err == nil {
			_, err = s.Validate()
		}
		if err != nil {
			if !badinput.Is(err) {
				t.Fatalf("not bad input: %v", err)
			}
			return
		}
		again, err := Parse("again.yaml", s.YAML())
		if err != nil || !bytes.Equal(again.YAML(), s.YAML()) {
			t.Fatalf("%v\nfirst:\n%s\nthen:\n%s", err, s.YAML(), again.YAML())
		}
	})
}

func TestAWarningHasACodeThatNamesItsOption(t *testing.T) {
	s, err := Parse("test.yaml", []byte("{rate: 1, cluster: {engine: {sglang: {max_prefill_tokens: 100}}}}"))
	if err != nil {
		t.Fatal(err)
	}
	warnings, err := s.Diagnose()
	if err != nil || len(warnings) != 1 || warnings[0].Code != "no-effect:cluster.pools.default.engine.sglang" {
		t.Errorf("got %+v, %v", warnings, err)
	}
}
