package client

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/result"
)

func stoppedClock() clock.Time { return 0 }

func readReply(body io.Reader) (*reply, *failure) { return readReplyOf(chat, body) }

func readReplyOf(e *endpoint, body io.Reader) (*reply, *failure) {
	r := &reply{endpoint: e, bounds: bounds{chunks: 1000, bytes: 1 << 20, idleBytes: 1 << 20}, keepText: true}
	return r, r.read(body, stoppedClock)
}

func TestReadsWhatLlamaCppSent(t *testing.T) {
	for file, want := range map[string]string{"llama-chat.sse": "ijfa 30", "llama-completions.sse": "xybx 5"} {
		stream, err := os.ReadFile("testdata/" + file)
		if err != nil {
			t.Fatal(err)
		}
		r, f := readReply(bytes.NewReader(stream))
		got := fmt.Sprint(string(r.answer), " ", r.usage.prompt)
		if f != nil || got != want || len(r.chunks) != 4 || r.count(nil).output != 4 || r.finish != "length" || !r.usage.saysCached {
			t.Errorf("%s: %q in %d chunks, %+v, fault %v", file, got, len(r.chunks), r.usage, f)
		}
	}
}

func TestWhatCountsAsAToken(t *testing.T) {
	for delta, want := range map[string]bool{
		`{"content":"a"}`:                                             true,
		`{"role":"assistant","content":"a"}`:                          true,
		`{"content":" "}`:                                             true,
		`{"content":"\n"}`:                                            true,
		`{"content":"","reasoning":"a"}`:                              true,
		`{"reasoning_content":"a"}`:                                   true,
		`{"refusal":"No"}`:                                            true,
		`{"content":[{"type":"text","text":"a"}]}`:                    true,
		`{"tool_calls":[{"index":0,"function":{"name":"f"}}]}`:        true,
		`{"tool_calls":[{"index":0,"function":{"arguments":"{\""}}]}`: true,
		`{"function_call":{"arguments":"1"}}`:                         true,

		`{}`:                                  false,
		`{"role":"assistant"}`:                false,
		`{"role":"assistant","content":""}`:   false,
		`{"role":"assistant","content":null}`: false,
		`{"content":null,"reasoning_content":null,"tool_calls":null,"refusal":null}`: false,
		`{"tool_calls":[]}`:            false,
		`{"other":{"content":"a"}}`:    false,
		`{"note":"\"content\":\"a\""}`: false,
	} {
		var c chunk
		if _, ok := chat.parseChunk([]byte(`{"error":null,"usage":null,"choices":[{"delta":`+delta+`}]}`), &c); !ok || c.size() > 0 != want || c.failure.Exists() {
			t.Errorf("%s: read as %+v", delta, c)
		}
	}
}

func TestFaultsAfterHTTP200(t *testing.T) {
	const token = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	const done = "data: [DONE]\n\n"
	for body, want := range map[string]string{
		token + `data: {"error":{"message":"boom","code":500}}` + "\n\n" + done:     "failed: error 500 after HTTP 200: boom",
		token + `data: {"error":{"message":"boom","code":"server_error"}}` + "\n\n": "failed: error after HTTP 200: boom",
		token + `data: {"error":"boom"}` + "\n\n" + done:                            "failed: error after HTTP 200: boom",
		token + `data: {"object":"error","message":"boom","code":400}` + "\n\n":     "failed: error 400 after HTTP 200: boom",
		token + "event: error\ndata: boom\n\n" + done:                               "failed: error after HTTP 200: boom",
		token + "event: error\n\n" + done:                                           "failed: error after HTTP 200",
		token + `error: {"message":"boom","code":500}` + "\n\n" + done:              "failed: error 500 after HTTP 200: boom",
		`data: {"error":{"message":"The queue is full.","code":503}}` + "\n\n":      "rejected: error 503 after HTTP 200: The queue is full.",
		`{"error":{"message":"boom"}}`:                                              "failed: error after HTTP 200: boom",
		token + `data: {"choices":[{"finish_reason":"abort"}]}` + "\n\n" + done:     "failed: the server gave up on the reply: finish_reason abort",

		token:                                 "failed: the stream was cut short",
		token + `data: {"choices":[{"del`:     `failed: the stream holds an event that is not a JSON object: {"choices":[{"del`,
		done:                                  "failed: the reply holds no token",
		"":                                    "failed: the reply is empty",
		"OK":                                  "failed: the reply is neither JSON nor a stream of events",
		`{"status":"up"}`:                     `failed: the reply is not that of the chat endpoint: {"status":"up"}`,
		"\n<html><title>Sign\nin</title>":     "failed: the server answered with a web page, not the API: Sign in",
		strings.Repeat(token, 1001) + done:    "failed: the reply does not end: it ran far past its cap",
		strings.Repeat(": ping\n\n", 1<<18):   "failed: the reply does not end: too many bytes with no token",
		"data: " + strings.Repeat("[", 1<<21): "failed: the reply does not end: too many bytes with no token",
	} {
		_, f := readReply(strings.NewReader(body))
		if f == nil {
			t.Errorf("%.80q succeeded", body)
		} else if got := fmt.Sprint(f.status, ": ", new(reasons).of(f)); got != want {
			t.Errorf("%.80q\n got %s\nwant %s", body, got, want)
		}
	}
}

