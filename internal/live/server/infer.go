package server

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/core/text"
	"github.com/loadline/loadline/internal/live/api"
	"github.com/loadline/loadline/result"
)

const (
	uncappedOutput = 128
	// askedReasoning is the share of a reply that is reasoning, where the request asks for some and serve.reasoning is 0.
	askedReasoning = 0.5
)

// infer answers a request that the target has to compute.
func (s *Server) infer(w http.ResponseWriter, r *http.Request, p *protocol) *api.Error {
	ex := newExchange(s)
	var in *inference
	refusal := s.withBody(w, r, func(body []byte) (refusal *api.Error) {
		in, refusal = p.parse(body)
		if refusal != nil {
			return refusal
		}
		if refusal := s.resolveModel(ex, in); refusal != nil {
			return refusal
		}
		return s.plan(ex, in, r.Header)
	})
	if refusal != nil {
		return refusal
	}
	ex.serial = s.serial.Add(1) - 1
	if refusal := ex.label(r.Header); refusal != nil {
		return refusal
	}
	if id := r.Header.Get(api.RequestIDHeader); id != "" {
		w.Header().Set(api.RequestIDHeader, id)
	}
	ex.fault = drawFault(&s.config.Settings.Faults, s.config.Seed.Name("faults").Index(ex.serial), ex.choices[0].length())
	ex.wantsTokens = in.Stream || ex.fault.kind != noFault
	if refusal := ex.fault.atOnce(); refusal != nil {
		return refusal
	}
	key := rng.Root(s.started.UnixNano()).Index(ex.serial)
	return ex.relay(r.Context(), in.answer(&response{w: w, choices: ex.choices, model: in.Model, created: time.Now().Unix(), key: key}))
}

// plan gives the exchange a call for each reply that the request asks for.
func (s *Server) plan(ex *exchange, in *inference, header http.Header) *api.Error {
	if in.copies < 1 || in.copies > maxChoices/len(in.prompts) {
		return badRequest("n times the number of prompts must be from 1 to %d", maxChoices)
	}
	natural := s.config.Settings.Output
	if stated := header.Get(api.ReplyTokensHeader); stated != "" {
		natural, _ = strconv.Atoi(stated)
		if natural < 1 {
			return badRequest("%s must be a whole number above 0", api.ReplyTokensHeader)
		}
	}
	salt := in.CacheSalt
	if resets := s.cacheResets.Load(); resets > 0 {
		salt = fmt.Sprint(resets, "\x00", salt)
	}
	input, output := 0, 0
	for _, p := range in.prompts {
		planned, refusal := s.planCall(p, in, salt, natural, ex.model.maxModelLen)
		if refusal != nil {
			return refusal
		}
		input += planned.Record.Input
		output += in.copies * int(planned.Reply.Len)
		if input > maxTokens || output > maxReplyTokens {
			return badRequest("one request may hold %d prompt tokens and ask for %d, over all its prompts and choices", maxTokens, maxReplyTokens)
		}
		for i := range in.copies {
			ex.add(planned, in.format, i == 0)
		}
	}
	in.prompts = nil // they hold the body's text, and the reply may take minutes
	return nil
}

func (s *Server) planCall(p tokens, in *inference, salt string, natural, maxModelLen int) (*call.Call, *api.Error) {
	cutter := text.NewCutter(s.config.BlockSize, salt)
	for token := range p {
		cutter.Add(token)
		if cutter.Len() >= maxModelLen {
			return nil, badRequest("this model's maximum context length is %d tokens, and the prompt alone fills it", maxModelLen)
		}
	}
	if cutter.Len() == 0 {
		return nil, badRequest("the prompt is empty")
	}
	planned := &call.Call{MaxOutput: 1, Priority: in.Priority, WantToken: true}
	output := 1 // a vector or a score is ready when a first token would be
	if !in.pooling {
		var refusal *api.Error
		output, planned.MaxOutput, refusal = replyLength(in, cutter.Len(), natural, maxModelLen)
		if refusal != nil {
			return nil, refusal
		}
		planned.Reasoning = s.reasoningLength(in, output)
		if f := in.format; f != nil && !f.holdsWords {
			output = min(output, planned.Reasoning+text.Count(f.opening))
		}
	}
	planned.Prompt, planned.Reply = cutter.Finish(output)
	planned.Record = result.Record{
		Input: cutter.Len(), Replica: -1,
		Scheduled: result.Unknown, First: result.Unknown, Answer: result.Unknown, Done: result.Unknown,
	}
	return planned, nil
}

// replyLength returns the tokens that a reply gets, and its cap. natural is the length
// at which replies stop by themselves, or 0 if they run to their cap.
func replyLength(in *inference, input, natural, maxModelLen int) (output, maxOutput int, refusal *api.Error) {
	switch room, stated := maxModelLen-input, in.maxTokens; {
	case stated == nil:
		maxOutput, natural = room, cmp.Or(natural, uncappedOutput)
	case *stated < 1:
		return 0, 0, badRequest("max_tokens must be at least 1")
	case *stated > room:
		return 0, 0, badRequest("this model's maximum context length is %d tokens, but the request has %d in its prompt and asks for %d more",
			maxModelLen, input, *stated)
	default:
		maxOutput = *stated
	}
	if in.IgnoreEOS || natural == 0 {
		return maxOutput, maxOutput, nil
	}
	return min(max(natural, in.MinTokens), maxOutput), maxOutput, nil
}

// reasoningLength leaves at least one token for the answer.
func (s *Server) reasoningLength(in *inference, output int) int {
	share, limit := s.config.Settings.Reasoning, output-1
	if in.reasoningLimit != nil {
		share, limit = cmp.Or(share, askedReasoning), min(limit, *in.reasoningLimit)
	}
	return min(limit, int(math.Round(share*float64(output))))
}

// label copies the deadline, session, class and tenant from the headers to the calls.
func (ex *exchange) label(header http.Header) *api.Error {
	either := func(name, older string) string { return cmp.Or(header.Get(name), header.Get(older)) }
	if ms := either(api.DeadlineHeader, api.GatewayDeadlineHeader); ms != "" {
		value, err := strconv.ParseFloat(ms, 64)
		if err != nil || !(value >= 0) {
			return badRequest("%s or %s must be a number of milliseconds", api.DeadlineHeader, api.GatewayDeadlineHeader)
		}
		ex.ttftTarget = clock.Seconds(value / 1000)
	}
	session := header.Get(api.SessionHeader)
	sessionKey, err := strconv.ParseUint(session, 16, 64)
	switch {
	case session == "":
		sessionKey = uint64(ex.server.config.Seed.Name("sessions").Index(ex.serial))
	case err != nil:
		sessionKey = uint64(rng.Root(0).Name(session))
	}
	labels := result.Labels{Model: ex.model.label, Class: either(api.ClassHeader, api.GatewayClassHeader), Tenant: either(api.TenantHeader, api.GatewayTenantHeader)}
	for _, c := range ex.choices {
		c.SessionKey = sessionKey
		c.Record.Labels = labels
		if ex.adapter != "" {
			c.UseAdapter(ex.adapter)
		}
		c.Record.Session = int(ex.serial)
		c.Record.Node = c.index
	}
	return nil
}
