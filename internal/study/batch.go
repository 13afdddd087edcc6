package study

import (
	"context"
	"slices"
	"sync"
)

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

// Report passes on progress from within a job.
func (b *Batch) Report(p Progress) {
	if b.onProgress != nil {
		b.onProgress(p)
	}
}
