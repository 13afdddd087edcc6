package calibrate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/measure/foreign"
	"github.com/loadline/loadline/internal/measure/store"
	"github.com/loadline/loadline/internal/sim/latency/fit"
	"github.com/loadline/loadline/internal/traffic/trace"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const (
	// maxRequests of a run are used. Each is simulated some hundred times, and more would add little.
	maxRequests = 5000
	maxRuns     = 1000
	aiperfFile  = "profile_export.jsonl"
	// aiperfSummary is read only where the requests were not kept.
	aiperfSummary = "profile_export_aiperf.json"
)

// ReadOptions may be left out.
type ReadOptions struct {
	// Only keeps the runs, or a table's rows, whose names match.
	Only *regexp.Regexp
	// Models is the folder of a table's model configs.
	Models string
}

// Read reads saved runs, BLIS traces, AIPerf exports and tables. It searches a folder that is none of these.
func Read(ctx context.Context, paths []string, o ReadOptions) (*Data, error) {
	r := &reader{ReadOptions: o}
	for _, path := range paths {
		if err := r.read(ctx, path); err != nil {
			return nil, err
		}
	}
	switch {
	case len(r.Runs) == 0 && len(r.Notices.Texts(notice.Warning)) > 0:
		return nil, badinput.Errorf("there is no run to calibrate on: %s", strings.TrimSuffix(r.Notices.Texts(notice.Warning)[0], "."))
	case len(r.Runs) == 0:
		return nil, badinput.Errorf("there is no run to calibrate on; check the paths, and --only if it is given")
	case len(r.Runs) > maxRuns:
		return nil, badinput.Errorf("there are %d runs; choose at most %d, all of one server, with --only", len(r.Runs), maxRuns)
	}
	if o.Models != "" && !slices.ContainsFunc(r.Runs, func(run *Run) bool { return run.point != nil }) {
		r.Notices.Warnf("models-unused", "--models had no effect: no table of points was read.")
	}
	r.holdOutAProbe()
	return &r.Data, nil
}

type reader struct {
	ReadOptions
	Data
}

func (r *reader) wants(name string) bool { return r.Only == nil || r.Only.MatchString(name) }

func (r *reader) read(ctx context.Context, path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return r.search(ctx, path)
	}
	runs, err := foreign.Read(path)
	for _, run := range runs {
		err = cmp.Or(err, r.addForeign(run))
	}
	if runs != nil || err != nil {
		return err
	}
	if name := filepath.Base(path); store.IsFolder(filepath.Dir(path)) && (name == store.RecordsFile || name == store.SummaryFile || name == store.SessionsFile) {
		return r.readFolder(ctx, filepath.Dir(path))
	}
	f, err := textfile.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	head, err := f.Head()
	switch {
	case err != nil:
		return err
	case textfile.IsJSON(head), traceHeader.Match(head):
		return r.readLog(ctx, path)
	}
	table, err := f.Table("load_kind", "arrival_time_us", "arrival_s", "input_tokens")
	switch {
	case err != nil:
		return err
	case table.Column("load_kind") != textfile.Absent:
		return r.readPoints(ctx, path)
	case table.Column("arrival_s") == textfile.Absent, table.Column("cached_tokens", "hash_ids", "prefix_id") != textfile.Absent:
		return r.readLog(ctx, path)
	case table.Column("e2e_ms") == textfile.Absent:
		return noTimings(path)
	}
	requests, err := readRequests(table)
	if err != nil {
		return err
	}
	return r.addLog(path, requests)
}

var traceHeader = regexp.MustCompile(`(?m)^trace_version *:`)

// IsScenario tells a scenario among calibrate's arguments from the header of a BLIS trace, which is YAML too.
func IsScenario(path string) bool {
	if ending := strings.ToLower(filepath.Ext(path)); ending != ".yaml" && ending != ".yml" {
		return false
	}
	text, err := textfile.Read(path)
	return err != nil || !traceHeader.Match(text)
}

