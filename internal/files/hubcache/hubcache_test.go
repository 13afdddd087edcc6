package hubcache

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/fstest"
)

func TestEachVariableOverridesThoseBeforeIt(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "HF_HOME", "HF_HUB_CACHE"} {
		t.Setenv(name, "")
	}
	t.Setenv("USERPROFILE", "home")
	for _, c := range []struct{ variable, value, want string }{
		{"HOME", "home", "home/.cache/huggingface/hub"},
		{"XDG_CACHE_HOME", "xdg", "xdg/huggingface/hub"},
		{"HF_HOME", "hf", "hf/hub"},
		{"HF_HUB_CACHE", "own", "own"},
	} {
		t.Setenv(c.variable, c.value)
		if got, want := Model("org/name"), filepath.Join(c.want, "models--org--name"); string(got) != want {
			t.Errorf("with %s the model is in %s, want %s", c.variable, got, want)
		}
	}
}

func TestSnapshotsAreFoundByBranchCommitOrPattern(t *testing.T) {
	hub := t.TempDir()
	t.Setenv("HF_HUB_CACHE", hub)
	err := os.CopyFS(hub, fstest.MapFS{
		"datasets--org--name/refs/main":                {Data: []byte("abc\n")},
		"datasets--org--name/snapshots/abc/rows.jsonl": {},
		"datasets--org--name/snapshots/abc/README.md":  {},
	})
	if err != nil {
		t.Fatal(err)
	}
	r, snapshot := Dataset("org/name"), filepath.Join(hub, "datasets--org--name", "snapshots", "abc")
	for _, revision := range []string{"main", "abc"} {
		if got := r.Snapshot(revision); got != snapshot {
			t.Errorf("%s is in %s, want %s", revision, got, snapshot)
		}
	}
	if got, want := r.Files("*.jsonl"), []string{filepath.Join(snapshot, "rows.jsonl")}; !slices.Equal(got, want) {
		t.Errorf("the files are %q, want %q", got, want)
	}
}
