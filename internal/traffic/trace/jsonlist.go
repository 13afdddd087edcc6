package trace

import (
	"iter"

	"github.com/tidwall/gjson"
)

// items walks a list without copying it. Any other value, except null, is a list of one.
func items(list gjson.Result) iter.Seq2[int, gjson.Result] {
	return func(yield func(int, gjson.Result) bool) {
		if !list.IsArray() {
			if list.Type != gjson.Null {
				yield(0, list)
			}
			return
		}
		i := -1
		list.ForEach(func(_, item gjson.Result) bool {
			i++
			return yield(i, item)
		})
	}
}

// length counts the items of a list, and is 0 for any other value.
func length(list gjson.Result) int {
	if !list.IsArray() {
		return 0
	}
	return int(list.Get("#").Int())
}
