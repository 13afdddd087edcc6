// Package notice collects the sentences that a run or a study has for its user. Each has a code
// and a level, which is all that other code may look at, so any sentence can be reworded freely.
package notice

import (
	"fmt"
	"slices"
	"strings"

	"github.com/loadline/loadline/result"
)

// A Notice is one sentence with its code and level.
type Notice = result.Notice

// The levels of a notice.
const (
	Note    = "note"    // It says how an input was read.
	Warning = "warning" // It says what may mislead.
	Invalid = "invalid" // It says why a measurement cannot be trusted.
)

// About narrows a code to one client, pool or option, so that notices about different ones are not merged.
func About(code, subject string) string { return code + ":" + subject }

// Is reports whether n has the code, whatever it is about.
func Is(n Notice, code string) bool {
	return n.Code == code || strings.HasPrefix(n.Code, code+":")
}

// A List holds notices in the order in which they arose, and never the same one twice.
// The zero value is an empty list.
type List []Notice

// Add appends the notices that the list does not hold yet.
func (l *List) Add(notices ...Notice) {
	for _, n := range notices {
		if !slices.Contains(*l, n) {
			// Copies of a list may share an array, so appending must not write into it.
			*l = append(slices.Clip(*l), n)
		}
	}
}

// Notef adds a note.
func (l *List) Notef(code, format string, args ...any) {
	l.Add(Notice{Code: code, Level: Note, Text: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (l *List) Warnf(code, format string, args ...any) {
	l.Add(Notice{Code: code, Level: Warning, Text: fmt.Sprintf(format, args...)})
}

// Invalidf adds a reason for which a measurement cannot be trusted.
func (l *List) Invalidf(code, format string, args ...any) {
	l.Add(Notice{Code: code, Level: Invalid, Text: fmt.Sprintf(format, args...)})
}

// Has reports whether any notice has the code.
func (l List) Has(code string) bool {
	return slices.ContainsFunc(l, func(n Notice) bool { return Is(n, code) })
}

// Without returns the notices that do not have the code.
func (l List) Without(code string) List {
	return slices.DeleteFunc(slices.Clone(l), func(n Notice) bool { return Is(n, code) })
}

// At returns the notices of one level.
func (l List) At(level string) List {
	return slices.DeleteFunc(slices.Clone(l), func(n Notice) bool { return n.Level != level })
}

// Texts returns the sentences of one level. The slice is never nil, so that JSON shows an empty list.
func (l List) Texts(level string) []string {
	texts := []string{}
	for _, n := range l.At(level) {
		texts = append(texts, n.Text)
	}
	return texts
}

// Uncoded makes notices of sentences that have no code, such as those of a summary that the first release saved.
func Uncoded(level string, sentences ...string) (l List) {
	for _, text := range sentences {
		l.Add(Notice{Level: level, Text: text})
	}
	return l
}

// Of returns a summary's notices, in the order of its lists of sentences.
func Of(s *result.Summary) List {
	all := slices.Concat(Uncoded(Invalid, s.Invalid...), Uncoded(Note, s.Notes...), Uncoded(Warning, s.Warnings...))
	for i, n := range all {
		at := slices.IndexFunc(s.Notices, func(coded Notice) bool { return coded.Level == n.Level && coded.Text == n.Text })
		if at >= 0 {
			all[i].Code = s.Notices[at].Code
		}
	}
	return all
}

// Attach adds notices to a summary.
func Attach(s *result.Summary, notices ...Notice) {
	all := Of(s)
	all.Add(notices...)
	Set(s, all)
}

// Set replaces a summary's notices, and the lists of sentences that repeat them.
func Set(s *result.Summary, l List) {
	s.Invalid = nilIfEmpty(l.Texts(Invalid))
	s.Notes = nilIfEmpty(l.Texts(Note))
	s.Warnings = l.Texts(Warning)
	s.Notices = nilIfEmpty(slices.Concat(l.At(Invalid), l.At(Note), l.At(Warning)))
}

// nilIfEmpty keeps a summary equal to itself after a trip through JSON, which omits empty lists.
func nilIfEmpty[S ~[]E, E any](s S) S {
	if len(s) == 0 {
		return nil
	}
	return s
}
