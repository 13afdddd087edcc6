package trace

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/traffic/workload"
)

// isCountedOnly reports whether a row's count of cached tokens is all that is known of what it shares.
func (r *row) isCountedOnly() bool {
	return r.cached != notRecorded && len(r.prompt) == 1 && r.prompt[0].ID == freshID && r.newTokens == 0
}

// cacheEvidence sums up a log's counts of cached tokens.
type cacheEvidence struct {
	rows          int // that have a count
	separate      int // of those, the ones whose input count leaves the cached tokens out
	cached, input int // tokens, of the rows in which the count is all that is known
	superseded    int // rows with cached tokens whose text or ids show what they share
}

func (e *cacheEvidence) observe(r *row) {
	if r.cached == notRecorded {
		return
	}
	e.rows++
	switch {
	case r.isCountedOnly():
		e.cached += r.cached
		e.input += call.Tokens(r.prompt)
	case r.cached > 0:
		e.superseded++
	}
}

// usable is false if every count is 0, as when a server does not report them.
func (e *cacheEvidence) usable() bool { return e.cached > 0 }

func (e *cacheEvidence) addNotices(l *notice.List) {
	switch {
	case e.separate > 0:
		l.Notef("trace-cached-counting", "its input counts were read as leaving out the cached tokens, which were added to them; "+
			"if they include those, set trace.cached_tokens=included.")
	case e.usable():
		l.Notef("trace-cached-counting", "its input counts were read as including the cached tokens; if they do not, set trace.cached_tokens=separate.")
	}
	if e.superseded > 0 {
		l.Notef("trace-cached-unused", "the counts of cached tokens in %d rows are not used, because the text or ids of those rows show what they share.", e.superseded)
	}
	if e.usable() {
		l.Warnf("trace-recorded-hit-rate", "it records that %.1f%% of the prompt tokens were cached, so each request shares that many with an earlier one. "+
			"One hit rate cannot size a cache or choose a router: the log does not say which prompts shared text, and the replay needs less KV cache than they did.",
			100*float64(e.cached)/float64(e.input))
	}
}

// recordedReuse makes prompts of which a cache can supply exactly as many tokens as a log recorded.
// A prompt begins with that many tokens of its session's previous turn, or else of one common text.
// The common text is an earlier prompt, so that it is cached by the time that it is asked for.
type recordedReuse struct {
	common  []call.Segment
	longest []call.Segment // the longest first turn so far, which replaces common once that is too short
}

func (u *recordedReuse) fillPrompt(nodes []workload.Node, i int, r *row, own rng.Key, private bool) {
	node, tokens := &nodes[i], int(r.prompt[0].Len)
	node.History = workload.NoHistory
	node.New = appendPrefix(node.New[:0], u.sharedText(nodes, i, r.cached), r.cached)
	isLongest := i == 0 && tokens > call.Tokens(u.longest)
	if rest := tokens - call.Tokens(node.New); rest > 0 {
		node.New = append(node.New, call.Segment{ID: uint64(own), Len: int32(rest), Private: private && !isLongest})
	}
	if isLongest {
		u.longest = slices.Clone(node.New)
	}
}

// sharedText returns the text that the cached part of node i comes from. It is too short if the real cache was warm before the log began.
func (u *recordedReuse) sharedText(nodes []workload.Node, i, cached int) []call.Segment {
	var previous []call.Segment
	if i > 0 && nodes[i-1].History == workload.NoHistory && len(nodes[i-1].New) < maxCopied {
		previous = append(slices.Clip(nodes[i-1].New), nodes[i-1].Reply)
	}
	if call.Tokens(previous) >= cached {
		return previous
	}
	if call.Tokens(u.common) < cached {
		u.common = u.longest
	}
	if call.Tokens(previous) > call.Tokens(u.common) {
		return previous
	}
	return u.common
}

// cacheApart matches the names under which Anthropic, Bedrock and Langfuse count cached tokens apart from the input.
var cacheApart = regexp.MustCompile(`(?i)(cache_?(read|creation|write)(_?input_?token\w*)?|input_cache\w+)$`)

// readInputCount returns the length of the whole prompt, and notes how much of it was cached.
func (r *rowReader) readInputCount() int {
	input := r.tokens(inputField)
	counted := r.cells.has(cachedField) || r.cells.has(cacheWriteField) && r.naming.stated[cachedField] != ignoreColumn
	if !r.cells.has(inputField) || !counted {
		return input
	}
	cached, written := r.optionalTokens(cachedField), r.optionalTokens(cacheWriteField)
	r.request.cached = cached
	if cached+written > 0 && r.countsCacheApart(input, cached+written) {
		r.cache.separate++
		input = min(input+cached+written, MaxTokens)
	}
	if cached > input {
		r.fail(cachedField, "%d is more than the whole prompt, of %d tokens; set trace.cached_tokens=separate", cached, input)
	}
	return input
}

// countsCacheApart reports whether the row's input count leaves out the tokens that were read from the cache or written to it.
func (r *rowReader) countsCacheApart(input, cache int) bool {
	if r.options.CachedTokens != "auto" {
		return r.options.CachedTokens == "separate"
	}
	total, visible := r.optionalTokens(totalField), input+r.optionalTokens(outputField)
	switch {
	case cache > input, total == visible+cache:
		return true
	case total == visible: // Gateways that add the cached tokens up keep the provider's names for them.
		return false
	}
	name := cmp.Or(r.cells[cachedField].name, r.cells[cacheWriteField].name)
	inputName := strings.ToLower(r.cells[inputField].name)
	return cacheApart.MatchString(name) && !strings.Contains(inputName, "prompt") && !strings.HasPrefix(inputName, "gen_ai")
}
