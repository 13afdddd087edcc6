package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/atomicfile"
)

// SetAside frees the paths at which a tool writes its results, by giving earlier
// files a number: out.json becomes out.1.json. Those are kept, and a script that
// reads the usual path cannot take them for the new run's.
func (e *Env) SetAside(paths ...string) error {
	taken := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		info, err := os.Lstat(path)
		return err != nil || !info.Mode().IsRegular()
	})
	n := 1
	numbered := func(path string) string {
		return fmt.Sprintf("%s.%d%s", strings.TrimSuffix(path, filepath.Ext(path)), n, filepath.Ext(path))
	}
	for slices.ContainsFunc(paths, func(path string) bool { return atomicfile.Vacant(numbered(path)) != nil }) {
		n++
	}
	for _, path := range taken {
		if err := os.Rename(path, numbered(path)); err != nil {
			return atomicfile.WriteError(path, err)
		}
		e.Remarkf("The earlier %s is now %s.", path, filepath.Base(numbered(path)))
	}
	return nil
}
