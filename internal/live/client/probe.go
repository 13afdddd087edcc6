package client

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/scenario"
)

const (
	listTimeout = 10 * time.Second
	// A first request may load the model or compile kernels.
	probeTimeout, minTimeout = 2 * time.Minute, 2 * time.Second
	readyPoll                = 500 * time.Millisecond

	probeOutput  = 16  // the least that OpenAI's reasoning models take
	probeRunaway = 256 // chunks
)

// A prober learns about the first server, which the others are taken to be like.
type prober struct {
	*Server
	scenario *scenario.Scenario
	listed   []string // the models that the server offers
}

func (p *prober) run(ctx context.Context) error {
	models := p.awaitServers(ctx)
	p.models = modelNamesOf(p.scenario)
	p.warnOfUnusedNames()
	p.guessDialect(models)
	if err := p.checkAdapters(ctx); err != nil {
		return err
	}
	if !p.options.Probe {
		p.sizeLocally()
		return ctx.Err()
	}
	if err := p.checkModels(ctx); err != nil {
		return err
	}
	first, f := p.negotiateDialect(ctx)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if f == nil {
		p.size(ctx, first)
		return ctx.Err()
	}
	if err := p.unknownModel(f); err != nil {
		return err
	}
	p.guessDialect(models)
	p.sizeLocally()
	p.probeFailure = f
	p.status("the probe failed: %s", p.explain(f))
	return nil
}

// timeout limits a probe to no longer than the workload's own requests would wait.
func (p *prober) timeout(limit time.Duration) time.Duration {
	var longest time.Duration
	for _, c := range p.scenario.Clients {
		longest = max(longest, cmp.Or(time.Duration(c.Timeout), limit))
	}
	return min(limit, p.silence, max(minTimeout, cmp.Or(longest, limit)))
}

// A probeRequest is one outside the measurement.
type probeRequest struct {
	server  int
	dialect dialect
	prompts promptWriter // the built-in words by default; its salt is ignored
	shape   replyShape
	output  int
	timeout time.Duration
}

// probeID begins the X-Request-Id of every probe. The rest is unique, since some servers refuse an id that is in use.
const probeID = "loadline-probe-"

// ask sends a probe, in text that no other request holds.
func (s *Server) ask(ctx context.Context, p probeRequest, prompt ...call.Segment) (*reply, *failure) {
	ctx, cancel := context.WithTimeoutCause(ctx, p.timeout, noAnswer(p.timeout))
	defer cancel()
	d := &p.dialect
	d.batchSize, d.queryTokens = 1, 0
	d.capField = cmp.Or(d.capField, oldCap) // the probe wants a short reply even where the run does not
	d.extra = slices.DeleteFunc(slices.Clone(d.extra), func(f field) bool { return isCapField(f.name) || f.name == "min_tokens" })
	p.prompts.salt = freshSalt()
	if p.prompts.vocabulary.units == nil {
		p.prompts.vocabulary = builtInWords()
	}
	c := call.Call{Prompt: prompt, Reply: call.Segment{Len: int32(p.output)}}
	request, f := d.request(&c, p.shape, &p.prompts)
	if f != nil {
		return nil, f
	}
	header := s.header.Clone()
	header.Set(api.RequestIDHeader, fmt.Sprintf("%s%x", probeID, uint64(p.prompts.salt)))
	r := &reply{endpoint: request.endpoint, bounds: boundsOf(&request)}
	r.bounds.chunks = probeRunaway
	start := time.Now()
	return r, s.exchange(ctx, s.servers[p.server].route(d.endpoint), header, request.body, r, func() clock.Time { return time.Since(start) })
}

// try sends a short prompt in a dialect.
func (p *prober) try(ctx context.Context, d dialect) (*reply, *failure) {
	return p.ask(ctx, probeRequest{dialect: d, output: probeOutput, timeout: p.timeout(probeTimeout)}, call.Segment{Len: shortProbe})
}

// shortestOutput is the lowest cap that the server is sure to take.
func (s *Server) shortestOutput() int {
	if s.dialect.capField == newCap || s.dialect.endpoint == responses {
		return probeOutput
	}
	return 1
}
