package trace

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/scenario"
)

// A message is one turn of a chat, in any of the ways that files write them.
type message struct {
	role  call.Role
	text  string
	media []call.Media
}

var errNoMessages = errors.New(`must be a list of messages such as [{"role": "user", "content": "Hello"}]`)

var roles = map[string]call.Role{
	"user": call.User, "human": call.User, "prompter": call.User,
	"assistant": call.Assistant, "gpt": call.Assistant, "chatgpt": call.Assistant, "bing": call.Assistant, "bard": call.Assistant,
	"model": call.Assistant, "bot": call.Assistant, "ai": call.Assistant, "function_call": call.Assistant,
	"system": call.System, "developer": call.System,
	"tool": call.Tool, "function": call.Tool, "observation": call.Tool, "ipython": call.Tool,
}

func roleOf(speaker string, options *scenario.Trace) (role call.Role, known bool) {
	switch {
	case speaker != "" && speaker == options.UserRole:
		return call.User, true
	case speaker != "" && speaker == options.AssistantRole:
		return call.Assistant, true
	}
	role, known = roles[strings.ToLower(strings.TrimSpace(speaker))]
	return role, known
}

// firstOf is the first of an object's members that is there and not null. Empty names are skipped.
func firstOf(object gjson.Result, names ...string) gjson.Result {
	for _, name := range names {
		if name == "" {
			continue
		}
		if value := object.Get(gjson.Escape(name)); value.Type != gjson.Null {
			return value
		}
	}
	return gjson.Result{}
}

// unquoted reads JSON that may be held in a string.
func unquoted(value gjson.Result) gjson.Result {
	if value.Type == gjson.String && gjson.Valid(value.Str) {
		return gjson.Parse(value.Str)
	}
	return value
}

func compact(value gjson.Result) string {
	if value.Type == gjson.JSON {
		return value.Get("@ugly").Raw
	}
	return value.String()
}

// parseMessages reads OpenAI's, ShareGPT's or OpenTelemetry's messages. plain is
// false if they hold more than speakers, text and media.
func parseMessages(list gjson.Result, options *scenario.Trace) (messages []message, plain bool, err error) {
	if !list.IsArray() {
		return nil, false, errNoMessages
	}
	plain = true
	parts := 0
	for _, item := range items(list) {
		speaker := firstOf(item, options.Columns.Role, "role", "from")
		role, known := roleOf(speaker.String(), options)
		switch {
		case !speaker.Exists():
			return nil, false, errors.New("a message has no role; if another key holds the speaker, set trace.columns.role")
		case !known:
			return nil, false, fmt.Errorf("the speaker %s is unknown; set trace.user_role or trace.assistant_role to it", textfile.Quote(speaker.String()))
		}
		m := message{role: role}
		content, calls := firstOf(item, options.Columns.Content, "content", "value", "parts", "text"), item.Get("tool_calls")
		parts += max(1, length(content)) + length(calls)
		if parts > maxMessageParts {
			return nil, false, fmt.Errorf("there are more than the limit of %d messages and parts of messages", maxMessageParts)
		}
		m.addContent(content, calls)
		plain = plain && length(calls) == 0 && role != call.Tool
		messages = append(messages, m)
	}
	return messages, plain, nil
}

// addLines adds the lines that are not empty.
func (m *message) addLines(lines ...string) {
	lines = slices.DeleteFunc(append([]string{m.text}, lines...), func(line string) bool { return line == "" })
	m.text = strings.Join(lines, "\n")
}

func toolCallText(function gjson.Result) string {
	return `{"name": "` + function.Get("name").String() + `", "arguments": ` + compact(unquoted(function.Get("arguments"))) + `}`
}

// systemMessage is what a chat template puts before the messages. It is nil if there are no instructions and no tools.
func systemMessage(instructions, tools gjson.Result) ([]message, error) {
	if list := unquoted(instructions); list.IsArray() {
		instructions = list
	}
	if length(instructions) > maxMessageParts {
		return nil, fmt.Errorf("the system prompt has more than the limit of %d parts", maxMessageParts)
	}
	system := message{role: call.System}
	system.addContent(instructions, gjson.Result{})
	tools = unquoted(tools)
	if !tools.IsArray() || length(tools) > 0 {
		system.addLines(compact(tools))
	}
	if system.text == "" {
		return nil, nil
	}
	return []message{system}, nil
}

// placeholder matches what gateways log in place of a prompt that they may not keep.
var placeholder = regexp.MustCompile(`(?i)^\W*(redacted|masked|omitted)(\W+by\W+\w+)?\W*$|^__redacted__$`)

