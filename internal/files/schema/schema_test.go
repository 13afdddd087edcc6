package schema

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/files/badinput"
)

type fleet struct {
	Name   string             `yaml:"name" help:"."`
	Key    string             `yaml:"key" secret:"true" help:"."`
	Tags   []string           `yaml:"tags" help:"."`
	Router router             `yaml:"router" help:"."`
	Users  map[string]*user   `yaml:"users" each:"default" help:"."`
	Steps  []router           `yaml:"steps" help:"."`
	Shares map[string]float64 `yaml:"shares" min:"0" help:"."`
}

type router struct {
	Policy string `yaml:"policy" short:"true" default:"round-robin" enum:"round-robin,random" help:"."`
	Tries  *int   `yaml:"tries" min:"0" max:"9" help:"."`
}

type user struct {
	Rate  float64 `yaml:"rate" spread:"share" help:"."`
	Slots int     `yaml:"slots" default:"4" min:"1" spread:"refuse" help:"."`
	Think int     `yaml:"think" help:"."`
	Log   string  `yaml:"log" path:"true" help:"."`
}

// load applies a file's text and then each path=value.
func load(text string, sets ...string) (*fleet, Origins, error) {
	f, origins := new(fleet), Origins{}
	SetDefaults(f)
	patch, err := ParseYAML("f.yaml", []byte(text))
	if err == nil {
		err = Apply(f, origins, patch, "/base")
	}
	for _, set := range sets {
		path, value, _ := strings.Cut(set, "=")
		if err == nil {
			patch, err = Assignment("--set", path, value)
		}
		if err == nil {
			err = Apply(f, origins, patch, "")
		}
	}
	return f, origins, err
}

func TestJSONAsProgramsAndEditorsWriteIt(t *testing.T) {
	const text = `// Monday
{
  "name": "\ud83d\ude80 http:\/\/a //b", // the fleet's
  // "slots": 2,
  "think": 3,
}`
	n, err := ParseYAML("f.json", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if got, want := string(n.JSON()), `{"name":"🚀 http://a //b","think":3}`; got != want || n.Child("think").Line != 5 {
		t.Errorf("got %s with think on line %d, want %s", got, n.Child("think").Line, want)
	}
}

func TestPatches(t *testing.T) {
	for _, c := range []struct{ name, text, sets, want string }{
		{"text stays as written", "name: 1.10", "", `name: "1.10"`},
		{"numbers are decimal", "think: 010\nslots: 8.0", "", "users: default: slots: 8 think: 10"},
		{"any case and a short form", "Router: RANDOM", "router.tries=0", "router: policy: random tries: 0"},
		{"commas make a list", "tags: a, b(c,d)", "", "tags: - a - b(c,d)"},
		{"an entry beats its parent", "think: 1\nusers: {a: {}, b: {think: 2}}", "", "users: a: think: 1 b: think: 2"},
		{"a later patch beats an entry", "users: {a: {}, b: {think: 2}}", "think=3", "users: a: think: 3 b: think: 3"},
		{"a total is shared", "users: {a: {rate: 1}, b: {rate: 3}}", "rate=20", "users: a: rate: 5 b: rate: 15"},
		{"null removes and resets", "users: {a: {slots: 2}, b: {}}", "users.b=null slots=null", "users: a: {}"},
		{"paths reach into lists", "steps: [random, random]", "steps.1.policy=round_robin", "steps: - policy: random - {}"},
		{"quoted names hold dots", "users: {v1.2: {}}", `users."v1.2".think=5`, "users: v1.2: think: 5"},
		{"files are relative to their scenario", "log: a.csv", "", "users: default: log: /base/a.csv"},
		{"secrets are not written", "key: hunter2", "", "key: '[redacted]'"},
		{"merge keys", "users: {a: &a {think: 1, slots: 2}, b: {<<: *a, slots: 3}}", "", "users: a: slots: 2 think: 1 b: slots: 3 think: 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, _, err := load(c.text, strings.Fields(c.sets)...)
			if got := strings.Join(strings.Fields(string(YAML(f))), " "); err != nil || got != c.want {
				t.Errorf("got %s, %v\nwant %s", got, err, c.want)
			}
		})
	}
}

