package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/loadline/loadline/result"
)

// A sample is one run of a whole process.
type sample struct {
	requests                int // that completed
	cpuSeconds, wallSeconds float64
	peakMB                  float64
	// The mean gap between tokens, and the mean number of requests between their
	// first token and their last, show whether two simulators did like work.
	gapMs, decoding float64
	// backlog is how many requests had yet to be served when the last one arrived.
	backlog float64
}

func (s sample) rate() float64 { return float64(s.requests) / s.cpuSeconds }

// micros is the CPU time of one request.
func (s sample) micros() float64 { return 1e6 / s.rate() }

// A program is a command line, and the way to read what it prints.
type program struct {
	dir  string
	args []string
	read func(*sample, []byte) error // nil if only its time counts
}

func (p program) run(ctx context.Context) (sample, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, p.args[0], p.args[1:]...)
	cmd.Dir, cmd.Stderr = p.dir, &stderr
	start := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return sample{}, fmt.Errorf("%v: %w\n%s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	s := sample{cpuSeconds: (state.UserTime() + state.SystemTime()).Seconds(), wallSeconds: time.Since(start).Seconds(), peakMB: float64(peakBytes(state)) / 1e6}
	if p.read == nil {
		return s, nil
	}
	if err := p.read(&s, output); err != nil {
		return s, fmt.Errorf("%v: %w", cmd, err)
	}
	return s, nil
}

// inTurn runs the programs one after another, several times round, so that all meet the same drift
// in the machine's speed. It returns each one's run with the median CPU time.
func (b *bench) inTurn(ctx context.Context, programs ...program) ([]sample, error) {
	runs := make([][]sample, len(programs))
	for range b.runs {
		for i, p := range programs {
			s, err := p.run(ctx)
			if err != nil {
				return nil, err
			}
			runs[i] = append(runs[i], s)
		}
	}
	var medians []sample
	for _, samples := range runs {
		slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.cpuSeconds, b.cpuSeconds) })
		medians = append(medians, samples[len(samples)/2])
	}
	return medians, nil
}

// forASecond returns the program with enough requests to take over a CPU second.
func forASecond(ctx context.Context, with func(requests int) program) (program, error) {
	const trial = 40_000
	s, err := with(trial).run(ctx)
	if err != nil {
		return program{}, err
	}
	return with(max(trial, int(trial*1.5/s.cpuSeconds/1000)*1000)), nil
}

func (b *bench) command(args ...string) program {
	return program{args: append([]string{b.loadline}, args...)}
}

// simulation is loadline run.
func (b *bench) simulation(args ...string) program {
	p := b.command(append([]string{"run", "--json"}, args...)...)
	p.read = (*sample).readSummary
	return p
}

// native runs a scenario of the folder native.
func (b *bench) native(name string, requests int, flags ...string) program {
	return b.simulation(append([]string{filepath.Join(b.dir, "native", name+".yaml"), "--requests", strconv.Itoa(requests)}, flags...)...)
}

func (s *sample) readSummary(output []byte) error {
	var summary result.Summary
	if err := json.Unmarshal(output, &summary); err != nil {
		return err
	}
	if counts := summary.Requests; counts.OK != counts.Total || summary.ITL == nil {
		return fmt.Errorf("only %d of %d requests succeeded", counts.OK, counts.Total)
	}
	throughput := summary.Throughput
	s.requests, s.gapMs = summary.Requests.OK, summary.ITL.Mean
	s.decoding = throughput.OutputTokensPerS * s.gapMs / 1000
	s.backlog = float64(s.requests) * (1 - throughput.RequestsPerS/throughput.ArrivalsPerS)
	return nil
}

// blisFlags are common to all races. The last three spare BLIS the copies of its caches that would slow it severalfold.
const blisFlags = `run --model meta-llama/llama-3.1-8b-instruct --model-config-folder model_configs/llama-3.1-8b-instruct
	--hardware H100 --tp 1 --latency-model roofline --timeout -1 --log error
	--lazy-generation --cache-signal-delay 0 --snapshot-refresh-interval 0`

// asBLIS gives a command BLIS's arguments, in BLIS's checkout if there is one.
func (b *bench) asBLIS(r race, requests int, command ...string) program {
	args := strings.Fields(fmt.Sprintf("%s %s --num-requests %d --workload-spec %s.yaml", blisFlags, r.blisFlags, requests, r.name))
	for i, arg := range args {
		if filepath.Ext(arg) == ".yaml" {
			args[i] = filepath.Join(b.dir, "blis", arg)
		}
	}
	return program{dir: b.blisDir, args: append(command, args...), read: (*sample).readBLIS}
}

// readBLIS reads the last block of metrics that BLIS printed, which is that of the whole cluster.
func (s *sample) readBLIS(output []byte) error {
	const heading = "=== Simulation Metrics ==="
	at := bytes.LastIndex(output, []byte(heading))
	if at < 0 {
		return errors.New("BLIS printed no metrics")
	}
	var metrics struct {
		Completed  int     `json:"completed_requests"`
		Injected   int     `json:"injected_requests"`
		TokensPerS float64 `json:"tokens_per_sec"`
		GapMs      float64 `json:"itl_mean_ms"`
	}
	if err := json.NewDecoder(bytes.NewReader(output[at+len(heading):])).Decode(&metrics); err != nil {
		return fmt.Errorf("BLIS's metrics: %w", err)
	}
	if metrics.Completed == 0 || metrics.Completed != metrics.Injected {
		return fmt.Errorf("only %d of %d requests completed", metrics.Completed, metrics.Injected)
	}
	s.requests = metrics.Completed
	s.gapMs = metrics.GapMs
	s.decoding = metrics.TokensPerS * metrics.GapMs / 1000
	return nil
}
