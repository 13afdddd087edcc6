package trace

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// branchType is the format's own value for an entry that holds a branch, which its parent waits for.
const branchType = "subagent"

// agentSessions is the format of WEKA's kv-cache-tester and of the AgentX benchmark: one JSON object for each session.
const agentSessions = "coding-agent sessions"

const (
	agentBlockTokens = 64
	// longPause is a think time in which the user was plainly away.
	longPause = 5 * time.Minute
)

func isAgentSession(first gjson.Result) bool {
	request := first.Get("requests.0")
	return request.Get("in").Exists() || request.Get("type").Str == branchType || first.Get("hash_id_scope").Exists()
}

// An agentReader reads coding-agent sessions. Like rowReader, it keeps its first error.
type agentReader struct {
	*loader
	line int
	err  error

	sessionsRead int
	global       *blockTrie // for the sessions whose hash ids mean the same in every file
	trie         *blockTrie // of the current session
	requests     []row
	blocks       idList
	ids          []uint64 // of the request's whole blocks
	segments     int

	thinking, away clock.Time // all think time, and that in long pauses
}

func newAgentReader(l *loader) *agentReader {
	l.format = agentSessions
	return &agentReader{loader: l}
}

func (r *agentReader) check(key string, err error) {
	if err != nil && r.err == nil {
		r.err = r.errorAt(r.line, key, "%v", err)
	}
}

func (r *agentReader) object(line int, session gjson.Result) error {
	r.line, r.segments = line, 0
	r.requests = r.requests[:0]
	r.sessionsRead++
	fields := attributesOf(session)
	if !fields["requests"].IsArray() {
		return r.errorAt(line, "requests", "is missing; the file began with coding-agent sessions, and this is not one")
	}
	blockTokens := cmp.Or(r.options.BlockTokens, r.tokens(fields, "block_size"), agentBlockTokens)
	if fields["hash_id_scope"].Str != "global" {
		r.trie = newBlockTrie(r.key.Name("sessions").Index(uint64(r.sessionsRead)), blockTokens)
	} else {
		if r.global == nil || r.global.blockTokens != blockTokens {
			r.global = newBlockTrie(r.key.Name("global").Index(uint64(r.sessionsRead)), blockTokens)
		}
		r.trie = r.global
	}
	r.readAgent(fields, nil, 0)
	if r.err != nil || len(r.requests) == 0 {
		return r.err
	}
	return r.addSession(r.requests)
}

func (r *agentReader) tokens(fields attributes, key string) int {
	if fields[key].Type == gjson.Null {
		return 0
	}
	n, err := textfile.DecimalPoint.Int(fields[key].String())
	err = cmp.Or(err, checkTokens(int(n)))
	if err != nil {
		r.check(key, err)
		return 0
	}
	return int(n)
}

// span reads a duration, which is noTime if it is not given. Rounded timestamps make some a little negative.
func (r *agentReader) span(fields attributes, key string, unit time.Duration) clock.Time {
	value := fields[key]
	switch {
	case value.Type == gjson.Null:
		return noTime
	case value.Type == gjson.Number && value.Num < 0:
		return 0
	}
	span, err := readSpan(value.String(), unit, textfile.DecimalPoint)
	r.check(key, err)
	return span
}

// An interval is some recorded work: a request, or a sub-agent. Its times are on its agent's clock.
type interval struct {
	start, end clock.Time
	last       []int // the nodes that must have ended for it to be over
}

// readAgent adds the requests of an agent, whose first waits for some nodes and then a delay. It returns its last nodes.
func (r *agentReader) readAgent(agent attributes, after []int, delay clock.Time) []int {
	previous := interval{start: noTime, end: noTime, last: after}
	var branches []interval // that the previous request started
	for _, item := range items(agent["requests"]) {
		if r.err != nil {
			return nil
		}
		fields := attributesOf(item)
		if fields["type"].Str == branchType {
			branches = r.readBranch(fields, previous, branches)
			continue
		}
		start, think := r.span(fields, "t", time.Second), r.span(fields, "think_time", time.Second)
		awaited := join(previous, branches)
		switch {
		case awaited.end == noTime && previous.start == noTime:
			think = delay
		case start != noTime && (think == noTime || len(branches) > 0): // A recorded think time includes the branches' work.
			think = max(0, start-awaited.end)
		}
		last := awaited.last
		if r.readRequest(fields, agent, previous.start == noTime, awaited.last, max(0, think)) {
			last = []int{len(r.requests) - 1}
		}
		start = max(start, 0)
		previous = interval{start, start + max(0, r.span(fields, "api_time", time.Second)), last}
		branches = branches[:0]
	}
	return join(previous, branches).last
}

// join is the interval that ends when a request and the sub-agents that it started have all ended.
func join(request interval, branches []interval) interval {
	joined := request
	for i, branch := range branches {
		if i == 0 {
			joined.last = nil // Each branch has waited for the request.
		}
		joined.end = max(joined.end, branch.end)
		joined.last = append(joined.last, branch.last...)
	}
	if len(branches) > 1 {
		slices.Sort(joined.last)
		joined.last = slices.Compact(joined.last)
	}
	return joined
}

