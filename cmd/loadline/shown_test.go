package main

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/atomicfile"
	"github.com/loadline/loadline/internal/testkit/shareddata"
)

var refresh = flag.Bool("refresh", false, "Rewrite the output that the manual shows.")

// shownBlock is a console block after <!-- shown -->: one command, and then what it prints. The mark may name
// commands to run first, and an exit code other than 0: <!-- shown after COMMANDS, with exit 3 -->.
var shownBlock = regexp.MustCompile("(?s)(<!-- shown(?: after ([^\n]*?))?(?:, with exit ([0-9]))? -->\n```console\n\\$ )((?:[^\n]*\\\\\n)*[^\n]*\n).*?```\n")

// TestShown runs the commands whose output the manual shows. They take a minute, so only CI does, and:
//
//	go test ./cmd/loadline -run Shown -refresh
func TestShown(t *testing.T) {
	if !*refresh && os.Getenv("CI") != "true" {
		t.Skip("it runs under CI=true, or with -refresh")
	}
	root, dir := shareddata.ModuleRoot(t), t.TempDir()
	for name, target := range map[string]string{
		"examples":                 filepath.Join(root, "examples"),
		"conversation_trace.jsonl": shareddata.Path(t, "traces/mooncake_conversation.jsonl"),
		"gateway.csv":              shareddata.Path(t, "traces/azure_conversation.csv"),
		"sessions":                 shareddata.Path(t, "traces/agents"),
		"fleet":                    filepath.Join(root, "examples", "fleet"),
	} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) { showPage(t, page, dir) })
	}
}

// progressLine depends on the speed of the machine.
var progressLine = regexp.MustCompile(`(?m)^progress: .*\n`)

func showPage(t *testing.T, page, dir string) {
	before, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	after := shownBlock.ReplaceAllStringFunc(string(before), func(block string) string {
		part := shownBlock.FindStringSubmatch(block)
		opening, setUp, exitCode, command := part[1], cmp.Or(part[2], ":"), cmp.Or(part[3], "0"), part[4]
		shell := exec.CommandContext(t.Context(), "sh", "-c", "("+setUp+") >/dev/null 2>&1 && "+command)
		shell.Dir, shell.Env = dir, append(os.Environ(), "HF_HUB_OFFLINE=1")
		output, err := shell.CombinedOutput()
		if strconv.Itoa(shell.ProcessState.ExitCode()) != exitCode {
			t.Fatalf("%s%v\n%s", command, err, output)
		}
		output = progressLine.ReplaceAll(output, nil)
		return opening + command + strings.TrimRight(string(output), "\n") + "\n```\n"
	})
	if *refresh && after != string(before) {
		if err := atomicfile.Replace(page, atomicfile.Bytes([]byte(after))); err != nil {
			t.Fatal(err)
		}
	}
}
