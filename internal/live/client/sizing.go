package client

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/loadline/loadline/internal/core/call"
	"github.com/loadline/loadline/internal/live/api"
)

// Lengths of sample texts, in units of a vocabulary.
const (
	shortProbe = 8
	// usageSample has to fit a small context even at a token a byte.
	usageSample, tokenizerSample = 128, 1024
)

// A list in which a few words take two tokens is sifted in groups.
const (
	siftable                         = 1.15 // tokens a word
	siftGroup, siftTries, siftEnough = 8, 96, 128
)

// A tokenCounter measures texts in a server's tokens. Each measure may be off by the same constant.
type tokenCounter struct {
	measure func(text string) (tokens int, ok bool)
	sample  int
}

// size chooses a vocabulary in which a unit is one token, and measures the template.
func (p *prober) size(ctx context.Context, first *reply) {
	if !p.sizeLocally() {
		var counters []tokenCounter
		if p.software != openAI && p.servers[0].base.Hostname() != anthropicHost { // vLLM reads prompt, and llama.cpp content
			counters = []tokenCounter{{p.byTokenizeRoute(ctx, "prompt"), tokenizerSample}, {p.byTokenizeRoute(ctx, "content"), tokenizerSample}}
		}
		if first.usage.prompt > 0 {
			counters = append(counters, tokenCounter{p.byUsage(ctx), usageSample})
		}
		if !slices.ContainsFunc(counters, p.chooseVocabulary) {
			p.notices.Warnf("prompt-lengths-unchecked", "Prompt lengths are unchecked: the server has no /tokenize and gives no usable count of a prompt's tokens. "+
				"One word is taken for one token; --tokenizer would make sure.")
			return
		}
	}
	if first.usage.prompt > 0 {
		p.measureTemplate(ctx)
		p.measureTools(ctx)
	}
}

// sizeLocally uses the user's tokenizer, if there is one.
func (p *prober) sizeLocally() bool {
	if p.tokenize == nil {
		return false
	}
	words := builtInWords()
	single := slices.DeleteFunc(slices.Clone(words.units), func(word string) bool {
		return p.tokenize(word) != 1 || p.tokenize(word+" "+word) != 2
	})
	if len(single) >= siftEnough {
		if len(single) < len(words.units) {
			p.prompts.vocabulary = vocabulary{name: "sifted words", units: single, tokensPerUnit: 1}
		}
		return true
	}
	return p.chooseVocabulary(tokenCounter{func(text string) (int, bool) { return p.tokenize(text), true }, tokenizerSample})
}

func (p *prober) byTokenizeRoute(ctx context.Context, field string) func(string) (int, bool) {
	return func(text string) (int, bool) {
		query, _ := json.Marshal(map[string]string{"model": p.dialect.model, field: text})
		var answer struct {
			Tokens []json.RawMessage `json:"tokens"`
			Count  int               `json:"count"`
		}
		f := p.fetchJSON(ctx, p.servers[0].atRoot(api.TokenizePath), query, p.timeout(listTimeout), &answer)
		tokens := max(len(answer.Tokens), answer.Count)
		return tokens, f == nil && tokens > 0
	}
}

func (p *prober) byUsage(ctx context.Context) func(string) (int, bool) {
	return func(text string) (int, bool) {
		return p.promptTokens(ctx, replyShape{}, call.Segment{Body: &call.Body{Text: text}})
	}
}

func (p *prober) promptTokens(ctx context.Context, shape replyShape, prompt ...call.Segment) (int, bool) {
	r, f := p.ask(ctx, probeRequest{
		dialect: p.dialect, prompts: promptWriter{vocabulary: p.prompts.vocabulary}, shape: shape,
		output: p.shortestOutput(), timeout: p.timeout(probeTimeout),
	}, prompt...)
	if f != nil {
		return 0, false
	}
	return r.usage.prompt, r.usage.prompt > 0
}

