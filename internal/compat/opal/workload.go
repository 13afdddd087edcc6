package opal

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/files/hubcache"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/scenario"
)

// A stage becomes a native stage, and the one client that sends during it.
type stage struct {
	*config
	params       compat.Section
	path, client string // native paths, each ending in a dot
	timed        bool   // something other than a count ends it
}

func stageName(i int) string { return fmt.Sprintf("stage_%d", i) }

func (c *config) workload(workload compat.Section, timed bool) {
	list := workload.Key("stages")
	stages := list.Items()
	if !list.Given() {
		stages = []compat.Section{workload}
	} else if len(stages) == 0 {
		list.Failf("there is no stage; add one, or remove the key")
	}
	for i, section := range stages {
		name := stageName(i)
		native := scenario.Default[scenario.Stage]()
		native.Name, native.Clients = name, []string{name}
		s := stage{
			config: c, params: section.Key("workload_params"), timed: timed,
			path: fmt.Sprintf("stages.%d.", len(c.Scenario.Stages)), client: "clients." + name + ".",
		}
		c.Scenario.Stages = append(c.Scenario.Stages, native)
		c.Set(section, "clients."+name, "{}")
		s.translate(c.choice(section.Key("type"), "UniformReqRate", "ExponentialReqRate", "trace", "otel", "RAGWorkload", "SC25Workload"))
	}
	c.stages = len(stages)
}

func (s *stage) translate(kind string) {
	if limit := s.params.Key("time_duration_sec"); get(s.config, limit, -1.0) > 0 {
		s.Set(limit, s.path+"duration", compat.SecondsText(get(s.config, limit, -1.0)))
		s.timed = true
	}
	switch kind {
	case "trace":
		s.flatTrace()
	case "otel":
		s.spans()
	case "RAGWorkload":
		s.retrieval()
	case "SC25Workload":
		s.coldThenWarm()
	default:
		s.synthetic(kind == "ExponentialReqRate")
	}
	for _, key := range s.params.Unread() {
		if slices.Contains(stageKeys, key.Node().Key) {
			s.unused(kind+" does not read it", key)
		}
	}
}

// stageKeys are those of every type of workload. One is often left behind when a stage's type is changed.
var stageKeys = strings.Fields(`request_rate jitter prompt_size_min prompt_size_max output_tokens_min output_tokens_max
	default_prefix_length max_outstanding_requests trace_file chunk_size multiplier_to_sec tokenizer pretokenized inter_turn_multiplier
	max_concurrent_sessions num_documents document_size system_prompt_size docs_per_request output_tokens max_concurrent_requests`)

func (s *stage) synthetic(jittered bool) {
	s.pace(2, jittered, s.params.Key("max_outstanding_requests"), 32)
	s.lengths("input", s.params.Key("prompt_size_min"), s.params.Key("prompt_size_max"), 16384)
	s.lengths("output", s.params.Key("output_tokens_min"), s.params.Key("output_tokens_max"), 128)
	if prefix := s.params.Key("default_prefix_length"); get(s.config, prefix, 1024) != 0 {
		s.Set(prefix, s.client+"prefix", fmt.Sprintf("{name: shared, within: true, tokens: %d}", get(s.config, prefix, 1024)))
	}
}

func (s *stage) lengths(option string, least, most compat.Section, usualMost int) {
	high := get(s.config, most, max(usualMost, compat.Read(least, 0)))
	low := get(s.config, least, min(32, high))
	s.Set(cmp.Or(given(most), least), s.client+option, fmt.Sprintf("%d..%d", low, high))
}

// given is the key, or the zero Section if the user did not write it.
func given(key compat.Section) compat.Section {
	if key.Given() {
		return key
	}
	return compat.Section{}
}

// pace sets the rate, the cap on requests in flight, and the count of a generated stage.
func (s *stage) pace(usualRate float64, jittered bool, limit compat.Section, usualLimit int) {
	rate, jitter := s.params.Key("request_rate"), s.params.Key("jitter")
	if pass(s.config, rate, usualRate, s.client+"rate") == 0 {
		rate.Failf("write a rate above 0")
	}
	arrival := "constant"
	if !jittered {
		s.unused("UniformReqRate has even gaps", jitter)
	} else if cv := get(s.config, jitter, 0.0); cv != 0 {
		arrival = fmt.Sprintf("{process: jittered, cv: %g, first: start}", cv)
	}
	s.Set(jitter, s.client+"arrival", arrival)
	if n := get(s.config, limit, usualLimit); n > 0 {
		s.Set(limit, s.client+"concurrency", n)
		s.Set(limit, s.client+"arrival.when_full", "pause")
	}
	usualCount := 100
	if s.timed {
		usualCount = -1
	}
	if total := s.params.Key("total_requests"); get(s.config, total, usualCount) > 0 {
		pass(s.config, total, usualCount, s.path+"requests")
	} else if !s.timed {
		total.Failf("nothing would end this stage; give a count, time_duration_sec or simulation.simulation_time")
	}
}

