package veeksha

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/result"
)

const countsFile = "metrics/summary_stats.json"

// A file has its path within a new folder.
type file struct {
	path    string
	content atomicfile.Content
}

// writeAll goes on after a failure, so that as little as possible is lost. It returns the first.
func writeAll(dir string, files ...file) (err error) {
	for _, f := range files {
		err = cmp.Or(err, atomicfile.Replace(filepath.Join(dir, f.path), f.content))
	}
	return err
}

func (o *measuredRun) save() error {
	files := []file{{"config.yml", atomicfile.Bytes(o.resolved())}, {"health_check_results.txt", healthReport(o.health())}}
	if o.recordsTrace {
		inOrder := slices.SortedFunc(slices.Values(o.requests), func(a, b *sentRequest) int { return cmp.Or(cmp.Compare(a.Sent, b.Sent), a.id-b.id) })
		files = append(files, file{"traces/dispatch_trace.jsonl", lines(inOrder, dispatchOf)})
	}
	if o.performance != nil {
		files = append(files,
			file{countsFile, atomicfile.JSON(o.counts)},
			file{"metrics/request_level_metrics.jsonl", lines(o.succeeded, rowOf)},
			file{"metrics/slo_results.json", atomicfile.JSON(o.verdicts)},
			file{"metrics/throughput_metrics.json", atomicfile.JSON(throughputsOf(o.samples))},
			file{"metrics/prefill_stats.json", atomicfile.JSON(prefillStatsOf(o.succeeded))},
			file{"metrics/chrome_trace.json", atomicfile.CompactJSON(timelineOf(o.succeeded))})
		for _, m := range allMetrics {
			if values := o.samples[m.name]; len(values) > 0 {
				files = append(files, file{"metrics/" + m.name + ".csv", quantiles(m.title, values)})
			}
		}
	}
	if o.window != nil {
		files = append(files, file{"metrics/decode_window_metrics.json", atomicfile.JSON(o.window)})
	}
	return writeAll(o.dir, files...)
}

func lines[Line any](requests []*sentRequest, of func(*sentRequest) Line) atomicfile.Content {
	return func(w io.Writer) (err error) {
		encoder := json.NewEncoder(w)
		for i := 0; i < len(requests) && err == nil; i++ {
			err = encoder.Encode(of(requests[i]))
		}
		return err
	}
}

func table(rows [][]string) atomicfile.Content {
	return func(w io.Writer) (err error) {
		csv := textfile.NewCSVWriter(w)
		for _, row := range rows {
			err = cmp.Or(err, csv.Write(row...))
		}
		return errors.Join(err, csv.Flush())
	}
}

func quantiles(title string, values compat.Samples) atomicfile.Content {
	rows := [][]string{{"", "cdf", title}}
	for i := range 101 {
		q := float64(i) / 100
		rows = append(rows, []string{strconv.Itoa(i), compat.Decimal(q), compat.Decimal(values.Quantile(q))})
	}
	return table(rows)
}

// A row is a line of request_level_metrics.jsonl.
type row struct {
	ID               int       `json:"request_id"`
	Session          int       `json:"session_id"`
	SessionSize      int       `json:"session_total_requests"`
	ReadyAt          float64   `json:"scheduler_ready_at"`
	DispatchedAt     float64   `json:"scheduler_dispatched_at"`
	PickedUpAt       float64   `json:"client_picked_up_at"`
	CompletedAt      float64   `json:"client_completed_at"`
	ProcessedAt      float64   `json:"result_processed_at"`
	NewPrompt        int       `json:"num_delta_prompt_tokens"`
	Prompt           int       `json:"num_total_prompt_tokens"`
	PlannedNewPrompt int       `json:"target_num_delta_prompt_tokens"`
	Output           int       `json:"num_output_tokens"`
	PlannedOutput    int       `json:"num_requested_output_tokens"`
	Tokens           int       `json:"num_total_tokens"`
	Streamed         bool      `json:"is_stream"`
	TPOT             float64   `json:"tpot"`
	TTFC             float64   `json:"ttfc"`
	E2E              float64   `json:"end_to_end_latency"`
	Normalized       float64   `json:"normalized_end_to_end_latency"`
	Throughput       float64   `json:"output_throughput"`
	Gaps             []float64 `json:"tbc"`
}

func rowOf(r *sentRequest) row {
	sent, done, gaps := rounded(r.Sent.Seconds()), rounded(r.Done.Seconds()), r.gaps()
	for i := range gaps {
		gaps[i] = rounded(gaps[i])
	}
	return row{
		ID: r.id, Session: r.Session, SessionSize: r.sessionSize,
		ReadyAt: rounded(r.Due.Seconds()), DispatchedAt: sent, PickedUpAt: sent, CompletedAt: done, ProcessedAt: done,
		NewPrompt: r.newPrompt, Prompt: r.prompt, PlannedNewPrompt: r.plannedNewPrompt,
		Output: r.Output, PlannedOutput: r.plannedOutput, Tokens: r.prompt + r.Output, Streamed: r.First != result.Unknown,
		TPOT: rounded(r.tpot()), TTFC: rounded(r.ttfc()), E2E: rounded(r.e2e()), Normalized: rounded(r.normalized()), Throughput: rounded(r.throughput()), Gaps: gaps,
	}
}

// A dispatch is a line of dispatch_trace.jsonl.
type dispatch struct {
	ID          int                    `json:"request_id"`
	Session     int                    `json:"session_id"`
	SessionSize int                    `json:"session_size"`
	At          float64                `json:"dispatched_at"`
	Context     sessionContext         `json:"session_context"`
	Channels    map[string]textChannel `json:"channels,omitempty"`
	History     []message              `json:"history,omitzero"`
}

type textChannel struct {
	Text   json.RawMessage `json:"input_text"`
	Tokens int             `json:"target_prompt_tokens"`
}

type message struct {
	Role    string          `json:"role"`
	Content json.RawMessage `json:"content"`
}

func dispatchOf(r *sentRequest) dispatch {
	d := dispatch{ID: r.id, Session: r.Session, SessionSize: r.sessionSize, At: rounded(r.Sent.Seconds()), Context: r.context}
	var body struct {
		Prompt   json.RawMessage `json:"prompt"`
		Messages []message       `json:"messages"`
	}
	if json.Unmarshal(r.body, &body) != nil {
		return d
	}
	d.History = []message{}
	if last := len(body.Messages) - 1; last >= 0 {
		body.Prompt = body.Messages[last].Content
		d.History = body.Messages[:last]
	}
	d.Channels = map[string]textChannel{"text": {body.Prompt, r.plannedNewPrompt}}
	return d
}

// A timeline is in the Trace Event Format, which Perfetto opens. Each session is a process, and each request a thread.
type timeline struct {
	Events []timelineEvent `json:"traceEvents"`
}

type timelineEvent struct {
	Name       string  `json:"name"`
	Phase      string  `json:"ph"`
	StartUs    float64 `json:"ts"`
	DurationUs float64 `json:"dur"`
	Session    int     `json:"pid"`
	Node       int     `json:"tid"`
}

func timelineOf(requests []*sentRequest) timeline {
	t := timeline{[]timelineEvent{}}
	for _, r := range requests {
		sentUs, firstUs := r.Sent.Seconds()*1e6, r.ttfc()*1e6
		t.Events = append(t.Events, timelineEvent{"prefill", "X", sentUs, firstUs, r.Session, r.Node}, timelineEvent{"decode", "X", sentUs + firstUs, r.e2e()*1e6 - firstUs, r.Session, r.Node})
	}
	return t
}
