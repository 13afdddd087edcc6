package trace

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/loadline/loadline/internal/core/clock"
	"github.com/loadline/loadline/internal/core/notice"
	"github.com/loadline/loadline/internal/files/textfile"
	"github.com/loadline/loadline/scenario"
)

// The codes of the notices that other packages act on.
const (
	Ties             = "trace-ties"
	DeadlinesUnused  = "trace-deadlines-unused"
	PrioritiesUnused = "trace-priorities-unused"
)

// addNotices says what was left out of the whole file, and how it was read where it could be read another way.
func (l *loader) addNotices() {
	if l.empty.rows > 0 {
		l.notices.Warnf("trace-empty-rows", "left out %v with 0 input or output tokens.", l.empty)
	}
	if l.uncounted.rows > 0 {
		l.notices.Notef("trace-uncounted-rows", "left out %v without token counts, such as failed requests and events that are not calls to a model.", l.uncounted)
	}
	if l.tooLong.rows > 0 {
		l.notices.Notef("trace-long-rows", "left out %v with more than %d input tokens.", l.tooLong, l.options.MaxInput)
	}
	for i, kind := range [...]string{"clients", "classes", "tenants"} {
		if len(l.labels[i]) > MaxLabels {
			l.notices.Warnf(notice.About("trace-too-many-labels", kind), "it names more than %d %s, so its requests are not counted by them.", MaxLabels, kind)
		}
	}
	l.noteTimeUnit()
	l.literal.addNotices(&l.notices)
	l.evidence.addNotices(&l.notices, l.options.Prompts)
	l.cache.addNotices(&l.notices)
	l.warnOfUnused()
}

// noteModels says that a log of several models is sent to one.
func (r *Reader) noteModels(notices *notice.List) {
	const maxNamed = 4
	l := r.loaded
	if l.options.Model != "" || len(l.models) < 2 || r.assembler.keepsModels {
		return
	}
	var counted []string
	for _, name := range l.modelNames()[:min(len(l.models), maxNamed)] {
		counted = append(counted, fmt.Sprintf("%s in %d", textfile.Quote(name), l.models[name]))
	}
	if len(l.models) > maxNamed {
		counted = append(counted, "and others")
	}
	say, apart := notices.Warnf, ""
	if r.HasUsers() { // An agent's calls to its several models are one piece of work.
		say = notices.Notef
	}
	if r.labelsByModel {
		apart = " The results count each model's requests as a client."
	}
	say("trace-several-models", "its rows name several models (%s), and all are sent to one.%s To keep one model's requests, set trace.model.",
		strings.Join(counted, ", "), apart)
}

// warnOfUnused names the options that this file gives nothing to act on.
func (l *loader) warnOfUnused() {
	o := l.options
	unused := func(name string, set bool, reason string) {
		if set {
			l.notices.Warnf(notice.About(notice.NoEffect, "trace."+name), "trace.%s has no effect: %s.", name, reason)
		}
	}
	if !l.timed() {
		const reason = "no timestamps are replayed"
		unused("speed", o.Speed != 1 && !l.hasFollowUps, reason)
		unused("align", o.Align != "auto", reason)
		unused("offset", o.Offset != 0, reason)
		unused("spread", o.Spread, reason)
		unused("replay", o.Replay == "pinned", reason)
	}
	unused("time_unit", o.TimeUnit != 0 && (l.timedLine == 0 || l.format == recordedRun), "there are no numeric timestamps")
	unused("think", o.Think != nil && !l.hasFollowUps, "no session has a second request")
	unused("max_think", o.MaxThink != 0 && !l.hasThinkTimes && o.Think == nil && o.Replay != "pinned", "the trace gives no think times")
	unused("cached_tokens", o.CachedTokens != "auto" && l.cache.rows == 0, "no row counts its cached tokens")
	unused("shared_system", o.SharedSystem != scenario.Default[scenario.Trace]().SharedSystem && l.systemIDs == nil, "these are not coding-agent sessions with local hash ids")
	unused("think_scale", o.ThinkScale != 1 && !l.hasFollowUps, "no session has a second request")
	unused("think_scale", o.ThinkScale != 1 && o.Think == nil && l.hasFollowUps && !l.hasThinkTimes && o.Replay != "pinned",
		"the trace gives no think times, only the moments of its requests; speed scales those")
	unused("columns", o.Columns != scenario.TraceColumns{} && (l.format == traceV2 || l.format == recordedRun || l.format == agentSessions), "this format's columns have fixed names")
	const noSpeakers = "there are no messages"
	unused("user_role", o.UserRole != "" && !l.literal.used, noSpeakers)
	unused("assistant_role", o.AssistantRole != "" && !l.literal.used, noSpeakers)
	unused("columns.role", o.Columns.Role != "" && !l.literal.used, noSpeakers)
	unused("columns.content", o.Columns.Content != "" && !l.literal.used, noSpeakers)
	unused("time_unit", o.TimeUnit != 0 && o.TimeUnit != scenario.Duration(time.Microsecond) && l.format == traceV2, "a TraceV2 counts in microseconds")
	unused("prompts", o.Prompts != "auto" && l.evidence.followUps == 0, "no row could be read both ways")
	unused("block_tokens", o.BlockTokens != 0 && !l.hasBlocks, "there are no hash_ids")
	unused("message_tokens", o.MessageTokens != 0 && !l.literal.used, "there is no text to count")
	unused("media_tokens", o.MediaTokens != 0 && !l.literal.hasMedia, "there are no media")
	unused("one_per_document", o.OnePerDocument && len(l.documents) == 0, "no row has a doc_id")
	unused("header", o.Header != "" && l.format != traceV2, "this is not a TraceV2")
}

