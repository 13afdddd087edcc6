// Package launch runs the shards of a study or a benchmark on the user's own
// scheduler, through its own commands. Shards talk only through a shared folder.
package launch

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
)

// A Job is one command, to be run once for each shard.
type Job struct {
	// Verb and FolderFlag make the command: loadline VERB FOLDERFLAG DIR --shard i/n.
	Verb, FolderFlag string
	// Dir is the shared folder, and Needs the files that a shard reads. All are absolute.
	Dir    string
	Needs  []string
	Shards int
	// Together says that the shards run at once, each on a node of its own where the scheduler can see to that.
	Together bool
	// Retries is how often a shard that failed is run again.
	Retries int
	// CPUs and Memory are for each shard. Memory may be empty.
	CPUs   int
	Memory string
	// Secrets are environment variables that the shards need.
	Secrets []Secret

	// Missing lists the shards that have yet to be run.
	Missing func() []int
	// FatalError, if set, is called while the job runs. An error from it cancels the job.
	FatalError func() error
	// Reset, if set, comes before each submission.
	Reset func() error
}

// A Secret is an environment variable whose value no script or manifest may hold.
type Secret struct{ Name, Value string }

// name is the same for every launch into one folder, so a later one finds the job of an earlier.
func (j *Job) name() string {
	digest := sha256.Sum256([]byte(j.Dir))
	return fmt.Sprintf("loadline-%s-%x", j.Verb, digest[:6])
}

// A Scheduler is Slurm or Kubernetes. It follows one job at a time.
type Scheduler interface {
	// Describe returns what would be submitted, and asks the scheduler nothing.
	Describe(job *Job) (string, error)

	// prepare checks what it can before anything is submitted. It may lower job.Shards.
	prepare(ctx context.Context, job *Job) error
	// findLive looks for a live job from an earlier launch. Like submit, it returns the scheduler's name for it.
	findLive(ctx context.Context, job *Job) (id string, err error)
	submit(ctx context.Context, job *Job, shards []int) (id string, err error)
	poll(ctx context.Context, job *Job) (*Status, error)
	// remove ends the job if it is live, and waits until its processes have gone.
	remove(ctx context.Context, job *Job) error
	// resubmissions is how many of the job's retries the scheduler leaves to us.
	resubmissions(job *Job) int
}

// Status counts the tasks of a submitted job.
type Status struct {
	Waiting, Running, Ended int
	// Reason is the scheduler's own, for tasks that wait.
	Reason string

	finished bool
	failures []failure
}

// A failure is a task that ended badly.
type failure struct {
	message string
	// permanent says that running it again cannot help.
	permanent bool
}

// A Watcher is told how a launch goes.
type Watcher interface {
	Log(sentence string)
	Progress(*Status)
}

// An Unfinished is the error of a job that ended with shards missing.
type Unfinished struct {
	Missing []int
	// Causes are the scheduler's messages about the tasks that failed.
	Causes []string
}

func (u *Unfinished) Error() string {
	return strings.Join(append([]string{"these shards did not finish: " + ranges(u.Missing)}, u.Causes...), "\n")
}

const (
	// Polls slow down from the first interval to the last, to spare a busy controller.
	firstPoll, lastPoll = 500 * time.Millisecond, 10 * time.Second
	// pollTimeout is how long the scheduler may fail to answer before the launch gives up.
	pollTimeout = 5 * time.Minute
	// fileLag is how long a network file system may take to show another machine's files.
	fileLag       = time.Minute
	removeTimeout = 90 * time.Second
	maxCauses     = 3
)

// Run returns once no shard is missing, or once it is clear that some will stay so.
// If ctx ends, it cancels the job first.
func Run(ctx context.Context, scheduler Scheduler, job *Job, watcher Watcher) error {
	if err := scheduler.prepare(ctx, job); err != nil {
		return err
	}
	l := launch{scheduler, job, watcher}
	id, err := scheduler.findLive(ctx, job)
	if err == nil && id != "" {
		watcher.Log(fmt.Sprintf("Following %s, which was submitted earlier.", id))
		_, err = l.follow(ctx)
	}
	if err != nil {
		return err
	}
	var failures []failure
	for round := 0; ; round++ {
		missing := job.Missing()
		if len(missing) == 0 {
			return nil
		}
		if round > scheduler.resubmissions(job) {
			return &Unfinished{missing, causes(failures)}
		}
		failures, err = l.attempt(ctx, missing, round)
		if err != nil {
			return err
		}
	}
}

