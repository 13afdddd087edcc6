package veeksha

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/compat"
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/client"
	"github.com/loadline/loadline/internal/runner"
	"github.com/loadline/loadline/internal/traffic/workload"
	"github.com/loadline/loadline/result"
)

// A sentRequest is a request that was sent, with what Veeksha's files tell of it.
type sentRequest struct {
	result.Record
	id, sessionSize int
	context         sessionContext

	// Tokens, without the chat template.
	prompt, newPrompt, plannedNewPrompt, plannedOutput int

	chunks []clock.Time // empty unless it was streamed
	body   []byte       // nil unless the content is recorded
}

type sessionContext struct {
	Node          int     `json:"node_id"`
	WaitS         float64 `json:"wait_after_ready"`
	Parents       []int   `json:"parent_nodes"`
	HistoryParent *int    `json:"history_parent"`
}

// A log gathers the requests of a run, warm-up apart.
type log struct {
	keepsBodies bool
	requests    []*sentRequest // as they ended; an item never changes

	open     map[int]*openSession
	planned  int
	exchange *client.Exchange // of the request that is ending
}

type openSession struct {
	firstID, left int
	nodes         []sessionContext
}

func (l *log) attach(options *runner.BenchOptions) {
	l.open = map[int]*openSession{}
	also := options.Driver.OnDone
	options.Driver.OnSession = l.begin
	options.OnExchange = func(e client.Exchange) { l.exchange = &e }
	options.Driver.OnDone = func(c *call.Call) {
		l.end(c)
		if also != nil {
			also(c)
		}
	}
}

func (l *log) begin(s *workload.Session) {
	if s.Client == warmupClient {
		return
	}
	session := &openSession{firstID: l.planned, left: len(s.Nodes)}
	for i, node := range s.Nodes {
		context := sessionContext{Node: i, WaitS: rounded(node.Think.Seconds()), Parents: append([]int{}, node.After...)}
		if node.History != workload.NoHistory {
			context.HistoryParent = new(node.History)
		}
		session.nodes = append(session.nodes, context)
	}
	l.open[s.Index] = session
	l.planned += len(s.Nodes)
}

func (l *log) end(c *call.Call) {
	exchange, session := l.exchange, l.open[c.Record.Session]
	l.exchange = nil
	if c.Record.Client == warmupClient || session == nil {
		return
	}
	session.left--
	if session.left == 0 {
		delete(l.open, c.Record.Session)
	}
	if c.Record.Sent == result.Unknown || c.Record.Warmup {
		return
	}
	r := &sentRequest{Record: c.Record, id: session.firstID + c.Record.Node, sessionSize: len(session.nodes), context: session.nodes[c.Record.Node]}
	r.prompt, r.plannedNewPrompt = call.Tokens(c.Prompt), newTokens(c.Prompt)
	r.newPrompt = r.plannedNewPrompt
	if r.Observed != nil && exchange != nil {
		r.chunks, r.plannedOutput = r.Observed.Chunks, cmp.Or(exchange.Cap, r.Observed.PlannedOutput)
		if r.prompt == r.plannedNewPrompt { // a history hides how many of the counted tokens are new
			r.newPrompt = exchange.TextTokens
		}
		r.prompt = exchange.TextTokens
		if l.keepsBodies {
			r.body = exchange.Body
		}
	}
	r.Observed = nil // it may hold the whole reply
	l.requests = append(l.requests, r)
}

// newTokens counts what follows a prompt's last reply.
func newTokens(prompt []call.Segment) (tokens int) {
	for _, segment := range slices.Backward(prompt) {
		if segment.Role == call.Assistant {
			break
		}
		tokens += int(segment.Len)
	}
	return tokens
}

// Veeksha's formulas, in seconds. A reply that comes whole has its first chunk at its end.

func (r *sentRequest) e2e() float64 { return (r.Done - r.Sent).Seconds() }

func (r *sentRequest) ttfc() float64 {
	if r.First == result.Unknown {
		return r.e2e()
	}
	return (r.First - r.Sent).Seconds()
}

func (r *sentRequest) tpot() float64       { return compat.Ratio(r.e2e()-r.ttfc(), float64(r.Output-1)) }
func (r *sentRequest) normalized() float64 { return compat.Ratio(r.e2e(), float64(r.Output)) }
func (r *sentRequest) throughput() float64 { return compat.Ratio(float64(r.Output), r.e2e()) }

func (r *sentRequest) gaps() []float64 {
	gaps := []float64{}
	for i := 1; i < len(r.chunks); i++ {
		gaps = append(gaps, (r.chunks[i] - r.chunks[i-1]).Seconds())
	}
	return gaps
}
