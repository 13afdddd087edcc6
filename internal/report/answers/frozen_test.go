package answers

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/study"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

// TestFrozenAnswersOpenWhole writes what it read out again, and looks there for every value of the frozen file.
func TestFrozenAnswersOpenWhole(t *testing.T) {
	for _, name := range []string{
		"format1/capacity/capacity.json", "format1/plan/plan.json", "format1/sweep/sweep.json", "format1/micro/micro.json", "format1/eval/eval.json",
		"release2/dayplan/dayplan.json", "release2/plan/plan.json", "release2/frontier/frontier.json", "release2/import/import.json",
		"release2/repeats/repeat.json", "release2/gate.json", "release2/explain.json",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(shareddata.ModuleRoot(t), "testdata", name)
			frozen, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			answer, err := Open(path)
			if err != nil {
				t.Fatal(err)
			}
			var again bytes.Buffer
			if err := study.JSON(answer)(&again); err != nil {
				t.Fatal(err)
			}
			expectKept(t, "", gjson.ParseBytes(frozen), gjson.ParseBytes(again.Bytes()))
		})
	}
}

func expectKept(t *testing.T, path string, frozen, again gjson.Result) {
	t.Helper()
	if frozen.Type != gjson.JSON {
		if frozen.Value() != again.Value() {
			t.Errorf("%s was %s, and is now %s", path, frozen.Raw, again.Raw)
		}
		return
	}
	frozen.ForEach(func(key, value gjson.Result) bool {
		expectKept(t, path+"."+key.String(), value, again.Get(gjson.Escape(key.String())))
		return true
	})
}
