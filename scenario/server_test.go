package scenario_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/loadline/loadline/scenario"
)

func TestBadServersSayWhatToWriteAndShowNoSecret(t *testing.T) {
	for server, want := range map[string]string{
		"{url: 'ftp://h'}":                    "write it like http://localhost:8000",
		"{url: 'http://'}":                    "write it like http://localhost:8000",
		"{url: 'h:99999'}":                    "a port is a number from 1 to 65535",
		"{url: 'http://me:hunter2@h'}":        "put it in the environment",
		"{url: 'http://h?api_key=hunter2'}":   "put it in the environment",
		"{api_key_env: sk-hunter2}":           "the name of an environment variable",
		"{headers: {'X-Key: hunter2': ''}}":   "no spaces or colons",
		`{headers: {X-Key: "hunter2\nB: 1"}}`: "holds a line break",
		"{path: 'http://h/v1'}":               "is not a path",
		"{extra: {n: 2}}":                     "n must be 1",
		"{extra: {messages: []}}":             "would replace every prompt",
		"{start_at: noon}":                    "write it with its zone",
		"{scrape: 1ms}":                       "or 0 for never",
	} {
		_, err := validateWorkload("rate: 1\nserver: " + server)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", server, err)
		}
	}
}

func TestExtraMembersSurviveBeingSaved(t *testing.T) {
	const want = `map[a:0.5 b:"hi" c:{"z":[1,"2",true,null],"y":"1.10x"} d:false]`
	s, err := scenario.Parse("test.yaml", []byte(`server: {extra: {a: 0.5, b: hi, c: {z: [1, "2", True, ~], y: 1.10x}, d: false}}`))
	for range 2 {
		if err != nil || fmt.Sprint(s.Server.Extra) != want {
			t.Fatal(s.Server.Extra, err)
		}
		s, err = scenario.Parse("saved.yaml", s.YAML())
	}
}
