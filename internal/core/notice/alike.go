package notice

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// JoinAlike returns l with one notice in place of those that several sources gave under one code, where their sentences
// differ in only one number. That sentence has each number with its source, as in "64 (decode) or 32 (prefill) tokens".
func (l List) JoinAlike(bySource map[string]List) List {
	var joined List
	for _, n := range l {
		joined.Add(joinedWithAlike(n, bySource))
	}
	return joined
}

// joinedWithAlike returns n itself unless it comes from a source, and all sentences with its code can be joined.
func joinedWithAlike(n Notice, bySource map[string]List) Notice {
	var sources []string
	var sentences [][]string
	isFromSource := false
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		for _, other := range bySource[source] {
			if other.Code == n.Code && other.Level == n.Level {
				isFromSource = isFromSource || other == n
				sources = append(sources, source)
				sentences = append(sentences, strings.Fields(other.Text))
			}
		}
	}
	at, found := onlyDifference(sentences)
	if !isFromSource || !found {
		return n
	}
	var numbers []string
	for i, words := range sentences {
		if _, err := strconv.ParseFloat(words[at], 64); err != nil || strings.HasSuffix(words[at], ".") {
			return n
		}
		numbers = append(numbers, words[at]+" ("+sources[i]+")")
	}
	words := sentences[0]
	words[at] = strings.Join(numbers, " or ")
	n.Text = strings.Join(words, " ")
	return n
}

// onlyDifference returns the position of the word in which some sentences differ, if there is exactly one.
func onlyDifference(sentences [][]string) (at int, found bool) {
	for _, words := range sentences {
		if len(words) != len(sentences[0]) {
			return 0, false
		}
		for i, word := range words {
			if word == sentences[0][i] {
				continue
			}
			if found && i != at {
				return 0, false
			}
			at, found = i, true
		}
	}
	return at, found
}
