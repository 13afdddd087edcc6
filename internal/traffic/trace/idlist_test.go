package trace

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestAListOfIDsReadsAlikeAfterAnyOther(t *testing.T) {
	piece := rapid.SampledFrom([]string{"1,", "23,", "456, ", "7", ",", `"a",`, "8.0,", "9;", "null,", "]", "[", strings.Repeat("12,", 30)})
	rapid.Check(t, func(t *rapid.T) {
		var reader idList
		pieces := []string{"["}
		for range 6 {
			pieces = pieces[:rapid.IntRange(1, len(pieces)).Draw(t, "kept")]
			pieces = append(pieces, rapid.SliceOfN(piece, 0, 5).Draw(t, "added")...)
			list := strings.Join(pieces, "") + "]"
			want, wantOK := appendIDs(nil, list)
			if got, ok := reader.read(list); ok != wantOK || !slices.Equal(got, want) {
				t.Fatalf("%s gave %v, %t; want %v, %t", list, got, ok, want, wantOK)
			}
		}
	})
}
