package aiperf

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/scenario"
)

const (
	usualURL            = "http://localhost:8000"
	usualTimeoutSeconds = 21600
)

// readServer asks for no more than AIPerf does: no ignore_eos, and no key from the environment.
func (t *translator) readServer() {
	s := &t.scenario.Server
	t.readModels()
	s.URLs = addresses(t.flag("--url"), list(t.flag("--url")))
	if len(s.URLs) == 0 {
		s.URLs = []scenario.Address{usualURL}
	}
	t.choice("--url-strategy", "", "round_robin")
	t.choice("--transport", "", "http")
	t.readEndpoint()
	s.Path = compat.Read(t.flag("--endpoint"), "")
	s.APIKey = compat.Read(t.flag("--api-key"), "")
	s.APIKeyEnv = "none"
	s.SessionHeader = compat.Read(t.flag("--session-header"), "X-Correlation-ID")
	s.ResetCache = t.isOn("--reset-kv-cache")
	if path := t.flag("--reset-kv-cache-path"); !slices.Contains([]string{"/reset_prefix_cache", "/flush_cache"}, compat.Read(path, "/flush_cache")) {
		path.Refuse("the cache is reset through /reset_prefix_cache, or else /flush_cache")
	}
	s.Wait = compat.Seconds(t.amount("--wait-for-model-timeout", 0))
	s.Silence = compat.Seconds(t.positive("--request-timeout-seconds", usualTimeoutSeconds))
	t.client.Timeout = s.Silence
	s.Template = "extra"
	t.serverCounts = t.isOn("--use-server-token-count")
	if t.isOn("--apply-chat-template") {
		s.Template = "included"
		t.serverCounts = true
	}
	t.readReplies()
	t.readConnections()
	t.readFields()
	t.readTokenizer()
	t.readTelemetry()
}

// endpointTypes give the native endpoint, and for rerank its style.
var endpointTypes = map[string][2]string{
	"chat": {"chat"}, "completions": {"completions"}, "responses": {"responses"}, "messages": {"messages"},
	"embeddings": {"embeddings"}, "nim_embeddings": {"embeddings"},
	"cohere_rankings": {"rerank", "cohere"}, "hf_tei_rankings": {"rerank", "tei"}, "nim_rankings": {"rerank", "nim"}, "rankings": {"rerank", "nim"},
}

func (t *translator) readEndpoint() {
	const flag = "--endpoint-type"
	s := &t.scenario.Server
	others := strings.Fields(`audio_transcription chat_embeddings huggingface_generate image_generation image_edit video_generation image_retrieval solido_rag raw template`)
	t.endpointType = t.choice(flag, "chat", append(slices.Sorted(maps.Keys(endpointTypes)), others...)...)
	native, ok := endpointTypes[t.endpointType]
	if !ok {
		t.flag(flag).Refuse("the APIs measured are chat, completions, responses, messages, embeddings and the three for rankings")
		return
	}
	s.Endpoint, s.RerankStyle = native[0], cmp.Or(native[1], s.RerankStyle)
}

// readTelemetry reads dcgm-exporter only when asked, and then by default at its usual port on this machine.
func (t *translator) readTelemetry() {
	flag, s := t.flag("--gpu-telemetry"), &t.scenario.Server
	t.excludes("--gpu-telemetry", "--no-gpu-telemetry")
	words := slices.DeleteFunc(list(flag), func(word string) bool { return word == "dashboard" })
	if slices.ContainsFunc(words, func(word string) bool { return word == "pynvml" || word == "amdsmi" || strings.HasSuffix(word, ".csv") }) {
		flag.Ignore("GPU metrics are read only from dcgm-exporter; give its address")
		return
	}
	if flag.Given() && len(words) == 0 {
		words = []string{"localhost:9400"}
	}
	s.GPUMetricsURLs = addresses(flag, words)
}

func (t *translator) readModels() {
	const flag = "--model"
	models := list(t.flag(flag))
	if word := t.flag(""); len(models) == 0 {
		models = list(word)
	} else if word.Given() {
		t.flag(flag).Failf("the model is named twice, or a word follows no flag that takes it; see --help")
	}
	order := t.choice("--model-selection-strategy", "round_robin", "round_robin", "random")
	if len(models) == 0 {
		t.flag(flag).Failf("name the model, like --model Qwen/Qwen3-0.6B")
		return
	}
	t.scenario.Model = models[0]
	if len(models) > 1 {
		t.scenario.Server.Models = models
		if order == "random" {
			t.scenario.Server.ModelOrder = order
		}
	}
}

