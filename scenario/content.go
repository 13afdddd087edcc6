package scenario

import "github.com/loadline/loadline/internal/files/schema"

// Content says what a client's requests hold. A prompt is, in this order: the
// tools, the prefix and the user's prefix (or else the history), documents, media and the input.
type Content struct {
	Input     *Numbers `yaml:"input" flag:"input" help:"New prompt tokens in each request, not counting any prefix, history, documents or media: 512, 100..900, or a distribution such as normal(512, 128). 512 by default."`
	Output    *Numbers `yaml:"output" flag:"output" help:"Tokens in each reply, reasoning included: a number, a range or a distribution. 128 by default."`
	Pairs     []*Pair  `yaml:"pairs" help:"Weighted pairs of input and output lengths, in place of input and output."`
	Prompts   []string `yaml:"prompts" help:"Literal prompts, used in rotation, in place of input."`
	MaxOutput int      `yaml:"max_output" min:"0" max:"100000000" flag:"max-tokens" help:"The max_tokens that each request declares. Replies keep their own length, and are cut at this one. SGLang and TensorRT-LLM reserve KV cache by it. By default a request declares the length of its reply."`
	Reasoning *Numbers `yaml:"reasoning" help:"The share of each reply that is reasoning tokens, from 0 to 1."`
	Distinct  int      `yaml:"distinct" min:"0" help:"The number of distinct sessions, after which the prompts repeat. By default they never repeat."`

	Tools          *Tools `yaml:"tools" flag:"tools" help:"Tool definitions that open each prompt: a number of tokens, or {tokens, count, choice}."`
	ResponseFormat string `yaml:"response_format" default:"text" enum:"text,json" help:"json asks a real server for replies that fit a JSON schema, and counts those that do not."`

	Prefix     *Prefix    `yaml:"prefix" flag:"prefix" help:"Shared text at the start of each prompt, such as a system prompt."`
	UserPrefix *Numbers   `yaml:"user_prefix" help:"Length of a second prefix, which all the sessions of one user share. If users is not set, each session has its own."`
	Documents  *Documents `yaml:"documents" help:"A corpus from which each request retrieves some documents."`
	Images     *Media     `yaml:"images" help:"Images in each request."`
	Audio      *Media     `yaml:"audio" help:"Sound clips in each request."`
	Video      *Media     `yaml:"video" help:"Video clips in each request."`
}

// A Pair is one kind of request in a mix.
type Pair struct {
	Weight float64  `yaml:"weight" default:"1" above:"0" help:"How often it is drawn, relative to the other pairs."`
	Input  *Numbers `yaml:"input" help:"New prompt tokens. By default the client's."`
	Output *Numbers `yaml:"output" help:"Tokens in the reply. By default the client's."`
}

// A Prefix is text that many sessions begin with.
type Prefix struct {
	Tokens   int     `yaml:"tokens" short:"true" min:"0" max:"100000000" help:"Its length in tokens."`
	Text     string  `yaml:"text" help:"Its literal text, in place of tokens."`
	Fraction float64 `yaml:"fraction" min:"0" max:"1" help:"In place of tokens: the share of each input that is the shared text."`
	Within   bool    `yaml:"within" help:"Its tokens are part of the input instead of being added to it."`
	Name     string  `yaml:"name" help:"Clients that give the same name share the text. By default the client's name."`
	Pool     int     `yaml:"pool" default:"1" min:"1" max:"10000000" help:"How many different prefixes there are. Each session draws one, and a user always has the same one."`
	Skew     float64 `yaml:"skew" min:"0" max:"100" help:"Zipf exponent of the prefixes' popularity: the k-th has weight 1/k^skew. With 0, all are equally popular."`
	Share    float64 `yaml:"share" default:"1" min:"0" max:"1" help:"The share of sessions that use the shared text. The others get a unique prefix of the same length."`
}

// Documents is a corpus for retrieval-augmented generation.
type Documents struct {
	Count      int      `yaml:"count" default:"100" min:"1" max:"10000000" help:"Documents in the corpus."`
	Tokens     *Numbers `yaml:"tokens" default:"1024" help:"The length of a document."`
	PerRequest *Numbers `yaml:"per_request" default:"4" help:"Different documents in each request."`
	Skew       float64  `yaml:"skew" min:"0" max:"100" help:"Zipf exponent of the documents' popularity: the k-th has weight 1/k^skew. With 0, all are equally popular."`
	Order      string   `yaml:"order" default:"sorted" enum:"sorted,drawn" help:"Their order in the prompt. Sorted puts the popular ones first, so more prompts share a prefix."`
	Name       string   `yaml:"name" help:"Clients that give the same name share the corpus. By default the client's name."`
}

