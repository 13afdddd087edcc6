// Package server offers a call.Target, such as the simulated cluster, through the HTTP
// APIs of OpenAI and Anthropic (see protocol). It has no latency model of its own: a token is
// written when the target produces it.
//
// The target runs on a wall-time loop, which never touches a socket. Each request
// has its own goroutine, so a slow reader delays only itself.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/scenario"
)

// Config describes the server and the target behind it.
type Config struct {
	Settings scenario.Serve
	Model    string // listed if Settings has no names
	APIKey   string // empty for an open server
	Seed     rng.Key

	// Label is the model of every call, where the target serves one.
	Label string
	// Models replace Model, Label and the Settings' names where the target serves several. ServedAs then finds the one that a name means.
	Models   []Model
	ServedAs func(name string) (string, bool)
	// Adapters are the LoRA adapters that the target serves.
	Adapters scenario.Adapters

	BlockSize   int // must divide the block size of every cache in the target
	MaxModelLen int

	// Restart builds a backend in place of one that has panicked.
	Restart func() (Backend, error)
	// Scenario gives the YAML for a bug report. It may be nil.
	Scenario func() []byte
	// Warn may be called from any goroutine, but from one at a time.
	Warn func(sentence string)
}

// A Server answers HTTP requests from a target.
type Server struct {
	config   Config
	backend  atomic.Pointer[liveBackend]
	routes   *http.ServeMux
	registry *prometheus.Registry
	only     *served // nil if there are several
	several  map[string]*served
	lag      *lagMeter
	started  time.Time

	warning     sync.Mutex
	serial      atomic.Uint64 // requests so far
	inFlight    atomic.Int64
	cacheResets atomic.Int64
	// These bound the bytes and the JSON values of the large requests that are being read.
	largeBytes, largeValues *semaphore.Weighted
}

// New returns a server for a backend.
func New(backend Backend, config Config) *Server {
	config.MaxModelLen = min(config.MaxModelLen, maxTokens)
	s := &Server{config: config, started: time.Now()}
	s.setBackend(backend)
	s.largeBytes = semaphore.NewWeighted(max(minLargeBytes, int64(config.Settings.MaxBody)))
	s.largeValues = semaphore.NewWeighted(maxValues)
	s.registry = prometheus.NewRegistry()
	s.addModels()
	s.lag = &lagMeter{histogram: newLagHistogram(s), warn: s.warn}
	s.routes = s.newRoutes()
	return s
}

// A client that reuses a connection just as the server closes it sees a failure,
// so this outlasts the idle limits of common clients.
const idleTimeout = 15 * time.Minute

// Serve runs the loop and answers on the listener, which it closes, until ctx ends.
// Requests in flight then get the grace period to finish. It can be called once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	loopCtx, stopLoop := context.WithCancel(context.WithoutCancel(ctx))
	var simulateErr error
	stopped := make(chan struct{})
	go func() {
		simulateErr = s.simulate(loopCtx)
		close(stopped)
	}()
	defer func() {
		stopLoop()
		<-stopped
		s.lag.close()
	}()

	server := s.newHTTPServer()
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-stopped:
		return simulateErr
	case <-ctx.Done():
	}

	grace, cancel := context.WithTimeout(loopCtx, time.Duration(s.config.Settings.Grace))
	defer cancel()
	err := server.Shutdown(grace)
	<-failed // by now the listener is closed
	if errors.Is(err, context.DeadlineExceeded) {
		if open := s.inFlight.Load(); open > 0 && s.config.Settings.Grace > 0 {
			s.warn(fmt.Sprintf("The grace of %v (serve.grace) ran out. Requests cut off: %d.", s.config.Settings.Grace, open))
		}
		return nil
	}
	return err
}

func (s *Server) warn(sentence string) {
	s.warning.Lock()
	defer s.warning.Unlock()
	s.config.Warn(sentence)
}

func (s *Server) newHTTPServer() *http.Server {
	settings := &s.config.Settings
	unused := &unusedConns{conns: map[net.Conn]bool{}}
	server := &http.Server{
		Handler:           s.routes,
		ReadHeaderTimeout: time.Duration(settings.HeaderTimeout),
		ReadTimeout:       time.Duration(settings.HeaderTimeout + settings.BodyTimeout),
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    64 << 10,
		ConnState:         unused.track,
		Protocols:         new(http.Protocols),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetUnencryptedHTTP2(true)
	server.RegisterOnShutdown(unused.close)
	return server
}

// unusedConns are those that a client opened in reserve. Shutdown would wait five seconds for them.
type unusedConns struct {
	mu    sync.Mutex
	conns map[net.Conn]bool
}

func (u *unusedConns) track(conn net.Conn, state http.ConnState) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if state == http.StateNew {
		u.conns[conn] = true
	} else {
		delete(u.conns, conn)
	}
}

func (u *unusedConns) close() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for conn := range u.conns {
		_ = conn.Close() // nothing was asked on it, so nothing can be lost
	}
}
