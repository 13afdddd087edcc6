// Package client sends calls to a real server, and times the replies.
//
// Connect finds out what the server takes and how it counts tokens. The Target that
// follows gives each call a goroutine, which spells out the prompt, posts it, and
// stamps each chunk as it is read. Only a call's first token and its end reach the loop.
package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/scenario"
)

// Options are what a scenario cannot say.
type Options struct {
	// Dial replaces the network. It may be nil.
	Dial Dialer
	// Tokenize counts a text's tokens, without special ones. It may be nil, and must be safe for concurrent use.
	Tokenize func(string) int
	// OnStatus is told what the wait before the run is for. It may be nil.
	OnStatus func(string)
	// OnExchange sees each call that comes back, on the loop and just before its sender does. It may be nil.
	OnExchange func(Exchange)
	// Salt, unless it is 0, is the fresh salt that several processes have drawn together.
	Salt rng.Key
}

// A Server is one or more real servers of the same kind, ready to be measured.
type Server struct {
	models     modelNames
	usualModel string // the name that is sent for the scenario's own model
	*connection
	options    *scenario.Server
	clients    map[string]*scenario.Client
	tokenize   func(string) int
	onStatus   func(string)
	onExchange func(Exchange)

	software software
	dialect  dialect
	prompts  promptWriter
	// templateTokens is nil unless the probe measured it.
	templateTokens *int
	template       template
	// probeFailure is why the probe got no reply, if it got none.
	probeFailure *failure
	scraper      *scraper

	notices notice.List
}

// maxSalt is the largest integer that every reader of JSON keeps exactly.
const maxSalt = 1 << 53

// Connect waits for the scenario's server and probes it. A server that does not
// answer is no error: the run that follows records its failures, and is invalid.
func Connect(ctx context.Context, s *scenario.Scenario, opts Options) (*Server, error) {
	if err := checkContent(s); err != nil {
		return nil, err
	}
	connection, err := newConnection(&s.Server, opts.Dial)
	if err != nil {
		return nil, err
	}
	server := &Server{connection: connection, options: &s.Server, clients: s.Clients, tokenize: opts.Tokenize, onStatus: opts.OnStatus, onExchange: opts.OnExchange}
	server.prompts = promptWriter{salt: rng.Key(s.Server.Salt), vocabulary: builtInWords(), toolOverhead: estimatedToolOverhead()}
	if s.Server.Salt == 0 {
		server.prompts.salt = cmp.Or(opts.Salt%maxSalt, freshSalt())
	}
	err = (&prober{Server: server, scenario: s}).run(ctx)
	if err == nil {
		server.resetCaches(ctx)
		server.scraper = newScraper(ctx, server)
		err = ctx.Err()
	}
	if err != nil {
		server.Close()
		return nil, err
	}
	return server, nil
}

func freshSalt() rng.Key { return rng.Key(1 + rand.Int64N(maxSalt-1)) }

// checkContent refuses, before anything is sent, what the endpoint does not take or what cannot be generated.
func checkContent(s *scenario.Scenario) error {
	e := endpointNamed(s.Server.API())
	for _, name := range slices.Sorted(maps.Keys(s.Clients)) {
		c := s.Clients[name]
		switch shape := shapeOf(c); {
		case shape.toolCount > 0 && !e.takesTools:
			return badinput.Field(&c.Tools, "the %s endpoint takes no tools; use chat, responses or messages", e.name)
		case shape.json && !e.takesTools:
			return badinput.Field(&c.ResponseFormat, "the %s endpoint has no structured output; use chat, responses or messages", e.name)
		case s.Server.BatchSize > 1 && !e.generates() && len(c.Prompts) > 0:
			return badinput.Field(&s.Server.BatchSize, "a batch holds generated texts; remove it or the literal prompts")
		}
		for _, m := range []struct {
			kind  call.MediaKind
			field **scenario.Media
		}{{call.Image, &c.Images}, {call.Audio, &c.Audio}, {call.Video, &c.Video}} {
			if *m.field == nil || c.Trace != nil {
				continue
			}
			if !slices.Contains(e.media, m.kind) {
				return badinput.Field(m.field, "the %s endpoint takes no %s; use chat", e.name, m.kind)
			}
			if err := canGenerate(m.kind, (*m.field).Format); err != nil {
				return badinput.Field(m.field, "%v", err)
			}
		}
	}
	return nil
}

// Model is the name that requests carry. It is empty if they ask for several models.
func (s *Server) Model() string {
	if len(s.models.asked) > 1 {
		return ""
	}
	return s.secrets.quote(s.dialect.model)
}

// Start is when the run should begin: at the scenario's instant, or else now.
func (s *Server) Start() time.Time {
	now := time.Now()
	if s.options.StartAt == "" {
		return now
	}
	ahead := s.options.StartAt.Time().Sub(now)
	if ahead > 0 {
		s.status("starting in %v, at %s", ahead.Round(time.Second), s.options.StartAt)
	}
	return now.Add(ahead) // keeps the monotonic clock
}

// Close hangs up the connections that are left.
func (s *Server) Close() { s.transport.CloseIdleConnections() }

func (s *Server) status(format string, args ...any) {
	if s.onStatus != nil {
		s.onStatus(fmt.Sprintf(format, args...))
	}
}

// resetCaches empties each server's prefix cache, through vLLM's route or else SGLang's.
func (s *Server) resetCaches(ctx context.Context) {
	for i := 0; s.options.ResetCache && i < len(s.servers); i++ {
		urls := &s.servers[i]
		_, f := s.fetch(ctx, urls.atRoot(api.ResetCachePath), []byte("{}"), listTimeout)
		if f != nil && f.code == http.StatusNotFound {
			_, f = s.fetch(ctx, urls.atRoot("/flush_cache"), []byte("{}"), listTimeout)
		}
		if f != nil {
			s.notices.Warnf(notice.About("cache-not-reset", urls.address),
				"The prefix cache of %s was not reset (%s). vLLM has the route only with VLLM_SERVER_DEV_MODE=1.", urls.address, s.explain(f))
		}
	}
}