// Media describes the images, sounds or videos of a request. A simulation sees
// their tokens; a real server is sent generated files of their size.
type Media struct {
	Count      *Numbers `yaml:"count" short:"true" default:"1" help:"How many in each request."`
	Tokens     *Numbers `yaml:"tokens" help:"Tokens in each. By default one for 28×28 pixels of an image, as many for each second of video, and 25 for a second of sound."`
	Width      *Numbers `yaml:"width" help:"Width in pixels. By default the width that gives the stated tokens, or 672."`
	Height     *Numbers `yaml:"height" help:"Height in pixels. By default the same as the width."`
	Seconds    *Numbers `yaml:"seconds" help:"Length of a clip in seconds. By default the length that gives the stated tokens, or 10."`
	Format     string   `yaml:"format" help:"The file format generated for a real server: png (the default) or jpeg for images, and wav for sound."`
	SampleRate int      `yaml:"sample_rate" min:"0" max:"384000" help:"Sample rate in Hz of the audio sent to a real server. 16000 by default."`
}

const (
	maxTokens = 100_000_000
	maxParts  = 1000 // documents, or media of one kind, in a request
)

// promptFields lists what a trace's own prompts override.
func (c *Content) promptFields() []any {
	return []any{&c.Input, &c.Pairs, &c.Prompts, &c.Reasoning, &c.Distinct,
		&c.Tools, &c.ResponseFormat, &c.Prefix, &c.UserPrefix, &c.Documents, &c.Images, &c.Audio, &c.Video}
}

func (c *Content) check(ck *schema.Checker) {
	minInput := 1.0
	if c.Prefix != nil && c.Prefix.Fraction == 0 && !c.Prefix.Within || c.Documents != nil || c.Images != nil || c.Audio != nil || c.Video != nil {
		minInput = 0
	}
	c.Input.checkCount(ck, minInput, maxTokens)
	c.Output.checkCount(ck, 1, maxTokens)
	c.Reasoning.check(ck, 0, 1)
	c.UserPrefix.checkCount(ck, 0, maxTokens)
	for _, p := range c.Pairs {
		p.Input.checkCount(ck, minInput, maxTokens)
		p.Output.checkCount(ck, 1, maxTokens)
	}
	for i := range c.Prompts {
		if c.Prompts[i] == "" {
			ck.Errorf(&c.Prompts, "prompt %d is empty; give it some text", i+1)
		}
	}
	if c.Prefix != nil {
		c.Prefix.check(ck)
	}
	if c.Documents != nil {
		c.Documents.Tokens.checkCount(ck, 1, maxTokens)
		c.Documents.PerRequest.checkCount(ck, 0, float64(min(c.Documents.Count, maxParts)))
	}
	c.checkTools(ck)
	c.checkMedia(ck)
}

func (p *Prefix) check(ck *schema.Checker) {
	ways := 0
	for _, given := range []bool{p.Tokens > 0, p.Text != "", p.Fraction > 0} {
		if given {
			ways++
		}
	}
	switch {
	case ways > 1:
		ck.Errorf(p, "give only one of tokens, text and fraction")
	case ways == 0 && (p.Name != "" || p.Pool > 1):
		ck.Errorf(p, "needs a length; add tokens, text or fraction")
	case p.Text != "" && (p.Pool > 1 || p.Share < 1 || p.Within):
		ck.Errorf(&p.Text, "a literal prefix is the same for all; remove pool, share and within")
	case ways == 0:
		for _, field := range []any{&p.Within, &p.Skew, &p.Share} {
			ck.Unused(field, "the prefix has no length")
		}
	case p.Pool <= 1:
		ck.Unused(&p.Skew, "the pool has one prefix")
	}
}

func (c *Content) checkMedia(ck *schema.Checker) {
	for _, m := range []*Media{c.Images, c.Audio, c.Video} {
		if m == nil {
			continue
		}
		m.Count.checkCount(ck, 0, maxParts)
		m.Tokens.checkCount(ck, 1, maxTokens)
		m.Width.checkCount(ck, 1, 16384)
		m.Height.checkCount(ck, 1, 16384)
		m.Seconds.check(ck, 0.001, 36000)
		if m == c.Audio {
			ck.Unused(&m.Width, "a sound has no pixels")
			ck.Unused(&m.Height, "a sound has no pixels")
		} else {
			ck.Unused(&m.SampleRate, "only a sound has one")
		}
		if m == c.Video {
			ck.Unused(&m.Format, "video is only simulated, never generated")
		}
		if m == c.Images {
			ck.Unused(&m.Seconds, "an image has no length in time")
		}
	}
}
