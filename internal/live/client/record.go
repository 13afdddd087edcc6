package client

import (
	"cmp"
	"slices"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/result"
)

func (t *Target) fillRecord(record *result.Record, f *inFlight) {
	r := &f.reply
	observed := &result.Observed{
		Code: r.code, Finish: t.server.private.quote(r.finish), CountedBy: f.tokens.counter, Bundled: f.tokens.bundled,
		CacheUnknown: !r.usage.saysCached, PlannedInput: f.request.input, PlannedOutput: f.request.output, Malformed: f.malformed,
	}
	record.Observed = observed
	record.Replica = f.serverIndex
	record.Retries += r.resends
	record.Sent = f.sent
	record.First = result.Unknown
	record.Done = f.ended
	record.Output = f.tokens.output
	record.Reasoning = f.tokens.reasoning
	record.Cached = r.usage.cached
	record.Input = cmp.Or(r.usage.prompt, f.request.input)
	if r.streamed && len(r.chunks) > 0 {
		record.First = r.chunks[0]
		if r.reasoningChunks > 0 && r.totalBytes > r.reasoningBytes {
			record.Answer = r.firstAnswer
		}
		if t.server.options.RecordChunks {
			observed.Chunks = r.chunks
		}
	}
	if f.failure != nil {
		record.Status = f.failure.status
		record.Reason = t.reasons.of(f.failure)
		observed.Code = cmp.Or(f.failure.code, r.code)
		return
	}
	record.Status = result.OK
	record.Done = r.chunks[len(r.chunks)-1]
}

// keepReply hands over the server's own words. A history holds the reasoning too,
// as a simulated one does, unless its client carries over only the answers.
func (t *Target) keepReply(c *call.Call, f *inFlight) {
	r, hide := &f.reply, t.server.secrets.reply
	c.Record.Observed.Text = hide(string(r.answer))
	c.Record.Observed.Logprobs = r.logprobs
	reasoning := r.reasoning
	if client := t.server.clients[c.Record.Client]; client != nil && client.History == "answers" {
		reasoning = nil
	}
	c.Reply.Body = &call.Body{}
	toolText := r.toolText
	if f.request.shape.toolCount > 0 {
		c.Reply.Body.ToolCalls = r.historyCalls(t.requestID(c), hide)
	}
	if c.Reply.Body.ToolCalls != nil {
		toolText = nil
	}
	c.Reply.Body.Text = hide(string(slices.Concat(reasoning, r.answer, toolText)))
	c.Reply.Len = int32(f.tokens.output)
}
