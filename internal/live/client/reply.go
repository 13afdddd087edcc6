package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/result"
)

// bounds say how much of a reply is read before it is taken to be endless.
type bounds struct {
	chunks int
	bytes  int // of a reply that is not streamed, and of all that is kept of a stream
	// idleBytes may come between two tokens of a stream, beside what repeats its text.
	idleBytes int
}

// A reply gathers what a server answers to one request.
type reply struct {
	endpoint *endpoint
	bounds   bounds
	keepText bool
	// Each may be nil. onWritten is called once, from any goroutine.
	onWritten, onHeaders, onFirst func()

	// lastToken is the time of the latest token. It is the only field that another goroutine may read.
	lastToken atomic.Int64

	code     int
	protocol string
	answered clock.Time // when the response's headers came
	resends  int
	streamed bool
	finish   string
	usage    usage

	chunks      []clock.Time // of each chunk that holds text
	blanks      []clock.Time // of each that might stand for a token with no text
	finished    clock.Time   // when the finish reason came, or the whole reply
	firstAnswer clock.Time   // of the first chunk that is not reasoning
	firstTokens int          // in the first chunk, if the server counts as it goes

	reasoningChunks                        int
	firstBytes, reasoningBytes, totalBytes int

	results                     int // vectors or scores
	toolCalls                   []toolCall
	afterName                   bool // The latest chunk held only a tool's name.
	answer, reasoning, toolText []byte
	logprobs                    []json.RawMessage
	keptBytes                   int
}

// read takes in a successful response's body, whatever its Content-Type claims.
func (r *reply) read(body io.Reader, now func() clock.Time) *failure {
	events := eventReader{body: body, now: now, allowance: r.bounds.idleBytes}
	opening, err := events.opening()
	switch {
	case errors.Is(err, io.EOF):
		return failed("the reply is empty", "")
	case err != nil:
		return readFailure(err)
	case opening == '<':
		events.allowance = maxRefusalBytes
		page, _ := events.rest()
		return failed("the server answered with a web page, not the API", pageTitle(page)).because(webPage)
	case opening == '{' || opening == '[':
		events.allowance = r.bounds.bytes
		return r.readWhole(&events)
	}
	r.streamed = true
	return r.readStream(&events)
}

func (r *reply) readWhole(events *eventReader) *failure {
	data, err := events.rest()
	if err != nil {
		return readFailure(err)
	}
	var c chunk
	if _, ok := r.endpoint.parseChunk(data, &c); !ok {
		return failed("the reply is not a JSON object", string(data))
	}
	r.finished, r.results = events.arrived, c.results
	if f := r.add(&c, events.arrived); f != nil {
		return f
	}
	if r.isEmpty() && r.finish == "" {
		return failed("the reply is not that of the "+r.endpoint.name+" endpoint", string(data))
	}
	return r.verdict()
}

func (r *reply) readStream(events *eventReader) *failure {
	parser := chunkParser{endpoint: r.endpoint}
	var c chunk
	for count := 0; ; count++ {
		e, err := events.next()
		data := bytes.TrimSpace(e.data)
		switch {
		case errors.Is(err, io.EOF) && count == 0:
			return failed("the reply is neither JSON nor a stream of events", "")
		case errors.Is(err, io.EOF) && r.finish == "":
			return failed("the stream was cut short", "")
		case errors.Is(err, io.EOF) || !e.isError && string(data) == api.EndOfStream:
			return r.verdict()
		case err != nil:
			return readFailure(err)
		case e.isError:
			return streamFailure(data)
		case len(data) == 0:
			continue
		case !parser.parse(data, &c):
			return failed("the stream holds an event that is not a JSON object", string(data))
		}
		if f := r.add(&c, events.arrived); f != nil {
			return f
		}
		if c.last {
			return r.verdict()
		}
		if c.size() > 0 || c.blank && len(r.blanks) <= r.bounds.chunks {
			const repeats = 8 // The Responses API ends with the whole text, escaped, in four events.
			events.allowance = r.bounds.idleBytes + repeats*min(r.totalBytes, r.bounds.bytes)
		}
	}
}

