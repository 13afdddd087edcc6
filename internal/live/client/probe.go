package client

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/result"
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

// software is a kind of server. What it implies is only where the probe starts.
type software string

const (
	openAI   software = "OpenAI"
	ollama   software = "Ollama"
	llamaCpp software = "llama.cpp"
	sglang   software = "SGLang"
	loadline software = "loadline serve"
)

const openAIHost = "api.openai.com"

var softwareByOwner = map[string]software{
	"vllm": "vLLM", "sglang": sglang, "tensorrt_llm": "TensorRT-LLM", "llamacpp": llamaCpp,
	"library": ollama, "openai": openAI, "openai-internal": openAI, "system": openAI, "loadline": loadline,
}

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
	first, f := p.settleDialect(ctx)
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

// awaitServers returns the first server's models once all are ready, or the wait is over.
func (p *prober) awaitServers(ctx context.Context) []api.Model {
	wait := time.Duration(p.options.Wait)
	deadline := time.Now().Add(wait)
	var first []api.Model
	for i, s := range p.servers {
		if i > 0 && wait == 0 {
			break
		}
		models, f := p.checkReady(ctx, &s)
		if f != nil && wait > 0 {
			p.status("waiting up to %v for %s (%s)", p.options.Wait, s.address, p.explain(f))
		}
		for f != nil && time.Until(deadline) > 0 && sleep(ctx, readyPoll) {
			models, f = p.checkReady(ctx, &s)
		}
		if f != nil && wait > 0 {
			p.notices.Warnf(notice.About("server-not-ready", s.address), "%s was not ready after %v (%s).", s.address, p.options.Wait, p.explain(f))
		}
		if i == 0 {
			first = models
		}
	}
	return first
}

// checkReady takes a refusal such as 401 or 404 for a server that is up, since waiting would not change it.
func (p *prober) checkReady(ctx context.Context, s *serverURLs) ([]api.Model, *failure) {
	var list struct {
		Data []struct { // only what every server writes in the same type
			ID      string `json:"id"`
			OwnedBy string `json:"owned_by"`
		} `json:"data"`
	}
	isStarting := func(f *failure) bool {
		return f != nil && (f.blame == unreachable || f.status == result.TimedOut || f.code >= http.StatusInternalServerError)
	}
	if f := p.fetchJSON(ctx, s.inAPI(api.ModelsPath), nil, p.timeout(listTimeout), &list); isStarting(f) {
		return nil, f
	}
	var models []api.Model
	for _, m := range list.Data {
		models = append(models, api.Model{ID: m.ID, OwnedBy: m.OwnedBy})
	}
	if p.options.Wait > 0 { // some list their model while it loads
		if _, f := p.fetch(ctx, s.atRoot(api.HealthPath), nil, p.timeout(listTimeout)); isStarting(f) {
			return models, f
		}
	}
	return models, nil
}

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (p *prober) guessDialect(models []api.Model) {
	o := p.options
	model := cmp.Or(o.Model, p.models.usual, p.scenario.Model)
	if len(o.Models) > 0 {
		model = o.Models[0]
	}
	p.usualModel = model
	model = p.models.probed(model)
	p.listed = nil
	for _, m := range models {
		p.listed = append(p.listed, m.ID)
	}
	if len(models) > 0 {
		chosen := models[max(0, slices.Index(p.listed, model))]
		model, p.software = cmp.Or(model, chosen.ID), softwareByOwner[strings.ToLower(chosen.OwnedBy)]
	}
	if p.usualModel == "" && len(models) > 0 {
		p.usualModel = models[0].ID
	}
	// Gateways such as LiteLLM list every model as OpenAI's, whoever serves it.
	host, namedOpenAI := p.servers[0].base.Hostname(), p.software == openAI
	if host == openAIHost {
		p.software = openAI
	} else if namedOpenAI {
		p.software = ""
	}
	// llama.cpp closes the connection after a stream although it promises to keep it, and a request sent meanwhile is lost.
	p.closeEach = p.software == llamaCpp && o.Stream
	// The probe tries ignore_eos on every server but OpenAI's own. Without it, only the name can tell.
	refusesIgnoreEOS := p.software == openAI || !o.Probe && (namedOpenAI || p.software == ollama || host == anthropicHost)
	e := endpointNamed(o.API())
	p.dialect = dialect{
		model: model, endpoint: e, stream: o.Stream && e.generates(), usage: true, extra: fieldsOf(o.Extra),
		capField: o.CapField, minField: o.MinField,
		ignoreEOS:   chosenOr(o.IgnoreEOS, !refusesIgnoreEOS && o.CapField != "none"),
		priority:    chosenOr(o.Priority, p.software == loadline),
		takesLength: p.software == loadline,
		batchSize:   o.BatchSize, rerankStyle: o.RerankStyle,
	}
	if e == rerank {
		p.dialect.queryTokens = o.QueryTokens
	}
	switch {
	case o.CapField == "none" || !e.generates():
		p.dialect.capField = ""
	case o.CapField == "auto" && e == chat && (p.software == openAI || namedOpenAI && !o.Probe):
		p.dialect.capField = newCap
	case o.CapField == "auto":
		p.dialect.capField = e.capFields[0]
	}
}

