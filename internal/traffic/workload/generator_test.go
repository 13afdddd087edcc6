package workload

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/core/rng"
	"github.com/loadline/loadline/internal/files/badinput"
	"github.com/loadline/loadline/scenario"
)

func words(text string) int { return len(strings.Fields(text)) }

// sessions deals n sessions to the client's users in turn.
func sessions(t testing.TB, name, yaml string, n int) []Session {
	t.Helper()
	c := client(t, yaml)
	g, drawn := NewGenerator(name, c, rng.Root(1), words), make([]Session, n)
	for i := range drawn {
		if err := g.Draw(&drawn[i], i, i%max(c.Users, 1)); err != nil {
			t.Fatal(err)
		}
	}
	return drawn
}

// prompts shows each session's first prompt, with a letter for each text and then its length.
func prompts(drawn []Session) string {
	letters := map[uint64]rune{}
	var lines []string
	for _, s := range drawn {
		var parts []string
		for _, text := range s.Nodes[0].New {
			if letters[text.ID] == 0 {
				letters[text.ID] = 'a' + rune(len(letters))
			}
			parts = append(parts, fmt.Sprintf("%c%d", letters[text.ID], text.Len))
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return strings.Join(lines, " | ")
}

func TestWhatPromptsShare(t *testing.T) {
	for yaml, want := range map[string]string{
		`{input: 9, prefix: 50}`: "a50 b9 | a50 c9 | a50 d9",
		`{input: "stair(9, 80)", prefix: {tokens: 50, within: true}}`:                                       "a9 | a50 b30 | a9",
		`{input: "stair(10, 80)", prefix: {fraction: 0.25}}`:                                                "a2 b8 | a20 c60 | a2 d8",
		`{input: 9, prefix: {tokens: 50, share: 0}}`:                                                        "a50 b9 | c50 d9 | e50 f9",
		`{input: 9, prefix: {tokens: 50, pool: 2}, users: 3}`:                                               "a50 b9 | c50 d9 | a50 e9",
		`{input: 9, prefix: 50, user_prefix: "stair(1, 2, 3)", users: 2}`:                                   "a50 b1 c9 | a50 d2 e9 | a50 b1 f9",
		`{input: "stair(1, 2, 3)", distinct: 2}`:                                                            "a1 | b2 | a1",
		`{prompts: [one two, three], prefix: {text: be very brief}}`:                                        "a3 b2 | a3 c1 | a3 b2",
		`{input: 0, documents: {count: 2, per_request: 2, tokens: "stair(7, 8)"}}`:                          "a7 b8 | a7 b8 | a7 b8",
		`{input: 9, images: {count: 2, width: 280, height: 29}, audio: {seconds: 2}, video: {tokens: 700}}`: "a20 b20 c50 d700 e9 | f20 g20 h50 i700 j9 | k20 l20 m50 n700 o9",
	} {
		if got := prompts(sessions(t, "c", yaml, 3)); got != want {
			t.Errorf("%s\n got %s\nwant %s", yaml, got, want)
		}
	}
}

func TestClientsShareAPrefixOnlyByName(t *testing.T) {
	for prefix, want := range map[string]string{"50": "a50 b9 | c50 d9", "{name: shop, tokens: 50}": "a50 b9 | a50 c9"} {
		yaml := "{input: 9, prefix: " + prefix + "}"
		if got := prompts(append(sessions(t, "x", yaml, 1), sessions(t, "y", yaml, 1)...)); got != want {
			t.Errorf("%s: %s, want %s", prefix, got, want)
		}
	}
}

func TestPairsStayTogether(t *testing.T) {
	counts := map[int]float64{}
	for _, s := range sessions(t, "c", `{output: 7, max_output: 50, pairs: [{input: 1, output: 64, weight: 3}, {input: 2}]}`, 10000) {
		counts[int(1000*s.Nodes[0].New[0].Len+s.Nodes[0].Reply.Len)]++
	}
	checkCounts(t, counts, map[int]float64{1050: 3, 2007: 1})
}

func TestPopularity(t *testing.T) {
	for _, yaml := range []string{`prefix: {tokens: 5, pool: 3, skew: 1}`, `documents: {count: 3, per_request: 1, skew: 1}`} {
		byText := map[uint64]float64{}
		for _, s := range sessions(t, "c", yaml, 10000) {
			byText[s.Nodes[0].New[0].ID]++
		}
		ranked := slices.Sorted(maps.Values(byText))
		checkCounts(t, maps.Collect(slices.All(ranked)), map[int]float64{0: 1.0 / 3, 1: 1.0 / 2, 2: 1})
	}
}

func TestDocumentsOfARequestDiffer(t *testing.T) {
	for _, s := range sessions(t, "c", `{input: 0, documents: {count: 20, per_request: 20, skew: 30, order: drawn}}`, 10) {
		ids := map[uint64]bool{}
		for _, text := range s.Nodes[0].New {
			ids[text.ID] = true
		}
		if len(ids) != 20 {
			t.Fatalf("%d different documents", len(ids))
		}
	}
}

var shapes = []string{
	`{turns: 1..5, prefix: {tokens: 9, share: 0.5}, user_prefix: 3, documents: {}, images: 0..2}`,
	`{turns: 3, distinct: 7}`,
	`{turns: 1..3, steps: {a: {}, b: {history: a, copies: 1..3}, c: {after: b, text: go on}}}`,
	`{branching: {layers: 1..6, width: 1..4, fan_out: 0..2, fan_in: 1..3, reach: 1..3, many_roots: true}, think: 1s..2s}`,
}

func TestOnlyATurnThatTheNextWaitsForHasAnAwaitedReply(t *testing.T) {
	for yaml, want := range map[string][]bool{
		`{turns: 3}`:                  {true, true, false},
		`{turns: 3, open_loop: true}`: {false, false, false},
	} {
		var got []bool
		for _, n := range sessions(t, "c", yaml, 1)[0].Nodes {
			got = append(got, n.ReplyAwaited)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", yaml, got, want)
		}
	}
}

func TestPrivateTextIsInOneRequestOnly(t *testing.T) {
	for _, yaml := range shapes {
		holders, private := map[uint64]int{}, map[uint64]bool{}
		for _, s := range sessions(t, "c", yaml, 200) {
			for i := range s.Nodes {
				for n := i; n != NoHistory; n = s.Nodes[n].History {
					for _, text := range slices.Concat(s.Nodes[n].New, []call.Segment{s.Nodes[n].Reply}) {
						holders[text.ID]++
						private[text.ID] = private[text.ID] || text.Private
					}
				}
			}
		}
		maps.DeleteFunc(private, func(_ uint64, is bool) bool { return !is })
		for id := range private {
			if holders[id] != 1 {
				t.Fatalf("%s: private text is in %d requests", yaml, holders[id])
			}
		}
		if len(private) < 200 {
			t.Errorf("%s: only %d texts are private", yaml, len(private))
		}
	}
}

func TestReusedMemoryChangesNothing(t *testing.T) {
	for _, yaml := range shapes {
		g, reused := NewGenerator("c", client(t, yaml), rng.Root(1), words), new(Session)
		for i, fresh := range sessions(t, "c", yaml, 50) {
			if err := g.Draw(reused, i, 0); err != nil {
				t.Fatal(err)
			}
			if !slices.EqualFunc(reused.Nodes, fresh.Nodes, func(a, b Node) bool {
				same := slices.Equal(a.After, b.After)
				a.After, b.After = nil, nil
				return same && reflect.DeepEqual(a, b)
			}) {
				t.Fatalf("%s: session %d is %+v, and in fresh memory %+v", yaml, i, reused, fresh)
			}
		}
	}
}

func TestBranchingSessionsAreLayered(t *testing.T) {
	for _, s := range sessions(t, "c", `{branching: {layers: 4, width: 3, fan_out: 0, fan_in: 2}, think: 1s}`, 100) {
		if len(s.Nodes) != 10 || len(s.Nodes[0].After) != 0 || s.Nodes[0].Think != 0 {
			t.Fatalf("%+v", s)
		}
		layer := func(i int) int { return (i + 2) / 3 }
		for i, n := range s.Nodes[1:] {
			i++
			if len(n.After) != min(layer(i), 2) || layer(slices.Min(n.After)) != layer(i)-1 || layer(slices.Max(n.After)) != layer(i)-1 ||
				!slices.Contains(n.After, n.History) || n.Think.Seconds() != 1 {
				t.Fatalf("node %d: %+v", i, n)
			}
		}
	}
	if far := sessions(t, "c", `branching: {layers: 4, width: 1, reach: 2}`, 1)[0].Nodes; fmt.Sprint(far[1].After, far[2].After, far[3].After) != "[0] [0] [1 2]" {
		t.Errorf("edges of reach 2: %+v", far)
	}
}

func TestAHugeSessionIsRefused(t *testing.T) {
	for _, yaml := range []string{`{turns: 100000, steps: {a: {copies: 1000}}}`, `branching: {layers: 1000, width: 1000}`} {
		if err := NewGenerator("c", client(t, yaml), 0, words).Draw(new(Session), 0, 0); !badinput.Is(err) {
			t.Errorf("%s: %v", yaml, err)
		}
	}
}

// Whatever passes the checks gives lengths within bounds, and is written as it was read.
func FuzzDistribution(f *testing.F) {
	for _, text := range []string{"512", "1..9", "normal(5, 1e300)", "gamma:1,1e-300", "zipf(1,9,2,true)", "empirical(1,2,weights=0,weights=1)",
		"lognormal(median=3,sigma=100)", "inverse-gaussian(1e8,1e-300)", "pareto-lognormal(1,1,1e-300,1,1)", "stair(1,repeat=9223372036854775807)"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		s, d := scenario.New(), new(scenario.Numbers)
		if d.UnmarshalText([]byte(text)) != nil || d.Kind == "zipf" && d.Max > 1e4 {
			return
		}
		s.Clients = map[string]*scenario.Client{"c": scenario.Default[scenario.Client]()}
		s.Clients["c"].Output = d
		if _, err := s.Validate(); err != nil {
			return
		}
		if again, err := scenario.Parse("again", s.YAML()); err != nil || !reflect.DeepEqual(again.Clients["c"].Output, d) {
			t.Fatalf("%v, from\n%s", err, s.YAML())
		}
		sampler := Counts(d, 0, 1, maxTokens)
		for i := range uint64(20) {
			if v := sampler.Float(0, i); math.IsNaN(v) || v < 1 || v > maxTokens {
				t.Fatalf("drew %v", v)
			}
		}
	})
}
