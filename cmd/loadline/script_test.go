package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/loadline/loadline/internal/testkit/shareddata"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"loadline": main})
}

// TestScripts runs the journeys in testdata/script. They see $EXAMPLES and $FORMAT1, and have these commands:
//
//	exits CODE COMMAND...   run a command that must end with that exit code
//	json FILE PATH OP VALUE compare a gjson path with ==, !=, <, <=, >, >= or ~ (within 1%); FILE may be stdout
//	json FILE PATH absent
//	shared                  set $SHARED to the reference data, or skip
func TestScripts(t *testing.T) {
	root := shareddata.ModuleRoot(t)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("EXAMPLES", filepath.Join(root, "examples"))
			env.Setenv("RELEASE2", filepath.Join(root, "testdata", "release2"))
			env.Setenv("FORMAT1", filepath.Join(root, "testdata", "format1"))
			env.Setenv("HF_HUB_OFFLINE", "1")
			env.Values[testKey{}] = env.T()
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "json": checkJSON, "shared": findShared},
	})
}

type testKey struct{}

func findShared(ts *testscript.TestScript, _ bool, _ []string) {
	t, ok := ts.Value(testKey{}).(testing.TB)
	if !ok {
		ts.Fatalf("the script has no test")
	}
	ts.Setenv("SHARED", filepath.Dir(shareddata.Path(t, "README.md")))
}

func exits(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: exits CODE COMMAND...")
	}
	if code := strconv.Itoa(exitCodeOf(ts.Exec(args[1], args[2:]...))); code != args[0] {
		ts.Fatalf("exit code %s, want %s", code, args[0])
	}
}

func exitCodeOf(err error) int {
	if exit, ok := err.(*exec.ExitError); ok { //nolint:errorlint // os/exec returns it bare
		return exit.ExitCode()
	}
	if err != nil {
		return -1
	}
	return 0
}

func checkJSON(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 3 {
		ts.Fatalf("usage: json FILE PATH OP [VALUE]")
	}
	document := ts.ReadFile(args[0])
	if !gjson.Valid(document) {
		ts.Fatalf("%s is not exactly one JSON document", args[0])
	}
	got := gjson.Get(document, args[1])
	if got.Exists() == (args[2] == "absent") || got.Exists() && !holds(got, args[2], args[len(args)-1]) {
		ts.Fatalf("%s is %q, want %s", args[1], got.Raw, strings.Join(args[2:], " "))
	}
}

func holds(got gjson.Result, operator, value string) bool {
	want, err := strconv.ParseFloat(value, 64)
	if err != nil || got.Type != gjson.Number {
		return operator == "==" && got.String() == value || operator == "!=" && got.String() != value
	}
	n := got.Num
	return map[string]bool{
		"==": n == want, "!=": n != want, "<": n < want, "<=": n <= want, ">": n > want, ">=": n >= want,
		"~": n >= 0.99*want && n <= 1.01*want,
	}[operator]
}

// TestDocs runs the loadline commands in each page's sh blocks, in order, in a folder that holds examples/.
func TestDocs(t *testing.T) {
	root := shareddata.ModuleRoot(t)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(filepath.Join(root, "examples"))); err != nil {
				t.Fatal(err)
			}
			for _, command := range commandsIn(t, page) {
				runShown(t, dir, command)
			}
		})
	}
}

func commandsIn(t *testing.T, page string) (commands []string) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	inBlock := false
	for line := range strings.SplitSeq(strings.ReplaceAll(string(text), "\\\n", " "), "\n") {
		line = strings.Replace(strings.TrimSpace(line), "go run ./cmd/loadline", "loadline", 1)
		if strings.HasPrefix(line, "```") {
			inBlock = line == "```sh"
		} else if inBlock && strings.HasPrefix(line, "loadline ") {
			commands = append(commands, line)
		}
	}
	return commands
}

func runShown(t *testing.T, dir, command string) {
	want := 0
	if _, comment, ok := strings.Cut(command, "# exit "); ok {
		if _, err := fmt.Sscanf(comment, "%d", &want); err != nil {
			t.Fatalf("%s: %v", command, err)
		}
	}
	var stderr bytes.Buffer
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Dir = dir
	shell.Stderr = &stderr
	shell.Env = append(os.Environ(), "HF_HUB_OFFLINE=1")
	if code := exitCodeOf(shell.Run()); code != want {
		t.Errorf("%s\nexit code %d, want %d\n%s", command, code, want, &stderr)
	}
}