// stageFile names what inference-perf saves for each level of load.
var stageFile = regexp.MustCompile(`^stage_\d+_lifecycle_metrics\.json$`)

func isLoneSummary(path string) bool {
	if filepath.Base(path) != aiperfSummary {
		return false
	}
	_, err := os.Stat(filepath.Join(filepath.Dir(path), aiperfFile))
	return err != nil
}

func (r *reader) search(ctx context.Context, dir string) error {
	found := false
	err := filepath.WalkDir(dir+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		switch {
		case err != nil:
			return badinput.At(path, 0, "", "%v", err)
		case entry.IsDir() && store.IsFolder(path):
			found = true
			return cmp.Or(r.readFolder(ctx, path), fs.SkipDir)
		case entry.Name() == aiperfFile, entry.Name() == "benchmarks.json", stageFile.MatchString(entry.Name()), isLoneSummary(path):
			found = true
			return r.read(ctx, path)
		}
		return ctx.Err()
	})
	if err == nil && !found {
		return badinput.At(dir, 0, "", "holds no saved run and no %s, nor other results of AIPerf, GuideLLM or inference-perf", aiperfFile)
	}
	return err
}

func (r *reader) readFolder(ctx context.Context, dir string) error {
	if !r.wants(dir) {
		return nil
	}
	saved, err := store.Open(dir)
	if err != nil {
		return err
	}
	switch summary := saved.Summary; {
	case len(saved.Scenario.Server.URLs) > 1 && summary.Mode == "bench", summary.Cluster != nil && len(summary.Cluster.Replicas) > 1:
		return badinput.At(dir, 0, "", "this run loaded several replicas, and calibrate needs a run of one")
	case len(summary.Models) > 1:
		return badinput.At(dir, 0, "", "this run is of several models, and a profile is of one server; measure each model by itself")
	case r.Model != "" && summary.Model != "" && summary.Model != r.Model:
		return badinput.At(dir, 0, "", "this run is of %s, and an earlier one of %s; a profile is of one server", summary.Model, r.Model)
	case len(saved.Scenario.Adapters) > 0:
		return badinput.At(dir, 0, "", "this run used LoRA adapters, whose cost a profile would take for the base model's; calibrate on a run without them")
	case len(summary.Invalid) > 0:
		r.Notices.Warnf("invalid-run-left-out", "%s is left out, because it is invalid: %s", dir, summary.Invalid[0])
		return nil
	case summary.Mode != "bench":
		r.Notices.Warnf("simulated-data", "%s is a simulation, so the profile says nothing of a real server.", dir)
	}
	r.learn(saved.Summary)
	warmUp := map[clock.Time]bool{}
	if err := saved.Records(func(record *result.Record) {
		if record.Warmup {
			warmUp[record.Sent] = true
		}
	}); err != nil {
		return err
	}
	requests, err := readTrace(ctx, pinned(dir))
	if err != nil {
		return err
	}
	for i := range requests {
		requests[i].scored = requests[i].scored && !warmUp[requests[i].sent]
	}
	before := len(r.Runs)
	err = r.add(dir, requests)
	for _, run := range r.Runs[before:] {
		run.HeldOut = saved.Scenario.Clients[heldOutClient] != nil
		run.whole = run.HeldOut || saved.Scenario.Clients[fittedClient] != nil
	}
	return err
}

func noTimings(path string) error {
	return badinput.At(path, 0, "", "holds no timings; give a results folder, another benchmark tool's results, a table of points, "+
		"or a log of requests with arrival_s, input_tokens, output_tokens, ttft_ms and e2e_ms")
}

// readLog reads any trace that records how long its requests took.
func (r *reader) readLog(ctx context.Context, path string) error {
	requests, err := readTrace(ctx, pinned(path))
	switch {
	case err != nil:
		return err
	case !slices.ContainsFunc(requests, func(q timedRequest) bool { return q.e2e > 0 }):
		return noTimings(path)
	}
	return r.addLog(path, requests)
}

