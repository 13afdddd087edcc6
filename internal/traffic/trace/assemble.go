package trace

import (
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/scenario"
)

// DefaultOutput is the length of a reply that nothing else settles.
const DefaultOutput = 128

// An assembler turns the rows of a session into its graph.
type assembler struct {
	options     *scenario.Trace
	file        string
	deltas      bool           // how to read rows that could be whole prompts or additions
	repeats     bool           // a row's text may be sent more than once
	keepsModels bool           // each request asks for the model that its row names
	declaredCap int            // the max_tokens of every request, or 0 for the trace's own
	recorded    *recordedReuse // nil unless counts of cached tokens decide what prompts share
	output      func(rng.Key) int
	// served are the scenario's adapters. dropsAdapters says that it has none, so the rows go to the base model.
	served        scenario.Adapters
	dropsAdapters bool
	think         *workload.Sampler // nil to keep the trace's think times
	key           rng.Key           // names the fresh text of the session at hand

	inputs []int // prompt tokens of each node, history included
	order  overlaps
}

func (a *assembler) assemble(s *workload.Session, requests []row) error {
	s.Nodes = slices.Grow(s.Nodes[:0], len(requests))[:len(requests)]
	for i := range s.Nodes {
		node := &s.Nodes[i]
		*node = workload.Node{After: node.After[:0], New: node.New[:0], History: workload.NoHistory}
	}
	if slices.ContainsFunc(requests, func(r row) bool { return r.graph.stated }) {
		if err := a.linkAsStated(s.Nodes, requests); err != nil {
			return err
		}
	} else if len(requests) > 1 {
		a.linkByTime(s.Nodes, requests)
	}
	a.inputs = a.inputs[:0]
	for i := range requests {
		if err := a.fill(s.Nodes, requests, i); err != nil {
			return err
		}
	}
	return nil
}

// linkByTime makes each row wait for the row before it or, where the trace says
// when replies ended, for those that had ended when it began.
func (a *assembler) linkByTime(nodes []workload.Node, requests []row) {
	start := startOf(requests)
	timed := start != noTime && !a.options.IgnoreTimes
	overlapping := a.options.Replay == "causal" && !slices.ContainsFunc(requests, func(r row) bool { return r.at == noTime || r.end == noTime || r.delay != noTime })
	a.order.reset()
	for i := range requests {
		r, node := &requests[i], &nodes[i]
		if timed && r.at != noTime && a.options.Replay == "pinned" {
			node.NotBefore = r.at - start
			continue
		}
		if overlapping {
			node.After = a.order.begin(node.After, i, requests, nodes)
		} else if i > 0 {
			node.After = append(node.After, i-1)
		}
		lastEnd := noTime
		for _, parent := range node.After {
			lastEnd = max(lastEnd, requests[parent].end)
		}
		switch {
		case i > 0 && r.delay != noTime && (r.at == noTime || !timed || r.delayWins):
			node.Think = r.delay
		case r.at != noTime && lastEnd != noTime:
			node.Think = max(0, r.at-lastEnd)
		case r.at != noTime && start != noTime && (timed || len(node.After) == 0):
			node.NotBefore = r.at - start
		}
	}
}

// fill gives a linked node its text and its scaled times.
func (a *assembler) fill(nodes []workload.Node, requests []row, i int) error {
	node, r := &nodes[i], &requests[i]
	key := a.key.Index(uint64(i))
	if a.think != nil && len(node.After) > 0 {
		node.Think = a.think.Time(key.Name("think"), 0)
		node.NotBefore = 0
	}
	if limit := clock.Time(a.options.MaxThink); limit > 0 {
		node.Think = min(node.Think, limit)
	}
	node.Think = scale(node.Think, a.options.ThinkScale/a.options.Speed)
	node.NotBefore = scale(node.NotBefore, 1/a.options.Speed)
	node.Adapter = a.adapterOf(r)
	node.KeepReply, node.Extra = r.keepReply, r.extra
	if a.keepsModels {
		node.Model = r.model
	}
	a.fillPrompt(nodes, requests, i)
	a.fillReply(node, r, key)

	private := len(nodes) == 1 && !a.repeats
	if a.recorded != nil && r.isCountedOnly() && (i == 0 || r.form == likelyWhole && !a.deltas) {
		a.recorded.fillPrompt(nodes, i, r, key.Name("own"), private)
	}
	input := a.historyTokens(nodes, node.History)
	for j := range node.New {
		segment := &node.New[j]
		if segment.ID == freshID {
			segment.ID = uint64(key.Index(uint64(j) + 1))
			segment.Private = private
		}
		input += int(segment.Len)
	}
	if node.Reply.ID == freshID {
		node.Reply.ID = uint64(key.Index(0))
		node.Reply.Private = private
	}
	a.inputs = append(a.inputs, input)
	if input > MaxTokens {
		return badinput.At(a.file, r.line, "", "with its history this prompt has %d tokens, over the limit of %d; "+
			"if the rows give whole prompts, set trace.prompts=whole", input, MaxTokens)
	}
	return nil
}

