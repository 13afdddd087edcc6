package trace

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/traffic/trace/spool"
	"github.com/loadline/loadline/internal/traffic/workload"
)

const (
	recordedRun        = "recorded run"
	sessionsVersionKey = "loadline_sessions"
	sessionsVersion    = 1
)

type storedSession struct {
	Client    string       `json:"client,omitempty"`
	Class     string       `json:"class,omitempty"`
	Tenant    string       `json:"tenant,omitempty"`
	Index     int          `json:"index"`
	Start     *clock.Time  `json:"start_ns,omitempty"` // absent in a trace that has no times
	AfterEnds int          `json:"after_ends,omitempty"`
	Nodes     []storedNode `json:"nodes"`
	Bodies    []storedBody `json:"bodies,omitempty"`
}

type storedNode struct {
	After     []int           `json:"after,omitempty"`
	Think     clock.Time      `json:"think_ns,omitempty"`
	NotBefore clock.Time      `json:"not_before_ns,omitempty"`
	History   *int            `json:"history,omitempty"`
	New       []storedSegment `json:"new"`
	Reply     storedSegment   `json:"reply"`
	MaxOutput int             `json:"max_output,omitempty"`
	Reasoning int             `json:"reasoning,omitempty"`
	Adapter   string          `json:"adapter,omitempty"`
	KeepReply bool            `json:"keep_reply,omitempty"`
	Extra     json.RawMessage `json:"extra,omitempty"`
	Model     string          `json:"model,omitempty"`
}

type storedSegment struct {
	ID      string `json:"id"` // hexadecimal, since JSON's numbers do not hold 64 bits everywhere
	Tokens  int    `json:"tokens"`
	Role    string `json:"role,omitempty"`
	Private bool   `json:"private,omitempty"`
	Body    *int   `json:"body,omitempty"` // index in the session's bodies
}

type storedBody struct {
	Text  string       `json:"text,omitempty"`
	Media *storedMedia `json:"media,omitempty"`
}

type storedMedia struct {
	Kind         call.MediaKind `json:"kind"`
	Source       string         `json:"source,omitempty"`
	Format       string         `json:"format,omitempty"`
	Width        int            `json:"width,omitempty"`
	Height       int            `json:"height,omitempty"`
	Seconds      float64        `json:"seconds,omitempty"`
	SampleRateHz int            `json:"sample_rate_hz,omitempty"`
}

var storedRoles = []string{call.User: "", call.System: "system", call.Assistant: "assistant", call.Tool: "tool", call.ToolDefinitions: "tools"}

// A Recorder writes sessions as a results folder holds them: a header line, then a line for each.
type Recorder struct {
	// Untimed leaves the sessions' starts out.
	Untimed bool

	encoder *json.Encoder
	stored  storedSession
	bodies  map[uint64]*int
}

// NewRecorder returns a recorder that writes to a buffer, which the caller flushes.
func NewRecorder(out *bufio.Writer) *Recorder {
	r := &Recorder{encoder: json.NewEncoder(out)}
	r.encoder.SetEscapeHTML(false)
	_, _ = fmt.Fprintf(out, "{%q:%d}\n", sessionsVersionKey, sessionsVersion) // Flush reports any failure
	return r
}

// Add writes a session. It does not keep the pointer.
func (r *Recorder) Add(s *workload.Session) error {
	r.stored = storedSession{Client: s.Client, Class: s.Class, Tenant: s.Tenant, Index: s.Index, AfterEnds: s.AfterEnds, Nodes: r.stored.Nodes[:0]}
	if !r.Untimed {
		r.stored.Start = &s.Start
	}
	r.bodies = emptied(r.bodies)
	for i := range s.Nodes {
		n := &s.Nodes[i]
		node := storedNode{
			After: n.After, Think: n.Think, NotBefore: n.NotBefore, New: make([]storedSegment, len(n.New)), Reply: r.segment(&n.Reply), Adapter: n.Adapter,
			MaxOutput: n.MaxOutput, Reasoning: n.Reasoning, KeepReply: n.KeepReply, Extra: n.Extra, Model: n.Model,
		}
		if n.History != workload.NoHistory {
			node.History = &n.History
		}
		for j := range n.New {
			node.New[j] = r.segment(&n.New[j])
		}
		r.stored.Nodes = append(r.stored.Nodes, node)
	}
	return r.encoder.Encode(&r.stored)
}

func (r *Recorder) segment(s *call.Segment) storedSegment {
	stored := storedSegment{ID: strconv.FormatUint(s.ID, 16), Tokens: int(s.Len), Role: storedRoles[s.Role], Private: s.Private}
	if s.Body == nil {
		return stored
	}
	if r.bodies[s.ID] == nil {
		r.bodies[s.ID] = new(len(r.stored.Bodies))
		r.stored.Bodies = append(r.stored.Bodies, storedBody{Text: s.Body.Text, Media: (*storedMedia)(s.Body.Media)})
	}
	stored.Body = r.bodies[s.ID]
	return stored
}

// A recordingReader reads what a Recorder wrote.
type recordingReader struct {
	*loader
	requests []row
	unpinned *spool.Spool // sessions that wait for their records
}

func newRecordingReader(l *loader) *recordingReader {
	l.format, l.keepsTimes = recordedRun, true
	return &recordingReader{loader: l, unpinned: &l.turns}
}

