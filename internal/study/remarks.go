package study

import (
	"fmt"
	"regexp"
)

const mostRemarks = 20

// Remarks gather the sentences of many points. Those that differ only in their figures count as one.
type Remarks struct {
	kinds   []*remark
	byShape map[string]*remark
}

type remark struct {
	sentence            string
	first, last, points int
	varies              bool
}

var figures = regexp.MustCompile(`\d[\d.,e+]*`)

// Add takes the points in turn.
func (r *Remarks) Add(point int, sentences ...string) {
	for _, sentence := range sentences {
		shape := figures.ReplaceAllString(sentence, "#")
		switch known := r.byShape[shape]; {
		case known != nil && known.last != point:
			known.last, known.points, known.varies = point, known.points+1, known.varies || sentence != known.sentence
		case known == nil && len(r.kinds) < mostRemarks:
			if r.byShape == nil {
				r.byShape = map[string]*remark{}
			}
			r.byShape[shape] = &remark{sentence: sentence, first: point, last: point, points: 1}
			r.kinds = append(r.kinds, r.byShape[shape])
		}
	}
}

// Sentences says at which points each holds, unless it holds for all or the points have no title.
func (r *Remarks) Sentences(title func(point int) string, points int) (all []string) {
	for _, kind := range r.kinds {
		switch {
		case kind.points == points && !kind.varies || title(kind.first) == "":
			all = append(all, kind.sentence)
		case kind.points == 1:
			all = append(all, fmt.Sprintf("At %s: %s", title(kind.first), kind.sentence))
		default:
			all = append(all, fmt.Sprintf("At %s and %d more: %s", title(kind.first), kind.points-1, kind.sentence))
		}
	}
	return all
}