// addLog is add for requests that may have gone to several replicas.
func (r *reader) addLog(name string, requests []timedRequest) error {
	before := len(r.Runs)
	err := r.add(name, requests)
	for _, run := range r.Runs[before:] {
		run.isLog = true
	}
	return err
}

func pinned(path string) *scenario.Trace {
	options := scenario.Default[scenario.Trace]()
	options.File, options.Replay = path, "pinned"
	return options
}

var errEnough = errors.New("enough requests")

// readTrace keeps what the prompts share, so that a replay hits the cache as the server did.
func readTrace(ctx context.Context, options *scenario.Trace) (requests []timedRequest, err error) {
	source, err := trace.Open(options, rng.Root(1), "")
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if !source.Timed() && options.Replay == "pinned" {
		return nil, noTimings(options.File)
	}
	if len(source.Models()) > 1 {
		return nil, badinput.At(options.File, 0, "", "its requests went to several models, and a profile is of one; split the file")
	}
	err = trace.Timeline(ctx, source, source.Timed(), func(r *trace.Request) error {
		outcome := r.Outcome
		if outcome.Known && outcome.Status == result.Rejected { // it put no load on the engine
			return nil
		}
		q := timedRequest{
			timing: timing{outcome.TTFT, max(0, outcome.E2E), r.Input, int(r.Node.Reply.Len)},
			sent:   r.At, prompt: slices.Clone(r.Prompt), reply: r.Node.Reply, scored: outcome.Known && outcome.Status == result.OK && outcome.E2E > 0,
		}
		if len(r.Session.Nodes) > 1 { // its turns are replayed as sessions of their own
			for i := range q.prompt {
				q.prompt[i].Private = false
			}
			q.reply.Private = false
		}
		requests = append(requests, q)
		if len(requests) > maxRequests {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return requests, err
}

// add makes a run of requests, unless --only leaves it out.
func (r *reader) add(name string, requests []timedRequest) error {
	if !r.wants(name) {
		return nil
	}
	if !slices.ContainsFunc(requests, func(q timedRequest) bool { return q.scored }) {
		r.Notices.Warnf("run-left-out", "%s is left out: it has no timed request that succeeded.", name)
		return nil
	}
	slices.SortStableFunc(requests, func(a, b timedRequest) int { return cmp.Compare(a.sent, b.sent) })
	if len(requests) > maxRequests {
		r.Notices.Notef("run-truncated", "%s: the first %d requests are used.", name, maxRequests)
		requests = requests[:maxRequests]
		// Those that outlast the cut had company that the replay lacks.
		for i, q := range requests {
			requests[i].scored = q.scored && q.sent+q.e2e <= requests[len(requests)-1].sent
		}
	}
	run := newRun(name, requests)
	r.distrustFirstTokens(run)
	r.Runs = append(r.Runs, run)
	return nil
}

// distrustFirstTokens finds times to first token that no engine gives, and that a load generator made up.
func (r *reader) distrustFirstTokens(run *Run) {
	means := window{run: run, to: len(run.requests)}.means(nil)
	streamed := slices.ContainsFunc(run.requests, func(q timedRequest) bool { return q.scored && q.ttft > 0 && q.ttft < q.e2e })
	single := !slices.ContainsFunc(run.requests, func(q timedRequest) bool { return q.scored && q.output > 1 })
	switch {
	case single:
		return
	case !streamed:
		r.Notices.Warnf("not-streamed", "%s was not streamed, so only its end-to-end times are used, which fix few terms.", run.Name)
	case means[fit.TTFT] < means[fit.TPOT]/2:
		r.Notices.Warnf("first-tokens-too-soon", "%s has first tokens that came sooner than a step takes, as when an empty chunk is timed; only its end-to-end times are used.", run.Name)
	default:
		return
	}
	for i := range run.requests {
		run.requests[i].ttft = result.Unknown
	}
}
