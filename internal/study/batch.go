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
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/launchline"
)

// MaxShards bounds how finely a study is divided.
const MaxShards = 1_000_000

// A Shard is every Count-th job of a study, from Index. The zero value is all of them.
type Shard struct{ Index, Count int }

// ParseShard reads i/n, in which i counts from 0.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, badIndex := strconv.Atoi(index)
	n, badCount := strconv.Atoi(count)
	if badIndex != nil || badCount != nil || i < 0 || i >= n || n > MaxShards {
		return Shard{}, badinput.Errorf("write i/n, with i from 0 to n-1 and n at most %d, like 0/4", MaxShards)
	}
	return Shard{i, n}, nil
}

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Jobs are the independent parts of a study.
type Jobs struct {
	Count int
	// Name returns all that decides a job's result, which is mostly its scenario.
	Name func(job int) []byte
	// Do returns a result that encoding/json can carry.
	Do func(ctx context.Context, job int) (any, error)
	// Answer draws the study's answer from the results that the batch holds, even if some are missing.
	Answer func(context.Context, Env) (Answer, error)
	// Check may be nil. It finds a mistake that would fail every job, without running any.
	Check func() error
}

// A Batch runs a study's jobs and keeps their results: in memory or, once it
// has a folder, each in a file under its hash, where any process can add to them.
type Batch struct {
	Definition *Definition

	onProgress func(Progress) // It may be nil.
	jobs       Jobs
	workers    int
	dirs       []string // the first is written to
	hashes     []string // by job, as they are needed
	held       [][]byte // by job, while there is no folder
	current    bool     // the build and the inputs are known to be the definition's
}

// NewBatch returns a batch with no folder.
func NewBatch(d *Definition, jobs Jobs, workers int) *Batch {
	return &Batch{Definition: d, jobs: jobs, workers: workers, hashes: make([]string, jobs.Count), held: make([][]byte, jobs.Count)}
}

// Jobs counts the jobs, and so the most shards that have work.
func (b *Batch) Jobs() int { return b.jobs.Count }

// Dir is the folder that receives results, or empty.
func (b *Batch) Dir() string {
	if len(b.dirs) == 0 {
		return ""
	}
	return b.dirs[0]
}

// SaveIn writes the definition to dir, and later the results. If the same study
// is there already it resumes; any other is refused. Call it before Run. An empty dir changes nothing.
func (b *Batch) SaveIn(dir string) error {
	if dir == "" || dir == b.Dir() {
		return nil
	}
	if b.Definition.Build == "" {
		if err := b.Definition.stamp(); err != nil {
			return err
		}
		b.current = true
	}
	b.dirs = slices.Insert(b.dirs, 0, dir)
	return b.Definition.save(dir)
}

// Join also looks for results in these folders, each of which must hold the same study.
func (b *Batch) Join(dirs ...string) error {
	for _, dir := range dirs {
		if err := b.Definition.match(dir, "so it cannot be merged with the first"); err != nil {
			return err
		}
	}
	b.dirs = append(b.dirs, dirs...)
	return nil
}

// CheckCurrent refuses a saved study whose inputs have changed, or that another build began.
func (b *Batch) CheckCurrent() (err error) {
	if !b.current && b.Dir() != "" {
		err = b.Definition.checkCurrent()
		b.current = err == nil
	}
	return err
}

// Run does those of a shard's jobs that have no result yet.
func (b *Batch) Run(ctx context.Context, shard Shard) error {
	if err := b.noteShard(shard); err != nil {
		return err
	}
	shard.Count = max(shard.Count, 1)
	total := (b.jobs.Count - shard.Index + shard.Count - 1) / shard.Count
	var mu sync.Mutex
	done, checkCurrent := 0, sync.OnceValue(b.CheckCurrent)
	return Each(ctx, total, b.workers, func(i int) error {
		if job := shard.Index + i*shard.Count; !b.Has(job) {
			if err := checkCurrent(); err != nil {
				return err
			}
			if err := b.do(ctx, job); err != nil {
				return err
			}
		}
		mu.Lock()
		defer mu.Unlock()
		done++
		if b.onProgress != nil {
			b.onProgress(Progress{Done: done, Total: total})
		}
		return nil
	})
}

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
	} else if err != nil {
		return nil, err
	}
	text.Reset()
	_, err = text.ReadFrom(file)
	return text.Bytes(), errors.Join(err, file.Close())
}

// MissingShards lists the shards, of count, that have work left.
func (b *Batch) MissingShards(count int) (missing []int) {
	for index := range min(count, b.jobs.Count) {
		for job := index; job < b.jobs.Count; job += count {
			if !b.Has(job) {
				missing = append(missing, index)
				break
			}
		}
	}
	return missing
}

const shardsFolder = "shards"

// noteShard leaves the count of shards in the folder, by which a merge names those that are missing.
func (b *Batch) noteShard(shard Shard) error {
	if shard.Count <= 1 || b.Dir() == "" {
		return nil
	}
	return atomicfile.Replace(filepath.Join(b.Dir(), shardsFolder, strconv.Itoa(shard.Count)), atomicfile.Bytes(nil))
}

// CheckComplete names the shards that have yet to finish.
func (b *Batch) CheckComplete() error {
	count := 1
	for _, dir := range b.dirs {
		notes, err := os.ReadDir(filepath.Join(dir, shardsFolder))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, note := range notes {
			n, _ := strconv.Atoi(note.Name())
			count = max(count, n)
		}
	}
	missing := b.MissingShards(count)
	if len(missing) == 0 {
		return nil
	}
	if err := b.CheckCurrent(); err != nil { // and nothing here could finish them
		return err
	}
	resume := fmt.Sprintf("loadline %s --resume %s", b.Definition.Kind, launchline.Quote(b.Dir()))
	if count == 1 {
		return badinput.Errorf("the %s is not finished; finish it with: %s", b.Definition.Kind, resume)
	}
	const maxNamed = 20
	var names []string
	for _, index := range missing[:min(len(missing), maxNamed)] {
		names = append(names, Shard{index, count}.String())
	}
	if len(missing) > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", len(missing)-maxNamed))
	}
	return badinput.Errorf("missing or unfinished shards: %s; add their folders, or run each like: %s --shard %s", strings.Join(names, ", "), resume, names[0])
}
