package client

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/result"
)

// tolerated is the share of sends, time or tokens that may be off before the run says so.
const tolerated = 0.01

// NothingMeasured is why a run with no request is invalid.
const NothingMeasured = "No request was measured."

// Report adds to a summary how the server was measured, and what casts doubt on the figures.
// Call it after Close, once the summary has its figures.
func (t *Target) Report(summary *result.Summary) {
	notices := t.server.notices
	r := report{Target: t, audit: &t.audit, List: &notices, summary: summary}
	summary.Model = t.server.Model()
	summary.Server = r.describe()
	r.judgeServer()
	r.judgeStalls()
	r.judgeSendLag()
	r.judgeSetUp()
	r.judgeLengths()
	r.judgeShapes()
	r.judgeStreams()
	r.judgeCache()
	r.addGPUs()
	notice.Attach(summary, notices...)
}

// A report turns a finished run's audit into notices.
type report struct {
	*Target
	*audit
	*notice.List
	summary *result.Summary
}

func (r report) describe() *result.Server {
	s, d := r.server, &r.server.dialect
	described := &result.Server{
		Software: string(s.software), Endpoint: d.endpoint.name, Protocol: r.protocol, Start: r.start.UTC(),
		Salt: int64(s.prompts.salt), Text: s.prompts.vocabulary.name, TemplateTokens: s.templateTokens,
		Input: ifCounted(r.input), Output: ifCounted(r.output), CountedBy: r.countedBy,
		WorstLagMs: r.sendLag.worstLag.Seconds() * 1000, Metrics: s.scraper.summary(),
	}
	for _, urls := range s.servers {
		described.URLs = append(described.URLs, urls.address)
	}
	if d.endpoint.generates() {
		described.Streamed = d.stream
		described.CapField = d.capField
		described.IgnoreEOS = d.ignoreEOS
	}
	if seconds := r.summary.DurationS; r.texts > 0 && seconds > 0 {
		described.Texts = &result.Texts{Count: r.texts, PerS: float64(r.texts) / seconds, TokensPerS: float64(r.summary.Tokens.Input) / seconds}
	}
	if r.structured.Checked > 0 {
		described.Structured = new(r.structured)
	}
	if r.summary.Cache != nil {
		described.Cached = ifCounted(r.cached)
	}
	if r.chunks > 0 {
		described.TokensPerChunk = float64(r.chunkedTokens) / float64(r.chunks)
	}
	return described
}

func ifCounted(l result.Lengths) *result.Lengths {
	if l.Requests == 0 {
		return nil
	}
	return &l
}

func (r report) judgeServer() {
	switch {
	case r.summary.Requests.OK > 0:
	case r.summary.Requests.Total == 0 && len(r.failures) == 0:
		r.Invalidf(notice.NothingMeasured, NothingMeasured)
	default:
		reason, f := r.commonestFailure()
		r.Invalidf("no-request-succeeded", "No request succeeded: %s.%s", strings.TrimSuffix(reason, "."), r.advice(f))
	}
	if r.gaveUp {
		r.Notef("ended-early", "The run was ended early, since the server had answered nothing, not even the probe.")
	}
	if r.unsent.count > 0 && r.summary.Requests.OK > 0 {
		r.Invalidf("requests-unsent", "%d requests were never sent: %s.", r.unsent.count, r.unsent.reason)
	}
	for _, index := range slices.Sorted(maps.Keys(r.lost)) {
		// One broken connection at the very end says nothing of the server as a whole.
		if lost := r.lost[index]; r.summary.Requests.OK > 0 && (lost.count > 1 || lost.first.cause == cannotConnect) {
			r.Invalidf(notice.About("server-lost", r.server.servers[index].address), "%s stopped answering %v into the run and did not come back: %d requests were lost (%s).",
				r.server.servers[index].address, rounded(lost.since), lost.count, lost.reason)
		}
	}
}

func (r report) judgeStalls() {
	if r.summary.Interrupted || r.summary.Requests.OK == 0 {
		return
	}
	stalls := make([]*failure, len(r.liveness))
	var checks sync.WaitGroup
	for i := range r.liveness {
		if r.liveness[i].isSuspect() && !r.Has(notice.About("server-lost", r.server.servers[i].address)) {
			checks.Go(func() { stalls[i] = r.server.checkStalled(i) })
		}
	}
	checks.Wait()
	for i, f := range stalls {
		if l, address := &r.liveness[i], r.server.servers[i].address; f != nil {
			r.Invalidf(notice.About("server-lost", address), "%s stopped answering %v into the run and did not come back: %d requests were lost, "+
				"and a short request after the run failed too (%s).", address, rounded(l.lastHeard), l.unanswered, r.server.explain(f))
		}
	}
}

