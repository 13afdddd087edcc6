package model

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/loadline/loadline/internal/files/badinput"
)

var hubFiles = map[string]string{
	"/acme/tiny/resolve/main/config.json":              tiny(""),
	"/acme/tiny/resolve/refs%2Fpr%2F1/config.json":     tiny(`, "num_hidden_layers": 4`),
	"/acme/tiny-fp8/resolve/main/config.json":          tiny(""),
	"/acme/tiny-fp8/resolve/main/hf_quant_config.json": `{"quantization": {"quant_algo": "FP8"}}`,
	"/acme/mistral/resolve/main/params.json":           `{"dim": 512, "n_layers": 2, "hidden_dim": 64, "n_heads": 8, "vocab_size": 10}`,
	"/Qwen/Qwen3-14B/resolve/older/config.json":        tiny(`, "num_hidden_layers": 3`),
}

// standInHub serves hubFiles to the right token, and points every cache at an empty folder. It counts requests for config.json.
func standInHub(t *testing.T) (requests *atomic.Int32, home string) {
	requests, home = new(atomic.Int32), t.TempDir()
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/"+configFile) {
			requests.Add(1)
		}
		switch text, ok := hubFiles[r.URL.EscapedPath()]; {
		case !ok:
			http.NotFound(w, r)
		case r.Header.Get("Authorization") != "Bearer right-token":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			_, _ = w.Write([]byte(text))
		}
	}))
	t.Cleanup(hub.Close)
	for variable, value := range map[string]string{
		"HF_ENDPOINT": hub.URL + "/", "HOME": home, "XDG_CACHE_HOME": home, "LocalAppData": home,
		"HF_HOME": "", "HF_HUB_CACHE": "", "HF_HUB_OFFLINE": "", "HF_TOKEN": "", "HF_TOKEN_PATH": "",
	} {
		t.Setenv(variable, value)
	}
	return requests, home
}

func TestHubConfigIsFetchedOnceADay(t *testing.T) {
	requests, _ := standInHub(t)
	for _, step := range []struct {
		id, token, offline, wantError string
		dayLater                      bool
		wantRequests                  int32
	}{
		{"acme/tiny", "right-token", "1", "HF_HUB_OFFLINE is set", false, 0},
		{"acme/tiny", "wrong-token", "0", "needs an HF_TOKEN", false, 1},
		{"Qwen/Qwen3-14C", "", "", `did you mean "qwen3-14b"?`, false, 2},
		{"acme/tiny", "right-token", "", "", false, 3},
		{"acme/tiny", "", "", "", false, 3},
		{"acme/tiny", "", "true", "", true, 3},
		{"acme/tiny", "wrong-token", "", "", true, 4}, // The old copy serves.
		{"acme/tiny", "right-token", "", "", true, 5},
		{"acme/tiny", "right-token", "", "", false, 5},
		{"Qwen/Qwen3-14B", "", "", "", false, 5},
		{"absent/config.json", "", "", "there is no file", false, 5},
	} {
		t.Setenv("HF_TOKEN", step.token)
		t.Setenv("HF_HUB_OFFLINE", step.offline)
		if step.dayLater {
			then := time.Now().Add(-cacheLifetime)
			if err := os.Chtimes(filepath.Join(cacheDir(step.id, "main"), fetchedFile), then, then); err != nil {
				t.Fatal(err)
			}
		}
		s, err := Source{Name: step.id}.Load()
		loaded := err == nil && step.wantError == "" && s.Name == step.id
		explained := badinput.Is(err) && step.wantError != "" && strings.Contains(err.Error(), step.wantError) && !strings.Contains(err.Error(), "-token")
		if !loaded && !explained || requests.Load() != step.wantRequests {
			t.Errorf("%+v: error %v after %d requests", step, err, requests.Load())
		}
	}
}

func TestHubFilesAndRevisionsWithASavedToken(t *testing.T) {
	_, home := standInHub(t)
	writeFile(t, filepath.Join(home, "huggingface", "token"), "right-token\n")
	for _, offline := range []string{"", "1"} { // The second pass reads our cache.
		t.Setenv("HF_HUB_OFFLINE", offline)
		for source, want := range map[Source]struct {
			layers  int
			weights Format
		}{
			{Name: "acme/tiny"}:                        {8, BF16},
			{Name: "acme/tiny", Revision: "refs/pr/1"}: {4, BF16},
			{Name: "acme/tiny-fp8"}:                    {8, FP8},
			{Name: "acme/mistral"}:                     {2, BF16},
			{Name: "qwen3-14b", Revision: "older"}:     {3, BF16},
		} {
			if s, err := source.Load(); err != nil || len(s.Layers) != want.layers || s.Weights() != want.weights {
				t.Errorf("%+v has %d layers in %s; error %v", source, len(s.Layers), s.Weights(), err)
			}
		}
	}
	if _, err := (Source{Name: "acme/tiny", Revision: "../other"}).Load(); !badinput.Is(err) {
		t.Errorf("a path as the revision gives %v", err)
	}
}

func TestHuggingFacesOwnCacheIsRead(t *testing.T) {
	requests, home := standInHub(t)
	t.Setenv("HF_TOKEN", "right-token")
	repository := filepath.Join(home, "huggingface", "hub", "models--acme--tiny-fp8")
	snapshot := filepath.Join(repository, "snapshots", "abc123")
	writeFile(t, filepath.Join(repository, "refs", "main"), "abc123")
	writeFile(t, filepath.Join(snapshot, configFile), "\ufeff"+tiny(`, "num_hidden_layers": 5`))
	if s := loaded(t, "acme/tiny-fp8"); s.Weights() != FP8 {
		t.Error("a snapshot that has only its config hid the checkpoint's quantization")
	}
	writeFile(t, filepath.Join(snapshot, "model.safetensors"), "")
	if s := loaded(t, "acme/tiny-fp8"); len(s.Layers) != 5 || requests.Load() != 1 {
		t.Errorf("a whole snapshot gives %d layers after %d requests", len(s.Layers), requests.Load())
	}
}
