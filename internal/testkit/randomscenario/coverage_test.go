package randomscenario

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// exempt lists the options that are never drawn, by the start of their paths, with the reason.
var exempt = map[string]string{
	"format":  "it has one value",
	"include": "it only sets other options",
	"server":  "it describes a real server, which a simulation does not use",
	"serve":   "a simulation does not listen",

	"adapters.NAME.model": "it only chooses the pools that serve an adapter",

	"model_revision": "it says where a config is read",
	"model_family":   "it says how a config is read",

	"tokenizer":                           "it changes how text is counted before the run",
	"clients.NAME.trace.where":            "it chooses rows before the run",
	"clients.NAME.trace.model":            "it chooses rows before the run",
	"clients.NAME.trace.cached_tokens":    "it says how a file is read",
	"clients.NAME.trace.shared_system":    "it says how a file is read",
	"clients.NAME.trace.columns":          "it says how a file is read",
	"clients.NAME.trace.time_unit":        "it says how a file is read",
	"clients.NAME.trace.prompts":          "it says how a file is read",
	"clients.NAME.trace.header":           "it says how a file is read",
	"clients.NAME.trace.message_tokens":   "it says how a file is read",
	"clients.NAME.trace.media_tokens":     "it says how a file is read",
	"clients.NAME.trace.user_role":        "it says how a file is read",
	"clients.NAME.trace.assistant_role":   "it says how a file is read",
	"clients.NAME.trace.documents":        "it chooses rows before the run",
	"clients.NAME.trace.one_per_document": "it chooses rows before the run",
	"clients.NAME.trace.pool":             "it chooses rows before the run",

	"clients.NAME.tools.count":        "only a real server sees it",
	"clients.NAME.tools.choice":       "only a real server sees it",
	"clients.NAME.response_format":    "only a real server sees it",
	"clients.NAME.images.format":      "only a real server sees it",
	"clients.NAME.audio.format":       "only a real server sees it",
	"clients.NAME.audio.sample_rate":  "only a real server sees it",
	"clients.NAME.images.seconds":     "it does not apply to this kind of media",
	"clients.NAME.images.sample_rate": "it does not apply to this kind of media",
	"clients.NAME.audio.width":        "it does not apply to this kind of media",
	"clients.NAME.audio.height":       "it does not apply to this kind of media",
	"clients.NAME.video.format":       "it does not apply to this kind of media",
	"clients.NAME.video.sample_rate":  "it does not apply to this kind of media",

	"cluster.pools.NAME.command":  "it only sets other options",
	"cluster.pools.NAME.gpu_spec": "it only changes the numbers behind step times and memory",
	"cluster.pools.NAME.profile":  "it only changes the numbers behind step times",
}

func isBelow(path, section string) bool {
	return path == section || strings.HasPrefix(path, section+".")
}

func TestEveryOptionIsDrawnOrExempt(t *testing.T) {
	dir := t.TempDir()
	drawn := map[string]bool{}
	for seed := range uint64(600) {
		s := New(seed, dir)
		for _, setting := range s.Settings() {
			if setting.Origin != "default" {
				drawn[setting.Path] = true
			}
		}
	}
	exempted := map[string]bool{}
	for _, option := range options {
		if option.Section {
			continue
		}
		pattern := regexp.MustCompile("^" + strings.NewReplacer("NAME", `\w+`, `\.N\.`, `\.\d+\.`).Replace(regexp.QuoteMeta(option.Path)) + `(\.|$)`)
		covered := false
		for section := range exempt {
			if isBelow(option.Path, section) {
				exempted[section] = true
				covered = true
			}
		}
		for path := range drawn {
			covered = covered || pattern.MatchString(path)
		}
		if !covered {
			t.Errorf("%s is never drawn; add it to the generator, or list it as exempt", option.Path)
		}
	}
	for section := range exempt {
		if !exempted[section] {
			t.Errorf("%s is exempt, but is not an option", section)
		}
	}
}

func TestSteadyScenariosAreValidAndASeedNamesOne(t *testing.T) {
	for seed := range uint64(100) {
		s := Steady(seed)
		if _, err := s.Validate(); err != nil || !slices.Equal(s.YAML(), Steady(seed).YAML()) {
			t.Fatalf("seed %d: %v\n%s", seed, err, s.YAML())
		}
	}
}
