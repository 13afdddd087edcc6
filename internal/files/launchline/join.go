package launchline

import "strings"

// Join makes a line for a shell of some words, each quoted if it needs to be.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return strings.Join(quoted, " ")
}
