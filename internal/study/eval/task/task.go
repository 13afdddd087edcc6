// Package task reads lm-evaluation-harness task files over local data, writes the
// prompts that the harness would, and marks the answers.
package task

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/study/eval/jinja"
)

const (
	maxShots       = 1000
	maxRepeats     = 1000
	maxChoices     = 1000
	maxTokens      = 1 << 20
	maxPromptBytes = 2 << 30 // of all tasks
)

// A Task is some questions, and the ways to mark their answers.
type Task struct {
	Name, Alias string
	Group       *Group // nil if it is scored only on its own
	Questions   []Question
	Available   int // questions, before the limit
	Shots       int

	MultipleChoice bool
	// The rest of these are for a task that generates.
	Stop      []string
	MaxTokens int                        // 0 if it states none
	Sampling  map[string]json.RawMessage // fields of the request
	Repeats   int

	// Measures are the figures that each answer is marked for.
	Measures []Measure
	// Config is the task file with its includes, and Version the version that it states.
	Config  map[string]json.RawMessage
	Version json.RawMessage
	Notices notice.List
}

// A Group is scored over all the questions of its tasks.
type Group struct {
	Name    string
	Metrics []string
}

var (
	formatKeys = []string{"doc_to_text", "doc_to_choice", "doc_to_target", "target_delimiter", "fewshot_delimiter"}
	taskKeys   = append([]string{
		"task", "task_alias", "tag", "metadata", "dataset_path", "dataset_name", "dataset_kwargs", "description", "output_type",
		"test_split", "validation_split", "training_split", "fewshot_split", "fewshot_config", "num_fewshot",
		"generation_kwargs", "repeats", "filter_list", "metric_list",
		"should_decontaminate", "doc_to_decontamination_query", "unsafe_code", // no score depends on these
	}, formatKeys...)
	// A name becomes part of a file's. Its length is checked apart: a counted repeat takes 10 ms to compile, at every start.
	namePattern = regexp.MustCompile(`^[\pL\d_][\pL\d_.+=() -]*$`)
)

const longestNameBytes = 128

// build adds a task. leaveOut, if not nil, picks rows that are not its own.
func (l *loader) build(config section, name string, group *Group, leaveOut func(document) bool) {
	t := l.describe(config, name)
	t.Group = group
	rows := func(split string, asked bool) []document {
		if leaveOut == nil {
			return l.split(config, split, asked)
		}
		return slices.DeleteFunc(l.split(config, split, asked), leaveOut)
	}
	w := newWriter(config, t)
	if l.err != nil {
		return
	}
	asked := rows(askedSplit(config), true)
	t.Available = len(asked)
	if l.Limit > 0 {
		asked = asked[:min(l.Limit, len(asked))]
	}
	if t.Shots > 0 {
		w.fillPool(config, rows)
	}
	for _, doc := range asked {
		if l.err == nil {
			l.err = w.add(doc)
		}
		l.bytes += w.lastBytes
		if l.bytes > maxPromptBytes {
			config.failf("the prompts take more than %d GiB; ask fewer questions with --limit", maxPromptBytes>>30)
		}
	}
	l.tasks = append(l.tasks, t)
}

func (l *loader) describe(config section, name string) *Task {
	for _, key := range config.keys() {
		if e := config.get(key); e.isFunction() && key != "doc_to_decontamination_query" {
			e.refuse("the Python function " + e.node.Value)
		}
	}
	config.allow(taskKeys...)
	switch {
	case !namePattern.MatchString(name) || len(name) > longestNameBytes:
		config.get("task").failf("give the task a name of letters, digits, - and _")
	case slices.ContainsFunc(l.tasks, func(t *Task) bool { return t.Name == name }):
		config.get("task").failf("the task %s is named twice", name)
	case askedSplit(config) == "":
		config.get("test_split").failf("name the split that holds the questions, such as test")
	}
	t := &Task{Name: name, Alias: config.get("task_alias").text(name), Repeats: 1, Version: config.get("metadata").section().get("version").json()}
	switch kind := config.get("output_type"); kind.text("generate_until") {
	case "multiple_choice":
		t.MultipleChoice = true
	case "generate_until":
		t.readGeneration(config)
		t.MaxTokens = cmp.Or(l.MaxTokens, t.MaxTokens)
	default:
		kind.refuse(kind.text(""))
	}
	shots := config.get("num_fewshot")
	t.Shots = shots.count(0, 0, maxShots)
	if l.Shots != nil && (t.Shots > 0 || !shots.given()) {
		t.Shots = *l.Shots
	} else if l.Shots != nil && *l.Shots > 0 {
		t.Notices.Warnf(notice.About("no-examples", name), "%s is asked without examples, since its file sets num_fewshot to 0.", name)
	}
	for _, text := range config.get("metadata").section().get("warning").texts() {
		t.Notices.Warnf(notice.About("task-warning", name), "%s", text)
	}
	t.Measures = readMeasures(config, t)
	t.keepConfig(config)
	return t
}

