package launch

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/launchline"
)

// Slurm runs shards as a job array or, if they run together, as one srun across nodes.
type Slurm struct {
	// Program is loadline's path, here and on the nodes.
	Program string
	// These go to sbatch as they are, unless empty.
	Partition, Account, Time string

	id    string
	ended map[string]*failure // by task, since Slurm soon forgets them; nil for one that succeeded
}

// A task that cannot see its files has nowhere to write a log, so its exit code tells.
const (
	exitNoFolder  = 66
	exitNoProgram = 67
)

const logsFolder = "logs"

// Describe returns the sbatch command, with its script.
func (s *Slurm) Describe(job *Job) (string, error) {
	sbatch := s.sbatch(job, job.Missing())
	return fmt.Sprintf("printf %%s %s |\n  %s\n", launchline.Quote(sbatch.stdin), quoteValues(sbatch.words)), makeLogs(job)
}

// quoteValues joins the words of our own flags, whose values may be the user's.
func quoteValues(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if flag, value, given := strings.Cut(word, "="); given {
			quoted[i] = flag + "=" + launchline.Quote(value)
		}
	}
	return strings.Join(quoted, " ")
}

// sbatch forbids Slurm to run a task again by itself, which is unbounded for a sweep and wrong for a benchmark.
func (s *Slurm) sbatch(job *Job, shards []int) command {
	words := []string{"sbatch", "--parsable", "--job-name=" + job.name(), "--no-requeue", "--export=ALL", "--output=/dev/null", fmt.Sprint("--cpus-per-task=", job.CPUs)}
	if job.Together {
		words = append(words, fmt.Sprint("--nodes=", job.Shards), "--ntasks-per-node=1", "--no-kill")
	} else {
		words = append(words, "--array="+ranges(shards))
	}
	for _, option := range [][2]string{{"partition", s.Partition}, {"account", s.Account}, {"time", s.Time}, {"mem", job.Memory}} {
		if option[1] != "" {
			words = append(words, "--"+option[0]+"="+option[1])
		}
	}
	return command{words: words, stdin: s.script(job), secrets: job.Secrets}
}