func (r *reply) add(c *chunk, at clock.Time) *failure {
	if c.failure.Exists() {
		return streamFailure([]byte(c.failure.Raw))
	}
	if c.usage != (usage{}) {
		r.usage.merge(c.usage)
	}
	if c.finish != "" && r.finish == "" {
		r.finish, r.finished = c.finish, at
	}
	if c.blank && r.finish == "" && len(r.blanks) <= r.bounds.chunks {
		r.blanks = append(r.blanks, at)
	}
	if c.size() > 0 {
		r.addTokens(c, at)
	}
	if r.keepText {
		r.keep(c)
	}
	if len(r.chunks) > r.bounds.chunks || r.keptBytes > r.bounds.bytes {
		return endless("it ran far past its cap")
	}
	return nil
}

func (r *reply) addTokens(c *chunk, at clock.Time) {
	if len(r.chunks) == 0 {
		r.firstBytes = c.size()
		r.firstTokens = c.usage.completion
		if r.onFirst != nil {
			r.onFirst()
		}
	}
	if c.size() == len(c.reasoning) {
		r.reasoningChunks++
	} else if r.totalBytes == r.reasoningBytes {
		r.firstAnswer = at
	}
	r.reasoningBytes += len(c.reasoning)
	r.totalBytes += c.size()
	// A name that comes in an event of its own, at the same moment as the first arguments, is no separate step.
	if !r.afterName || at != r.chunks[len(r.chunks)-1] {
		r.chunks = append(r.chunks, at)
	}
	r.afterName = len(c.toolCalls) == 1 && len(c.toolCalls[0].name) == c.size() && !r.afterName
	r.lastToken.Store(int64(at))
}

func (r *reply) keep(c *chunk) {
	r.answer = append(r.answer, c.answer...)
	r.reasoning = append(r.reasoning, c.reasoning...)
	r.toolText = append(r.toolText, c.toolText...)
	if c.logprobs != "" {
		r.logprobs = append(r.logprobs, json.RawMessage(c.logprobs))
	}
	r.keptBytes += c.size() + len(c.logprobs)
	for _, piece := range c.toolCalls {
		r.keepToolCall(piece)
	}
}

func (r *reply) keepToolCall(piece toolCall) {
	i := slices.IndexFunc(r.toolCalls, func(c toolCall) bool { return c.index == piece.index })
	if piece.index == unnumberedCall && piece.name == "" {
		i = len(r.toolCalls) - 1
	} else if piece.index == unnumberedCall {
		i = -1
	}
	switch {
	case i >= 0:
		c := &r.toolCalls[i]
		c.id = cmp.Or(c.id, piece.id)
		c.name = cmp.Or(c.name, piece.name)
		c.arguments = append(c.arguments, piece.arguments...)
	case len(r.toolCalls) < maxToolCalls:
		r.toolCalls = append(r.toolCalls, piece)
	}
	r.keptBytes += len(piece.id)
}

func (r *reply) isEmpty() bool {
	return len(r.chunks) == 0 && r.usage.completion == 0 && r.results == 0 && len(r.logprobs) == 0
}

// verdict judges a reply that has come to its proper end.
func (r *reply) verdict() *failure {
	switch {
	case r.finish == "abort" || r.finish == "error" || strings.HasPrefix(r.finish, "cancel"):
		return failed("the server gave up on the reply", "finish_reason "+r.finish)
	case r.isEmpty() || len(r.chunks) == 0 && r.finish == "" && r.streamed:
		return failed("the reply holds no token", "")
	}
	r.countBlanks()
	return nil
}

