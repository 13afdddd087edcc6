package model

import (
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got/want-1) <= tolerance) {
		t.Errorf("%s: got %.6g, want %.6g", what, got, want)
	}
}

func loaded(t *testing.T, name string) Shape {
	t.Helper()
	s, err := Source{Name: name}.Load()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// eachRow reads a table of the reference data. An empty cell is 0.
func eachRow(t *testing.T, path, firstColumn string, visit func(text func(string) string, number func(string) float64)) (rows int) {
	t.Helper()
	table, err := textfile.OpenTable(shareddata.Path(t, path), firstColumn)
	if err != nil {
		t.Fatal(err)
	}
	defer table.Close()
	text := func(column string) string { return table.Text(table.Require(column)) }
	number := func(column string) float64 {
		if text(column) == "" {
			return 0
		}
		return table.Float(table.Require(column))
	}
	for ; table.Next(); rows++ {
		visit(text, number)
	}
	if table.Err() != nil {
		t.Fatal(table.Err())
	}
	return rows
}

func TestRealConfigsHaveTheirKnownSizes(t *testing.T) {
	dir := shareddata.Path(t, "models")
	rows := eachRow(t, "models/values.csv", "config", func(text func(string) string, number func(string) float64) {
		name := text("config")
		s := loaded(t, filepath.Join(dir, name))
		billions := s.Size().Params / 1e9
		t.Logf("%-52s %8.2f B, %7.0f bytes a token, %s", name, billions, s.Cache(1).PerToken, s.WeightsLabel())
		if len(s.Notices) > 0 {
			t.Errorf("%s: %v", name, s.Notices)
		}
		switch {
		case number("text_params_b") > 0:
			near(t, name+" parameters", billions, number("text_params_b"), 0.001)
			near(t, name+" KV", s.Cache(1).PerToken, number("kv_bytes_a_token"), 0.001)
			if s.WeightsLabel() != text("weights") || string(s.Precision.KV) != text("kv_dtype") {
				t.Errorf("%s has %s weights and %s KV", name, s.WeightsLabel(), s.Precision.KV)
			}
		case number("published_params_b") > 0:
			near(t, name+" parameters", billions, number("published_params_b"), 0.03)
		default: // Llama-Nemotron, whose checkpoint has 49.9 billion.
			near(t, name+" parameters", billions, 49.9, 0.01)
		}
	})
	if rows != 59 {
		t.Errorf("%d configs", rows)
	}
}

func TestMeasuredModelsHaveTheirPublishedSizes(t *testing.T) {
	rows := eachRow(t, "measurements/models/params.csv", "model", func(text func(string) string, number func(string) float64) {
		s, ok := Find(text("model"))
		switch {
		case !ok:
			t.Errorf("%s is not in the catalogue", text("model"))
		case number("recount_params") > 0:
			near(t, s.Name+" parameters", s.Size().Params, number("recount_params"), 0.01)
			near(t, s.Name+" active parameters", s.ActiveParams(), number("recount_read_per_token"), 0.025) // The recount has no indexer.
		default: // Only the rounded figure in its name is known.
			near(t, s.Name+" parameters", s.Size().Params, number("published_params"), 0.06)
		}
	})
	if rows < 45 {
		t.Errorf("%d models", rows)
	}
}

// The catalogue is written by hand in layers, so it and the readers check each other.
func TestCatalogueEqualsPublishedConfigs(t *testing.T) {
	families := map[string]bool{}
	for _, s := range All() {
		families[s.Family] = true
	}
	compared := 0
	for _, dir := range []string{"models", "measurements/models", "measurements/fleets/models"} {
		configs, _ := filepath.Glob(filepath.Join(shareddata.Path(t, dir), "*", configFile))
		for _, config := range configs {
			parsed := loaded(t, config)
			if !families[parsed.Family] {
				t.Errorf("the catalogue has no model of the family %s", parsed.Family)
			}
			listed, ok := Find(strings.Replace(filepath.Base(filepath.Dir(config)), "--", "/", 1))
			if !ok || parsed.Notices.Has(NoQuantizationCode) {
				continue
			}
			compared++
			if !slices.Equal(parsed.Layers, listed.Layers) || parsed.MaxLen != listed.MaxLen ||
				parsed.Precision != listed.Precision || parsed.VisionParams != listed.VisionParams {
				describe := func(s Shape) []any { return []any{s.Family, s.MaxLen, s.Precision, s.VisionParams, s.Groups} }
				t.Errorf("%s gives\n%v\nthe catalogue has\n%v", config, describe(parsed), describe(listed))
			}
			near(t, config+" bytes", listed.Size().Bytes, parsed.Size().Bytes, 1e-6)
			if parsed.MTPHeads > 0 { // Some copies of configs leave the heads out.
				parsed, listed = parsed.WithMTP(parsed.MTPHeads), listed.WithMTP(listed.MTPHeads)
				near(t, config+" bytes with its multi-token heads", listed.Size().Bytes, parsed.Size().Bytes, 0.002)
			}
		}
	}
	if compared < 100 {
		t.Errorf("compared %d configs", compared)
	}
}

// Some listings have no config among the reference data, but most have their size in their name.
func TestCatalogueHasTheSizesInItsNames(t *testing.T) {
	billions := regexp.MustCompile(`-([\d.]+)b(-|$)`)
	for _, s := range All() {
		if match := billions.FindStringSubmatch(s.ShortName()); match != nil && s.Family != "llama4_text" {
			named, _ := strconv.ParseFloat(match[1], 64)
			if got := s.Size().Params / 1e9; math.Abs(got-named) > max(0.65, 0.06*named) {
				t.Errorf("%s has %.2f billion parameters", s.Name, got)
			}
		}
		if found, _ := Find(s.ShortName()); found.Name != s.Name {
			t.Errorf("%s finds %s", s.ShortName(), found.Name)
		}
	}
	for name, published := range map[string]float64{"glm-4.6": 355, "glm-4.7-flash": 30, "mistral-large-instruct-2411": 123, "granite-4.0-micro": 3.4} {
		s := loaded(t, name)
		near(t, name, s.Size().Params/1e9, published, 0.02)
	}
}

func TestFindAcceptsTheUsualSpellings(t *testing.T) {
	for spelling, want := range map[string]string{
		"llama-3.1-8b":                          "meta-llama/Llama-3.1-8B",
		"LLAMA-3.1-8B-INSTRUCT":                 "meta-llama/Llama-3.1-8B-Instruct",
		"qwen/qwen3-14b":                        "Qwen/Qwen3-14B",
		"llama-3.3-70b":                         "meta-llama/Llama-3.3-70B-Instruct",
		"meta-llama/Meta-Llama-3.1-8B-Instruct": "meta-llama/Llama-3.1-8B",
		"mixtral-8x7b":                          "mistralai/Mixtral-8x7B-v0.1",
		"llama-4-scout":                         "meta-llama/Llama-4-Scout-17B-16E-Instruct",
		"someone/Llama-3.1-8B":                  "",
		"llama-3.1-8b-awq":                      "",
	} {
		if got, _ := Find(spelling); got.Name != want {
			t.Errorf("%s finds %q, want %q", spelling, got.Name, want)
		}
	}
}

func TestNearMissesSuggestTheRightModelFirst(t *testing.T) {
	for written, want := range map[string]string{
		"qwen3-235b":   "qwen3-235b-a22b",
		"qwen3.5-397b": "qwen3.5-397b-a17b",
		"llama3.1_8B":  "llama-3.1-8b",
		"lama-3.1-70b": "llama-3.1-70b",
		"deepseek-v4":  "deepseek-v4-flash",
		"gemma4-31b":   "gemma-4-31b-it",
		"nemotron-49b": "llama-3_3-nemotron-super-49b-v1",
		"gpt-oss-70b":  "gpt-oss-20b",
	} {
		if got := suggest(written); !strings.HasPrefix(got, "did you mean "+strconv.Quote(want)) {
			t.Errorf("%s: %s", written, got)
		}
	}
	if got := suggest("zebra"); got != "" {
		t.Errorf("zebra: %s", got)
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestAnotherFormatIsStoredAsItsPublishedCheckpoint(t *testing.T) {
	for original, published := range map[string]string{
		"deepseek-v3.1": "nvidia/DeepSeek-V3.1-NVFP4", "kimi-k2.5": "nvidia/Kimi-K2.5-NVFP4",
		"qwen3-235b-a22b": "Qwen/Qwen3-235B-A22B-FP8", "llama-3.1-70b": "nvidia/Llama-3.1-70B-Instruct-FP8",
	} {
		from, _ := Find(original)
		want, _ := Find(published)
		got := from.WithWeights(want.Weights())
		near(t, published+" attention bytes", got.Shard(1, 1)[PartMixer].Bytes, want.Shard(1, 1)[PartMixer].Bytes, 0.001)
		if got.Precision.ScaleBlock != want.Precision.ScaleBlock {
			t.Errorf("%s has scales for blocks of %d, and %s of %d", original, got.Precision.ScaleBlock, published, want.Precision.ScaleBlock)
		}
	}
}
