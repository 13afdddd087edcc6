// Package hubcache finds the files that Hugging Face's own tools have downloaded.
package hubcache

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// Home is where those tools keep their files. It is under .cache on every system, unlike os.UserCacheDir.
func Home() string {
	home, _ := os.UserHomeDir()
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache"))
	return cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cache, "huggingface"))
}

// A Repository is the folder of one model or data set. It need not exist.
type Repository string

// Model is the repository of a model with an id like Qwen/Qwen3-8B.
func Model(id string) Repository { return repository("models", id) }

// Dataset is the repository of a data set.
func Dataset(id string) Repository { return repository("datasets", id) }

func repository(kind, id string) Repository {
	hub := cmp.Or(os.Getenv("HF_HUB_CACHE"), filepath.Join(Home(), "hub"))
	return Repository(filepath.Join(hub, kind+"--"+strings.ReplaceAll(id, "/", "--")))
}

// Snapshot is the folder of a branch, tag or commit.
func (r Repository) Snapshot(revision string) string {
	commit, _ := os.ReadFile(filepath.Join(string(r), "refs", filepath.FromSlash(revision))) // A commit has no such file.
	return filepath.Join(string(r), "snapshots", cmp.Or(strings.TrimSpace(string(commit)), revision))
}

// Files lists those that match a pattern, in all snapshots.
func (r Repository) Files(pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(string(r), "snapshots", "*", pattern))
	return files
}