// readBranch adds a branch, and appends it to those that its parent waits for. It starts after
// the parent's request, and after those of its siblings that had ended when it began.
func (r *agentReader) readBranch(fields attributes, parent interval, siblings []interval) []interval {
	const maxSiblings = 1000
	if len(siblings) == maxSiblings {
		r.check("requests", fmt.Errorf("one request starts more than the limit of %d sub-agents", maxSiblings))
		return siblings
	}
	logged, duration := max(0, r.span(fields, "t", time.Second)), max(0, r.span(fields, "duration_ms", time.Millisecond))
	// Older traces log a sub-agent when it ends, and count its requests' times from 0. Newer ones log it when it starts.
	start := logged
	if fields["requests"].Get("0.t").Float() == 0 && logged-duration >= max(parent.start, 0) {
		start = logged - duration
	}
	earlier := slices.DeleteFunc(slices.Clone(siblings), func(s interval) bool { return s.end > start })
	awaited := join(parent, earlier)
	last := r.readAgent(fields, awaited.last, max(0, start-max(awaited.end, 0)))
	if fields["status"].Str == "async_launched" { // It runs in the background.
		return siblings
	}
	return append(siblings, interval{start, start + duration, last})
}

// readRequest adds a node, unless the options leave the request out.
func (r *agentReader) readRequest(fields, agent attributes, isFirst bool, after []int, think clock.Time) bool {
	if !fields["in"].Exists() || !fields["out"].Exists() {
		r.check("requests", fmt.Errorf("request %d of this session needs its token counts, in and out", len(r.requests)+1))
	}
	if len(r.requests) == MaxSessionRequests {
		r.check("requests", fmt.Errorf("this session has more than the limit of %d requests", MaxSessionRequests))
	}
	input, output := r.tokens(fields, "in"), r.tokens(fields, "out")
	r.readBlocks(fields["hash_ids"], input)
	if r.err != nil {
		return false
	}
	if input == 0 {
		r.empty.add(r.line)
		return false
	}
	if isFirst && r.trie != r.global {
		r.shareSystemPrompt(agent)
	}
	r.requests = grow(r.requests)
	q := &r.requests[len(r.requests)-1]
	q.line, q.model = r.line, fields["model"].Str
	q.prompt = r.trie.appendPrompt(q.prompt, r.ids)
	if rest := input - len(r.ids)*r.trie.blockTokens; rest > 0 {
		q.prompt = append(q.prompt, fresh(rest))
	}
	q.reply = fresh(max(1, output))
	q.delay = think
	q.graph = graphNode{stated: true, id: len(r.requests) - 1, after: append(q.graph.after, after...), history: workload.NoHistory}
	r.segments += len(q.prompt) + len(after)
	if r.segments > maxSessionSegments {
		r.check("requests", errSessionTooLarge)
	}
	if !r.admit(q) {
		r.requests = r.requests[:len(r.requests)-1]
		return false
	}
	if output == 0 {
		r.emptyReplies++
	}
	r.thinking = min(r.thinking+think, clock.Never/2)
	if think > longPause {
		r.away = min(r.away+think, clock.Never/2)
	}
	return true
}

// readBlocks reads the ids of a prompt's whole blocks into r.ids.
func (r *agentReader) readBlocks(list gjson.Result, input int) {
	var ok bool
	r.ids, ok = r.blocks.read(cellOf("", list, 0).text)
	size := r.trie.blockTokens
	switch {
	case !ok:
		r.check("hash_ids", fmt.Errorf("%s is not a list of ids such as [1, 2, 3]%s", textfile.Quote(list.Raw), idLimitHint(list.Raw)))
	case len(r.ids) > (input+size-1)/size:
		r.check("hash_ids", fmt.Errorf("%d ids of %d tokens each are more than the prompt's %d; set trace.block_tokens to the size of a block", len(r.ids), size, input))
	}
	r.ids = r.ids[:min(len(r.ids), input/size)]
}

// shareSystemPrompt gives an agent's first blocks the text that all agents of its kind begin with.
// Hash ids that are local to a session cannot show this sharing.
func (r *agentReader) shareSystemPrompt(agent attributes) {
	if r.systemIDs == nil {
		r.systemIDs = map[uint64]bool{}
	}
	tokens := r.options.SharedSystem * float64(r.tokens(agent, "tool_tokens")+r.tokens(agent, "system_tokens"))
	text := call.Segment{ID: uint64(r.textKey.Name("system").Name(agent["subagent_type"].Str)), Role: call.System}
	r.systemIDs[text.ID] = true
	r.trie.share(r.ids[:min(len(r.ids), int(tokens)/r.trie.blockTokens)], text)
}

func (r *agentReader) finish() error {
	r.hasBlocks = true
	if r.emptyReplies > 0 {
		r.notices.Notef("trace-empty-replies", "%d of its replies are empty, and are replayed with one token.", r.emptyReplies)
	}
	if o := r.options; o.MaxThink == 0 && o.Think == nil && 2*r.away > r.thinking {
		r.notices.Warnf("trace-long-pauses", "%.0f%% of its think time is in pauses of over %v, so most of its users are idle at any moment. "+
			"To count only users who are at work, add --max-think 1m.", 100*r.away.Seconds()/r.thinking.Seconds(), scenario.Duration(longPause))
	}
	return nil
}
