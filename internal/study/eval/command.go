package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

// A Command is the user's own lm_eval, or any program that writes its results file. No shell reads it.
type Command struct {
	Words  []string
	Output io.Writer // takes what it prints
}

const (
	outputFlag      = "--output_path"
	maxResultsBytes = 256 << 20
	// toEnd is how long a command has to end after an interrupt.
	toEnd = 5 * time.Second
)

// outputPath is the value of the command's own flag, or "".
func (c *Command) outputPath() (path string) {
	for i, word := range c.Words {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case name != outputFlag && name != "-o":
		case joined:
			path = value
		case i+1 < len(c.Words):
			path = c.Words[i+1]
		}
	}
	return path
}

// run returns the results file that the command wrote. dir is offered to it, unless it names a place of its own.
func (c *Command) run(ctx context.Context, dir string, environment ...string) ([]byte, error) {
	words, place := c.Words, c.outputPath()
	if place == "" {
		words, place = append(slices.Clone(words), outputFlag, dir), dir
	}
	before := resultsIn(place)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = append(os.Environ(), environment...)
	cmd.Stdout = c.Output
	cmd.Stderr = c.Output
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = toEnd
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s failed: %w", words[0], err))
	}
	var written []string
	for path, modified := range resultsIn(place) {
		if !modified.Equal(before[path]) {
			written = append(written, path)
		}
	}
	if len(written) != 1 {
		return nil, fmt.Errorf("%s wrote %d results files at %s, where one was expected", words[0], len(written), place)
	}
	return textfile.ReadUpTo(written[0], maxResultsBytes)
}

// resultsIn finds the harness's files by when they changed: results_DATE.json in a model's folder, or NAME_DATE.json for the place NAME.json.
func resultsIn(place string) map[string]time.Time {
	found, stem, depth := map[string]time.Time{}, "results", 1
	if filepath.Ext(place) == ".json" {
		place, stem, depth = filepath.Dir(place), strings.TrimSuffix(filepath.Base(place), ".json"), 0
	}
	_ = fs.WalkDir(os.DirFS(place), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil: // what cannot be read holds no results
		case entry.IsDir() && path != "." && strings.Count(path, "/") >= depth:
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), stem) && filepath.Ext(path) == ".json":
			if info, err := entry.Info(); err == nil {
				found[filepath.Join(place, path)] = info.ModTime()
			}
		}
		return nil //nolint:nilerr // the place need not exist yet
	})
	return found
}

func (l *levelRun) runCommand(ctx context.Context, bench runner.Options) (err error) {
	command, s := l.options.Command, l.plan.at(l.Load)
	if _, err := exec.LookPath(command.Words[0]); err != nil {
		return badinput.Errorf("cannot run the command: %v; the harness comes with: pip install 'lm_eval[api]'", err)
	}
	dir := filepath.Join(l.dir(), "harness")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return atomicfile.WriteError(dir, err)
	}
	var file []byte
	run := func(ctx context.Context) (err error) {
		file, err = command.run(ctx, dir, "LOADLINE_URL="+s.Server.URLs[0].String(), fmt.Sprint("LOADLINE_LOAD=", l.Load))
		return err
	}
	if l.Load == 0 {
		err = run(ctx)
	} else {
		var summary *result.Summary
		summary, err = hold(ctx, s, l.env.Target, bench, run)
		if summary != nil {
			l.takeSummary(s, summary)
		}
	}
	if err != nil {
		return err
	}
	l.Scores = readScores(file)
	if l.Scores == nil {
		return fmt.Errorf("the results file of %s holds no scores", command.Words[0])
	}
	return atomicfile.Create(filepath.Join(l.dir(), resultsFile), atomicfile.Bytes(file))
}

// hold keeps up a scenario's load while work is done, which begins after the warm-up.
func hold(ctx context.Context, s *scenario.Scenario, target study.Target, bench runner.Options, work func(context.Context) error) (*result.Summary, error) {
	workCtx, stop := context.WithCancel(ctx)
	var worker sync.WaitGroup
	var workErr error
	begun, held := false, false
	bench.OnProgress = func(p runner.Progress) {
		if !begun && p.Now >= time.Duration(s.Warmup) {
			begun = true
			worker.Go(func() {
				workErr = work(workCtx)
				stop()
			})
		}
	}
	bench.Enough = func() bool {
		held = workCtx.Err() != nil
		return held
	}
	summary, err := target.Run(ctx, s, bench)
	stop()
	worker.Wait()
	if err != nil || held {
		return summary, cmp.Or(err, workErr)
	}
	causes := slices.Concat([]string{"the load ended before the command did, so its scores would not be those under load."}, summary.Invalid, summary.Warnings)
	return summary, errors.New(strings.Join(causes, "\n"))
}
