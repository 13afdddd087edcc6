package trace

import (
	"container/heap"
	"context"
	"errors"
	"io"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/traffic/workload"
)

// NominalTPOT is the pace assumed for a reply, to place the requests that wait for it.
const NominalTPOT = 20 * time.Millisecond

// A Request is a node of a session, laid out without a server: with its whole
// prompt, at the time when it would be sent if replies came at NominalTPOT.
type Request struct {
	Session *workload.Session
	Node    *workload.Node
	Index   int // of the node
	Turn    int // how many of the session's requests come before it
	Serial  int // of the session, from 0
	At      clock.Time
	Prompt  []call.Segment
	Input   int
	Outcome Outcome
}

// Timeline visits a source's requests in order of time or, if it has no times,
// a session after another. visit must keep nothing of what it is given.
func Timeline(ctx context.Context, source workload.Source, timed bool, visit func(*Request) error) error {
	t := timeline{visit: visit}
	for serial := 0; ; serial++ {
		s := t.newSession()
		err := source.Next(&s.Session)
		if errors.Is(err, io.EOF) {
			return t.visitUpTo(clock.Never)
		}
		if err == nil && serial%1024 == 0 {
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
		s.serial = serial
		if reader, ok := source.(*Reader); ok {
			s.outcomes = reader.appendOutcomes(s.outcomes[:0])
		}
		t.add(s)
		until := clock.Never
		if timed {
			until = s.Start
		}
		if err := t.visitUpTo(until); err != nil {
			return err
		}
	}
}

func (r *Reader) appendOutcomes(outcomes []Outcome) []Outcome {
	for i := range r.requests {
		outcomes = append(outcomes, r.requests[i].outcome)
	}
	return outcomes
}

type openSession struct {
	workload.Session
	serial, visited int
	outcomes        []Outcome
}

type dueNode struct {
	at      clock.Time
	session *openSession
	node    int
}

type timeline struct {
	visit   func(*Request) error
	due     []dueNode // a heap
	spare   []*openSession
	ends    []clock.Time
	lineage []int
	request Request
}

func (t *timeline) newSession() *openSession {
	if len(t.spare) == 0 {
		return new(openSession)
	}
	s := t.spare[len(t.spare)-1]
	t.spare = t.spare[:len(t.spare)-1]
	s.visited = 0
	return s
}

func (t *timeline) add(s *openSession) {
	t.ends = t.ends[:0]
	for i := range s.Nodes {
		node, ready := &s.Nodes[i], s.Start
		for _, parent := range node.After {
			ready = max(ready, t.ends[parent])
		}
		at := min(clock.Never, max(ready+node.Think, s.Start+node.NotBefore))
		t.ends = append(t.ends, min(clock.Never, at+NominalTPOT*clock.Time(node.Reply.Len)))
		t.due = append(t.due, dueNode{at, s, i})
		heap.Fix(t, len(t.due)-1)
	}
}

func (t *timeline) visitUpTo(until clock.Time) error {
	for len(t.due) > 0 && t.due[0].at <= until {
		next := t.due[0]
		heap.Pop(t)
		s, r := next.session, &t.request
		*r = Request{Session: &s.Session, Node: &s.Nodes[next.node], Index: next.node, Turn: s.visited, Serial: s.serial, At: next.at, Prompt: r.Prompt[:0]}
		if len(s.outcomes) > 0 {
			r.Outcome = s.outcomes[next.node]
		}
		t.writePrompt(r)
		if err := t.visit(r); err != nil {
			return err
		}
		s.visited++
		if s.visited == len(s.Nodes) {
			t.spare = append(t.spare, s)
		}
	}
	return nil
}

func (t *timeline) writePrompt(r *Request) {
	nodes := r.Session.Nodes
	t.lineage = t.lineage[:0]
	for i := r.Node.History; i != workload.NoHistory; i = nodes[i].History {
		t.lineage = append(t.lineage, i)
	}
	for i := len(t.lineage) - 1; i >= 0; i-- {
		earlier := &nodes[t.lineage[i]]
		r.Prompt = append(append(r.Prompt, earlier.New...), earlier.Reply)
	}
	r.Prompt = append(r.Prompt, r.Node.New...)
	r.Input = call.Tokens(r.Prompt)
}

func (t *timeline) Len() int      { return len(t.due) }
func (t *timeline) Swap(i, j int) { t.due[i], t.due[j] = t.due[j], t.due[i] }
func (t *timeline) Push(any)      { panic("trace: add appends and fixes, which does not allocate") }
func (t *timeline) Pop() any      { t.due = t.due[:len(t.due)-1]; return nil }
func (t *timeline) Less(i, j int) bool {
	a, b := &t.due[i], &t.due[j]
	if a.at != b.at {
		return a.at < b.at
	}
	return a.session.serial < b.session.serial || a.session == b.session && a.node < b.node
}

// A PrefixHash is the hash of a segment and all that comes before it in a prompt.
// Two prompts share tokens only where their hashes are equal.
type PrefixHash uint64

// Enter returns the hash of a segment that follows the text p.
func (p PrefixHash) Enter(segment *call.Segment) PrefixHash {
	return PrefixHash(rng.Key(p).Index(segment.ID))
}

// After returns the hash of the text that ends so many tokens into the segment p.
func (p PrefixHash) After(tokens int) PrefixHash { return PrefixHash(rng.Key(p).Index(uint64(tokens))) }
