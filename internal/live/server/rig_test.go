package server

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/testkit/memnet"
	"github.com/loadline/loadline/result"
	"github.com/loadline/loadline/scenario"
)

const ms = time.Millisecond

// A metronome gives each call its first token after 100 ms and one more every 10 ms.
// It rejects the class "shed", fails the class "doomed" at its third token, and panics on the class "bug".
type metronome struct {
	loop    *clock.Loop
	running int

	mu    sync.Mutex
	calls []call.Call // as they ended
}

func (m *metronome) Send(c *call.Call) {
	m.running++
	c.Record.Scheduled, c.Record.Cached = m.loop.Now(), c.Record.Input/2
	c.Held = m.loop.At(m.loop.Now()+100*ms, func() { m.step(c) })
}

func (m *metronome) step(c *call.Call) {
	switch record := &c.Record; {
	case record.Status == result.Canceled:
		m.end(c, result.Canceled, "")
	case record.Class == "bug":
		panic("a broken invariant")
	case record.Class == "shed":
		m.end(c, result.Rejected, "the queue is full")
	case record.Class == "doomed" && record.Output == 2:
		m.end(c, result.Failed, "the replica died")
	default:
		record.Output++
		if record.Output == 1 {
			record.First = m.loop.Now()
		}
		c.Watcher.Token(c)
		if record.Output == int(c.Reply.Len) {
			m.end(c, result.OK, "")
		} else {
			c.Held.(*clock.Timer).Reset(m.loop.Now() + 10*ms)
		}
	}
}

func (m *metronome) Cancel(c *call.Call) {
	c.Record.Status = result.Canceled
	c.Held.(*clock.Timer).Reset(m.loop.Now())
}

func (m *metronome) end(c *call.Call, status result.Status, reason string) {
	m.running--
	c.Record.Status = status
	c.Record.Reason = reason
	c.Record.Done = m.loop.Now()
	m.mu.Lock()
	m.calls = append(m.calls, *c)
	m.mu.Unlock()
	c.Watcher.Done(c)
}

// A rig is a server over a metronome, on a virtual clock.
type rig struct {
	*testing.T
	listener *memnet.Listener
	client   *http.Client
	target   *metronome
	stop     func() // returns once the server has
	warnings []string
}

func withRig(t *testing.T, configure func(*Config), test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, listener: memnet.Listen()}
		r.client = &http.Client{Transport: &http.Transport{DialContext: r.listener.DialContext}}
		config := Config{
			Settings: *scenario.Default[scenario.Serve](), Model: "m", BlockSize: 16, MaxModelLen: 1000,
			Warn:    func(sentence string) { r.warnings = append(r.warnings, sentence) },
			Restart: func() (Backend, error) { return r.newBackend(), nil },
		}
		if configure != nil {
			configure(&config)
		}
		ctx, cancel := context.WithCancel(t.Context())
		backend := r.newBackend()
		var serving sync.WaitGroup
		serving.Go(func() {
			if err := New(backend, config).Serve(ctx, r.listener); err != nil {
				t.Error(err)
			}
		})
		r.stop = func() { cancel(); serving.Wait() }
		defer r.client.CloseIdleConnections()
		defer r.stop()
		test(r)
	})
}

func (r *rig) newBackend() Backend {
	target := &metronome{loop: clock.NewWall(time.Now())}
	r.target = target
	return Backend{Loop: target.loop, Target: target, Gauges: func(string) Gauges {
		return Gauges{Queued: 7, Engines: []EngineGauges{{ID: 3, Running: target.running, KVUse: 0.25, BlockSize: 16, KVBlocks: 99}}}
	}}
}

// ended lets the server settle, and returns the calls that the target has handed back.
func (r *rig) ended() []call.Call {
	synctest.Wait()
	r.target.mu.Lock()
	defer r.target.mu.Unlock()
	return r.target.calls
}

// A reply is what a client saw.
type reply struct {
	status int
	body   string
	events []string        // the data of each
	times  []time.Duration // of each, since the request was sent
	err    error
}

// send makes a GET if the body is empty. Headers are names and values in turn.
func (r *rig) send(ctx context.Context, path, body string, headers ...string) reply {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, err := http.NewRequestWithContext(ctx, method, "http://"+r.listener.Addr().String()+path, strings.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	sent := time.Now()
	response, err := r.client.Do(request)
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	var whole strings.Builder
	got := reply{status: response.StatusCode}
	lines := bufio.NewScanner(io.TeeReader(response.Body, &whole))
	for lines.Scan() {
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			got.events, got.times = append(got.events, data), append(got.times, time.Since(sent))
		}
	}
	got.body, got.err = whole.String(), lines.Err()
	return got
}

func (r *rig) ask(path, body string, headers ...string) reply {
	return r.send(r.Context(), path, body, headers...)
}