func (r *recordingReader) object(line int, object gjson.Result) error {
	if version := object.Get(sessionsVersionKey); version.Exists() {
		if version.Int() < 1 || version.Int() > sessionsVersion {
			return r.errorAt(line, sessionsVersionKey, "this is format %s, and this loadline reads up to %d; upgrade it", version.Raw, sessionsVersion)
		}
		return nil
	}
	if nodes := length(object.Get("nodes")); nodes > MaxSessionRequests {
		return r.errorAt(line, "", "a session has 1 to %d nodes, not %d", MaxSessionRequests, nodes)
	}
	// A segment takes some 20 bytes to write, so more objects than that are not a session.
	if limit := max(maxMembers, len(object.Raw)/20); strings.Count(object.Raw, "{") > limit {
		return r.errorAt(line, "", "this session holds more than the limit of %d objects for its size", limit)
	}
	var s storedSession
	if err := json.Unmarshal([]byte(object.Raw), &s); err != nil {
		if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return r.errorAt(line, mismatch.Field, "must be %v, not a %s", mismatch.Type.Kind(), mismatch.Value)
		}
		return r.errorAt(line, "", "%v", err)
	}
	if err := r.restore(line, &s); err != nil {
		return r.errorAt(line, "", "%v", err)
	}
	if r.options.Replay == "pinned" {
		return r.unpinned.Add(sessionKey(s.Client, s.Index), r.encoder.encode(r.requests...))
	}
	return r.take(r.requests)
}

// take adds a session, unless the options leave out any request of it.
func (r *recordingReader) take(requests []row) error {
	for i := range requests {
		if !r.admit(&requests[i]) {
			return nil
		}
	}
	return r.addSession(requests)
}

func (r *recordingReader) finish() error {
	if r.options.Replay == "pinned" {
		return r.pinAll()
	}
	return nil
}

func (r *recordingReader) restore(line int, s *storedSession) error {
	if len(s.Nodes) == 0 || len(s.Nodes) > MaxSessionRequests {
		return fmt.Errorf("a session has 1 to %d nodes, not %d", MaxSessionRequests, len(s.Nodes))
	}
	r.requests = r.requests[:0]
	for i := range s.Nodes {
		r.requests = grow(r.requests)
		q := &r.requests[i]
		q.line = line
		if s.Start != nil {
			q.at = *s.Start
		}
		if err := s.restoreNode(i, q); err != nil {
			return fmt.Errorf("node %d: %w", i, err)
		}
	}
	first := &r.requests[0]
	first.client = s.Client
	first.class = s.Class
	first.tenant = s.Tenant
	first.index = s.Index + 1
	first.afterEnds = s.AfterEnds
	if s.Index < 0 || s.Start != nil && (*s.Start < 0 || *s.Start > clock.Never) {
		return errors.New("index or start_ns is out of range")
	}
	return nil
}

func (s *storedSession) restoreNode(i int, q *row) (err error) {
	n := &s.Nodes[i]
	q.form, q.delay = added, n.Think
	q.maxOutput = n.MaxOutput
	q.reasoning = n.Reasoning
	q.adapter = n.Adapter
	q.keepReply = n.KeepReply
	q.extra = n.Extra
	q.model = n.Model
	q.graph = graphNode{stated: true, id: i, after: n.After, history: workload.NoHistory, notBefore: n.NotBefore}
	if n.History != nil {
		q.graph.history = *n.History
	}
	for j := range n.New {
		segment, err := s.restoreSegment(&n.New[j])
		if err != nil {
			return err
		}
		q.prompt = append(q.prompt, segment)
	}
	q.reply, err = s.restoreSegment(&n.Reply)
	switch {
	case err != nil:
		return err
	case min(n.Think, n.NotBefore) < 0 || max(n.Think, n.NotBefore) > clock.Never:
		return errors.New("think_ns or not_before_ns is out of range")
	case q.reply.Len == 0 || call.Tokens(q.prompt) == 0 && n.History == nil:
		return errors.New("its prompt or its reply has no tokens")
	case len(n.Extra) > 0 && n.Extra[0] != '{':
		return errors.New("extra is not an object")
	}
	return errors.Join(checkTokens(n.MaxOutput), checkTokens(n.Reasoning))
}

func (s *storedSession) restoreSegment(stored *storedSegment) (call.Segment, error) {
	id, err := strconv.ParseUint(stored.ID, 16, 64)
	role := slices.Index(storedRoles, stored.Role)
	segment := call.Segment{ID: id, Len: int32(stored.Tokens), Role: call.Role(role), Private: stored.Private}
	switch {
	case err != nil:
		return segment, fmt.Errorf("id %s is not a hexadecimal number", textfile.Quote(stored.ID))
	case role < 0:
		return segment, fmt.Errorf("%s is not a role", textfile.Quote(stored.Role))
	case stored.Body != nil && (*stored.Body < 0 || *stored.Body >= len(s.Bodies)):
		return segment, fmt.Errorf("the session has no body %d", *stored.Body)
	case stored.Body != nil:
		body := &s.Bodies[*stored.Body]
		segment.Body = &call.Body{Text: body.Text, Media: (*call.Media)(body.Media)}
	}
	return segment, checkTokens(stored.Tokens)
}
