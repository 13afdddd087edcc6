package study

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
)

// RunDivisible does all of a request's jobs in this process, and answers it.
func RunDivisible(ctx context.Context, request Divisible, env Env) (Answer, error) {
	batch, err := request.Prepare(env)
	if err != nil {
		return nil, err
	}
	return batch.Finish(ctx, env)
}

// RunShard saves the study in env.Out, if that is set, and does those of a shard's jobs that have no result yet.
func (b *Batch) RunShard(ctx context.Context, env Env, shard Shard) error {
	if err := b.SaveIn(env.Out); err != nil {
		return err
	}
	b.onProgress = env.Report
	return b.Run(ctx, shard)
}

// Finish does the jobs that have no result yet, and answers the study. After an interruption, or
// the failure of a real server, it returns the answer from the finished jobs together with the error.
func (b *Batch) Finish(ctx context.Context, env Env) (Answer, error) {
	if err := b.SaveIn(env.Out); err != nil {
		return nil, err
	}
	if b.Definition.Real {
		env.Notices.Add(b.reuseNotices()...)
	}
	runErr := b.RunShard(ctx, env, Shard{})
	if runErr == nil {
		return b.Conclude(ctx, env)
	}
	if !errors.Is(runErr, context.Canceled) && !b.Definition.Real {
		return nil, runErr
	}
	partial, _ := b.answer(ctx, env) // If no job was finished there is none, and runErr says why.
	if partial == nil {
		return nil, runErr
	}
	partial.Head().Attach(env.Notices...)
	return partial, unlessOutOfTime(ctx, runErr)
}

// Conclude answers a study whose jobs are all done, and saves the answer in its folder if it has one.
func (b *Batch) Conclude(ctx context.Context, env Env) (Answer, error) {
	answer, err := b.answer(ctx, env)
	if answer == nil {
		return nil, err
	}
	if b.Dir() != "" && err == nil && !b.hasEarlierBuildsAnswer() {
		err = b.replaceAnswer(answer)
	}
	// These notices are about this process alone, and the saved answer is the same whichever process concludes.
	answer.Head().Attach(env.Notices...)
	return answer, unlessOutOfTime(ctx, err)
}

// answer is the study's own answer, with the warnings that only its definition holds.
func (b *Batch) answer(ctx context.Context, env Env) (Answer, error) {
	answer, err := b.jobs.Answer(ctx, env)
	if answer != nil {
		answer.Head().Attach(b.Definition.ReadWarnings...)
	}
	return answer, err
}

// hasEarlierBuildsAnswer reports whether the folder holds an answer that this process could not have made, and so must keep.
func (b *Batch) hasEarlierBuildsAnswer() bool {
	_, err := os.Stat(filepath.Join(b.Dir(), b.Definition.Kind.File()))
	return err == nil && b.CheckCurrent() != nil
}

// ErrNothingFinished says that the stored results are too few for any part of an answer.
var ErrNothingFinished = errors.New("no point has all its runs, so there is nothing to compare yet")

// SoFar answers a study from its stored results, as after an interruption. It simulates and saves nothing.
func (b *Batch) SoFar(ctx context.Context) (Answer, error) {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	answer, err := b.answer(ctx, Env{Target: Simulator})
	if answer == nil && (errors.Is(err, context.Canceled) || errors.Is(err, ErrNothingFinished)) {
		return nil, badinput.At(b.Dir(), 0, "", "no row of this %s has all its runs, and only the build of loadline that began it can add the others", b.Definition.Kind)
	}
	if answer == nil {
		return nil, err
	}
	return answer, nil
}

// A largeTable reads its points again in order to write them, so it is quicker to write both of its files at once.
type largeTable interface {
	WriteJSONAndCSV(document, rows io.Writer) error
}

// replaceAnswer may overwrite an earlier answer, since that followed from the same stored results.
func (b *Batch) replaceAnswer(answer Answer) error {
	kind := b.Definition.Kind
	jsonPath, csvPath := filepath.Join(b.Dir(), kind.File()), filepath.Join(b.Dir(), string(kind)+".csv")
	if large, ok := answer.(largeTable); ok {
		return atomicfile.Replace(csvPath, func(rows io.Writer) error {
			return atomicfile.Replace(jsonPath, func(document io.Writer) error { return large.WriteJSONAndCSV(document, rows) })
		})
	}
	err := atomicfile.Replace(jsonPath, JSON(answer))
	if table, ok := answer.(Table); ok {
		err = cmp.Or(err, atomicfile.Replace(csvPath, table.WriteCSV))
	}
	return err
}

// reuseNotices matter for a real server, which may have changed since its results were stored.
func (b *Batch) reuseNotices() (notices notice.List) {
	stored := 0
	for job := range b.Jobs() {
		if b.Has(job) {
			stored++
		}
	}
	if stored > 0 {
		notices.Warnf("stored-runs", "%d of %d runs were measured earlier, and are read from %s; to measure the server as it is now, give a new --out.", stored, b.Jobs(), b.Dir())
	}
	return notices
}

// CheckRunnable finds, without running anything, a mistake that would fail every job.
// It saves the wait in a scheduler's queue.
func (b *Batch) CheckRunnable() error {
	if b.jobs.Check == nil {
		return nil
	}
	return b.jobs.Check()
}
