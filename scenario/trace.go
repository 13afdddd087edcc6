package scenario

import "github.com/loadline/loadline/internal/files/schema"

// A Trace is a file of requests to replay.
type Trace struct {
	File string `yaml:"file" short:"true" path:"true" help:"The file, or a results folder. Its format is recognised from the content."`

	Speed       float64   `yaml:"speed" default:"1" min:"0.000001" max:"1000000" flag:"speed" help:"Replay this many times as fast: gaps and think times are divided by it."`
	From        Duration  `yaml:"from" help:"Leave out requests before this time in the trace. If the timestamps are dates, time counts from the earliest one."`
	To          *Duration `yaml:"to" help:"Leave out requests after this time in the trace. Both ends of the window are kept."`
	Align       string    `yaml:"align" default:"auto" enum:"auto,first,window" help:"Which moment of the trace becomes time 0: the first request that is kept, or the start of the window. auto means first, except for a recorded run or a TraceV2."`
	Offset      Duration  `yaml:"offset" help:"Start the replay this long into the run."`
	Spread      bool      `yaml:"spread" help:"Spread sessions that share a timestamp evenly until the next timestamp. Use it for traces that were logged with a coarse clock."`
	IgnoreTimes bool      `yaml:"ignore_times" help:"Drop the timestamps and keep the file's order; the client's rate or concurrency sets the pace."`
	Replay      string    `yaml:"replay" default:"causal" enum:"causal,serial,pinned" flag:"replay" help:"When a session's later requests are sent. causal: after the replies that they waited for, plus the think time. serial: likewise, but one at a time. pinned: at their recorded times, whatever the server does."`
	ThinkScale  float64   `yaml:"think_scale" default:"1" min:"0" max:"1000000" help:"Multiplies the think times within sessions: the delays that the trace states, and its gaps from a reply's end to the next request."`
	Think       *Delays   `yaml:"think" help:"Replaces the think times within sessions."`

	MaxThink Duration `yaml:"max_think" flag:"max-think" help:"Shorten longer think times to this, such as the hours for which a user of a coding agent was away. By default they are kept."`

	Order    string `yaml:"order" default:"file" enum:"file,shuffle,random" help:"The order in which sessions are sent: as in the file, shuffled, or sampled at random with replacement. The arrival times do not change."`
	Wrap     bool   `yaml:"wrap" flag:"wrap" help:"Start again at the end of the trace, until the run's limit."`
	WrapText string `yaml:"wrap_text" default:"fresh" enum:"fresh,same" help:"The prompts of later passes. fresh: new text with the same pattern of shared prefixes. same: the same text, which a cache may still hold."`

	MaxInput       int               `yaml:"max_input" min:"0" flag:"max-input" help:"Leave out the requests of the trace that have more input tokens than this."`
	MaxOutput      int               `yaml:"max_output" min:"0" help:"Cut longer replies to this many tokens."`
	Uncapped       bool              `yaml:"uncapped" help:"For rows without a reply length, send no max_tokens to a real server, so that the model decides when to stop. max_output still applies."`
	Model          string            `yaml:"model" flag:"trace-model" help:"In a log of several models, keep only the requests to this one."`
	Where          map[string]string `yaml:"where" help:"Keep only the rows in which each of these columns has the given value."`
	Documents      int               `yaml:"documents" min:"0" help:"Keep only the rows whose doc_id is among this many most frequent ones."`
	OnePerDocument bool              `yaml:"one_per_document" help:"Keep only the first row of each doc_id, to warm a cache."`
	Pool           int               `yaml:"pool" min:"0" max:"10000000" help:"Build this many requests by sampling: each joins one random row of the file, or of every file in the folder. For a folder the default is 100."`

	Columns       TraceColumns `yaml:"columns" help:"Which column or JSON key holds what, where the names are not recognised. Write a.b for a nested key, and none to ignore a column that would be recognised."`
	TimeUnit      Duration     `yaml:"time_unit" help:"The unit of numeric timestamps, such as 1s or 1ms. By default it is inferred from the column's name, the size of the numbers or the format, and a note says which."`
	Prompts       string       `yaml:"prompts" default:"auto" enum:"auto,whole,delta" help:"Whether a session's later rows give the whole prompt, or only what is added to the earlier turns and replies. auto follows the format, and a note says which."`
	BlockTokens   int          `yaml:"block_tokens" min:"0" max:"1000000" help:"The number of tokens that each of hash_ids stands for. 512 by default."`
	CachedTokens  string       `yaml:"cached_tokens" default:"auto" enum:"auto,included,separate" help:"Whether a log's input tokens include its cached tokens, as OpenAI counts, or leave them out, as Anthropic does. auto follows the names of the fields, and a note says which."`
	SharedSystem  float64      `yaml:"shared_system" default:"0.5" min:"0" max:"1" help:"In coding-agent traces, the share of the tool definitions and system prompt that is the same in all sessions."`
	Namespace     string       `yaml:"namespace" help:"Clients whose traces have the same namespace get the same text for the same hash id or prefix. Otherwise they share nothing."`
	MessageTokens int          `yaml:"message_tokens" min:"0" max:"1000" help:"Tokens that the chat template adds to each message of literal text: 5 for Llama 3 and Qwen."`
	MediaTokens   int          `yaml:"media_tokens" min:"0" max:"1000000" help:"Tokens counted for each image, sound or video that the trace names. By default 576, 250 and 5760."`
	UserRole      string       `yaml:"user_role" help:"The name of the user's role in a file of conversations, if it is not user or human."`
	AssistantRole string       `yaml:"assistant_role" help:"The name of the assistant's role in a file of conversations, if it is not assistant or gpt."`
	Header        string       `yaml:"header" path:"true" help:"A TraceV2's YAML header, if it is not next to the CSV with the same name."`
}

