// Package modelname tells when two names mean the same model.
package modelname

import (
	"path"
	"slices"
	"strings"
)

// Same reports whether two names differ only in letter case, or in that one leaves out the organisation.
func Same(a, b string) bool {
	return strings.EqualFold(a, b) || a != "" && b != "" && (strings.EqualFold(path.Base(a), b) || strings.EqualFold(a, path.Base(b)))
}

// Find returns the one of the names that is meant: the name itself, or else the only one that is the Same.
func Find(names []string, name string) (found string, ok bool) {
	if slices.Contains(names, name) {
		return name, true
	}
	for _, other := range names {
		if !Same(other, name) {
			continue
		}
		if ok {
			return "", false
		}
		found, ok = other, true
	}
	return found, ok
}
