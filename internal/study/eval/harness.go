package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/study/eval/task"
	"github.com/loadline/loadline/result"
)

const resultsFile = "results.json"

// HarnessResults is lm-evaluation-harness's results file. Its maps are by task or group.
type HarnessResults struct {
	Results        map[string]body            `json:"results"`
	Groups         map[string]body            `json:"groups,omitempty"`
	GroupSubtasks  map[string][]string        `json:"group_subtasks"`
	Configs        map[string]body            `json:"configs"`
	Versions       map[string]json.RawMessage `json:"versions"`
	Shots          map[string]int             `json:"n-shot"`
	HigherIsBetter map[string]map[string]bool `json:"higher_is_better"`
	Samples        map[string]sampleCounts    `json:"n-samples"`
	ModelSource    string                     `json:"model_source"`
	ModelName      string                     `json:"model_name"`
	// Unanswered is not in the harness's own, which ends at a request that fails.
	Unanswered map[string]unanswered `json:"n-unanswered"`
}

type sampleCounts struct {
	Original  int `json:"original"`
	Effective int `json:"effective"`
}

type unanswered struct {
	Failed   int `json:"failed"`
	TimedOut int `json:"timed_out"`
}

// Harness lays the scores out as the harness does.
func (s *Sheet) Harness(model string) *HarnessResults {
	h := &HarnessResults{
		Results: map[string]body{}, Groups: map[string]body{}, GroupSubtasks: map[string][]string{}, Configs: map[string]body{},
		Versions: map[string]json.RawMessage{}, Shots: map[string]int{}, HigherIsBetter: map[string]map[string]bool{},
		Samples: map[string]sampleCounts{}, Unanswered: map[string]unanswered{}, ModelSource: "loadline", ModelName: model,
	}
	for i := range s.Scores {
		h.addScore(&s.Scores[i])
	}
	for _, t := range s.tasks {
		h.Results[t.Name]["alias"] = encode(t.Alias)
		h.Configs[t.Name] = t.Config
		h.Versions[t.Name] = t.Version
		h.Shots[t.Name] = t.Shots
		h.Samples[t.Name] = sampleCounts{t.Available, h.Samples[t.Name].Effective}
		if g := t.Group; g != nil && h.Results[g.Name] != nil {
			h.Groups[g.Name] = h.Results[g.Name]
			h.GroupSubtasks[g.Name] = append(h.GroupSubtasks[g.Name], t.Name)
			delete(h.Samples, g.Name)
		}
	}
	return h
}

func (h *HarnessResults) addScore(s *Score) {
	if h.Results[s.Task] == nil {
		h.Results[s.Task] = body{"name": encode(s.Task), "alias": encode(s.Task), "sample_len": encode(s.Counts.Questions)}
		h.HigherIsBetter[s.Task] = map[string]bool{}
	}
	stderr := encode("N/A")
	if s.Stderr != nil {
		stderr = encode(*s.Stderr)
	}
	h.Results[s.Task][s.Metric+","+s.Filter], h.Results[s.Task][s.Metric+"_stderr,"+s.Filter] = encode(s.Value), stderr
	h.HigherIsBetter[s.Task][s.Metric] = true
	h.Samples[s.Task] = sampleCounts{Effective: s.Counts.Questions}
	h.Unanswered[s.Task] = unanswered{s.Counts.Failed, s.Counts.TimedOut}
}

// save writes the results, and each task's questions and replies.
func (s *Sheet) save(dir, model string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return atomicfile.WriteError(dir, err)
	}
	err := atomicfile.Create(filepath.Join(dir, resultsFile), atomicfile.JSON(s.Harness(model)))
	for _, t := range s.tasks {
		err = cmp.Or(err, atomicfile.Create(filepath.Join(dir, "samples_"+t.Name+".jsonl"), func(w io.Writer) error { return s.writeSamples(w, t) }))
	}
	return err
}

// writeSamples writes a line for each filter and question.
func (s *Sheet) writeSamples(w io.Writer, t *task.Task) error {
	var filters []string
	scores := map[string][]*Score{}
	for i := range s.Scores {
		if score := &s.Scores[i]; score.Task == t.Name {
			scores[score.Filter] = append(scores[score.Filter], score)
			if len(scores[score.Filter]) == 1 {
				filters = append(filters, score.Filter)
			}
		}
	}
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	for _, filter := range filters {
		for i, m := range scores[filter][0].marks {
			line, metrics := m.sample(), []string{}
			for _, score := range scores[filter] {
				line[score.Metric] = encode(score.marks[i].point())
				metrics = append(metrics, score.Metric)
			}
			line["filter"], line["metrics"] = encode(filter), encode(metrics)
			if err := lines.Encode(line); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m mark) sample() body {
	p, q := m.questionState, m.questionState.question()
	arguments, replies, found := map[string]body{}, []json.RawMessage{}, []json.RawMessage{}
	if !p.task.MultipleChoice {
		options := body{"until": encode(p.task.Stop)}
		maps.Copy(options, p.task.Sampling)
		arguments["gen_args_0"] = body{"arg_0": encode(q.Prompt), "arg_1": encode(options)}
		if p.status == result.OK {
			replies, found = append(replies, encode(p.replies)), append(found, encode(m.found))
		}
	}
	for i, c := range q.Choices {
		arguments[fmt.Sprintf("gen_args_%d", i)] = body{"arg_0": encode(c.Context), "arg_1": encode(c.Continuation)}
	}
	for _, l := range m.likelihoods {
		pair := []string{strconv.FormatFloat(l.Log, 'g', -1, 64), map[bool]string{true: "True", false: "False"}[l.Greedy]}
		replies, found = append(replies, encode([][]string{pair})), append(found, encode(pair))
	}
	line := body{
		"doc_id": encode(p.index), "doc": q.Document, "target": encode(q.Target), "arguments": encode(arguments),
		"resps": encode(replies), "filtered_resps": encode(found), "status": encode(p.status.String()),
	}
	if p.reason != "" {
		line["reason"] = encode(p.reason)
	}
	return line
}

// readScores takes every figure out of a results file that the harness wrote.
func readScores(file []byte) (scores []Score) {
	whole := gjson.ParseBytes(file)
	groupOf := map[string]string{}
	whole.Get("group_subtasks").ForEach(func(group, fields gjson.Result) bool {
		figures := slices.Collect(maps.Keys(whole.Get("results").Map()[group.Str].Map()))
		if slices.ContainsFunc(figures, func(key string) bool { return strings.Contains(key, ",") }) {
			for _, member := range fields.Array() {
				groupOf[member.Str] = group.Str
			}
		}
		return true
	})
	whole.Get("results").ForEach(func(name, figures gjson.Result) bool {
		figures.ForEach(func(key, value gjson.Result) bool {
			metric, filter, isFigure := strings.Cut(key.Str, ",")
			if isFigure && isFinite(value) && !strings.HasSuffix(metric, "_stderr") {
				score := Score{Task: name.Str, Group: groupOf[name.Str], Metric: metric, Filter: filter, Value: value.Num}
				if stderr := figures.Map()[metric+"_stderr,"+filter]; isFinite(stderr) {
					score.Stderr = &stderr.Num
				}
				scores = append(scores, score)
			}
			return true
		})
		return true
	})
	return scores
}

// isFinite is false for the NaN and Infinity that Python writes.
func isFinite(v gjson.Result) bool { return v.Type == gjson.Number && v.Num-v.Num == 0 }
