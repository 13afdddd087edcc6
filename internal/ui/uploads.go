package ui

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
)

// The limits on uploads are totals, since the files stay until the program ends.
const (
	maxUploadBytes = 512 << 20
	maxUploads     = 100
)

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
