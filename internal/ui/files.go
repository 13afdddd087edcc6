package ui

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/schema"
	"github.com/loadline/loadline/internal/sim/model"
	"github.com/loadline/loadline/scenario"
)

// The limits on uploads are totals, since the files stay until the program ends.
const (
	maxUploadBytes = 512 << 20
	maxUploads     = 100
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

// checkScenario refuses a scenario that names a file which the page may not read.
func (f *readableFiles) checkScenario(s *scenario.Scenario) error {
	for _, named := range schema.Paths(s) {
		switch {
		case f.allows(named.Value):
		case named.Path != "model" && !strings.HasSuffix(named.Path, ".model"):
			return badinput.At("", 0, named.Path, notReadable, named.Value)
		case strings.HasPrefix(named.Path, "clients.") || strings.HasPrefix(named.Path, "adapters."): // These only name what a pool serves.
		case !f.isKnownModel(named.Value):
			return badinput.At("", 0, named.Path, "%q is neither in the catalogue nor a config.json that the page was given; %s",
				named.Value, badinput.Suggest(named.Value, model.Names()))
		}
	}
	return nil
}

func (f *readableFiles) isKnownModel(name string) bool {
	_, listed := model.Find(name)
	// A folder of the same name would be read in place of the catalogue's entry.
	_, err := os.Stat(name)
	return slices.Contains(f.startModels, name) || listed && err != nil
}

// checkPatch refuses the two keys that make a patch read a file as it is applied: an include that
// is not a preset, and a launch line, which can name an engine's own configuration file.
func checkPatch(patch *schema.Node) error {
	if cluster := patch.Child("cluster"); cluster != nil {
		pools := []*schema.Node{cluster}
		if named := cluster.Child("pools"); named != nil {
			pools = append(pools, named.Children...)
		}
		for _, pool := range pools {
			if command := pool.Child("command"); command != nil {
				return command.Errorf("command", "the page takes no launch line; give it with --server-command when you start loadline ui")
			}
		}
	}
	return checkIncludes(patch)
}

func checkIncludes(patch *schema.Node) error {
	include := patch.Child("include")
	if include == nil {
		return nil
	}
	var only scenario.Scenario
	if err := schema.Apply(&only, schema.Origins{}, &schema.Node{Kind: schema.Mapping, Children: []*schema.Node{include}}, ""); err != nil {
		return err
	}
	for _, name := range only.Include {
		if !slices.ContainsFunc(scenario.Presets(), func(p scenario.Preset) bool { return strings.EqualFold(p.Name, name) }) {
			return include.Errorf("include", "the page includes only presets, and %q is not one; name the file when you start loadline ui", name)
		}
	}
	return nil
}

// upload stores the body of a request under the name in its query, and replies with the file's path.
func (s *Server) upload(w http.ResponseWriter, r *http.Request) {
	path, err := s.files.store(r.URL.Query().Get("name"), r.Body, r.ContentLength)
	if err != nil {
		writeOutcome[string](w, nil, err)
		return
	}
	writeOutcome(w, &path, nil)
}

func (f *readableFiles) store(name string, body io.Reader, size int64) (string, error) {
	if name != filepath.Base(name) || !filepath.IsLocal(name) || name == "." {
		return "", badinput.Errorf("%q is not a plain file name", name)
	}
	path, err := f.reserve(name, size)
	if err != nil {
		return "", err
	}
	return path, atomicfile.Create(path, func(w io.Writer) error {
		_, err := io.CopyN(w, body, size)
		return err
	})
}

// reserve counts an upload against the limits, and returns its path. Each has a folder of its
// own, so it keeps its name and no reader takes another upload for its companion file.
func (f *readableFiles) reserve(name string, size int64) (string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if size < 0 || size > maxUploadBytes-f.uploadBytes || len(f.uploads) == maxUploads {
		return "", badinput.Errorf("the page takes %d uploads and %d MiB in all; name a larger file when you start loadline ui", maxUploads, maxUploadBytes>>20)
	}
	if f.uploadDir == "" {
		dir, err := os.MkdirTemp("", "loadline-uploads-")
		if err != nil {
			return "", err
		}
		f.uploadDir, err = resolve(dir)
		if err != nil {
			return "", err
		}
	}
	path := filepath.Join(f.uploadDir, fmt.Sprint(len(f.uploads)+1), name)
	f.uploads = append(f.uploads, path)
	f.uploadBytes += size
	return path, nil
}

func (f *readableFiles) removeUploads() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.uploadDir == "" {
		return nil
	}
	return os.RemoveAll(f.uploadDir)
}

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
