package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A task is a whole command, whose CPU time is counted in BLIS runs: the time that BLIS takes over chat.
type task struct {
	name    string
	program program
	target  float64 // 0 for none
	// input is a file that it needs, and that is not in the repository.
	input string
}

const (
	mergedPoints = 100_000
	pointsPerRow = 1000
)

func (b *bench) allTasks() []task {
	mooncake, agents := filepath.Join(b.traces, "mooncake_conversation.jsonl"), filepath.Join(b.traces, "agents")
	return []task{
		{"mooncake", b.simulation("--model", "llama-3.1-8b", "--gpu", "h100", "--replicas", "8", "--router", "weighted", "--trace", mooncake), 0.25, mooncake},
		{"agents", b.simulation("--model", "llama-4-scout", "--gpu", "h200", "--tp", "4", "--replicas", "8", "--router", "weighted", "--concurrency", "32", "--trace", agents), 0, agents},
		{"plan", b.command(strings.Fields("plan --model llama-3.1-70b --input 256 --output 256 --rate 200 --slo ttft.p99<500ms,tpot.p99<50ms")...), 3, ""},
		{"merge", b.command("merge", b.sweepDir()), 5 * float64(b.points) / mergedPoints, ""},
	}
}

func (b *bench) sweepDir() string { return filepath.Join(b.dir, "sweep") }

// runSweep leaves the results of many one-request points for a merge.
func (b *bench) runSweep(ctx context.Context) error {
	args := fmt.Sprintf("sweep --model llama-3.1-8b --gpu h100 --rate 1 --requests 1 --seeds 1 --vary input=1..%d:1 --vary output=2..%d:1 --shard 0/1 --out",
		pointsPerRow, b.points/pointsPerRow+1)
	_, err := b.command(append(strings.Fields(args), b.sweepDir())...).run(ctx)
	return err
}

// isReady says so if a task's input is missing.
func (t task) isReady() bool {
	_, err := os.Stat(t.input)
	if t.input != "" && err != nil {
		fmt.Printf("%s: not measured: %v; give the traces with -traces\n", t.name, err)
		return false
	}
	return true
}

func (b *bench) tasks(ctx context.Context) error {
	wanted := slices.DeleteFunc(b.allTasks(), func(t task) bool { return !b.wants(t.name) || !t.isReady() })
	if len(wanted) == 0 {
		return nil
	}
	if b.wants("merge") {
		if err := b.runSweep(ctx); err != nil {
			return err
		}
	}
	var programs []program
	for _, t := range wanted {
		programs = append(programs, t.program)
	}
	if chat := races[0]; b.blis != "" {
		programs = append(programs, b.asBLIS(chat, chat.blisRequests, b.blis))
	}
	samples, err := b.inTurn(ctx, programs...)
	if err != nil {
		return err
	}
	for i, t := range wanted {
		s := samples[i]
		fmt.Printf("%s: %.2f CPU s in %.2f s, and %.0f MB", t.name, s.cpuSeconds, s.wallSeconds, s.peakMB)
		if b.blis != "" {
			blis := samples[len(wanted)].cpuSeconds
			fmt.Printf("; %.2f BLIS runs of %.2f s", s.cpuSeconds/blis, blis)
			if t.target > 0 {
				fmt.Printf(" (target at most %g: %s)", t.target, b.verdict(s.cpuSeconds/blis <= t.target))
			}
		}
		fmt.Println()
	}
	return nil
}