func TestRepliesThatEndWell(t *testing.T) {
	for body, want := range map[string]tokens{
		`data: {"choices":[{"text":"a","finish_reason":"stop"}]}`:                                         {output: 1, counter: result.ByChunks},
		`{"choices":[{"message":{"content":"one two, three"}}]}`:                                          {output: 4, counter: result.ByEstimate},
		`{"choices":[{"message":{"content":"ab","reasoning":"abcdef"}}],"usage":{"completion_tokens":8}}`: {output: 8, reasoning: 6, counter: result.ByUsage},
		`data: {"choices":[{"text":"","finish_reason":"stop"}],"usage":{"completion_tokens":1}}`:          {output: 1, counter: result.ByUsage},
		`data: {"choices":[{"text":"a","finish_reason":"stop"}],"usage":{"completion_tokens":-7}}`:        {output: 1, counter: result.ByChunks},
	} {
		if r, f := readReply(strings.NewReader(body)); f != nil || r.count(nil) != want {
			t.Errorf("%s: %+v, fault %v", body, r.count(nil), f)
		}
	}
}

// inPieces hands over a text in reads of the given sizes, in turn.
type inPieces struct {
	text  []byte
	sizes []int
	reads int
}

func (p *inPieces) Read(into []byte) (int, error) {
	if len(p.text) == 0 {
		return 0, io.EOF
	}
	n := copy(into, p.text[:min(len(p.text), p.sizes[p.reads%len(p.sizes)])])
	p.text, p.reads = p.text[n:], p.reads+1
	return n, nil
}

func TestEveryValidFramingGivesTheSameReply(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOfN(rapid.OneOf(rapid.StringN(1, 8, -1), rapid.Just("a"), rapid.Just(strings.Repeat("long", 20_000))), 1, 12).Draw(t, "pieces")
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
		data := rapid.SampledFrom([]string{"data: ", "data:"}).Draw(t, "field")
		stream := rapid.SampledFrom([]string{"", "\ufeff", end}).Draw(t, "opening")
		for _, piece := range pieces {
			quoted, _ := json.Marshal(piece)
			stream += rapid.SampledFrom([]string{"", ":" + end + end, ": ping" + end, "event: message" + end, "id: 7" + end, "retry: 5" + end + end, "data" + end + end}).Draw(t, "noise")
			fold := rapid.SampledFrom([]string{"", end + data}).Draw(t, "fold")
			stream += data + `{"choices":` + fold + `[{"delta":{"content":` + string(quoted) + `}}]}` + end + end
		}
		stream += data + "[DONE]" + rapid.SampledFrom([]string{"", end, end + end}).Draw(t, "close")

		r, f := readReply(&inPieces{text: []byte(stream), sizes: rapid.SliceOfN(rapid.IntRange(1, 5000), 1, 5).Draw(t, "reads")})
		if f != nil || string(r.answer) != strings.Join(pieces, "") || len(r.chunks) != len(pieces) {
			t.Fatalf("%d chunks of %d, fault %v", len(r.chunks), len(pieces), f)
		}
	})
}