func (r report) judgeShapes() {
	s := r.structured
	if s.Malformed == 0 {
		return
	}
	advice := ""
	if s.CutOff > 0 {
		advice = fmt.Sprintf(" %d of them were cut off at their cap; --max-tokens gives them room.", s.CutOff)
	}
	r.Warnf("replies-malformed", "%d of %d replies were not the tool call or the JSON that was asked for.%s", s.Malformed, s.Checked, advice)
}

// commonestFailure returns no failure for requests that the driver ended, as at a timeout.
func (r report) commonestFailure() (reason string, f *failure) {
	counts := r.summary.Reasons
	if len(r.failures) > 0 {
		counts = map[string]int{}
		for text, seen := range r.failures {
			counts[text] = seen.count
		}
	}
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		if counts[text] > counts[reason] {
			reason = text
		}
	}
	if seen := r.failures[reason]; seen != nil {
		f = seen.first
	}
	return reason, f
}

func (r report) advice(f *failure) string {
	if f == nil {
		return ""
	}
	urls := &r.server.servers[0]
	unauthorized := f.code == http.StatusUnauthorized || f.code == http.StatusForbidden
	switch {
	case f.cause == cannotConnect:
		return fmt.Sprintf(" Check that a server listens at %s; --wait 5m waits for one to start; --mock needs no server.", urls.address)
	case unauthorized && r.server.secrets[0] == "":
		return fmt.Sprintf(" No API key was sent; put it in $%s.", r.server.options.APIKeyEnv)
	case unauthorized:
		return fmt.Sprintf(" Check the API key in $%s.", r.server.options.APIKeyEnv)
	case f.code == http.StatusNotFound || f.code == http.StatusMethodNotAllowed || f.cause == webPage:
		return fmt.Sprintf(" Check that %s is the API's address.", urls.route(r.server.dialect.endpoint))
	}
	return ""
}

func (r report) judgeSendLag() {
	const remedy = "Lower the load, free this machine's CPU, or spread the load over several machines."
	p := &r.sendLag
	switch {
	case r.server.options.StartAt != "" && p.lateStart > p.maxLag:
		r.Invalidf("late-start", "The run began %v after server.start_at; choose an instant that leaves time for the probe.", rounded(p.lateStart))
	case float64(p.lagged) > tolerated*float64(p.sends):
		r.Invalidf("generator-behind", "The load generator fell behind: it delayed %d of %d sends by over %v, and one by %v, so the server did not get the planned load. %s",
			p.lagged, p.sends, p.maxLag, rounded(p.worstLag), remedy)
	case p.sends > 0 && p.stalled.Seconds() > tolerated*r.end.Seconds():
		r.Invalidf("generator-stalled", "The load generator fell behind: it stood still for %v in all, so replies were timed late. %s", rounded(p.stalled), remedy)
	case float64(p.noticeablyLagged) > tolerated*float64(p.sends):
		r.Warnf("sends-delayed", "The load generator delayed %d of %d sends by over %v, and one by %v, so replies may have been timed late as well.",
			p.noticeablyLagged, p.sends, noticeableLag, rounded(p.worstLag))
	}
}

func rounded(d time.Duration) time.Duration {
	if d > 10*time.Second {
		return d.Round(time.Second)
	}
	return d.Round(time.Millisecond)
}

func (r report) judgeSetUp() {
	s := r.server
	if s.probeFailure != nil && r.ok > 0 {
		r.Warnf("probe-failed", "The probe failed (%s), so the request fields are a guess, and prompts do not allow for the chat template.", s.explain(s.probeFailure))
	}
	if r.prioritized && !s.dialect.priority && s.options.Priority == nil {
		r.Warnf("priorities-not-sent", "Priorities were not sent, since servers differ in how they read them; server.priority=true sends them, lowest first.")
	}
	if r.rerouted > 0 && s.dialect.endpoint != chat && s.dialect.endpoint != completions {
		r.Warnf("other-endpoint", "%d requests brought their own messages or prompt, so they went to the chat or completions endpoint, not to %s.",
			r.rerouted, s.dialect.endpoint.name)
	}
	if r.capsLowered > 0 {
		r.Notef("cap-lowered", "%d requests stated their planned length as their cap, since a real server can be held to a length in no other way. "+
			"With server.ignore_eos=false they state their declared cap, and the model chooses the length.", r.capsLowered)
	}
	if r.resends > 0 {
		r.Notef("requests-resent", "%d requests were sent again on a new connection, because the old one closed before it had taken them.", r.resends)
	}
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &s.servers[0].base}); proxy != nil && s.transport.Proxy != nil {
		r.Warnf("proxy-used", "Requests went through the proxy at %s, which the environment names; its delay is in every figure.", proxy.Host)
	}
	if r.summary.Server.Metrics == nil && len(s.options.MetricsURLs) > 0 && s.options.Scrape > 0 {
		r.Warnf("no-server-metrics", "server.metrics_url gave none of the metrics of vLLM, SGLang, TensorRT-LLM or llama.cpp.")
	}
}

