package trace

import "strings"

// An idList reads the lists of block ids of one request after another. An agent's list repeats
// the one before it and adds a few ids, so only the text from where the two part is parsed.
type idList struct {
	text string
	ids  []uint64
}

// read is appendIDs for a whole list. The ids hold until the next read.
func (l *idList) read(list string) (ids []uint64, ok bool) {
	shared := list[:strings.LastIndexByte(list[:commonPrefix(l.text, list)], ',')+1]
	var tail []uint64
	if shared != "" {
		tail, ok = appendIDs(l.ids[len(l.ids):], l.text[len(shared)-1:]) // only to count the ids that go
	}
	if ok {
		l.ids, ok = appendIDs(l.ids[:len(l.ids)-len(tail)], list[len(shared)-1:])
	} else {
		l.ids, ok = appendIDs(l.ids[:0], list)
	}
	l.text = list
	if !ok {
		l.text = ""
	}
	return l.ids, ok
}

// commonPrefix counts the bytes with which two texts begin alike, less at most one stride.
func commonPrefix(a, b string) int {
	const stride = 64
	n := 0
	for n+stride <= min(len(a), len(b)) && a[n:n+stride] == b[n:n+stride] {
		n += stride
	}
	return n
}