// FuzzReply holds that no body panics the reader, and that how the bytes are split changes nothing.
func FuzzReply(f *testing.F) {
	for _, file := range []string{"llama-chat.sse", "llama-completions.sse"} {
		stream, _ := os.ReadFile("testdata/" + file)
		f.Add(stream)
	}
	f.Add([]byte("\ufeff:\r\n\r\ndata:{\"choices\":[{\"delta\":{\"reasoning\":\"x\"}}]}\r\rdata: [DONE]"))
	f.Add([]byte(`{"choices":[{"message":{"content":"a"},"logprobs":{}}],"usage":{"completion_tokens":1}}`))
	f.Add([]byte("event: error\ndata: {\"error\":{\"code\":503}}\n\n"))
	f.Add([]byte(`data: {"type":"response.output_item.added","item":{"type":"function_call","name":"f"}}` + "\n\n" +
		`data: {"type":"response.function_call_arguments.delta","delta":"{}"}` + "\n\n" + `data: {"type":"response.completed","response":{"usage":{"output_tokens":2}}}`))
	f.Add([]byte(`data: {"type":"content_block_delta","delta":{"thinking":"a"}}` + "\n\n" + `data: {"type":"message_delta","delta":{"stop_reason":"end_turn"}}`))
	f.Add([]byte(`{"type":"message","content":[{"type":"tool_use","name":"f","input":{}}],"output":[{"type":"message","content":[{"text":"a"}]}]}`))
	f.Add([]byte(`{"data":[{"index":0,"embedding":[1]}],"usage":{"total_tokens":1}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, e := range endpoints {
			whole, wholeFailure := readReplyOf(e, bytes.NewReader(body))
			split, splitFailure := readReplyOf(e, iotest.OneByteReader(bytes.NewReader(body)))
			if len(body) < maxRefusalBytes && (!reflect.DeepEqual(wholeFailure, splitFailure) || whole.count(nil) != split.count(nil) || !bytes.Equal(whole.answer, split.answer)) {
				t.Fatalf("whole: %+v, %+v\nbyte by byte: %+v, %+v", whole.count(nil), wholeFailure, split.count(nil), splitFailure)
			}
			n := whole.count(nil)
			if wholeFailure == nil && len(whole.chunks) == 0 || n.output < 0 || n.reasoning < 0 || n.reasoning > n.output || n.bundled < 0 || n.bundled >= max(1, n.output) {
				t.Fatalf("%d chunks, %+v", len(whole.chunks), n)
			}
		}
	})
}

// FuzzChunkTemplate holds the quick path against the full parser, on a chunk that follows one much like it.
func FuzzChunkTemplate(f *testing.F) {
	f.Add(`{"choices":[{"delta":{"content":"`, "a", "b", `"}}]}`)
	f.Add(` {"choices":[{"delta":{"reasoning":"`, "a", `b","content":"c`, `"}}]}`)
	f.Add(`{"choices":[{"delta":{"reasoning":"a","reasoning_content":"`, "a", `\n`, `"}}]}`)
	f.Add(`{"id":"a","choices":[{"text":"`, "a", "", `","finish_reason":null}],"usage":null}`)
	f.Add(`{"type":"content_block_delta","delta":{"text":"`, "a", "b", `"}}`)
	f.Add(`{"type":"response.reasoning_text.delta","delta":"`, "a", "b", `"}`)
	f.Fuzz(func(t *testing.T, opening, first, second, closing string) {
		for _, e := range endpoints {
			parser := chunkParser{endpoint: e}
			var quick, full chunk
			parser.parse([]byte(opening+first+closing), &quick)
			data := []byte(opening + second + closing)
			quickOK := parser.parse(data, &quick)
			if _, fullOK := e.parseChunk(data, &full); quickOK != fullOK || !reflect.DeepEqual(quick, full) {
				t.Fatalf("quick: %v %+v\nfull: %v %+v", quickOK, quick, fullOK, full)
			}
		}
	})
}

const vLLMChunk = `data: {"id":"chatcmpl-5d1f0c9a7b3e4f68","object":"chat.completion.chunk","created":1798175955,"model":"meta-llama/Llama-3.1-8B-Instruct",` +
	`"choices":[{"index":0,"delta":{"content":" word"},"logprobs":null,"finish_reason":null}]}` + "\n\n"

func TestAChunkLikeTheLastAllocatesNothing(t *testing.T) {
	allocations := func(chunks int) float64 {
		stream := strings.Repeat(vLLMChunk, chunks) + "data: [DONE]\n\n"
		return testing.AllocsPerRun(5, func() {
			r := reply{endpoint: chat, bounds: bounds{chunks: chunks, bytes: 1 << 20, idleBytes: 1 << 20}, chunks: make([]clock.Time, 0, chunks)}
			if f := r.read(strings.NewReader(stream), stoppedClock); f != nil {
				t.Fatal(f)
			}
		})
	}
	// Under the race detector a sync.Pool drops buffers at random, which costs a few allocations however long the reply is.
	const slack = 20
	if few, many := allocations(10), allocations(1000); many > few+slack {
		t.Errorf("%v allocations for 10 chunks, and %v for 1000", few, many)
	}
}

func BenchmarkReadChunk(b *testing.B) {
	for name, pair := range map[string]string{"alike": vLLMChunk + vLLMChunk, "each different": vLLMChunk + strings.Replace(vLLMChunk, "955", "956", 1)} {
		stream := slices.Concat(bytes.Repeat([]byte(pair), 500), []byte("data: [DONE]\n\n"))
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := reply{endpoint: chat, bounds: bounds{chunks: 1000, bytes: 1 << 20, idleBytes: 1 << 20}}
				if f := r.read(bytes.NewReader(stream), stoppedClock); f != nil {
					b.Fatal(f)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/1000, "ns/chunk")
		})
	}
}