type launch struct {
	scheduler Scheduler
	job       *Job
	watcher   Watcher
}

func (l launch) attempt(ctx context.Context, shards []int, round int) ([]failure, error) {
	if l.job.Reset != nil {
		if err := l.job.Reset(); err != nil {
			return nil, err
		}
	}
	id, err := l.scheduler.submit(ctx, l.job, shards)
	switch {
	case ctx.Err() != nil: // the job may have been taken all the same
		return nil, l.cancel(ctx, ctx.Err())
	case err != nil:
		return nil, err
	case round == 0:
		l.watcher.Log(fmt.Sprintf("Submitted %s: shards %s of %d.", id, ranges(shards), l.job.Shards))
	default:
		l.watcher.Log(fmt.Sprintf("Resubmitted as %s: shards %s of %d (retry %d of %d).", id, ranges(shards), l.job.Shards, round, l.job.Retries))
	}
	failures, err := l.follow(ctx)
	if err != nil {
		return nil, err
	}
	for _, cause := range causes(failures) {
		first, _, _ := strings.Cut(cause, "\n")
		l.watcher.Log(first)
	}
	for end := time.Now().Add(fileLag); len(failures) == 0 && len(l.job.Missing()) > 0 && time.Now().Before(end); {
		if !clock.Sleep(ctx, fileLag/30) {
			return nil, ctx.Err()
		}
	}
	return failures, nil
}

// follow waits for the job to end.
func (l launch) follow(ctx context.Context) ([]failure, error) {
	began, answered := time.Now(), time.Now()
	for {
		status, err := l.scheduler.poll(ctx, l.job)
		switch {
		case ctx.Err() != nil:
			return nil, l.cancel(ctx, ctx.Err())
		case err != nil && time.Since(answered) > pollTimeout:
			return nil, fmt.Errorf("%w\nThe job was left as it is; the same command finds it again", err)
		case err == nil:
			answered = time.Now()
			l.watcher.Progress(status)
			if err := l.fatalError(status); err != nil {
				return nil, l.cancel(ctx, err)
			}
			if status.finished {
				return status.failures, nil
			}
		}
		clock.Sleep(ctx, min(firstPoll+time.Since(began)/50, lastPoll)) // the next turn sees that ctx has ended
	}
}

func (l launch) fatalError(status *Status) error {
	if l.job.FatalError != nil {
		if err := l.job.FatalError(); err != nil {
			return err
		}
	}
	for _, f := range status.failures {
		if f.permanent {
			return refusal(f.message)
		}
	}
	return nil
}

// cancel removes the job, and returns why.
func (l launch) cancel(ctx context.Context, why error) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), removeTimeout)
	defer stop()
	l.watcher.Log("Cancelling " + l.job.name() + ".")
	if err := l.scheduler.remove(ctx, l.job); err != nil {
		l.watcher.Log(fmt.Sprintf("%s may still be running; cancel it by hand. %v", l.job.name(), err))
	}
	return why
}

func causes(failures []failure) (messages []string) {
	for _, f := range failures[:min(len(failures), maxCauses)] {
		messages = append(messages, f.message)
	}
	if more := len(failures) - maxCauses; more > 0 {
		messages = append(messages, fmt.Sprintf("%d more tasks failed.", more))
	}
	return messages
}

// ranges writes ascending numbers as Slurm reads them: 0-3,7.
func ranges(numbers []int) string {
	var parts []string
	for from := 0; from < len(numbers); {
		to := from
		for to+1 < len(numbers) && numbers[to+1] == numbers[to]+1 {
			to++
		}
		part := fmt.Sprint(numbers[from])
		if to > from {
			part += fmt.Sprint("-", numbers[to])
		}
		parts, from = append(parts, part), to+1
	}
	return strings.Join(parts, ",")
}

var errStillThere = errors.New("it has yet to end")
