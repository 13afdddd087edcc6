// Package foreign reads the results of other load generators: vllm bench serve,
// SGLang's bench_serving, GuideLLM, inference-perf and AIPerf.
package foreign

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/result"
)

const (
	maxFileBytes = 512 << 20
	maxRequests  = 1_000_000
	maxRuns      = 1000
	maxTokens    = 100_000_000
	// longestSeconds is beyond any time since 1970, and within a clock.Time.
	longestSeconds = 4e9
)

// A Run is one benchmark of another tool.
type Run struct {
	Name, Tool, Model string
	// Stated holds the figures that the tool worked out itself. A percentile that it does not give is 0.
	Stated result.Figures
	// Requests is empty unless the file lists them.
	Requests []Request
	// Rate and Concurrency are the load that was asked for. Each is 0 if it had no limit, or is not known.
	Rate        float64
	Concurrency int
	// KnowsLoad is false if the file does not say how the requests were paced.
	KnowsLoad bool
	// HasTurns says that the requests belong to conversations.
	HasTurns bool

	err error // the first value that could not be read
}

// A Request is one row of a run. Sent and TTFT may be result.Unknown.
type Request struct {
	Sent, TTFT, E2E clock.Time
	Input, Output   int
	Failed, Warmup  bool
	// gaps lists the seconds between its tokens or chunks, where the file does.
	gaps gjson.Result
}

// signature matches a field that stands near the start of each tool's files, and in none of ours.
var signature = regexp.MustCompile(`"(completed|mean_ttft_ms|benchmarks|guidellm_version|load_summary|request_latency|request_throughput|request_start_ns)"\s*:|"end_time"\s*:[^{}]*"(request|info|error)"`)

// usualFiles are looked for in a tool's output folder, those with more detail first.
var usualFiles = []string{"profile_export.jsonl", "profile_export_aiperf.json", "benchmarks.json", "per_request_lifecycle_metrics.json", "summary_lifecycle_metrics.json"}

// pythonNumbers replaces the values that Python writes and JSON lacks, such as an unlimited rate.
var pythonNumbers = strings.NewReplacer(`": Infinity`, `": null`, `":Infinity`, `":null`, `": NaN`, `": null`, `":NaN`, `":null`)

var runSuffix = regexp.MustCompile(`^(.+)#(\d+)$`)

// Read returns the runs in a file or a tool's folder, or only the n-th if the path ends in #n.
// It returns no runs and no error for anything that is not another tool's results.
func Read(path string) ([]*Run, error) {
	parts := runSuffix.FindStringSubmatch(path)
	if _, err := os.Stat(path); err == nil || parts == nil {
		return readFile(fileIn(path))
	}
	runs, err := readFile(fileIn(parts[1]))
	if n, _ := strconv.Atoi(parts[2]); n >= 1 && n <= len(runs) {
		return runs[n-1 : n], err
	}
	if len(runs) == 0 {
		return nil, err
	}
	return nil, badinput.At(parts[1], 0, "", "there is no run #%s; it has %d, which count from 1", parts[2], len(runs))
}

func fileIn(path string) string {
	for _, name := range usualFiles {
		if _, err := os.Stat(filepath.Join(path, name)); err == nil && !store.IsFolder(path) {
			return filepath.Join(path, name)
		}
	}
	return path
}

func looksForeign(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := textfile.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head, err := f.Head()
	return err == nil && textfile.IsJSON(head) && signature.Match(head)
}

