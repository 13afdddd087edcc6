package client

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/live/api"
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

// guessDialect chooses the model and the fields of a request from the options and from what the server lists.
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
		model = cmp.Or(model, chosen.ID)
		p.software = softwareByOwner[strings.ToLower(chosen.OwnedBy)]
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

// negotiateDialect drops or swaps fields until the server takes a request and keeps to its cap.
func (p *prober) negotiateDialect(ctx context.Context) (*reply, *failure) {
	r, f := p.try(ctx, p.dialect)
	if f != nil && isMalformed(f) {
		for _, d := range p.plainerDialects() {
			if plainReply, plainFailure := p.try(ctx, d); plainFailure == nil || plainFailure.cause == endlessReply {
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
		if otherReply, otherFailure := p.try(ctx, other); otherFailure == nil && !overran(otherReply, nil) {
			p.dialect = other
			r = otherReply
			f = nil
		}
	}
	if f == nil && p.wantsUsageInEachChunk(r) {
		counting := p.dialect
		counting.continuousUsage = true
		if counted, f := p.try(ctx, counting); f == nil && counted.firstTokens > 0 {
			p.dialect = counting
		}
	}
	return r, f
}

// wantsUsageInEachChunk reports whether the server bundles tokens, and may be asked how many each chunk has.
func (p *prober) wantsUsageInEachChunk(r *reply) bool {
	bundles := r.streamed && float64(r.usage.completion) > bundling*float64(len(r.chunks))
	return bundles && p.dialect.usage && p.dialect.endpoint.asksForUsage && p.software != openAI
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