func (t *Task) keepConfig(config section) {
	t.Config = map[string]json.RawMessage{}
	for key, e := range config.entries {
		if e.given() && !e.isFunction() {
			e.err = new(error) // what is read has been checked, and the rest is only shown
			t.Config[key] = e.json()
		}
	}
	t.Config["task"], _ = json.Marshal(t.Name)
	t.Config["num_fewshot"], _ = json.Marshal(t.Shots)
}

func (t *Task) readGeneration(config section) {
	arguments := config.get("generation_kwargs").section()
	t.Repeats = config.get("repeats").count(1, 1, maxRepeats)
	t.Sampling = map[string]json.RawMessage{}
	t.Stop = []string{config.get("fewshot_delimiter").text("\n\n")}
	for _, key := range arguments.keys() {
		switch e := arguments.get(key); key {
		case "until":
			t.Stop = e.texts()
		case "max_gen_toks", "max_new_tokens", "max_tokens":
			t.MaxTokens = e.count(0, 1, maxTokens)
		case "do_sample": // a server goes by the temperature
		case "prompt", "messages", "n", "stop", "model":
			e.refuse("this member of a request")
		default:
			t.Sampling[key] = e.json()
		}
	}
	t.Stop = slices.DeleteFunc(t.Stop, func(stop string) bool { return stop == "" })
}

// A writer writes a task's questions.
type writer struct {
	task              *Task
	description       field
	question, example format
	sampler           sampler
	lastBytes         int
}

func newWriter(config section, t *Task) *writer {
	fewshot := config.get("fewshot_config").section().allow(append([]string{"sampler", "split", "samples"}, formatKeys...)...)
	w := &writer{task: t, description: newField(config.get("description")), question: newFormat(config.get)}
	w.example = newFormat(func(key string) setting { return firstGiven(fewshot.get(key), config.get(key)) })
	for _, key := range formatKeys[:3] {
		if !config.get(key).given() && (key != "doc_to_choice" || t.MultipleChoice) {
			config.get(key).failf("this key is missing; write a field's name, or a template such as {{question}}")
		}
	}
	kind := fewshot.get("sampler")
	w.sampler = sampler{first: kind.text("") == "first_n", generator: newGenerator()}
	if !w.sampler.first && kind.text("default") != "default" {
		kind.refuse("the sampler " + kind.text(""))
	}
	return w
}

func firstGiven(entries ...setting) setting {
	return entries[max(0, slices.IndexFunc(entries, setting.given))]
}

func (w *writer) fillPool(config section, rows func(split string, asked bool) []document) {
	fewshot := config.get("fewshot_config").section()
	split := firstGiven(fewshot.get("split"), config.get("fewshot_split"))
	w.sampler.holdsOwn = split.text("") == config.get("test_split").text("")
	if samples := fewshot.get("samples"); !split.given() && samples.given() {
		for _, sample := range samples.list() {
			w.sampler.pool = append(w.sampler.pool, document{sample.json(), samples.file, samples.node.Line})
		}
		w.sampler.holdsOwn = false
		return
	}
	name := firstGiven(split, config.get("training_split"), config.get("validation_split"), config.get("test_split")).text("")
	w.sampler.pool = rows(name, false)
	// The harness can show a question its own answer when it falls back on the split that is asked.
	w.sampler.holdsOwn = w.sampler.holdsOwn || name == askedSplit(config)
}

func (w *writer) add(doc document) error {
	t := w.task
	var opening strings.Builder
	description, err := w.description.of(doc.fields(), nil)
	if err != nil {
		return doc.errorf(t.Name, "%v", err)
	}
	if description != nil {
		opening.WriteString(jinja.Text(description))
	}
	examples := w.sampler.examples(t.Shots, doc)
	if len(examples) < t.Shots {
		return doc.errorf(t.Name, "%d rows are too few to give this question %d examples; ask for fewer with --shots", len(w.sampler.pool), t.Shots)
	}
	for _, example := range examples {
		text, err := w.example.example(example)
		if err != nil {
			return example.errorf(t.Name, "%v", err)
		}
		opening.WriteString(text)
	}
	q, err := w.question.ask(doc, opening.String(), t.MultipleChoice)
	if err == nil && slices.ContainsFunc(t.Measures, func(m Measure) bool { return m.overlap != nil }) {
		err = q.readReferences()
	}
	if err != nil {
		return doc.errorf(t.Name, "%v", err)
	}
	t.Questions, w.lastBytes = append(t.Questions, q), (opening.Len()+len(doc.json))*max(1, len(q.Choices))
	return nil
}