// script names the user's paths once, quoted, and from then on only through variables.
func (s *Slurm) script(job *Job) string {
	check := fmt.Sprintf(`test -w "$LOADLINE_DIR/%s" || exit %d; test -x "$LOADLINE_PROGRAM" || exit %d`, logsFolder, exitNoFolder, exitNoProgram)
	shard := func(index string) string {
		return fmt.Sprintf(`exec "$LOADLINE_PROGRAM" %s %s "$LOADLINE_DIR" --shard "$%s/%d"`, job.Verb, job.FolderFlag, index, job.Shards)
	}
	lines := []string{
		"#!/bin/sh",
		fmt.Sprintf("export LOADLINE_DIR=%s LOADLINE_PROGRAM=%s GOMAXPROCS=%d", launchline.Quote(job.Dir), launchline.Quote(s.Program), job.CPUs),
		check,
	}
	if job.Together {
		srun := fmt.Sprintf("srun --export=ALL --cpus-per-task=%d --kill-on-bad-exit=0 --no-kill --wait=0 --label /bin/sh -c ", job.CPUs)
		lines = append(lines, logTo("$SLURM_JOB_ID"), srun+launchline.Quote(check)+" || exit", "exec "+srun+launchline.Quote(shard("SLURM_PROCID")))
	} else {
		lines = append(lines, logTo("${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"), shard("SLURM_ARRAY_TASK_ID"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// logTo stands in for sbatch --output, which reads % and \ in a folder's name as its own.
func logTo(task string) string {
	return fmt.Sprintf(`exec >"$LOADLINE_DIR/%s/%s.log" 2>&1`, logsFolder, task)
}

var maxArraySize = regexp.MustCompile(`(?m)^MaxArraySize\s*=\s*(\d+)`)

func (s *Slurm) prepare(ctx context.Context, job *Job) error {
	if err := requirePrograms("run this on a login node of the cluster", "sbatch", "squeue", "scancel", "scontrol"); err != nil {
		return err
	}
	config, err := newCommand("scontrol", "show", "config").run(ctx)
	if err != nil {
		return refused("Slurm did not answer", err, "Check that sinfo works on this machine.")
	}
	if found := maxArraySize.FindStringSubmatch(config); found != nil && !job.Together {
		if limit, _ := strconv.Atoi(found[1]); limit > 0 {
			job.Shards = min(job.Shards, limit)
		}
	}
	return makeLogs(job)
}

// makeLogs creates the folder of the tasks' logs, by which they also know that they see the shared one.
func makeLogs(job *Job) error {
	logs := filepath.Join(job.Dir, logsFolder)
	return atomicfile.WriteError(logs, os.MkdirAll(logs, 0o777))
}

func (*Slurm) resubmissions(job *Job) int { return job.Retries }

func squeue(job *Job, more ...string) command {
	return newCommand(append([]string{"squeue", "--noheader", "--all", fmt.Sprint("--user=", os.Getuid()), "--name=" + job.name()}, more...)...)
}

// live returns the id of a job of this name that has yet to end, if there is one.
func live(ctx context.Context, job *Job) (string, error) {
	listing, err := squeue(job, "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED,COMPLETING", "--format=%F").run(ctx)
	id, _, _ := strings.Cut(listing, "\n")
	return strings.TrimSpace(id), err
}

func (s *Slurm) findLive(ctx context.Context, job *Job) (string, error) {
	id, err := live(ctx, job)
	if id == "" {
		return "", err
	}
	return s.watch(id), nil
}

func (s *Slurm) watch(id string) string {
	s.id, s.ended = id, map[string]*failure{}
	return "Slurm job " + id
}

var submitted = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)

func (s *Slurm) submit(ctx context.Context, job *Job, shards []int) (string, error) {
	answer, err := s.sbatch(job, shards).run(ctx)
	if err != nil {
		return "", refused("Slurm refused the job", err, "Check --partition, --account, --time, --shards, --cpus and --mem against what sinfo shows.")
	}
	found := submitted.FindStringSubmatch(answer)
	if found == nil {
		return "", fmt.Errorf("sbatch printed %q in place of a job id; look for %s in squeue", answer, job.name())
	}
	return s.watch(found[1]), nil
}

// A task is a line of squeue.
type task struct {
	job, index, state, nodes, reason string
	waitStatus                       int
}

var endStates = []string{"COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "NODE_FAIL", "PREEMPTED", "OUT_OF_MEMORY", "BOOT_FAIL", "DEADLINE"}

func (s *Slurm) poll(ctx context.Context, job *Job) (*Status, error) {
	listing, err := squeue(job, "--array", "--states=all", "--Format=ArrayJobID:0|,ArrayTaskID:0|,State:0|,exit_code:0|,NodeList:0|,Reason:0").run(ctx)
	if err != nil {
		return nil, err
	}
	status := new(Status)
	for _, t := range parseTasks(listing) {
		_, seen := s.ended[t.index]
		switch {
		case t.job != s.id || seen:
		case slices.Contains(endStates, t.state):
			s.ended[t.index] = t.failure(job, s.Program)
		case t.state == "PENDING":
			status.Waiting++
			if t.reason != "None" {
				status.Reason = t.reason
			}
			if slices.Contains(neverStarts, t.reason) && !strings.Contains(s.Partition, ",") { // of several, another may take it
				message := fmt.Sprintf("Slurm took the job and will never start it: %s.\nCheck --time, --shards, --cpus and --mem against the partition's limits, which sinfo shows.", t.reason)
				status.failures = append(status.failures, failure{message, true})
			}
		case t.state == "COMPLETING" && t.reason == "NodeDown": // it stays so until the node is back
			t.state = "NODE_FAIL"
			s.ended[t.index] = t.failure(job, s.Program)
		default:
			status.Running++
		}
	}
	for _, index := range slices.Sorted(maps.Keys(s.ended)) {
		if f := s.ended[index]; f != nil {
			status.failures = append(status.failures, *f)
		}
	}
	status.Ended = len(s.ended)
	status.finished = status.Waiting+status.Running == 0
	return status, nil
}

// neverStarts are the reasons for waiting that only an administrator can lift.
var neverStarts = []string{"PartitionTimeLimit", "PartitionConfig", "QOSMaxWallDurationPerJobLimit", "AssocMaxWallDurationPerJobLimit"}

func parseTasks(listing string) (tasks []task) {
	for line := range strings.Lines(listing) {
		fields := strings.SplitN(line, "|", 6)
		if len(fields) < 6 {
			continue
		}
		for i := range fields {
			fields[i] = strings.TrimSpace(fields[i])
		}
		waitStatus, _ := strconv.Atoi(fields[3])
		tasks = append(tasks, task{fields[0], fields[1], fields[2], fields[4], fields[5], waitStatus})
	}
	return tasks
}

func (t task) failure(job *Job, program string) *failure {
	if t.state == "COMPLETED" {
		return nil
	}
	name := t.job
	if !job.Together {
		name += "_" + t.index
	}
	message := fmt.Sprintf("Slurm job %s ended as %s", name, t.state)
	if t.nodes != "" {
		message += " on " + t.nodes
	}
	code, signal := t.waitStatus>>8&0xff, t.waitStatus&0x7f
	switch {
	case code == exitNoFolder:
		return &failure{fmt.Sprintf("%s: a node cannot see or write %s.\nGive --out a folder on a file system that the nodes share.", message, job.Dir), true}
	case code == exitNoProgram:
		return &failure{fmt.Sprintf("%s: a node cannot run %s.\nCopy loadline to a file system that the nodes share, and run that copy.", message, program), true}
	case t.state == "TIMEOUT":
		message += "; raise --time"
	case t.state == "OUT_OF_MEMORY":
		message += "; raise --mem"
	case t.state == "FAILED" && signal > 0:
		message += fmt.Sprintf(", by signal %d", signal)
	case t.state == "FAILED":
		message += fmt.Sprintf(", with exit code %d", code)
	}
	log := filepath.Join(job.Dir, logsFolder, name+".log")
	if tail := tailOf(log); tail != "" {
		return &failure{fmt.Sprintf("%s.\n%s ends:\n%s", message, log, tail), code == exitBadInput}
	}
	return &failure{message + ".", code == exitBadInput}
}

// tailOf is empty for a log that cannot be read.
func tailOf(path string) string {
	const maxBytes = 2048
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-maxBytes, io.SeekEnd) // fails on a shorter file, which is then read whole
	text, _ := io.ReadAll(file)
	return lastLines(string(text))
}

func (*Slurm) remove(ctx context.Context, job *Job) error {
	if _, err := newCommand("scancel", fmt.Sprint("--user=", os.Getuid()), "--name="+job.name()).run(ctx); err != nil {
		return err
	}
	for {
		if id, err := live(ctx, job); id == "" {
			return err
		}
		if !clock.Sleep(ctx, firstPoll) {
			return errStillThere
		}
	}
}