func chosenOr(choice *bool, otherwise bool) bool {
	if choice != nil {
		return *choice
	}
	return otherwise
}

// unknownModel turns a refusal that is down to the model's name into bad input.
func (p *prober) unknownModel(f *failure) error {
	if !isAboutModel(f, p.dialect.model) || len(p.listed) == 0 || slices.Contains(p.listed, p.dialect.model) {
		return nil
	}
	field := &p.scenario.Model
	if p.options.Model != "" {
		field = &p.options.Model
	}
	return badinput.Field(field, "the server does not offer %q; it lists %s. Name one, here or as server.model",
		p.dialect.model, p.secrets.quote(strings.Join(p.listed, ", ")))
}

func isAboutModel(f *failure, model string) bool {
	return f.code == http.StatusNotFound || f.code == http.StatusBadRequest && strings.Contains(f.detail, model)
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

// shortestOutput is the lowest cap that the server is sure to take.
func (s *Server) shortestOutput() int {
	if s.dialect.capField == newCap || s.dialect.endpoint == responses {
		return probeOutput
	}
	return 1
}

// settleDialect drops or swaps fields until the server takes a request and keeps to its cap.
func (p *prober) settleDialect(ctx context.Context) (*reply, *failure) {
	try := func(d dialect) (*reply, *failure) {
		return p.ask(ctx, probeRequest{dialect: d, output: probeOutput, timeout: p.timeout(probeTimeout)}, call.Segment{Len: shortProbe})
	}
	r, f := try(p.dialect)
	if f != nil && isMalformed(f) {
		for _, d := range p.plainerDialects() {
			if plainReply, plainFailure := try(d); plainFailure == nil || plainFailure.cause == endlessReply {
				p.dialect = d
				r = plainReply
				f = plainFailure
				break
			}
		}
	}
	if overran(r, f) && p.options.CapField == "auto" && p.dialect.endpoint == chat {
		other := p.dialect
		swapCap(&other)
		if otherReply, otherFailure := try(other); otherFailure == nil && !overran(otherReply, nil) {
			p.dialect = other
			r = otherReply
			f = nil
		}
	}
	if f == nil && r.streamed && p.dialect.usage && p.dialect.endpoint.asksForUsage && p.software != openAI && float64(r.usage.completion) > bundling*float64(len(r.chunks)) {
		counting := p.dialect
		counting.continuousUsage = true
		if counted, f := try(counting); f == nil && counted.firstTokens > 0 {
			p.dialect = counting
		}
	}
	return r, f
}

func isMalformed(f *failure) bool {
	return f.code == http.StatusBadRequest || f.code == http.StatusUnprocessableEntity
}

func overran(r *reply, f *failure) bool {
	if f != nil {
		return f.cause == endlessReply
	}
	return r.count(nil).output > probeOutput+1
}

// plainerDialects lists each way to do without fields that a server may refuse, those
// that give up least coming first. What the user has chosen is left alone.
func (p *prober) plainerDialects() []dialect {
	if !p.dialect.endpoint.generates() {
		return nil
	}
	dialects := []dialect{p.dialect}
	vary := func(allowed bool, change func(*dialect)) {
		if !allowed {
			return
		}
		for _, d := range dialects {
			change(&d)
			dialects = append(dialects, d)
		}
	}
	vary(p.options.CapField == "auto" && p.dialect.endpoint == chat, swapCap)
	vary(p.dialect.stream && p.dialect.endpoint.asksForUsage, func(d *dialect) { d.usage = false })
	vary(p.options.IgnoreEOS == nil && p.dialect.ignoreEOS, func(d *dialect) { d.ignoreEOS = false })
	return dialects[1:]
}

func swapCap(d *dialect) {
	if d.capField == oldCap {
		d.capField = newCap
	} else {
		d.capField = oldCap
	}
}