func (a *assembler) historyTokens(nodes []workload.Node, history int) int {
	if history == workload.NoHistory {
		return 0
	}
	return a.inputs[history] + int(nodes[history].Reply.Len)
}

func (a *assembler) fillPrompt(nodes []workload.Node, requests []row, i int) {
	node, r := &nodes[i], &requests[i]
	before := continued(requests, i)
	if r.graph.stated {
		before = node.History
		node.History = workload.NoHistory
	}
	anonymous := len(r.prompt) == 1 && r.prompt[0].ID == freshID
	switch {
	case r.newTokens > 0 && (before >= 0 || anonymous):
		node.History, node.New = before, append(node.New, fresh(r.newTokens))
	case before < 0 || r.form == complete:
		node.New = append(node.New, r.prompt...)
	case r.form == added || a.deltas:
		node.History = before
		node.New = append(node.New, r.prompt...)
	case anonymous:
		a.continueWhole(nodes, node, before, int(r.prompt[0].Len))
	default:
		node.New = append(node.New, r.prompt...)
	}
}

// continued is the turn that request i follows on from, or -1. One still under way cannot be it.
func continued(requests []row, i int) int {
	before := i - 1
	for r := &requests[i]; r.form != added && r.at != noTime && before >= max(0, i-maxOverlapping) && requests[before].end > r.at; {
		before--
	}
	return before
}

// maxCopied bounds the segments that a turn copies from the one before, or a long session would cost the square of its length.
const maxCopied = 256

// continueWhole takes a whole prompt to begin with as much of the turn before as it has room for.
func (a *assembler) continueWhole(nodes []workload.Node, node *workload.Node, before, tokens int) {
	switch withReply := a.historyTokens(nodes, before); {
	case tokens > withReply:
		node.History = before
		tokens -= withReply
	case tokens >= a.inputs[before] && len(nodes[before].New) < maxCopied: // the reply was dropped, or the request retried
		node.History = nodes[before].History
		node.New = append(node.New, nodes[before].New...)
		tokens -= a.inputs[before]
	}
	if tokens > 0 {
		node.New = append(node.New, fresh(tokens))
	}
}

func (a *assembler) fillReply(node *workload.Node, r *row, key rng.Key) {
	node.Reply, node.MaxOutput = r.reply, r.maxOutput
	if node.Reply.ID == freshID {
		node.Reply.Role = call.Assistant
	}
	if node.Reply.Len == 0 {
		node.Reply.Len = DefaultOutput
		if a.output != nil {
			node.Reply.Len = int32(a.output(key.Name("output")))
		}
		if a.options.Uncapped && a.options.MaxOutput == 0 && a.declaredCap == 0 {
			node.Extra = withoutCap(node.Extra)
		}
	}
	if most := a.options.MaxOutput; most > 0 {
		node.Reply.Len = int32(min(int(node.Reply.Len), most))
		node.MaxOutput = min(node.MaxOutput, most)
	}
	if a.declaredCap > 0 {
		node.Reply.Len = min(node.Reply.Len, int32(a.declaredCap))
		node.MaxOutput = a.declaredCap
	}
	node.Reasoning = min(r.reasoning, int(node.Reply.Len))
}

// withoutCap has the client leave out its cap, unless the row's own members state one.
func withoutCap(extra []byte) []byte {
	noCap := []byte(`{"max_tokens":null}`)
	if len(extra) == 0 {
		return noCap
	}
	return joinObjects(noCap, string(extra))
}

func scale(t clock.Time, by float64) clock.Time {
	if by == 1 {
		return t
	}
	return clock.Seconds(t.Seconds() * by)
}

// maxOverlapping keeps a session of thousands of parallel calls cheap.
const maxOverlapping = 256

// overlaps follows which of a session's requests are under way as each begins.
type overlaps struct{ running, latest []int }

func (o *overlaps) reset() { o.running, o.latest = o.running[:0], o.latest[:0] }

// begin appends the parents of request i: those that have ended, less any that another of them waited for.
func (o *overlaps) begin(parents []int, i int, requests []row, nodes []workload.Node) []int {
	excess := len(o.running) - maxOverlapping
	o.running = slices.DeleteFunc(o.running, func(j int) bool {
		if requests[j].end > requests[i].at {
			excess--
			return excess >= 0
		}
		o.latest = append(slices.DeleteFunc(o.latest, func(k int) bool { return slices.Contains(nodes[j].After, k) }), j)
		return true
	})
	o.running = append(o.running, i)
	return append(parents, o.latest...)
}