func (r report) judgeLengths() {
	if in := r.sizedInput; in.Requests > 0 {
		gap := float64(in.Observed - in.Planned)
		if r.server.options.Template != "included" && r.server.templateTokens != nil {
			gap = 0 // the user asked for it
		}
		if math.Abs(gap) > tolerated*float64(in.Planned) {
			r.Warnf("input-length-differs", "The server counted %s input tokens a request, where %s were planned. The figures use the server's count.",
				mean(in.Observed, in.Requests), mean(in.Planned, in.Requests))
		}
	}
	out := r.output
	if float64(out.Planned-out.Observed) > tolerated*float64(out.Planned) && r.short > 0 {
		cause := "The server was not told to ignore the end token"
		if r.structured.Checked > 0 {
			cause = "A tool call or a JSON reply ends when the model closes it"
		} else if r.shortDespiteIgnoreEOS {
			cause = "The server ignores ignore_eos, or its context is too short"
		}
		r.Warnf("replies-short", "%d of %d replies ended early, so a reply had %s tokens where %s were planned. %s.",
			r.short, out.Requests, mean(out.Observed, out.Requests), mean(out.Planned, out.Requests), cause)
	}
	if r.long > 0 {
		r.Warnf("replies-past-cap", "%d of %d replies ran past their cap, so a reply had %s tokens where %s were planned; see server.cap_field.",
			r.long, out.Requests, mean(out.Observed, out.Requests), mean(out.Planned, out.Requests))
	}
	if n := r.countedBy[result.ByTokenizer]; n > 0 {
		r.Notef("counted-by-tokenizer", "The server gave no usage for %d replies, so their text was counted with the tokenizer.", n)
	}
	if n := r.countedBy[result.ByChunks]; n > 0 {
		r.Warnf("counted-by-chunks", "The server gave no usage for %d replies, so each chunk was counted as one token, which is too few if it bundles them; --tokenizer counts the text.", n)
	}
	if n := r.countedBy[result.ByEstimate]; n > 0 {
		r.Warnf("counted-by-words", "The server gave no usage for %d replies, so their tokens are estimated from their words; --tokenizer counts them.", n)
	}
}

func mean(total int64, count int) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", float64(total)/float64(count)), ".0")
}

func (r report) judgeStreams() {
	if perChunk := r.summary.Server.TokensPerChunk; perChunk > bundling {
		r.Notef("tokens-bundled", "A chunk held %.1f tokens on average. ITL is the gap between chunks; TPOT is the time after the first chunk over the tokens that came after it.", perChunk)
	}
	if r.unstreamed > 0 {
		r.Warnf("not-streamed", "%d replies came whole although a stream was asked for, so they have no TTFT, TPOT or ITL.", r.unstreamed)
	}
	if 2*r.oneBurst > r.ok {
		r.Warnf("stream-buffered", "In %d of %d streams every chunk arrived at once. A proxy is probably buffering them, so TTFT is too long, and TPOT and ITL too short.", r.oneBurst, r.ok)
	}
}

func (r report) judgeCache() {
	if r.summary.Cache == nil {
		r.judgeUnknownCache()
		return
	}
	// The template's own opening is shared by every request.
	expected := float64(r.cached.Planned) + float64(max(r.cached.Requests, r.texts)*r.templateTokens()+r.texts*r.server.dialect.queryTokens)
	const surprise = 0.05
	if total := float64(r.summary.Tokens.Input); float64(r.cached.Observed)-expected > surprise*total {
		r.Warnf("cache-warm", "The server found %.0f%% of the input in its cache, but only %.0f%% repeats within this run. "+
			"It has seen this text before (a fixed server.salt, or literal prompts), so TTFT is shorter than for fresh prompts.",
			100*float64(r.cached.Observed)/total, 100*float64(r.cached.Planned)/total)
	}
}

func (r report) templateTokens() int {
	if r.server.templateTokens == nil {
		return 0
	}
	return *r.server.templateTokens
}

func (r report) judgeUnknownCache() {
	if r.ok == 0 {
		return
	}
	if r.cached.Planned > 0 {
		r.Notef("cached-tokens-unknown", "The server does not report cached tokens; vLLM does with --enable-prompt-tokens-details, and SGLang with --enable-cache-report.")
	}
	if r.server.options.Salt != 0 || r.literal > 0 {
		r.Warnf("prompts-repeat", "The prompts are the same in every run (a fixed server.salt, or literal text), and the server does not say whether it had them in its cache.")
	}
}