// countBlanks times the chunks with no text as tokens, if the server's count shows that
// they are. A model told to go on past its end often writes only special tokens, which
// are sent as empty text, and leaving them out would make it look faster than it is.
func (r *reply) countBlanks() {
	unseen := r.usage.completion - len(r.chunks) - len(r.blanks) // the last may come with the finish reason
	areTokens := len(r.blanks) > 0 && (unseen == 0 || unseen == 1)
	if areTokens {
		r.chunks = append(r.chunks, r.blanks...)
	}
	if len(r.chunks) == 0 || areTokens && unseen == 1 && r.finish != "" {
		r.chunks = append(r.chunks, r.finished)
	}
	if areTokens {
		slices.Sort(r.chunks)
	}
}

// tokens are the counts that a reply's record gets.
type tokens struct {
	output, reasoning, bundled int
	counter                    result.Counter
}

// bundling is the mean number of tokens in a chunk above which they are taken to come in bundles.
// Below it the excess is a few tokens with no text of their own.
const bundling = 1.25

// count uses the best source there is. tokenize may be nil.
func (r *reply) count(tokenize func(string) int) tokens {
	var t tokens
	switch {
	case !r.endpoint.generates():
		return t
	case r.usage.completion > 0:
		t.output, t.counter = r.usage.completion, result.ByUsage
	case tokenize != nil:
		t.reasoning = tokenize(string(r.reasoning))
		t.output = t.reasoning + tokenize(string(r.answer)+string(r.toolText))
		t.counter = result.ByTokenizer
	case r.streamed:
		t.output = len(r.chunks)
		t.counter = result.ByChunks
	default:
		t.output = text.Count(string(r.reasoning)) + text.Count(string(r.answer)+string(r.toolText))
		t.counter = result.ByEstimate
	}
	switch {
	case t.counter == result.ByTokenizer:
	case r.usage.reasoning > 0:
		t.reasoning = min(r.usage.reasoning, t.output)
	case r.streamed:
		t.reasoning = share(t.output, r.reasoningChunks, len(r.chunks))
	default:
		t.reasoning = share(t.output, r.reasoningBytes, r.totalBytes)
	}
	if r.streamed && t.output > 0 {
		t.bundled = min(r.tokensByFirstChunk(t), t.output) - 1
	}
	return t
}

func (r *reply) tokensByFirstChunk(t tokens) int {
	hidden := 0
	if r.reasoningBytes == 0 { // reasoning that is counted and not shown came before the first chunk
		hidden = t.reasoning
	}
	shown := t.output - hidden
	switch {
	case len(r.chunks) == 1:
		return t.output
	case r.firstTokens > 0 && r.firstTokens < t.output:
		return r.firstTokens
	case float64(shown) > bundling*float64(len(r.chunks)):
		return hidden + max(1, share(shown, r.firstBytes, r.totalBytes))
	}
	return hidden + 1
}

// share is the part of total that part is of whole.
func share(total, part, whole int) int {
	if whole == 0 {
		return 0
	}
	return int(math.Round(float64(total) * float64(part) / float64(whole)))
}

// boundsOf leaves room for a server that overshoots its cap.
func boundsOf(r *wireRequest) bounds {
	const (
		uncapped, slack, longest            = 1 << 18, 1024, 1 << 22 // tokens
		baseBytes, tokenBytes, logprobBytes = 1 << 20, 64, 2048
		poolingBytes, vectorBytes           = 32 << 20, 128 << 10
		maxBytes                            = 256 << 20
	)
	if !r.endpoint.generates() {
		return bounds{bytes: max(poolingBytes, r.texts*vectorBytes), idleBytes: baseBytes}
	}
	b := bounds{chunks: uncapped, idleBytes: baseBytes}
	if r.cap > 0 {
		b.chunks = 2*min(r.cap, longest) + slack
	}
	if r.endpoint == responses { // its first events repeat the request's tools and instructions
		b.idleBytes += 3 * len(r.body)
	}
	if r.verbose {
		b.idleBytes = min(b.idleBytes+logprobBytes*(r.input+min(r.cap, longest)), maxBytes)
	}
	b.bytes = min(b.idleBytes+tokenBytes*b.chunks, maxBytes)
	return b
}