func (s *stage) retrieval() {
	s.pace(1, true, s.params.Key("max_concurrent_requests"), 16)
	s.Set(s.params, s.client+"input", 0)
	s.Set(s.params, s.client+"documents.name", "corpus")
	documents := pass(s.config, s.params.Key("num_documents"), 10, s.client+"documents.count")
	pass(s.config, s.params.Key("document_size"), 16384, s.client+"documents.tokens")
	pass(s.config, s.params.Key("docs_per_request"), min(4, documents), s.client+"documents.per_request")
	pass(s.config, s.params.Key("output_tokens"), 128, s.client+"output")
	if system := s.params.Key("system_prompt_size"); get(s.config, system, 1024) != 0 {
		s.Set(system, s.client+"prefix", fmt.Sprintf("{name: system, tokens: %d}", get(s.config, system, 1024)))
	}
}

// coldThenWarm borrows the client of the native preset, and runs its two passes as one stage.
func (s *stage) coldThenWarm() {
	preset := scenario.New()
	s.Fail(preset.Set("include", "cold-warm"))
	for _, client := range preset.Clients {
		s.Scenario.Clients[strings.Split(s.client, ".")[1]] = client
		s.Set(s.params, s.path+"requests", 2*client.Distinct)
	}
	s.count("requests")
}

// count ends a stage that has an end of its own early, if total_requests says so.
func (s *stage) count(unit string) {
	switch total := s.params.Key("total_requests"); {
	case get(s.config, total, -1) > 0:
		pass(s.config, total, -1, s.path+unit)
	case get(s.config, total, -1) == 0:
		total.Failf("0 would send nothing; remove the stage, or write -1 for all")
	}
}

func (s *stage) traceFile() string {
	file := s.params.Key("trace_file")
	if !file.Given() {
		file.Failf("this stage needs a file to replay")
	}
	path, _ := s.locate(get(s.config, file, ""))
	s.Set(file, s.client+"trace.file", path)
	return path
}

func (s *stage) flatTrace() {
	s.traceFile()
	s.Set(s.params, s.client+"trace.namespace", "ids") // an id means the same text in every stage
	pass(s.config, s.params.Key("chunk_size"), 512, s.client+"trace.block_tokens")
	if unit := s.params.Key("multiplier_to_sec"); pass(s.config, unit, 1.0, s.client+"trace.time_unit", "s") == 0 {
		unit.Failf("write a multiplier above 0")
	}
	s.count("requests")
}

// templateTokens is what the chat templates of Llama 3 and Qwen add to a message.
const templateTokens = 5

func (s *stage) spans() {
	path := s.traceFile()
	pretokenized := s.flag(s.params.Key("pretokenized"), false)
	if tokenizer := s.params.Key("tokenizer"); pretokenized {
		s.unused("the trace is already tokenized", tokenizer)
	} else {
		s.tokenizer(tokenizer)
		s.Set(s.params, s.client+"trace.message_tokens", templateTokens)
	}
	stretch, think, slots := s.params.Key("multiplier_to_sec"), s.params.Key("inter_turn_multiplier"), s.params.Key("max_concurrent_sessions")
	if !pretokenized && isOneSession(path) {
		s.Set(s.params, s.client+"trace.replay", "pinned")
		s.Set(stretch, s.client+"trace.speed", 1/get(s.config, stretch, 1.0))
		s.unused("the spans of a single session are sent at their recorded times", think, slots)
		s.count("requests")
		return
	}
	s.Set(s.params, s.client+"trace.replay", "serial")
	s.Set(s.params, s.client+"trace.ignore_times", true) // sessions queue in the file's order, and keep their gaps
	s.Set(s.params, s.client+"arrival", "asap")
	s.Set(cmp.Or(given(think), stretch), s.client+"trace.think_scale", get(s.config, stretch, 1.0)*get(s.config, think, 1.0))
	if get(s.config, slots, 10) > 0 {
		pass(s.config, slots, 10, s.client+"concurrency")
	}
	s.count("sessions")
}

// isOneSession tells Opal's single-session files, which hold one object, from its others.
func isOneSession(path string) bool {
	file, err := textfile.Open(path)
	if err != nil {
		return false // reading the trace will say why
	}
	defer file.Close()
	head, _ := file.Head()
	return !strings.Contains(strings.ToLower(filepath.Base(path)), ".jsonl") && bytes.HasPrefix(bytes.TrimSpace(head), []byte("{"))
}

// tokenizer takes a path, or a Hugging Face name whose files are already in that library's cache.
func (s *stage) tokenizer(key compat.Section) {
	name := compat.Read(key, "")
	if name == "" {
		return
	}
	path, found := s.locate(name)
	cached := hubcache.Model(name).Files("tokenizer.json")
	switch {
	case !found && cached == nil:
		s.unused("it is neither a path nor in the Hugging Face cache, so token counts are estimated", key)
		return
	case !found:
		path = cached[0]
	}
	s.noteUse(key, name)
	s.Set(key, "tokenizer", path)
}
