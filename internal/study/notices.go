package study

import (
	"fmt"

	"github.com/loadline/loadline/internal/core/notice"
)

// maxMergedNotices, for each level, keeps the notices of a very large study readable.
const maxMergedNotices = 20

// MergeNotices gives one notice for each group in a tally of so many runs. Its sentence begins with
// where it arose, such as "At rate=10 and 2 more: ", unless it is the same in all runs or they have no title.
func MergeNotices(tally *notice.Tally, title func(run int) string, runs int) (merged notice.List) {
	kept := map[string]int{}
	for _, group := range tally.Groups {
		n, where := group.First, title(group.Runs[0])
		switch {
		case len(group.Runs) == runs && !group.Varies || where == "":
		case len(group.Runs) == 1:
			n.Text = fmt.Sprintf("At %s: %s", where, n.Text)
		default:
			n.Text = fmt.Sprintf("At %s and %d more: %s", where, len(group.Runs)-1, n.Text)
		}
		kept[n.Level]++
		if kept[n.Level] <= maxMergedNotices {
			merged.Add(n)
		}
	}
	return merged
}
