package trace

import (
	"math"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

// Limits on what a trace may hold.
const (
	MaxTokens          = 100_000_000 // in a prompt or a reply
	MaxSessionRequests = 100_000
	MaxLabels          = 1000 // distinct clients, classes, tenants or models
)

// noTime is a time that the trace does not give.
const noTime clock.Time = math.MinInt64

// notRecorded is a count that the trace does not give.
const notRecorded = -1

// freshID marks a segment whose text occurs nowhere else. It gets its ID when
// it is replayed, so that a file's rows give the same run in any order.
const freshID = 0

// A promptForm says whether a row gives the whole prompt, or only what its turn adds.
type promptForm uint8

const (
	complete    promptForm = iota // all of it, and what it shares shows in its segments
	added                         // what follows the session's earlier turns and replies
	likelyWhole                   // either; the format suggests all of it
	likelyAdded                   // either; the format suggests what is added
)

// A row is one request as a file of any format gives it, before it is joined to its session.
// Times are on the trace's own clock.
type row struct {
	line      int
	serial    int // counts the rows of the file, in which one line may hold many
	at, end   clock.Time
	delay     clock.Time // think time, where the row states one
	delayWins bool       // over a timestamp on the same row
	turn      int        // orders a session's rows, where the format says

	prompt    []call.Segment
	form      promptForm
	newTokens int // where a row states both the whole prompt and what is added
	cached    int // prompt tokens that the server found in its cache, or notRecorded
	reply     call.Segment
	maxOutput int
	reasoning int
	keepReply bool
	extra     []byte

	outcome                         Outcome
	graph                           graphNode
	index                           int // of a recorded session, plus 1
	afterEnds                       int // see workload.Session
	client, class, tenant, document string
	model, adapter                  string
}

// An Outcome is what became of a request in a recorded run.
type Outcome struct {
	Known     bool
	Status    result.Status
	TTFT, E2E clock.Time // from when it was sent, or result.Unknown
}

// A graphNode is a row's place in a session that is written out as a graph.
type graphNode struct {
	stated    bool
	id        int
	after     []int
	history   int // an id, or workload.NoHistory
	notBefore clock.Time
}

// reset empties r but keeps its memory.
func (r *row) reset(line int) {
	*r = row{line: line, at: noTime, end: noTime, delay: noTime, cached: notRecorded, prompt: r.prompt[:0], graph: graphNode{after: r.graph.after[:0]}}
}

// grow adds an empty request to a list, reusing memory beyond its end.
func grow(requests []row) []row {
	if len(requests) == cap(requests) {
		requests = append(requests, row{})
	} else {
		requests = requests[:len(requests)+1]
	}
	requests[len(requests)-1].reset(0)
	return requests
}

func fresh(tokens int) call.Segment { return call.Segment{ID: freshID, Len: int32(tokens)} }

// appendPrefix appends the first tokens of a text.
func appendPrefix(to, text []call.Segment, tokens int) []call.Segment {
	for _, segment := range text {
		if tokens <= 0 {
			break
		}
		segment.Len = min(segment.Len, int32(tokens))
		to, tokens = append(to, segment), tokens-int(segment.Len)
	}
	return to
}