func addresses(flag compat.Section, words []string) (all []scenario.Address) {
	for _, word := range words {
		var address scenario.Address
		if err := address.UnmarshalText([]byte(word)); err != nil {
			flag.Failf("%v", err)
		}
		all = append(all, address)
	}
	return all
}

func (t *translator) readReplies() {
	s := &t.scenario.Server
	if !s.Generates() {
		s.Stream = false
		t.ignore("the endpoint writes no text", "--streaming", "--use-legacy-max-tokens")
		return
	}
	s.Stream = t.isOn("--streaming")
	s.IgnoreEOS = new(false)
	s.CapField = "max_completion_tokens"
	s.RecordChunks = s.Stream
	if t.isOn("--use-legacy-max-tokens") || s.API() != "chat" {
		s.CapField = "max_tokens"
	}
	if s.API() == "responses" {
		s.CapField = "max_output_tokens"
	}
}

func (t *translator) readConnections() {
	s := &t.scenario.Server
	reuse := t.choice("--connection-reuse-strategy", "pooled", "pooled", "never", "sticky_user_sessions")
	s.HTTP, s.Reuse = "1.1", reuse != "never"
	if reuse == "sticky_user_sessions" {
		t.flag("--connection-reuse-strategy").Refuse("a session has no connection of its own; route on the X-Correlation-ID header")
	}
	t.excludes("--server-metrics", "--no-server-metrics")
	s.MetricsURLs = addresses(t.flag("--server-metrics"), list(t.flag("--server-metrics")))
	if t.isOn("--no-server-metrics") {
		s.Scrape = 0
	}
}

func (t *translator) readTokenizer() {
	flag := t.flag("--tokenizer")
	name := compat.Read(flag, "")
	if _, err := os.Stat(name); err == nil {
		t.scenario.Tokenizer = name
	} else {
		flag.Ignore("there is no such file and none is downloaded, so the server counts the tokens")
	}
}

func (t *translator) readFields() {
	s := &t.scenario.Server
	s.Extra = fields(t.flag("--extra-inputs"), scalar)
	if t.isOn("--per-chunk-usage") && s.Stream && s.Extra["stream_options"] == "" {
		s.Extra["stream_options"] = `{"include_usage":true,"continuous_usage_stats":true}`
	}
	for name, value := range fields(t.flag("--header"), quoted) {
		if s.Headers == nil {
			s.Headers = map[string]string{}
		}
		text := string(value)
		_ = json.Unmarshal([]byte(value), &text) // a number stays as it is written
		s.Headers[name] = text
	}
}

func fields(flag compat.Section, convert func(string) scenario.JSON) map[string]scenario.JSON {
	all := map[string]scenario.JSON{}
	for _, item := range flag.Items() {
		if err := parseFields(all, compat.Read(item, ""), convert); err != nil {
			item.Failf("%v", err)
		}
	}
	return all
}

// parseFields reads a JSON object, or name:value pairs with commas between. Its errors quote nothing, since a header may hold a key.
func parseFields(into map[string]scenario.JSON, text string, convert func(string) scenario.JSON) error {
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "{") {
		var object map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &object) != nil {
			return errors.New("this is not a JSON object; put it in single quotes, like '{\"temperature\": 0}'")
		}
		for name, value := range object {
			into[name] = scenario.JSON(value)
		}
		return nil
	}
	for _, pair := range splitPairs(text) {
		name, value, ok := strings.Cut(pair, ":")
		name = strings.TrimSpace(name)
		if !ok || name == "" {
			return errors.New("write name:value, or a JSON object")
		}
		into[name] = convert(strings.TrimSpace(value))
	}
	return nil
}

var opensPair = regexp.MustCompile(`^\s*[\w.-]+:`)

// splitPairs cuts at each comma that a name follows, unless it is inside a JSON value.
func splitPairs(text string) (pairs []string) {
	depth, start := 0, 0
	for i, c := range text {
		switch {
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth <= 0 && opensPair.MatchString(text[i+1:]):
			pairs, start = append(pairs, text[start:i]), i+1
		}
	}
	return append(pairs, text[start:])
}

// scalar takes for JSON whatever reads as JSON, so 007 stays text.
func scalar(text string) scenario.JSON {
	switch word := strings.ToLower(text); {
	case word == "none":
		return "null"
	case word == "true" || word == "false" || word == "null":
		return scenario.JSON(word)
	case json.Valid([]byte(text)):
		return scenario.JSON(text)
	}
	return quoted(text)
}

func quoted(text string) scenario.JSON {
	encoded, _ := json.Marshal(text) // a string always marshals
	return scenario.JSON(encoded)
}