// TraceColumns names a trace's columns.
type TraceColumns struct {
	Time         string `yaml:"time" help:"When the request arrives: a number or a date."`
	Input        string `yaml:"input" help:"Prompt tokens."`
	NewInput     string `yaml:"new_input" help:"Prompt tokens added to the session's earlier turns."`
	Output       string `yaml:"output" help:"Reply tokens."`
	Cached       string `yaml:"cached" help:"Prompt tokens that the server found in its prefix cache."`
	Model        string `yaml:"model" help:"The model that the request was sent to."`
	Adapter      string `yaml:"adapter" help:"The LoRA adapter that the request used."`
	Text         string `yaml:"text" help:"The prompt itself."`
	HashIDs      string `yaml:"hash_ids" help:"A list with an id for each block of the prompt."`
	Prefix       string `yaml:"prefix" help:"The name of a prefix that the prompt shares with others."`
	PrefixTokens string `yaml:"prefix_tokens" help:"How many of the prompt's tokens are that prefix."`
	Session      string `yaml:"session" help:"The id of the session that the request belongs to."`
	Turn         string `yaml:"turn" help:"The order of a session's turns."`
	Delay        string `yaml:"delay" help:"Think time after the previous reply."`
	Client       string `yaml:"client" help:"The client under which the request is counted."`
	Class        string `yaml:"class" help:"Its SLO class."`
	Tenant       string `yaml:"tenant" help:"Its tenant."`
	Conversation string `yaml:"conversation" help:"The list of messages, in a file of conversations."`
	Role         string `yaml:"role" help:"The JSON field that holds a message's role."`
	Content      string `yaml:"content" help:"The JSON field that holds a message's text."`
}

func (t *Trace) check(ck *schema.Checker) {
	if t.File == "" {
		ck.Errorf(&t.File, "name the file to replay")
	}
	if t.To != nil && *t.To < t.From {
		ck.Errorf(&t.To, "the window ends at %v, before it starts at %v", *t.To, t.From)
	}
	if t.IgnoreTimes && t.Replay == "pinned" {
		ck.Errorf(&t.Replay, "a pinned replay needs the times that ignore_times drops")
	}
	if !t.Wrap {
		ck.Unused(&t.WrapText, "wrap is off")
	}
	checkDelays(ck, t.Think)
	if t.Replay == "pinned" {
		ck.Unused(&t.Think, "a pinned replay has no think times")
		ck.Unused(&t.MaxThink, "a pinned replay has no think times")
		ck.Unused(&t.ThinkScale, "a pinned replay has no think times")
	}
}