// chooseVocabulary looks for text in which each unit is one token. It reports false if the counter does not work.
func (p *prober) chooseVocabulary(c tokenCounter) bool {
	words := builtInWords()
	perWord, ok := c.tokensPerUnit(words)
	if !ok || perWord == 1 {
		return ok
	}
	var candidates []vocabulary
	if perWord > 1 && perWord < siftable {
		candidates = append(candidates, vocabulary{name: "sifted words", units: c.sift(words.units)})
	}
	letters, digits := strings.Split("abcdefghijklmnopqrstuvwxyz", ""), strings.Split("0123456789", "")
	candidates = append(candidates,
		vocabulary{name: "spaced letters", units: letters},
		vocabulary{name: "letters", units: letters, joined: true},
		vocabulary{name: "digits", units: digits, joined: true})
	for _, v := range candidates {
		if perUnit, ok := c.tokensPerUnit(v); ok && perUnit == 1 {
			v.tokensPerUnit = 1
			p.prompts.vocabulary = v
			p.notices.Notef("prompt-vocabulary", "The built-in words take %.2f of this model's tokens each, so prompts are made of %s, which take one.", perWord, v.name)
			return true
		}
	}
	p.prompts.vocabulary = vocabulary{name: "scaled words", units: words.units, tokensPerUnit: perWord}
	p.notices.Notef("prompt-vocabulary", "No text was found of which each piece is one token, so prompts are sized at %.2f tokens a word, and are right only on average.", perWord)
	return true
}

// tokensPerUnit compares a text with its own opening, which cancels whatever is added to both.
func (c tokenCounter) tokensPerUnit(v vocabulary) (float64, bool) {
	if len(v.units) == 0 {
		return 0, false
	}
	v.tokensPerUnit = 1
	w := promptWriter{salt: freshSalt(), vocabulary: v}
	short, ok := c.measure(string(w.appendText(nil, 0, shortProbe)))
	if !ok {
		return 0, false
	}
	long, ok := c.measure(string(w.appendText(nil, 0, shortProbe+c.sample)))
	return float64(long-short) / float64(c.sample), ok && long > short
}

// sift keeps the groups of words in which each is one token, or returns nil if there are too few.
func (c tokenCounter) sift(words []string) []string {
	const opening = "the"
	base, ok := c.measure(opening)
	var kept []string
	for try := 0; ok && try < siftTries && len(kept) < 2*siftEnough; try++ {
		group := words[try*(len(words)/siftTries):][:siftGroup]
		var tokens int
		tokens, ok = c.measure(opening + " " + strings.Join(group, " "))
		if ok && tokens-base == siftGroup {
			kept = append(kept, group...)
		}
	}
	if len(kept) < siftEnough {
		return nil
	}
	return kept
}

// measureTemplate sends each shape of prompt, and sees how much longer the server finds it.
func (p *prober) measureTemplate(ctx context.Context) {
	tokens := int(math.Round(2 * p.prompts.vocabulary.tokensPerUnit))
	added := func(roles ...call.Role) (int, bool) {
		var prompt []call.Segment
		for i, role := range roles {
			prompt = append(prompt, call.Segment{ID: uint64(i), Len: int32(tokens), Role: role})
		}
		counted, ok := p.promptTokens(ctx, replyShape{}, prompt...)
		return max(0, counted-call.Tokens(prompt)), ok
	}
	lone, ok := added(call.User)
	if !ok {
		return
	}
	if p.dialect.endpoint == rerank {
		lone = max(0, lone-1) // the probe's query
	}
	t := template{lone: lone, withSystem: lone}
	if p.dialect.endpoint.takesTools && lone > 0 {
		if withSystem, ok := added(call.System, call.User); ok {
			t.withSystem = withSystem
		}
		if twoTurns, ok := added(call.User, call.Assistant, call.User); ok {
			t.perTurn = max(0, twoTurns-lone)
		}
	}
	p.templateTokens, p.template = &lone, t
	if p.options.Template == "included" {
		p.prompts.template = t
	}
}

// measureTools sends one tool and then two, to learn what the server adds to their descriptions.
func (p *prober) measureTools(ctx context.Context) {
	var shape replyShape
	for _, name := range slices.Sorted(maps.Keys(p.scenario.Clients)) {
		shape.toolChoice = cmp.Or(shape.toolChoice, shapeOf(p.scenario.Clients[name]).toolChoice)
	}
	if shape.toolChoice == "" || p.templateTokens == nil {
		return
	}
	tokens := int32(math.Round(2 * p.prompts.vocabulary.tokensPerUnit))
	var added [2]int
	for i := range added {
		shape.toolCount = i + 1
		prompt := []call.Segment{{ID: 1, Len: tokens * int32(shape.toolCount), Role: call.ToolDefinitions}, {ID: 2, Len: tokens}}
		counted, ok := p.promptTokens(ctx, shape, prompt...)
		if !ok {
			return
		}
		added[i] = counted - call.Tokens(prompt) - *p.templateTokens
	}
	if perTool := added[1] - added[0]; perTool >= 0 {
		p.prompts.toolOverhead = toolOverhead{once: max(0, added[0]-perTool), perTool: perTool}
	}
}