func readFile(path string) ([]*Run, error) {
	if !looksForeign(path) {
		return nil, nil
	}
	text, err := textfile.ReadUpTo(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	runs, err := parse(pythonNumbers.Replace(string(text)))
	if err != nil {
		return nil, badinput.At(path, 0, "", "%v", err)
	}
	for i, run := range runs {
		run.Name = filepath.Clean(path)
		if len(runs) > 1 {
			run.Name += "#" + strconv.Itoa(i+1)
		}
	}
	return runs, nil
}

// parse reads one JSON document, or one on each line. An object is a run, a report of several, or a request of the one run.
func parse(text string) (runs []*Run, err error) {
	var listed *Run
	add := func(_, object gjson.Result) bool {
		switch {
		case object.Get("metadata.request_start_ns").Exists():
			listed = cmp.Or(listed, &Run{Tool: "AIPerf"})
			listed.addAIPerfRecord(object)
		case object.Get("end_time").Exists() && object.Get("info").Exists():
			listed = cmp.Or(listed, &Run{Tool: "inference-perf"})
			listed.addInferencePerfRequest(object)
		case listed != nil:
			listed.fail("item %d is not a request, as those before it are", len(listed.Requests)+1)
		default:
			runs = append(runs, runsOf(object)...)
		}
		return len(runs) <= maxRuns && (listed == nil || listed.err == nil)
	}
	gjson.ForEachLine(text, func(document gjson.Result) bool {
		switch {
		case !isWhole(document.Raw):
			err = syntaxError(text, document.Raw)
		case document.IsArray():
			document.ForEach(add)
		default:
			return add(gjson.Result{}, document)
		}
		return err == nil
	})
	if listed != nil {
		runs = append(runs, listed)
	}
	if len(runs) > maxRuns {
		return nil, fmt.Errorf("it has more than the limit of %d runs", maxRuns)
	}
	for _, run := range runs {
		if len(run.Requests)+run.Stated.Requests.Total == 0 {
			run.fail("it counts no requests")
		}
		if err == nil && run.err != nil {
			err = fmt.Errorf("as results of %s: %w", run.Tool, run.err)
		}
	}
	return runs, err
}

// isWhole uses the standard library, whose check is limited in depth.
func isWhole(document string) bool { return json.Valid([]byte(document)) }

// syntaxError names the line of text at which one of its documents stops being JSON.
func syntaxError(text, document string) error {
	err := json.Unmarshal([]byte(document), new(struct{}))
	at := max(0, strings.Index(text, document))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		at = min(at+max(0, int(syntax.Offset)-1), len(text))
	}
	return fmt.Errorf("line %d is not valid JSON: %w; was the file copied whole, and with nothing added?", 1+strings.Count(text[:at], "\n"), err)
}

func (r *Run) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// number reads a figure that is 0 if it is absent.
func (r *Run) number(value gjson.Result, limit float64) float64 {
	if value.Type == gjson.String {
		r.fail("%s is in quotes, where the tool writes a number", textfile.Quote(value.Str))
		return 0
	}
	if value.Type != gjson.Null && (value.Type != gjson.Number || value.Num < 0 || value.Num > limit) {
		r.fail("%s is not a number from 0 to %g", textfile.Quote(value.Raw), limit)
		return 0
	}
	return value.Num
}

func (r *Run) count(value gjson.Result) int { return int(r.number(value, maxTokens)) }

// span reads a time in some unit of seconds. It is result.Unknown if it is absent.
func (r *Run) span(value gjson.Result, unit float64) clock.Time {
	if value.Type == gjson.Null {
		return result.Unknown
	}
	return clock.Seconds(r.number(value, longestSeconds/unit) * unit)
}

func (r *Run) add(q Request) {
	if q.TTFT == 0 {
		q.TTFT = result.Unknown
	}
	switch {
	case len(r.Requests) == maxRequests:
		r.fail("it has more than the limit of %d requests", maxRequests)
	case !q.Failed && (q.E2E <= 0 || q.TTFT > q.E2E):
		r.fail("request %d needs a latency above 0, and no less than its time to first token", len(r.Requests)+1)
	default:
		r.Requests = append(r.Requests, q)
	}
}

// first returns the first of some paths that has a value.
func first(object gjson.Result, paths ...string) gjson.Result {
	for _, path := range paths {
		if value := object.Get(path); path != "" && value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}
