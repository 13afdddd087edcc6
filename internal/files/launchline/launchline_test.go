package launchline

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// The tests of package scenario read lines, and those of package deploy write them and read them back.

func TestEveryFlagWasLookedUp(t *testing.T) {
	known, err := os.ReadFile("testdata/flags.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, d := range dialects {
		_, section, _ := strings.Cut(string(known), "["+d.kind+"]")
		section, _, _ = strings.Cut(section, "[")
		for _, f := range d.flags {
			words := []string{"--" + f.name}
			if f.inFile || strings.Contains(f.name, ".") {
				words = strings.Split(f.name, ".")
			}
			for _, word := range words {
				if !slices.Contains(strings.Fields(section), word) {
					t.Errorf("%s has not been looked up in the source of %s", word, d.kind)
				}
			}
		}
	}
}