// isRedacted reports whether messages hold nothing but placeholders.
func isRedacted(messages []message) bool {
	const longestPlaceholder = 64
	return !slices.ContainsFunc(messages, func(m message) bool {
		return len(m.media) > 0 || len(m.text) > longestPlaceholder || m.text != "" && !placeholder.MatchString(m.text)
	})
}

// addContent reads a string or a list of parts, and then the message's tool calls.
func (m *message) addContent(content, toolCalls gjson.Result) {
	var lines []string
	for _, part := range items(content) {
		switch kind := part.Get("type").String(); {
		case !part.IsObject():
			lines = append(lines, part.String())
		case kind == "tool_call":
			lines = append(lines, toolCallText(part))
		case kind == "image_url", kind == "audio_url", kind == "video_url":
			source := cmp.Or(part.Get(kind+".url").String(), part.Get(kind).String())
			m.media = append(m.media, call.Media{Kind: call.MediaKind(strings.TrimSuffix(kind, "_url")), Source: source})
		case kind == "input_audio":
			m.media = append(m.media, mediaAt(call.Audio, part.Get("input_audio.format").String()+","+part.Get("input_audio.data").String(), ""))
		case kind == "uri", kind == "blob":
			m.media = append(m.media, otelMedia(part))
		default:
			words := firstOf(part, "text", "content", "thinking", "result", "response")
			if !words.Exists() {
				words = part
			}
			lines = append(lines, compact(words))
		}
	}
	for _, toolCall := range items(toolCalls) {
		lines = append(lines, toolCallText(toolCall.Get("function")))
	}
	m.addLines(lines...)
}

func otelMedia(part gjson.Result) call.Media {
	media := call.Media{Kind: call.Image, Source: part.Get("uri").String()}
	if kind := call.MediaKind(part.Get("modality").String()); kind == call.Audio || kind == call.Video {
		media.Kind = kind
	}
	if media.Source == "" {
		media.Source = "data:" + part.Get("mime_type").String() + ";base64," + part.Get("content").String()
	}
	return media
}

// mediaAt reads a URL, a path, or AIPerf's "wav,BASE64". A path is looked for beside the trace first.
func mediaAt(kind call.MediaKind, source, folder string) call.Media {
	if format, data, found := strings.Cut(source, ","); found && kind == call.Audio && (format == "wav" || format == "mp3") {
		return call.Media{Kind: kind, Format: format, Source: "data:audio/" + format + ";base64," + data}
	}
	if !strings.Contains(source, ":") && !filepath.IsAbs(source) {
		if _, err := os.Stat(filepath.Join(folder, source)); err == nil {
			source = filepath.Join(folder, source)
		}
	}
	return call.Media{Kind: kind, Source: source}
}

func (r *rowReader) systemMessage(instructions, tools gjson.Result) []message {
	system, err := systemMessage(instructions, tools)
	r.check(systemField, err)
	return system
}

// endsWithReply tells a recorded conversation from one request's messages.
func (r *rowReader) endsWithReply() bool {
	if r.cells.has(outputField) {
		return false
	}
	var last gjson.Result
	for _, item := range items(r.cells[messagesField].json()) {
		last = item
	}
	role, _ := roleOf(firstOf(last, r.options.Columns.Role, "role", "from").String(), r.options)
	return role == call.Assistant
}

// conversation reads a ShareGPT-style chat. Each message that the assistant
// answered is a request, whose history is the recorded messages before it.
func (r *rowReader) conversation(f field) {
	r.format = "conversations"
	messages, _, err := parseMessages(r.cells[f].json(), r.options)
	if err != nil {
		r.check(f, err)
		return
	}
	messages = slices.DeleteFunc(messages, func(m message) bool { return m.text == "" && len(m.media) == 0 })
	messages = slices.Concat(r.systemMessage(r.cells[systemField].value(), r.cells[toolsField].value()), messages)
	q, session := &r.request, r.ownSession()
	q.reset(r.line)
	r.readTimes()
	r.readLabels()
	var read, requests, segments int
	for i := 1; i < len(messages) && r.err == nil; i++ {
		asker, answer := messages[i-1].role, messages[i]
		if answer.role != call.Assistant || asker != call.User && asker != call.Tool {
			continue
		}
		q.prompt = r.literal.prompt(q.prompt, messages[read:i], 0)
		read = i
		q.reply = r.literal.reply(answer.text, 0)
		r.err = r.literal.err
		segments += len(q.prompt)
		if segments > maxSessionSegments {
			r.check(f, errSessionTooLarge)
		}
		r.addRow(session)
		q.at = noTime
		requests++
	}
	if requests == 0 {
		r.unanswered.add(r.line)
	}
}
