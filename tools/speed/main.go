// Command speed measures how fast loadline simulates, beside BLIS if it is
// given one. docs/performance.md has the method and the figures.
//
//	go run ./tools/speed -blis PATH
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

//go:embed native blis
var scenarios embed.FS

// A bench holds the programs under test, and what they have scored.
type bench struct {
	loadline, blis, blisDir string
	traces                  string
	points                  int
	dir                     string // holds the scenarios
	runs                    int
	only                    []string

	missed int
}

func main() {
	b := &bench{}
	flag.StringVar(&b.blis, "blis", "", "a BLIS `binary`, built at f90a1e3; without one there are no ratios")
	flag.StringVar(&b.blisDir, "blis-dir", "", "BLIS's `checkout`, for its model and hardware files (default: the binary's folder)")
	flag.StringVar(&b.loadline, "loadline", "", "a loadline `binary` (default: build this checkout)")
	flag.StringVar(&b.traces, "traces", "../shared/traces", "the `folder` of mooncake_conversation.jsonl and agents/")
	flag.IntVar(&b.points, "points", mergedPoints, "`points` of the sweep to merge, in whole thousands; each thousand takes 16 MB of disk")
	flag.IntVar(&b.runs, "runs", 5, "`runs` of each program on each scenario; the one with the median CPU time counts")
	only := flag.String("only", "", "`names` to measure, separated by commas, out of "+strings.Join(partNames(), ", "))
	flag.Parse()
	b.only = strings.FieldsFunc(*only, func(r rune) bool { return r == ',' || r == ' ' })

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "speed:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context) (err error) {
	b.dir, err = os.MkdirTemp("", "loadline-speed")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if err := b.prepare(ctx); err != nil {
		return err
	}
	for _, part := range []func(context.Context) error{b.races, b.features, b.thousand, b.tasks, b.memory} {
		if err := part(ctx); err != nil {
			return err
		}
	}
	if b.missed > 0 {
		return fmt.Errorf("targets missed: %d", b.missed)
	}
	return nil
}

func (b *bench) prepare(ctx context.Context) (err error) {
	for _, name := range b.only {
		if !slices.Contains(partNames(), name) {
			return fmt.Errorf("-only: %q is none of %s", name, strings.Join(partNames(), ", "))
		}
	}
	if b.runs < 1 || b.points < pointsPerRow || b.points%pointsPerRow != 0 || flag.NArg() > 0 {
		return errors.New("usage: speed [-blis PATH] [-runs N] [-points N] [-only NAMES], with at least one run, and whole thousands of points")
	}
	if b.blis != "" {
		b.blis, err = filepath.Abs(b.blis)
		if err != nil {
			return err
		}
		if b.blisDir == "" {
			b.blisDir = filepath.Dir(b.blis)
		}
		if _, err := os.Stat(filepath.Join(b.blisDir, "defaults.yaml")); err != nil {
			return fmt.Errorf("%w; give BLIS's checkout with -blis-dir", err)
		}
	}
	if b.loadline == "" {
		b.loadline = filepath.Join(b.dir, "loadline")
		build := exec.CommandContext(ctx, "go", "build", "-o", b.loadline, "github.com/loadline/loadline/cmd/loadline")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building loadline: %w\n%s", err, output)
		}
	} else if filepath.Base(b.loadline) != b.loadline { // it also runs from BLIS's checkout
		b.loadline, err = filepath.Abs(b.loadline)
		if err != nil {
			return err
		}
	}
	return os.CopyFS(b.dir, scenarios)
}

func partNames() []string {
	var names []string
	for _, r := range races {
		names = append(names, r.name)
	}
	for _, f := range features {
		names = append(names, f.name)
	}
	return append(names, "thousand", "thousand-prefixes", "thousand-weighted", "mooncake", "agents", "plan", "merge", "queue", "flat", "million")
}

func (b *bench) wants(name string) bool { return len(b.only) == 0 || slices.Contains(b.only, name) }

func (b *bench) verdict(met bool) string {
	if met {
		return "met"
	}
	b.missed++
	return "MISSED"
}
