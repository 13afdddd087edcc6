package ui

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/scenario"
)

// readableFiles is the set of files that the page may read: those named at its start, those that
// its starting scenario names, and uploads. Every path from the browser is checked against it.
type readableFiles struct {
	named       []string // They are spelled as the user wrote them.
	roots       []string // They are absolute, with links resolved.
	startModels []string

	mu          sync.Mutex
	uploadDir   string // It is made at the first upload.
	uploads     []string
	uploadBytes int64
}

func newReadableFiles(config Config, start *scenario.Scenario) (*readableFiles, error) {
	f := &readableFiles{named: slices.Concat(config.Paths, schema.Files(start)), startModels: []string{start.Model}}
	for _, pool := range start.Cluster.Pools {
		f.startModels = append(f.startModels, pool.Model)
	}
	for _, path := range slices.Concat(f.named, config.Start.Files) {
		root, err := resolve(path)
		if err != nil {
			return nil, badinput.At(path, 0, "", "there is no such file or folder")
		}
		f.roots = append(f.roots, root)
	}
	return f, nil
}

func resolve(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(resolved)
}

// allows reports whether the page may read a file, or a folder with all that its links lead to.
func (f *readableFiles) allows(path string) bool {
	root, err := resolve(path)
	if err != nil || !f.holds(root) {
		return false
	}
	return filepath.WalkDir(root, func(inside string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeSymlink != 0 && !f.holds(inside) {
			return fs.ErrPermission
		}
		return nil // A folder that cannot be listed fails when it is read.
	}) == nil
}

func (f *readableFiles) holds(path string) bool {
	resolved, err := resolve(path)
	if err != nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Contains(f.uploads, resolved) || slices.ContainsFunc(f.roots, func(root string) bool {
		inside, err := filepath.Rel(root, resolved)
		return err == nil && filepath.IsLocal(inside)
	})
}

// notReadable reads the same whether or not the file exists, so that the page cannot be used to find out.
const notReadable = "the page reads only the files named when loadline ui was started, and uploads; %q is not one of them"

// These bound the search of a named folder, which may be somebody's home.
const (
	maxListedDepth = 3
	maxVisited     = 5000
)

// walk visits the named files, what is in the named folders, and the uploads. It does not enter
// a folder for which visit returns false.
func (f *readableFiles) walk(visit func(path string, entry fs.DirEntry) (enter bool)) {
	f.mu.Lock()
	starts := slices.Concat(f.named, f.uploads)
	f.mu.Unlock()
	errEnough := errors.New("enough files were visited")
	for _, start := range starts {
		visited := 0
		// What cannot be read is left out of the list.
		_ = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
			visited++
			if err != nil || visited > maxVisited {
				return errEnough
			}
			hidden := path != start && strings.HasPrefix(entry.Name(), ".")
			tooDeep := strings.Count(strings.TrimPrefix(path, start), string(filepath.Separator)) >= maxListedDepth
			if (hidden || !visit(path, entry) || tooDeep) && entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		})
	}
}
