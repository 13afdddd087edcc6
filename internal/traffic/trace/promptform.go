package trace

import (
	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/notice"
)

// promptEvidence weighs whether a session's later rows are whole prompts or additions.
type promptEvidence struct {
	followUps int // that could be either
	suggested promptForm
	grown     int // longer than the previous prompt and its reply
	repeating int // begin with the block that the previous row began with
}

func (e *promptEvidence) observe(requests []row) {
	for i := 1; i < len(requests); i++ {
		before, r := &requests[i-1], &requests[i]
		if r.form < likelyWhole {
			continue
		}
		e.followUps++
		e.suggested = r.form
		if call.Tokens(r.prompt) > call.Tokens(before.prompt)+int(before.reply.Len) {
			e.grown++
		}
		if len(r.prompt) > 0 && len(before.prompt) > 0 && r.prompt[0].ID != freshID && r.prompt[0].ID == before.prompt[0].ID {
			e.repeating++
		}
	}
}

func (e *promptEvidence) deltas(option string) bool {
	if option != "auto" {
		return option == "delta"
	}
	return e.suggested == likelyAdded && 2*e.repeating <= e.followUps
}

func (e *promptEvidence) addNotices(l *notice.List, option string) {
	if e.followUps == 0 || option != "auto" {
		return
	}
	const (
		code     = "trace-prompts"
		asDeltas = "a session's later rows were read as additions to its earlier turns and replies"
		asWhole  = "a session's later rows were read as whole prompts"
	)
	switch deltas := e.deltas(option); {
	case deltas && 10*e.grown >= 9*e.followUps:
		l.Warnf(code, asDeltas+", but they grow as whole prompts do; set trace.prompts to whole or delta to say which.")
	case deltas:
		l.Notef(code, asDeltas+"; if they are whole prompts, set trace.prompts=whole.")
	case 2*(e.grown+e.repeating) < e.followUps:
		l.Warnf(code, asWhole+", but most are too short to hold the turn before; set trace.prompts to whole or delta to say which.")
	default:
		l.Notef(code, asWhole+"; if they add to the earlier turns, set trace.prompts=delta.")
	}
}
