// Package recorded reads the cases that were recorded from real schedulers. Each is a JSON file, which may be gzipped.
package recorded

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/textfile"
)

// Each runs a subtest for each case in a folder and its subfolders.
func Each(t *testing.T, dir string, test func(t *testing.T, path string)) {
	t.Helper()
	found := 0
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if name, isCase := strings.CutSuffix(strings.TrimSuffix(path, ".gz"), ".json"); isCase {
			found++
			t.Run(name, func(t *testing.T) { test(t, filepath.Join(dir, path)) })
		}
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("%s holds no .json or .json.gz case: %v", dir, err)
	}
}

// Read decodes a case into a value, which may already hold defaults.
func Read(t *testing.T, path string, into any) {
	t.Helper()
	file, err := textfile.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := json.NewDecoder(file).Decode(into); err != nil {
		t.Fatal(err)
	}
}
