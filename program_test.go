package loadline

import (
	"os/exec"
	"testing"
)

func TestAProgramOfTheFirstReleaseStillWorks(t *testing.T) {
	got, err := exec.Command("go", "run", "./testdata/program").CombinedOutput()
	if want := "run: 4 10 12 true 120ms\nbench: 4 12\nerror: true bad.yaml 2\n"; err != nil || string(got) != want {
		t.Errorf("%v\n%s\nwant:\n%s", err, got, want)
	}
}
