package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/loadline/loadline/internal/atomicfile"
)

// NewFolder makes a folder for results and returns its path, which has a number after it if the name is taken.
func NewFolder(name string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return "", atomicfile.WriteError(filepath.Dir(name), err)
	}
	for dir, n := name, 2; ; dir, n = fmt.Sprintf("%s-%d", name, n), n+1 {
		if err := os.Mkdir(dir, 0o777); !errors.Is(err, fs.ErrExist) {
			return dir, atomicfile.WriteError(dir, err)
		}
	}
}
