package client

import (
	"cmp"

	"github.com/tidwall/gjson"
)

// usage is the server's own count of tokens. 0 stands for not said, except for cached.
// The prompt includes what was cached, and the completion includes the reasoning.
type usage struct {
	prompt, completion, reasoning, cached int
	saysCached                            bool
}

// merge takes in a later event's counts, which are cumulative but may leave some out.
func (u *usage) merge(later usage) {
	u.prompt = max(u.prompt, later.prompt)
	u.completion = cmp.Or(later.completion, u.completion)
	u.reasoning = cmp.Or(later.reasoning, u.reasoning)
	u.cached = max(u.cached, later.cached)
	u.saysCached = u.saysCached || later.saysCached
}

// includeReasoning corrects for servers, such as xAI's, that count reasoning beside the completion and not within it.
func (u *usage) includeReasoning(counts gjson.Result) {
	total, hasTotal := tokenCount(counts, "total_tokens")
	if hasTotal && total == u.prompt+u.completion+u.reasoning || !hasTotal && u.reasoning > u.completion {
		u.completion += u.reasoning
	}
}

// maxTokenCount is more than any request holds, so a larger count is a fault of the server's.
const maxTokenCount = 1 << 29

// tokenCount reads the first of some JSON fields that holds a count above 0, and reports whether any holds a count.
func tokenCount(counts gjson.Result, paths ...string) (count int, ok bool) {
	for _, path := range paths {
		if n := counts.Get(path); count == 0 && n.Type == gjson.Number && n.Num >= 0 && n.Num <= maxTokenCount {
			count, ok = int(n.Num), true
		}
	}
	return count, ok
}