func TestBadInputSaysWhereAndWhat(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 10; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, c := range []struct{ text, set, want string }{
		{"name: a\nrouter:\n  polcy: random", "", `f.yaml:3: router.polcy: unknown key; did you mean "policy"?`},
		{"tries: 3", "", "f.yaml:1: tries: unknown key; did you mean router.tries?"},
		{"router: randon", "", `router.policy: "randon" is not a choice here; did you mean "random"?`},
		{"slots: 2.7", "", `users.default.slots: "2.7" is not a whole number`},
		{"slots: 0", "", "0 is out of range; write a value that is at least 1"},
		{"rate: .nan", "", "is not a number"},
		{"shares: {a: -1}", "", "shares.a: -1 is out of range"},
		{"name: a\nname: b", "", "f.yaml:2: name: this key is already set on line 1"},
		{"name: a\nNAME: b", "", "f.yaml:2: name: this key is already set on line 1"},
		{"router:\n\tpolicy: random", "", "f.yaml:2: this line is indented with a tab"},
		{"```yaml\nname: a\n```", "", "f.yaml:1: this line is a Markdown fence"},
		{"name:\u00a0a\nslots: 2", "", "f.yaml:1: a no-break space follows the colon"},
		{"name: a\n---\nname: b", "", "a second YAML document"},
		{"# nothing", "", "the file is empty"},
		{"name: !include x", "", "the YAML tag !include means nothing here"},
		{bomb, "", "once its aliases are expanded"},
		{"users: {a: {}, b: {}}", "slots=2", "this could mean any of a, b; say which, as in users.a.slots"},
		{"users: {chat: {}}", "users.chatt.rate=2", `nothing is named "chatt"; did you mean "chat"?`},
		{"steps: [random]", "steps.1.tries=2", "this list has 1 items"},
	} {
		_, _, err := load(c.text, strings.Fields(c.set)...)
		if !badinput.Is(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q %s: got %v, want %s", c.text, c.set, err, c.want)
		}
	}
}

func TestChecksNameTheirField(t *testing.T) {
	f, origins, _ := load("users:\n  a:\n    think: 3\n    rate: 1")
	warnings, err := Validate(f, origins, func(ck *Checker) {
		ck.Unused(&f.Users["a"].Think, "nobody thinks")
		ck.Unused(&f.Users["a"].Slots, "left at its default, so this is not said")
		ck.Errorf(&f.Users["a"].Rate, "too slow")
	})
	if want := []Warning{{"users.a.think", "users.a.think (f.yaml:3) has no effect: nobody thinks."}}; !reflect.DeepEqual(warnings, want) {
		t.Errorf("warnings %q, want %q", warnings, want)
	}
	if want := "f.yaml:4: users.a.rate: too slow"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}

	f.Users["a"].Slots = -1 // as a Go program might
	if _, err := Validate(f, origins, func(*Checker) {}); err == nil || !strings.Contains(err.Error(), "users.a.slots: -1 is out of range") {
		t.Errorf("got %v, want a range error", err)
	}
}

func TestCloneSharesNothing(t *testing.T) {
	f, _, _ := load("tags: [a]\nusers: {a: {}}\nsteps: [{tries: 1}]\nshares: {a: 1}")
	before := string(YAML(f))
	clone := Clone(f)
	clone.Tags[0] = "b"
	clone.Users["a"].Think = 2
	*clone.Steps[0].Tries = 2
	clone.Shares["a"] = 2
	if after := string(YAML(f)); after != before {
		t.Errorf("the original became\n%s", after)
	}
}

func TestAHugeListIsRefusedBeforeItIsParsed(t *testing.T) {
	for _, text := range []string{"[" + strings.Repeat("0,", 3*MaxValues) + "0]", strings.Repeat("-\n", 3*MaxValues)} {
		list := []byte(text)
		var err error
		allocations := testing.AllocsPerRun(1, func() { _, err = ParseYAML("list.yaml", list) })
		if err == nil || allocations > 100 {
			t.Errorf("%v, after %.0f allocations", err, allocations)
		}
	}
}