// noteTimeUnit shows what a guessed time unit implies, and warns if few services see such a pace.
func (l *loader) noteTimeUnit() {
	span := l.latest - l.earliest
	if l.guessedUnit == 0 || !l.timed() || span <= 0 {
		return
	}
	other := "1s"
	if l.guessedUnit == time.Second {
		other = "1ms"
	}
	say := l.notices.Notef
	if gap := span / clock.Time(l.rows-1); gap < 500*time.Microsecond || gap > 5*time.Minute {
		say = l.notices.Warnf
	}
	say("trace-time-unit", "timestamps were read as %s, so its requests span %v; if that is wrong, set trace.time_unit, to %s for example.",
		unitNames[l.guessedUnit], roughly(span), other)
}

func roughly(span clock.Time) clock.Time {
	if span > time.Minute {
		return span.Round(time.Second)
	}
	return span.Round(time.Microsecond)
}

// fieldHints match the names of fields that plainly hold something which changes a replay.
var fieldHints = []struct {
	field        field
	pattern      *regexp.Regexp
	what, remedy string
}{
	{timeField, regexp.MustCompile(`time|date|arriv|^created|edat$`), "the arrival time", "set trace.columns.time to it"},
	{hashesField, regexp.MustCompile(`hashes|hashid|blockid|blockhash|prefixhash`), "the hash ids of the prompt's blocks", "set trace.columns.hash_ids to it"},
	{cachedField, regexp.MustCompile(`cache.*(tok|len|read|count)|(tok|len).*cache`), "the count of cached tokens", "set trace.columns.cached to it"},
	{imagesField, regexp.MustCompile(`(image|audio|video)s?(tok|count|url)|num(image|audio|video)`), "media", "the media count only through the prompt's length"},
	{modelField, regexp.MustCompile(`model(name|id|group)?$`), "the model", "set trace.columns.model to it"},
}

// noteUnreadFields names the fields that look as if they matter, and that were not read.
func (r *rowReader) noteUnreadFields() {
	names := slices.Sorted(maps.Keys(r.naming.seen))
	for _, t := range fieldHints {
		if r.found[t.field] || r.naming.stated[t.field] != "" {
			continue
		}
		i := slices.IndexFunc(names, func(name string) bool {
			isDetail := strings.Contains(name, "_details.") // OpenAI lists every kind of token there, mostly as 0.
			return r.naming.seen[name].field == unknownField && !isDetail && t.pattern.MatchString(textfile.Fold(name))
		})
		if i >= 0 {
			r.notices.Notef(notice.About("trace-unread-field", fieldNames[t.field][0]),
				"no column was taken as %s; if %s holds that, %s.", t.what, textfile.Quote(names[i]), t.remedy)
		}
	}
}
