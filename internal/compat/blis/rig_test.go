package blis

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const qwen = " --model qwen/qwen3-14b "

// inScratch moves the test to an empty folder.
func inScratch(t testing.TB) {
	t.Setenv("HF_HUB_OFFLINE", "1")
	t.Chdir(t.TempDir())
}

func write(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func try(t testing.TB, line string) (stdout, stderr string, err error) {
	var out, remarks bytes.Buffer
	env := &compat.Env{Stdout: &out, Stderr: &remarks, Conclude: func(s *result.Summary, err error) error {
		fmt.Fprintln(&remarks, strings.Join(s.Warnings, "\n"))
		return err
	}}
	err = Tool().Main(t.Context(), env, strings.Fields(line))
	return out.String(), remarks.String(), err
}

func blis(t testing.TB, line string) string {
	t.Helper()
	stdout, _, err := try(t, line)
	if err != nil {
		t.Fatalf("blis %s: %v", line, err)
	}
	return stdout
}

// clusterOf reads the last block of metrics.
func clusterOf(t testing.TB, stdout string) (b block) {
	t.Helper()
	parts := strings.Split(stdout, "=== Simulation Metrics ===")
	if err := json.NewDecoder(strings.NewReader(parts[len(parts)-1])).Decode(&b); err != nil {
		t.Fatalf("%v in %s", err, stdout)
	}
	return b
}

type row map[string]string

type rows []row

func (r row) number(column string) float64 {
	if column == "prompt" {
		return r.number("input_tokens") + r.number("prefix_length")
	}
	value, _ := strconv.ParseFloat(r[column], 64)
	return value
}

func readRows(t testing.TB, path string) (all rows) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(read(t, path))).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, record := range records[1:] {
		r := row{}
		for i, name := range records[0] {
			r[name] = record[i]
		}
		all = append(all, r)
	}
	return all
}

func (all rows) where(keep func(row) bool) rows {
	return slices.DeleteFunc(slices.Clone(all), func(r row) bool { return !keep(r) })
}

func (all rows) with(column, value string) rows {
	return all.where(func(r row) bool { return r[column] == value })
}

func (all rows) between(fromS, toS float64) rows {
	return all.where(func(r row) bool {
		return r.number("arrival_time_us") >= fromS*1e6 && r.number("arrival_time_us") < toS*1e6
	})
}

func (all rows) column(name string) (values []float64) {
	for _, r := range all {
		values = append(values, r.number(name))
	}
	return values
}

func (all rows) distinct(column string) int {
	seen := map[string]bool{}
	for _, r := range all {
		seen[r[column]] = true
	}
	return len(seen)
}

// traced runs a spec, in which TINY stands for short prompts and replies, and returns its trace.
func traced(t *testing.T, specText, flags string) rows {
	t.Helper()
	const tiny = "input_distribution: {type: constant, params: {value: 100}}, output_distribution: {type: constant, params: {value: 10}}"
	write(t, "spec.yaml", strings.ReplaceAll(specText, "TINY", tiny))
	blis(t, "run --workload-spec spec.yaml --trace-output trace"+qwen+flags)
	return readRows(t, "trace.csv")
}

func near[T int | float64](t *testing.T, what string, got, want, tolerance T) {
	t.Helper()
	if !(math.Abs(float64(got-want)) <= float64(tolerance)) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

// serve starts a mock server with quick steps, and returns its address.
func serve(t *testing.T) string {
	s, err := scenario.Parse("mock", []byte("model: qwen/qwen3-14b\ncluster: {step_time: 1ms}\nserve: {listen: '127.0.0.1:0'}"))
	if err != nil {
		t.Fatal(err)
	}
	mock, err := runner.NewMock(t.Context(), s, runner.MockOptions{})
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() { served <- mock.Serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return fmt.Sprintf("http://%s", mock.Addr())
}
