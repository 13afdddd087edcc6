package study

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
)

type storedResult struct {
	Format int `json:"format"`
	Result any `json:"result"`
}

func (b *Batch) do(ctx context.Context, job int) error {
	value, err := b.jobs.Do(ctx, job)
	if err != nil {
		return err
	}
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // A sweep's answer copies this text.
	if err := encoder.Encode(storedResult{Format, value}); err != nil {
		return err
	}
	text := encoded.Bytes()
	if b.Dir() == "" {
		b.held[job] = text
		return nil
	}
	// Two processes that race here have the same result.
	return atomicfile.Replace(b.path(b.Dir(), job), atomicfile.Bytes(text))
}

func (b *Batch) path(dir string, job int) string {
	if b.hashes[job] == "" {
		b.hashes[job] = b.Definition.hashOf(b.jobs.Name(job))
	}
	hash := b.hashes[job]
	return filepath.Join(dir, "results", hash[:2], hash+".json")
}

// find returns the file of a job's result, or nothing.
func (b *Batch) find(job int) string {
	for _, dir := range b.dirs {
		if _, err := os.Stat(b.path(dir, job)); err == nil {
			return b.path(dir, job)
		}
	}
	return ""
}

// Has reports whether a job is done.
func (b *Batch) Has(job int) bool { return b.held[job] != nil || b.find(job) != "" }

var readBuffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// Read decodes a job's result. It reports false if there is none yet. Different jobs may be read at once.
func (b *Batch) Read(job int, into any) (found bool, err error) {
	buffer := readBuffers.Get().(*bytes.Buffer)
	defer readBuffers.Put(buffer)
	text, path, err := b.stored(job, buffer)
	if text == nil && err == nil {
		return false, nil
	}
	stored := storedResult{Result: into}
	if err == nil {
		err = fastjson.Unmarshal(text, &stored)
	}
	if err == nil && stored.Format != Format {
		err = fmt.Errorf("its format is %d, not %d", stored.Format, Format)
	}
	if err != nil {
		return false, badinput.At(path, 0, "", "cannot read this result (%v); remove it and run the study again", err)
	}
	return true, nil
}

// Text returns a job's result as it is stored, under the key "result" of a JSON object, or nil if there is none yet.
// It may use the buffer's memory.
func (b *Batch) Text(job int, buffer *bytes.Buffer) ([]byte, error) {
	text, _, err := b.stored(job, buffer)
	return text, err
}

func (b *Batch) stored(job int, buffer *bytes.Buffer) (text []byte, path string, err error) {
	text = b.held[job]
	for i := 0; i < len(b.dirs) && text == nil && err == nil; i++ {
		path = b.path(b.dirs[i], job)
		text, err = readIfThere(path, buffer)
	}
	return text, path, err
}

// readIfThere returns nil for a file that does not exist. Opening it as non-blocking
// spares the four system calls in which Go would otherwise try that mode out.
func readIfThere(path string, text *bytes.Buffer) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	text.Reset()
	_, err = text.ReadFrom(file)
	return text.Bytes(), errors.Join(err, file.Close())
}
